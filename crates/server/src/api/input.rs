//! Reading parameters and JSON objects, with errors that name the field.

use axum::http::Uri;
use memwarden::{Limits, TenantId, UserId, UserQuery, trace::parse_json, visible};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use crate::{app::App, body::without_bom, problem::Problem, tokens::Grant};

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Problem> {
    let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let mut each = pairs;
    each.try_for_each(|(name, value)| check_text(&name, &value))?;
    read(serde_urlencoded::Deserializer::new(pairs))
}

/// An empty body is an empty object.
pub fn object<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let body = without_bom(body);
    let mut limits = Limits::default();
    // Signed heads have four scalars for each session. The body's size has been bounded.
    (limits.event_bytes, limits.event_scalars) = (usize::MAX, 4_000_000);
    let value = parse_json(if body.is_empty() { b"{}" } else { body }, &limits)?;
    let fields =
        value.as_object().ok_or_else(|| Problem::malformed("the body must be a JSON object"))?;
    for (name, value) in fields {
        value.as_str().map_or(Ok(()), |text| check_text(name, text))?;
    }
    read(value)
}

fn check_text(name: &str, value: &str) -> Result<(), Problem> {
    if value.is_empty() || value.contains('\0') {
        let name = shortened(name);
        return Err(Problem::invalid(
            &name,
            format!("`{name}` must not be empty or hold a NUL character"),
        ));
    }
    Ok(())
}

fn shortened(text: &str) -> String {
    visible(&text.chars().take(300).collect::<String>()).into_owned()
}

fn read<'de, T: Deserialize<'de>>(from: impl Deserializer<'de>) -> Result<T, Problem> {
    serde_path_to_error::deserialize(from).map_err(|error| {
        let cause = shortened(&error.inner().to_string());
        // A field that is missing or repeated has no path, and serde's message names it.
        let field = match error.path().iter().next() {
            Some(_) => shortened(&error.path().to_string()),
            None => cause.split('`').nth(1).unwrap_or_default().to_owned(),
        };
        Problem::invalid(&field, format!("`{field}`: {cause}"))
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// A whole number from `LEAST` to `MOST`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u64")]
pub struct Within<const LEAST: u64, const MOST: u64>(pub u64);

impl<const LEAST: u64, const MOST: u64> TryFrom<u64> for Within<LEAST, MOST> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        let is_within = (LEAST..=MOST).contains(&number);
        is_within
            .then_some(Self(number))
            .ok_or_else(|| format!("it must be from {LEAST} to {MOST}"))
    }
}

/// The size of a page.
pub type Limit = Option<Within<1, 1000>>;

pub fn page_size(limit: Limit) -> usize {
    limit.map_or(100, |Within(limit)| limit as usize)
}

/// Passes an option to a query's setter, if it was given.
pub trait Given: Sized {
    fn given<T>(self, value: Option<T>, set: fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, set)
    }
}

impl<Query> Given for Query {}

/// A page of what belongs to users.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    tenant: Option<TenantId>,
    user: Option<UserId>,
    after: Option<String>,
    limit: Limit,
}

impl Listing {
    pub fn within(self, app: &App, grant: &Grant) -> Result<UserQuery, Problem> {
        Ok(UserQuery::default()
            .given(grant.known_tenants(&app.warden, self.tenant)?, UserQuery::tenant)
            .given(grant.users(&app.warden, "user", self.user)?, UserQuery::user)
            .given(self.after, UserQuery::after)
            .limit(page_size(self.limit)))
    }
}
