//! An index of a family's strong evidence, so that a decision never walks all of it.
//!
//! Each shelf is filled when a call first needs it, and then only with the pieces that are new. The
//! index only narrows a search: whoever uses it still looks at each piece that it gives.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use super::{Context, Family, Piece, PieceKind};
use memwarden_text::{
    Needle, Shelf,
    prose::{Shape, Term},
};

/// A larger piece has an index of its own, which is not copied here. A session has room for few.
const LARGE: usize = 64 << 10;

#[derive(Debug, Default)]
pub(super) struct Index(Mutex<Vec<Filed>>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum By {
    Value(Shelf),
    /// The shapes of a text's values, or the tool that gave a result.
    Shape,
}

#[derive(Debug)]
struct Filed {
    by: By,
    /// How many of the family's pieces have been filed.
    pieces: usize,
    /// The numbers of the pieces with each mark, in order.
    marks: HashMap<Term, Vec<usize>>,
    large: Vec<usize>,
}

impl Filed {
    fn catch_up(&mut self, family: &Family) {
        for (number, piece) in family.pieces.iter().enumerate().skip(self.pieces) {
            let Some(strong) = &piece.strong else { continue };
            let mut file = |mark| {
                let pieces = self.marks.entry(mark).or_default();
                if pieces.last() != Some(&number) {
                    pieces.push(number);
                }
            };
            match (self.by, &piece.kind) {
                (By::Value(_), _) if strong.size() > LARGE => self.large.push(number),
                (By::Value(shelf), _) => strong.marks(shelf, &family.policy.grammar, file),
                (By::Shape, PieceKind::Result { .. }) => file(Term::exact(None::<Shape>)),
                (By::Shape, PieceKind::Reply | PieceKind::Links) => {}
                (By::Shape, _) => {
                    let tokens = piece.written(&family.policy).into_iter().flat_map(|w| w.values());
                    tokens.for_each(|(_, token)| file(Term::exact(token.shape)));
                }
            }
        }
        self.pieces = family.pieces.len();
    }

    /// The last piece before `below` that may have this mark.
    fn last(&self, mark: &Term, below: usize) -> Option<usize> {
        let last = |all: &Vec<usize>| {
            all.get(all.partition_point(|n| *n < below).checked_sub(1)?).copied()
        };
        self.marks.get(mark).and_then(last).max(last(&self.large))
    }
}

impl Family {
    fn last_filed(&self, marks: &[(By, Term)], below: usize) -> Option<usize> {
        let mut shelves = self.index.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut last = None;
        for (by, mark) in marks {
            if !shelves.iter().any(|shelf| shelf.by == *by) {
                shelves.push(Filed {
                    by: *by,
                    pieces: 0,
                    marks: HashMap::new(),
                    large: Vec::new(),
                });
            }
            let shelf = shelves.iter_mut().find(|shelf| shelf.by == *by)?;
            shelf.catch_up(self);
            last = last.max(shelf.last(mark, below));
        }
        last
    }
}

impl<'f> Context<'f> {
    /// The session's pieces that may have any of these marks, the latest first.
    fn filed(self, marks: Vec<(By, Term)>) -> impl Iterator<Item = &'f Piece> {
        let mut below = usize::MAX;
        let numbers = std::iter::from_fn(move || {
            below = self.family.last_filed(&marks, below)?;
            Some(below)
        });
        numbers.filter_map(move |number| self.own(number))
    }

    /// The piece with this number, if it is among the session's strong evidence.
    pub(super) fn own(self, number: usize) -> Option<&'f Piece> {
        let piece = self.family.pieces.get(number)?;
        let mut sessions = self.family.inheritance(self.session);
        let has = sessions.any(|(session, until)| {
            // What a session was opened with comes first, in any order.
            let kept = session.strong.partition_point(|(at, _)| *at <= session.opened_at);
            let (kept, read) = session.strong.split_at(kept);
            kept.iter().any(|(_, own)| *own == number)
                || (piece.at < until && read.binary_search(&(piece.at, number)).is_ok())
        });
        has.then_some(piece)
    }

    /// The pieces that may have a value, of any authority, the latest first.
    pub(crate) fn near(self, needle: &Needle) -> impl Iterator<Item = &'f Piece> + use<'f> {
        self.filed(
            needle.probes().into_iter().map(|(shelf, mark)| (By::Value(shelf), mark)).collect(),
        )
    }

    /// The texts that have a value of this shape or, with no shape, the trusted results. The latest comes first.
    pub(crate) fn with_shape(self, shape: Option<Shape>) -> impl Iterator<Item = &'f Piece> {
        self.filed(vec![(By::Shape, Term::exact(shape))]).filter(|piece| piece.strong.is_some())
    }
}
