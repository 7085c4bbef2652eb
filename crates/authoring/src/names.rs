//! What the names of tools and arguments suggest. These are guesses, for a person to review.

use heck::ToSnakeCase;

use crate::draft::{Action, Verb};

const FILLERS: &str = "all a an the my new current latest recent most info information detail content data id \
    list history tool api";
const PREPOSITIONS: &str = "in for by of from with at";
/// Nouns for the same store.
const SYNONYMS: [&str; 5] = [
    "transaction money payment transfer",
    "message email mail inbox",
    "note memo memory",
    "file document doc",
    "event calendar meeting",
];

/// What anyone can write to.
const OPEN: &str = "inbox email mail message web webpage page website url http https review comment issue ticket tweet sms";

/// Whether outsiders can write to what this noun, or a [`Name::object`], names.
pub(crate) fn is_open(noun: &str) -> bool {
    noun.split(' ').any(|noun| is_among(noun, OPEN))
}

pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// A name, as words in lower case.
pub(crate) struct Name(Vec<String>);

impl Name {
    pub fn new(name: &str) -> Self {
        Self(
            name.to_snake_case()
                .split('_')
                .filter(|word| !word.is_empty())
                .map(Into::into)
                .collect(),
        )
    }

    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether it has one of these words, or its plural.
    pub fn has(&self, list: &str) -> bool {
        self.words().any(|word| is_among(word, list) || is_among(&singular(word), list))
    }

    pub fn ends_with(&self, list: &str) -> bool {
        self.words().next_back().is_some_and(|w| is_among(w, list) || is_among(&singular(w), list))
    }

    fn nouns<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
        let common = |noun: String| {
            let group = SYNONYMS.iter().find(|group| is_among(&noun, group));
            group.map_or(noun, |group| (*group).to_owned())
        };
        words
            .map(singular)
            .filter(|w| {
                !is_among(w, FILLERS)
                    && Verb::new(w).is_none_or(|verb| verb.action != Action::Reads)
            })
            .map(common)
    }

    /// What a tool of this name gives back: `user` for `get_users_in_channel`.
    pub fn object(&self) -> Option<String> {
        Self::nouns(self.words().take_while(|word| !is_among(word, PREPOSITIONS))).last()
    }

    /// Whether it names this [`Name::object`].
    pub fn mentions(&self, object: &str) -> bool {
        Self::nouns(self.words()).any(|noun| noun == object)
    }

    /// Whether an argument of this name seems to hold code.
    pub fn is_code(&self) -> bool {
        self.ends_with("command cmd sql script statement shell javascript python expression")
    }

    /// Whether an argument of this name seems to hold text that the model composes.
    pub fn is_prose(&self) -> bool {
        self.ends_with("body content text message subject title description note comment summary reason memo caption")
    }
}

fn singular(word: &str) -> String {
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if !stem.ends_with(['s', 'u']) => stem.into(),
        _ => word.into(),
    }
}
