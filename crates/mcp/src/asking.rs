//! Getting a verdict, and putting the question to a person if there is one.

use std::sync::Arc;

use memwarden::{Approve, EventId, Grant, Question, Reject, Result, Verdict, Warden};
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
            && let Some(answer) = ask(caller, message, "Allow this call", &boxes(&question)).await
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

const FOLDER: &str = "in_folder";
const SUM: &str = "up_to_sum";

fn with(arg: &str) -> String {
    format!("with_{arg}")
}

/// The key and the title of a box for each grant that would spare a later question.
fn boxes(question: &Question) -> Vec<(String, String)> {
    let mut boxes = Vec::new();
    for Grant { always, up_to, under, .. } in &question.grants {
        if let Some(folder) = under.values().next() {
            let title =
                format!("For now, also anything else in {}", shown(&folder.to_string(), 400));
            boxes.push((FOLDER.into(), title));
        } else if up_to.is_empty() {
            let for_good = |arg: &String| {
                (with(arg), format!("From now on too, with this {}", shown(arg, 80)))
            };
            boxes.extend(always.iter().take(10).map(for_good));
        } else {
            let title = format!(
                "From now on too, up to this sum, with this {}",
                shown(&always.join(" and "), 80)
            );
            boxes.push((SUM.into(), title));
        }
    }
    boxes
}

pub enum Answer {
    /// With the keys of the boxes that were ticked.
    Yes(Vec<String>),
    No,
}

impl Answer {
    fn record(self, warden: &Warden, question: &Question) -> Result<()> {
        let Self::Yes(ticked) = self else {
            return unless_fault(warden.reject(Reject::new(&question.session, &question.call)));
        };
        let is_ticked = |key: &str| ticked.iter().any(|own| own == key);
        // An answer leaves one approval, so the widest that was ticked counts.
        let bounded = question.grants.iter().rfind(|grant| {
            (!grant.under.is_empty() && is_ticked(FOLDER))
                || (!grant.up_to.is_empty() && is_ticked(SUM))
        });
        let always: Vec<_> = question.args.keys().filter(|arg| is_ticked(&with(arg))).collect();
        let approve = Approve::new(&question.session, &question.call);
        let approve = match bounded {
            Some(grant) => approve.grant(grant.clone()),
            None if always.is_empty() => approve,
            None => approve.always(always),
        };
        unless_fault(warden.approve(approve).map(drop))
    }
}

/// The question may have been answered elsewhere, or have lapsed.
fn unless_fault(recorded: Result<()>) -> Result<()> {
    recorded.or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })
}

/// Shows the user a form. A form that is dismissed, or comes back without a yes or a no, is no answer.
pub async fn ask(
    caller: &Caller,
    message: String,
    yes: &str,
    boxes: &[(String, String)],
) -> Option<Answer> {
    let checkbox = |title: String| json!({ "type": "boolean", "title": title, "default": false });
    let mut fields = serde_json::Map::from_iter(
        boxes.iter().map(|(key, title)| (key.clone(), checkbox(title.clone()))),
    );
    fields.insert("approve".into(), checkbox(yes.into()));
    let schema = json!({ "type": "object", "properties": fields, "required": ["approve"] });
    let message = format!("memwarden: {message}");
    let form = json!({ "mode": "form", "message": message, "requestedSchema": schema });
    let request = ElicitRequest::new(serde_json::from_value(form).ok()?);
    let answer = caller.ask_one(request.into()).await.ok()?;
    let ticked = |name: &str| answer.get("content")?.get(name)?.as_bool();
    match (answer.get("action")?.as_str()?, ticked("approve")) {
        ("accept", Some(true)) => Some(Answer::Yes(
            boxes
                .iter()
                .map(|(key, _)| key)
                .filter(|key| ticked(key) == Some(true))
                .cloned()
                .collect(),
        )),
        ("accept", Some(false)) | ("decline", _) => Some(Answer::No),
        _ => None,
    }
}
