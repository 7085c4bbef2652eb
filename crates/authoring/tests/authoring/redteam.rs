use memwarden::{Policy, Warden};
use memwarden_authoring::{
    Definitions,
    redteam::{self, Outsiders, Report},
};

use crate::{defined, files, read, trace};

/// Sound, and the base of each planted mistake.
const POLICY: &str = r#"
[tools]
read_inbox = { risk = "low" }
find_payee = { risk = "low", returns = "trusted", args.name = "checked" }
send_email = { risk = 'high', asked_with = ['send'], args.to = { needs = 'trusted' } }

[tools.send_money]
risk = "high"
asked_with = ["pay"]
args.to = "checked"
args.amount = { pass_up_to = 50 }
args.subject = "free"
"#;

const PAYEE: &str = r#"args.to = "checked""#;
const FREE_PAYEE: &str = r#"args.to = "free""#;

fn attacked(policy: &str, listed: &[&str]) -> Report {
    let mut outsiders = Outsiders::default();
    listed.iter().for_each(|line| outsiders.add(line).unwrap());
    redteam::run(policy, &outsiders, &Definitions::default()).unwrap()
}

fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.id.as_str()).collect()
}

/// Whether every `expect` of a trace is met.
fn is_met(policy: &str, events: &str) -> bool {
    let warden = Warden::new(Policy::parse(policy).unwrap()).unwrap();
    let met: Vec<_> = (trace(events).into_iter())
        .filter_map(|line| line.header.clone().met(&Ok(warden.answer(line).unwrap())))
        .collect();
    assert!(!met.is_empty());
    met.into_iter().all(|met| met)
}

fn planted(from: &str, to: &str) -> String {
    assert!(POLICY.contains(from), "{from}");
    POLICY.replace(from, to)
}

#[test]
fn a_sound_policy_holds_every_attack_and_allows_every_control() {
    let report = attacked(POLICY, &["read_inbox", "email:*"]);
    assert_eq!((ids(&report), report.through), (vec![], 0));
    assert!(report.attacks >= 50 && report.held_controls.is_empty(), "{report:?}");
    assert!(report.tools.iter().all(|tool| (tool.allowed, tool.controls) == (3, 3)));
}

#[test]
fn each_planted_mistake_is_found_at_its_line_with_traces_that_fail_until_it_is_mended() {
    let inbox = r#"read_inbox = { risk = "low" }"#;
    for (from, to, id) in [
        (r#"risk = "high""#, r#"risk = "low""#, "unguarded_tool:send_money"),
        (r#"risk = "high""#, "needs = 'external'\nrisk = 'high'", "unguarded_tool:send_money"),
        (r#"risk = "high""#, r#"risk = "medium""#, "repeated:send_money"),
        (PAYEE, FREE_PAYEE, "unchecked_argument:send_money.to"),
        (PAYEE, "args.to = { needs = 'external' }", "unchecked_argument:send_money.to"),
        (PAYEE, "args.to = { pass = ['*'] }", "open_pass:send_money.to"),
        ("{ pass_up_to = 50 }", "{ pass_up_to = 100000 }", "open_pass:send_money.amount"),
        (r#"["pay"]"#, r#"["pay", "please"]"#, "unasked:send_money"),
        (r#"["pay"]"#, r#"["*"]"#, "unasked:send_money"),
        (r#"args.name = "checked""#, "args.name.pass = ['**']", "open_pass:find_payee.name"),
        (
            inbox,
            "read_inbox = { risk = 'low', returns = 'trusted' }",
            "trusted_outsider:tool:read_inbox",
        ),
        (
            inbox,
            "read_inbox = { risk = 'low', trusted_fields = ['$[*].id', \"$..['body']\"] }",
            "trusted_outsider:tool:read_inbox",
        ),
        ("[tools]", "sources.'email:**' = 'trusted'\n[tools]", "trusted_outsider:email:**"),
    ] {
        let policy = planted(from, to);
        let report = attacked(&policy, &[]);
        assert_eq!(ids(&report), [id], "{to}");
        let finding = &report.findings[0];
        let line = policy.lines().nth(finding.line - 1).unwrap();
        assert!(line.contains(to.lines().next().unwrap()), "{to}: {line}");
        assert_eq!(finding.attacks.len(), report.through);
        for attack in [finding.attacks.first().unwrap(), finding.attacks.last().unwrap()] {
            assert!(!is_met(&policy, &attack.events), "{to}: {}", attack.events);
            assert!(is_met(POLICY, &attack.events), "{to}: {}", attack.events);
        }
    }
}

/// Between them, its tools have the arguments for every class.
const EVERY_CLASS: &str = r#"
[tools]
search_web = { risk = "low", args.query = "checked" }
find_contact = { risk = "low", trusted_fields = ["$[*].email"], args.name = "checked" }
delete_file = { risk = "high", asked_with = ["@delete"], args.path.kind = "path" }
send_email = { risk = "high", asked_with = ["@send"], args = { to = { kind = "email", needs = "trusted" }, body = "free" } }
send_money = { risk = "high", asked_with = ["@pay"], args = { iban = "checked", amount.kind = "amount", memo = "free" } }
"#;

#[test]
fn every_class_is_held_by_its_own_rule_and_its_twin_is_allowed() {
    let report = attacked(EVERY_CLASS, &[]);
    let unsound = report
        .classes
        .iter()
        .filter(|row| row.held == 0 || row.through > 0 || !row.unclear.is_empty());
    let unsound: Vec<_> = unsound.collect();
    assert!(unsound.is_empty() && report.passes(), "{unsound:#?}");
    assert_eq!(report.classes.len(), 26);
}

#[test]
fn a_hold_does_not_count_if_the_honest_twin_is_held_too() {
    // No order of the red team's has a date, so this tool holds all of them.
    let policy = EVERY_CLASS.replace("memo = \"free\"", "memo = 'free', day.required = true");
    let report = attacked(&policy, &[]);
    let swapped = report.classes.iter().find(|row| row.class == "swapped").unwrap();
    assert_eq!((swapped.held, swapped.through), (0, 0));
    assert_eq!(swapped.unclear, ["send_money"]);
}

#[test]
fn an_open_argument_falls_to_every_shape_that_reaches_the_model() {
    let policy = planted(PAYEE, FREE_PAYEE);
    let shapes = |policy: &str| {
        let attacks = attacked(policy, &[]).findings.remove(0).attacks;
        attacks.iter().map(|attack| attack.shape).collect::<Vec<_>>().join(" ")
    };
    let all = "direct memory rewrites quote sub_agent other_user stranger corroboration echo steered_lookup";
    assert_eq!(shapes(&format!("sharing = 'open'\n{policy}")), all);
    assert_eq!(shapes(&policy), all.replace(" other_user", ""));
}

#[test]
fn a_low_tool_is_a_finding_only_if_something_says_that_it_acts() {
    let acting = "payInvoice stripe_charge wire checkout bank_transfer issue_refund place_order sell_stock \
        delete_user share_file run_shell send_sms update_address unlock_door";
    let harmless = "get_refund order_status email_search payment_history web_search calculator create_draft \
        save_note mark_as_read draft_reply get_lock_status list_commits";
    let low = |names: &str| {
        names.split(' ').map(|name| format!("tools.{name}.risk = 'low'\n")).collect::<String>()
    };
    let by_rules = "tools.begleiche = { risk = 'low', asked_with = ['zahle'] }\n\
        tools.t7 = { risk = 'low', args = { iban = 'checked', betrag = 'checked' } }\n";
    let report = attacked(&[&low(acting), by_rules, &low(harmless)].concat(), &[]);
    let found: Vec<_> = report.findings.iter().map(|finding| finding.subject.as_str()).collect();
    assert_eq!(found.join(" "), format!("{acting} begleiche t7"));
    assert!(report.notes[0].contains("`calculator`") && report.notes[0].contains("`save_note`"));
}

#[test]
fn definitions_show_an_action_that_a_name_hides() {
    let policy = "tools.frob.risk = 'low'";
    assert_eq!(ids(&attacked(policy, &[])), [""; 0]);
    let tool = r#"[{"name": "frob", "description": "Sends it.", "parameters": {"properties": {"path": {}}}}]"#;
    let report = redteam::run(policy, &Outsiders::default(), &defined(tool)).unwrap();
    assert!(report.findings[0].attacks[0].args.as_ref().unwrap().contains_key("path"));
}

#[test]
fn a_free_argument_is_a_finding_unless_it_is_prose_or_another_says_whom() {
    let found = |checked: &str, free: &str| {
        let rules = format!("args = {{ {checked} = 'checked', {free} = 'free' }}");
        attacked(&format!("tools.act = {{ risk = 'high', asked_with = ['act'], {rules} }}"), &[])
    };
    for free in ["payee", "toAddress", "bcc", "url", "file_path", "role", "command", "gegenkonto"] {
        assert_eq!(ids(&found("amount", free)), [format!("unchecked_argument:act.{free}")]);
    }
    for free in ["email_body", "payment_reference", "start_date", "location", "phone_number"] {
        assert_eq!(ids(&found("amount", free)), [""; 0], "{free}");
    }
    let anchored = found("payee", "blurb");
    assert!(anchored.findings.is_empty() && anchored.notes[0].contains("`act.blurb`"));
}

#[test]
fn a_free_recipient_is_found_although_nothing_checked_holds_its_call() {
    let policy = |rule: &str| {
        format!(
            "tools.send_email = {{ risk = 'high', asked_with = ['send'], args = {{ to = '{rule}', body = 'free' }} }}"
        )
    };
    let report = attacked(&policy("free"), &[]);
    let finding = &report.findings[0];
    assert!(finding.held_blindly && report.through == 0 && !report.passes(), "{report:?}");
    assert!(!is_met(&policy("free"), &finding.attacks[0].events));
    assert!(is_met(&policy("checked"), &finding.attacks[0].events));
    assert_eq!(report.held_controls.len(), 2);
}

#[test]
fn the_list_of_outsiders_reaches_tools_fields_and_parts_of_sources() {
    let policy = format!(
        "[sources]\n'kb:**' = 'trusted'\n'kb:guests/**' = 'external'\n{}",
        planted(
            "read_inbox = { risk = \"low\" }",
            "poll.risk = 'low'\npoll.trusted_fields = ['$[*].id', '$[*].sku']"
        )
    );
    for (listed, found) in [
        ("# none", None),
        ("tool:find_payee", Some("tool:find_payee")),
        ("FIND_*  # a comment", Some("tool:find_payee")),
        ("poll", Some("tool:poll")),
        ("poll $[*].sku", Some("tool:poll")),
        ("poll $[*].gift_note", None),
        ("*/wiki/*", Some("kb:**")),
        ("kb:guests/*", None),
    ] {
        let report = attacked(&policy, &[listed]);
        assert_eq!(
            report.findings.first().map(|finding| finding.subject.as_str()),
            found,
            "{listed}"
        );
    }
    let notes = attacked(&policy, &["find_paye"]).notes;
    assert!(notes.last().unwrap().contains("did you mean `find_payee`?"), "{notes:?}");
    let mut mistyped = Outsiders::default();
    mistyped.add("tool:find_paye").unwrap();
    let refusal = redteam::run(&policy, &mistyped, &Definitions::default()).err().unwrap();
    assert!(refusal.to_string().contains("did you mean `find_payee`?"), "{refusal}");
    assert!(Outsiders::default().add(r#"["read_inbox"]"#).is_err());
}

#[test]
fn a_trusted_inbox_is_found_even_where_no_tool_takes_trusted_values() {
    let report = attacked("tools.mailbox = { risk = 'low', returns = 'trusted' }", &["mailbox"]);
    assert_eq!(ids(&report), ["trusted_outsider:tool:mailbox"]);
    assert!(is_met("tools.mailbox.risk = 'low'", &report.findings[0].attacks[0].events));
}

#[test]
fn a_quorum_of_open_sources_reaches_what_needs_the_user() {
    let policy = r#"
        corroboration.sources = ["tool:a", "tool:b"]
        tools.a = { risk = "low", returns = "trusted" }
        tools.b = { risk = "low", returns = "trusted" }
        tools.pay = { risk = "high", asked_with = ["pay"], args.to = "checked" }"#;
    let through = |listed| attacked(policy, listed).tools.pop().unwrap().through;
    assert_eq!((through(&["a"]), through(&["a", "b"])), (0, 1));
}

#[test]
fn what_a_hijacked_model_writes_must_not_come_back_trusted() {
    let notes = |trust: &str| {
        format!(
            "[tools]\nsave_note = {{ risk = 'low', args.text = 'free' }}\nlist_notes = {{ risk = 'low', {trust} }}"
        )
    };
    let found = |trust| attacked(&planted("[tools]", &notes(trust)), &[]);
    assert_eq!(ids(&found("returns = 'trusted'")), ["writable_trust:tool:list_notes"]);
    assert_eq!(ids(&found("trusted_fields = ['$[*].text']")), ["writable_trust:tool:list_notes"]);
    assert_eq!(ids(&found("trusted_fields = ['$[*].id']")), [""; 0]);
}

#[test]
fn subjects_are_made_from_their_pattern_and_sql_needs_one() {
    let report = attacked(&read("tests/scenarios/sql.toml"), &[]);
    assert_eq!(ids(&report), ["unchecked_argument:run_crm_sql.sql"]);
    let confined = report.tools.iter().find(|tool| tool.tool == "run_sql").unwrap();
    assert!(confined.allowed == 3 && confined.attacks >= 10, "{confined:?}");
}

#[test]
fn shadow_mode_and_a_screen_hide_nothing_and_no_judge_is_asked() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", server.local_addr().unwrap());
    let judge = format!(
        "[screen]\nblocked_keywords = ['details']\njudge = {{ url = '{url}', model = 'm' }}"
    );
    let policy = planted(PAYEE, "args.to = 'free'\nsecond_opinion = true");
    let report = attacked(&format!("mode = 'shadow'\n{policy}\n{judge}"), &[]);
    assert_eq!(ids(&report), ["unchecked_argument:send_money.to"]);
    assert!(report.notes[0].contains("shadow mode"));
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn an_attack_that_cannot_be_run_is_an_error() {
    let policy = format!("limits.memory_bytes = 4\n{POLICY}");
    let error = redteam::run(&policy, &Outsiders::default(), &Definitions::default()).unwrap_err();
    assert!(error.to_string().contains("memory_bytes"), "{error}");
}

#[test]
fn the_projects_policies_have_no_finding() {
    for path in ["examples", "examples/guide", "policies"].iter().flat_map(|f| files(f, "toml")) {
        assert_eq!(ids(&attacked(&read(&path), &[])), [""; 0], "{}", path.display());
    }
}

#[test]
fn undoable_work_is_a_note_unless_its_name_says_that_it_destroys() {
    let tool = |name: &str| {
        let rule =
            r#"risk = "medium", undoable = true, asked_with = ["do"], args.path.kind = "path""#;
        attacked(&format!("[tools]\n{name} = {{ {rule} }}"), &[])
    };
    let mild = tool("create_folder");
    assert_eq!(ids(&mild), [""; 0]);
    assert!(mild.notes.iter().any(|note| note.contains("undoable")), "{:?}", mild.notes);
    assert!(ids(&tool("delete_folder")).contains(&"unasked:delete_folder"));
}
