//! YAML as JSON.

use std::fmt;

use memwarden_core::Result;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::document::{malformed, remark};

pub(super) fn parse(text: &str, max_bytes: usize) -> Result<Value> {
    let budget = serde_saphyr::budget! { max_events: max_bytes, max_nodes: max_bytes / 8 };
    let options = serde_saphyr::options! {
        budget: budget,
        with_snippet: false,
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
    };
    let document = serde_saphyr::from_str_with_options(text, options);
    document.map(|Json(value)| value).map_err(|error| {
        malformed(format!("neither JSON nor YAML: {}", remark(&error.to_string(), 300)))
    })
}

/// `Value` itself refuses a whole number past 64 bits, and generated documents have those as bounds.
struct Json(Value);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($method:ident($value:ident: $kind:ty) => $json:expr,)*) => {$(
        fn $method<E>(self, $value: $kind) -> Result<Value, E> {
            Ok($json.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON has too")
    }

    scalars! {
        visit_bool(value: bool) => value,
        visit_i64(value: i64) => value,
        visit_u64(value: u64) => value,
        visit_f64(value: f64) => value,
        visit_str(value: &str) => value,
        visit_i128(value: i128) => value.to_string(),
        visit_u128(value: u128) => value.to_string(),
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut all = Vec::new();
        while let Some(Json(item)) = items.next_element()? {
            all.push(item);
        }
        Ok(all.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut all = Map::new();
        while let Some((key, Json(value))) = entries.next_entry::<String, _>()? {
            all.insert(key, value);
        }
        Ok(all.into())
    }
}
