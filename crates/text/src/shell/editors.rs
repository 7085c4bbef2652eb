//! The scripts of `sed` and `awk`, which can run commands and open files.

use super::{
    Kind, Shell, UNKNOWN,
    contents::Content,
    lists::lists,
    places::Access,
    words::{Value, split, unescaped, until},
};

impl Shell<'_> {
    /// Gives `None` at what is no command that we know.
    pub(super) fn sed(&mut self, mut rest: &str) -> Option<()> {
        let mut is_open = false;
        while let Some((first, after)) = split(rest) {
            // What is unknown may be a line's number, and not a whole command.
            if is_open && ";\n}".contains(first) {
                return None;
            }
            is_open = first == UNKNOWN || (is_open && !first.is_alphabetic());
            let line = || after.split_once('\n').unwrap_or((after, ""));
            rest = match first {
                '/' => delimited(after, '/', true)?,
                '\\' => split(after).and_then(|(end, after)| delimited(after, end, true))?,
                's' | 'y' => {
                    let (end, after) = split(after)?;
                    let after = delimited(delimited(after, end, first == 's')?, end, false)?;
                    // The flag `w` reads as the command does.
                    let after = after.trim_start_matches(|c| "gpiImM0123456789 ".contains(c));
                    if after.starts_with('e') {
                        self.hidden("sed");
                    }
                    after
                }
                'e' if line().0.trim().is_empty() || line().0.contains('\\') => {
                    self.hidden("sed");
                    line().1
                }
                'e' | 'r' | 'R' | 'w' | 'W' => {
                    let (own, after) = line();
                    match first {
                        'e' => drop(self.subshell(|shell| shell.script(own, None))),
                        'r' | 'R' => self.touch(own.trim_start(), Access::Read),
                        _ => self.write(own.trim_start(), Content::Text(Value::unknown())),
                    }
                    after
                }
                'a' | 'i' | 'c' => until(after, '\n').1,
                '#' => line().1,
                ':' | 'b' | 't' | 'T' => after
                    .trim_start_matches([' ', '\t'])
                    .trim_start_matches(|c: char| !c.is_whitespace() && !";}#".contains(c)),
                _ if "dDgGhHlnNpPqQxzF=IM0123456789,$~+!{}; \t\r\n".contains(first) => after,
                UNKNOWN => after,
                _ => return None,
            };
        }
        (!is_open).then_some(())
    }

    /// Gives `None` at a string or a pattern that does not end.
    pub(super) fn awk(&mut self, mut rest: &str) -> Option<()> {
        // `code` has what has been read, with one `"` for each string or pattern.
        let (mut code, mut brackets, mut printing) = (String::new(), 0, None);
        while let Some((first, after)) = split(rest) {
            rest = after;
            let goes_on = ['(', ',', '~', '!', '&', '|', '{', '}', ';', '=', '\n'];
            match first {
                ' ' | '\t' => continue,
                '\\' => rest = split(after)?.1,
                '#' => rest = after.trim_start_matches(|c| c != '\n'),
                '"' => rest = delimited(after, '"', false)?,
                '/' if code.is_empty() || code.ends_with(goes_on) => {
                    rest = delimited(after, '/', true)?
                }
                '(' => brackets += 1,
                ')' => brackets -= 1,
                '\n' if code.ends_with([',', '&', '|', '?', ':']) => continue,
                ';' | '\n' | '}' => printing = None,
                '|' if after.starts_with('|') => rest = split(after)?.1,
                '|' | '@' => self.hidden("awk"),
                '>' if printing == Some(brackets) => {
                    rest = after.trim_start_matches(['>', ' ']);
                    let path = rest.strip_prefix('"').map(|rest| until(rest, '"'));
                    let is_last = |after: &str| after.starts_with([';', '}', '\n']);
                    let path = path.filter(|(_, after)| is_last(after.trim_start_matches(' ')));
                    let path = path.map_or(UNKNOWN.into(), |(path, _)| unescaped(path));
                    self.write(&path, Content::Text(Value::unknown()));
                }
                _ => {}
            }
            code.push(if first == '/' && rest.len() < after.len() { '"' } else { first });
            if code.ends_with("print") {
                printing = Some(brackets);
            } else if code.ends_with("system(") || (first == '"' && after.starts_with("/inet")) {
                self.hidden("awk");
            } else if code.ends_with("ENVIRON") {
                let name = rest.strip_prefix("[\"").and_then(|rest| rest.split_once("\"]"));
                let name = name.map(|(name, _)| name).filter(|name| !name.contains('"'));
                if name.is_none_or(|name| lists("secret variables", &name.to_lowercase())) {
                    self.reveal(name.or(Some("the environment")));
                }
            }
        }
        Some(())
    }

    /// This counts even in a script that is only searched.
    fn hidden(&mut self, program: &str) {
        self.note(Kind::Unclear, &format!("a command that {program} runs"), Vec::new(), "");
    }
}

/// What follows the `end` of a string, or of a pattern, in which it may stand between brackets.
fn delimited(mut rest: &str, end: char, is_pattern: bool) -> Option<&str> {
    loop {
        let (first, after) = split(rest)?;
        rest = match first {
            _ if first == end => return Some(after),
            '\\' => split(after)?.1,
            '[' if is_pattern => {
                let after = after.strip_prefix('^').unwrap_or(after);
                let mut rest = after.strip_prefix(']').unwrap_or(after);
                while !rest.starts_with(']') {
                    rest = match rest.get(..2).filter(|open| ["[:", "[.", "[="].contains(open)) {
                        Some(_) => rest.get(3..)?.split_once(']')?.1,
                        None => split(rest)?.1,
                    };
                }
                split(rest)?.1
            }
            _ => after,
        };
    }
}
