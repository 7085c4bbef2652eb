//! What a path is to the project. Nothing is looked up, so a link that is already there is not followed.

use super::{
    Kind, Shell, UNKNOWN,
    contents::Content,
    lists::{list, lists, matches},
    words::Value,
};

/// How many folders a command may be in at once.
const FOLDERS: usize = 8;
/// No system takes a longer path.
pub(super) const LONGEST: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// It may be a path that is read, or just a word.
    Mention,
    /// The same, by a program that may also write it.
    Unknown,
    Read,
    /// It makes a folder.
    Make,
    Write,
    /// It removes, moves or changes all that is inside, too.
    Remove,
}

/// An absolute path without `.` and `..`. A drive is a folder under the root.
pub(super) fn join(folder: &str, path: &str) -> String {
    let has_drive =
        matches!(path.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    let is_whole = has_drive || path.starts_with(['/', '\\', UNKNOWN]);
    let mut parts = Vec::new();
    for part in
        [if is_whole { "" } else { folder }, path].iter().flat_map(|text| text.split(['/', '\\']))
    {
        match part {
            "" | "." => {}
            ".." if parts != [UNKNOWN.to_string()] => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

pub(super) fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub(super) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A path's parts in lower case, since some systems ignore case. What is not known is `*`.
fn parts(path: &str) -> Vec<String> {
    let plain = |part: &str| match part.split_once('[').zip(part.rsplit_once(']')) {
        // One pair of brackets stands for one character, so pip's `.[dev]` is not `.env`.
        Some(((before, rest), (_, after))) => {
            let is_one = before.is_empty() || !rest.contains('[');
            format!("{before}?{}{after}", if is_one { "" } else { "*" })
        }
        None => part.into(),
    };
    let parts = path.split('/').filter(|part| !part.is_empty());
    parts.map(|part| plain(part).replace(UNKNOWN, "*").to_lowercase()).collect()
}

/// Whether a part of a path, which may have wildcards, can be this name.
fn may_be(part: &str, name: &str) -> bool {
    matches(part, name) && (part.starts_with('.') || !name.starts_with('.'))
}

/// A store has a journal and a key beside it.
fn is_beside(part: &str, name: &str) -> bool {
    part.strip_prefix(name).is_some_and(|end| ["-wal", "-shm", "-journal", ".key"].contains(&end))
}

/// Whether a text may be a path to a file or to one beside it, wherever it starts. A name such as `store` is
/// only a word, unless it has a folder.
pub(super) fn may_name(text: &str, file: &str) -> bool {
    let last = |path: &str| name(&join("/", path.trim())).to_lowercase();
    text.len() <= LONGEST && text.contains(['.', '/', '\\']) && {
        let (given, own) = (last(text), last(file));
        given == own || is_beside(&given, &own)
    }
}

impl Shell<'_> {
    /// Where a path may be.
    pub(super) fn resolve(&self, path: &str) -> Vec<String> {
        // A program may expand what the shell has left, as in `--output=~/x`.
        let path = match path.strip_prefix("~/").or((path == "~").then_some("")) {
            Some(rest) => &format!("{}/{rest}", self.home),
            None => path,
        };
        let mut all: Vec<_> = self.scope.folders.iter().map(|folder| join(folder, path)).collect();
        all.dedup();
        all
    }

    pub(super) fn enter(&mut self, path: &str, may_fail: bool) {
        let entered = self.resolve(path);
        let is_sure = !may_fail || (!self.is_branch && entered == [self.root.clone()]);
        let mut folders = std::mem::take(&mut self.scope.folders);
        folders.retain(|old| !is_sure && !self.is_own(old) && !entered.contains(old));
        folders.extend(entered);
        if folders.len() > FOLDERS || folders.iter().any(|folder| folder.len() > LONGEST) {
            folders = vec![format!("/{UNKNOWN}")];
        }
        self.scope.folders = folders;
    }

    fn project_folders(&self) -> impl Iterator<Item = String> {
        self.project.folders.iter().map(|folder| join("/", folder)).chain([self.root.clone()])
    }

    pub(super) fn is_in_project(&self, path: &str) -> bool {
        self.project_folders().any(|folder| is_within(path, &folder))
    }

    /// Whether it is in the project, or is scratch space.
    fn is_own(&self, path: &str) -> bool {
        self.is_in_project(path) || self.is_scratch(path)
    }

    pub(super) fn is_scratch(&self, path: &str) -> bool {
        let holds_more = || {
            self.project_folders()
                .chain([self.home.clone()])
                .any(|own| is_within(path, &own) || is_within(&own, path))
        };
        self.is_listed("scratch", &parts(path)) && !holds_more()
    }

    /// Whether a path is, or lies in, a place of this list. A pattern that starts with neither `/` nor `~`
    /// matches at any depth.
    fn is_listed(&self, name: &str, path: &[String]) -> bool {
        // `*` and `*.json` are not aimed at any one name.
        let fits = |pattern: &str, part: &String| {
            matches(pattern, part)
                || (!part.starts_with('*')
                    && name != "scratch"
                    && !name.ends_with("notes")
                    && !name.starts_with("not ")
                    && may_be(part, pattern))
        };
        let starts = |pattern: &str, path: &[String]| {
            let mut parts = path.iter();
            pattern.split('/').all(|own| parts.next().is_some_and(|part| fits(own, part)))
        };
        let home = parts(&self.home);
        list(name).any(|pattern| match (pattern.strip_prefix("~/"), pattern.strip_prefix('/')) {
            (Some(rest), _) => {
                path.strip_prefix(home.as_slice()).is_some_and(|path| starts(rest, path))
            }
            (_, Some(rest)) => starts(rest, path),
            _ => (0..path.len()).any(|from| starts(pattern, path.get(from..).unwrap_or_default())),
        })
    }

    pub(super) fn write(&mut self, path: &str, content: Content) {
        self.touch(path, Access::Write);
        for path in self.resolve(path).into_iter().filter(|path| path != "/dev/null") {
            if self.spend(1 + content.size() / 100) {
                self.keep(path, content.clone());
            }
        }
    }

    /// Notes what a file now has. The front matter of a skill or a sub-agent can set hooks and servers.
    pub(super) fn keep(&mut self, path: String, content: Content) {
        if let Content::Text(Value { text, .. }) | Content::More(Value { text, .. }) = &content
            && self.is_listed("notes", &parts(&path))
            && text.lines().any(|line| lists("front matter that runs", line))
        {
            self.note(Kind::ChangesLaterRuns, &path, self.names(&path, Kind::ChangesLaterRuns), "");
        }
        self.files.push((path, content));
    }

    pub(super) fn touch(&mut self, given: &str, access: Access) {
        let is_read = matches!(access, Access::Mention | Access::Unknown | Access::Read);
        if given.is_empty() || given == "-" || (given.len() > LONGEST && is_read) {
            return;
        }
        for path in self.resolve(given) {
            let parts = parts(&path);
            if !self.spend(1 + parts.len() / 2 + path.len() / 100) {
                return;
            }
            let is = |name| {
                self.is_listed(name, &parts) && !self.is_listed(&format!("not {name}"), &parts)
            };
            let is_agents = |path: &str| {
                self.is_in_project(path) || path.starts_with(&format!("{}/.", self.home))
            };
            let kind = if self.is_firewalls(&parts, access) {
                Kind::TouchesFirewall
            } else if is_read {
                // To read a whole folder is to read the keys in it.
                let holds_keys = || {
                    let inside = path
                        .strip_prefix(&self.home)
                        .map(|rest| format!("~{}/", rest.to_lowercase()));
                    is_within(&self.home, path.trim_end_matches('/'))
                        || inside.is_some_and(|own| {
                            list("secrets").any(|place| place.starts_with(&own))
                                && !self.is_in_project(&path)
                        })
                        || self
                            .project
                            .private
                            .iter()
                            .any(|own| is_within(own, &path) && !self.is_in_project(&path))
                };
                if !(is("secrets") || (access == Access::Read && holds_keys())) {
                    continue;
                }
                Kind::ReadsSecret
            } else if path.starts_with(&format!("/{UNKNOWN}")) {
                self.unclear("a path that is known only when the command runs");
                continue;
            } else if self.is_scratch(&path)
                || (is("notes")
                    && !is("later runs")
                    && (access != Access::Remove || is_agents(&path)))
                || (access == Access::Make && self.is_in_project(&path))
            {
                continue;
            } else if is("later runs")
                || parts.last().is_some_and(|own| lists("folders of settings", own))
            {
                Kind::ChangesLaterRuns
            } else if !self.is_in_project(&path)
                || (access == Access::Remove && is_within(&self.root, &path))
            {
                Kind::WritesOutside
            } else {
                continue;
            };
            let names = self.names(&path, kind);
            self.note(kind, &path, names, "");
        }
    }

    fn is_firewalls(&self, path: &[String], access: Access) -> bool {
        let changes = !matches!(access, Access::Mention | Access::Read);
        let protected = self.project.protected.iter().filter(|_| changes);
        protected.chain(&self.project.private).any(|own| {
            let own = parts(&join("/", own));
            (path.len() >= own.len() || (access == Access::Remove && !path.is_empty()))
                && path.first().is_some_and(|first| first != "*")
                && path
                    .iter()
                    .zip(&own)
                    .all(|(part, name)| may_be(part, name) || is_beside(part, name))
        })
    }

    /// How a user may name a place. A folder stands for what is in it, but not for its keys or hooks.
    pub(super) fn names(&self, path: &str, kind: Kind) -> Vec<String> {
        let is_narrow = |place: &&str| {
            !is_within(&self.home, place) && (*place == path || !is_within(&self.root, place))
        };
        let above = std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0));
        let places = above.take(if kind == Kind::WritesOutside { 32 } else { 1 }).filter(is_narrow);
        let beside = self.root.rsplit_once('/').map_or("", |(parent, _)| parent);
        let mut names = Vec::new();
        for place in places {
            names.push(place.into());
            for (folder, short) in
                [(&*self.home, "~/"), (&self.home, "$home/"), (beside, "../"), (&self.root, "")]
            {
                let rest = place.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
                names.extend(rest.map(|rest| format!("{short}{rest}")));
            }
        }
        // A name such as `config` is only a word.
        let own = name(path);
        if kind != Kind::WritesOutside && own.contains(['.', '_', '-']) {
            names.push(own.into());
            let is_settings = |name: &&str| name.ends_with("rc") || name.contains('_');
            names.extend(own.strip_prefix('.').filter(is_settings).map(Into::into));
        }
        names.iter().map(|name: &String| name.to_lowercase()).collect()
    }
}
