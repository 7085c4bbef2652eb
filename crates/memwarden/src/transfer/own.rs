//! Reading an export back.

use std::collections::HashMap;

use hex::FromHex;
use memwarden_core::{derivation::Node, refuse};

use super::{
    format::{Contents, FORMAT, Header, Line},
    import::{Import, Incoming, Parsed},
    lines::{at, object},
};
use crate::{Result, SessionId, Source, TenantId, UserId, state::Keyring};

/// Stretches of sessions, and memories that are not in the file, each with what it derives from.
/// They are found by the kind and name of the node.
pub(super) type Lineage = HashMap<(u8, String), Vec<(Node, Vec<Node>)>>;

/// The header of an export, if this line is one.
pub(super) fn header(line: &str) -> Result<Option<Header>> {
    match object::<Line>(line) {
        Err(_) if !line.starts_with(r#"{"export""#) => Ok(None),
        line => Ok(line?.export),
    }
}

struct Reader<'a> {
    import: &'a Import,
    tenant: TenantId,
    /// Sets the export's sessions apart from those that this store has, or will have, of the same names.
    prefix: String,
    parsed: Parsed,
    seal: Option<String>,
}

pub(super) fn read(
    (header, first): (Header, &str),
    lines: impl Iterator<Item = Result<(usize, String)>>,
    import: &Import,
    keys: &Keyring,
) -> Result<Parsed> {
    if header.format != FORMAT {
        refuse!(Malformed, "the export has format {}; upgrade memwarden to read it", header.format);
    }
    let mut contents = Contents::default();
    contents.add(first);
    let tenant = import.tenant.clone().unwrap_or(header.tenant);
    let keeps_trust = import.authority.is_none();
    let parsed = Parsed {
        tenant: tenant.clone(),
        model: header.model,
        keeps_trust,
        is_export: true,
        ..Parsed::default()
    };
    let prefix = format!("export-{}/", header.time.millis());
    let (mut reader, mut last) = (Reader { import, tenant, prefix, parsed, seal: None }, 1);
    for line in lines {
        let (number, line) = line?;
        object(&line).and_then(|line| reader.take(number, line)).map_err(at(number))?;
        if reader.seal.is_none() {
            contents.add(&line);
        }
        last = number;
    }
    let Some(seal) = reader.seal else {
        refuse!(
            Malformed,
            "line {last}: the export ends here without its seal, so it has been cut short"
        );
    };
    contents.seal = FromHex::from_hex(seal).unwrap_or_default();
    if import.authority.is_none() && !import.keep_labels && !keys.holds(&contents) {
        refuse!(
            NotPermitted,
            "the export was made under another key or has been edited, so its labels prove nothing; \
             use the key that it was made under, choose to keep its labels, or give it an authority"
        );
    }
    Ok(reader.parsed)
}

impl Reader<'_> {
    fn take(&mut self, line: usize, fields: Line) -> Result<()> {
        let Line { export, memory, node, origins, found_in, vector, seal } = fields;
        if self.seal.is_some() || export.is_some() {
            refuse!(Malformed, "a file holds one export, and ends with its seal");
        }
        let mut origins: Vec<_> =
            origins.into_iter().map(|node| self.renamed(node)).collect::<Result<_>>()?;
        found_in.iter().try_for_each(|(.., node)| Source::from(node.parts().1).check())?;
        match (memory, node, seal) {
            (Some(mut memory), None, None) => {
                memory.tenant = self.tenant.clone();
                memory.confirmed_by.iter().try_for_each(UserId::check)?;
                if let Some(most) = self.import.authority {
                    memory.vouch(most.min(memory.authority()), memory.label.risk())?;
                    origins.extend(
                        [&memory.source, &self.import.source].map(|s| Node::Source(s.clone())),
                    );
                    (memory.confirmed_by, memory.trust) = (Vec::new(), None);
                    memory.source = self.import.source.clone();
                } else {
                    memory.vouch(memory.label.authority(), memory.label.risk())?;
                }
                if memory.erased {
                    memory.erase();
                }
                let vector = vector.filter(|_| !memory.erased);
                self.parsed.memories.push(Incoming {
                    line,
                    memory,
                    is_named: true,
                    origins,
                    found_in,
                    vector,
                });
            }
            (None, Some(node @ (Node::Memory(_) | Node::Session(..))), None) => {
                let node = self.renamed(node)?;
                let (kind, name, _) = node.parts();
                self.parsed.lineage.entry((kind, name.into())).or_default().push((node, origins));
            }
            (None, None, Some(seal)) => self.seal = Some(seal),
            _ => refuse!(Malformed, "a line of an export has one of `memory`, `node` and `seal`"),
        }
        Ok(())
    }

    fn renamed(&self, node: Node) -> Result<Node> {
        Source::from(node.parts().1).check()?;
        let Node::Session(name, at) = node else { return Ok(node) };
        let renamed = SessionId::from(format!("{}{name}", self.prefix));
        // A name that would grow too long gives way to its hash.
        let hashed = || format!("{}{}", self.prefix, blake3::hash(name.as_str().as_bytes())).into();
        Ok(Node::Session(renamed.check().map_or_else(|_| hashed(), |()| renamed.clone()), at))
    }
}
