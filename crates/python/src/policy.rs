//! `memwarden.Policy`.

use std::{path::PathBuf, sync::Arc};

use pyo3::prelude::*;

use crate::errors::exception;

/// A checked policy.
#[pyclass(frozen, module = "memwarden")]
pub struct Policy(pub Arc<memwarden::Policy>);

#[pymethods]
impl Policy {
    /// Reads a policy file, or raises `PolicyError`.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let policy = py.detach(|| memwarden_cli::load_policy(&path));
        Ok(Self(policy.map_err(|error| exception("policy", format_args!("{error:#}")))?.into()))
    }

    /// Reads a policy from its text, or raises `PolicyError`.
    #[staticmethod]
    fn parse(py: Python<'_>, text: &str) -> PyResult<Self> {
        let policy = py.detach(|| memwarden::Policy::parse(text));
        Ok(Self(policy.map_err(|error| exception("policy", error))?.into()))
    }

    /// The hash by which audit records name it.
    #[getter]
    fn hash(&self) -> &str {
        self.0.hash()
    }

    fn __repr__(&self) -> String {
        format!("<Policy {}>", self.0.hash())
    }
}
