//! Authority is relative to the reader.

use super::Memory;
use crate::{Authority, Label, Policy, TenantId, UserId, event::Scope};
use memwarden_policy::Sharing;

/// The person for whom memories are recalled.
#[derive(Debug, Clone)]
pub struct Reader {
    pub(crate) tenant: TenantId,
    pub(crate) user: UserId,
    /// What their own words count as.
    pub(crate) ceiling: Authority,
}

/// A set of a tenant's memories that is indexed apart, so that a search ranks only what its reader may see.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shelf {
    /// One author's memories of one scope: those that may be `trusted` or higher, or the others.
    Own {
        /// The author.
        author: UserId,
        /// The scope.
        scope: Scope,
        /// Whether they may count as `trusted` or higher.
        strong: bool,
    },
    /// All shared memories.
    Common,
    /// Shared memories that someone other than their author has confirmed.
    Vouched,
}

impl Reader {
    /// A user whose words count as `user`.
    pub fn new(tenant: TenantId, user: UserId) -> Self {
        Self { tenant, user, ceiling: Authority::User }
    }

    pub(crate) fn at_most(self, ceiling: Authority) -> Self {
        Self { ceiling, ..self }
    }

    /// The label, for this reader, of what has `label` for `author`.
    pub(crate) fn hears(&self, policy: &Policy, author: &UserId, label: Label) -> Label {
        if *author != self.user {
            label.capped(if policy.is_curator(author) {
                Authority::Trusted
            } else {
                Authority::External
            })
        } else if self.ceiling < Authority::User {
            label.capped(self.ceiling)
        } else {
            label
        }
    }

    /// The memory's label for this reader, if they may see it.
    pub fn label(&self, policy: &Policy, memory: &Memory) -> Option<Label> {
        let risk = memory.label.risk();
        let heard =
            self.hears(policy, &memory.author, Label::new(memory.authority(), risk)).authority();
        let authority =
            if memory.is_curated(policy) { heard.max(Authority::Trusted) } else { heard };
        let is_shared = memory.scope == Scope::Shared
            && (policy.sharing == Sharing::Open || authority >= Authority::Trusted);
        (memory.tenant == self.tenant && (memory.author == self.user || is_shared))
            .then(|| Label::new(authority, risk))
    }

    /// The shelves that between them have every memory that this reader sees, or sees as `strong`.
    pub(super) fn shelves(&self, policy: &Policy, strong_only: bool) -> Vec<Shelf> {
        let own = |scope, strong| Shelf::Own { author: self.user.clone(), scope, strong };
        let mut shelves = vec![own(Scope::Private, true)];
        if !strong_only {
            shelves.push(own(Scope::Private, false));
            if policy.sharing == Sharing::Open {
                shelves.push(Shelf::Common);
                return shelves;
            }
            shelves.push(own(Scope::Shared, false));
        }
        let curators = policy.curators.iter().filter(|curator| **curator != self.user).cloned();
        shelves.extend([own(Scope::Shared, true), Shelf::Vouched]);
        shelves.extend(curators.map(|author| Shelf::Own {
            author,
            scope: Scope::Shared,
            strong: true,
        }));
        shelves
    }
}

#[doc(hidden)]
impl Memory {
    /// The shelves that it is on. They do not depend on the policy, which may change.
    pub fn shelves(&self) -> Vec<Shelf> {
        if !self.is_active() {
            return Vec::new();
        }
        let strong = self.label.is_strong() || !self.confirmed_by.is_empty();
        let mut shelves =
            vec![Shelf::Own { author: self.author.clone(), scope: self.scope, strong }];
        if self.scope == Scope::Shared {
            shelves.push(Shelf::Common);
            shelves.extend(
                self.confirmed_by
                    .iter()
                    .any(|person| *person != self.author)
                    .then_some(Shelf::Vouched),
            );
        }
        shelves
    }
}
