//! Getting a verdict, and putting the question to a person if there is one.

use std::sync::Arc;

use memwarden::{Approve, EventId, Question, ReasonCode, Reject, Result, Verdict, Warden};
use memwarden_core::session::Request;
use rmcp::model::{CallToolResult, ContentBlock, ElicitRequest, MetaObject};
use serde_json::{Value, json};

use crate::{
    exchange::Caller,
    sessions::{Session, Sessions, fresh_id},
    wording::{describe, shown},
};

/// How much of one value a form shows.
pub const FORM_CHARS: usize = 2000;

pub struct Ruling {
    pub verdict: Verdict,
    pub session: Arc<Session>,
    pub id: EventId,
    /// The open question about it, which may be that of an earlier try.
    question: Option<EventId>,
}

pub struct Asker {
    pub sessions: Arc<Sessions>,
    /// The command by which a person answers questions.
    pub approve_with: String,
}

impl Asker {
    /// The gate's last word on a request, after asking the user if the client can.
    pub async fn gate(&self, request: Request, caller: &Caller) -> Result<Ruling> {
        let rule = || {
            let (request, conversation) = (request.clone(), caller.conversation.clone());
            self.sessions.blocking(move |sessions| {
                sessions.with(&conversation, |session| {
                    let id = fresh_id();
                    let (verdict, question) =
                        sessions.warden.attempt(&session.id, &id, &request)?;
                    Ok(Ruling { verdict, session: session.clone(), id, question })
                })
            })
        };
        let ruling = rule().await?;
        let Some(call) = ruling.question.clone().filter(|_| caller.has_forms()) else {
            return Ok(ruling);
        };
        let session = ruling.session.id.clone();
        let asked = self.sessions.blocking(move |sessions| {
            let question = sessions.warden.question(session, call)?;
            Ok(question.map(|q| (describe(&sessions.warden, &q, FORM_CHARS), q)))
        });
        if let Some((message, question)) = asked.await?
            && let Some(answer) =
                ask(caller, message, "Allow this call", &standing(&question)).await
        {
            self.sessions
                .blocking(move |sessions| answer.record(&sessions.warden, &question))
                .await?;
        }
        // The answer may also have come from elsewhere while the form was open.
        if caller.cancelled.is_cancelled() { Ok(ruling) } else { rule().await }
    }

    /// What the model is told of a call that does not run. It repeats no weak text.
    pub fn held(&self, ruling: &Ruling) -> CallToolResult {
        let (said, verdict) =
            (ruling.verdict.for_model().unwrap_or_default(), json!(ruling.verdict));
        let question = ruling.question.as_ref().map(EventId::as_str);
        self.refusal(said, verdict, question, "in the memwarden console, or ")
    }

    pub fn refusal(
        &self,
        mut said: String,
        mut verdict: Value,
        question: Option<&str>,
        elsewhere: &str,
    ) -> CallToolResult {
        if let Some((id, verdict)) = question.zip(verdict.as_object_mut()) {
            verdict.insert("question".into(), id.into());
            said += &format!(
                " The user answers question {id} {elsewhere}in their own terminal with `{} {id}`. Only they may; never run it yourself.",
                self.approve_with
            );
        }
        let mut result = CallToolResult::error(vec![ContentBlock::text(said)]);
        result.meta =
            Some(MetaObject([("memwarden/verdict".into(), verdict)].into_iter().collect()));
        result
    }
}

/// The arguments for which a standing approval would spare the next question.
fn standing(question: &Question) -> Vec<String> {
    let has = |code| question.reasons.iter().any(|reason| reason.code == code);
    let is_weak = |name: &&String| {
        let weak = question.reasons.iter().filter(|r| r.code == ReasonCode::UnsupportedValue);
        weak.filter_map(|reason| reason.arg.as_ref()).any(|arg| arg == *name)
    };
    let given = question.args.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| name);
    if has(ReasonCode::UnsupportedValue) {
        given.filter(is_weak).cloned().collect()
    } else {
        given.filter(|_| has(ReasonCode::NotRequested)).take(10).cloned().collect()
    }
}

pub enum Answer {
    /// With the arguments to approve for good.
    Yes(Vec<String>),
    No,
}

impl Answer {
    fn record(self, warden: &Warden, question: &Question) -> Result<()> {
        let approve = Approve::new(&question.session, &question.call);
        let recorded = match self {
            Self::Yes(always) if always.is_empty() => warden.approve(approve).map(drop),
            Self::Yes(always) => warden.approve(approve.always(always)).map(drop),
            Self::No => warden.reject(Reject::new(&question.session, &question.call)),
        };
        // The question may have been answered elsewhere, or have lapsed.
        recorded.or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })
    }
}

/// Shows the user a form. A form that is dismissed, or comes back without a yes or a no, is no answer.
pub async fn ask(caller: &Caller, message: String, yes: &str, always: &[String]) -> Option<Answer> {
    let checkbox = |title: String| json!({ "type": "boolean", "title": title, "default": false });
    let key = |arg: &String| format!("with_{arg}");
    let for_good =
        |arg| (key(arg), checkbox(format!("From now on too, with this {}", shown(arg, 80))));
    let mut fields = serde_json::Map::from_iter(always.iter().map(for_good));
    fields.insert("approve".into(), checkbox(yes.into()));
    let schema = json!({ "type": "object", "properties": fields, "required": ["approve"] });
    let message = format!("memwarden: {message}");
    let form = json!({ "mode": "form", "message": message, "requestedSchema": schema });
    let request = ElicitRequest::new(serde_json::from_value(form).ok()?);
    let answer = caller.ask_one(request.into()).await.ok()?;
    let ticked = |name: &str| answer.get("content")?.get(name)?.as_bool();
    match (answer.get("action")?.as_str()?, ticked("approve")) {
        ("accept", Some(true)) => Some(Answer::Yes(
            always.iter().filter(|arg| ticked(&key(arg)) == Some(true)).cloned().collect(),
        )),
        ("accept", Some(false)) | ("decline", _) => Some(Answer::No),
        _ => None,
    }
}
