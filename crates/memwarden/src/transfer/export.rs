//! Writing memories as JSON Lines, with all that `why` and `revoke` need.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    io::{BufWriter, Write},
};

use memwarden_core::{derivation::Node, setters};
use memwarden_store::{MemoryFilter, Span};

use super::format::{Contents, FORMAT, Header, Line};
use crate::{
    Error, ErrorCode, MemoryId, Result, SessionId, TenantId, UserId, Warden, state::Reading,
    visible,
};

const PAGE: usize = 256;

/// What to export. By default, every memory of the default tenant, in any state, with its vector.
#[derive(Debug, Clone, Default)]
pub struct Export {
    tenant: TenantId,
    user: Option<UserId>,
    without_vectors: bool,
}

impl Export {
    setters! {
        /// The tenant to export.
        tenant: TenantId;
        /// Only this user's own memories.
        user: UserId;
        /// Leaves out vectors, as for a move to another embedding model.
        without_vectors: bool;
    }
}

struct Output<W: Write> {
    to: BufWriter<W>,
    contents: Contents,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Store, format!("cannot write the export: {error}"))
}

impl<W: Write> Output<W> {
    fn write(&mut self, line: &Line) -> Result<()> {
        let line = escape_hidden(serde_json::to_string(line).map_err(failed)?);
        self.contents.add(&line);
        writeln!(self.to, "{line}").map_err(failed)
    }
}

/// JSON escapes only the controls below a space. Terminals obey others, and some readers end a line at them.
fn escape_hidden(json: String) -> String {
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if visible(c.encode_utf8(&mut [0; 4])).len() == c.len_utf8() {
            escaped.push(c);
        } else {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    escaped
}

impl Warden {
    /// Writes memories as they are at one instant, and gives how many. [`Warden::import`] reads them back.
    pub fn export(&self, export: &Export, to: impl Write) -> Result<usize> {
        let Export { tenant, user, without_vectors } = export;
        tenant.check()?;
        if !self.reading(|read| self.going(read, tenant))?.is_empty() {
            self.finish_pending()?;
        }
        let mut out = Output { to: BufWriter::new(to), contents: Contents::default() };
        let mut filter = MemoryFilter {
            tenant: Some(tenant.clone()),
            author: user.clone(),
            span: Span { limit: PAGE, ..Span::default() },
            ..MemoryFilter::default()
        };
        let count = self.reading(|read| {
            let model = self.0.vectors.model_in(read, tenant)?.filter(|_| !without_vectors);
            let has_vectors = model.is_some();
            let header = Header { format: FORMAT, tenant: tenant.clone(), time: self.now(), model };
            out.write(&Line { export: Some(header), ..Line::default() })?;
            let (mut written, mut waiting) = (HashSet::new(), Vec::new());
            loop {
                let rows = read.db.memories(&filter)?;
                let Some(last) = rows.last() else { break };
                filter.span.after = Some(last.number);
                let ids: Vec<_> = rows.iter().map(|row| row.id.clone()).collect();
                let vectors = if has_vectors { read.db.vectors(tenant, &ids)? } else { Vec::new() };
                let mut vectors = vectors.into_iter();
                for row in rows {
                    let origins = read.db.origins(tenant, &Node::Memory(row.id.clone()), 0)?;
                    waiting.extend(origins.iter().filter(|node| has_origins(node)).cloned());
                    let (memory, vector) = (read.keys.open_memory(row), vectors.next().flatten());
                    let (found_in, memory) = (self.found_in(read, &memory)?, Some(memory));
                    out.write(&Line { memory, origins, found_in, vector, ..Line::default() })?;
                }
                written.extend(ids);
            }
            let count = written.len();
            write_lineage(read, tenant, (written, waiting), &mut out).map(|()| count)
        })?;
        let seal = Some(hex::encode(self.0.keys.seal(&out.contents)));
        out.write(&Line { seal, ..Line::default() })?;
        out.to.flush().map_err(failed)?;
        Ok(count)
    }
}

fn has_origins(node: &Node) -> bool {
    matches!(node, Node::Memory(_) | Node::Session(..))
}

/// Writes what lies between the written memories and their sources. A session is cut at each place that
/// something derives from, so that each of its reads is written once and reaches only what came after it.
fn write_lineage(
    read: &mut Reading<'_>,
    tenant: &TenantId,
    (mut written, mut waiting): (HashSet<MemoryId>, Vec<Node>),
    out: &mut Output<impl Write>,
) -> Result<()> {
    let mut cuts = BTreeMap::<SessionId, BTreeSet<u64>>::new();
    while let Some(node) = waiting.pop() {
        match &node {
            Node::Memory(id) if written.insert(id.clone()) => {
                let origins = read.db.origins(tenant, &node, 0)?;
                waiting.extend(origins.iter().cloned());
                out.write(&Line { node: Some(node), origins, ..Line::default() })?;
            }
            Node::Session(id, at) => {
                let places = cuts.entry(id.clone()).or_default();
                let followed = places.last().copied().unwrap_or_default();
                places.insert(*at);
                if followed < *at {
                    waiting.extend(read.db.origins(tenant, &node, followed)?);
                }
            }
            _ => {}
        }
    }
    for (session, places) in cuts {
        let mut since = 0;
        for at in places {
            let origins = read.db.origins(tenant, &Node::Session(session.clone(), at), since)?;
            if !origins.is_empty() {
                let node = Some(Node::Session(session.clone(), at.saturating_sub(1)));
                out.write(&Line { node, origins, ..Line::default() })?;
            }
            since = at;
        }
    }
    Ok(())
}
