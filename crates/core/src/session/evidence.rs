//! Evidence, and the support that it gives to values.

use std::sync::{Arc, OnceLock};

use super::{Context, Session};
use crate::{Authority, Label, Risk, Source, derivation::Node};
use memwarden_text::{Grammar, Haystack, Needle, Wanted};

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
    pub whole: OnceLock<Haystack>,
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

    /// The links of each page that the session has fetched.
    pub(crate) fn links(self) -> impl Iterator<Item = &'f Haystack> {
        let pieces = self.pieces(|session| &session.strong).map(|(_, piece)| piece);
        pieces
            .filter(|piece| matches!(piece.kind, PieceKind::Links))
            .filter_map(|piece| piece.strong.as_ref())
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
        let policy = self.policy();
        let counts_all = counting == Counting::All;
        let floor = if counts_all { self.floor().at(risk) } else { Authority::External };
        let mut support = vec![floor; needles.len()];
        let mut short = if floor < enough { needles.len() } else { 0 };
        let wanted = Wanted::new(needles);
        let (mut held, mut echoed, mut witnesses) =
            (Vec::new(), Vec::new(), Vec::<Vec<usize>>::new());
        for piece in self.strong_pieces(risk) {
            if short == 0 {
                break;
            }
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
                    short -= usize::from(*best < enough && authority >= enough);
                    *best = authority;
                }
            }
        }
        support
    }
}
