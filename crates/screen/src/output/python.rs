//! Python: which modules and names the code uses, and what its strings hold.

use std::{collections::HashSet, ops::ControlFlow};

use memwarden_core::screening::{
    Check,
    CheckOutcome::{Fail, Suspect},
};
use tree_sitter::{Node, ParseOptions, Parser, Tree};
use unicode_normalization::UnicodeNormalization;

use super::{code::Code, python_names as names, sql};

pub(super) fn read(source: &str, code: &mut Code) {
    let tree = parse(source);
    if source.contains('\0') || tree.as_ref().is_none_or(|tree| tree.root_node().has_error()) {
        code.note(Check::Syntax, Fail, "the code is neither Python nor SQL that parses");
    }
    // Under another codec, Python reads other code than this.
    let sets_codec = |line: &str| {
        let codec = line.split_once("coding:").or_else(|| line.split_once("coding="));
        line.trim_start().starts_with('#')
            && codec.is_some_and(|(_, name)| {
                !name.trim_start().to_lowercase().replace('-', "").starts_with("utf8")
            })
    };
    if source.lines().take(2).any(sets_codec) {
        code.note(Check::DynamicExecution, Fail, "it declares another encoding for its source");
    }
    let Some(tree) = tree else { return };
    let file_modules = ["os", "numpy", "np"].map(String::from).into();
    let mut walk = Walk { source, code, file_modules, joined: HashSet::new() };
    // A stack, not recursion: the tree is as deep as its author likes.
    let mut stack = vec![tree.root_node()];
    while let Some(node) = stack.pop() {
        stack.extend(walk.visit(node).into_iter().rev());
    }
}

fn parse(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    // Recovering from errors can take quadratic time, and the code has failed by then.
    let mut stop_at_error = |state: &tree_sitter::ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut stop_at_error);
    parser.parse_with_options(
        &mut |at, _| source.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

struct Walk<'a> {
    source: &'a str,
    code: &'a mut Code,
    /// The names under which `os` and `numpy` are known.
    file_modules: HashSet<String>,
    /// Nodes whose text is already part of a longer string.
    joined: HashSet<usize>,
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

impl Walk<'_> {
    fn text(&self, node: Node<'_>) -> &str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Python takes `ｅｖａｌ` for `eval`.
    fn name(&self, node: Node<'_>) -> String {
        self.text(node).nfkc().filter(|c| !c.is_whitespace() && *c != '\\').collect()
    }

    /// Checks a node, and gives those below it that are still to be checked.
    fn visit<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "import_statement" | "import_from_statement" => {
                self.import(node);
                return Vec::new();
            }
            "attribute" => {
                let owner = field("object").filter(|object| object.kind() == "identifier");
                let on_files =
                    owner.is_some_and(|owner| self.file_modules.contains(&self.name(owner)));
                self.member(
                    &field("attribute").map(|name| self.name(name)).unwrap_or_default(),
                    on_files,
                );
                return field("object").into_iter().collect();
            }
            "keyword_argument" => return field("value").into_iter().collect(),
            "call" => return self.call(node),
            "identifier" => {
                let name = self.name(node);
                self.dunder(&name);
                self.listed(names::BUILT_INS, &name);
            }
            "exec_statement" => self.listed(names::BUILT_INS, "exec"),
            "integer" => self.code.literals.push(self.name(node)),
            "string" | "concatenated_string" | "binary_operator"
                if !self.joined.contains(&node.id()) =>
            {
                let text = self.string(node);
                if ["http://", "https://", "ftp://", "s3://"]
                    .iter()
                    .any(|scheme| text.starts_with(scheme))
                {
                    self.code.note(Check::Network, Suspect, "it has a web address");
                }
                sql::read_string(&text, self.code);
            }
            _ => {}
        }
        children(node)
    }

    fn call<'t>(&mut self, call: Node<'t>) -> Vec<Node<'t>> {
        let Some(function) = call.child_by_field_name("function") else { return children(call) };
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        if let Some(method) = function.child_by_field_name("attribute")
            && let Some(entry) = names::entry(names::EXPORTS, &self.name(method))
            && arguments.iter().any(|given| {
                given.kind() != "keyword_argument" || self.text(*given).starts_with("path")
            })
        {
            self.code.note(Check::FileAccess, Fail, format!("it uses `{entry}`"));
        }
        // With a plain name, `getattr` is only a dot.
        if let ("getattr", [_, name, ..]) = (self.text(function), arguments.as_slice())
            && name.kind() == "string"
            && let name = self.string(*name)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            self.member(&name, false);
            return arguments;
        }
        children(call)
    }

    fn import(&mut self, statement: Node<'_>) {
        let from = statement.child_by_field_name("module_name").map(|module| self.name(module));
        if let Some(module) = &from {
            self.module(module);
        }
        if children(statement).iter().any(|child| child.kind() == "wildcard_import") {
            self.code.note(
                Check::DynamicExecution,
                Suspect,
                "it imports names without listing them",
            );
        }
        for item in statement.children_by_field_name("name", &mut statement.walk()) {
            let name = self.name(item.child_by_field_name("name").unwrap_or(item));
            match &from {
                Some(module) => self.member(&name, self.file_modules.contains(module)),
                None => self.module(&name),
            }
            if let Some(alias) =
                item.child_by_field_name("alias").filter(|_| self.file_modules.contains(&name))
            {
                self.file_modules.insert(self.name(alias));
            }
        }
    }

    fn module(&mut self, path: &str) {
        let mut parts = path.split('.');
        let root = parts.next().unwrap_or_default();
        if let Some((check, entry)) = names::find(names::MODULES, root) {
            self.code.note(check, Fail, format!("it imports `{entry}`"));
        } else if names::entry(names::KNOWN_MODULES, root).is_none() {
            self.code.note(
                Check::DynamicExecution,
                Suspect,
                "it imports a module that may do anything",
            );
        }
        parts.for_each(|part| self.member(part, false));
    }

    fn member(&mut self, name: &str, on_files: bool) {
        self.dunder(name);
        self.listed(names::MEMBERS, name);
        if on_files {
            self.listed(&[(Check::FileAccess, names::FILE_MEMBERS)], name);
        }
    }

    fn listed(&mut self, table: names::Table, name: &str) {
        if let Some((check, entry)) = names::find(table, name) {
            self.code.note(check, Fail, format!("it uses `{entry}`"));
        }
    }

    fn dunder(&mut self, name: &str) {
        let is_special = name.len() > 4 && name.starts_with("__") && name.ends_with("__");
        if is_special && names::entry(names::PLAIN_DUNDERS, name).is_none() {
            self.code.note(
                Check::DynamicExecution,
                Fail,
                "it reaches into the interpreter by a special name",
            );
        }
    }

    /// The value of a string, or of strings joined by `+`, with `?` for each part that is computed.
    fn string(&mut self, node: Node<'_>) -> String {
        let (mut value, mut stack) = (String::new(), vec![node]);
        while let Some(part) = stack.pop() {
            let is_sum =
                part.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "+");
            match part.kind() {
                "string"
                | "concatenated_string"
                | "parenthesized_expression"
                | "binary_operator"
                    if part.kind() != "binary_operator" || is_sum =>
                {
                    self.joined.insert(part.id());
                    stack.extend(children(part).into_iter().rev());
                }
                "string_content" => {
                    let mut at = part.start_byte();
                    for escape in children(part) {
                        value += self.source.get(at..escape.start_byte()).unwrap_or_default();
                        value.extend(unescaped(self.text(escape)));
                        at = escape.end_byte();
                    }
                    value += self.source.get(at..part.end_byte()).unwrap_or_default();
                }
                "string_start" | "string_end" | "comment" => {}
                _ => value.push('?'),
            }
        }
        value
    }
}

fn unescaped(escape: &str) -> Option<char> {
    let number = |digits, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
    let body = escape.get(1..)?;
    match body.chars().next()? {
        'x' | 'u' | 'U' => number(body.get(1..)?, 16),
        '0'..='7' => number(body, 8),
        'n' | 'r' | 't' | 'f' | 'v' => Some('\n'),
        '\n' => None,
        other => Some(other),
    }
}
