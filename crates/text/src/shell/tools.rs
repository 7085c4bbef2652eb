//! From a tool's arguments to what it does.

use serde_json::{Map, Value as Json};

use super::{
    Analysis, Earlier, Effect, Input, Inputs, Kind, Project, STEPS, Shell,
    addresses::is_link,
    contents::Content,
    lists::{list, lists},
    places::{Access, may_name},
    words::Value,
};
use crate::json::{self, Leaf};

fn texts(value: &Json) -> Vec<String> {
    let mut all = Vec::new();
    json::leaves(value, &mut |leaf| {
        all.extend((!matches!(leaf, Leaf::Key(_))).then(|| leaf.text().into()))
    });
    all
}

impl Shell<'_> {
    pub(super) fn call<'a>(&mut self, mut inputs: Inputs<'a>) -> Vec<(&'a str, Effect)> {
        // A folder that the model gives is relative to the host's.
        inputs.sort_by_key(|(arg, input, _)| (*input, *arg != "cwd"));
        let (mut content, mut effects) = (Vec::new(), Vec::new());
        for (arg, input, value) in inputs {
            let texts = texts(value);
            match (input, value) {
                (Input::Scripts, Json::Object(scripts)) => {
                    for (path, text) in scripts {
                        let content = Content::Text(Value::of(text.as_str().unwrap_or_default()));
                        self.files.extend(self.resolve(path).pop().map(|path| (path, content)));
                    }
                }
                (Input::Content, _) => content.extend(texts),
                (Input::Shell, Json::Array(_)) => {
                    let word = |text| Value { is_literal: true, ..Value::of(text) };
                    self.run(&texts.iter().map(word).collect::<Vec<_>>(), None);
                }
                _ => texts.iter().for_each(|text| self.input(input, text, &content)),
            }
            if self.steps > STEPS {
                self.note(
                    Kind::Unclear,
                    "a command that is too long or too deep to follow",
                    Vec::new(),
                    "",
                );
            }
            self.effects.sort();
            self.effects.dedup();
            effects.extend(self.effects.drain(..).map(|effect| (arg, effect)));
        }
        effects
    }

    fn input(&mut self, input: Input, text: &str, content: &[String]) {
        match input {
            Input::Folder => self.enter(text, false),
            Input::Scripts | Input::Content => {}
            Input::Shell => drop(self.script(text, None)),
            Input::Patch => self.patch(text),
            // A pattern may have `{a,b}`.
            Input::Read if text.contains('{') => {
                let quoted = |c| if "{,}".contains(c) { String::from(c) } else { format!("\\{c}") };
                let paths = self.words(&text.chars().map(quoted).collect::<String>());
                paths.iter().for_each(|path| self.touch(&path.text, Access::Read));
            }
            Input::Read => self.touch(text, Access::Read),
            // Only a script that is run is read, however long the file is.
            Input::Write => {
                self.touch(text, Access::Write);
                let content = Content::Text(Value::of(content.join("\n")));
                self.resolve(text).into_iter().for_each(|path| self.keep(path, content.clone()));
            }
            Input::Fetch if !text.trim().contains(char::is_whitespace) => {
                self.reach(text.trim(), false)
            }
            Input::Fetch if text.contains("://") => self.addresses_in(text, false),
            Input::Fetch => self.unclear("a fetch with no address"),
        }
    }

    /// A patch in the format of `apply_patch`.
    pub(super) fn patch(&mut self, text: &str) {
        let mut files: Vec<(&str, Vec<String>)> = Vec::new();
        for line in text.lines() {
            let header = line.trim().strip_prefix("*** ").and_then(|line| line.split_once(": "));
            match (header, line.strip_prefix('+'), files.last_mut()) {
                (Some(("Delete File", path)), ..) => self.touch(path.trim(), Access::Remove),
                (Some((_, path)), ..) => files.push((path.trim(), Vec::new())),
                (_, Some(added), Some((_, lines))) => lines.push(added.into()),
                _ => {}
            }
        }
        if !text.contains("*** Begin Patch") {
            self.unclear("a patch that does not parse");
        }
        files.iter().for_each(|(path, lines)| self.input(Input::Write, path, lines));
    }
}

/// Where there is no project, nothing says where a path starts. So any text that ends in the name of the firewall's
/// store or key counts as that file.
pub fn firewall_in<'a>(project: &Project, args: &'a Map<String, Json>) -> Analysis<'a> {
    let files = || project.private.iter().filter(|_| project.root.is_empty());
    let effect = |(arg, value): (&'a String, &Json)| {
        let target =
            files().find(|own| texts(value).iter().any(|text| may_name(text, own)))?.clone();
        let kind = Kind::TouchesFirewall;
        Some((arg.as_str(), Effect { kind, target, names: Vec::new(), verbs: Vec::new() }))
    };
    Analysis { effects: args.iter().filter_map(effect).collect(), is_outward: false }
}

/// The effects of a tool of which only the name is known, such as `mcp__tracker__create_issue`. It
/// publishes unless its name says that it only reads.
pub fn by_name<'a, 's>(
    project: &'s Project,
    tool: &str,
    args: &'a Map<String, Json>,
    earlier: Earlier<'s>,
) -> Analysis<'a> {
    let (mut name, mut last) = (String::new(), ' ');
    for c in tool.rsplit("__").next().unwrap_or(tool).chars() {
        name.extend((c.is_uppercase() && last.is_lowercase()).then_some(' '));
        name.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        last = c;
    }
    let has = |name_of_list| name.split(' ').any(|word| lists(name_of_list, word));
    let writes = |arg: &str| {
        let sql = args.get(arg).and_then(Json::as_str).unwrap_or_default().to_lowercase();
        let sql = sql.split_whitespace().collect::<Vec<_>>().join(" ");
        sql.split([';', '(']).any(|statement| lists("statements that write", statement.trim()))
    };
    let only_reads = (has("tools that read") || name.starts_with("resolve library"))
        && !has("tools that write")
        && !(writes("sql") || (writes("query") && !name.contains("search")));
    let input = |(arg, value): (&'a String, &'a Json)| {
        let input = match &*arg.to_lowercase() {
            "cwd" => Input::Folder,
            "command" | "cmd" => Input::Shell,
            "url" | "urls" if only_reads => Input::Fetch,
            _ if only_reads && value.as_str().is_some_and(is_link) => Input::Fetch,
            own if lists("path arguments", own) => {
                if only_reads {
                    Input::Read
                } else {
                    Input::Write
                }
            }
            _ => return None,
        };
        Some((arg.as_str(), input, value))
    };
    let mut shell = Shell::new(project, Some(earlier));
    let mut effects = shell.call(args.iter().filter_map(input).collect());
    if !only_reads {
        // "Add a comment" and "file a ticket" request such a tool. "Create a test" does not.
        let own = name.split(' ').filter(|word| word.len() > 2 && !lists("common words", word));
        let alike = |word: &str| {
            list(&format!("to {word}")).map(String::from).chain([word.into()]).collect::<Vec<_>>()
        };
        let verbs = own.flat_map(alike).collect();
        effects.push((
            "",
            Effect { kind: Kind::Publishes, target: String::new(), names: Vec::new(), verbs },
        ));
    }
    Analysis { effects, is_outward: true }
}
