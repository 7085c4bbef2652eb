//! What the session has put in a file, by writing, copying or unpacking.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{
    Input, Kind, STEPS, Shell, UNKNOWN,
    lists::{list, lists},
    places,
    words::Value,
};
use crate::json;

/// How many copies may lie between a file and its origin.
const COPIES: usize = 16;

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
    pub fn text(&self) -> Option<&Value> {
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

/// A path, and what was put there.
type Write = (String, Content);

/// A search for a file's origins.
#[derive(Default)]
struct Trail {
    /// From where to where each copy on the way went. None is followed twice, so a backup that is put back ends.
    copies: Vec<(String, String)>,
    visited: HashSet<String>,
    /// For the name of a file, the writes of the calls that may have made it.
    writes: HashMap<String, Rc<[Write]>>,
}

impl Shell<'_> {
    /// What `cat` prints of a file.
    pub(super) fn printed(&mut self, path: &str) -> Value {
        let (files, paths) = (std::mem::take(&mut self.files), self.resolve(path));
        let own = paths.iter().flat_map(|path| self.writes_to(path, &files));
        let all = together(own.map(|(_, content)| content));
        self.files = files;
        if all.text.is_empty() { all.with(UNKNOWN) } else { all }
    }

    /// All that the session has put in a file, in this call or an earlier one.
    pub(super) fn contents(&mut self, path: &str) -> Vec<Content> {
        self.trace(path, &mut Trail::default())
    }

    fn trace(&mut self, path: &str, trail: &mut Trail) -> Vec<Content> {
        let (mut all, name) = (Vec::new(), places::name(path));
        if trail.copies.len() > COPIES {
            self.lose_history();
            return all;
        } else if !trail.visited.insert(path.into()) {
            return all;
        }
        let writes = trail.writes.entry(name.into()).or_insert_with(|| self.writes(name)).clone();
        for (file, content) in self.writes_to(path, &writes) {
            let (from, rest) = match content {
                Content::Copy(from) => (from, ""),
                // Archives that are unpacked beside each other are not inside each other.
                Content::Folder(from)
                    if !trail.copies.is_empty() && places::is_within(from, file) =>
                {
                    continue;
                }
                Content::Folder(from) => (from, path.strip_prefix(file).unwrap_or_default()),
                _ => {
                    all.push(content.clone());
                    continue;
                }
            };
            let copy = (from.clone(), file.clone());
            if !trail.copies.contains(&copy) {
                trail.copies.push(copy);
                all.extend(self.trace(&format!("{from}{rest}"), trail));
                trail.copies.pop();
            }
        }
        all
    }

    fn lose_history(&mut self) {
        self.note(Kind::Unclear, "a file whose history is not known", Vec::new(), "");
    }

    fn writes_to<'w>(&mut self, path: &str, writes: &'w [Write]) -> Vec<&'w Write> {
        let built = path.strip_suffix(BUILD);
        let is_built = |file: &str| {
            built
                .and_then(|folder| file.strip_prefix(folder))
                .is_some_and(|rest| lists("files of a build", &places::name(rest).to_lowercase()))
        };
        let own = writes.iter().filter(|(file, content)| match content {
            Content::Folder(_) => places::is_within(path, file),
            Content::Text(text) if text.download.is_some() => {
                places::is_within(path, file) || is_built(file)
            }
            _ => file == path,
        });
        if self.steps > STEPS {
            return Vec::new();
        }
        let own: Vec<_> = own.collect();
        let size = own.iter().filter_map(|(_, content)| content.text()).map(|own| own.text.len());
        if self.spend(1 + (size.sum::<usize>() + writes.len()) / 100) { own } else { Vec::new() }
    }

    /// The writes of this call, after those of the earlier calls that may have made a file of this name.
    fn writes(&mut self, name: &str) -> Rc<[Write]> {
        let earlier = self.earlier.map_or(Some(Vec::new()), |earlier| earlier());
        if earlier.is_none() {
            self.lose_history();
        }
        let (mut seen, mut all) = (HashSet::new(), Vec::new());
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
            let key = || inputs.iter().map(|(_, _, value)| value.to_string()).collect::<Vec<_>>();
            if may_write && seen.insert(key()) {
                let mut shell = Shell::new(self.project, None);
                shell.call(inputs);
                all.append(&mut shell.files);
                // A long session may mention a script often.
                if !self.spend(shell.steps / 8) {
                    break;
                }
            }
        }
        let size = self.files.iter().map(|(_, content)| 1 + content.size()).sum::<usize>();
        if self.spend(size / 1000) {
            all.extend(self.files.iter().cloned());
        }
        all.into()
    }
}

/// All that a file has had, with what was appended in its place.
pub(super) fn together<'c>(contents: impl IntoIterator<Item = &'c Content>) -> Value {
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
