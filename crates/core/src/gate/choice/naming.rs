//! The words by which a request names what it is for, and which of several descriptions they fit best.

use std::cmp::Reverse;

use super::{Anchor, Request, rivals::is_party};
use crate::session::{Age, Written};
use memwarden_text::prose::{Order, Role, Shape, Stance, Term, Tie, Token, terms};

/// How near to the order a word stands, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ring {
    /// It is what the order acts on, in this clause, with this weight.
    Object(Anchor, u32),
    /// It is what the order is about.
    Topic,
    Statement,
    /// The order may point back to it.
    Earlier,
}

#[derive(Default)]
pub(super) struct Naming {
    words: Vec<(Term, Ring)>,
    /// The first order's own clause.
    anchor: Option<Anchor>,
    /// The orders have a word for what they act on.
    pub has_words: bool,
    /// One of those words is a name.
    pub has_name: bool,
    /// One of them says who gets something.
    pub has_party: bool,
    /// One of them is a name, or follows "to".
    pub has_target: bool,
    /// The orders point back, or name nothing.
    pub looks_back: bool,
    pub is_for_all: bool,
}

/// A value, with the words that describe it.
#[derive(Default)]
pub(super) struct Candidate {
    /// Which value it is.
    pub term: Option<Term>,
    /// A word counts as often as it is here.
    pub words: Vec<Term>,
    /// The words around it, sorted, each with whether it may be a name.
    pub subject: Vec<(Term, bool)>,
    /// It is from a lookup for this request.
    pub is_fresh: bool,
    /// It is from the message before the request.
    pub is_previous: bool,
    pub age: Age,
    /// Its text says that something is new or has changed.
    pub changes: bool,
}

/// The candidates that one clause of the request names.
pub(super) struct Round {
    pub anchor: Anchor,
    /// The numbers of those that it fits best, and of the rest.
    pub best: Vec<usize>,
    pub rest: Vec<usize>,
    /// It names them as what it acts on.
    pub is_close: bool,
}

impl Candidate {
    pub fn new(term: Option<Term>, words: Vec<Term>) -> Self {
        Self { term, words, ..Self::default() }
    }
}

fn names(token: &Token) -> Option<Term> {
    token.term.filter(|_| !matches!(token.shape, Some(Shape::Amount | Shape::Date)))
}

/// The words of these tokens, and those inside the value at the token `own`.
pub(super) fn words_of<'t>(
    text: Written<'_>,
    tokens: impl Iterator<Item = &'t Token>,
    own: usize,
) -> Vec<Term> {
    let mut words: Vec<_> = tokens.filter_map(names).collect();
    let spelling = text.spelling(own);
    terms(spelling.split_once('@').map_or(spelling, |(mailbox, _)| mailbox), &mut words);
    words.sort_unstable();
    words.dedup();
    words
}

/// A [`Candidate::subject`]. A sentence's first word has a capital whether or not it is a name.
pub(super) fn subject_of(tokens: &[Token]) -> Vec<(Term, bool)> {
    let words = tokens.iter().enumerate().filter(|(_, token)| token.is_content());
    let mut words: Vec<_> =
        words.filter_map(|(at, token)| Some((token.term?, token.is_name || at == 0))).collect();
    words.sort_unstable();
    words
}

impl Naming {
    pub fn of(request: &Request<'_>) -> Self {
        let has_party = request.text.is_some_and(|text| {
            let mut own = (0..).zip(&text.prose.tokens).filter(|(_, one)| request.owns(one.tie));
            own.any(|(at, one)| one.role != Role::Topic && text.prose.is_party(at))
        });
        // In "pay my brother what I owe him", "him" is the brother.
        let looks_back =
            |order: &Order| order.refers_back || (order.refers_to_person && !has_party);
        let first = request.orders().zip(&request.orders).next();
        let mut naming = Self {
            has_party,
            looks_back: request.orders.is_empty() || request.orders().any(looks_back),
            is_for_all: request.orders().any(|order| order.is_for_all),
            anchor: first.map(|(order, number)| Anchor {
                clause: order.clause,
                token: 0,
                order: Some(*number),
            }),
            ..Self::default()
        };
        for token in request.text.iter().flat_map(|text| &text.prose.tokens) {
            let Some(term) = names(token).filter(|_| token.stance != Stance::Forbidden) else {
                continue;
            };
            let is_own =
                request.owns(token.tie) || (request.orders.is_empty() && token.tie == Tie::Free);
            match token.tie {
                _ if is_own && token.role != Role::Topic => naming.add_object(term, token),
                _ if is_own => naming.words.push((term, Ring::Topic)),
                Tie::Free => naming.words.push((term, Ring::Statement)),
                Tie::Content => {}
                Tie::Order(_) | Tie::Other
                    if Some(token.clause) < naming.anchor.map(|own| own.clause) =>
                {
                    naming.words.push((term, Ring::Earlier));
                }
                Tie::Order(_) | Tie::Other => {}
            }
        }
        // An answer to "which Nora?" says more than the request did.
        for text in request.follow_ups.iter().filter(|text| !text.prose.turn.moves_on) {
            let tokens =
                text.prose.tokens.iter().filter(|t| t.tie == Tie::Free && t.stance == Stance::None);
            let anchor = naming.anchor.unwrap_or(Anchor { clause: 0, token: 0, order: None });
            naming
                .words
                .extend(tokens.filter_map(names).map(|term| (term, Ring::Object(anchor, 3))));
        }
        // An order with its own party and its own words to pass on leaves nothing to look back for.
        let tokens = || request.text.iter().flat_map(|text| &text.prose.tokens);
        let is_whole = tokens().any(|token| token.tie == Tie::Content)
            && tokens().any(|token| request.owns(token.tie) && token.shape.is_some_and(is_party));
        naming.looks_back |= !naming.has_words && !is_whole;
        if naming.looks_back {
            let previous = request.previous.iter().flat_map(|text| &text.prose.tokens);
            let previous =
                previous.filter(|token| token.stance != Stance::Forbidden).filter_map(names);
            naming.words.extend(previous.map(|term| (term, Ring::Earlier)));
        }
        naming.words.sort_unstable();
        naming.words.dedup();
        naming
    }

    fn add_object(&mut self, term: Term, token: &Token) {
        let is_word = token.is_content() && token.role != Role::From;
        let is_target = token.is_name || token.role == Role::To;
        self.has_words |= is_word;
        self.has_name |= is_word && token.is_name;
        self.has_target |= is_target && token.role != Role::From;
        let weight = if is_target || token.shape.is_some() { 2 } else { 1 };
        self.words.push((term, Ring::Object(Anchor::at(token, 0), weight)));
    }

    /// Whether the request has this word anywhere that counts.
    fn rings(&self, term: Term) -> impl Iterator<Item = Ring> {
        let rest = self.words.iter().skip(self.words.partition_point(|(own, _)| *own < term));
        rest.take_while(move |(own, _)| *own == term).take(32).map(|(_, ring)| *ring)
    }

    /// The same as [`Self::contest`], by the orders' own words alone.
    pub fn contest_closely(&self, candidates: &[Candidate]) -> Vec<Round> {
        self.rounds(candidates, Ring::Topic)
    }

    /// For each clause of the request that names any of the candidates, which it fits best. If none does,
    /// the words further out make one round.
    pub fn contest(&self, candidates: &[Candidate], is_party: bool) -> Vec<Round> {
        self.rounds(
            candidates,
            if is_party && !self.looks_back { Ring::Statement } else { Ring::Earlier },
        )
    }

    fn rounds(&self, candidates: &[Candidate], furthest: Ring) -> Vec<Round> {
        let (mut close, mut far) = (Vec::new(), Vec::new());
        for (number, candidate) in candidates.iter().enumerate() {
            let (mut objects, mut wider) = (Vec::new(), [0_u32; 3]);
            let [topic, statement, earlier] = &mut wider;
            for ring in candidate
                .words
                .iter()
                .flat_map(|word| self.rings(*word))
                .filter(|ring| *ring <= furthest)
            {
                match ring {
                    Ring::Object(anchor, weight) => objects.push((anchor, weight)),
                    Ring::Topic => *topic += 1,
                    Ring::Statement => *statement += 1,
                    Ring::Earlier => *earlier += 1,
                }
            }
            // A message has all its own words, which says nothing of which value is meant.
            if candidate.is_previous {
                *earlier = u32::from(self.looks_back);
            }
            objects.sort_unstable();
            for clause in objects.chunk_by(|a, b| a.0 == b.0) {
                let weight: u32 = clause.iter().map(|(_, weight)| weight).sum();
                close.extend(clause.first().map(|(anchor, _)| {
                    (*anchor, Reverse((candidate.is_fresh, weight, wider)), number)
                }));
            }
            if wider != [0; 3] {
                let anchor = self.anchor.unwrap_or(Anchor { clause: 0, token: 0, order: None });
                far.push((anchor, Reverse((candidate.is_fresh, 0, wider)), number));
            }
        }
        let is_close = !close.is_empty();
        let mut entries = if is_close { close } else { far };
        entries.sort_unstable();
        let round = |entries: &[(Anchor, _, usize)]| {
            let (anchor, top, _) = entries.first()?;
            let (best, rest) =
                entries.split_at(entries.partition_point(|(_, score, _)| score == top));
            let numbers = |part: &[(Anchor, _, usize)]| part.iter().map(|entry| entry.2).collect();
            Some(Round { anchor: *anchor, best: numbers(best), rest: numbers(rest), is_close })
        };
        entries.chunk_by(|a, b| a.0 == b.0).filter_map(round).collect()
    }
}
