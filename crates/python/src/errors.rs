//! Errors as the exceptions of `memwarden.errors`.

use std::fmt::Display;

use memwarden::{Error, ErrorCode};
use pyo3::prelude::*;

/// The exception for a code.
pub fn exception(code: &str, message: impl Display) -> PyErr {
    Python::attach(|py| {
        let made = py
            .import("memwarden.errors")
            .and_then(|errors| errors.call_method1("for_code", (code, message.to_string())));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// The exception for one of the firewall's errors.
pub fn raise(error: Error) -> PyErr {
    let code = serde_json::to_value(error.code()).unwrap_or_default();
    exception(code.as_str().unwrap_or("store"), error)
}

/// An error for input that is not well formed.
pub fn malformed(message: impl Display) -> Error {
    Error::new(ErrorCode::Malformed, message.to_string())
}
