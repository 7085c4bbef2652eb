//! The rules that need no store.

#![cfg(test)]

mod values;
mod weight;
