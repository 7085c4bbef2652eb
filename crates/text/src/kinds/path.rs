//! `kind = "path"`.
//!
//! The keys are each path without its `.` parts and spare separators and, for a folder that the user
//! named, the same with a `/` after it. Nothing is resolved: a path with `..` has only its own spelling.

use typed_path::Utf8TypedPath;

use super::{
    LONGEST, Placed, Reading, Setting,
    cursor::{Cursor, Words},
};
use memwarden_base::visible;

use crate::chars::{is_cjk, is_mark, is_quote, is_word, slice};

static FOLDER: Words = Words::new(
    "folder|folder called|folder named|directory|directory called|directory named|dir|ordner|verzeichnis|carpeta|directorio|dossier|répertoire|文件夹|目录",
);
/// Words that stand beside "folder" without being its name.
const NOT_NAMES: &str = "a an the this that my our your any each every same new and or to in is of for with \
    called named der den dem das ein einen im und la el una y de en le un du et dans";
/// How deep under a folder a path may lie.
const DEEPEST: usize = 64;

/// The parts of a path. The first is empty if it starts at the root.
fn parts(text: &str) -> Option<Vec<&str>> {
    let (path, mut parts) = (Utf8TypedPath::derive(text), Vec::new());
    for part in path.components() {
        if part.is_parent() {
            return None;
        } else if part.is_normal() || !(part.is_current() || matches!(part.as_str(), "/" | "\\")) {
            // `./~` is not the home folder, nor `./-r` an option.
            let is_shielded =
                parts.is_empty() && text.starts_with('.') && part.as_str().starts_with(['~', '-']);
            parts.extend(is_shielded.then_some("."));
            parts.push(part.as_str());
        } else if !part.is_current() {
            parts.push("");
        }
    }
    parts.iter().any(|part| part.contains(char::is_alphanumeric)).then_some(parts)
}

/// Whether no shell, decoder or other system could read this as more than one name.
fn is_plain_name(name: &str) -> bool {
    let fits = |c: char| c.is_alphanumeric() || is_mark(c) || " ._-+,@=#()".contains(c);
    name.chars().all(fits) && visible(name) == name && !name.contains("..") && name == name.trim()
}

pub(super) fn reading(value: &str, under_folders: bool) -> Option<Reading> {
    let parts = parts(value)?;
    let mut reading = Reading::of(vec![parts.join("/")]);
    if under_folders {
        let below = parts.iter().rev().take(DEEPEST).take_while(|part| is_plain_name(part)).count();
        let folders = (parts.len() - below..parts.len()).filter_map(|depth| parts.get(..depth));
        reading.keys.extend(folders.map(|folder| folder.join("/") + "/"));
    }
    Some(reading)
}

pub(crate) fn read(text: &str, setting: &Setting, found: Placed<'_>) {
    let mut hold = |path: &str, is_folder: bool| {
        if let Some(parts) =
            (path.len() <= LONGEST && !path.contains("://")).then(|| parts(path)).flatten()
        {
            // Every path is a slice of the text.
            let start = path.as_ptr().addr().saturating_sub(text.as_ptr().addr());
            found(start..start + path.len(), &parts.join("/"));
            if setting.is_users && (is_folder || path.contains(['/', '\\'])) {
                found(start..start + path.len(), &(parts.join("/") + "/"));
            }
        }
    };
    let lower = super::cursor::lower(text);
    let start = Cursor::new(text, &lower);
    let mut at = 0;
    while let Some(offset) = slice(text, at..text.len()).find(|c| !" \n([{<¿¡—".contains(c)) {
        let from = at + offset;
        let (path, end) = token(text, from);
        let is_beside_folder = setting.is_users
            && !NOT_NAMES.split(' ').any(|word| word.eq_ignore_ascii_case(path))
            && ((start.to(from).follows(&FOLDER) && start.to(from).word(&FOLDER).is_none())
                || (start.to(end).word(&FOLDER).is_some()
                    && !slice(text, from..end).ends_with(['.', ','])));
        hold(path, is_beside_folder);
        if let Some(bare) = Some(undecorated(path)).filter(|bare| *bare != path) {
            hold(bare, false);
        }
        let compound = path.strip_suffix("-Ordner").or(path.strip_suffix("-Verzeichnis"));
        let globbed = path.strip_suffix("/*").or(path.strip_suffix("/**"));
        compound.or(globbed).into_iter().for_each(|folder| hold(folder, true));
        at = end;
    }
    // A tool's result has one value a line, spaces and all.
    if !setting.is_users {
        text.lines().filter(|line| line.contains(' ')).for_each(|line| hold(line, false));
    }
}

/// The file in `@a.py`, `.\a.py`, `a.py's`, `a.py:12:5`, `a.py#L12`, `a.py::test`,
/// `**a.py**`, `[a](a.py)` and `--in=a.py`.
fn undecorated(word: &str) -> &str {
    let word = word.split_once("](").map_or(word, |(_, file)| file);
    let is_key = |key: &str| key.starts_with("--") || key.bytes().all(|b| b.is_ascii_alphabetic());
    let word = word.split_once('=').filter(|(key, _)| is_key(key)).map_or(word, |(_, file)| file);
    let word = word.strip_prefix("**").and_then(|word| word.strip_suffix("**")).unwrap_or(word);
    let place = word.split_once("#L").or(word.split_once("::"));
    let word = place.filter(|(file, _)| file.contains('.')).map_or(word, |(file, _)| file);
    let word = word.strip_prefix('@').or(word.strip_prefix(".\\")).unwrap_or(word);
    let word = word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word);
    let is_place =
        |place: &str| place.bytes().all(|b| b.is_ascii_digit() || b == b':' || b == b'-');
    word.split_once(':')
        .filter(|(file, place)| file.contains('.') && is_place(place))
        .map_or(word, |(file, _)| file)
}

/// The path that starts at `from`, and where the text after it starts. In quotes it may have spaces.
fn token(text: &str, from: usize) -> (&str, usize) {
    let rest = slice(text, from..text.len());
    let mut chars = rest.char_indices();
    let Some((_, mut last)) = chars.next() else { return ("", text.len()) };
    let first = last.len_utf8();
    if is_quote(last) {
        let mut near = chars.take_while(|(at, c)| *at <= LONGEST && *c != '\n');
        return match near.find(|(_, c)| is_quote(*c)) {
            Some((at, quote))
                if !slice(rest, at + quote.len_utf8()..rest.len()).starts_with(is_word) =>
            {
                (slice(rest, first..at).trim_matches(' '), from + at + quote.len_utf8())
            }
            _ => ("", from + first),
        };
    }
    let joins = |c| matches!(c, '/' | '\\' | '_');
    let mut end = rest.len();
    for (at, c) in chars {
        let is_stop = |c: char| is_cjk(c) && !c.is_alphanumeric();
        // Chinese runs on without spaces, so a path ends where the script changes.
        let changes = is_cjk(c) != is_cjk(last) && !joins(c) && !joins(last) && c != '.';
        if matches!(c, ' ' | '\n' | '—') || changes || is_stop(c) || is_stop(last) {
            end = at;
            break;
        }
        last = c;
    }
    let word = slice(rest, 0..end);
    let path = word.trim_end_matches(|c| ".,;:!?)]}>".contains(c) || is_quote(c));
    // The dots of `src/..` do not end a sentence.
    let goes_up =
        path.ends_with(['/', '\\']) && slice(word, path.len()..word.len()).starts_with("..");
    (if goes_up { "" } else { path }, from + end)
}
