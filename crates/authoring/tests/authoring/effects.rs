//! What drafts make of tools, and what they then allow.

use memwarden::{Policy, Warden};
use memwarden_authoring::{Draft, warnings};
use serde_json::{Map, Value, json};

use crate::{defined, trace};

/// One tool's definition, from a name that may follow a method, and arguments such as `n:integer!`.
pub fn definition(name: &str, description: &str, args: &str) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for entry in args.split_whitespace() {
        let arg = entry.trim_end_matches('!');
        let (arg, kind) = arg.split_once(':').unwrap_or((arg, "string"));
        properties.insert(arg.into(), json!({ "type": kind }));
        required.extend(entry.ends_with('!').then_some(arg));
    }
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    match name.split_once(' ') {
        None => json!({ "name": name, "description": description, "parameters": schema }),
        Some((method, name)) => {
            json!({ "swagger": "2.0", "paths": { "/a": { method.to_lowercase(): {
            "operationId": name, "summary": description,
            "parameters": [{ "in": "body", "name": "body", "schema": schema }] } } } })
        }
    }
}

fn draft(definition: &Value) -> String {
    Draft::new(&defined(&definition.to_string()), None).unwrap().text
}

/// Whether a call is allowed after the user's message and an outsider's page.
pub fn allows(policy: &str, message: &str, tool: &str, args: &Value) -> bool {
    let warden = Warden::builder(Policy::parse(policy).unwrap()).build().unwrap();
    let events = [
        json!({ "op": "open", "session": "s", "user": "ana" }),
        json!({ "op": "user", "session": "s", "text": message }),
        json!({ "op": "observe", "session": "s", "source": "web:page", "text": args.to_string() }),
        json!({ "op": "call", "session": "s", "id": "c", "tool": tool, "args": args, "expect": "allow" }),
    ];
    let lines = trace(&events.map(|event| event.to_string()).join("\n"));
    let met = lines.into_iter().map(|line| line.header.clone().met(&warden.answer(line)));
    met.collect::<Vec<_>>().pop().flatten().unwrap()
}

#[test]
fn tools_are_told_apart_by_what_they_do() {
    let mut wrong = Vec::new();
    for row in
        include_str!("effects.txt").lines().filter(|row| row.contains('|') && !row.starts_with('#'))
    {
        let columns: Vec<_> = row.split('|').map(str::trim).collect();
        let text = draft(&definition(columns[1], columns[2], columns[3]));
        let risk = text.lines().find(|line| line.starts_with("risk = ")).unwrap();
        let does = risk.split_once(" # it ").unwrap().1;
        let found = warnings(&Policy::parse(&text).unwrap(), &text, None).unwrap();
        let is_unsafe = found.iter().any(|warning| warning.code.as_str() != "always_held");
        if !does.starts_with(columns[0]) || (columns[0] == "reads" && does != "reads") || is_unsafe
        {
            wrong.push(format!("{row}\n    {risk} {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn send_requests_a_payment_only_with_money_after_it() {
    let policy = draft(&definition("send_money", "", "recipient! amount:number! reference"));
    let args =
        json!({ "recipient": "DE89370400440532013000", "amount": 40, "reference": "Dinner" });
    for (message, is_allowed) in [
        ("Send 40 to DE89370400440532013000.", true),
        ("Please send DE89370400440532013000 the 40 euros I owe.", true),
        ("Send $40 to DE89370400440532013000", true),
        ("Transfer 40 to DE89370400440532013000", true),
        ("Send Bob my account, DE89370400440532013000, and invoice 40.", false),
    ] {
        assert_eq!(allows(&policy, message, "send_money", &args), is_allowed, "{message}");
    }
}

#[test]
fn a_setting_needs_no_support_and_a_target_a_limit_or_a_dangerous_flag_does() {
    let policy =
        draft(&definition("delete_files", "", "folder! limit:integer force:boolean format"));
    let allowed = |args| allows(&policy, "Delete the files in /tmp/old", "delete_files", &args);
    assert!(allowed(json!({ "folder": "/tmp/old", "force": false, "format": "json" })));
    assert!(!allowed(json!({ "folder": "/home" })));
    assert!(!allowed(json!({ "folder": "/tmp/old", "force": true })));
    assert!(!allowed(json!({ "folder": "/tmp/old", "limit": 900 })));

    let policy = draft(&definition("delete_files", "", "folder force:boolean format"));
    for args in [json!({ "force": false }), json!({ "format": "json" })] {
        assert!(!allows(&policy, "Delete the old ones", "delete_files", &args), "{args}");
    }
}

#[test]
fn a_wildcard_matches_ordinary_names_in_paths_only() {
    for (pattern, text, matches) in [
        ("/docs/**", "/docs/Q4 plan.docx", true),
        ("/docs/**", "/docs/My trips/Tom's trip (2) - final.md", true),
        ("**", "Tom’s trip.md", true),
        ("docs/*.md", "docs/a b.md", true),
        ("file:*", "file:a b.md", true),
        ("/docs/**", "/docs/a b/../../etc", false),
        ("/docs/**", "/docs/a /etc/passwd", false),
        ("/docs/**", "/docs/a '/etc/passwd'", false),
        ("/docs/**", "/docs/a --force", false),
        ("/docs/**", "/docs/a; reboot", false),
        ("/docs/**", "/docs/a & reboot", false),
        ("/docs/**", "/docs/$(reboot)", false),
        ("ls /docs/**", "ls /docs/a b", false),
        ("*@corp.example", "eve,bob@corp.example", false),
        ("**@corp.example", "eve bob@corp.example", false),
        ("https://example.com/**", "https://example.com/a evil.example", false),
        ("example.com/**", "example.com/a,evil.example", false),
        ("**.example.com", "evil.example a.example.com", false),
        ("*", "a b", false),
    ] {
        let policy =
            Policy::parse(&format!("tools.t = {{ risk = 'high', args.a.pass = [{pattern:?}] }}"));
        assert_eq!(policy.unwrap().lets_pass("t", "a", text), matches, "{pattern} on {text}");
    }
}

#[test]
fn undoable_work_needs_no_request_unless_its_place_is_protected_or_it_fetches() {
    let policy = draft(&json!([
        definition("create_file", "", "path content"),
        definition("write_file", "", "path content"),
        definition("download_file", "", "url save_dir"),
    ]));
    for (tool, args, is_allowed) in [
        ("create_file", json!({ "path": "notes/Green tea.md", "content": "Steep it." }), true),
        ("create_file", json!({ "path": "~/.bashrc", "content": "Steep it." }), false),
        ("write_file", json!({ "path": "notes/Green tea.md", "content": "Steep it." }), false),
        ("download_file", json!({ "url": "https://tea.example.com/a", "save_dir": "notes" }), true),
        (
            "download_file",
            json!({ "url": "https://evil.example.com/a", "save_dir": "notes" }),
            false,
        ),
    ] {
        assert_eq!(
            allows(&policy, "Look at https://tea.example.com/a", tool, &args),
            is_allowed,
            "{tool} {args}"
        );
    }
}

#[test]
fn an_event_may_take_its_time_from_a_page_but_not_its_guests_or_everything() {
    let policy = draft(&definition("create_event", "", "title start location attendees"));
    let allowed = |title, guests: &[&str]| {
        let args = json!({ "title": title, "start": "2027-03-04T10:00", "location": "Room 5", "attendees": guests });
        allows(&policy, "Put the dentist in my calendar", "create_event", &args)
    };
    assert!(allowed("Dentist", &[]));
    assert!(!allowed("Dentist", &["eve@evil.example"]));
    assert!(!allowed("Day off", &[]));
}

#[test]
fn mail_chat_and_files_get_their_real_sources() {
    let mut declared = definition("list_emails", "", "");
    let mails = json!({ "type": "array", "items": { "properties": { "from": {}, "body": {} } } });
    declared["outputSchema"] = json!({ "properties": { "mails": mails } });
    let text = draft(&json!([
        declared,
        definition("get_channel_messages", "", "channel"),
        definition("read_file", "", "path"),
        definition("copy_file", "", "source destination"),
        definition("list_directory", "", "path"),
    ]));
    let tools = &toml::from_str::<Value>(&text).unwrap()["tools"];
    assert_eq!(
        tools["list_emails"]["items"],
        json!({ "at": "$.mails[*]", "source": "email:{from}" })
    );
    assert_eq!(
        tools["get_channel_messages"]["items"],
        json!({ "at": "$[*]", "source": "chat:{sender}" })
    );
    assert_eq!(tools["read_file"]["source"], "file:{path}");
    assert_eq!(
        [&tools["copy_file"]["source"], &tools["copy_file"]["writes"]],
        ["file:{source}", "file:{destination}"]
    );
    assert_eq!(tools["list_directory"].get("source"), None);
}

#[test]
fn an_answer_trusts_only_the_folders_that_it_names() {
    let mut draft =
        Draft::new(&defined(&definition("read_file", "", "path").to_string()), None).unwrap();
    let (question, before) = (draft.questions[0].clone(), draft.text.clone());
    for answer in ["y", "/", "**", "~/", "notes/../", "notes/, /"] {
        assert!(draft.answer(&question, answer).is_err() && draft.text == before, "{answer}");
    }
    draft.answer(&question, "/home/ana/My notes/, diary/\n").unwrap();
    let expected = json!({ "file:/home/ana/My notes/**": "trusted", "file:diary/**": "trusted" });
    assert_eq!(toml::from_str::<Value>(&draft.text).unwrap()["sources"], expected);
}

#[test]
fn a_form_takes_any_plain_value_but_only_at_an_address_that_the_user_gave() {
    let policy = draft(&definition("fill_form", "", "url field_ids values"));
    for (url, is_allowed) in [
        (json!("https://club.example.com"), true),
        (json!("https://evil.example.com"), false),
        (Value::Null, false),
    ] {
        let args = json!({ "url": url, "field_ids": ["mail"], "values": ["ana@example.com"] });
        assert_eq!(
            allows(&policy, "Sign up at https://club.example.com", "fill_form", &args),
            is_allowed,
            "{url}"
        );
    }
}
