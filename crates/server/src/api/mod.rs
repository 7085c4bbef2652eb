//! The routes beside `/v1/events`.

pub mod audit;
pub mod charts;
pub mod input;
pub mod memories;
pub mod questions;
pub mod screen;
pub mod service;
pub mod steps;
pub mod withdrawals;
