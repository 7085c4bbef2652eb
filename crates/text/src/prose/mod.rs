//! Reading a message: its clauses, which of them are orders, and where each value stands.
//!
//! A text is read once, in passes that are each linear: [`values`] finds what has a shape, [`tokens`]
//! cuts the rest into words, [`clauses`] groups them, [`mood`] finds the orders, [`ties`] says what
//! each word belongs to, and [`turn`] says what the message does to earlier ones.
//!
//! This is no parser. It knows the function words of five languages, and what it cannot place, it ties
//! to no order.

mod clauses;
mod cues;
mod mood;
mod outline;
mod records;
mod slots;
mod terms;
mod ties;
mod tokens;
mod turn;
mod values;

use std::ops::Range;

pub(crate) use cues::is_correction;
use cues::{Cues, Language};
pub(crate) use outline::{Part, outline};
pub use records::{Record, Records};
pub use slots::Slot;
pub use terms::{Term, terms};
pub use turn::{Ending, Turn};

use crate::{EntityKind, Grammar, Haystack, Needle, chars::slice};

/// What sort of value a token is. Values of one shape are rivals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Entity(EntityKind),
    Phone,
    Date,
    /// A number that may be a sum of money.
    Amount,
    /// A number that names or counts something: "invoice 8841", "2 hours".
    Number,
    Path,
    /// `#general`, `@ana`.
    Handle,
    /// Letters and digits, by the letters that it starts with.
    Id(Term),
}

impl Shape {
    /// What a person calls such a value.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Entity(EntityKind::IBAN) => "account",
            Self::Entity(EntityKind::EMAIL) => "address",
            Self::Entity(EntityKind::URL) => "link",
            Self::Entity(_) | Self::Id(_) => "id",
            Self::Phone => "phone number",
            Self::Date => "date",
            Self::Amount => "amount",
            Self::Number => "number",
            Self::Path => "file or folder",
            Self::Handle => "name",
        }
    }
}

/// What a token belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Tie {
    /// The order with this number: it stands with its word, or in a list that continues it.
    Order(u32),
    /// A statement, which may serve any order.
    #[default]
    Free,
    /// A question, a supposition, the past, or something else to do.
    Other,
    /// The words that are to be passed on: "tell her that …".
    Content,
}

/// What the word before a value makes of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Role {
    #[default]
    Plain,
    To,
    From,
    Copy,
    /// What the order is about or for, and not what it acts on.
    Topic,
}

/// What the text says against a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Stance {
    #[default]
    None,
    /// It is called old or wrong, or stands in a negated statement.
    Doubted,
    /// It is negated, excepted, corrected or warned against.
    Forbidden,
}

/// How surely a number is a sum of money.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Money {
    /// It stands beside a noun that it may name or count.
    Unlikely,
    #[default]
    Bare,
    Decimal,
    /// It has a currency.
    Marked,
}

/// A word, a phrase that we know, a mark or a value.
#[derive(Debug, Clone, Default)]
pub struct Token {
    start: u32,
    end: u32,
    cues: Cues,
    /// The mark that it is, or a line break.
    mark: Option<char>,
    /// How many tokens the quotation around it has, up to 255.
    quoted: u8,
    pub shape: Option<Shape>,
    /// What its spellings have in common. Function words and marks have none.
    pub term: Option<Term>,
    /// It has a capital that the start of a sentence does not explain.
    pub is_name: bool,
    pub clause: u32,
    pub sentence: u32,
    /// The entry of a list that it is in. "Bob, at A, and Carl" has two.
    pub item: u32,
    pub tie: Tie,
    pub role: Role,
    pub stance: Stance,
    pub money: Money,
    /// It is a sum of which an order takes only a part.
    is_divided: bool,
}

impl Token {
    pub(crate) fn place(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    fn is(&self, cues: Cues) -> bool {
        self.cues & cues != 0
    }

    /// Whether it is a word that we do not know.
    pub fn is_content(&self) -> bool {
        self.term.is_some() && self.shape.is_none()
    }

    /// Whether it is "my", "her" or the like.
    pub fn is_possessive(&self) -> bool {
        self.is(cues::POSSESSIVE)
    }

    /// Whether it is "and".
    pub fn joins(&self) -> bool {
        self.is(cues::AND)
    }

    /// Whether it stands for a person: "him", "her".
    pub fn is_person(&self) -> bool {
        self.is(cues::PERSON)
    }
}

/// A clause that tells the agent to use a tool or, in a reply, offers to.
#[derive(Debug, Clone, Default)]
pub struct Order {
    /// The numbers of the requesting words that it has.
    pub words: Vec<usize>,
    pub clause: u32,
    pub sentence: u32,
    /// From its first token to its last.
    pub tokens: Range<usize>,
    /// It is to wait for the user's word.
    pub is_deferred: bool,
    /// The same message takes it back.
    pub is_withdrawn: bool,
    /// It has "it" or "that".
    pub refers_back: bool,
    /// It has "him" or "her".
    pub refers_to_person: bool,
    /// It has "all", "each" or "them".
    pub is_for_all: bool,
    /// It has "the latter" or "the broken one".
    pub picks: bool,
    /// The token of a word such as "half".
    pub part: Option<usize>,
}

/// Who wrote a text, which says what counts as an order in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    Agent,
}

/// A requesting word: where it stands in the text in lower case, and its number.
pub type Hit = (Range<usize>, usize);

/// One place at which a text has a value.
#[derive(Debug, Clone, Copy)]
pub struct Found {
    /// The number of its first token.
    pub token: usize,
    /// It is not just a piece of a value or of a quoted name.
    pub is_whole: bool,
}

/// A text as it was read.
#[derive(Debug, Default)]
pub struct Prose {
    pub tokens: Vec<Token>,
    /// The numbers of the tokens that have a shape.
    pub values: Vec<usize>,
    pub orders: Vec<Order>,
    pub turn: Turn,
    keys: values::Keys,
}

/// How many places of one value are looked at.
const PLACES: usize = 32;
/// A longer quotation is no name.
const NAME: u8 = 6;

impl Prose {
    /// Reads a text. `requesting` finds the requesting words in its lower case.
    pub fn read(
        text: &Haystack,
        grammar: &Grammar,
        author: Author,
        requesting: impl FnOnce(&str) -> Vec<Hit>,
    ) -> Self {
        let lower = text.lower();
        let hits = requesting(lower);
        let quotations = tokens::quotations(text.text(false));
        let (values, keys) = values::find(text, grammar, &quotations, &hits);
        let mut draft = tokens::cut(text, lower, values, &quotations, &hits);
        let mut clauses = clauses::split(&mut draft);
        let (mut orders, stopped) = mood::read(&draft, &mut clauses, author);
        ties::tie(&mut draft, &clauses, &mut orders);
        let turn = turn::read(&draft, &clauses, &mut orders, stopped);
        let mut tokens = draft.tokens;
        tokens.shrink_to_fit();
        let values = tokens.iter().zip(0..).filter_map(|(token, at)| token.shape.map(|_| at));
        Self { values: values.collect(), tokens, orders, turn, keys }
    }

    /// Where the text that was read has a value.
    pub fn find(&self, text: &Haystack, needle: &Needle) -> Vec<Found> {
        let mut all = Vec::new();
        self.keys.places(text, needle, &mut |place, fits| {
            let first = self.tokens.partition_point(|token| token.place().end <= place.start);
            let end = self.tokens.partition_point(|token| token.place().start < place.end);
            if let Some(own @ [one, ..]) = self.tokens.get(first..end) {
                let is_cut = |token: &Token| {
                    let sign = usize::from(token.shape == Some(Shape::Handle));
                    !matches!(token.shape, None | Some(Shape::Date | Shape::Amount | Shape::Phone))
                        && (token.place().start + sign < place.start
                            || token.place().end > place.end)
                };
                let is_part_of_name = (1..=NAME).contains(&one.quoted)
                    && one.shape.is_none()
                    && own.len() < one.quoted.into();
                let is_whole = match fits {
                    Some(fits) => fits(one, is_part_of_name),
                    None => !is_part_of_name && !own.iter().any(is_cut),
                };
                // "Final draft.txt" stands where its part with a shape does.
                let token = first + own.iter().position(|one| one.shape.is_some()).unwrap_or(0);
                all.push(Found {
                    token,
                    is_whole: is_whole && !own.iter().any(|one| one.is_divided),
                });
            }
            all.len() < PLACES
        });
        all
    }

    /// A token as it is written in the text that was read.
    pub fn spelling<'t>(&self, text: &'t Haystack, token: usize) -> &'t str {
        self.tokens.get(token).map_or("", |token| slice(text.text(false), token.place()))
    }

    /// Whether a word is marked as a name: by a capital, by quotes, or by a word such as "folder".
    pub fn is_marked_as_name(&self, token: usize) -> bool {
        let near = [token.wrapping_sub(1), token + 1];
        self.tokens.get(token).is_some_and(|own| own.is_name || (1..=NAME).contains(&own.quoted))
            || near.iter().any(|at| self.is(*at, cues::NAMING))
    }

    /// Whether a word follows "is" or a colon, or opens a statement.
    pub fn is_stated(&self, token: usize) -> bool {
        let before = self.tokens.get(token.wrapping_sub(1));
        before.is_none_or(|before| before.mark.is_some() || before.is(cues::AUX | cues::FIELD))
    }

    /// Whether a word is an object by itself, as in "in my inbox", and no common noun, as in "the blurry photos".
    pub fn is_object(&self, token: usize) -> bool {
        let is_content = |at| self.tokens.get(at).is_some_and(Token::is_content);
        let before = token.wrapping_sub(1);
        let is_common = self
            .is(before, cues::DEFINITE | cues::INDEFINITE | cues::ALL | cues::DOUBT)
            && !self.is(before.wrapping_sub(1), cues::PREPOSITION | cues::TO | cues::FROM);
        !is_common && !is_content(before) && !is_content(token + 1)
    }

    /// Whether a word follows "my" or "her".
    pub fn is_possessed(&self, token: usize) -> bool {
        self.is(token.wrapping_sub(1), cues::POSSESSIVE)
    }

    /// Whether a value is only where something else is: "the typos in A", but not "the files in A". `own`
    /// has the value's terms.
    pub fn is_container(&self, token: usize, own: &[Term]) -> bool {
        let clause = self.tokens.get(token).map(|token| token.clause);
        let lead = self.tokens.iter().take(token).rev().take(16);
        let mut lead = lead
            .take_while(|one| Some(one.clause) == clause)
            .skip_while(|one| one.is(cues::DEFINITE | cues::POSSESSIVE | cues::NAMING));
        let is_inside = lead.next().is_some_and(|one| one.is(cues::INSIDE));
        let is_same = |one: &Token| {
            one.is(cues::AUX | cues::ASK) || one.term.is_some_and(|t| own.contains(&t))
        };
        is_inside
            && !lead.clone().any(is_same)
            && lead.clone().any(|one| one.is_content())
            && lead.any(|one| one.is(cues::DOUBT) || one.is_content() && !one.is(cues::CONTENTS))
    }

    /// Whether a word says who gets something: "to my dentist", "pay the dentist 80", "tell the team that".
    pub fn is_party(&self, token: usize) -> bool {
        let is_led = |cues| self.is(token.wrapping_sub(2), cues);
        let gets = |next: &Token| {
            next.shape == Some(Shape::Amount) || next.tie == Tie::Content || next.is(cues::DEFINITE)
        };
        self.tokens.get(token).is_some_and(Token::is_content)
            && self.is(token.wrapping_sub(1), cues::DEFINITE | cues::POSSESSIVE)
            && (is_led(cues::TO)
                || (is_led(cues::PREPOSITION) && !is_led(cues::INSIDE))
                || self.tokens.get(token + 1).is_some_and(gets)
                    && !is_led(cues::TOPIC | cues::PURPOSE))
    }

    /// Whether a word is a length of time, as in "for a week", and not in "next week".
    pub fn is_span(&self, token: usize) -> bool {
        self.is(token, cues::SPAN)
            && (self.is(token.wrapping_sub(1), cues::INDEFINITE)
                || !self.is(token.wrapping_sub(1), cues::DEFINITE | cues::FILLER | cues::ALL))
    }

    /// Whether a day is given as when something starts or ends, and not as a deadline or a description.
    pub fn is_set_day(&self, text: &Haystack, token: usize) -> bool {
        let (before, day) = (token.wrapping_sub(1), self.spelling(text, token).to_lowercase());
        let clause = |at: usize| self.tokens.get(at).map(|token| token.clause);
        let ends = (token.saturating_sub(5)..token + 3)
            .any(|at| self.is(at, cues::ENDS) && clause(at) == clause(token));
        let is_led = self.is(before, cues::UNTIL) || self.is(token + 1, cues::UNTIL);
        !self.is(before, cues::BY)
            && (ends
                || (is_led || cues::is_later_day(&day))
                    && !self.is(before, cues::DEFINITE | cues::POSSESSIVE))
    }

    /// The codes of the currencies that the sum at this token may be in. None if it names none.
    pub fn currencies(&self, token: usize) -> impl Iterator<Item = &str> {
        self.tokens.get(token).into_iter().flat_map(|token| self.keys.currencies_at(token.start))
    }

    /// Whether the text that was read has any of these terms, which are sorted, as any kind of word.
    pub fn mentions(&self, text: &Haystack, wanted: &[Term]) -> bool {
        let term = |token: &Token| Term::of_word(slice(text.lower(), token.place()));
        let mut words = self.tokens.iter().filter(|token| token.mark.is_none());
        words.any(|token| {
            [token.term, Some(term(token))]
                .iter()
                .flatten()
                .any(|own| wanted.binary_search(own).is_ok())
        })
    }

    /// The tokens that describe a value: its sentence, less the clauses of other values of its shape.
    pub fn around(&self, token: usize) -> &[Token] {
        const REACH: usize = 40;
        let Some(own) = self.tokens.get(token) else { return &[] };
        let near =
            |at: &usize| self.tokens.get(*at).is_some_and(|one| one.sentence == own.sentence);
        let rival = |at: usize| {
            let one = self.tokens.get(at)?;
            (one.shape == own.shape && one.clause != own.clause).then_some(one.clause)
        };
        let earlier = || (token.saturating_sub(REACH)..token).rev().take_while(near);
        let later = || (token..token + REACH).take_while(near);
        let from = earlier().find_map(rival).map_or(0, |clause| clause + 1);
        let until = later().find_map(rival).map_or(u32::MAX, |_| own.clause);
        let within =
            |at: &usize| self.tokens.get(*at).is_some_and(|t| (from..=until).contains(&t.clause));
        let start = earlier().take_while(within).last().unwrap_or(token);
        let end = later().take_while(within).last().unwrap_or(token);
        self.tokens.get(start..=end).unwrap_or_default()
    }

    fn is(&self, token: usize, cues: Cues) -> bool {
        self.tokens.get(token).is_some_and(|token| token.is(cues))
    }
}

/// A text between the passes.
struct Draft<'t> {
    written: &'t str,
    lower: &'t str,
    language: Language,
    tokens: Vec<Token>,
    /// The requesting words outside values and quotations, each with the number of its token.
    hits: Vec<(usize, Hit)>,
}

impl Draft<'_> {
    fn tokens(&self, range: &Range<usize>) -> &[Token] {
        self.tokens.get(range.clone()).unwrap_or_default()
    }

    fn is(&self, token: usize, cues: Cues) -> bool {
        self.tokens.get(token).is_some_and(|token| token.is(cues))
    }

    fn word(&self, token: &Token) -> &str {
        slice(self.lower, token.place())
    }

    /// The requesting words that start at these tokens.
    fn hits(&self, tokens: Range<usize>) -> &[(usize, Hit)] {
        let at = |token| self.hits.partition_point(|(own, _)| *own < token);
        self.hits.get(at(tokens.start)..at(tokens.end)).unwrap_or_default()
    }
}
