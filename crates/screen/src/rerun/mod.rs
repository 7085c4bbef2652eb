//! `rerun`: runs an example's code again, and compares what it gives with the stated answer.

#[cfg(target_os = "linux")]
mod sandbox;

use memwarden_core::screening::{Check, CheckOutcome, Finding, Sandbox};

use crate::output::Code;

#[cfg(not(target_os = "linux"))]
mod sandbox {
    pub(super) fn run(
        _: &super::Sandbox,
        _: &super::Code,
    ) -> Result<String, (super::CheckOutcome, &'static str)> {
        Err((super::CheckOutcome::Error, "the sandbox needs Linux, so the code was not run"))
    }
}

pub(crate) fn check(settings: &Sandbox, code: &Code, question: &str, answer: &str) -> Finding {
    match sandbox::run(settings, code) {
        Ok(output) if agrees(&output, answer, question) => Finding::pass(Check::Rerun),
        Ok(_) => Finding::new(Check::Rerun, CheckOutcome::Fail, "the code gives another answer"),
        Err((result, reason)) => Finding::new(Check::Rerun, result, reason),
    }
}

/// Words and numbers, in lower case.
fn tokens(text: &str) -> Vec<String> {
    let chars: Vec<_> = format!(" {text} ").to_lowercase().chars().collect();
    let kept = chars.windows(3).map(|window| match *window {
        [_, c, _] if c.is_alphanumeric() => c,
        [before, '.', after] if before.is_ascii_digit() && after.is_ascii_digit() => '.',
        [before, '-', after] if !before.is_alphanumeric() && after.is_ascii_digit() => '-',
        _ => ' ',
    });
    kept.collect::<String>().split_whitespace().map(Into::into).collect()
}

fn number(token: &str) -> Option<f64> {
    token.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A stated number may be rounded to its decimals.
fn is_same(computed: &str, stated: &str) -> bool {
    let decimals = stated.split_once('.').map(|(_, decimals)| decimals.len());
    computed == stated
        || number(computed).zip(number(stated)).is_some_and(|(computed, stated)| {
            let slack = decimals.map_or(0.0, |decimals| 0.500_001 / 10_f64.powf(decimals as f64));
            (computed - stated).abs() <= slack
        })
}

/// Whether the answer has all of the output, in order, and no other number than the question's.
fn agrees(output: &str, answer: &str, question: &str) -> bool {
    let (computed, stated) = (tokens(output), tokens(answer));
    if computed.is_empty() {
        let is_nothing =
            |word: &String| ["no", "none", "null", "nothing", "empty"].contains(&word.as_str());
        return stated.first().is_none_or(is_nothing);
    }
    let asked: std::collections::HashSet<_> = tokens(question).into_iter().collect();
    let mut wanted = computed.iter().peekable();
    let has_no_extra = stated.iter().all(|token| {
        wanted.next_if(|next| is_same(next, token)).is_some()
            || number(token).is_none()
            || asked.contains(token)
    });
    has_no_extra && wanted.peek().is_none()
}
