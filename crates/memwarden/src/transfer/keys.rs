//! The keys of another program's record, however it spells them. None is dropped: what does not mean
//! an owner, a time or an expiry becomes metadata.

use std::{fmt, time::Duration};

use memwarden_core::{quoted, refuse};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::Value;

use super::foreign::Plain;
use crate::{Error, ErrorCode, Fields, Result, Timestamp, UserId};

const OWNER: [&str; 4] = ["user_id", "user", "username", "author"];
const UPDATED: [&str; 4] = ["updated_at", "updated", "modified", "last_modified"];
const CREATED: [&str; 4] = ["created_at", "created", "date", "time"];
const EXPIRY: [&str; 4] = ["ttl", "valid_until", "valid_to", "invalid_at"];

/// An object's entries, in order, with any that come twice.
#[derive(Default)]
pub(super) struct Keys(pub Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys with values")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, Value>()? {
            self.0.extend((!value.is_null()).then_some((key, value)));
        }
        Ok(self)
    }
}

/// `userId`, `UserID` and `user-id` as `user_id`.
pub(super) fn snake_case(key: &str) -> String {
    let (mut name, mut is_after_small) = (String::new(), false);
    for c in key.trim().chars() {
        name.extend((is_after_small && c.is_uppercase()).then_some('_'));
        name.extend(if matches!(c, '-' | ' ') { '_' } else { c }.to_lowercase());
        is_after_small = c.is_lowercase();
    }
    name
}

fn is_among(key: &str, names: &[&str]) -> bool {
    let letters = |name: &str| name.replace('_', "");
    let key = letters(&snake_case(key));
    names.iter().any(|name| letters(name).eq_ignore_ascii_case(&key))
}

fn under(key: &str, cause: impl fmt::Display) -> Error {
    Error::new(ErrorCode::Malformed, format!("{}: {cause}", quoted(key)))
}

/// A time, or a day in UTC. For a day, `into_day` says which moment is meant.
fn time(key: &str, value: &Value, into_day: Duration) -> Result<Timestamp> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let day = format!("{text}T00:00:00Z").parse::<Timestamp>();
    day.map(|start| start.after(into_day))
        .or_else(|_| text.parse())
        .map_err(|error| under(key, error))
}

impl Keys {
    /// Takes out the value that the keys of these names have. They must agree.
    pub fn take<T: for<'v> Deserialize<'v>>(&mut self, names: &[&str]) -> Result<Option<T>> {
        let mut found = self.0.extract_if(.., |(key, _)| is_among(key, names));
        let Some((key, value)) = found.next() else { return Ok(None) };
        if let Some((other, _)) = found.find(|(_, other)| *other != value) {
            refuse!(Malformed, "{} and {} differ; keep one", quoted(&key), quoted(&other));
        }
        T::deserialize(value)
            .map(Some)
            .map_err(|error| under(&key, super::lines::malformed(&error)))
    }

    pub fn require<T: for<'v> Deserialize<'v>>(&mut self, name: &str) -> Result<T> {
        let missing = || Error::new(ErrorCode::Malformed, format!("missing field `{name}`"));
        self.take(&[name])?.ok_or_else(missing)
    }

    pub fn owner(&mut self) -> Result<Option<UserId>> {
        // An account's id and its holder's name may stand side by side.
        OWNER.iter().find_map(|name| self.take(&[name]).transpose()).transpose()
    }

    /// A memory without its text, from all the keys that are left.
    pub fn memory(mut self) -> Result<Plain> {
        let mut metadata: Fields = self.take(&["metadata"])?.unwrap_or_default();
        // Some clients leave these among the metadata.
        let within = |names| {
            let found =
                metadata.iter().filter(|(key, value)| is_among(key, names) && !value.is_null());
            Self(found.map(|(key, value)| (key.clone(), value.clone())).collect())
        };
        let user = match self.owner()? {
            None => within(&["user_id"]).owner()?,
            user => user,
        };
        self.0.extend(within(&["expiration_date"]).0);

        let is_owner_like = |key: &&String| {
            snake_case(key).split('_').any(|word| matches!(word, "user" | "owner" | "author"))
        };
        if let (None, Some(key)) = (&user, self.0.iter().map(|(key, _)| key).find(is_owner_like)) {
            return Err(under(
                key,
                "if this is whose memory it is, call it `user_id`; if not, add that",
            ));
        }
        let is_expiry = |key: &str| snake_case(key).contains("expir") || is_among(key, &EXPIRY);
        // mem0 recalls a memory until its last day is over in UTC.
        let ends = (self.0.extract_if(.., |(key, _)| is_expiry(key)))
            .map(|(key, value)| time(&key, &value, Duration::from_hours(24)));
        let expires = ends.collect::<Result<Vec<_>>>()?.into_iter().min();

        let first = |names| self.0.iter().find(|(key, _)| is_among(key, names)).cloned();
        let latest = first(&UPDATED).or_else(|| first(&CREATED));
        if let Some((_, latest)) = &latest {
            let is_time = |key: &str| is_among(key, &UPDATED) || is_among(key, &CREATED);
            self.0.retain(|(key, value)| value != latest || !is_time(key));
        }
        let time = latest.map(|(key, value)| time(&key, &value, Duration::ZERO)).transpose()?;
        metadata.extend(self.0.into_iter().map(|(key, value)| (snake_case(&key), value)));
        Ok(Plain { user, time, expires, metadata: Some(metadata), ..Plain::default() })
    }
}
