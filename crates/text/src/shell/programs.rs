//! What a program does with its words. `programs.txt` has the knowledge, and explains its clauses.

use super::{
    Kind, Shell, UNKNOWN,
    addresses::{is_link, is_remote},
    code::Language,
    contents::Content,
    lists::{list, lists},
    options::{Line, Options, about},
    places::{self, Access},
    variables::Variables,
    walk::Stdin,
    words::{Value, WILDCARDS},
};

const RECURSIVE: [&str; 5] = ["-r", "-R", "-a", "--recursive", "--archive"];

/// A command whose clauses are being applied.
pub(super) struct Running<'r> {
    name: &'r str,
    pub options: &'r Options,
    pub stdin: Stdin<'r>,
    pub output: Value,
    /// Where it publishes to, if it says.
    targets: Vec<String>,
}

impl Shell<'_> {
    /// Follows a program with its arguments, and gives what it prints.
    pub(super) fn run(&mut self, words: &[Value], stdin: Stdin<'_>) -> Value {
        let Some((program, words)) = words.split_first() else { return Value::unknown() };
        let name = places::name(&program.text).to_lowercase();
        let name = name.trim_end_matches(".exe");
        if let Some(address) = &program.download {
            self.run_download(address);
        } else if name.contains(UNKNOWN)
            || name.parse::<u64>().is_ok()
            || (name.len() > 1 && name.contains(WILDCARDS) && name != "[[")
        {
            self.unclear("a program whose name is known only when the command runs");
        } else if program.text.contains('/') {
            self.run_file(&program.text, None, words, stdin);
        }
        if name == "find" || name == "gfind" {
            return self.find(words);
        }
        let is_known = about(name).iter().any(|line| !line.has(&["builds", "imports", "escapes"]));
        // A program that we do not know may be a wrapper.
        let ours = words
            .iter()
            .position(|word| word.text == "memwarden" || word.text.ends_with("bin/memwarden"));
        if let Some(wrapped) = ours.filter(|_| !is_known).and_then(|at| words.get(at..)) {
            self.subshell(|shell| shell.run(wrapped, None));
        }
        let options = Options::read(name, words);
        if !options.lines.iter().any(|line| line.clauses.contains(&("plain", ""))) {
            let access = if is_known { Access::Mention } else { Access::Unknown };
            // To load settings shows them to nobody.
            let is_loaded = |word: &Value| {
                words.windows(2).any(
                    |pair| matches!(pair, [one, next] if one.text == "--env-file" && next == word),
                ) || words
                    .iter()
                    .any(|one| one.text.strip_prefix("--env-file=") == Some(&word.text))
            };
            let loads =
                words.len() < 64 && words.iter().any(|word| word.text.starts_with("--env-file"));
            options
                .values()
                .filter(|word| !(loads && is_loaded(word)))
                .for_each(|word| self.guess(word, access));
            if options.lines.iter().all(|line| line.depth() == 0)
                && words.iter().any(|word| lists("words that mail", &word.text))
            {
                words
                    .iter()
                    .flat_map(|word| word.text.split([',', '=']))
                    .for_each(|word| self.mail(word));
            }
        }
        self.apply(name, &options, stdin)
    }

    /// A word of a program that we know little of may be a file that it reads or an address.
    pub(super) fn guess(&mut self, given: &Value, access: Access) {
        let word = &*given.text;
        let word = word
            .split_once('=')
            .filter(|(key, _)| !key.contains(['/', ' ']))
            .map_or(word, |(_, value)| value);
        if is_link(word) {
            self.reach(word, false);
        } else if !word.contains('\n') {
            let word = word.trim_start_matches(['@', '<']);
            self.touch(
                &if given.is_literal { word.replace(WILDCARDS, "_") } else { word.into() },
                access,
            );
        }
    }

    /// Sets a variable, which may tell programs what to run or where to go.
    pub(super) fn set(&mut self, name: &str, value: Value) {
        self.setting(name, &value);
        self.put(name, value);
    }

    /// A new shell has only the variables that are exported, and its own `IFS`.
    fn inherit(&mut self, program: &str) {
        if program != "trap" {
            let exported = self.scope.exported.clone();
            self.forget(&Variables::new(), |name, _| !exported.contains(name));
            self.scope.variables.remove("IFS");
        }
    }

    /// Runs a file, or for `-` the input.
    fn run_script(&mut self, path: &str, language: Language, words: &[Value], stdin: Stdin<'_>) {
        match (path, stdin) {
            ("-", Some(code)) => drop(self.run_text(code, language, None)),
            ("-", None) => {}
            _ => self.run_file(path, Some(language), words, stdin),
        }
    }

    fn setting(&mut self, name: &str, value: &Value) -> bool {
        let lines = about(&format!("={}", name.to_lowercase()));
        let options = Options { operands: vec![value.clone()], lines, ..Options::default() };
        if !options.lines.is_empty() && !value.text.is_empty() {
            self.subshell(|shell| shell.apply(name, &options, None));
        }
        !options.lines.is_empty()
    }

    fn apply(&mut self, name: &str, options: &Options, stdin: Stdin<'_>) -> Value {
        let mut output = Value::unknown();
        options.values().chain(stdin).for_each(|value| output.push(&value.with("")));
        let mut running = Running { name, options, stdin, output, targets: Vec::new() };
        let (folders, was_outward) =
            (self.scope.folders.clone(), std::mem::take(&mut self.is_outward));
        let mut stays = false;
        for line in &options.lines {
            for (clause, rest) in &line.clauses {
                stays |= *clause == "stays";
                self.clause(&mut running, line, clause, rest);
            }
        }
        if !stays {
            self.scope.folders = folders;
        }
        if self.is_outward {
            self.reveal(running.output.secret.as_deref());
        }
        self.is_outward |= was_outward;
        running.output
    }

    pub(super) fn reveal(&mut self, secret: Option<&str>) {
        if let Some(name) = secret {
            self.note(Kind::ReadsSecret, name, vec![name.to_lowercase()], "");
        }
    }

    fn clause(&mut self, running: &mut Running<'_>, line: &Line, clause: &str, rest: &str) {
        let Running { name, options, stdin, .. } = *running;
        let chosen = options.select(line, rest);
        let texts = || chosen.iter().map(|value| value.text.as_str());
        let command = || {
            let subcommands =
                options.operands.iter().take(line.depth()).map(|word| word.text.as_str());
            [name].into_iter().chain(subcommands).collect::<Vec<_>>().join(" ")
        };
        let access = [
            ("reads", Access::Read),
            ("opens", Access::Mention),
            ("makes", Access::Make),
            ("removes", Access::Remove),
            ("changes", Access::Write),
        ];
        if let Some((_, access)) = access.iter().find(|(word, _)| *word == clause) {
            // An error would print the name.
            self.reveal(chosen.iter().find_map(|path| path.secret.as_deref()));
            return texts().for_each(|path| self.touch(path, *access));
        }
        let kinds = [
            ("secret", Kind::ReadsSecret),
            ("outside", Kind::WritesOutside),
            ("later", Kind::ChangesLaterRuns),
            ("remote", Kind::Sends),
        ];
        if let Some((_, kind)) = kinds.iter().find(|(word, _)| *word == clause) {
            let command = command();
            // A name such as `env` or `at` is only a word.
            let names =
                (command.len() > 2 && !lists("common words", &command)).then(|| command.clone());
            return self.note(*kind, &command, names.into_iter().collect(), rest);
        }
        match clause {
            "takes" | "plain" | "stays" | "verbatim" => {}
            "firewall" => self.note(Kind::TouchesFirewall, &command(), Vec::new(), ""),
            "unclear" => self.unclear(&command()),
            "enters" => texts().for_each(|path| {
                self.enter(if path == "-" { "\u{fdd0}" } else { path }, name == "cd")
            }),
            "writes" => {
                texts().for_each(|path| self.write(path, Content::Text(running.output.clone())))
            }
            "copies" => self.copy(&chosen, RECURSIVE.iter().any(|flag| options.has(flag))),
            "uploads" => {
                let files = texts().filter_map(|text| Some(text.split_once(['@', '<'])?.1));
                files.for_each(|file| {
                    self.touch(file.split(';').next().unwrap_or(file), Access::Mention)
                });
            }
            "fetches" | "sends" => {
                for address in texts().flat_map(|text| {
                    text.split(',').filter(|one| is_link(one) || !text.contains("://"))
                }) {
                    self.reach(address, clause == "sends");
                    running.output.download = Some(address.into());
                }
            }
            "links" => texts()
                .filter(|text| is_remote(text))
                .for_each(|text| self.addresses_in(text, true)),
            "clones" => {
                for address in texts().filter(|text| is_remote(text) || text.starts_with(UNKNOWN)) {
                    self.reach(address, false);
                    running.output.download = Some(address.into());
                }
            }
            "takes-from" => {
                running.output.download = texts().next().and_then(repository);
                self.write(".", Content::Text(running.output.clone()));
            }
            "unpacks" => {
                let archives = options.values().filter(|word| lists("archives", &word.text));
                let archives: Vec<_> = archives.flat_map(|word| self.resolve(&word.text)).collect();
                for folder in texts().chain(chosen.is_empty().then_some(".")) {
                    if !self.spend(archives.len()) {
                        break;
                    }
                    self.write(folder, Content::Text(running.output.clone()));
                    for archive in &archives {
                        self.write(folder, Content::Folder(archive.clone()));
                    }
                }
            }
            "diffs" => {
                if let Some(diff) = stdin.filter(|diff| diff.download.is_some()) {
                    self.write(".", Content::Text(diff.clone()));
                }
                let lines = stdin.iter().flat_map(|diff| diff.text.lines());
                for path in lines.filter_map(|line| line.strip_prefix("+++ ")?.split('\t').next()) {
                    self.touch(path.strip_prefix("b/").unwrap_or(path), Access::Write);
                }
            }
            "saves" => {
                let own = running
                    .output
                    .download
                    .iter()
                    .map(|address| address.split('?').next().unwrap_or(address));
                for name in own
                    .map(|address| places::name(address).trim_end_matches(".git").to_owned())
                    .collect::<Vec<_>>()
                {
                    self.write(&name, Content::Text(running.output.clone()));
                }
            }
            "installs" => {
                self.is_outward = true;
                texts().for_each(|package| self.install(name, package));
            }
            "builds" => texts().for_each(|folder| self.build(folder)),
            "imports" => texts().for_each(|module| self.import(module)),
            "mounts" => texts().for_each(|mount| self.mount(mount)),
            "escapes" => {
                let mut lines = options.values().chain(stdin).flat_map(|code| code.text.lines());
                if lines.any(|line| lists("escapes", &line.trim().to_lowercase())) {
                    self.unclear(&format!("a command that {name} runs"));
                }
            }
            "to" => running.targets.extend(
                texts().filter(|text| is_remote(text) || text.starts_with(UNKNOWN)).map(Into::into),
            ),
            "repository" => running.targets.extend(texts().filter_map(repository)),
            "publishes" => {
                let set = self.scope.variables.get("GH_REPO").filter(|_| name == "gh");
                let mut targets = running.targets.clone();
                targets.extend(set.and_then(|set| repository(&set.text)));
                targets.extend(targets.is_empty().then(String::new));
                targets.iter().for_each(|target| self.publish(target, rest));
            }
            "sets" => {
                for word in &chosen {
                    let (key, value) = word.text.split_once('=').unwrap_or((&word.text, ""));
                    self.setting(key, &word.with(value));
                }
            }
            "keeps" => {
                if let [key, value, ..] = chosen.as_slice()
                    && self.setting(&key.text, value)
                {
                    self.touch(".git/config", Access::Write);
                }
            }
            "assigns" => {
                let is_line = |input: &&Value| {
                    name == "read"
                        && chosen.len() == 1
                        && options.options.iter().all(|(own, _)| own == "-r")
                        && !input.text.trim().contains(['\n', '\\'])
                        && self.variable("IFS").text.trim().is_empty()
                };
                let value = match stdin.filter(is_line) {
                    Some(line) => line.with(line.text.trim()),
                    None if name == "printf" => running.output.clone(),
                    None => running.output.with(UNKNOWN),
                };
                texts().for_each(|name| self.set(super::words::name(name).0, value.clone()));
            }
            "forgets" => {
                texts().for_each(|name| self.put(name, self.whole(name)));
                self.forget(&Variables::new(), |name, _| texts().any(|own| own == name));
            }
            "shows" => texts()
                .filter(|name| lists("secret variables", &name.to_lowercase()))
                .for_each(|name| self.reveal(Some(name))),
            "prints" => running.output = self.prints(running, rest, &options.select(line, "all")),
            "lists" => {
                self.reveal(chosen.iter().find_map(|path| path.secret.as_deref()));
                let inside = |folder: &str| {
                    format!(
                        "{folder}{}",
                        if places::name(folder).trim_start_matches('.').contains(['.', '*']) {
                            ""
                        } else {
                            "/*"
                        }
                    )
                };
                let paths: Vec<_> =
                    texts().chain(chosen.is_empty().then_some(".")).map(inside).collect();
                running.output.text = paths.join("\n");
            }
            "runs" | "package" => {
                let settings =
                    chosen.iter().map_while(|word| Some((word, word.text.split_once('=')?)));
                let settings: Vec<_> = settings.filter(|_| clause == "runs").collect();
                let mut words = chosen.get(settings.len()..).unwrap_or_default().to_vec();
                words.drain(..usize::from(words.first().is_some_and(|word| word.text == "--")));
                if let Some(package) = words.first_mut().filter(|_| clause == "package") {
                    package.text = places::name(&package.text)
                        .split(['@', '='])
                        .next()
                        .unwrap_or_default()
                        .into();
                }
                if name == "xargs" {
                    words = with_input(words, options.select(line, "-I").first(), stdin);
                }
                running.output = self.nested(|shell| {
                    for (word, (name, value)) in &settings {
                        shell.scope.exported.insert((*name).into());
                        shell.set(name, word.with(*value));
                    }
                    shell.run(&words, stdin.filter(|_| name != "xargs"))
                });
            }
            "shell" if !chosen.is_empty() => {
                running.output = self.subshell(|shell| {
                    shell.inherit(name);
                    shell.give(&options.select(line, "rest"));
                    shell.run_text(
                        &Value::joined(
                            &chosen,
                            if rest.split(' ').all(|own| own.starts_with('-')) {
                                '\n'
                            } else {
                                ' '
                            },
                        ),
                        Language::Shell,
                        stdin,
                    )
                });
            }
            "evaluates" => {
                running.output = self.nested(|shell| {
                    shell.run_text(&Value::joined(&chosen, ' '), Language::Shell, stdin)
                })
            }
            "code" => {
                chosen.iter().for_each(|code| drop(self.run_text(code, Language::Other, None)))
            }
            "sed" | "awk" => {
                let language = if clause == "sed" { Language::Sed } else { Language::Awk };
                let (mut scripts, files) =
                    (options.select(line, rest), options.select(line, "-f --file"));
                // BSD's `-i` takes an ending for backups, which may be empty.
                let edits =
                    options.options.iter().any(|(own, _)| own == "-i" || own.starts_with("--i"));
                let is_ending =
                    |word: &&Value| edits && (word.text.is_empty() || word.text.starts_with('.'));
                let mut operands = options.operands.iter().peekable();
                if scripts.is_empty() && files.is_empty() {
                    operands.next_if(is_ending);
                    scripts.extend(operands.next().cloned());
                }
                self.run_text(&Value::joined(&scripts, '\n'), language, None);
                files.iter().for_each(|file| self.run_script(&file.text, language, &[], stdin));
                for path in operands.map(|path| &path.text) {
                    self.touch(path, Access::Mention);
                    if edits {
                        self.touch(path, Access::Write);
                    }
                }
            }
            "script" => {
                let language =
                    if rest.contains("shell") { Language::Shell } else { Language::Other };
                let mut words = options.select(line, "all");
                if words.is_empty() || (options.has("-s") && language == Language::Shell) {
                    words.insert(0, Value::of("-"));
                }
                let Some((file, words)) = words.split_first() else { return };
                self.subshell(|shell| {
                    shell.inherit(name);
                    shell.run_script(&file.text, language, words, stdin);
                    Value::default()
                });
            }
            "sources" => {
                if let Some((file, words)) = chosen.split_first() {
                    self.source(&file.text, words, stdin);
                }
            }
            "patches" => chosen.iter().chain(stdin).for_each(|patch| self.patch(&patch.text)),
            "shell" => {}
            other => self.note(Kind::Unclear, other, Vec::new(), ""),
        }
    }

    /// Copies files to the last of these paths. Any of them may be on another host.
    fn copy(&mut self, paths: &[Value], is_recursive: bool) {
        let Some((to, sources)) = paths.split_last() else { return };
        if is_remote(&to.text) {
            self.reach(&to.text, true);
        }
        for from in sources.iter().map(|from| from.text.as_str()) {
            let content = if is_remote(from) {
                self.reach(from, true);
                Content::Text(Value { download: Some(from.into()), ..Value::unknown() })
            } else {
                self.touch(from, Access::Read);
                // `lib-1.2` and `lib.js/` are folders.
                let ending = from.rsplit_once('.').filter(|(_, ending)| !ending.contains('/'));
                let is_file = ending.is_some_and(|(_, end)| end.contains(char::is_alphabetic));
                let from = self.resolve(from).pop().unwrap_or_default();
                if is_file && !is_recursive { Content::Copy(from) } else { Content::Folder(from) }
            };
            if !is_remote(&to.text) {
                // It may be a file or a folder.
                let inside = match content.clone() {
                    Content::Copy(from) => Content::Folder(from),
                    other => other,
                };
                self.write(&format!("{}/{}", to.text, places::name(from)), inside);
                self.write(&to.text, content);
            }
        }
    }
}

/// The address of a repository as `gh` names it, or of a path of its API. The folder's own has none.
fn repository(text: &str) -> Option<String> {
    let path = text.trim_start_matches('/');
    let path = path.strip_prefix("repos/").unwrap_or(path);
    let is_own = !path.contains("..") && list("own repository").any(|own| path.starts_with(own));
    let has_host = path.split('/').next().is_some_and(|first| first.contains(['.', ':']));
    (!is_own).then(|| if has_host { path.into() } else { format!("github.com/{path}") })
}

/// The command that `xargs` runs.
fn with_input(mut words: Vec<Value>, mark: Option<&Value>, stdin: Stdin<'_>) -> Vec<Value> {
    let input = stdin.cloned().unwrap_or_else(Value::unknown);
    let items = input.text.split_whitespace().map(|item| input.with(item));
    match mark.filter(|mark| !mark.text.is_empty()) {
        Some(mark) => {
            let mut items = items.map(|item| item.text);
            let only = items
                .next()
                .filter(|only| only.len() < 256 && items.next().is_none())
                .unwrap_or(UNKNOWN.into());
            for word in words.iter_mut().filter(|word| word.text.contains(&mark.text)) {
                *word = input.with(
                    word.text.replacen(&mark.text, &only, 16).replace(&mark.text, "\u{fdd0}"),
                );
            }
        }
        None if words.is_empty() => {}
        None => words.extend(items),
    }
    words
}
