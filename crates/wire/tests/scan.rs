//! Finding the reads in input that is refused.

use std::collections::BTreeSet;

use memwarden_wire::trace::{ReadKind, RefusedRead, Scanner};

/// The reads in `body`, which must not depend on how it is cut into pieces.
fn reads(body: impl AsRef<[u8]>) -> BTreeSet<RefusedRead> {
    let [whole, bytewise] = [usize::MAX, 1].map(|size| {
        let mut scanner = Scanner::default();
        body.as_ref().chunks(size).for_each(|piece| scanner.feed(piece));
        scanner.finish()
    });
    assert_eq!(whole, bytewise);
    whole
}

fn readers(body: impl AsRef<[u8]>) -> Vec<String> {
    let sessions: BTreeSet<_> = reads(body).iter().map(|read| read.session.to_string()).collect();
    sessions.into_iter().collect()
}

/// Each result as `session/call`, with `*` for a call that is not known.
fn results(body: &str) -> Vec<String> {
    let show = |read: RefusedRead| {
        let ReadKind::Result(call) = read.kind else { return None };
        Some(format!("{}/{}", read.session, call.as_ref().map_or("*", |call| call.as_str())))
    };
    reads(body).into_iter().filter_map(show).collect()
}

#[test]
fn a_message_is_told_from_other_text() {
    let kinds = |body| reads(body).into_iter().map(|read| read.kind).collect::<Vec<_>>();
    assert_eq!(kinds(r#"{"op":"observe","source":"user","session":"s"}"#), [ReadKind::Text]);
    assert_eq!(kinds(r#"{"op":"user","session":"s","text":"cut of"#), [ReadKind::Message(None)]);
    let named = kinds(r#"{"op":"user","session":"s","id":"m"}"#);
    assert_eq!(named, [ReadKind::Message(Some("m".into()))]);
    assert_eq!(
        kinds(r#"{"op":"user","session":"s","id":"m","id":"n"}"#),
        [ReadKind::Message(None)]
    );
    assert_eq!(kinds("{'op': 'User', 'session': 's'}"), [ReadKind::Message(None)]);
    let both = r#"{"op":"user","op":"result","session":"s"}"#;
    assert_eq!(kinds(both), [ReadKind::Message(None), ReadKind::Result(None)]);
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

#[test]
fn a_result_names_its_call_wherever_that_stands() {
    let batch = r#"[{"value":{"call":"inner"},"call":"c","session":"a","op":"result"},
        {"op":"approve","session":"b","call":"d"},{"op":"observe","session":"e","text":"call"},
        {"op":"reslt","session":"f","call":"g"}]"#;
    assert_eq!(results(batch), ["a/c", "f/g"]);
    assert_eq!(results(r#"{"op":"result","session":"s","call":"c","value":"cut of"#), ["s/c"]);
}

#[test]
fn a_result_whose_call_is_in_doubt_names_none() {
    let bodies = [
        r#"{"session":"s","value":"cut of"#,
        r#"{"op":"result","session":"s","call":7,"value":1}"#,
        r#"{"op":"result","session":"s","call":"c","call":"d","value":1}"#,
        r#"{"op":"result","value":"he said "hi","session":"s","call":"c"}"#,
        r#"{'op': 'result', 'session': 's', 'call': 'c'}"#,
    ];
    for body in bodies {
        assert_eq!(results(body), ["s/*"], "{body}");
    }
}
