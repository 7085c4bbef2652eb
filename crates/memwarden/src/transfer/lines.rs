//! Reading files, so that every error names its line.

use std::io::{BufRead, Read};

use memwarden_core::{quoted, refuse};
use serde::Deserialize;

use crate::{Error, ErrorCode, Result};

/// The lines that are not blank, each with its number, trimmed.
pub(super) struct Lines<R> {
    pub input: R,
    pub limit: usize,
    pub number: usize,
}

impl<R: BufRead> Lines<R> {
    fn read(&mut self) -> Result<Option<String>> {
        let (mut line, most) = (Vec::new(), self.limit as u64 + 1);
        self.number += 1;
        let read =
            self.input.by_ref().take(most).read_until(b'\n', &mut line).map_err(unreadable)?;
        if read > self.limit {
            refuse!(Limit, "it is past the limit `event_bytes` of {} bytes", self.limit);
        }
        let line = str::from_utf8(&line).map_err(|_| not_utf8())?;
        Ok((read > 0).then(|| line.trim_start_matches('\u{feff}').trim().into()))
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.read().map_err(at(self.number)).transpose()? {
                Ok(line) if line.is_empty() => {}
                line => return Some(line.map(|line| (self.number, line))),
            }
        }
    }
}

/// A file that has to be read whole, and has at most `most` bytes.
pub(super) fn whole(input: impl Read, most: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if input.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > most {
        refuse!(Limit, "a file of this format has at most {most} bytes; split it");
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let bytes = error.as_bytes();
        at(LineCounter::new(bytes).line_at(error.utf8_error().valid_up_to()))(not_utf8())
    })?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.trim().is_empty() {
        return Err(empty());
    }
    // Where no line ends otherwise, a carriage return ends one.
    Ok(if text.contains('\r') && !text.contains('\n') { text.replace('\r', "\n") } else { text })
}

/// Gives the lines of places in a text, as it goes through it once.
pub(super) struct LineCounter<'t> {
    text: &'t [u8],
    counted: usize,
    line: usize,
}

impl<'t> LineCounter<'t> {
    pub fn new(text: &'t (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { text: text.as_ref(), counted: 0, line: 1 }
    }

    /// The line of this byte, or of a later one that was asked for before.
    pub fn line_at(&mut self, byte: usize) -> usize {
        if let Some(passed) = self.text.get(self.counted..byte) {
            self.line += passed.iter().filter(|byte| **byte == b'\n').count();
            self.counted = byte;
        }
        self.line
    }
}

fn not_utf8() -> Error {
    Error::new(ErrorCode::Malformed, "it is not UTF-8; save the file as UTF-8")
}

fn unreadable(error: std::io::Error) -> Error {
    Error::new(ErrorCode::Malformed, format!("cannot read it: {error}"))
}

/// Puts a line's number before an error.
pub(super) fn at(line: usize) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.code(), format!("line {line}: {error}"))
}

/// Reads one JSON object. The error has no place in it, since the caller knows better.
pub(super) fn object<'j, T: Deserialize<'j>>(json: &'j str) -> Result<T> {
    if !json.starts_with('{') {
        refuse!(Malformed, "expected a JSON object");
    }
    serde_json::from_str(json).map_err(|error| {
        // Tracking the path is slower, so it waits for an error.
        let again = &mut serde_json::Deserializer::from_str(json);
        match serde_path_to_error::deserialize::<_, T>(again) {
            Err(traced) if error.is_data() && traced.path().iter().len() > 0 => {
                let (field, cause) = (quoted(traced.path().to_string()), malformed(&error));
                Error::new(ErrorCode::Malformed, format!("{field}: {cause}"))
            }
            _ => malformed(&error),
        }
    })
}

pub(super) fn empty() -> Error {
    Error::new(ErrorCode::Malformed, "the file is empty; perhaps what was to write it failed")
}

pub(super) fn malformed(error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let cause: String = crate::visible(cause).chars().take(300).collect();
    let kind = if error.is_data() { "" } else { "not JSON: " };
    Error::new(ErrorCode::Malformed, format!("{kind}{cause}"))
}
