//! Where each chain ends. A copy kept elsewhere exposes a log that has been cut short or rolled back.

use std::collections::BTreeMap;

use memwarden_store::{RecordFilter, Seal};
use serde::{Deserialize, Serialize};

use crate::{
    Result, TenantId, Timestamp, Warden,
    state::{ChainEnd, Reading, Sealable, Sealer, kind},
};

/// A tenant and a root session, which is empty for the tenant's own chain.
pub(super) type Chain = (String, String);

/// The end of every audit chain at one instant, signed with the store's key. Keep its JSON away from the store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuditHeads {
    time: Timestamp,
    pub(super) chains: Vec<ChainHead>,
    #[serde(with = "hex")]
    signature: Seal,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChainHead {
    pub tenant: String,
    pub chain: String,
    pub seq: u64,
    #[serde(with = "hex")]
    pub hash: Seal,
}

impl Sealable for AuditHeads {
    fn fields(&self, to: &mut Sealer) {
        to.text("heads").number(self.time.millis());
        for head in &self.chains {
            to.text(&head.tenant).text(&head.chain).number(head.seq).raw(&head.hash);
        }
    }

    fn seal(&self) -> &Seal {
        &self.signature
    }
}

impl Reading<'_> {
    /// Where the store says that each chain ends; `None` where that row has been altered.
    pub(super) fn chain_ends(
        &mut self,
        tenant: Option<&TenantId>,
    ) -> Result<BTreeMap<Chain, Option<ChainEnd>>> {
        let filter = RecordFilter {
            kind: kind::CHAIN,
            tenant: tenant.map(TenantId::as_str),
            ..RecordFilter::default()
        };
        let rows = self.db.records(&filter)?;
        let mut ends: BTreeMap<_, _> = rows
            .iter()
            .map(|row| ((row.key.tenant.to_string(), String::new()), self.keys.open_record(row)))
            .collect();
        self.each_head(tenant, |read, head| {
            let end = read
                .keys
                .holds(&head)
                .then_some(ChainEnd { seq: head.audit_seq, hash: head.audit_hash });
            ends.insert((head.tenant.to_string(), head.root.to_string()), end);
            Ok(())
        })?;
        Ok(ends)
    }
}

impl Warden {
    /// Signs the end of every audit chain, or of one tenant's.
    pub fn audit_heads(&self, tenant: Option<&TenantId>) -> Result<AuditHeads> {
        let ends = self.reading(|read| read.chain_ends(tenant))?;
        let head = |((tenant, chain), end): (Chain, Option<ChainEnd>)| {
            end.map(|end| ChainHead { tenant, chain, seq: end.seq, hash: end.hash })
        };
        let heads = AuditHeads {
            time: self.now(),
            chains: ends.into_iter().filter_map(head).collect(),
            signature: Seal::default(),
        };
        Ok(AuditHeads { signature: self.0.keys.seal(&heads), ..heads })
    }
}
