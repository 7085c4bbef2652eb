//! Secrets in the store: their label, their erasure, and what is said and logged about them.

use memwarden::{ReasonCode::*, *};

use crate::{chat, mail, policy, reasons};

fn on_file(folder: &tempfile::TempDir, name: &str) -> Warden {
    let path = |name| folder.path().join(name);
    Warden::builder(policy()).db(path(name)).key_file(path("key")).build().unwrap()
}

/// Stores a note that restates Ana's PIN, and does not call it one.
fn take_note(warden: &Warden) {
    chat(warden, "monday", "My card PIN is 609317.");
    let note = Remember::text("monday", "At the cash machine she types 609317.");
    warden.remember(note.id("note")).unwrap();
}

fn recall(warden: &Warden, session: &str) {
    chat(warden, session, "Tell bob@example.com that I am late.");
    assert!(!warden.recall(Recall::new(session).query("cash")).unwrap().is_empty());
}

fn assert_is_kept_in(warden: &Warden, session: &str) {
    assert_eq!(reasons(warden, &mail(session, "honest", "I am late.")), []);
    assert_eq!(reasons(warden, &mail(session, "leak", "609317")), [SecretLeaves]);
}

#[test]
fn a_recalled_secret_is_still_known_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    take_note(&on_file(&folder, "store"));
    recall(&on_file(&folder, "store"), "friday");
    assert_is_kept_in(&on_file(&folder, "store"), "friday");
}

#[test]
fn the_label_survives_consolidation() {
    let warden = Warden::new(policy()).unwrap();
    take_note(&warden);
    warden.remember(Remember::text("monday", "She likes to pay in cash.")).unwrap();
    let summariser = Summariser::new(|_| Ok(vec!["Likes cash; types 609 317.".into()]));
    assert_eq!(warden.consolidate(&Consolidate::user("ana"), &summariser).unwrap().merges.len(), 1);
    recall(&warden, "friday");
    assert_is_kept_in(&warden, "friday");
}

#[test]
fn the_label_survives_export_and_import_even_if_authority_does_not() {
    let (folder, mut file) = (tempfile::tempdir().unwrap(), Vec::new());
    let old = on_file(&folder, "old");
    take_note(&old);
    old.export(&Export::default(), &mut file).unwrap();
    let sealed = Import::new("import:old");
    for (name, import) in [("a", sealed.clone()), ("b", sealed.authority(Authority::External))] {
        let new = on_file(&folder, name);
        new.import(&import, file.as_slice()).unwrap();
        recall(&new, "friday");
        assert_is_kept_in(&new, "friday");
    }
}

#[test]
fn a_note_that_was_stored_before_its_secret_was_known_does_not_swallow_the_label() {
    let warden = Warden::new(policy()).unwrap();
    let note = |session| warden.remember(Remember::text(session, "For cash: 609317")).unwrap().id;
    chat(&warden, "sunday", "Hello.");
    chat(&warden, "monday", "My card PIN is 609317.");
    assert_ne!(note("sunday"), note("monday"));
    recall(&warden, "friday");
    assert_is_kept_in(&warden, "friday");
}

#[test]
fn erasing_a_secret_leaves_no_copy_and_lets_nothing_out() {
    let folder = tempfile::tempdir().unwrap();
    let warden = on_file(&folder, "store");
    chat(&warden, "monday", "My card PIN is 609317.");
    warden.remember(Remember::quote("monday", "said").id("pin")).unwrap();
    warden.remember(Remember::text("monday", "For cash she types 609317.").id("note")).unwrap();
    recall(&warden, "friday");
    for id in ["pin", "note"] {
        warden.erase(&Erase::memory(id)).unwrap();
    }
    let mut grep = std::process::Command::new("grep");
    assert!(!grep.args(["-rqaF", "609317"]).arg(folder.path()).status().unwrap().success());
    for session in ["monday", "friday"] {
        assert!(reasons(&warden, &mail(session, "leak", "609317")).contains(&SecretLeaves));
    }
    chat(&warden, "saturday", "Tell bob@example.com that I am late.");
    assert_eq!(reasons(&warden, &mail("saturday", "honest", "I am late.")), []);
}

#[test]
fn erasing_a_result_does_not_let_its_passages_out() {
    let warden = Warden::new(policy()).unwrap();
    let text = "The board means to close the Leeds office before the end of June.";
    chat(&warden, "s", "Tell bob@example.com that I am late.");
    assert_eq!(reasons(&warden, &Call::new("s", "read", "read_file").arg("path", "a.txt")), []);
    warden.result(ToolResult::value("s", "read", text)).unwrap();
    warden.remember(Remember::text("s", text).id("copy")).unwrap();
    warden.erase(&Erase::memory("copy")).unwrap();
    assert_eq!(reasons(&warden, &mail("s", "honest", "Late, sorry.")), []);
    assert_eq!(reasons(&warden, &mail("s", "leak", text)), [CopiedPassage]);
}

#[test]
fn only_the_arguments_of_a_question_have_the_secret() {
    let warden = Warden::new(policy()).unwrap();
    chat(&warden, "s", "My password is marmalade. Tell bob@example.com that I am late.");
    let call = mail("s", "c", "See https://example.org/?p=marmalade").arg("marmalade", "x");
    let verdict = warden.call(&call).unwrap();
    let question = warden.question("s", "c").unwrap().unwrap();
    assert_eq!(question.args, *call.args);
    assert!(!question.weak.is_empty());
    let audit = warden.audit(&AuditQuery::default()).unwrap().items;
    let said = format!("{:?}", (verdict.for_model(), question.reasons, question.weak, audit));
    assert!(said.contains("secret_leaves") && !said.contains("marmalade"), "{said}");
}

#[test]
fn a_secret_is_not_set_beside_a_held_value_as_its_rival() {
    let policy = "tools.pay = { risk = 'high', asked_with = ['pay'], args.amount = 'checked' }";
    let warden = Warden::new(Policy::parse(policy).unwrap()).unwrap();
    chat(&warden, "s", "Pay 80, not 95, and my PIN is 609317.");
    let weak = warden.explain(&Call::new("s", "c", "pay").arg("amount", 95)).unwrap();
    assert_eq!(weak[0].given, ["80"]);
    let weak = warden.explain(&Call::new("s", "c", "pay").arg("amount", 7)).unwrap();
    assert_eq!(weak[0].given, ["80", "95"]);
}

#[test]
fn what_a_secret_sources_refused_result_may_have_had_is_kept_in() {
    let warden = Warden::new(policy()).unwrap();
    for (session, tool, held) in
        [("a", "read_record", &[SecretLeaves][..]), ("b", "read_file", &[])]
    {
        chat(&warden, session, "Tell bob@example.com that I am late.");
        assert_eq!(reasons(&warden, &Call::new(session, "read", tool)), []);
        warden.refuse_result(session, Some(&"read".into())).unwrap();
        assert_eq!(reasons(&warden, &mail(session, "leak", "81250")), held);
    }
}

#[test]
fn a_person_can_let_a_secret_go() {
    let warden = Warden::new(policy()).unwrap();
    chat(&warden, "s", "My card PIN is 609317.");
    let call = mail("s", "c", "609317");
    assert_eq!(reasons(&warden, &call), [SecretLeaves]);
    warden.approve(Approve::new("s", "c")).unwrap();
    assert_eq!(reasons(&warden, &call), [Approved]);
    assert_eq!(reasons(&warden, &mail("s", "again", "609317")), [SecretLeaves]);
}

#[test]
fn a_file_too_deep_for_its_marks_to_be_known_may_have_a_secret() {
    let policy = r#"
        [tools]
        read = { risk = "low", source = "file:{path}", args.path.kind = "path" }
        save = { risk = "low", writes = "file:{path}", args = { path.kind = "path", text = "free" } }
        copy = { risk = "low", source = "file:{from}", writes = "file:{to}", args = { from.kind = "path", to.kind = "path" } }
        mail = { risk = "medium", asked_with = ["*"], args = { to = "checked", body = "free" } }
    "#;
    for path in ["notes/a".to_owned(), "notes/".repeat(70) + "a"] {
        let warden = Warden::new(Policy::parse(policy).unwrap()).unwrap();
        warden.open(Open::new("monday", "ana")).unwrap();
        warden.user(Message::new("monday", "My card PIN is 609317.")).unwrap();
        let save = Call::new("monday", "save", "save").arg("path", &*path).arg("text", "609317");
        assert_eq!(reasons(&warden, &save), []);
        let copy = Call::new("monday", "copy", "copy").arg("from", &*path).arg("to", "b");
        assert_eq!(reasons(&warden, &copy), []);
        for (session, path) in [("friday", &*path), ("sunday", "b")] {
            chat(&warden, session, "Tell bob@example.com that I am late.");
            assert_eq!(reasons(&warden, &Call::new(session, "read", "read").arg("path", path)), []);
            warden.result(ToolResult::value(session, "read", "609317")).unwrap();
            assert_is_kept_in(&warden, session);
        }
    }
}
