//! Which clauses are orders.
//!
//! A requesting word is an order unless what stands before it makes it something else. A verb that is
//! no order needs a subject, an auxiliary, a negation or a question's word; a noun needs an article.
//! Those are closed classes, so this holds for any verb that a policy names.

use super::{
    Author, Draft, Hit, Order, Token,
    clauses::{Clause, Join, Mood},
    cues::*,
};
use crate::chars::after;

/// No polite phrase makes an order of what follows these.
const UNREAL: Cues = ASK | REPORT | IF | HEDGE | NOT | LOOK;
/// A verb after one of these is no order.
const BLOCKS: Cues = UNREAL | SUBJECT | AUX | DONE | EXCEPT | CANCEL | PAUSE;
const ARTICLE: Cues = DEFINITE | INDEFINITE | POSSESSIVE;

/// What has come before a word, in its clause and those that it goes on from.
#[derive(Clone, Copy, Default)]
struct Before {
    cues: Cues,
    /// The phrase that makes an order of it.
    frame: Cues,
    /// The last verb that makes an order of a noun.
    light: Cues,
    /// A word that is no filler.
    has_word: bool,
}

/// Sets the mood of each clause. Gives the orders, and the words of the tools that the text bans or
/// cancels, each with its clause.
pub(super) fn read(
    draft: &Draft<'_>,
    clauses: &mut [Clause],
    author: Author,
) -> (Vec<Order>, Vec<(usize, usize)>) {
    let (mut orders, mut stopped) = (Vec::<Order>::new(), Vec::new());
    let (mut last, mut before, mut cited_until) = (None::<Clause>, Before::default(), None);
    for (number, clause) in clauses.iter_mut().enumerate() {
        let after_colon = last.as_ref().is_some_and(|last| draft.ends_with_colon(last));
        cited_until = match &last {
            Some(last) if after_colon && author == Author::User && cites(draft, last) => {
                Some(if clause.join >= Join::Line { Join::Paragraph } else { Join::Line })
            }
            _ => cited_until.filter(|end| clause.join < *end),
        };
        before = carried(draft, before, last.as_ref(), clause);
        if cited_until.is_some() && clause.mood == Mood::Fragment {
            clause.mood = Mood::Report;
        }
        if clause.mood == Mood::Fragment {
            let mut words = Vec::new();
            for at in clause.tokens.clone() {
                for (_, hit) in draft.hits(at..at + 1) {
                    if is_order(draft, clause, at, hit, before, author) {
                        words.push(hit.1);
                    } else if (before.cues | clause.cues) & (NOT | CANCEL | PAUSE) != 0 {
                        stopped.push((number, hit.1));
                    }
                }
                before.take(draft, clause, at, author, !words.is_empty());
            }
            clause.mood = if words.is_empty() {
                other_mood(draft, clause, before)
            } else {
                words.sort_unstable();
                words.dedup();
                let (sentence, tokens) = (clause.sentence, clause.tokens.clone());
                orders.push(Order {
                    words,
                    clause: number as u32,
                    sentence,
                    tokens,
                    ..Order::default()
                });
                Mood::Order(orders.len() as u32 - 1)
            };
        }
        last = Some(clause.clone());
    }
    (orders, stopped)
}

impl Draft<'_> {
    pub(super) fn ends_with_colon(&self, clause: &Clause) -> bool {
        let mut marks = self.tokens(&clause.tokens).iter().rev().map_while(|token| token.mark);
        // The host leaves "[…]" for a pasted text, which is then all that the colon brings in.
        marks.find(|mark| matches!(mark, ':' | '：' | '…')).is_some_and(|mark| mark != '…')
    }
}

/// Whether what follows this clause's colon is someone else's text.
fn cites(draft: &Draft<'_>, clause: &Clause) -> bool {
    let points = clause.cues & (PRONOUN | ALL | SAY) != 0;
    let is_quoted = draft.tokens.get(clause.tokens.end).is_some_and(|next| next.quoted > 0);
    !is_quoted
        && match clause.mood {
            Mood::Report => clause.cues & REPORT != 0,
            // "Translate into German:", but not "Security check:".
            Mood::Look => {
                points
                    || !draft
                        .tokens(&clause.tokens)
                        .iter()
                        .take_while(|token| !token.is(LOOK))
                        .any(Token::is_content)
            }
            Mood::Question | Mood::Unreal => points || clause.cues & HEDGE != 0,
            Mood::Fragment | Mood::Statement => {
                clause.cues & SAY != 0 && clause.cues & (FROM | PERSON) != 0
            }
            _ => false,
        }
}

/// What a clause takes over from the one before it.
fn carried(draft: &Draft<'_>, before: Before, last: Option<&Clause>, clause: &Clause) -> Before {
    let Some(last) = last.filter(|_| clause.join < Join::Sentence) else {
        return Before::default();
    };
    let just_reported =
        draft.tokens(&last.tokens).iter().rev().take(3).any(|token| token.is(REPORT));
    let cues = match (last.mood, clause.join) {
        // "Would you be a star and pay".
        (Mood::Statement, Join::And)
            if before.frame & POLITE != 0 && before.cues & BLOCKS == AUX =>
        {
            0
        }
        // "I'll check it and pay", "should I read and delete it?"
        (Mood::Statement | Mood::Unreal | Mood::Question | Mood::Fragment, Join::And) => {
            before.cues & !LOOK
        }
        (Mood::Ban, Join::And) => before.cues & NOT,
        (Mood::Report, Join::And) => REPORT,
        (Mood::Report, Join::Comma) if just_reported && last.cues & IF == 0 => REPORT,
        _ => 0,
    };
    let goes_on = last.mood == Mood::Fragment && clause.join <= Join::Comma;
    let frame = if last.mood == Mood::Question { 0 } else { before.frame };
    Before {
        cues: cues & BLOCKS,
        frame,
        light: if goes_on { before.light } else { 0 },
        has_word: false,
    }
}

impl Before {
    fn take(
        &mut self,
        draft: &Draft<'_>,
        clause: &Clause,
        at: usize,
        author: Author,
        ordered: bool,
    ) {
        let Some(token) = draft.tokens.get(at) else { return };
        let own = draft.tokens(&(clause.tokens.start..at)).iter().rev().take(12);
        let frames = if author == Author::User { POLITE | WISH | PLEASE } else { OFFER };
        if token.is(frames) && !ordered {
            let own = own.fold(0, |all, token| all | token.cues);
            let is_asked_wish =
                !token.is(POLITE | OFFER | PLEASE) && (clause.is_asked || own & AUX != 0);
            // "Just" makes no order of "I just pay".
            let is_adverb = token.is(FILLER) && !token.is(POLITE);
            if (own | self.cues & REPORT) & UNREAL == 0 && !is_asked_wish && !is_adverb {
                (self.cues, self.frame) = (0, self.frame | token.cues & frames);
                return;
            }
            self.cues |= if is_asked_wish { ASK } else { 0 };
        }
        // What follows an order, or "read" or "find", in its clause is its object.
        let before = at.wrapping_sub(1);
        // "A short note", "给翻译".
        let lead = draft.tokens(&(clause.tokens.start..at)).iter().rev().take(3);
        let is_noun = token.is(LOOK)
            && (lead.into_iter().find(|word| !word.is_content()).is_some_and(|w| w.is(ARTICLE))
                || draft.language == Language::Chinese && draft.is(before, TO));
        let is_object = ordered || is_noun || self.cues & BLOCKS == LOOK;
        self.cues |= if is_object { 0 } else { token.cues };
        if token.is(LIGHT | DEFER) && self.cues & BLOCKS & !token.cues == 0 {
            self.light = token.cues;
            self.cues &= !LOOK;
        }
        self.has_word |=
            token.mark.is_none() && !token.is(FILLER | PLEASE | AND | THEN | YES | ALSO);
    }
}

fn is_order(
    draft: &Draft<'_>,
    clause: &Clause,
    at: usize,
    (place, _): &Hit,
    before: Before,
    author: Author,
) -> bool {
    let Some(token) = draft.tokens.get(at) else { return false };
    let last = draft.tokens.partition_point(|token| token.place().end < place.end);
    // A look at the next few words keeps this linear.
    let rest = draft.tokens(&(last + 1..clause.tokens.end.min(last + 25)));
    let rest_cues = rest.iter().fold(0, |all, token| all | token.cues);
    if author == Author::Agent {
        let is_offer = before.frame != 0 || (clause.is_asked && before.cues & (ASK | DONE) == 0);
        return is_offer && before.cues & (NOT | DONE | REPORT) == 0;
    }
    let is_polite = before.frame & POLITE != 0 || rest_cues & POLITE != 0;
    let opens = !before.has_word || before.light != 0;
    let is_question = (clause.is_asked && !opens) || rest_cues & ASKED != 0;
    if before.cues & BLOCKS != 0 || (is_question && !is_polite && before.frame & PLEASE == 0) {
        return false;
    }
    let (word, language) = (draft.word(token), draft.language);
    let is_past = token.place().end > place.end && language.ends(word, "past_ending");
    if (is_past && before.frame == 0 && before.light == 0) || is_denied_after(draft, rest) {
        return false;
    }
    let next = rest.first();
    let is_subject = next.is_some_and(|next| {
        next.is(NOUN)
            || (before.frame == 0 && next.is(AUX | DONE | REPORT) && !next.is(SAYING | TO | FILLER))
            || (next.is(SUBJECT) && language == Language::German)
            || (next.is(FROM) && token.is(SAY))
    });
    let is_noun = language.ends(word, "noun_ending");
    if is_subject || (is_noun && !before.has_word && rest_cues & (AUX | DONE | REPORT) != 0) {
        return false;
    }
    let lead = draft.tokens(&(clause.tokens.start.max(at.saturating_sub(4))..at));
    match article(draft, lead, token) {
        Some(article) => makes_order_of_noun(lead, article, next, before),
        // "Customers pay".
        None if matches!(lead, [only] if only.is_content() && draft.word(only).ends_with('s'))
            && language == Language::English =>
        {
            false
        }
        // "Use my card to pay".
        None if before.light & FIELD != 0 && lead.last().is_some_and(|last| last.is(TO)) => true,
        // "A reminder to pay".
        None => {
            !(language == Language::English && lead.last().is_some_and(|last| last.is(TO | TOPIC)))
        }
    }
}

/// "Überweise das nicht", "pay nothing". A negation with a value after it is about that value.
fn is_denied_after(draft: &Draft<'_>, rest: &[Token]) -> bool {
    let Some(at) = rest.iter().position(|token| token.is(NOT)) else { return false };
    let reaches = at == 0 || matches!(draft.language, Language::German | Language::French);
    reaches && rest.iter().skip(at).all(|token| token.shape.is_none())
}

/// Where in `lead` the word stands that makes a noun of `token`.
fn article(draft: &Draft<'_>, lead: &[Token], token: &Token) -> Option<usize> {
    let last = lead.len().checked_sub(1)?;
    let is = |at: usize, cues| lead.get(at).is_some_and(|token| token.is(cues));
    match draft.language {
        Language::German => {
            let is_capital =
                after(draft.written, token.place().start).is_some_and(char::is_uppercase);
            (is_capital && lead.iter().any(|token| token.mark.is_none())).then_some(last)
        }
        Language::Chinese => is(last, DEFINITE | POSSESSIVE | NOUN).then_some(last),
        // In "peux-tu le supprimer" it is a pronoun.
        Language::French if draft.word(token).ends_with(['r', 'z']) => None,
        _ if is(last, ARTICLE | PREPOSITION) => Some(last),
        Language::English => {
            let adjectives = lead.iter().rev().take(2).take_while(|token| {
                token.mark.is_none() && token.shape.is_none() && !token.is(ARTICLE | PLEASE | TO)
            });
            let at = last.checked_sub(adjectives.count())?;
            // "For the rent transfer 500", "in the spam folder delete it all".
            let is_aside = at > 0
                && is(at - 1, PURPOSE | PREPOSITION | FROM)
                && !lead.get(at - 1).is_some_and(|own| follows_word(draft, own));
            (is(at, ARTICLE) && !is_aside).then_some(at)
        }
        _ => None,
    }
}

/// Whether a word of its own clause comes before this token.
fn follows_word(draft: &Draft<'_>, token: &Token) -> bool {
    let at = draft.tokens.partition_point(|own| own.start < token.start);
    let last = draft.tokens.get(at.wrapping_sub(1));
    last.is_some_and(|last| {
        last.clause == token.clause
            && last.mark.is_none()
            && !last.is(FILLER | PLEASE | AND | THEN | ALSO)
    })
}

/// "Make a payment" and "I'd like a refund" are orders. "Make a note of the payment" and "send the
/// payment receipt" are not.
fn makes_order_of_noun(
    lead: &[Token],
    article: usize,
    next: Option<&Token>,
    before: Before,
) -> bool {
    let (phrase, earlier) = (lead.get(article), lead.get(article.wrapping_sub(1)));
    let is_new = phrase.is_some_and(|article| article.is(INDEFINITE));
    let is_compound = next.is_some_and(|next| {
        (next.is_content() && !next.is_name) || next.is(FIELD | LABEL) && !next.is(PREPOSITION)
    });
    let is_wanted = is_new
        && before.frame & (WISH | POLITE) != 0
        && earlier.is_some_and(|e| e.is(WISH | POLITE));
    (before.light != 0 || is_wanted)
        && !earlier.is_some_and(|earlier| earlier.is(TOPIC | FROM | PURPOSE))
        && (is_new || !is_compound)
}

fn other_mood(draft: &Draft<'_>, clause: &Clause, before: Before) -> Mood {
    let has = |cues| before.cues & cues != 0;
    let has_word = !draft.hits(clause.tokens.clone()).is_empty();
    let is_statement = has(SUBJECT | AUX | HEDGE);
    if has(REPORT) {
        Mood::Report
    } else if has(ASK)
        || (has(ASKED) && before.frame == 0)
        || (clause.is_asked && is_statement && before.frame == 0)
    {
        Mood::Question
    } else if has(NOT | EXCEPT) && !is_statement && !has(DONE | IF) {
        Mood::Ban
    } else if has(LOOK) && !is_statement {
        Mood::Look
    } else if has(IF | DONE) || (has_word && has(HEDGE | SUBJECT) && !has(FIELD | POSSESSIVE)) {
        Mood::Unreal
    } else if is_statement || (clause.cues & WISH != 0 && clause.has_value) {
        Mood::Statement
    } else {
        Mood::Fragment
    }
}
