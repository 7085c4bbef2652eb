//! The memwarden command.

fn main() {}
