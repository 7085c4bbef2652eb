//! The server itself: health, identity, metrics, its description and its policy.

use std::sync::Arc;

use axum::{
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::input::Nothing;
use crate::{
    app::App,
    auth::Caller,
    lanes::Kind,
    problem::{self, Problem},
};

pub async fn health() -> Result<Response, Problem> {
    problem::json(&json!({"status": "ok"}))
}

pub async fn readiness(app: Arc<App>) -> Result<Response, Problem> {
    if app.is_stopping() {
        let detail = "the server is stopping";
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail));
    }
    app.check_store().await?;
    health().await
}

pub fn me(app: &App, caller: &Caller, _: Nothing) -> Result<Value, Problem> {
    let policy = app.warden.policy();
    let (standing, approval) = (policy.lifetimes.standing, policy.lifetimes.approval);
    Ok(json!({
        "id": caller.token.id,
        "role": caller.role,
        "user": caller.user,
        "tenant": caller.tenant,
        "session": caller.session,
        "curator": caller.user.as_ref().is_some_and(|user| policy.is_curator(user)),
        "expires": caller.token.expires,
        "call": caller.link.as_ref().map(|link| &link.call),
        "lifetimes": {"standing": standing.as_secs(), "folder": approval.min(standing).as_secs()},
        "mode": policy.mode(),
        "policy": policy.hash(),
    }))
}

pub fn tenants(app: &App, caller: &Caller, _: Nothing) -> Result<Value, Problem> {
    let mut all = app.warden.tenants(caller.confined_to(&app.warden))?;
    all.retain(|tenant| caller.tenant.as_ref().is_none_or(|own| own == tenant));
    Ok(json!({"tenants": all}))
}

pub fn reload(app: &App, caller: &Caller, _: Nothing) -> Result<Value, Problem> {
    caller.spans_tenants()?;
    Ok(json!({"policy": app.reload()?}))
}

pub async fn metrics(app: Arc<App>, caller: Arc<Caller>, _: Request) -> Result<Response, Problem> {
    const TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    app.work(Kind::Admission, &caller, |_, caller| caller.spans_tenants()).await?;
    // The process's own figures matter most when the store fails or the server is full.
    let _ = app.blocking(Kind::Counts, |app, _| Ok(app.metrics.count(&app.warden)?)).await;
    Ok(([(header::CONTENT_TYPE, TYPE)], app.metrics.render()).into_response())
}

pub fn openapi(_: &App, _: &Caller, _: Nothing) -> Result<Value, Problem> {
    serde_saphyr::from_str(include_str!("../../openapi.yaml")).map_err(|_| Problem::internal())
}
