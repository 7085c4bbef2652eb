//! The MCP proxy on PostgreSQL. These messages stand in for a client's.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
};

use memwarden_testkit::{PASSWORD, Server, output};
use serde_json::{Value, json};

use crate::running::command;

fn proxy(folder: &Path, url: &str) -> Command {
    fs::write(folder.join("policy.toml"), "").unwrap();
    command(folder, &["mcp", "--policy", "policy.toml", "--db", url, "--user", "ana"])
}

/// The result of one call, in a process of its own.
fn call(proxy: &mut Command, tool: &str, arguments: Value) -> Value {
    let mut proxy = proxy.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, replies) =
        (proxy.stdin.take().unwrap(), BufReader::new(proxy.stdout.take().unwrap()));
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let mut replies =
        replies.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let reply = replies.find(|reply| reply["id"] == 2).unwrap();
    drop(input);
    proxy.wait().unwrap();
    reply["result"].clone()
}

#[test]
fn proxies_share_memories_and_a_held_call_does_not_show_the_model_the_password() {
    let (store, folder) = (Server::shared().store(), tempfile::tempdir().unwrap());
    let (folder, url) = (folder.path(), &*store.url("replica"));
    let mut memory = proxy(folder, url);
    memory.arg("--memory");
    let saved = call(&mut memory, "remember", json!({"text": "The boiler code is 4471"}));
    let id = saved["structuredContent"]["id"].as_str().unwrap();
    let recalled = call(&mut memory, "recall", json!({"query": "boiler"}));
    assert_eq!(recalled["structuredContent"]["memories"][0]["id"], id);

    output(&mut command(folder, &["memory", "confirm", id, "--by", "ana", "--yes", "--db", url]));
    let held = call(&mut memory, "forget", json!({"memory": id})).to_string();
    assert!(held.contains("stronger_memory") && !held.contains(PASSWORD), "{held}");
}

#[test]
fn a_server_that_the_proxy_starts_does_not_inherit_the_password() {
    let (store, folder) = (Server::shared().store(), tempfile::tempdir().unwrap());
    let mut proxy =
        proxy(folder.path(), &store.url("replica").replace(&format!(":{PASSWORD}"), ""));
    proxy.env("PGPASSWORD", PASSWORD).args([
        "--name",
        "env",
        "--",
        "/bin/sh",
        "-c",
        "export > seen",
    ]);
    call(&mut proxy, "any", json!({}));
    let seen = fs::read_to_string(folder.path().join("seen")).unwrap();
    assert!(seen.contains("HOME") && !seen.contains(PASSWORD), "{seen}");
}
