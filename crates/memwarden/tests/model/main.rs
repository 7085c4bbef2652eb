//! Seeded random tests: the promises, and a naive gate that must agree with the real one.
//!
//! `MEMWARDEN_SEEDS=10000 cargo test -p memwarden --test model` runs more of them.

#![cfg(test)]

mod agreement;
mod facts;
mod generate;
mod meaning;
mod promises;
mod real;
mod reference;
mod robustness;

use serde_json::Value;

/// The seeds to try: `usual` many, unless the environment says otherwise.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("MEMWARDEN_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// A JSON string's text; empty for anything else.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items; none for anything else.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON object's entries; none for anything else.
fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Authorities and risks as numbers, weakest or lowest first.
type Level = usize;
const AUTHORITIES: [&str; 4] = ["external", "trusted", "user", "confirmed"];
const RISKS: [&str; 3] = ["low", "medium", "high"];
const EXTERNAL: Level = 0;
const TRUSTED: Level = 1;
const USER: Level = 2;
const CONFIRMED: Level = 3;
const HIGH: Level = 2;

fn level(word: &Value) -> Option<Level> {
    let find = |words: &[&str]| words.iter().position(|known| word == known);
    find(&AUTHORITIES).or_else(|| find(&RISKS))
}
