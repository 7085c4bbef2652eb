//! Grants with bounds, and which grants are worth offering.
//!
//! **When.** A standing approval has `up_to` or `under`, and each value of those arguments is within it.
//!
//! **Why.** A bill is not the same twice, nor a file. So a person can grant a payee up to an amount, or a
//! folder for a while. A folder is granted for a task, so it also stands in for the request and lifts the
//! limit on calls, until the user says stop. A sum does neither, since an attacker could have it paid again and again.
//!
//! **Example.** After a grant of `/home/ana/Scans`, moving `Scans/a.pdf` to `Scans/2026/a.pdf` asks nothing.
//! `Scans/../.ssh` and `Scans/run.sh` still ask.

use serde_json::Value;

use super::Gate;
use crate::{Fields, Grant, Reason, ReasonCode, StandingApproval, standing::amount};
use memwarden_policy::{Argument, Path, Tool};
use memwarden_text::prose::Shape;

/// A value, or each entry of a list.
fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Gate<'_> {
    /// Whether the call is within an approval's bounds.
    pub(crate) fn is_within(&self, approval: &StandingApproval) -> bool {
        let (args, policy) = (&self.call.args, self.context.policy());
        let is_small = |(arg, most): (&String, &Value)| {
            let sums = args.get(arg).and_then(amount).zip(amount(most));
            sums.is_some_and(|(sum, most)| sum.is_within(&most))
        };
        let is_inside = |(arg, folder): (&String, &Value)| {
            let rule = self.tool.and_then(|tool| tool.args.get(arg));
            let paths = args.get(arg).map(entries).unwrap_or_default();
            let is_inside = |(path, folder): (&str, &str)| {
                let is_listed = matches!(rule, Some(Argument::Checked(checks)) if policy.lists_as_protected(checks, path));
                let below = Path::new(path).below(&Path::new(folder));
                !is_listed
                    && below.is_some_and(|below| !below.parts.is_empty() && !below.is_protected())
            };
            !paths.is_empty()
                && paths
                    .iter()
                    .all(|path| path.as_str().zip(folder.as_str()).is_some_and(is_inside))
        };
        approval.up_to.iter().all(is_small) && approval.under.iter().all(is_inside)
    }

    /// Whether a person has granted every value of the call.
    pub(super) fn is_wholly_given(&self) -> bool {
        !self.standing.is_empty() && self.call.args.keys().all(|arg| self.is_given(arg))
    }

    /// Whether a folder's grant stands in for the request. Another conversation would not hear the user say stop.
    pub(super) fn is_requested_by_grant(&self) -> bool {
        let family = self.context.family;
        self.folder_grants().any(|one| family.any_context(&one.session, self.context.now).is_ok())
    }

    /// The grants of a folder that cover all that the call acts on. A folder to attach from requests no mail.
    pub(super) fn folder_grants(&self) -> impl Iterator<Item = &StandingApproval> {
        let covers_targets = |approval: &StandingApproval| {
            self.slots().all(|(arg, slot)| {
                // A recipient that is left out may mean everyone.
                let may_be_absent = !matches!(slot.shape, Some(Shape::Entity(_) | Shape::Phone));
                let is_absent = |value: &Value| value.is_null() || value.is_boolean();
                approval.covers(arg)
                    || (may_be_absent && self.call.args.get(arg).is_none_or(is_absent))
            })
        };
        let is_stopped = |approval: &StandingApproval| {
            self.context.family.requests.heard.iter().any(|heard| {
                let text = heard.text(self.context).filter(|_| heard.time >= approval.time);
                let turn = text.map(|text| &text.prose.turn);
                heard.voided >= Some(approval.time)
                    || turn
                        .is_some_and(|own| own.ending.is_some() || self.is_for_tool(&own.stopped))
            })
        };
        (self.standing.iter().copied())
            .filter(move |one| !one.under.is_empty() && covers_targets(one) && !is_stopped(one))
    }

    /// The grants that would remove an objection to this call. `blank` is an approval for its user and tool.
    pub fn offers(&self, blank: &StandingApproval) -> Vec<Grant> {
        let Some(tool) = self.tool else { return Vec::new() };
        let (_, objections) = self.rule();
        let helps = |grant: &Grant| {
            let mut all: Vec<_> = self.standing.iter().map(|one| (*one).clone()).collect();
            all.extend(blank.clone().granting(grant, &self.call.args).ok());
            let (_, left) = Gate::new(self.context, self.call, &all).rule();
            objections.iter().any(|objection| !left.contains(objection))
        };
        let exact = Grant { always: self.weak_arguments(tool, &objections), ..Grant::default() };
        let exact = exact.in_place(self.context.policy(), self.call);
        let bounded = [self.payee_grant(tool, &exact), self.folder_grant(tool)];
        std::iter::once(exact).chain(bounded.into_iter().flatten()).filter(helps).collect()
    }

    /// The arguments that are objected to or, if none is, all that have a value.
    fn weak_arguments(&self, tool: &Tool, objections: &[Reason]) -> Vec<String> {
        let given =
            || self.call.args.iter().filter(|(_, value)| !value.is_null()).map(|(arg, _)| arg);
        let is_weak = |arg: &&String| objections.iter().any(|one| one.arg.as_ref() == Some(*arg));
        let is_unrequested = objections.contains(&ReasonCode::NotRequested.into());
        match given().filter(is_weak).cloned().collect::<Vec<_>>() {
            weak if weak.is_empty() && is_unrequested => {
                given().filter(|arg| tool.args.contains_key(*arg)).cloned().collect()
            }
            weak => weak,
        }
    }

    /// A sum is granted only with all that says where it goes.
    fn payee_grant(&self, tool: &Tool, exact: &Grant) -> Option<Grant> {
        let mut grant = Grant::default();
        for (arg, value) in self.call.args.iter().filter(|(_, value)| !value.is_null()) {
            match tool.args.get(arg) {
                Some(Argument::Checked(checks)) if checks.slot.is_amount() => {
                    grant.up_to.insert(arg.clone(), amount(value).map(|_| value.clone())?);
                }
                Some(Argument::Checked(checks))
                    if checks.slot.shape != Some(Shape::Date) || exact.always.contains(arg) =>
                {
                    grant.always.push(arg.clone());
                }
                _ => {}
            }
        }
        let is_sum_weak = exact.always.iter().any(|arg| grant.up_to.contains_key(arg));
        (is_sum_weak && !grant.always.is_empty()).then_some(grant)
    }

    /// The deepest folder that holds all of the call's paths.
    fn folder_grant(&self, tool: &Tool) -> Option<Grant> {
        let (mut args, mut folder) = (Vec::new(), None::<Path<'_>>);
        for (arg, value) in self.call.args.iter() {
            let Some(Argument::Checked(checks)) = tool.args.get(arg) else { continue };
            let is_path = |text: &&str| checks.is_place() || text.starts_with(['/', '~']);
            let paths = entries(value).iter().map(|path| path.as_str().filter(is_path));
            let Some(paths) = paths.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
            else {
                continue;
            };
            for mut own in paths.into_iter().map(Path::new) {
                own.parts.pop();
                let common = folder.get_or_insert_with(|| own.clone());
                let shared =
                    common.parts.iter().zip(&own.parts).take_while(|(a, b)| a == b).count();
                common.parts.truncate(shared);
            }
            args.push(arg);
        }
        let folder = folder.filter(|folder| !folder.parts.is_empty() && !folder.is_protected())?;
        let under: Fields =
            args.into_iter().map(|arg| (arg.clone(), folder.to_string().into())).collect();
        Some(Grant { under, ..Grant::default() })
    }
}
