//! From TOML to an argument's kind.

use super::reader::{Item, Table};
use memwarden_text::kinds::{DateRules, Kind, KindName, Region};

/// Each option, and the kind that has it.
const OPTIONS: [(&str, KindName); 7] = [
    ("order", KindName::Date),
    ("any_year", KindName::Date),
    ("any_time", KindName::Date),
    ("minor_units", KindName::Amount),
    ("region", KindName::Phone),
    ("under_folders", KindName::Path),
    ("same_site", KindName::Url),
];

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    std::iter::once("kind").chain(OPTIONS.map(|(option, _)| option))
}

pub(super) fn kind(table: &Table<'_>) -> Option<Kind> {
    let name = table.read("kind", Item::keyword);
    // A kind that could not be read has been reported.
    if name.is_some() || table.get("kind").is_none() {
        for (option, owner) in OPTIONS.into_iter().filter(|(_, owner)| name != Some(*owner)) {
            table.read(option, |item| item.bad::<()>(format!(r#"this needs kind = "{owner}""#)));
        }
    }
    let flag = |option| table.read(option, Item::boolean).unwrap_or(false);
    let places = |item: &Item<'_>| match u8::try_from(item.count()?) {
        Ok(places @ 0..=18) => Some(places),
        _ => item.bad("expected the number of decimal places, such as 2 for cents"),
    };
    Some(match name? {
        KindName::Date => Kind::Date(DateRules {
            order: table.read("order", Item::keyword),
            any_year: flag("any_year"),
            any_time: flag("any_time"),
        }),
        KindName::Amount => Kind::Amount { minor_units: table.read("minor_units", places) },
        KindName::Email => Kind::Email,
        KindName::Phone => Kind::Phone {
            region: table.read("region", |item| item.checked(Region::parse(item.text()?))),
        },
        KindName::Path => Kind::Path { under_folders: flag("under_folders") },
        KindName::Url => Kind::Url { same_site: flag("same_site") },
    })
}
