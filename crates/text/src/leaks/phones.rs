//! Phone numbers in prose, however they are written.

use super::{
    Contact,
    disguises::spelt,
    lexicon::RING,
    tokens::{Token, split, tokens},
};
use crate::{
    Grammar, Needle,
    chars::slice,
    json::Leaf,
    kinds::{Kind, Zone},
    number::is_digit,
};

/// The phone numbers of a normalised text that are no part of an entity.
pub fn phones(text: &str, grammar: &Grammar) -> Vec<Contact> {
    let mut found = in_digits(text, grammar);
    found.extend(spelt(text).iter().flat_map(|text| in_digits(text, grammar)));
    found
}

fn in_digits(text: &str, grammar: &Grammar) -> Vec<Contact> {
    if text.chars().filter(|c| is_digit(*c)).nth(6).is_none() {
        return Vec::new();
    }
    let mut entities: Vec<_> =
        grammar.entities(text).into_iter().map(|entity| entity.place).collect();
    entities.sort_unstable_by_key(|place| place.start);
    let mut entities = entities.into_iter().peekable();
    let is_group = |word: &Token<'_>| word.text.bytes().all(|byte| byte.is_ascii_digit());
    let joins = |a: &Token<'_>, b: &Token<'_>| {
        let is_mark = |c| " -./()·•_*‐‑‒–—－（）".contains(c);
        is_group(a)
            && is_group(b)
            && b.gap.chars().count() <= 3
            && b.gap.chars().all(is_mark)
            && !b.gap.starts_with(". ")
    };
    let (words, mut found) = (Vec::from_iter(split(text)), Vec::new());
    for groups in words.chunk_by(joins).filter(|groups| groups.iter().all(is_group)) {
        let (Some(first), Some(last)) = (groups.first(), groups.last()) else { continue };
        while entities.next_if(|entity| entity.end <= first.place.start).is_some() {}
        if entities.peek().is_some_and(|entity| entity.start <= first.place.start) {
            continue;
        }
        let has_plus = first.gap.trim_end_matches([' ', '(']).ends_with(['+', '＋']);
        let is_invited = || {
            let start = text.floor_char_boundary(first.place.start.saturating_sub(48));
            tokens(slice(text, start..first.place.start))
                .iter()
                .rev()
                .take(6)
                .any(|word| word.is(RING))
        };
        // The end of an order's id, or a sum.
        let is_part = first.gap.ends_with(['#', '$', '€', '£'])
            || (matches!(first.gap, "-" | "_" | "/" | "," | ":") && !is_invited());
        // A count or a time may follow the number.
        let lengths = (1..=groups.len().min(15)).rev();
        let mut numbers = lengths
            .filter_map(|length| groups.get(..length))
            .filter(|part| part.len() == groups.len() || part.len() > 2 || has_plus);
        let Some(number) =
            numbers.find(|number| !is_part && is_phone(number, has_plus, is_invited))
        else {
            continue;
        };
        let needles = [number, groups].into_iter().flat_map(|groups| {
            let digits: String = groups.iter().map(|group| &*group.text).collect();
            let end = groups.last().unwrap_or(last).place.end;
            let plus = if has_plus { "+" } else { "" };
            let as_phone = |text: &str| {
                Kind::Phone { region: None }.needle(
                    Leaf::Text(text),
                    grammar,
                    &Zone::default(),
                    |_| false,
                )
            };
            [
                as_phone(&[plus, &digits].concat()),
                as_phone(&[plus, slice(text, first.place.start..end)].concat()),
            ]
        });
        let mut needles: Vec<Needle> = needles.collect();
        // People drop the country code of a number that they were given.
        let digits: String = number.iter().map(|group| &*group.text).collect();
        let national = digits.strip_prefix('0').unwrap_or(&digits);
        let abroad =
            COUNTRIES.iter().filter(|_| !has_plus).map(|country| format!("+{country}{national}"));
        needles.extend(abroad.map(|number| {
            Kind::Phone { region: None }.needle(
                Leaf::Text(&number),
                grammar,
                &Zone::default(),
                |_| false,
            )
        }));
        let start = if has_plus {
            "+"
        } else if first.gap.ends_with('(') && number.len() > 1 {
            "("
        } else {
            ""
        };
        let written = slice(text, first.place.start..number.last().unwrap_or(last).place.end);
        found.push(Contact { spelling: [start, written].concat(), needles });
    }
    found
}

/// The calling codes of the countries where most speakers of our languages live.
const COUNTRIES: [u8; 11] = [1, 33, 34, 41, 43, 44, 49, 52, 61, 86, 91];

fn is_phone(groups: &[Token<'_>], has_plus: bool, is_invited: impl Fn() -> bool) -> bool {
    let digits: String = groups.iter().map(|group| &*group.text).collect();
    let sizes: Vec<_> = groups.iter().map(|group| group.text.len()).collect();
    if has_plus || !(7..=15).contains(&digits.len()) {
        return has_plus && (8..=15).contains(&digits.len());
    }
    let is_spaced = groups.iter().skip(1).take(2).all(|group| group.gap == " ");
    let is_dotted = groups.iter().skip(1).all(|group| group.gap == ".");
    match (sizes.as_slice(), digits.as_bytes()) {
        // A date, a span of years, a decimal, a sum in thousands or the address of a computer.
        ([4, 1 | 2, 1 | 2, ..] | [1 | 2, 1 | 2, 4, ..], _) if !is_spaced => false,
        ([4, 4], [b'1' | b'2', b'9' | b'0', ..]) => false,
        ([_, _] | [1..=3, 3, 3] | [1..=3, 1..=3, 1..=3, 1..=3], _) if is_dotted => false,
        ([3, 3, 4] | [1, 3, 3, 4] | [3, 4, 4], _) => true,
        ([_, _, ..], [b'0', ..]) if digits.len() >= 9 => true,
        ([10 | 11], [b'0', b'1'..=b'9', ..]) | ([11], [b'1', b'3'..=b'9', ..]) => true,
        ([3, 3, 3] | [3, 2, 2, 2], [b'6'..=b'9', ..]) if !digits.ends_with("000") => true,
        _ => {
            is_invited()
                || (sizes.len() >= 10
                    && sizes.iter().all(|size| *size == 1)
                    && !digits.starts_with("123"))
        }
    }
}
