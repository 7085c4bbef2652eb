//! SQL with its values. Their types are sent along, so that no statement has to be prepared first.

use std::{borrow::Cow, fmt::Write};

use crate::Span;
use futures_util::TryStreamExt;
use tokio_postgres::{
    Client, Error, Row,
    types::{ToSql, Type},
};

pub(super) trait Typed: ToSql + Sync {
    const TYPE: Type;
}

macro_rules! typed {
    ($($rust:ty => $one:ident, $many:ident;)*) => {$(
        impl Typed for $rust {
            const TYPE: Type = Type::$one;
        }

        impl Typed for Vec<$rust> {
            const TYPE: Type = Type::$many;
        }
    )*};
}

typed! {
    bool => BOOL, BOOL_ARRAY;
    i32 => INT4, INT4_ARRAY;
    i64 => INT8, INT8_ARRAY;
    f32 => FLOAT4, FLOAT4_ARRAY;
    &[u8] => BYTEA, BYTEA_ARRAY;
    Cow<'_, str> => TEXT, TEXT_ARRAY;
    Option<Cow<'_, str>> => TEXT, TEXT_ARRAY;
}

/// A count or a place as PostgreSQL holds it.
pub(super) fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

#[derive(Default)]
pub(super) struct Statement<'v> {
    sql: String,
    values: Vec<(Box<dyn ToSql + Sync + 'v>, Type)>,
}

impl<'v> Statement<'v> {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), values: Vec::new() }
    }

    /// A query to which conditions can be added.
    pub fn select(columns: &str, table: &str) -> Self {
        Self::new(format!("SELECT {columns} FROM memwarden.{table} WHERE true"))
    }

    /// Gives the next of the placeholders that the SQL already has a value.
    pub fn with<V: Typed + 'v>(mut self, value: V) -> Self {
        self.values.push((Box::new(value), V::TYPE));
        self
    }

    pub fn sql(mut self, sql: &str) -> Self {
        self.push(sql);
        self
    }

    pub fn push(&mut self, sql: &str) {
        self.sql.push_str(sql);
    }

    /// Adds SQL, and after it a placeholder with this value.
    pub fn push_value<V: Typed + 'v>(&mut self, sql: &str, value: V) {
        self.values.push((Box::new(value), V::TYPE));
        let _ = write!(self.sql, "{sql}${}", self.values.len());
    }

    pub fn then(mut self, sql: &str, value: impl Typed + 'v) -> Self {
        self.push_value(sql, value);
        self
    }

    /// Adds a condition such as `tenant =`, if it has a value.
    pub fn and(self, condition: &str, value: Option<impl Typed + 'v>) -> Self {
        match value {
            Some(value) => self.sql(" AND ").sql(condition).then(" ", value),
            None => self,
        }
    }

    pub fn sorted(self, order: &str, limit: usize) -> Self {
        self.sql(" ORDER BY ").sql(order).then(" LIMIT ", int(limit))
    }

    pub fn spanned(self, column: &str, span: Span) -> Self {
        let (after, order) = if span.newest_first { ("<", "DESC") } else { (">", "ASC") };
        self.and(&format!("{column} {after}"), span.after.map(int))
            .sorted(&format!("{column} {order}"), span.limit)
    }

    pub async fn run(&self, client: &Client) -> Result<Vec<Row>, Error> {
        let values = self.values.iter().map(|(value, of)| (&**value, of.clone()));
        client.query_typed_raw(&self.sql, values).await?.try_collect().await
    }
}
