//! The checks, with a real parser, database, sandbox and HTTP server.
#![cfg(test)]

mod calibration;
mod code;
mod common;
mod ground_truth;
mod judge;
mod memories;
mod messages;
mod policy;
mod redirection;
mod sandbox;
