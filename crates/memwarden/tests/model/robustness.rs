//! No input panics, and none makes the store fail.

use fastrand::Rng;
use memwarden::{Call, Policy};
use serde_json::{Value, json};

use crate::{
    entries,
    generate::{self, Generator},
    list,
    real::Real,
    seeds, text,
};

/// Pieces at the edges of what the value grammar, the patterns and the parsers look for.
const SCRAPS: &[&str] = &[
    "",
    " ",
    "\0",
    "\n",
    "\"",
    "'s",
    "\\",
    "*",
    "**",
    "..",
    ".",
    ",",
    "-",
    "−",
    "@",
    "://",
    "http",
    "www.",
    ".com",
    "/",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "$",
    "€",
    "eur",
    "0",
    "7",
    "٣",
    "２",
    "٫",
    "DE89",
    "de89 3704",
    "é",
    "e\u{301}",
    "İ",
    "ß",
    "Σ",
    "ﬃ",
    "张",
    "ก",
    "한",
    "。",
    "\u{200b}",
    "\u{feff}",
    "\u{1b}",
    "😀",
    "%",
    "=",
    "#",
];

fn noise(rng: &mut Rng) -> String {
    (0..rng.usize(..12)).map(|_| *rng.choice(SCRAPS).unwrap()).collect()
}

fn odd_value(rng: &mut Rng) -> Value {
    let odd =
        json!([null, true, -1, 0, 1e308, 5e-324, u64::MAX, i64::MIN, [], {}, [[]], [""], {"": {}}]);
    if rng.bool() { json!(noise(rng)) } else { rng.choice(list(&odd)).unwrap().clone() }
}

/// Replaces one value somewhere inside.
fn spoil(value: &mut Value, rng: &mut Rng) {
    let key = rng.choice(entries(value).map(|(key, _)| key.clone()).collect::<Vec<_>>());
    match key {
        Some(key) if rng.usize(..20) > 0 => spoil(&mut value[key], rng),
        _ => *value = odd_value(rng),
    }
}

fn splice(text: &str, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let from = rng.usize(..=bytes.len());
    let to = (from + rng.usize(..4)).min(bytes.len());
    bytes.splice(from..to, if rng.bool() { noise(rng).into_bytes() } else { vec![rng.u8(..)] });
    bytes
}

#[test]
fn a_damaged_event_gets_an_answer_or_an_error() {
    let (mut answered, mut refused) = (0, 0);
    for seed in seeds(60) {
        let (mut generator, mut rng) = (Generator::new(seed), Rng::with_seed(seed));
        let real = Real::new(&generate::policy(&mut rng));
        for _ in 0..80 {
            let mut event = generator.next();
            let answer = match rng.usize(..6) {
                0 => real.answer_bytes(&splice(&event.to_string(), &mut rng)),
                1 => {
                    spoil(&mut event, &mut rng);
                    real.answer(&event)
                }
                _ => real.answer(&event),
            };
            *if answer["error"].is_string() { &mut refused } else { &mut answered } += 1;
        }
    }
    assert!(answered > 1000 && refused > 1000, "{answered} answered, {refused} refused");
}

#[test]
fn any_text_is_read_recalled_gated_and_explained() {
    for seed in seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let real = Real::new(&generate::policy(&mut rng));
        let texts = [noise(&mut rng), noise(&mut rng), noise(&mut rng)];
        let all = texts.join(rng.choice(["", " "]).unwrap());
        let events = json!([
            {"op": "open", "user": "ana"},
            {"op": "user", "text": format!("{all} 111-1111")},
            {"op": "observe", "source": "web:a", "text": texts.concat()},
            {"op": "remember", "text": all},
            {"op": "recall"},
            {"op": "call", "id": "1", "tool": "bank", "args": {"a": texts[0]}},
            {"op": "result", "call": "1", "value": {&texts[1]: all}},
            {"op": "call", "id": "2", "tool": "chart", "args": {"a": all}},
            {"op": "call", "id": "3", "tool": "mail", "args": {"a": texts, "b": all}},
        ]);
        for mut event in list(&events).iter().cloned() {
            event["session"] = json!("s");
            let answer = real.answer(&event);
            assert!(answer["error"].is_null(), "seed {seed}: {answer}");
            if let Some(args) = event["args"].as_object() {
                real.0
                    .explain(&Call::new("s", "x", text(&event["tool"])).args(args.clone()))
                    .unwrap();
            }
        }
    }
}

#[test]
fn a_damaged_policy_is_read_or_refused_with_a_line_that_it_has() {
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let mut policy = generate::policy(&mut rng);
        spoil(&mut policy, &mut rng);
        let mut text = generate::toml(&policy);
        if rng.bool() {
            text = String::from_utf8_lossy(&splice(&text, &mut rng)).into_owned();
        }
        for problem in Policy::parse(&text).err().iter().flat_map(|error| error.problems()) {
            assert!((1..=text.split('\n').count()).contains(&problem.line), "seed {seed}");
        }
    }
}
