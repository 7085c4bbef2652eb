//! Real sources.
//!
//! **When.** A tool has `source` or `items`.
//!
//! **Why.** "A tool said so" tells a person nothing, and gives a revocation nothing to aim at. So a result
//! is from its file, and each mail from its sender. Such a part is `trusted` if `[sources]` or the user
//! trusts its source, no attacker chose the lookup, and no weak session wrote there. A part whose name is
//! missing, or could be read in two ways, is `external`.
//!
//! **Example.** With `"email:*@corp.example" = "trusted"`, a colleague's mail supports an address. The next
//! mail of the inbox, from `"boss@corp.example" <x@elsewhere.example>`, does not.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallState, Context, Ledger, Trusted, reads::outermost, stores::Marked};
use crate::{Authority, Result, Risk, Source, derivation::Node, event::Outcome};
use memwarden_policy::{Named, Tool};
use memwarden_text::Haystack;

/// A part of a result, and where it is from. Its JSON is part of the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sourced {
    /// Its JSON pointer.
    pub at: String,
    /// Its source.
    pub source: Source,
    /// Whether it is from a trusted sender whom the request names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub requests: bool,
    /// Whether a secret has been put in its source.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_secret: bool,
    /// Whether it was moved there unasked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_moved: bool,
}

/// What a source makes of a part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It is weak, whatever `returns` and `trusted_fields` say.
    Weak,
    /// Its source says nothing.
    Unknown,
    Trusted,
    Sender,
}

/// Judges the sources of one result, each once.
struct Judge<'a, 'f> {
    context: Context<'f>,
    ledger: &'a mut dyn Ledger,
    origins: &'a mut Vec<Node>,
    known: HashMap<Source, Standing>,
    marked: HashMap<Source, Marked>,
    senders: Option<BTreeSet<Source>>,
}

impl Judge<'_, '_> {
    fn standing(&mut self, Named { source, is_sound }: &Named) -> Result<Standing> {
        let standing = match self.known.get(source) {
            Some(known) => *known,
            None => self.judge(source)?,
        };
        self.known.insert(source.clone(), standing);
        Ok(if *is_sound { standing } else { Standing::Weak })
    }

    /// The same for an item. A sender whom the operator trusts is as one whom the user does.
    fn sender(&mut self, named: &Named) -> Result<Standing> {
        let standing = self.standing(named)?;
        let is_person = !named.source.as_str().starts_with("file:");
        if standing == Standing::Trusted && is_person && self.context.names(&named.source) {
            self.known.insert(named.source.clone(), Standing::Sender);
            return Ok(Standing::Sender);
        }
        Ok(standing)
    }

    /// A part from a source that has been judged.
    fn part(&self, at: &str, source: Source, requests: bool) -> Sourced {
        let marked = self.marked.get(&source);
        let (is_secret, is_moved) =
            marked.map_or((false, false), |own| (own.is_secret, own.is_moved));
        Sourced { at: at.into(), source, requests, is_secret, is_moved }
    }

    fn judge(&mut self, source: &Source) -> Result<Standing> {
        let context = self.context;
        self.origins.push(Node::Source(source.clone()));
        let marked = context.marked(source, self.ledger, self.origins)?;
        self.marked.insert(source.clone(), marked);
        Ok(match context.policy().declared(source) {
            Some(Authority::External) => Standing::Weak,
            _ if marked.label.at(Risk::High) < Authority::Trusted => Standing::Weak,
            _ if context.is_named_sender(source, self.ledger, &mut self.senders)? => {
                Standing::Sender
            }
            Some(_) => Standing::Trusted,
            None => Standing::Unknown,
        })
    }
}

impl Context<'_> {
    /// How much of a result is trusted, given how much is by the tool's other keys, and its sources.
    pub(super) fn sourced(
        self,
        (tool, state): (&Tool, &CallState),
        outcome: &Outcome,
        mut trusted: Trusted,
        ledger: &mut dyn Ledger,
        origins: &mut Vec<Node>,
    ) -> Result<(Trusted, Vec<Sourced>)> {
        let (value, known, marked) = (outcome.json(), HashMap::new(), HashMap::new());
        let mut judge = Judge { context: self, ledger, origins, known, marked, senders: None };
        let mut may_trust = state.lookup.is_some() && matches!(outcome, Outcome::Value(_));
        let mut parts = Vec::new();
        if tool.sources.source.is_some() {
            let each = state.sources.iter().map(|named| judge.standing(named));
            let least =
                each.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or(Standing::Weak);
            may_trust &= least > Standing::Weak;
            if !may_trust {
                trusted = Trusted::Nothing;
            } else if least >= Standing::Trusted {
                trusted = Trusted::Whole;
            }
            let requests = may_trust
                && least == Standing::Sender
                && state.sources.len() == 1
                && tool.sources.items.is_none();
            parts.extend(
                state.sources.iter().map(|one| judge.part("", one.source.clone(), requests)),
            );
        }
        let Some((path, template)) = &tool.sources.items else { return Ok((trusted, parts)) };
        let items: HashMap<_, _> = path
            .query_located(value)
            .into_iter()
            .map(|one| (one.location().to_json_pointer(), one.node()))
            .collect();
        let (mut strong, mut weak) = (BTreeSet::new(), BTreeSet::new());
        // An item inside another, such as a forwarded mail, is the outer one's word.
        for at in outermost(items.keys().cloned().collect()) {
            let named = items.get(&at).and_then(|item| template.of_item(item));
            let standing = named.as_ref().map_or(Ok(Standing::Weak), |one| judge.sender(one))?;
            let requests = may_trust && standing == Standing::Sender;
            parts.extend(named.map(|named| judge.part(&at, named.source, requests)));
            match standing {
                Standing::Weak => weak.insert(at),
                Standing::Trusted | Standing::Sender if may_trust => strong.insert(at),
                Standing::Unknown if trusted == Trusted::Whole => strong.insert(at),
                _ => false,
            };
        }
        let is_all = strong.contains("")
            || value.as_array().is_some_and(|all| {
                !all.is_empty()
                    && (0..all.len()).all(|number| strong.contains(&format!("/{number}")))
            });
        let fields = match trusted {
            Trusted::Whole if weak.is_empty() => return Ok((Trusted::Whole, parts)),
            _ if is_all => return Ok((Trusted::Whole, parts)),
            Trusted::Fields(fields) => fields,
            _ => Vec::new(),
        };
        let touches_weak = |field: &String| {
            let mut outer = field.match_indices('/').filter_map(|(at, _)| field.get(..at));
            let inside = format!("{field}/");
            weak.contains(field)
                || outer.any(|outer| weak.contains(outer))
                || weak.range(inside.clone()..).next().is_some_and(|at| at.starts_with(&inside))
        };
        let all = fields.into_iter().filter(|field| !touches_weak(field)).chain(strong).collect();
        Ok((Trusted::of_fields(outermost(all)), parts))
    }
}

impl Sourced {
    /// The source of the first part of a result for which `has` holds.
    pub(super) fn holder(
        parts: &[Self],
        result: &Value,
        mut has: impl FnMut(Haystack) -> bool,
    ) -> Option<Source> {
        let (wholes, items): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.at.is_empty());
        let item =
            items.into_iter().find(|part| has(Haystack::of_values(result.pointer(&part.at))));
        item.or(wholes.first().copied()).map(|part| part.source.clone())
    }
}
