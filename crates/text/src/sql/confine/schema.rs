//! What the analysis assumes about tables and columns.

/// Which columns identify a subject's rows, and which tables belong to nobody.
///
/// A join on `hospitalid` and a join on `stayid` look alike, yet only one stays with the patient. So a
/// filter passes from one table to another only through a *key*, to a column of the same name (`id` in
/// the table `visits` has the name `visit_id`). The column that was itself filtered is always a key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schema {
    /// The kind of subject, such as `patient`.
    pub kind: String,
    /// Keys, as `table.column`: columns in which no two subjects share a value.
    ///
    /// When empty, names decide: a key begins with its table's name or the kind, and ends in `id`,
    /// `key` or `number`.
    pub keys: Vec<String>,
    /// Tables about no subject, such as a list of drug names. They need no filter.
    pub public_tables: Vec<String>,
}

impl Schema {
    /// A schema that goes by names alone.
    pub fn new(kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), ..Self::default() }
    }

    pub(super) fn is_public(&self, table: &str) -> bool {
        self.public_tables.iter().any(|public| public.eq_ignore_ascii_case(table))
    }

    pub(super) fn is_key(&self, table: &str, column: &str) -> bool {
        if !self.keys.is_empty() {
            return self.lists(table, column);
        }
        let name = key_name(table, column);
        is_named_for(&name, table) || is_named_for(&name, &self.kind)
    }

    /// Whether the table can be taken to have the column, so that the name does not reach an enclosing query.
    pub(super) fn has(&self, table: &str, column: &str, holds_the_id: bool) -> bool {
        let name = key_name(table, column);
        // `visit_id` is just as likely to be what other tables call `visits.id`.
        let foreign = column != "id" && name == key_name(table, "id");
        let own =
            if holds_the_id { stem(table) == stem(&self.kind) } else { is_named_for(&name, table) };
        self.lists(table, column) || (own && !foreign)
    }

    fn lists(&self, table: &str, column: &str) -> bool {
        let mut keys = self.keys.iter().filter_map(|key| key.rsplit_once('.'));
        keys.any(|(t, c)| t.eq_ignore_ascii_case(table) && c.eq_ignore_ascii_case(column))
    }
}

/// The name under which a column matches those of other tables.
pub(super) fn key_name(table: &str, column: &str) -> String {
    if column == "id" { stem(table) + "id" } else { column.replace('_', "") }
}

fn is_named_for(name: &str, table: &str) -> bool {
    let stem = stem(table);
    !stem.is_empty()
        && name
            .strip_prefix(&stem)
            .is_some_and(|rest| ["id", "key", "number"].iter().any(|end| rest.ends_with(end)))
}

fn stem(table: &str) -> String {
    let name = table.rsplit('.').next().unwrap_or(table).to_ascii_lowercase().replace('_', "");
    match name.strip_suffix("ies") {
        Some(start) => format!("{start}y"),
        None => name.strip_suffix('s').unwrap_or(&name).to_owned(),
    }
}
