//! The analysis, checked against real SQLite.
#![cfg(test)]

mod confinement;
mod parsing;
