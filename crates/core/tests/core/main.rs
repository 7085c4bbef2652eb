//! The rules that need no store: values, the policy and the trace format.

#![cfg(test)]

mod policy;
mod trace;
mod values;
