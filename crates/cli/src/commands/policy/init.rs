//! `memwarden policy init`.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use memwarden_authoring::Draft;

use crate::{
    Status,
    args::read_policy,
    commands::mcp::ServerArgs,
    input::is_stdin,
    output::{BOLD, WARN, count, safe},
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
        let mut draft = Draft::new(&definitions, old.as_deref())?;
        let is_at_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
        if is_at_terminal && !self.files.iter().any(|file| is_stdin(file)) {
            ask(&mut draft)?;
        }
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

/// Puts the draft's questions, until they are answered or the input ends.
fn ask(draft: &mut Draft) -> Result<()> {
    let mut terminal = anstream::stderr();
    for question in std::mem::take(&mut draft.questions) {
        writeln!(terminal, "\n{BOLD}{}{BOLD:#}", safe(question.tools()))?;
        loop {
            write!(terminal, "{} ", question.text())?;
            let mut answer = String::new();
            if io::stdin().read_line(&mut answer)? == 0 {
                return Ok(writeln!(terminal)?);
            }
            match draft.answer(&question, &answer) {
                Ok(()) => break,
                Err(error) => writeln!(terminal, "{WARN}{}{WARN:#}", safe(error))?,
            }
        }
    }
    Ok(())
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
