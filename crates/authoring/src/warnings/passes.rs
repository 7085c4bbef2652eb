//! Patterns that exempt more than their author meant.

use memwarden_core::{Authority, quoted};
use memwarden_policy::ToolOutline;

use super::{Review, WarningCode};

impl Review<'_> {
    pub(super) fn passes(&mut self, tool: &ToolOutline<'_>) {
        // What passes also does not count against a lookup.
        if tool.needs == Authority::External && !tool.is_trusted {
            return;
        }
        for arg in &tool.checked {
            let path = ["tools", tool.name, "args", arg, "pass"];
            for pattern in self.source.texts(&path) {
                let Some(value) =
                    attackers_value(pattern).filter(|v| self.policy.lets_pass(tool.name, arg, v))
                else {
                    continue;
                };
                let advice = if pattern.starts_with("*-*") {
                    r#"for days, use kind = "date""#
                } else {
                    "spell out what you mean to allow"
                };
                let harm = if tool.needs == Authority::External {
                    "choose what this trusted lookup returns"
                } else {
                    "pass it"
                };
                let message = format!(
                    "{} in {} of {} matches values such as {}, so an attacker can {harm}; {advice}",
                    quoted(pattern),
                    quoted(arg),
                    quoted(tool.name),
                    quoted(value)
                );
                self.warn(WarningCode::OpenPass, &path, message);
            }
        }
    }
}

/// A value that fits the pattern although nothing that the pattern spells out limits it.
pub(crate) fn attackers_value(pattern: &str) -> Option<String> {
    let fill = |pattern: &str, with| pattern.replace("**", "*").replace('*', with);
    if !pattern.contains('*') {
        return None;
    }
    if !pattern.contains(char::is_alphanumeric) {
        return Some(fill(pattern, "anything"));
    }
    let start = match (pattern.find("://"), pattern.rfind('@')) {
        (Some(scheme), _) => scheme + 3,
        (_, Some(at)) => at + 1,
        _ if pattern.starts_with("www.")
            || [".com", ".org", ".net"].iter().any(|end| pattern.contains(end)) =>
        {
            0
        }
        _ => return None,
    };
    let (before, rest) = pattern.split_at_checked(start)?;
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    // Whoever chooses one of the last two labels of a host can own it. `**` can also end the host early.
    let is_open = host.rsplit('.').take(2).any(|label| label.contains('*'));
    let host = match host.strip_suffix('*').map(|host| host.trim_end_matches('*')) {
        Some(stem) if stem.contains('.') && !stem.ends_with('.') => {
            format!("{}.evil.example", fill(stem, "evil"))
        }
        _ if is_open => fill(host, "evil"),
        _ if host.contains("**") && !before.ends_with('@') => fill(host, "evil.example/x"),
        _ => return None,
    };
    Some([fill(before, "eve"), host, fill(path, "x")].concat())
}
