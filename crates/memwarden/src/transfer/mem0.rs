//! What mem0's `get_all` returns, from its Python and TypeScript clients or its REST API.

use std::collections::{BTreeMap, BTreeSet};

use memwarden_core::quoted;
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};

use super::{
    foreign::Plain,
    keys::{Keys, snake_case},
    lines::{LineCounter, at, malformed, object},
};
use crate::{Result, UserId};

/// The file is one JSON value, so it is read whole.
pub(super) const MOST_BYTES: u64 = 1 << 30;

/// What the lists' wrappers say of the export as a whole.
#[derive(Default)]
struct Pages {
    items: u64,
    count: Option<u64>,
    /// For each wrapper, whether it has a page before it and one after it.
    links: Vec<(bool, bool)>,
    ignored: BTreeSet<String>,
}

impl Pages {
    /// Notes what stands beside a list, and gives the user that it names.
    fn note(&mut self, mut keys: Keys) -> Result<Option<UserId>> {
        for name in ["count", "total"] {
            let count = keys.take::<Value>(&[name])?;
            self.count = self.count.max(count.as_ref().and_then(Value::as_u64));
        }
        let mut has = |name| keys.take::<IgnoredAny>(&[name]).map(|link| link.is_some());
        self.links.push((has("previous")?, has("next")?));
        let user = keys.owner()?;
        let left = keys
            .0
            .into_iter()
            .filter(|(_, value)| value.as_array().is_none_or(|all| !all.is_empty()));
        self.ignored.extend(left.map(|(key, _)| key));
        Ok(user)
    }

    fn warnings(self) -> Vec<String> {
        let (items, links) = (self.items, &self.links);
        let lacks_an_end = links.iter().all(|link| link.0) || links.iter().all(|link| link.1);
        let part = match self.count {
            Some(count) if items < count => Some(format!(", with {items} of its {count} memories")),
            None if !links.is_empty() && lacks_an_end => Some(String::new()),
            _ => None,
        };
        let pages = if links.len() == 1 {
            "is one page".into()
        } else {
            format!("has {} pages", links.len())
        };
        let part = part.map(|size| {
            format!(
                "The file {pages} of a longer export{size}; fetch and import the other pages too."
            )
        });
        let ignored = (self.ignored.iter().take(20)).map(|key| {
            format!("{} stands beside the list of memories, and was not imported.", quoted(key))
        });
        part.into_iter().chain(ignored).collect()
    }
}

fn memory(item: &RawValue) -> Result<Plain> {
    let mut keys: Keys = object(item.get())?;
    let (text, id) = (keys.require("memory")?, keys.take(&["id"])?);
    // These say nothing that the text does not.
    keys.0.retain(|(key, _)| !matches!(&*snake_case(key), "hash" | "score" | "text_lemmatized"));
    Ok(Plain { text, id, ..keys.memory()? })
}

/// The items of a list, of `{"results": […]}` or of a single item, and whose they are unless they say.
fn items<'j>(
    value: &'j RawValue,
    pages: &mut Pages,
) -> Result<(Vec<&'j RawValue>, Option<UserId>)> {
    let list =
        |list: &'j RawValue| serde_json::from_str(list.get()).map_err(|error| malformed(&error));
    if value.get().starts_with('[') {
        return Ok((list(value)?, None));
    }
    let (lists, beside): (Vec<_>, Vec<_>) = (object::<BTreeMap<String, &RawValue>>(value.get())?
        .into_iter())
    .partition(|(key, _)| matches!(&*snake_case(key), "results" | "memories"));
    let [(_, results)] = lists[..] else { return Ok((vec![value], None)) };
    let beside =
        serde_json::to_string(&BTreeMap::from_iter(beside)).map_err(|error| malformed(&error))?;
    Ok((list(results)?, pages.note(object(&beside)?)?))
}

/// Gives `take` each memory with its line, from any number of lists and single items. Returns warnings.
pub(super) fn each(
    json: &str,
    mut take: impl FnMut(usize, Plain) -> Result<()>,
) -> Result<Vec<String>> {
    let (mut pages, mut lines) = (Pages::default(), LineCounter::new(json));
    let mut line_of =
        |value: &RawValue| lines.line_at(value.get().as_ptr().addr() - json.as_ptr().addr());
    for value in serde_json::Deserializer::from_str(json).into_iter::<&RawValue>() {
        let value = value.map_err(|error| at(error.line())(malformed(&error)))?;
        let (items, user) = items(value, &mut pages).map_err(at(line_of(value)))?;
        for item in items {
            let line = line_of(item);
            let mut plain = memory(item).map_err(at(line))?;
            plain.user = plain.user.or_else(|| user.clone());
            take(line, plain).map_err(at(line))?;
            pages.items += 1;
        }
    }
    Ok(pages.warnings())
}
