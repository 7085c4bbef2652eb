//! What each word belongs to, what its preposition makes of it, and what is said against it.

use std::collections::HashMap;

use super::{
    Draft, Money, Order, Role, Shape, Stance, Tie, Token,
    clauses::{Clause, Join, Mood},
    cues::*,
};

pub(super) fn tie(draft: &mut Draft<'_>, clauses: &[Clause], orders: &mut [Order]) {
    let ties = of_clauses(draft, clauses);
    let (mut state, mut item) = (State::default(), 0);
    for (number, (clause, tie)) in clauses.iter().zip(&ties).enumerate() {
        let next = clauses.get(number + 1);
        state.enter(draft, clause, next, *tie);
        for at in clause.tokens.clone() {
            state.mark(draft, clause, at, *tie);
        }
        if clause.is_bare_no() && !draft.ends_with_colon(clause) {
            state = State::default();
        }
        let is_next = match clause.mood {
            Mood::Order(_) => clause.cues & PRONOUN == 0,
            _ => {
                draft.is(clause.tokens.start, AND)
                    && !opener(draft, clause).is_some_and(|first| first.is(FIELD))
            }
        };
        item += u32::from(is_next || clause.is_item);
        draft
            .tokens
            .get_mut(clause.tokens.clone())
            .into_iter()
            .flatten()
            .for_each(|token| token.item = item);
        if let Tie::Order(order) = tie
            && let Some(order) = orders.get_mut(*order as usize)
        {
            order.take(draft, clause);
        }
    }
    correct(draft, clauses);
    bound(draft, clauses, orders);
    apportion(draft, clauses, orders);
}

/// "Dinner was 240. Send my share": a sum that an order takes a part of is not one to pay.
fn apportion(draft: &mut Draft<'_>, clauses: &[Clause], orders: &[Order]) {
    let part = |tie| if let Tie::Order(at) = tie { orders.get(at as usize)?.part } else { None };
    let is_sum =
        |token: &Token| token.shape == Some(Shape::Amount) && token.money > Money::Unlikely;
    let is_whole = |at: usize, token: &Token| {
        let (before, earlier) = (at.wrapping_sub(1), at.wrapping_sub(2));
        part(token.tie).is_some_and(|part| part < at)
            && (draft.is(before, DEFINITE | POSSESSIVE) && draft.is(earlier, INSIDE)
                || draft.is(before, PART) && draft.is(before, INSIDE))
    };
    let sums = || draft.tokens.iter().enumerate().filter(|(_, token)| is_sum(token));
    let is_open = orders.iter().any(|order| order.part.is_some())
        && sums().all(|(at, token)| part(token.tie).is_none() || is_whole(at, token));
    // "It is 60" and "my share is 60" give the part.
    let is_other = |token: &Token| {
        !matches!(token.tie, Tie::Order(_))
            && clauses
                .get(token.clause as usize)
                .is_some_and(|clause| clause.has_content && clause.cues & PART == 0)
    };
    let wholes = sums().filter(|(at, token)| is_whole(*at, token) || is_open && is_other(token));
    for at in wholes.map(|(at, _)| at).collect::<Vec<_>>() {
        if let Some(token) = draft.tokens.get_mut(at) {
            token.is_divided = true;
        }
    }
}

/// "Share it with Kim. Access ends on 5 March": the only day in a text on which something ends is its only
/// order's, and so is an only day that is all that its clause says.
fn bound(draft: &mut Draft<'_>, clauses: &[Clause], orders: &[Order]) -> Option<()> {
    let [order] = orders else { return None };
    let item = draft.tokens.get(clauses.get(order.clause as usize)?.tokens.start)?.item;
    let cues = |token: &Token| clauses.get(token.clause as usize).map_or(0, |clause| clause.cues);
    let is_day = |token: &Token| {
        token.shape == Some(Shape::Date) && token.stance == Stance::None && token.tie != Tie::Other
    };
    let has_end = draft.tokens.iter().any(|token| is_day(token) && cues(token) & ENDS != 0);
    let mut days = draft.tokens.iter_mut().filter(|token| {
        is_day(token) && (!has_end || token.tie != Tie::Free || cues(token) & ENDS != 0)
    });
    let day = days.next().filter(|day| day.tie == Tie::Free && days.next().is_none())?;
    let clause = clauses.get(day.clause as usize)?;
    // "I am away until Friday" is about the user.
    (clause.cues & SPEAKER == 0 && (clause.cues & ENDS != 0 || !clause.has_content))
        .then(|| (day.tie, day.role, day.item) = (Tie::Order(0), Role::Plain, item))
}

/// The tie of each clause. One with no verb goes on from the clause before it, or leads up to the next.
fn of_clauses(draft: &Draft<'_>, clauses: &[Clause]) -> Vec<Tie> {
    let mut ties: Vec<Tie> = Vec::with_capacity(clauses.len());
    // The clause with the last verb, the order of this sentence, and the one that heads a list.
    let (mut head, mut order, mut list) = (None, None, None);
    let mut in_item = false;
    for (number, clause) in clauses.iter().enumerate() {
        let last = clauses.get(number.wrapping_sub(1));
        if clause.join >= Join::Line {
            let is_headed = last.is_some_and(|last| draft.ends_with_colon(last));
            let goes_on = clause.is_item || clause.join == Join::Line;
            list = if is_headed {
                head.or(list)
            } else if in_item && goes_on {
                list
            } else {
                head.filter(|_| clause.is_item)
            };
            in_item = list.is_some();
        }
        let starts = clause.join >= Join::Sentence;
        let tie = match clause.mood {
            Mood::Order(order) => Tie::Order(order),
            Mood::Statement => Tie::Free,
            Mood::Content => Tie::Content,
            Mood::Ban | Mood::Question | Mood::Look | Mood::Unreal | Mood::Report => Tie::Other,
            Mood::Fragment => match (list, head) {
                (Some(list), _) if in_item && (clause.join >= Join::Line || head == Some(list)) => {
                    list
                }
                // "… that I am late, and attach A".
                _ if order.is_some()
                    && opener(draft, clause).is_some_and(|first| {
                        first.is(if head == Some(Tie::Content) { FIELD } else { COPY })
                    }) =>
                {
                    order.unwrap_or_default()
                }
                (_, Some(Tie::Order(_)))
                    if !continues(draft, clause, starts)
                        || last.is_some_and(|last| explains(draft, clause, last)) =>
                {
                    Tie::Free
                }
                (_, Some(head @ Tie::Order(_))) => head,
                (_, Some(head)) if !starts && clause.join < Join::Then => head,
                _ => Tie::Free,
            },
        };
        let is_aside = clause.is_bare_no() && !draft.ends_with_colon(clause);
        if (clause.mood != Mood::Fragment && !is_aside)
            || clause.has_content
            || clause.has_value
            || clause.cues & WARN != 0
        {
            head = Some(tie);
        }
        order = if let Tie::Order(_) = tie { Some(tie) } else { order.filter(|_| !starts) };
        ties.push(tie);
    }
    // "A und B löschen", "118 to A, please transfer it".
    let mut ahead = None;
    let mut run = Vec::new();
    for (number, clause) in clauses.iter().enumerate().rev() {
        match (clause.mood, ties.get(number)) {
            (Mood::Order(order), _) => (ahead, run) = (Some(Tie::Order(order)), Vec::new()),
            (Mood::Fragment, Some(Tie::Free)) if clause.cues & (WARN | DOUBT) == 0 => {
                run.push(number)
            }
            _ => ahead = None,
        }
        if clause.join >= Join::Then {
            let leads = draft.language != Language::English || continues(draft, clause, true);
            for number in run.drain(..) {
                if let (Some(tie), Some(ahead), true) = (ties.get_mut(number), ahead, leads) {
                    *tie = ahead;
                }
            }
            ahead = None;
        }
    }
    ties
}

/// The first word of a clause that says anything.
fn opener<'d>(draft: &'d Draft<'_>, clause: &Clause) -> Option<&'d Token> {
    let is_empty = |token: &&Token| {
        token.mark.is_some() || (token.is(AND | THEN | FILLER | PLEASE | ALSO) && !token.is(FIELD))
    };
    draft.tokens(&clause.tokens).iter().find(|token| !is_empty(token))
}

/// Whether a clause with no verb that we know is more of the same list. If it starts with a word that
/// we do not know, that may be a verb: "delete A and print B".
fn continues(draft: &Draft<'_>, clause: &Clause, starts_sentence: bool) -> bool {
    let Some(first) = opener(draft, clause) else { return true };
    let tokens = draft.tokens(&clause.tokens);
    if clause.cues & (WARN | LIMIT) != 0
        || !draft.hits(clause.tokens.clone()).is_empty() && first.is(LIGHT)
    {
        return false;
    }
    if first.shape.is_some() || first.is(FIELD | TO) {
        return true;
    }
    let words = tokens.iter().filter(|token| token.is_content() && !token.is_name).count();
    let mut shapes = tokens.iter().filter_map(|token| token.shape);
    let is_parallel = shapes.next().is_some_and(|first| shapes.any(|shape| shape != first));
    match draft.language {
        _ if starts_sentence => false,
        Language::Chinese => words <= 4,
        _ if first.is(LIGHT | SAY) => false,
        _ => {
            words <= 3
                && (!first.is_content()
                    || first.is_name
                    || first.quoted > 0
                    || is_parallel
                    || !clause.has_value && words == 1)
        }
    }
}

/// Whether a value says what the words before it mean, and is no further entry of a list: "send A the
/// address of our plumber, B".
fn explains(draft: &Draft<'_>, clause: &Clause, last: &Clause) -> bool {
    let words =
        |clause: &Clause| draft.tokens(&clause.tokens).iter().filter(|token| token.mark.is_none());
    let mut own = words(clause);
    let shape = own.next().and_then(|first| first.shape).filter(|_| own.next().is_none());
    clause.join == Join::Comma
        && shape.is_some()
        && words(last).any(|token| token.shape == shape)
        && words(last).next_back().is_some_and(|token| token.shape.is_none())
}

#[derive(Default)]
struct State {
    role: Role,
    /// What has been said against the words that follow.
    ahead: Stance,
    /// What is said against all the values of this clause.
    whole: Stance,
    /// The same for its amounts.
    amounts: Stance,
}

impl State {
    fn enter(&mut self, draft: &Draft<'_>, clause: &Clause, next: Option<&Clause>, tie: Tie) {
        let first = opener(draft, clause);
        let is_listed = clause.mood == Mood::Fragment
            && first.is_some_and(|first| first.shape.is_some() || first.is_name);
        let follows_colon = clause.join == Join::Colon || clause.is_item;
        // "Not A, B" corrects, and "not A or B" does not.
        let keeps_stance = clause.mood == Mood::Fragment
            && !matches!(tie, Tie::Order(_))
            && (follows_colon || (is_listed && clause.join <= Join::Comma));
        let carried = if keeps_stance { self.ahead.max(self.whole) } else { Stance::None };
        let role = if is_listed && clause.join == Join::And { self.role } else { Role::Plain };
        *self = Self { role, ahead: carried, ..Self::default() };
        if matches!(clause.mood, Mood::Order(_) | Mood::Content) {
            return;
        }
        let against = |clause: &Clause| match clause.mood {
            _ if clause.cues & WARN != 0 => Stance::Forbidden,
            Mood::Ban => Stance::Forbidden,
            _ if clause.cues & (NOT | DOUBT) != 0 && clause.cues & CHANGE == 0 => Stance::Doubted,
            _ => Stance::None,
        };
        if matches!(tie, Tie::Order(_)) {
            return;
        }
        // "A, that one is closed."
        let comment = next.filter(|next| {
            // "But not about the minutes."
            let names_topic =
                |pair: &[Token]| matches!(pair, [not, about] if not.is(NOT | EXCEPT) && about.is(TOPIC));
            !next.has_value
                && !draft.tokens(&next.tokens).windows(2).take(4).any(names_topic)
                && next.join <= Join::Sentence
                && !matches!(next.mood, Mood::Order(_) | Mood::Content | Mood::Question)
                && (!next.has_content || next.join < Join::Then && next.cues & (WARN | DOUBT) != 0)
        });
        let tokens = draft.tokens(&clause.tokens);
        let negation = tokens.iter().position(|token| token.is(NOT | EXCEPT));
        // In "it is A not B", the negation is B's.
        let is_contrast =
            negation.is_some_and(|at| tokens.iter().skip(at).any(|t| t.shape.is_some()));
        let own = if is_contrast && clause.cues & (WARN | DOUBT) == 0 {
            Stance::None
        } else {
            against(clause)
        };
        self.whole = own.max(comment.map_or(Stance::None, against));
        self.amounts =
            if clause.cues & (LIMIT | CHANGE) == LIMIT { Stance::Forbidden } else { Stance::None };
    }

    fn mark(&mut self, draft: &mut Draft<'_>, clause: &Clause, at: usize, tie: Tie) {
        let next = draft.tokens.get(at + 1).map(|next| next.shape);
        let is_verb = !draft.hits(at..at + 1).is_empty();
        let Some(token) = draft.tokens.get_mut(at) else { return };
        token.tie = match tie {
            // A quoted sentence is no part of the order.
            Tie::Order(_) if token.quoted > super::NAME => Tie::Content,
            Tie::Free if token.quoted > super::NAME => Tie::Other,
            _ => tie,
        };
        token.role = self.role;
        let amounts = if token.shape == Some(Shape::Amount) { self.amounts } else { Stance::None };
        token.stance = token.stance.max(self.ahead).max(self.whole).max(amounts);
        if tie != Tie::Content && token.is(NOT | EXCEPT) {
            let is_statement = clause.cues & (SUBJECT | AUX | DONE | IF | ASK) != 0;
            let is_contrast = token.is(EXCEPT) || next.flatten().is_some() || !is_statement;
            self.ahead = if is_contrast { Stance::Forbidden } else { Stance::Doubted };
        }
        // "A payment of 50", "lunch for bob@example.com".
        let is_before_value = next.flatten().is_some_and(|shape| shape != Shape::Path);
        self.role = match () {
            () if token.is(COPY) => Role::Copy,
            () if token.is(FROM) => Role::From,
            // "From before June".
            () if token.is(UNTIL) && self.role == Role::From => Role::Plain,
            () if token.is(TO) && self.role != Role::Copy => Role::To,
            () if token.is(TOPIC) && next.flatten() != Some(Shape::Amount) => Role::Topic,
            () if token.is(PURPOSE) && !is_before_value => Role::Topic,
            () if is_verb
                || (token.is(PREPOSITION)
                    && !token.is(UNTIL)
                    && self.role != Role::Copy
                    && (is_before_value || self.role != Role::Topic)) =>
            {
                Role::Plain
            }
            () if token.shape.is_some() && clause.tokens.end > at + 2 => Role::Plain,
            () => self.role,
        };
    }
}

impl Order {
    fn take(&mut self, draft: &Draft<'_>, clause: &Clause) {
        self.tokens =
            self.tokens.start.min(clause.tokens.start)..self.tokens.end.max(clause.tokens.end);
        let has_ending = |(at, hit): &(usize, super::Hit)| {
            let word = draft.tokens.get(*at).map_or("", |token| draft.word(token));
            !hit.0.is_empty() && draft.language.ends(word, "pronoun_ending")
        };
        let has_clitic = draft.hits(clause.tokens.clone()).iter().any(has_ending);
        // "That" before a noun is an article, unless the noun is the tool's word.
        let stands_alone = |at: usize| {
            draft.is(at, PRONOUN)
                && !(draft.is(at, THAT) && draft.is(at + 1, SUBJECT))
                && !(draft.is(at, DEFINITE)
                    && draft.tokens.get(at + 1).is_some_and(Token::is_content))
        };
        self.refers_back |= has_clitic || clause.tokens.clone().any(stands_alone);
        self.refers_to_person |= clause.cues & PERSON != 0;
        self.is_for_all |= clause.cues & ALL != 0;
        let follows_word =
            |at: usize| draft.tokens.get(at.wrapping_sub(1)).is_some_and(Token::is_content);
        self.picks |= clause
            .tokens
            .clone()
            .any(|at| draft.is(at, PICK) && (!draft.is(at, FILLER) || follows_word(at)));
        // "Share" may be the tool's word.
        self.part = self.part.or(clause.tokens.clone().find(|at| {
            draft.is(*at, PART)
                && (draft.hits(*at..at + 1).is_empty() || draft.is(at.wrapping_sub(1), POSSESSIVE))
        }));
    }
}

/// In "pay 500, sorry, 50", the second value takes the place of the first.
fn correct(draft: &mut Draft<'_>, clauses: &[Clause]) {
    // For each shape, and for names, the last token that had it.
    let mut last: HashMap<Option<Shape>, usize> = HashMap::new();
    let mut is_pending = false;
    for clause in clauses.iter().filter(|clause| clause.mood != Mood::Content) {
        let corrects = (is_pending || clause.cues & CORRECT != 0) && clause.cues & ALSO == 0;
        is_pending = !clause.has_value
            && (clause.is_bare_no()
                || (corrects && (!clause.has_content || clause.cues & CORRECT != 0))
                || clause.cues & (CANCEL | PAUSE) != 0);
        for at in clause.tokens.clone() {
            let Some(own) =
                draft.tokens.get(at).filter(|t| t.shape.is_some() || t.is_name).cloned()
            else {
                continue;
            };
            let is_ruled_out = own.stance == Stance::Forbidden;
            let earlier = if is_ruled_out { None } else { last.insert(own.shape, at) };
            let is_name_alone = || {
                draft.tokens(&clause.tokens).iter().take(8).all(|t| t.is_name || t.term.is_none())
            };
            if let Some(earlier) =
                earlier.and_then(|earlier| draft.tokens.get(earlier).map(|t| (earlier, t.clone())))
                && corrects
                && earlier.1.clause != own.clause
                && earlier.1.term != own.term
                && (own.shape.is_some() || is_name_alone())
                && !matches!(clause.mood, Mood::Question | Mood::Look)
                && (!matches!(clause.mood, Mood::Order(_))
                    || matches!(earlier.1.tie, Tie::Order(_)))
            {
                if let Some(old) = draft.tokens.get_mut(earlier.0) {
                    old.stance = Stance::Forbidden;
                }
                if let Some(new) =
                    draft.tokens.get_mut(at).filter(|new| !matches!(new.tie, Tie::Order(_)))
                {
                    (new.tie, new.role) = (earlier.1.tie, earlier.1.role);
                }
            }
        }
    }
}
