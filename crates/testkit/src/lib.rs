//! A real PostgreSQL, a pooler and a faulty network, for tests and benchmarks.
//!
//! `scripts/setup.d/postgres` installs the programs. All of them listen on loopback only, and end with the
//! process that started them.
#![allow(clippy::unwrap_used, clippy::panic, reason = "only tests use this")]

mod daemon;
mod pooler;
mod relay;
mod server;

pub use daemon::{free_port, output};
pub use pooler::Pooler;
pub use relay::Relay;
pub use server::{Database, PASSWORD, Server};
