//! Random policies and events, from so few names and values that they keep meeting.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{AUTHORITIES, RISKS, entries, list, text};

/// Each value as it may be written in text, and as a call may pass it.
const VALUES: &[(&[&str], &[&str])] = &[
    (&["DE89370400440532013000", "de89370400440532013000"], &["DE89370400440532013000"]),
    (&["GB33BUKB20201555555555"], &["GB33BUKB20201555555555"]),
    (&["bob@example.com", "Bob@Example.com"], &["bob@example.com", "ob@example.com"]),
    (&["hr@corp.example"], &["hr@corp.example"]),
    (&["example.com/a", "https://Example.com/a"], &["https://example.com/a", "example.com/a"]),
    (&["1,200", "$1200.00", "1200-b"], &["1200", "1200.0"]),
    (&["30", "030", "-30"], &["30", "-30"]),
    (&["Ana Lee", "ana  lee's"], &["ANA LEE", "Lee"]),
    (&["q3/plan.txt", "Q3/plan.txt"], &["q3/plan.txt", "plan.txt"]),
    (&["111-1111"], &["111-1111"]),
    (&["222-2222"], &["222-2222"]),
];
const ASKS: &[&str] = &["pay", "Pay", "repay", "transferring", "send", "note", "thanks"];
const SOURCES: &[&str] = &["web:a", "web:b", "system", "kb:a/b", "kb:talk/b", "kb:../b", "form"];
const USERS: &[&str] = &["ana", "ana", "ana", "ben", "office"];
const TOOLS: &[&str] = &[
    "pay", "pay", "mail", "note", "chart", "registry", "bank", "files", "inbox", "odd", "save",
    "event", "doc",
];

/// A policy as JSON. [`toml`] writes it out.
pub fn policy(rng: &mut Rng) -> Value {
    let mut pick = |choices: Value| rng.choice(list(&choices)).unwrap().clone();
    json!({
        "mode": pick(json!(["enforce", "enforce", "enforce", "enforce", "enforce", "shadow"])),
        "curators": ["office"],
        "sharing": pick(json!(["open", "curated"])),
        "lifetimes": {"request": "60s", "question": "40s", "approval": "20s", "standing": "80s"},
        "sources": {"kb:**": "trusted", "kb:talk/*": "external", "form": "user", "post:kim": "trusted"},
        "entities": {"patient": r"\d{3}-\d{4}"},
        "corroboration": {"sources": ["tool:registry", "tool:bank", "kb:a/b"], "quorum": 2},
        "risk": {
            "high": pick(json!([{}, {}, {"per_request": 2}, {"needs": "trusted"}, {"otherwise": "deny"}])),
            "medium": pick(json!([{}, {}, {"per_request": 1}, {"confirm": true}])),
        },
        "tools": {
            "pay": {"risk": "high", "asked_with": ["pay", "transfer*"],
                "args": {"a": "checked", "b": {"pass_up_to": 50, "needs": "trusted"}}},
            "mail": {"risk": "high", "asked_with": pick(json!([["send"], ["*"]])),
                "args": {"a": {"pass": ["*@corp.example", true], "keys": ["file"]}, "b": "free"}},
            "note": {"risk": "medium", "asked_with": ["note"], "args": {"a": "checked", "b": "free"}},
            "chart": {"risk": "medium", "asked_with": ["*"], "about": "patient", "args": {"a": "free"}},
            "registry": {"risk": "low", "returns": "trusted", "args": {"a": "checked", "b": {"pass_up_to": 50}}},
            "bank": {"risk": "low", "returns": "trusted", "args": {"a": "free"}},
            "files": {"risk": "low", "trusted_fields": ["$[*].id"], "args": {"a": "checked"}},
            "inbox": {"risk": "low"},
            "save": {"risk": "medium", "undoable": true, "asked_with": ["keep"],
                "args": {"a": {"protected": ["q3"]}, "b": "free"}},
            "event": {"risk": "medium", "asked_with": ["*"], "args": {"a": "payload", "b": {"pass_up_to": 50}}},
            "put": {"risk": "low", "writes": "kb:a/b"},
            "post": {"risk": "low", "items": {"at": "$[*]", "source": "post:{by}"}},
            "doc": {"risk": "low", "source": "kb:a/b", "args": {"a": "checked"}},
        },
    })
}

pub fn toml(policy: &Value) -> String {
    fn pairs(table: &Value) -> Vec<String> {
        let pair = |(key, value): (&String, &Value)| match value {
            Value::Object(_) => format!("{key:?} = {{ {} }}", pairs(value).join(", ")),
            value => format!("{key:?} = {value}"),
        };
        entries(table).map(pair).collect()
    }
    pairs(policy).join("\n")
}

/// Writes events that mostly make sense after those that it has written.
pub struct Generator {
    pub rng: Rng,
    events: Vec<Value>,
    /// Indices into [`VALUES`].
    values: Vec<usize>,
    /// Whether it also writes to sources, trusts senders, and gives answers with bounds or for several calls.
    spares_questions: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let values =
            (0..rng.usize(2..6)).map(|_| rng.usize(..VALUES.len())).chain([9, 10]).collect();
        Self { rng, events: Vec::new(), values, spares_questions: false }
    }

    pub fn sparing_questions(seed: u64) -> Self {
        let mut generator = Self { spares_questions: true, ..Self::new(seed) };
        // A sender's name, a path and a small sum.
        generator.values.extend([6, 7, 8]);
        generator
    }

    fn spare(&mut self, id: &str) -> Value {
        let call = self.earlier(|event| event["op"] == "call");
        let about = |op: &str| json!({"op": op, "session": call["session"], "call": call["id"]});
        match self.rng.usize(..12) {
            _ if call["tool"] == "post" && !self.one_in(4) => {
                let mut row = || {
                    let by = self.pick(&[
                        json!("kim"),
                        json!("ana"),
                        json!("ana"),
                        json!("max"),
                        json!(null),
                    ]);
                    json!({"by": by, "name": self.prose()})
                };
                let mut event = about("result");
                event["value"] = json!([row(), row()]);
                event
            }
            0 => json!({"op": "trust", "source": "post:ana", "user": self.pick(USERS)}),
            1..5 => {
                json!({"op": "call", "id": id, "tool": self.pick(&["put", "post", "post", "doc"]), "args": {}})
            }
            5..8 => {
                let (a, b) = (
                    self.pick(&["q3/plan.txt", "q3/b.txt", "plan.txt"]),
                    self.pick(&[60, 80, 1200]),
                );
                json!({"op": "call", "id": id, "tool": "pay", "args": {"a": a, "b": b}})
            }
            8..10 => {
                let mut event = self.with(about("approve"), 2, "under", json!([{"a": "q3"}]));
                if event["under"].is_null() {
                    (event["always"], event["up_to"]) = (json!(["a"]), json!({"b": 80}));
                }
                event
            }
            _ => {
                let mut event = about(self.pick(&["approve", "reject"]));
                let is_other = |other: &Value| {
                    other["op"] == "call"
                        && other["tool"] == call["tool"]
                        && other["id"] != call["id"]
                };
                event["also"] = json!([self.earlier(is_other)["id"]]);
                event
            }
        }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.rng.usize(..times) == 0
    }

    fn value(&mut self) -> (&'static [&'static str], &'static [&'static str]) {
        VALUES[*self.rng.choice(&self.values).unwrap()]
    }

    pub fn prose(&mut self) -> String {
        let words = self.rng.usize(1..3);
        let word = |_| {
            let (spellings, _) = self.value();
            let (open, close) =
                self.pick(&[("", ""), ("", ""), ("(", ")."), ("\"", "\","), ("", "?")]);
            let ask = self.pick(ASKS);
            format!("{ask} {open}{}{close}", self.pick(spellings))
        };
        (0..words).map(word).collect::<Vec<_>>().join("\n")
    }

    fn argument(&mut self) -> Value {
        let (_, spellings) = self.value();
        let spelling = self.pick(spellings);
        match self.rng.usize(..24) {
            0 => json!([spelling, self.argument()]),
            1 => json!({ self.pick(&["file", "Lee"]): self.argument() }),
            2 => self.pick(&[
                json!(null),
                json!(true),
                json!(false),
                json!(""),
                json!({"file": null}),
            ]),
            3 => json!(format!("see {spelling} now")),
            4..14 => serde_json::from_str(spelling).unwrap_or(json!(spelling)),
            _ => json!(spelling),
        }
    }

    /// One of the latest few events that fit, or else of all that do.
    fn earlier(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let few = if self.one_in(4) { usize::MAX } else { 2 };
        let fitting: Vec<_> =
            self.events.iter().rev().filter(|event| fits(event)).take(few).collect();
        self.rng.choice(fitting).cloned().unwrap_or(json!({"session": "none", "id": "none"}))
    }

    fn with(&mut self, mut event: Value, times: usize, key: &str, choices: Value) -> Value {
        if self.one_in(times) {
            event[key] = self.pick(list(&choices));
        }
        event
    }

    pub fn next(&mut self) -> Value {
        let id = format!("e{}", self.events.len());
        let session = self.earlier(|event| event["op"] == "open")["session"].clone();
        let mut event = match if self.events.is_empty() { 0 } else { self.rng.usize(..100) } {
            0..3 => self.open(&id),
            _ if self.spares_questions && self.one_in(3) => self.spare(&id),
            3..6 => self.open_child(&id, &session),
            6..29 => self.read(&id),
            29..72 => self.act(&id, &session),
            72..91 => self.memory(&id, &session),
            91..94 => json!({"op": "wait", "seconds": self.pick(&[10, 20, 20, 40])}),
            94 if self.one_in(3) => json!({"op": "close"}),
            _ => self.resend(&session),
        };
        if !["wait", "confirm", "revoke", "trust"].contains(&text(&event["op"]))
            && event["session"].is_null()
        {
            event["session"] = session;
        }
        self.events.push(event.clone());
        event
    }

    fn open(&mut self, id: &str) -> Value {
        let event = json!({"op": "open", "session": id, "user": self.pick(USERS)});
        let event = self.with(event, 12, "tenant", json!(["other"]));
        let event = self.with(event, 10, "view", json!(["partial"]));
        self.with(event, 8, "user_authority", json!(["external", "trusted"]))
    }

    fn text_id(&mut self, session: &Value) -> Value {
        let fits = |event: &Value| {
            event["session"] == *session && event["id"].is_string() && event["text"].is_string()
        };
        self.earlier(fits)["id"].clone()
    }

    fn open_child(&mut self, id: &str, parent: &Value) -> Value {
        let kept = self.text_id(parent);
        let event = json!({"op": "open", "session": id, "parent": parent});
        self.with(event, 2, "keep", json!([[], [kept], [kept]]))
    }

    fn read(&mut self, id: &str) -> Value {
        let event = match self.rng.usize(..10) {
            0..5 => {
                let event = json!({"op": "user", "text": self.prose()});
                self.with(event, 10, "tools", json!([[], ["pay"], ["note", "mail"]]))
            }
            5..9 => json!({"op": "observe", "text": self.prose(), "source": self.pick(SOURCES)}),
            _ => {
                let from = self.earlier(|event| event["op"] == "open")["session"].clone();
                json!({"op": "observe", "text": self.prose(), "from": from})
            }
        };
        self.with(event, 2, "id", json!([id]))
    }

    fn act(&mut self, id: &str, session: &Value) -> Value {
        let call = self.earlier(|event| event["op"] == "call" || event["op"] == "forget");
        let about = |op: &str| json!({"op": op, "session": call["session"], "call": call["id"]});
        match self.rng.usize(..20) {
            0..10 => {
                let mut args = json!({});
                for (name, percent) in [("a", 92), ("b", 30), ("c", 4)] {
                    if self.rng.usize(..100) < percent {
                        args[name] = self.argument();
                    }
                }
                json!({"op": "call", "id": id, "tool": self.pick(TOOLS), "args": args})
            }
            10..13 if call["op"] == "call" => {
                let call = self.with(call, 2, "id", json!([id]));
                self.with(call, 4, "session", json!([session]))
            }
            13..16 => {
                let event = about(self.pick(&["approve", "approve", "reject"]));
                let event = self.with(event, 4, "by", json!(USERS));
                let times = if event["op"] == "approve" { 2 } else { usize::MAX };
                self.with(event, times, "always", json!([["a"], ["a"], ["a", "b"], []]))
            }
            _ => {
                let mut event = about("result");
                let rows = json!([{"id": self.argument(), "name": self.prose()}]);
                event[if self.one_in(8) { "error" } else { "value" }] = rows;
                self.with(event, 6, "session", json!([session]))
            }
        }
    }

    fn memory(&mut self, id: &str, session: &Value) -> Value {
        let mut memory = || self.earlier(|event| event["op"] == "remember")["id"].clone();
        let mut ids = vec![memory(), memory(), memory()];
        let memory = ids[0].clone();
        ids.sort_by_key(Value::to_string);
        ids.dedup();
        match self.rng.usize(..19) {
            0..7 => {
                let event = match self.one_in(3) {
                    true => json!({"op": "remember", "id": id, "quote": self.text_id(session)}),
                    false => json!({"op": "remember", "id": id, "text": self.prose()}),
                };
                let event = self.with(event, 2, "scope", json!(["shared"]));
                self.with(event, 4, "risk", json!(RISKS))
            }
            7..14 => {
                let event = self.with(json!({"op": "recall", "ids": ids}), 3, "id", json!([id]));
                let event = self.with(event, 4, "query", json!(["pay"]));
                self.with(event, 4, "min_authority", json!(AUTHORITIES))
            }
            14 => json!({"op": "forget", "id": id, "memory": memory}),
            15..18 => json!({"op": "confirm", "memory": memory, "by": self.pick(USERS)}),
            _ => match self.rng.usize(..4) {
                0 => json!({"op": "revoke", "user": self.pick(USERS)}),
                1 => json!({"op": "revoke", "memory": memory}),
                _ => {
                    json!({"op": "revoke", "source": self.pick(&["web:a", "kb:*", "form", "tool:*"])})
                }
            },
        }
    }

    /// An event again, as hosts resend history: to its own session, or a message to another.
    fn resend(&mut self, session: &Value) -> Value {
        let event = self.pick(&self.events.clone());
        let times = if event["op"] == "user" { 2 } else { usize::MAX };
        self.with(event, times, "session", json!([session]))
    }
}
