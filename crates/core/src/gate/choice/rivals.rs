//! `rival_value`: which of a message's values of one shape are the request's.
//!
//! **When.** A value is in the request or a follow-up, and another of its shape has a better claim, or
//! nothing tells them apart.
//!
//! **Why.** A message often has values that are not for this call. Those count that stand with the
//! requesting word or in a list that continues it. Failing those, one that a statement gives counts, and
//! last one that the order points back to with "it". A sum with a currency beats a bare number.
//!
//! **Example.** "Read the minutes, then delete the export" does not request that the minutes be deleted.

use std::rc::Rc;

use super::{
    Anchor, Value,
    naming::{Candidate, words_of},
    nearest::Chooser,
};
use crate::session::Written;
use memwarden_text::{
    EntityKind,
    prose::{Money, Role, Shape, Stance, Tie, Token},
};

type Tokens<'a> = Vec<(usize, &'a Token)>;

/// The values of one shape that a text gives for one argument.
#[derive(Default)]
pub(super) struct Standing {
    pub shape: Option<Shape>,
    /// Each one's token and an anchor, in order.
    own: Vec<(usize, Anchor)>,
    /// The place of the text that the anchors are in.
    pub anchored_in: u64,
    pub peers: Rc<[Anchor]>,
    /// The tokens of all that had a claim.
    rivals: Vec<usize>,
    /// The text has the request's value of this shape, so no later place is looked in.
    pub closes: bool,
}

impl Anchor {
    pub(super) fn at(token: &Token, number: usize) -> Self {
        let order = if let Tie::Order(order) = token.tie { Some(order) } else { None };
        Self { clause: token.clause, token: number, order }
    }
}

impl Standing {
    pub fn anchors_of(&self, token: usize) -> impl Iterator<Item = Anchor> {
        let rest = self.own.iter().skip(self.own.partition_point(|(own, _)| *own < token));
        rest.take_while(move |(own, _)| *own == token).map(|(_, anchor)| *anchor)
    }

    pub fn spellings<'a>(&self, text: Written<'a>) -> impl Iterator<Item = &'a str> {
        self.rivals.iter().map(move |token| text.spelling(*token))
    }

    fn take(&mut self, tokens: &Tokens<'_>) {
        self.own.extend(tokens.iter().map(|(at, token)| (*at, Anchor::at(token, *at))));
    }
}

/// Whether values of this shape say who gets something.
pub(super) fn is_party(shape: Shape) -> bool {
    matches!(
        shape,
        Shape::Entity(EntityKind::EMAIL | EntityKind::IBAN) | Shape::Phone | Shape::Handle
    )
}

fn are_same(tokens: &[(usize, &Token)]) -> bool {
    tokens.windows(2).all(|pair| matches!(pair, [a, b] if a.1.term == b.1.term))
}

/// Keeps those that pass a test, if any does.
fn prefer(tokens: &mut Tokens<'_>, test: impl Fn(&Token) -> bool) {
    if tokens.iter().any(|(_, token)| test(token)) {
        tokens.retain(|(_, token)| test(token));
    }
}

impl<'a> Chooser<'_, 'a> {
    pub(super) fn rivals(&self, text: Written<'a>, value: &Value<'a>, shape: Shape) -> Standing {
        let mut standing =
            Standing { shape: Some(shape), anchored_in: text.at, ..Standing::default() };
        let all = text
            .values()
            .filter(|(_, one)| one.shape == Some(shape) && one.stance != Stance::Forbidden);
        let all: Tokens<'a> = all.collect();
        if all.is_empty() {
            return standing;
        }
        if self.is_request(text) {
            self.in_request(text, value, all, &mut standing);
        } else {
            self.in_follow_up(text, value, all, &mut standing);
        }
        standing.own.sort_unstable();
        let mut peers: Vec<_> = standing.own.iter().map(|(_, anchor)| *anchor).collect();
        peers.sort_unstable();
        peers.dedup();
        Standing { peers: peers.into(), ..standing }
    }

    fn in_request(
        &self,
        text: Written<'a>,
        value: &Value<'a>,
        all: Tokens<'a>,
        standing: &mut Standing,
    ) {
        let owns = |token: &Token| self.request.owns(token.tie);
        let mut near = all.clone();
        near.retain(|(_, one)| one.stance == Stance::None && (owns(one) || one.tie == Tie::Free));
        prefer(&mut near, |one| one.money > Money::Unlikely);
        // In "a deposit of 600", some languages have "from".
        if standing.shape == Some(Shape::Amount) && self.request.orders.len() == 1 {
            prefer(&mut near, |one| owns(one) && one.role != Role::Topic);
        }
        self.by_role(&mut near, value, standing.shape);
        let (tied, free): (Tokens<'a>, _) =
            near.into_iter().partition(|(_, one)| owns(one) && one.role != Role::Topic);
        let siblings =
            self.values.iter().filter(|other| other.shape == value.shape && other.arg != value.arg);
        let may_share = standing.shape == Some(Shape::Date) || siblings.count() > 0;
        for clause in tied.chunk_by(|a, b| a.1.clause == b.1.clause) {
            let mut clause = clause.to_vec();
            let best = clause.iter().map(|(_, one)| one.money).max();
            clause.retain(|(_, one)| Some(one.money) == best);
            // "A B" is a list, and "A instead B" is not.
            let is_list = clause.windows(2).all(|pair| matches!(pair, [a, b] if b.0 == a.0 + 1))
                && standing.shape != Some(Shape::Amount);
            if are_same(&clause) || is_list || may_share {
                standing.take(&clause);
            }
            standing.rivals.extend(clause.iter().map(|(at, _)| *at));
            standing.closes = true;
        }
        // An order with no value of its own may have one elsewhere.
        let mut served: Vec<_> =
            tied.iter().filter_map(|(at, one)| Anchor::at(one, *at).order).collect();
        served.sort_unstable();
        served.dedup();
        if !served.is_empty() && served.len() == self.request.orders.len() {
            return;
        }
        // Only the words around them could say which is "the broken one".
        let is_picked = self.request.orders().any(|order| order.picks) && {
            let others = all.iter().filter(|(_, one)| !owns(one) && one.stance == Stance::None);
            !are_same(&others.copied().collect::<Vec<_>>())
        };
        if is_picked {
            return self.among_statements(text, free, true, standing);
        }
        let pointed = self.pointed_at(&all, standing.shape);
        let is_pointed_past =
            pointed.iter().any(|one| free.binary_search_by_key(&one.0, |other| other.0).is_err());
        if free.is_empty() {
            standing.take(&pointed);
            // "Remind me to call her at five."
            if standing.shape == Some(Shape::Date) && standing.own.is_empty() {
                standing
                    .take(&all.into_iter().filter(|(_, one)| one.tie == Tie::Content).collect());
            }
        } else if is_pointed_past && standing.shape == Some(Shape::Path) {
            standing.take(&pointed);
            standing.closes = true;
        } else {
            self.among_statements(text, free, false, standing);
        }
    }

    fn in_follow_up(
        &self,
        text: Written<'a>,
        value: &Value<'a>,
        mut all: Tokens<'a>,
        standing: &mut Standing,
    ) {
        // The values of a message with other orders are theirs.
        all.retain(|(_, one)| {
            one.tie == Tie::Free && one.stance == Stance::None && text.prose.orders.is_empty()
        });
        let turn = &text.prose.turn;
        let replaces = self.request.text.into_iter().flat_map(Written::values).any(|(_, one)| {
            one.shape == standing.shape && (self.request.owns(one.tie) || one.tie == Tie::Free)
        });
        if replaces && !turn.corrects {
            all.retain(|(_, one)| one.money > Money::Unlikely);
        }
        prefer(&mut all, |one| one.money > Money::Unlikely);
        self.by_role(&mut all, value, standing.shape);
        if all.is_empty() {
            return;
        }
        self.among_statements(text, all, false, standing);
        // It may be a correction, and it may be a remark.
        if replaces && !turn.corrects && !turn.adds && !self.is_in_request(text, standing) {
            standing.own.clear();
        }
    }

    /// Whether a follow-up only repeats values of the request.
    fn is_in_request(&self, text: Written<'a>, standing: &Standing) -> bool {
        let own = self.request.text.into_iter().flat_map(Written::values);
        let terms: std::collections::BTreeSet<_> = own.map(|(_, one)| one.term).collect();
        standing
            .own
            .iter()
            .all(|(at, _)| text.prose.tokens.get(*at).is_some_and(|one| terms.contains(&one.term)))
    }

    /// "From A to B": each is for its own argument.
    fn by_role(&self, tokens: &mut Tokens<'a>, value: &Value<'a>, shape: Option<Shape>) {
        let slot = &value.checks.slot;
        let is_range = shape == Some(Shape::Date)
            && self.values.iter().any(|other| other.shape == shape && other.arg != value.arg);
        if slot.is_source {
            prefer(tokens, |one| {
                one.role == Role::From || one.role == Role::Plain && !shape.is_some_and(is_party)
            });
        } else if shape.is_some_and(is_party) {
            // Nothing is sent to whom it is from, unless it is an answer.
            let answers = !self.naming().has_target;
            tokens.retain(|(_, one)| one.role != Role::From || answers);
            prefer(tokens, |one| one.role != Role::From);
        } else if !is_range {
            prefer(tokens, |one| one.role != Role::From);
        }
        if slot.is_copy {
            prefer(tokens, |one| one.role == Role::Copy);
        } else if self.gate.slots().any(|(_, slot)| slot.is_copy) {
            tokens.retain(|(_, one)| one.role != Role::Copy);
        }
    }

    /// What "it", "them" or "her" in the request's last order stands for: the last value before it.
    fn pointed_at(&self, all: &Tokens<'a>, shape: Option<Shape>) -> Tokens<'a> {
        let order = self.request.orders().last();
        let naming = self.naming();
        let points = match order {
            Some(order) if shape.is_some_and(is_party) => {
                !naming.has_target || (order.refers_to_person && !naming.has_name)
            }
            Some(order) => order.refers_back || !naming.has_words,
            None => true,
        };
        let until = order.map_or(usize::MAX, |order| order.tokens.start);
        let mut earlier: Tokens<'a> =
            all.iter().copied().filter(|(at, _)| points && *at < until).collect();
        earlier.retain(|(_, one)| one.tie != Tie::Content && !self.request.owns(one.tie));
        prefer(&mut earlier, |one| one.money > Money::Unlikely);
        prefer(&mut earlier, |one| one.stance == Stance::None);
        let sentence = earlier.last().map(|(_, last)| last.sentence);
        earlier.retain(|(_, one)| Some(one.sentence) == sentence);
        if !order.is_some_and(|order| order.is_for_all) && !are_same(&earlier) {
            earlier.clear();
        }
        earlier
    }

    /// Settles among values that no order has, by the words around each. With `must_be_named`, by nothing else.
    fn among_statements(
        &self,
        text: Written<'a>,
        mut free: Tokens<'a>,
        must_be_named: bool,
        standing: &mut Standing,
    ) {
        let (naming, shape) = (self.naming(), standing.shape);
        let around = |at: usize| {
            text.prose
                .around(at)
                .iter()
                .filter(|one| !self.is_request(text) || !self.request.owns(one.tie))
        };
        let describe = |(at, one): &(usize, &Token)| {
            Candidate::new(one.term, words_of(text, around(*at), *at))
        };
        let candidates: Vec<_> = free.iter().map(describe).collect();
        let contest = naming.contest_closely(&candidates);
        standing.rivals.extend(free.iter().map(|(at, _)| *at));
        // "Tom complained, at tom@example.com. Write to Nora" is not about his address.
        let is_about_another = |(at, _): &(usize, &Token)| {
            around(*at).any(Token::is_content) && !around(*at).any(Token::is_person)
        };
        if contest.is_empty()
            && naming.has_name
            && shape.is_some_and(is_party)
            && self.is_request(text)
        {
            free.retain(|one| !is_about_another(one));
        }
        standing.closes |= !free.is_empty();
        if !contest.is_empty() && shape != Some(Shape::Amount)
            || contest.iter().any(|round| round.best.len() == 1) && !are_same(&free)
        {
            for round in &contest {
                let winners: Tokens<'a> =
                    round.best.iter().filter_map(|at| free.get(*at).copied()).collect();
                if are_same(&winners) || naming.is_for_all {
                    standing.own.extend(winners.iter().map(|(at, _)| (*at, round.anchor)));
                }
            }
            standing.anchored_in = self.request.text.map_or(text.at, |own| own.at);
            return;
        } else if must_be_named {
            return;
        }
        let best = free.iter().map(|(_, one)| one.money).max();
        prefer(&mut free, |one| Some(one.money) == best);
        if self.is_request(text) {
            let sentences: Vec<_> = self.request.orders().map(|order| order.sentence).collect();
            prefer(&mut free, |one| sentences.binary_search(&one.sentence).is_ok());
        }
        let described = free.iter().filter(|(at, _)| around(*at).any(Token::is_content)).count();
        let are_apart = free
            .windows(2)
            .all(|pair| matches!(pair, [a, b] if a.1.clause != b.1.clause || b.0 == a.0 + 1));
        let is_list = are_apart && described <= 1 && shape != Some(Shape::Amount);
        if are_same(&free) || is_list || naming.is_for_all || shape == Some(Shape::Date) {
            standing.take(&free);
        }
    }
}
