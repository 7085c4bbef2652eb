//! Python functions as the host's embedder and summariser.

use std::cell::Cell;

use memwarden::{CallbackError, Error};
use pyo3::{exceptions::PyException, prelude::*};
use serde::de::DeserializeOwned;

use crate::{encode::to_rust, errors::raise};

thread_local! {
    /// What a callback last raised on this thread. The firewall's own error keeps only its text.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// A function that takes a list of texts.
pub fn over_texts<T: DeserializeOwned>(
    function: Py<PyAny>,
) -> impl Fn(&[&str]) -> Result<T, CallbackError> + Send + Sync + 'static {
    move |texts| {
        let answer = Python::try_attach(|py| {
            let answer = function.bind(py).call1((texts,)).and_then(|answer| to_rust(&answer));
            answer.map_err(|error| {
                let message = error.to_string();
                RAISED.set(Some(error));
                message
            })
        });
        Ok(answer.ok_or("Python is shutting down")??)
    }
}

/// Does work without the GIL. A callback's exception becomes the cause of the error that it led to,
/// unless it is one like `KeyboardInterrupt`, which goes on as it is.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    match (py.detach(work), RAISED.take()) {
        (_, Some(raised)) if !raised.is_instance_of::<PyException>(py) => Err(raised),
        (Ok(answer), _) => Ok(answer),
        (Err(error), cause) => {
            let error = raise(error);
            error.set_cause(py, cause);
            Err(error)
        }
    }
}
