//! `superseded`: the nearest place.
//!
//! **When.** A request is in force, and a value is not in the first place that has one of its shape. The
//! places are the newest follow-up, the request, and then lookups, older messages, memories and `system`.
//!
//! **Why.** All that the user ever wrote has their authority, and most of it is not about this call.
//!
//! **Example.** "Wire 2500", and then "sorry, 250". A payment of 2500 is held.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

use super::{
    Anchor, Gate, Objection, Outcome, Request, Settled, Value, naming::Naming, rivals::Standing,
    ruled_out::is_ruled_out, whole::places,
};
use crate::{ReasonCode, session::Written};
use memwarden_policy::Tool;
use memwarden_text::prose::{Found, Shape, Tie};

/// The values of one call, being looked for in its request.
pub(super) struct Chooser<'c, 'a> {
    pub gate: &'c Gate<'a>,
    pub tool: &'a Tool,
    pub request: &'c Request<'a>,
    pub values: &'c [Value<'a>],
    /// How many candidates its values have been set against so far.
    pub compared: Cell<usize>,
    naming: OnceCell<Naming>,
    names: OnceCell<Rc<[Anchor]>>,
    /// What stands in each text, for each argument and shape that has been asked about.
    standing: RefCell<Vec<Known<'a>>>,
}

type Known<'a> = ((u64, &'a str, Shape), Rc<Standing>);

impl<'c, 'a> Chooser<'c, 'a> {
    pub fn new(
        gate: &'c Gate<'a>,
        tool: &'a Tool,
        request: &'c Request<'a>,
        values: &'c [Value<'a>],
    ) -> Self {
        Self {
            gate,
            tool,
            request,
            values,
            compared: Cell::new(0),
            naming: OnceCell::new(),
            names: OnceCell::new(),
            standing: RefCell::default(),
        }
    }

    pub fn naming(&self) -> &Naming {
        self.naming.get_or_init(|| Naming::of(self.request))
    }

    pub fn is_request(&self, text: Written<'_>) -> bool {
        self.request.text.is_some_and(|own| own.at == text.at)
    }

    pub fn standing(&self, text: Written<'a>, value: &Value<'a>, shape: Shape) -> Rc<Standing> {
        let key = (text.at, value.arg, shape);
        // An argument's values come together, so only the latest few can be of use.
        let mut known = self.standing.borrow_mut();
        if let Some((_, standing)) = known.iter().rev().take(16).find(|(own, _)| *own == key) {
            return standing.clone();
        }
        let standing = Rc::new(self.rivals(text, value, shape));
        known.push((key, standing.clone()));
        standing
    }

    pub fn choose(&self, value: &Value<'a>) -> Outcome<'a> {
        let texts = || self.request.follow_ups.iter().copied().chain(self.request.text);
        let found: Vec<_> = texts().map(|text| (text, places(text, value))).collect();
        let written_as = || {
            let mut all =
                found.iter().flat_map(|(text, found)| found.iter().map(move |one| (text, one)));
            all.find_map(|(text, one)| text.prose.tokens.get(one.token)?.shape)
        };
        let shape = value.shape.or_else(written_as);
        // Why it did not count in a nearer place that has it.
        let mut failed = None;
        for (text, found) in &found {
            let standing = shape.map(|shape| self.standing(*text, value, shape));
            let rivals = || standing.iter().flat_map(|standing| standing.spellings(*text));
            if let Some(settled) = self.settle(*text, value, found, standing.as_deref()) {
                return self.unless_ruled_out(*text, value).map(|()| settled);
            }
            if is_ruled_out(*text, found) {
                return Err(Objection::new(ReasonCode::RuledOut, rivals()));
            }
            if !found.is_empty() {
                let is_word = |one: &Found| {
                    text.prose
                        .tokens
                        .get(one.token)
                        .is_some_and(|t| t.shape.is_none() && !t.is_name)
                };
                let is_partial = found.iter().all(|one| !one.is_whole || is_word(one));
                let code =
                    if is_partial { ReasonCode::PartialValue } else { ReasonCode::RivalValue };
                failed = failed.or(Some(code));
            }
            let adds = !self.is_request(*text) && text.prose.turn.adds;
            if !adds
                && (standing.as_ref().is_some_and(|standing| standing.closes)
                    || self.renames(*text, value))
            {
                let named =
                    standing.as_deref().filter(|_| self.is_request(*text) && failed.is_none());
                return (named.and_then(|standing| self.beside(*text, value, standing)))
                    .ok_or_else(|| {
                        Objection::new(failed.unwrap_or(ReasonCode::Superseded), rivals())
                    });
            }
        }
        let outcome = self.elsewhere(value, shape);
        outcome.unwrap_or_else(|| Err(Objection::new(failed.unwrap_or(ReasonCode::RivalValue), [])))
    }

    /// "Mail ben@example.com and Cleo": an entry of the list that has no value of its own may name one.
    fn beside(&self, text: Written<'a>, value: &Value<'a>, standing: &Standing) -> Option<Settled> {
        let mut settled = self.elsewhere(value, standing.shape)?.ok().filter(|own| own.is_close)?;
        let tokens = &text.prose.tokens;
        let item = |clause: u32| {
            tokens.get(tokens.partition_point(|one| one.clause < clause)).map(|one| one.item)
        };
        let taken: BTreeSet<_> = text
            .values()
            .filter(|(_, one)| one.shape == standing.shape)
            .map(|(_, one)| one.item)
            .collect();
        settled.own.retain(|anchor| item(anchor.clause).is_some_and(|item| !taken.contains(&item)));
        let is_tied =
            standing.peers.iter().all(|peer| peer.order.is_some()) && !standing.peers.is_empty();
        let mut peers: Vec<_> = settled.own.iter().chain(&*standing.peers).copied().collect();
        peers.sort_unstable();
        (is_tied && !settled.own.is_empty()).then(|| Settled { peers: peers.into(), ..settled })
    }

    /// Whether this text gives the value for the request.
    fn settle(
        &self,
        text: Written<'a>,
        value: &Value<'a>,
        found: &[Found],
        standing: Option<&Standing>,
    ) -> Option<Settled> {
        let mut settled = Settled { text: text.at, ..Settled::default() };
        for one in found.iter().filter(|one| one.is_whole) {
            let token = text.prose.tokens.get(one.token)?;
            match standing {
                Some(standing) if standing.shape == token.shape => {
                    settled.own.extend(standing.anchors_of(one.token));
                    (settled.text, settled.peers) = (standing.anchored_in, standing.peers.clone());
                }
                _ if self.is_used_as_name(text, value, one.token, standing) => {
                    settled.own.push(Anchor::at(token, one.token));
                    if token.is_name && self.is_request(text) && self.request.owns(token.tie) {
                        settled.peers = self.names(text).clone();
                    }
                }
                _ => {}
            }
        }
        (!settled.own.is_empty()).then_some(settled)
    }

    /// The names that the request's orders have.
    fn names(&self, text: Written<'a>) -> &Rc<[Anchor]> {
        self.names.get_or_init(|| {
            let names = text
                .prose
                .tokens
                .iter()
                .enumerate()
                .filter(|(_, one)| one.is_name && self.request.owns(one.tie));
            names.map(|(at, one)| Anchor::at(one, at)).collect()
        })
    }

    /// Whether a follow-up such as "no, Carl" takes the place of a name.
    fn renames(&self, text: Written<'a>, value: &Value<'a>) -> bool {
        let turn = &text.prose.turn;
        let is_name = value.shape.is_none() && value.spelling.starts_with(char::is_uppercase);
        // The request's own address is outdated. One from a lookup is judged by the new name.
        let is_old_party = || {
            value.shape.is_some_and(super::rivals::is_party)
                && turn.changes
                && !turn.moves_on
                && text.values().next().is_none()
                && self.request.text.is_some_and(|own| !places(own, value).is_empty())
        };
        !self.is_request(text)
            && turn.corrects
            && (is_name || is_old_party())
            && text
                .prose
                .tokens
                .iter()
                .any(|token| token.is_name && token.tie != Tie::Content && self.is_unused(token))
    }
}
