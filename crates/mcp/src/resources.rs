//! Resources: their lists merged, each read sent to the server that has it, and observed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use futures::future::join_all;
use memwarden_core::quoted;
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{
        CacheScope, ContentBlock, ReadResourceRequest, ReadResourceRequestParams, Resource,
        ResourceContents, ResourceTemplate, ServerResult,
    },
};

use crate::{
    exchange::Caller,
    lists::{Listed, Page, Place, Upstreams, bad_cursor, unless_all_failed},
    protocol,
    reading::Provenance,
    sessions::Sessions,
    upstream::Upstream,
};

const MOST_LINKS: usize = 10_000;

/// Which server has which resources. Addresses are never rewritten, since results refer to them.
pub struct Resources {
    upstreams: Upstreams,
    sessions: Arc<Sessions>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    listed: HashMap<String, Arc<Upstream>>,
    /// The fixed start of each template, in the servers' order.
    templates: Vec<(String, Arc<Upstream>)>,
    /// Resources that only a tool's result has named.
    linked: HashMap<String, Arc<Upstream>>,
}

impl Resources {
    pub fn new(upstreams: Upstreams, sessions: Arc<Sessions>) -> Self {
        Self { upstreams, sessions, known: Mutex::default() }
    }

    pub fn note_links(&self, upstream: &Arc<Upstream>, content: &[ContentBlock]) {
        for block in content {
            if let ContentBlock::ResourceLink(link) = block {
                let linked = &mut self.known.lock().linked;
                if linked.len() >= MOST_LINKS {
                    linked.clear();
                }
                linked.entry(link.uri.clone()).or_insert_with(|| upstream.clone());
            }
        }
    }

    fn declared(&self, uri: &str) -> Option<Arc<Upstream>> {
        let known = self.known.lock();
        let fitting = known.templates.iter().rev().filter(|(start, _)| uri.starts_with(start));
        let closest = || fitting.max_by_key(|(start, _)| start.len()).map(|(_, owner)| owner);
        known.listed.get(uri).or_else(closest).cloned()
    }

    /// The next page of each server that has one. The proxy's cursor is theirs, by name, as JSON.
    pub async fn merged<T: Listed>(&self, cursor: Option<&str>) -> Result<Page<T>, ErrorData> {
        let cursors: Option<BTreeMap<String, Place>> =
            cursor.map(serde_json::from_str).transpose().map_err(|_| bad_cursor())?;
        let going_on = self.upstreams.iter().filter_map(|upstream| match &cursors {
            Some(cursors) => Some((upstream, Some(cursors.get(upstream.name())?.clone()))),
            None => Some((upstream, None)),
        });
        let (upstreams, pages): (Vec<_>, Vec<_>) = going_on
            .map(|(upstream, cursor)| (upstream, self.upstreams.page::<T>(upstream, cursor)))
            .unzip();
        let pages = join_all(pages).await;
        unless_all_failed(&pages)?;
        let (mut all, mut next) = (Vec::new(), BTreeMap::new());
        for (upstream, page) in upstreams.into_iter().zip(pages) {
            let (items, cursor) = page.unwrap_or_default();
            all.extend(items);
            next.extend(cursor.map(|cursor| (upstream.name(), cursor)));
        }
        Ok((all, (!next.is_empty()).then(|| serde_json::json!(next).to_string())))
    }

    /// The first server that lists a resource; else the one whose template fits best; else the one
    /// that linked to it.
    pub async fn owner(&self, uri: &str) -> Result<Arc<Upstream>, ErrorData> {
        let may_have = |upstream: &&Arc<Upstream>| {
            upstream.current().is_none_or(|link| link.can().resources.is_some())
        };
        if let [only] = self.upstreams.iter().filter(may_have).collect::<Vec<_>>().as_slice() {
            return Ok(Arc::clone(only));
        }
        if self.declared(uri).is_none() {
            self.refresh_owners().await;
        }
        let linked = || self.known.lock().linked.get(uri).cloned();
        self.declared(uri).or_else(linked).ok_or_else(|| {
            ErrorData::resource_not_found(format!("no server has {}", quoted(uri)), None)
        })
    }

    async fn refresh_owners(&self) {
        let lists = self.upstreams.iter().map(|upstream| async move {
            tokio::join!(
                self.upstreams.whole::<Resource>(upstream),
                self.upstreams.whole::<ResourceTemplate>(upstream)
            )
        });
        let (mut listed, mut templates) = (HashMap::new(), Vec::new());
        for (upstream, (resources, patterns)) in self.upstreams.iter().zip(join_all(lists).await) {
            for (_, resource) in resources.unwrap_or_default() {
                listed.entry(resource.uri).or_insert_with(|| upstream.clone());
            }
            for (_, template) in patterns.unwrap_or_default() {
                let start = template.uri_template.split('{').next().unwrap_or_default();
                templates.push((start.to_owned(), upstream.clone()));
            }
        }
        let mut known = self.known.lock();
        (known.listed, known.templates) = (listed, templates);
    }

    pub async fn read_resource(
        self: Arc<Self>,
        params: ReadResourceRequestParams,
        caller: Caller,
    ) -> Result<ServerResult, ErrorData> {
        let upstream = self.owner(&params.uri).await?;
        let source = format!("mcp:{}/resource/{}", upstream.name(), params.uri);
        let link = upstream.link().await?;
        let result = upstream.request(&link, ReadResourceRequest::new(params), Some(&caller)).await;
        let ServerResult::ReadResourceResult(mut read) = result? else {
            return Err(link.unexpected().into());
        };
        // Not the addresses, which the model may have chosen.
        let texts = read.contents.iter().filter_map(|contents| match contents {
            ResourceContents::TextResourceContents { text, .. } => Some(text.as_str()),
            _ => None,
        });
        let text = texts.collect::<Vec<_>>().join("\n");
        let observed = self.sessions.observe(&caller.conversation, source.clone(), text).await;
        let authority = observed.map_err(protocol::rpc_error)?;
        Provenance { authority, source, server: Some(upstream.name().into()) }
            .stamp(&mut read.meta);
        // A copy from the client's cache would reach another conversation unobserved.
        (read.ttl_ms, read.cache_scope) = (Some(0), Some(CacheScope::Private));
        Ok(read.into())
    }
}
