//! The client against scripted servers on loopback.
#![cfg(test)]

use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant, SystemTime};

use memwarden_model_client::{Client, Error, Settings};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

struct Seen {
    path: String,
    authorization: Option<String>,
    body: Value,
    at: Instant,
}

type Reply = (u16, Option<(&'static str, String)>, String);

fn says(text: &str) -> Reply {
    (
        200,
        None,
        json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}).to_string(),
    )
}

fn busy(retry_after: &str) -> Reply {
    (429, Some(("Retry-After", retry_after.into())), String::new())
}

fn serve(replies: Vec<Reply>) -> (Settings, Receiver<Seen>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let settings = Settings::new(format!("http://{}/v1/", server.server_addr()), "small");
    let (sender, seen) = channel();
    std::thread::spawn(move || {
        for (mut request, (status, header, body)) in server.incoming_requests().zip(replies) {
            let authorization = request
                .headers()
                .iter()
                .find(|h| h.field.equiv("authorization"))
                .map(|h| h.value.to_string());
            let sent = serde_json::from_reader(request.as_reader()).unwrap();
            let _ = sender.send(Seen {
                path: request.url().into(),
                authorization,
                body: sent,
                at: Instant::now(),
            });
            let mut response = Response::from_string(body).with_status_code(status);
            if let Some((name, value)) = header {
                response.add_header(Header::from_bytes(name, value).unwrap());
            }
            let _ = request.respond(response);
        }
    });
    (settings, seen)
}

fn ask(settings: Settings) -> Result<String, Error> {
    Client::new(settings)?.complete("rules", "text")
}

#[test]
fn sends_both_messages_and_the_key_and_returns_the_text() {
    let (mut settings, seen) = serve(vec![says("blue")]);
    settings.api_key = Some("secret\n".into());
    settings.url.push_str("?api-version=1");
    let client = Client::new(settings).unwrap();
    assert_eq!(client.complete("rules", "\"}]\n付款").unwrap(), "blue");
    let seen = seen.recv().unwrap();
    assert_eq!(seen.path, "/v1/chat/completions?api-version=1");
    assert_eq!(seen.authorization.as_deref(), Some("Bearer secret"));
    let messages =
        json!([{"role": "system", "content": "rules"}, {"role": "user", "content": "\"}]\n付款"}]);
    assert_eq!(seen.body, json!({"model": "small", "temperature": 0.0, "messages": messages}));
    assert!(!format!("{client:?}").contains("secret"));
}

#[test]
fn waits_as_long_as_retry_after_says() {
    let (settings, seen) = serve(vec![busy("1"), says("now")]);
    assert_eq!(ask(settings).unwrap(), "now");
    let (first, second) = (seen.recv().unwrap(), seen.recv().unwrap());
    assert!(second.at - first.at >= Duration::from_secs(1));
}

#[test]
fn a_retry_after_past_the_timeout_fails_this_call_and_the_next_without_a_request() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(600));
    for value in ["600", "99999999999999", &date] {
        let (settings, seen) = serve(vec![busy(value), says("too soon")]);
        let client = Client::new(settings).unwrap();
        assert_eq!(client.complete("", ""), Err(Error::RateLimited));
        assert_eq!(client.complete("", ""), Err(Error::RateLimited));
        assert_eq!(seen.try_iter().count(), 1);
    }
}

#[test]
fn retries_are_bounded_and_only_for_passing_failures() {
    for (status, requests) in [(503, 3), (401, 1)] {
        let (settings, seen) =
            serve(vec![(status, Some(("Retry-After", "0".into())), String::new()); 5]);
        assert_eq!(ask(settings), Err(Error::Status(status)));
        assert_eq!(seen.try_iter().count(), requests);
    }
}

#[test]
fn the_limiter_lets_a_burst_through_and_then_refuses() {
    let (mut settings, seen) = serve(vec![says("yes"); 4]);
    (settings.requests_per_minute, settings.burst) = (1, 2);
    let client = Client::new(settings).unwrap();
    let answers: Vec<_> = (0..3).map(|_| client.complete("", "")).collect();
    assert_eq!(answers, [Ok("yes".into()), Ok("yes".into()), Err(Error::RateLimited)]);
    assert_eq!(seen.try_iter().count(), 2);
}

#[test]
fn a_silent_server_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut settings = Settings::new(format!("http://{}", listener.local_addr().unwrap()), "small");
    settings.timeout = Duration::from_millis(300);
    assert_eq!(ask(settings), Err(Error::Timeout));
}

#[test]
fn a_redirect_is_not_followed() {
    let (elsewhere, seen) = serve(vec![says("stolen")]);
    let (settings, _) = serve(vec![(307, Some(("Location", elsewhere.url)), String::new())]);
    assert_eq!(ask(settings), Err(Error::Status(307)));
    assert_eq!(seen.try_iter().count(), 0);
}

#[test]
fn a_reply_that_is_not_a_whole_completion_is_an_error() {
    let cut = json!({"choices": [{"message": {"content": "half"}, "finish_reason": "length"}]})
        .to_string();
    for body in ["<html>".into(), "{}".into(), cut, says(&"x".repeat(2 << 20)).2] {
        assert!(matches!(ask(serve(vec![(200, None, body)]).0), Err(Error::Reply(_))));
    }
}

#[test]
fn unusable_settings_are_refused_before_any_request() {
    let changes: [fn(&mut Settings); 4] = [
        |s| s.url = "model/v1".into(),
        |s| s.requests_per_minute = 0,
        |s| s.timeout = Duration::MAX,
        |s| s.api_key = Some("a\r\nHost: b".into()),
    ];
    for change in changes {
        let (mut settings, _) = serve(vec![]);
        change(&mut settings);
        assert!(matches!(Client::new(settings), Err(Error::Settings(_))));
    }
}

#[test]
fn a_temperature_that_the_model_refuses_is_left_out_from_then_on() {
    let refusals = [
        (400, json!({"error": {"message": "Unsupported value", "param": "temperature"}})),
        (422, json!({"message": "Temperature is deprecated for this model."})),
    ];
    for (status, refusal) in refusals {
        let (mut settings, seen) =
            serve(vec![(status, None, refusal.to_string()), says("one"), says("two")]);
        settings.retries = 0;
        let client = Client::new(settings).unwrap();
        assert_eq!([(); 2].map(|()| client.complete("", "").unwrap()), ["one", "two"]);
        let sent = seen.try_iter().map(|seen| seen.body.get("temperature").is_some());
        assert_eq!(sent.collect::<Vec<_>>(), [true, false, false]);
    }
}

#[test]
fn any_other_bad_request_is_an_error() {
    for (refusal, requests) in [("no such model", 1), ("cannot read: my temperature", 2)] {
        let (settings, seen) = serve(vec![(400, None, refusal.into()); 3]);
        assert_eq!(ask(settings), Err(Error::Status(400)));
        assert_eq!(seen.try_iter().count(), requests);
    }
}

#[test]
fn reasoning_is_left_out_and_a_quoted_tag_cuts_no_answer() {
    let quoting = r#"["end with </think> then 1"]"#;
    let cases = [
        ("text", "\n<think>[0]</think>[1]", "[1]"),
        ("text", "[0], I suppose</think>[1]", "[1]"),
        ("text", "[THINK]0[/THINK][1]", "[1]"),
        ("text", "<reasoning>0</reasoning>[1]", "[1]"),
        (quoting, quoting, quoting),
        (quoting, &format!("<think>[0]</think>{quoting}"), quoting),
    ];
    for (prompt, reply, answer) in cases {
        let client = Client::new(serve(vec![says(reply)]).0).unwrap();
        assert_eq!(client.complete("", prompt).unwrap(), answer);
    }
    assert!(matches!(ask(serve(vec![says("<think>[0]")]).0), Err(Error::Reply(_))));
    let parts = json!([{"type": "thinking", "text": "0"}, {"type": "text", "text": "1"}]);
    let body = json!({"choices": [{"message": {"content": parts}}]}).to_string();
    assert_eq!(ask(serve(vec![(200, None, body)]).0).unwrap(), "1");
}
