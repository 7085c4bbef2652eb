//! TLS, against a server with a certificate from an authority of its own.

use memwarden_testkit::Server;

use crate::common::*;

#[test]
fn the_server_s_issuer_and_name_are_checked_as_far_as_the_url_asks() {
    let settings = [
        "fsync=off",
        "ssl=on",
        "ssl_cert_file=../server.pem",
        "ssl_key_file=../server.key",
        "ssl_ca_file=../ours.pem",
    ];
    let server = Server::new(&settings);
    let signed = "-CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE";
    let named = format!("{signed} -addext subjectAltName=DNS:localhost");
    for (name, more) in [("ours", ""), ("theirs", ""), ("server", &named), ("certified", signed)] {
        server.openssl(&format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        ));
    }
    let server = server.started();
    let (site, store) = (Site::new(), server.store());
    store.sql("CREATE ROLE certified LOGIN IN ROLE replica");
    let url = |role, host, options: &str| {
        let options = options.replace("=./", &format!("={}", server.path("").display()));
        format!("{}?{options}", store.url(role).replace("127.0.0.1", host))
    };
    let mine = "sslrootcert=./ours.pem&sslcert=./certified.pem&sslkey=./certified.key";
    let accepted = [
        ("replica", "localhost", "sslrootcert=./ours.pem", "t"),
        ("replica", "127.0.0.1", "sslrootcert=./ours.pem&sslmode=verify-ca", "t"),
        ("replica", "127.0.0.1", "sslmode=require&channel_binding=require", "t"),
        ("replica", "127.0.0.1", "sslmode=disable", "f"),
        ("certified", "localhost", mine, "t"),
    ];
    for (number, (role, host, options, is_encrypted)) in accepted.into_iter().enumerate() {
        let warden =
            site.at(url(role, host, &format!("{options}&application_name={number}"))).unwrap();
        tell(&warden, "alice", &number.to_string(), &"a long note ".repeat(10_000));
        let query = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)";
        assert_eq!(
            store.sql(&format!("{query} WHERE application_name = '{number}'")),
            is_encrypted
        );
    }
    let refused = [
        ("replica", "127.0.0.1", "sslrootcert=./ours.pem", "not valid for name"),
        (
            "replica",
            "localhost",
            "sslrootcert=./theirs.pem",
            "give the certificate of its authority",
        ),
        ("replica", "localhost", "sslrootcert=./theirs.pem&sslmode=require", "UnknownIssuer"),
        ("replica", "localhost", "sslmode=verify-full", "UnknownIssuer"),
        ("certified", "localhost", "sslrootcert=./ours.pem", "requires a valid client certificate"),
    ];
    for (role, host, options, cause) in refused {
        let message = site.at(url(role, host, options)).unwrap_err().to_string();
        assert!(message.contains(cause), "{options}: {message}");
    }
}
