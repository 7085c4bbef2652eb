//! From a request's body to events that its token may send.

use std::fmt;

use memwarden::{
    Event, Limits, Source, Speaker,
    trace::{Action, Header, Line, parse_json},
};
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::{Value, value::RawValue};

use super::rights;
use crate::{
    body::without_bom,
    problem::Problem,
    provenance,
    tokens::{Grant, Role},
};

/// How many events an array may have.
const MOST: usize = 1000;

pub(super) struct Batch {
    pub events: Vec<(Header, Event)>,
    pub is_array: bool,
}

impl Batch {
    /// All of the events or none: nothing is applied from an array that has a bad one.
    pub fn parse(
        body: &[u8],
        limits: &Limits,
        grant: &Grant,
        source: Option<&Source>,
    ) -> Result<Self, Problem> {
        let body = without_bom(body);
        if !body.trim_ascii_start().starts_with(b"[") {
            return Ok(Self { events: vec![event(body, limits, grant, source)?], is_array: false });
        }
        let mut parser = serde_json::Deserializer::from_slice(body);
        let items = parser.deserialize_seq(Items).and_then(|items| parser.end().map(|()| items));
        let items = items.map_err(|error| match error.is_data() {
            true => Problem::too_large(format!("an array may have {MOST} events")),
            false => Problem::malformed(format!("not valid JSON: {error}")),
        })?;
        let events = items.iter().enumerate().map(|(index, json)| {
            event(json.get().as_bytes(), limits, grant, source)
                .map_err(|problem| problem.at(Some(index)))
        });
        Ok(Self { events: events.collect::<Result<_, _>>()?, is_array: true })
    }
}

/// Splits an array, and stops as soon as it is too long.
struct Items;

impl<'de> Visitor<'de> for Items {
    type Value = Vec<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element()? {
            if items.len() == MOST {
                return Err(A::Error::custom("too many"));
            }
            items.push(item);
        }
        Ok(items)
    }
}

fn event(
    json: &[u8],
    limits: &Limits,
    grant: &Grant,
    source: Option<&Source>,
) -> Result<(Header, Event), Problem> {
    let mut line = Line::parse(json, limits);
    let op = line.as_ref().map_or_else(|bad| &bad.header.op, |line| &line.header.op);
    rights::may_send(grant, op)?;
    let implied = implied(op, grant, source);
    if !implied.is_empty() {
        line = Line::parse(&completed(json, limits, implied)?, limits);
    }
    let Line { header, action, .. } = line.map_err(|bad| bad.error)?;
    let Action::Event(mut event) = action else {
        return Err(Problem::invalid(
            "op",
            "`wait` moves a replay's clock; a server lives in real time",
        ));
    };
    if let (Event::Observe(observe), Some(source)) = (&event, source)
        && observe.speaker != Speaker::Source(source.clone())
    {
        let header = provenance::HEADER;
        return Err(Problem::invalid(
            "source",
            format!("`source` is not the one that `{header}` names"),
        ));
    }
    rights::check(grant, &event)?;
    if let Event::Recall(recall) = &mut event {
        recall.by_model |= grant.role == Role::Agent;
    }
    Ok((header, event))
}

/// The fields that an event may leave to its token or to the request's header.
fn implied<'a>(
    op: &str,
    grant: &'a Grant,
    source: Option<&'a Source>,
) -> Vec<(&'static str, &'a str)> {
    let tenant = grant.tenant.as_ref().map(|tenant| ("tenant", tenant.as_str()));
    let by = grant.user.as_ref().map(|user| ("by", user.as_str()));
    let fields = match op {
        "open" | "revoke" => [tenant, None],
        "approve" | "reject" => [by, None],
        "confirm" | "trust" => [tenant, by],
        "observe" => [source.map(|source| ("source", source.as_str())), None],
        _ => [None, None],
    };
    fields.into_iter().flatten().collect()
}

fn completed(json: &[u8], limits: &Limits, implied: Vec<(&str, &str)>) -> Result<Vec<u8>, Problem> {
    let mut event = parse_json(json, limits)?;
    // A child takes its tenant from its parent.
    let is_child = event.get("parent").is_some_and(|parent| !parent.is_null());
    if let Some(fields) = event.as_object_mut().filter(|_| !is_child) {
        for (key, value) in implied {
            let field = fields.entry(key).or_insert(Value::Null);
            if field.is_null() {
                *field = value.into();
            }
        }
    }
    Ok(event.to_string().into())
}
