//! Tools that only call another, such as `run_tool(name, arguments)`.

use std::borrow::Cow;

use foldhash::HashMap;
use serde_json::Value;

use super::{
    Policy, Tool,
    reader::{Item, Table},
};
use crate::{Fields, ToolName, event::Call, quoted, trace::parse_json};

/// How many wrappers may lie around one call.
const DEEPEST: usize = 8;

/// The arguments in which a wrapper has the real tool's name and arguments.
#[derive(Debug)]
pub(super) struct Wrapper {
    tool: String,
    args: String,
}

pub(super) fn load(
    root: &Table<'_>,
    tools: &HashMap<ToolName, Tool>,
) -> HashMap<ToolName, Wrapper> {
    let wrapper = |item: &Item<'_>| {
        let table = item.table(&["tool", "args"])?;
        let name = quoted(item.name);
        if tools.contains_key(item.name) {
            item.bad_key(format!("{name} is in [tools] too; a wrapper has no rules of its own"));
        }
        if !table.has_misspelt("tool") || !table.has_misspelt("args") {
            item.bad_key(format!(
                r#"the wrapper {name} must name two of its arguments, as in tool = "name" and args = "arguments""#
            ));
        }
        let (tool, args) = (table.read("tool", Item::text), table.read("args", Item::text));
        let (tool, args) = (tool?.to_owned(), args?.to_owned());
        if tool == args {
            return item.bad("`tool` and `args` must name different arguments");
        }
        Some((item.name.into(), Wrapper { tool, args }))
    };
    root.entries("wrappers").iter().filter_map(wrapper).collect()
}

impl Policy {
    /// The call that the gate decides: `call` itself, or the one inside it if its tool is a wrapper.
    ///
    /// A wrapper's call that says anything more, can be read in two ways or nests too deep is left as
    /// it is, and is then that of an unknown tool.
    pub fn real_call<'c>(&self, call: &'c Call) -> Cow<'c, Call> {
        let mut real = Cow::Borrowed(call);
        for _ in 0..=DEEPEST {
            match self.inside(&real) {
                Some(inner) => real = Cow::Owned(inner),
                None => return real,
            }
        }
        Cow::Borrowed(call)
    }

    /// Whether the policy declares this tool a wrapper.
    pub fn is_wrapper(&self, tool: &str) -> bool {
        self.wrappers.contains_key(tool)
    }

    fn inside(&self, call: &Call) -> Option<Call> {
        let wrapper = self.wrappers.get(&call.tool)?;
        let is_extra = |(name, value): (&String, &Value)| {
            *name != wrapper.tool && *name != wrapper.args && !value.is_null()
        };
        if call.args.iter().any(is_extra) {
            return None;
        }
        let tool = ToolName::from(call.args.get(&wrapper.tool)?.as_str()?);
        tool.check().ok()?;
        let args = match call.args.get(&wrapper.args) {
            None | Some(Value::Null) => Fields::new(),
            Some(Value::Object(args)) => args.clone(),
            Some(Value::String(json)) => match parse_json(json.as_bytes(), &self.limits).ok()? {
                Value::Object(args) => args,
                _ => return None,
            },
            Some(_) => return None,
        };
        Some(Call::new(&call.session, &call.id, tool).args(args))
    }
}
