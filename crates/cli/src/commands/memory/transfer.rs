//! `export`, `import`, `backup` and `embed`.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use memwarden::{Authority, ErrorCode, ImportFormat, TenantId};
use serde_json::json;

use super::wording::memories;
use crate::{
    Status, input,
    operator::{Operator, OperatorArgs, Optional},
    output::safe,
};

#[derive(clap::Args)]
pub struct Export {
    /// Only this user's own memories
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Leave out vectors, as for a move to another embedding model
    #[arg(long)]
    no_vectors: bool,
    /// A new file, readable by its owner alone [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let export = (memwarden::Export::default().tenant(tenant).without_vectors(self.no_vectors))
            .maybe(self.user, memwarden::Export::user);
        let Some(path) = self.output.filter(|path| !input::is_stdin(path)) else {
            operator.warden.export(&export, io::stdout().lock())?;
            return Ok(Status::Done);
        };
        refuse_existing(&path)?;
        let failed = || format!("{}: cannot write it", path.display());
        let folder = std::path::absolute(&path).with_context(failed)?.with_file_name("");
        let mut file = tempfile::NamedTempFile::new_in(folder).with_context(failed)?;
        let exported = operator.warden.export(&export, &mut file)?;
        file.as_file().sync_all().with_context(failed)?;
        file.persist_noclobber(&path).with_context(failed)?;
        let text = format!("Exported {} to {}.", memories(exported), safe(path.display()));
        operator.print(&json!({ "exported": exported }), text)
    }
}

fn refuse_existing(path: &Path) -> Result<()> {
    if path.exists() {
        bail!("{} exists; name a new file", path.display());
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Import {
    /// The file, or - for standard input
    file: PathBuf,
    /// jsonl (an export, or one plain memory a line), mem0, markdown or mcp-memory [default: markdown for
    /// a .md file, or else jsonl]
    #[arg(long)]
    format: Option<ImportFormat>,
    /// Whose memories they are, where the file does not say
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The source by which to revoke them [default: import: and the file's name]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Vouch for them as external, trusted or user [default: external, or an export's own labels]
    #[arg(long)]
    authority: Option<Authority>,
    /// Believe the labels of an export that was made under another key, or has been edited
    #[arg(long, conflicts_with = "authority")]
    keep_labels: bool,
}

impl Import {
    pub fn run(&self, store: OperatorArgs, tenant: Option<String>) -> Result<Status> {
        let (builder, json) = store.builder()?;
        let name = self.file.file_name().filter(|_| !input::is_stdin(&self.file));
        let name = name.map_or("stdin".into(), |name| name.to_string_lossy());
        let is_markdown = [".md", ".markdown"].iter().any(|end| name.to_lowercase().ends_with(end));
        let import =
            memwarden::Import::new(self.source.clone().unwrap_or(format!("import:{name}")))
                .maybe(
                    self.format.or(is_markdown.then_some(ImportFormat::Markdown)),
                    memwarden::Import::format,
                )
                .keep_labels(self.keep_labels)
                .maybe(tenant, memwarden::Import::tenant)
                .maybe(self.user.clone(), memwarden::Import::user)
                .maybe(self.authority, memwarden::Import::authority);
        let failed = || format!("nothing was imported from {}", self.file.display());
        let text = input::text(input::open(&self.file)?).with_context(failed)?;
        let (warden, imported) = match builder.import(&import, text) {
            Err(error) if error.code() == ErrorCode::NotPermitted && self.authority.is_none() => {
                bail!("{}: {error} (--key-file, --keep-labels, --authority)", failed())
            }
            outcome => outcome.with_context(failed)?,
        };
        let mut text = format!("Imported {}.", memories(imported.stored));
        if imported.skipped > 0 {
            text +=
                &format!(" Passed over {} that the store had, or has erased.", imported.skipped);
        }
        if let Some(id) = imported.withdrawal {
            text +=
                &format!(" {} withdrawn or in quarantine, as withdrawal {id}.", imported.withdrawn);
        }
        for warning in &imported.warnings {
            text += &format!("\n{}", safe(warning));
        }
        Operator { warden, json }.print(&imported, text)
    }
}

#[derive(clap::Args)]
pub struct Backup {
    /// A new file
    file: PathBuf,
}

impl Backup {
    pub fn run(self, operator: &Operator) -> Result<Status> {
        refuse_existing(&self.file)?;
        operator.warden.backup(&self.file)?;
        let name = self.file.display().to_string();
        let text = format!(
            "Copied the store to {}. The key is not in it: keep that apart, and open the copy with --key-file.",
            safe(&name)
        );
        operator.print(&json!({ "backup": name }), text)
    }
}

pub fn embed(operator: &Operator, tenant: &TenantId) -> Result<Status> {
    let embedded = operator.warden.embed_missing(tenant)?;
    operator.print(
        &json!({ "embedded": embedded }),
        format!("Made vectors for {}.", memories(embedded)),
    )
}
