//! Where the agents keep their files. One agent can be told to read another's, so each gets all three's.

use std::{
    collections::{HashSet, VecDeque},
    env, fs,
    path::{Path, PathBuf},
};

use memwarden_wire::agents::Agent;
use serde::{Deserialize, Serialize};

use super::{File, Kind};

const NOTES: [&str; 6] =
    ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", "MEMORY.md"];
/// In an agent's folder, whether the user's or a project's.
const NOTE_FOLDERS: [&str; 3] = ["rules", "memories", "agent-memory"];
const SKILL_FOLDERS: [&str; 5] = ["skills", "commands", "prompts", "agents", "output-styles"];
const SETTINGS: [&str; 6] =
    ["settings.json", "settings.local.json", "hooks.json", "config.toml", "mcp.json", "tasks.json"];
const PROJECT_FOLDERS: [&str; 6] =
    [".claude", ".codex", ".gemini", ".agents", ".vscode", ".cursor"];
/// Folders of other people's code.
const SKIPPED: [&str; 3] = ["node_modules", "vendor", "venv"];
/// Folders of what is built, which are large, and so come last.
const BUILT: [&str; 3] = ["target", "dist", "build"];
/// How many entries are looked at under one folder, the nearest first.
const ENTRIES: usize = 20_000;

/// The user's home, and each agent's folder in it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Homes {
    /// The user's.
    pub home: PathBuf,
    claude: PathBuf,
    codex: PathBuf,
    gemini: PathBuf,
}

/// How far to look for files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// In the agents' own folders, and in the working folder and those above it.
    Near,
    /// Also in the project's other folders.
    Project,
    /// Also in the notes that the agents keep for other projects.
    All,
}

/// The files in and under a folder. An agent's own may have links, and a skill may have any name.
fn under(folder: PathBuf, is_agents: bool) -> Vec<PathBuf> {
    let depth = folder.iter().count();
    let (mut files, mut waiting, mut left) = (Vec::new(), VecDeque::from([folder]), ENTRIES);
    let is_skipped = |name: &str| match is_agents {
        // Codex writes its own skills to `.system` at each upgrade.
        true => ["node_modules", ".git", ".system"].contains(&name),
        false => name.starts_with('.') || SKIPPED.contains(&name),
    };
    let mut built = VecDeque::new();
    while let Some(folder) = waiting.pop_front().or_else(|| built.pop_front()).filter(|_| left > 0)
    {
        let is_built =
            |path: &Path| path.iter().skip(depth).any(|own| BUILT.iter().any(|name| own == *name));
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(left) {
            let (name, path) = (entry.file_name(), entry.path());
            let is_folder = entry
                .file_type()
                .is_ok_and(|own| own.is_dir() || (is_agents && own.is_symlink() && path.is_dir()));
            left -= 1;
            if !is_folder {
                files.push(path);
            } else if !is_skipped(&name.to_string_lossy()) {
                if is_built(&path) { &mut built } else { &mut waiting }.push_back(path);
            }
        }
    }
    files.sort();
    files
}

fn folders_in(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_notes_name(path: &Path) -> bool {
    NOTES.iter().any(|name| path.ends_with(name))
}

fn is_text(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| ["md", "mdc", "markdown", "txt", "rst"].iter().any(|end| own == *end))
}

/// The main work tree of a linked one.
fn main_tree(root: &Path) -> Option<PathBuf> {
    let link = Some(root.join(".git")).filter(|link| link.is_file())?;
    let link = fs::read_to_string(link).ok()?;
    let own = root.join(link.strip_prefix("gitdir:")?.trim());
    // The repository must know of it, or any folder could claim another's labels.
    let back = fs::read_to_string(own.join("gitdir")).ok()?;
    let is_known = own.join(back.trim()).canonicalize().ok()? == root.join(".git");
    own.ancestors().nth(3).filter(|_| is_known)?.canonicalize().ok()
}

impl Homes {
    /// As this process's environment has them.
    pub fn find() -> Option<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute())?;
        let set = |name| env::var_os(name).and_then(|path| std::path::absolute(path).ok());
        Some(Self {
            claude: set("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            codex: set("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            gemini: set("GEMINI_CLI_HOME").unwrap_or_else(|| home.clone()).join(".gemini"),
            home,
        })
    }

    /// The file that has an agent's hooks.
    pub fn hooks(&self, agent: Agent) -> PathBuf {
        match agent {
            Agent::Claude => self.claude.join("settings.json"),
            Agent::Codex => self.codex.join("hooks.json"),
            Agent::Gemini => self.gemini.join("settings.json"),
        }
    }

    /// The top folder of the project that has this one.
    pub fn root<'p>(&self, cwd: &'p Path) -> &'p Path {
        let mut above = cwd.ancestors().take_while(|folder| *folder != self.home);
        above.find(|folder| folder.join(".git").exists()).unwrap_or(cwd)
    }

    /// Whether an agent may load the file at this real path, as far as a quick look shows.
    pub(super) fn may_be_read(&self, path: &Path, cwd: &Path) -> bool {
        let folders = [cwd, self.root(cwd), &self.claude, &self.codex, &self.gemini];
        let mut notes = folders.into_iter().flat_map(|folder| NOTES.map(|name| folder.join(name)));
        let is_linked =
            |note: PathBuf| note.is_symlink() && note.canonicalize().is_ok_and(|to| to == path);
        path.is_file() && (is_text(path) || notes.any(is_linked))
    }

    /// The files of a session that works in `cwd`. Those of `also` that have the name of one are among them.
    pub fn files(&self, cwd: &Path, reach: Reach, also: &[PathBuf]) -> Vec<File> {
        let cwd = &cwd.canonicalize().unwrap_or_else(|_| cwd.into());
        let (root, mut found) = (self.root(cwd), VecDeque::new());
        let main = main_tree(root);
        let mut folders = vec![self.home.join(".agents")];
        folders.extend([&self.claude, &self.codex, &self.gemini].map(PathBuf::clone));
        for above in cwd.ancestors() {
            found.extend(NOTES.map(|name| (above.join(name), Kind::Notes)));
            if above.starts_with(root) {
                found.push_back((above.join(".mcp.json"), Kind::Settings));
                folders.extend(PROJECT_FOLDERS.map(|name| above.join(name)));
            }
        }
        let texts = |folder, kind| {
            let is_text =
                |path: &PathBuf| path.extension().is_some_and(|own| own == "md" || own == "toml");
            under(folder, true).into_iter().filter(is_text).map(move |path| (path, kind))
        };
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            found.extend(NOTES.map(|name| (folder.join(name), Kind::Notes)));
            found.extend(SETTINGS.map(|name| (folder.join(name), Kind::Settings)));
            found
                .extend(NOTE_FOLDERS.iter().flat_map(|name| texts(folder.join(name), Kind::Notes)));
            found.extend(
                SKILL_FOLDERS.iter().flat_map(|name| texts(folder.join(name), Kind::Skill)),
            );
        }
        let own = [cwd, root, main.as_deref().unwrap_or(root)];
        let memories = self.memories(&own, reach == Reach::All);
        found.extend(memories.into_iter().flat_map(|own| texts(own.join("memory"), Kind::Notes)));
        let is_walked = reach > Reach::Near && !self.home.starts_with(root);
        let deep = if is_walked { under(root.into(), false) } else { Vec::new() };
        let named =
            deep.into_iter().chain(also.iter().cloned()).filter(|path| has_notes_name(path));
        found.extend(named.map(|path| (path, Kind::Notes)));

        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        while let Some((path, kind)) = found.pop_front() {
            let file = File::read(&path, kind).filter(|file| seen.insert(file.path.clone()));
            let Some(mut file) = file else { continue };
            if kind == Kind::Notes {
                found.extend(self.imports(&file).map(|path| (path, Kind::Notes)));
            }
            let inside = file.path.strip_prefix(root).ok();
            file.twin = main.as_ref().zip(inside).map(|(main, inside)| main.join(inside));
            files.push(file);
        }
        files.sort_by_key(|file| file.kind);
        files
    }

    /// The folders in which Claude Code and Gemini CLI keep their own things for these projects, or for all.
    fn memories(&self, projects: &[&Path], is_all: bool) -> Vec<PathBuf> {
        let claude = self.claude.join("projects");
        let name = |project: &&Path| {
            claude
                .join(project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
        };
        let mut all: Vec<_> = projects.iter().map(name).collect();
        all.dedup();
        all.extend(is_all.then(|| folders_in(claude.clone())).into_iter().flatten());
        all.extend(folders_in(self.gemini.join("tmp")).filter(|folder| {
            let project = fs::read_to_string(folder.join(".project_root")).unwrap_or_default();
            is_all || projects.contains(&Path::new(project.trim()))
        }));
        all
    }

    /// The text files that one brings in with `@path`.
    fn imports(&self, file: &File) -> impl Iterator<Item = PathBuf> {
        let paths = file.text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
        let paths = paths.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']));
        paths
            .filter(|path| is_text(Path::new(path)))
            .map(|path| self.place(&file.path.with_file_name(""), path))
    }
}
