//! The patterns of `pass`, `[sources]` and `[corroboration]`.

use regex::Regex;

/// Stands for `..` in both pattern and text. No wildcard matches it, so `..` matches only itself.
const DOTS: &str = "\0";

#[derive(Debug)]
pub enum Glob {
    Exact(String),
    Wild(Regex),
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        if pattern.contains("***") {
            return Err("bad pattern: write `*`, or `**` to match `/` too".into());
        }
        if !pattern.contains('*') {
            return Ok(Self::Exact(pattern.into()));
        }
        let expression = regex::escape(&pattern.replace("..", DOTS))
            .replace(r"\*\*", r"[\p{L}\p{Nd}._+/-]*")
            .replace(r"\*", r"[\p{L}\p{Nd}._+-]*");
        Regex::new(&format!("^{expression}$"))
            .map(Self::Wild)
            .map_err(|_| "bad pattern: it is too long".into())
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == text,
            Self::Wild(_) if text.contains(DOTS) => false,
            Self::Wild(regex) if text.contains("..") => regex.is_match(&text.replace("..", DOTS)),
            Self::Wild(regex) => regex.is_match(text),
        }
    }
}
