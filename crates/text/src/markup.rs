//! Markup, which is no part of a value: Markdown's emphasis, HTML's, and Slack's links and escapes.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use crate::chars::{after, before, is_word};

/// Code keeps its marks, so it is matched first. Emphasis has no space inside its marks.
static MARKUP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"(?x) `[^`]*`
        | </?(?i-u:b|i|u|em|strong|code|mark)>
        | <(?:mailto:|tel:)?(?<link>[^<>|\x20]+)\|(?<label>[^<>]*)>
        | &(?<escape>amp|lt|gt|nbsp);
        | \*{1,3}(?<stars>[^*\x20](?:[^*]*[^*\x20])?)\*{1,3}
        | _(?<bars>[^_\x20](?:[^\x20]*[^_\x20]|[^_]*[^_\x20])?)_";
    Regex::new(pattern).ok()
});

/// What a text in lower case strikes out, as Markdown, HTML or Slack writes it.
pub(crate) fn struck(text: &str) -> impl Iterator<Item = Range<usize>> {
    static STRUCK: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"~~[^~ ][^~]*~~|<(?:s|del|strike)>[^<]*</(?:s|del|strike)>|~[^~ /](?:[^~]*[^~ ])?~",
        )
        .ok()
    });
    let pattern = text.contains(['~', '<']).then(|| STRUCK.as_ref()).flatten();
    let places = pattern.into_iter().flat_map(move |struck| struck.find_iter(text));
    // "3~5 or 6~8" are ranges, and `a~ b~` are files.
    places.map(|found| found.range()).filter(move |place| {
        !before(text, place.start).is_some_and(is_word)
            && !after(text, place.end).is_some_and(|c| is_word(c) || c == '/')
    })
}

/// A normalised line without its markup.
pub(crate) fn unmarked(line: &str) -> Cow<'_, str> {
    // In a chat, "*78" corrects the message before it.
    let is_figure =
        |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains('*');
    let corrected = line.strip_prefix('*').or(line.strip_suffix('*')).filter(is_figure);
    strip(corrected.unwrap_or(line), 2)
}

fn strip(line: &str, depth: usize) -> Cow<'_, str> {
    let has_mark = depth > 0 && line.contains(['*', '_', '<', '&']);
    let Some(markup) = has_mark.then(|| MARKUP.as_ref()).flatten() else { return line.into() };
    markup.replace_all(line, |found: &Captures<'_>| {
        let (whole, part) = (found.get_match(), |name| found.name(name).map(|part| part.as_str()));
        // `a*b*c`, `__init__` and `logs/*old*` have none.
        let joins = |c: char| is_word(c) || "/\\_*".contains(c);
        let has_ending = after(line, whole.end()) == Some('.')
            && after(line, whole.end() + 1).is_some_and(is_word);
        let stands_alone = !before(line, whole.start()).is_some_and(|c| joins(c) || c == '.')
            && !after(line, whole.end()).is_some_and(joins)
            && !has_ending;
        if let (Some(link), Some(label)) = (part("link"), part("label")) {
            let link = strip(link, depth - 1);
            match link.chars().next() {
                Some(sign @ ('#' | '@')) if !label.is_empty() => format!("{link} ({sign}{label})"),
                _ if label.is_empty() || link.ends_with(label) => link.into_owned(),
                _ => format!("{link} ({label})"),
            }
        } else if let Some(escape) = part("escape") {
            let escapes = [("amp", "&"), ("lt", "<"), ("gt", ">")];
            escapes.iter().find(|(name, _)| *name == escape).map_or(" ", |(_, c)| c).into()
        } else if let Some(inside) = part("stars").or(part("bars")).filter(|_| stands_alone) {
            strip(inside, depth - 1).into_owned()
        } else if whole.as_str().starts_with('<') {
            String::new()
        } else {
            whole.as_str().into()
        }
    })
}
