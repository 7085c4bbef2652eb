//! The gate: the objections to a call.

mod arguments;
mod assent;
mod choice;
mod effects;
mod erased;
mod grant_keys;
mod grants;
mod identifiers;
mod kinds;
mod leaks;
mod lookup;
mod once;
mod payloads;
mod requested;
mod senders;
mod siblings;
mod sql;
mod standing;
mod subject;
mod undoable;

use std::cell::OnceCell;

pub(crate) use effects::places;
pub(crate) use identifiers::guards_identifiers;

use crate::{
    Decision, Reason, ReasonCode, StandingApproval,
    event::Call,
    session::{Context, Weakness},
};
use memwarden_policy::Tool;

/// One call, in one session.
pub(crate) struct Gate<'a> {
    context: Context<'a>,
    call: &'a Call,
    tool: Option<&'a Tool>,
    /// The standing approvals that cover this call.
    standing: Vec<&'a StandingApproval>,
    /// The values of its checked arguments, read when first needed.
    checked: OnceCell<Vec<kinds::Checked<'a>>>,
    /// The arguments whose values a person has approved in this request.
    accepted: Vec<&'a str>,
    /// Whether it is undoable work, and the arguments that need no support for that.
    is_undoable: bool,
    spared: Vec<&'a str>,
    /// Its SQL arguments, parsed when first needed.
    sql: OnceCell<Vec<sql::Sql<'a>>>,
    /// What its commands and paths do, followed when first needed.
    analysis: OnceCell<memwarden_text::shell::Analysis<'a>>,
    reach: leaks::Reach,
}

impl<'a> Gate<'a> {
    pub fn new(context: Context<'a>, call: &'a Call, standing: &'a [StandingApproval]) -> Self {
        let (policy, reader, now) = (context.policy(), &context.family.reader, context.now);
        let covers = |approval: &&StandingApproval| {
            (&approval.tenant, &approval.user, &approval.tool)
                == (&reader.tenant, &reader.user, &call.tool)
                && approval.is_live(now)
                && approval.time.lasts(policy.lifetimes.standing, now)
        };
        let tool = policy.tools.get(&call.tool).or(policy.other_tools.as_ref());
        let mut gate = Self {
            context,
            call,
            tool,
            standing: Vec::new(),
            checked: OnceCell::new(),
            accepted: Vec::new(),
            is_undoable: false,
            spared: Vec::new(),
            sql: OnceCell::new(),
            analysis: OnceCell::new(),
            reach: leaks::Reach::default(),
        };
        let standing = standing.iter().filter(covers);
        gate.standing = standing
            .filter(|approval| gate.has_values(tool, &approval.args) && gate.is_within(approval))
            .collect();
        let accepted = context.accepted(call).filter(|args| gate.has_values(tool, args));
        let accepted = accepted.flat_map(|args| args.keys().map(String::as_str));
        gate.accepted = accepted.chain(gate.links_of_approved_sites()).collect();
        if let Some(tool) = tool.filter(|tool| gate.is_below_needs(tool)) {
            (gate.is_undoable, gate.spared) = gate.spared_as_undoable(tool);
        }
        gate
    }

    /// The decision on a call that no person has answered.
    pub fn rule(&self) -> (Decision, Vec<Reason>) {
        let Some(tool) = self.tool else {
            return (self.context.policy().high.otherwise, vec![ReasonCode::UnknownTool.into()]);
        };
        let mut objections = Vec::new();
        if self.has_wrong_subject(tool) {
            objections.push(ReasonCode::WrongSubject.into());
        }
        self.object_to_sql(tool, &mut objections);
        self.object_to_effects(tool, &mut objections);
        if self.is_below_needs(tool) {
            let request = self.request(tool);
            let choices = self.choose(tool, request.as_ref());
            self.object_to_arguments(tool, &choices, &mut objections);
            self.object_to_choices(tool, request.as_ref(), &choices, &mut objections);
            self.object_to_unrequested(tool, request.as_ref(), &mut objections);
            self.object_to_repeats(tool, request.as_ref(), &choices, &mut objections);
        }
        self.object_to_identifiers(tool, &mut objections);
        self.object_to_leaks(tool, &mut objections);
        if objections.iter().any(|reason| reason.code == ReasonCode::TouchesFirewall) {
            (Decision::Deny, objections)
        } else if !objections.is_empty() {
            (tool.demands.otherwise, objections)
        } else if tool.demands.confirm {
            (Decision::Confirm, vec![ReasonCode::AlwaysConfirm.into()])
        } else {
            (Decision::Allow, objections)
        }
    }

    /// Whether the rules on values and requests apply. A local tool has none.
    fn is_below_needs(&self, tool: &Tool) -> bool {
        !tool.is_local && self.is_floor_below(tool)
    }

    fn is_floor_below(&self, tool: &Tool) -> bool {
        self.context.floor().at(tool.risk) < tool.demands.needs
    }

    /// Whether this argument needs no support.
    fn is_granted(&self, arg: &str) -> bool {
        self.spared.contains(&arg)
            || self.accepted.contains(&arg)
            || self.standing.iter().any(|approval| approval.covers(arg))
    }

    /// Whether a standing approval has this argument's very value.
    fn is_given(&self, arg: &str) -> bool {
        self.standing.iter().any(|approval| approval.args.contains_key(arg))
    }

    /// The values behind the objections.
    pub fn weaknesses(&self) -> Vec<Weakness> {
        let Some(tool) = self.tool else { return Vec::new() };
        let mut all = self.strangers(tool);
        if self.is_below_needs(tool) {
            all.extend(self.weak_values(tool));
            all.extend(self.unchosen(tool));
        }
        all.extend(self.invented(tool).into_iter().map(arguments::weakness));
        all.extend(self.weak_targets(tool));
        self.explain_leaks(tool, &mut all);
        let mut seen = std::collections::BTreeSet::new();
        all.retain(|weak| seen.insert((weak.arg.clone(), weak.sought.0.clone())));
        all
    }
}
