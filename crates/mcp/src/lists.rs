//! Listing what the servers offer, page by page, and naming what two of them offer.

use std::{ops::Deref, sync::Arc, time::Duration};

use rmcp::{
    ErrorData,
    model::{
        ClientRequest, ErrorCode, ListPromptsRequest, ListResourceTemplatesRequest,
        ListResourcesRequest, ListToolsRequest, PaginatedRequestParams, Prompt, Resource,
        ResourceTemplate, ServerCapabilities, ServerResult, Tool,
    },
};

use crate::{
    process,
    protocol::PATIENCE,
    upstream::{Failure, Upstream},
};

/// A server whose list goes on past either of these is taken to be in a loop.
const MOST_PAGES: usize = 1000;
const MOST_ITEMS: usize = 100_000;

/// Some items, and the cursor for more.
pub type Page<T> = (Vec<T>, Option<String>);

pub trait Listed: Sized {
    fn is_offered(by: &ServerCapabilities) -> bool;
    fn request(params: PaginatedRequestParams) -> ClientRequest;
    fn page(result: ServerResult) -> Option<Page<Self>>;
}

macro_rules! listed {
    ($($item:ident: $capability:ident, $request:ident, $result:ident.$field:ident;)*) => {$(
        impl Listed for $item {
            fn is_offered(by: &ServerCapabilities) -> bool {
                by.$capability.is_some()
            }

            fn request(params: PaginatedRequestParams) -> ClientRequest {
                $request::with_param(params).into()
            }

            fn page(result: ServerResult) -> Option<Page<Self>> {
                let ServerResult::$result(page) = result else { return None };
                Some((page.$field, page.next_cursor.filter(|cursor| !cursor.is_empty())))
            }
        }
    )*};
}

listed! {
    Tool: tools, ListToolsRequest, ListToolsResult.tools;
    Prompt: prompts, ListPromptsRequest, ListPromptsResult.prompts;
    Resource: resources, ListResourcesRequest, ListResourcesResult.resources;
    ResourceTemplate: resources, ListResourceTemplatesRequest, ListResourceTemplatesResult.resource_templates;
}

/// The servers, in the order in which they claim names.
#[derive(Clone)]
pub struct Upstreams(pub Arc<[Arc<Upstream>]>);

impl Deref for Upstreams {
    type Target = [Arc<Upstream>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Upstreams {
    /// How long a list waits for one server. With only one, there is nobody to keep waiting.
    pub fn patience(&self) -> Duration {
        if self.len() > 1 { PATIENCE } else { Duration::from_hours(24) }
    }

    /// One page of one server's list. A slow server is left out, so that the others can be used.
    pub async fn page<T: Listed>(
        &self,
        upstream: &Arc<Upstream>,
        cursor: Option<String>,
    ) -> Result<Page<T>, Failure> {
        let patience = self.patience();
        let link = upstream.link_within(patience).await.inspect_err(|_| upstream.miss())?;
        if !T::is_offered(link.can()) {
            return Ok(Page::default());
        }
        let request = T::request(PaginatedRequestParams::default().with_cursor(cursor));
        match upstream.request_within(&link, request, None, patience).await {
            Ok(result) => T::page(result).ok_or_else(|| link.unexpected()),
            Err(Failure::Refused(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                Ok(Page::default())
            }
            Err(failure) => Err(failure),
        }
        .inspect_err(|failure| process::log(format_args!("a list is incomplete: {failure}")))
    }

    /// The whole of one server's list, each item with the number of its page.
    pub async fn whole<T: Listed>(
        &self,
        upstream: &Arc<Upstream>,
    ) -> Result<Vec<(usize, T)>, Failure> {
        let (mut all, mut cursor) = (Vec::new(), None);
        for number in 0..MOST_PAGES {
            let (items, next) = self.page(upstream, cursor).await?;
            all.extend(items.into_iter().map(|item| (number, item)));
            match next {
                None => return Ok(all),
                Some(_) if all.len() > MOST_ITEMS => break,
                next => cursor = next,
            }
        }
        let limits = format!("lists more than {MOST_PAGES} pages or {MOST_ITEMS} items");
        Err(Failure::of(upstream.name(), limits))
    }

    /// Whether a server may offer something under this name, if no other does. It may not take a name
    /// that the proxy could give to what any server offers.
    pub fn is_free(&self, name: &str) -> bool {
        (name.split_once("__"))
            .is_none_or(|(server, _)| self.iter().all(|known| known.name() != server))
    }
}

pub fn qualified(server: &str, name: &str) -> String {
    format!("{server}__{name}")
}

/// The error, if every server gave one. Otherwise the client is better served by what there is.
pub fn unless_all_failed<T>(results: &[Result<T, Failure>]) -> Result<(), ErrorData> {
    match results.first() {
        Some(Err(failure)) if results.iter().all(Result::is_err) => Err(failure.clone().into()),
        _ => Ok(()),
    }
}

pub fn bad_cursor() -> ErrorData {
    ErrorData::invalid_params("the cursor is not one that the proxy gave", None)
}

/// The page that a cursor names, of a list that was fetched whole: that page of each server's.
pub fn numbered<'a, T: Clone + 'a>(
    all: impl Iterator<Item = (usize, &'a T)>,
    cursor: Option<&str>,
) -> Result<Page<T>, ErrorData> {
    let number = cursor.map_or(Ok(0), str::parse::<usize>).map_err(|_| bad_cursor())?;
    let (mut items, mut next) = (Vec::new(), None);
    for (page, item) in all {
        if page == number {
            items.push(item.clone());
        } else if page > number {
            next = Some(next.map_or(page, |next: usize| next.min(page)));
        }
    }
    Ok((items, next.map(|next| next.to_string())))
}
