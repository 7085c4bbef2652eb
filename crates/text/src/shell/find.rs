//! `find`, whose words are an expression and not options.

use super::{Shell, places::Access, words::Value};

impl Shell<'_> {
    pub(super) fn find(&mut self, words: &[Value]) -> Value {
        let words: Vec<_> = words
            .iter()
            .skip_while(|word| ["-H", "-L", "-P", "-E"].contains(&&*word.text))
            .cloned()
            .collect();
        let starts = words
            .iter()
            .map(|word| &*word.text)
            .take_while(|word| !word.starts_with(['-', '(', '!']));
        let mut starts: Vec<_> = starts.collect();
        starts.extend(starts.is_empty().then_some("."));
        let after = |options: &'static [&str]| {
            let tails = (0..words.len()).filter_map(|at| words.get(at..)?.split_first());
            tails.filter(|(word, _)| options.contains(&&*word.text)).map(|(_, tail)| tail)
        };
        let mut names: Vec<_> =
            after(&["-name", "-iname"]).filter_map(|tail| Some(&*tail.first()?.text)).collect();
        names.extend(names.is_empty().then_some("*"));
        if !self.spend(starts.len() * names.len() * words.len()) {
            return Value::unknown();
        }
        let found: Vec<_> = starts
            .iter()
            .flat_map(|start| names.iter().map(move |name| format!("{start}/{name}")))
            .collect();
        if after(&["-delete"]).next().is_some() {
            found.iter().for_each(|path| self.touch(path, Access::Remove));
        }
        after(&["-fprint", "-fprint0", "-fprintf", "-fls"])
            .flat_map(<[_]>::first)
            .for_each(|file| self.touch(&file.text, Access::Write));
        let moves = after(&["-execdir", "-okdir"]).next().is_some();
        for tail in after(&["-exec", "-execdir", "-ok", "-okdir"]) {
            let ends = |pair: &[Value]| matches!(pair, [last, end] if end.text == ";" || (last.text == "{}" && end.text == "+"));
            let command =
                tail.iter().take(tail.windows(2).position(ends).map_or(tail.len(), |at| at + 1));
            for path in &found {
                let found =
                    if moves { self.resolve(path).pop().unwrap_or_default() } else { path.clone() };
                let words: Vec<_> = command
                    .clone()
                    .map(|word| word.with(word.text.replace("{}", &found)))
                    .collect();
                self.subshell(|shell| {
                    if moves {
                        shell.enter(path.rsplit_once('/').map_or(".", |(start, _)| start), false);
                    }
                    shell.run(&words, None)
                });
            }
        }
        Value::of(found.join("\n"))
    }
}
