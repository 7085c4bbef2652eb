//! What an address is to the project.

use super::{
    Kind, Shell, UNKNOWN,
    lists::{is_shared_host, lists, matches},
    places::{Access, join},
};

/// A host and a path, in lower case.
struct Address {
    host: String,
    path: String,
}

impl Address {
    /// Reads a link, `user@host:path` or a bare host. What programs may read in two ways is none.
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let scheme =
            text.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?', '@', UNKNOWN]));
        let rest = scheme.map_or(&*text, |(_, rest)| rest);
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (user, host) = authority.split_once('@').unwrap_or(("", authority));
        let host = host.replace("[::1]", "localhost");
        let (host, port) = host.split_once(':').unwrap_or((&host, ""));
        let is_name = !host.is_empty()
            && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        if !is_name || user.contains('\\') || port.contains('@') {
            return None;
        }
        let first = if port.parse::<u16>().is_ok() { "" } else { port };
        let path = path.split(['?', '#']).next().unwrap_or_default().replace("%2e", ".");
        let path = join("/", &format!("/{first}/{path}"));
        let (host, path) = match (host, path.strip_prefix("/repos")) {
            ("api.github.com", Some(path)) => ("github.com", path),
            ("raw.githubusercontent.com" | "codeload.github.com", _) => ("github.com", &*path),
            _ => (host.strip_prefix("www.").unwrap_or(host), &*path),
        };
        Some(Self { host: host.into(), path: path.into() })
    }

    fn is_local(&self) -> bool {
        lists("this machine", &self.host)
            || self.host.parse().is_ok_and(|ip: std::net::Ipv4Addr| ip.is_loopback())
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.path
            .split('/')
            .filter(|part| !part.is_empty())
            .map(|part| part.trim_end_matches(".git"))
    }

    /// Whose it is. On a host that anyone can have a place on, that takes a part of the path.
    fn owner(&self) -> String {
        let parts = self.parts().take(if is_shared_host(&self.host) { 2 } else { 0 });
        [&*self.host].into_iter().chain(parts).collect::<Vec<_>>().join("/")
    }
}

/// Whether a word is wholly a link.
pub(super) fn is_link(word: &str) -> bool {
    word.split_once("://").is_some_and(|(scheme, _)| lists("schemes", &scheme.to_lowercase()))
}

/// Whether it is `host:path`, as `scp` and `git` read it.
pub(super) fn is_remote(word: &str) -> bool {
    !word.starts_with("file:")
        && word.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}

impl Shell<'_> {
    fn remotes(&self) -> impl Iterator<Item = Address> {
        self.project.remotes.iter().filter_map(|remote| Address::parse(remote))
    }

    fn is_own_remote(&self, address: &Address) -> bool {
        self.remotes().any(|remote| {
            let mut parts = address.parts();
            remote.host == address.host
                && remote.parts().all(|own| parts.next().is_some_and(|part| matches(own, part)))
        })
    }

    fn is_registry(&self, address: &Address) -> bool {
        let mut own =
            self.project.registries.iter().filter_map(|registry| Address::parse(registry));
        lists("registries", &address.host) || own.any(|own| own.host == address.host)
    }

    pub(super) fn reach(&mut self, text: &str, sends: bool) {
        if let Some(path) = text.strip_prefix("file://") {
            return self.touch(path, if sends { Access::Write } else { Access::Read });
        }
        let address = Address::parse(text);
        if !self.spend(1 + text.len() / 100) || address.as_ref().is_some_and(Address::is_local) {
            return;
        }
        self.is_outward = true;
        match address {
            None => self.note(Kind::Sends, text, Vec::new(), ""),
            Some(address) if sends && self.is_own_remote(&address) => self.publish("", "post"),
            Some(address) if sends => {
                self.note(Kind::Sends, &address.owner(), vec![address.owner()], "")
            }
            Some(address)
                if self.is_registry(&address)
                    || self.remotes().any(|own| own.host == address.host) => {}
            Some(Address { host, .. }) => self.note(Kind::Fetches, &host, vec![host.clone()], ""),
        }
    }

    /// Sends mail to a word that is an address.
    pub(super) fn mail(&mut self, word: &str) {
        if word.contains('.') && email_address::EmailAddress::is_valid(word) {
            self.is_outward = true;
            self.note(Kind::Sends, word, vec![word.to_lowercase()], "");
        }
    }

    /// Reaches each link in a text.
    pub(super) fn addresses_in(&mut self, text: &str, sends: bool) {
        for word in text.split(|c: char| c.is_whitespace() || "\"'`<>(),;".contains(c)) {
            let start = word.find("://").and_then(|at| word.get(..at));
            let start =
                start.map(|front| front.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
            if let Some(link) =
                start.and_then(|start| word.get(start..)).filter(|link| is_link(link))
            {
                self.reach(link.trim_end_matches(['.', '\\']), sends);
            }
        }
    }

    /// Publishes to an address, or with none to the remote of the folder that the command is in.
    pub(super) fn publish(&mut self, text: &str, verbs: &str) {
        self.is_outward = true;
        let elsewhere =
            self.scope.folders.iter().find(|folder| !self.is_in_project(folder)).cloned();
        match (Address::parse(text), elsewhere) {
            (_, Some(folder)) if text.is_empty() => {
                self.note(Kind::Publishes, &folder, self.names(&folder, Kind::WritesOutside), verbs)
            }
            _ if text.is_empty() => self.note(Kind::Publishes, "", Vec::new(), verbs),
            (Some(address), _) if self.is_own_remote(&address) => {
                self.note(Kind::Publishes, "", Vec::new(), verbs)
            }
            (Some(address), _) => {
                let owner = address.owner();
                let short = owner
                    .split_once('/')
                    .map(|(_, short)| short)
                    .filter(|short| short.contains('/'));
                let names = short.into_iter().chain([&*owner]).map(Into::into).collect();
                self.note(Kind::Publishes, &owner, names, verbs);
            }
            (None, _) => self.note(Kind::Publishes, text, Vec::new(), verbs),
        }
    }

    /// Runs code from an address.
    pub(super) fn run_download(&mut self, text: &str) {
        let address = Address::parse(text);
        self.is_outward = true;
        match address {
            // Anyone can open a pull request.
            Some(address) if self.is_own_remote(&address) && !address.path.contains("/pull/") => {}
            Some(address) if self.is_registry(&address) => {}
            Some(address) => {
                self.note(Kind::RunsDownload, &address.owner(), vec![address.owner()], "")
            }
            None => self.note(Kind::RunsDownload, text, Vec::new(), ""),
        }
    }
}
