//! Names and keywords: one type for each kind, so that none can stand in for another.

use std::{borrow::Borrow, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Result, refuse};

const MAX_NAME_BYTES: usize = 2048;

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident = $what:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            #[doc(hidden)]
            pub fn check(&self) -> Result<()> {
                check_name($what, &self.0)
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                Self(name.into())
            }
        }

        impl From<&$name> for $name {
            fn from(name: &$name) -> Self {
                name.clone()
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

names! {
    /// Names a session: one model context. Unique in a store.
    SessionId = "a session id";
    /// Names a person.
    UserId = "a user's name";
    /// Names a tenant. Tenants see nothing of each other.
    TenantId = "a tenant's name";
    /// Names an event, so that it can be sent again or referred to. Unique in a session.
    EventId = "an event's id";
    /// Names a memory. Unique in a tenant.
    MemoryId = "a memory's id";
    /// Where text came from, such as `email:bob@example.com` or `tool:read_inbox`.
    Source = "a source";
    /// Names a tool.
    ToolName = "a tool's name";
}

fn check_name(what: &str, name: &str) -> Result<()> {
    if name.is_empty() || name.contains('\0') {
        refuse!(Malformed, "{what} must not be empty or hold a NUL character");
    }
    if name.len() > MAX_NAME_BYTES {
        refuse!(Limit, "{what} has {} bytes; the limit is {MAX_NAME_BYTES}", name.len());
    }
    Ok(())
}

impl Default for TenantId {
    fn default() -> Self {
        "default".into()
    }
}

impl Source {
    /// The source of text that a model wrote.
    pub fn agent() -> Self {
        "agent".into()
    }

    /// The source of what a user typed.
    pub fn user() -> Self {
        "user".into()
    }

    /// The source of a tool's results.
    pub fn tool(name: &ToolName) -> Self {
        format!("tool:{name}").into()
    }
}

/// Defines an enum whose variants are words of the policy or trace format, read in any letter case.
#[macro_export]
#[doc(hidden)]
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            #[doc(hidden)]
            #[allow(dead_code, reason = "not every enum is public")]
            pub const EVERY: &'static [Self] = &[$(Self::$variant,)*];

            /// The word for this in policies, traces and answers.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $(if text.eq_ignore_ascii_case($word) {
                    return Ok(Self::$variant);
                })*
                let hint = $crate::suggest(text, &[$($word),*]);
                $crate::refuse!(Malformed, "{} is not {}; {hint}", $crate::quoted(text), $what)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Defines chaining setters for a struct's optional fields.
#[macro_export]
#[doc(hidden)]
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: impl Into<$type>) -> Self {
            self.$field = Into::<$type>::into($field).into();
            self
        }
    )*};
}
