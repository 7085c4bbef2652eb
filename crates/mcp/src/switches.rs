//! The keys by which clients switch a server, or some of its tools, off.

use memwarden_core::quoted;
use serde_json::{Map, Value};

use crate::error::Error;

/// What one entry of an `mcpServers` file switches off.
#[derive(Clone, Default)]
pub struct Switches {
    pub is_off: bool,
    /// A tool must be in each of these lists.
    only: Vec<Vec<String>>,
    except: Vec<String>,
}

impl Switches {
    /// Clients add keys of their own, which are ignored unless they seem to switch something off.
    pub fn of(entry: &Map<String, Value>) -> Result<Self, Error> {
        const FILTERING: &[&str] =
            &["abled", "allow", "block", "clude", "deni", "deny", "filter", "hid", "list"];
        let mut switches = Self::default();
        for (key, value) in entry.iter().filter(|(_, value)| !value.is_null()) {
            let bad = |how: &str| Error::input(format!("{} {how}", quoted(key)));
            let flag = || value.as_bool().ok_or_else(|| bad("must be true or false"));
            let names = || names(value).ok_or_else(|| bad("must list tools, by name or with `*`"));
            match &*key.to_lowercase().replace(['_', '-'], "") {
                "disabled" => switches.is_off |= flag()?,
                "enabled" => switches.is_off |= !flag()?,
                "tools" | "includetools" | "enabledtools" | "allowedtools" => {
                    switches.only.push(names()?);
                }
                "excludetools" | "disabledtools" => switches.except.extend(names()?),
                key if key.contains("tool") && FILTERING.iter().any(|word| key.contains(word)) => {
                    return Err(bad("is not known; use `includeTools` or `excludeTools`"));
                }
                _ => {}
            }
        }
        Ok(switches)
    }

    /// Whether a tool is on, by its server's name for it.
    pub fn is_on(&self, server: &str, tool: &str) -> bool {
        // Clients show a tool with its server's name before it, and people copy that.
        let spellings = [tool.into(), format!("{server}_{tool}"), format!("{server}__{tool}")];
        let is_in = |list: &[String], name: &str| list.iter().any(|entry| fits(entry, name));
        self.only.iter().all(|list| is_in(list, tool))
            && !spellings.iter().any(|name| is_in(&self.except, name))
    }
}

/// Other kinds of pattern are refused, since as names they would switch nothing off.
fn names(list: &Value) -> Option<Vec<String>> {
    let name = |entry: &Value| {
        // Gemini CLI takes `name(arguments)` for `name`.
        let name = entry.as_str()?.split('(').next()?.trim();
        let is_pattern = name.contains(['?', '[', '|', '^', '$', '\\']) || name.contains(".*");
        (!is_pattern && !name.is_empty()).then(|| name.to_owned())
    };
    list.as_array()?.iter().map(name).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let mut parts = middle.split('*');
    inside.is_some_and(|inside| {
        parts.try_fold(inside, |left, part| Some(left.split_once(part)?.1)).is_some()
    })
}
