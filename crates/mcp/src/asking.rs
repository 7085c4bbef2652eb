//! Getting a verdict, and putting the question to a person if there is one.

use std::{
    io::{IsTerminal, Write},
    sync::Arc,
    time::Duration,
};

use memwarden::{EventId, Question, Result, SessionId, Verdict};
use memwarden_core::session::Request;
use rmcp::model::{CallToolResult, ContentBlock, ElicitRequest, MetaObject};
use serde_json::{Value, json};

use crate::{
    batches::{Batches, Place},
    exchange::Caller,
    forms::{self, FORM_CHARS},
    protocol::PERSON,
    sessions::{Session, Sessions, fresh_id},
    wording::describe_all,
};

/// How often the store is read for an answer that is given in a browser.
const POLL: Duration = Duration::from_millis(250);

pub struct Ruling {
    pub verdict: Verdict,
    pub session: Arc<Session>,
    pub id: EventId,
    /// The open question about it, which may be that of an earlier try.
    question: Option<EventId>,
}

pub struct Asker {
    pub sessions: Arc<Sessions>,
    batches: Batches,
    /// The command by which a person answers questions.
    approve_with: String,
}

impl Asker {
    pub fn new(sessions: Arc<Sessions>, approve_with: String) -> Self {
        Self { sessions, batches: Batches::default(), approve_with }
    }

    /// The gate's last word on a request, after asking the user if the client can.
    pub async fn gate(&self, request: Request, caller: &Caller) -> Result<Ruling> {
        // With one id throughout, a call that another's grant lets pass leaves no question open.
        let (id, mut was_asked) = (fresh_id(), false);
        loop {
            let deciding = self.batches.deciding();
            let ruling = self.rule(&id, &request, caller).await?;
            let Some(call) = ruling.question.clone().filter(|_| !was_asked) else {
                return Ok(ruling);
            };
            let (session, asked) = (ruling.session.id.clone(), call.clone());
            let found = self.sessions.blocking(move |sessions| {
                let warden = &sessions.warden;
                Ok((warden.question(&session, &asked)?, warden.link(&session, &asked)?))
            });
            let (question, link) = found.await?;
            drop(deciding);
            let Some(question) = question else {
                was_asked = true;
                continue;
            };
            // A client may log what it is sent, or give it to the model, so it never gets the secret.
            let url = (link.as_deref().and_then(|link| link.split_once('#')))
                .filter(|_| caller.has_urls() && !caller.has_forms())
                .map(|(console, _)| console.to_owned());
            if url.is_none() && !caller.has_forms() {
                self.tell_operator(call.as_str(), link);
                return Ok(ruling);
            }
            let asking = async {
                match self.batches.join(question) {
                    Place::Leads(batch) => {
                        let questions = batch.gathered().await;
                        match url {
                            Some(url) => self.open(url, questions, caller).await?,
                            None => forms::put(&self.sessions, questions, caller).await?,
                        }
                        batch.end();
                        Ok::<_, memwarden::Error>(true)
                    }
                    Place::Waits(waiting) => Ok(waiting.was_asked().await),
                }
            };
            match caller.cancelled.run_until_cancelled(asking).await {
                Some(asked) => was_asked = asked?,
                None => return Ok(ruling),
            }
        }
    }

    async fn rule(&self, id: &EventId, request: &Request, caller: &Caller) -> Result<Ruling> {
        let (id, request, conversation) =
            (id.clone(), request.clone(), caller.conversation.clone());
        let ruled = self.sessions.blocking(move |sessions| {
            sessions.with(&conversation, |session| {
                let (verdict, question) = sessions.warden.attempt(&session.id, &id, &request)?;
                Ok(Ruling { verdict, session: session.clone(), id: id.clone(), question })
            })
        });
        ruled.await
    }

    /// Has the client offer the console's address. To accept is only to open it, so this waits for the answer.
    async fn open(&self, url: String, questions: Vec<Question>, caller: &Caller) -> Result<()> {
        let Some(session) = questions.first().map(|first| first.session.clone()) else {
            return Ok(());
        };
        let calls: Vec<_> = questions.iter().map(|question| question.call.clone()).collect();
        let described = self
            .sessions
            .blocking(move |sessions| Ok(describe_all(&sessions.warden, &questions, FORM_CHARS)));
        let message = format!("memwarden: {}\nSign in to the console to answer.", described.await?);
        let params =
            json!({ "mode": "url", "message": message, "url": url, "elicitationId": fresh_id() });
        let Ok(params) = serde_json::from_value(params) else { return Ok(()) };
        let reply = caller.ask_one(ElicitRequest::new(params).into()).await.unwrap_or_default();
        if reply.get("action").is_none_or(|action| action != "accept") {
            return Ok(());
        }
        tokio::time::timeout(PERSON, self.answered(session, calls)).await.unwrap_or(Ok(()))
    }

    async fn answered(&self, session: SessionId, mut calls: Vec<EventId>) -> Result<()> {
        while !calls.is_empty() {
            tokio::time::sleep(POLL).await;
            let session = session.clone();
            let open = self.sessions.blocking(move |s| s.warden.waiting(&session)).await?;
            calls.retain(|call| open.iter().any(|question| question.call == *call));
        }
        Ok(())
    }

    /// Says on standard error how to answer. Clients keep that in a file, which an agent may be able to
    /// read, so only a terminal is given the link.
    pub fn tell_operator(&self, question: &str, link: Option<String>) {
        let mut to = std::io::stderr();
        let how = match link.filter(|_| to.is_terminal()) {
            Some(link) => format!("at {link}"),
            None => format!("with `{} {question}`", self.approve_with),
        };
        let _ = writeln!(to, "memwarden: a call is held; answer {how}");
    }
}

impl Ruling {
    /// What the model is told of a call that does not run. It repeats no weak text, and no way to answer.
    pub fn held(&self) -> CallToolResult {
        let mut said = self.verdict.for_model_in_partial_view().unwrap_or_default();
        if self.question.is_some() {
            said += " The user answers in the memwarden console.";
        }
        refusal(said, json!(self.verdict), self.question.as_ref().map(EventId::as_str))
    }
}

pub fn refusal(said: String, mut verdict: Value, question: Option<&str>) -> CallToolResult {
    if let Some((id, verdict)) = question.zip(verdict.as_object_mut()) {
        verdict.insert("question".into(), id.into());
    }
    let mut result = CallToolResult::error(vec![ContentBlock::text(said)]);
    result.meta = Some(MetaObject([("memwarden/verdict".into(), verdict)].into_iter().collect()));
    result
}
