//! A PostgreSQL server, and databases in it.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use crate::daemon::{Daemon, free_port, output, tool};

/// The password of the roles `owner` and `replica`.
pub const PASSWORD: &str = "s3cret-Passw0rd";

/// The superuser comes in by the socket in the server's folder, and everyone else by TCP.
const ACCESS: &str = "local all postgres trust
hostssl all certified 127.0.0.1/32 cert
host all all 127.0.0.1/32 scram-sha-256
";

/// A server with the roles `owner`, which owns its databases, and `replica`.
pub struct Server {
    daemon: Daemon,
    settings: Vec<String>,
    databases: AtomicUsize,
    template: OnceLock<String>,
    /// Its port on 127.0.0.1.
    pub port: u16,
}

/// A database, which is dropped with this value.
pub struct Database<'s> {
    server: &'s Server,
    /// Its name.
    pub name: String,
}

impl Server {
    /// One for all the tests of a process. It does not wait for the disk.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Server> =
            LazyLock::new(|| Server::new(&["fsync=off", "max_connections=300"]).started());
        &SHARED
    }

    /// A server that has yet to be started, with settings such as `fsync=off`.
    pub fn new(settings: &[&str]) -> Self {
        let daemon = Daemon::new();
        let options = ["-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"];
        output(daemon.command(tool("postgres").join("bin/initdb")).args(options));
        fs::write(daemon.path("data/pg_hba.conf"), ACCESS).unwrap();
        let (port, folder) = (free_port(), daemon.path(""));
        let own = [
            "listen_addresses=127.0.0.1".into(),
            format!("port={port}"),
            format!("unix_socket_directories={}", folder.display()),
            // A debug build takes long over the usual 4,096.
            "scram_iterations=1".into(),
        ];
        let settings =
            own.into_iter().chain(settings.iter().map(|setting| (*setting).into())).collect();
        Self { daemon, settings, databases: 0.into(), template: OnceLock::new(), port }
    }

    /// Starts it for the first time.
    #[must_use]
    pub fn started(mut self) -> Self {
        self.start();
        let login = format!("LOGIN PASSWORD '{PASSWORD}'");
        self.sql("postgres", &format!("CREATE ROLE owner {login}; CREATE ROLE replica {login}"));
        self
    }

    /// Starts it again, and waits until it has recovered.
    pub fn start(&mut self) {
        let mut words =
            vec![tool("postgres").join("bin/postgres").display().to_string(), "-Ddata".into()];
        words.extend(self.settings.iter().map(|setting| format!("--{setting}")));
        let ready = std::cell::RefCell::new(self.client("pg_isready"));
        self.daemon.start("QUIT", &words, || ready.borrow_mut().output().unwrap().status.success());
    }

    /// Stops it at once, with no checkpoint. What was only in its memory is lost, as in a crash.
    pub fn crash(&mut self) {
        self.daemon.stop();
    }

    /// A file in the server's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.daemon.path(name)
    }

    /// `openssl`, writing files that the server can read.
    pub fn openssl(&self, words: &str) {
        output(
            self.daemon
                .command(tool("postgres").join("bin/openssl"))
                .args(words.split_whitespace()),
        );
    }

    /// One of PostgreSQL's client programs, as the superuser.
    pub fn client(&self, program: &str) -> Command {
        let mut command = Command::new(tool("postgres").join("bin").join(program));
        command.env_clear().env("PGHOST", self.path("")).env("PGPORT", self.port.to_string());
        command.env("PGUSER", "postgres").env("PGOPTIONS", "-c search_path=memwarden,public");
        command
    }

    /// Runs statements as the superuser, and gives their rows as lines.
    pub fn sql(&self, database: &str, statements: &str) -> String {
        output(self.client("psql").args(["-XAtq", "-d", database, "-c", statements]))
    }

    /// The URL of one of its databases, by way of `port`.
    pub fn url(role: &str, port: u16, database: &str) -> String {
        format!("postgres://{role}:{PASSWORD}@127.0.0.1:{port}/{database}")
    }

    /// A database that is made with these options of `CREATE DATABASE`.
    pub fn create(&self, options: &str) -> Database<'_> {
        let name = format!("db{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER owner {options}"));
        Database { server: self, name }
    }

    /// A database that has pgvector and nothing else.
    pub fn empty(&self) -> Database<'_> {
        let database = self.create("");
        self.sql(&database.name, "CREATE EXTENSION vector");
        database
    }

    /// A database with the schema, which `replica` may use.
    pub fn store(&self) -> Database<'_> {
        let template = self.template.get_or_init(|| {
            let database = self.empty();
            memwarden::migrate(&database.url("owner"), Some("replica")).unwrap();
            database.keep()
        });
        self.create(&format!("TEMPLATE {template}"))
    }
}

impl Database<'_> {
    /// Its URL for a role.
    pub fn url(&self, role: &str) -> String {
        Server::url(role, self.server.port, &self.name)
    }

    /// Runs statements as the superuser, and gives their rows as lines.
    pub fn sql(&self, statements: &str) -> String {
        self.server.sql(&self.name, statements)
    }

    /// All its rows, as text.
    pub fn dump(&self) -> String {
        output(self.server.client("pg_dump").args(["--data-only", "--restrict-key=x", &self.name]))
    }

    /// Leaves it for as long as its server lasts, and gives its name.
    pub fn keep(mut self) -> String {
        std::mem::take(&mut self.name)
    }
}

impl Drop for Database<'_> {
    fn drop(&mut self) {
        if !self.name.is_empty() {
            let _ = self.server.client("dropdb").args(["--force", &self.name]).output();
        }
    }
}
