//! From TOML to an argument that holds code or has an effect.

use memwarden_text::{shell::Input, sql::Schema};

use super::{
    Argument, Demands, Returns, Tool,
    reader::{Item, Table},
};
use memwarden_base::{Risk, quoted};

/// Whether an argument's table of rules declares it as code, or gives its effect.
pub(super) fn is_code(item: &Item<'_>) -> bool {
    ["code", "effect"].iter().any(|key| item.value.get_ref().get(*key).is_some())
}

/// `about` is the name of the tool's kind of subject.
pub(super) fn argument(item: &Item<'_>, about: Option<&str>) -> Option<Argument> {
    let Some(language) = item.value.get_ref().get("code") else {
        return item.table(&["effect"])?.read("effect", effect).map(Argument::Acts);
    };
    if !language.get_ref().as_str().is_some_and(|name| name.eq_ignore_ascii_case("sql")) {
        return item.table(&["code"])?.read("code", code).map(Argument::Acts);
    }
    let table = item.table(&["code", "subject_keys", "public_tables"])?;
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

fn code(item: &Item<'_>) -> Option<Input> {
    match &*item.text()?.to_ascii_lowercase() {
        "shell" => Some(Input::Shell),
        "patch" => Some(Input::Patch),
        other => item.bad(format!(
            r#"the gate cannot parse {}; expected "sql", "shell" or "patch""#,
            quoted(other)
        )),
    }
}

fn effect(item: &Item<'_>) -> Option<Input> {
    match &*item.text()?.to_ascii_lowercase() {
        "read" => Some(Input::Read),
        "write" => Some(Input::Write),
        "content" => Some(Input::Content),
        "folder" => Some(Input::Folder),
        "fetch" => Some(Input::Fetch),
        _ => item.bad(r#"expected "read", "write", "content", "folder" or "fetch""#),
    }
}

/// A tool with effects is decided by those alone, unless the policy gives it other rules too.
pub(super) fn is_local(tool: &Table<'_>, args: &[(String, Argument)]) -> bool {
    let has_rules =
        tool.list("asked_with").iter().any(|word| word.value.get_ref().as_str() != Some("*"))
            || args.iter().any(|(_, rule)| matches!(rule, Argument::Checked(_) | Argument::Sql(_)));
    let declared = tool.read("local", |item| match item.boolean()? {
        true if has_rules => item.bad("a local tool has no checked argument and no `asked_with`"),
        is_local => Some(is_local),
    });
    declared.unwrap_or(!has_rules && args.iter().any(|(_, rule)| matches!(rule, Argument::Acts(_))))
}

/// The rules for a tool that the policy lacks, unless it always asks.
pub(super) fn other_tools(root: &Table<'_>, demands: Demands) -> Option<Tool> {
    root.read("other_tools", |item| match &*item.text()?.to_ascii_lowercase() {
        "ask" => None,
        "by_name" => Some(()),
        _ => item.bad(r#"expected "ask" or "by_name""#),
    })?;
    Some(Tool {
        risk: Risk::High,
        demands: Demands { per_request: None, ..demands },
        needs_asking: false,
        second_opinion: false,
        about: None,
        args: Default::default(),
        required: Vec::new(),
        returns: Returns::External,
        undoable: false,
        is_local: true,
        payloads: Vec::new(),
        sources: Default::default(),
    })
}

/// An entry of `hosts`.
pub(super) fn host(item: &Item<'_>) -> Option<String> {
    let host = item.text()?.to_ascii_lowercase();
    let name = host.strip_prefix("*.").unwrap_or(&host);
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    match name.split('.').all(is_label) {
        true => Some(host),
        false => item.bad(r#"expected a host, such as "docs.example.com" or "*.example.com""#),
    }
}
