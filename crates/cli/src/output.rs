//! Writing to a terminal. Text from a trace, a store or a file goes through [`safe`] or [`json_line`].

use std::{
    ffi::OsString,
    fmt::Display,
    io::{self, Write},
    sync::Mutex,
};

use anstyle::{AnsiColor, Style};
use memwarden::visible;
use serde::Serialize;

/// For what went well.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// For what waits for a person.
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
/// For what was denied or went wrong.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// For what the eye should find first.
pub const BOLD: Style = Style::new().bold();
/// For what only gives context.
pub const DIM: Style = Style::new().dimmed();

/// Standard output. Styles are dropped unless it is a terminal that shows colour.
pub fn stdout() -> anstream::Stdout {
    anstream::stdout()
}

/// Text on one line, with its control and invisible characters spelt out.
pub fn safe(text: impl Display) -> String {
    visible(&text.to_string()).into_owned()
}

/// [`safe`], cut to about `most` characters.
pub fn short(text: &str, most: usize) -> String {
    match text.char_indices().nth(most).and_then(|(at, _)| text.get(..at)) {
        Some(head) => safe(head) + "…",
        None => safe(text),
    }
}

/// A count with its noun: "1 call", "2 calls".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Writes one line of JSON, in which control and invisible characters are escapes.
pub fn json_line(to: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *to, Escaping))?;
    to.write_all(b"\n")
}

/// JSON itself escapes only the controls below a space, and terminals obey others too.
struct Escaping;

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return to.write_all(text.as_bytes());
        }
        for c in text.chars() {
            let mut bytes = [0; 4];
            let plain = &*c.encode_utf8(&mut bytes);
            if visible(plain) == plain {
                to.write_all(plain.as_bytes())?;
            } else {
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(to, "\\u{unit:04x}"))?;
            }
        }
        Ok(())
    }
}

/// The database URLs among the arguments. A misplaced one would otherwise be shown with its password.
static URLS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps the database URLs in these arguments out of error messages.
pub fn hide_urls(args: &[OsString]) {
    let url = |arg: &OsString| {
        let arg = arg.to_string_lossy();
        let url = arg.get(arg.to_ascii_lowercase().find("postgres")?..)?;
        (url.contains("://") && (url.contains('@') || url.contains("password=")))
            .then(|| url.to_owned())
    };
    if let Ok(mut urls) = URLS.lock() {
        *urls = args.iter().filter_map(url).collect();
    }
}

/// A message without the URLs that [`hide_urls`] found.
pub fn hidden(message: &str) -> String {
    let hide = |message: String, url: &String| message.replace(url, "postgres://…");
    URLS.lock().map_or_else(|_| message.into(), |urls| urls.iter().fold(message.into(), hide))
}

/// Writes one line to standard error.
pub fn complain(message: impl Display) {
    let _ =
        writeln!(anstream::stderr(), "{BAD}error{BAD:#}: {}", safe(hidden(&message.to_string())));
}

/// An error of several lines, each of which is shown on its own.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct Problems(pub Vec<String>);

/// Reports why a command stopped.
pub fn report(error: &anyhow::Error) {
    if let Some(Problems(problems)) = error.downcast_ref() {
        problems.iter().for_each(complain);
    } else if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
        // A reader that has had enough, such as `head`, needs no telling.
        complain(format_args!("{error:#}"));
    }
}
