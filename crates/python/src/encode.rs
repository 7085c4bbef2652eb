//! Python values as JSON. What is not JSON goes through `memwarden._values`, one step at a time.

use memwarden::{Error, ErrorCode};
use pyo3::{
    exceptions::PyException,
    prelude::*,
    types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::errors::{malformed, raise};

/// The bound where no policy is at hand. A few lists that hold each other twice would fill memory.
pub const MOST_BYTES: usize = 128 << 20;

/// Deeper than JSON's parser goes, so that a policy's own limit is the one that is named.
const DEEPEST: usize = 160;

/// Less deep than the host layer reads.
const DEEPEST_STEP: usize = 110;

/// A value as JSON. It stops soon after `most` bytes.
pub fn to_json(value: &Bound<'_, PyAny>, most: usize) -> PyResult<Vec<u8>> {
    let mut encoder = Encoder { json: Vec::with_capacity(256), most, is_lenient: false };
    encoder.value(value, 0)?;
    Ok(encoder.json)
}

/// A step as JSON. A model reads its prompt whatever is in it, so a lone surrogate becomes U+FFFD, and
/// any other value with no form in JSON becomes an object that the host layer cannot read, and names.
pub fn transcript(value: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    let mut encoder =
        Encoder { json: Vec::with_capacity(1024), most: MOST_BYTES, is_lenient: true };
    encoder.value(value, 0)?;
    Ok(encoder.json)
}

/// A value as a type of ours.
pub fn to_rust<T: DeserializeOwned>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    let json = to_json(value, MOST_BYTES)?;
    // By way of a `Value`, whose errors give no line and column of a text that the caller never saw.
    let parsed = serde_json::from_slice(&json).and_then(serde_json::from_value);
    parsed.map_err(|error| raise(malformed(error)))
}

struct Encoder {
    json: Vec<u8>,
    most: usize,
    is_lenient: bool,
}

impl Encoder {
    fn value(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
        let start = self.json.len();
        match self.exactly(value, depth) {
            Err(error)
                if self.is_lenient
                    && self.json.len() <= self.most
                    && error.is_instance_of::<PyException>(value.py()) =>
            {
                self.json.truncate(start);
                self.scalar(
                    &serde_json::json!({ "type": format!("python {}", value.get_type().name()?) }),
                )
            }
            outcome => outcome,
        }
    }

    fn exactly(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
        self.check(depth)?;
        if let Ok(text) = value.cast::<PyString>() {
            self.text(text)
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.object(dict, depth + 1)
        } else if value.is_none() {
            self.scalar(&())
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.scalar(&flag.is_true())
        } else if let Ok(integer) = value.cast_exact::<PyInt>() {
            self.integer(integer)
        } else if let Ok(float) = value.cast::<PyFloat>() {
            match float.value() {
                number if number.is_finite() => self.scalar(&number),
                number => Err(raise(malformed(format_args!("JSON has no number {number}")))),
            }
        } else if let Ok(list) = value.cast::<PyList>() {
            self.array(list.iter(), depth + 1)
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            self.array(tuple.iter(), depth + 1)
        } else {
            self.value(&convert("plain", value)?, depth + 1)
        }
    }

    fn check(&self, depth: usize) -> PyResult<()> {
        let cause = if depth > if self.is_lenient { DEEPEST_STEP } else { DEEPEST } {
            "a value holds itself, or is nested past the limit `event_depth`".into()
        } else if self.json.len() > self.most {
            format!("an event is past the limit `event_bytes` of {} bytes", self.most)
        } else {
            return Ok(());
        };
        Err(raise(Error::new(ErrorCode::Limit, cause)))
    }

    fn scalar(&mut self, value: &(impl Serialize + ?Sized)) -> PyResult<()> {
        serde_json::to_writer(&mut self.json, value).map_err(|error| raise(malformed(error)))
    }

    fn text(&mut self, text: &Bound<'_, PyString>) -> PyResult<()> {
        if self.is_lenient {
            return self.scalar(&text.to_string_lossy());
        }
        let surrogate = |_| raise(malformed("text with a lone surrogate has no form in UTF-8"));
        self.scalar(text.to_str().map_err(surrogate)?)
    }

    fn integer(&mut self, integer: &Bound<'_, PyInt>) -> PyResult<()> {
        if let Ok(small) = integer.extract::<i64>() {
            return self.scalar(&small);
        }
        let too_long = |_| raise(malformed("an integer has more digits than Python will write"));
        self.json.extend(integer.str().map_err(too_long)?.to_str()?.bytes());
        Ok(())
    }

    fn array<'py>(
        &mut self,
        items: impl Iterator<Item = Bound<'py, PyAny>>,
        depth: usize,
    ) -> PyResult<()> {
        self.json.push(b'[');
        for (place, item) in items.enumerate() {
            self.json.extend((place > 0).then_some(b','));
            self.value(&item, depth)?;
        }
        self.json.push(b']');
        Ok(())
    }

    fn object(&mut self, dict: &Bound<'_, PyDict>, depth: usize) -> PyResult<()> {
        self.json.push(b'{');
        // A conversion runs Python, during which another thread may change the dict.
        for (place, (key, value)) in dict.copy()?.iter().enumerate() {
            self.json.extend((place > 0).then_some(b','));
            match key.cast::<PyString>() {
                Ok(key) => self.text(key)?,
                Err(_) => self.text(convert("key", &key)?.cast()?)?,
            }
            self.json.push(b':');
            self.value(&value, depth)?;
        }
        self.json.push(b'}');
        Ok(())
    }
}

fn convert<'py>(function: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    value.py().import("memwarden._values")?.getattr(function)?.call1((value,))
}
