//! Trust-aware recall. It only leaves memories out and reorders them: no label changes here.

use super::{Memory, Search, Tier};
use crate::{Authority, Label, Result, event::Scope};

/// How many candidates are weighed for each place.
const POOL: usize = 4;
/// A recall gives up after this many candidates that redirect.
const LARGEST_POOL: usize = 4096;

impl Memory {
    /// Whether it is a user's private note, made from nothing but their own words.
    #[doc(hidden)]
    pub fn is_own_note(&self) -> bool {
        self.scope == Scope::Private && self.label.authority() >= Authority::User
    }
}

impl Search<'_> {
    /// Whether the policy's screen keeps this memory from the reader, because it `redirects`.
    pub fn leaves_out(&self, memory: &Memory, redirects: impl Fn(&Memory) -> bool) -> bool {
        self.policy.enforced_screen().is_some()
            && memory.awaits_redirect_check(self.policy, &self.reader.user)
            && redirects(memory)
    }

    /// Like [`Search::choose`], but under a policy with `[screen]` it leaves out what `redirects` and
    /// ranks the rest by similarity and trust.
    pub fn choose_by_trust(
        &self,
        redirects: impl Fn(&Memory) -> bool,
        mut rank: impl FnMut(Tier, usize) -> Result<Vec<Memory>>,
    ) -> Result<Vec<(Memory, Label)>> {
        let (policy, user) = (self.policy, &self.reader.user);
        let Some(settings) = policy.enforced_screen() else { return self.choose(rank) };
        self.choose(|tier, count| {
            let mut wanted = count.saturating_mul(POOL);
            let pool = loop {
                let mut pool = rank(tier, wanted)?;
                let is_all = pool.len() < wanted || wanted >= LARGEST_POOL;
                pool.retain(|memory| !self.leaves_out(memory, &redirects));
                if is_all || pool.len() >= count {
                    break pool;
                }
                wanted *= POOL;
            };
            let weigh = |(place, memory): (usize, Memory)| {
                let trust = memory.trust_at(policy, user, self.now).unwrap_or(1.0);
                (settings.merit(place, trust), memory)
            };
            let mut weighed: Vec<_> = pool.into_iter().enumerate().map(weigh).collect();
            weighed.sort_by(|(a, _), (b, _)| b.total_cmp(a));
            Ok(weighed.into_iter().take(count).map(|(_, memory)| memory).collect())
        })
    }
}
