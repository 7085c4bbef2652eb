//! Reads that were refused before the firewall saw them.
//!
//! A bad read lowers the floor before it is answered. One that was turned away for lack of capacity is
//! deferred, since a write is just what there is no room for, and since the host is told to try again.

use std::{collections::BTreeSet, sync::Arc};

use axum::http::StatusCode;
use memwarden::trace::RefusedRead;

use crate::{app::App, auth::Caller, lanes::Kind, problem::Problem, tokens::Role};

/// Deals with the reads in a request that is refused with `problem`. `body` is the request, if it came whole.
pub(super) async fn lower(
    app: &Arc<App>,
    caller: &Arc<Caller>,
    mut reads: BTreeSet<RefusedRead>,
    problem: &Problem,
    body: Option<&[u8]>,
) -> Result<(), Problem> {
    // A host may have sent another role's token by mistake, but an agent's is in a sandbox.
    reads.retain(|read| {
        caller.role != Role::Agent || caller.session.as_ref() == Some(&read.session)
    });
    if reads.is_empty() || problem.status == StatusCode::UNAUTHORIZED {
        return Ok(());
    }
    app.metrics.refused_reads(reads.len());
    let refusals = app.warden.refusals(caller.tenant.as_ref());
    if problem.is_passing() {
        refusals.defer(&reads, body);
        return Ok(());
    }
    let (kind, all) = (if reads.len() > 16 { Kind::Bulk } else { Kind::Events }, reads.clone());
    let lowered = app.work(kind, caller, move |app, caller| {
        let refusals = app.warden.refusals(caller.tenant.as_ref());
        Ok(all.iter().try_for_each(|read| refusals.record(read))?)
    });
    match lowered.await {
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => return Err(problem),
        Err(_) => refusals.defer(&reads, None),
        Ok(()) => {}
    }
    Ok(())
}
