//! A memory firewall for LLM agents.
