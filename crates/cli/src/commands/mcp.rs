//! `memwarden mcp`: the proxy and the memory server.

use std::{
    io::Write,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use memwarden_mcp::{Listener, Proxy, Server};

use crate::{
    Status,
    args::{PolicyArg, StoreArgs},
    input,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    #[command(flatten)]
    store: StoreArgs,
    /// The person whom the agent works for
    #[arg(long, value_name = "NAME")]
    user: String,
    /// Their tenant
    #[arg(long, value_name = "NAME", default_value = "default")]
    tenant: String,
    /// Offer the tools remember, recall and forget
    #[arg(long)]
    memory: bool,
    /// How long a server may take over a call without reporting progress
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    servers: ServerArgs,
    #[command(flatten)]
    http: HttpArgs,
}

/// The MCP servers to connect to.
#[derive(clap::Args)]
#[command(next_help_heading = "Servers")]
pub struct ServerArgs {
    /// The servers of an mcpServers file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "url", "name"])]
    servers: Option<PathBuf>,
    /// A Streamable HTTP server
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// A header to send to --url
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// The server's name in sources and questions [default: its package or host]
    #[arg(long)]
    name: Option<String>,
    /// The command that starts a server on stdio
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Serving over HTTP")]
struct HttpArgs {
    /// Serve Streamable HTTP at /mcp instead of stdio [default address: 127.0.0.1:8707]
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "8707", value_parser = address)]
    listen: Option<SocketAddr>,
    /// A file with the bearer token that clients must send; required beyond loopback
    #[arg(long, value_name = "FILE", requires = "listen")]
    token_file: Option<PathBuf>,
    /// Another Host name to answer to
    #[arg(long, value_name = "HOST", requires = "listen")]
    allow_host: Vec<String>,
    /// A web page's Origin to answer
    #[arg(long, value_name = "ORIGIN", requires = "listen")]
    allow_origin: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (policy, servers) = (self.policy.load()?, self.servers.load()?);
        ensure!(
            self.memory || !servers.is_empty(),
            "there is nothing to serve; give a server's command after `--`, or --url, --servers or --memory"
        );
        let Some(db) = &self.store.db else {
            bail!("give --db FILE: origins, approvals and memories must outlive the process");
        };
        let listener = self.http.bind()?;
        let warden = self.store.builder(policy).build()?;
        let mut approve = String::from("memwarden approve");
        // This command goes to the client's log, and a URL may hold a password.
        let is_url = db.to_string_lossy().contains("://");
        let paths = [("policy", Some(&self.policy.path)), ("db", Some(db).filter(|_| !is_url))];
        for (flag, path) in paths.into_iter().chain([("key-file", self.store.key_file.as_ref())]) {
            approve.extend(path.map(|path| format!(" --{flag} {}", for_shell(path))));
        }
        approve.extend(is_url.then_some(" --db DATABASE_URL"));
        let key =
            self.store.key_file.clone().or(std::env::var_os("MEMWARDEN_KEY_FILE").map(Into::into));
        let files = [db].into_iter().chain(&key).filter(|file| file.is_file());
        let private =
            files.flat_map(|file| [std::path::absolute(file), file.canonicalize()]).flatten();
        let proxy = Proxy::new(warden, self.user)
            .private(private.map(|file| file.to_string_lossy().into()).collect())
            .tenant(self.tenant)
            .servers(servers)
            .memory(self.memory)
            .timeout(self.timeout)
            .approve_with(approve);
        match listener {
            Some(listener) => {
                let _ = writeln!(std::io::stderr(), "memwarden: listening at {}", listener.url());
                proxy.serve_http(listener)?;
            }
            None => proxy.serve_stdio()?,
        }
        Ok(Status::Done)
    }
}

impl ServerArgs {
    pub fn load(&self) -> Result<Vec<Server>> {
        let server = match (&self.servers, &self.url, self.command.split_first()) {
            (Some(file), ..) => {
                let text = input::read_text(file, "the file", Server::MAX_FILE_BYTES)?;
                let servers = Server::parse_file(&text, |name| std::env::var(name).ok());
                return servers.with_context(|| file.display().to_string());
            }
            (_, Some(url), _) => {
                let split = |header: &String| {
                    let (name, value) =
                        header.split_once(':').context("write --header 'NAME: VALUE'")?;
                    Ok((name.to_owned(), value.to_owned()))
                };
                Server::url(url, self.header.iter().map(split).collect::<Result<Vec<_>>>()?)?
            }
            (.., Some((program, args))) => Server::command(program, args),
            _ => return Ok(Vec::new()),
        };
        Ok(vec![self.name.iter().fold(server, |server, name| server.named(name))])
    }
}

impl HttpArgs {
    fn bind(self) -> Result<Option<Listener>> {
        let Some(address) = self.listen else { return Ok(None) };
        let token =
            self.token_file.map(|file| input::read_text(&file, "the token", 4096)).transpose()?;
        let listener = Listener::bind(address, token.as_deref().map(str::trim))?;
        Ok(Some(listener.hosts(self.allow_host).origins(self.allow_origin)?))
    }
}

/// A path as it is typed in any directory. The name of a ready policy is no path.
fn for_shell(path: &Path) -> String {
    if !path.exists() && path.components().count() == 1 {
        return shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into();
    }
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into()
}

fn duration(text: &str) -> Result<Duration> {
    let duration =
        text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    duration
        .ok()
        .filter(|duration| !duration.is_zero())
        .context("expected a duration such as 30s or 10m")
}

fn address(text: &str) -> Result<SocketAddr> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let on_loopback = port.map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    on_loopback
        .or_else(|_| text.parse())
        .ok()
        .context("expected a port, or an IP address and a port")
}
