//! The rules that need no store: values, sessions, the policy and the trace format.

#![cfg(test)]

mod policy;
mod trace;
mod values;
mod weight;
