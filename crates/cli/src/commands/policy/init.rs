//! `memwarden policy init`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use memwarden_authoring::Draft;

use crate::{
    Status,
    args::read_policy,
    commands::mcp::ServerArgs,
    output::{WARN, count, safe},
};

#[derive(clap::Args)]
pub struct Args {
    /// The policy to write. If it exists, what it lacks is added and the rest is kept [default: print it]
    #[arg(long, short, visible_alias = "policy", value_name = "FILE")]
    output: Option<PathBuf>,
    /// OpenAI or Anthropic tools, an MCP tool list or an OpenAPI document; `-` is standard input
    #[arg(value_name = "DEFINITIONS", required_unless_present_any = ["servers", "url", "command"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    servers: ServerArgs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (mut definitions, servers) =
            (super::tools::definitions(&self.files)?, self.servers.load()?);
        if !servers.is_empty() {
            let tools = memwarden_mcp::list_tools(servers)?.to_string();
            definitions.read(&tools).context("the servers' tools")?;
        }
        let output = self.output.as_deref().filter(|path| path.as_os_str() != "-");
        let old =
            output.filter(|path| path.exists()).map(read_policy).transpose()?.map(|(_, text)| text);
        let draft = Draft::new(&definitions, old.as_deref())?;
        match output {
            None => io::stdout().write_all(draft.text.as_bytes())?,
            Some(_) if old.as_ref() == Some(&draft.text) => {}
            Some(path) => {
                let written = if old.is_some() {
                    replace(path, &draft.text)
                } else {
                    fs::write(path, &draft.text)
                };
                written.with_context(|| format!("{}: cannot write it", path.display()))?;
            }
        }
        let mut log = anstream::stderr();
        if old.is_some() {
            draft.tools.iter().try_for_each(|tool| writeln!(log, "new tool: {}", safe(tool)))?;
        }
        for (tool, arg) in &draft.arguments {
            writeln!(log, "new argument: {} of {}", safe(arg), safe(tool))?;
        }
        draft
            .notes
            .iter()
            .try_for_each(|note| writeln!(log, "{WARN}note{WARN:#}: {}", safe(note)))?;
        writeln!(
            log,
            "{}added {}; {} marked REVIEW",
            output.map_or(String::new(), |path| format!("{}: ", safe(path.display()))),
            count(draft.tools.len(), "tool"),
            count(draft.doubts(), "doubt")
        )?;
        Ok(Status::Done)
    }
}

/// Replaces a file whole, so that neither a failure nor a server that reloads it sees half.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(path.metadata()?.permissions())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
