//! The label: an authority, and the risk that it holds for.

use serde::{Deserialize, Serialize};

use crate::{Authority, Risk};

/// An authority, and the riskiest call that it holds for. A label can only be joined or capped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    authority: Authority,
    risk: Risk,
}

impl Label {
    pub(crate) fn new(authority: Authority, risk: Risk) -> Self {
        Self { authority, risk }
    }

    pub(crate) fn of(authority: Authority) -> Self {
        Self::new(authority, Risk::High)
    }

    /// The authority, for calls up to [`Label::risk`].
    pub fn authority(self) -> Authority {
        self.authority
    }

    /// The riskiest call that this label may support.
    pub fn risk(self) -> Risk {
        self.risk
    }

    /// What the label is worth to a call of this risk.
    pub fn at(self, risk: Risk) -> Authority {
        if risk > self.risk { Authority::External } else { self.authority }
    }

    /// The label of something made from both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self::new(self.authority.min(other.authority), self.risk.min(other.risk))
    }

    /// This label with no more than `authority`.
    #[must_use]
    pub fn capped(self, authority: Authority) -> Self {
        self.join(Self::of(authority))
    }

    /// This label for no call riskier than `risk`.
    #[must_use]
    pub fn limited(self, risk: Risk) -> Self {
        Self::new(self.authority, self.risk.min(risk))
    }

    /// Whether it can support anything that the lowest floor does not.
    pub(crate) fn is_strong(self) -> bool {
        self.authority > Authority::External
    }
}
