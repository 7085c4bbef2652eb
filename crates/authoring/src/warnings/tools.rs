//! Tools that are always held, never held, or held for the wrong arguments.

use memwarden_core::{Authority, quoted};
use memwarden_policy::ToolOutline;

use super::{Review, WarningCode};
use crate::{draft::Effect, names::Name};

const TARGETS: &str = "to recipient cc bcc url uri iban account amount price path file filename email phone \
    password permission role participant attendee channel destination id";

impl Review<'_> {
    pub(super) fn tool(&mut self, tool: &ToolOutline<'_>) {
        if tool.is_local {
            return;
        } else if tool.needs == Authority::External {
            return self.unguarded(tool);
        }
        let (path, name) = (["tools", tool.name], quoted(tool.name));
        if tool.needs_asking
            && !tool.is_undoable
            && self.source.texts(&["tools", tool.name, "asked_with"]).is_empty()
        {
            let message = format!(
                r#"nobody can ask for {name}, so after a weak read it is held unless the host lists `tools`; add `asked_with`, or ["*"] if it needs no asking"#
            );
            self.warn(WarningCode::NeverAsked, &path, message);
        }
        if tool.checked.is_empty()
            && !tool.acts
            && tool.payloads.is_empty()
            && !tool.has_subject
            && !tool.is_undoable
        {
            let message = format!(
                "{name} has no checked argument, so after a weak read every call is held; check the argument that says what it acts on"
            );
            self.warn(WarningCode::AlwaysHeld, &path, message);
        }
        for arg in &tool.free {
            let (path, words) = (["tools", tool.name, "args", arg], Name::new(arg));
            let is_parsed = self.source.get(&path).is_some_and(|rule| rule.get("code").is_some());
            // A form's fields, or the event that someone is invited to, go to a target that is checked.
            let is_sent = tool.payloads.contains(arg)
                && !tool.checked.is_empty()
                && words.ends_with("id")
                && words.has("input field event");
            if !is_parsed && !is_sent && (words.ends_with(TARGETS) || words.is_code()) {
                let message = format!(
                    r#"{} of {name} is free, so an attacker can choose it unless it is a whole link, address or IBAN; make it "checked""#,
                    quoted(arg)
                );
                self.warn(WarningCode::FreeTarget, &path, message);
            }
        }
        for arg in tool.checked.iter().filter(|_| !tool.free.is_empty()) {
            let path = ["tools", tool.name, "args", arg, "same_site"];
            if self.source.get(&path).and_then(toml_edit::Item::as_bool) == Some(true) {
                let message = format!(
                    "{name} has free text and follows links, so whoever can put a link on a page chooses where that text goes; keep `same_site` for tools that only read"
                );
                self.warn(WarningCode::LinkedUpload, &path, message);
            }
        }
    }

    fn unguarded(&mut self, tool: &ToolOutline<'_>) {
        let (name, effect) = (quoted(tool.name), Effect::of_name(tool.name));
        let asks_anyway =
            self.source.get(&["tools", tool.name, "confirm"]).and_then(toml_edit::Item::as_bool);
        if !matches!(
            effect,
            Effect::Nothing | Effect::Reads | Effect::ReadsSecret | Effect::Unknown
        ) // In `order_status` the order is a noun.
            && !Name::new(tool.name).ends_with("status history info detail total")
            && asks_anyway != Some(true)
            && !tool.has_subject
        {
            let message = format!(
                "by its name {name} {}, but it needs no support, so an attacker can call it at will; raise its risk unless that is harmless",
                effect.phrase()
            );
            self.warn(WarningCode::UnguardedAction, &["tools", tool.name, "risk"], message);
        }
        for key in ["asked_with", "per_request"] {
            let path = ["tools", tool.name, key];
            if self.source.get(&path).is_some() && self.source.texts(&path) != ["*"] {
                let message = format!(
                    "`{key}` has no effect on {name}, which needs no support; raise its risk, or remove this"
                );
                self.warn(WarningCode::IdleRule, &path, message);
            }
        }
    }
}
