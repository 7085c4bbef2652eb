//! What needs no process. `tests/mcp` at the root drives the proxy with a real client and servers.

mod servers;
