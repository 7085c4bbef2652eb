//! Deciding a store's calls again.
//!
//! A journal has what each recall returned and each reply's label, and those are kept as they were.
//! Observations, results and calls are judged by the policy in hand.

use std::sync::Arc;

use memwarden_core::{
    Policy, ReasonCode, Result, Source, StandingApproval,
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

/// The senders who were trusted when an entry was made. What other sessions had written is not known here.
struct Senders<'a>(&'a Family, &'a Entry);

impl Ledger for Senders<'_> {
    fn marks(&mut self, _: &str) -> Result<Vec<Option<Mark>>> {
        Ok(Vec::new())
    }

    fn trusted(&mut self) -> Result<Vec<StandingApproval>> {
        let Self(family, entry) = *self;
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

pub(super) fn replay(
    entries: &[Entry],
    policy: &Arc<Policy>,
    rulings: &mut Vec<Ruling>,
) -> Result<()> {
    let Some((first, rest)) = entries.split_first() else { return Ok(()) };
    let mut family = Family::start(policy.clone(), first.clone())?;
    // A call that is now allowed the first time has no second entry, so later places move.
    let mut places = vec![0];
    for entry in rest {
        places.push(family.entries());
        let context = || family.any_context(&entry.session, entry.time);
        let planned = match (&entry.change, call_of(entry)) {
            (_, Some(call)) => {
                let (verdict, planned) =
                    context()?.call(&call, &[]).ok().map(|step| (step.answer, step.entry)).unzip();
                rulings.push(verdict);
                planned
            }
            _ if entry.erased => None,
            (Change::Observed { id, text, origin: Node::Source(source), .. }, _) => {
                let mut event = Observe::new(&entry.session, source, text);
                event.id.clone_from(id);
                context()?
                    .observe(event, None, &mut Senders(&family, entry))
                    .ok()
                    .map(|step| step.entry)
            }
            (Change::Returned { call, outcome, .. }, _) => {
                let mut event = ToolResult::value(&entry.session, call, ());
                event.outcome = outcome.clone();
                context()?.result(event, &mut Senders(&family, entry)).ok().map(|step| step.entry)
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
    }
    Ok(())
}
