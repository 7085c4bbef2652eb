//! Reading what sessions did, so that their calls can be decided again under another policy.

use memwarden_core::session::Entry;

use crate::{Result, TenantId, Timestamp, Warden, state::fill_in};

impl Warden {
    /// Gives `visit` the journal of each root session that has an entry from `since` on.
    #[doc(hidden)]
    pub fn journals(
        &self,
        tenant: Option<&TenantId>,
        since: Timestamp,
        mut visit: impl FnMut(Vec<Entry>),
    ) -> Result<()> {
        self.reading(|read| {
            read.each_head(tenant, |read, head| {
                let (head, mut entries) = (read.head(&head.root)?, Vec::new());
                if head.retired || read.entry(&head, head.entries.saturating_sub(1))?.time < since {
                    return Ok(());
                }
                read.each_entry(&head, 0, |read, _, mut entry| {
                    fill_in(read, &head, &mut entry)?;
                    entries.push(entry);
                    Ok(())
                })?;
                visit(entries);
                Ok(())
            })
        })
    }
}
