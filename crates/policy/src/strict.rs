//! JSON that can be read in only one way, within the policy's limits.

use std::{
    cell::{Cell, RefCell},
    fmt,
    ops::Range,
    sync::LazyLock,
};

use regex::bytes::Regex;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::{Fields, Limits};
use memwarden_base::{Error, ErrorCode, Result, quoted};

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
    let value =
        parsed.map_err(|error| state.refusal.take().unwrap_or_else(|| malformed(&error)))?;
    let (mut quoted, mut from) = (Vec::new(), 0);
    for place in state.has_float.get().then(|| inexact_numbers(json)).into_iter().flatten() {
        let parts = [json.get(from..place.start), json.get(place.clone())];
        parts.into_iter().flatten().for_each(|part| quoted.extend(part.iter().chain(b"\"")));
        from = place.end;
    }
    if quoted.is_empty() {
        return Ok(value);
    }
    quoted.extend(json.get(from..).unwrap_or_default());
    serde_json::from_slice(&quoted).map_err(|error| malformed(&error))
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

/// The places of the numbers in a JSON object or list that neither 64 bits nor a float keep as they are written.
pub fn inexact_numbers(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static LONG: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)[:,\[]\s*-?(?:[0-9.]{16}|[0-9.]+[eE]-0*[0-9]{3})").ok());
    static TOKEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).ok());
    let may_have = LONG.as_ref().is_none_or(|long| long.is_match(json));
    let token = may_have.then(|| TOKEN.as_ref()).flatten();
    (token.into_iter().flat_map(move |token| token.find_iter(json)))
        .filter(|token| !token.as_bytes().starts_with(b"\""))
        .filter(|number| str::from_utf8(number.as_bytes()).is_ok_and(|number| !is_kept(number)))
        .map(|number| number.range())
}

fn is_kept(number: &str) -> bool {
    if !number.contains(['.', 'e', 'E']) {
        return number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
    }
    let digits = |number: &str| {
        let before = number.split(['e', 'E']).next().unwrap_or_default();
        before.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let (written, float) = (digits(number), number.parse().unwrap_or(f64::NAN));
    // Many programs print a fraction to 17 digits, and not to the fewest that tell it from its neighbours.
    written == digits(&format!("{float:e}"))
        || (float.fract() != 0.0 && written == digits(&format!("{float:.16e}")))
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
