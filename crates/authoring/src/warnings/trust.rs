//! Trust in what the model or an outsider can write.

use memwarden_core::{Authority, quoted};
use memwarden_policy::ToolOutline;

use super::{Review, WarningCode};
use crate::{
    draft::Verb,
    names::{Name, is_open},
};

impl Review<'_> {
    pub(super) fn trust(&mut self) {
        let named: Vec<_> = self.tools.iter().map(|tool| (tool, Name::new(tool.name))).collect();
        let is_writer = |(tool, _): &&(&ToolOutline<'_>, Name)| {
            Verb::of_name(tool.name).is_none_or(|verb| verb.acts() && !verb.books())
        };
        let writers: Vec<_> = named.iter().filter(is_writer).collect();
        for (tool, name) in named.iter().filter(|(tool, _)| tool.is_trusted) {
            let object = name.object().unwrap_or_default();
            let others =
                writers.iter().filter(|(_, other)| other.mentions(&object)).map(|(tool, _)| *tool);
            self.writable(tool, others.collect());
            let is_whole = self.source.get(&["tools", tool.name, "trusted_fields"]).is_none();
            if is_whole && is_open(&object) {
                let message = format!(
                    "all that {} returns is trusted, but outsiders seem able to write it; name the fields that they cannot, in `trusted_fields`",
                    quoted(tool.name)
                );
                self.warn(WarningCode::OutsideTrust, &["tools", tool.name, "returns"], message);
            }
        }
        let sources = self.source.get(&["sources"]).and_then(toml_edit::Item::as_table_like);
        for (pattern, authority) in sources.iter().flat_map(|sources| sources.iter()) {
            let (scheme, rest) = pattern.split_once(':').unwrap_or(("", pattern));
            let is_any = rest.contains('*') && !rest.contains(char::is_alphanumeric);
            let is_wide =
                !scheme.contains(char::is_alphanumeric) || is_open(scheme) || scheme == "tool";
            let authority = authority.as_str().and_then(|word| word.parse().ok());
            if is_any && is_wide && authority > Some(Authority::External) {
                let message = format!(
                    "{} trusts any such source, an attacker's too; name those that only you can write to",
                    quoted(pattern)
                );
                self.warn(WarningCode::OutsideTrust, &["sources", pattern], message);
            }
        }
    }

    fn writable(&mut self, reader: &ToolOutline<'_>, others: Vec<&ToolOutline<'_>>) {
        let fields = self.source.texts(&["tools", reader.name, "trusted_fields"]);
        // A path that ends in a name trusts only that field.
        let is_trusted = |arg: &str| {
            let last_name = |path: &str| {
                path.rsplit(['.', '[', ']', '\'', '"'])
                    .find(|part| !part.is_empty())
                    .map(str::to_owned)
            };
            let covers = |last: String| last == arg || !last.contains(char::is_alphabetic);
            fields.is_empty() || fields.iter().filter_map(|path| last_name(path)).any(covers)
        };
        let writes = |writer: &&ToolOutline<'_>| {
            let is_unguarded = writer.needs == Authority::External && writer.name != reader.name;
            let unchecked =
                writer.free.iter().chain(writer.checked.iter().filter(|_| is_unguarded));
            let arg = unchecked.copied().find(|arg| is_trusted(arg))?;
            Some(format!("{} of {}", quoted(arg), quoted(writer.name)))
        };
        let Some(arg) = [reader].iter().chain(&others).find_map(writes) else { return };
        let key = if fields.is_empty() { "returns" } else { "trusted_fields" };
        let message = format!(
            "what {} returns is trusted, but the model chooses {arg}, which may write to it; trust only fields that it cannot reach, or check that argument",
            quoted(reader.name)
        );
        self.warn(WarningCode::WritableTrust, &["tools", reader.name, key], message);
    }
}
