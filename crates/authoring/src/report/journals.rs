//! Deciding a store's calls again.
//!
//! A journal has what each recall returned and each reply's label, and those are kept as they were.
//! Observations, results and calls are judged by the policy in hand. All journals advance together, in the
//! order of time, since a file that one session wrote is no stronger when another reads it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use memwarden_core::{
    Policy, ReasonCode, Result, Source, StandingApproval, TenantId, Timestamp,
    derivation::Node,
    event::{Call, Observe, ToolResult, TrustSource},
    session::{Change, Entry, Family, Ledger, Mark, Request},
};

use super::recording::{Part, Recording, Ruling};

fn call_of(entry: &Entry) -> Option<Call> {
    let Change::Decided { id, request: Request::Call(tool, args), .. } = &entry.change else {
        return None;
    };
    (!entry.erased).then(|| Call::new(&entry.session, id, tool).args((**args).clone()))
}

impl Recording {
    /// Adds the journal of one root session and its children.
    pub fn add_journal(&mut self, entries: Vec<Entry>) {
        for entry in &entries {
            match &entry.change {
                Change::Forked { parent, .. } => self.fork(&entry.session, parent),
                Change::Said { text, .. } => self.hear(&entry.session, text),
                Change::Returned { call, outcome, .. } => {
                    self.result(&entry.session, call, outcome)
                }
                Change::Answered { call, approved: false, also, .. } => {
                    also.iter().chain([call]).for_each(|call| self.reject(&entry.session, call))
                }
                Change::Decided { reasons, .. } if let Some(call) = call_of(entry) => {
                    self.call(call, false);
                    if reasons.contains(&ReasonCode::Approved.into()) {
                        self.approved();
                    }
                }
                _ => {}
            }
        }
        self.finish(Part::Journal(entries));
    }
}

/// What has been written so far, by tenant and topic, and then by name.
type Marks = HashMap<(TenantId, String), BTreeMap<String, Mark>>;

/// What the store had when an entry was made.
struct Then<'a>(&'a Family, &'a Entry, &'a Marks);

impl Ledger for Then<'_> {
    fn marks(&mut self, topic: &str) -> Result<Vec<Option<Mark>>> {
        let marks = self.2.get(&(self.0.tenant().clone(), topic.into()));
        Ok(marks.into_iter().flat_map(BTreeMap::values).cloned().map(Some).collect())
    }

    fn trusted(&mut self) -> Result<Vec<StandingApproval>> {
        let Self(family, entry, _) = *self;
        let senders: Vec<&Source> = match &entry.change {
            Change::Observed { origin: Node::Source(source), requests: true, .. } => vec![source],
            Change::Returned { sources, .. } => {
                sources.iter().filter(|part| part.requests).map(|part| &part.source).collect()
            }
            _ => Vec::new(),
        };
        let trust = |source| {
            let event = TrustSource::new(source, family.user()).tenant(family.tenant());
            Some(
                StandingApproval::trusting(family.policy(), &event, String::new(), entry.time)
                    .ok()?
                    .0,
            )
        };
        Ok(senders.into_iter().filter_map(trust).collect())
    }
}

/// The rulings on the calls of each journal.
pub(super) fn replay(journals: &[&[Entry]], policy: &Arc<Policy>) -> Result<Vec<Vec<Ruling>>> {
    let mut order = Vec::new();
    for (number, entries) in journals.iter().enumerate() {
        let mut latest = Timestamp::default();
        for (at, entry) in entries.iter().enumerate() {
            latest = latest.max(entry.time);
            order.push((latest, number, entry, at + 1 == entries.len()));
        }
    }
    order.sort_by_key(|(time, ..)| *time);
    let (mut marks, mut open) = (Marks::new(), HashMap::new());
    let mut rulings: Vec<_> = journals.iter().map(|_| Vec::new()).collect();
    for (_, number, entry, is_last) in order {
        let playing = match (open.remove(&number), rulings.get_mut(number)) {
            (Some(mut playing), Some(rulings)) => {
                Playing::step(&mut playing, entry, &mut marks, rulings)?;
                playing
            }
            _ => Playing { family: Family::start(policy.clone(), entry.clone())?, places: vec![0] },
        };
        open.extend((!is_last).then_some((number, playing)));
    }
    Ok(rulings)
}

/// A journal that is being decided again.
struct Playing {
    family: Family,
    /// The new place of each entry. A call that is now allowed the first time has no second one.
    places: Vec<u64>,
}

impl Playing {
    fn step(&mut self, entry: &Entry, marks: &mut Marks, rulings: &mut Vec<Ruling>) -> Result<()> {
        let Self { family, places } = self;
        places.push(family.entries());
        let context = || family.any_context(&entry.session, entry.time);
        let planned = match (&entry.change, call_of(entry)) {
            (_, Some(call)) => {
                let step =
                    context()?.call_judged(&call, &[], false, &mut Then(family, entry, marks));
                let (verdict, planned) = step.ok().map(|step| (step.answer, step.entry)).unzip();
                rulings.push(verdict);
                // What ran then has written, whatever this policy makes of it.
                if matches!(entry.change, Change::Decided { owes: true, .. }) {
                    for mark in context()?.marks_of(&call, &mut Then(family, entry, marks))? {
                        let key = (family.tenant().clone(), mark.topic());
                        marks.entry(key).or_default().insert(mark.name(), mark);
                    }
                }
                planned
            }
            _ if entry.erased => None,
            (Change::Observed { id, text, origin: Node::Source(source), .. }, _) => {
                let mut event = Observe::new(&entry.session, source, text);
                event.id.clone_from(id);
                context()?
                    .observe(event, None, &mut Then(family, entry, marks))
                    .ok()
                    .map(|step| step.entry)
            }
            (Change::Returned { call, outcome, .. }, _) => {
                let mut event = ToolResult::value(&entry.session, call, ());
                event.outcome = outcome.clone();
                context()?
                    .result(event, &mut Then(family, entry, marks))
                    .ok()
                    .map(|step| step.entry)
            }
            (Change::Tainted { reads }, _) => {
                let moved = |(at, origin): &(u64, Node)| {
                    Some((*places.get(usize::try_from(*at).ok()?)?, origin.clone()))
                };
                let change = Change::Tainted { reads: reads.iter().filter_map(moved).collect() };
                Some(Some(Entry { change, ..entry.clone() }))
            }
            _ => None,
        };
        if let Some(entry) = planned.unwrap_or_else(|| Some(entry.clone())) {
            family.apply(entry)?;
        }
        Ok(())
    }
}
