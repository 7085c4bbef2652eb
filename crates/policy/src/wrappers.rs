//! Tools that only call another, such as `run_tool(name, arguments)`.

use foldhash::HashMap;
use serde_json::Value;

use super::{
    Policy, Tool,
    reader::{Item, Table},
};
use crate::{Fields, parse_json};
use memwarden_base::{ToolName, quoted};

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
    /// The tool and the arguments inside a call, if its tool is a wrapper.
    ///
    /// A wrapper's call that says anything more, can be read in two ways or nests too deep has none, and
    /// is then that of an unknown tool.
    #[doc(hidden)]
    pub fn unwrapped(&self, tool: &ToolName, args: &Fields) -> Option<(ToolName, Fields)> {
        let mut real = self.inside(tool, args)?;
        for _ in 0..DEEPEST {
            match self.inside(&real.0, &real.1) {
                Some(inner) => real = inner,
                None => return Some(real),
            }
        }
        None
    }

    /// Whether the policy declares this tool a wrapper.
    pub fn is_wrapper(&self, tool: &str) -> bool {
        self.wrappers.contains_key(tool)
    }

    fn inside(&self, tool: &ToolName, args: &Fields) -> Option<(ToolName, Fields)> {
        let wrapper = self.wrappers.get(tool)?;
        let is_extra = |(name, value): (&String, &Value)| {
            *name != wrapper.tool && *name != wrapper.args && !value.is_null()
        };
        if args.iter().any(is_extra) {
            return None;
        }
        let tool = ToolName::from(args.get(&wrapper.tool)?.as_str()?);
        tool.check().ok()?;
        let args = match args.get(&wrapper.args) {
            None | Some(Value::Null) => Fields::new(),
            Some(Value::Object(args)) => args.clone(),
            Some(Value::String(json)) => match parse_json(json.as_bytes(), &self.limits).ok()? {
                Value::Object(args) => args,
                _ => return None,
            },
            Some(_) => return None,
        };
        Some((tool, args))
    }
}
