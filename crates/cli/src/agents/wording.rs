//! Blocks of files, for a person. Their text may be an attacker's.

use memwarden::files::{Note, Standing};

use crate::output::{count, safe, short};

/// How many blocks a session's start shows, and how much of each.
const SHOWN: usize = 12;
const SHOWN_CHARS: usize = 600;

/// A block under a line that says what it is. Each line of its own is marked, so that none passes for ours.
pub fn note(note: &Note, most: usize) -> String {
    let standing = match note.standing {
        Standing::Revoked => "was revoked, and is back",
        Standing::Unconfirmed => "is of unknown origin",
        Standing::Written => "was written by an agent",
        Standing::Yours => "is yours",
    };
    let (mut text, mut left) =
        (format!("{} in {} {standing}:", note.id, safe(note.file.display())), most);
    for line in note.text.lines() {
        if left == 0 {
            return text + "\n  …";
        }
        text += &format!("\n  | {}", short(line, left));
        left = left.saturating_sub(line.chars().count().max(20));
    }
    text
}

/// The message for a session's start, and the blocks that it shows.
pub fn news(notes: &[Note]) -> (String, &[Note]) {
    let (shown, rest) = notes.split_at(notes.len().min(SHOWN));
    let all = count(notes.len(), "block");
    let mut lines =
        vec![format!("memwarden: the agent's files have {all} that you have not confirmed.")];
    lines.extend(shown.iter().map(|one| note(one, SHOWN_CHARS)));
    lines.extend((!rest.is_empty()).then(|| format!("… and {} more.", rest.len())));
    lines.push(
        "In another terminal: `memwarden notes` shows them in full, `memwarden notes confirm` makes them \
         yours, and `memwarden memory revoke ID` takes one out."
            .into(),
    );
    (lines.join("\n"), shown)
}
