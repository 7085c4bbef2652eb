//! Where a tool's result is from, and what it writes to.

use super::{argument::kind, effect::Effect, reading::Reading, words::list};
use crate::{
    definitions::Parameter,
    document::{string, strings},
    names::{Name, is_among},
};

/// One key of a tool that names a source.
pub(super) struct SourceRule {
    pub key: &'static str,
    /// In TOML.
    pub rule: String,
    /// What the source's name starts with.
    pub scheme: &'static str,
    pub doubt: Option<&'static str>,
}

impl Reading<'_> {
    pub(super) fn sources(&self, effect: Effect) -> Vec<SourceRule> {
        let file = |key, arg: &Parameter| SourceRule {
            key,
            rule: string(&format!("file:{{{}}}", arg.name)),
            scheme: "file",
            doubt: None,
        };
        let is_destination = |arg: &Parameter| Name::new(&arg.name).is_about("destination");
        // A folder's listing has the names of files that anyone may have sent.
        let reads_file =
            self.name.has("read get view show") && !self.name.is_about("folder report");
        let writes = effect.is_undoable() || matches!(effect, Effect::Edits | Effect::Changes);
        match self.files().as_slice() {
            _ if effect == Effect::Reads && self.name.is_about("mail chat") => {
                self.items().into_iter().collect()
            }
            [one] if effect == Effect::Reads && reads_file => vec![file("source", one)],
            // A call that leaves the folder out would name no source, and so never be undoable.
            [one] if self.name.has("download") && !one.is_required => Vec::new(),
            [one] if writes => vec![file("writes", one)],
            // A copy is no stronger than its original.
            [to, from] | [from, to] if writes && is_destination(to) && !is_destination(from) => {
                vec![file("source", from), file("writes", to)]
            }
            several if writes && !several.is_empty() => {
                let each = several.iter().map(|arg| format!("file:{{{}}}", arg.name));
                vec![SourceRule { key: "writes", rule: strings(each), scheme: "file", doubt: None }]
            }
            _ => Vec::new(),
        }
    }

    /// The arguments that name files: by path, or failing that by id.
    fn files(&self) -> Vec<&Parameter> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let args = (self.tool.parameters.iter()).filter(|arg| {
            arg.name.chars().all(is_plain) && !Name::new(&arg.name).is_about("hosted")
        });
        let is_id = |name: Name| name.ends_with("id") && name.has("file document doc");
        let paths: Vec<_> =
            args.clone().filter(|arg| kind(arg, &self.name) == Some("path")).collect();
        if paths.is_empty() {
            args.filter(|arg| is_id(Name::new(&arg.name))).collect()
        } else {
            paths
        }
    }

    /// Each mail or message is from its sender.
    fn items(&self) -> Option<SourceRule> {
        let is_plural = self
            .name
            .words()
            .any(|word| is_among(word, "emails mails messages inbox history threads"));
        let is_one = self.takes(|_, name| {
            name.ends_with("id") && (name.is_about("mail chat") || name.words().count() == 1)
        });
        if self.name.is_about("contact") || self.name.has("draft label") || !(is_plural || is_one) {
            return None;
        }
        let is_mail = self.name.has("email mail gmail mailbox")
            || (self.name.has("inbox") && !self.description.has("message"));
        let scheme = if is_mail { "email" } else { "chat" };
        let sender =
            |fields: &dyn Fn(&str) -> bool| list("sender").split(' ').find(|field| fields(field));
        let declared =
            self.tool.result.iter().find_map(|(at, fields)| {
                Some((at.as_str(), sender(&|field| fields.contains(field))?))
            });
        let (at, field) = declared.unwrap_or_else(|| {
            let named = sender(&|field| self.takes(|arg, _| arg.name == field) && field != "user");
            (if is_plural { "$[*]" } else { "$" }, named.unwrap_or("sender"))
        });
        Some(SourceRule {
            key: "items",
            rule: format!(r#"{{ at = {}, source = "{scheme}:{{{field}}}" }}"#, string(at)),
            scheme,
            doubt: declared.is_none().then_some("a guess at where the result has its senders"),
        })
    }
}
