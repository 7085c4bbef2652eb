//! Storage for memwarden.
