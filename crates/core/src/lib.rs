//! The rules of memwarden.
