//! The servers to front: from a command line, or from a client's `mcpServers` file.

use std::{collections::BTreeMap, fmt, path::Path};

use jsonc_parser::ParseOptions;
use memwarden_core::quoted;
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};

use crate::{error::Error, switches::Switches};

/// An MCP server behind the proxy.
#[derive(Clone)]
pub struct Server {
    pub(crate) name: String,
    pub(crate) address: Address,
    pub(crate) switches: Switches,
}

#[derive(Clone)]
pub(crate) enum Address {
    Stdio(Launch),
    Http(Url, HeaderMap),
}

#[derive(Clone, Default)]
pub(crate) struct Launch {
    pub program: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
}

// Arguments, headers and addresses often hold secrets.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Server {
    /// The largest `mcpServers` file that is read.
    pub const MAX_FILE_BYTES: usize = 16 << 20;

    fn new(name: String, address: Address) -> Self {
        Self { name, address, switches: Switches::default() }
    }

    /// A server that this command starts and that speaks over stdio. It is named after its package,
    /// script or program.
    pub fn command(program: &str, args: &[String]) -> Self {
        let launch = Launch { program: program.into(), args: args.into(), ..Launch::default() };
        Self::new(name_of_command(program, args), Address::Stdio(launch))
    }

    /// A Streamable HTTP server, with the headers to send it. It is named after its host.
    ///
    /// # Errors
    /// The address is not an `http` or `https` URL, or a header is not well formed.
    pub fn url(
        url: &str,
        headers: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, Error> {
        let url = (Url::parse(url.trim()).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| Error::input("the URL must start with http:// or https://"))?;
        let header = |(name, value): (String, String)| {
            let bad = || Error::input(format!("the header {} is not well formed", quoted(&name)));
            let mut value = HeaderValue::try_from(value.trim()).map_err(|_| bad())?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(name.trim()).map_err(|_| bad())?, value))
        };
        let headers = headers.into_iter().map(header).collect::<Result<_, Error>>()?;
        let name = plain_name(url.host_str().unwrap_or_default());
        Ok(Self::new(name, Address::Http(url, headers)))
    }

    /// Gives the server another name. Anything in it but ASCII letters, digits and single
    /// underscores becomes a hyphen, since the name may become part of a tool's.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: plain_name(name), ..self }
    }

    /// The name by which sources, pinned definitions and clashing tools refer to it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The servers of an `mcpServers` file, in its order, less what it switches off. It may have
    /// comments and trailing commas. `variable` gives the value of each `${NAME}`.
    ///
    /// # Errors
    /// The cause, with its line or the server's name.
    pub fn parse_file(
        text: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Vec<Self>, Error> {
        if text.len() > Self::MAX_FILE_BYTES {
            let limit = Self::MAX_FILE_BYTES;
            return Err(Error::input(format!("the file is past the limit of {limit} bytes")));
        }
        let as_editors_write = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let text = text.trim_start_matches('\u{feff}');
        let file: File = jsonc_parser::parse_to_serde_value(text, &as_editors_write)
            .map_err(|error| Error::input(format!("not an mcpServers file: {error}")))?;
        let (Chosen { allowed, excluded }, mut servers) = (file.mcp, Vec::new());
        for (name, entry) in file.servers {
            if excluded.contains(&name) || allowed.as_ref().is_some_and(|all| !all.contains(&name))
            {
                continue;
            }
            let placed = |error| Error::input(format!("the server {}: {error}", quoted(&name)));
            let switches = Switches::of(&entry.others).map_err(placed)?;
            if !switches.is_off {
                let server = entry.server(&variable).map_err(placed)?;
                servers.push(Self { switches, ..server.named(&name) });
            }
        }
        Ok(servers)
    }
}

/// No such name holds `__` or ends in `_`, so `SERVER__TOOL` splits in only one way.
fn plain_name(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    let name = name.trim().chars().take(48).map(plain).collect::<String>().replace("__", "-");
    match name.trim_matches(['_', '-']) {
        "" => "server".into(),
        name => name.into(),
    }
}

/// The first word of a command that is neither a launcher nor an option, without its version.
fn name_of_command(program: &str, args: &[String]) -> String {
    const LAUNCHERS: &[&str] = &[
        "bun", "bunx", "deno", "dlx", "docker", "env", "exec", "node", "npm", "npx", "pipx",
        "pnpm", "podman", "python", "python3", "run", "uv", "uvx",
    ];
    fn stem(word: &str) -> Option<&str> {
        let file = Path::new(word).file_name()?.to_str()?;
        file.split(['@', '.', ':', '=']).find(|part| !part.is_empty())
    }
    let words = std::iter::once(program).chain(args.iter().map(String::as_str));
    let mut stems = words.filter(|word| !word.starts_with('-')).filter_map(stem);
    plain_name(stems.find(|stem| !LAUNCHERS.contains(stem)).unwrap_or_default())
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers", deserialize_with = "in_order")]
    servers: Vec<(String, Entry)>,
    #[serde(default)]
    mcp: Chosen,
}

/// Gemini CLI's lists of servers.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Chosen {
    allowed: Option<Vec<String>>,
    excluded: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(default, expecting = "a server, with `command` or `url`")]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, String>,
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

impl Entry {
    fn server(self, variable: &impl Fn(&str) -> Option<String>) -> Result<Server, Error> {
        let expand = |text: &String| expand(text, variable);
        let pairs = |pairs: &BTreeMap<String, String>| -> Result<BTreeMap<_, _>, Error> {
            pairs.iter().map(|(name, value)| Ok((name.clone(), expand(value)?))).collect()
        };
        // Given the client's own file, the proxy would start itself without end.
        let fronts_a_file = self.args.iter().any(|arg| arg == "mcp")
            && self.args.iter().any(|arg| arg.starts_with("--servers"));
        if self.kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("sse")) {
            return Err(Error::input("the old HTTP+SSE transport is not spoken; use `http`"));
        }
        match (&self.command, &self.url) {
            (Some(_), _) if fronts_a_file => {
                Err(Error::input("this is the proxy itself; list its servers in another file"))
            }
            (Some(command), None) => {
                let launch = Launch {
                    program: expand(command)?,
                    args: self.args.iter().map(expand).collect::<Result<_, _>>()?,
                    env: pairs(&self.env)?,
                    cwd: self.cwd.as_ref().map(expand).transpose()?,
                };
                Ok(Server::new(String::new(), Address::Stdio(launch)))
            }
            (None, Some(url)) => Server::url(&expand(url)?, pairs(&self.headers)?),
            _ => Err(Error::input("give either `command` or `url`")),
        }
    }
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
fn expand(mut text: &str, variable: &impl Fn(&str) -> Option<String>) -> Result<String, Error> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, or)| (name, Some(or)));
        let value = (variable(name).or_else(|| default.map(Into::into)))
            .ok_or_else(|| Error::input(format!("the variable {} is not set", quoted(name))))?;
        expanded.extend([before, &value]);
        text = after;
    }
    Ok(expanded + text)
}

/// The order decides which server keeps a name, and a map would lose both it and a repeated key.
fn in_order<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Entry)>, D::Error> {
    const MOST: usize = 256;
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, Entry)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object from each server's name to the server")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries: Self::Value = Vec::new();
            while let Some(name) = map.next_key::<String>()? {
                if entries.iter().any(|(earlier, _)| *earlier == name) {
                    return Err(de::Error::custom(format!("{} is there twice", quoted(name))));
                }
                if entries.len() == MOST {
                    return Err(de::Error::custom(format!("more than {MOST} servers")));
                }
                entries.push((name, map.next_value()?));
            }
            Ok(entries)
        }
    }
    from.deserialize_map(Entries)
}
