//! Which standing approvals cover a call.
//!
//! **When.** The call has the approved values in each approved argument.
//!
//! **Why.** A person approves a payee, not a spelling. So values are compared as evidence supports them,
//! and a list of addresses or accounts is the same in any order.
//!
//! **Example.** An approval of `DE89370400440532013000` covers `DE89 3704 0044 0532 0130 00`.

use serde_json::Value;

use super::Gate;
use crate::Fields;
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    Needle,
    json::{self, Leaf},
    kinds::{Kind, display_name},
};

impl Gate<'_> {
    /// Whether the call has these arguments, with the same values.
    pub(super) fn has_values(&self, tool: Option<&Tool>, args: &Fields) -> bool {
        args.iter().all(|(name, value)| {
            let rule = tool.and_then(|tool| tool.args.get(name));
            self.call.args.get(name).is_some_and(|given| {
                json::same(given, value)
                    || rule
                        .and_then(|rule| {
                            self.identities(rule, given).zip(self.identities(rule, value))
                        })
                        .is_some_and(|(given, value)| given == value)
            })
        })
    }

    /// Whether the call reaches a party who has a standing approval, and whom no recent message has.
    pub(super) fn has_unnamed_grantee(&self) -> bool {
        let heard = self.context.family.requests.heard.iter();
        let texts = heard.filter_map(|one| one.text(self.context));
        let mut granted =
            self.checked().iter().filter(|one| one.needle.is_entity() && self.is_given(one.arg));
        granted
            .any(|one| texts.clone().all(|text| text.prose.find(text.text, &one.needle).is_empty()))
    }

    /// What a value or a list of them stands for, if each is an entity or has a kind. Other text is
    /// only ever itself, since a tool may tell `Anna` from `anna`.
    fn identities(&self, rule: &Argument, value: &Value) -> Option<Vec<Needle>> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        (!items.iter().any(|item| item.is_array() || item.is_object())).then_some(())?;
        let mut all = Vec::new();
        self.values(rule, value, &mut |leaf| {
            let has_name = matches!((rule.kind(), leaf), (Some(Kind::Email), Leaf::Text(text)) if display_name(text).next().is_some());
            all.push(self.needle(rule, leaf).identity().filter(|_| !has_name));
        });
        let mut all: Vec<_> = all.into_iter().collect::<Option<_>>()?;
        // The order of two paths or days may say which is which.
        if all.iter().all(Needle::is_entity) {
            all.sort_unstable();
        }
        Some(all)
    }
}
