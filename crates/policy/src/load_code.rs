//! From TOML to an argument that holds code.

use memwarden_text::sql::Schema;

use super::{Argument, reader::Item};
use memwarden_base::quoted;

/// Whether an argument's table of rules declares it as code.
pub(super) fn is_code(item: &Item<'_>) -> bool {
    item.value.get_ref().get("code").is_some()
}

/// `about` is the name of the tool's kind of subject.
pub(super) fn argument(item: &Item<'_>, about: Option<&str>) -> Option<Argument> {
    let table = item.table(&["code", "subject_keys", "public_tables"])?;
    table.read("code", |code| match code.text()? {
        language if language.eq_ignore_ascii_case("sql") => Some(()),
        other => code.bad(format!(r#"the gate cannot parse {}; expected "sql""#, quoted(other))),
    })?;
    if let (None, Some(idle)) = (about, table.get("subject_keys").or(table.get("public_tables"))) {
        return idle.bad("this has no effect without `about`; add that to the tool");
    }
    let key = |item: &Item<'_>| match item.text()? {
        key if key.contains('.') && !key.split('.').any(str::is_empty) => Some(key.to_owned()),
        other => item.bad(format!("expected `table.column`, found {}", quoted(other))),
    };
    let mut schema = Schema::new(about.unwrap_or_default());
    schema.keys = table.list("subject_keys").iter().filter_map(key).collect();
    schema.public_tables =
        table.list("public_tables").iter().filter_map(Item::text).map(Into::into).collect();
    Some(Argument::Sql(schema))
}
