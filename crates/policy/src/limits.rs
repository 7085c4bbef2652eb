//! Bounds on what one event, memory, call or session may hold.

use serde_json::Value;

use memwarden_base::{Result, refuse};
use memwarden_text::json;

/// The policy's `[limits]`. Input past one is refused by its name.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of an event.
    pub event_bytes: usize,
    /// How deep an event's JSON may nest.
    pub event_depth: usize,
    /// How many scalars an event may have.
    pub event_scalars: usize,
    /// The size of a memory.
    pub memory_bytes: usize,
    /// How many values a call may have.
    pub call_values: usize,
    /// How many memories a recall may ask for.
    pub recall_memories: usize,
    /// How much evidence a session may hold, with its children.
    pub session_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            event_bytes: 8 << 20,
            event_depth: 64,
            event_scalars: 200_000,
            memory_bytes: 256 << 10,
            call_values: 10_000,
            recall_memories: 100,
            session_bytes: 64 << 20,
        }
    }
}

/// Refuses `amount` if it is past the limit with this name.
pub fn within(amount: usize, limit: usize, name: &'static str, what: &str) -> Result<()> {
    if amount > limit {
        let message = format!("{what} past the limit of {limit} (`limits.{name}` in the policy)");
        return Err(memwarden_base::Error::past(name, message));
    }
    Ok(())
}

impl Limits {
    /// Stored events are read back with a JSON parser that stops at a depth of 128.
    pub const DEEPEST: usize = 100;

    pub fn check_bytes(&self, bytes: usize) -> Result<()> {
        within(bytes, self.event_bytes, "event_bytes", "the event's size in bytes is")
    }

    pub fn check_depth(&self, depth: usize) -> Result<()> {
        within(depth, self.event_depth, "event_depth", "the event's depth of nesting is")
    }

    pub fn check_scalars(&self, scalars: usize) -> Result<()> {
        within(scalars, self.event_scalars, "event_scalars", "the event's number of scalars is")
    }

    /// An object takes far more memory than the few bytes that spell it.
    pub fn check_containers(&self, containers: usize) -> Result<()> {
        let most = (self.event_scalars / 2).max(Self::DEEPEST);
        within(containers, most, "event_scalars", "the event's number of objects and arrays is")
    }

    /// Checks values that lie inside `depth` objects or arrays of an event.
    pub fn check_values<'v>(
        &self,
        values: impl Iterator<Item = &'v Value> + Clone,
        depth: usize,
    ) -> Result<()> {
        let mut counts = (0, 0);
        values.clone().try_for_each(|value| self.check_shape(value, depth, &mut counts))?;
        self.check_bytes(values.map(json::size).sum())
    }

    /// `counts` has the scalars so far, and the objects and arrays.
    fn check_shape(&self, value: &Value, depth: usize, counts: &mut (usize, usize)) -> Result<()> {
        counts.1 += usize::from(value.is_array() || value.is_object());
        self.check_containers(counts.1)?;
        match value {
            Value::Array(items) => {
                self.check_depth(depth + 1)?;
                items.iter().try_for_each(|item| self.check_shape(item, depth + 1, counts))
            }
            Value::Object(fields) => {
                self.check_depth(depth + 1)?;
                // serde_json reads an object with such a key as something else, so it could not be loaded again.
                if fields.keys().any(|key| key.starts_with("$serde_json::private")) {
                    refuse!(Malformed, "keys that start with `$serde_json::private` are reserved");
                }
                fields.values().try_for_each(|item| self.check_shape(item, depth + 1, counts))
            }
            _ => {
                counts.0 += 1;
                self.check_scalars(counts.0)
            }
        }
    }
}
