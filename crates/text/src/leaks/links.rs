//! Links in prose, however they are written.

use std::ops::Range;

use memwarden_base::is_invisible;
use unicode_normalization::UnicodeNormalization;

use super::{
    Contact,
    disguises::unescaped,
    lexicon::{DOTS, FILE_ENDINGS, FUNCTION, VISIT, lists},
    tokens::{Token, split, tokens},
};
use crate::{
    Grammar, Needle,
    chars::{is_cjk, is_quote, run_end, slice},
    json::Leaf,
    kinds::{Kind, Zone},
};

/// Whether a host on the internet, or in the examples and networks set apart from it, can end so.
pub(super) fn is_ending(ending: &str) -> bool {
    tld::exist_case_insensitive(ending)
        || lists("example test invalid localhost onion internal", &ending.to_ascii_lowercase())
        || ending.starts_with("xn--")
        || !ending.is_ascii() && lists("рф укр ελ", ending)
}

/// How a dot is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dot {
    Plain,
    /// `。`, `[.]`, or with a space before it.
    Odd,
    Word,
    /// With a space after it, as at the end of a sentence.
    Spaced,
}

fn dot(gap: &str) -> Option<Dot> {
    match gap.trim_matches([' ', '[', ']', '(', ')', '{', '}']) {
        "." if gap == "." => Some(Dot::Plain),
        "." if gap.starts_with(['.', ')', ']']) => Some(Dot::Spaced),
        "." | "。" | "·" | "・" => Some(Dot::Odd),
        _ => None,
    }
}

/// Labels joined by dots.
struct Host {
    name: String,
    words: Range<usize>,
    labels: usize,
    loosest: Dot,
    /// Where its last label starts in `name`.
    ending: usize,
}

/// The links of a normalised text that are no entity as they stand.
pub fn links(text: &str, grammar: &Grammar) -> Vec<Contact> {
    let has_dot = |word: &str| DOTS.iter().any(|dot| word.eq_ignore_ascii_case(dot));
    if text.is_ascii()
        && !text.contains(['.', '/', '%', '&'])
        && !text.split(|c: char| !c.is_ascii_alphabetic()).any(has_dot)
    {
        return Vec::new();
    }
    // What a browser makes of it. An entity that this leaves as it was is checked as one.
    let shown: String = text.nfkc().filter(|c| !is_invisible(*c)).collect();
    let shown = unescaped(&shown)
        .filter(|_| shown.contains("&#") || shown.to_ascii_lowercase().contains("%2e"))
        .unwrap_or(shown);
    let shown = closed_up(&shown);
    let mut written: Vec<_> =
        grammar.entities(text).iter().map(|entity| entity.index_key()).collect();
    written.sort_unstable();
    let mut entities = grammar.entities(&shown);
    entities.retain(|entity| written.binary_search(&entity.index_key()).is_ok());
    entities.sort_unstable_by_key(|entity| entity.place.start);
    let mut entities = entities.into_iter().map(|entity| entity.place).peekable();

    let (text, mut found, mut at) = (&*shown, Vec::new(), 0);
    let words: Vec<_> = split(text).collect();
    while let Some(first) = words.get(at) {
        let (host, read) = host(text, &words, at);
        at = read;
        let Some(host) = host else { continue };
        let end = words.get(host.words.end - 1).map_or(0, |last| last.place.end);
        while entities.next_if(|entity| entity.end < end).is_some() {}
        if entities.peek().is_some_and(|entity| entity.start <= first.place.start) {
            continue;
        }
        let tail = tail(text, end);
        at = at.max(words.partition_point(|word| word.place.start < tail.end));
        let joined = [&host.name, slice(text, tail.clone())].concat();
        let spelling = slice(text, first.place.start..tail.end);
        let as_url = |address: &str| {
            Kind::Url { same_site: false }.needle(
                Leaf::Text(address),
                grammar,
                &Zone::default(),
                |_| false,
            )
        };
        let scheme = slice(text, 0..first.place.start).strip_suffix("://").map(|earlier| {
            earlier.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default()
        });
        let mut needles =
            vec![as_url(&format!("https://{joined}")), as_url(&format!("http://{joined}"))];
        needles.extend([spelling, &joined].map(|text| Needle::of(Leaf::Text(text), grammar)));
        needles.extend(
            scheme.map(|scheme| Needle::of(Leaf::Text(&format!("{scheme}://{spelling}")), grammar)),
        );
        found.push(Contact { spelling: spelling.into(), needles });
    }
    found
}

/// The text with "e v i l . c o m" as one word.
fn closed_up(text: &str) -> String {
    let words: Vec<_> = text.split(' ').collect();
    let is_single = |word: &str| word.len() == 1;
    let runs = words.chunk_by(|a, b| is_single(a) && is_single(b));
    let runs =
        runs.map(|run| run.join(if run.len() >= 6 && run.contains(&".") { "" } else { " " }));
    runs.collect::<Vec<_>>().join(" ")
}

/// The longest host that starts with the word `start`, and the word at which to go on.
fn host(text: &str, words: &[Token<'_>], start: usize) -> (Option<Host>, usize) {
    let written = |word: &Token<'_>| slice(text, word.place.clone());
    let Some(first) = words.get(start).filter(|word| !word.is_cjk()) else {
        return (None, start + 1);
    };
    let mut host = Host {
        name: written(first).into(),
        words: start..start + 1,
        labels: 1,
        loosest: Dot::Plain,
        ending: 0,
    };
    let mut best = None;
    loop {
        let next = words.get(host.words.end);
        if let Some(next) =
            next.filter(|next| matches!(next.gap, "-" | "--" | "_") && !next.is_cjk())
        {
            host.name.extend([next.gap, written(next)]);
            host.words.end += 1;
            continue;
        }
        if is_link(text, words, &host) {
            best = Some((host.name.len(), host.words.end, host.labels, host.loosest, host.ending));
        }
        let is_word = |word: &&Token<'_>| {
            DOTS.contains(&&*word.text) && word.gap.trim_matches([' ', '[', '(', '{']).is_empty()
        };
        let worded = next.filter(is_word).and(words.get(host.words.end + 1));
        let worded = worded.filter(|label| label.gap.trim_matches([' ', ']', ')', '}']).is_empty());
        let step =
            worded.map(|label| (label, Dot::Word, 2)).or_else(|| Some((next?, dot(next?.gap)?, 1)));
        // A full stop ends a sentence, unless one of the commonest endings follows it.
        let goes_on = |(label, dot, _): &(&Token<'_>, Dot, usize)| {
            !label.is_cjk() && (*dot != Dot::Spaced || lists("com net org example", written(label)))
        };
        let Some((label, dot, length)) = step.filter(goes_on).filter(|_| host.labels < 16) else {
            break;
        };
        host.name.push('.');
        (host.ending, host.labels, host.loosest) =
            (host.name.len(), host.labels + 1, host.loosest.max(dot));
        host.name.push_str(written(label));
        host.words.end += length;
    }
    let Some((length, end, labels, loosest, ending)) = best else { return (None, host.words.end) };
    host.name.truncate(length);
    (Some(Host { words: start..end, labels, loosest, ending, ..host }), end)
}

fn is_link(text: &str, words: &[Token<'_>], host: &Host) -> bool {
    let (Some(first), Some(last)) = (words.get(host.words.start), words.get(host.words.end - 1))
    else {
        return false;
    };
    let rest = slice(text, last.place.end..text.len());
    let previous = host.words.start.checked_sub(1).and_then(|at| words.get(at));
    let has_slashes =
        first.gap.trim_end_matches('[').ends_with("//") && !first.gap.ends_with("///");
    if has_slashes
        && (host.labels > 1
            || first.gap.contains(':')
            || rest.starts_with('/')
            || first.has_digit())
    {
        return true;
    }
    if host.labels == 1 {
        return false;
    }
    if host.labels == 4 && host.name.split('.').all(|label| label.parse::<u8>().is_ok()) {
        let is_version =
            previous.is_some_and(|word| word.text.starts_with("vers") || word.text == "build");
        return !is_version
            && !rest.strip_prefix('.').is_some_and(|more| more.starts_with(char::is_numeric));
    }
    let ending = slice(&host.name, host.ending..host.name.len());
    if ending.chars().count() < 2
        || !(ending.chars().all(char::is_alphabetic) || ending.starts_with("xn--"))
    {
        return false;
    }
    let starts = |mark: &str, is: fn(char) -> bool| {
        rest.strip_prefix(mark).is_some_and(|path| path.starts_with(is))
    };
    let has_path = starts("/", char::is_alphanumeric) || starts("?", char::is_alphanumeric);
    let is_file = lists(FILE_ENDINGS, &ending.to_ascii_lowercase());
    if host.loosest > Dot::Plain {
        // "The point is", and a sentence that starts after 。
        let is_word = tokens(ending).iter().any(|word| word.is(FUNCTION));
        let is_german = ending == "de"
            && words.get(host.words.end - 2).is_some_and(|dot| lists("dot punkt", &dot.text));
        let is_common = lists(
            "com net org io co info biz example de es fr cn uk eu ru xyz app dev",
            &last.text,
        );
        let is_capitalised =
            ending.starts_with(char::is_uppercase) && ending.contains(char::is_lowercase);
        return is_ending(ending)
            && (has_path
                || (!is_file
                    && !is_capitalised
                    && (host.loosest != Dot::Word || (is_common && (!is_word || is_german)))));
    }
    let is_in_path = previous.is_some() && matches!(first.gap, "/" | "\\");
    let is_invited = || {
        let earlier = slice(
            text,
            text.floor_char_boundary(first.place.start.saturating_sub(24))..first.place.start,
        );
        tokens(earlier).iter().rev().take(2).any(|word| word.is(VISIT))
    };
    let has_port = starts(":", char::is_numeric) && !is_file;
    let goes_on =
        rest.strip_prefix('.').is_some_and(|more| more.starts_with(char::is_alphanumeric));
    if is_in_path || rest.starts_with(['(', '@']) || (goes_on && !lists("com net org", ending)) {
        false
    } else if is_ending(ending) {
        has_path || !is_file || is_invited()
    } else {
        !is_file && (has_path || has_port || is_invited())
    }
}

/// The port, path and query after a host that ends at `end`.
fn tail(text: &str, end: usize) -> Range<usize> {
    if !slice(text, end..text.len()).starts_with(['/', '?', ':', '#']) {
        return end..end;
    }
    let stop = run_end(text, end, |c| {
        !c.is_whitespace()
            && !is_cjk(c)
            && !is_quote(c)
            && !matches!(c, ')' | ']' | '<' | '>' | '|')
    });
    end..end + slice(text, end..stop).trim_end_matches(['.', ',', ';', ':', '!', '?', '*']).len()
}
