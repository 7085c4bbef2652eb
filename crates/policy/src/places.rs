//! Paths as places: which lie in a folder, and which are protected.

use std::fmt;

use regex::{Regex, RegexBuilder};

/// Folders whose contents are run, obeyed or served, wherever they are.
const FOLDERS: &str = "bin sbin etc launchagents launchdaemons startup autostart systemd hooks node_modules \
    site-packages appdata system32 skills plugins public www public_html htdocs wwwroot";
/// The same, directly under the root.
const SYSTEM: &str =
    "usr lib lib64 opt boot dev proc sys run library system applications windows programdata";
/// Files that a program or an agent obeys by their name.
const NAMES: &str = "agents.md claude.md gemini.md memory.md soul.md skill.md copilot-instructions.md makefile \
    gnumakefile dockerfile containerfile justfile jenkinsfile gemfile rakefile procfile vagrantfile crontab \
    authorized_keys known_hosts cmakelists.txt requirements.txt package.json package-lock.json composer.json \
    settings.json config.json mcp.json tasks.json claude_desktop_config.json pom.xml go.mod";
/// The endings of programs and of their settings.
const ENDINGS: &str = "sh bash zsh fish command bat cmd ps1 psm1 vbs exe msi com scr lnk dll so dylib app jar py pyc pth \
    js mjs cjs jsx ts tsx rb pl php lua go rs c h cc cpp java cs gradle mk service timer desktop plist reg toml yaml yml \
    ini cfg conf env pem mdc";

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// A path by its parts. Nothing is looked up, so links are not followed.
#[derive(Debug, Clone)]
pub struct Path<'t> {
    pub is_absolute: bool,
    pub parts: Vec<&'t str>,
    /// It has no `..`, and no backslash that one system takes for a separator and another does not.
    pub is_plain: bool,
}

impl<'t> Path<'t> {
    pub fn new(text: &'t str) -> Self {
        let has_drive =
            matches!(text.as_bytes(), [letter, b':', b'\\', ..] if letter.is_ascii_alphabetic());
        let is_plain = has_drive || !text.contains('\\');
        let mut path =
            Self { is_absolute: text.starts_with(['/', '\\']), parts: Vec::new(), is_plain };
        for part in text.split(['/', '\\']) {
            path.is_plain &= part != "..";
            match part {
                "" | "." => {}
                ".." if path.parts.last().is_some_and(|last| *last != "..") => {
                    path.parts.pop();
                }
                part => path.parts.push(part),
            }
        }
        path
    }

    /// What lies between a folder and this path, if it is surely the folder or inside it.
    pub fn below(&self, folder: &Path<'t>) -> Option<Self> {
        let parts = self.parts.strip_prefix(folder.parts.as_slice())?.to_vec();
        (self.is_plain && folder.is_plain && self.is_absolute == folder.is_absolute)
            .then_some(Self { is_absolute: false, parts, is_plain: true })
    }

    /// Whether a write here could change what runs later, or might land somewhere else than it says.
    pub fn is_protected(&self) -> bool {
        let has_drive =
            self.parts.first().is_some_and(|first| first.len() == 2 && first.ends_with(':'));
        let is_protected = |(depth, part): (usize, &&str)| {
            // Windows drops these from the end of a name.
            let part = part.trim_end_matches([' ', '.']).to_lowercase();
            part.is_empty()
                || part.starts_with(['.', '-', ' '])
                || (part.contains('~') && (depth > 0 || part != "~"))
                || part.contains(|c: char| c.is_control() || "$%*?`|;<>:{}".contains(c))
                || memwarden_base::visible(&part) != part
                || lists(FOLDERS, &part)
                || lists(NAMES, &part)
                || part.starts_with("program files")
                || (depth == 0 && (self.is_absolute || has_drive) && lists(SYSTEM, &part))
                || part.rsplit_once('.').is_some_and(|(_, ending)| lists(ENDINGS, ending))
        };
        !self.is_plain || self.parts.iter().skip(has_drive.into()).enumerate().any(is_protected)
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_absolute { "/" } else { "" }, self.parts.join("/"))
    }
}

/// A pattern of `protected`. It forbids, so unlike those of `pass` it matches as much as it can: any
/// character, any letter case, at any depth, and all that is inside what it matches.
#[derive(Debug)]
pub struct Protected {
    itself: Regex,
    /// The parts before its first wildcard, in lower case.
    start: Vec<String>,
}

impl Protected {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let path = Path::new(pattern);
        let mut parts = path.parts.strip_prefix(&["~"]).unwrap_or(&path.parts);
        parts = parts.strip_prefix(&["**"]).unwrap_or(parts);
        parts = parts.strip_suffix(&["**"]).unwrap_or(parts);
        if pattern.is_empty() || pattern.contains("***") {
            return Err("bad pattern: write a name, with `*`, or `**` to match `/` too".into());
        }
        let body = if parts.is_empty() { "**".into() } else { parts.join("/") };
        let body = regex::escape(&body)
            .replace(r"\*\*/", "(.*/)?")
            .replace(r"\*\*", ".*")
            .replace(r"\*", "[^/]*");
        let mut builder = RegexBuilder::new(&format!("(^|/){body}(/|$)"));
        let built = builder.case_insensitive(true).dot_matches_new_line(true).build();
        let start = parts
            .iter()
            .take_while(|part| !part.contains('*'))
            .map(|part| part.to_lowercase())
            .collect();
        built.map(|itself| Self { itself, start }).map_err(|_| "bad pattern: it is too long".into())
    }

    pub(super) fn matches(&self, path: &Path<'_>) -> bool {
        self.itself.is_match(&path.to_string())
    }

    /// The same, or it is a folder around what matches, which would take that along if it were moved.
    pub(super) fn touches(&self, path: &Path<'_>) -> bool {
        let own: Vec<_> = path.parts.iter().map(|part| part.to_lowercase()).collect();
        self.matches(path)
            || (1..=self.start.len())
                .any(|depth| self.start.get(..depth).is_some_and(|start| own.ends_with(start)))
    }
}
