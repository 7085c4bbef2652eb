//! One task, one question: a group of held calls as a person sees it, and their answer to all, some or none.

use std::collections::{HashMap, HashSet};

use memwarden_core::{
    quoted, refuse,
    session::{Change, Context, OpenQuestion},
};
use memwarden_store::Head;
use serde::{Deserialize, Serialize};

use super::questions::{called, unless_unreadable};
use crate::{
    Approve, ErrorCode, EventId, Fields, Grant, MemoryId, Page, Reason, Reject, Result, Risk,
    SessionId, Source, StandingApproval, TenantId, Timestamp, ToolName, UserId, UserQuery, Warden,
    state::{Reading, kind, name_at},
};

/// How many characters of a user's message are shown, and how many messages.
const CHARS: usize = 2000;
const MESSAGES: usize = 3;

/// The held calls of a session that differ only in their targets. [`Warden::question`] explains each.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Task {
    /// Its session.
    pub session: SessionId,
    /// The session's tenant.
    pub tenant: TenantId,
    /// The session's user.
    pub user: UserId,
    /// The tool; `forget` for a request to forget.
    pub tool: ToolName,
    /// The tool's risk.
    pub risk: Risk,
    /// The user's last message before the first call. `None` if the host reports none, or it has a secret.
    pub request: Option<String>,
    /// Up to two messages before that one, the latest first: "yes, go ahead" says little by itself.
    pub earlier: Vec<String>,
    /// Its calls, oldest first.
    pub calls: Vec<HeldCall>,
    /// How many more calls of the session were denied because it has no room for another question. They are
    /// decided afresh when they come again.
    pub crowded_out: usize,
    /// Whether the person who looks may answer.
    pub may_answer: bool,
    /// When its oldest call was held.
    pub time: Timestamp,
    /// When that call lapses.
    pub expires: Timestamp,
}

/// One call of a [`Task`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeldCall {
    /// Its id.
    pub call: EventId,
    /// The other ids under which the same call waits. Approving it lets one of them run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub equals: Vec<EventId>,
    /// The exact arguments.
    pub args: Fields,
    /// Why it was held.
    pub reasons: Vec<Reason>,
    /// When it can no longer be answered.
    pub expires: Timestamp,
}

impl HeldCall {
    /// Every id under which it waits.
    pub fn ids(&self) -> impl Iterator<Item = &EventId> {
        std::iter::once(&self.call).chain(&self.equals)
    }
}

/// A person's answer to a [`Task`]. It must never come through the model. A call in neither list stays open.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TaskAnswer {
    /// The task's session.
    pub session: SessionId,
    /// Who answers; by default the session's user.
    pub by: Option<UserId>,
    /// The calls to allow once.
    #[serde(default)]
    pub approve: Vec<EventId>,
    /// The calls to reject.
    #[serde(default)]
    pub reject: Vec<EventId>,
    /// With `up_to` and `under`, one of the grants that the first call in `approve` offers.
    #[serde(default)]
    pub always: Vec<String>,
    /// The person may choose other numbers than the offer has.
    #[serde(default)]
    pub up_to: Fields,
    /// The offer's folders.
    #[serde(default)]
    pub under: Fields,
    /// One of the senders that the first call in `approve` offers.
    pub trust: Option<Source>,
    /// Memories to withdraw, among those behind the calls in `reject`.
    #[serde(default)]
    pub withdraw: Vec<MemoryId>,
}

/// What a [`TaskAnswer`] left behind.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answered {
    /// The grant.
    pub standing: Option<StandingApproval>,
    /// The memories that were withdrawn, with their copies.
    pub withdrawn: Vec<MemoryId>,
}

impl Warden {
    /// The open tasks, oldest first in each tenant, for `viewer` or else each task's own user. It explains
    /// nothing, so it is cheap to ask often.
    pub fn tasks(&self, query: &UserQuery, viewer: Option<&UserId>) -> Result<Page<Task>> {
        let lapsed = self.policy().questions_lapsed_before(self.now());
        let mut seen: HashMap<SessionId, Vec<Task>> = HashMap::new();
        self.reading(|read| {
            query.page(read, (kind::QUESTION, &name_at(lapsed)), |read, row| {
                let Some((session, call)) = read.keys.open_record::<(SessionId, EventId)>(row)
                else {
                    return Ok(None);
                };
                if !seen.contains_key(&session) {
                    let tasks = self.look_in(read, &session, |context, head, read| {
                        tasks_in(context, head, read, viewer, |_| true)
                    });
                    seen.insert(session.clone(), unless_unreadable(tasks)?);
                }
                let is_first = |task: &Task| task.calls.first().is_some_and(|one| one.call == call);
                Ok(seen
                    .get_mut(&session)
                    .and_then(|all| all.extract_if(.., |one| is_first(one)).next()))
            })
        })
    }

    /// A session's open tasks, or what these calls are of them.
    pub fn tasks_of(&self, session: &SessionId, only: Option<&[EventId]>) -> Result<Vec<Task>> {
        let only: Option<HashSet<_>> = only.map(|calls| calls.iter().collect());
        let is_wanted = |call: &EventId| only.as_ref().is_none_or(|only| only.contains(call));
        self.look(session, |context, head, read| tasks_in(context, head, read, None, is_wanted))
    }

    /// Passes on a person's answer to a task. All of it is checked before any of it is done.
    pub fn answer_task(&self, answer: TaskAnswer) -> Result<Answered> {
        let (approve, reject) = answer.events()?;
        let tenant = self.look(&answer.session, |context, head, _| {
            approve.clone().map(|event| context.approve(event)).transpose()?;
            reject.clone().map(|event| context.reject(event)).transpose()?;
            let open = |ids: &[EventId]| {
                let ids: HashSet<_> = ids.iter().collect();
                let named = context.questions().filter(|open| ids.contains(&open.call));
                named.map(|open| open.digest()).collect::<HashSet<_>>()
            };
            if !open(&answer.approve).is_disjoint(&open(&answer.reject)) {
                refuse!(Malformed, "`reject` has a call that is in `approve`, or is equal to one");
            }
            Ok(head.tenant.clone())
        })?;
        self.check_offered(&answer, reject.as_ref())?;
        // The no comes first, so that a grant cannot let a call through that is about to be rejected.
        reject.map(|event| self.reject(event)).transpose()?;
        let standing = approve.map(|event| self.approve(event)).transpose()?.flatten();
        let mut withdrawn = Vec::new();
        for id in answer.withdraw {
            match self.withdraw_memory(&tenant, id) {
                Ok(withdrawal) => withdrawn.extend(withdrawal.memories),
                // It was a copy of one before it.
                Err(error) if error.code() == ErrorCode::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Answered { standing, withdrawn })
    }

    fn check_offered(&self, answer: &TaskAnswer, reject: Option<&Reject>) -> Result<()> {
        if let Some(call) = answer.approve.first().filter(|_| answer.grants_more()) {
            let offers = self.question(&answer.session, call)?;
            let (grants, senders) = offers.map(|one| (one.grants, one.senders)).unwrap_or_default();
            let is_it = |offer: &Grant| {
                (&offer.always, &offer.under) == (&answer.always, &answer.under)
                    && offer.up_to.len() == answer.up_to.len()
                    && offer.up_to.keys().all(|arg| answer.up_to.contains_key(arg))
            };
            if (answer.grant().is_some() && !grants.iter().any(is_it))
                || answer.trust.as_ref().is_some_and(|sender| !senders.contains(sender))
            {
                refuse!(
                    NotPermitted,
                    "the question about {} does not offer that; choose among its `grants` and `senders`",
                    quoted(call)
                );
            }
        }
        let reject = reject.filter(|_| !answer.withdraw.is_empty());
        let behind =
            reject.map(|event| self.memories_behind(event)).transpose()?.unwrap_or_default();
        match answer.withdraw.iter().find(|id| !behind.contains(id)) {
            Some(id) => refuse!(
                NotPermitted,
                "`withdraw` names {}, which is not behind a call in `reject`",
                quoted(id)
            ),
            None => Ok(()),
        }
    }
}

impl TaskAnswer {
    fn events(&self) -> Result<(Option<Approve>, Option<Reject>)> {
        self.session.check()?;
        let approve = self.approve.split_first().map(|(call, also)| {
            let mut event = Approve::new(&self.session, call).also(also);
            (event.by, event.trust) = (self.by.clone(), self.trust.clone());
            self.grant().into_iter().fold(event, Approve::grant)
        });
        let reject = self.reject.split_first().map(|(call, also)| {
            let mut event = Reject::new(&self.session, call).also(also);
            event.by.clone_from(&self.by);
            event
        });
        if approve.is_none() && (reject.is_none() || self.grants_more()) {
            refuse!(Malformed, "`approve` names no call; only a plain rejection can do without");
        }
        Ok((approve, reject))
    }

    fn grant(&self) -> Option<Grant> {
        let mut grant = Grant::default();
        grant.always.clone_from(&self.always);
        (grant.up_to, grant.under) = (self.up_to.clone(), self.under.clone());
        (grant != Grant::default()).then_some(grant)
    }

    fn grants_more(&self) -> bool {
        self.grant().is_some() || self.trust.is_some()
    }
}

fn tasks_in(
    context: Context<'_>,
    head: &Head,
    read: &mut Reading<'_>,
    viewer: Option<&UserId>,
    is_wanted: impl Fn(&EventId) -> bool,
) -> Result<Vec<Task>> {
    let (mut tasks, crowded_out) = (Vec::new(), context.crowded_out());
    for mut group in context.groups() {
        group.retain(|open| is_wanted(&open.call));
        let Some(first) = group.first() else { continue };
        let mut messages = Vec::new();
        let asked = context.decided_at(&first.call).unwrap_or_default();
        for at in context.messages_before(asked).take(MESSAGES) {
            let Change::Said { mut text, .. } = read.entry(head, at)?.change else { break };
            // A curator or a relay may be the one who reads it.
            if context.has_secret(&text) {
                break;
            }
            if let Some((end, _)) = text.char_indices().nth(CHARS) {
                text.replace_range(end.., "…");
            }
            messages.push(text);
        }
        let (tool, _, risk) = called(context.family().policy(), &first.request);
        let mut messages = messages.into_iter();
        tasks.push(Task {
            session: context.id().clone(),
            tenant: head.tenant.clone(),
            user: head.user.clone(),
            tool,
            risk,
            request: messages.next(),
            earlier: messages.collect(),
            calls: distinct(context, &group),
            crowded_out,
            may_answer: context.may_answer(viewer.unwrap_or(&head.user)),
            time: first.time,
            expires: first.expires,
        });
    }
    Ok(tasks)
}

fn distinct(context: Context<'_>, group: &[&OpenQuestion]) -> Vec<HeldCall> {
    let (mut calls, mut places) = (Vec::<HeldCall>::new(), HashMap::new());
    for open @ OpenQuestion { call, request, reasons, expires, .. } in group {
        let place = *places.entry(open.digest()).or_insert(calls.len());
        match calls.get_mut(place) {
            Some(same) => same.equals.push(call.clone()),
            None => calls.push(HeldCall {
                call: call.clone(),
                equals: Vec::new(),
                args: called(context.family().policy(), request).1,
                reasons: reasons.clone(),
                expires: *expires,
            }),
        }
    }
    calls
}
