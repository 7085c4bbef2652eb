//! A list or a dict as Python prints it, which is how some frameworks show a model a tool's result.

use std::str::Chars;

/// The same value as JSON text, if the notation is all that differs. The caller's parser checks the rest.
pub(crate) fn as_json(printed: &str) -> Option<String> {
    let (mut json, mut chars) = (String::with_capacity(printed.len()), printed.chars());
    loop {
        let rest = chars.as_str();
        let words = [("True", "true"), ("False", "false"), ("None", "null"), (",)", "]")];
        if let Some((rest, word)) =
            words.iter().find_map(|(name, word)| Some((rest.strip_prefix(name)?, word)))
        {
            json.push_str(word);
            chars = rest.chars();
            continue;
        }
        match chars.next() {
            None => return Some(json),
            Some(quote @ ('\'' | '"')) => {
                json.push_str(&serde_json::to_string(&text(&mut chars, quote)?).ok()?)
            }
            Some('(') => json.push('['),
            Some(')') => json.push(']'),
            Some(other) => json.push(other),
        }
    }
}

fn text(chars: &mut Chars<'_>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        let code = |chars: &mut Chars<'_>, digits| {
            char::from_u32(
                (0..digits).try_fold(0, |code, _| Some(code * 16 + chars.next()?.to_digit(16)?))?,
            )
        };
        text.push(match chars.next()? {
            end if end == quote => return Some(text),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => code(chars, 2)?,
                'u' => code(chars, 4)?,
                'U' => code(chars, 8)?,
                plain @ ('\\' | '\'' | '"') => plain,
                _ => return None,
            },
            plain => plain,
        });
    }
}
