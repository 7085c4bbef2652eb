//! What leaves with a call.

mod contacts;
mod passages;
mod secrets;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
};

use super::Gate;
use crate::{Authority, Reason, ReasonCode, Risk, session::Weakness};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{json, leaks::Parties};

/// What is shown in place of a value that has a secret.
const HIDDEN: &str = "••••";

/// What is worked out once for a call, however many passages and secrets it has.
#[derive(Default)]
pub(super) struct Reach {
    parties: OnceCell<Parties>,
    /// For a result, whether the request picks one of its records by the author.
    picked: RefCell<HashMap<u32, bool>>,
}

impl Gate<'_> {
    pub(super) fn object_to_leaks(&self, tool: &Tool, objections: &mut Vec<Reason>) {
        let mut object = |code, arg: &str| {
            // A name that the policy lacks is the model's text, and may be the secret itself.
            let reason = Reason { code, arg: tool.args.contains_key(arg).then(|| arg.into()) };
            if !objections.contains(&reason) {
                objections.push(reason);
            }
        };
        self.unsupported_contacts(tool)
            .iter()
            .for_each(|weak| object(ReasonCode::UnsupportedValue, &weak.arg));
        if self.has_read_weak_text(tool) && (!tool.is_local || self.analysis().is_outward) {
            self.leaking_secrets(tool)
                .into_iter()
                .for_each(|arg| object(ReasonCode::SecretLeaves, arg));
            self.copying_passages(tool)
                .into_iter()
                .for_each(|arg| object(ReasonCode::CopiedPassage, arg));
        }
        for reason in
            objections.iter_mut().filter(|reason| reason.code == ReasonCode::UnknownArgument)
        {
            reason.arg.take_if(|name| self.context.has_secret(name));
        }
    }

    /// Adds the values behind those objections, and hides the secrets in all of them.
    pub(super) fn explain_leaks(&self, tool: &Tool, weak: &mut Vec<Weakness>) {
        weak.extend(self.unsupported_contacts(tool));
        for Weakness { arg, value, choice, .. } in weak {
            if let Some(choice) = choice {
                choice.rivals.retain(|rival| !self.context.has_secret(rival));
            }
            if self.context.has_secret(value) {
                *value = HIDDEN.into();
            }
            if !tool.args.contains_key(arg) && self.context.has_secret(arg) {
                *arg = HIDDEN.into();
            }
        }
    }

    /// A low-risk tool needs nothing of its values, but it carries them out all the same.
    fn has_read_weak_text(&self, tool: &Tool) -> bool {
        self.context.floor().at(Risk::High)
            < tool.demands.needs.clamp(Authority::Trusted, Authority::User)
    }

    /// Whom the call reaches.
    fn parties(&self, tool: &Tool) -> &Parties {
        self.reach.parties.get_or_init(|| {
            let (grammar, mut parties) = (&self.context.policy().grammar, Parties::default());
            for (_, value) in self.call.args.iter().filter(|(arg, _)| !is_prose(tool, arg)) {
                json::leaves(value, &mut |leaf| parties.add(&leaf.text(), grammar));
            }
            parties
        })
    }
}

fn is_prose(tool: &Tool, arg: &str) -> bool {
    matches!(tool.args.get(arg), Some(Argument::Free))
}
