//! `source`, `items` and `writes`: the names of what a tool reads and writes.

use serde_json::Value;
use serde_json_path::JsonPath;
use toml::de::DeValue;

use super::{
    Fields,
    load_tools::json_path,
    places::Path,
    reader::{Item, Table},
};
use memwarden_base::{Source, quoted, suggest, visible};

/// The longest name that is kept. A longer one is cut, and is not sound.
const LONGEST: usize = 1024;

/// What a tool reads and writes, by name.
#[derive(Debug, Default)]
pub struct Sources {
    pub source: Option<Template>,
    pub items: Option<(JsonPath, Template)>,
    pub writes: Vec<Template>,
}

/// A pattern such as `file:{path}`.
#[derive(Debug)]
pub struct Template {
    scheme: String,
    /// What stands between the colon and the first field.
    head: String,
    /// Each field, with the text after it.
    fields: Vec<(String, String)>,
}

/// A source that was made from a pattern.
#[derive(Debug, Clone)]
pub struct Named {
    pub source: Source,
    /// Whether its values could mean nothing else. Only then may the name give any trust.
    pub is_sound: bool,
}

impl Sources {
    pub(super) fn load(tool: &Table<'_>) -> Self {
        let args: Vec<_> = tool.entries("args").iter().map(|item| item.name).collect();
        let of_arguments = |item: &Item<'_>| {
            let template = item.checked(Template::parse(item.text()?))?;
            let missing = template.roots().find(|name| !args.contains(name)).map(|name| {
                let hint =
                    if args.is_empty() { "It lists none".into() } else { suggest(name, &args) };
                format!("{} is not among the tool's `args`. {hint}", quoted(name))
            });
            missing.map_or(Some(template), |message| item.bad(message))
        };
        let items = |item: &Item<'_>| {
            let table = item.table(&["at", "source"])?;
            if table.get("at").is_none() || table.get("source").is_none() {
                return item
                    .bad(r#"give both keys, as in { at = "$[*]", source = "email:{sender}" }"#);
            }
            let source = table.read("source", |item| item.checked(Template::parse(item.text()?)));
            table.read("at", json_path).zip(source)
        };
        let writes = match tool.get("writes") {
            Some(item) if matches!(item.value.get_ref(), DeValue::Array(_)) => tool.list("writes"),
            one => one.into_iter().cloned().collect(),
        };
        Self {
            source: tool.read("source", of_arguments),
            items: tool.read("items", items),
            writes: writes.iter().filter_map(of_arguments).collect(),
        }
    }

    /// Whether the tool's results have sources of their own.
    pub fn names_results(&self) -> bool {
        self.source.is_some() || self.items.is_some()
    }
}

impl Template {
    fn parse(text: &str) -> Result<Self, String> {
        // Without a fixed start, a value could spell `system` or another tool's name.
        let is_scheme = |scheme: &str| {
            !matches!(scheme, "" | "tool")
                && scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        };
        let Some((scheme, rest)) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme))
        else {
            return Err(
                r#"start with a word other than `tool` and a colon, as in "file:{path}""#.into()
            );
        };
        let mut parts = rest.split('{');
        let head = parts.next().unwrap_or_default().to_owned();
        let mut fields: Vec<(String, String)> = Vec::new();
        for part in parts {
            let (field, after) = part.split_once('}').ok_or("a `{` has no `}`")?;
            let fits = |c: char| c.is_alphanumeric() || "_-@".contains(c);
            if field.split('.').any(|step| step.is_empty() || !step.chars().all(fits)) {
                return Err(format!(
                    "{} cannot be a field; write `{{sender}}` or `{{from.address}}`",
                    quoted(field)
                ));
            }
            if fields.last().is_some_and(|(_, after)| after.is_empty()) {
                return Err("put a mark such as `/` between two fields".into());
            }
            fields.push((field.into(), after.into()));
        }
        if head.contains('}') || fields.iter().any(|(_, after)| after.contains('}')) {
            return Err("a `}` has no `{`".into());
        }
        Ok(Self { scheme: scheme.into(), head, fields })
    }

    pub fn scheme(&self) -> &str {
        &self.scheme
    }

    fn roots(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter_map(|(field, _)| field.split('.').next())
    }

    /// The sources that a call names: one, or one for each entry of a list. Empty if a value is missing.
    pub fn of_call(&self, args: &Fields) -> Vec<Named> {
        if let [(field, _)] = self.fields.as_slice()
            && let Some(Value::Array(entries)) = find(args, field)
        {
            let each = entries.iter().map(|entry| self.fill(|_| Some(entry)));
            return each.collect::<Option<_>>().unwrap_or_default();
        }
        self.fill(|field| find(args, field)).into_iter().collect()
    }

    /// The source of one item of a result.
    pub fn of_item(&self, item: &Value) -> Option<Named> {
        self.fill(|field| find(item.as_object()?, field))
    }

    fn fill<'v>(&self, value_of: impl Fn(&str) -> Option<&'v Value>) -> Option<Named> {
        let (mut name, mut is_sound) = (self.head.clone(), true);
        for (field, after) in &self.fields {
            let mut value = match value_of(field)? {
                Value::String(text) if !text.is_empty() => text.clone(),
                Value::Number(number) => number.to_string(),
                _ => return None,
            };
            if matches!(&*self.scheme, "email" | "mail") && self.fields.len() == 1 {
                value = address(&value)?;
            }
            // A value with the mark that follows it could pass for two.
            is_sound &= after.chars().next().is_none_or(|mark| !value.contains(mark))
                && visible(&value) == value
                && !value.contains("..");
            name.extend([value.as_str(), after]);
        }
        if self.scheme == "file" {
            let path = Path::new(&name);
            is_sound &= path.is_plain;
            name = path.to_string();
        }
        is_sound &= name.len() <= LONGEST;
        name.truncate(name.floor_char_boundary(LONGEST));
        Some(Named { source: format!("{}:{}", self.scheme, visible(&name)).into(), is_sound })
    }
}

fn find<'v>(fields: &'v Fields, field: &str) -> Option<&'v Value> {
    let mut steps = field.split('.');
    let first = fields.get(steps.next()?)?;
    steps.try_fold(first, |value, step| value.get(step))
}

/// The one address of `a@example.com` or `Name <a@example.com>`. A sender writes their own name, so it
/// counts for nothing, and one that looks like an address makes the whole malformed.
fn address(sender: &str) -> Option<String> {
    let sender = sender.trim_matches(' ');
    let (name, address) = match sender.strip_suffix('>') {
        Some(rest) => rest.split_once('<')?,
        None => ("", sender),
    };
    let (local, host) = address.split_once('@')?;
    let is_made_of = |text: &str, marks: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let bare = name.trim_matches([' ', '"']);
    let is_name = bare.eq_ignore_ascii_case(address)
        || (!name.contains(['@', '>'])
            && !name.contains(char::is_control)
            && name.matches('"').count().is_multiple_of(2)
            && name.matches('(').count() == name.matches(')').count());
    (is_name && is_made_of(local, "._+-'=") && is_made_of(host, ".-"))
        .then(|| address.to_ascii_lowercase())
}
