//! Finding web and mail addresses, in one pass, so that neither is mistaken for part of the other.

use std::ops::Range;

use super::{
    chars::{after, before, is_cjk, is_quote, is_word, run_end, slice},
    entity::EntityKind,
};

const ENDINGS: [&str; 5] = [".com", ".org", ".net", ".edu", ".gov"];

fn in_mailbox(c: char) -> bool {
    is_word(c) || matches!(c, '.' | '_' | '+' | '-' | '%' | '\'' | '’')
}

fn in_host(c: char) -> bool {
    is_word(c) || matches!(c, '.' | '-' | '_')
}

fn has_prefix(text: &str, prefix: &str) -> bool {
    slice(text, 0..prefix.len()).eq_ignore_ascii_case(prefix)
}

fn has_suffix(text: &str, suffix: &str) -> bool {
    text.len() > suffix.len()
        && slice(text, text.len() - suffix.len()..text.len()).eq_ignore_ascii_case(suffix)
}

/// Calls `found` with the kind, place and key of each URL and email in normalised text.
pub(crate) fn find_addresses(text: &str, mut found: impl FnMut(EntityKind, Range<usize>, String)) {
    let (bytes, mut done) = (text.as_bytes(), 0);
    // An address has one of these marks inside it, and no white space, so most words need no closer look.
    for mark in memchr::memchr3_iter(b'.', b':', b'@', bytes) {
        if mark < done || matches!(bytes.get(mark + 1), None | Some(b' ' | b'\n')) {
            continue;
        }
        let (before, rest) = bytes.split_at(mark);
        let start = memchr::memrchr2(b' ', b'\n', before).map_or(0, |space| space + 1);
        done = memchr::memchr2(b' ', b'\n', rest).map_or(bytes.len(), |space| mark + space);
        find_in_word(slice(text, start..done), |kind, place, key| {
            found(kind, start + place.start..start + place.end, key);
        });
    }
}

fn find_in_word(text: &str, mut found: impl FnMut(EntityKind, Range<usize>, String)) {
    let mut at = 0;
    while let Some(offset) = slice(text, at..text.len()).find(in_mailbox) {
        let run = at + offset..run_end(text, at + offset, in_mailbox);
        at = run.end;
        if let Some(place) = email(text, run.clone()) {
            at = place.end;
            found(EntityKind::EMAIL, place.clone(), slice(text, place).to_ascii_lowercase());
            continue;
        }
        let mut from = run.start;
        while let Some(offset) = slice(text, from..run.end).find(is_word) {
            let start = from + offset;
            from = run_end(text, start, in_host);
            if let Some((place, key)) = url(text, start..from) {
                from = place.end;
                at = at.max(from);
                found(EntityKind::URL, place, key);
            }
        }
    }
}

fn email(text: &str, mailbox: Range<usize>) -> Option<Range<usize>> {
    if after(text, mailbox.end) != Some('@') {
        return None;
    }
    let start = run_end(text, mailbox.start, is_quote);
    let mut end = run_end(text, mailbox.end + 1, in_host);
    if start >= mailbox.end || !slice(text, mailbox.end..end).trim_end_matches('.').contains('.') {
        return None;
    }
    // Mail programs differ on a second `@`, so it makes another address instead of ending this one.
    end = run_end(text, end, |c| in_host(c) || c == '@');
    Some(start..start + slice(text, start..end).trim_end_matches(['.', '-', '_', '@']).len())
}

/// The URL that starts in `word`, a run of the characters of a host.
fn url(text: &str, word: Range<usize>) -> Option<(Range<usize>, String)> {
    let name = slice(text, word.clone());
    if has_prefix(slice(text, word.end..text.len()), "://")
        && let Some(scheme) = ["https", "http"]
            .into_iter()
            .find(|s| has_suffix(name, s) || name.eq_ignore_ascii_case(s))
    {
        let (start, host) = (word.end - scheme.len(), word.end + 3);
        let end = tail_end(text, host);
        return (end > host)
            .then(|| (start..end, format!("{scheme}://{}", key(slice(text, host..end)))));
    }
    let host = name.trim_end_matches(['.', '-', '_']);
    if !(has_prefix(host, "www.") || ENDINGS.iter().any(|ending| has_suffix(host, ending))) {
        return None;
    }
    let has_port = after(text, word.end) == Some(':')
        && after(text, word.end + 1).is_some_and(|c| c.is_ascii_digit());
    let goes_on = has_port || matches!(after(text, word.end), Some('/' | '?' | '#'));
    let end = match if goes_on { tail_end(text, word.end) } else { word.end } {
        end if end > word.end => end,
        _ => word.start + host.len(),
    };
    // The end of a path or of another scheme's address is not the web address of the same spelling.
    let inside = if matches!(before(text, word.start), Some('/' | '\\')) { "/" } else { "" };
    Some((word.start..end, [inside, &key(slice(text, word.start..end))].concat()))
}

/// Where an address that goes on at `from` ends: with its word, or before a quote, a bracket that it did not
/// open, or the punctuation of the sentence around it.
fn tail_end(text: &str, from: usize) -> usize {
    let (mut depth, mut last, mut end) = (0_usize, '/', text.len());
    for (offset, c) in slice(text, from..text.len()).char_indices() {
        let stops = match c {
            '<' | '>' | '—' => true,
            '(' | '[' | '{' => {
                depth += 1;
                false
            }
            ')' | ']' | '}' => depth.checked_sub(1).map(|less| depth = less).is_none(),
            _ if is_cjk(c) => {
                !(c.is_alphanumeric()
                    && (is_cjk(last) || matches!(last, '/' | '\\' | '_' | '=' | '#')))
            }
            _ => is_quote(c) && c != '\'',
        };
        if stops {
            end = from + offset;
            break;
        }
        last = c;
    }
    let tail =
        slice(text, from..end).trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*', '…']);
    from + tail.strip_suffix("'s").unwrap_or(tail).len()
}

/// An address after its scheme, with the host in lower case and no bare `/`.
fn key(address: &str) -> String {
    let (authority, path) =
        address.split_at(address.find(['/', '?', '#', '\\']).unwrap_or(address.len()));
    let (login, host) = authority.split_at(authority.rfind('@').unwrap_or(0));
    [login, &host.to_ascii_lowercase(), if path == "/" { "" } else { path }].concat()
}
