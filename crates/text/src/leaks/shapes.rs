//! Values that are secrets by their shape: credentials and card numbers.

use super::secret::{Secret, SecretKind, skeleton};
use crate::chars::{before, is_word, run_end, slice};

/// How issuers start their credentials, the issuer's name, and the least that follows.
const PREFIXES: [(&str, &str, usize); 31] = [
    ("sk-", "", 16),
    ("sk_", "", 16),
    ("rk_live_", "stripe", 12),
    ("rk_test_", "stripe", 12),
    ("whsec_", "webhook", 16),
    ("ghp_", "github", 16),
    ("gho_", "github", 16),
    ("ghs_", "github", 16),
    ("ghu_", "github", 16),
    ("ghr_", "github", 16),
    ("github_pat_", "github", 16),
    ("glpat-", "gitlab", 16),
    ("xoxb-", "slack", 10),
    ("xoxp-", "slack", 10),
    ("xoxa-", "slack", 10),
    ("xapp-", "slack", 10),
    ("AKIA", "aws", 16),
    ("ASIA", "aws", 16),
    ("AIza", "google", 30),
    ("ya29.", "google", 20),
    ("GOCSPX-", "google", 16),
    ("hf_", "", 30),
    ("npm_", "npm", 30),
    ("pypi-", "pypi", 30),
    ("SG.", "sendgrid", 30),
    ("shpat_", "shopify", 16),
    ("dop_v1_", "", 16),
    ("gsk_", "", 20),
    ("hvs.", "vault", 20),
    ("AGE-SECRET-KEY-", "", 20),
    ("eyJ", "", 30),
];

/// The credentials and card numbers in a text.
pub fn shaped(text: &str) -> Vec<Secret> {
    let (mut found, mut at) = (Vec::new(), 0);
    let mut push = |value: &str, kind, about: &str| {
        let about = about.split_terminator(' ').map(Into::into).collect();
        found.push(Secret { value: skeleton(value), kind, about });
    };
    let in_token = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    while let Some(offset) = slice(text, at..text.len()).find(|c: char| c.is_ascii_alphanumeric()) {
        let start = at + offset;
        at = run_end(text, start, in_token);
        let word = slice(text, start..at);
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let (end, number) = card(text, start);
            at = at.max(end);
            number.into_iter().for_each(|number| push(&number, SecretKind::Card, ""));
        } else if let Some(issuer) = issuer(word) {
            push(word, SecretKind::Key, issuer);
        } else if let Some(rest) = slice(text, at..text.len()).strip_prefix("://") {
            let login =
                rest.split(['/', ' ', '\n', '"']).next().and_then(|host| host.rsplit_once('@'));
            let password = login.and_then(|(login, _)| login.split_once(':'));
            if let Some((_, password)) = password.filter(|(_, password)| password.len() >= 4) {
                push(password, SecretKind::Password, "");
            }
        } else if word.starts_with("KEY-----") && slice(text, 0..start).ends_with("PRIVATE ") {
            let from = start + "KEY-----".len();
            at = run_end(text, from, |c| c != '-').max(at);
            let body = slice(text, from..at);
            if body.len() >= 32 && slice(text, at..text.len()).starts_with("-----END") {
                push(body, SecretKind::Key, "private ssh");
            }
        }
    }
    found
}

fn issuer(word: &str) -> Option<&'static str> {
    (word.len() >= 15).then_some(())?;
    let (prefix, issuer, _) = PREFIXES.iter().find(|(prefix, _, least)| {
        word.strip_prefix(prefix).is_some_and(|rest| rest.len() >= *least)
    })?;
    let rest = slice(word, prefix.len()..word.len());
    // Any JSON in base64 starts as a signed token does, and "sk-learn-for-beginners" is no key.
    let is_whole = *prefix != "eyJ" || word.trim_end_matches('.').matches('.').count() == 2;
    (is_whole && rest.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()))
        .then_some(issuer)
}

/// Where the digits that start at `start` have been read to, and the card number that they start with.
fn card(text: &str, start: usize) -> (usize, Option<String>) {
    let is_digit = |c: char| c.is_ascii_digit();
    // In "DE89 3704 0044" the digits go on from a word.
    let word = slice(text, 0..start).strip_suffix(' ').map(|earlier| earlier.bytes().rev().take(5));
    let group =
        word.into_iter().flatten().take_while(|b| b.is_ascii_digit() || b.is_ascii_uppercase());
    let goes_on = group.clone().count() == 4 && group.clone().any(|b| b.is_ascii_digit());
    if goes_on || before(text, start).is_some_and(|c| is_word(c) || c == '+') {
        return (start, None);
    }
    let (mut digits, mut from) = (String::new(), start);
    loop {
        let end = run_end(text, from, is_digit);
        if end - from < 3 || digits.len() + end - from > 19 {
            return (start, None);
        }
        digits.push_str(slice(text, from..end));
        let mut rest = slice(text, end..text.len()).chars();
        let next = rest.next();
        if is_card(&digits) && !next.is_some_and(is_word) {
            return (end, Some(digits));
        }
        if !matches!(next, Some(' ' | '-')) || !rest.next().is_some_and(is_digit) {
            return (start, None);
        }
        from = end + 1;
    }
}

/// Whether it starts as a card network's numbers do, has their length, and passes Luhn's check.
fn is_card(digits: &str) -> bool {
    let is_issued = matches!(
        (digits.as_bytes(), digits.len()),
        (
            [b'4' | b'6', ..]
                | [b'5', b'1'..=b'5', ..]
                | [b'2', b'2'..=b'7', ..]
                | [b'3', b'5', ..],
            16
        ) | ([b'3', b'4' | b'7', ..], 15)
            | ([b'3', b'0' | b'6' | b'8', ..], 14)
            | ([b'6', b'2', ..], 19)
    );
    let weighed = digits.bytes().rev().zip([1, 2].into_iter().cycle());
    let sum =
        weighed.map(|(digit, weight)| u32::from(digit - b'0') * weight).map(|n| n / 10 + n % 10);
    is_issued && sum.sum::<u32>() % 10 == 0
}
