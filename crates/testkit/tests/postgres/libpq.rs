//! TLS beside `psql`: each URL is given to both, for each kind of certificate.

use std::{fs, process::Command};

use memwarden_testkit::Server;

use crate::running::command;

const LEAF: &str = "-key server.key -subj /CN=localhost";
const NAMED: &str = "-addext subjectAltName=DNS:localhost";
const AUTHORITY: &str = "-addext basicConstraints=critical,CA:TRUE";
const PAST: &str = "-not_before 20200101000000Z -not_after 20210101000000Z";

struct Bench {
    server: Server,
    database: String,
}

impl Bench {
    fn new() -> Self {
        let server = Server::new(&[
            "fsync=off",
            "ssl=on",
            "ssl_cert_file=../server.pem",
            "ssl_key_file=../server.key",
            "ssl_ca_file=../ours.pem",
        ]);
        server.openssl("genrsa -out server.key 2048");
        let mut bench = Self { server, database: String::new() };
        bench.authority("ours", AUTHORITY);
        bench.authority("theirs", AUTHORITY);
        bench.make("server", &format!("{LEAF} {NAMED} {}", by("ours")));
        bench.server = bench.server.started();
        bench.database = bench.server.store().keep();
        bench
    }

    /// A certificate with only the extensions that `how` adds.
    fn make(&self, name: &str, how: &str) {
        self.server.openssl(&format!("req -x509 -config /dev/null -out {name}.pem {how}"));
    }

    fn authority(&self, name: &str, how: &str) {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout {name}.key");
        self.make(name, &format!("-subj /CN={name} {key} {how}"));
    }

    /// Starts the server again with a new certificate, and these after it.
    fn present(&mut self, how: &str, chain: &[&str]) {
        self.make("leaf", how);
        let read = |name: &&str| fs::read(self.server.path(&format!("{name}.pem"))).unwrap();
        let all: Vec<_> = ["leaf"].iter().chain(chain).flat_map(read).collect();
        fs::write(self.server.path("server.pem"), all).unwrap();
        self.server.crash();
        self.server.start();
    }

    fn url(&self, host: &str, options: &str) -> String {
        let url = Server::url("owner", self.server.port, &self.database);
        format!("{}?{options}", url.replace("127.0.0.1", host))
    }

    /// Whether `psql` connects, and whether memwarden does. To both, the system's authority is `ours`.
    fn connects(&self, url: &str) -> [bool; 2] {
        let folder = self.server.path("");
        let mut psql = self.server.client("psql");
        psql.env("HOME", &folder).current_dir(&folder).args(["-Xw", "-d", url, "-c", "SELECT"]);
        [psql, command(&folder, &["store", "migrate", url])].map(|mut client: Command| {
            let output = client.env("SSL_CERT_FILE", "ours.pem").output().unwrap();
            println!("{url}: {}", String::from_utf8_lossy(&output.stderr));
            output.status.success()
        })
    }
}

fn by(issuer: &str) -> String {
    format!("-CA {issuer}.pem -CAkey {issuer}.key")
}

#[test]
fn each_kind_of_certificate_fares_as_it_does_with_psql() {
    let mut bench = Bench::new();
    let ours = by("ours");
    bench.authority("middle", &format!("{ours} {AUTHORITY},pathlen:0"));
    bench.authority("lower", &format!("{} {AUTHORITY}", by("middle")));
    bench.authority("customer", &format!("{ours} -addext basicConstraints=CA:FALSE"));
    bench.authority("old_customer", &format!("{ours} -x509v1"));
    bench.authority("no_signer", &format!("{ours} {AUTHORITY} -addext keyUsage=digitalSignature"));
    bench.authority("lapsed", &format!("{AUTHORITY} {PAST}"));
    bench.authority("old_root", "-x509v1");
    bench.make("twin", &format!("-key theirs.key -subj /CN=ours {AUTHORITY}"));
    bench.make("stranger", &format!("-key theirs.key -subj /CN=localhost {AUTHORITY}"));
    let from = |issuer: &str, more: &str| format!("{LEAF} {} {more}", by(issuer));
    let names = |names: &str| from("ours", &format!("-addext subjectAltName={names}"));
    let old = |issuer: &str| from(issuer, "-x509v1");
    let client_only = "-addext extendedKeyUsage=clientAuth";

    // The certificate, those sent after it, the root, and whether these connect: `verify-ca`, and
    // `verify-full` to localhost and to 127.0.0.1.
    let (named, unnamed, refused) = ([true, true, false], [true, false, false], [false; 3]);
    let table: [(String, &[&str], &str, [bool; 3]); _] = [
        (from("ours", NAMED), &[], "ours", named),
        (from("ours", NAMED), &[], "theirs", refused),
        (names("DNS:db.example"), &[], "ours", unnamed),
        (names("IP:127.0.0.1"), &[], "ours", [true; 3]),
        (names("DNS:127.0.0.1"), &[], "ours", [true, false, true]),
        (from("ours", ""), &[], "ours", named),
        (from("ours", "").replace("=localhost", "=127.0.0.1"), &[], "ours", [true, false, true]),
        (from("ours", "").replace("=localhost", "=*"), &[], "ours", unnamed),
        (from("ours", AUTHORITY), &[], "ours", named),
        (from("ours", client_only), &[], "ours", refused),
        (from("ours", "-addext 1.2.3.4=critical,DER:0500"), &[], "ours", refused),
        (from("lapsed", NAMED), &[], "lapsed", refused),
        (old("ours"), &[], "ours", named),
        (old("ours"), &[], "twin", refused),
        (old("old_root"), &[], "old_root", named),
        (format!("{} {PAST}", old("ours")), &[], "ours", refused),
        (old("theirs"), &["theirs"], "ours", refused),
        (old("middle"), &["middle"], "ours", named),
        (old("lower"), &["lower", "middle"], "ours", refused),
        (old("customer"), &["customer"], "ours", refused),
        (old("old_customer"), &["old_customer"], "ours", refused),
        (old("no_signer"), &["no_signer"], "ours", refused),
        (format!("{LEAF} {AUTHORITY}"), &[], "leaf", named),
        (format!("{LEAF} {NAMED} -addext basicConstraints=CA:FALSE"), &[], "leaf", named),
        (format!("{LEAF} -x509v1"), &[], "leaf", named),
        (format!("{LEAF} {AUTHORITY} {PAST}"), &[], "leaf", refused),
        (format!("{LEAF} {AUTHORITY}"), &[], "stranger", refused),
    ];
    for (how, chain, root, [issuer, name, address]) in table {
        bench.present(&how, chain);
        for (host, options, connects) in [
            ("localhost", "require".into(), true),
            ("127.0.0.1", format!("verify-ca&sslrootcert={root}.pem"), issuer),
            ("localhost", format!("verify-full&sslrootcert={root}.pem"), name),
            ("127.0.0.1", format!("verify-full&sslrootcert={root}.pem"), address),
        ] {
            let url = bench.url(host, &format!("sslmode={options}"));
            assert_eq!(bench.connects(&url), [connects; 2], "{how}\n{url}");
        }
    }

    let constraint = "-addext nameConstraints=permitted;DNS:example.com";
    bench.authority("confined", &format!("{ours} {AUTHORITY} {constraint}"));
    for (host, connects) in [("db.example.com", true), ("db.example.org", false)] {
        let url = bench.url(host, "hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=ours.pem");
        bench.present(&old("ours").replace("localhost", "*.example.com"), &[]);
        assert_eq!(bench.connects(&url), [connects; 2], "{url}");
        let how = from("confined", if connects { NAMED } else { "" });
        bench.present(&how.replace("localhost", host), &["confined"]);
        assert_eq!(bench.connects(&url), [connects; 2], "{how}");
    }
}

#[test]
fn each_setting_means_what_it_does_to_psql() {
    let mut bench = Bench::new();
    let saved = fs::read_to_string(bench.server.path("ours.pem")).unwrap().replace('\n', "\r\n");
    fs::write(bench.server.path("saved.pem"), format!("\u{feff}{saved}")).unwrap();
    for (host, options, connects) in [
        ("localhost", "sslrootcert=system", true),
        ("127.0.0.1", "sslrootcert=system", false),
        ("localhost", "sslrootcert=system&sslmode=verify-full", true),
        ("localhost", "sslrootcert=system&sslmode=verify-ca", false),
        ("localhost", "sslrootcert=system&sslmode=require", false),
        ("localhost", "sslrootcert=system&sslmode=prefer", false),
        ("localhost", "sslrootcert=system&sslmode=disable", false),
        ("localhost", "sslmode=verify-ca", false),
        ("localhost", "sslmode=verify-ca&sslrootcert=", false),
        ("localhost", "sslmode=require&sslrootcert=", true),
        ("127.0.0.1", "sslmode=require&sslrootcert=ours.pem", true),
        ("localhost", "sslmode=require&sslrootcert=theirs.pem", false),
        ("localhost", "sslmode=disable&sslrootcert=theirs.pem", true),
        ("localhost", "sslmode=verify-full&sslrootcert=saved.pem", true),
        ("localhost", "sslmode=require&sslnegotiation=direct", true),
        ("localhost", "sslmode=allow", true),
    ] {
        assert_eq!(bench.connects(&bench.url(host, options)), [connects; 2], "{host} {options}");
    }
    let (port, folder) = (bench.server.port, bench.server.path(""));
    let by_file = format!("user=postgres&host={}&sslmode=verify-full", folder.display());
    let password = memwarden_testkit::PASSWORD;
    let by_address = format!("user=owner&password={password}&hostaddr=127.0.0.1&sslmode=require");
    for options in [by_file, by_address] {
        let url = format!("postgres:///{}?port={port}&{options}", bench.database);
        assert_eq!(bench.connects(&url), [true; 2], "{url}");
    }

    // Where the manual says that the two differ.
    for (options, outcomes) in [
        ("sslmode=verify-full", [false, true]),
        ("sslmode=prefer&sslrootcert=theirs.pem", [true, false]),
        ("sslmode=require&sslrootcert=absent.pem", [true, false]),
        ("sslmode=require&sslcrl=absent.pem", [true, false]),
    ] {
        assert_eq!(bench.connects(&bench.url("localhost", options)), outcomes, "{options}");
    }

    bench.server.sql("postgres", "CREATE ROLE certified LOGIN IN ROLE owner");
    bench.authority("certified", &format!("{} -x509v1", by("ours")));
    for version in ["TLSv1.3", "TLSv1.2"] {
        bench
            .server
            .sql("postgres", &format!("ALTER SYSTEM SET ssl_max_protocol_version = '{version}'"));
        bench.present(&format!("{LEAF} {} -x509v1", by("ours")), &[]);
        for (options, connects) in [
            ("sslmode=prefer&sslcert=certified.pem&sslkey=certified.key", true),
            ("sslmode=require&sslcert=certified.pem&sslkey=theirs.key", false),
        ] {
            let url = bench.url("localhost", options).replace("owner:", "certified:");
            assert_eq!(bench.connects(&url), [connects; 2], "{version} {options}");
        }
    }
}
