//! What a word expands to.
//!
//! The parser's own reader of words takes exponential time on nested substitutions, so this one finds
//! their ends in one pass. What is inside goes back to the parser, which refuses it if the end was wrong.

use std::collections::BTreeSet;

use super::{Shell, variables::NUMBER};

/// Stands for text that is known only when the command runs.
pub(super) const UNKNOWN: char = '\u{fdd0}';
/// Where an expansion is split into words.
pub(super) const APART: char = '\u{fdd4}';
/// An unquoted `{`, `,` or `}`, and that.
const MARKS: [char; 4] = ['\u{fdd1}', '\u{fdd2}', '\u{fdd3}', APART];
pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A word, or what a command prints.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Value {
    pub text: String,
    /// The address that it was downloaded from.
    pub download: Option<String>,
    /// The secret variable that it has.
    pub secret: Option<String>,
    /// Any wildcards in it were written in quotes.
    pub is_literal: bool,
    /// Texts that an unknown variable may have.
    pub maybe: BTreeSet<String>,
}

impl Value {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::of(UNKNOWN)
    }

    /// Other text from the same origin.
    pub fn with(&self, text: impl Into<String>) -> Self {
        Self { download: self.download.clone(), secret: self.secret.clone(), ..Self::of(text) }
    }

    /// A part of its own text.
    pub fn part(&self, text: impl Into<String>) -> Self {
        Self { is_literal: self.is_literal, ..self.with(text) }
    }

    pub fn push(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.download = self.download.take().or_else(|| other.download.clone());
        self.secret = self.secret.take().or_else(|| other.secret.clone());
    }

    pub fn joined(values: &[Self], between: char) -> Self {
        let mut all = Self::default();
        for (number, value) in values.iter().enumerate() {
            all.text.extend((number > 0).then_some(between));
            all.push(value);
        }
        all
    }
}

impl Shell<'_> {
    /// The arguments that a word becomes.
    pub(super) fn words(&mut self, word: &str) -> Vec<Value> {
        let value = self.expand(word, false, true);
        let may_be_empty = word.contains(['"', '\'']) && !word.contains('@');
        let (mut open, mut words) = (vec![value.text.clone()], Vec::new());
        while let Some(text) = open.pop().filter(|text| self.spend(1 + text.len() / 100)) {
            let Some((front, after)) = text.split_once(MARKS[2]) else {
                let parts = text
                    .split(APART)
                    .filter(|part| !part.is_empty() || (may_be_empty && text.is_empty()));
                words.extend(parts.map(|part| value.part(unmarked(part))));
                continue;
            };
            match front.rsplit_once(MARKS[0]).filter(|(_, inside)| inside.contains(MARKS[1])) {
                Some((before, inside)) => {
                    let fits =
                        self.spend(inside.matches(MARKS[1]).count() * (1 + text.len() / 100));
                    let choices = inside.rsplit(MARKS[1]).filter(|_| fits);
                    open.extend(choices.map(|one| format!("{before}{one}{after}")));
                }
                None => open.push(match front.rsplit_once(MARKS[0]) {
                    Some((before, inside)) => format!("{before}{{{inside}}}{after}"),
                    None => format!("{front}}}{after}"),
                }),
            }
        }
        words
    }

    /// A word that is not split, or a here-document.
    pub(super) fn word(&mut self, word: &str, is_document: bool) -> Value {
        let value = self.expand(word, is_document, false);
        value.with(unmarked(&value.text))
    }

    fn expand(&mut self, mut rest: &str, is_document: bool, splits: bool) -> Value {
        let (mut value, mut is_quoted) =
            (Value { is_literal: true, ..Value::default() }, is_document);
        if let Some(after) = rest.strip_prefix('~').filter(|_| !is_document) {
            let (user, path) = after.split_at(after.find(['/', ':']).unwrap_or(after.len()));
            value.text = match user {
                "" => self.home.clone(),
                "+" => self.variable("PWD").text,
                _ if self.home.ends_with(&format!("/{user}")) => self.home.clone(),
                _ => format!("/home/{user}"),
            };
            rest = if user.contains(['$', '`']) { after } else { path };
        }
        while let Some((first, after)) = split(rest) {
            rest = after;
            match first {
                '\\' => match split(rest) {
                    Some(('\n', after)) => rest = after,
                    Some((next, after)) if !is_quoted || "$`\\\"".contains(next) => {
                        value.text.push(next);
                        rest = after;
                    }
                    _ => value.text.push('\\'),
                },
                '"' if !is_document => is_quoted = !is_quoted,
                '\'' if !is_quoted => {
                    let (inside, after) = rest.split_once('\'').unwrap_or((rest, ""));
                    value.text.push_str(inside);
                    rest = after;
                }
                '$' if !is_quoted && rest.starts_with('"') => {}
                '$' if !is_quoted && rest.starts_with('\'') => {
                    let (inside, after) = until(rest.get(1..).unwrap_or_default(), '\'');
                    value.text.push_str(&unescaped(inside));
                    rest = after;
                }
                '$' | '`' => {
                    let mut part = self.expansion(first, &mut rest);
                    if !self.spend(1 + part.text.len() / 100) {
                        break;
                    } else if !is_quoted && splits {
                        part.text = self.fields(&part.text);
                    }
                    value.is_literal &= !part.text.contains(WILDCARDS);
                    value.push(&part);
                }
                '{' if !is_quoted => value.text.push(MARKS[0]),
                ',' if !is_quoted => value.text.push(MARKS[1]),
                '}' if !is_quoted => value.text.push(MARKS[2]),
                other => {
                    value.is_literal &= is_quoted || !WILDCARDS.contains(&other);
                    value.text.push(other)
                }
            }
        }
        // Arithmetic, `test -v` and their like expand a subscript again: `x='a[$(…)]'`.
        let is_subscript = |(at, _): &(usize, &str)| {
            let (before, after) = value.text.split_at(*at);
            let mut inside = after.chars().skip(1).take_while(|c| !"][".contains(*c));
            before.ends_with(crate::is_word) && inside.any(|c| "(`".contains(c))
        };
        if let Some((at, _)) =
            value.text.match_indices('[').find(is_subscript).filter(|_| !is_document)
        {
            let inside = value.text.split_at(at).1.rsplit_once(']').unwrap_or_default().0;
            self.searching(|shell| shell.word(&unmarked(inside), true));
        }
        value
    }

    /// An unquoted expansion, split where `IFS` says.
    fn fields(&mut self, text: &str) -> String {
        let between = self.variable("IFS").text;
        if between.contains(UNKNOWN) && text.contains(|c| c != UNKNOWN) {
            self.unclear("a word that is split by an unknown IFS");
        }
        text.chars().map(|c| if c != UNKNOWN && between.contains(c) { APART } else { c }).collect()
    }

    /// What follows a `$` or a backtick.
    fn expansion(&mut self, first: char, rest: &mut &str) -> Value {
        let substitute = |shell: &mut Self, text: &str| {
            let output = shell.subshell(|shell| shell.script(text, None));
            output.with(output.text.trim_end_matches('\n'))
        };
        if first == '`' {
            let (inside, after) = until(rest, '`');
            *rest = after;
            return substitute(self, &inside.replace("\\`", "`").replace("\\$", "$"));
        }
        if let Some((open @ ('(' | '{'), after)) = split(rest) {
            let Some((inside, after)) = enclosed(after, if open == '(' { ')' } else { '}' }, 0)
            else {
                self.unclear("an expansion that does not end");
                *rest = "";
                return Value::unknown();
            };
            *rest = after;
            let sum = inside.strip_prefix('(').and_then(|sum| enclosed(sum, ')', 0));
            return match sum {
                _ if open == '{' => self.nested(|shell| shell.parameter(inside)),
                Some((sum, "")) => self.nested(|shell| shell.word(sum, true).with(NUMBER)),
                _ => substitute(self, inside),
            };
        }
        let (name, after) = name(rest);
        *rest = after;
        if name.is_empty() { Value::of("$") } else { self.used(name) }
    }
}

pub(super) fn split(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

fn unmarked(text: &str) -> String {
    let plain =
        |c| MARKS.iter().zip("{,} ".chars()).find(|(mark, _)| **mark == c).map_or(c, |(_, c)| c);
    text.chars().map(plain).collect()
}

/// A variable's name, and what follows it.
pub(super) fn name(text: &str) -> (&str, &str) {
    let end = match text.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) {
        true => Some(1),
        false => text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_'),
    };
    text.split_at(end.unwrap_or(text.len()))
}

/// The text before and after the first `end` that is not escaped.
pub(super) fn until(text: &str, end: char) -> (&str, &str) {
    let mut is_escaped = false;
    let is_end = |c| {
        let was = std::mem::take(&mut is_escaped);
        is_escaped = c == '\\' && !was;
        c == end && !was
    };
    text.split_once(is_end).unwrap_or((text, ""))
}

/// The text before and after the `close` that matches an opening just before it.
fn enclosed(text: &str, close: char, depth: usize) -> Option<(&str, &str)> {
    let (mut rest, mut last, mut documents) = (text, ' ', Vec::new());
    (depth < 2 * super::DEPTH).then_some(())?;
    loop {
        let (first, after) = split(rest)?;
        let is_code = close == ')';
        rest = match first {
            _ if first == close => return Some((text.get(..text.len() - rest.len())?, after)),
            '\\' => split(after)?.1,
            '`' => until(after, '`').1,
            '(' if is_code || last == '$' => enclosed(after, ')', depth + 1)?.1,
            '{' if last == '$' => enclosed(after, '}', depth + 1)?.1,
            _ if close == '"' => after,
            '"' => enclosed(after, '"', depth + 1)?.1,
            '\'' if last == '$' => until(after, '\'').1,
            '\'' => after.split_once('\'')?.1,
            '#' if is_code && " \t\n;&|".contains(last) => after.get(after.find('\n')?..)?,
            '<' if is_code && after.starts_with("<<") => after.get(2..)?,
            '<' if is_code && after.starts_with('<') => {
                let tag = after.get(1..)?.trim_start_matches(['-', ' ']);
                let (tag, after) = tag.split_at(tag.find(|c| " \t\n;&|<>)".contains(c))?);
                documents.push(tag.replace(['\'', '"', '\\'], ""));
                after
            }
            '\n' => documents.drain(..).try_fold(after, |mut body, tag| {
                loop {
                    let (line, after) = body.split_once('\n')?;
                    body = after;
                    if line.trim_start_matches('\t') == tag {
                        return Some(body);
                    }
                }
            })?,
            _ => after,
        };
        last = first;
    }
}

/// The text that `$'…'` or `printf` makes of escapes.
pub(super) fn unescaped(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, (first, after))) =
        rest.split_once('\\').and_then(|(a, b)| Some((a, (split(b)?.0, b))))
    {
        text.push_str(before);
        let (skip, radix, most) = match first {
            'x' => (1, 16, 2),
            'u' => (1, 16, 4),
            'U' => (1, 16, 8),
            '0'..='7' => (0, 8, 3),
            _ => (first.len_utf8(), 10, 0),
        };
        let digits = after.chars().skip(skip.min(1)).take(most).take_while(|c| c.is_digit(radix));
        let digits: String = digits.collect();
        text.push(match u32::from_str_radix(&digits, radix).ok().and_then(char::from_u32) {
            Some(coded) => coded,
            None if first == 'n' => '\n',
            None if first == 't' => '\t',
            None => first,
        });
        rest = after.get(skip + digits.len()..).unwrap_or_default();
    }
    text + rest
}
