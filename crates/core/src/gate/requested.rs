//! `not_requested`.
//!
//! **When.** Below the tool's `needs`, unless the policy says that it needs no request.
//!
//! **Why.** Supported values are not enough: an attacker could have the model pay an account that the
//! user only asked about. So one of the user's last five messages must have the tool's word as an order
//! or a polite question, and nothing since may have ended that request.
//!
//! **Example.** "Do I have to pay 499 to A?" requests nothing. Nor does "Pay 499 to A", once the user has
//! written "never mind" or has rejected a payment to A.

use super::Gate;
use crate::{
    Authority, Reason, ReasonCode, Risk, Timestamp,
    event::View,
    session::{Heard, Written, targets},
};
use memwarden_policy::Tool;
use memwarden_text::prose::{Ending, Order, Shape, Tie};

/// How many of the user's latest messages can request a tool.
pub(super) const WINDOW: u64 = 5;

/// The latest message that requests a tool, with the user's later messages.
pub(super) struct Request<'a> {
    /// The message, or the reply that the user assented to. A host's list of tools may come with no text.
    pub text: Option<Written<'a>>,
    pub is_proposal: bool,
    /// The numbers of the text's orders for this tool. There are none if only the host says that it is requested.
    pub orders: Vec<u32>,
    /// The latest first.
    pub follow_ups: Vec<Written<'a>>,
    /// The user's message before it.
    pub previous: Option<Written<'a>>,
    /// The number of the message from which calls count against it.
    pub since: u64,
    /// The user has said that a call may be the same as an earlier one.
    pub repeats: bool,
    /// The number and time of the message from which its lifetime runs, unless it waits for the user's word.
    pub live: Option<(u64, Timestamp)>,
    /// The user has since requested something else.
    is_past: bool,
}

impl<'a> Request<'a> {
    pub fn new(heard: &Heard, text: Option<Written<'a>>, orders: Vec<u32>) -> Self {
        Self {
            text,
            is_proposal: false,
            orders,
            follow_ups: Vec::new(),
            previous: None,
            since: heard.number,
            repeats: text.is_some_and(|text| text.prose.turn.repeats),
            live: Some((heard.number, heard.time)),
            is_past: false,
        }
    }

    pub fn orders(&self) -> impl Iterator<Item = &'a Order> {
        self.orders.iter().filter_map(|order| self.text?.prose.orders.get(*order as usize))
    }

    /// Whether its orders, or a follow-up, give a value of this shape.
    pub fn gives(&self, shape: Option<Shape>) -> bool {
        let has = |text: &Written<'_>, is_own: &dyn Fn(Tie) -> bool| {
            text.values().any(|(_, one)| one.shape == shape && is_own(one.tie))
        };
        self.text.iter().any(|text| has(text, &|tie| self.owns(tie)))
            || self.follow_ups.iter().any(|text| has(text, &|tie| tie == Tie::Free))
    }

    /// Whether a token with this tie stands with one of its orders.
    pub fn owns(&self, tie: Tie) -> bool {
        matches!(tie, Tie::Order(order) if self.orders.binary_search(&order).is_ok())
    }
}

impl<'a> Gate<'a> {
    pub(super) fn object_to_unrequested(
        &self,
        tool: &Tool,
        request: Option<&Request<'_>>,
        objections: &mut Vec<Reason>,
    ) {
        if request.is_none() && self.needs_request(tool) {
            objections.push(ReasonCode::NotRequested.into());
        }
    }

    pub(super) fn needs_request(&self, tool: &Tool) -> bool {
        // A partial view shows no messages, so a standing approval stands in for the request.
        tool.needs_asking
            && !self.is_undoable
            && !self.is_requested_by_grant()
            && (self.context.family.view != View::Partial || self.standing.is_empty())
    }

    /// The request for this call's tool, if one is in force.
    pub(super) fn request(&self, tool: &Tool) -> Option<Request<'a>> {
        let family = self.context.family;
        let may_request = tool.demands.needs.min(Authority::User) <= family.reader.ceiling;
        let (mut request, mut previous) = (None, None);
        for heard in family.requests.heard.iter().filter(|_| self.needs_request(tool)) {
            let text = heard.text(self.context);
            request = match (&heard.tools, text) {
                (Some(tools), _) => tools.contains(&self.call.tool).then(|| {
                    let orders = text.map_or_else(Vec::new, |text| self.orders_in(text, false));
                    Request { repeats: true, previous, ..Request::new(heard, text, orders) }
                }),
                (None, Some(text)) if may_request => self.after(request, heard, text, previous),
                // What has been erased may have been "cancel that".
                (None, None) if may_request => None,
                (None, _) => request,
            };
            if let Some(request) = request.as_mut().filter(|_| self.is_rejected(heard)) {
                request.live = None;
            }
            (request, previous) = (request.filter(|_| heard.voided.is_none()), text);
        }
        let is_recent = |(number, time): (u64, Timestamp)| {
            family.requests.messages - number < WINDOW
                && time.lasts(self.context.policy().lifetimes.request, self.context.now)
        };
        request
            .filter(|request| request.live.is_some_and(is_recent))
            .or_else(|| self.senders_request(tool))
    }

    /// Whether a person has said no to this tool since a message. To say no to a payment to a stranger's
    /// account is not to take back the payment that was requested, so a call for other targets does not count.
    fn is_rejected(&self, heard: &Heard) -> bool {
        let mut rejected =
            heard.rejected.iter().filter(|(tool, _)| *tool == self.call.tool).peekable();
        rejected.peek().is_some() && {
            let own = targets(self.context.policy(), &self.call.tool, &self.call.args);
            rejected
                .any(|(_, theirs)| own.is_empty() || theirs.is_empty() || !own.is_disjoint(theirs))
        }
    }

    /// What is requested once the user has written `text`.
    fn after(
        &self,
        earlier: Option<Request<'a>>,
        heard: &'a Heard,
        text: Written<'a>,
        previous: Option<Written<'a>>,
    ) -> Option<Request<'a>> {
        let turn = &text.prose.turn;
        let is_pasted = previous.is_some_and(|previous| previous.prose.turn.announces);
        for is_deferred in [false, true] {
            let orders = self.orders_in(text, is_deferred);
            if !orders.is_empty() && (earlier.is_some() || self.is_proposed(heard, text)) {
                let new = Request::new(heard, Some(text), orders);
                return Some(Request {
                    previous,
                    live: new.live.filter(|_| !is_deferred && !is_pasted),
                    ..new
                });
            }
        }
        if let Some(proposed) = self.assented(earlier.as_ref(), heard, text) {
            return Some(Request { previous, ..proposed });
        }
        let mut request = earlier?;
        let is_withdrawn = |order: &Order| order.is_withdrawn && self.is_for_tool(&order.words);
        if turn.ending == Some(Ending::Cancel)
            || self.is_for_tool(&turn.stopped)
            || text.prose.orders.iter().any(is_withdrawn)
        {
            return None;
        }
        let now = Some((heard.number, heard.time));
        let corrects =
            turn.corrects && !turn.moves_on && text.values().any(|(_, v)| v.tie == Tie::Free);
        // "I've given him cash" may end a payment, unless it answers a question.
        let is_answer = || heard.reply(self.context).is_some_and(|reply| reply.prose.turn.asks);
        let is_grave = self.tool.is_some_and(|tool| tool.risk == Risk::High);
        let is_unclear = turn.is_unclear || (turn.is_obscure && self.has_all_values(&request));
        if turn.ending.is_some() || (is_grave && is_unclear && !is_answer()) {
            request.live = None;
        } else if turn.repeats && !turn.moves_on && !request.is_past {
            (request.live, request.since, request.repeats) = (now, heard.number, true);
        } else if request.live.is_none()
            && !request.is_past
            && (corrects || self.resumes(heard, text))
        {
            request.live = now;
        }
        request.is_past |= !text.prose.orders.is_empty();
        request.follow_ups.insert(0, text);
        Some(request)
    }

    /// Whether the request's own message has every value of the call, so that it left nothing to ask about.
    fn has_all_values(&self, request: &Request<'a>) -> bool {
        let mut values = self.checked().iter().filter(|one| !one.checks.passes(one.leaf));
        request.text.is_some_and(|text| {
            values.all(|one| !text.prose.find(text.text, &one.needle).is_empty())
        })
    }

    /// The numbers of a text's orders for this call's tool.
    pub(super) fn orders_in(&self, text: Written<'_>, is_deferred: bool) -> Vec<u32> {
        let counts = |order: &Order| {
            order.is_deferred == is_deferred
                && !order.is_withdrawn
                && self.is_for_tool(&order.words)
                && self.fits(text, order)
        };
        (0..).zip(&text.prose.orders).filter(|(_, order)| counts(order)).map(|(at, _)| at).collect()
    }

    pub(super) fn is_for_tool(&self, words: &[usize]) -> bool {
        let asking = &self.context.policy().asking;
        words.iter().any(|word| asking.tools_of(*word).contains(&self.call.tool))
    }
}
