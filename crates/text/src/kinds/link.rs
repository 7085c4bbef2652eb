//! `kind = "url"`.
//!
//! The keys are each address in the spellings that it also holds and, for a site that the user named,
//! its host after a space.

use std::ops::Range;

use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::{Placed, Reading, Setting, cursor::Cursor};
use crate::{Entity, EntityKind, Grammar, Haystack, chars::is_word};

/// More endings by which a user names a site without `https://`. Those that also end the names of
/// common files are left out: anyone could register `readme.md` or `main.py`.
const ENDINGS: &str = "ar at au be ca ch cl cn co de es eu fr hk ie io lu mx nz pe sg tw uk us";

fn without_scheme(address: &str) -> &str {
    address.strip_prefix("https://").or_else(|| address.strip_prefix("http://")).unwrap_or(address)
}

/// An address without its scheme, `www.` and last `/`, and in ASCII as a browser sends it.
fn bare(address: &str) -> String {
    let address = without_scheme(address);
    let address = address.strip_prefix("www.").unwrap_or(address);
    let trimmed = address.strip_suffix('/').filter(|rest| !rest.contains(['?', '#']));
    let address = trimmed.unwrap_or(address);
    let (host, rest) = address.split_at(address.find(['/', '?', '#']).unwrap_or(address.len()));
    format!("{host}{}", utf8_percent_encode(rest, CONTROLS))
}

/// The host and port, without `www.`. An address whose host a browser could read otherwise has none.
fn site(address: &str) -> Option<&str> {
    let host = without_scheme(address).split(['/', '?', '#']).next()?;
    let is_plain = host.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '-' | '_' | ':'));
    (is_plain && !host.is_empty()).then(|| host.strip_prefix("www.").unwrap_or(host))
}

fn addresses(text: &str, grammar: &Grammar) -> impl Iterator<Item = Entity> + use<> {
    grammar.entities(text).into_iter().filter(|entity| entity.kind == EntityKind::URL)
}

fn whole(value: &str, grammar: &Grammar) -> Option<Entity> {
    addresses(value, grammar).find(|address| address.place.len() == value.len())
}

/// The index key and the site of a value that is one whole address. There is none if anyone can have pages on
/// that site, or if the address has another in it, as a redirect does.
pub fn link_and_site(value: &str, grammar: &Grammar) -> Option<(String, String)> {
    let address = whole(value, grammar)?;
    let site = site(&address.key).filter(|site| !crate::shell::is_shared_host(site))?;
    (!without_scheme(value).contains("//")).then(|| (address.index_key(), site.into()))
}

pub(super) fn reading(
    value: &str,
    grammar: &Grammar,
    is_linked: impl FnOnce(&str) -> bool,
) -> Option<Reading> {
    let address = whole(value, grammar)?;
    let linked = site(&address.key).filter(|_| is_linked(&address.index_key()));
    let scheme = address.key.strip_suffix(without_scheme(&address.key))?;
    let mut keys = vec![[scheme, &bare(&address.key)].concat()];
    keys.extend(linked.map(|site| format!(" {site}")));
    Some(Reading { keys, echoes: vec![bare(&address.key)] })
}

pub(crate) fn read(text: &str, grammar: &Grammar, setting: &Setting, found: Placed<'_>) {
    let mut all: Vec<_> = addresses(text, grammar).map(|one| (one.place, one.key)).collect();
    if setting.is_users {
        all.extend(by_country(text, grammar));
    }
    // One that starts with `/` is the end of a path.
    for (place, key) in all.iter().filter(|(_, key)| !key.starts_with('/')) {
        let schemes =
            ["", "https://"].into_iter().chain((!key.starts_with("https://")).then_some("http://"));
        let bare = bare(key);
        schemes.for_each(|scheme| found(place.clone(), &[scheme, &bare].concat()));
        if let Some(site) = site(key).filter(|_| setting.is_users) {
            found(place.clone(), &format!(" {site}"));
        }
    }
}

/// The addresses such as `spiegel.de/politik`, which the plain rules take for text.
fn by_country(text: &str, grammar: &Grammar) -> Vec<(Range<usize>, String)> {
    let mut keys = Vec::new();
    Cursor::scan(text, |start| {
        let (host, end) = start.run(|c| is_word(c) || c == '.' || c == '-');
        let ending = host.trim_end_matches('.').rsplit_once('.').map(|(_, ending)| ending);
        let is_host = ending.is_some_and(|own| ENDINGS.split(' ').any(|known| known == own))
            && start.previous() != Some('@')
            && start.starts_alone();
        let has_path = end.next() == Some('/');
        if !is_host || !(has_path || end.ends_alone()) {
            return Some(end.at);
        }
        let end = if has_path { end.run(|c| c != ' ').1 } else { end };
        let whole = format!("https://{}", start.written_until(end));
        keys.extend(addresses(&whole, grammar).next().map(|found| {
            let end = start.at + found.place.len().saturating_sub("https://".len());
            (start.at..end, without_scheme(&found.key).to_owned())
        }));
        Some(end.at)
    });
    keys
}

/// The links of a page to its own site, if the arguments that fetched it name just one site. The
/// arguments' own addresses are left out, as from any result.
pub fn links_on_page(page: &Value, args: &Haystack, grammar: &Grammar) -> Option<Haystack> {
    let asked: Vec<_> = addresses(args.text(false), grammar).collect();
    let own = site(&asked.first()?.key)?;
    asked.iter().all(|address| site(&address.key) == Some(own)).then_some(())?;
    let page = Haystack::of_values([page]);
    let text = page.text(false);
    let is_echo = |link: &Entity| asked.iter().any(|a| bare(&a.key) == bare(&link.key));
    let links: Vec<Value> = addresses(text, grammar)
        .filter(|link| site(&link.key) == Some(own) && !is_echo(link))
        .map(|link| link.spelling(text).into())
        .collect();
    (!links.is_empty()).then(|| Haystack::of_values(&links))
}
