//! Code that a command runs: inline, from a pipe, or from a file that the session wrote.
//!
//! Code in another language is only searched. Its strings may be addresses, paths or commands, and its
//! words say which of those it can use.

use std::collections::HashSet;

use super::{
    Shell, UNKNOWN,
    contents::{Content, together},
    lists::{list, lists},
    places::{self, Access},
    walk::Stdin,
    words::{Value, unescaped, until},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Shell,
    Sed,
    Awk,
    Other,
}

impl Shell<'_> {
    pub(super) fn run_text(&mut self, code: &Value, language: Language, stdin: Stdin<'_>) -> Value {
        if let Some(address) = &code.download {
            self.run_download(address);
        } else if code.text.contains(UNKNOWN)
            && (language == Language::Shell
                || code.text.trim_matches([UNKNOWN, ' ', '\n']).is_empty())
        {
            self.unclear("code that is known only when the command runs");
        }
        let is_read = match language {
            Language::Shell if code.download.is_none() => return self.script(&code.text, stdin),
            Language::Sed => self.sed(&code.text).is_some(),
            Language::Awk => self.awk(&code.text).is_some(),
            _ => true,
        };
        if !is_read {
            self.unclear("a script that does not parse");
        } else if matches!(language, Language::Awk | Language::Other) {
            self.search(&code.text);
        }
        code.with(UNKNOWN)
    }

    /// The code that a file may have. One that the session did not write is the project's own, and is not followed.
    fn code_in(&mut self, path: &str, stdin: Stdin<'_>) -> Vec<Content> {
        let paths = self.resolve(path);
        let mut all: Vec<_> = paths.iter().flat_map(|path| self.contents(path)).collect();
        if all.iter().any(|content| matches!(content, Content::More(_))) {
            all.push(Content::Text(together(&all)));
        } else if all.is_empty() && paths.iter().any(|path| lists("descriptors", path)) {
            all.push(Content::Stream(
                stdin.filter(|_| path == "/dev/stdin").cloned().unwrap_or_else(Value::unknown),
            ));
        }
        all
    }

    /// Runs a file in this shell, whose variables, functions and folder it can change.
    pub(super) fn source(&mut self, path: &str, words: &[Value], stdin: Stdin<'_>) {
        let before = self.saved().variables;
        let all = self.code_in(path, stdin);
        for content in &all {
            if !words.is_empty() {
                self.give(&[&[Value::of(path)], words].concat());
            }
            self.nested(|shell| shell.run_content(content, Language::Shell, stdin));
        }
        // Only one of its versions runs.
        if all.len() > 1 || !words.is_empty() {
            self.doubt(&before);
        }
    }

    pub(super) fn run_file(
        &mut self,
        path: &str,
        language: Option<Language>,
        words: &[Value],
        stdin: Stdin<'_>,
    ) {
        for content in self.code_in(path, stdin) {
            let Some(code) = content.text() else { continue };
            let first = code.text.lines().next().filter(|line| line.starts_with("#!"));
            let is_shell = first.map_or_else(
                || !places::name(path).contains('.') || path.ends_with("sh"),
                |line| line.split([' ', '/']).any(|word| word.ends_with("sh")),
            );
            let language =
                language.unwrap_or(if is_shell { Language::Shell } else { Language::Other });
            self.subshell(|shell| {
                shell.give(&[&[Value::of(path)], words].concat());
                shell.run_content(&content, language, stdin)
            });
        }
    }

    /// A file is only searched, unless another program has made it, as by decoding it. Then it shows nothing.
    fn run_content(&mut self, content: &Content, language: Language, stdin: Stdin<'_>) -> Value {
        let Some(code) = content.text() else { return Value::unknown() };
        let was = self.is_searching;
        self.is_searching |=
            !matches!(content, Content::Stream(_)) && !code.text.starts_with(UNKNOWN);
        let output = self.run_text(code, language, stdin);
        self.is_searching = was;
        output
    }

    fn search(&mut self, code: &str) {
        if !self.spend(1 + code.len() / 100) {
            return;
        }
        // A link alone connects to nothing.
        let bare = code.replace("://", "_");
        let words: HashSet<_> = bare.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let uses = |name| list(name).any(|word| words.contains(word));
        let (connects, writes, runs) =
            (uses("code that connects"), uses("code that writes"), uses("code that runs"));
        let (before, was_outward) = (self.effects.len(), std::mem::take(&mut self.is_outward));
        if connects {
            self.addresses_in(code, uses("code that sends"));
        }
        let mut is_local = false;
        for line in code.lines() {
            let strings = strings(line);
            let changes = (line.contains("open(")
                && strings.iter().any(|mode| lists("modes that write", mode)))
                || writes
                    && line
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .any(|word| lists("code that writes", word));
            if lists("code that prints variables", line.trim()) {
                self.reveal(Some("the environment"));
            }
            for string in strings.iter().filter(|string| !string.contains([' ', '\n'])) {
                is_local |= list("this machine").any(|host| string.contains(host));
                if connects
                    && line.contains("onnect")
                    && string.contains('.')
                    && !string.contains('/')
                {
                    self.reach(string, true);
                }
                self.touch(string, Access::Mention);
                // A path may be put together from the home folder.
                if ["home(", "homedir", "HOME"].iter().any(|word| line.contains(word)) {
                    let path = format!("~/{}", string.trim_start_matches(['~', '/']));
                    self.touch(
                        &path,
                        if changes && string.contains('.') {
                            Access::Write
                        } else {
                            Access::Mention
                        },
                    );
                } else if changes
                    && (lists("real folders", &string.to_lowercase())
                        || string.starts_with(&self.home))
                {
                    self.touch(string, Access::Write);
                }
            }
        }
        // A call's arguments may be on the lines after it.
        let calls = code.split_inclusive('\n').filter(|_| runs).map(|line| {
            Some(line.trim_end()).filter(|own| own.ends_with(['(', '[', ','])).unwrap_or(line)
        });
        for call in calls.collect::<String>().lines() {
            let mut words = call.split(|c: char| !c.is_alphanumeric() && c != '_');
            if words.any(|word| lists("code that runs", word)) {
                self.searching(|shell| shell.script(&strings(call).join(" "), None));
            }
        }
        // It connects, and does not show where to.
        if uses("code that only connects") && !self.is_outward && !is_local {
            self.reach(&UNKNOWN.to_string(), true);
        }
        if self.is_outward || words.contains("print") || words.contains("log") {
            let is_variable =
                |word: &&&str| word.contains('_') && !word.contains(char::is_lowercase);
            let is_shown = |word: &&&str| {
                self.effects.len() > before
                    || code.lines().any(|line| {
                        line.contains(**word) && (line.contains("print") || line.contains("log("))
                    })
            };
            let reads = uses("code that reads variables");
            let secrets = words
                .iter()
                .filter(is_variable)
                .filter(|word| reads && lists("secret variables", &word.to_lowercase()));
            let secret = secrets.take(64).filter(is_shown).min().copied();
            self.reveal(secret);
        }
        self.is_outward |= was_outward;
    }
}

/// The quoted strings of a line of code.
fn strings(mut line: &str) -> Vec<String> {
    let mut all = Vec::new();
    while let Some((at, quote)) = line.char_indices().find(|(_, c)| "\"'`".contains(*c)) {
        let (inside, after) = until(line.get(at + 1..).unwrap_or_default(), quote);
        all.push(unescaped(inside));
        line = after;
    }
    all
}
