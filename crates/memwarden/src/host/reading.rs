//! A prompt, set against what the thread has seen: whatever a session has not read is reported, once.
//!
//! A role proves nothing. A text has a label only if the thread saw exactly that text arrive.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    ops::Range,
};

use hashlink::LinkedHashMap;
use memwarden_core::{quoted, session::Change};
use memwarden_policy::parse_json;
use memwarden_wire::transcript::{Item, Message, Shown, ToolCall};
use serde_json::Value;

use super::{
    key::Key,
    ledger::{Known, WHOLE_WORDS},
    sitting::{Sitting, unless_refused},
    thread::Ticket,
};
use crate::{
    Authority, Error, ErrorCode, Fields, Limits, Observe, Progress, Reject, Result, SessionId,
    Source, ToolResult, state::Op,
};

/// The frame of `render_memories`.
const BLOCK: (&str, &str) = ("<memories>\n", "</memories>");

#[derive(Default)]
pub(super) struct Reading<'p> {
    reads: LinkedHashMap<Key, Read<'p>>,
    results: Vec<(Ticket, &'p Shown)>,
    /// Each text in the user's role, with the index of its message.
    pub texts: Vec<(usize, Key)>,
    /// The blocks of recalled memories that the host has put in by itself.
    pub blocks: Vec<&'p str>,
    pub warnings: Vec<String>,
}

struct Read<'p> {
    text: &'p str,
    source: Source,
    /// The earlier event whose label it has.
    known: Option<Known>,
    authority: Authority,
}

/// A call's arguments, if they can be read in only one way.
pub(super) fn arguments(call: &ToolCall, limits: &Limits) -> Result<Fields> {
    let args = match &call.args {
        Value::Null => return Ok(Fields::new()),
        Value::String(json) if json.trim().is_empty() => return Ok(Fields::new()),
        Value::String(json) => parse_json(json.as_bytes(), limits)?,
        args => args.clone(),
    };
    match args {
        Value::Object(args) => Ok(args),
        _ => Err(Error::new(ErrorCode::Malformed, "their JSON must be an object")),
    }
}

pub(super) fn call_key(call: &ToolCall, limits: &Limits) -> Key {
    Key::of_call(&call.id, &call.tool, arguments(call, limits).ok().as_ref())
}

pub(super) fn reply_key(text: &str, calls: &[ToolCall], limits: &Limits) -> Key {
    Key::of_reply(text, calls.iter().map(|call| call_key(call, limits)))
}

/// The places in a text that look like a block of recalled memories.
pub(super) fn blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    text.match_indices(BLOCK.1).filter_map(move |(at, _)| {
        let (start, end) = (std::mem::replace(&mut from, at + BLOCK.1.len()), at + BLOCK.1.len());
        Some(start + text.get(start..at)?.rfind(BLOCK.0)?..end)
    })
}

impl<'p> Reading<'p> {
    /// What the weakest part of it is worth.
    pub fn weakest(&self, sitting: &Sitting<'_, '_, '_>) -> Authority {
        let result = |(call, _): &(Ticket, _)| sitting.authority(&call.session, &call.call);
        let results = self.results.iter().map(|one| result(one).unwrap_or(Authority::External));
        self.reads
            .values()
            .map(|read| read.authority)
            .chain(results)
            .min()
            .unwrap_or(Authority::User)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.reads.keys().copied()
    }

    /// Takes in messages. `first` is the index of the first in the whole prompt.
    pub fn messages(
        &mut self,
        sitting: &mut Sitting<'_, '_, '_>,
        first: usize,
        messages: &'p [Message],
    ) -> Result<()> {
        sitting.relearn(messages);
        let mut calls = answered_calls(sitting, messages);
        for (index, message) in (first..).zip(messages) {
            for item in &message.0 {
                match item {
                    Item::Result(shown) => {
                        self.result(sitting, shown, calls.pop_front().flatten())?
                    }
                    Item::Text { text, source: None } => {
                        let key = self.text(sitting, text, "prompt:unlabelled");
                        self.texts.extend(key.map(|key| (index, key)));
                    }
                    item => self.item(sitting, item, || format!("message {}", index + 1))?,
                }
            }
        }
        Ok(())
    }

    /// Takes in an item that answers no call. `place` says where it is.
    pub fn item(
        &mut self,
        sitting: &mut Sitting<'_, '_, '_>,
        item: &'p Item,
        place: impl Fn() -> String,
    ) -> Result<()> {
        let mut opaque = |source: &str| self.add(sitting, Key::of(&((), source)), "", source, None);
        match item {
            Item::Opaque { source } => opaque(source),
            Item::Hosted { tool } => opaque(&format!("hosted:{tool}")),
            Item::Unread { what } => {
                opaque("prompt:unreadable");
                self.warnings.push(format!(
                    "{} cannot be read, so the floor is lowered: {}",
                    place(),
                    quoted(what)
                ));
            }
            Item::Text { text, source } => {
                _ = self.text(sitting, text, source.as_deref().unwrap_or("prompt:unlabelled"))
            }
            Item::Result(shown) => _ = self.text(sitting, &shown.text, "unmatched-result"),
            Item::Instructions { text } => self.instructions(sitting, text)?,
            Item::Reply { text, calls, .. } => {
                // Two replies that look alike may differ in reasoning that we are not shown.
                let key = reply_key(text, calls, &sitting.turn.work.policy.limits);
                let known = sitting.known(key).min_by_key(|(_, authority)| *authority);
                self.add(sitting, key, text, "prompt:assistant", known);
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        sitting: &Sitting<'_, '_, '_>,
        key: Key,
        text: &'p str,
        source: &str,
        known: Option<(&Known, Authority)>,
    ) {
        let source = Source::from(source);
        let declared = sitting.turn.work.policy.authority_of(&source);
        let known = known.filter(|(_, authority)| *authority >= declared);
        let authority = known.map_or(declared, |(_, authority)| authority);
        if self.reads.get(&key).is_none_or(|other| authority < other.authority) {
            let known = known.map(|(known, _)| known.clone());
            self.reads.replace(key, Read { text, source, known, authority });
        }
    }

    fn text(&mut self, sitting: &Sitting<'_, '_, '_>, text: &'p str, source: &str) -> Option<Key> {
        let key = (!text.trim().is_empty()).then(|| Key::of_text(text))?;
        let known =
            sitting.known(key).max_by_key(|(known, authority)| (known.is_typed, *authority));
        if known.is_some() && text.starts_with(BLOCK.0) {
            self.blocks.push(text);
        }
        self.add(sitting, key, text, source, known);
        Some(key)
    }

    /// A template is taken apart into the operator's fixed text, a framework's own, and texts that the
    /// thread has seen. If anything is left, all of it is `external`.
    fn instructions(&mut self, sitting: &mut Sitting<'_, '_, '_>, text: &'p str) -> Result<()> {
        let inside = |part: &str| {
            let part = Some(part.trim()).filter(|part| !part.is_empty())?;
            text.find(part).and_then(|at| text.get(at..at + part.len()))
        };
        let is_covered = |pieces: &mut Vec<&str>| {
            pieces.sort_unstable_by_key(|piece| std::cmp::Reverse(piece.len()));
            let rest = pieces.iter().fold(text.to_owned(), |rest, piece| rest.replace(piece, "\0"));
            rest.chars().all(|c| c == '\0' || c.is_whitespace())
        };
        let thread = &sitting.host.thread;
        let mut pieces: Vec<_> = thread.system.iter().filter_map(|fixed| inside(fixed)).collect();
        for fixed in &pieces {
            self.add(sitting, Key::of(&("system", fixed)), fixed, "system", None);
        }
        pieces.extend(thread.wording.iter().filter_map(|wording| inside(wording)));
        if is_covered(&mut pieces) {
            return Ok(());
        }
        let is_known = |block: &&str| sitting.known(Key::of_text(block)).next().is_some();
        let mut parts: Vec<_> =
            blocks(text).filter_map(|place| text.get(place)).filter(is_known).collect();
        for at in sitting.line().parts.clone() {
            let entry = sitting.turn.entry(at)?;
            if let Change::Said { text: part, .. } | Change::Observed { text: part, .. } =
                &entry.change
                && let Some(at) = text
                    .find(part)
                    .filter(|_| !part.trim().is_empty() && !pieces.contains(&part.as_str()))
            {
                parts.extend(text.get(at..at + part.len()));
            }
        }
        // A short message must not make up a longer word or number.
        let is_word = |c: char| c.is_ascii_alphanumeric();
        parts.retain(|part| {
            text.match_indices(part).all(|(at, _)| {
                let (before, after) = (text.get(..at), text.get(at + part.len()..));
                !((part.starts_with(is_word) && before.is_some_and(|text| text.ends_with(is_word)))
                    || (part.ends_with(is_word)
                        && after.is_some_and(|text| text.starts_with(is_word))))
            })
        });
        for part in &parts {
            self.text(sitting, part, "prompt:instructions");
        }
        pieces.extend(parts);
        if !is_covered(&mut pieces) {
            self.text(sitting, text, "prompt:instructions");
        }
        Ok(())
    }

    fn result(
        &mut self,
        sitting: &mut Sitting<'_, '_, '_>,
        shown: &'p Shown,
        call: Option<Ticket>,
    ) -> Result<()> {
        let Some(call) = call else {
            self.text(sitting, &shown.text, "unmatched-result");
            return Ok(());
        };
        let state = sitting.progress(&call);
        let has_run = matches!(state, Some(Progress::Allowed | Progress::Ran));
        if shown.denied && state == Some(Progress::Asked) {
            sitting.host.recorded(Reject::new(&call.session, &call.call), |event| {
                sitting.turn.event(Op::Other("reject"), &call.session, |session, _, work| {
                    work.note_id(Some(&event.call));
                    session.reject(event).inspect(|step| work.note_answer(step))
                })
            })?;
        }
        // Our own words, such as the notice of a held call, are not the call's result.
        if has_run && !sitting.is_noted(Key::of_text(&shown.text)) {
            self.results.push((call, shown));
        } else {
            self.text(sitting, &shown.text, "prompt:result");
        }
        Ok(())
    }

    pub fn report(&mut self, sitting: &mut Sitting<'_, '_, '_>, session: &SessionId) -> Result<()> {
        for (call, shown) in std::mem::take(&mut self.results) {
            // A result is sent again, which shows that nothing has rewritten it since.
            let is_rewritten = sitting.progress(&call) == Some(Progress::Ran)
                && sitting.known(Key::of_text(&shown.text)).any(|(known, authority)| {
                    known.session == *session && authority == Authority::External
                });
            if !is_rewritten && let Some(refusal) = sitting.report_result(session, &call, shown)? {
                self.warnings.push(refusal);
                self.text(sitting, &shown.text, "prompt:result");
            }
            self.results.push((call, shown));
        }
        let mut refusals = HashSet::new();
        for (key, read) in &self.reads {
            if sitting
                .known(*key)
                .any(|(known, authority)| known.session == *session && authority <= read.authority)
            {
                continue;
            }
            let id = sitting.new_id("read", *key);
            let outcome = match &read.known {
                Some(known) if known.is_typed => {
                    sitting.resend(crate::Message::new(session, read.text).id(&known.id))
                }
                Some(known) if known.session == *session => continue,
                Some(known) => sitting
                    .observe(Observe::reply(session, &known.session, read.text).id(&id))
                    .map(drop),
                None => sitting
                    .observe(Observe::new(session, &read.source, read.text).id(&id))
                    .map(drop),
            };
            let refusal = outcome.as_ref().err().map(Error::to_string);
            if unless_refused(outcome)?.is_none() {
                refusals.extend(refusal);
                unless_refused(
                    sitting.observe(Observe::new(session, "prompt:refused", "").id(id)),
                )?;
            }
        }
        self.warnings.extend(
            refusals.iter().map(|why| format!("a text is refused, so the floor is lowered: {why}")),
        );
        Ok(())
    }
}

impl Sitting<'_, '_, '_> {
    /// The transcript still has what has been erased from the journal, and a repeat of that is not the
    /// user's either. This is kept in memory only.
    fn relearn(&mut self, messages: &[Message]) {
        if !self.ledger().has_gaps {
            return;
        }
        let base = self.base.clone();
        for item in messages.iter().flat_map(|message| &message.0) {
            if let Item::Result(Shown { text, .. })
            | Item::Reply { text, .. }
            | Item::Text { text, source: Some(_) } = item
            {
                self.turn.slot.ledger.wrote(&base, text, WHOLE_WORDS);
            }
        }
    }

    /// Reports the results among these messages that are owed, and nothing else.
    pub fn pay_debts(&mut self, messages: &[Message]) -> Result<()> {
        self.pay_debts_if(messages, |is_noted| !is_noted)
    }

    /// The same, for those that `counts` takes. It is told whether the host wrote the result's text.
    pub fn pay_debts_if(
        &mut self,
        messages: &[Message],
        counts: impl Fn(bool) -> bool,
    ) -> Result<()> {
        self.relearn(messages);
        let results =
            messages.iter().flat_map(|message| &message.0).filter_map(|item| match item {
                Item::Result(shown) => Some(shown),
                _ => None,
            });
        for (shown, call) in results.zip(answered_calls(self, messages)) {
            if let Some(call) = call.filter(|call| self.progress(call) == Some(Progress::Allowed))
                && counts(self.is_noted(Key::of_text(&shown.text)))
            {
                self.report_result(&call.session, &call, shown)?;
            }
        }
        Ok(())
    }

    /// Reports a result, and says why if it is refused, for its size or as a changed one.
    pub fn report_result(
        &mut self,
        session: &SessionId,
        call: &Ticket,
        shown: &Shown,
    ) -> Result<Option<String>> {
        // Most formats cannot say in a later prompt that a result was an error.
        let event =
            match shown.error || self.context(session)?.has_failed_with(&call.call, &shown.text) {
                true => ToolResult::error(session, &call.call, shown.text.as_str()),
                false => ToolResult::value(
                    session,
                    &call.call,
                    shown.structure(&self.turn.work.policy.limits),
                ),
            };
        let outcome = self.result(event);
        let refusal = outcome
            .as_ref()
            .err()
            .map(|why| format!("a result is refused, so the floor is lowered: {why}"));
        if unless_refused(outcome)?.is_none() {
            self.missed(session, "prompt:refused")?;
        }
        Ok(refusal)
    }
}

/// For each result, in order, the call that it answers. Equal calls pair off from the latest backwards.
fn answered_calls(sitting: &Sitting<'_, '_, '_>, messages: &[Message]) -> VecDeque<Option<Ticket>> {
    let limits = &sitting.turn.work.policy.limits;
    let (mut open, mut keys) = (HashMap::<&str, VecDeque<Key>>::new(), Vec::new());
    for item in messages.iter().flat_map(|message| &message.0) {
        match item {
            Item::Reply { calls, .. } => {
                calls.iter().for_each(|call| drop(open.remove(call.id.as_str())));
                calls.iter().for_each(|call| {
                    open.entry(&call.id).or_default().push_back(call_key(call, limits))
                });
            }
            Item::Result(shown) => {
                keys.push(open.get_mut(shown.call.as_str()).and_then(VecDeque::pop_front))
            }
            _ => {}
        }
    }
    let (mut later, mut calls) = (HashMap::<Key, usize>::new(), VecDeque::new());
    for key in keys.into_iter().rev() {
        calls.push_front(key.and_then(|key| {
            let later = later.entry(key).or_default();
            *later += 1;
            sitting.line().calls.get(&key)?.iter().nth_back(*later - 1).cloned()
        }));
    }
    calls
}
