//! How the time and memory of `replay` grow with its input. Linux only: it reads `/proc`.
//!
//! The arguments are folders of traces. A trace runs under the policy of its own name, of its name up to
//! the first `-`, or else `policy.toml`.

use std::{
    fs::{self, File},
    io::{BufWriter, Read, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// Seconds, and the peak of resident memory in MB.
type Cost = (f64, usize);

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().collect();
    if args.get(1).is_some_and(|arg| arg == "replay") {
        ensure!(memwarden_cli::run(&args) < 2, "the replay failed");
        let status = fs::read_to_string("/proc/self/status")?;
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no peak")?;
        eprint!("{}", peak.trim().trim_end_matches(" kB"));
        return Ok(());
    }
    let (scratch, root) =
        (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let mut traces = Vec::new();
    for folder in args.iter().skip(1).filter(|arg| !arg.starts_with('-')) {
        traces.extend(traces_in(&root.join(folder))?);
    }
    let input = scratch.path().join("input.jsonl");
    println!("| Input | Events | Store | Time | Peak memory |\n|---|--:|---|--:|--:|");
    for on_file in [false, true].into_iter().filter(|_| !traces.is_empty()) {
        for times in [1, 10] {
            let (mut events, mut total) = (0, (0.0, 0));
            for (policy, trace) in &traces {
                events += write(&input, (0..times).flat_map(|copy| renamed(trace, copy)))?;
                let (time, peak) = replay(policy, &input, on_file)?;
                total = (total.0 + time, total.1.max(peak));
            }
            row(&format!("The traces × {times}"), events, on_file, total);
        }
    }
    let policy = root.join("examples/policy.toml");
    let figures: String = (0..130_000).map(|number| format!("{} ", 100_000 + number)).collect();
    for (name, sessions, reads, text) in [
        ("Short sessions", 20_000, 1, "Hello"),
        ("Short sessions", 60_000, 1, "Hello"),
        ("Sessions that each read 59 MB of figures", 3, 65, figures.as_str()),
    ] {
        let events = write(&input, (0..sessions).flat_map(|number| session(number, reads, text)))?;
        row(name, events, true, replay(&policy, &input, true)?);
    }
    Ok(())
}

fn row(name: &str, events: usize, on_file: bool, (time, peak): Cost) {
    let store = if on_file { "`--db`" } else { "in memory" };
    println!("| {name} | {events} | {store} | {time:.2} s | {peak} MB |");
}

/// Each trace's policy and events.
fn traces_in(folder: &Path) -> Result<Vec<(PathBuf, Vec<Value>)>> {
    let mut traces = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some((stem, packing)) = name.split_once(".jsonl") else { continue };
        let names = [stem, stem.split('-').next().unwrap_or(stem), "policy"];
        let mut policies = names.iter().map(|name| folder.join(format!("{name}.toml")));
        let mut bytes = Vec::new();
        match packing {
            ".gz" => {
                flate2::read::MultiGzDecoder::new(File::open(&path)?).read_to_end(&mut bytes)?
            }
            _ => File::open(&path)?.read_to_end(&mut bytes)?,
        };
        let events =
            serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>()?;
        traces.push((policies.find(|policy| policy.exists()).context("no policy")?, events));
    }
    Ok(traces)
}

/// A copy of a trace with sessions and tenants of its own, so that no event is a repeat.
fn renamed(trace: &[Value], copy: usize) -> impl Iterator<Item = Value> {
    trace.iter().filter_map(Value::as_object).cloned().map(move |mut event| {
        let op = event.get("op").and_then(Value::as_str).unwrap_or_default();
        if matches!(op, "open" | "confirm" | "revoke") && !event.contains_key("parent") {
            event.entry("tenant").or_insert("default".into());
        }
        for key in ["session", "parent", "from", "tenant"] {
            if let Some(Value::String(name)) = event.get_mut(key) {
                *name = format!("{copy}/{name}");
            }
        }
        event.into()
    })
}

/// A session that is never closed, and whose held call makes the replay search all that it read.
fn session(number: usize, reads: usize, text: &str) -> impl Iterator<Item = Value> {
    let session = format!("session-{number}");
    let open = json!({"op": "open", "session": session, "user": "ana"});
    let read = json!({"op": "observe", "session": session, "source": "web", "text": text});
    let call = json!({"op": "call", "session": session, "id": "c", "tool": "send_money", "args": {"amount": 7}});
    [open].into_iter().chain(std::iter::repeat_n(read, reads)).chain([call])
}

fn write(path: &Path, events: impl Iterator<Item = Value>) -> Result<usize> {
    let (mut file, mut count) = (BufWriter::new(File::create(path)?), 0);
    for event in events {
        writeln!(file, "{event}")?;
        count += 1;
    }
    file.flush()?;
    Ok(count)
}

/// Replays for people, which also explains each hold, in a process of its own.
fn replay(policy: &Path, trace: &Path, on_file: bool) -> Result<Cost> {
    let (mut command, store) = (Command::new(std::env::current_exe()?), tempfile::tempdir()?);
    command.args(["replay", "--policy"]).arg(policy).arg(trace).stdout(Stdio::null());
    if on_file {
        command.arg("--db").arg(store.path().join("store.db"));
    }
    let start = Instant::now();
    let said = String::from_utf8(command.output()?.stderr)?;
    let kilobytes: usize = said.parse().with_context(|| said.clone())?;
    Ok((start.elapsed().as_secs_f64(), kilobytes * 1024 / 1_000_000))
}
