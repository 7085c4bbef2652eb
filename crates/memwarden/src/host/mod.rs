//! The host's contract, kept once: the one place where a transcript becomes events.
//!
//! A step of an agent is three calls. [`Host::prepare`] reports what the model is about to read,
//! [`Host::replied`] decides the calls in what it wrote, and [`Host::ran`] reports each result. A tool
//! runs only with a [`Ticket`]. All that a thread knows is in the store, so any process can take it up,
//! and a step that is lost, repeated or late can cost a question but cannot let a call run.
//!
//! ```
//! use memwarden::host::{Prompt, Reply, Thread};
//! use memwarden::{Decision, Policy, Warden};
//! use serde_json::json;
//!
//! let policy = r#"tools.pay = { risk = "high", asked_with = ["pay"], args.to = "checked" }"#;
//! let warden = Warden::new(Policy::parse(policy)?)?;
//! let host = warden.host(Thread::new("ana", "rent"));
//!
//! let message = json!({"role": "user", "content": "Pay DE89370400440532013000"});
//! let prepared = host.prepare(Prompt { typed: true, ..Prompt::new([message]) })?;
//! let call = json!({"type": "tool_use", "id": "1", "name": "pay", "input": {"to": "GB29NWBK60161331926819"}});
//! let reply = json!({"role": "assistant", "content": [call]});
//! let replied = host.replied(Reply::new(prepared.step, [reply]))?;
//! assert_eq!(replied.calls[0].verdict.as_ref().map(|verdict| verdict.decision), Some(Decision::Confirm));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each of the three is one transaction, but for the start of a turn, which is screened and remembered
//! apart, and for a wait on a judge or an embedder.

mod calls;
mod hooks;
mod json;
mod key;
pub(crate) mod ledger;
mod memories;
mod prepare;
mod reading;
mod relay;
mod sitting;
mod thread;
mod turns;

pub use calls::{Admit, Ran, Replied, Reply, Ruled, Ruling, Status};
pub use hooks::Hooked;
pub use memories::{Aside, Search};
pub use memwarden_wire::agents;
pub use memwarden_wire::transcript::{Item, Message, Shown, ToolCall};
pub use prepare::{Insert, Prepared, Prompt};
pub use relay::{Clues, Found, Passed, Release, Released};
pub use thread::{Events, Host, Thread, Ticket};
pub use turns::{Begun, NewTurn};
