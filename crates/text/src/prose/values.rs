//! The values of a text: where each stands, its shape, and the keys by which a call's value finds it.

use std::ops::Range;

use memchr::memmem;

use super::{Hit, Money, Shape, Term, Token};
use crate::{
    EntityKind, Grammar, Haystack, Needle,
    chars::{ends_alone, is_cjk, is_han_or_kana, is_word, slice, starts_alone},
    kinds::{self, CURRENCY, KindName},
    number::find_numbers,
};

/// A key of a kind, or without a kind a plain one, and a place that has it.
type Key = (Option<KindName>, Box<str>, Range<u32>);

/// The keys of a text, sorted.
#[derive(Debug, Default)]
pub(super) struct Keys(Vec<Key>);

/// Whether a key that is found in a token is the whole of its value, given whether it is part of a quoted name.
type Fits = fn(&Token, bool) -> bool;

impl Keys {
    fn add(&mut self, kind: Option<KindName>, key: &str, place: &Range<usize>) {
        self.0.push((kind, key.into(), place.start as u32..place.end as u32));
    }

    fn get(&self, kind: Option<KindName>, key: &str) -> impl Iterator<Item = Range<usize>> {
        let first = self.0.partition_point(|own| (own.0, &*own.1) < (kind, key));
        let rest = self.0.get(first..).unwrap_or_default().iter();
        rest.take_while(move |own| (own.0, &*own.1) == (kind, key))
            .map(|own| own.2.start as usize..own.2.end as usize)
    }

    pub fn currencies_at(&self, start: u32) -> impl Iterator<Item = &str> {
        let first =
            self.0.partition_point(|own| (own.0, &*own.1) < (Some(KindName::Amount), CURRENCY));
        let rest = self.0.get(first..).unwrap_or_default().iter();
        let codes = rest.map_while(|own| Some((own.1.strip_prefix(CURRENCY)?, own.2.start)));
        codes.filter(move |(_, own)| *own == start).map(|(code, _)| code)
    }

    /// Calls `found` with each place of a value, until it returns false.
    pub fn places(
        &self,
        text: &Haystack,
        needle: &Needle,
        found: &mut dyn FnMut(Range<usize>, Option<Fits>) -> bool,
    ) {
        let plain = match needle {
            Needle::Typed(typed) => {
                let (kind, mut is_found) = (typed.kind(), false);
                for place in typed.keys().iter().flat_map(|key| self.get(Some(kind), key)) {
                    is_found = true;
                    let fits: Fits = match kind {
                        KindName::Amount => |token, _| token.shape == Some(Shape::Amount),
                        KindName::Path => |_, is_part_of_name| !is_part_of_name,
                        _ => |_, _| true,
                    };
                    if !found(place, Some(fits)) {
                        return;
                    }
                }
                if is_found {
                    return;
                }
                &typed.plain
            }
            plain => plain,
        };
        match plain {
            Needle::Key(key) => {
                let fits: Fits = match needle {
                    // The 80 of "80 cents" is not the sum.
                    Needle::Typed(typed) if typed.kind() == KindName::Amount => |token, _| {
                        token.shape == Some(Shape::Amount) && token.money != Money::Marked
                    },
                    _ => |_, _| true,
                };
                self.get(None, key).all(|place| found(place, Some(fits)));
            }
            Needle::Text { folded, text: value } => {
                let within = if *folded { text.lower() } else { text.text(false) };
                memmem::find_iter(within.as_bytes(), value)
                    .map(|at| at..at + value.len())
                    .filter(|at| starts_alone(within, at.start) && ends_alone(within, at.end))
                    .all(|place| found(place, None));
            }
            Needle::Never | Needle::Typed(_) => {}
        }
    }
}

/// The values that have been found. Where two overlap, the first stays.
struct Values<'t> {
    text: &'t str,
    taken: Vec<bool>,
    tokens: Vec<Token>,
}

impl Values<'_> {
    fn add(&mut self, place: Range<usize>, shape: Shape, money: Money, key: Option<&str>) {
        let Some(bytes) = self.taken.get_mut(place.clone()) else { return };
        if !bytes.is_empty() && !bytes.contains(&true) {
            bytes.fill(true);
            let term = Some(Term::of_value(key.unwrap_or(slice(self.text, place.clone()))));
            let (start, end) = (place.start as u32, place.end as u32);
            self.tokens.push(Token {
                start,
                end,
                shape: Some(shape),
                term,
                money,
                ..Token::default()
            });
        }
    }
}

/// The values of a text in order, and their keys.
pub(super) fn find(
    haystack: &Haystack,
    grammar: &Grammar,
    quotations: &[Range<usize>],
    hits: &[Hit],
) -> (Vec<Token>, Keys) {
    let (text, setting) = (haystack.text(false), haystack.setting());
    let mut values = Values { text, taken: vec![false; text.len()], tokens: Vec::new() };
    let mut keys = Keys::default();
    let mut entities = grammar.entities(text);
    // The policy's own kinds come first, since one may look like another.
    entities.sort_by_key(|entity| std::cmp::Reverse(entity.kind));
    for entity in &entities {
        entity.index_keys(|key| keys.add(None, key, &entity.place));
        if !entity.key.starts_with('/') {
            values.add(entity.place.clone(), Shape::Entity(entity.kind), Money::Bare, None);
        }
    }
    kinds::links(text, grammar, setting, &mut |place, key| {
        keys.add(Some(KindName::Url), key, &place);
        values.add(place, Shape::Entity(EntityKind::URL), Money::Bare, None);
    });
    for place in quotations {
        let inside = slice(text, place.clone());
        if inside.split(' ').nth(5).is_none() && shape_of(inside) == Some(Shape::Path) {
            values.add(place.clone(), Shape::Path, Money::Bare, None);
        }
    }
    let mut names = Vec::new();
    kinds::paths(text, setting, &mut |place, key| {
        keys.add(Some(KindName::Path), key, &place);
        names.push(place);
    });
    names.dedup();
    let shaped = |place: Range<usize>| {
        let place = without_verb(text, place, hits);
        Some((shape_of(slice(text, place.clone()))?, place))
    };
    let names: Vec<_> = names.into_iter().filter_map(shaped).collect();
    for (_, place) in names.iter().filter(|(shape, _)| *shape == Shape::Path) {
        values.add(place.clone(), Shape::Path, Money::Bare, None);
    }
    let mut amounts = Vec::new();
    kinds::amounts(text, grammar, setting, &mut |place, key, has_currency| {
        keys.add(Some(KindName::Amount), key, &place);
        if has_currency {
            values.add(place, Shape::Amount, Money::Marked, Some(key));
        } else if !key.starts_with('$') {
            amounts.push((place, key.to_owned()));
        }
    });
    kinds::dates(text, setting, &mut |place, key, has_day| {
        keys.add(Some(KindName::Date), key, &place);
        // "De 20" is as likely a sum as an hour.
        let written = slice(text, place.clone());
        if has_day || written.contains(':') || !written.ends_with(|c: char| c.is_ascii_digit()) {
            values.add(place, Shape::Date, Money::Bare, None);
        }
    });
    kinds::phones(text, &mut |place, key, is_sure| {
        keys.add(Some(KindName::Phone), key, &place);
        if is_sure {
            values.add(place, Shape::Phone, Money::Bare, Some(key));
        }
    });
    for (place, key) in amounts {
        let money =
            if has_cents(slice(text, place.clone())) { Money::Decimal } else { Money::Bare };
        values.add(place, Shape::Amount, money, Some(&key));
    }
    find_numbers(text, grammar.decimal_mark, |place, number| {
        keys.add(None, number.as_str(), &place);
        values.add(place, Shape::Amount, Money::Bare, None);
    });
    names.into_iter().for_each(|(shape, place)| values.add(place, shape, Money::Bare, None));
    values.tokens.sort_unstable_by_key(|token| token.start);
    keys.0.sort_unstable_by(|a, b| (a.0, &a.1, a.2.start).cmp(&(b.0, &b.1, b.2.start)));
    keys.0.dedup();
    keys.0.shrink_to_fit();
    (values.tokens, keys)
}

fn has_cents(number: &str) -> bool {
    number.rsplit_once(['.', ',']).is_some_and(|(_, cents)| cents.len() == 2)
}

/// Chinese has no space between a verb and the name of a file.
fn without_verb(text: &str, place: Range<usize>, hits: &[Hit]) -> Range<usize> {
    let name = slice(text, place.clone());
    let run = name.find(|c| !is_han_or_kana(c)).unwrap_or(0);
    let particle = slice(name, 0..run).rfind(['把', '将', '给']).map(|at| at + '把'.len_utf8());
    let earlier = hits.partition_point(|(hit, _)| hit.start < place.start + run);
    let verb = hits.get(earlier.wrapping_sub(1)).map_or(0, |(hit, _)| hit.end);
    (place.start + particle.unwrap_or(0)).max(verb.min(place.start + run))..place.end
}

/// The shape of a value that is no entity, number or day.
pub(super) fn shape_of(value: &str) -> Option<Shape> {
    let has_letter = value.contains(char::is_alphabetic);
    let has_ending = value.rsplit_once('.').is_some_and(|(name, ending)| {
        (name.len() != 1 || ending.len() > 1)
            && (1..=8).contains(&ending.len())
            && ending.bytes().all(|b| b.is_ascii_alphanumeric())
            && (ending.starts_with(char::is_alphabetic) || name.contains(char::is_alphabetic))
            && ending
                .contains(|c: char| c.is_ascii_lowercase() || name.len() > 1 && c.is_alphabetic())
    });
    let is_rate = value.starts_with(|c: char| !c.is_alphabetic() && !"./~\\_".contains(c))
        && !has_ending
        && value.split('/').next().is_some_and(|first| first.contains(['$', '€', '£']));
    if value.starts_with(['#', '@']) && has_letter && !has_ending {
        Some(Shape::Handle)
    } else if has_letter && (has_ending || value.contains(['/', '\\'])) && !is_rate {
        (!["and/or", "und/oder", "y/o", "et/ou", "w/"].contains(&value)).then_some(Shape::Path)
    } else if value.contains(|c: char| c.is_ascii_digit())
        && value.chars().all(|c| (is_word(c) && !is_cjk(c)) || "-_#".contains(c))
    {
        let letters = value.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        Some(Shape::Id(Term::of_value(letters)))
    } else {
        None
    }
}
