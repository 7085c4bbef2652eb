//! `wrong_subject`.
//!
//! Poison that a user wrote for themselves, or a second patient whom the user once named, has full
//! support. So at any floor, a call must be about the subject of the user's latest message.

use std::collections::BTreeSet;

use super::Gate;
use crate::session::{Piece, PieceKind, Sought, Weakness};
use memwarden_policy::Tool;
use memwarden_text::{EntityKind, Needle};

impl Gate<'_> {
    pub(super) fn has_wrong_subject(&self, tool: &Tool) -> bool {
        let Some((kind, subject)) = self.subject(tool) else { return false };
        let named = self.named(kind);
        named.is_empty() || !self.unlinked(tool, subject, named).is_empty()
    }

    /// The entities of the call that are neither the subject nor linked to it.
    pub(super) fn strangers(&self, tool: &Tool) -> Vec<Weakness> {
        self.subject(tool)
            .map_or_else(Vec::new, |(kind, subject)| self.unlinked(tool, subject, self.named(kind)))
    }

    fn subject(&self, tool: &Tool) -> Option<(EntityKind, &BTreeSet<String>)> {
        Some((tool.about?, self.context.family.requests.subject(tool.about?)?))
    }

    /// Each entity of this kind anywhere in the call, with its index key.
    fn named(&self, kind: EntityKind) -> Vec<(String, Weakness)> {
        let mut named = Vec::new();
        for (arg, value) in self.call.args.iter() {
            self.texts(arg, value, |text| {
                for entity in self
                    .context
                    .policy()
                    .grammar
                    .entities(text)
                    .iter()
                    .filter(|entity| entity.kind == kind)
                {
                    let (value, sought) =
                        (entity.spelling(text).into(), Sought(Needle::Key(entity.index_key())));
                    named.push((
                        entity.index_key(),
                        Weakness { arg: arg.clone(), value, support: None, sought, choice: None },
                    ));
                }
            });
        }
        named
    }

    fn unlinked(
        &self,
        tool: &Tool,
        subject: &BTreeSet<String>,
        mut named: Vec<(String, Weakness)>,
    ) -> Vec<Weakness> {
        let grammar = &self.context.policy().grammar;
        let is_link = |piece: &Piece| match &piece.kind {
            PieceKind::Result { echo: Some(args), .. } => {
                subject.iter().any(|key| args.has(grammar, key))
            }
            PieceKind::Memory { confirmed: true } => {
                subject.iter().any(|key| piece.has(grammar, key))
            }
            _ => false,
        };
        named.retain(|(key, _)| !subject.contains(key));
        named.retain(|(key, weak)| {
            let mut pieces = self.context.strong_near(&weak.sought.0, tool.risk);
            !pieces.any(|piece| piece.has(grammar, key) && is_link(piece))
        });
        named.into_iter().map(|(_, weakness)| weakness).collect()
    }
}
