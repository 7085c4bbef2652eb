//! `memwarden._native`: the firewall and the command, for the Python package in `python/`.
//!
//! Events arrive as Python values and answers leave as JSON, as they do for the sidecar, so that one
//! typed interface in Python serves both. `python/memwarden/_native.pyi` has the signatures.

mod callbacks;
mod encode;
mod engine;
mod errors;
mod history;
mod operations;
mod policy;

use pyo3::pymodule;

#[pymodule(name = "_native")]
mod native {
    use std::{ffi::OsString, io::Write, time::SystemTime};

    use memwarden::{Decision, Reason, Recollection, Timestamp, render_memories};
    use memwarden_wire::providers::Setting;
    use pyo3::{prelude::*, types::PyBytes};

    use crate::{
        encode::{MOST_BYTES, to_json, to_rust, transcript},
        errors::raise,
    };
    #[pymodule_export]
    use crate::{engine::Engine, history::History, policy::Policy};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// A value as JSON.
    #[pyfunction]
    fn encode<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(value.py(), &to_json(value, MOST_BYTES)?))
    }

    /// A step of a thread as JSON.
    #[pyfunction]
    fn encode_step<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(value.py(), &transcript(value)?))
    }

    /// What to tell the model of a held call.
    #[pyfunction]
    fn notice(decision: &str, tool: &str, reasons: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
        let decision: Decision = decision.parse().map_err(raise)?;
        Ok(memwarden::notice(decision, tool, &to_rust::<Vec<Reason>>(reasons)?))
    }

    /// Recalled memories as a block for a prompt.
    #[pyfunction]
    fn render(memories: &Bound<'_, PyAny>) -> PyResult<String> {
        let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let now = Timestamp::from_millis(millis.try_into().unwrap_or(u64::MAX));
        Ok(render_memories(&to_rust::<Vec<Recollection>>(memories)?, now))
    }

    /// What the host layer reads a request's field as, if it reads it.
    #[pyfunction]
    fn setting(key: &str) -> Option<&'static str> {
        Setting::of(key).map(|setting| match setting {
            Setting::System | Setting::Messages => "prompt",
            Setting::Inner => "inner",
            _ => "other",
        })
    }

    /// Text on one line, with its control and invisible characters spelt out.
    #[pyfunction]
    fn visible(text: &str) -> String {
        memwarden::visible(text).into_owned()
    }

    /// Runs the `memwarden` command, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, args: Vec<OsString>) -> u8 {
        py.detach(|| {
            let status = memwarden_cli::run(args);
            // Rust's runtime would do this on exit, but the process is Python's.
            let _ = std::io::stdout().flush();
            status
        })
    }
}
