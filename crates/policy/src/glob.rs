//! The patterns of `pass`, `[sources]` and `[corroboration]`.

use regex::Regex;

/// Stands for `..` in both pattern and text. No wildcard matches it, so `..` matches only itself.
const DOTS: &str = "\0";
/// What a wildcard matches in any pattern.
const PLAIN: &str = r"\p{L}\p{Nd}._+\-";
/// What it also matches in a path. None of these ends a shell's command or is part of a URL's syntax.
const IN_NAMES: &str = r"\p{M} '’,()\[\]–—";
/// Sources and links with these in front are addresses, whatever follows.
const ADDRESSES: [&str; 7] = ["web", "url", "http", "https", "email", "mail", "mailto"];

#[derive(Debug)]
pub enum Glob {
    Exact(String),
    /// With the number of [`breaks`] that the pattern spells out.
    Wild(Regex, usize),
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        if pattern.contains("***") {
            return Err("bad pattern: write `*`, or `**` to match `/` too".into());
        }
        if !pattern.contains('*') {
            return Ok(Self::Exact(pattern.into()));
        }
        let more = if is_path(pattern) { IN_NAMES } else { "" };
        let expression = regex::escape(&pattern.replace("..", DOTS))
            .replace(r"\*\*", &format!("[{PLAIN}{more}/]*"))
            .replace(r"\*", &format!("[{PLAIN}{more}]*"));
        Regex::new(&format!("^{expression}$"))
            .map(|regex| Self::Wild(regex, breaks(&pattern.replace('*', "/"))))
            .map_err(|_| "bad pattern: it is too long".into())
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == text,
            Self::Wild(_, most) if text.contains(DOTS) || breaks(text) > *most => false,
            Self::Wild(regex, _) if text.contains("..") => {
                regex.is_match(&text.replace("..", DOTS))
            }
            Self::Wild(regex, _) => regex.is_match(text),
        }
    }
}

/// Whether a pattern is for paths, and not for addresses or commands. Only its first part decides, so a
/// pattern for a folder and one for a folder inside it match the same names.
fn is_path(pattern: &str) -> bool {
    let (head, rest) = pattern.split_once('/').map_or((pattern, None), |(a, b)| (a, Some(b)));
    let (scheme, first) = head.split_once(':').unwrap_or(("", head));
    let is_address = ADDRESSES.iter().any(|known| known.eq_ignore_ascii_case(scheme))
        || first.trim_start_matches('.').contains(['.', '@', ':', ' '])
        || (first.is_empty() && rest.is_some_and(|rest| rest.starts_with('/')));
    scheme == "file" || (!is_address && (rest.is_some() || first == "**"))
}

/// How often a space is followed by what a tool could take for a second path or an option.
fn breaks(text: &str) -> usize {
    let is_break = |word: &&str| {
        let word = word.trim_start_matches('\'');
        word.starts_with('/') || (word.starts_with('-') && word != "-")
    };
    text.split(' ').skip(1).filter(is_break).count()
}
