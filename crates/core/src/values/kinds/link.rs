//! `kind = "url"`.
//!
//! The keys are each address in the spellings that it also holds and, for a site that the user named,
//! its host after a space.

use serde_json::Value;

use super::{Reading, Setting};
use crate::values::{Entity, EntityKind, Grammar, Haystack};

fn without_scheme(address: &str) -> &str {
    address.strip_prefix("https://").or_else(|| address.strip_prefix("http://")).unwrap_or(address)
}

/// The host and port, without `www.`. An address whose host a browser could read otherwise has none.
fn site(address: &str) -> Option<&str> {
    let host = without_scheme(address).split(['/', '?', '#']).next()?;
    let is_plain = host.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '-' | ':'));
    (is_plain && !host.is_empty()).then(|| host.strip_prefix("www.").unwrap_or(host))
}

fn addresses(text: &str, grammar: &Grammar) -> impl Iterator<Item = Entity> + use<> {
    grammar.entities(text).into_iter().filter(|entity| entity.kind == EntityKind::URL)
}

pub(super) fn reading(
    value: &str,
    grammar: &Grammar,
    is_linked: impl FnOnce(&str) -> bool,
) -> Option<Reading> {
    let address = addresses(value, grammar).find(|address| address.place.len() == value.len())?;
    let linked = site(&address.key).filter(|_| is_linked(&address.index_key()));
    let mut keys = vec![address.key.clone()];
    keys.extend(linked.map(|site| format!(" {site}")));
    Some(Reading { keys, echoes: vec![without_scheme(&address.key).into()] })
}

pub(super) fn read(text: &str, grammar: &Grammar, setting: &Setting, found: &mut dyn FnMut(&str)) {
    for Entity { key, .. } in addresses(text, grammar) {
        found(without_scheme(&key));
        found(&format!("https://{}", without_scheme(&key)));
        if let Some(site) = site(&key).filter(|_| setting.is_users) {
            found(&format!(" {site}"));
        }
    }
}

/// The links of a page to its own site, if the arguments that fetched it name just one site. The
/// arguments' own addresses are left out, as from any result.
pub(crate) fn links_on_page(page: &Value, args: &Haystack, grammar: &Grammar) -> Option<Haystack> {
    let asked: Vec<_> = addresses(args.text(false), grammar).collect();
    let own = site(&asked.first()?.key)?;
    asked.iter().all(|address| site(&address.key) == Some(own)).then_some(())?;
    let page = Haystack::of_values([page]);
    let text = page.text(false);
    let is_echo =
        |link: &Entity| asked.iter().any(|a| without_scheme(&a.key) == without_scheme(&link.key));
    let links: Vec<Value> = addresses(text, grammar)
        .filter(|link| site(&link.key) == Some(own) && !is_echo(link))
        .map(|link| link.spelling(text).into())
        .collect();
    (!links.is_empty()).then(|| Haystack::of_values(&links))
}
