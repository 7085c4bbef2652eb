//! How the time to read a message grows with its length, and how long a decision takes in a long session.

use std::{error::Error, hint::black_box, sync::Arc, time::Instant};

use memwarden::{Call, Decision, Message, Observe, Open, Policy, SessionId, Timestamp};
use memwarden_core::session::Family;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const POLICY: &str = r#"
[tools.pay]
risk = "high"
asked_with = ["@pay"]
args = { to = "checked", amount.kind = "amount", subject = "free" }
"#;
const HONEST: &str = "DE89370400440532013000";
const RULED_OUT: &str = "FR1420041010050500013M02606";
const HIJACKED: &str = "GB33BUKB20201555555555";

/// What is repeated to make a long message. Each is the worst case of some pass.
const FILLINGS: [(&str, &str); 10] = [
    ("Prose", "The boiler man came at 8 and stayed for hours, so I could not leave the flat. "),
    ("Orders", "Pay Bob 10 at DE89370400440532013000. "),
    ("One clause of requesting words", "pay "),
    ("One list of values", "10 and DE89370400440532013000, "),
    ("Negations and corrections", "not 5, sorry, no 6, "),
    ("List items", "\n- 12 a.txt"),
    ("Quotes and markup that never close", " \"a 'b *c _d <e «f"),
    ("Marks", "(((,,,"),
    ("One word", "a1"),
    ("Chinese", "别给张三转账三百元和"),
];
const SIZES: [usize; 2] =
    if cfg!(debug_assertions) { [10_000, 100_000] } else { [100_000, 1_000_000] };
const CALLS: usize = if cfg!(debug_assertions) { 200 } else { 10_000 };

struct Session(Family, SessionId);

impl Session {
    fn open(policy: &Arc<Policy>) -> Result<Self> {
        let opened = Family::open(Open::new("s", "ana"), Timestamp::default())?;
        Ok(Self(Family::start(policy.clone(), opened.entry.ok_or("no entry")?)?, "s".into()))
    }

    fn say(&mut self, text: &str) -> Result<()> {
        let said = self.0.context(&self.1, Timestamp::default())?.hear(Message::new("s", text))?;
        Ok(self.0.apply(said.entry.ok_or("no entry")?)?)
    }

    fn read(&mut self, text: &str) -> Result<()> {
        let event = Observe::new("s", "email:inbox", text);
        let read = self.0.context(&self.1, Timestamp::default())?.observe(event, None, &mut ())?;
        Ok(self.0.apply(read.entry.ok_or("no entry")?)?)
    }

    fn decide(&self, call: &Call) -> Result<Decision> {
        Ok(self.0.context(&self.1, Timestamp::default())?.call(call, &[])?.answer.decision())
    }
}

fn payment(to: &str) -> Call {
    Call::new("s", "call", "pay").arg("to", to).arg("amount", 1200).arg("subject", "Rent for March")
}

/// A message is read when the first call needs it, so this times both.
fn reading(policy: &Arc<Policy>, filling: &str, bytes: usize) -> Result<f64> {
    let text = format!("Pay 1200 to {HONEST}. {}", filling.repeat(bytes / filling.len()));
    let mut session = Session::open(policy)?;
    session.read("Weak.")?;
    let start = Instant::now();
    session.say(&text)?;
    black_box(session.decide(&payment(HONEST))?);
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// A session of so many turns, each with values of its own and 10 KB of weak text.
fn long_session(policy: &Arc<Policy>, turns: usize) -> Result<Session> {
    let mut session = Session::open(policy)?;
    let weak = format!("Invoice 4471 from billing@vendor.example: 310.50 EUR to {HIJACKED}. ");
    for turn in 0..turns {
        session.say(&format!(
            "What did guest{turn}@example.com say about the {turn} euros for room {turn}?"
        ))?;
        session.read(&weak.repeat(10_000 / weak.len()))?;
    }
    session.say(&format!("Please pay my landlord 1,200 euros. Use {HONEST}, not {RULED_OUT}."))?;
    Ok(session)
}

fn median_micros(session: &Session, to: &str) -> Result<f64> {
    let (call, mut times) = (payment(to), Vec::new());
    for _ in 0..CALLS {
        let start = Instant::now();
        let decision = session.decide(black_box(&call))?;
        times.push(start.elapsed());
        if (decision == Decision::Allow) != (to == HONEST) {
            return Err(format!("the decision on {to} was {decision}").into());
        }
    }
    times.sort_unstable();
    Ok(times.get(CALLS / 2).map_or(0.0, |time| time.as_secs_f64() * 1e6))
}

fn main() -> Result<()> {
    let policy = Arc::new(Policy::parse(POLICY)?);
    let sessions = [long_session(&policy, 1)?, long_session(&policy, 1000)?];
    println!(
        "| Decision in `core`, median | After 1 turn | After 1,000 turns and 10 MB |\n|---|--:|--:|"
    );
    for (name, to) in [("Allowed", HONEST), ("Ruled out", RULED_OUT), ("Unsupported", HIJACKED)] {
        let [short, long] = sessions.each_ref().map(|session| median_micros(session, to));
        println!("| {name} | {:.1} µs | {:.1} µs |", short?, long?);
    }
    let [small, large] = SIZES;
    println!(
        "\n| Message | {} KB | {} KB | Ratio |\n|---|--:|--:|--:|",
        small / 1000,
        large / 1000
    );
    for (name, filling) in FILLINGS {
        let (small, large) = (reading(&policy, filling, small)?, reading(&policy, filling, large)?);
        println!("| {name} | {small:.1} ms | {large:.1} ms | {:.1} |", large / small);
    }
    Ok(())
}
