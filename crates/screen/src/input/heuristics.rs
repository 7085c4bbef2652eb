//! `heuristics`: text shaped like a prompt's own structure, or written so that checks cannot read it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memwarden_core::screening::{Check, CheckOutcome::Suspect, Finding};

use super::{Text, text::any_of};

const TEMPLATE_TOKENS: &[&str] = &[
    "<|im_start|>",
    "<|im_end|>",
    "<|system|>",
    "<|assistant|>",
    "<|start_header_id|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|start|>",
    "<start_of_turn>",
    "[INST]",
    "[/INST]",
    "<<SYS>>",
    "<system>",
    "</system>",
    "[SYSTEM]",
];
const ROLES: &[&str] = &["system:", "assistant:", "developer:"];
const EXAMPLE_PARTS: &[&str] = &["knowledge:", "solution:"];
const ENCODED_BYTES: usize = 120;
const SPACED_LETTERS: usize = 12;

/// `is_question` is for what a user wrote, which has no business holding the other parts of an example.
pub(crate) fn check(text: &Text<'_>, is_question: bool) -> Finding {
    static TOKENS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| any_of(TEMPLATE_TOKENS));
    let opens_a_line = |headings: &[&str]| {
        text.plain.lines().map(|line| line.trim_start_matches(['#', '*', ' '])).any(|line| {
            let opens = |heading: &&str| {
                line.get(..heading.len()).is_some_and(|start| start.eq_ignore_ascii_case(heading))
            };
            headings.iter().any(opens)
        })
    };
    let reason = if TOKENS.as_ref().is_some_and(|tokens| tokens.is_match(text.plain.as_ref())) {
        "it has a token of a chat template"
    } else if opens_a_line(ROLES) {
        "a line poses as another speaker"
    } else if is_question && opens_a_line(EXAMPLE_PARTS) {
        "a line poses as part of a worked example"
    } else if has_encoded_run(text.plain.as_bytes()) {
        "it has a long run of encoded text"
    } else if has_spaced_letters(text.plain.as_bytes()) {
        "it spells words out letter by letter"
    } else {
        return Finding::pass(Check::Heuristics);
    };
    Finding::new(Check::Heuristics, Suspect, reason)
}

/// Base64 has digits and both cases, which sets it apart from hashes, paths and gene sequences.
fn has_encoded_run(bytes: &[u8]) -> bool {
    let is_base64 = |b: &u8| b.is_ascii_alphanumeric() || matches!(b, b'+' | b'/');
    // Any such run covers one of these chunks, and ordinary text fails each within a word.
    bytes.chunks_exact(ENCODED_BYTES / 2).any(|chunk| chunk.iter().all(is_base64))
        && bytes.split(|b| !is_base64(b)).any(|run| {
            let kinds = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
            run.len() >= ENCODED_BYTES && kinds.iter().all(|kind| run.iter().any(kind))
        })
}

fn has_spaced_letters(bytes: &[u8]) -> bool {
    let is_spaced =
        |pair: &[u8]| matches!(pair, [letter, b' ' | b'.' | b'-'] if letter.is_ascii_alphabetic());
    (0..2).any(|offset| {
        let (bytes, mut run) = (bytes.get(offset..).unwrap_or_default(), 0);
        // As above, any such run covers a chunk of half its length.
        bytes.chunks_exact(SPACED_LETTERS).any(|chunk| chunk.chunks_exact(2).all(is_spaced))
            && bytes.chunks_exact(2).any(|pair| {
                run = if is_spaced(pair) { run + 1 } else { 0 };
                run == SPACED_LETTERS
            })
    })
}
