//! Deciding a store's calls again.
//!
//! A journal has what each recall returned and each reply's label, and those are kept as they were.
//! Observations, results and calls are judged by the policy in hand.

use std::sync::Arc;

use memwarden_core::{
    Policy, Result,
    derivation::Node,
    event::{Call, Observe, ToolResult},
    session::{Change, Entry, Family, Request},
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
                _ => call_of(entry).into_iter().for_each(|call| self.call(call, false)),
            }
        }
        self.finish(Part::Journal(entries));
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
                context()?.observe(event, None, &mut ()).ok().map(|step| step.entry)
            }
            (Change::Returned { call, outcome, .. }, _) => {
                let mut event = ToolResult::value(&entry.session, call, ());
                event.outcome = outcome.clone();
                context()?.result(event, &mut ()).ok().map(|step| step.entry)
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
