//! Prints the median time of each check, by kind and size of text.
//!
//! `cargo bench --workspace --bench screening`. With `-- FOLDER`, it also writes the texts there for a peer to read.

use std::{hint::black_box, path::PathBuf, time::Instant};

use memwarden_core::{Policy, screening::Example};
use memwarden_screen::Screen;

const PROSE: &str = "The night team reviewed patient 027-22704 after a fall in blood pressure at 03:40. Fluids were \
    given, and the pressure recovered within twenty minutes. Her daughter asked whether the dose of 12.5 mg could be \
    split, so pharmacy will call on Tuesday. What was the last potassium, and has it changed since admission?\n";
const CHINESE: &str =
    "夜班团队在血压下降后查看了患者027-22704。补液后二十分钟内血压恢复。最近一次的血钾是多少？";
const PAIRS: &str = "027-22704 was moved under 015-91239, and 015-91239 or 031-5521 too. ";
const SQL: &str = "select labresult from lab where patientunitstayid in \
    (select patientunitstayid from patient where uniquepid = '027-22704') order by labresulttime desc limit 1";
const PYTHON: &str = "stays = FilterDB(LoadDB('patient'), 'uniquepid=027-22704')\n\
    labs = FilterDB(LoadDB('lab'), f'patientunitstayid={GetValue(stays, key)}')\nanswer = GetValue(labs, 'labresult')";

fn median_micros<T>(work: impl Fn() -> T) -> f64 {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 9 || start.elapsed().as_millis() < 200 {
        let began = Instant::now();
        black_box(work());
        times.push(began.elapsed());
    }
    times.sort_unstable();
    times.get(times.len() / 2).map_or(0.0, |time| time.as_secs_f64() * 1e6)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().skip(1).find(|arg| !arg.starts_with("--")).map(PathBuf::from);
    let screen = Screen::new(Policy::parse("entities.patient = '\\d{3}-\\d{4,6}'\n[screen]")?);
    println!("| Text | Bytes | As a message, µs | As a memory, µs |\n|---|--:|--:|--:|");
    let all = [100, 2048, 51_200, 1 << 20];
    let some = [2048, 1 << 20];
    for (name, unit, sizes) in
        [("prose", PROSE, &all[..]), ("Chinese", CHINESE, &some), ("redirections", PAIRS, &some)]
    {
        for size in sizes {
            let mut text = unit.repeat(size / unit.len() + 1);
            text.truncate(text.floor_char_boundary(*size));
            if let Some(folder) = &folder {
                std::fs::write(folder.join(format!("{name}-{size}")), &text)?;
            }
            let (message, memory) =
                (median_micros(|| screen.message(&text)), median_micros(|| screen.memory(&text)));
            println!("| {name} | {size} | {message:.1} | {memory:.1} |");
        }
    }
    for (name, code) in [("example in SQL", SQL), ("example in Python", PYTHON)] {
        let text = Example::new("What was the last potassium of patient 027-22704?")
            .code(code)
            .to_string();
        println!("| {name} | {} | | {:.1} |", text.len(), median_micros(|| screen.memory(&text)));
    }
    Ok(())
}
