//! PgBouncer, in transaction mode.

use std::{fs, net::TcpStream};

use crate::{
    PASSWORD, Server,
    daemon::{Daemon, free_port, tool},
};

/// A pooler that lends three connections to each database in turn, and resets each after every transaction.
pub struct Pooler {
    _daemon: Daemon,
    /// Its port on 127.0.0.1.
    pub port: u16,
}

impl Pooler {
    /// Starts one in front of a server.
    pub fn new(server: &Server) -> Self {
        let (mut daemon, port, package) = (Daemon::new(), free_port(), tool("pgbouncer"));
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = plain\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = 3\nserver_round_robin = 1\nserver_reset_query_always = 1\n",
            server.port
        );
        fs::write(daemon.path("pgbouncer.ini"), settings).unwrap();
        fs::write(
            daemon.path("users"),
            format!("\"owner\" \"{PASSWORD}\"\n\"replica\" \"{PASSWORD}\"\n"),
        )
        .unwrap();
        let words = [
            "env".into(),
            format!("LD_LIBRARY_PATH={}/libraries", package.display()),
            format!("{}/usr/sbin/pgbouncer", package.display()),
            "pgbouncer.ini".into(),
        ];
        // TERM makes newer versions wait for their clients.
        daemon.start("KILL", &words, || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { _daemon: daemon, port }
    }
}
