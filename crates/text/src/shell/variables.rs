//! What a variable has, and what `${…}` makes of it.

use std::{collections::HashMap, rc::Rc};

use super::{
    Shell,
    lists::{lists, matches},
    places::Access,
    words::{APART, UNKNOWN, Value, name},
};

/// An array has [`APART`] between its items, and `@` is the array of `$1`, `$2` and so on. Each assignment makes a
/// new `Rc`, so a copy of the table shows which have been assigned since.
pub(super) type Variables = HashMap<String, Rc<Value>>;

/// Stands for any number. It is not 0, four of which would be this machine's address.
pub(super) const NUMBER: &str = "9";
const SIGNS: [&str; 14] =
    [":-", ":=", ":+", ":?", "%%", "##", "//", "-", "=", "+", "?", "%", "#", "/"];

impl Shell<'_> {
    pub(super) fn put(&mut self, name: &str, value: Value) {
        self.scope.variables.insert(name.into(), Rc::new(value));
    }

    /// Sets `$0`, `$1` and so on.
    pub(super) fn give(&mut self, words: &[Value]) {
        self.put("0", words.first().cloned().unwrap_or_default());
        self.put("@", Value::joined(words.get(1..).unwrap_or_default(), APART));
    }

    /// Takes these variables to be unknown. Each may still have its value, or the one that it had `before`.
    pub(super) fn forget(
        &mut self,
        before: &Variables,
        is_unsure: impl Fn(&str, &Rc<Value>) -> bool,
    ) {
        let mut bytes = 0;
        for (name, value) in
            self.scope.variables.iter_mut().filter(|(name, own)| is_unsure(name, own))
        {
            let mut unknown = Value::unknown();
            for old in before.get(name).into_iter().chain([&*value]) {
                unknown.push(&old.with(""));
                unknown.maybe.extend(old.maybe.iter().chain([&old.text]).cloned());
            }
            bytes += unknown.maybe.iter().map(String::len).sum::<usize>();
            *value = Rc::new(unknown);
        }
        self.spend(bytes / 100);
    }

    /// Forgets those that have been assigned since `before`, by commands that may not have run.
    pub(super) fn doubt(&mut self, before: &Variables) {
        self.forget(before, |name, value| {
            before.get(name).is_none_or(|old| !Rc::ptr_eq(old, value))
        });
    }

    /// What `$name` gives where it is used.
    pub(super) fn used(&mut self, name: &str) -> Value {
        let is_given = name == "*" || name.parse::<usize>().is_ok();
        for text in self.whole(if is_given { "@" } else { name }).maybe {
            self.one_of(&Value::of(text));
        }
        self.variable(name)
    }

    /// All of a variable, which may be an array.
    pub(super) fn whole(&self, name: &str) -> Value {
        self.scope.variables.get(name).map(|own| (**own).clone()).unwrap_or_else(|| match name {
            "HOME" => Value::of(&self.home),
            "PWD" => self.scope.folders.last().map_or_else(Value::unknown, Value::of),
            "CLAUDE_PROJECT_DIR" | "GEMINI_PROJECT_DIR" => Value::of(&self.root),
            "TMPDIR" | "TMP" | "TEMP" => Value::of("/tmp/"),
            "IFS" => Value::of(" \t\n"),
            "$" | "?" | "!" | "#" | "RANDOM" => Value::of(NUMBER),
            _ => {
                let is_secret = lists("secret variables", &name.to_lowercase());
                Value { secret: is_secret.then(|| name.into()), ..Value::unknown() }
            }
        })
    }

    pub(super) fn variable(&self, name: &str) -> Value {
        match (name, name.parse::<usize>()) {
            (_, Ok(number @ 1..)) => item(&self.whole("@"), number - 1),
            ("@", _) => self.whole("@"),
            ("*", _) => self.flat(&self.whole("@")),
            _ => item(&self.whole(name), 0),
        }
    }

    /// An array as one word.
    fn flat(&self, array: &Value) -> Value {
        let between: String = self.whole("IFS").text.chars().take(1).collect();
        array.with(array.text.replace(APART, &between))
    }

    /// What is between the braces of `${…}`.
    pub(super) fn parameter(&mut self, inside: &str) -> Value {
        let (mut name, mut operation) = name(inside);
        let target;
        if name == "#" || (name == "!" && operation.ends_with(['@', '*', ']'])) {
            self.word(operation, true);
            return Value::unknown();
        } else if name == "!" && !operation.is_empty() {
            (name, operation) = self::name(operation);
            target = self.variable(name).text;
            name = &target;
            if !self::name(name).1.is_empty() {
                self.unclear("a variable whose name is known only when the command runs");
            }
        }
        let (mut own, whole) = (self.used(name), self.whole(name));
        if let Some((index, after)) =
            operation.strip_prefix('[').and_then(|all| all.split_once(']'))
        {
            operation = after;
            own = match (index, self.word(index, true).text.parse()) {
                ("@", _) => whole,
                ("*", _) => self.flat(&whole),
                (_, Ok(number)) if !index.contains('$') => item(&whole, number),
                _ => self.one_of(&whole),
            };
        }
        let sign = SIGNS.into_iter().find(|sign| operation.starts_with(sign)).unwrap_or_default();
        // Single quotes mean one thing there if all of it stands in double quotes, and another if not.
        let written = operation.get(sign.len()..).unwrap_or_default();
        let operand = match written.contains('\'') && written.contains(['$', '`']) {
            true => self.word(written, true).with(UNKNOWN),
            false => self.word(written, false),
        };
        // We do not know an empty variable from one that is not set.
        let is_set = own.text.contains(|c| c != UNKNOWN);
        let is_empty = own.text.is_empty() && sign.starts_with(':');
        match sign.trim_start_matches(':') {
            _ if operation.is_empty() => own,
            "?" => own,
            "-" | "=" if is_set => own,
            "+" if is_set => operand,
            "+" if is_empty => Value::default(),
            "+" => self.one_of(&operand),
            "-" | "=" => {
                let mut value = if is_empty { operand } else { self.one_of(&operand) };
                value.push(&own.with(""));
                if sign.ends_with('=') {
                    self.set(name, value.clone());
                }
                value
            }
            // A prompt's expansion runs what the variable has.
            _ if operation == "@P" => self.nested(|shell| shell.word(&own.text, true)),
            _ if !is_set => own,
            _ => {
                let is_quoted =
                    written.contains(['"', '\'', '\\']) && operand.text.contains(['*', '?']);
                let is_plain = !is_quoted && !operand.text.contains(['[', '(', UNKNOWN]);
                let fits = own.text.len() < 512 && operand.text.len() < 128;
                let items = own.text.split(APART).map(|text| edited(text, sign, &operand.text));
                let items =
                    (is_plain && fits && self.spend(own.text.len() * operand.text.len() / 50))
                        .then(|| items.collect::<Option<Vec<_>>>());
                match items.flatten().filter(|_| !sign.is_empty() || !own.text.contains(APART)) {
                    Some(items) => own.with(items.join(&APART.to_string())),
                    None => {
                        self.unclear("an expansion that we do not work out");
                        own.with(UNKNOWN)
                    }
                }
            }
        }
    }

    /// An unknown text that may be one of these, each of which may be a file to read or an address.
    fn one_of(&mut self, choices: &Value) -> Value {
        for choice in
            choices.text.split([APART, ' ']).filter(|text| text.contains(|c| c != UNKNOWN))
        {
            self.guess(&Value::of(choice), Access::Mention);
        }
        choices.with(UNKNOWN)
    }
}

/// An unknown item may be any number of them.
fn item(array: &Value, number: usize) -> Value {
    let missing = if array.text.contains(UNKNOWN) { UNKNOWN.into() } else { String::new() };
    array.with(array.text.split(APART).nth(number).map_or(missing, Into::into))
}

/// A text after an operator that trims, replaces, cuts or changes case.
fn edited(text: &str, sign: &str, operand: &str) -> Option<String> {
    let cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let mut fronts = cuts.clone().filter(|(_, end)| matches(operand, end)).map(|(front, _)| front);
    let mut ends = cuts.filter(|(front, _)| matches(operand, front)).map(|(_, end)| end);
    let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
    let is_text = !old.is_empty() && !old.contains(['*', '?', '#', '%']) && !new.contains('&');
    Some(match (sign, operand) {
        _ if !text.is_ascii() && operand.contains('?') => return None,
        ("%", _) => fronts.next_back().unwrap_or(text).into(),
        ("%%", _) => fronts.next().unwrap_or(text).into(),
        ("#", _) => ends.next().unwrap_or(text).into(),
        ("##", _) => ends.next_back().unwrap_or(text).into(),
        ("/", _) if is_text => text.replacen(old, new, 1),
        ("//", _) if is_text => text.replace(old, new),
        ("", "^^") => text.to_uppercase(),
        ("", ",,") => text.to_lowercase(),
        ("", _) if text.contains(UNKNOWN) => UNKNOWN.into(),
        ("", _) => {
            let mut numbers = operand.strip_prefix(':')?.split(':').map(str::parse);
            let (from, length) = (numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(usize::MAX)));
            text.chars().skip(from).take(length.ok()?).collect()
        }
        _ => return None,
    })
}
