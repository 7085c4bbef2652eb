//! What the names of tools and arguments suggest. These are guesses, for a person to review.

use heck::ToSnakeCase;

const READS: &str =
    "get list search find read fetch lookup look view show check describe count retrieve browse";

/// Verbs that change something, by the word list that asks for them.
const WRITES: [(&str, &str); 12] = [
    ("pay", "pay transfer wire charge withdraw payout"),
    ("refund", "refund reimburse"),
    ("send", "send email mail reply forward notify message"),
    ("delete", "delete remove erase purge trash drop destroy clear"),
    ("schedule", "schedule reschedule remind"),
    ("share", "share grant"),
    ("create", "create add save write append insert upload make"),
    ("update", "update edit modify change set rename move replace patch put"),
    ("cancel", "cancel unsubscribe"),
    ("book", "book reserve rent"),
    ("invite", "invite"),
    (
        "",
        "run execute exec eval deploy post publish buy purchase order approve reject merge push close reset revoke \
      ban block lock unlock install restart stop start kill submit assign archive mark download call apply \
      sell trade deposit enable disable terminate shutdown reboot commit tweet dispatch",
    ),
];
/// Those of them that are as often nouns, as in `get_refund`.
const NOUNS_TOO: &str = "transfer charge payout refund email mail message reply schedule share book post order \
    purchase call run block trash change invite start stop archive patch wire rent pay lock trade deposit commit tweet dispatch \
    merge";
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

/// What a tool seems to do.
#[derive(Debug, PartialEq)]
pub(crate) enum Verb<'n> {
    Reads,
    /// The verb, and the word list that has it, if any.
    Writes(&'n str, Option<&'static str>),
    Unknown,
}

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

    /// A name reads only if no word of it could be a verb that writes.
    pub fn verb(&self) -> Verb<'_> {
        let first_read = self.words().position(|word| is_among(word, READS));
        // To check in is not to check.
        let is_phrasal = first_read
            .and_then(|place| self.0.get(place..place + 2))
            .is_some_and(|pair| matches!(pair.join(" ").as_str(), "check in" | "check out"));
        let is_compound = self.has("and or then") || is_phrasal;
        let written = self.words().enumerate().filter_map(|(place, word)| {
            let (list, _) = WRITES.iter().find(|(_, verbs)| is_among(word, verbs))?;
            let is_noun = is_among(word, NOUNS_TOO);
            let is_object = is_noun && !is_compound && first_read.is_some_and(|read| read < place);
            (!is_object).then_some((is_noun, word, Some(*list).filter(|list| !list.is_empty())))
        });
        match written.min_by_key(|(is_noun, ..)| *is_noun) {
            Some((_, word, list)) => Verb::Writes(word, list),
            None if first_read.is_some() && !is_compound => Verb::Reads,
            None => Verb::Unknown,
        }
    }

    /// Whether a verb that writes is as often a noun.
    pub fn is_also_a_noun(verb: &str) -> bool {
        is_among(verb, NOUNS_TOO)
    }

    fn nouns<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
        let common = |noun: String| {
            let group = SYNONYMS.iter().find(|group| is_among(&noun, group));
            group.map_or(noun, |group| (*group).to_owned())
        };
        words.map(singular).filter(|w| !is_among(w, FILLERS) && !is_among(w, READS)).map(common)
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
