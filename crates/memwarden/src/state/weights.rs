//! What the cache of families counts, beside what they really take.

use serde_json::{Value, json};

use crate::{
    Call, Message, Observe, Open, Policy, ToolResult, Warden,
    host::{Prompt, Ran, Reply, Thread},
};

const POLICY: &str = "
tools.pay = { risk = 'high', asked_with = ['pay'], per_request = 99, args = { to = 'checked', amount = 'checked' } }
tools.find = { risk = 'low', returns = 'trusted' }
tools.read = { risk = 'low' }";
const OWN: &str = "DE89370400440532013000";

fn prose(sentences: usize, seed: usize) -> String {
    let sentence =
        |n| format!("The tenant of flat {n}a came on day {seed}, and left a key with us. ");
    (0..sentences).map(sentence).collect()
}

fn pay(warden: &Warden, id: &str, n: usize) {
    let to = if n % 7 == 6 { "GB29NWBK60161331926819" } else { OWN };
    let _ =
        warden.call(&Call::new(id, n.to_string(), "pay").arg("to", to).arg("amount", 12)).unwrap();
}

/// A request of so many sentences, a mail, and so many calls.
fn events(warden: &Warden, id: &str, said: usize, read: usize, calls: usize) {
    warden.open(Open::new(id, "ana")).unwrap();
    warden.user(Message::new(id, format!("{}Pay 12 to {OWN}.", prose(said, 0)))).unwrap();
    warden.observe(Observe::new(id, "email:inbox", prose(read, 1))).unwrap();
    (0..calls).for_each(|n| pay(warden, id, n));
}

fn lookup(warden: &Warden, id: &str) {
    events(warden, id, 0, 0, 0);
    let record =
        |n| json!({"name": format!("Tenant {n}"), "email": format!("t{n}@example.com"), "rent": n});
    let _ = warden.call(&Call::new(id, "find", "find")).unwrap();
    warden.result(ToolResult::value(id, "find", (0..200).map(record).collect::<Value>())).unwrap();
    (0..7).for_each(|n| pay(warden, id, n));
}

fn chat(warden: &Warden, id: &str, turns: usize) {
    let (host, mut history) = (warden.host(Thread::new("ana", id)), Vec::new());
    for n in 0..turns {
        history.push(
            json!({"role": "user", "content": format!("Read mail {n}, and pay 12 to {OWN}.")}),
        );
        let call =
            json!({"id": "c", "function": {"name": "read", "arguments": format!("{{\"n\":{n}}}")}});
        for reply in [json!({"tool_calls": [call]}), json!({"content": prose(2, n)})] {
            let mut reply = reply.as_object().cloned().unwrap();
            reply.insert("role".into(), "assistant".into());
            let step =
                host.prepare(Prompt { typed: true, ..Prompt::new(history.clone()) }).unwrap().step;
            history.push(reply.into());
            for ruling in host.replied(Reply::new(step, history.last().cloned())).unwrap().calls {
                let (ticket, mail) = (ruling.verdict.unwrap().ticket.unwrap(), prose(10, n + 99));
                history.push(json!({"role": "tool", "tool_call_id": "c", "content": mail}));
                host.ran(Ran::new(ticket, mail)).unwrap();
            }
        }
    }
}

#[test]
fn a_cached_session_takes_about_what_it_is_counted_as() {
    type Shape = fn(&Warden, &str);
    let shapes: [(&str, Shape); 8] = [
        ("short", |warden, id| events(warden, id, 0, 1, 0)),
        ("a few calls", |warden, id| events(warden, id, 0, 30, 7)),
        ("many calls", |warden, id| events(warden, id, 0, 1, 60)),
        ("a long request", |warden, id| events(warden, id, 200, 1, 7)),
        ("a long mail", |warden, id| events(warden, id, 0, 500, 1)),
        ("a lookup", lookup),
        ("a short chat", |warden, id| chat(warden, id, 1)),
        ("a long chat", |warden, id| chat(warden, id, 20)),
    ];
    for (name, shape) in shapes {
        let warden = Warden::new(Policy::parse(POLICY).unwrap()).unwrap();
        // The first also loads the lexicons.
        shape(&warden, "first");
        let before = warden.0.families.weight();
        let taken = allocation_counter::measure(|| shape(&warden, "second")).bytes_current;
        let counted = i64::try_from(warden.0.families.weight() - before).unwrap();
        assert!(taken <= counted * 5 / 4 && counted <= taken * 2, "{name}: {taken} as {counted}");
    }
}
