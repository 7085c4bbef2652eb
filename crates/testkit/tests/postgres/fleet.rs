//! Three `memwarden serve` processes on one database, and clients that keep a history of what they are told.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use memwarden_testkit::output;
use serde_json::Value;

use crate::{common::POLICY, running::command};

pub const REPLICAS: usize = 3;

/// An event that was answered.
#[derive(Debug, Clone)]
pub struct Answered {
    pub event: Value,
    pub answer: Value,
    /// When it was first sent.
    pub start: Instant,
    pub end: Instant,
    pub replica: usize,
    pub attempts: usize,
}

struct Replica {
    process: Child,
    url: String,
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

pub struct Fleet {
    pub folder: tempfile::TempDir,
    db: String,
    replicas: Vec<Mutex<Replica>>,
    /// A host's and an operator's.
    tokens: [String; 2],
    client: ureq::Agent,
    sent: AtomicUsize,
    pub history: Mutex<Vec<Answered>>,
}

impl Fleet {
    pub fn new(db: String) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("policy.toml"), POLICY).unwrap();
        let token = |role: &[&str]| {
            output(
                command(
                    folder.path(),
                    &["token", "create", "--db", &db, "--key-file", "key", "--role"],
                )
                .args(role),
            )
        };
        let tokens = [token(&["host"]), token(&["operator", "--user", "office"])];
        let client = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let client = client.timeout_global(Some(Duration::from_secs(60))).build().into();
        let mut fleet = Self {
            folder,
            db,
            replicas: Vec::new(),
            tokens,
            client,
            sent: 0.into(),
            history: Mutex::default(),
        };
        fleet.replicas = (0..REPLICAS).map(|_| fleet.start().into()).collect();
        fleet
    }

    fn start(&self) -> Replica {
        let mut serve =
            command(self.folder.path(), &["serve", "--policy", "policy.toml", "--key-file", "key"]);
        serve
            .args(["--db", &self.db, "--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (mut process, mut line) = (serve.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Replica { process, url: line.split_whitespace().last().unwrap().into() }
    }

    /// Kills a replica, with whatever it is doing, and starts another in its place.
    pub fn kill(&self, replica: usize) {
        self.replicas[replica].lock().unwrap().process.kill().unwrap();
        let new = self.start();
        *self.replicas[replica].lock().unwrap() = new;
    }

    /// Sends an event to one replica after another, under one key, until it is answered.
    pub fn send(&self, event: Value) -> Answered {
        let (key, start) = (self.sent.fetch_add(1, SeqCst), Instant::now());
        let token = &self.tokens[usize::from(event["op"] == "approve" || event["op"] == "revoke")];
        let mut attempts = 0;
        loop {
            let replica = (key + attempts) % REPLICAS;
            attempts += 1;
            let url = format!("{}/v1/events", self.replicas[replica].lock().unwrap().url);
            let request = self.client.post(url).header("Authorization", format!("Bearer {token}"));
            let request =
                request.header("Idempotency-Key", key.to_string()).content_type("application/json");
            let reply = request.send(event.to_string());
            match reply.and_then(|mut reply| {
                Ok((reply.status().as_u16(), reply.body_mut().read_to_string()?))
            }) {
                Ok((200, body)) => {
                    let answer = serde_json::from_str(&body).unwrap();
                    let answered =
                        Answered { event, answer, start, end: Instant::now(), replica, attempts };
                    self.history.lock().unwrap().push(answered.clone());
                    return answered;
                }
                Ok((status @ ..500, body)) => {
                    panic!("{event} got {status} at attempt {attempts}: {body}")
                }
                failure => assert!(
                    start.elapsed().as_secs() < 180,
                    "{event} was never answered: {failure:?}"
                ),
            }
            thread::sleep(Duration::from_millis(20));
        }
    }
}
