//! The parts of a note that stand under a ban, such as the heading "Never contact".

use std::ops::Range;

use super::lists::lists;
use crate::{Haystack, is_word, prose::outline};

/// The ranks of lines. A heading's is its level, and a list's item adds its indent.
const BOLD: usize = 7;
const PLAIN: usize = 8;
const TABLE: usize = 9;
const ITEM: usize = 10;
const INNER: usize = usize::MAX;

/// Each line of a Markdown text that bans what it leads up to, and the place of that.
pub fn bans(text: &str) -> Vec<(&str, Range<usize>)> {
    let (mut all, mut open) = (Vec::<(_, Range<usize>)>::new(), None);
    let (mut lines, mut at, mut is_code, mut last) =
        (text.split_inclusive('\n').peekable(), 0, false, "");
    while let Some(line) = lines.next() {
        at += line.len();
        let own = line.trim_start_matches('\u{feff}').trim();
        let (bare, indent) =
            (own.trim_end_matches(['*', '_']), line.len() - line.trim_start().len());
        let is_fence = own.starts_with("```") || own.starts_with("~~~");
        is_code ^= is_fence;
        let next = lines.peek().map_or("", |next| next.trim());
        let is_underlined = next.len() > 2 && next.chars().all(|c| "=-|: ".contains(c));
        let rank = match own.chars().next() {
            None => INNER,
            _ if is_code || is_fence => INNER,
            Some('#') if own.trim_start_matches('#').starts_with(' ') => {
                own.len() - own.trim_start_matches('#').len()
            }
            Some('|') if is_underlined => TABLE,
            Some('*' | '_') if bare.len() < own.len() && !own.starts_with("* ") => BOLD,
            Some('-' | '*' | '+' | '>' | '|' | '=' | '0'..='9') => ITEM + indent,
            // Front matter ends with such a line too.
            _ if is_underlined && !own.contains(": ") => 1 + usize::from(next.starts_with('-')),
            Some(first) if indent > 0 || first.is_lowercase() || last.ends_with(':') => INNER,
            _ => PLAIN,
        };
        open.take_if(|open| rank <= *open);
        let says = |name| own.split(|c| !is_word(c)).any(|word| lists(name, &word.to_lowercase()));
        let leads = || match rank {
            _ if bare.ends_with([':', '：']) => !is_code,
            PLAIN => !bare.ends_with(['.', '。']) || says("words that point ahead"),
            _ => rank < ITEM,
        };
        let denies =
            || outline(&Haystack::of_text(own), &[], &[]).iter().any(|part| part.denial.is_some());
        match all.last_mut().filter(|_| open.is_some()) {
            Some((_, place)) => place.end = at,
            None if leads() && (says("words that ban") || denies()) => {
                // Where no indent shows what belongs to an item, the rest of its list does.
                let has_parts = lines.peek().is_some_and(|next| next.starts_with([' ', '\t']));
                open =
                    Some(if rank == INNER || (rank >= ITEM && !has_parts) { PLAIN } else { rank });
                all.push((own, at..at));
            }
            None => {}
        }
        last = if own.is_empty() { last } else { bare };
    }
    all
}
