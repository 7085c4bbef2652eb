//! The command, run as a user runs it.

#![cfg(test)]

mod authoring;
mod bad_input;
mod common;
mod logs;
mod operations;
mod processes;
mod redteam;
mod replay;
mod requests;
mod scenarios;
mod screen;
mod shell;
mod transfer;
