//! The real gate, behind the same JSON as a trace.

use memwarden::{Clock, Policy, Timestamp, Warden, trace::Line};
use serde_json::{Value, json};

use crate::generate;

pub struct Real(pub Warden);

impl Real {
    pub fn new(policy: &Value) -> Self {
        let policy = Policy::parse(&generate::toml(policy)).unwrap();
        let clock = Clock::stopped(Timestamp::from_millis(1 << 40));
        Self(Warden::builder(policy).clock(clock).build().unwrap())
    }

    pub fn answer(&self, event: &Value) -> Value {
        self.answer_bytes(event.to_string().as_bytes())
    }

    pub fn answer_bytes(&self, json: &[u8]) -> Value {
        let (header, outcome) = match Line::parse(json, self.0.policy().limits()) {
            Ok(line) => (line.header.clone(), self.0.answer(line)),
            Err(bad) => (*bad.header.clone(), self.0.refuse(&bad).and(Err(bad.error))),
        };
        assert!(!outcome.as_ref().is_err_and(memwarden::Error::is_fault), "{outcome:?}");
        json!(header.reply(&outcome))
    }
}
