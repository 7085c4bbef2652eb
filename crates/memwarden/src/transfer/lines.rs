//! Reading JSON Lines, so that every error names its line.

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
        let Ok(line) = str::from_utf8(&line) else {
            refuse!(Malformed, "it is not UTF-8; save the file as UTF-8")
        };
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

pub(super) fn unreadable(error: std::io::Error) -> Error {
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
