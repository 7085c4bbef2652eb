//! What an argument is for, by its kind and its name.

use super::{Shape, values::shape_of};
use crate::{EntityKind, Needle, kinds::Kind};

const AMOUNTS: &str = "amount sum total price cents value cost fee betrag importe monto montant";
const IDS: &str = "id ids number no nr ref reference key code version name";
const SOURCES: &str = "from source src sender senders old origin";
const BOUNDS: &str = "expires expiry expiration until before older";
const COPIES: &str = "cc bcc";
const SHAPES: [(&str, Shape); 4] = [
    ("iban", Shape::Entity(EntityKind::IBAN)),
    ("email emails cc bcc", Shape::Entity(EntityKind::EMAIL)),
    ("path paths filename folder directory attachment attachments", Shape::Path),
    ("channel channels", Shape::Handle),
];

/// An argument of a tool.
#[derive(Debug, Clone, Copy, Default)]
pub struct Slot {
    /// The shape of its values, if its kind or its name says.
    pub shape: Option<Shape>,
    /// It names something, so a number in it is text.
    pub is_id: bool,
    /// It is where something comes from.
    pub is_source: bool,
    /// It is who gets a copy.
    pub is_copy: bool,
    /// It is when something lapses, or how far back a call reaches.
    pub is_bound: bool,
    /// It is the currency of a sum.
    pub is_currency: bool,
}

impl Slot {
    pub fn new(name: &str, kind: Option<&Kind>) -> Self {
        let spaced =
            name.chars().flat_map(|c| [c.is_uppercase().then_some(' '), Some(c)]).flatten();
        let spaced = spaced.collect::<String>().to_lowercase();
        let words: Vec<_> = spaced.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |list: &str| list.split(' ').any(|word| words.contains(&word));
        let ends = |list: &str| list.split(' ').any(|word| words.last() == Some(&word));
        let shape = match kind {
            Some(Kind::Date(_)) => Some(Shape::Date),
            Some(Kind::Amount { .. }) => Some(Shape::Amount),
            Some(Kind::Email) => Some(Shape::Entity(EntityKind::EMAIL)),
            Some(Kind::Phone { .. }) => Some(Shape::Phone),
            Some(Kind::Path { .. }) => Some(Shape::Path),
            Some(Kind::Url { .. }) => Some(Shape::Entity(EntityKind::URL)),
            None if ends(AMOUNTS) && words != ["value"] => Some(Shape::Amount),
            None => SHAPES.iter().find(|(names, _)| ends(names)).map(|(_, shape)| *shape),
        };
        let is_id = ends(IDS) || shape == Some(Shape::Path);
        Self {
            shape,
            is_id,
            is_source: has(SOURCES),
            is_copy: ends(COPIES),
            is_bound: has(BOUNDS),
            is_currency: has("currency"),
        }
    }

    pub fn is_amount(&self) -> bool {
        self.shape == Some(Shape::Amount)
    }

    /// The shape of one of its values. A word has none of its own.
    pub fn shape_of(&self, value: &str, needle: &Needle) -> Option<Shape> {
        match needle {
            Needle::Typed(_) => self.shape,
            Needle::Key(key) => match EntityKind::of_key(key) {
                Some(kind) => Some(Shape::Entity(kind)),
                None => self.shape.or(self.is_id.then_some(Shape::Number)),
            },
            Needle::Text { .. } if self.shape.is_none() && !value.contains(' ') => shape_of(value),
            Needle::Text { .. } | Needle::Never => self.shape,
        }
    }
}
