//! The audit log: listing, verifying and exporting it.

use std::{
    io::{self, BufWriter, Write},
    sync::Arc,
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::header,
    response::{IntoResponse, Response},
};
use http_body_util::channel::{Channel, Sender};
use memwarden::{
    AuditFormat, AuditHeads, AuditQuery, AuditRecord, AuditReport, Page, SessionId, TenantId,
    Timestamp, ToolName, UserId,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{runtime::Handle, time::timeout};

use super::input::{self, Given, Limit, Nothing, page_size};
use crate::{app::App, auth::Caller, lanes::Kind, problem::Problem};

/// How long an export waits for its reader to take a piece.
const STALL: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    tenant: Option<TenantId>,
    session: Option<SessionId>,
    user: Option<UserId>,
    op: Option<String>,
    tool: Option<ToolName>,
    outcome: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    newest_first: Option<bool>,
    after: Option<String>,
    limit: Limit,
    format: Option<AuditFormat>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verification {
    tenant: Option<TenantId>,
    heads: Option<AuditHeads>,
}

impl Filter {
    fn within(self, app: &App, caller: &Caller) -> Result<AuditQuery, Problem> {
        Ok(AuditQuery::default()
            .given(caller.known_tenants(&app.warden, self.tenant)?, AuditQuery::tenant)
            .given(self.session, AuditQuery::session)
            .given(self.user, AuditQuery::user)
            .given(self.op, AuditQuery::op)
            .given(self.tool, AuditQuery::tool)
            .given(self.outcome, AuditQuery::outcome)
            .given(self.since, AuditQuery::since)
            .given(self.until, AuditQuery::until)
            .given(self.newest_first, AuditQuery::newest_first)
            .given(self.after, AuditQuery::after)
            .limit(page_size(self.limit)))
    }
}

pub fn list(app: &App, caller: &Caller, asked: Filter) -> Result<Page<AuditRecord>, Problem> {
    if asked.format.is_some() {
        return Err(Problem::invalid("format", "`format` is for /v1/audit/export"));
    }
    Ok(app.warden.audit(&asked.within(app, caller)?)?)
}

pub fn filters(_: &App, _: &Caller, _: Nothing) -> Result<Value, Problem> {
    let listed = |words: &[(&str, &str)]| -> Vec<_> {
        words.iter().map(|(name, meaning)| json!({"name": name, "meaning": meaning})).collect()
    };
    Ok(json!({"ops": listed(AuditRecord::OPS), "outcomes": listed(AuditRecord::OUTCOMES)}))
}

#[derive(Serialize)]
pub struct Verified {
    /// The only tenant that the report is about.
    tenant: Option<TenantId>,
    #[serde(flatten)]
    report: AuditReport,
}

/// Tokens, and the gap that a deleted session leaves, are no tenant's. So whoever reaches the whole store is never
/// told that one tenant is intact while the store is not.
pub fn verify(app: &App, caller: &Caller, asked: Verification) -> Result<Verified, Problem> {
    let named = caller.known_tenants(&app.warden, asked.tenant);
    let check = |tenant: Option<TenantId>| {
        let report = app.warden.verify_audit(tenant.as_ref(), asked.heads.as_ref())?;
        Ok::<_, Problem>(Verified { tenant, report })
    };
    let reached = check(caller.tenant.clone())?;
    // A tenant whose sessions have all been deleted is unknown too.
    if !reached.report.ok && caller.tenant.is_none() {
        return Ok(reached);
    }
    match named? {
        named if named == reached.tenant => Ok(reached),
        named => check(named),
    }
}

/// Streams every record that matches. If that fails half way, the response is cut off without its end.
pub async fn export(
    app: Arc<App>,
    caller: Arc<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    let uri = request.uri().clone();
    let checked = app.work(Kind::Queries, &caller, move |app, caller| {
        let asked: Filter = input::query(&uri)?;
        if asked.after.is_some() || asked.limit.is_some() {
            let field = if asked.after.is_some() { "after" } else { "limit" };
            return Err(Problem::invalid(
                field,
                format!("an export is whole; leave out `{field}`"),
            ));
        }
        let (format, query) = (asked.format, asked.within(app, caller)?);
        // Once the file has begun, a mistyped filter could only cut it off.
        app.warden.audit(&query.clone().limit(1))?;
        Ok((format.unwrap_or(AuditFormat::Jsonl), query))
    });
    let (format, query) = checked.await?;
    let place = app.exports.clone().try_acquire_owned().map_err(|_| app.overloaded("exports"))?;
    let (sender, body) = Channel::new(4);
    let mut pipe = Pipe(sender, Handle::current());
    tokio::task::spawn_blocking(move || {
        let written = app.warden.export_audit(
            &query,
            format,
            &mut BufWriter::with_capacity(64 << 10, &mut pipe),
        );
        drop(place);
        if let Err(error) = written {
            tracing::warn!(%error, "an export was cut off");
            pipe.0.abort(io::Error::other(error));
        }
    });
    let kind =
        if format == AuditFormat::Csv { "text/csv; charset=utf-8" } else { "application/x-ndjson" };
    let file = format!("attachment; filename=\"audit.{format}\"");
    let headers = [(header::CONTENT_TYPE, kind.to_owned()), (header::CONTENT_DISPOSITION, file)];
    Ok((headers, Body::new(body)).into_response())
}

struct Pipe(Sender<Bytes, io::Error>, Handle);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Self(sender, runtime) = self;
        let sent = runtime.block_on(async {
            timeout(STALL, sender.send_data(Bytes::copy_from_slice(bytes))).await
        });
        sent?.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
