//! Reads that were refused before the firewall saw them. Their sessions' floors must drop.
//!
//! A bad read lowers the floor before it is answered. One that was turned away for lack of capacity
//! is only noted, since a write is just what there is no room for, and since the host is told to try
//! again: if the same request comes next, nothing is lost. Otherwise the floor drops before that
//! session's next event, or after a few seconds.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use aws_lc_rs::digest::{SHA256, digest};
use axum::http::StatusCode;
use memwarden::SessionId;
use parking_lot::Mutex;

use crate::{Grant, Role, app::App, auth::Caller, lanes::Kind, problem::Problem};

/// How long a host has to send a request again.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Debts(Mutex<HashMap<SessionId, Vec<Debt>>>);

#[derive(Clone, PartialEq)]
struct Debt {
    /// Whose request it was. Whether that reaches the session is checked when the floor is lowered.
    grant: Grant,
    /// The hash of the request that makes up for it, if one can.
    request: Option<Vec<u8>>,
    since: Instant,
}

/// The debts that a request makes up for.
pub(crate) struct Owed(Vec<(SessionId, Debt)>);

fn hash(body: &[u8]) -> Vec<u8> {
    digest(&SHA256, body).as_ref().to_vec()
}

/// Deals with the sessions that read something in a request that is refused with `problem`.
pub(super) async fn incur(
    app: &Arc<App>,
    caller: &Arc<Caller>,
    mut readers: BTreeSet<SessionId>,
    problem: &Problem,
    body: Option<&[u8]>,
) -> Result<(), Problem> {
    readers.retain(|session| match caller.role {
        Role::Host => session.check().is_ok(),
        _ => caller.session.as_ref() == Some(session),
    });
    if readers.is_empty() {
        return Ok(());
    }
    if problem.is_passing() {
        app.debts.note(caller, &readers, body.map(hash));
        return Ok(());
    }
    let kind = if readers.len() > 16 { Kind::Bulk } else { Kind::Events };
    let sessions = readers.clone();
    let lowered = app.work(kind, caller, move |app, caller| {
        Ok(sessions.iter().try_for_each(|session| lower(app, caller, session))?)
    });
    match lowered.await {
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => return Err(problem),
        Err(_) => app.debts.note(caller, &readers, None),
        Ok(()) => {}
    }
    Ok(())
}

fn lower(app: &App, grant: &Grant, session: &SessionId) -> memwarden::Result<()> {
    match grant.reach(&app.warden, session).and_then(|()| app.warden.refuse_read(session)) {
        Err(error) if error.is_fault() => return Err(error),
        Err(_) => {}
        Ok(()) => app.metrics.refused_read(),
    }
    Ok(())
}

impl Debts {
    fn note(&self, grant: &Grant, sessions: &BTreeSet<SessionId>, request: Option<Vec<u8>>) {
        let mut all = self.0.lock();
        for session in sessions {
            let debts = all.entry(session.clone()).or_default();
            match debts.iter_mut().find(|debt| debt.grant == *grant) {
                Some(debt) if debt.request == request => {}
                Some(debt) => debt.request = None,
                None => debts.push(Debt {
                    grant: grant.clone(),
                    request: request.clone(),
                    since: Instant::now(),
                }),
            }
        }
    }

    /// Lowers the floors for these sessions' debts, before the request `body` is applied to them. It
    /// gives those that the request makes up for. They stand until it is [`Debts::paid`], so that a call
    /// that overtakes it finds them.
    pub fn settle<'s>(
        &self,
        app: &App,
        grant: &Grant,
        sessions: impl Iterator<Item = &'s SessionId>,
        body: &[u8],
    ) -> memwarden::Result<Owed> {
        let (mut request, mut owed) = (None, Vec::new());
        for session in sessions.collect::<BTreeSet<_>>() {
            let debts = self.0.lock().get(session).cloned();
            for debt in debts.unwrap_or_default() {
                let request = request.get_or_insert_with(|| hash(body));
                if debt.grant == *grant && debt.request.as_ref() == Some(request) {
                    owed.push((session.clone(), debt));
                } else {
                    lower(app, &debt.grant, session)?;
                    self.clear(session, &debt);
                }
            }
        }
        Ok(Owed(owed))
    }

    /// The request has been applied.
    pub fn paid(&self, Owed(owed): Owed) {
        owed.iter().for_each(|(session, debt)| self.clear(session, debt));
    }

    /// Lowers the floors for debts that are at least this old.
    pub fn collect(&self, app: &App, age: Duration) {
        let all = self.0.lock();
        let each =
            all.iter().flat_map(|(session, debts)| debts.iter().map(move |debt| (session, debt)));
        let due = each.filter(|(_, debt)| debt.since.elapsed() >= age);
        let due: Vec<_> = due.map(|(session, debt)| (session.clone(), debt.clone())).collect();
        drop(all);
        for (session, debt) in due {
            if let Err(error) = lower(app, &debt.grant, &session) {
                return tracing::error!(%error, "cannot record a refused read");
            }
            self.clear(&session, &debt);
        }
    }

    /// Only once the floor is down, so that no event can slip in between.
    fn clear(&self, session: &SessionId, debt: &Debt) {
        let mut all = self.0.lock();
        let Some(debts) = all.get_mut(session) else { return };
        debts.retain(|other| other != debt);
        if debts.is_empty() {
            all.remove(session);
        }
    }
}

pub(crate) async fn collect_debts(app: Arc<App>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let app = app.clone();
        let _ = tokio::task::spawn_blocking(move || app.debts.collect(&app, GRACE)).await;
    }
}
