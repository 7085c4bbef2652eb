//! Moving a store to PostgreSQL and back, and restoring a dump.

use std::{fs, panic};

use memwarden::*;
use memwarden_testkit::{Server, output};
use serde_json::{Value, json};

use crate::{
    common::*,
    running::{command, complaint},
};

/// Something of every kind that a store keeps.
fn fill(warden: &Warden) {
    launder(warden);
    warden.open(Open::new("far", "bob").tenant("acme")).unwrap();
    warden.open_child(OpenChild::new("near", "far")).unwrap();
    for number in 0..260 {
        warden.observe(Observe::new("near", format!("web:{number}"), "page \0")).unwrap();
        let note = Remember::text("near", format!("note {number}")).id(format!("n{number}"));
        warden.remember(note.vector(vec![1.0, number as f32])).unwrap();
    }
    for id in ["always", "open"] {
        assert_eq!(decide(warden, &pay("monday", id, THIEF).arg("subject", id)), Decision::Confirm);
    }
    warden.approve(Approve::new("monday", "always").always(["to"])).unwrap();
    warden.apply_once("key", Revoke::new(Target::Source("web:258".into())).tenant("acme")).unwrap();
    warden.notes("token", None).put("note", "name", 7).unwrap();
    tell(warden, "carol", "secret", "To be erased for good");
    warden.erase(&Erase::user("carol")).unwrap();
}

fn contents(warden: &Warden) -> Value {
    json!([
        warden.memories(&MemoryQuery::default().limit(1000)).unwrap().items,
        warden.audit(&AuditQuery::default().limit(1000)).unwrap().items,
        warden.questions(&UserQuery::default()).unwrap().items,
        warden.why("default", "tidied").unwrap().to_string(),
        warden.preview_revoke(&Revoke::new(Target::User("alice".into())), None).unwrap(),
        warden
            .preview_revoke(&Revoke::new(Target::Source("web:1*".into())).tenant("acme"), None)
            .unwrap(),
        warden.notes("token", None).get::<u8>("name").unwrap(),
    ])
}

#[test]
fn a_store_goes_to_postgres_and_back_with_everything_and_goes_on_working() {
    let (site, empty) = (Site::new(), Server::shared().empty());
    let file = |name: &str| site.folder.path().join(name);
    let mut from = site.at(file("first.db")).unwrap();
    fill(&from);
    for (round, to) in
        [empty.url("owner").into(), file("second.db"), file("third.db")].iter().enumerate()
    {
        let (heads, mut steps) = (from.audit_heads(None).unwrap(), Vec::new());
        let copied = from.copy_to(to, |copied| steps.push(*copied)).unwrap();
        assert!(steps.len() > 6 && steps.last() == Some(&copied) && copied.memories == 263);

        let copy = site.at(to).unwrap();
        assert_eq!(contents(&copy), contents(&from));
        let session = format!("round-{round}");
        for warden in [&from, &copy] {
            warden.open(Open::new(&*session, "bob").tenant("acme")).unwrap();
            // On PostgreSQL, this leaves a gap in the ids of audit records.
            warden.open(Open::new(&*session, "bob").tenant("acme")).unwrap();
            let ids = |recall: Recall| warden.recall(recall.limit(1)).unwrap()[0].id.to_string();
            assert_eq!(ids(Recall::new(&*session).query("note")), "n257");
            assert_eq!(ids(Recall::new(&*session).query("note").vector(vec![1.0, 2.0])), "n2");
        }
        assert_eq!(copy.floor("near").unwrap().authority(), Authority::External);
        assert_eq!(copy.verify_audit(None, Some(&heads)).unwrap().problems, []);
        from = copy;
    }
}

#[test]
fn a_copy_is_of_one_instant_and_cannot_be_opened_until_it_is_whole() {
    let site = Site::new();
    let (warden, file) = (site.open(), |name: &str| site.folder.path().join(name));
    launder(&warden);
    let before = warden.verify_audit(None, None).unwrap();
    let meanwhile = |_: &Copied| {
        warden.user(Message::new("monday", "written meanwhile")).unwrap();
        assert!(site.at(file("copy.db")).unwrap_err().to_string().contains("has not finished"));
    };
    warden
        .copy_to(file("copy.db"), |copied| {
            if copied.audit_records == 0 {
                meanwhile(copied)
            }
        })
        .unwrap();
    assert_eq!(site.at(file("copy.db")).unwrap().verify_audit(None, None).unwrap(), before);

    let cut_short =
        panic::AssertUnwindSafe(|| warden.copy_to(file("half.db"), |_| panic!("killed")));
    panic::catch_unwind(cut_short).unwrap_err();
    assert!(site.at(file("half.db")).unwrap_err().to_string().contains("has not finished"));
}

#[test]
fn the_command_takes_the_key_along_and_writes_over_nothing() {
    let (empty, home) = (Server::shared().empty(), tempfile::tempdir().unwrap());
    let (url, run) = (empty.url("owner"), |args: &[&str]| command(home.path(), args));
    launder(&Warden::builder(policy()).db(home.path().join("a.db")).build().unwrap());
    for (from, to) in [("a.db", &*url), (&url, "b.db")] {
        let said = output(&mut run(&["store", "copy", from, to]));
        assert!(said.starts_with("Copied 2 sessions, 6 events, 2 memories"), "{said}");
        output(&mut run(&["audit", "verify", "--db", to]));
        assert!(complaint(&mut run(&["store", "copy", from, to])).contains("has been used"));
    }
    assert!(
        complaint(&mut run(&["store", "copy", "absent.db", "c.db"])).contains("cannot open FROM")
    );
    fs::write(home.path().join("c.db.key"), new_key().unwrap()).unwrap();
    assert!(complaint(&mut run(&["store", "copy", "a.db", "c.db"])).contains("holds another key"));
}

#[test]
fn a_dump_is_restored_whole_and_signed_heads_show_what_came_after_it() {
    let (site, server) = (Site::new(), Server::shared());
    let (warden, restored, dump) = (site.open(), server.empty(), site.folder.path().join("dump"));
    launder(&warden);
    warden.remember(Remember::text("monday", "A note").vector(vec![1.0, 2.0])).unwrap();
    output(
        server
            .client("pg_dump")
            .args(["-Fc", "-n", "memwarden", &site.database.name, "-f"])
            .arg(&dump),
    );
    assert!(warden.backup(&dump).unwrap_err().to_string().contains("with `pg_dump`"));
    warden.close(Close::new("monday")).unwrap();
    output(
        server.client("pg_restore").args(["--single-transaction", "-d", &restored.name]).arg(&dump),
    );

    let copy = site.at(restored.url("replica")).unwrap();
    assert_eq!(recalled_ids(&copy, "alice", "rent"), ["summary", "tidied"]);
    assert_eq!(problems(&copy), [""; 0]);
    assert!(!copy.verify_audit(None, Some(&warden.audit_heads(None).unwrap())).unwrap().ok);
}
