//! Each mistake gets a message that names its cause, and never the password.

use memwarden_testkit::{PASSWORD, Server, free_port, output};

use crate::running::{command, complaint};

#[test]
fn a_wrong_url_password_extension_or_schema_is_named_without_the_password() {
    let (server, folder) = (Server::shared(), tempfile::tempdir().unwrap());
    let (store, newer, bare) = (server.store(), server.store(), server.create(""));
    let (empty, latin) = (server.empty(), server.create("TEMPLATE template0 ENCODING LATIN1"));
    newer.sql("INSERT INTO migrations VALUES (99, now())");
    let good = store.url("replica");
    let cases = [
        (good.replace("postgres://", "postgress://"), "must have the form postgres://"),
        (good.replace("postgres://", "postgres:/"), "must have the form postgres://"),
        (format!("host=127.0.0.1 password={PASSWORD}"), "must have the form postgres://"),
        (good.replace("s3cret-", "s3cret@"), "write `@` as %40"),
        (good.replace("s3cret-", "s3cret?"), "`?` as %3F"),
        (good.replace("s3cret-", "s3cret/"), "password authentication failed"),
        (good.replace("@127.0.0.1", ""), "is not valid"),
        (format!("postgres://replica:{PASSWORD}@127.0.0.1:port/x"), "`port`"),
        (format!("postgres://replica:{PASSWORD}@/x"), "names no host"),
        (format!("{good}?colour=red"), "unknown option `colour`"),
        (format!("{good}?password=s3cret&Passw0rd=1"), "write `&` as %26"),
        (format!("{good}?pool_size=0"), "`pool_size` must be a whole number"),
        (format!("{good}?sslmode=maybe"), "`sslmode` must be"),
        (format!("{good}?sslmode=require"), "does not support TLS"),
        (format!("{good}?sslrootcert=absent.pem"), "the file that `sslrootcert` names"),
        (good.replace(PASSWORD, &format!("{PASSWORD}x")), "password authentication failed"),
        (good.replace(&format!(":{PASSWORD}"), ""), "put it in the URL or in PGPASSWORD"),
        (Server::url("replica", free_port(), "x"), "Connection refused"),
        (Server::url("replica", server.port, "absent"), "does not exist; create it first"),
        (bare.url("owner"), "lacks the extension `vector` (pgvector); have a superuser"),
        (latin.url("owner"), "has the encoding LATIN1"),
        (empty.url("replica"), "have the database's owner run `memwarden store migrate"),
        (newer.url("replica"), "has schema version 99, which is newer"),
    ];
    std::fs::write(folder.path().join("empty"), "").unwrap();
    for (url, cause) in cases {
        let args = ["replay", "--policy", "empty", "--db", &url, "empty"];
        let said = complaint(&mut command(folder.path(), &args));
        assert!(said.contains(cause), "{url}: {said}");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_url_in_the_wrong_place_is_not_shown() {
    let (url, folder) = (Server::url("replica", free_port(), "x"), tempfile::tempdir().unwrap());
    for args in [&["audit", "verify", &url][..], &["replay", "--policy", &url, "-"], &[&url]] {
        assert!(complaint(&mut command(folder.path(), args)).contains("postgres://…"), "{args:?}");
    }
}

#[test]
fn a_command_that_only_reads_makes_no_store() {
    let (empty, folder) = (Server::shared().empty(), tempfile::tempdir().unwrap());
    let verify = &mut command(folder.path(), &["audit", "verify", "--db", &empty.url("owner")]);
    assert!(complaint(verify).contains("has no memwarden store"));
    assert_eq!(empty.sql("SELECT to_regnamespace('memwarden')"), "");
}

#[test]
fn the_password_may_be_in_the_environment() {
    let (empty, folder) = (Server::shared().empty(), tempfile::tempdir().unwrap());
    let url = empty.url("owner").replace(&format!(":{PASSWORD}"), "");
    let migrate = &mut command(folder.path(), &["store", "migrate", &url]);
    assert!(output(migrate.env("PGPASSWORD", PASSWORD)).starts_with("Created the schema"));
}
