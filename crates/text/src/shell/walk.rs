//! Following a script's syntax: lists, pipes, branches, loops, functions and redirections.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, Assignment, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Part,
    CompoundCommand as Compound, CompoundList, CompoundListItem, ExtendedTestExpr as Test,
    FunctionBody, IoFd, IoFileRedirectKind as Way, IoFileRedirectTarget as Target, IoRedirect,
    Pipeline, RedirectList, SeparatorOperator, SimpleCommand,
};

use super::{
    Shell,
    contents::Content,
    parse::parse,
    places::Access,
    words::{APART, UNKNOWN, Value},
};

/// What a command reads on its standard input, if it is given anything.
pub(super) type Stdin<'v> = Option<&'v Value>;

/// A command's redirections.
#[derive(Default)]
struct Streams<'a> {
    input: Option<Value>,
    /// Each with whether it is appended to.
    files: Vec<(String, bool)>,
    /// The standard output goes elsewhere, though that may lead back to it.
    is_diverted: bool,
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
            if !chain.additional.is_empty() {
                self.branch(|shell| {
                    let before = shell.saved().variables;
                    for next in &chain.additional {
                        match next {
                            AndOr::And(next) => output.push(&shell.pipeline(next, stdin)),
                            // What is printed on failure is an alternative, and not a continuation.
                            AndOr::Or(next) => {
                                shell.doubt(&before);
                                shell.branch(|shell| {
                                    let other = shell.pipeline(next, stdin);
                                    output.push(&other.with(format!(" {}", other.text)));
                                })
                            }
                        }
                    }
                });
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
        self.doubt(&before);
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
                    // Any round may be the last.
                    self.branch(|shell| {
                        shell.set(&each.variable_name, value);
                        output.push(&shell.list(&each.body.list, stdin));
                    });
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
                self.list(&choice.condition, stdin);
                branches.push(&choice.then);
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
        if words.first().is_some_and(|name| !declares || name.text == "export") {
            let named = words.iter().filter(|_| declares).map(|word| &word.text);
            self.scope.exported.extend(settings.iter().map(|(name, _)| name).chain(named).cloned());
        }
        // A prefix is for this command's own process, and its words are already expanded.
        let is_prefix = !words.is_empty() && !declares;
        let own = settings.iter().filter(|_| is_prefix).map(|(name, _)| name.clone());
        let body = words.first().and_then(|name| self.scope.functions.get(&name.text)).cloned();
        let own = own.chain(["0", "@"].map(Into::into).into_iter().filter(|_| body.is_some()));
        let before: Vec<_> =
            own.map(|name| (self.scope.variables.get(&name).cloned(), name)).collect();
        settings.into_iter().for_each(|(name, value)| self.set(&name, value));
        let stdin = streams.input.as_ref().or(stdin);
        let output = match body {
            // It may never have been defined, or have been unset, so the program of that name counts too.
            Some(body) => self.nested(|shell| {
                shell.run(&words, stdin);
                shell.give(&words);
                let before = shell.saved().variables;
                let output = shell.function(&body, stdin);
                shell.doubt(&before);
                output
            }),
            None if words.is_empty() => stdin.cloned().unwrap_or_default(),
            None => self.run(&words, stdin),
        };
        for (value, name) in before {
            self.scope.variables.remove(&name);
            self.scope.variables.extend(value.map(|value| (name, value)));
        }
        self.deliver(output, streams)
    }

    fn assignment(&mut self, assignment: &Assignment) -> (String, Value) {
        let (name, mut is_known) = match &assignment.name {
            AssignmentName::VariableName(name) => (name, true),
            AssignmentName::ArrayElementName(name, index) => {
                self.word(index, true);
                (name, false)
            }
        };
        let old = self.whole(name);
        let mut whole = if assignment.append { old.clone() } else { Value::default() };
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                // That sets only the first item of an array.
                is_known &= !old.text.contains(APART);
                whole.push(&self.word(&word.value, false));
            }
            AssignmentValue::Array(items) => {
                is_known &= items.iter().all(|(key, _)| key.is_none());
                let words = items.iter().flat_map(|(key, word)| key.iter().chain([word]));
                let words: Vec<_> = words.flat_map(|word| self.words(&word.value)).collect();
                whole.text.extend((!whole.text.is_empty()).then_some(APART));
                whole.push(&Value::joined(&words, APART));
            }
        }
        (name.clone(), if is_known { whole } else { whole.with(UNKNOWN) })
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
        let (number, input) = match redirect {
            IoRedirect::HereDocument(number, here) if !here.requires_expansion => {
                (number, Some(Value::of(&here.doc.value)))
            }
            IoRedirect::HereDocument(number, here) => {
                (number, Some(self.word(&here.doc.value, true)))
            }
            IoRedirect::HereString(number, word) => (number, Some(self.word(&word.value, false))),
            IoRedirect::File(number, Way::Read, Target::ProcessSubstitution(_, inner)) => {
                (number, Some(self.subshell(|shell| shell.list(&inner.list, None))))
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner)) => {
                return streams.readers.push(&inner.list);
            }
            IoRedirect::File(number, way, Target::Fd(_)) => {
                (number, self.open(Value::of("-"), way, *number, streams))
            }
            IoRedirect::File(number, way, Target::Filename(word) | Target::Duplicate(word)) => {
                let paths = self.words(&word.value).into_iter();
                (number, paths.filter_map(|path| self.open(path, way, *number, streams)).last())
            }
            IoRedirect::OutputAndError(word, appends) => {
                let way = if *appends { &Way::Append } else { &Way::Write };
                let paths = self.words(&word.value).into_iter();
                (&None, paths.filter_map(|path| self.open(path, way, None, streams)).last())
            }
        };
        // Other descriptors are not followed, so what is later read from one is unknown.
        if input.is_some() && number.unwrap_or(0) == 0 {
            streams.input = input;
        }
    }

    /// Gives what can be read from it.
    fn open(
        &mut self,
        path: Value,
        way: &Way,
        number: Option<IoFd>,
        streams: &mut Streams<'_>,
    ) -> Option<Value> {
        let (path, reads) =
            (path.text, matches!(way, Way::Read | Way::ReadAndWrite | Way::DuplicateInput));
        streams.is_diverted |= number.unwrap_or((!reads).into()) == 1;
        if let Some(address) =
            ["/dev/tcp/", "/dev/udp/"].iter().find_map(|start| path.strip_prefix(start))
        {
            self.reach(address, true);
            return reads.then(|| Value { download: Some(address.into()), ..Value::unknown() });
        } else if matches!(way, Way::DuplicateInput | Way::DuplicateOutput)
            && path.chars().all(|c| c.is_ascii_digit() || c == '-')
        {
            return (reads || number == Some(0)).then(Value::unknown);
        }
        let input = reads.then(|| {
            self.touch(&path, Access::Read);
            self.printed(&path)
        });
        // `/dev/stdout` opens such a file again, for writing.
        if !matches!(way, Way::Read) || matches!(number, Some(1 | 2)) {
            streams.files.push((path, matches!(way, Way::Append)));
        }
        input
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
        for (path, appends) in &streams.files {
            self.write(path, if *appends { Content::More } else { Content::Text }(output.clone()));
        }
        for reader in streams.readers {
            self.subshell(|shell| shell.list(reader, Some(&output)));
        }
        if streams.is_diverted && !output.text.is_empty() { output.with(UNKNOWN) } else { output }
    }
}
