//! What a program prints, which may become a word or a command.

use super::{
    Shell, UNKNOWN, places,
    programs::Running,
    variables::NUMBER,
    words::{Value, unescaped},
};

impl Shell<'_> {
    pub(super) fn prints(
        &mut self,
        running: &Running<'_>,
        what: &str,
        operands: &[Value],
    ) -> Value {
        let (all, output) = (Value::joined(operands, ' '), &running.output);
        let first = operands.first().map_or("", |word| &word.text);
        match what {
            "words" => {
                self.reveal(all.secret.as_deref());
                all.with(unescaped(&all.text) + if running.options.has("-n") { "" } else { "\n" })
            }
            "format" => {
                self.reveal(all.secret.as_deref());
                all.with(
                    formatted(first, operands.get(1..).unwrap_or_default())
                        .unwrap_or(UNKNOWN.into()),
                )
            }
            "files" if !operands.is_empty() => {
                let mut all = Value::default();
                operands.iter().for_each(|path| all.push(&self.printed(&path.text)));
                all
            }
            "files" | "input" => {
                self.reveal(running.stdin.and_then(|input| input.secret.as_deref()));
                running.stdin.cloned().unwrap_or_else(|| output.clone())
            }
            // Some of the lines may be a command that all of them together hide.
            "lines" => (running.stdin.filter(|input| !input.text.contains(['\'', '"', '\\', '<'])))
                .unwrap_or(output)
                .clone(),
            "number" => output.with(NUMBER),
            "folder" => self.variable("PWD"),
            "root" => Value::of(&self.root),
            "path" => output.with(self.resolve(first).pop().unwrap_or_default()),
            "parent" => output.with(first.rsplit_once('/').map_or(".", |(parent, _)| parent)),
            "name" => output.with(places::name(first).replace(UNKNOWN, "_")),
            fixed => output.with(fixed),
        }
    }
}

/// What `printf` makes of a format, which it uses again while there are words left.
fn formatted(format: &str, words: &[Value]) -> Option<String> {
    let (mut text, mut words) = (String::new(), words.iter());
    loop {
        let (mut rest, left) = (format, words.len());
        while let Some((before, after)) = rest.split_once('%') {
            text += &unescaped(before);
            let end = after.find(|c: char| c.is_ascii_alphabetic() || c == '%')?;
            let (kind, after) = after.split_at(end + 1);
            let word = if kind == "%" { "%" } else { words.next().map_or("", |word| &word.text) };
            text += &match kind {
                "%" | "s" => word.into(),
                "b" => unescaped(word),
                _ if kind.ends_with('d') && word.parse::<u32>().is_ok() => word.into(),
                _ if kind.ends_with('d') && !kind.contains('*') => NUMBER.into(),
                _ => return None,
            };
            rest = after;
        }
        text += &unescaped(rest);
        if text.len() > 1 << 16 {
            return None;
        } else if words.len() == 0 || words.len() == left {
            return Some(text);
        }
    }
}
