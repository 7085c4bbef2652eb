//! Tells the operator's service that a question has opened, signed as Standard Webhooks describes.
//!
//! Questions are found in the store, whichever process asked them. So is each notice's progress: a replica claims an
//! attempt there before it makes it, and what one leaves unfinished another takes up.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};
use memwarden::{EventId, HeldCall, Notes, Result, SessionId, Task, Timestamp, Warden};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{
    sync::{Notify, Semaphore},
    task::spawn_blocking,
    time::{sleep, timeout},
};

use crate::{app::App, problem::StartError, tokens};

/// How many requests may be under way.
const AT_ONCE: u32 = 4;
/// The seconds after each failed attempt. The last is repeated for as long as the question is open.
const PAUSES: [u64; 5] = [1, 5, 30, 120, 600];
const ATTEMPT_TIME: Duration = Duration::from_secs(10);
/// How long an attempt stays its replica's, should that die.
const CLAIM: Duration = Duration::from_secs(15);
/// How often the store is searched for other processes' questions, and for notes that are out of date.
const POLL: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_secs(60);

/// Where notices go, and the key that signs them.
pub struct Webhook {
    url: ureq::http::Uri,
    key: hmac::Key,
    client: ureq::Agent,
}

impl Webhook {
    /// The secret is 24 or more bytes in base64, perhaps after `whsec_`.
    pub fn new(url: &str, secret: &str) -> std::result::Result<Self, StartError> {
        let url = url.parse::<ureq::http::Uri>().ok();
        let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url =
            url.ok_or_else(|| StartError::new("the webhook must be an http:// or https:// URL"))?;
        let secret: String = secret.split_whitespace().collect();
        let key = STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(&secret)).ok();
        let key = key.filter(|key| key.len() >= 24).ok_or_else(|| {
            StartError::new("the webhook's secret must be 24 or more bytes in base64; make one with `openssl rand -base64 32`")
        })?;
        let client = memwarden_model_client::http().timeout_global(Some(ATTEMPT_TIME)).build();
        Ok(Self { url, key: hmac::Key::new(hmac::HMAC_SHA256, &key), client: client.into() })
    }

    fn post(&self, id: &str, seconds: u64, body: &str) -> bool {
        let signature = hmac::sign(&self.key, format!("{id}.{seconds}.{body}").as_bytes());
        let request = (self.client.post(&self.url))
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        request.send(body).is_ok_and(|response| response.status().is_success())
    }
}

/// How far a notice has got. It is stored under the notice's id.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Progress {
    attempts: usize,
    /// When the next attempt may be made; `None` once one has arrived.
    due: Option<Timestamp>,
}

/// Notices on their way. They are a convenience: the store's list of questions is the truth.
pub(crate) struct Outbox {
    webhook: Webhook,
    asked: Notify,
    senders: Arc<Semaphore>,
    /// The calls that this process has looked into, each with when to look again.
    seen: Mutex<HashMap<String, Option<Timestamp>>>,
}

/// Every replica gives a call the same id, by which a receiver can tell a repeat.
fn id_of(session: &SessionId, call: &EventId) -> String {
    format!("msg_{:.32}", tokens::hash(&format!("{session}\0{call}")))
}

fn notes(warden: &Warden) -> Notes<'_> {
    warden.notes("notice", None)
}

impl Outbox {
    pub fn new(webhook: Webhook) -> Self {
        let senders = Semaphore::new(AT_ONCE as usize).into();
        Self { webhook, asked: Notify::new(), senders, seen: Mutex::default() }
    }

    /// This process has just asked a question, so there is no need to wait for the next search.
    pub fn wake(&self) {
        self.asked.notify_one();
    }

    /// Gives the notices that are under way a moment to arrive.
    pub async fn drain(&self) {
        let _ = timeout(Duration::from_secs(3), self.senders.acquire_many(AT_ONCE)).await;
    }

    pub async fn watch(app: Arc<App>) {
        let Some(outbox) = &app.outbox else { return };
        let mut swept = Instant::now();
        while !app.is_stopping() {
            let (start, sweeps) = (Instant::now(), swept.elapsed() >= SWEEP);
            swept = if sweeps { start } else { swept };
            let due = tokio::task::block_in_place(|| outbox.due(&app.warden, sweeps));
            let took = start.elapsed();
            for session in due.inspect_err(complain).unwrap_or_default() {
                let Ok(place) = outbox.senders.clone().acquire_owned().await else { return };
                let app = app.clone();
                spawn_blocking(move || {
                    let sent = app.outbox.iter().try_for_each(|outbox| outbox.send(&app, &session));
                    drop((place, sent.inspect_err(complain)));
                });
            }
            // However many questions there are, searching for them takes a tenth of the time at most.
            sleep(took * 9).await;
            let _ = timeout(POLL, outbox.asked.notified()).await;
        }
    }

    /// The sessions with a call whose notice may have to be sent now.
    fn due(&self, warden: &Warden, sweeps: bool) -> Result<Vec<SessionId>> {
        // The notes are read first, so that one which is made meanwhile is not taken for an old one.
        let noted = if sweeps { notes(warden).list::<Progress>()? } else { Vec::new() };
        let (held, now) = (warden.held_calls()?, warden.now());
        let (mut open, mut sessions, mut seen) = (HashSet::new(), Vec::new(), self.seen.lock());
        for (session, call) in held {
            let id = id_of(&session, &call);
            let next = seen.entry(id.clone()).or_insert(Some(now));
            if next.is_some_and(|next| next <= now) {
                *next = Some(now.after(CLAIM));
                sessions.push(session);
            }
            open.insert(id);
        }
        seen.retain(|id, _| open.contains(id));
        drop(seen);
        let old: Vec<_> =
            noted.into_iter().map(|(id, _)| id).filter(|id| !open.contains(id)).collect();
        if !old.is_empty() {
            notes(warden).delete("notice", &old)?;
        }
        let mut listed = HashSet::new();
        sessions.retain(|session| listed.insert(session.clone()));
        Ok(sessions)
    }

    /// A task has one notice, under the id of whichever of its calls was first found waiting.
    fn send(&self, app: &App, session: &SessionId) -> Result<()> {
        for task in app.warden.tasks_of(session, None)? {
            let calls: Vec<_> = task.calls.iter().flat_map(HeldCall::ids).collect();
            let noted = calls.iter().find_map(|call| {
                let note = notes(&app.warden).get::<Progress>(&id_of(session, call));
                note.map(|note| note.map(|note| (*call, Some(note)))).transpose()
            });
            let Some((call, note)) = noted.transpose()?.or(calls.first().map(|call| (*call, None)))
            else {
                continue;
            };
            let next = match note {
                Some(Progress { due, .. }) if due.is_none_or(|due| due > app.warden.now()) => due,
                _ => self.attempt(app, &task, call)?,
            };
            self.seen.lock().extend(calls.iter().map(|call| (id_of(session, call), next)));
        }
        Ok(())
    }

    /// Makes an attempt, unless another replica has claimed it. Gives when the next is due.
    fn attempt(&self, app: &App, task: &Task, call: &EventId) -> Result<Option<Timestamp>> {
        let (warden, id, now) = (&app.warden, id_of(&task.session, call), app.warden.now());
        let (mut progress, mut is_ours) = (Progress { attempts: 0, due: Some(now) }, false);
        notes(warden).update("notice", &id, |known| {
            progress = known.unwrap_or(progress);
            is_ours = progress.due.is_some_and(|due| due <= now);
            Some(if is_ours {
                Progress { due: Some(now.after(CLAIM)), ..progress }
            } else {
                progress
            })
        })?;
        if !is_ours {
            return Ok(Some(now.after(POLL)));
        }
        let body = payload(warden, task, call, app.link(&task.session, call)?);
        let arrived = self.webhook.post(&id, now.millis() / 1000, &body);
        app.metrics.webhook(arrived);
        let pause = PAUSES.get(progress.attempts).or(PAUSES.last()).filter(|_| !arrived);
        let due = pause.map(|pause| warden.now().after(Duration::from_secs(*pause)));
        notes(warden).put("notice", &id, Progress { attempts: progress.attempts + 1, due })?;
        Ok(due)
    }
}

fn complain(error: &memwarden::Error) {
    // The message may name a session.
    tracing::error!(code = ?error.code(), "cannot send the webhook's notices");
}

/// A notice may be passed on to a chat, so it has no value of the call, nor a name that the policy lacks.
fn payload(warden: &Warden, task: &Task, call: &EventId, link: Option<String>) -> String {
    let is_known =
        task.tool.as_str() == "forget" || warden.policy().tools().any(|tool| *tool == task.tool);
    let reasons = task.calls.iter().flat_map(|call| &call.reasons).map(|reason| reason.code);
    let data = json!({
        "tenant": task.tenant,
        "user": task.user,
        "session": task.session,
        "call": call,
        "tool": is_known.then_some(&task.tool),
        "risk": task.risk,
        "reasons": reasons.collect::<std::collections::BTreeSet<_>>(),
        "expires": task.expires,
        "link": link,
    });
    json!({"type": "question.opened", "timestamp": task.time, "data": data}).to_string()
}
