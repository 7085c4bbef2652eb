//! The model has replied: its calls are decided, each once, and run only with a ticket.

use std::collections::HashMap;

use memwarden_core::{quoted, refuse};
use memwarden_wire::transcript::{Item, Message, Shown, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    key::Key,
    ledger::Latest,
    reading::{Reading, arguments, call_key, reply_key},
    sitting::{Sitting, unless_refused},
    thread::{Host, Ticket, yes},
};
use crate::{
    Call, Decision, Error, EventId, Finding, Observe, Progress, Reason, Result, SessionId, Verdict,
    events::{Planned, plan_call},
    state::Op,
};

const UNREADABLE: &str =
    "The call was not run: its arguments are not a JSON object of a usable size.";

/// All that a model wrote for one prompt.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    /// The prompt's [`step`](super::Prepared::step).
    pub step: String,
    /// Its messages.
    pub reply: Vec<Message>,
    /// The tools that the agent has. Nobody is asked about a call of another, which cannot run.
    #[serde(default)]
    pub tools: Option<Vec<String>>,
    /// Tools that are not gated, because what they do is an event of its own.
    #[serde(default)]
    pub own: Vec<String>,
    /// The ids of calls that the framework answers by itself.
    #[serde(default)]
    pub skip: Vec<String>,
    /// Whether the allowed calls start now. Otherwise each gets its ticket from [`Host::admit`].
    #[serde(default = "yes")]
    pub start: bool,
}

/// A call that is about to run: one that was held and has been answered, that did not start with its
/// reply, or that a person has edited.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Admit {
    /// Exactly what will run.
    pub call: ToolCall,
    /// Says that no reply has it as it stands, because a person or the framework has changed it. Any other
    /// call that no reply has shows that a reply was missed, and lowers the floor.
    #[serde(default)]
    pub edited: bool,
    /// Says that the host reports no prompts or replies, but each read by itself.
    #[serde(default)]
    pub direct: bool,
    /// Whether it starts now, if it is allowed.
    #[serde(default = "yes")]
    pub start: bool,
}

/// The end of a call.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ran {
    /// Its ticket.
    pub ticket: Ticket,
    /// The message that the model will be shown. It takes the place of `value` and `error`.
    #[serde(default)]
    pub shown: Option<Message>,
    /// What the tool gave back.
    #[serde(default)]
    pub value: Value,
    /// What it failed with.
    #[serde(default)]
    pub error: Option<String>,
    /// Says that it stopped without a result, and may be admitted again.
    #[serde(default)]
    pub stopped: bool,
}

/// The answer to a [`Reply`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Replied {
    /// Its calls, in order.
    pub calls: Vec<Ruling>,
    /// For the operator: what could not be read, and what came of that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One call of a reply.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ruling {
    /// The call.
    pub call: ToolCall,
    /// `None` if it is not for one of `tools`, or is `own` or in `skip`.
    #[serde(flatten)]
    pub verdict: Option<Ruled>,
}

/// What is to be done with a call.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ruled {
    /// The gate's decision.
    pub decision: Decision,
    /// In shadow mode, the real one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would: Option<Decision>,
    /// Its reasons.
    pub reasons: Vec<Reason>,
    /// The call in the store, by which its question is answered.
    pub event: Ticket,
    /// Leave to run it, once. It is given only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    /// What to give the model as its result, if it is not allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// Where a thread stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The session in which it goes on.
    pub session: SessionId,
    /// The calls that wait for a person.
    pub asked: Vec<Ticket>,
}

impl Reply {
    /// These messages answer the prompt `step`, and any call in them may be for a tool that the agent has.
    pub fn new(
        step: impl Into<String>,
        reply: impl IntoIterator<Item = impl Into<Message>>,
    ) -> Self {
        let reply = reply.into_iter().map(Into::into).collect();
        Self {
            step: step.into(),
            reply,
            tools: None,
            own: Vec::new(),
            skip: Vec::new(),
            start: true,
        }
    }

    fn gates(&self, call: &ToolCall) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(&call.tool))
            && !self.own.contains(&call.tool)
            && !self.skip.contains(&call.id)
    }
}

impl Admit {
    /// A call of a reply, which starts if it is allowed.
    pub fn new(call: ToolCall) -> Self {
        Self { call, edited: false, direct: false, start: true }
    }
}

impl Ran {
    /// The call gave back this value.
    pub fn new(ticket: Ticket, value: impl Into<Value>) -> Self {
        Self { ticket, shown: None, value: value.into(), error: None, stopped: false }
    }
}

/// The judge's opinions, by call.
pub(super) type Opinions = HashMap<EventId, Finding>;

/// A call for the judge, and the request to show beside it.
pub(super) type ToJudge = (Call, String);

/// A call and its verdict, unless it was refused as input.
pub(super) type Decided = (Ticket, Option<(Call, Verdict)>);

/// The place and the session of the prompt that a reply answers.
pub(super) fn step_of(reply: &Reply) -> Result<(u64, SessionId)> {
    match reply.step.split_once('@').map(|(at, session)| (at.parse(), session)) {
        Some((Ok(at), session)) => Ok((at, session.into())),
        _ => refuse!(Malformed, "{} is not the `step` of a prompt", quoted(&reply.step)),
    }
}

impl Host<'_> {
    /// Decides all of a reply's calls, before any has a result.
    pub fn replied(&self, reply: Reply) -> Result<Replied> {
        let (step, session) = step_of(&reply)?;
        self.judged(|opinions| {
            self.in_line(&session, |sitting| {
                sitting.replied(&session, step, &reply, opinions, false)
            })
        })
    }

    /// Gives a call its ticket, if it is allowed. It is decided again only if something has changed.
    pub fn admit(&self, admit: &Admit) -> Result<Ruled> {
        self.judged(|opinions| self.sit(|sitting| sitting.admit(admit, opinions)))
    }

    /// The judge is asked between transactions, and the step is then taken again.
    pub(super) fn judged<T>(
        &self,
        step: impl Fn(&Opinions) -> Result<Planned<T, ToJudge>>,
    ) -> Result<T> {
        let mut opinions = Opinions::new();
        loop {
            match step(&opinions)? {
                Planned::Answered(answer) => return Ok(answer),
                Planned::Awaits((call, request)) => {
                    let opinion =
                        self.warden.screen().second_opinion(&request, &call.tool, &call.args);
                    opinions.insert(call.id, opinion);
                }
            }
        }
    }

    /// Reports how a call ended, and gives the warnings. If this is lost, the next prompt makes up for it.
    pub fn ran(&self, ran: Ran) -> Result<Vec<String>> {
        let Ran { ticket, shown, value, error, stopped } = ran;
        let mut items =
            shown.map_or_else(|| vec![Item::Result(Shown::of(value, error))], |shown| shown.0);
        let at = items.iter().position(|item| matches!(item, Item::Result(_)));
        let shown = at.map(|at| items.remove(at));
        self.in_line(&ticket.session, |sitting| {
            if stopped {
                let stop =
                    sitting.turn.event(Op::Other("stop"), &ticket.session, |session, _, work| {
                        work.note_id(Some(&ticket.call));
                        session.stop(&ticket.call)
                    });
                return stop.map(|()| Vec::new());
            }
            let mut reading = Reading::default();
            if let Some(Item::Result(shown)) = &shown {
                reading.warnings.extend(sitting.report_result(&ticket.session, &ticket, shown)?);
            } else {
                // Not as an error, since a call that failed may be made again.
                sitting.turn.event(Op::Other("refuse"), &ticket.session, |session, _, work| {
                    work.refusal(session.refuse_result(Some(&ticket.call)))
                })?;
            }
            items.iter().try_for_each(|item| reading.item(sitting, item, || "a result".into()))?;
            reading.report(sitting, &ticket.session).map(|()| reading.warnings)
        })
    }

    /// The thread's session, and its open questions: all, or the one about `call`.
    pub fn status(&self, call: Option<&ToolCall>) -> Result<Status> {
        self.sit(|sitting| {
            let session = sitting.session();
            let asked = match call {
                Some(call) => {
                    let latest =
                        sitting.latest_call(call_key(call, &sitting.turn.work.policy.limits));
                    Vec::from_iter(
                        latest.filter(|call| sitting.progress(call) == Some(Progress::Asked)),
                    )
                }
                None => {
                    let sessions = sitting.turn.family()?.contexts(sitting.turn.work.now);
                    let own = sessions
                        .filter(|one| sitting.ledger().base(one.id()) == Some(&sitting.base));
                    let ticket = |session: &SessionId, call: &EventId| Ticket {
                        session: session.clone(),
                        call: call.clone(),
                    };
                    own.flat_map(|one| {
                        one.questions().map(move |open| ticket(one.id(), &open.call))
                    })
                    .collect()
                }
            };
            Ok(Status { session, asked })
        })
    }
}

impl Sitting<'_, '_, '_> {
    fn latest_call(&self, key: Key) -> Option<Ticket> {
        self.line().calls.get(&key)?.last().cloned()
    }

    /// The session whose model wrote a call. The line may have gone on in another since, with a higher floor.
    pub fn writer_of(&self, key: Key) -> Option<SessionId> {
        let ungated = || self.known(key).next_back().map(|(known, _)| known.session.clone());
        self.latest_call(key).map(|call| call.session).or_else(ungated)
    }

    pub fn progress(&self, call: &Ticket) -> Option<Progress> {
        self.context(&call.session).ok()?.event(&call.call)?.state
    }

    /// With `is_patient`, no call starts while another is held.
    pub fn replied(
        &mut self,
        session: &SessionId,
        step: u64,
        reply: &Reply,
        opinions: &Opinions,
        is_patient: bool,
    ) -> Result<Planned<Replied, ToJudge>> {
        let policy = self.turn.work.policy.clone();
        let (mut reading, mut written, mut calls) = (Reading::default(), Vec::new(), Vec::new());
        for item in reply.reply.iter().flat_map(|message| &message.0) {
            if let Item::Reply { text, calls: own, kept } = item {
                written.push((
                    !own.is_empty(),
                    reply_key(text, own, policy.limits()),
                    text.as_str(),
                ));
                calls.extend(own);
                if *kept && !self.line().is_kept {
                    self.note(session, "kept", Key::default())?;
                }
                continue;
            }
            if let Item::Hosted { tool } = item
                && policy.risk(tool) != crate::Risk::Low
            {
                let tool = quoted(tool);
                reading.warnings.push(format!(
                    "the provider has run {tool}, which cannot be gated; stop offering it"
                ));
            }
            reading.item(self, item, || "the reply".into())?;
        }
        if written.is_empty() {
            written.push((false, Key::of_text(""), ""));
        }
        // A second reply to one prompt answers a prompt that we were not shown.
        let earlier = self.line().steps.get(&step);
        if earlier.is_some_and(|earlier| written.iter().any(|(_, key, _)| !earlier.contains(key))) {
            self.missed(session, "prompt:missed")?;
            reading.warnings.push(
                "this prompt has had another reply, so the floor is lowered; prepare each prompt"
                    .into(),
            );
        }
        reading.report(self, session)?;
        // The model is in the middle of its turn if any of its messages has a call.
        written.sort_by_key(|(has_calls, ..)| *has_calls);
        for (has_calls, key, text) in written {
            let id = EventId::from(format!(
                "{}:{key}:p{step}",
                if has_calls { "step" } else { "answer" }
            ));
            if self.context(session)?.event(&id).is_none()
                && unless_refused(self.observe(Observe::reply(session, session, text).id(&id)))?
                    .is_none()
            {
                unless_refused(self.observe(Observe::reply(session, session, "").id(id)))?;
            }
        }
        let mut decided = Vec::new();
        for call in &calls {
            let name = |key| Ticket {
                session: session.clone(),
                call: format!("call:{key}:p{step}").into(),
            };
            match reply.gates(call).then(|| self.decide(call, name, opinions)).transpose()? {
                Some(Planned::Awaits(call)) => return Ok(Planned::Awaits(call)),
                Some(Planned::Answered(call)) => decided.push(Some(call)),
                None => {
                    self.note(session, "read", call_key(call, policy.limits()))?;
                    decided.push(None);
                }
            }
        }
        let mut verdicts = decided.iter().flatten().filter_map(|(_, decided)| decided.as_ref());
        let waits =
            is_patient && verdicts.any(|(_, verdict)| verdict.decision() == Decision::Confirm);
        let ruling = |(call, decided): (&ToolCall, Option<Decided>)| {
            let verdict =
                decided.map(|decided| self.rule(decided, reply.start && !waits)).transpose()?;
            Ok(Ruling { call: call.clone(), verdict })
        };
        let calls = calls.into_iter().zip(decided).map(ruling).collect::<Result<_>>()?;
        Ok(Planned::Answered(Replied { calls, warnings: reading.warnings }))
    }

    fn admit(&mut self, admit: &Admit, opinions: &Opinions) -> Result<Planned<Ruled, ToJudge>> {
        let key = call_key(&admit.call, &self.turn.work.policy.limits);
        let event = match (self.latest_call(key), self.line().latest.clone()) {
            (Some(known), _) => known,
            (None, latest) => {
                let session = match latest {
                    Latest::Step(session) if !admit.direct => session,
                    _ => self.session(),
                };
                let has_replied = !matches!(self.line().latest, Latest::Nobody | Latest::User);
                if !(admit.direct || (admit.edited && has_replied)) {
                    self.missed(&session, "prompt:missed")?;
                }
                Ticket { session, call: format!("call:{key}:a").into() }
            }
        };
        Ok(match self.decide(&admit.call, |_| event, opinions)? {
            Planned::Awaits(call) => Planned::Awaits(call),
            Planned::Answered(decided) => Planned::Answered(self.rule(decided, admit.start)?),
        })
    }

    pub fn decide(
        &mut self,
        written: &ToolCall,
        name: impl FnOnce(Key) -> Ticket,
        opinions: &Opinions,
    ) -> Result<Planned<Decided, ToJudge>> {
        let policy = self.turn.work.policy.clone();
        let args = arguments(written, policy.limits());
        let event = name(Key::of_call(&written.id, &written.tool, args.as_ref().ok()));
        let call = Call::new(&event.session, &event.call, written.tool.as_str());
        let call = match args {
            Ok(args) => call.args(args),
            Err(error) => {
                let error = Error::new(error.code(), format!("the call's arguments: {error}"));
                unless_refused(self.host.recorded(call, |_| Err::<Verdict, _>(error)))?;
                return Ok(Planned::Answered((event, None)));
            }
        };
        if let Some(verdict) = self.context(&event.session)?.verdict_in_force(&call) {
            return Ok(Planned::Answered((event, Some((call, verdict)))));
        }
        let real = call.real(&policy);
        let planned = self.turn.event(Op::Other("call"), &event.session, |session, _, work| {
            plan_call(&call, &real, opinions.get(&call.id), session, work)
        });
        let outcome = match planned {
            Ok(Planned::Awaits(request)) => {
                return Ok(Planned::Awaits((real.into_owned(), request)));
            }
            Ok(Planned::Answered(verdict)) => Ok(verdict),
            Err(error) => Err(error),
        };
        let verdict = unless_refused(self.host.recorded(call.clone(), |_| outcome))?;
        Ok(Planned::Answered((event, verdict.map(|verdict| (call, verdict)))))
    }

    /// Starts a call that is allowed, or notes what the model will be told of it.
    pub fn rule(&mut self, (event, decided): Decided, start: bool) -> Result<Ruled> {
        let verdict = match decided {
            Some((call, verdict)) if start => {
                Some(self.turn.event(Op::Other("start"), &event.session, |session, _, work| {
                    work.note_id(Some(&call.id));
                    session.start(&call, verdict)
                })?)
            }
            decided => decided.map(|(_, verdict)| verdict),
        };
        let decision = verdict.as_ref().map_or(Decision::Deny, Verdict::decision);
        let notice = verdict.as_ref().map_or(Some(UNREADABLE.into()), Verdict::for_model);
        if let Some(notice) = &notice {
            self.note(&event.session, "read", Key::of_text(notice))?;
        }
        Ok(Ruled {
            decision,
            would: verdict.as_ref().and_then(Verdict::would),
            reasons: verdict.map(|verdict| verdict.reasons().to_vec()).unwrap_or_default(),
            ticket: (start && decision == Decision::Allow).then(|| event.clone()),
            event,
            notice,
        })
    }
}
