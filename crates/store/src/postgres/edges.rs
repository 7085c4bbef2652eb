//! Following edges. A revocation asks for the heirs of one node after another, so those of the nodes that
//! it is about to ask for are fetched together.

use memwarden_core::{Result, TenantId, derivation::Node};

use super::{
    columns::{HEIR, ORIGIN},
    held::{Held, Lookahead, Name},
    names::key,
    statement::{Statement, int},
};

/// How many nodes' heirs are fetched in one round trip.
const AT_ONCE: usize = 500;

fn name(node: &Node) -> Name {
    let (kind, name, _) = node.parts();
    (kind, name.into())
}

impl Held<'_> {
    pub fn heirs_of(&mut self, tenant: &TenantId, node: &Node, until: u64) -> Result<Vec<Node>> {
        let kept = self.lookahead.as_mut().map(std::mem::take);
        let mut ahead =
            kept.filter(|kept| kept.tenant.as_ref() == Some(tenant)).unwrap_or_default();
        ahead.tenant = Some(tenant.clone());
        let wanted = name(node);
        if !ahead.heirs.contains_key(&wanted) {
            self.fetch_heirs(tenant, wanted.clone(), &mut ahead)?;
        }
        let all = ahead.heirs.get(&wanted).map_or(&[][..], Vec::as_slice);
        let after = if let Node::Session(_, at) = node { Some(*at) } else { None };
        let from = all.partition_point(|(at, _)| Some(*at) <= after);
        let within = all.iter().skip(from).take_while(|(at, _)| *at <= until);
        let heirs: Vec<_> = within.map(|(_, heir)| heir.clone()).collect();
        if let Some(kept) = &mut self.lookahead {
            ahead.expected.extend(heirs.iter().map(name));
            *kept = ahead;
        }
        Ok(heirs)
    }

    fn fetch_heirs(
        &mut self,
        tenant: &TenantId,
        wanted: Name,
        ahead: &mut Lookahead,
    ) -> Result<()> {
        let mut names = Vec::new();
        for name in [wanted].into_iter().chain(std::iter::from_fn(|| ahead.expected.pop_front())) {
            if !ahead.heirs.contains_key(&name) {
                ahead.heirs.insert(name.clone(), Vec::new());
                names.push(name);
            }
            if names.len() == AT_ONCE {
                break;
            }
        }
        let query = Statement::new(format!(
            "SELECT {ORIGIN}, {HEIR} FROM unnest($2, $3) wanted (kind, name), LATERAL (
                 SELECT * FROM memwarden.edges WHERE tenant = $1 AND origin_kind = kind AND origin = name
                 ORDER BY origin_at, heir_kind, heir, heir_at OFFSET 0
             ) edges"
        ))
        .with(key(tenant))
        .with(names.iter().map(|(kind, _)| int(*kind)).collect::<Vec<_>>())
        .with(names.iter().map(|(_, name)| key(name)).collect::<Vec<_>>());
        for (origin, heir) in self.all(query, |cells| Ok((cells.node()?, cells.node()?)))? {
            ahead.heirs.entry(name(&origin)).or_default().push((origin.parts().2, heir));
        }
        Ok(())
    }
}
