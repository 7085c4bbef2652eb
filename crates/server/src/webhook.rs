//! Tells the operator's service that a question has opened, signed as Standard Webhooks describes.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};
use memwarden::{EventId, Question, SessionId, Warden};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use crate::{metrics::Metrics, problem::StartError, tokens};

/// How many notices may be undelivered, and how many requests may be under way.
const PENDING: u32 = 1000;
const AT_ONCE: usize = 4;
/// The seconds before each attempt.
const PAUSES: [u64; 5] = [0, 1, 5, 30, 120];
const ATTEMPT_TIME: Duration = Duration::from_secs(10);
/// A host may repeat a held call while it waits. That sends no second notice for this long.
const QUIET: Duration = Duration::from_secs(600);

/// Where notices go, and the key that signs them.
pub struct Webhook {
    url: ureq::http::Uri,
    key: hmac::Key,
    client: ureq::Agent,
}

impl Webhook {
    /// The secret is 24 or more bytes in base64, perhaps after `whsec_`.
    pub fn new(url: &str, secret: &str) -> Result<Self, StartError> {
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

struct Notice {
    id: String,
    session: SessionId,
    call: EventId,
    _place: OwnedSemaphorePermit,
}

/// Notices on their way. They are a convenience: the store's list of questions is the truth.
pub(crate) struct Outbox {
    webhook: Webhook,
    warden: Warden,
    metrics: Arc<Metrics>,
    places: Arc<Semaphore>,
    senders: Semaphore,
    recent: Mutex<HashMap<String, Instant>>,
}

impl Outbox {
    pub fn new(webhook: Webhook, warden: Warden, metrics: Arc<Metrics>) -> Self {
        let (places, senders) = (Semaphore::new(PENDING as usize).into(), Semaphore::new(AT_ONCE));
        Self { webhook, warden, metrics, places, senders, recent: Mutex::default() }
    }

    /// It never waits.
    pub fn opened(self: &Arc<Self>, session: &SessionId, call: &EventId) {
        // Every replica gives a question the same id, by which a receiver can tell a repeat.
        let id = format!("msg_{:.32}", tokens::hash(&format!("{session}\0{call}")));
        let mut recent = self.recent.lock();
        if recent.get(&id).is_some_and(|sent| sent.elapsed() < QUIET) {
            return;
        }
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            return self.metrics.shed("webhooks");
        };
        if recent.len() >= 10 * PENDING as usize {
            recent.clear();
        }
        recent.insert(id.clone(), Instant::now());
        let notice = Notice { id, session: session.clone(), call: call.clone(), _place: place };
        tokio::spawn(self.clone().send(notice.into()));
    }

    /// Gives the notices that are under way a moment to arrive.
    pub async fn drain(&self) {
        let _ = timeout(Duration::from_secs(3), self.places.acquire_many(PENDING)).await;
    }

    async fn send(self: Arc<Self>, notice: Arc<Notice>) {
        for pause in PAUSES {
            sleep(Duration::from_secs(pause)).await;
            let _sending = self.senders.acquire().await;
            let (this, notice) = (self.clone(), notice.clone());
            if tokio::task::spawn_blocking(move || this.attempt(&notice)).await.unwrap_or(false) {
                return;
            }
        }
        tracing::warn!(id = notice.id, "gave up on a webhook");
    }

    /// Whether there is nothing more to do.
    fn attempt(&self, notice: &Notice) -> bool {
        let Ok(question) = self.warden.question(&notice.session, &notice.call) else {
            return false;
        };
        let Some(question) = question else { return true };
        let seconds = self.warden.now().millis() / 1000;
        let delivered = self.webhook.post(&notice.id, seconds, &payload(&self.warden, &question));
        self.metrics.webhook(delivered);
        delivered
    }
}

/// A notice may be pasted into a chat, so it has no value of the call, nor a name that the policy lacks.
fn payload(warden: &Warden, question: &Question) -> String {
    let is_known =
        question.memory.is_some() || warden.policy().tools().any(|tool| *tool == question.tool);
    let mut reasons: Vec<_> = question.reasons.iter().map(|reason| reason.code).collect();
    reasons.dedup();
    let data = json!({
        "tenant": question.tenant,
        "user": question.user,
        "session": question.session,
        "call": question.call,
        "tool": is_known.then_some(&question.tool),
        "risk": question.risk,
        "reasons": reasons,
        "expires": question.expires,
    });
    json!({"type": "question.opened", "timestamp": question.time, "data": data}).to_string()
}
