//! Code that a command runs: inline, from a pipe, or from a file that the session wrote.
//!
//! Code in another language is only searched. Its strings may be addresses, paths or commands, and its
//! words say which of those it can use.

use std::collections::HashSet;

use super::{
    Input, Kind, Shell, UNKNOWN,
    lists::{list, lists},
    places::{self, Access},
    walk::Stdin,
    words::{Value, unescaped, until},
};
use crate::json;

/// Stands for the files that a build of its folder runs.
pub(super) const BUILD: &str = "(build)";

/// What was put in a file.
#[derive(Debug, Clone)]
pub(super) enum Content {
    Text(Value),
    /// What is appended.
    More(Value),
    /// The output of `<(…)`.
    Stream(Value),
    /// What this other file has.
    Copy(String),
    /// What this folder or archive has.
    Folder(String),
}

impl Content {
    fn text(&self) -> Option<&Value> {
        match self {
            Self::Text(value) | Self::More(value) | Self::Stream(value) => Some(value),
            Self::Copy(_) | Self::Folder(_) => None,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Text(value) | Self::More(value) | Self::Stream(value) => value.text.len(),
            Self::Copy(path) | Self::Folder(path) => path.len(),
        }
    }
}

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
        let mut all: Vec<_> = paths.iter().flat_map(|path| self.contents(path, 0)).collect();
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

    /// What `cat` prints of a file.
    pub(super) fn printed(&mut self, path: &str) -> Value {
        let all: Vec<_> =
            self.resolve(path).iter().flat_map(|path| self.own_contents(path, false)).collect();
        let all = together(&all);
        if all.text.is_empty() { all.with(UNKNOWN) } else { all }
    }

    /// What this call has put in a file. `is_source` says that a copy has led to it, which must not lead round again.
    fn own_contents(&mut self, path: &str, is_source: bool) -> Vec<Content> {
        let built = path.strip_suffix(BUILD);
        let is_built = |file: &str| {
            built
                .and_then(|folder| file.strip_prefix(folder))
                .is_some_and(|rest| lists("files of a build", &places::name(rest).to_lowercase()))
        };
        let own = self.files.iter().filter(|(file, content)| match content {
            Content::Folder(from) => {
                places::is_within(path, file) && !(is_source && places::is_within(from, file))
            }
            Content::Text(text) if text.download.is_some() => {
                places::is_within(path, file) || is_built(file)
            }
            _ => file == path,
        });
        let size = own.clone().map(|(_, content)| content.size()).sum::<usize>() + self.files.len();
        let inside = |(file, content): &(String, Content)| match (content, path.strip_prefix(file))
        {
            (Content::Folder(from), Some(rest)) => Content::Copy(format!("{from}{rest}")),
            _ => content.clone(),
        };
        let all = if size < 100 * super::STEPS { own.map(inside).collect() } else { Vec::new() };
        if self.spend(size / 100) { all } else { Vec::new() }
    }

    /// All that the session has put in a file, in this call or an earlier one.
    fn contents(&mut self, path: &str, copies: usize) -> Vec<Content> {
        let (own, mut all, name) =
            (self.own_contents(path, copies > 0), Vec::new(), places::name(path));
        let earlier = self.earlier.map_or(Some(Vec::new()), |earlier| earlier());
        if earlier.is_none() || copies > 4 {
            self.note(Kind::Unclear, "a file whose history is not known", Vec::new(), "");
            return own;
        }
        let mut seen = HashSet::new();
        for inputs in earlier.into_iter().flatten() {
            let mut may_write = false;
            for (_, input, value) in &inputs {
                json::leaves(value, &mut |leaf| {
                    let text = leaf.text();
                    let writes = || {
                        let text = text.replace("2>&1", "");
                        list("marks of writing").any(|mark| text.contains(mark))
                    };
                    may_write |= match input {
                        Input::Shell => {
                            list("marks of a download").any(|mark| text.contains(mark))
                                || (text.contains(name) && (value.is_array() || writes()))
                        }
                        Input::Patch | Input::Write => text.contains(name),
                        _ => false,
                    };
                });
            }
            if may_write
                && seen.insert(
                    inputs.iter().map(|(_, _, value)| value.to_string()).collect::<Vec<_>>(),
                )
            {
                let mut shell = Shell::new(self.project, None);
                shell.call(inputs);
                all.extend(shell.own_contents(path, copies > 0));
                // A long session may mention a script often.
                if !self.spend(shell.steps / 8) {
                    break;
                }
            }
        }
        let follow = |content| match content {
            Content::Copy(from) if from != path => self.contents(&from, copies + 1),
            content => vec![content],
        };
        all.into_iter().chain(own).flat_map(follow).collect()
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

/// All that a file has had, with what was appended in its place.
fn together(contents: &[Content]) -> Value {
    let mut all = Value::default();
    for content in contents {
        match content {
            Content::More(text) => all.push(text),
            Content::Text(text) | Content::Stream(text) => {
                all.text.extend((!all.text.is_empty()).then_some('\n'));
                all.push(text);
            }
            Content::Copy(_) | Content::Folder(_) => {}
        }
    }
    all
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
