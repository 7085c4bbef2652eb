//! Listing what the servers offer, page by page, and naming what two of them offer.

use std::{collections::BTreeSet, ops::Deref, sync::Arc, time::Duration};

use rmcp::{
    ErrorData,
    model::{
        ClientRequest, ErrorCode, ListPromptsRequest, ListResourceTemplatesRequest,
        ListResourcesRequest, ListToolsRequest, PaginatedRequestParams, Prompt, Resource,
        ResourceTemplate, ServerCapabilities, ServerResult, Tool,
    },
};
use serde::{Deserialize, Serialize};

use crate::{
    process,
    protocol::PATIENCE,
    upstream::{Failure, Upstream},
};

/// A server whose list goes on past either of these is taken to be in a loop.
const MOST_PAGES: usize = 1000;
const MOST_ITEMS: usize = 100_000;

/// Some items, and the cursor for more.
pub type Page<T, Cursor = String> = (Vec<T>, Option<Cursor>);

/// Where a server's list goes on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    cursor: String,
    /// What its first page held.
    first: String,
}

/// The same for the same items, in any order.
fn digest<T: Listed>(items: &[T]) -> String {
    let keys: BTreeSet<_> = items.iter().map(T::key).collect();
    format!(
        "{:.16}",
        blake3::hash(serde_json::json!(keys).to_string().as_bytes()).to_hex().as_str()
    )
}

pub trait Listed: Sized {
    fn key(&self) -> &str;
    fn is_offered(by: &ServerCapabilities) -> bool;
    fn request(params: PaginatedRequestParams) -> ClientRequest;
    fn page(result: ServerResult) -> Option<Page<Self>>;
}

macro_rules! listed {
    ($($item:ident.$key:ident: $capability:ident, $request:ident, $result:ident.$field:ident;)*) => {$(
        impl Listed for $item {
            fn key(&self) -> &str {
                &self.$key
            }

            fn is_offered(by: &ServerCapabilities) -> bool {
                by.$capability.is_some()
            }

            fn request(params: PaginatedRequestParams) -> ClientRequest {
                $request::with_param(params).into()
            }

            fn page(result: ServerResult) -> Option<Page<Self>> {
                let ServerResult::$result(page) = result else { return None };
                Some((page.$field, page.next_cursor))
            }
        }
    )*};
}

listed! {
    Tool.name: tools, ListToolsRequest, ListToolsResult.tools;
    Prompt.name: prompts, ListPromptsRequest, ListPromptsResult.prompts;
    Resource.uri: resources, ListResourcesRequest, ListResourcesResult.resources;
    ResourceTemplate.uri_template: resources, ListResourceTemplatesRequest, ListResourceTemplatesResult.resource_templates;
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
        place: Option<Place>,
    ) -> Result<Page<T, Place>, Failure> {
        let patience = self.patience();
        let link = upstream.link_within(patience).await.inspect_err(|_| upstream.miss())?;
        if !T::is_offered(link.can()) {
            return Ok(Page::default());
        }
        // An empty cursor is a cursor. But some servers mean the end by it, and when they are sent it
        // they refuse it, start again, or give nothing for ever.
        let may_be_past = place.as_ref().is_some_and(|place| place.cursor.is_empty());
        let (cursor, first) = place.map(|place| (place.cursor, place.first)).unzip();
        let request = T::request(PaginatedRequestParams::default().with_cursor(cursor));
        let (items, next) = match upstream.request_within(&link, request, None, patience).await {
            Ok(result) => T::page(result).ok_or_else(|| link.unexpected()),
            Err(Failure::Refused(error))
                if may_be_past || error.code == ErrorCode::METHOD_NOT_FOUND =>
            {
                Ok(Page::default())
            }
            Err(failure) => Err(failure),
        }
        .inspect_err(|failure| process::log(format_args!("a list is incomplete: {failure}")))?;
        let is_stuck = items.is_empty() && next.as_deref() == Some("");
        if may_be_past && (is_stuck || first == Some(digest(&items))) {
            return Ok(Page::default());
        }
        let next =
            next.map(|cursor| Place { cursor, first: first.unwrap_or_else(|| digest(&items)) });
        Ok((items, next))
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
