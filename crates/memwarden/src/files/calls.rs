//! What the disk says of a call, which the gate cannot look up.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use memwarden_text::json;
use memwarden_wire::transcript::ToolCall;
use serde_json::{Value, json};

use super::{File, Homes, Kind, Reach};
use crate::Fields;

/// How many of a command's words are tried as scripts, and how large one may be.
const WORDS: usize = 64;
const SCRIPT_BYTES: u64 = 64 << 10;
const SCRIPTS: [&str; 10] = ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl"];

/// All the text of a call's arguments.
pub(crate) fn text_of(call: &ToolCall) -> String {
    let mut all = String::new();
    json::leaves(&call.args, &mut |leaf| all.extend([&leaf.text(), "\n"]));
    all
}

/// The command line of a call that has one.
pub(crate) fn command_of(call: &ToolCall) -> Option<&str> {
    call.args.get("command")?.as_str().filter(|_| call.tool != "apply_patch")
}

fn path_of(call: &ToolCall) -> Option<&str> {
    call.args.get("file_path")?.as_str()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "'\"<>;&|()".contains(c))
        .filter(|word| !word.is_empty())
}

/// Whether git has the file as it is. Otherwise an agent may have written it, in any session.
fn is_committed(path: &Path) -> Option<bool> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-C"])
        .arg(path.parent()?);
    git.args(["status", "--porcelain", "--ignored", "--untracked-files=all", "--"])
        .arg(path.file_name()?);
    git.stdin(Stdio::null()).output().ok().map(|own| own.status.success() && own.stdout.is_empty())
}

impl Homes {
    /// The instruction, skill and memory files that a call names.
    pub(crate) fn named(&self, call: &ToolCall, cwd: &Path) -> Vec<File> {
        let path = path_of(call);
        let text = path.map_or_else(|| text_of(call), str::to_owned);
        // A link of any name may lead to such a file, and such a file may be a link to one of any name.
        let first = path.into_iter().chain(words(&text).take(WORDS));
        let paths = first.chain(words(&text).skip(WORDS).filter(|word| word.ends_with(".md")));
        let mut paths: Vec<_> = paths.map(|word| self.place(cwd, word)).collect();
        let real: Vec<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        paths.extend(real.iter().cloned());
        if !(text.contains(".md")
            || call.tool.to_lowercase().ends_with("skill")
            || real.iter().any(|path| self.may_be_read(path, cwd)))
        {
            return Vec::new();
        }
        let is_mentioned = |file: &File| {
            let mut names = words(&text).flat_map(|word| word.split('/'));
            path.is_none() && names.any(|name| Some(name) == file.handle())
        };
        let mut files = self.files(cwd, Reach::Near, &paths);
        files.retain(|file| {
            file.kind != Kind::Settings && (real.contains(&file.path) || is_mentioned(file))
        });
        files
    }

    pub(super) fn place(&self, folder: &Path, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| folder.join(path), |path| self.home.join(path))
    }

    /// The call with its folder, the text of each new script that it names, and where its file really is.
    pub(crate) fn completed(&self, written: &ToolCall, cwd: &Path) -> ToolCall {
        let mut call = written.clone();
        // An MCP server does not work in the agent's folder, and may have a `cwd` of its own.
        let Some(args) = call.args.as_object_mut().filter(|_| !written.tool.starts_with("mcp_"))
        else {
            return call;
        };
        args.insert("cwd".into(), cwd.to_string_lossy().into());
        args.remove("scripts");
        let scripts =
            command_of(written).map(|command| self.scripts(command, cwd)).unwrap_or_default();
        args.extend((!scripts.is_empty()).then(|| ("scripts".into(), scripts.into())));
        if let Some(path) = path_of(written)
            && let Some(real) = self.linked(&cwd.join(path), cwd)
        {
            args.insert("file_path".into(), json!([path, real.to_string_lossy()]));
        }
        call
    }

    fn scripts(&self, command: &str, cwd: &Path) -> Fields {
        let (mut scripts, mut folder, mut last) = (Fields::new(), cwd.to_owned(), "");
        for word in words(command).take(WORDS) {
            let module = (last == "-m").then(|| format!("{}.py", word.replace('.', "/")));
            let path = self.place(&folder, module.as_deref().unwrap_or(word));
            if std::mem::replace(&mut last, word) == "cd" {
                folder = path;
                continue;
            }
            let is_script = path
                .extension()
                .map_or(word.contains('/'), |own| SCRIPTS.iter().any(|one| own == *one));
            let fits =
                || fs::metadata(&path).is_ok_and(|own| own.is_file() && own.len() <= SCRIPT_BYTES);
            if is_script && fits() && is_committed(&path) != Some(true) {
                let text = fs::read(&path).ok().filter(|bytes| !bytes.contains(&0));
                let text = text.map(|bytes| Value::from(String::from_utf8_lossy(&bytes)));
                scripts.extend(text.map(|text| (path.to_string_lossy().into(), text)));
            }
        }
        scripts
    }

    /// Where a path in the project leads, if a link takes it elsewhere.
    fn linked(&self, path: &Path, cwd: &Path) -> Option<PathBuf> {
        let root = Some(self.root(cwd)).filter(|root| path.starts_with(root))?;
        let real = path.ancestors().find_map(|above| {
            // A link may lead to a file that is yet to be written.
            let real = above
                .canonicalize()
                .or_else(|_| fs::read_link(above).map(|to| above.with_file_name(to)));
            Some(
                real.ok()?
                    .components()
                    .chain(path.strip_prefix(above).ok()?.components())
                    .collect::<PathBuf>(),
            )
        })?;
        // The project's own folder may be behind a link too.
        let inside = real.strip_prefix(root.canonicalize().ok()?).map(|inside| root.join(inside));
        Some(inside.unwrap_or(real)).filter(|real| real != path)
    }
}
