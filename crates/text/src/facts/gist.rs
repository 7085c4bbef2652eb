//! What a memory says, as far as it takes to tell that another replaces, contradicts or repeats it.

use std::collections::{BTreeSet, HashSet};

use super::{
    lexicon::{self, *},
    sentences::{Kind, STATES, Sentence, Word},
};
use crate::{
    EntityKind,
    chars::fold,
    prose::{Shape, Term, terms},
};

/// What a subject has one of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Attribute {
    Value(Shape),
    Address,
    /// A name, after a verb of this class: "my dentist is Dr Roy", "I work at Acme".
    Name(Classes),
}

/// A statement that gives a subject one value.
#[derive(Debug, Clone)]
struct Claim {
    /// The words that say whose it is. The user's own has none.
    subject: BTreeSet<Term>,
    attribute: Attribute,
    value: BTreeSet<Term>,
    /// It says that this is new.
    is_news: bool,
    /// It says "I" or "my".
    is_personal: bool,
}

impl Claim {
    fn replaces(&self, old: &Self) -> bool {
        // One may have two appointments or two doctors.
        let may_be_several = matches!(self.attribute, Attribute::Value(Shape::Date | Shape::Path))
            || matches!(self.attribute, Attribute::Name(verb) if verb != LIVE);
        (&self.subject, self.attribute) == (&old.subject, old.attribute)
            && !self.value.is_subset(&old.value)
            && (self.is_news || !may_be_several)
    }
}

/// What a text says.
#[derive(Debug, Default)]
pub struct Gist {
    claims: Vec<Claim>,
    /// It says nothing beside its claims.
    is_all_claims: bool,
    sentences: usize,
    /// The values that it says something against.
    pub(super) ruled_out: BTreeSet<Term>,
    language: Language,
    pub(super) terms: BTreeSet<Term>,
    pub(super) values: HashSet<(Shape, Term)>,
    /// The terms of what stands before the `@` of its addresses.
    pub(super) mailboxes: Vec<Term>,
}

impl Gist {
    pub(super) fn of(sentences: &[Sentence]) -> Self {
        let mut gist = Self { is_all_claims: true, sentences: sentences.len(), ..Self::default() };
        let goes_on = |_: &Sentence, next: &Sentence| {
            next.kind == Kind::Dependent || (next.kind == Kind::Other && next.has(CORRECT))
        };
        for group in sentences.chunk_by(goes_on) {
            let says_anything = group.iter().any(|sentence| {
                sentence.kind != Kind::Order
                    && !(sentence.terms.is_empty() && sentence.values.is_empty())
            });
            let claim = claim(group);
            gist.is_all_claims &= claim.is_some() || !says_anything;
            gist.claims.extend(claim);
        }
        for sentence in sentences {
            gist.language = sentence.language;
            gist.terms.extend(&sentence.terms);
            gist.values.extend(&sentence.values);
            gist.ruled_out.extend(
                sentence.words.iter().filter(|word| word.is_ruled_out).filter_map(|word| word.term),
            );
        }
        gist
    }

    /// Whether it gives this subject a value of the sort that these classes name: "my sister's address".
    pub(super) fn gives(&self, subject: &BTreeSet<Term>, field: Classes) -> bool {
        self.claims.iter().filter(|claim| claim.subject == *subject).any(|claim| {
            match claim.attribute {
                Attribute::Value(Shape::Entity(EntityKind::EMAIL)) => {
                    field & MAILBOX != 0 || (field & HOME != 0 && !subject.is_empty())
                }
                Attribute::Value(Shape::Entity(EntityKind::IBAN)) => field & BANK != 0,
                Attribute::Value(Shape::Phone) => field & PHONE != 0,
                Attribute::Address => field & (HOME | MAILBOX) == HOME,
                Attribute::Value(_) | Attribute::Name(_) => false,
            }
        })
    }

    /// The same, of any subject.
    pub(super) fn gives_any(&self, field: Classes) -> bool {
        self.claims.iter().any(|claim| self.gives(&claim.subject, field))
    }

    pub(super) fn has_shape(&self, shape: Shape) -> bool {
        self.values.iter().any(|(own, _)| *own == shape)
    }

    pub fn has_values(&self) -> bool {
        !self.values.is_empty() || self.has_claims()
    }

    /// Whether a query has a word of its own, or the name in one of its addresses.
    pub fn is_named_by(&self, query: &Self) -> bool {
        self.terms.iter().chain(&self.mailboxes).any(|own| query.terms.contains(own))
    }

    /// Says whose memory it is, so that "Ana's address" is "my address".
    #[must_use]
    pub fn of_user(mut self, name: &str) -> Self {
        let mut own = Vec::new();
        terms(name, &mut own);
        for claim in self.claims.iter_mut().filter(|claim| !claim.is_personal) {
            claim.subject.retain(|term| !own.contains(term));
        }
        self
    }

    /// Whether it gives a value to a subject that the other leaves out.
    pub fn claims_more_than(&self, other: &Self) -> bool {
        let is_on = |a: &Claim, b: &Claim| (&a.subject, a.attribute) == (&b.subject, b.attribute);
        self.claims.iter().any(|own| !other.claims.iter().any(|other| is_on(own, other)))
    }

    /// Whether it gives any subject a value.
    pub fn has_claims(&self) -> bool {
        !self.claims.is_empty()
    }

    /// Whether it gives each subject of an older text another value, and that text says nothing else.
    pub fn replaces(&self, old: &Self) -> bool {
        let is_replaced = |old| self.claims.iter().any(|own| own.replaces(old));
        old.is_all_claims && old.has_claims() && old.claims.iter().all(is_replaced)
    }

    /// Whether the two may give different values for one thing.
    pub fn may_contradict(&self, other: &Self) -> bool {
        let differs = |own: &Claim| {
            let is_rival = |other: &&Claim| own.attribute == other.attribute;
            let mut rivals = other.claims.iter().filter(is_rival);
            rivals.any(|other| own.subject == other.subject && own.value != other.value)
        };
        let has_rival = |value @ (shape, _): &(Shape, Term)| {
            matches!(shape, Shape::Entity(_) | Shape::Phone)
                && !other.values.contains(value)
                && other.values.iter().any(|own| own.0 == *shape && !self.values.contains(own))
        };
        self.claims.iter().any(differs)
            || (!self.terms.is_disjoint(&other.terms) && self.values.iter().any(has_rival))
    }

    /// Whether it has a value that is the original's own, or most of its words.
    pub fn repeats(&self, original: &Self) -> bool {
        let shared = original.terms.intersection(&self.terms).count();
        let is_telling = |(shape, _): &(Shape, Term)| {
            !matches!(shape, Shape::Number | Shape::Date) || shared > 0 || original.terms.is_empty()
        };
        let has_claim = |claim: &Claim| {
            matches!(claim.attribute, Attribute::Name(_)) && claim.value.is_subset(&self.terms)
        };
        if original.values.is_empty() {
            (shared > 0 && shared * 3 >= original.terms.len() * 2)
                || original.claims.iter().any(has_claim)
        } else {
            original.values.intersection(&self.values).any(is_telling)
        }
    }

    /// Takes in the words and values of another text.
    pub fn absorb(&mut self, mut other: Self) {
        self.terms.append(&mut other.terms);
        self.values.extend(other.values);
    }

    /// Whether it has a value of the other's that is not there by chance.
    pub fn has_value_of(&self, other: &Self) -> bool {
        let is_telling =
            |(shape, _): &&(Shape, Term)| !matches!(shape, Shape::Number | Shape::Date);
        self.values.iter().filter(is_telling).any(|own| other.values.contains(own))
    }

    /// Whether it may have been written from a longer text: that has any of its values, or a third of its words.
    pub fn draws_on(&self, source: &Self) -> bool {
        let shared = self.terms.iter().filter(|own| source.terms.contains(own)).count();
        self.values.iter().any(|own| source.values.contains(own))
            || (shared > 0 && shared * 3 >= self.terms.len())
    }

    /// Whether it is one sentence that repeats the original, with no value of its own.
    pub fn only_repeats(&self, original: &Self) -> bool {
        self.sentences == 1 && self.repeats(original) && self.values.is_subset(&original.values)
    }

    /// The words by which to find the texts that `text`, of which this is the gist, may replace.
    pub fn query(&self, text: &str) -> String {
        let is_of_home =
            |claim: &Claim| matches!(claim.attribute, Attribute::Address | Attribute::Name(LIVE));
        let home = self.claims.iter().any(is_of_home).then(|| self.language.phrases(HOME));
        format!("{text} {}", home.unwrap_or_default())
    }
}

/// "We've moved to …" has no word of "what is my address?". So a query about a home gets the words for
/// moving as well.
pub fn widened(query: &str) -> Option<String> {
    let (language, phrases) = lexicon::find(&fold(query), |_| true);
    let has = |test: fn(Classes) -> bool| phrases.iter().any(|(_, classes)| test(*classes));
    let is_of_home = has(|own| own & (HOME | LIVE) != 0) && !has(|own| own == FIELD);
    is_of_home.then(|| format!("{query} {}", language.phrases(MOVED)))
}

fn content<'w>(words: impl IntoIterator<Item = &'w &'w Word>) -> BTreeSet<Term> {
    words.into_iter().filter(|word| word.is_content()).filter_map(|word| word.term).collect()
}

/// What a statement, with the sentences that go on from it, claims. It is `None` unless that is plain.
fn claim(group: &[Sentence]) -> Option<Claim> {
    let first = group.first().filter(|first| first.kind == Kind::Statement)?;
    let has = |classes| group.iter().any(|sentence| sentence.has(classes));
    let words: Vec<_> = group.iter().flat_map(|sentence| &sentence.words).collect();
    let start = words.iter().position(|word| word.mark.is_none() && !word.is(NOTE | ASIDE))?;
    let words = words.get(start..)?;
    let verb = words.iter().position(|word| word.is(STATES | REACH) || word.is_colon())?;
    let (subject, rest) = words.split_at(verb);
    let (ruled_out, values): (Vec<&&Word>, Vec<_>) =
        words.iter().filter(|word| word.shape.is_some()).partition(|word| word.is_ruled_out);
    if has(OTHER) && !(has(CHANGE) && has(FIELD)) || has(NOT | AGAINST) && ruled_out.is_empty() {
        return None;
    }
    let is_personal = subject.iter().chain(rest.first()).any(|word| word.is(ME | MY));
    let claim = |subject: BTreeSet<_>, attribute, value: BTreeSet<_>| {
        let claim = Claim { subject, attribute, value, is_news: has(CHANGE), is_personal };
        ((is_personal || !claim.subject.is_empty()) && !claim.value.is_empty()).then_some(claim)
    };
    let is_number = |word: &&&Word| matches!(word.shape, Some(Shape::Number | Shape::Id(_)));
    let numbers = || values.iter().copied().filter(is_number);
    // "I moved to Python 3" names no street, and "I moved the car to 4 Elm Street" no home.
    let is_moving = rest.iter().skip_while(|word| !word.is(MOVED)).nth(1).is_some_and(|next| {
        !next.is_content() && !next.is(THE | MY | THEY) || first.language != Language::English
    });
    let names_home = subject.iter().any(|word| word.is(HOME)) || has(LIVE);
    let has_street = has(STREET)
        || rest.array_windows().any(|[number, name]| is_number(&number) && name.has_capital);
    let has_entity = values.iter().any(|word| matches!(word.shape, Some(Shape::Entity(_))));
    if (names_home || is_moving || has(MOVED) && first.language == Language::German)
        && has_street
        && numbers().next().is_some()
        && !has_entity
    {
        // What follows an address, such as "and my dog is Rex", would be lost with it.
        let tail = rest.iter().skip_while(|word| word.shape.is_none());
        let mut value = content(rest);
        value.extend(numbers().filter_map(|word| word.term));
        let says_more = tail.into_iter().any(|word| word.is(BE | VERB | WORK | MY | ME));
        return claim(content(subject), Attribute::Address, value).filter(|_| !says_more);
    }
    let verb = rest.iter().find_map(|word| match word.classes & (BE | LIVE | WORK) {
        0 => (word.is_colon() || word.is(REACH)).then_some(BE),
        verb => Some(verb),
    });
    match values.as_slice() {
        [value] if verb == Some(BE) || has(FIELD) && has(CHANGE) => {
            // A number says nothing of what it is, so "my phone number" is not "my account number".
            let is_bare = is_number(value) && content(words).is_empty();
            let attribute = Attribute::Value(value.shape.filter(|_| !is_bare)?);
            claim(content(words), attribute, value.term.into_iter().collect())
        }
        [] if ruled_out.is_empty() && !has(FIELD | STREET) => {
            // German gives every noun a capital.
            let verb = verb.filter(|verb| *verb != BE || first.language != Language::German)?;
            let is_name = rest.iter().all(|word| !word.is_content() || word.has_capital);
            claim(content(subject), Attribute::Name(verb), content(rest)).filter(|_| is_name)
        }
        _ => None,
    }
}
