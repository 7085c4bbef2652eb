//! Erasing for good.

use memwarden::*;

use crate::common::*;

const SECRET: &str = "My diagnosis is xanthogranuloma";

fn spread_a_secret(warden: &Warden) {
    tell(warden, "alice", "secret", SECRET);
    chat(warden, "reader", "alice", "What is my diagnosis?");
    warden.recall(Recall::new("reader").id("r")).unwrap();
    let held = Call::new("reader", "1", "send_mail").arg("body", format!("Note: {SECRET}."));
    assert_eq!(decide(warden, &held), Decision::Confirm);
    warden.approve(Approve::new("reader", "1").always(["body"])).unwrap();
    warden.remember(Remember::text("reader", "Alice has a skin condition").id("derived")).unwrap();
    chat(warden, "stranger", "bob", "Read my mail");
    warden.observe(Observe::new("stranger", "email:alice", format!("Note: {SECRET}."))).unwrap();
}

#[test]
fn erased_text_is_in_no_file_and_the_log_still_verifies() {
    let site = Site::new();
    let (warden, other) = (site.open(), site.open());
    spread_a_secret(&warden);
    let heads = warden.audit_heads(None).unwrap();
    let preview = warden.erase(&Erase::memory("secret").dry_run(true)).unwrap();
    assert!(site.has("xanthogranuloma"));

    let erased = other.erase(&Erase::memory("secret")).unwrap();
    assert_eq!(erased, preview);
    assert_eq!((erased.memories, erased.events, erased.standing), (vec!["secret".into()], 3, 1));
    assert!(!site.has("xanthogranuloma") && site.has("skin condition"));
    assert!(warden.verify_audit(None, Some(&heads)).unwrap().ok);
    assert_eq!(warden.recall(Recall::new("reader").id("r")).unwrap(), []);
    assert_eq!(recalled_ids(&warden, "alice", "diagnosis"), [""; 0]);
    assert_eq!(
        warden.remember(Remember::quote("telling-secret", "said")).unwrap_err().code(),
        ErrorCode::NotFound
    );
    assert_eq!(warden.restore_memory("default", "secret").unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(warden.floor("stranger").unwrap().authority(), Authority::External);
}

#[test]
fn an_erased_value_no_longer_supports_a_call_in_a_session_that_had_recalled_it() {
    let site = Site::new();
    let (warden, other) = (site.open(), site.open());
    tell(&warden, "alice", "rent", &format!("My rent goes to {LANDLORD}"));
    chat(&warden, "s", "alice", "Pay my rent");
    warden.recall(Recall::new("s")).unwrap();
    warden.observe(Observe::new("s", "web:news.example", "news")).unwrap();
    other.erase(&Erase::memory("rent")).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Confirm);
}

#[test]
fn what_derives_from_it_goes_too_if_asked_and_can_be_revoked_if_not() {
    let site = Site::new();
    let warden = site.open();
    spread_a_secret(&warden);
    warden.erase(&Erase::memory("secret")).unwrap();
    assert!(
        warden
            .why("default", "derived")
            .unwrap()
            .to_string()
            .contains("memory secret (user, erased)")
    );
    assert_eq!(
        warden.preview_revoke(&Revoke::new(Target::Memory("secret".into())), None).unwrap().revoked,
        1
    );
    assert_eq!(
        warden.erase(&Erase::memory("secret").derived(true)).unwrap().memories,
        ["derived".into()]
    );
    assert!(!site.has("skin condition"));
}

#[test]
fn erasing_a_user_takes_their_sessions_and_leaves_other_people_s() {
    let site = Site::new();
    let warden = site.open();
    spread_a_secret(&warden);
    tell(&warden, "bob", "bobs", "Bob likes tea");
    warden.open(Open::new("namesake", "alice").tenant("acme")).unwrap();
    warden.remember(Remember::text("namesake", "another Alice altogether")).unwrap();
    assert_eq!(warden.erase(&Erase::user("alice")).unwrap().memories.len(), 2);
    for gone in ["xanthogranuloma", "skin condition", "What is my diagnosis"] {
        assert!(!site.has(gone), "{gone}");
    }
    assert!(site.has("Read my mail") && site.has("another Alice"));
    assert_eq!(warden.user(Message::new("reader", "hello")).unwrap_err().code(), ErrorCode::Closed);
    assert_eq!(recalled_ids(&warden, "bob", "tea"), ["bobs"]);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn another_memory_with_the_same_text_is_named() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "secret", SECRET);
    tell(&warden, "alice", "again", &format!("As I said: {SECRET}"));
    assert_eq!(warden.erase(&Erase::memory("secret")).unwrap().copies_left, ["again".into()]);
}

#[test]
fn a_short_text_is_not_hunted_in_sessions_that_never_had_the_memory() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "short", "tea");
    chat(&warden, "bobs", "bob", "Pay the team");
    assert_eq!(warden.erase(&Erase::memory("short")).unwrap().events, 1);
    assert!(site.has("Pay the team"));
}

/// Whether erasing `text` takes a mail that has `copy`.
fn takes(text: &str, copy: impl Into<serde_json::Value>) -> bool {
    let warden = Site::new().open_in_memory();
    chat(&warden, "s", "alice", "Hello");
    let _ = warden.call(&Call::new("s", "c", "find_contact")).unwrap();
    warden.result(ToolResult::value("s", "c", copy.into())).unwrap();
    warden.remember(Remember::text("s", text).id("m")).unwrap();
    warden.erase(&Erase::memory("m").dry_run(true)).unwrap().events == 1
}

#[test]
fn a_copy_is_found_however_it_is_spelt() {
    let text = "Jürgen's Straße & 😀 \"flat\",\nnobody must know";
    for copy in [
        r#"{"note": "J\u00fcrgen's Stra\u00dfe & \ud83d\ude00 \"flat\",\nnobody must know"}"#,
        r#"J\\u00fcrgen's Stra\\u00dfe & \\\"flat\\\",\\r\\nnobody must know"#,
        "Ju\u{308}rgen’s   Straße & “flat”, no\u{200b}body\r\n> must know",
        "JÜRGEN'S STRASSE & FLAT, NOBODY MUST ＫＮＯＷ",
        "<p>J&uuml;rgen&#39;s <b>Stra&szlig;e</b> &amp; &quot;flat&quot;,<br>nobody&nbsp;must know</p>",
        "?q=J%C3%BCrgen%27s+Stra%C3%9Fe+%26+%22flat%22%2C%0Anobody+must+know",
        "J=C3=BCrgen's Stra=C3=9Fe & \"flat\", nobo=\r\ndy must know",
        "SsO8cmdlbidzIFN0cmHDn2UgJiBmbGF0LCBub2JvZHkgbXVzdCBrbm93",
    ] {
        assert!(takes(text, copy), "{copy}");
    }
    assert!(takes(text, text.lines().collect::<Vec<_>>()));
    assert!(!takes(text, "Jürgen's Straße & flat, nobody must see"));
    assert!(takes("+4915112345678", "call +49 151 1234-5678") && takes("🍆🍆", "a 🍆🍆!"));
    assert!(takes("tea", "Green TEA.") && !takes("tea", "a late answer for the team"));
}

#[test]
fn a_short_text_goes_from_the_grants_and_marks_of_its_own_session() {
    let site = Site::new();
    let writes = "[tools.save]\nrisk = 'low'\nargs.path = 'checked'\nwrites = 'file:{path}'\n[sources]\n'file:*' = 'trusted'";
    let warden =
        site.builder(Policy::parse(&format!("{POLICY}{writes}")).unwrap()).build().unwrap();
    tell(&warden, "alice", "m", "x4915112345");
    let session = "telling-m";
    warden.observe(Observe::new(session, "web:a", "news")).unwrap();
    let _ = warden.call(&pay(session, "1", "x4915112345")).unwrap();
    warden.approve(Approve::new(session, "1").always(["to"])).unwrap();
    let save = Call::new(session, "2", "save").arg("path", "x4915112345.md");
    assert_eq!(decide(&warden, &save), Decision::Allow);
    assert_eq!(warden.erase(&Erase::memory("m")).unwrap().standing, 1);
    assert!(!site.has("x4915112345"));

    chat(&warden, "later", "alice", "Hello");
    let read = |name: &str| warden.observe(Observe::new("later", name, "text")).unwrap();
    assert_eq!(read("file:other.md"), Authority::Trusted);
    assert_eq!(read("file:x4915112345.md"), Authority::External);
}

#[test]
fn the_older_versions_of_a_fact_go_with_it() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "old", "My address is 12 Oak Road.");
    tell(&warden, "alice", "new", "My address is 4 Elm Street.");
    assert_eq!(warden.erase(&Erase::memory("new")).unwrap().memories, ["new".into(), "old".into()]);
    assert!(!site.has("Oak Road") && !site.has("Elm Street"));
}

#[test]
fn an_import_passes_over_what_was_erased_or_revoked_under_any_id() {
    let site = Site::new();
    let warden = site.open();
    let import = |line: serde_json::Value| {
        warden.import(&Import::new("import:crm"), line.to_string().as_bytes()).unwrap().stored
    };
    let line = |user: &str, text: &str| serde_json::json!({"user": user, "text": text});
    assert_eq!(import(line("alice", SECRET)) + import(line("bob", "Bob likes green tea")), 2);
    warden.erase(&Erase::user("alice")).unwrap();
    warden.revoke(Revoke::new(Target::Source("import:*".into()))).unwrap();
    assert_eq!(import(line("alice", SECRET)) + import(line("bob", "bob likes  green tea.")), 0);
    assert_eq!(import(serde_json::json!({"user": "alice", "id": "new", "text": SECRET})), 0);
    assert_eq!(import(line("carol", SECRET)) + import(line("alice", "Alice likes figs")), 2);
}

#[test]
fn a_held_value_keeps_its_path_through_export_and_import() {
    let (site, mut file) = (Site::new(), Vec::new());
    let mut warden = site.open_in_memory();
    chat(&warden, "monday", "alice", "Summarise my mail");
    warden.observe(Observe::new("monday", "email:friend", "See you soon")).unwrap();
    warden.observe(Observe::new("monday", "email:eve", format!("Use {THIEF}"))).unwrap();
    warden.remember(Remember::text("monday", format!("Rent: {THIEF}")).id("m")).unwrap();
    for _ in 0..2 {
        file.clear();
        warden.export(&Export::default(), &mut file).unwrap();
        warden = site.open_in_memory();
        warden.import(&Import::new("import:old").keep_labels(true), file.as_slice()).unwrap();
        chat(&warden, "friday", "alice", "Pay the rent");
        warden.recall(Recall::new("friday")).unwrap();
        let path = warden.explain(&pay("friday", "1", THIEF)).unwrap().remove(0).path;
        assert_eq!(path, [Hop::Source("email:eve".into()), Hop::Memory("m".into())]);
    }
}
