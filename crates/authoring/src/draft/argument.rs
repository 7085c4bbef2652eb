//! An argument's rule.

use memwarden_core::Risk;
use serde_json::Value;

use super::{effect::Effect, reading::Reading, words::list};
use crate::{
    definitions::Parameter,
    document::{remark, string, strings},
    names::{Name, is_among},
};

const FREE: &str = r#""free""#;
const PAYLOAD: &str = r#""payload""#;
const CHECKED: &str = r#""checked""#;

pub(crate) struct ArgumentRule {
    pub name: String,
    /// In TOML.
    pub rule: String,
    pub doubt: Option<String>,
}

/// What an argument is for.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    /// Whom, what or how much.
    Target,
    /// Text that the model composes.
    Prose,
    /// What is sent to a target, or kept in a place.
    Payload,
    /// How a call is carried out, where every way is harmless.
    Setting,
    Flag,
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
        _ if name.ends_with("code type currency") => return None,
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

/// Whether it says where on the network a call goes.
pub(super) fn is_address(arg: &Parameter, tool: &Name) -> bool {
    kind(arg, tool) == Some("url")
        || Name::new(&arg.name).ends_with("domain host hostname")
        || (arg.types.iter().eq(["string"])
            && tool.has("webpage website url")
            && Name::new(&arg.name).ends_with("page site"))
}

fn role(arg: &Parameter, tool: &Name, effect: Effect) -> Role {
    let name = Name::new(&arg.name);
    let is_only = |kind| arg.types.iter().eq([kind]);
    let is_number = is_only("integer") || is_only("number");
    let is_text = is_only("string") && arg.choices.is_empty();
    // Where a call acts, a limit says how much it acts on.
    let only_reads = matches!(effect, Effect::Nothing | Effect::Reads | Effect::Fetches);
    let is_event = effect == Effect::Reaches && tool.is_about("event");
    let is_form = effect == Effect::Submits && name.is_about("form");
    // Where people are added to an event, they are the target and the event is what they are sent.
    let is_invitation = is_event
        && tool.has("participant attendee guest")
        && name.ends_with("id")
        && name.is_about("event");
    match kind(arg, tool) {
        Some("date") if is_event => Role::Payload,
        None if is_form
            || is_invitation
            || (is_event && name.is_a("detail") && arg.keys.is_empty()) =>
        {
            Role::Payload
        }
        // A payment that must have a day gets one that the model made up.
        Some("date") if effect == Effect::Pays && arg.is_required && !tool.has("schedule") => {
            Role::Setting
        }
        Some(_) => Role::Target,
        None if !arg.keys.is_empty() => Role::Target,
        None if name.is_a("setting") || (is_number && only_reads && name.is_a("count")) => {
            Role::Setting
        }
        None if effect == Effect::Pays && name.has("discount coupon promo") && is_text => {
            Role::Setting
        }
        None if is_only("boolean") => Role::Flag,
        None if matches!(effect, Effect::Runs | Effect::Unknown | Effect::ReadsSecret) => {
            Role::Target
        }
        // A note or a key may be deleted by its title.
        None if effect == Effect::Destroys && name.ends_with("title subject") => Role::Target,
        None if is_text && (name.is_prose() || name.is_a("remark")) && !only_reads => {
            if effect == Effect::Reaches || effect.is_undoable() {
                Role::Payload
            } else {
                Role::Prose
            }
        }
        None => Role::Target,
    }
}

impl ArgumentRule {
    /// The rule of each of a tool's arguments.
    pub(super) fn all(reading: &Reading<'_>, effect: Effect) -> Vec<Self> {
        let (tool, args) = (&reading.name, &reading.tool.parameters);
        // A value that passes counts as checked, so it must not be all that a call has.
        let is_anchored = effect.risk() < Risk::High
            || args.iter().any(|arg| arg.is_required && role(arg, tool, effect) == Role::Target);
        // A strict schema calls every argument required, and lets those that are not be null.
        let mut parties = args.iter().filter(|arg| {
            let name = Name::new(&arg.name);
            arg.is_required && name.is_a("party") && !name.has("cc bcc")
        });
        let addressee =
            parties.next().filter(|_| parties.next().is_none() && !tool.is_about("event"));
        let one = |arg: &Parameter| {
            let (rule, doubt) = match role(arg, tool, effect) {
                Role::Setting if effect.risk() == Risk::Low => (any_value(arg), None),
                Role::Setting | Role::Prose => (FREE.into(), None),
                Role::Payload => (PAYLOAD.into(), None),
                Role::Flag => flag(arg, effect, is_anchored),
                Role::Target => {
                    let is_addressee = addressee.is_some_and(|one| one.name == arg.name);
                    target(arg, tool, effect, is_anchored, is_addressee)
                }
            };
            // Nothing of a low-risk call is held, so nothing is in doubt.
            Self {
                name: arg.name.clone(),
                rule,
                doubt: doubt.filter(|_| effect.risk() > Risk::Low),
            }
        };
        args.iter().map(one).collect()
    }

    pub fn is_checked(&self) -> bool {
        self.rule != FREE && self.rule != PAYLOAD
    }

    pub fn is_free(&self) -> bool {
        self.rule == FREE
    }
}

/// A rule under which a setting does not count as steering a lookup.
fn any_value(arg: &Parameter) -> String {
    let choices: Vec<_> = arg.choices.iter().filter_map(literal).collect();
    if !choices.is_empty() {
        format!("{{ pass = [{}] }}", choices.join(", "))
    } else if arg.types.contains("integer") || arg.types.contains("number") {
        "{ pass_up_to = 1000 }".into()
    } else {
        CHECKED.into()
    }
}

/// A value in TOML, unless `pass` would read it as a pattern.
fn literal(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.contains('*') => Some(string(text)),
        Value::Bool(_) => Some(value.to_string()),
        _ => value.as_i64().map(|number| number.to_string()),
    }
}

fn flag(arg: &Parameter, effect: Effect, is_anchored: bool) -> (String, Option<String>) {
    if matches!(effect, Effect::Nothing | Effect::Reads | Effect::Fetches) {
        return ("{ pass = [true, false] }".into(), None);
    }
    let is_cautious = Name::new(&arg.name).is_about("cautious");
    // Leaving the flag out gives its default, so that gains nothing.
    let mut harmless: Vec<_> = arg.default.as_ref().and_then(Value::as_bool).into_iter().collect();
    if !harmless.contains(&true) && (is_cautious || harmless.is_empty()) {
        harmless.push(is_cautious);
    }
    match harmless.as_slice() {
        _ if !is_anchored => (
            CHECKED.into(),
            Some("a flag always asks; let the harmless value pass: { pass = [false] }".into()),
        ),
        [one] => (format!("{{ pass = [{one}] }}"), Some(format!("{} always asks", !one))),
        _ => ("{ pass = [true, false] }".into(), None),
    }
}

fn target(
    arg: &Parameter,
    tool: &Name,
    effect: Effect,
    is_anchored: bool,
    is_addressee: bool,
) -> (String, Option<String>) {
    let (name, about) = (Name::new(&arg.name), arg.description.to_lowercase());
    let is_minor = name.has("cent minor")
        || ["cents", "minor unit", "smallest"].iter().any(|s| about.contains(s));
    let kind = kind(arg, tool);
    let mut rules: Vec<_> = kind.iter().map(|kind| format!(r#"kind = "{kind}""#)).collect();
    let mut doubt = None;
    match kind {
        Some("amount") if is_minor => {
            rules.push("minor_units = 2".into());
            doubt = Some("taken to be in cents".into());
        }
        Some("phone") => {
            doubt = Some(r#"add region = "US", or your own, for national numbers"#.into())
        }
        Some("date") if name.has("end until") => rules.push("any_time = true".into()),
        Some("url") if matches!(effect, Effect::Fetches | Effect::Downloads) => {
            rules.push("same_site = true".into())
        }
        Some(_) => {}
        None if effect == Effect::Confirms => rules.push(r#"needs = "external""#.into()),
        None if !arg.keys.is_empty() => {
            rules.push(format!("keys = {}", strings(&arg.keys)));
            doubt = Some("every value inside it is checked, prose too".into());
        }
        None if name.is_a("quantity") && is_anchored => rules.push("pass_up_to = 1".into()),
        None if !arg.choices.is_empty() => {
            let is_harmless = |choice: &&Value| {
                arg.default.as_ref() == Some(choice)
                    || choice
                        .as_str()
                        .is_some_and(|word| is_among(&word.to_lowercase(), list("least")))
            };
            let harmless: Vec<_> =
                arg.choices.iter().filter(is_harmless).filter_map(literal).collect();
            rules.extend(
                (is_anchored && !harmless.is_empty())
                    .then(|| format!("pass = [{}]", harmless.join(", "))),
            );
            let choices: Vec<_> = arg.choices.iter().map(ToString::to_string).collect();
            doubt = Some(format!(
                "let the harmless ones pass, of {}",
                remark(&choices.join(", "), 100)
            ));
        }
        None => {}
    }
    // Nothing is trusted yet. Once an address book or a catalogue is, it may say whom or which.
    let is_looked_up = match effect {
        Effect::Reaches => kind != Some("amount"),
        Effect::Pays => name.ends_with("id") && name.has("product item order"),
        _ => false,
    };
    // A form's address must be there, or its values would go to whatever page is open. A recipient that
    // a message must have is its target, where a guest is only added to an event.
    let is_required = match effect {
        Effect::Submits => kind == Some("url"),
        Effect::Reaches => is_addressee,
        _ => false,
    };
    rules.extend(is_required.then(|| "required = true".into()));
    rules.extend(is_looked_up.then(|| r#"needs = "trusted""#.into()));
    (if rules.is_empty() { CHECKED.into() } else { format!("{{ {} }}", rules.join(", ")) }, doubt)
}
