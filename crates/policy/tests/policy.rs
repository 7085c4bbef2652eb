//! What a policy's errors say, and where they point.

#![cfg(test)]

use memwarden_base::Risk;
use memwarden_policy::{Mode, Policy};

/// Each row is a policy with one fault, the fault's line, and part of its message.
#[track_caller]
fn table(before: &str, rows: &[(&str, usize, &str)]) {
    let mut wrong = Vec::new();
    for (text, line, part) in rows {
        let problems = Policy::parse(&format!("{before}{text}")).err();
        match problems.as_ref().map(|error| error.problems()) {
            Some([only]) if only.line == *line && only.message.contains(part) => {}
            other => wrong.push(format!("{text:?} gave {other:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const TOOL: &str = "[tools.pay]\nrisk = 'medium'\n";

#[test]
fn an_unknown_key_gets_its_line_and_the_key_that_was_meant() {
    table(
        "",
        &[
            ("\ncurator = ['a']", 2, "did you mean `curators`?"),
            ("[tool.pay]\nrisk = 'low'", 1, "did you mean `tools`?"),
            ("Mode = 'shadow'", 1, "did you mean `mode`?"),
            ("[risk.hihg]", 1, "did you mean `high`?"),
            ("[risk.high]\n\nneed = 'user'", 3, "did you mean `needs`?"),
            ("lifetimes = { aproval = '1h' }", 1, "did you mean `approval`?"),
            ("[limits]\nevent_byte = 5", 2, "did you mean `event_bytes`?"),
            ("[tools.pay]\nrsik = 'low'", 2, "did you mean `risk`?"),
            ("zzz = 1", 1, "expected one of `mode`"),
        ],
    );
    table(
        TOOL,
        &[
            ("asked-with = ['pay']", 3, "did you mean `asked_with`?"),
            ("arg.to = 'checked'", 3, "did you mean `args`?"),
            ("args.n = { up_to = 5 }", 3, "did you mean `pass_up_to`?"),
        ],
    );
}

#[test]
fn a_bad_setting_is_refused_with_its_cause() {
    table(
        "",
        &[
            ("mode = 'shadw'", 1, "did you mean `shadow`?"),
            ("mode = true", 1, "expected text in quotes"),
            ("curators = 'office'", 1, "expected a list"),
            ("curators = [\n'a',\n'']", 3, "must not be empty"),
            ("decimal_mark = ';'", 1, r#"expected "." or ",""#),
            ("lifetimes.request = 5", 1, "a duration such as"),
            ("lifetimes.request = 'soon'", 1, "a duration such as"),
            ("lifetimes.request = '15M'", 1, "minutes or months"),
            ("limits.event_bytes = 0", 1, "at least 1"),
            ("limits.event_depth = 1000", 1, "at most 100"),
            ("sources.x = 'confirmed'", 1, "`user` at most"),
            ("[corroboration]\nsources = ['a']\nquorum = 2", 3, "number of sources (1)"),
            ("[corroboration]\nsources = ['a']\nquorum = 0", 3, "must be from 1"),
            ("[tools.pay]", 1, "has no risk"),
            ("mode = 'shadow'\nmode = 'enforce'", 2, "not TOML"),
            ("\n[tools", 2, "not TOML"),
        ],
    );
}

#[test]
fn a_bad_rule_of_a_tool_is_refused_with_its_cause() {
    table(
        TOOL,
        &[
            ("otherwise = 'allow'", 3, r#"expected "confirm" or "deny""#),
            ("per_request = -1", 3, "whole number"),
            ("per_request = 1.5", 3, "whole number"),
            ("confirm = 'yes'", 3, "true or false"),
            ("returns = 'user'", 3, r#""trusted" at most"#),
            ("returns = 'trusted'\ntrusted_fields = ['$.a']", 3, "keep either"),
            ("about = 'emial'", 3, "did you mean `email`?"),
            ("args.to = 'check'", 3, "did you mean `checked`?"),
            ("args.to = 1", 3, "a table of rules"),
            ("args.to.needs = 'user'", 3, "cannot need more than its tool"),
            ("args.n.pass_up_to = -1", 3, "zero or more"),
            ("args.n.pass_up_to = inf", 3, "out of range"),
            ("args.n.pass = [[1]]", 3, "text, a number, true or false"),
        ],
    );
}

#[test]
fn a_bad_pattern_is_refused_with_its_line() {
    table(
        "",
        &[
            ("[entities]\nid = '(a'", 2, "unclosed group"),
            ("[entities]\nid = 'a*'", 2, "matches empty text"),
            ("[entities]\nid = '^a$'", 2, "leave out `^` and `$`"),
            ("[entities]\nid = '(a{999}){999}'", 2, "bad pattern"),
            ("[entities]\nemail = 'a'", 2, "is built in"),
            ("[sources]\n'a/***' = 'trusted'", 2, "bad pattern"),
        ],
    );
    table(
        TOOL,
        &[
            ("asked_with = ['p*y']", 3, "bad pattern"),
            ("asked_with = ['']", 3, "bad pattern"),
            ("trusted_fields = ['id']", 3, "it starts with `$`"),
            ("trusted_fields = ['$[']", 3, "bad JSONPath"),
        ],
    );
}

#[test]
fn a_deeply_nested_pattern_is_refused_without_exhausting_the_stack() {
    let (open, close) = ("(".repeat(5000), ")".repeat(5000));
    table(TOOL, &[(&format!("trusted_fields = ['$[?{open}@.a{close}]']"), 3, "bad JSONPath")]);
    table("", &[(&format!("entities.id = '{open}a{close}'"), 1, "bad pattern")]);
    table("", &[(&format!("curators = {}", "[".repeat(5000)), 1, "not TOML")]);
}

#[test]
fn all_problems_are_reported_in_the_order_of_the_file() {
    let error = Policy::parse("sharing = 'é'\n  mdoe = 1\n[tools.a]\nrisk = 'x'").unwrap_err();
    let places: Vec<_> = error.problems().iter().map(|p| (p.line, p.column)).collect();
    assert_eq!(places, [(1, 11), (2, 3), (4, 8)]);
}

#[test]
fn a_policy_saved_on_windows_reads_the_same() {
    let text = "mode = 'Shadow'\n\n[tools.pay]\nrisk = 'LOW'\n";
    let windows = Policy::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(windows.hash(), Policy::parse(text).unwrap().hash());
    assert_eq!((windows.mode(), windows.risk("pay")), (Mode::Shadow, Risk::Low));
}

#[test]
fn an_empty_policy_has_the_stated_defaults() {
    let policy = Policy::parse("").unwrap();
    let limits = policy.limits();
    assert_eq!((policy.mode(), policy.risk("anything")), (Mode::Enforce, Risk::High));
    assert_eq!(
        (limits.event_bytes, limits.event_depth, limits.event_scalars),
        (8 << 20, 64, 200_000)
    );
    assert_eq!((limits.memory_bytes, limits.session_bytes), (256 << 10, 64 << 20));
    assert_eq!((limits.call_values, limits.recall_memories), (10_000, 100));
}

#[test]
fn a_bad_pattern_for_a_source_is_refused_with_its_line() {
    for (line, cause) in [
        (r#"source = "file:{pth}""#, "`pth` is not among the tool's `args`"),
        (r#"writes = ["file:{path}", "file:{to}"]"#, "`to` is not among the tool's `args`"),
        (r#"source = "{path}""#, "start with a word"),
        (r#"source = "tool:{path}""#, "start with a word"),
        (r#"source = "file:{path""#, "has no `}`"),
        (r#"source = "file:{path}{path}""#, "between two fields"),
        (r#"items = { at = "$[*]", source = "email:{}" }"#, "cannot be a field"),
        (r#"items = { at = "$[*]", source = "email:{to[0]}" }"#, "cannot be a field"),
        (r#"items = { at = "[*]", source = "email:{sender}" }"#, "bad JSONPath"),
        (r#"items = { at = "$[*]" }"#, "give both keys"),
    ] {
        let policy = format!("[tools.t]\nrisk = \"low\"\nargs.path = \"checked\"\n{line}");
        let error = memwarden_policy::Policy::parse(&policy).unwrap_err().to_string();
        assert!(error.starts_with("line 4: ") && error.contains(cause), "{line}: {error}");
    }
}
