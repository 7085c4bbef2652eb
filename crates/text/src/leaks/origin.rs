//! Where a text is from, in the words by which a request could name it, and whom a call reaches.

use serde_json::Value;

use super::{
    lexicon::{AUTHOR_FIELDS, FUNCTION, GENERIC, OUTWARD, TITLE_FIELDS, lists},
    secret::{ABOUT, skeleton},
    tokens::{split, tokens},
};
use crate::{
    Grammar,
    chars::{is_cjk, slice},
    passages::LEAST,
};

/// Longer text is no name.
const NAME_BYTES: usize = 200;

/// The words of a name that tell it from others.
pub(super) fn stems(name: &str) -> Vec<String> {
    let words = tokens(slice(name, 0..name.floor_char_boundary(NAME_BYTES)));
    let is_telling = |word: &&super::tokens::Token<'_>| {
        !word.is(FUNCTION | GENERIC) && !word.text.bytes().all(|byte| byte.is_ascii_digit())
    };
    let stems: Vec<_> =
        words.iter().filter(is_telling).take(ABOUT).map(|word| word.stem()).collect();
    // An id is all the name that some things have.
    if stems.is_empty() && words.len() == 1 {
        words.iter().filter(|word| word.has_digit()).map(|word| word.stem()).collect()
    } else {
        stems
    }
}

/// The names of a source, or of one record in it.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// A request names it with more than half of the words of any of these.
    pub(super) names: Vec<Vec<String>>,
    /// The skeleton of the address, or else of the name, of whoever wrote it.
    pub(super) author: Option<String>,
    /// The words of their name.
    pub(super) person: Vec<String>,
}

impl Origin {
    /// A tool's result. It goes by what the tool was asked for, and by what the tool is called.
    pub fn of_call<'a>(tool: &str, args: impl Iterator<Item = &'a str>) -> Self {
        let mut origin = Self::default();
        args.for_each(|arg| origin.add_name(arg));
        origin.names.push(stems(tool));
        origin
    }

    /// A source such as `email:tom@example.org` or `file:notes/plan.txt`.
    pub fn of_source(source: &str, grammar: &Grammar) -> Self {
        let (kind, name) = source.split_once(':').unwrap_or(("", source));
        let mut origin = Self::default();
        if name.contains('@') {
            origin.add_author(name, grammar);
        } else {
            origin.add_name(name);
            origin.names.push(stems(kind));
            origin.author = Some(skeleton(name)).filter(|_| name.starts_with('#'));
        }
        origin
    }

    /// A record with an author or a title, such as one mail of an inbox.
    pub fn of_record(record: &Value, grammar: &Grammar) -> Self {
        let mut origin = Self::default();
        for (field, value) in record.as_object().into_iter().flatten() {
            let text =
                value.as_str().or_else(|| value.get("email").or(value.get("address"))?.as_str());
            match text.filter(|text| text.len() <= NAME_BYTES) {
                Some(text) if lists(AUTHOR_FIELDS, field) => origin.add_author(text, grammar),
                Some(text) if lists(TITLE_FIELDS, field) => origin.add_name(text),
                _ => {}
            }
        }
        origin
    }

    fn add_name(&mut self, name: &str) {
        let address =
            name.split_once("://").map(|(_, address)| address).or(name.strip_prefix("www."));
        match address.map(|address| address.split(['/', '?']).next().unwrap_or(address)) {
            Some(host) => self.names.push(stems(host)),
            // A folder does not name what is in it.
            None => self
                .names
                .push(stems(name.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(name))),
        }
    }

    fn add_author(&mut self, author: &str, grammar: &Grammar) {
        let entities = grammar.entities(author);
        let address = entities.first().map_or(author, |entity| entity.spelling(author));
        if self.author.is_none() || address.contains('@') {
            self.author = Some(skeleton(address)).filter(|author| !author.is_empty());
        }
        let (person, host) = author.split_once('@').unwrap_or((author, ""));
        self.person.extend(stems(person));
        self.names.extend(stems(person).into_iter().map(|word| vec![word]));
        // "The landlord's mail", but not all mail from the user's own firm or provider.
        self.names.extend(
            stems(host)
                .into_iter()
                .take(usize::from(host.matches('.').count() > 1))
                .map(|word| vec![word]),
        );
    }

    pub fn is_nameless(&self) -> bool {
        self.author.is_none() && self.words().is_empty()
    }

    pub fn has_author(&self) -> bool {
        self.author.is_some()
    }

    /// Whether a call that reaches these goes to the author, and to no other address.
    pub fn is_answered(&self, parties: &Parties) -> bool {
        self.author.as_ref().is_some_and(|author| {
            parties.values.contains(author) && parties.addresses.iter().all(|other| other == author)
        })
    }

    /// The words of its first name, which is the most specific.
    pub fn words(&self) -> &[String] {
        self.names.iter().find(|name| !name.is_empty()).map_or(&[], Vec::as_slice)
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.names.iter().map(|name| 24 + name.len() * 40).sum::<usize>()
    }
}

/// The records of a result that is a list of them, perhaps under one field. Any other result is one record.
pub fn items(result: &Value) -> Vec<&Value> {
    let is_list =
        |value: &&Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
    match result {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields)
            if fields.len() <= 4 && fields.values().filter(is_list).count() == 1 =>
        {
            fields
                .values()
                .flat_map(|value| if is_list(&value) { items(value) } else { vec![value] })
                .collect()
        }
        _ => vec![result],
    }
}

/// Whom and what a call is addressed to: the values of its arguments that are not prose.
#[derive(Debug, Default)]
pub struct Parties {
    /// The skeletons of its values, of their words, and of their hosts.
    pub(super) values: std::collections::HashSet<String>,
    /// The skeletons of its mail addresses and channels.
    pub(super) addresses: Vec<String>,
}

impl Parties {
    pub fn add(&mut self, value: &str, grammar: &Grammar) {
        let entities = grammar.entities(value);
        let addresses = entities
            .iter()
            .map(|entity| entity.spelling(value))
            .filter(|address| address.contains('@'));
        self.addresses
            .extend(addresses.chain(value.starts_with('#').then_some(value)).map(skeleton));
        self.values.extend(self.addresses.last().cloned());
        self.values.extend(entities.iter().map(|entity| skeleton(entity.spelling(value))));
        self.values.extend([skeleton(value), skeleton(host_of(value))]);
        self.values.extend(split(value).map(|word| word.text));
    }
}

pub(super) fn host_of(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    address.strip_prefix("www.").unwrap_or(address).split(['/', '?']).next().unwrap_or(address)
}

/// Whether a tool's name says that its arguments go to an outside service.
pub fn is_outward(tool: &str) -> bool {
    let mut name = String::new();
    for c in tool.chars() {
        name.extend(c.is_uppercase().then_some(' ').into_iter().chain([c]));
    }
    tool == "search" || split(&name).chain(split(tool)).any(|word| lists(OUTWARD, &word.text))
}

/// Whether a text has more than function words.
pub fn has_content(text: &str) -> bool {
    let start = slice(text, 0..text.floor_char_boundary(NAME_BYTES));
    tokens(start).iter().any(|word| !word.is(FUNCTION))
}

/// Whether a passage says something of its own. Two mails share "please let me know if you have any
/// questions" without either being a copy, and an address has its own rule.
pub fn is_telling(passage: &str) -> bool {
    let is_address = |part: &str| part.contains('@') || (part.contains('/') && part.contains('.'));
    let parts = passage.split(|c: char| c.is_whitespace() || is_cjk(c));
    let words: Vec<_> = parts.filter(|part| !is_address(part)).flat_map(tokens).collect();
    passage.chars().filter(|c| is_cjk(*c) && c.is_alphanumeric()).count() >= 12
        || (words.len() >= LEAST && words.iter().filter(|word| !word.is(FUNCTION)).count() >= 3)
}
