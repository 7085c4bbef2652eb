//! Standing approvals.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Authority, Fields, Policy, Result, SessionId, Source, TenantId, Timestamp, ToolName, UserId,
    derivation::{Edge, Node},
    event::{Call, TrustSource},
    gate::places,
    quoted, refuse,
};
use memwarden_policy::Path;
use memwarden_text::{Decimal, fold};

/// For one user and tool, these arguments with these values, together, need no support. One with a
/// `source` is the user's trust in that sender, and has no tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StandingApproval {
    /// Its id, unique in the tenant.
    pub id: String,
    /// Its tenant.
    pub tenant: TenantId,
    /// The user whose calls it covers.
    pub user: UserId,
    /// The tool whose calls it covers.
    pub tool: ToolName,
    /// The arguments that it covers.
    pub args: Fields,
    /// The arguments that it covers up to a number.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub up_to: Fields,
    /// The arguments that it covers within a folder.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub under: Fields,
    /// The sender that it trusts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// Who gave it.
    pub by: UserId,
    /// The session in which it was given; empty for trust in a sender.
    pub session: SessionId,
    /// When it was given.
    pub time: Timestamp,
    /// When it lapses. It lapses sooner if the policy's lifetime is shortened.
    pub expires: Timestamp,
    /// The withdrawals that apply to it. It counts only while there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn_by: Vec<u64>,
}

/// What a standing approval could cover, in the keys of an `approve`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Grant {
    /// These arguments, with exactly their values in the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub always: Vec<String>,
    /// These arguments, each up to a number.
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub up_to: Fields,
    /// These arguments, each within a folder.
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub under: Fields,
}

impl Grant {
    /// A command means something else in another folder, so it is granted with its own.
    pub(crate) fn in_place(mut self, policy: &Policy, call: &Call) -> Self {
        let is_new =
            |arg: &&str| !self.always.is_empty() && !self.always.iter().any(|own| own == arg);
        let places: Vec<_> = places(policy, call).filter(is_new).map(Into::into).collect();
        self.always.extend(places);
        self
    }
}

/// A number, or a text that is only one. A tool may read "80.000" as eighty thousand.
pub(crate) fn amount(value: &Value) -> Option<Decimal> {
    match value {
        Value::Number(number) => Some(Decimal::of(number)),
        Value::String(text) if text.rsplit_once('.').is_some_and(|(_, end)| end.len() == 3) => None,
        Value::String(text) => Decimal::parse(text),
        _ => None,
    }
}

impl StandingApproval {
    /// An approval that covers nothing yet.
    pub(crate) fn blank(
        id: String,
        (tenant, user): (&TenantId, &UserId),
        by: &UserId,
        time: Timestamp,
        lasts: Duration,
    ) -> Self {
        Self {
            id,
            tenant: tenant.clone(),
            user: user.clone(),
            tool: "".into(),
            args: Fields::new(),
            up_to: Fields::new(),
            under: Fields::new(),
            source: None,
            by: by.clone(),
            session: "".into(),
            time,
            expires: time.after(lasts),
            withdrawn_by: Vec::new(),
        }
    }

    /// The approval by which a person trusts a source, and what it derives from.
    #[doc(hidden)]
    pub fn trusting(
        policy: &Policy,
        event: &TrustSource,
        id: String,
        now: Timestamp,
    ) -> Result<(Self, Vec<Edge>)> {
        let TrustSource { source, user, tenant, by } = event;
        let by = by.as_ref().unwrap_or(user);
        source.check().and(user.check()).and(by.check())?;
        if by != user && !policy.is_curator(by) {
            refuse!(
                NotPermitted,
                "{} cannot trust a source for {}; only they or a curator can",
                quoted(by),
                quoted(user)
            );
        }
        let named = source
            .as_str()
            .split_once(':')
            .filter(|(scheme, name)| *scheme != "tool" && !name.is_empty() && !name.contains('*'));
        let Some((scheme, _)) = named else {
            refuse!(
                Malformed,
                "{} is not one sender; write it as in `email:bob@example.com`",
                quoted(source)
            );
        };
        let is_mail = matches!(scheme, "email" | "mail");
        let source =
            if is_mail { source.as_str().to_ascii_lowercase().into() } else { source.clone() };
        if policy.declared(&source) == Some(Authority::External) {
            refuse!(
                NotPermitted,
                "the policy's [sources] makes {} `external`, so nobody can trust it",
                quoted(&source)
            );
        }
        let heir = Node::Standing(id.clone());
        let edges = [Node::Source(source.clone()), Node::User(by.clone())]
            .map(|origin| Edge { origin, heir: heir.clone() });
        let blank = Self::blank(id, (tenant, user), by, now, policy.lifetimes.standing);
        Ok((Self { source: Some(source), ..blank }, edges.into()))
    }

    /// This approval, with what `grant` says of a call's arguments.
    pub(crate) fn granting(self, grant: &Grant, args: &Fields) -> Result<Self> {
        let Grant { always, up_to, under } = grant;
        if always.is_empty() && under.is_empty() {
            refuse!(NotPermitted, "`always` names at least one argument");
        }
        let pick = |name: &String| match args.get(name).filter(|value| !value.is_null()) {
            Some(value) => Ok((name.clone(), value.clone())),
            None => refuse!(
                NotFound,
                "`always` names {}, for which the call has no value",
                quoted(name)
            ),
        };
        if let Some((name, _)) = up_to.iter().find(|(_, most)| amount(most).is_none()) {
            refuse!(Malformed, "`up_to` needs a number for {}", quoted(name));
        }
        let is_folder = |folder: &Value| {
            folder
                .as_str()
                .map(Path::new)
                .is_some_and(|path| path.is_plain && !path.parts.is_empty())
        };
        if let Some((name, _)) = under.iter().find(|(_, folder)| !is_folder(folder)) {
            refuse!(
                Malformed,
                "`under` needs a folder for {}, below the root and without `..`",
                quoted(name)
            );
        }
        let exact =
            always.iter().filter(|name| !up_to.contains_key(*name) && !under.contains_key(*name));
        let args = exact.map(pick).collect::<Result<Fields>>()?;
        if args.is_empty() && under.is_empty() {
            refuse!(NotPermitted, "`up_to` needs a payee: name its argument in `always`");
        }
        Ok(Self { args, up_to: up_to.clone(), under: under.clone(), ..self })
    }

    /// Whether it gives this argument a value or a bound.
    pub(crate) fn covers(&self, arg: &str) -> bool {
        [&self.args, &self.up_to, &self.under].iter().any(|args| args.contains_key(arg))
    }

    /// Whether it differs from another at most in its exact values, its sums and its times.
    pub(crate) fn has_form_of(&self, other: &Self) -> bool {
        let has_keys = |own: &Fields, other: &Fields| {
            own.len() == other.len() && own.keys().all(|name| other.contains_key(name))
        };
        (&self.user, &self.tool, &self.source, &self.under)
            == (&other.user, &other.tool, &other.source, &other.under)
            && has_keys(&self.args, &other.args)
            && has_keys(&self.up_to, &other.up_to)
    }

    /// Whether a person would take another for the same grant. It needs no policy.
    #[doc(hidden)]
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let plain = |value: &Value| fold(&value.to_string()).replace(' ', "");
        self.has_form_of(other)
            && (self.args.iter())
                .all(|(name, value)| other.args.get(name).map(plain) == Some(plain(value)))
    }

    /// Whether it counts at `now`.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.withdrawn_by.is_empty() && now < self.expires
    }
}
