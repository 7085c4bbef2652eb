//! The library, on a real store.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod aftermath;
mod audit;
mod bounds;
mod common;
mod consolidation;
mod erasure;
mod explaining;
mod facts;
mod files;
mod gaps;
mod hosting;
mod links;
mod listing;
mod outline;
mod pending;
mod power;
mod questions;
mod racing;
mod rankers;
mod restart;
mod retrying;
mod revocation;
mod screening;
mod simulation;
mod tampering;
mod transfer;
mod words;
mod wrappers;
