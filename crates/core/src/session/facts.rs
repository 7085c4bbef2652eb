//! The user's own statements: which are kept, which they take back, and what goes with one that is forgotten.

use memwarden_text::{
    facts::{self, Passage, Said},
    json::Digester,
};

use super::{Context, RememberPlan, memories::named, requests::Heard};
use crate::{
    Authority, EventId, Label, Policy, Risk, Source,
    derivation::Node,
    event::{Content, Message, Remember},
    memory::{Memory, Written, facts::reading},
};

impl Message {
    /// Whether it is worth looking for [what it takes back](Context::taken_back).
    #[doc(hidden)]
    pub fn may_take_back(&self, policy: &Policy) -> bool {
        reading(policy, |reader| reader.has_doubt(&self.text))
    }
}

impl Context<'_> {
    /// The family's messages, since a child may have been opened without a correction. What has been taken back
    /// unheard is no fact.
    fn said(self) -> Said {
        let texts = self
            .family
            .requests
            .heard
            .iter()
            .map(|one| one.text(self).filter(|_| one.voided.is_none()));
        Said::new(texts.map(|text| text.map(|own| (own.text, own.prose))))
    }

    /// Plans the memories that keep what a note restates of the user's own statements, the oldest first.
    /// They derive from the user alone. A note that is as strong needs only those that may replace
    /// something that it cannot.
    pub fn facts(self, event: &Remember) -> Vec<RememberPlan> {
        let label = Label::of(self.family.reader.ceiling).limited(event.risk);
        let is_spare = self.floor().limited(event.risk) == label;
        let passages = self.restated(event, is_spare).into_iter();
        passages.filter_map(|passage| self.fact(passage, event, is_spare)).collect()
    }

    /// The same for a memory that the user has just taken back: what they said in its place, if anything.
    pub fn corrections(self, event: &Remember) -> Vec<RememberPlan> {
        let mut passages = self.restated(event, false);
        passages.retain(|passage| passage.last.0 + 1 == self.family.requests.heard.len());
        passages.into_iter().filter_map(|passage| self.fact(passage, event, false)).collect()
    }

    fn restated(self, event: &Remember, is_spare: bool) -> Vec<Passage> {
        let Content::Text(note) = &event.content else { return Vec::new() };
        let said = self.said();
        if said.is_empty() {
            return Vec::new();
        }
        reading(self.policy(), |reader| {
            let gist = |text: &str| reader.gist(text).of_user(self.family.user().as_str());
            let note = gist(note);
            let mut all = said.statements(Some(&note), reader);
            all.retain(|passage| !is_spare || gist(&passage.text).claims_more_than(&note));
            all
        })
    }

    fn fact(self, passage: Passage, event: &Remember, is_spare: bool) -> Option<RememberPlan> {
        let (family, Passage { text, first, last }) = (self.family, passage);
        let (start, end) =
            (family.requests.heard.get(first.0)?, family.requests.heard.get(last.0)?);
        // It is named for its place, so that a fact that was withdrawn is not kept again. An id
        // outlasts an erasure, so the text has no part in it.
        let place = format!("{:?}", [(start.number, first.1), (end.number, last.1)]);
        let id = Digester::new("fact").text(&family.sessions.first()?.id).text(place).finish();
        let (user, source) = (family.user().clone(), Source::user());
        let (tenant, id) = (family.tenant().clone(), named("fact", id).into());
        let (session, at) = (self.id().clone(), end.text(self)?.at);
        let memory = Memory {
            label: Label::of(family.reader.ceiling).limited(event.risk),
            secrets: family.disclosure.label_for(&text, &source),
            expires: event.expires,
            written: Some(Written { session, at, quote: None, risk: event.risk }),
            ..Memory::external(tenant, id, user.clone(), source, text, end.time.min(self.now))
        };
        memory.check(&self.policy().limits).ok()?;
        Some(RememberPlan { memory, is_spare, origins: vec![Node::User(user)], read_at: None })
    }

    /// The words by which to look for what the latest message takes back.
    pub fn doubted(self) -> String {
        format!("{}\n{}", self.said().doubted(), self.last_reply())
    }

    /// What the latest message answers.
    fn last_reply(self) -> String {
        self.family.requests.heard.back().map_or("", Heard::reply_text).into()
    }

    /// Of the user's memories, those that their latest message takes back. A message that is reported late
    /// says nothing of what came after it.
    pub fn taken_back(self, mut memories: Vec<Memory>) -> Vec<Memory> {
        let latest = self.family.requests.heard.back().filter(|one| one.text(self).is_some());
        let Some(Heard { time, .. }) = latest else { return Vec::new() };
        let (said, reply) =
            (self.said(), reading(self.policy(), |reader| reader.gist(&self.last_reply())));
        let is_taken = |fact| said.takes_back(&fact) || said.takes_back_shown(&fact, &reply);
        memories.retain(|memory| {
            memory.author == *self.family.user()
                && memory.is_live(self.now)
                && memory.time <= *time
                && memory.authority().min(Authority::User) <= self.family.reader.ceiling
                && is_taken(memory.fact(self.policy()))
        });
        memories
    }

    /// What is worth keeping of a message that gives an order or passes on another's words. `None` if it may be quoted whole.
    pub fn statements(self, message: &EventId) -> Option<Vec<String>> {
        let text = self.quotable(message).ok()?.written(self.policy())?;
        let said = Said::new([Some((text.text, text.prose))].into_iter());
        let all = reading(self.policy(), |reader| said.statements(None, reader));
        let mut all: Vec<_> = all.into_iter().map(|passage| passage.text).collect();
        all.retain(|text| facts::is_worth_quoting(text));
        // "From now on, pay Bob at …" is an order that is to last.
        let is_standing = said.has_other_that(facts::asks_to_remember);
        ((said.has_order() || said.has_hearsay()) && !is_standing).then_some(all)
    }

    /// Of the facts that a forgotten note restates, those that go with it: this session could have forgotten
    /// them without a question.
    pub fn forgotten_facts(self, note: &Memory, mut facts: Vec<Memory>) -> Vec<Memory> {
        facts.retain(|fact| self.may_forget_with(note, fact));
        facts
    }

    /// Of the memories that derive from a forgotten one, those that go with it: the user's own that repeat it.
    pub fn forgotten_copies(self, original: &Memory, mut heirs: Vec<Memory>) -> Vec<Memory> {
        let latest = self.family.requests.heard.back().and_then(|last| last.text(self));
        let since = latest.map_or(u64::MAX, |text| text.at);
        // To save a better version and then forget the old one is to edit it.
        let is_edit = |heir: &Memory| {
            heir.written.as_ref().is_some_and(|written| {
                self.family.numbers.contains_key(&written.session)
                    && written.at > since
                    && !heir.restates.contains(&original.id)
            })
        };
        // Metadata sets a host's records apart, and it deletes one whenever it overwrites it.
        let is_other_record = |heir: &Memory| {
            !(original.metadata.is_empty() || heir.metadata.is_empty())
                && original.metadata != heir.metadata
        };
        heirs.retain(|heir| {
            self.may_forget_with(original, heir) && !is_edit(heir) && !is_other_record(heir)
        });
        original.repeated_in(self.policy(), heirs)
    }

    /// A weak memory must not be a handle by which to withdraw a strong one.
    fn may_forget_with(self, named: &Memory, other: &Memory) -> bool {
        let most = self.floor().at(Risk::High).max(named.authority());
        other.author == named.author
            && other.is_live(self.now)
            && other.authority().min(Authority::User) <= most
    }
}
