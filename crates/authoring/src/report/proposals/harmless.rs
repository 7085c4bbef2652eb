//! Changes that call a tool undoable, or its arguments payloads.

use memwarden_core::{ReasonCode, Risk};
use memwarden_policy::ToolOutline;

use super::Subject;
use crate::{document::string, names::Name, report::change::Change};

/// A tool with one of the first words and one of the second keeps something of the user's own.
const KEEPS: &str = "create add save write append copy move rename make download star label tag";
const OWN: &str =
    "file files dir directory folder node note notes draft bookmark todo task reminder label list";
/// The arguments that say what is sent, and not where to.
const CONTENTS: &str = "title subject summary description location start end time text body content message note notes comment";
const DESTINATIONS: &str = "destination dest dst target to";

impl Subject<'_> {
    /// Whether each call has several things to send, and says nothing of where to.
    pub(super) fn has_only_contents(&self) -> bool {
        self.cases.iter().all(|case| {
            case.call.args.len() > 1
                && case.call.args.keys().all(|arg| Name::new(arg).ends_with(CONTENTS))
        })
    }

    pub(super) fn for_harmless_work(&self, tool: &ToolOutline<'_>) -> Vec<Change> {
        use ReasonCode::{NotRequested, NothingChecked, UnsupportedValue};
        let (name, mut changes) = (Name::new(tool.name), Vec::new());

        if [NotRequested, NothingChecked, UnsupportedValue].contains(&self.code)
            && tool.risk == Risk::Medium
            && !tool.is_undoable
            && name.has(KEEPS)
            && name.has(OWN)
        {
            let paths: Vec<_> =
                tool.checked.iter().filter(|arg| self.kind(arg) == Some("path")).collect();
            let written = match paths.as_slice() {
                [only] => Some(only),
                paths => paths.iter().find(|arg| Name::new(arg).has(DESTINATIONS)),
            };
            let change = Change::default().tool(tool.name, "undoable", true).caution(
                "an attacker can then make such a write, outside protected places; take this only if the tool \
                 destroys nothing and reaches nobody",
            );
            changes.push(written.into_iter().fold(change, |change, arg| {
                change.tool(tool.name, "writes", string(&format!("file:{{{arg}}}")))
            }));
        }
        let is_content =
            |arg: &&&str| Name::new(arg).ends_with(CONTENTS) && !tool.payloads.contains(arg);
        let contents: Vec<_> = tool.checked.iter().chain(&tool.free).filter(is_content).collect();
        let helps = match (self.code, self.arg) {
            (NothingChecked, None) => !contents.is_empty(),
            (UnsupportedValue, Some(arg)) => contents.contains(&&arg),
            _ => false,
        };
        if helps {
            let change = Change::default().caution(
                "an attacker can then choose these, if something else in the call is the user's",
            );
            changes.push(
                contents
                    .iter()
                    .fold(change, |change, arg| change.rule(tool.name, arg, &string("payload"))),
            );
        }
        changes
    }
}
