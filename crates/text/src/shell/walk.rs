//! Following a script's syntax: lists, pipes, branches, loops, functions and redirections.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, Assignment, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Part,
    CompoundCommand as Compound, CompoundList, CompoundListItem, ExtendedTestExpr as Test,
    FunctionBody, IoFileRedirectKind as Way, IoFileRedirectTarget as Target, IoRedirect, Pipeline,
    RedirectList, SeparatorOperator, SimpleCommand,
};

use super::{Shell, code::Content, parse::parse, places::Access, words::Value};

/// What a command reads on its standard input, if it is given anything.
pub(super) type Stdin<'v> = Option<&'v Value>;

/// A command's redirections.
#[derive(Default)]
struct Streams<'a> {
    input: Option<Value>,
    files: Vec<String>,
    /// The commands of `>(…)`.
    readers: Vec<&'a CompoundList>,
}

impl Shell<'_> {
    /// Follows a script, and gives what it prints.
    pub(super) fn script(&mut self, text: &str, stdin: Stdin<'_>) -> Value {
        let Some(program) = self.spend(1 + text.len() / 100).then(|| parse(text)).flatten() else {
            self.unclear("a command that does not parse");
            // An edit is only a piece of a script.
            if self.is_searching && text.trim().contains('\n') {
                text.lines().for_each(|line| drop(self.script(line, None)));
            } else if self.is_searching {
                self.addresses_in(text, false);
            }
            return Value::unknown();
        };
        let mut output = Value::default();
        program.complete_commands.iter().for_each(|list| output.push(&self.list(list, stdin)));
        output
    }

    fn list(&mut self, list: &CompoundList, stdin: Stdin<'_>) -> Value {
        let mut output = Value::default();
        for CompoundListItem(chain, separator) in &list.0 {
            let outer = matches!(separator, SeparatorOperator::Async).then(|| self.saved());
            output.push(&self.pipeline(&chain.first, stdin));
            let rest = |shell: &mut Self| {
                for next in &chain.additional {
                    match next {
                        AndOr::And(next) => output.push(&shell.pipeline(next, stdin)),
                        // What is printed on failure is an alternative, and not a continuation.
                        AndOr::Or(next) => shell.branch(|shell| {
                            let other = shell.pipeline(next, stdin);
                            output.push(&other.with(format!(" {}", other.text)));
                        }),
                    }
                }
            };
            if !chain.additional.is_empty() {
                self.branch(rest);
            }
            // What runs in the background has a process of its own.
            if let Some(outer) = outer {
                self.scope = outer;
            }
        }
        output
    }

    /// Follows what may not run. Afterwards, a variable that it set may have either value.
    fn branch(&mut self, follow: impl FnOnce(&mut Self)) {
        let (before, was) = (self.saved().variables, std::mem::replace(&mut self.is_branch, true));
        follow(self);
        self.is_branch = was;
        for (name, value) in &mut self.scope.variables {
            if before.get(name).is_some_and(|earlier| earlier != value) {
                *value = value.with(super::UNKNOWN);
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, stdin: Stdin<'_>) -> Value {
        if let [only] = pipeline.seq.as_slice() {
            return self.command(only, stdin);
        }
        let mut piped = stdin.cloned();
        for command in &pipeline.seq {
            piped = Some(self.subshell(|shell| shell.command(command, piped.as_ref())));
        }
        piped.unwrap_or_default()
    }

    fn command(&mut self, command: &Command, stdin: Stdin<'_>) -> Value {
        if !self.spend(1 + stdin.map_or(0, |stdin| stdin.text.len() / 100)) {
            return Value::unknown();
        }
        match command {
            Command::Simple(simple) => self.simple(simple, stdin),
            Command::Compound(compound, redirects) => {
                self.redirected(redirects, stdin, |shell, stdin| shell.compound(compound, stdin))
            }
            Command::ExtendedTest(test, redirects) => {
                self.redirected(redirects, stdin, |shell, _| shell.test(&test.expr))
            }
            Command::Function(function) => {
                // A shell that stays open may call it later.
                self.searching(|shell| shell.function(&function.body, None));
                self.scope
                    .functions
                    .insert(function.fname.value.clone(), Rc::new(function.body.clone()));
                Value::default()
            }
        }
    }

    fn function(&mut self, body: &FunctionBody, stdin: Stdin<'_>) -> Value {
        self.redirected(&body.1, stdin, |shell, stdin| shell.compound(&body.0, stdin))
    }

    fn test(&mut self, test: &Test) -> Value {
        match test {
            Test::And(one, other) | Test::Or(one, other) => {
                drop((self.test(one), self.test(other)))
            }
            Test::Not(inner) | Test::Parenthesized(inner) => drop(self.test(inner)),
            Test::UnaryTest(_, word) => drop(self.word(&word.value, false)),
            Test::BinaryTest(_, one, other) => {
                drop((self.word(&one.value, false), self.word(&other.value, false)))
            }
        }
        Value::default()
    }

    fn compound(&mut self, compound: &Compound, stdin: Stdin<'_>) -> Value {
        let mut branches = Vec::new();
        match compound {
            Compound::BraceGroup(group) => return self.list(&group.list, stdin),
            Compound::Subshell(group) => {
                return self.subshell(|shell| shell.list(&group.list, stdin));
            }
            Compound::Coprocess(job) => {
                return self.subshell(|shell| shell.command(&job.body, Some(&Value::unknown())));
            }
            Compound::Arithmetic(sum) => drop(self.word(&sum.expr.value, true)),
            Compound::ForClause(each) => {
                let words = each.values.iter().flatten();
                let mut values: Vec<_> = words.flat_map(|word| self.words(&word.value)).collect();
                values.extend(values.is_empty().then(Value::unknown));
                let mut output = Value::default();
                for value in values {
                    self.scope.variables.insert(each.variable_name.clone(), value);
                    output.push(&self.list(&each.body.list, stdin));
                }
                return output;
            }
            Compound::ArithmeticForClause(each) => {
                for sum in [&each.initializer, &each.condition, &each.updater].into_iter().flatten()
                {
                    self.word(&sum.value, true);
                }
                branches.push(&each.body.list);
            }
            Compound::CaseClause(case) => {
                for word in case.cases.iter().flat_map(|case| &case.patterns).chain([&case.value]) {
                    self.word(&word.value, false);
                }
                branches.extend(case.cases.iter().flat_map(|case| &case.cmd));
            }
            Compound::IfClause(choice) => {
                branches.extend([&choice.condition, &choice.then]);
                for other in choice.elses.iter().flatten() {
                    branches.extend(other.condition.iter().chain([&other.body]));
                }
            }
            // The second round sees what the first has set.
            Compound::WhileClause(each) | Compound::UntilClause(each) => {
                self.list(&each.0, stdin);
                branches.extend([&each.1.list; 2]);
            }
        }
        let mut output = Value::unknown();
        for list in branches {
            self.branch(|shell| output.push(&shell.list(list, stdin).with("")));
        }
        output
    }

    fn simple(&mut self, simple: &SimpleCommand, stdin: Stdin<'_>) -> Value {
        let (mut words, mut streams, mut settings) = (Vec::new(), Streams::default(), Vec::new());
        for part in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match part {
                Part::AssignmentWord(assignment, _) => settings.push(self.assignment(assignment)),
                other => self.part(other, &mut words, &mut streams),
            }
        }
        words.extend(simple.word_or_name.iter().flat_map(|name| self.words(&name.value)));
        let declares =
            words.first().is_some_and(|name| super::lists::lists("declarations", &name.text));
        for part in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            match part {
                Part::AssignmentWord(assignment, _) if declares => {
                    let (name, value) = self.assignment(assignment);
                    words.push(Value::of(&name));
                    settings.push((name, value));
                }
                other => self.part(other, &mut words, &mut streams),
            }
        }
        // A prefix is for this command's own process, and its words are already expanded.
        let before = (!words.is_empty() && !declares && !settings.is_empty()).then(|| self.saved());
        settings.into_iter().for_each(|(name, value)| self.set(&name, value));
        let stdin = streams.input.as_ref().or(stdin);
        let output =
            match words.first().and_then(|name| self.scope.functions.get(&name.text)).cloned() {
                // It may never have been defined, or have been unset, so the program of that name counts too.
                Some(body) => self.nested(|shell| {
                    shell.run(&words, stdin);
                    shell.give(&words);
                    shell.function(&body, stdin)
                }),
                None if words.is_empty() => stdin.cloned().unwrap_or_default(),
                None => self.run(&words, stdin),
            };
        if let Some(before) = before {
            self.scope.variables = before.variables;
        }
        self.deliver(output, streams)
    }

    /// Sets `$0`, `$1` and so on.
    pub(super) fn give(&mut self, words: &[Value]) {
        for number in 0..10 {
            self.scope
                .variables
                .insert(number.to_string(), words.get(number).cloned().unwrap_or_default());
        }
        let all = Value::joined(words.get(1..).unwrap_or_default());
        self.scope.variables.extend([("@".into(), all.clone()), ("*".into(), all)]);
    }

    fn assignment(&mut self, assignment: &Assignment) -> (String, Value) {
        let mut value = match &assignment.value {
            AssignmentValue::Scalar(word) => self.word(&word.value, false),
            AssignmentValue::Array(items) => {
                let words = items.iter().flat_map(|(key, word)| key.iter().chain([word]));
                Value::joined(&words.flat_map(|word| self.words(&word.value)).collect::<Vec<_>>())
            }
        };
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => {
                value = self.word(index, true).with(super::UNKNOWN);
                name
            }
        };
        let mut whole = if assignment.append { self.variable(name) } else { Value::default() };
        whole.push(&value);
        (name.clone(), whole)
    }

    fn part<'a>(&mut self, part: &'a Part, words: &mut Vec<Value>, streams: &mut Streams<'a>) {
        match part {
            Part::Word(word) | Part::AssignmentWord(_, word) => {
                words.extend(self.words(&word.value))
            }
            Part::IoRedirect(redirect) => self.redirect(redirect, streams),
            Part::ProcessSubstitution(brush_parser::ast::ProcessSubstitutionKind::Write, inner) => {
                streams.readers.push(&inner.list)
            }
            Part::ProcessSubstitution(_, inner) => {
                let output = self.subshell(|shell| shell.list(&inner.list, None));
                let path = format!("/dev/fd/{}", 63 + self.files.len());
                self.files.push((path.clone(), Content::Stream(output)));
                words.push(Value::of(path));
            }
        }
    }

    fn redirect<'a>(&mut self, redirect: &'a IoRedirect, streams: &mut Streams<'a>) {
        let (way, word) = match redirect {
            IoRedirect::HereDocument(_, here) if !here.requires_expansion => {
                return streams.input = Some(Value::of(&here.doc.value));
            }
            IoRedirect::HereDocument(_, here) => {
                return streams.input = Some(self.word(&here.doc.value, true));
            }
            IoRedirect::HereString(_, word) => {
                return streams.input = Some(self.word(&word.value, false));
            }
            IoRedirect::File(_, Way::Read, Target::ProcessSubstitution(_, inner)) => {
                return streams.input = Some(self.subshell(|shell| shell.list(&inner.list, None)));
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner)) => {
                return streams.readers.push(&inner.list);
            }
            IoRedirect::File(_, _, Target::Fd(_)) => return,
            IoRedirect::File(_, way, Target::Filename(word) | Target::Duplicate(word)) => {
                (way, word)
            }
            IoRedirect::OutputAndError(word, _) => (&Way::Write, word),
        };
        for Value { text: path, .. } in self.words(&word.value) {
            let socket =
                ["/dev/tcp/", "/dev/udp/"].iter().find_map(|start| path.strip_prefix(start));
            match (socket, way) {
                (Some(address), _) => self.reach(address, true),
                (_, Way::Read | Way::ReadAndWrite) => {
                    self.touch(&path, Access::Read);
                    streams.input = Some(self.printed(&path));
                    streams.files.extend(matches!(way, Way::ReadAndWrite).then_some(path));
                }
                (_, Way::DuplicateInput | Way::DuplicateOutput)
                    if path == "-" || path.parse::<u8>().is_ok() => {}
                _ => streams.files.push(path),
            }
        }
    }

    fn redirected(
        &mut self,
        redirects: &Option<RedirectList>,
        stdin: Stdin<'_>,
        follow: impl FnOnce(&mut Self, Stdin<'_>) -> Value,
    ) -> Value {
        let mut streams = Streams::default();
        redirects.iter().flat_map(|all| &all.0).for_each(|one| self.redirect(one, &mut streams));
        let output = follow(self, streams.input.as_ref().or(stdin));
        self.deliver(output, streams)
    }

    fn deliver(&mut self, output: Value, streams: Streams<'_>) -> Value {
        for path in &streams.files {
            self.write(path, Content::Text(output.clone()));
        }
        for reader in streams.readers {
            self.subshell(|shell| shell.list(reader, Some(&output)));
        }
        output
    }
}
