//! The console's files. They hold no data, so they need no token.

use std::{collections::BTreeMap, sync::LazyLock};

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use memwarden::ReasonCode;
use serde_json::json;

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! files {
    ($($name:literal: $kind:expr,)*) => {
        [$((concat!("/console/", $name), $kind, include_str!(concat!("../console/", $name))),)*]
    };
}

/// Each reason in plain words; and from each character that can be taken for ASCII to that ASCII, by
/// Unicode's table of confusables.
static VOCABULARY: LazyLock<String> = LazyLock::new(|| {
    let resembles = |c: char| {
        let skeleton: String = unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).collect();
        skeleton.bytes().all(|byte| byte.is_ascii_graphic()).then_some((c, skeleton))
    };
    let lookalikes: BTreeMap<_, _> = ('\u{80}'..='\u{1ffff}').filter_map(resembles).collect();
    let reasons: BTreeMap<_, _> =
        ReasonCode::EVERY.iter().map(|code| (code.as_str(), code.meaning())).collect();
    json!({"reasons": reasons, "lookalikes": lookalikes}).to_string()
});

pub(crate) fn router() -> Router {
    let files = files! {
        "account.js": SCRIPT,
        "api.js": SCRIPT,
        "audit.js": SCRIPT,
        "call.js": SCRIPT,
        "charts.js": SCRIPT,
        "checklist.js": SCRIPT,
        "console.css": "text/css; charset=utf-8",
        "dom.js": SCRIPT,
        "graph.js": SCRIPT,
        "icon.svg": "image/svg+xml",
        "listing.js": SCRIPT,
        "main.js": SCRIPT,
        "memories.js": SCRIPT,
        "memory.js": SCRIPT,
        "offers.js": SCRIPT,
        "path.js": SCRIPT,
        "place.js": SCRIPT,
        "press.js": SCRIPT,
        "question.js": SCRIPT,
        "questions.js": SCRIPT,
        "revoke.js": SCRIPT,
        "standing.js": SCRIPT,
        "task.js": SCRIPT,
        "text.js": SCRIPT,
        "why.js": SCRIPT,
        "withdrawals.js": SCRIPT,
    };
    let page = ("/", "text/html; charset=utf-8", include_str!("../console/index.html"));
    let vocabulary = async || {
        let table = tokio::task::spawn_blocking(|| VOCABULARY.as_str()).await;
        ([(CONTENT_TYPE, "application/json")], table.unwrap_or_default())
    };
    let router = Router::new().route("/console/vocabulary.json", get(vocabulary));
    files.into_iter().chain([page]).fold(router, |router, (path, kind, text)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
    })
}
