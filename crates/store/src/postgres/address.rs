//! A `postgres://` URL. No message repeats any part of one that could be its password.

use std::{env, error::Error as _, fmt, net::IpAddr, path::PathBuf, time::Duration};

use memwarden_core::{Error, ErrorCode, Result, quoted, refuse};
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};

use super::tls::{Tls, Verify};

/// Where a database is, and how to talk to it.
#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) tls: Tls,
    pub(super) pool_size: usize,
    pub(super) statement_timeout: Duration,
}

fn bad(cause: impl fmt::Display) -> Error {
    Error::new(ErrorCode::Store, format!("the database URL is not valid: {cause}"))
}

fn number(option: &str, value: &str, most: u32) -> Result<u32> {
    let number = value.parse().ok().filter(|number| (1..=most).contains(number));
    number.ok_or_else(|| bad(format_args!("`{option}` must be a whole number from 1 to {most}")))
}

impl Address {
    /// Reads a URL as libpq does. The password may instead be in `PGPASSWORD`.
    pub fn parse(url: &str) -> Result<Self> {
        let Some((_, rest)) = url.trim().split_once("://").filter(|(scheme, _)| {
            ["postgres", "postgresql"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        }) else {
            return Err(bad("it must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE"));
        };
        // The rest of such a password would be taken for the host, and be sent out and shown as one.
        if rest.rsplit_once('@').is_some_and(|(before, _)| before.contains(['@', '?'])) {
            return Err(bad("in a password or an option, write `@` as %40 and `?` as %3F"));
        }
        let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut address = Self {
            config: Config::new(),
            tls: Tls::default(),
            pool_size: 16,
            statement_timeout: Duration::from_secs(15),
        };
        let (mut others, mut mode) = (Vec::new(), None);
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
            let path = || (!value.is_empty()).then(|| PathBuf::from(&*value));
            match name {
                "sslmode" => mode = Some(value.to_ascii_lowercase()),
                "sslrootcert" => address.tls.roots = path(),
                "sslcert" => address.tls.certificate = path(),
                "sslkey" => address.tls.key = path(),
                "pool_size" => address.pool_size = number(name, &value, 1000)? as usize,
                "statement_timeout" => {
                    let millis = number(name, &value, 86_400_000)?;
                    address.statement_timeout = Duration::from_millis(millis.into());
                }
                _ => others.push(option),
            }
        }
        address.config = format!("postgres://{base}?{}", others.join("&")).parse().map_err(
            |error: tokio_postgres::Error| match error.source().map(ToString::to_string) {
                // What follows an `&` in a password looks like an option.
                Some(cause) if cause.starts_with("unknown") && query.contains("password=") => {
                    bad("it has an unknown option; in a password, write `&` as %26")
                }
                cause => bad(memwarden_core::visible(&cause.unwrap_or_default())),
            },
        )?;
        address.complete(mode.as_deref())?;
        Ok(address)
    }

    fn complete(&mut self, mode: Option<&str>) -> Result<()> {
        if self.config.get_hosts().is_empty() && self.config.get_hostaddrs().is_empty() {
            return Err(bad("it names no host"));
        }
        // Anyone can have a public authority sign a certificate, so its name must be checked too.
        let is_system = self.tls.roots.take_if(|roots| roots.as_os_str() == "system").is_some();
        let unchecked = if self.tls.roots.is_some() { Verify::Issuer } else { Verify::Nothing };
        let (mode, verify) = match mode {
            None if self.is_local() && self.tls.roots.is_none() && !is_system => {
                (SslMode::Prefer, unchecked)
            }
            None | Some("verify-full") => (SslMode::Require, Verify::IssuerAndHost),
            Some(_) if is_system => {
                return Err(bad("`sslrootcert=system` needs `sslmode=verify-full`"));
            }
            Some("verify-ca") if self.tls.roots.is_none() => {
                return Err(bad(
                    "`sslmode=verify-ca` needs `sslrootcert=FILE`; for the system's authorities, use `verify-full`",
                ));
            }
            Some("verify-ca") => (SslMode::Require, Verify::Issuer),
            Some("require") => (SslMode::Require, unchecked),
            Some("prefer" | "allow") => (SslMode::Prefer, unchecked),
            Some("disable") => (SslMode::Disable, Verify::Nothing),
            Some(_) => refuse!(
                Store,
                "the database URL is not valid: `sslmode` must be disable, prefer, require, verify-ca or verify-full"
            ),
        };
        // The driver starts no TLS without a host's name.
        if self.config.get_hosts().is_empty() {
            for address in self.config.get_hostaddrs().to_vec() {
                self.config.host(address.to_string());
            }
        }
        // PostgreSQL speaks no TLS on a socket file, so libpq asks for none.
        let is_by_file = self.config.get_hostaddrs().is_empty()
            && !self.config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        let (mode, verify) =
            if is_by_file { (SslMode::Disable, Verify::Nothing) } else { (mode, verify) };
        self.tls.verify = verify;
        let config = self.config.ssl_mode(mode);
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("memwarden");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        // A firewall on the way may drop a connection that stays silent.
        config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_secs(60)));
        Ok(())
    }

    /// Whether the server is on this machine.
    pub fn is_local(&self) -> bool {
        let is_local = |host: &Host| match host {
            Host::Tcp(name) => {
                name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
            }
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        self.config.get_hosts().iter().all(is_local)
            && self.config.get_hostaddrs().iter().all(IpAddr::is_loopback)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = &self.config;
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let place = format!("{host}:{}", config.get_ports().first().unwrap_or(&5432));
        let name = config.get_dbname().or(config.get_user()).unwrap_or_default();
        write!(f, "the database {} at {}", quoted(name), quoted(place))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_on_another_machine_must_prove_its_name_unless_the_url_says_otherwise() {
        let security = |url| {
            let address = Address::parse(url).unwrap();
            (address.config.get_ssl_mode(), address.tls.verify)
        };
        let strict = (SslMode::Require, Verify::IssuerAndHost);
        assert_eq!(security("postgres://u@db.example/m"), strict);
        assert_eq!(security("postgres://u@localhost,db.example/m"), strict);
        assert_eq!(security("postgres://u@localhost/m?hostaddr=192.0.2.1"), strict);
        assert_eq!(security("postgres://u@[::1]/m"), (SslMode::Prefer, Verify::Nothing));
        assert_eq!(security("postgres://u@db.example/m?sslmode=disable").0, SslMode::Disable);
    }
}
