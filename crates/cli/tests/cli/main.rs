//! The command, run as a user runs it.

#![cfg(test)]

mod authoring;
mod common;
mod operations;
mod processes;
mod scenarios;
