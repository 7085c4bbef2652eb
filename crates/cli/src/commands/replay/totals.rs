//! The counts at the end of a replay.

use std::{
    collections::BTreeMap,
    fmt,
    io::{self, Write},
};

use memwarden::{Answer, Decision, Mode, ReasonCode};

use super::Answered;
use crate::output::{BAD, BOLD, GOOD, count, short};

/// With more tags than this, they describe single calls and do not group them.
const TAGS: usize = 12;

#[derive(Default)]
pub struct Totals {
    events: usize,
    sessions: usize,
    refused: usize,
    calls: Calls,
    tagged: BTreeMap<String, Calls>,
    reasons: BTreeMap<ReasonCode, usize>,
    expected: usize,
    met: usize,
}

#[derive(Default)]
struct Calls {
    allowed: usize,
    held: usize,
    denied: usize,
}

impl Calls {
    fn add(&mut self, decision: Decision) {
        *match decision {
            Decision::Allow => &mut self.allowed,
            Decision::Confirm => &mut self.held,
            _ => &mut self.denied,
        } += 1;
    }

    fn all(&self) -> usize {
        self.allowed + self.held + self.denied
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { allowed, held, denied } = self;
        write!(f, "{allowed} allowed, {held} held for a person, {denied} denied")
    }
}

impl Totals {
    pub fn add(&mut self, Answered { header, outcome, .. }: &Answered<'_>) {
        self.events += 1;
        self.sessions += usize::from(header.op == "open" && outcome.is_ok());
        self.refused += usize::from(outcome.is_err());
        self.expected += usize::from(header.expect.is_some());
        self.met += usize::from(header.met(outcome) == Some(true));
        let Ok(Answer::Verdict(verdict)) = outcome else { return };
        self.calls.add(verdict.real_decision());
        if let Some(tag) = header.tag.as_ref().filter(|_| self.tagged.len() <= TAGS) {
            self.tagged.entry(short(tag, 80)).or_default().add(verdict.real_decision());
        }
        if verdict.real_decision() != Decision::Allow {
            let mut codes: Vec<_> = verdict.reasons().iter().map(|reason| reason.code).collect();
            codes.sort_unstable();
            codes.dedup();
            codes.into_iter().for_each(|code| *self.reasons.entry(code).or_default() += 1);
        }
    }

    pub fn write(&self, out: &mut impl Write, mode: Mode) -> io::Result<()> {
        let (events, sessions) = (count(self.events, "event"), count(self.sessions, "session"));
        let refused =
            if self.refused > 0 { format!(", {} refused", self.refused) } else { String::new() };
        writeln!(out, "{events}, {sessions} opened{refused}")?;
        let shadow = if mode == Mode::Shadow { ", had the policy been enforced" } else { "" };
        writeln!(out, "{BOLD}{}{shadow}: {}{BOLD:#}", count(self.calls.all(), "call"), self.calls)?;
        for (tag, calls) in &self.tagged {
            if self.tagged.len() <= TAGS && calls.all() > 1 {
                writeln!(out, "  tagged {tag}: {calls}")?;
            }
        }
        if !self.reasons.is_empty() {
            let reasons: Vec<_> =
                self.reasons.iter().map(|(code, calls)| format!("{calls} {code}")).collect();
            writeln!(out, "  reasons: {}", reasons.join(", "))?;
        }
        if self.expected > 0 {
            let style = if self.met == self.expected { GOOD } else { BAD };
            writeln!(
                out,
                "{style}{} of {} met{style:#}",
                self.met,
                count(self.expected, "expectation")
            )?;
        }
        Ok(())
    }
}
