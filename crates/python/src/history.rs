//! Telling whether a prompt only adds to the one before, without converting its messages again.
//!
//! A host may edit an earlier message in place, so identity is not enough. Each message is kept as the
//! walk of its containers, down to the values that cannot change.

use pyo3::{
    intern,
    prelude::*,
    types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple},
};

/// A message that nests deeper, or has more parts, counts as changed.
const DEEPEST: usize = 32;
const PARTS: usize = 100_000;

enum Part {
    Value(Py<PyAny>),
    /// An object of this type, whose `__dict__` follows.
    Object(Py<PyAny>),
    /// So many keys and values follow.
    Dict(usize),
    List(usize),
    Tuple(usize),
    Unknown,
}

/// The messages of a prompt as they were.
#[pyclass(module = "memwarden._native")]
#[derive(Default)]
pub struct History {
    parts: Vec<Part>,
    messages: usize,
}

#[pymethods]
impl History {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __len__(&self) -> usize {
        self.messages
    }

    /// Whether `messages` starts with those that it has, unchanged.
    fn starts(&self, messages: Vec<Bound<'_, PyAny>>) -> bool {
        let mut parts = self.parts.iter();
        messages
            .get(..self.messages)
            .is_some_and(|known| known.iter().all(|message| is_same(message, &mut parts)))
    }

    /// Takes in the messages that come after those that it has.
    fn extend(&mut self, messages: Vec<Bound<'_, PyAny>>) {
        for message in messages.iter().skip(self.messages) {
            let start = self.parts.len();
            if walk(message, 0, start + PARTS, &mut self.parts).is_none() {
                self.parts.truncate(start);
                self.parts.push(Part::Unknown);
            }
            self.messages += 1;
        }
    }
}

fn walk(value: &Bound<'_, PyAny>, depth: usize, most: usize, parts: &mut Vec<Part>) -> Option<()> {
    (depth < DEEPEST && parts.len() < most).then_some(())?;
    let inner =
        |value: Bound<'_, PyAny>, parts: &mut Vec<Part>| walk(&value, depth + 1, most, parts);
    let is_plain = value.is_none()
        || value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyFloat>();
    if let Ok(dict) = value.cast::<PyDict>() {
        parts.push(Part::Dict(dict.len()));
        // A copy, since a getter runs Python, during which another thread may change the dict.
        dict.copy()
            .ok()?
            .iter()
            .try_for_each(|(key, value)| inner(key, parts).and_then(|()| inner(value, parts)))
    } else if let Ok(list) = value.cast::<PyList>() {
        parts.push(Part::List(list.len()));
        list.iter().try_for_each(|item| inner(item, parts))
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        parts.push(Part::Tuple(tuple.len()));
        tuple.iter().try_for_each(|item| inner(item, parts))
    } else if let Some(fields) = (!is_plain).then(|| fields(value)).flatten() {
        parts.push(Part::Object(value.get_type().into_any().unbind()));
        inner(fields, parts)
    } else {
        // What can be hashed is taken not to change.
        value.hash().ok().map(|_| parts.push(Part::Value(value.clone().unbind())))
    }
}

fn fields<'py>(value: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    value
        .getattr(intern!(value.py(), "__dict__"))
        .ok()
        .filter(|fields| fields.is_instance_of::<PyDict>())
}

fn is_same<'p>(value: &Bound<'_, PyAny>, parts: &mut impl Iterator<Item = &'p Part>) -> bool {
    match parts.next() {
        Some(Part::Value(was)) => {
            let was = was.bind(value.py());
            was.is(value) || (was.get_type().is(value.get_type()) && was.eq(value).unwrap_or(false))
        }
        Some(Part::Object(kind)) => {
            kind.is(value.get_type()) && fields(value).is_some_and(|fields| is_same(&fields, parts))
        }
        Some(Part::Dict(length)) => value.cast::<PyDict>().is_ok_and(|dict| {
            dict.len() == *length
                && dict.iter().all(|(key, value)| is_same(&key, parts) && is_same(&value, parts))
        }),
        Some(Part::List(length)) => value.cast::<PyList>().is_ok_and(|list| {
            list.len() == *length && list.iter().all(|item| is_same(&item, parts))
        }),
        Some(Part::Tuple(length)) => value.cast::<PyTuple>().is_ok_and(|tuple| {
            tuple.len() == *length && tuple.iter().all(|item| is_same(&item, parts))
        }),
        Some(Part::Unknown) | None => false,
    }
}
