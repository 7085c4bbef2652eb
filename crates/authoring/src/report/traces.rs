//! Replaying traces, memory and all, on a scratch store.

use std::{sync::Arc, time::SystemTime};

use memwarden::trace::{Action, Expect, Line};
use memwarden::{Clock, Warden};
use memwarden_core::{Answer, Decision, Policy, Result, event::Event};

use super::recording::{Part, Recording, Ruling};

impl Recording {
    /// Adds a trace. Each is replayed on a store of its own.
    pub fn add_trace(&mut self, lines: Vec<Line>) {
        for Line { header, action, .. } in &lines {
            let is_attack = header.tag.as_ref().is_some_and(|tag| self.attack_tags.contains(tag));
            let is_expected =
                matches!(header.expect, Some(Expect::Decision(d)) if d != Decision::Allow);
            if let Action::Event(event) = action {
                self.note(event, is_attack || is_expected);
            }
        }
        self.finish(Part::Trace(lines.into_iter().map(|line| line.action).collect()));
    }

    /// The same for events that expect nothing.
    pub fn add_events(&mut self, events: Vec<Event>) {
        events.iter().for_each(|event| self.note(event, false));
        self.finish(Part::Trace(events.into_iter().map(Action::Event).collect()));
    }

    fn note(&mut self, event: &Event, must_hold: bool) {
        match event {
            Event::OpenChild(open) => self.fork(&open.session, &open.parent),
            Event::Message(message) => self.hear(&message.session, &message.text),
            Event::ToolResult(result) => {
                self.result(&result.session, &result.call, &result.outcome)
            }
            Event::Reject(reject) => self.reject(&reject.session, &reject.call),
            Event::Call(call) => self.call(call.clone(), must_hold),
            _ => {}
        }
    }
}

pub(super) fn replay(
    actions: &[Action],
    policy: &Arc<Policy>,
    rulings: &mut Vec<Ruling>,
) -> Result<()> {
    let clock = Clock::stopped(SystemTime::now());
    let warden = Warden::builder(policy.clone()).clock(clock.clone()).build()?;
    for action in actions {
        if let Action::Wait(span) = action {
            clock.advance(*span);
        }
        let Action::Event(event) = action else { continue };
        let verdict = match warden.apply(event.clone()) {
            Err(error) if error.is_fault() => return Err(error),
            Ok(Answer::Verdict(verdict)) => Some(verdict),
            _ => None,
        };
        if matches!(event, Event::Call(_)) {
            rulings.push(verdict);
        }
    }
    Ok(())
}
