//! Sessions, their tasks and questions, and a person's answers.

use std::{sync::Arc, time::Duration};

use axum::{extract::Request, http::StatusCode, response::Response};
use memwarden::{
    Answered, EventId, Page, Question, QuestionState, Quote, Scope, SessionId, Task, TaskAnswer,
};
use memwarden_core::quoted;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::input::{self, Listing, Within};
use crate::{
    app::App,
    auth::Caller,
    lanes::Kind,
    problem::{self, Problem},
};

/// How often a wait looks in the store, for an answer that another process recorded.
const POLL: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfSession {
    session: SessionId,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfCall {
    session: SessionId,
    call: EventId,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfValues {
    session: SessionId,
    call: EventId,
    #[serde(default)]
    from: usize,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wait {
    session: SessionId,
    call: EventId,
    wait: Option<Within<0, 120>>,
}

#[derive(Serialize)]
pub struct Explained {
    #[serde(flatten)]
    question: Question,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    quotes: Vec<Quote>,
    /// The text that a request to forget is about. A link has no other way to read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_text: Option<String>,
}

fn not_open(call: &EventId) -> Problem {
    Problem::not_found("call", format!("the call {} has no open question", quoted(call)))
}

pub fn outline(app: &App, caller: &Caller, asked: OfSession) -> Result<Value, Problem> {
    let session = caller.look_into(&app.warden, &asked.session)?;
    Ok(json!({"sessions": app.warden.outline(session)?}))
}

pub fn list(app: &App, caller: &Caller, asked: Listing) -> Result<Page<Question>, Problem> {
    Ok(app.warden.questions(&asked.within(app, caller)?)?)
}

pub fn tasks(app: &App, caller: &Caller, asked: Listing) -> Result<Page<Task>, Problem> {
    let (warden, query) = (&app.warden, asked.within(app, caller)?);
    let mut page = match &caller.link {
        Some(link) => warden.tasks_of(&link.session, Some(&warden.linked_calls(link)?))?.into(),
        None => warden.tasks(&query, caller.user.as_ref())?,
    };
    page.items.iter_mut().for_each(|task| task.may_answer &= caller.speaks_for_people());
    Ok(page)
}

pub fn one(app: &App, caller: &Caller, asked: OfValues) -> Result<Explained, Problem> {
    let session = caller.look_into(&app.warden, &asked.session)?;
    let is_beyond = caller.beyond_link(&app.warden, [&asked.call])?.is_some();
    let question = app.warden.question_from(session, &asked.call, asked.from)?;
    let question = question.filter(|_| !is_beyond).ok_or_else(|| not_open(&asked.call))?;
    let memory = question.memory.as_ref().map(|id| app.warden.memory(&question.tenant, id));
    let memory_text = (memory.transpose()?)
        .filter(|memory| memory.author == question.user || memory.scope == Scope::Shared)
        .map(|memory| memory.text);
    Ok(Explained { quotes: app.warden.quotes(&question)?, memory_text, question })
}

pub fn link(app: &App, caller: &Caller, asked: OfCall) -> Result<Value, Problem> {
    let session = caller.look_into(&app.warden, &asked.session)?;
    if !app.warden.waiting(&session)?.iter().any(|open| open.call == asked.call) {
        return Err(not_open(&asked.call));
    }
    Ok(json!({"link": app.link(&session, &asked.call)?}))
}

pub fn answer_task(app: &App, caller: &Caller, mut given: TaskAnswer) -> Result<Answered, Problem> {
    given.by = caller.person(given.by)?;
    given.session = caller.look_into(&app.warden, &given.session)?;
    if let Some(call) =
        caller.beyond_link(&app.warden, given.approve.iter().chain(&given.reject))?
    {
        let detail = format!("the call {} is no open part of this link's question", quoted(call));
        return Err(Problem::new(StatusCode::CONFLICT, "no_question", detail));
    }
    let owner = app.warden.owner(&given.session)?;
    if !given.withdraw.is_empty() && !owner.is_some_and(|(_, user)| caller.may_remove(&user)) {
        let detail = "only its author or an operator removes a memory";
        return Err(Problem::forbidden(detail).field("withdraw"));
    }
    let ops = [("approve", given.approve.is_empty()), ("reject", given.reject.is_empty())];
    let (session, answered) = (given.session.clone(), app.acting(caller).answer_task(given));
    for (op, _) in ops.into_iter().filter(|(_, is_left_out)| !is_left_out) {
        app.metrics.event(op, answered.is_ok());
    }
    let _ = app.answered.send(session);
    Ok(answered?)
}

/// What became of a question, waiting for it to be answered if need be.
pub async fn fate(
    app: Arc<App>,
    caller: Arc<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    let asked: Wait = input::query(request.uri())?;
    let deadline = Instant::now() + Duration::from_secs(asked.wait.map_or(0, |Within(wait)| wait));
    let _waiting = app.waiters.try_acquire().map_err(|_| app.overloaded("waiters"))?;
    let mut answered = app.answered.subscribe();
    loop {
        let is_last = Instant::now() >= deadline || app.is_stopping();
        let Wait { session, call, .. } = asked.clone();
        let look = app.work(Kind::Queries, &caller, move |app, caller| {
            let session = caller.look_into(&app.warden, &session)?;
            let fate = match &caller.link {
                Some(link) => app.warden.linked_fate(link, &call)?,
                None => app.warden.fate(&session, &call)?,
            };
            let never = || format!("nobody was asked about the call {}", quoted(&call));
            Ok((session, fate.ok_or_else(|| Problem::not_found("call", never()))?))
        });
        let (session, fate) = look.await?;
        if is_last || fate.state != QuestionState::Open {
            return problem::json(&fate);
        }
        let here = async { while answered.recv().await.is_ok_and(|other| other != session) {} };
        tokio::select! {
            () = here => {}
            () = sleep_until(deadline.min(Instant::now() + POLL)) => {}
            () = app.stopped() => {}
        }
    }
}
