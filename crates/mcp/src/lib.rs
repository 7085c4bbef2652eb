//! memwarden as an MCP proxy and memory server.
//!
//! A [`Proxy`] is one server to its clients and a client to each [`Server`] behind it. It gates every
//! tool call, and reports what the servers send to the same [`Warden`]. It decides nothing itself.

// Sampling, roots and logging are deprecated in the newest revision, and in use in all the others.
#![expect(deprecated)]

mod asking;
mod batches;
mod calls;
mod clients;
mod error;
mod exchange;
mod forms;
mod handler;
mod http;
mod hub;
mod lists;
mod memory;
mod numbers;
mod pins;
mod process;
mod prompts;
mod protocol;
mod proxy;
mod reading;
mod resources;
mod servers;
mod sessions;
mod stdio;
mod switches;
mod tools;
mod upstream;
mod wording;

pub use error::Error;
pub use http::Listener;
pub use pins::ChangedTool;
pub use proxy::{Proxy, list_tools};
pub use servers::Server;
pub use wording::{describe, origin};
