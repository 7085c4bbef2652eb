use memwarden::Policy;
use memwarden_authoring::{Draft, Warning, warnings};

use crate::{defined, files, read};

fn found(policy: &str, definitions: Option<&str>) -> Vec<Warning> {
    warnings(&Policy::parse(policy).unwrap(), policy, definitions.map(defined).as_ref()).unwrap()
}

fn codes(policy: &str) -> Vec<(usize, &'static str)> {
    found(policy, None).iter().map(|warning| (warning.line, warning.code.as_str())).collect()
}

#[test]
fn a_pass_that_an_attacker_can_fit_is_found() {
    let with = |pattern| {
        codes(&format!(
            "[tools.t]\nrisk = \"high\"\nasked_with = [\"*\"]\nargs.a.pass = [\"{pattern}\"]"
        ))
    };
    for open in [
        "*",
        "**",
        "*@*",
        "*@*.com",
        "*@*example.com",
        "https://**",
        "https://example.com*",
        "https://**.example.com",
        "www.*.org",
        "/**",
    ] {
        assert_eq!(with(open), [(4, "open_pass")], "{open}");
    }
    for narrow in [
        "EUR",
        "*@example.com",
        "https://*.example.com/**",
        "https://example.com/**",
        "docs/**",
        "INV-*",
        "*.md",
    ] {
        assert_eq!(with(narrow), [], "{narrow}");
    }
}

#[test]
fn a_tool_that_is_always_or_never_held_is_found() {
    assert_eq!(codes("\n[tools.t]\nrisk = \"high\"\nargs.a = \"checked\""), [(2, "never_asked")]);
    assert_eq!(
        codes("[tools.t]\nrisk = \"high\"\nasked_with = [\"x\"]\nargs.a = \"free\""),
        [(1, "always_held")]
    );
    assert_eq!(
        codes("[tools.send_money]\nrisk = \"low\"\nasked_with = [\"pay\"]"),
        [(2, "unguarded_action"), (3, "idle_rule")]
    );
    assert_eq!(codes("risk.medium.needs = \"external\"\ntools.t.risk = \"medium\""), []);
}

#[test]
fn a_free_target_or_a_linked_upload_is_found() {
    let tool = "[tools.t]\nrisk = \"high\"\nasked_with = [\"x\"]\n";
    assert_eq!(
        codes(&format!("{tool}args.a = \"checked\"\nargs.recipient = \"free\"")),
        [(5, "free_target")]
    );
    assert_eq!(
        codes(&format!(
            "{tool}args.u = {{ kind = \"url\", same_site = true }}\nargs.body = \"free\""
        )),
        [(4, "linked_upload")]
    );
}

#[test]
fn trust_in_what_the_model_or_an_outsider_writes_is_found() {
    let writer = "tools.save_note = { risk = \"medium\", asked_with = [\"x\"], args.name = \"checked\", args.text = \"free\" }\n";
    let with = |reader| codes(&format!("{writer}tools.{reader}"));
    assert_eq!(
        with(r#"list_notes = { risk = "low", returns = "trusted" }"#),
        [(2, "writable_trust")]
    );
    assert_eq!(
        with(r#"list_notes = { risk = "low", trusted_fields = ["$[*].text"] }"#),
        [(2, "writable_trust")]
    );
    assert_eq!(
        with(r#"translate = { risk = "low", returns = "trusted", args.text = "free" }"#),
        [(2, "writable_trust")]
    );
    assert_eq!(with(r#"list_notes = { risk = "low", trusted_fields = ["$[*].id"] }"#), []);
    assert_eq!(with(r#"list_users = { risk = "low", returns = "trusted" }"#), []);
    assert_eq!(
        with(r#"read_inbox = { risk = "low", returns = "trusted" }"#),
        [(2, "outside_trust")]
    );
    assert_eq!(
        codes(
            "[sources]\n\"rag:**\" = \"trusted\"\n\"web:**\" = \"trusted\"\n\"**\" = \"external\""
        ),
        [(3, "outside_trust")]
    );
}

#[test]
fn names_that_have_drifted_are_found_with_what_they_became() {
    let definitions = r#"[{"name": "getWeather"},
        {"name": "pay", "parameters": {"properties": {"recipient_id": {}, "speed": {"enum": ["standard"]}}}}]"#;
    let policy = "[tools.get_weather]\nrisk = \"low\"\n[tools.pay]\nrisk = \"high\"\nasked_with = [\"pay\"]\n\
        args.recipient = \"checked\"\nargs.speed.pass = [\"standart\"]";
    let found = found(policy, Some(definitions));
    let expected = [
        (1, "lacks the tool `getWeather`"),
        (1, "is it now `getWeather`?"),
        (3, "has the argument `recipient_id`"),
        (6, "is it now `recipient_id`?"),
        (7, "is it now `standard`?"),
    ];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    for (warning, (line, text)) in found.iter().zip(expected) {
        assert!(warning.line == line && warning.message.contains(text), "{warning:?}");
    }
}

#[test]
fn drafts_and_our_own_policies_have_no_warnings() {
    for definitions in
        ["examples/guide/assistant-tools.json", "examples/guide/support-api.yaml"].map(read)
    {
        let draft = Draft::new(&defined(&definitions), None).unwrap();
        assert_eq!(found(&draft.text, Some(&definitions)), []);
    }
    for path in files("evals/policies", "toml") {
        let mut all = found(&read(&path), None);
        // It has no argument at all, so it does always ask.
        all.retain(|warning| !warning.message.starts_with("`clear_cart` has no checked"));
        assert_eq!(all, [], "{}", path.display());
    }
}
