//! A policy's text as TOML: where its keys are, and copies with a change.

use memwarden_core::visible;
use memwarden_core::{Error, ErrorCode, Result};
use memwarden_text::normalise;
use toml_edit::{Document, DocumentMut, InlineTable, Item, Table, Value};

pub(crate) fn malformed(message: impl ToString) -> Error {
    Error::new(ErrorCode::Malformed, message.to_string())
}

/// A key as TOML writes it.
pub(crate) fn key(name: &str) -> String {
    let is_bare = |b: u8| b.is_ascii_alphanumeric() || b == b'_' || b == b'-';
    if !name.is_empty() && name.bytes().all(is_bare) { name.into() } else { string(name) }
}

/// Text in quotes, on one line and with nothing hidden in it.
pub(crate) fn string(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if visible(&c.to_string()).len() > c.len_utf8() => format!("\\U{:08X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

pub(crate) fn strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let texts: Vec<_> = texts.into_iter().map(|text| string(text.as_ref())).collect();
    format!("[{}]", texts.join(", "))
}

/// Someone else's text, made fit for one line of a comment.
pub(crate) fn remark(text: &str, most: usize) -> String {
    let text = normalise(text.trim());
    let head: String = text.chars().take(most).collect();
    format!("{}{}", visible(&head), if head.len() < text.len() { "…" } else { "" })
}

/// A policy's text, with the place of everything in it.
pub(crate) struct Source<'t> {
    document: Document<&'t str>,
    line_ends: Vec<usize>,
}

impl<'t> Source<'t> {
    pub fn parse(text: &'t str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Ok(Self { document: Document::parse(text).map_err(malformed)?, line_ends })
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, name| item.get(name))
    }

    /// The texts of a list.
    pub fn texts(&self, path: &[&str]) -> Vec<&str> {
        let list = self.get(path).and_then(Item::as_array);
        list.into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The line of the last key of the path that is there, or 1.
    pub fn line(&self, path: &[&str]) -> usize {
        let (mut item, mut at) = (self.document.as_item(), 0);
        for name in path {
            let Some((key, inner)) = item.as_table_like().and_then(|t| t.get_key_value(name))
            else {
                break;
            };
            (item, at) = (inner, key.span().map_or(at, |span| span.start));
        }
        self.line_ends.partition_point(|end| *end < at) + 1
    }

    pub fn edit(&self) -> Edited {
        Edited(self.document.clone().into_mut())
    }
}

/// A copy of a policy that is being changed. It keeps comments and layout.
pub(crate) struct Edited(DocumentMut);

impl Edited {
    /// Gives the key at `path` a value in TOML, with a comment where the layout has room for one.
    pub fn set(&mut self, path: &[&str], value: &str, comment: Option<&str>) -> Option<()> {
        let (last, tables) = path.split_last()?;
        let (mut item, mut is_inline) = (self.0.as_item_mut(), false);
        for name in tables {
            is_inline |= item.is_inline_table();
            let empty = if is_inline {
                let mut table = InlineTable::new();
                table.set_dotted(true);
                Item::Value(table.into())
            } else {
                let mut table = Table::new();
                table.set_dotted(true);
                Item::Table(table)
            };
            item = item.as_table_like_mut()?.entry(name).or_insert(empty);
        }
        let mut value: Value = value.parse().ok()?;
        if let Some(comment) = comment.filter(|_| !is_inline && !item.is_inline_table()) {
            value.decor_mut().set_suffix(format!(" # {comment}"));
        }
        item.as_table_like_mut()?.insert(last, Item::Value(value));
        Some(())
    }

    pub fn remove(&mut self, tables: &[&str], name: &str) {
        let table = tables
            .iter()
            .try_fold(self.0.as_item_mut(), |item, name| item.as_table_like_mut()?.get_mut(name));
        if let Some(table) = table.and_then(Item::as_table_like_mut) {
            table.remove(name);
        }
    }

    pub fn value(&self, path: &[&str]) -> Option<Value> {
        path.iter()
            .try_fold(self.0.as_item(), |item, name| item.get(name))?
            .clone()
            .into_value()
            .ok()
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }
}
