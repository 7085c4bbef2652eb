//! Recording a call's verdict, and a person's answer to it.

use std::sync::Arc;

use super::Applying;
use crate::{
    Decision, EventId, Reason, ReasonCode,
    session::{
        CallState, OpenQuestion, Request, SeenKind, answers::Accepted, erasure::any_call_of,
    },
};
use memwarden_policy::Tool;
use memwarden_text::{Haystack, kinds::Setting};

impl Applying<'_> {
    pub(super) fn decide(
        &mut self,
        id: &EventId,
        request: &Request,
        decision: Decision,
        reasons: &[Reason],
        lookup: bool,
    ) -> Option<()> {
        let (time, digest, lifetime) =
            (self.time, request.digest(), self.family.policy.lifetimes.approval);
        let approved = reasons.iter().any(|reason| reason.code == ReasonCode::Approved);
        let session = self.session()?;
        session.questions.retain(|question| {
            let is_settled = decision == Decision::Allow && question.request == *request;
            question.call != *id && time < question.expires && !is_settled
        });
        session.approvals.retain(|(_, given)| given.lasts(lifetime, time));
        if approved
            && let Some(used) = session.approvals.iter().position(|(covered, _)| *covered == digest)
        {
            session.approvals.remove(used);
        }
        let call = (session.id.clone(), id.clone());
        let allowed = (decision == Decision::Allow).then_some((time, approved));
        let held = allowed.is_none().then(|| (decision, reasons.to_vec()));
        let mut state = CallState {
            tool: None,
            allowed,
            held,
            started: None,
            lookup: None,
            sources: Vec::new(),
            result: None,
        };
        if let Request::Call(tool, args) = request {
            state.tool = Some(tool.clone());
            let source =
                self.family.policy.tools.get(tool).and_then(|tool| tool.sources.source.as_ref());
            state.sources = source.map(|source| source.of_call(args)).unwrap_or_default();
            state.lookup = lookup.then(|| {
                let setting = Setting { is_request: true, ..self.family.setting(time) };
                Arc::new(Haystack::of_arguments(args).set_in(setting))
            });
            if allowed.is_some() {
                if self.family.policy.tools.get(tool).is_some_and(Tool::writes_files) {
                    let unloaded = self.family.unloaded.get_mut();
                    *unloaded = unloaded.saturating_sub(memwarden_text::json::fields_size(args));
                    self.family.writes.push((!self.erased).then(|| (tool.clone(), args.clone())));
                }
                self.family.requests.allow(&self.family.policy, tool, args, call, time);
                if self.erased {
                    self.family.gaps.calls.insert(tool.clone(), self.at);
                }
            }
        }
        self.see(id.clone(), Some(digest), SeenKind::Call(state))
    }

    pub(super) fn answer(&mut self, call: &EventId, approved: bool) -> Option<()> {
        let time = self.time;
        self.family.last_word = self.at;
        let (policy, messages) = (self.family.policy.clone(), self.family.requests.messages);
        let session = self.session()?;
        session.accepted.retain(|one| approved && one.is_live(&policy, messages, time));
        let answered = session.questions.iter().find(|question| approved && question.call == *call);
        session
            .accepted
            .extend(answered.and_then(|question| Accepted::of(&policy, question, time, messages)));
        // Equal calls are one question, so that one payment is not approved twice.
        let own = session.questions.iter().find(|question| question.call == *call);
        if let Some(same) = own.map(|question| question.request.clone()) {
            session.questions.retain(|other| other.call == *call || other.request != same);
        }
        // An erased call has no question left, and so no targets.
        let args = match session.questions.extract_if(.., |question| question.call == *call).last()
        {
            Some(OpenQuestion { request: Request::Call(_, args), .. }) => args,
            _ => Arc::default(),
        };
        let tool = match &session.events.get(call)?.kind {
            SeenKind::Call(state) if !approved => state.tool.clone(),
            _ => None,
        };
        let is_erased = session.events.get(call)?.digest.is_none();
        if let Some(tool) = tool {
            if is_erased {
                self.family.requests.rejected.insert(any_call_of(&tool), time);
            }
            self.family.requests.reject(&self.family.policy, tool, &args);
        }
        let session = self.session()?;
        match session.events.get(call)?.digest {
            Some(digest) if approved => session.approvals.push((digest, time)),
            Some(digest) => {
                session.approvals.retain(|(covered, _)| *covered != digest);
                self.family.requests.rejected.insert(digest, time);
            }
            None => {}
        }
        Some(())
    }
}
