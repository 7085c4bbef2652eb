//! Evidence, and the support that it gives to values.

use std::sync::{Arc, OnceLock};

use super::{Context, Session};
use crate::{Authority, Label, Policy, Risk, Source, Timestamp, derivation::Node};
use memwarden_text::{
    Grammar, Haystack, Needle, Wanted,
    prose::{Author, Prose, Records, Token},
};

/// Up to this many values are each looked up in the index. More share one pass over the evidence.
const FEW: usize = 64;

/// One thing that a session read.
#[derive(Debug)]
pub(crate) struct Piece {
    /// The place in the journal of the entry that brought it.
    pub at: u64,
    pub kind: PieceKind,
    pub origin: Node,
    pub source: Source,
    /// The label of `strong`.
    pub label: Label,
    /// The part of it that was above `external`. Most bytes are weak, and those stay in the store.
    pub strong: Option<Haystack>,
    /// All of it, once it has been loaded to explain a hold.
    pub whole: OnceLock<Box<Haystack>>,
    pub parts: Parts,
}

/// When something was written, and its place in the journal that it was written to.
pub(crate) type Age = (Timestamp, u64);

/// What the rules on choice need of a piece's strong part.
#[derive(Debug)]
pub(crate) struct Parts {
    /// The piece's number in its family.
    pub number: usize,
    pub age: Age,
    /// Of a result.
    pub records: Option<Box<Records>>,
    /// Of a text, once a call has needed it.
    prose: OnceLock<Box<Prose>>,
}

impl Parts {
    pub fn new(number: usize, age: Age) -> Self {
        Self { number, age, records: None, prose: OnceLock::new() }
    }
}

/// A text, as it was read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Written<'f> {
    pub text: &'f Haystack,
    pub prose: &'f Prose,
    /// Its place in the journal.
    pub at: u64,
}

impl<'f> Written<'f> {
    /// Its tokens that have a shape, each with its number.
    pub fn values(self) -> impl Iterator<Item = (usize, &'f Token)> + Clone {
        self.prose.values.iter().filter_map(move |at| Some((*at, self.prose.tokens.get(*at)?)))
    }

    pub fn spelling(self, token: usize) -> &'f str {
        self.prose.spelling(self.text, token)
    }
}

#[derive(Debug)]
pub(crate) enum PieceKind {
    Message,
    Observation,
    /// Text that a model wrote.
    Reply,
    /// A tool's result, with the place of its call, and the call's arguments if any of it is trusted.
    Result {
        call_at: u64,
        echo: Option<Arc<Haystack>>,
    },
    /// The links of a fetched page to its own site. They are weak, but for `same_site`.
    Links,
    Memory {
        confirmed: bool,
    },
}

/// What counts as support.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counting {
    /// The floor, and all evidence.
    All,
    /// Only evidence that no model wrote.
    Evidence,
}

impl Piece {
    /// Its strong part, if that is a text.
    pub fn written(&self, policy: &Policy) -> Option<Written<'_>> {
        let is_text = !matches!(self.kind, PieceKind::Result { .. } | PieceKind::Links);
        let text = self.strong.as_ref().filter(|_| is_text)?;
        let hits = |lower: &str| policy.asking.hits(lower);
        let read = || Box::new(Prose::read(text, &policy.grammar, Author::User, hits));
        Some(Written { text, prose: self.parts.prose.get_or_init(read), at: self.at })
    }

    /// The arguments of the call that gave it. A result never holds what they hold.
    pub fn echo(&self) -> Option<&Haystack> {
        match &self.kind {
            PieceKind::Result { echo, .. } => echo.as_deref(),
            _ => None,
        }
    }

    /// Whether its strong part holds the number or entity with this index key.
    pub fn has(&self, grammar: &Grammar, key: &str) -> bool {
        self.strong.as_ref().is_some_and(|strong| strong.has(grammar, key))
            && !self.echo().is_some_and(|echo| echo.has(grammar, key))
    }
}

impl<'f> Context<'f> {
    /// The pieces in one of each session's lists that this session has, the latest first.
    pub(super) fn pieces(
        self,
        list: impl Fn(&'f Session) -> &'f [(u64, usize)],
    ) -> impl Iterator<Item = (u64, &'f Piece)> {
        self.family.inheritance(self.session).flat_map(move |(session, until)| {
            let had = list(session).iter().rev().skip_while(move |(at, _)| *at >= until);
            had.filter_map(move |(at, piece)| Some((*at, self.family.pieces.get(*piece)?)))
        })
    }

    /// The evidence that is above `external` for a call of this risk.
    pub(crate) fn strong_pieces(self, risk: Risk) -> impl Iterator<Item = &'f Piece> {
        let pieces = self.pieces(|session| &session.strong).map(|(_, piece)| piece);
        pieces.filter(move |piece| piece.label.at(risk) > Authority::External)
    }

    /// Whether a page that the session has fetched links to the address with this index key.
    pub(crate) fn is_linked(self, key: &str) -> bool {
        let mut pages = self.near(&Needle::Key(key.into()));
        pages.any(|page| {
            matches!(page.kind, PieceKind::Links) && page.has(&self.policy().grammar, key)
        })
    }

    /// The evidence that may support a value in a call of this risk, the latest first.
    pub(crate) fn strong_near(
        self,
        needle: &Needle,
        risk: Risk,
    ) -> impl Iterator<Item = &'f Piece> + use<'f> {
        self.near(needle).filter(move |piece| piece.label.at(risk) > Authority::External)
    }

    /// The support of each needle, for a call of this risk. The needles are a [`Needle::set`].
    /// The search ends early once all have `enough`.
    pub(crate) fn support(
        self,
        needles: &[Needle],
        risk: Risk,
        enough: Authority,
        counting: Counting,
    ) -> Vec<Authority> {
        if needles.len() > FEW {
            return self.support_in(needles, self.strong_pieces(risk), risk, enough, counting);
        }
        let alone = |needle: &Needle| {
            let (own, pieces) =
                (Needle::set(std::iter::once(needle)), self.strong_near(needle, risk));
            // A value sorts after its plain form.
            self.support_in(&own, pieces, risk, enough, counting)
                .last()
                .copied()
                .unwrap_or(Authority::External)
        };
        needles.iter().map(alone).collect()
    }

    fn support_in(
        self,
        needles: &[Needle],
        mut pieces: impl Iterator<Item = &'f Piece>,
        risk: Risk,
        enough: Authority,
        counting: Counting,
    ) -> Vec<Authority> {
        let policy = self.policy();
        let counts_all = counting == Counting::All;
        let floor = if counts_all { self.floor().at(risk) } else { Authority::External };
        let mut support = vec![floor; needles.len()];
        // A plain form is only a way to its value, so the search need not go on for it.
        let is_alone =
            matches!(needles, [_, Needle::Typed(typed)] if needles.first() == Some(&typed.plain));
        let mut short = if floor < enough { needles.len() - usize::from(is_alone) } else { 0 };
        let wanted = Wanted::new(needles);
        let (mut held, mut echoed, mut witnesses) =
            (Vec::new(), Vec::new(), Vec::<Vec<usize>>::new());
        while short > 0
            && let Some(piece) = pieces.next()
        {
            let Some(strong) = &piece.strong else { continue };
            if !counts_all && matches!(piece.kind, PieceKind::Reply) {
                continue;
            }
            wanted.find(strong, &policy.grammar, &mut held);
            if held.is_empty() {
                continue;
            }
            if let Some(echo) = piece.echo() {
                wanted.find_echoes(echo, &policy.grammar, &mut echoed);
                held.retain(|needle| echoed.binary_search(needle).is_err());
            }
            let witness = policy.corroborator(&piece.source);
            for needle in &held {
                let mut authority = piece.label.at(risk);
                if let Some(witness) = witness {
                    witnesses.resize(needles.len(), Vec::new());
                    if let Some(others) =
                        witnesses.get_mut(*needle).filter(|others| !others.contains(&witness))
                    {
                        others.push(witness);
                        if others.len() >= policy.quorum {
                            authority = authority.max(Authority::User);
                        }
                    }
                }
                if let Some(best) = support.get_mut(*needle).filter(|best| **best < authority) {
                    let counts = !is_alone || *needle > 0;
                    short -= usize::from(counts && *best < enough && authority >= enough);
                    *best = authority;
                }
            }
        }
        support
    }
}
