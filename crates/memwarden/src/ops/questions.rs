//! Open questions. Families are the truth about them; records only say which families to ask.

use std::collections::BTreeSet;

use memwarden_core::session::{Context, OpenQuestion, Request};
use memwarden_store::{AuditFilter, Head, RecordFilter, Span};
use serde::Serialize;

use crate::{
    Authority, Call, Decision, EventId, Fields, Grant, Hop, MemoryId, Page, Policy, Reason, Result,
    Risk, SessionId, Source, TenantId, Timestamp, ToolName, UserId, UserQuery, Warden, WeakValue,
    events::Stored,
    state::{Reading, fill_in, kind, name_at},
};

/// A held call or `forget` that waits for a person.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// Its session.
    pub session: SessionId,
    /// The id of the call, by which it is answered.
    pub call: EventId,
    /// The session's tenant.
    pub tenant: TenantId,
    /// The session's user.
    pub user: UserId,
    /// The tool; `forget` for a request to forget.
    pub tool: ToolName,
    /// The exact arguments.
    pub args: Fields,
    /// For a request to forget, the memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryId>,
    /// The tool's risk.
    pub risk: Risk,
    /// Why it was held.
    pub reasons: Vec<Reason>,
    /// Its weak values, with their paths.
    pub weak: Vec<WeakValue>,
    /// The oldest open call that differs from this one only in its targets; it may be this one. Calls with
    /// the same session and group are one question, and one answer can name them all in `also`.
    pub group: EventId,
    /// The standing approvals that would remove an objection.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    /// The senders from whom its weak values came, and whose trust would have removed an objection.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub senders: Vec<Source>,
    /// The user's weak memories through which its weak values came. Whoever rejects it may want to withdraw them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub behind: Vec<MemoryId>,
    /// When it was last held.
    pub time: Timestamp,
    /// When it can no longer be answered.
    pub expires: Timestamp,
}

impl Warden {
    /// The open questions, oldest first in each tenant.
    pub fn questions(&self, query: &UserQuery) -> Result<Page<Question>> {
        let lapsed = self.policy().questions_lapsed_before(self.now());
        self.reading(|read| {
            query.page(read, (kind::QUESTION, &name_at(lapsed)), |read, row| {
                let Some((session, call)) = read.keys.open_record(row) else { return Ok(None) };
                unless_unreadable(self.ask(read, &session, &call, 0))
            })
        })
    }

    /// The question about this call, if it is open.
    pub fn question(
        &self,
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
    ) -> Result<Option<Question>> {
        self.question_from(session, call, 0)
    }

    /// The same, with the paths of the twenty weak values from the one at `first`.
    pub fn question_from(
        &self,
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
        first: usize,
    ) -> Result<Option<Question>> {
        let session = session.into();
        session.check()?;
        self.reading(|read| self.ask(read, &session, &call.into(), first))
    }

    /// Every call on the store that may be waiting. It loads no session, and may name a call that has just ended.
    #[doc(hidden)]
    pub fn held_calls(&self) -> Result<Vec<(SessionId, EventId)>> {
        let (lapsed, mut all) =
            (name_at(self.policy().questions_lapsed_before(self.now())), Vec::new());
        let mut after = (String::new(), String::new());
        self.reading(|read| {
            loop {
                let (from, limit) = (Some((after.0.as_str(), after.1.as_str())), Some(500));
                let filter =
                    RecordFilter { kind: kind::QUESTION, after: from, limit, ..Default::default() };
                let rows = read.db.records(&filter)?;
                let Some(last) = rows.last() else { return Ok(()) };
                after = (last.key.tenant.to_string(), last.key.name.as_str().max(&lapsed).into());
                let open = rows.iter().filter(|row| row.key.name > lapsed);
                all.extend(
                    open.filter_map(|row| read.keys.open_record::<(SessionId, EventId)>(row)),
                );
            }
        })?;
        Ok(all)
    }

    /// Puts in force the policy under which the latest question was asked, for a process that was given none.
    /// `seen` is the last audit record that has been looked at.
    #[doc(hidden)]
    pub fn follow_policy(&self, seen: &mut Option<u64>) -> Result<()> {
        let text = self.reading(|read| {
            let newest = Span { newest_first: true, limit: 1, after: None };
            let last = read.db.audit(&AuditFilter { span: newest, ..Default::default() })?.pop();
            let span = seen.map_or(newest, |seen| Span { after: Some(seen), ..Span::default() });
            let outcome = Some(Decision::Confirm.as_str().into());
            let held = read.db.audit(&AuditFilter { outcome, span, ..Default::default() })?.pop();
            *seen = last.map(|row| row.id);
            match held.filter(|row| row.policy != self.policy().hash()) {
                Some(row) => {
                    read.record::<String>(&kind::key(&row.tenant.into(), kind::POLICY, row.policy))
                }
                None => Ok(None),
            }
        })?;
        // Another version may have written it. The questions can still be answered, though less is explained.
        if let Some(policy) = text.and_then(|text| Policy::parse(&text).ok()) {
            self.set_policy(policy);
        }
        Ok(())
    }

    /// A session's open questions, oldest first, without the work of explaining them.
    #[doc(hidden)]
    pub fn waiting(&self, session: &SessionId) -> Result<Vec<OpenQuestion>> {
        self.look(session, |context, _, _| Ok(context.questions().cloned().collect()))
    }

    /// Looks at a session without locking it.
    pub(super) fn look<T>(
        &self,
        session: &SessionId,
        look: impl FnOnce(Context<'_>, &Head, &mut Reading<'_>) -> Result<T>,
    ) -> Result<T> {
        self.reading(|read| self.look_in(read, session, look))
    }

    pub(super) fn look_in<T>(
        &self,
        read: &mut Reading<'_>,
        session: &SessionId,
        look: impl FnOnce(Context<'_>, &Head, &mut Reading<'_>) -> Result<T>,
    ) -> Result<T> {
        let head = read.head(session)?;
        self.0.families.peek(read, &self.policy(), &head, |family, read| {
            look(family.any_context(session, self.now())?, &head, read)
        })
    }

    fn ask(
        &self,
        read: &mut Reading<'_>,
        session: &SessionId,
        call: &EventId,
        first: usize,
    ) -> Result<Option<Question>> {
        let found = self.look_in(read, session, |context, head, read| {
            let Some(open) = context.questions().find(|question| question.call == *call) else {
                return Ok(None);
            };
            let (tool, args, risk) = called(&self.policy(), &open.request);
            let held = Call::new(session, call, &tool).args(args.clone());
            let (memory, grants) = match &open.request {
                Request::Call(..) => {
                    (None, context.offers(&held, &read.standing_for(context, &held)?))
                }
                Request::Forget(memory) => (Some(memory.clone()), Vec::new()),
            };
            let question = Question {
                session: session.clone(),
                call: call.clone(),
                tenant: head.tenant.clone(),
                user: head.user.clone(),
                tool,
                args,
                memory,
                risk,
                reasons: open.reasons.clone(),
                weak: Vec::new(),
                group: context.group(open).next().unwrap_or(open).call.clone(),
                grants,
                senders: Vec::new(),
                behind: Vec::new(),
                time: open.time,
                expires: open.expires,
            };
            Ok(Some((question, held, context.decided_at(call))))
        })?;
        let Some((mut question, held, asked)) = found else { return Ok(None) };
        if question.memory.is_none() {
            question.weak = self.weak_values(read, &held, asked, first)?;
            question.senders = self.senders(read, &held, &question.weak)?;
            question.behind = self.behind(read, &question)?;
        }
        Ok(Some(question))
    }

    fn behind(&self, read: &mut Reading<'_>, question: &Question) -> Result<Vec<MemoryId>> {
        let (hops, mut seen) = (question.weak.iter().flat_map(|weak| &weak.path), BTreeSet::new());
        let ids: Vec<_> =
            hops.filter_map(Hop::memory).filter(|id| seen.insert(*id)).cloned().collect();
        let mut memories =
            if ids.is_empty() { Vec::new() } else { read.memories(&question.tenant, &ids)? };
        memories.retain(|memory| {
            memory.author == question.user
                && memory.is_live(self.now())
                && memory.authority() < Authority::User
        });
        Ok(memories.into_iter().map(|memory| memory.id).collect())
    }

    fn senders(
        &self,
        read: &mut Reading<'_>,
        held: &Call,
        weak: &[WeakValue],
    ) -> Result<Vec<Source>> {
        let (policy, mut senders) = (self.policy(), Vec::new());
        let named = weak.iter().filter_map(|weak| match weak.path.as_slice() {
            [Hop::Source(source)] if policy.may_be_sender(source) => Some(source),
            _ => None,
        });
        for source in named.collect::<BTreeSet<_>>() {
            let helps = self.look_in(read, &held.session, |context, head, read| {
                let asked = context.decided_at(&held.id).unwrap_or_default();
                self.0.explained.senders.about((&policy, head, asked), source.as_str(), || {
                    trust_helps(
                        context,
                        &Head { entries: asked, ..head.clone() },
                        read,
                        held,
                        source,
                    )
                })
            })?;
            senders.extend(helps.then(|| source.clone()));
        }
        Ok(senders)
    }
}

/// Reads the journal again up to `head`, as if the user had trusted the sender.
fn trust_helps(
    context: Context<'_>,
    head: &Head,
    read: &mut Reading<'_>,
    held: &Call,
    sender: &Source,
) -> Result<bool> {
    let open = context.questions().find(|open| open.call == held.id);
    let Some((open, mut rehearsal)) = open.zip(context.rehearse(sender, read.entry(head, 0)?)?)
    else {
        return Ok(false);
    };
    read.each_entry(head, 1, |read, _, mut entry| {
        fill_in(read, head, &mut entry)?;
        rehearsal.apply(entry, &mut Stored(Reading { db: &mut *read.db, keys: read.keys }, context))
    })?;
    Ok(rehearsal.helps(held, open, &read.standing_for(context, held)?))
}

/// A request's tool, arguments and risk. One to forget is shown as a call.
pub(super) fn called(policy: &Policy, request: &Request) -> (ToolName, Fields, Risk) {
    match request {
        Request::Call(tool, args) => (tool.clone(), (**args).clone(), policy.risk(tool.as_str())),
        Request::Forget(memory) => {
            let args = Fields::from_iter([("memory".into(), memory.as_str().into())]);
            ("forget".into(), args, Risk::High)
        }
    }
}

/// One session that has been altered or retired must not hide the others' questions.
pub(super) fn unless_unreadable<T: Default>(found: Result<T>) -> Result<T> {
    found.or_else(|error| if error.is_fault() { Err(error) } else { Ok(T::default()) })
}
