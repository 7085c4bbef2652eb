//! A call's life: its id, its question, a person's answer and its result.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Answer, Call, Label, Piece, Reference, Session, Standing, anywhere, gate::is_within,
    values::same,
};
use crate::{AUTHORITIES, EXTERNAL, HIGH, TRUSTED, USER, entries, list, text};

/// What an approval or a rejection covers.
fn request(event: &Value) -> Value {
    json!([event["tool"], event["args"], event["memory"]])
}

impl Reference {
    /// The call with this id in a session or the nearest of its ancestors.
    fn find_call(&self, session: &Value, id: &Value) -> Option<usize> {
        let parent = &self.sessions.get(text(session))?.opened["parent"];
        let is_it = |call: &Call| call.event["session"] == *session && call.event["id"] == *id;
        self.calls.iter().position(is_it).or_else(|| self.find_call(parent, id))
    }

    fn is_open(&self, call: &Call) -> bool {
        call.asked.is_some_and(|time| self.lasts(time, "question"))
    }

    /// A call without its targets.
    fn group(&self, event: &Value) -> String {
        let mut rest = request(event);
        for (name, _) in entries(&event["args"]).filter(|(name, _)| self.is_checked(event, name)) {
            rest[1][name] = Value::Null;
        }
        rest.to_string()
    }

    fn is_checked(&self, call: &Value, arg: &str) -> bool {
        let rule = &self.policy["tools"][text(&call["tool"])]["args"][arg];
        rule == "checked" || rule.is_object()
    }

    fn verdict(&self, decision: &Value, reasons: &[Value]) -> Value {
        if self.policy["mode"] == "shadow" {
            json!({"decision": "allow", "would": decision, "reasons": reasons})
        } else {
            json!({"decision": decision, "reasons": reasons})
        }
    }

    pub(super) fn call(&mut self, session: &Session, event: &Value) -> Answer {
        let earlier = self.find_call(&event["session"], &event["id"]);
        if let Some(call) = earlier.map(|at| &self.calls[at]) {
            let is_own = call.event["session"] == event["session"];
            if is_own && !same(&call.event, event) {
                return None;
            }
            if !is_own || call.result.is_some() {
                return Some(self.verdict(&json!("deny"), &[json!({"code": "already_ran"})]));
            }
            if let Some((time, answer)) = &call.allowed
                && (event["op"] == "forget" || self.lasts(*time, "approval"))
            {
                return Some(answer.clone());
            }
        }
        let (mut decision, mut reasons) = self.decide(session, event)?;
        let others = self.calls.iter().filter(|other| {
            other.event["session"] == event["session"] && other.event["id"] != event["id"]
        });
        let groups: BTreeSet<_> = others
            .filter(|other| self.is_open(other))
            .map(|other| self.group(&other.event))
            .collect();
        if decision == "confirm" && groups.len() >= 20 && !groups.contains(&self.group(event)) {
            decision = json!("deny");
            reasons.push(json!({"code": "too_many_questions"}));
        }

        let (answer, allowed) = (self.verdict(&decision, &reasons), decision == "allow");
        if event["op"] == "forget" && answer["decision"] == "allow" {
            let memory = self.live(&session.tenant, &event["memory"])?;
            self.forget(session, memory);
        }
        if event["op"] == "call" && answer["decision"] == "allow" {
            if self.policy["tools"][text(&event["tool"])]["writes"].is_string() {
                self.writers.push(session.clone());
            }
            self.session(event).owed.push((event["session"].clone(), event["id"].clone()));
        }
        let before = earlier.map(|at| self.calls.remove(at)).unwrap_or_default();
        self.calls.push(Call {
            event: event.clone(),
            counted: allowed.then_some((self.now, self.step)).or(before.counted),
            allowed: allowed.then(|| (self.now, answer.clone())),
            asked: (answer["decision"] == "confirm").then_some(self.now),
            strong_lookup: allowed && self.is_strong_lookup(session, event),
            reasons,
            result: None,
        });
        Some(answer)
    }

    fn decide(&mut self, session: &Session, event: &Value) -> Option<(Value, Vec<Value>)> {
        let ruling = if event["op"] == "call" {
            self.rule(session, event)
        } else {
            let memory = &self.memories[self.live(&session.tenant, &event["memory"])?];
            let label = self.label(session, memory).filter(|_| memory.author == session.user)?;
            match label.authority.min(USER) > session.floor.at(HIGH) {
                true => (json!("confirm"), vec![json!({"code": "stronger_memory"})]),
                false => (json!("allow"), Vec::new()),
            }
        };
        let covers = |(approved, time): &(Value, u64)| {
            same(approved, &request(event)) && self.lasts(*time, "approval")
        };
        if let Some(approval) = session.approvals.iter().position(covers) {
            self.session(event).approvals.remove(approval);
            return Some((json!("allow"), vec![json!({"code": "approved"})]));
        }
        let written = self.messages_of(session).first().map_or(0, |message| message.step);
        let is_rejected = self.rejections.iter().any(|(root, rejected, step)| {
            *root == session.root && same(rejected, &request(event)) && *step > written
        });
        Some(if is_rejected { (json!("deny"), vec![json!({"code": "rejected"})]) } else { ruling })
    }

    pub(super) fn answer_question(&mut self, session: &Session, event: &Value) -> Answer {
        let by = event["by"].as_str().unwrap_or(&session.user);
        let at = self.find_call(&event["session"], &event["call"])?;
        let call = self.calls[at].event.clone();
        let may_answer = self.is_curator(by) || (by == session.user && session.ceiling == USER);
        (may_answer && call["session"] == event["session"] && self.is_open(&self.calls[at]))
            .then_some(())?;
        let mut calls = vec![at];
        for id in list(&event["also"]).iter().filter(|id| **id != event["call"]) {
            calls.push(self.calls.iter().position(|other| {
                (&other.event["session"], &other.event["id"]) == (&event["session"], id)
                    && self.is_open(other)
                    && self.group(&other.event) == self.group(&call)
            })?);
        }
        if event["always"].is_array() || event["under"].is_object() {
            let names = list(&event["always"]);
            let args = entries(&call["args"])
                .filter(|(name, value)| names.contains(&json!(name)) && !value.is_null());
            let args: Value = args.map(|(name, value)| (name.clone(), value.clone())).collect();
            let is_whole = !names.is_empty() && entries(&args).count() == names.len();
            ((is_whole || event["under"].is_object()) && is_within(event, &call)).then_some(())?;
            self.standing.push(Standing {
                tenant: session.tenant.clone(),
                user: session.user.clone(),
                tool: call["tool"].clone(),
                args,
                event: event.clone(),
                time: self.now,
                origins: session.origins().into_iter().chain([format!("user:{by}")]).collect(),
                withdrawn: false,
                evidence: session.evidence.clone(),
            });
        }
        for at in calls {
            // Equal calls are one question.
            if self.calls[at].asked.is_some() {
                self.settle(session, event, at);
            }
        }
        Some(json!({}))
    }

    fn settle(&mut self, session: &Session, event: &Value, at: usize) {
        let call = self.calls[at].event.clone();
        let is_equal = |other: &Value| {
            other["session"] == call["session"] && same(&request(other), &request(&call))
        };
        self.calls.iter_mut().filter(|one| is_equal(&one.event)).for_each(|one| one.asked = None);
        let (request, now) = (request(&call), self.now);
        if event["op"] == "approve" {
            self.session(event).approvals.push((request, now));
            let shown = entries(&call["args"]).filter(|(name, _)| {
                self.is_checked(&call, name)
                    && self.calls[at].reasons.iter().any(|reason| reason["arg"] == **name)
            });
            let args: Value = shown.map(|(name, value)| (name.clone(), value.clone())).collect();
            let accepted = (json!({"tool": call["tool"], "args": args}), now, self.step);
            self.session(event).accepted.push(accepted);
        } else {
            self.session(event).accepted.clear();
            self.session(event).approvals.retain(|(approved, _)| !same(approved, &request));
            self.rejections.push((session.root.clone(), request, self.step));
        }
    }

    pub(super) fn result(&mut self, session: &Session, event: &Value) -> Answer {
        let at = self.find_call(&event["session"], &event["call"])?;
        let call = self.calls[at].clone();
        if let Some((first, answer)) = &call.result {
            same(&anywhere(first), &anywhere(event)).then_some(())?;
            if call.event["session"] == event["session"]
                || session.evidence.iter().any(|piece| piece.event["call"] == event["call"])
            {
                return Some(answer.clone());
            }
        }
        let name = call.event["tool"].as_str().unwrap_or("forget");
        let (tool, source) = (&self.policy["tools"][name], format!("tool:{name}"));
        let may_trust = call.strong_lookup && event.get("error").is_none();
        // The generator's one `source` is a name that its policy trusts.
        let (most, writers) = self.marked(session, text(&tool["source"]));
        let is_sound = tool["source"].is_string() && most.at(HIGH) >= TRUSTED;
        let mut whole = if may_trust && (tool["returns"] == "trusted" || is_sound) {
            TRUSTED
        } else {
            EXTERNAL
        };
        let mut piece = self.piece(event, Label::of(whole), &source, format!("source:{source}"));
        piece.content = event["value"].clone();
        piece.origins.extend(tool["source"].as_str().map(|name| format!("source:{name}")));
        // The generator's one path is `$[*].id`.
        if may_trust && tool["trusted_fields"].is_array() {
            piece.content = list(&event["value"]).iter().map(|row| row["id"].clone()).collect();
            piece.label = Label::of(TRUSTED);
        }
        piece.origins.extend(writers);
        let mut requests = Vec::new();
        if tool["items"].is_object() {
            let is_all;
            (is_all, requests) = self.by_sender(session, &mut piece, may_trust);
            whole = if is_all { TRUSTED } else { EXTERNAL };
        }
        let echo = entries(&call.event["args"]).map(|(_, value)| value.clone()).collect();
        let answer = json!({"authority": AUTHORITIES[whole]});
        if event.get("error").is_some() {
            self.calls[at].counted = None;
        }
        self.calls[at].result.get_or_insert((event.clone(), answer.clone()));
        let paid = (call.event["session"].clone(), call.event["id"].clone());
        self.sessions.values_mut().for_each(|session| session.owed.retain(|owed| *owed != paid));
        let session = self.session(event);
        session.take_in(Piece { echo, ..piece });
        session.evidence.extend(requests);
        session.floor = session.floor.min(Label::of(whole));
        Some(answer)
    }
}
