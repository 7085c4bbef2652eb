//! The knowledge graph of the MCP memory server: an entity or a relation on each line.

use memwarden_core::{quoted, refuse};

use super::{
    foreign::{Plain, check_repeated},
    keys::Keys,
    lines::object,
};
use crate::Result;

fn word(keys: &mut Keys, key: &str) -> Result<String> {
    match keys.require::<String>(key)?.trim() {
        "" => refuse!(Malformed, "`{key}` is empty"),
        word => Ok(word.into()),
    }
}

/// A memory for each observation of an entity, for an entity that has none, and for a relation.
pub(super) fn memories(line: &str) -> Result<Vec<Plain>> {
    let mut keys: Keys = object(line)?;
    let texts = match &*keys.require::<String>("type")?.to_lowercase() {
        "entity" => {
            let name = word(&mut keys, "name")?;
            let subject = match keys.take::<String>(&["entity_type"])? {
                Some(kind) if !kind.trim().is_empty() => format!("{name} ({kind})"),
                _ => name,
            };
            check_repeated("an entity's name and type", subject.len())?;
            let mut all: Vec<String> = keys.take(&["observations"])?.unwrap_or_default();
            all.retain(|observation| !observation.trim().is_empty());
            let said: Vec<_> = all.iter().map(|one| format!("{subject}: {one}")).collect();
            if said.is_empty() { vec![subject] } else { said }
        }
        "relation" => {
            let [from, how, to] = ["from", "relationType", "to"].map(|key| word(&mut keys, key));
            vec![format!("{} {} {}", from?, how?.replace('_', " "), to?)]
        }
        other => refuse!(Malformed, "`type`: {} is neither `entity` nor `relation`", quoted(other)),
    };
    let shared = keys.memory()?;
    check_repeated("the other keys", shared.shared_bytes())?;
    Ok(texts.into_iter().map(|text| Plain { text, ..shared.clone() }).collect())
}
