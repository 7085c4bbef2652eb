//! Short names for content. A thread's sessions and events are named by them, so they are part of the
//! stored format: BLAKE2b-128 of a JSON list, with sorted keys, a space after each separator, and ASCII only.

use std::{fmt, io};

use blake2::{Blake2b, Digest, digest::consts::U16};
use serde::{Serialize, Serializer};
use serde_json::{Value, ser::Formatter};

use crate::Fields;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key([u8; 16]);

impl Key {
    /// The name of a tuple or a list.
    pub fn of(parts: &impl Serialize) -> Self {
        let mut json = Vec::with_capacity(256);
        // Writing to memory cannot fail, and every key of ours is text.
        let _ = parts.serialize(&mut serde_json::Serializer::with_formatter(&mut json, Spaced));
        Self(Blake2b::<U16>::digest(json).into())
    }

    pub fn of_text(text: &str) -> Self {
        Self::of(&[text])
    }

    pub fn of_value(mut value: Value) -> Self {
        value.sort_all_objects();
        Self::of(&[value])
    }

    /// `args` is `None` if they cannot be read.
    pub fn of_call(id: &str, tool: &str, args: Option<&Fields>) -> Self {
        // Another crate in the program may have made `Map` keep the order of insertion.
        let mut args = args.map_or(Value::Null, |args| Value::Object(args.clone()));
        args.sort_all_objects();
        Self::of(&("call", id, tool, args))
    }

    pub fn of_reply(text: &str, calls: impl Iterator<Item = Self>) -> Self {
        let calls: Vec<_> = calls.map(|call| call.to_string()).collect();
        Self::of(&std::iter::once(text).chain(calls.iter().map(String::as_str)).collect::<Vec<_>>())
    }

    pub fn parse(name: &str) -> Option<Self> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(name, &mut bytes).ok().map(|()| Self(bytes))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        if first { Ok(()) } else { to.write_all(b", ") }
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(to, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(b": ")
    }

    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return to.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte) if byte < 0x7f => to.write_all(&[byte]),
            _ => write!(to, "\\u{unit:04x}"),
        })
    }
}
