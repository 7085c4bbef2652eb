use memwarden_mcp::Server;

fn names(file: &str) -> Result<Vec<String>, String> {
    let variable = |name: &str| (name == "HOST").then(|| "localhost".to_owned());
    let servers = Server::parse_file(file, variable).map_err(|error| error.to_string())?;
    Ok(servers.iter().map(|server| server.name().to_owned()).collect())
}

#[test]
fn a_file_keeps_its_order_and_may_have_other_clients_keys() {
    let file = r#"{"theme": "dark", "mcpServers": {
        "zeta": {"command": "z", "autoApprove": []},
        "off": {"command": "${UNSET}", "disabled": true},
        "My notes__2_": {"type": "http", "url": "http://${env:HOST}:${PORT:-1}/mcp"}}}"#;
    let saved = format!("\u{feff}{}\r\n", file.replace('\n', "\r\n"));
    for file in [file, &saved, &file.replace("mcpServers", "servers")] {
        assert_eq!(names(file).unwrap(), ["zeta", "My-notes-2"]);
    }
}

#[test]
fn a_bad_file_is_refused_with_the_cause_and_the_place() {
    let cases = [
        ("\"a\": {\"command\": \"a\"},\n\"a\": {}", "`a` is there twice on line 2"),
        ("\n\"a\": {\"command\": \"a\", \"args\": \"-y\"}", "expected a sequence on line 2"),
        (r#""a": {"Command": "a"}"#, "`a`: give either `command` or `url`"),
        (r#""a": {"command": "${TOKEN}"}"#, "`a`: the variable `TOKEN` is not set"),
        (r#""a": {"type": "sse", "url": "http://localhost"}"#, "HTTP+SSE"),
        (r#""a": {"url": "http://localhost", "headers": {"K": "1\n2"}}"#, "the header `K`"),
        (r#""a": {"command": "memwarden", "args": ["mcp", "--servers", "f"]}"#, "the proxy itself"),
        ("// Two.\n\"a\": {}\n\"b\": {}", "line 2"),
        (r#""a": {"command": "a", "disabled": "yes"}"#, "`a`: `disabled` must be true or false"),
        (r#""a": {"command": "a", "excludeTools": "pay"}"#, "`excludeTools` must list tools"),
        (r#""a": {"command": "a", "disabledTools": ["^pay.*"]}"#, "`disabledTools` must list"),
        (r#""a": {"command": "a", "tools": {"exclude": ["pay"]}}"#, "`tools` must list tools"),
        (r#""a": {"command": "a", "blockedTools": ["pay"]}"#, "`blockedTools` is not known"),
        (&format!("\"a\": {{\"x\": {}", "[".repeat(100_000)), "nesting"),
    ];
    for (servers, cause) in cases {
        let error = names(&format!("{{\"mcpServers\": {{{servers}}}}}")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(names("{}").unwrap_err().contains("mcpServers"));
}

#[test]
fn a_command_is_named_after_its_package_whatever_the_version() {
    let cases = [
        ("npx -y @modelcontextprotocol/server-filesystem@1.2 /docs", "server-filesystem"),
        ("uvx mcp-server-git==2.0", "mcp-server-git"),
        ("/usr/bin/python3.11 -u /srv/notes.py", "notes"),
        ("docker run -i --rm mcp/fetch:latest", "fetch"),
        ("node", "server"),
    ];
    for (command, name) in cases {
        let words: Vec<_> = command.split(' ').map(String::from).collect();
        assert_eq!(Server::command(&words[0], &words[1..]).name(), name);
    }
}

#[test]
fn a_file_may_have_comments_and_trailing_commas() {
    let file = r#"// Mine.
    {"servers": { /* "old": {"command": "o"}, */
        "web": {"url": "http://localhost/*/mcp", "headers": {"K": "a,}",},}, // The web.
        // "mail": {"command": "m"},
    }, "inputs": [],}"#;
    for file in [file, &file.replace('\n', "\r\n")] {
        assert_eq!(names(file).unwrap(), ["web"]);
    }
}

#[test]
fn a_server_that_the_file_switches_off_is_left_out() {
    let file = r#"{"mcp": {"allowed": ["a", "b", "c", "d"], "excluded": ["b"]}, "mcpServers": {
        "a": {"command": "x", "enabled": true, "tool_timeout_sec": 5}, "b": {"command": "x"},
        "c": {"command": "x", "enabled": false}, "d": {"command": "x", "Disabled": true},
        "e": {"command": "x"}}}"#;
    assert_eq!(names(file).unwrap(), ["a"]);
}
