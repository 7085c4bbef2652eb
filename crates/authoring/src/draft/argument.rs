//! An argument's rule.

use memwarden_core::Risk;

use crate::{
    definitions::Parameter,
    document::{remark, strings},
    names::Name,
};

const FREE: &str = r#""free""#;

pub(crate) struct ArgumentRule {
    pub name: String,
    /// In TOML.
    pub rule: String,
    pub doubt: Option<String>,
}

/// The `kind` that an argument seems to have.
pub(crate) fn kind(arg: &Parameter, tool: &Name) -> Option<&'static str> {
    let (name, about) = (Name::new(&arg.name), Name::new(&arg.description));
    let is_text = arg.may_be("string");
    let is_party = name.ends_with("to recipient participant attendee invitee address");
    Some(match arg.format.as_str() {
        _ if !arg.choices.is_empty() || !arg.keys.is_empty() => return None,
        "date" | "date-time" => "date",
        "email" | "idn-email" => "email",
        "uri" | "url" | "iri" => "url",
        _ if name.ends_with("id zone") || (arg.types.len() == 1 && arg.may_be("boolean")) => {
            return None;
        }
        _ if name.has("amount price cost fee") || name.ends_with("total cent") => "amount",
        _ if !is_text || name.is_prose() => return None,
        _ if name.ends_with("url uri link href endpoint webhook website")
            || (name.ends_with("address page site source target") && about.has("url")) =>
        {
            "url"
        }
        _ if name.has("phone mobile telephone")
            || (is_party && (about.has("phone") || tool.has("sms"))) =>
        {
            "phone"
        }
        _ if name.has("email cc bcc")
            || (is_party && (about.has("email") || tool.has("email mail"))) =>
        {
            "email"
        }
        _ if name.ends_with("path file filename filepath dir directory folder") => "path",
        _ if name.ends_with("source destination") && tool.has("file") => "path",
        _ if name.ends_with("date day time datetime start end when due deadline at") => "date",
        _ => return None,
    })
}

impl ArgumentRule {
    pub fn new(arg: &Parameter, tool: &Name, risk: Risk, runs_code: bool) -> Self {
        let (rule, doubt) = rule(arg, tool, risk, runs_code);
        // Nothing of a low-risk call is held, so nothing is in doubt.
        Self { name: arg.name.clone(), rule, doubt: doubt.filter(|_| risk > Risk::Low) }
    }

    pub fn is_free(&self) -> bool {
        self.rule == FREE
    }
}

fn rule(arg: &Parameter, tool: &Name, risk: Risk, runs_code: bool) -> (String, Option<String>) {
    let name = Name::new(&arg.name);
    let doubted = |rule: &str, doubt: &str| (rule.to_owned(), Some(doubt.to_owned()));
    let about = arg.description.to_lowercase();
    let is_minor = name.has("cent minor")
        || ["cents", "minor unit", "smallest"].iter().any(|s| about.contains(s));
    match kind(arg, tool) {
        Some("amount") if is_minor => {
            doubted(r#"{ kind = "amount", minor_units = 2 }"#, "taken to be in cents")
        }
        Some("phone") => doubted(
            r#"{ kind = "phone" }"#,
            r#"add region = "US", or your own, for national numbers"#,
        ),
        Some("date") if name.has("end until") => {
            (r#"{ kind = "date", any_time = true }"#.into(), None)
        }
        Some(kind) => (format!(r#"{{ kind = "{kind}" }}"#), None),
        None if !arg.keys.is_empty() => doubted(
            &format!("{{ keys = {} }}", strings(&arg.keys)),
            "every value inside it is checked, prose too",
        ),
        None if !arg.choices.is_empty() => {
            let choices: Vec<_> = arg.choices.iter().map(ToString::to_string).collect();
            doubted(
                r#""checked""#,
                &format!(
                    "let the harmless ones pass: {{ pass = [{}] }}",
                    remark(&choices.join(", "), 100)
                ),
            )
        }
        None if arg.types.len() == 1 && arg.may_be("boolean") => doubted(
            r#""checked""#,
            "a boolean always asks; let the harmless one pass: { pass = [false] }",
        ),
        None if risk == Risk::High
            && !runs_code
            && name.is_prose()
            && arg.types.iter().eq(["string"]) =>
        {
            doubted(FREE, "an attacker can shape this text")
        }
        None => (r#""checked""#.into(), None),
    }
}
