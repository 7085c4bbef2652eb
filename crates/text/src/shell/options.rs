//! A command's options and operands, and the lines of `programs.txt` that are about it.

use std::sync::LazyLock;

use super::{
    lists::{lines, matches},
    words::{UNKNOWN, Value},
};

/// A line of `programs.txt`.
pub(super) struct Line {
    names: Vec<&'static str>,
    conditions: Vec<&'static str>,
    /// Each with its word first.
    pub clauses: Vec<(&'static str, &'static str)>,
}

static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| {
    let line = |(pattern, clauses): (&'static str, &'static str)| {
        let mut words = pattern.split(' ');
        Line {
            names: words.next().unwrap_or_default().split('|').collect(),
            conditions: words.collect(),
            clauses: clauses
                .split("; ")
                .map(|clause| clause.split_once(' ').unwrap_or((clause, "")))
                .collect(),
        }
    };
    lines(include_str!("programs.txt")).map(line).collect()
});

/// The lines about a program, whatever their conditions.
pub(super) fn about(name: &str) -> Vec<&'static Line> {
    LINES.iter().filter(|line| line.names.iter().any(|own| matches(own, name))).collect()
}

impl Line {
    /// How many operands it takes for subcommands.
    pub fn depth(&self) -> usize {
        self.conditions.iter().filter(|word| !word.starts_with(['-', '!', '~'])).count()
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.clauses.iter().any(|(word, _)| words.contains(word))
    }
}

/// A command, as its program reads it.
#[derive(Default)]
pub(super) struct Options {
    /// Each option, with its value if it has one.
    pub options: Vec<(String, Option<Value>)>,
    pub operands: Vec<Value>,
    /// The lines whose conditions it meets.
    pub lines: Vec<&'static Line>,
}

impl Options {
    pub fn read(name: &str, words: &[Value]) -> Self {
        let all = about(name);
        let general: Vec<_> = all.iter().copied().filter(|line| line.depth() == 0).collect();
        // A subcommand has options of its own, and may have subcommands.
        let first = Self::split(words, &general, &[]);
        let known: Vec<_> = all.iter().copied().filter(|line| first.meets(line, false)).collect();
        let mut read = Self::split(words, &known, &known);
        read.lines = all.into_iter().filter(|line| read.meets(line, true)).collect();
        read
    }

    fn split(words: &[Value], lines: &[&Line], wrappers: &[&Line]) -> Self {
        let named =
            lines.iter().flat_map(|line| &line.clauses).flat_map(|(_, rest)| rest.split(' '));
        let takes: Vec<_> = named.filter(|word| word.starts_with('-')).collect();
        // What follows a wrapper's first operand is the options of what it runs.
        let wrapper =
            wrappers.iter().find(|line| line.has(&["runs", "script", "package", "verbatim"]));
        let most = wrapper.map_or(usize::MAX, |line| line.depth());
        let runs_modules = lines.iter().any(|line| line.clauses.contains(&("imports", "-m")));
        let (mut read, mut words, mut has_ended) = (Self::default(), words.iter(), false);
        while let Some(word) = words.next() {
            let (text, before) = (word.text.as_str(), read.options.len());
            if has_ended || read.operands.len() > most || text == "-" || !text.starts_with('-') {
                read.operands.push(word.clone());
            } else if text == "--" {
                has_ended = true;
            } else if takes.contains(&text) {
                read.options.push((text.into(), words.next().cloned()));
            } else if let Some((name, value)) = text.split_once('=').filter(|(name, _)| {
                name.starts_with("--") || (name.len() > 2 && takes.contains(name))
            }) {
                read.options.push((name.into(), Some(word.part(value))));
            } else {
                read.options.push((text.into(), None));
                for (at, letter) in
                    text.char_indices().skip(1).take_while(|(_, c)| c.is_ascii_alphanumeric())
                {
                    let (name, rest) =
                        (format!("-{letter}"), text.get(at + 1..).unwrap_or_default());
                    if takes.contains(&&*name) {
                        let value = if rest.is_empty() {
                            words.next().cloned()
                        } else {
                            Some(word.part(rest))
                        };
                        read.options.push((name, value));
                        break;
                    }
                    read.options.push((name, None));
                }
            }
            match read.options.get(before..).and_then(<[_]>::last).cloned() {
                Some((name, Some(module))) if name == "-m" && runs_modules => {
                    read.operands.push(module)
                }
                // Many programs take the start of a long option for all of it.
                Some((name, value)) if name.starts_with("--") && !takes.contains(&&*name) => {
                    let value = value.or_else(|| words.clone().next().cloned());
                    let whole = takes.iter().filter(|whole| whole.starts_with(&name));
                    read.options.extend(whole.map(|whole| ((*whole).into(), value.clone())));
                }
                _ => {}
            }
        }
        read
    }

    fn meets(&self, line: &Line, with_options: bool) -> bool {
        let mut operands = self.operands.iter();
        line.conditions.iter().all(|condition| {
            let (is_wanted, condition) =
                condition.strip_prefix('!').map_or((true, *condition), |rest| (false, rest));
            let mut choices = condition.split('|');
            let is_met = match condition.chars().next() {
                Some('-' | '~') if !with_options => return true,
                Some('-' | '~') => choices.any(|choice| self.has(choice)),
                // A negated subcommand takes no operand.
                _ => {
                    let next = if is_wanted { operands.next() } else { operands.clone().next() };
                    next.is_some_and(|operand| choices.any(|choice| matches(choice, &operand.text)))
                }
            };
            is_met == is_wanted
        })
    }

    /// Whether it has `-o`, `-o=value`, or for `~pattern` any word that matches.
    pub fn has(&self, wanted: &str) -> bool {
        if let Some(pattern) = wanted.strip_prefix('~') {
            return self.values().any(|value| matches(pattern, &value.text));
        }
        let (name, value) = wanted.split_once('=').map_or((wanted, None), |(a, b)| (a, Some(b)));
        self.options.iter().any(|(own, given)| {
            (own == name || name == "-*")
                && value.is_none_or(|value| {
                    given.as_ref().is_some_and(|given| given.text.eq_ignore_ascii_case(value))
                })
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.options.iter().filter_map(|(_, value)| value.as_ref()).chain(&self.operands)
    }

    /// The words that a clause of a line is about.
    pub fn select(&self, line: &Line, selectors: &str) -> Vec<Value> {
        let all = self.operands.get(line.depth()..).unwrap_or_default();
        let mut chosen = Vec::new();
        for selector in selectors.split(' ') {
            match selector {
                "all" => chosen.extend_from_slice(all),
                "first" => chosen.extend(all.first().cloned()),
                "second" => chosen.extend(all.get(1).cloned()),
                "last" => chosen.extend(all.last().cloned()),
                "rest" => chosen.extend(all.iter().skip(1).cloned()),
                "dotted" => chosen
                    .extend(all.iter().filter(|word| word.text.contains(['.', UNKNOWN])).cloned()),
                "front" => chosen.extend(all.iter().rev().skip(1).rev().cloned()),
                _ if selector.starts_with('-') => {
                    let own = self.options.iter().filter(|(name, _)| name == selector);
                    chosen.extend(own.filter_map(|(_, value)| value.clone()));
                }
                _ if selector.ends_with('=') => {
                    chosen.extend(
                        all.iter()
                            .filter_map(|word| Some(word.with(word.text.strip_prefix(selector)?))),
                    );
                }
                "" => {}
                fixed => chosen.push(Value::of(fixed)),
            }
        }
        chosen
    }
}
