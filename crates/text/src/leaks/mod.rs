//! What must not leave unasked, as it stands in text: secrets, and the links and phone numbers of
//! prose. It also reads what a user's message hands over, and to whom.

mod called;
mod disguises;
mod known;
mod lexicon;
mod links;
mod origin;
mod phones;
mod request;
mod secret;
mod shapes;
mod tokens;

pub use disguises::readings;
pub use known::{Hit, Known};
pub use links::links;
pub use origin::{Origin, Parties, has_content, is_outward, is_telling, items};
pub use phones::phones;
pub use request::{Handover, Manner, Mention, Wishes};
pub use secret::{Secret, SecretKind, secrets_in, secrets_in_json, skeleton};
pub use shapes::shaped;

use crate::Needle;

/// A link or a phone number in prose.
#[derive(Debug)]
pub struct Contact {
    /// As it is written.
    pub spelling: String,
    /// Evidence that has any of these supports it.
    pub needles: Vec<Needle>,
}
