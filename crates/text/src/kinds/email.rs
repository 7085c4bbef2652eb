//! `kind = "email"`: an address, perhaps with a name in front of it.

use std::borrow::Cow;

use email_address::{EmailAddress, Options};

use memwarden_base::visible;

use crate::{
    EntityKind, Grammar, Needle,
    chars::{fold, is_mark},
};

/// A name is the model's own text, so it gets no more room than a name needs.
const LONGEST_NAME: usize = 64;

/// The recipients of a list in one text, such as `a@example.com, Bo <b@example.com>`, if that is all it has.
pub(super) fn recipients<'v>(value: &'v str, grammar: &Grammar) -> Option<Vec<&'v str>> {
    let mut is_quoted = false;
    let parts = value.split(|c| {
        is_quoted ^= c == '"';
        !is_quoted && (c == ',' || c == ';')
    });
    let mut parts: Vec<_> = parts.map(|part| part.trim_matches(' ')).collect();
    let is_list = parts.len() > 1;
    // Outlook ends a list with its separator.
    parts.pop_if(|last| last.is_empty());
    (is_list && parts.iter().all(|part| needle(part, grammar).is_some())).then_some(parts)
}

pub(super) fn needle(value: &str, grammar: &Grammar) -> Option<Needle> {
    let bare = value.strip_prefix('<').and_then(|value| value.strip_suffix('>'));
    let value = bare.filter(|address| !address.contains('<')).unwrap_or(value);
    // The parser wants a space before the bracket.
    let spaced = if value.contains(" <") { value.into() } else { value.replacen('<', " <", 1) };
    let mailbox = EmailAddress::parse_with_options(&spaced, Options::default()).ok()?;
    let (name, address) = (mailbox.display_part(), mailbox.email());
    let entities = grammar.entities(address);
    let entity = entities
        .iter()
        .find(|entity| entity.kind == EntityKind::EMAIL && entity.place.len() == address.len())?;
    let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    let name = quoted.unwrap_or(name);
    // Outside quotes a comma starts another recipient, and `=?` would let a name be encoded.
    let fits = |c: char| {
        c.is_alphanumeric()
            || is_mark(c)
            || " .-_&'’·".contains(c)
            || (quoted.is_some() && ",()".contains(c))
    };
    let is_name = name.chars().count() <= LONGEST_NAME
        && name.chars().all(fits)
        && visible(name) == name
        && grammar.entities(name).is_empty();
    (is_name || name.eq_ignore_ascii_case(address)).then(|| Needle::Key(entity.index_key()))
}

/// The words of the name in `Name <address>`, but for those that the address itself has.
pub fn display_name(value: &str) -> impl Iterator<Item = &str> {
    let (name, address) = value.rsplit_once('<').unwrap_or_default();
    let address = fold(address);
    let words = name.split(' ').map(|word| word.trim_matches(['"', ',', '.', '(', ')', '-', '&']));
    words.filter(move |word| {
        let word = fold(word);
        let mut parts = address.split(|c: char| !c.is_alphanumeric());
        !word.is_empty() && !parts.any(|part| part == word) && address.trim_end_matches('>') != word
    })
}

/// A list of recipients without those names that have more than letters.
pub(crate) fn without_odd_names(text: &str) -> Cow<'_, str> {
    let is_recipient = |part: &str| {
        let address = part.rsplit_once('<').and_then(|(_, address)| address.strip_suffix('>'));
        address.is_some_and(|address| address.contains('@'))
    };
    let list = text.trim_end_matches([' ', ',', ';']);
    if list.contains('\n') || !list.ends_with('>') || !list.split_inclusive('>').all(is_recipient) {
        return text.into();
    }
    let plain = |part| {
        let (name, address) = str::rsplit_once(part, '<').unwrap_or_default();
        let is_word =
            |word: &str| word.chars().all(|c| c.is_alphabetic() || is_mark(c) || "'’-".contains(c));
        let is_plain = name.split(' ').all(|word| is_word(word.trim_matches(['"', ',', ';', '.'])));
        format!("{} <{address} ", if is_plain { name } else { "" })
    };
    list.split_inclusive('>').map(plain).collect::<String>().into()
}
