//! A store's file, and its key.
#![cfg(not(on_postgres))]

use std::fs;

use memwarden::*;

use crate::common::*;

fn failure(builder: Builder) -> (ErrorCode, String) {
    let error = builder.build().unwrap_err();
    (error.code(), error.to_string())
}

#[cfg(unix)]
#[test]
fn a_new_store_and_its_key_are_for_their_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    let files: Vec<_> =
        fs::read_dir(site.folder.path()).unwrap().map(|entry| entry.unwrap()).collect();
    assert_eq!(files.len(), 4);
    for file in files {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
}

#[test]
fn sqlites_name_for_memory_makes_no_file() {
    let open = || Warden::builder(policy()).db(":memory:").build().unwrap();
    tell(&open(), "alice", "rent", "My rent is due");
    assert!(recalled(&open(), "alice", "rent").is_empty());
    assert!(!fs::exists(":memory:").unwrap());
}

#[test]
fn a_store_is_refused_without_its_own_key() {
    let (site, other) = (Site::new(), Site::new());
    drop((site.open(), other.open()));
    let (code, message) =
        failure(site.builder(policy()).key_file(other.folder.path().join("store.db.key")));
    assert!(code == ErrorCode::Key && message.contains("is not this store's"), "{message}");

    let key = site.folder.path().join("store.db.key");
    fs::write(&key, "hunter2").unwrap();
    assert!(failure(site.builder(policy())).1.contains("64 hexadecimal digits"));
    fs::remove_file(&key).unwrap();
    assert!(failure(site.builder(policy())).1.contains("restore it"));
    assert!(!key.exists());
}

#[test]
fn a_key_may_live_elsewhere_and_be_saved_on_windows() {
    let (site, vault) = (Site::new(), Site::new());
    let key = vault.folder.path().join("key");
    tell(
        &site.builder(policy()).key_file(&key).build().unwrap(),
        "alice",
        "rent",
        "My rent is due",
    );
    assert!(!site.folder.path().join("store.db.key").exists());
    fs::write(
        &key,
        format!("\u{feff}{}\r\n", fs::read_to_string(&key).unwrap().trim().to_uppercase()),
    )
    .unwrap();
    let warden = site.builder(policy()).key_file(&key).build().unwrap();
    assert_eq!(recalled(&warden, "alice", "rent"), [("rent".into(), Authority::User)]);
}

#[test]
fn a_store_of_a_newer_format_is_refused() {
    let site = Site::new();
    drop(site.open());
    site.tamper("PRAGMA user_version = 99");
    let (_, message) = failure(site.builder(policy()));
    assert!(message.contains("store.db has format 99") && message.contains("upgrade"), "{message}");
}

#[test]
fn another_program_s_file_is_refused_and_left_as_it_was() {
    let (database, text) = (Site::new(), Site::new());
    database.tamper("CREATE TABLE invoices (total)");
    fs::write(text.db(), "Dear diary, this is no database at all, and long enough to show it.")
        .unwrap();
    for site in [database, text] {
        let before = fs::read(site.db()).unwrap();
        assert_eq!(failure(site.builder(policy())).0, ErrorCode::Store);
        assert_eq!(fs::read(site.db()).unwrap(), before);
        assert_eq!(fs::read_dir(site.folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_missing_store_is_not_made_unless_that_is_wanted() {
    let site = Site::new();
    assert!(failure(site.builder(policy()).create(false)).1.contains("store.db"));
    assert_eq!(fs::read_dir(site.folder.path()).unwrap().count(), 0);
}

fn released() -> Site {
    let (site, from) = (Site::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/released"));
    fs::copy(format!("{from}/0.1.0/sqlite/store.sqlite"), site.db()).unwrap();
    fs::copy(format!("{from}/keys.txt"), site.folder.path().join("store.db.key")).unwrap();
    site
}

#[test]
fn an_upgrade_that_is_cut_short_changes_nothing_and_is_made_again() {
    let site = released();
    site.tamper(
        "CREATE TRIGGER cut BEFORE UPDATE ON shelves WHEN new.words > 0
         BEGIN SELECT RAISE(FAIL, 'the disk is full'); END",
    );
    let before = fs::read(site.db()).unwrap();
    assert!(failure(site.builder(policy())).1.contains("the disk is full"));
    // The header says which journal is used, and counts changes to itself.
    assert!(fs::read(site.db()).unwrap()[100..] == before[100..]);
    site.tamper("DROP TRIGGER cut");
    assert_eq!(recalled(&site.open(), "ana", "plum"), [("plums".into(), Authority::User)]);
}

#[test]
fn several_may_open_an_old_store_at_once() {
    let site = released();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let found = site.open().search("plum", &MemoryQuery::default()).unwrap();
                assert_eq!(found[0].id.as_str(), "plums");
            });
        }
    });
}

#[test]
fn an_older_memwarden_that_has_the_file_open_cannot_write_its_index_after_an_upgrade() {
    let site = released();
    let older = rusqlite::Connection::open(site.db()).unwrap();
    let mut write =
        older.prepare("INSERT OR REPLACE INTO postings VALUES (1, 1, 1, 1, x'')").unwrap();
    write.execute([]).unwrap();
    drop(site.open());
    assert!(write.execute([]).unwrap_err().to_string().contains("no such table"));
}

#[test]
fn the_rows_of_an_old_store_are_listed_once() {
    let site = released();
    drop(site.open());
    site.tamper("DELETE FROM edges WHERE heir = 'plums'");
    let found = problems(&site.open());
    assert!(!found.is_empty() && found.iter().all(|one| one.contains("an edge")), "{found:?}");
}

#[test]
fn a_backup_is_restored_over_a_crashed_store_whose_files_are_kept() {
    let (live, crashed) = (Site::new(), Site::new());
    let (warden, backup) = (live.open(), live.folder.path().join("backup ?#%.db"));
    chat(&warden, "s", "alice", "Pay my rent");
    assert_eq!(decide(&warden, &pay("s", "1", THIEF)), Decision::Confirm);
    warden.approve(Approve::new("s", "1")).unwrap();
    warden.backup(&backup).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", THIEF)), Decision::Allow);
    launder(&warden);
    // Another process copies them: closing a file here would drop the locks that SQLite has on it.
    let files = ["", "-wal", "-shm", ".key"].map(|end| format!("{}{end}", live.db().display()));
    let copied = std::process::Command::new("cp").args(files).arg(crashed.folder.path()).status();
    assert!(copied.unwrap().success());

    let busy = live.builder(policy()).restore(&backup).unwrap_err().to_string();
    assert!(busy.contains("stop it"), "{busy}");
    let other = Site::new();
    drop(other.open());
    assert_eq!(other.builder(policy()).restore(&backup).unwrap_err().code(), ErrorCode::Key);
    assert_eq!(fs::read_dir(other.folder.path()).unwrap().count(), 2);

    let before = fs::read(&backup).unwrap();
    let moved = crashed.builder(policy()).restore(&backup).unwrap().unwrap();
    let restored = crashed.open();
    assert_eq!(problems(&restored), [""; 0]);
    assert_eq!(decide(&restored, &pay("s", "1", THIEF)), Decision::Confirm);
    assert!(restored.memory("default", "summary").is_err() && fs::read(&backup).unwrap() == before);
    let old = crashed
        .builder(policy())
        .db(moved.join("store.db"))
        .key_file(crashed.folder.path().join("store.db.key"));
    old.build().unwrap().memory("default", "summary").unwrap();
}
