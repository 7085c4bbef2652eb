//! What only a PostgreSQL store has: connections, migrations, copies, and replicas that fail.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod bad_input;
#[allow(dead_code, reason = "the library's suite uses the rest")]
#[path = "../../../memwarden/tests/warden/common.rs"]
mod common;
mod connections;
mod copying;
mod fleet;
mod history;
mod keys;
mod libpq;
mod manual;
mod proxy;
mod ranking;
mod replicas;
mod running;
mod scenarios;
mod schema;
mod tls;
