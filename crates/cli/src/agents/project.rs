//! A session's project, as the disk has it at the start.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Result;
use memwarden::{
    Project,
    files::Homes,
    host::agents::{Agent, Hook},
};

use super::{Folder, program};

/// The package managers' settings, in a project or a home.
const SETTINGS: [&str; 9] = [
    ".npmrc",
    ".yarnrc.yml",
    ".cargo/config.toml",
    "pyproject.toml",
    "uv.toml",
    "pip.conf",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/go/env",
];

/// Empty if there is no git, or no repository.
fn git(root: &Path, args: &[&str]) -> String {
    let output = Command::new("git").arg("-C").arg(root).args(args).stdin(Stdio::null()).output();
    output.map(|own| String::from_utf8_lossy(&own.stdout).into_owned()).unwrap_or_default()
}

/// A password in an address must not be stored.
fn without_login(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://").filter(|(own, _)| own.contains("http"))
    else {
        return address.into();
    };
    let login = rest.split('/').next().and_then(|host| host.rfind('@'));
    format!("{scheme}://{}", rest.split_at(login.map_or(0, |at| at + 1)).1)
}

fn registries(file: &Path) -> Vec<String> {
    let text = Some(file).filter(|own| own.is_file()).and_then(|own| fs::read_to_string(own).ok());
    let (mut table, mut found) = (String::new(), Vec::new());
    for line in text.unwrap_or_default().lines().map(str::trim) {
        if line.starts_with('[') {
            table = line.into();
        }
        let Some((name, value)) = line.split_once("http").filter(|_| !line.starts_with(['#', ';']))
        else {
            continue;
        };
        let name = format!("{table}{name}").to_lowercase();
        if ["registr", "index", "poetry.source", "goproxy"].iter().any(|word| name.contains(word)) {
            let address = value.split([' ', '"', '\'', ',', '|']).next().unwrap_or_default();
            found.extend(address.contains("://").then(|| without_login(&format!("http{address}"))));
        }
    }
    found
}

pub fn find(hook: &Hook, homes: &Homes, folder: &Folder) -> Result<Project> {
    let root = homes.root(Path::new(&hook.cwd));
    let text = |path: &Path| path.to_string_lossy().into_owned();
    // A file that is a link can be changed under either name.
    let both = |paths: Vec<PathBuf>| {
        let real = |path: &PathBuf| path.canonicalize().ok().filter(|real| real != path);
        paths.iter().filter_map(real).chain(paths.clone()).map(|path| text(&path)).collect()
    };
    let mut protected = Agent::ALL.map(|agent| homes.hooks(agent)).to_vec();
    // Codex can turn hooks off there, and a transcript shows what was typed.
    protected.push(homes.hooks(Agent::Codex).with_file_name("config.toml"));
    protected.extend(hook.transcript.iter().map(PathBuf::from).chain([program()?]));
    let remotes = git(root, &["remote", "--verbose"]);
    let remotes =
        remotes.lines().filter_map(|line| Some(line.split_once('\t')?.1.rsplit_once(" (")?.0));
    let mut remotes: Vec<_> = remotes.map(without_login).collect();
    remotes.dedup();
    let trees = git(root, &["worktree", "list", "--porcelain"]);
    let settings =
        [root, &homes.home].into_iter().flat_map(|place| SETTINGS.map(|name| place.join(name)));
    Ok(Project {
        root: text(root),
        home: text(&homes.home),
        folders: trees
            .lines()
            .filter_map(|line| line.strip_prefix("worktree "))
            .map(Into::into)
            .collect(),
        remotes,
        registries: settings.flat_map(|file| registries(&file)).collect(),
        protected: both(protected),
        private: both(vec![folder.0.clone()]),
    })
}
