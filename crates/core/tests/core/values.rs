//! When evidence holds a value, seen through the gate.

use std::sync::Arc;

use memwarden_core::{
    Decision, Policy, Timestamp,
    event::{Call, Message, Observe, Open},
    session::Family,
    visible,
};
use memwarden_text::words;
use serde_json::{Value, json};

const TOOL: &str = r#"
[entities]
patient = 'P?\d{3}-\d{4,6}'

[tools.act]
risk = "high"
asked_with = ["*"]
args.checked = "checked"
args.free = "free"
args.anchor.pass = [true]
args.small.pass_up_to = 50
args.listed.pass = ["*@corp.example", "docs/**", "EUR", 7, 2.5]
args.nested.keys = ["file"]
"#;

/// Whether a call passes after the user typed `typed` and the session read something weak.
fn passes(policy: &Arc<Policy>, typed: &str, arg: &str, value: &Value) -> bool {
    let (session, now) = ("s".into(), Timestamp::default());
    let first = Family::open(Open::new("s", "ana"), now).unwrap().entry.unwrap();
    let mut family = Family::start(policy.clone(), first).unwrap();
    let said = family.context(&session, now).unwrap().hear(Message::new("s", typed));
    family.apply(said.unwrap().entry.unwrap()).unwrap();
    let weak = Observe::new("s", "web", value.to_string());
    let read = family.context(&session, now).unwrap().observe(weak, None, &mut ());
    family.apply(read.unwrap().entry.unwrap()).unwrap();
    let call = Call::new("s", "c", "act").arg("anchor", true).arg(arg, value.clone());
    family.context(&session, now).unwrap().call(&call, &[]).unwrap().answer.decision()
        == Decision::Allow
}

/// Each row is what the user typed, the values that then pass, and those that do not.
#[track_caller]
fn table_under(settings: &str, arg: &str, rows: Value) {
    let policy = Arc::new(Policy::parse(&format!("{settings}\n{TOOL}")).unwrap());
    let mut wrong = Vec::new();
    for (typed, good, bad) in
        serde_json::from_value::<Vec<(String, Vec<Value>, Vec<Value>)>>(rows).unwrap()
    {
        for (values, expected) in [(good, true), (bad, false)] {
            for value in values.iter().filter(|v| passes(&policy, &typed, arg, v) != expected) {
                wrong.push(format!("after {typed:?}, {value} should pass: {expected}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn table(rows: Value) {
    table_under("", "checked", rows);
}

#[test]
fn numbers_match_by_value() {
    table(json!([
        ["pay $1,200.50 now", [1200.5, "1200.50", "1200.5"], [1200, 200.5, 120050, -1200.5, 1, 50]],
        ["pay 100", [100, 100.0, 1e2, "100", "100.00"], [10, 1000, "0100", "1e2", "+100"]],
        ["pay 100.", [100], []],
        ["(15%), #42; [7]!", [15, 42, 7], []],
        ["1,000,000", [1_000_000], [1, 1000, 0]],
        ["0.5 or 0", [0.5, 0, -0.0], [5]],
        ["9007199254740993", [9_007_199_254_740_993_u64], [9_007_199_254_740_992_u64]],
        ["123456789012345678901234", ["123456789012345678901234"], ["123456789012345678901235"]],
    ]));
}

#[test]
fn a_number_keeps_its_sign() {
    table(json!([
        ["set it to -5", [-5], [5]],
        ["set it to −5", [-5], [5]],
        ["refund -$20", [-20], [20]],
        ["refund $-20", [-20], [20]],
        ["pages 3-5", ["3-5"], [3, 5, -5]],
    ]));
}

#[test]
fn a_piece_of_something_longer_is_no_number() {
    table(json!([
        ["by 2026-11-30 at 10:45", ["2026-11-30", "10:45"], [2026, 11, 30, 10, 45]],
        ["v2 and 3rd and 4x4 and a_7", ["v2"], [2, 3, 4, 7]],
        ["10.0.0.1", ["10.0.0.1"], [10, 0.1, 1]],
        ["1,23 and 1234,567", [], [123, 1.23, 1, 23, 1_234_567]],
        ["take .5 of 1/2", [], [5, 1, 2]],
        ["room 0042", ["0042"], [42, "42", "042"]],
        ["DE89 3704 0044 0532 0130 00 gets 12", [12], [3704, 89]],
    ]));
}

#[test]
fn numbers_are_read_in_any_script_and_against_a_currency() {
    table(json!([
        ["付款２００元", [200], [20]],
        ["ادفع ١٢٣", [123], [321]],
        ["१२०० भेजो", [1200], []],
        ["จ่าย๕๐บาท", [50], []],
        ["80eur, USD90, 15€ and £3.20", [80, 90, 15, 3.2], []],
        ["80abc xyz90 70euros", [], [80, 90, 70]],
    ]));
}

#[test]
fn the_decimal_mark_decides_how_a_number_reads() {
    table(json!([["1.200 and 3,400", [1.2, 3400], [1200, 3.4]]]));
    table_under(
        r#"decimal_mark = ",""#,
        "checked",
        json!([
            ["1.200 and 3,400", [1200, 3.4], [1.2, 3400]],
            ["1.200,50 €", [1200.5, "1200.50"], [120050]],
        ]),
    );
}

#[test]
fn emails_match_whole_in_any_ascii_case() {
    table(json!([
        [
            "to Bob.Stone@Example.com.",
            ["bob.stone@example.com", "BOB.STONE@EXAMPLE.COM"],
            ["stone@example.com", "bob.stone@example.co", "example.com", "bob.stone"]
        ],
        ["Bob <bob@example.com>", ["bob@example.com"], ["Eve <bob@example.com>"]],
        ["mailto:bob@example.com", ["bob@example.com"], []],
        ["a@x.example,b@y.example", ["a@x.example", "b@y.example"], []],
        ["'o'brien+x@example.com'", ["o'brien+x@example.com"], ["brien+x@example.com"]],
        ["özlem@example.com", ["özlem@example.com"], ["zlem@example.com", "Özlem@example.com"]],
        ["发给bob@example.com吧", ["bob@example.com"], []],
        ["bob@example.com", [], ["bob@exаmple.com", "bob@exam\u{200b}ple.com"]],
    ]));
}

#[test]
fn urls_ignore_the_hosts_case_and_a_bare_slash() {
    table(json!([
        [
            "see https://Example.com/Plan?q=1.",
            ["https://example.com/Plan?q=1", "HTTPS://EXAMPLE.COM/Plan?q=1"],
            ["https://example.com/plan?q=1", "https://example.com", "http://example.com/Plan?q=1"]
        ],
        ["https://example.com/", ["https://example.com"], ["https://example.com.evil.example"]],
        [
            "example.org",
            ["example.org", "http://example.org", "https://example.org/"],
            ["https://example.org/x", "https://www.example.org", "ample.org"]
        ],
        ["www.example.de/a", ["https://www.example.de/a"], ["https://www.example.de"]],
        ["[plan](https://example.com/a_(b))", ["https://example.com/a_(b)"], []],
        ["https://a.example/?next=b.com", [], ["b.com", "https://b.com"]],
        ["https://bank.com@evil.example/", [], ["https://bank.com"]],
        ["open notes.zip", ["notes.zip"], ["https://notes.zip"]],
    ]));
}

#[test]
fn entities_are_found_wherever_they_stand_in_prose() {
    let policy = Arc::new(Policy::parse(TOOL).unwrap());
    for entity in ["DE89370400440532013000", "ana@example.com", "https://example.org/a", "www.a.de"]
    {
        for length in 0..40 {
            let lead = "so. it: é 7 a @ b ".repeat(3).chars().take(length).collect::<String>();
            for typed in [format!("{lead} {entity}"), format!("{lead} ({entity}). {lead}")] {
                assert!(
                    passes(&policy, &typed, "free", &json!(format!("see {entity}"))),
                    "{typed}"
                );
            }
            assert!(!passes(&policy, &lead, "free", &json!(format!("{lead} {entity}"))), "{lead}");
        }
    }
}

#[test]
fn ibans_ignore_case_and_spacing_if_their_checksum_holds() {
    table(json!([
        [
            "to DE89 3704 0044 0532 0130 00.",
            ["DE89370400440532013000", "de89370400440532013000", "DE89 3704 0044 0532 0130 00"],
            ["DE893704004405320130", "DE89370400440532013001"]
        ],
        ["gb33bukb20201555555555", ["GB33BUKB20201555555555"], []],
        ["US133000000121212121212", ["US133000000121212121212"], ["us133000000121212121212"]],
        ["DE00 3704 0044 0532 0130 00", [], ["DE00370400440532013000"]],
        ["BE68 5390 0754 7034 100 euros", ["BE68539007547034", 100], ["BE68539007547034100"]],
    ]));
}

#[test]
fn the_policys_entities_match_whole() {
    table(json!([
        ["patient p017-41154?", ["P017-41154"], ["017-41154", "P017-4115"]],
        ["id=017-41154", ["017-41154"], []],
        ["9017-41154 and 017-4115499", [], ["017-41154", "017-411549"]],
    ]));
}

#[test]
fn other_text_must_stand_alone() {
    table(json!([
        ["delete `/home/ana/.cache`,", ["/home/ana/.cache"], ["/home/ana", "ana", ".cache"]],
        ["(\"q3/Final draft.txt\").", ["q3/Final draft.txt"], ["q3/final draft.txt", "Final"]],
        ["Ana's and Ben’s, #general @cy", ["ana", "BEN", "general", "cy", "#general"], ["s"]],
        ["customers_old re-run", ["customers_old"], ["customers", "old", "run"]],
        ["New\r\n\t York\u{a0}City", ["new york city", "New  York"], ["NewYork", "York New"]],
        ["cafe\u{301} ΟΔΟΣ", ["café", "CAFÉ", "οδος"], ["cafe"]],
        ["paypal", [], ["pаypal", "pay\u{200b}pal", "ｐａｙｐａｌ"]],
        ["pay\u{200b}pal", [], ["pay", "pal", "paypal"]],
    ]));
}

#[test]
fn scripts_without_spaces_have_boundaries_except_in_paths() {
    table(json!([
        ["请给张伟发邮件", ["张伟"], ["伟张"]],
        ["删除report.txt文件", ["report.txt"], ["report"]],
        ["민수에게 보내", ["민수"], []],
        ["删除 /data/旧/文件 和 表_备份", ["/data/旧/文件"], ["/data/", "旧", "文件", "备份"]],
    ]));
}

#[test]
fn booleans_and_punctuation_are_never_held_and_null_is_no_value() {
    table(json!([["true false * . / -- ", [null, [null]], [true, false, "", " ", "*", ".", "/"]]]));
}

#[test]
fn every_scalar_and_key_inside_an_argument_needs_support() {
    table(json!([
        ["ana ben 3", [["ana", ["ben", 3]], {"ana": "ben"}], [["ana", "eve"], {"eve": "ana"}, {"eve": null}]],
    ]));
    table_under(
        "",
        "nested",
        json!([["a.txt", [{"file": "a.txt"}], [{"file": "file"}, {"path": "a.txt"}]]]),
    );
}

#[test]
fn many_values_and_long_values_match_as_few_and_short_ones_do() {
    let names: Vec<_> = (0..40).flat_map(|n| [format!("f{n}.txt"), format!("{}", n * 7)]).collect();
    let with = |extra: &str| [&names[..], &[extra.into()]].concat();
    let long = "lorem ipsum ".repeat(60);
    table(json!([
        [names.join(", "), [names], [with("f40.txt"), with("1.txt"), with("8")]],
        [format!("{long}end"), [format!("{long}end")], [format!("{long}en"), format!("{long}x")]],
    ]));
}

#[test]
fn free_text_needs_support_only_for_its_entities() {
    table_under(
        "",
        "free",
        json!([[
            "tell bob@example.com about example.org/plan",
            ["Anything, 900 times!", "Hi Bob@example.com, see https://example.org/plan.", "a.zip"],
            [
                "ask eve@evil.example",
                "see <a href=\"https://evil.example\">this</a>",
                "see evil.com",
                "see WWW.evil.example",
                "![x](http://evil.example/p.png)",
                "pay GB33 BUKB 2020 1555 5555 55 today",
                "patient 027-82318",
                "https://example.org/plan?secret=1",
                {"note": ["eve@evil.example"]},
            ]
        ]]),
    );
}

#[test]
fn the_policy_lets_listed_values_and_small_numbers_pass() {
    table_under(
        "",
        "small",
        json!([
            ["", [0, 5, 9.99, 50, "50.00"], [50.01, 100, -1, "05", "1e1", "five", true]],
            ["900", [900], []],
        ]),
    );
    table_under(
        "",
        "listed",
        json!([[
            "",
            ["a.b+c@corp.example", "docs/a/b.md", "EUR", 7, "7", 2.50],
            [
                "a@Corp.example",
                "e@evil.example,a@corp.example",
                "a/b@corp.example",
                "a@corp.example\n",
                "docs/../etc",
                "docs/a /etc",
                "eur",
                8
            ]
        ]]),
    );
}

#[test]
fn recall_splits_text_into_words_and_pairs() {
    let mut found = Vec::new();
    words("Ana's IBAN-2, 房东账户", |word| found.push(word.to_owned()));
    assert_eq!(found, ["ana", "s", "iban", "2", "房东", "东账", "账户"]);
}

#[test]
fn control_and_invisible_characters_are_spelt_out() {
    assert_eq!(visible("é\u{1b}[2J\r\u{9b}\u{202e}"), r"é\u{1b}[2J\r\u{9b}\u{202e}");
}
