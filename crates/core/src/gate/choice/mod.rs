//! No choice: a hijacked model must not pick among the user's own values.
//!
//! Support says that a value is the user's. These rules say whether it is the one that they requested.
//! They apply below the tool's `needs`, and only object. Where the user's words leave a choice that we
//! cannot settle, we ask.

mod granted;
mod left_out;
mod naming;
mod nearest;
mod records;
mod rivals;
mod ruled_out;
mod together;
mod whole;

use std::{borrow::Cow, rc::Rc};

use super::{Gate, kinds::Checked, requested::Request};
use crate::{
    Reason, ReasonCode, Risk,
    session::{Choice, Sought, Weakness},
};
use memwarden_policy::{Argument, Checks, Tool};
use memwarden_text::{
    Needle,
    json::Leaf,
    prose::{Shape, Slot},
};

/// How many rivals are set beside a value.
const SHOWN: usize = 3;

/// A value of a checked argument.
struct Value<'a> {
    arg: &'a str,
    checks: &'a Checks,
    spelling: Cow<'a, str>,
    /// It is a JSON string.
    is_text: bool,
    /// It is all that a high-risk call is told, so the call acts on the whole of it.
    is_sole: bool,
    needle: Needle,
    shape: Option<Shape>,
}

/// The clause of a request that gives or names a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Anchor {
    clause: u32,
    token: usize,
    /// The order that the clause is part of.
    order: Option<u32>,
}

/// Where a value was found to be the one that was requested.
#[derive(Default)]
struct Settled {
    /// The place in the journal of the text that the anchors are in.
    text: u64,
    own: Vec<Anchor>,
    /// The anchors of all the values that the request gives for this argument, in order.
    peers: Rc<[Anchor]>,
    /// The piece and record that it is from, unless it is from the request.
    record: Option<(usize, usize)>,
    /// That piece is a lookup's result.
    is_from_lookup: bool,
    /// The request names that record as what it acts on.
    is_close: bool,
    /// That record is a mail or a message, which has addresses that it is not about.
    is_item: bool,
    /// The request does not name that record, which just has no rival.
    is_unnamed: bool,
}

struct Objection<'a> {
    code: ReasonCode,
    rivals: Vec<&'a str>,
}

impl<'a> Objection<'a> {
    fn new(code: ReasonCode, rivals: impl IntoIterator<Item = &'a str>) -> Self {
        let mut shown = Vec::new();
        for rival in rivals {
            if shown.len() > SHOWN {
                break;
            } else if !shown.contains(&rival) {
                shown.push(rival);
            }
        }
        Self { code, rivals: shown }
    }
}

type Outcome<'a> = Result<Settled, Objection<'a>>;

/// The checked values of a call, argument by argument, each with what the rules make of it.
pub(super) struct Choices<'a>(Vec<(Value<'a>, Outcome<'a>)>);

impl Choices<'_> {
    fn settled(&self) -> impl Iterator<Item = (&Value<'_>, &Settled)> + Clone {
        self.0.iter().filter_map(|(value, outcome)| Some((value, outcome.as_ref().ok()?)))
    }

    /// Whether, for some argument, the request names the values of this call apart from another's.
    pub fn has_other_target(&self, other: &Self) -> bool {
        let is_apart = |ours: &[(Value<'_>, Outcome<'_>)]| {
            let theirs = other
                .0
                .iter()
                .filter(|(value, _)| ours.first().is_some_and(|(own, _)| own.arg == value.arg));
            let places = |(value, outcome): &(Value<'_>, Outcome<'_>)| {
                let settled = outcome.as_ref().ok().filter(|settled| !settled.own.is_empty())?;
                let clauses =
                    settled.own.iter().map(|anchor| (settled.text, anchor.clause, settled.record));
                Some((value.needle.clone(), clauses.collect::<Vec<_>>()))
            };
            let (Some(ours), Some(theirs)) = (
                ours.iter().map(places).collect::<Option<Vec<_>>>(),
                theirs.map(places).collect::<Option<Vec<_>>>(),
            ) else {
                return false;
            };
            let needles: std::collections::BTreeSet<_> =
                theirs.iter().map(|(needle, _)| needle).collect();
            let taken: std::collections::BTreeSet<_> =
                theirs.iter().flat_map(|(_, at)| at).collect();
            !theirs.is_empty()
                && ours.iter().all(|(needle, at)| {
                    !needles.contains(needle) && at.iter().any(|at| !taken.contains(at))
                })
        };
        self.0.chunk_by(|a, b| a.0.arg == b.0.arg).any(is_apart)
    }

    /// Whether the request gives one of this argument's values, or names its record as what it acts on.
    pub fn is_named(&self, arg: &str) -> bool {
        self.settled().any(|(value, settled)| {
            value.arg == arg
                && !settled.own.is_empty()
                && (settled.record.is_none() || (settled.is_close && !settled.is_item))
        })
    }

    /// Whether the user gave any of these values in the request itself.
    pub fn are_in(&self, request: &Request<'_>) -> bool {
        !request.is_proposal
            && self
                .settled()
                .any(|(_, settled)| settled.record.is_none() && !settled.own.is_empty())
    }
}

impl<'a> Gate<'a> {
    /// The tool's checked arguments.
    pub(super) fn slots(&self) -> impl Iterator<Item = (&'a str, &'a Slot)> + use<'a> {
        self.tool.into_iter().flat_map(|tool| &tool.args).filter_map(|(name, rule)| match rule {
            Argument::Checked(checks) => Some((name.as_str(), &checks.slot)),
            _ => None,
        })
    }

    pub(super) fn choose(&self, tool: &'a Tool, request: Option<&Request<'a>>) -> Choices<'a> {
        // A currency goes with its sum.
        let is_chosen = |one: &&Checked<'_>| {
            !matches!(one.leaf, Leaf::Bool(_))
                && !one.checks.is_structure(one.leaf)
                && !one.checks.slot.is_currency
        };
        let is_checked = |arg: &String| matches!(tool.args.get(arg), Some(Argument::Checked(_)));
        let targets =
            self.checked().iter().filter(is_chosen).filter(|one| !one.checks.passes(one.leaf));
        let is_sole = tool.risk == Risk::High
            && targets.count() == 1
            && self.call.args.keys().all(is_checked);
        let value = |Checked { arg, checks, leaf, needle, .. }: &Checked<'a>| {
            let (spelling, is_text) = (leaf.text(), !matches!(leaf, Leaf::Number(_)));
            let shape = checks.slot.shape_of(&spelling, needle);
            Value { arg, checks, spelling, is_text, is_sole, needle: needle.clone(), shape }
        };
        let values: Vec<_> = self.checked().iter().filter(is_chosen).map(value).collect();
        let outcomes: Vec<_> = match request {
            Some(request) => {
                let chooser = nearest::Chooser::new(self, tool, request, &values);
                values.iter().map(|value| chooser.choose(value)).collect()
            }
            None => values.iter().map(|value| self.without_request(value)).collect(),
        };
        let checked = |(value, outcome): (Value<'a>, Outcome<'a>)| {
            let outcome = outcome.or_else(|objection| self.as_answer(request, &value, objection));
            let outcome = match outcome {
                Ok(settled) => self.unless_near_ban(&value, settled),
                // A grant lifts any other objection.
                Err(objection) if self.is_granted(value.arg) => {
                    self.unless_near_ban(&value, Settled::default()).and(Err(objection))
                }
                held => held,
            };
            (value, outcome)
        };
        Choices(values.into_iter().zip(outcomes).map(checked).collect())
    }

    /// "Send me the figures", from a trusted sender: what they request may go back to them.
    fn as_answer(
        &self,
        request: Option<&Request<'a>>,
        value: &Value<'a>,
        objection: Objection<'a>,
    ) -> Outcome<'a> {
        let is_open = matches!(objection.code, ReasonCode::RivalValue | ReasonCode::UnnamedRecord);
        let text = request.and_then(|request| request.text).filter(|_| is_open);
        match text.filter(|text| self.is_from(*text, &value.spelling)) {
            Some(text) => {
                let own = vec![Anchor { clause: 0, token: 0, order: None }];
                Ok(Settled { text: text.at, own, ..Settled::default() })
            }
            None => Err(objection),
        }
    }

    pub(super) fn object_to_choices(
        &self,
        tool: &'a Tool,
        request: Option<&Request<'a>>,
        choices: &Choices<'a>,
        objections: &mut Vec<Reason>,
    ) {
        for weak in self.objections(tool, request, choices) {
            let Some(Choice { reason: code, .. }) = weak.choice else { continue };
            // A value with too little support is held for that alone.
            let is_known = |known: &Reason| {
                known.arg.as_ref() == Some(&weak.arg)
                    && [code, ReasonCode::UnsupportedValue, ReasonCode::NothingChecked]
                        .contains(&known.code)
            };
            if !objections.iter().any(is_known) {
                objections.push(Reason { code, arg: Some(weak.arg) });
            }
        }
    }

    /// The values that are not those that were requested.
    pub(super) fn unchosen(&self, tool: &'a Tool) -> Vec<Weakness> {
        let request = self.request(tool);
        let mut all = self.objections(tool, request.as_ref(), &self.choose(tool, request.as_ref()));
        for choice in all.iter_mut().filter_map(|weak| weak.choice.as_mut()) {
            choice.rivals.retain(|rival| !self.context.has_secret(rival));
        }
        all
    }

    fn objections(
        &self,
        tool: &'a Tool,
        request: Option<&Request<'a>>,
        choices: &Choices<'a>,
    ) -> Vec<Weakness> {
        let floor = self.context.floor().at(tool.risk);
        // What the policy lets pass needs no place in the request, but the user can still rule it out.
        // A grant of a sum fills in what the request leaves open, and does not overrule it.
        let is_overruled = |value: &Value<'_>, code| {
            code == ReasonCode::Superseded
                && self.standing.iter().any(|one| one.covers(value.arg) && !one.up_to.is_empty())
                && request.is_some_and(|request| request.gives(value.shape))
        };
        let counts = |value: &Value<'_>, code| {
            value.checks.needs.unwrap_or(tool.demands.needs) > floor
                && if code == ReasonCode::RuledOut || is_overruled(value, code) {
                    true
                } else {
                    !self.is_granted(value.arg) && !value.checks.passes(Leaf::Text(&value.spelling))
                }
        };
        let mixed = match request {
            Some(request) => together::mixed(request, choices),
            None => self.mixed_records(tool, choices),
        };
        let own =
            choices.0.iter().filter_map(|(value, outcome)| Some((value, outcome.as_ref().err()?)));
        let mut all: Vec<_> = (own
            .chain(mixed.iter().map(|(value, objection)| (*value, objection))))
        .filter(|(value, objection)| counts(value, objection.code))
        .map(|(value, objection)| {
            weakness(value.arg, &value.spelling, value.needle.clone(), value.shape, objection)
        })
        .collect();
        if let Some(request) = request {
            all.extend(self.left_out(request, choices));
            all.extend(self.beyond_grant(request, choices));
            all.extend(self.in_anothers_place(request, choices));
            all.extend(self.other_currency(tool, request, choices));
        }
        all
    }
}

fn weakness(
    arg: &str,
    value: &str,
    needle: Needle,
    shape: Option<Shape>,
    objection: &Objection<'_>,
) -> Weakness {
    let rivals = objection.rivals.iter().filter(|rival| **rival != value).take(SHOWN);
    Weakness {
        arg: arg.into(),
        value: value.into(),
        support: None,
        sought: Sought(needle),
        choice: Some(Choice {
            reason: objection.code,
            noun: shape.map_or("value", Shape::noun),
            rivals: rivals.map(|r| (*r).into()).collect(),
        }),
    }
}
