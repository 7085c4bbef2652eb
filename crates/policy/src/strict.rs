//! JSON that can be read in only one way, within the policy's limits.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fmt,
    sync::LazyLock,
};

use regex::bytes::Regex;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, value::RawValue};

use crate::{Fields, Limits};
use memwarden_base::{Error, ErrorCode, Result, quoted};
use memwarden_text::Decimal;

/// Parses JSON, refusing duplicate keys and whatever is past a limit. A number with more digits than
/// a float keeps becomes a string of those digits, so that it is never taken for its neighbour.
///
/// # Errors
/// [`ErrorCode::Malformed`] with the column, or [`ErrorCode::Limit`] with the limit's name.
pub fn parse_json(json: &[u8], limits: &Limits) -> Result<Value> {
    limits.check_bytes(json.len())?;
    let state = State {
        limits,
        containers: Cell::new(0),
        scalars: Cell::new(0),
        has_float: Cell::new(false),
        refusal: RefCell::new(None),
    };
    let mut parser = serde_json::Deserializer::from_slice(json);
    let parsed = Strict { state: &state, depth: 0 }
        .deserialize(&mut parser)
        .and_then(|value| parser.end().map(|()| value));
    let mut value =
        parsed.map_err(|error| state.refusal.take().unwrap_or_else(|| malformed(&error)))?;
    static LONG_NUMBER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[:,\[]\s*-?[0-9.]{17}").ok());
    if state.has_float.get() && LONG_NUMBER.as_ref().is_none_or(|long| long.is_match(json)) {
        serde_json::from_slice(json)
            .and_then(|raw| keep_digits(&mut value, raw))
            .map_err(|error| malformed(&error))?;
    }
    Ok(value)
}

fn malformed(error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let line = if error.line() > 1 { format!("line {}, ", error.line()) } else { String::new() };
    Error::new(
        ErrorCode::Malformed,
        format!("not valid JSON: {cause} ({line}column {})", error.column()),
    )
}

fn keep_digits(value: &mut Value, raw: &RawValue) -> serde_json::Result<()> {
    match value {
        Value::Number(number)
            if Decimal::parse(raw.get()).is_some_and(|exact| is_lost(&exact, number)) =>
        {
            *value = raw.get().into();
        }
        Value::Array(items) => {
            let raws: Vec<&RawValue> = serde_json::from_str(raw.get())?;
            items.iter_mut().zip(raws).try_for_each(|(item, raw)| keep_digits(item, raw))?;
        }
        Value::Object(fields) => {
            for (key, raw) in serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get())? {
                fields.get_mut(&key).map_or(Ok(()), |field| keep_digits(field, raw))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Seventeen digits are how many programs print any float; only what goes beyond that was meant exactly.
fn is_lost(exact: &Decimal, read: &serde_json::Number) -> bool {
    let digits = exact
        .as_str()
        .trim_start_matches(['-', '0', '.'])
        .bytes()
        .filter(u8::is_ascii_digit)
        .count();
    *exact != Decimal::of(read) && (digits > 17 || !exact.as_str().contains('.'))
}

struct State<'l> {
    limits: &'l Limits,
    scalars: Cell<usize>,
    containers: Cell<usize>,
    has_float: Cell<bool>,
    /// Our own error, which serde can carry only as text.
    refusal: RefCell<Option<Error>>,
}

#[derive(Clone, Copy)]
struct Strict<'s> {
    state: &'s State<'s>,
    depth: usize,
}

impl Strict<'_> {
    fn check<E: de::Error>(self, result: Result<()>) -> Result<(), E> {
        result.map_err(|error| {
            self.state.refusal.replace(Some(error));
            E::custom("refused")
        })
    }

    fn count<E: de::Error>(self) -> Result<(), E> {
        self.state.scalars.update(|scalars| scalars + 1);
        self.check(self.state.limits.check_scalars(self.state.scalars.get()))
    }

    fn scalar<E: de::Error>(self, value: impl Into<Value>) -> Result<Value, E> {
        self.count().map(|()| value.into())
    }

    fn inside<E: de::Error>(self) -> Result<Self, E> {
        self.state.containers.update(|containers| containers + 1);
        self.check(self.state.limits.check_containers(self.state.containers.get()))?;
        self.check(self.state.limits.check_depth(self.depth + 1))
            .map(|()| Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.scalar(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.state.has_float.set(true);
        self.scalar(value)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let (inside, mut items) = (self.inside()?, Vec::new());
        while let Some(item) = seq.next_element_seed(inside)? {
            items.push(item);
        }
        // An empty list or object takes memory as a scalar does.
        if items.is_empty() { self.scalar(items) } else { Ok(items.into()) }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let (inside, mut fields) = (self.inside()?, Fields::new());
        while let Some(key) = map.next_key::<String>()? {
            if fields.contains_key(&key) {
                self.check(Err(Error::new(
                    ErrorCode::Malformed,
                    format!("duplicate key {}", quoted(&key)),
                )))?;
            }
            fields.insert(key, map.next_value_seed(inside)?);
        }
        if fields.is_empty() { self.scalar(fields) } else { Ok(fields.into()) }
    }
}
