//! What a family weighs in a cache.

use std::sync::Arc;

use memwarden_core::{
    MemoryId, Policy, Result, Timestamp,
    event::{Call, Message, Observe, Open},
    session::{Entry, Family, Text},
};

/// A journal whose every entry is this one.
struct Journal(Entry);

impl Text for Journal {
    fn entry(&mut self, _: u64) -> Result<Entry> {
        Ok(self.0.clone())
    }

    fn memory(&mut self, _: &MemoryId) -> Result<String> {
        Ok(String::new())
    }
}

#[test]
fn weak_text_counts_only_once_it_is_loaded_to_explain_a_hold() {
    let policy = Policy::parse("tools.pay = { risk = 'medium', args.to = 'checked' }").unwrap();
    let (session, now, text) = ("s".into(), Timestamp::default(), "word ".repeat(20_000));
    let opened = Family::open(Open::new("s", "ana"), now).unwrap().entry.unwrap();
    let mut family = Family::start(Arc::new(policy), opened).unwrap();

    let said = family.context(&session, now).unwrap().hear(Message::new("s", &*text));
    family.apply(said.unwrap().entry.unwrap()).unwrap();
    let before = family.weight();
    let read = family.context(&session, now).unwrap().observe(
        Observe::new("s", "web", text),
        None,
        &mut (),
    );
    let read = read.unwrap().entry.unwrap();
    family.apply(read.clone()).unwrap();
    assert_eq!((family.weight() - before) / 100_000, 0);

    let context = family.context(&session, now).unwrap();
    let weak = context.weaknesses(&Call::new("s", "c", "pay").arg("to", "eve"), &[]);
    context.lead(&weak[0].sought, u64::MAX, &mut Journal(read)).unwrap();
    assert_eq!((family.weight() - before) / 100_000, 1);
}
