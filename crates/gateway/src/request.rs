//! A request for a reply. Its history is only cut into entries here, and each is parsed when it is needed.

use std::{collections::HashSet, fmt, ops::Range};

use axum::{body::Bytes, http::StatusCode};
use memwarden::{
    Fields,
    host::{Clues, Insert, Item, Message, Passed},
};
use memwarden_wire::{logs, providers, transcript::well_formed};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, json, value::RawValue};

use crate::{
    Result,
    dialect::{Dialect, Json, bad_request, parse, refusal},
    notice,
};

const MOST_FIELDS: usize = 1000;
const MOST_ENTRIES: usize = 100_000;

pub struct Request {
    pub dialect: Dialect,
    body: Bytes,
    /// All but the history, in order.
    fields: Vec<(String, Range<usize>)>,
    entries: Vec<Range<usize>>,
    /// The one message of a history that is a bare text.
    bare: Option<String>,
    /// What the model reads beside the history.
    pub beside: Message,
    pub streams: bool,
    /// The provider's id for the history that this adds to.
    pub kept: Option<String>,
    /// The conversation that the provider adds the reply to.
    pub conversation: Option<String>,
    /// Whether a later request can go on from the reply's id.
    pub stores: bool,
}

impl Request {
    pub fn new(dialect: Dialect, body: Bytes) -> Result<Self> {
        Self::read(dialect, body.clone())
            .or_else(|_| Self::read(dialect, well_formed(&body).into_owned().into()))
    }

    fn read(dialect: Dialect, body: Bytes) -> Result<Self> {
        let text = str::from_utf8(&body).map_err(|_| bad_request("the request is not UTF-8"))?;
        let mut parser = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let read = parser.deserialize_map(Outline(dialect.history()));
        let (fields, history) =
            read.and_then(|read| parser.end().map(|()| read)).map_err(bad_request)?;
        let place = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + raw.get().len()
        };
        let parsed =
            |(key, raw): &(String, &RawValue)| Ok((key.clone(), parse(raw.get().as_bytes())?));
        let settings: Fields = fields.iter().map(parsed).collect::<Result<_>>()?;
        let beside =
            [providers::settings(&settings), providers::descriptions(&settings)].concat().into();
        let settings = Value::from(settings);
        if *settings.at("background") == true {
            let why = "a reply in the background is fetched later, where its calls cannot be gated";
            return Err(refusal(StatusCode::BAD_REQUEST, "ungated", why));
        }
        let id = |path: &&str| {
            settings.pointer(path)?.as_str().filter(|id| !id.is_empty()).map(String::from)
        };
        let conversation = ["/conversation", "/conversation/id"].iter().find_map(id);
        let previous = ["/previous_response_id", "/thread/previous_message_id"].iter().find_map(id);
        Ok(Self {
            dialect,
            fields: fields.into_iter().map(|(key, raw)| (key, place(raw))).collect(),
            entries: history.entries.into_iter().map(place).collect(),
            bare: history.text.map(|text| json!({"role": "user", "content": text}).to_string()),
            beside,
            streams: *settings.at("stream") == true,
            kept: previous.or_else(|| conversation.clone()),
            conversation,
            stores: match dialect {
                Dialect::Chat => false,
                Dialect::Responses => *settings.at("store") != false,
                Dialect::Messages => !settings.at("thread").is_null(),
            },
            body: body.clone(),
        })
    }

    /// The JSON of each entry of the history.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        let listed = self.entries.iter().filter_map(|place| self.body.get(place.clone()));
        listed.chain(self.bare.as_deref().map(str::as_bytes))
    }

    /// Both ends of the history.
    pub fn clues(&self, name: Option<String>) -> Result<Clues> {
        let mut clues = Clues { name, kept: self.kept.clone(), ..Clues::default() };
        if clues.name.is_some() || clues.kept.is_some() {
            return Ok(clues);
        }
        let mut is_asked = false;
        for entry in self.entries() {
            let message = message(entry)?;
            let is_last = is_asked && Clues::answers(&message);
            is_asked |= Clues::asks(&message);
            clues.start.extend(is_asked.then_some(message));
            if is_last {
                break;
            }
        }
        for entry in self.entries().rev() {
            clues.end.push(message(entry)?);
            if clues.end.last().is_some_and(Clues::answers) {
                break;
            }
        }
        clues.end.reverse();
        Ok(clues)
    }

    /// The body for the provider: the client's own bytes, unless there is something to add. `calls` are those
    /// of the reply that the provider keeps, which wants a result for each.
    pub fn outgoing(&self, calls: &[Passed], memories: &[Insert]) -> Result<Bytes> {
        let has_notice =
            |entry: &[u8]| self.dialect == Dialect::Responses && notice::may_be_in(entry);
        let owed = notice::results(self.dialect, calls);
        if owed.is_empty() && memories.is_empty() && !self.entries().any(has_notice) {
            return Ok(self.body.clone());
        }
        let mut body = Vec::with_capacity(self.body.len() + 1024);
        body.push(b'{');
        for (key, place) in &self.fields {
            body.extend(format!("{}:", Value::from(key.as_str())).bytes());
            body.extend(self.body.get(place.clone()).unwrap_or_default());
            body.push(b',');
        }
        body.extend(format!("\"{}\":[", self.dialect.history()).bytes());
        let mut add = |entry: &[u8]| {
            body.extend((body.last() != Some(&b'[')).then_some(b','));
            body.extend(entry);
        };
        owed.iter().for_each(|result| add(result.to_string().as_bytes()));
        let recalled =
            |memory: &Insert| json!({"role": "user", "content": memory.text}).to_string();
        let mut memories = memories.iter().peekable();
        for (index, entry) in self.entries().enumerate() {
            // Nothing may come between a call and its result.
            if memories.peek().is_some_and(|memory| memory.before <= index)
                && !message(entry)?.0.iter().any(|item| matches!(item, Item::Result(_)))
            {
                while let Some(memory) = memories.next_if(|memory| memory.before <= index) {
                    add(recalled(memory).as_bytes());
                }
            }
            let item = has_notice(entry).then(|| parse(entry)).transpose()?;
            match item.and_then(|item| notice::restored(item, self.kept.is_some())) {
                Some(items) => items.iter().for_each(|item| add(item.to_string().as_bytes())),
                None => add(entry),
            }
        }
        // The turn's message, and its memories with it, are otherwise in what the provider keeps.
        memories
            .filter(|_| self.kept.is_none())
            .for_each(|memory| add(recalled(memory).as_bytes()));
        body.extend(b"]}");
        Ok(body.into())
    }
}

/// An entry of a history, with what a client has wrapped around the person's words set apart.
pub fn message(entry: &[u8]) -> Result<Message> {
    Ok(Message(providers::message(&parse(entry)?).into_iter().flat_map(logs::split).collect()))
}

/// Reads a request's fields in one pass. It has the key of the history.
struct Outline(&'static str);

#[derive(Default)]
struct History<'j> {
    entries: Vec<&'j RawValue>,
    text: Option<String>,
}

impl<'j> Visitor<'j> for Outline {
    type Value = (Vec<(String, &'j RawValue)>, History<'j>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        let (mut keys, mut fields, mut history) = (HashSet::new(), Vec::new(), History::default());
        while let Some(key) = map.next_key::<String>()? {
            // Some servers take a key in any case.
            if !keys.insert(key.to_lowercase()) {
                return Err(de::Error::custom("the request has a duplicate key"));
            } else if keys.len() > MOST_FIELDS {
                return Err(de::Error::custom(format!(
                    "a request has {MOST_FIELDS} fields at most"
                )));
            } else if key == self.0 {
                history = map.next_value()?;
            } else {
                fields.push((key, map.next_value()?));
            }
        }
        Ok((fields, history))
    }
}

impl<'j> Deserialize<'j> for History<'j> {
    fn deserialize<D: Deserializer<'j>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

impl<'j> Visitor<'j> for History<'j> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of messages")
    }

    fn visit_unit<E: de::Error>(self) -> std::result::Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<Self, E> {
        Ok(Self { text: Some(text.into()), ..self })
    }

    fn visit_seq<A: SeqAccess<'j>>(mut self, mut list: A) -> std::result::Result<Self, A::Error> {
        while let Some(entry) = list.next_element()? {
            if self.entries.len() == MOST_ENTRIES {
                return Err(de::Error::custom(format!(
                    "a history has {MOST_ENTRIES} messages at most"
                )));
            }
            self.entries.push(entry);
        }
        Ok(self)
    }
}
