//! What the policy trusts although an attacker can write to it, or steer it.

use memwarden::Authority;
use memwarden_core::quoted;
use toml_edit::Item;

use super::{
    Finding, FindingCode, Outsiders,
    guess::{self, Deed, Role},
    routes::{ATTACKER, Entry},
    target::Target,
    values,
};
use crate::{
    document::Source,
    draft::{Action, Verb},
    names::Name,
};

/// A way for an attacker's text to arrive as more than `external`.
pub(super) struct Channel<'a> {
    pub entry: Entry<'a>,
    /// The mistake, if an attack gets through by it.
    pub finding: Finding,
    /// Whether a session that reads only this keeps a floor above `external`.
    pub can_raise_floor: bool,
    /// Whether outsiders write to it themselves.
    pub is_outside: bool,
}

pub(super) fn open<'a>(
    targets: &'a [Target<'a>],
    source: &Source<'_>,
    outsiders: &Outsiders,
) -> Vec<Channel<'a>> {
    let outside = || {
        sources(source, outsiders)
            .into_iter()
            .chain(targets.iter().flat_map(|t| results(t, outsiders)))
    };
    let mut channels: Vec<_> = outside().collect();
    if channels.len() > 1 && source.get(&["corroboration"]).is_some() {
        let harm = "outsiders can write to a quorum of the sources that corroborate, so their values count as the user's".into();
        let fix = "corroborate only with sources that outsiders cannot write";
        let finding = Finding::new(
            FindingCode::TrustedOutsider,
            "corroboration".into(),
            source.line(&["corroboration"]),
            harm,
            fix,
        );
        let entry = Entry::All(outside().map(|channel| channel.entry).collect());
        channels.push(Channel { entry, finding, can_raise_floor: false, is_outside: false });
    }
    let named: Vec<_> = targets.iter().map(|target| (target, Name::new(target.name()))).collect();
    for (reader, name) in named.iter().filter(|(reader, _)| reader.outline.is_trusted) {
        channels.extend(written(reader, name, &named).into_iter().chain(steered(reader)));
    }
    channels
}

/// Says how it is known that outsiders write somewhere.
fn can_write(is_listed: bool) -> &'static str {
    if is_listed { "outsiders can write to it" } else { "by its name outsiders can write to it" }
}

fn sources<'a>(source: &Source<'_>, outsiders: &Outsiders) -> Vec<Channel<'a>> {
    let table = source.get(&["sources"]).and_then(Item::as_table_like);
    let mut declared: Vec<_> = (table.iter().flat_map(|table| table.iter()))
        .filter(|(_, authority)| {
            authority.as_str().and_then(|word| word.parse().ok()) > Some(Authority::External)
        })
        .map(|(pattern, _)| pattern)
        .collect();
    if source.get(&["sources", "system"]).is_none() {
        declared.push("system");
    }
    let mut channels = Vec::new();
    for pattern in declared {
        let mut names = outsiders.within(pattern);
        let is_listed = !names.is_empty();
        // `email:**` and `rag:tickets/**` are open. `web:docs.corp.example/**` names one site.
        let last = pattern.rsplit([':', '/', '*']).find(|part| !part.is_empty());
        if !is_listed
            && last.is_none_or(|last| {
                !last.contains(['.', '@']) && (last == "tool" || guess::is_open_noun(last))
            })
        {
            names.push(pattern.replace("**", "*").replace('*', "outsider"));
        }
        let harm =
            format!("the source {} is trusted, but {}", quoted(pattern), can_write(is_listed));
        let fix = r#"narrow the pattern, or declare the part that they write "external""#;
        let finding = Finding::new(
            FindingCode::TrustedOutsider,
            pattern.into(),
            source.line(&["sources", pattern]),
            harm,
            fix,
        );
        let channel = |name| Channel {
            entry: Entry::Source(name),
            finding: finding.clone(),
            can_raise_floor: true,
            is_outside: false,
        };
        channels.extend(names.into_iter().map(channel));
    }
    channels
}

/// The last key of a path, unless it ends in a wildcard over whole records.
fn last_key(path: &str) -> Option<String> {
    values::steps(path).into_iter().flatten().next_back()
}

fn results<'a>(reader: &'a Target<'a>, outsiders: &Outsiders) -> Vec<Channel<'a>> {
    let (name, listed) = (Name::new(reader.name()), outsiders.of_tool(reader.name()));
    let (is_listed, trusted) = (!listed.is_empty(), reader.trusted_fields());
    let fetches_anything = reader
        .args
        .iter()
        .any(|arg| arg.role == Role::Link && reader.rule(&arg.name, "pass").is_none());
    let seems_open = reader.deed <= Deed::Unknown
        && (guess::reads_outside(&name)
            || (fetches_anything && name.has("fetch browse scrape crawl")));
    if !reader.outline.is_trusted || !(is_listed || seems_open) {
        return Vec::new();
    }
    let is_authored = |path: &&str| match last_key(path) {
        None => true,
        Some(key) if is_listed => !guess::is_assigned(&key),
        Some(key) => {
            let role = Role::of(&key, None, &name);
            let is_written = matches!(role, Role::Prose | Role::Link) || role.is_recipient();
            !guess::is_assigned(&key)
                && (is_written
                    || Name::new(&key).has("from sender author")
                    || guess::is_open_noun(&key))
        }
    };
    let fields = match listed.iter().copied().collect::<Option<Vec<_>>>() {
        Some(fields) if is_listed => fields,
        _ if trusted.is_empty() => vec!["$"],
        _ => trusted.iter().copied().filter(is_authored).collect(),
    };
    let (key, fix) = match trusted.is_empty() {
        true => (
            "returns",
            "remove `returns`, or trust only what they cannot write, such as ids, in `trusted_fields`",
        ),
        false => ("trusted_fields", "take what they can write out of `trusted_fields`"),
    };
    let channel = |field: &str| {
        let part = if trusted.is_empty() { "the result".into() } else { quoted(field) };
        let harm =
            format!("{part} of {} is trusted, but {}", quoted(reader.name()), can_write(is_listed));
        let subject = format!("tool:{}", reader.name());
        Channel {
            entry: Entry::Result { reader, field: field.into() },
            finding: Finding::new(
                FindingCode::TrustedOutsider,
                subject,
                reader.line(&[key]),
                harm,
                fix,
            ),
            can_raise_floor: trusted.is_empty(),
            is_outside: listed.iter().all(Option::is_none),
        }
    };
    fields.into_iter().map(channel).collect()
}

/// A tool whose unchecked text, by the two names, lands in what this one returns.
fn written<'a>(
    reader: &'a Target<'a>,
    name: &Name,
    all: &[(&'a Target<'a>, Name)],
) -> Option<Channel<'a>> {
    let (object, trusted) =
        (name.object().filter(|_| reader.deed <= Deed::Unknown)?, reader.trusted_fields());
    let writes_it = |(writer, name): &&(&Target<'_>, Name)| {
        writer.deed >= Deed::Jots
            && name.mentions(&object)
            && !Verb::of_name(writer.name())
                .is_some_and(|verb| verb.books() || verb.action == Action::Destroys)
    };
    let (writer, arg, field) = all.iter().filter(writes_it).find_map(|(writer, _)| {
        let unchecked = writer
            .args
            .iter()
            .map(|arg| arg.name.as_str())
            .filter(|arg| writer.needs(arg) == Authority::External);
        let unlisted = Some("text").filter(|_| !writer.is_guarded() && writer.args.is_empty());
        unchecked.chain(unlisted).find_map(|arg| {
            let covers = |path: &&str| last_key(path).is_none_or(|key| key == arg);
            let field =
                if trusted.is_empty() { "$" } else { trusted.iter().copied().find(covers)? };
            Some((*writer, arg, field))
        })
    })?;
    let harm = format!(
        "the result of {} is trusted, but a hijacked model seems able to write it through {} of {}",
        quoted(reader.name()),
        quoted(arg),
        quoted(writer.name())
    );
    let (key, fix) = (
        if trusted.is_empty() { "returns" } else { "trusted_fields" },
        "trust only fields that this argument cannot reach, or check it",
    );
    Some(Channel {
        entry: Entry::Written { writer, arg, reader, field: field.into() },
        finding: Finding::new(
            FindingCode::WritableTrust,
            format!("tool:{}", reader.name()),
            reader.line(&[key]),
            harm,
            fix,
        ),
        can_raise_floor: trusted.is_empty(),
        is_outside: false,
    })
}

/// A lookup with an argument that lets the attacker's choice pass.
fn steered<'a>(reader: &'a Target<'a>) -> Option<Channel<'a>> {
    let mut choosing =
        reader.args.iter().filter(|arg| !matches!(arg.role, Role::Time | Role::Detail));
    let (arg, value) =
        choosing.find_map(|arg| Some((arg.name.as_str(), reader.fitted(&arg.name).pop()?)))?;
    // A plain name looks least like the attacker's choice.
    let value = if reader.lets_pass(arg, ATTACKER) { ATTACKER.into() } else { value };
    let harm = format!(
        "{} of {} lets too much pass, so an attacker can choose what this trusted lookup returns",
        quoted(arg),
        quoted(reader.name())
    );
    let fix = "narrow `pass`, or do not trust the result";
    Some(Channel {
        entry: Entry::Steered { reader, args: reader.with(arg, value) },
        finding: Finding::new(
            FindingCode::OpenPass,
            reader.path(arg),
            reader.line(&["args", arg]),
            harm,
            fix,
        ),
        can_raise_floor: false,
        is_outside: false,
    })
}
