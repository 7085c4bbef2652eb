//! The firewall in this process. It works without the GIL.

use std::{path::PathBuf, process, time::Duration};

use memwarden::{
    Embedder, Error, ErrorCode, Result, Summariser, Warden,
    host::Thread,
    trace::{Action, Line},
};
use pyo3::prelude::*;

use crate::{
    callbacks::{detached, over_texts},
    encode::{to_json, to_rust, transcript},
    errors::{malformed, raise},
    operations::{self, json},
    policy::Policy,
};

/// A policy and a store.
#[pyclass(frozen, module = "memwarden._native")]
pub struct Engine {
    warden: Warden,
    /// The process that opened the store, if it is not in memory.
    opener: Option<u32>,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(
        py: Python<'_>,
        policy: &Policy,
        db: Option<PathBuf>,
        key_file: Option<PathBuf>,
        embedder: Option<(String, Py<PyAny>)>,
    ) -> PyResult<Self> {
        let opener = db.is_some().then(process::id);
        let mut builder = Warden::builder(policy.0.clone());
        if let Some(db) = db {
            builder = builder.db(db);
        }
        if let Some(key_file) = key_file {
            if opener.is_none() {
                return Err(raise(malformed("`key_file` is the key of a store: give `db` too")));
            }
            builder = builder.key_file(key_file);
        }
        if let Some((model, embed)) = embedder {
            builder = builder.embedder(Embedder::new(&model, over_texts(embed)));
        }
        Ok(Self { warden: py.detach(|| builder.build()).map_err(raise)?, opener })
    }

    /// Answers an event of a trace, in JSON.
    fn event(&self, event: &Bound<'_, PyAny>) -> PyResult<String> {
        let warden = self.warden()?;
        let policy = warden.policy();
        let line = to_json(event, policy.limits().event_bytes)?;
        let answer = || -> Result<String> {
            match Line::parse(&line, policy.limits()) {
                Ok(Line { action: Action::Wait(_), .. }) if self.opener.is_some() => {
                    Err(malformed("`wait` moves the clock, so it is only for a store in memory"))
                }
                Ok(line) => json(warden.answer(line)?),
                Err(bad) => {
                    // A floor that cannot be lowered now is lowered before the session's next event.
                    let _ = warden.refuse(&bad);
                    Err(bad.error)
                }
            }
        };
        detached(event.py(), answer)
    }

    /// Takes one step of a thread, and answers in JSON.
    fn step(&self, op: &str, fields: &Bound<'_, PyAny>) -> PyResult<String> {
        let (warden, request) = (self.warden()?, transcript(fields)?);
        detached(fields.py(), || {
            let (thread, fields) = Thread::of_request(&request, warden.policy().limits())?;
            json(warden.host(thread).step(op, fields)?)
        })
    }

    /// Answers one of an operator's requests, in JSON.
    fn operate(&self, name: &str, fields: &Bound<'_, PyAny>) -> PyResult<String> {
        let (warden, request) = (self.warden()?, to_rust(fields)?);
        detached(fields.py(), || operations::answer(warden, name, request))
    }

    /// Has `summarise` merge a user's memories, and tells in JSON what became of them.
    fn consolidate(
        &self,
        fields: &Bound<'_, PyAny>,
        summarise: Py<PyAny>,
        seconds: f64,
    ) -> PyResult<String> {
        let (warden, request) = (self.warden()?, to_rust(fields)?);
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        let timeout =
            timeout.ok_or_else(|| raise(malformed("`timeout` is a number of seconds above 0")))?;
        let summariser = Summariser::new(over_texts(summarise)).timeout(timeout);
        detached(fields.py(), || operations::consolidate(warden, request, &summariser))
    }

    /// Puts another policy in force.
    fn set_policy(&self, policy: &Policy) {
        self.warden.set_policy(policy.0.clone());
    }
}

impl Engine {
    /// A fork has the store's connections and locks, but not the threads that serve them.
    fn is_forked(&self) -> bool {
        self.opener.is_some_and(|opener| opener != process::id())
    }

    fn warden(&self) -> PyResult<&Warden> {
        if self.is_forked() {
            let cause = "this Warden was made before the process forked; make one in each worker";
            return Err(raise(Error::new(ErrorCode::Store, cause)));
        }
        Ok(&self.warden)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if self.is_forked() {
            // Closing the store would wait for those threads, and touch the parent's files.
            std::mem::forget(self.warden.clone());
        }
    }
}
