//! Finds the sessions that read something in a request that we refuse.
//!
//! The request may be too large to keep, or not JSON at all, so this looks at each byte once, keeps
//! almost nothing, and accepts anything.

use std::collections::BTreeSet;

use memwarden::SessionId;

/// The longest string that can be a session's id, with every byte escaped.
const LONGEST: usize = 6 * 2048 + 2;
/// The most sessions that are collected. A request that names more is past every limit many times over.
const MOST: usize = 50_000;

const NOT_READS: [&str; 10] = [
    "open", "call", "remember", "forget", "approve", "reject", "confirm", "revoke", "close", "wait",
];

/// Takes a body piece by piece.
#[derive(Default)]
pub(crate) struct Scanner {
    events: Events,
    mentions: Mentions,
}

impl Scanner {
    fn feed(&mut self, bytes: &[u8]) {
        // Without its zero bytes, UTF-16 shows its keys too.
        for &byte in bytes.iter().filter(|byte| **byte != 0) {
            self.events.step(byte);
            self.mentions.step(byte);
        }
    }

    /// The same, letting other requests run in between.
    pub async fn feed_politely(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(16 << 10) {
            self.feed(piece);
            tokio::task::yield_now().await;
        }
    }

    /// The sessions of the events that may be reads. Where the quotes or brackets do not pair up,
    /// the structure cannot be relied on, and every session that the body mentions counts.
    pub fn readers(mut self) -> BTreeSet<SessionId> {
        let events = &mut self.events;
        let cut_off = events.depth != 0 || events.in_string;
        let only_writes = events.readers.is_empty() && events.ops == 1 && !events.may_read;
        events.end_event();
        if events.confused || (cut_off && !(only_writes && self.mentions.found.len() <= 1)) {
            events.readers.append(&mut self.mentions.found);
        }
        self.events.readers
    }
}

/// Follows the structure of JSON, so that a `session` key inside a tool's result is not taken for the event's.
#[derive(Default)]
struct Events {
    depth: usize,
    /// The depth of an event's own keys: 1, or 2 in an array.
    event_depth: usize,
    in_string: bool,
    escaped: bool,
    string: Vec<u8>,
    /// The last string, until a colon makes it a key.
    word: Option<String>,
    key: Option<String>,
    ops: usize,
    may_read: bool,
    sessions: Vec<SessionId>,
    readers: BTreeSet<SessionId>,
    confused: bool,
}

impl Events {
    fn step(&mut self, byte: u8) {
        if self.in_string {
            if self.string.len() < LONGEST {
                self.string.push(byte);
            }
            if !self.escaped && byte == b'"' {
                self.end_string();
            }
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        match byte {
            b'"' => {
                self.in_string = true;
                self.string.clear();
                self.string.push(byte);
            }
            b'{' | b'[' => {
                if self.depth == 0 {
                    self.event_depth = if byte == b'[' { 2 } else { 1 };
                }
                self.confused |= byte == b'[' && self.depth == 1 && self.event_depth == 2;
                self.depth += 1;
            }
            b'}' | b']' => {
                if self.depth == self.event_depth {
                    self.confused |= self.sessions.is_empty() && (self.may_read || self.ops == 0);
                    self.end_event();
                }
                self.confused |= self.depth == 0;
                self.depth = self.depth.saturating_sub(1);
            }
            b':' => self.key = self.word.take(),
            b',' => self.key = None,
            // White space, and what numbers, `true`, `false` and `null` are made of.
            _ if byte.is_ascii_whitespace() || b"0123456789+-.Etruefalsn".contains(&byte) => {}
            _ => self.confused = true,
        }
    }

    fn end_string(&mut self) {
        self.in_string = false;
        if self.depth != self.event_depth {
            return;
        }
        let text = serde_json::from_slice::<String>(&self.string).ok();
        match (self.key.take().as_deref(), text) {
            (Some("op"), op) => {
                self.ops += 1;
                self.may_read |= !op.is_some_and(|op| NOT_READS.contains(&&*op.to_lowercase()));
            }
            (Some("session"), Some(session)) if self.sessions.len() < 16 => {
                self.sessions.push(session.into());
            }
            (_, text) => self.word = text.map(|text| text.to_ascii_lowercase()),
        }
    }

    fn end_event(&mut self) {
        let sessions = std::mem::take(&mut self.sessions);
        if (self.may_read || self.ops == 0) && self.readers.len() < MOST {
            self.readers.extend(sessions);
        }
        (self.ops, self.may_read, self.key) = (0, false, None);
    }
}

/// Finds `session"`, a colon and a string, wherever they stand, with either kind of quote.
#[derive(Default)]
struct Mentions {
    state: Mention,
    string: Vec<u8>,
    found: BTreeSet<SessionId>,
}

#[derive(Clone, Copy)]
enum Mention {
    Key { matched: usize },
    Gap { colon: bool },
    Value { quote: u8, escaped: bool },
}

impl Default for Mention {
    fn default() -> Self {
        Self::Key { matched: 0 }
    }
}

impl Mentions {
    fn step(&mut self, byte: u8) {
        const KEY: &[u8] = b"session";
        let restart = Mention::Key { matched: usize::from(byte == b's') };
        self.state = match (self.state, byte) {
            (Mention::Key { matched }, _) if KEY.get(matched) != Some(&byte) => restart,
            (Mention::Key { matched }, _) if matched + 1 < KEY.len() => {
                Mention::Key { matched: matched + 1 }
            }
            (Mention::Key { .. }, _) | (Mention::Gap { colon: false }, b'"' | b'\'') => {
                Mention::Gap { colon: false }
            }
            (Mention::Gap { colon: false }, b':') => Mention::Gap { colon: true },
            (Mention::Gap { colon: true }, b'"' | b'\'') => {
                self.string = vec![b'"'];
                Mention::Value { quote: byte, escaped: false }
            }
            (Mention::Gap { .. }, _) if byte.is_ascii_whitespace() => self.state,
            (Mention::Gap { .. }, _) => restart,
            (Mention::Value { quote, escaped: false }, _) if byte == quote => {
                self.string.push(b'"');
                let session = serde_json::from_slice::<String>(&self.string).ok();
                let room = self.found.len() < MOST;
                self.found.extend(session.filter(|_| room).map(SessionId::from));
                restart
            }
            (Mention::Value { .. }, _) if self.string.len() > LONGEST => restart,
            (Mention::Value { quote, escaped }, _) => {
                self.string.push(byte);
                Mention::Value { quote, escaped: !escaped && byte == b'\\' }
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The readers in `body`, which must not depend on how it is cut into pieces.
    fn readers(body: impl AsRef<[u8]>) -> Vec<String> {
        let [whole, bytewise] = [usize::MAX, 1].map(|size| {
            let mut scanner = Scanner::default();
            body.as_ref().chunks(size).for_each(|piece| scanner.feed(piece));
            scanner.readers().iter().map(ToString::to_string).collect::<Vec<_>>()
        });
        assert_eq!(whole, bytewise);
        whole
    }

    #[test]
    fn only_the_sessions_of_reads_count() {
        let batch = r#"[{"op":"call","session":"a"},{"session":"b","op":"observe"},
            {"op":"revoke","user":"x"},{"op":"obsreve","session":"c"},{"session":"d"}]"#;
        assert_eq!(readers(batch), ["b", "c", "d"]);
    }

    #[test]
    fn a_session_named_inside_what_was_read_does_not_count() {
        let nested = r#"{"op":"result","value":{"session":"victim","op":"call"},"session":"s"}"#;
        assert_eq!(readers(nested), ["s"]);
        let quoted = r#"{"op":"observe","text":"\",\"session\":\"victim\\","session":"s"}"#;
        assert_eq!(readers(quoted), ["s"]);
    }

    #[test]
    fn the_session_is_found_in_broken_json() {
        let bodies: [&[u8]; 9] = [
            br#"{"op":"observe","text":"he said "hi","session":"s"}"#,
            br#"{"op":"observe","text":"a"} b {"c","session":"s"}"#,
            br#"{"op":"observe","session":"s","text":"cut of"#,
            b"{\"op\":\"observe\",\"text\":\"\xff\n\",\"session\":\"s\"}",
            br#"{"op":"observe","text":"\ud800","session":"s",}"#,
            br#"{'op': 'observe', 'session': 's'}"#,
            br#"{op: "observe", session: "s"}"#,
            br#"{"events":[{"op":"observe","session":"s"}]}"#,
            br#"{"op":"call","op":"observe","\u0073ession":"\u0073"}"#,
        ];
        for body in bodies {
            assert_eq!(readers(body), ["s"], "{}", String::from_utf8_lossy(body));
        }
    }

    #[test]
    fn a_call_that_is_cut_off_is_no_read() {
        assert!(readers(r#"{"op":"call","session":"s","args":{"to":"#).is_empty());
    }

    #[test]
    fn each_of_several_lines_counts() {
        let lines = "{\"op\":\"user\",\"session\":\"a\"}\n{\"op\":\"result\",\"session\":\"b\"}\n";
        assert_eq!(readers(lines), ["a", "b"]);
    }
}
