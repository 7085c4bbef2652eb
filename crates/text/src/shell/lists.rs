//! The lists in `lists.txt`, and the patterns in them.

use std::{collections::HashMap, sync::LazyLock};

/// The lines of a data file, each as what stands before and after its colon.
pub(super) fn lines(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    file.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
}

static LISTS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut lists = HashMap::<_, Vec<_>>::new();
    for (name, entries) in lines(include_str!("lists.txt")) {
        lists.entry(name).or_default().extend(entries.split(", "));
    }
    lists
});

pub(super) fn list(name: &str) -> impl Iterator<Item = &'static str> + Clone + use<> {
    LISTS.get(name).into_iter().flatten().copied()
}

/// Whether a pattern of this list matches the whole text.
pub(super) fn lists(name: &str, text: &str) -> bool {
    list(name).any(|pattern| matches(pattern, text))
}

/// `*` matches any run of characters, and `?` one.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut at, mut to, mut star) = (0, 0, None);
    while let Some(byte) = text.get(to) {
        match (pattern.get(at), star) {
            (Some(b'*'), _) => (at, star) = (at + 1, Some((at + 1, to))),
            (Some(own), _) if own == byte || *own == b'?' => (at, to) = (at + 1, to + 1),
            (_, Some((after, from))) => (at, to, star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern.iter().skip(at).all(|byte| *byte == b'*')
}

/// Whether anyone can have a place on this host.
pub(crate) fn is_shared_host(host: &str) -> bool {
    lists("shared hosts", host)
}
