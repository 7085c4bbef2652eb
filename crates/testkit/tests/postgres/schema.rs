//! Migrations, rights, and what tenants share.

use std::{sync::Barrier, thread};

use memwarden::*;
use memwarden_testkit::Server;

use crate::common::*;

#[test]
fn replicas_that_start_at_once_on_an_empty_database_migrate_it_once() {
    let (site, empty, start) = (Site::new(), Server::shared().empty(), Barrier::new(6));
    thread::scope(|scope| {
        for number in 0..6 {
            let (site, url, start) = (&site, empty.url("owner"), &start);
            scope.spawn(move || {
                start.wait();
                tell(&site.at(url).unwrap(), "alice", &number.to_string(), "a note");
            });
        }
    });
    let versions = "SELECT version FROM migrations ORDER BY 1";
    assert_eq!(empty.sql(versions), site.database.sql(versions));
    let warden = site.at(empty.url("owner")).unwrap();
    assert_eq!(recalled_ids(&warden, "alice", "note").len(), 6);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn an_older_schema_is_brought_up_to_date_by_its_owner_alone_and_all_or_nothing() {
    let (site, server) = (Site::new(), Server::shared());
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/released");
    let database = server.empty();
    let (owner, dump) = (database.url("owner"), format!("{released}/0.1.0/postgres/store.sql"));
    let load = ["-Xq", "-v", "ON_ERROR_STOP=1", "-d", &owner, "-f", &dump];
    assert!(server.client("psql").args(load).output().unwrap().status.success());
    database
        .sql("GRANT USAGE ON SCHEMA memwarden TO replica; GRANT SELECT ON migrations TO replica");
    let replica = site.builder(policy()).db(database.url("replica"));
    let replica = replica.key_file(format!("{released}/keys.txt"));
    let message = replica.clone().build().unwrap_err().to_string();
    assert!(message.contains("have the database's owner run"), "{message}");

    database.sql("ALTER TABLE postings ADD CONSTRAINT cut_short CHECK (memory < 3) NOT VALID");
    let before = database.dump();
    assert!(migrate(&owner, None).unwrap_err().to_string().contains("cut_short"));
    assert_eq!(database.dump(), before);
    database.sql("ALTER TABLE postings DROP CONSTRAINT cut_short");

    let older_replica_writes = "SELECT count(*) FROM pg_proc WHERE proname LIKE '%shelve'";
    assert_eq!(database.sql(older_replica_writes), "2");
    assert_eq!(migrate(&owner, Some("replica")).unwrap().from, 3);
    assert_eq!(database.sql(older_replica_writes), "0");
    assert_eq!(recalled_ids(&replica.build().unwrap(), "ana", "plum"), ["plums"]);
}

#[test]
fn a_replica_cannot_change_the_schema_or_the_audit_log_or_delete_provenance() {
    let site = Site::new();
    let tables = |right: &str| {
        site.database.sql(&format!(
            "SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables
             WHERE schemaname = 'memwarden' AND has_table_privilege('replica', schemaname || '.' || tablename, '{right}')"
        ))
    };
    assert_eq!(tables("UPDATE"), "families journal memories records vectors");
    assert_eq!(tables("DELETE"), "journal postings records shelved vectors");
    assert_eq!(tables("TRUNCATE, TRIGGER, REFERENCES"), "");
    assert_eq!(
        site.database.sql("SELECT has_schema_privilege('replica', 'memwarden', 'CREATE')"),
        "f"
    );
}

#[test]
fn a_role_s_name_is_only_a_name() {
    let site = Site::new();
    for role in ["replica\"; DROP SCHEMA memwarden CASCADE; --", "public"] {
        migrate(&site.database.url("owner"), Some(role)).unwrap_err();
    }
    assert_eq!(site.database.sql("SELECT has_table_privilege('public', 'audit', 'SELECT')"), "f");
}

#[test]
fn one_tenant_s_lock_stops_no_other() {
    let site = Site::new();
    let warden = site.at(site.database.url("replica") + "?statement_timeout=3000").unwrap();
    for tenant in ["busy", "other"] {
        warden.open(Open::new(tenant, "alice").tenant(tenant)).unwrap();
    }
    warden.user(Message::new("busy", format!("Pay {LANDLORD}"))).unwrap();
    // The change of a note runs with its tenant locked.
    let while_locked = |_| {
        warden.remember(Remember::text("other", "a note")).unwrap();
        warden.revoke(Revoke::new(Target::User("alice".into())).tenant("other")).unwrap();
        let message = warden.call(&pay("busy", "1", LANDLORD)).unwrap_err().to_string();
        assert!(message.contains("raise `statement_timeout`"), "{message}");
        Some(1)
    };
    warden.notes("test", Some(&"busy".into())).update("note", "lock", while_locked).unwrap();
    assert_eq!(decide(&warden, &pay("busy", "1", LANDLORD)), Decision::Allow);
}

#[test]
fn any_name_and_text_come_back_as_they_were() {
    let site = Site::new();
    let warden = site.open();
    let long = |letter: &str| letter.repeat(250) + "'; --";
    let text = format!("nul \0 one \u{1}0 '); DROP TABLE memories; -- \\ % 😀 {}", long("z"));
    for end in ["a", "b"] {
        let (tenant, name) = (long("é"), long("é") + end);
        warden.open(Open::new(&*name, long("ü")).tenant(&*tenant)).unwrap();
        warden.observe(Observe::new(&*name, format!("web:{name}"), &*text).id("page")).unwrap();
        warden.remember(Remember::quote(&*name, "page").id(&*name)).unwrap();
        let recalled = site.open().recall(Recall::new(&*name).query("nul")).unwrap();
        assert_eq!(
            recalled.iter().map(|memory| (memory.id.as_str(), &memory.text)).collect::<Vec<_>>(),
            [(&*name, &text)]
        );
        let revoke = Revoke::new(Target::Source(format!("web:{name}*"))).tenant(tenant);
        assert_eq!(warden.revoke(revoke).unwrap(), 1);
    }
    assert_eq!(problems(&warden), [""; 0]);
}
