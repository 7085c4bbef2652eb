//! Entities: addresses, accounts and the policy's own kinds of identifier.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::{
    chars::{is_word, run_end, slice, splits_word},
    iban::find_ibans,
    url::find_addresses,
};

/// A kind of entity, in one [`Grammar`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKind(usize);

impl EntityKind {
    /// A web address.
    pub const URL: Self = Self(0);
    /// A mail address.
    pub const EMAIL: Self = Self(1);
    /// A bank account.
    pub const IBAN: Self = Self(2);
}

const BUILT_IN: [&str; 3] = ["url", "email", "iban"];

/// An entity found in text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entity {
    /// Its kind.
    pub kind: EntityKind,
    /// Its bytes in the normalised text.
    pub place: Range<usize>,
    /// What all spellings of it have in common.
    pub key: String,
}

/// One of the policy's kinds of entity.
#[derive(Debug)]
pub struct Pattern {
    name: String,
    anywhere: Regex,
    whole: Regex,
}

impl Pattern {
    pub fn new(name: &str, pattern: &str) -> Result<Self, String> {
        if BUILT_IN.contains(&name) {
            return Err(format!("`{name}` is built in; give this pattern another name"));
        }
        let compile = |pattern: &str| {
            let built = RegexBuilder::new(pattern).case_insensitive(true).build();
            built.map_err(|error| {
                let cause = error.to_string();
                format!(
                    "bad pattern: {}",
                    cause.lines().last().unwrap_or_default().trim_start_matches("error: ")
                )
            })
        };
        let anywhere = compile(pattern)?;
        if anywhere.is_match("") {
            return Err("bad pattern: it matches empty text".into());
        }
        let anchor = |c| c == '^' || c == '$';
        if pattern.starts_with(anchor) || (pattern.ends_with('$') && !pattern.ends_with(r"\$")) {
            return Err(
                "bad pattern: entities are found inside text, so leave out `^` and `$`".into()
            );
        }
        Ok(Self { name: name.into(), anywhere, whole: compile(&format!("^(?:{pattern})$"))? })
    }

    /// The matches that are not a piece of a longer word or number.
    fn find(&self, text: &str, mut found: impl FnMut(Range<usize>)) {
        let mut at = 0;
        while let Some(hit) = self.anywhere.find_at(text, at).filter(|hit| !hit.is_empty()) {
            let cut = splits_word(text, hit.end());
            at = if cut { run_end(text, hit.end(), is_word) } else { hit.end() };
            if !splits_word(text, hit.start())
                && (!cut || self.whole.is_match(slice(text, hit.start()..at)))
            {
                found(hit.start()..at);
            }
        }
    }
}

/// How a policy reads text: its kinds of entity and its decimal mark.
#[derive(Debug)]
pub struct Grammar {
    pub patterns: Vec<Pattern>,
    pub decimal_mark: char,
}

impl Grammar {
    /// The names of all kinds of entity.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        BUILT_IN.into_iter().chain(self.patterns.iter().map(|pattern| pattern.name.as_str()))
    }

    /// The kind with this name.
    pub fn kind(&self, name: &str) -> Option<EntityKind> {
        self.names().position(|known| known == name).map(EntityKind)
    }

    /// The name of a kind.
    pub fn name(&self, kind: EntityKind) -> &str {
        self.names().nth(kind.0).unwrap_or_default()
    }

    /// Every entity in text that has been through [`normalise`](super::normalise).
    pub fn entities(&self, text: &str) -> Vec<Entity> {
        let mut all = Vec::new();
        find_addresses(text, |kind, place, key| all.push(Entity { kind, place, key }));
        find_ibans(text, |place, key| all.push(Entity { kind: EntityKind::IBAN, place, key }));
        for (index, pattern) in self.patterns.iter().enumerate() {
            pattern.find(text, |place| {
                let key = slice(text, place.clone()).to_ascii_lowercase();
                all.push(Entity { kind: EntityKind(BUILT_IN.len() + index), place, key });
            });
        }
        all
    }
}

impl EntityKind {
    /// The kind of the entity with this index key, unless it is a number's.
    pub(crate) fn of_key(key: &str) -> Option<Self> {
        let letter = u32::from(key.chars().next()?).checked_sub(u32::from('A'))?;
        Some(Self(letter as usize))
    }

    /// The index key of an entity of this kind. No number's key starts like it.
    pub(crate) fn tag(self, key: &str) -> String {
        let letter =
            u32::try_from(self.0).ok().and_then(|kind| char::from_u32(u32::from('A') + kind));
        let mut tagged = String::with_capacity(key.len() + 1);
        tagged.push(letter.unwrap_or(char::MAX));
        tagged.push_str(key);
        tagged
    }
}

impl Entity {
    /// The key under which evidence that holds this entity is indexed.
    pub fn index_key(&self) -> String {
        self.kind.tag(&self.key)
    }

    /// That key and, for a web address with no scheme, those of the addresses with one.
    pub(crate) fn index_keys(&self, mut found: impl FnMut(&str)) {
        found(&self.index_key());
        let has_scheme =
            ["http://", "https://", "/"].iter().any(|start| self.key.starts_with(start));
        if self.kind == EntityKind::URL && !has_scheme {
            for scheme in ["http://", "https://"] {
                found(&EntityKind::URL.tag(&[scheme, &self.key].concat()));
            }
        }
    }

    /// The entity as it is written in `text`, where it was found.
    pub fn spelling<'t>(&self, text: &'t str) -> &'t str {
        slice(text, self.place.clone())
    }
}
