//! Open questions. Families are the truth about them; records only say which families to ask.

use memwarden_core::session::{Context, OpenQuestion, Request};
use memwarden_store::Head;
use serde::Serialize;

use crate::{
    Call, EventId, Fields, Grant, Hop, MemoryId, Page, Reason, Result, Risk, SessionId, Source,
    TenantId, Timestamp, ToolName, UserId, UserQuery, Warden, WeakValue,
    state::{Reading, kind, name_at},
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
    /// The senders from whom its weak values came, and whom the person could trust.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub senders: Vec<Source>,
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
                // One session that has been altered or retired must not hide the others' questions.
                self.ask(read, &session, &call)
                    .or_else(|error| if error.is_fault() { Err(error) } else { Ok(None) })
            })
        })
    }

    /// The question about this call, if it is open.
    pub fn question(
        &self,
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
    ) -> Result<Option<Question>> {
        let session = session.into();
        session.check()?;
        self.reading(|read| self.ask(read, &session, &call.into()))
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
        self.reading(|read| {
            let head = read.head(session)?;
            self.0.families.peek(read, &self.policy(), &head, |family, read| {
                look(family.any_context(session, self.now())?, &head, read)
            })
        })
    }

    fn ask(
        &self,
        read: &mut Reading<'_>,
        session: &SessionId,
        call: &EventId,
    ) -> Result<Option<Question>> {
        let (head, policy) = (read.head(session)?, self.policy());
        let open = self.0.families.peek(read, &policy, &head, |family, read| {
            let context = family.any_context(session, self.now())?;
            let Some(open) = context.questions().find(|question| question.call == *call) else {
                return Ok(None);
            };
            let mut grants = Vec::new();
            if let Request::Call(tool, args) = &open.request {
                let held = Call::new(session, call, tool).args((**args).clone());
                grants = context.offers(&held, &read.standing_for(context, &held)?);
            }
            let group = context.group(open).next().unwrap_or(open).call.clone();
            Ok(Some((open.clone(), group, grants)))
        })?;
        let Some((OpenQuestion { call, request, reasons, time, expires, .. }, group, grants)) =
            open
        else {
            return Ok(None);
        };
        let (tool, args, memory, risk, weak) = match request {
            Request::Call(tool, args) => {
                let weak = self
                    .weak_values(read, &Call::new(session, &call, &tool).args((*args).clone()))?;
                let risk = policy.risk(tool.as_str());
                (tool, std::sync::Arc::unwrap_or_clone(args), None, risk, weak)
            }
            Request::Forget(memory) => {
                let args = Fields::from_iter([("memory".into(), memory.as_str().into())]);
                ("forget".into(), args, Some(memory), Risk::High, Vec::new())
            }
        };
        let sender = |weak: &WeakValue| match weak.path.as_slice() {
            [Hop::Source(source)] if policy.may_be_sender(source) => Some(source.clone()),
            _ => None,
        };
        let senders: std::collections::BTreeSet<_> = weak.iter().filter_map(sender).collect();
        let (session, Head { tenant, user, .. }) = (session.clone(), head);
        Ok(Some(Question {
            session,
            call,
            tenant,
            user,
            tool,
            args,
            memory,
            risk,
            reasons,
            weak,
            group,
            grants,
            senders: senders.into_iter().collect(),
            time,
            expires,
        }))
    }
}
