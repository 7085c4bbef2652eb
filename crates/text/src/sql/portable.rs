//! Refuses text whose strings, names and comments begin or end in different places in different databases.

use crate::sql::Error;

pub fn check(sql: &str) -> Result<(), Error> {
    let mut rest = sql;
    let mut after_string = false;
    while let Some(first) = rest.chars().next() {
        let at = sql.len() - rest.len();
        let next =
            token(rest, first, after_string).map_err(|what| Error::Ambiguous { what, at })?;
        if !(first.is_whitespace() || rest.starts_with("--") || rest.starts_with("/*")) {
            after_string = matches!(first, '\'' | '"');
        }
        rest = next;
    }
    match sql.find(|c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r')) {
        Some(at) => Err(Error::Ambiguous { what: "a control character", at }),
        None => Ok(()),
    }
}

/// Skips one token, and returns what follows it.
fn token(text: &str, first: char, after_string: bool) -> Result<&str, &'static str> {
    let rest = text.get(first.len_utf8()..).unwrap_or_default();
    match (first, rest.chars().next()) {
        // MySQL joins them, and so does PostgreSQL across a line break.
        ('\'' | '"', _) if after_string => Err("two strings side by side"),
        ('\'' | '"', _) => quoted(rest, first),
        ('`', _) => plain_name(rest, '`'),
        ('[', _) => plain_name(rest, ']'),
        ('-', Some('-')) => line_comment(text),
        ('/', Some('*')) => block_comment(text),
        (':', Some(':')) => Ok(text.get(2..).unwrap_or_default()),
        ('/', Some('/')) | ('&', Some('&' | '\'' | '"')) | ('*', Some('/')) => {
            Err("an operator of one dialect")
        }
        ('0'..='9', _) => number(text),
        _ if is_word(first) => word(text),
        (' ' | '\t' | '\n' | '\r', _) => Ok(rest),
        _ if "(),.;+-*/%<>=!|&~?".contains(first) => Ok(rest),
        _ => Err("a character that starts a comment, variable or string in some dialect"),
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word(text: &str) -> Result<&str, &'static str> {
    let (word, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
    if rest.starts_with(['\'', '"']) {
        Err("a string with a prefix")
    } else if word.eq_ignore_ascii_case("xor") {
        Err("XOR")
    } else {
        Ok(rest)
    }
}

fn number(text: &str) -> Result<&str, &'static str> {
    let digit = |c: char| c.is_ascii_digit();
    let mut rest = text.trim_start_matches(|c| digit(c) || c == '.');
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if exponent.starts_with(digit) {
            rest = exponent.trim_start_matches(digit);
        }
    }
    if rest.starts_with(|c| is_word(c) || c == '.') {
        Err("a number that runs into a word")
    } else {
        Ok(rest)
    }
}

fn quoted(mut text: &str, quote: char) -> Result<&str, &'static str> {
    loop {
        let (inside, rest) = text.split_once(quote).ok_or("a quote that is never closed")?;
        // `\%` and `\_` are the only escapes that MySQL leaves as they are.
        if inside.split('\\').skip(1).any(|after| !after.starts_with(['%', '_'])) {
            return Err("a backslash in quotes");
        }
        match rest.strip_prefix(quote) {
            Some(more) => text = more,
            None => return Ok(rest),
        }
    }
}

/// PostgreSQL reads the inside of brackets as code, so nothing in there may open a string or a comment.
fn plain_name(text: &str, close: char) -> Result<&str, &'static str> {
    let rest = text.trim_start_matches(|c| is_word(c) || c == ' ');
    rest.strip_prefix(close).ok_or("punctuation in brackets or backticks")
}

fn line_comment(text: &str) -> Result<&str, &'static str> {
    let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
    let line = line.trim_end_matches('\r');
    if !matches!(line.as_bytes().get(2), None | Some(b' ' | b'\t')) {
        Err("`--` without a space after it")
    } else if line.contains('\r') {
        Err("a carriage return inside a comment")
    } else {
        Ok(rest)
    }
}

fn block_comment(text: &str) -> Result<&str, &'static str> {
    let (inside, rest) =
        text.get(2..).and_then(|t| t.split_once("*/")).ok_or("a comment that is never closed")?;
    if inside.starts_with(['!', '+']) || inside.starts_with("M!") {
        Err("a comment that MySQL executes")
    } else if inside.contains("/*") || inside.ends_with('/') {
        Err("a comment inside a comment")
    } else {
        Ok(rest)
    }
}
