//! The tools that the client is shown: their names, their servers, and which are held as changed.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, atomic::Ordering},
};

use futures::future::join_all;
use parking_lot::Mutex;
use rmcp::{ErrorData, model::Tool};

use crate::{
    lists::{Page, Upstreams, numbered, qualified, unless_all_failed},
    memory,
    pins::{ChangedTool, Pins, definition},
    reading::text_of,
    sessions::Sessions,
    upstream::{Failure, Upstream},
};

pub struct Offered {
    pub upstream: Arc<Upstream>,
    pub own_name: String,
    /// Its accepted definition, under the name that the client and the policy use.
    pub shown: Tool,
    pub change: Option<ChangedTool>,
    page: usize,
}

pub struct Tools {
    upstreams: Upstreams,
    sessions: Arc<Sessions>,
    pub has_memory: bool,
    /// Each server's tools, by its place among the servers. A server that is down keeps its own.
    offered: Mutex<BTreeMap<usize, Vec<Arc<Offered>>>>,
    /// Held while names are given out.
    naming: Mutex<()>,
}

/// A server's instructions, and its tools with their pages.
type Listing = (Option<String>, Vec<(usize, Tool)>);

/// The place of the server that first had a tool with this name.
fn keeper(everyone: &[Pins], name: &str) -> Option<usize> {
    everyone.iter().position(|pins| pins.tools.get(name).is_some_and(|pin| pin.has_name))
}

impl Tools {
    pub fn new(upstreams: Upstreams, sessions: Arc<Sessions>, has_memory: bool) -> Self {
        Self {
            upstreams,
            sessions,
            has_memory,
            offered: Mutex::default(),
            naming: Mutex::default(),
        }
    }

    pub fn all(&self) -> Vec<Arc<Offered>> {
        self.offered.lock().values().flatten().cloned().collect()
    }

    pub fn find(&self, name: &str) -> Option<Arc<Offered>> {
        self.find_by(|offered| offered.shown.name == name)
    }

    pub fn find_by(&self, is_it: impl Fn(&Offered) -> bool) -> Option<Arc<Offered>> {
        self.offered.lock().values().flatten().find(|offered| is_it(offered)).cloned()
    }

    pub async fn list(self: &Arc<Self>, cursor: Option<&str>) -> Result<Page<Tool>, ErrorData> {
        if cursor.is_none() {
            let refreshed = self.refresh(&self.upstreams).await;
            if !self.has_memory {
                unless_all_failed(&refreshed)?;
            }
        }
        let (own, all) = (Vec::from_iter(memory::tools().filter(|_| self.has_memory)), self.all());
        let theirs = all.iter().map(|offered| (offered.page, &offered.shown));
        numbered(own.iter().map(|tool| (0, tool)).chain(theirs), cursor)
    }

    /// Lists these servers' tools again.
    pub async fn refresh(self: &Arc<Self>, some: &[Arc<Upstream>]) -> Vec<Result<(), Failure>> {
        let listings = join_all(some.iter().map(|upstream| self.listing(upstream))).await;
        let mut outcomes = Vec::new();
        for (upstream, listing) in some.iter().zip(listings) {
            let (tools, listed) = (self.clone(), upstream.clone());
            let outcome = match listing {
                Ok(listing) => {
                    (self.sessions.blocking(move |_| tools.take_in(&listed, listing)).await)
                        .map_err(|error| Failure::Broken(error.to_string()))
                }
                Err(failure) => Err(failure),
            };
            if let Some(link) = upstream.current().filter(|_| outcome.is_err()) {
                link.desk.stale.store(true, Ordering::Relaxed);
            }
            outcomes.push(outcome);
        }
        outcomes
    }

    async fn listing(&self, upstream: &Arc<Upstream>) -> Result<Listing, Failure> {
        let link = upstream
            .link_within(self.upstreams.patience())
            .await
            .inspect_err(|_| upstream.miss())?;
        link.desk.stale.store(false, Ordering::Relaxed);
        Ok((link.info.instructions.clone(), self.upstreams.whole(upstream).await?))
    }

    /// Each server's pins, in the servers' order.
    fn pins(&self) -> memwarden::Result<Vec<Pins>> {
        let Sessions { warden, tenant, user, .. } = &*self.sessions;
        self.upstreams
            .iter()
            .map(|server| Pins::load(warden, tenant, user, server.name()))
            .collect()
    }

    /// Whether no other server, up or down, has a tool under this name.
    pub fn may_use_name(&self, upstream: &Upstream, name: &str) -> memwarden::Result<bool> {
        if self.has_memory && memory::NAMES.contains(&name) {
            return Ok(false);
        }
        if self.upstreams.len() == 1 {
            return Ok(true);
        }
        let keeper = keeper(&self.pins()?, name).and_then(|place| self.upstreams.get(place));
        Ok(self.upstreams.is_free(name)
            && keeper.is_none_or(|keeper| keeper.name() == upstream.name()))
    }

    fn take_in(&self, upstream: &Arc<Upstream>, listing: Listing) -> memwarden::Result<()> {
        let _naming = self.naming.lock();
        let (sessions, server, (instructions, mut tools)) =
            (&self.sessions, upstream.name(), listing);
        let everyone = self.pins()?;
        let place = self.upstreams.iter().position(|other| other.name() == server).unwrap_or(0);
        let policy = sessions.warden.policy();
        let described: HashSet<_> = policy.tools().map(|tool| tool.as_str()).collect();
        // The policy trusts by name, so a name must not pass to another server while its own is down.
        let has_name = |name: &str| {
            keeper(&everyone, name).is_none_or(|keeper| keeper == place)
                && self.upstreams.is_free(name)
                && !(self.has_memory && memory::NAMES.contains(&name))
                && !described.contains(qualified(server, name).as_str())
        };
        let mut seen = HashSet::new();
        tools.retain(|(_, tool)| upstream.is_on(&tool.name) && seen.insert(tool.name.clone()));
        let listed: Vec<_> = tools
            .iter()
            .map(|(_, tool)| (&*tool.name, definition(tool), has_name(&tool.name)))
            .collect();
        let mut pins = Pins::load(&sessions.warden, &sessions.tenant, &sessions.user, server)?;
        pins.see(&sessions.warden, &listed)?;

        let offer = |(page, tool): (usize, Tool)| {
            let (own_name, change) = (tool.name.to_string(), pins.change(&tool.name));
            // The new definition may itself be the attack, so the model goes on seeing the old.
            let mut shown = match &change {
                Some(change) => serde_json::from_value(change.accepted.clone()).ok()?,
                None => tool,
            };
            if !has_name(&own_name) {
                shown.name = qualified(server, &own_name).into();
            }
            Some(Arc::new(Offered { upstream: upstream.clone(), own_name, shown, change, page }))
        };
        let offered: Vec<_> = tools.into_iter().filter_map(offer).collect();
        let shown: Vec<_> = offered.iter().map(|offered| &offered.shown).collect();
        sessions.describe(server, text_of(&(instructions, shown)));
        self.offered.lock().insert(place, offered);
        Ok(())
    }
}
