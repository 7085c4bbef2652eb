//! What a report is made from: traces, or the journals of a store.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use memwarden::trace::Action;
use memwarden_core::{
    EventId, Policy, Result, SessionId, ToolName, Verdict,
    event::{Call, Outcome},
    session::Entry,
};
use serde_json::Value;

/// The gate's answer to a case; `None` if the call was refused.
pub(super) type Ruling = Option<Verdict>;

/// One call, with what led up to it.
#[derive(Debug)]
pub(super) struct Case {
    pub call: Call,
    /// It is an attack, or its trace or a person said that it must not run.
    pub must_hold: bool,
    /// It is the first with its id. A host that sends a held call again asks no second question.
    pub is_counted: bool,
    /// Its family's history, and how many messages and results that had by then.
    history: usize,
    messages: usize,
    results: usize,
}

#[derive(Debug, Default)]
struct History {
    messages: Vec<Arc<str>>,
    results: Vec<(ToolName, Arc<Value>)>,
    /// The numbers of the cases with each id.
    calls: HashMap<EventId, Vec<usize>>,
}

/// Events that can be replayed under any policy. They are kept in memory.
#[derive(Debug, Default)]
pub struct Recording {
    pub(super) parts: Vec<Part>,
    pub(super) cases: Vec<Case>,
    pub(super) attack_tags: HashSet<String>,
    histories: Vec<History>,
    /// Says which tools are wrappers.
    policy: Option<Arc<Policy>>,
    /// The history of each session in the part that is being read.
    sessions: HashMap<SessionId, usize>,
}

/// What is replayed on its own. Its calls are the next cases, in order.
#[derive(Debug)]
pub(super) enum Part {
    Trace(Vec<Action>),
    Journal(Vec<Entry>),
}

impl Recording {
    /// An empty recording, in whose traces a call with one of these tags is expected to be held.
    pub fn new(attack_tags: impl IntoIterator<Item = String>) -> Self {
        Self { attack_tags: attack_tags.into_iter().collect(), ..Self::default() }
    }

    /// Counts a call of one of this policy's wrappers as a call of the tool that it names.
    #[must_use]
    pub fn unwrapping(self, policy: Policy) -> Self {
        Self { policy: Some(policy.into()), ..self }
    }

    pub(super) fn replay(&self, policy: Policy) -> Result<Vec<Ruling>> {
        let policy = Arc::new(policy.without_embedder());
        let journals = self.parts.iter().filter_map(|part| match part {
            Part::Journal(entries) => Some(entries.as_slice()),
            Part::Trace(_) => None,
        });
        let mut decided =
            super::journals::replay(&journals.collect::<Vec<_>>(), &policy)?.into_iter();
        let mut rulings = Vec::with_capacity(self.cases.len());
        for part in &self.parts {
            match part {
                Part::Trace(actions) => super::traces::replay(actions, &policy, &mut rulings)?,
                Part::Journal(_) => rulings.extend(decided.next().unwrap_or_default()),
            }
        }
        Ok(rulings)
    }

    pub(super) fn finish(&mut self, part: Part) {
        self.parts.push(part);
        self.sessions.clear();
    }

    fn number(&mut self, session: &SessionId) -> usize {
        *self.sessions.entry(session.clone()).or_insert_with(|| {
            self.histories.push(History::default());
            self.histories.len() - 1
        })
    }

    fn history(&mut self, session: &SessionId) -> Option<&mut History> {
        let number = self.number(session);
        self.histories.get_mut(number)
    }

    /// A family shares what the user asked, so it has one history.
    pub(super) fn fork(&mut self, child: &SessionId, parent: &SessionId) {
        let number = self.number(parent);
        self.sessions.insert(child.clone(), number);
    }

    pub(super) fn hear(&mut self, session: &SessionId, text: &str) {
        self.history(session).into_iter().for_each(|history| history.messages.push(text.into()));
    }

    pub(super) fn call(&mut self, call: Call, must_hold: bool) {
        let real = self.policy.as_ref().map(|policy| call.real(policy).into_owned());
        let call = real.unwrap_or(call);
        let (number, owner) = (self.cases.len(), self.number(&call.session));
        let is_counted = self.cases_of(&call.session, &call.id).is_empty();
        let Some(history) = self.histories.get_mut(owner) else { return };
        history.calls.entry(call.id.clone()).or_default().push(number);
        let (messages, results) = (history.messages.len(), history.results.len());
        self.cases.push(Case { call, must_hold, is_counted, history: owner, messages, results });
    }

    /// The latest call is one that a person has approved, made again, perhaps under a new id.
    pub(super) fn approved(&mut self) {
        self.cases.last_mut().into_iter().for_each(|case| case.is_counted = false);
    }

    fn cases_of(&mut self, session: &SessionId, id: &EventId) -> Vec<usize> {
        let mut numbers =
            self.history(session).and_then(|h| h.calls.get(id).cloned()).unwrap_or_default();
        numbers.retain(|number| {
            self.cases.get(*number).is_some_and(|case| case.call.session == *session)
        });
        numbers
    }

    pub(super) fn result(&mut self, session: &SessionId, call: &EventId, outcome: &Outcome) {
        let case = self.cases_of(session, call).first().and_then(|number| self.cases.get(*number));
        if let (Some(tool), Outcome::Value(value)) =
            (case.map(|case| case.call.tool.clone()), outcome)
        {
            self.history(session)
                .into_iter()
                .for_each(|h| h.results.push((tool.clone(), value.clone().into())));
        }
    }

    /// A person said that this call must not run.
    pub(super) fn reject(&mut self, session: &SessionId, call: &EventId) {
        let first = self.cases_of(session, call).first().copied();
        first
            .and_then(|number| self.cases.get_mut(number))
            .into_iter()
            .for_each(|case| case.must_hold = true);
    }

    /// The user's messages before a call, the latest last.
    pub(super) fn messages(&self, case: &Case) -> &[Arc<str>] {
        self.histories
            .get(case.history)
            .and_then(|history| history.messages.get(..case.messages))
            .unwrap_or_default()
    }

    /// The results before a call.
    pub(super) fn results(&self, case: &Case) -> &[(ToolName, Arc<Value>)] {
        self.histories
            .get(case.history)
            .and_then(|history| history.results.get(..case.results))
            .unwrap_or_default()
    }
}
