//! Prompts: listed under names that do not clash, and observed when fetched.

use std::{collections::HashSet, sync::Arc};

use futures::future::join_all;
use memwarden_core::quoted;
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{GetPromptRequest, GetPromptRequestParams, Prompt, ServerResult},
};

use crate::{
    exchange::Caller,
    lists::{Page, Upstreams, numbered, qualified, unless_all_failed},
    protocol,
    reading::{Provenance, text_of},
    sessions::Sessions,
    upstream::Upstream,
};

pub struct Prompts {
    upstreams: Upstreams,
    sessions: Arc<Sessions>,
    offered: Mutex<Vec<Offered>>,
}

struct Offered {
    upstream: Arc<Upstream>,
    own_name: String,
    page: usize,
    shown: Prompt,
}

impl Prompts {
    pub fn new(upstreams: Upstreams, sessions: Arc<Sessions>) -> Self {
        Self { upstreams, sessions, offered: Mutex::default() }
    }

    pub async fn list(&self, cursor: Option<&str>) -> Result<Page<Prompt>, ErrorData> {
        if cursor.is_none() {
            self.refresh().await?;
        }
        numbered(self.offered.lock().iter().map(|offered| (offered.page, &offered.shown)), cursor)
    }

    async fn refresh(&self) -> Result<(), ErrorData> {
        let lists =
            join_all(self.upstreams.iter().map(|up| self.upstreams.whole::<Prompt>(up))).await;
        unless_all_failed(&lists)?;
        let (mut all, mut taken) = (Vec::new(), HashSet::new());
        for (upstream, list) in self.upstreams.iter().zip(lists) {
            for (page, mut shown) in list.unwrap_or_default() {
                let own_name = shown.name.clone();
                if !self.upstreams.is_free(&own_name) || !taken.insert(own_name.clone()) {
                    shown.name = qualified(upstream.name(), &own_name);
                }
                all.push(Offered { upstream: upstream.clone(), own_name, page, shown });
            }
        }
        *self.offered.lock() = all;
        Ok(())
    }

    /// The server that has a prompt, and its name for it.
    pub async fn owner(&self, name: &str) -> Result<(Arc<Upstream>, String), ErrorData> {
        let find = || {
            let all = self.offered.lock();
            let offered = all.iter().find(|offered| offered.shown.name == name)?;
            Some((offered.upstream.clone(), offered.own_name.clone()))
        };
        if find().is_none() {
            self.refresh().await?;
        }
        find().ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no prompt {}", quoted(name)), None)
        })
    }

    pub async fn get_prompt(
        self: Arc<Self>,
        mut params: GetPromptRequestParams,
        caller: Caller,
    ) -> Result<ServerResult, ErrorData> {
        let (upstream, own_name) = self.owner(&params.name).await?;
        let source = format!("mcp:{}/prompt/{own_name}", upstream.name());
        params.name = own_name;
        let link = upstream.link().await?;
        let result = upstream.request(&link, GetPromptRequest::new(params), Some(&caller)).await?;
        let ServerResult::GetPromptResult(mut prompt) = result else {
            return Err(link.unexpected().into());
        };
        let text = text_of(&prompt.messages);
        let observed = self.sessions.observe(&caller.conversation, source.clone(), text).await;
        let authority = observed.map_err(protocol::rpc_error)?;
        Provenance { authority, source, server: Some(upstream.name().into()) }
            .stamp(&mut prompt.meta);
        Ok(prompt.into())
    }
}
