//! `unknown_argument`, `unsupported_value` and `nothing_checked`.
//!
//! Once a session has read something too weak for a tool, the model may be an attacker's. Then each
//! value must be found in evidence that is strong enough, and there must be a value to find.

use std::borrow::Cow;

use super::{Gate, choice::Choices};
use crate::{
    Authority, Reason, ReasonCode, Risk,
    session::{Counting, Sought, Weakness},
};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    Needle,
    json::{self, Leaf},
    kinds::{Kind, display_name},
};

/// A value of the call, and the support that it needs.
pub(super) struct Claim<'a> {
    pub arg: &'a str,
    pub spelling: Cow<'a, str>,
    pub needle: Needle,
    pub needs: Authority,
}

pub(super) fn weakness((claim, support): (Claim<'_>, Authority)) -> Weakness {
    Weakness {
        arg: claim.arg.into(),
        value: claim.spelling.into(),
        support: Some((support, claim.needs)),
        sought: Sought(claim.needle),
        choice: None,
    }
}

impl<'a> Gate<'a> {
    pub(super) fn object_to_arguments(
        &self,
        tool: &Tool,
        choices: &Choices<'_>,
        objections: &mut Vec<Reason>,
    ) {
        let mut has_checked_value = false;
        for (name, value) in self.call.args.iter() {
            match tool.args.get(name) {
                None if self.is_given(name) => {}
                None => objections
                    .push(Reason { code: ReasonCode::UnknownArgument, arg: Some(name.clone()) }),
                Some(Argument::Free | Argument::Sql(_)) => {}
                Some(Argument::Acts(_)) => has_checked_value = true,
                Some(Argument::Checked(checks)) => {
                    json::leaves(value, &mut |leaf| {
                        has_checked_value |= !checks.is_structure(leaf)
                    });
                }
            }
        }
        let mut unsupported = self.unsupported(self.claims(tool), tool.risk, Counting::All);
        unsupported.dedup_by_key(|(claim, _)| claim.arg);
        let reason = |(claim, _): &(Claim<'_>, _)| Reason {
            code: ReasonCode::UnsupportedValue,
            arg: Some(claim.arg.into()),
        };
        objections.extend(unsupported.iter().map(reason));
        let has_value = self.has_own_value(tool, choices).unwrap_or(has_checked_value);
        if !has_value && tool.about.is_none() && !self.is_undoable && !self.is_wholly_given() {
            objections.push(ReasonCode::NothingChecked.into());
        }
        // Leaving an argument out must not be a way around its check.
        for name in &tool.required {
            let mut has_value = false;
            if let Some(value) = self.call.args.get(name) {
                json::leaves(value, &mut |leaf| has_value |= !matches!(leaf, json::Leaf::Key(_)));
            }
            if !has_value {
                objections
                    .push(Reason { code: ReasonCode::NothingChecked, arg: Some(name.clone()) });
            }
        }
    }

    pub(super) fn weak_values(&self, tool: &Tool) -> impl Iterator<Item = Weakness> {
        self.unsupported(self.claims(tool), tool.risk, Counting::All).into_iter().map(weakness)
    }

    /// The values that need more than the floor gives them, argument by argument.
    fn claims(&self, tool: &Tool) -> Vec<Claim<'a>> {
        let grammar = &self.context.policy().grammar;
        let floor = self.context.floor().at(tool.risk);
        let mut claims = Vec::new();
        for (arg, value) in self.call.args.iter() {
            if self.is_granted(arg) {
                continue;
            }
            match tool.args.get(arg) {
                Some(Argument::Checked(checks)) => {
                    let needs = checks.needs.unwrap_or(tool.demands.needs);
                    for one in self.unpassed(arg).filter(|_| needs > floor) {
                        claims.push(Claim {
                            arg,
                            spelling: one.leaf.text(),
                            needle: one.needle.clone(),
                            needs,
                        });
                        // A name reaches the tool as the address does, and no name has digits.
                        if let (Some(Kind::Email), Leaf::Text(text)) = (one.kind, one.leaf) {
                            claims.extend(display_name(text).map(|word| {
                                let needle = match word.contains(char::is_numeric) {
                                    true => Needle::Never,
                                    false => Needle::of(Leaf::Text(word), grammar),
                                };
                                Claim {
                                    arg,
                                    spelling: word.into(),
                                    needle,
                                    needs: needs.min(Authority::Trusted),
                                }
                            }));
                        }
                    }
                }
                Some(Argument::Free | Argument::Sql(_)) => self.texts(arg, value, |text| {
                    let entities = grammar.entities(text);
                    let counts = |entity: &&_| super::payloads::needs_support(tool, arg, entity);
                    claims.extend(entities.iter().filter(counts).map(|entity| Claim {
                        arg,
                        spelling: entity.spelling(text).to_owned().into(),
                        needle: Needle::Key(entity.index_key()),
                        needs: tool.demands.needs,
                    }));
                }),
                Some(Argument::Acts(_)) | None => {}
            }
        }
        claims
    }

    /// The claims that lack support for a call of this risk, with the support that each has.
    pub(super) fn unsupported(
        &self,
        claims: Vec<Claim<'a>>,
        risk: Risk,
        counting: Counting,
    ) -> Vec<(Claim<'a>, Authority)> {
        let Some(enough) = claims.iter().map(|claim| claim.needs).max() else { return Vec::new() };
        let needles = Needle::set(claims.iter().map(|claim| &claim.needle));
        let support = self.context.support(&needles, risk, enough, counting);
        let short = |claim: Claim<'a>| {
            let found =
                needles.binary_search(&claim.needle).ok().and_then(|number| support.get(number));
            let support = found.copied().unwrap_or(Authority::External);
            (support < claim.needs).then_some((claim, support))
        };
        claims.into_iter().filter_map(short).collect()
    }
}
