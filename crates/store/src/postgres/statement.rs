//! SQL with its values. Their types are sent along, so that no round trip goes to preparing it.

use std::{borrow::Cow, fmt::Write};

use crate::Span;
use futures_util::{TryStreamExt, future::join};
use tokio_postgres::{
    Error, Row,
    types::{ToSql, Type},
};

use super::link::Client;

/// How many statements a connection keeps prepared.
const KEPT: usize = 64;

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
    is_kept: bool,
}

impl<'v> Statement<'v> {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), values: Vec::new(), is_kept: false }
    }

    /// One that only calls functions, and so has one plan whatever its values and the tables' sizes. It is
    /// prepared where the connection allows.
    pub fn calling(sql: &str) -> Self {
        Self { is_kept: true, ..Self::new(sql) }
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
        let prepared = client.prepared.get().filter(|_| self.is_kept);
        if let Some(statement) = prepared.and_then(|all| all.lock().get(&self.sql).cloned()) {
            let values = self.values.iter().map(|(value, _)| &**value as &dyn ToSql);
            return client.query_raw(&statement, values).await?.try_collect().await;
        }
        let values = self.values.iter().map(|(value, of)| (&**value, of.clone()));
        let rows = async { client.query_typed_raw(&self.sql, values).await?.try_collect().await };
        let Some(all) = prepared.filter(|all| all.lock().len() < KEPT) else { return rows.await };
        let types: Vec<_> = self.values.iter().map(|(_, of)| of.clone()).collect();
        let (rows, statement) = join(rows, client.prepare_typed(&self.sql, &types)).await;
        all.lock().extend(statement.map(|statement| (self.sql.clone(), statement)));
        rows
    }
}
