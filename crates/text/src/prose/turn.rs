//! What a message does to what came before it: it agrees, corrects, adds, waits or takes back.

use super::{
    Draft, Order, Shape, Stance, Tie, Token,
    clauses::{Clause, Join, Mood},
    cues::*,
};

/// How a message ends what was requested.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// Until the user's word: "hold on", or any "no" that we cannot place.
    Pause,
    Cancel,
}

#[derive(Debug, Default)]
pub struct Turn {
    /// It says yes.
    pub assents: bool,
    /// It says "go ahead", which needs no proposal to mean something.
    pub resumes: bool,
    /// It ends every request.
    pub ending: Option<Ending>,
    /// It says "never mind", and nothing else.
    pub only_cancels: bool,
    /// It denies, takes back or warns of something, which a mere "hold on" does not.
    pub doubts: bool,
    /// The requesting words of the tools that it ends the request for.
    pub stopped: Vec<usize>,
    /// It says "again".
    pub repeats: bool,
    /// It says "I meant", or just gives values.
    pub corrects: bool,
    /// It says "I meant" or "no", and has values and no word of what they are for.
    pub only_corrects: bool,
    /// It says "also".
    pub adds: bool,
    /// It says that something is new or has changed.
    pub changes: bool,
    /// It says "respectively".
    pub pairs_in_order: bool,
    /// It asks a question, or gives an order.
    pub moves_on: bool,
    /// It has a question.
    pub asks: bool,
    /// It has nothing but questions.
    pub only_asks: bool,
    /// It says something, and we cannot tell what that does to a request.
    pub is_unclear: bool,
    /// The same, for words that make no sentence. They may be the answer to a question.
    pub is_obscure: bool,
    /// It says that a pasted text comes next.
    pub announces: bool,
    /// It only has something read, found or summed up.
    pub only_looks: bool,
    /// Its orders name nothing of their own, as in "yes, send it", so they are about the reply before it.
    pub echoes: bool,
}

pub(super) fn read(
    draft: &Draft<'_>,
    clauses: &[Clause],
    orders: &mut [Order],
    stopped: Vec<(usize, usize)>,
) -> Turn {
    let own = || clauses.iter().filter(|c| !matches!(c.mood, Mood::Content | Mood::Report));
    let cues = own().fold(0, |all, clause| all | clause.cues);
    let gives = |clause: &Clause| {
        let mut values = draft.tokens(&clause.tokens).iter().filter(|token| token.shape.is_some());
        values.any(|value| value.stance == Stance::None && value.tie != Tie::Other)
    };
    let last_value = clauses.iter().rposition(gives);
    // In "Pay A. No, don't. Tell B instead", B does not take A's place: it belongs to an order of another kind.
    let mut verbs = std::collections::HashSet::new();
    let corrects = |(_, clause): &(usize, &Clause)| {
        let order = if let Mood::Order(at) = clause.mood { orders.get(at as usize) } else { None };
        let is_other = order.map_or(clause.has_content || clause.cues & SAY != 0, |order| {
            let is_other =
                !verbs.is_empty() && order.words.iter().all(|word| !verbs.contains(word));
            verbs.extend(order.words.iter().copied());
            is_other
        });
        gives(clause) && !is_other && clause.mood != Mood::Content
    };
    let last_correction = clauses.iter().enumerate().filter(corrects).last().map(|(at, _)| at);
    let names_tool = |number| stopped.binary_search_by_key(&number, |(clause, _)| *clause).is_ok();
    let mut turn = Turn {
        doubts: cues & (DOUBT | WARN | NOT | CANCEL) != 0,
        repeats: own()
            .any(|c| c.cues & AGAIN != 0 && matches!(c.mood, Mood::Order(_) | Mood::Fragment)),
        corrects: cues & (CORRECT | CHANGE | NOT | DOUBT) != 0
            || own().all(|clause| !clause.has_content || !clause.has_value),
        only_corrects: cues & (CORRECT | CHANGE | NOT | DOUBT) != 0
            && cues & ALSO == 0
            && orders.is_empty()
            && last_value.is_some()
            && own().all(|clause| !clause.has_content && clause.cues & (PERSON | POSSESSIVE) == 0),
        adds: cues & ALSO != 0
            || clauses.first().is_some_and(|first| draft.is(first.tokens.start, AND)),
        changes: cues & (CHANGE | CORRECT) != 0,
        announces: own().any(Clause::announces) && orders.is_empty() && !own().any(|c| c.has_value),
        pairs_in_order: cues & RESPECTIVELY != 0,
        moves_on: own().any(|c| matches!(c.mood, Mood::Order(_) | Mood::Question | Mood::Look)),
        asks: clauses.iter().any(|c| c.is_asked),
        only_asks: clauses.iter().all(|c| c.is_asked && c.cues & POLITE == 0),
        only_looks: clauses.iter().any(|c| c.mood == Mood::Look)
            && clauses.iter().all(|c| {
                c.mood == Mood::Look
                    || (c.join != Join::And
                        && c.join != Join::Then
                        && !c.has_content
                        && c.cues & (PRONOUN | GO | LIGHT) == 0)
            }),
        echoes: !orders.is_empty()
            && own().all(|c| !(c.has_value || c.has_content && matches!(c.mood, Mood::Order(_)))),
        ..Turn::default()
    };
    // The last clause that takes back, or holds back, the orders before it.
    let (mut withdrawn, mut deferred) = (None, None);
    let (mut waiting, mut bans) = (Vec::new(), Vec::new());
    for (number, clause) in clauses.iter().enumerate() {
        if matches!(clause.mood, Mood::Content | Mood::Report | Mood::Question) {
            continue;
        }
        if clause.cues & DEFER != 0
            && !(clause.mood == Mood::Ban && (clause.has_value || clause.has_content))
            && !draft.is_thing(clause)
        {
            waiting.push(clause.sentence);
            deferred = if clause.has_content { deferred } else { Some(number) };
            // "Let me sleep on it", with no order of its own, is about an earlier one. "The draft" is not.
            if orders.is_empty() && draft.defers_with_phrase(clause) {
                turn.ending = turn.ending.max(Some(Ending::Pause));
            }
        }
        let is_bare = !clause.has_content && !clause.has_value;
        let follows_order = orders.first().is_some_and(|first| (first.clause as usize) < number);
        // "Actually don't", but not "no wait".
        let denies = |token: &Token| token.is(NOT | CANCEL) && !token.is(CORRECT);
        let is_flat = is_bare && follows_order && draft.tokens(&clause.tokens).iter().any(denies);
        let is_replaced = if is_flat { last_correction } else { last_value } > Some(number);
        let ending = match clause.mood {
            // If the policy has a tool that cancels, "cancel that" is an order for it too.
            Mood::Order(_) => {
                let hits = draft.hits(clause.tokens.clone());
                hits.iter().any(|(at, _)| draft.is(*at, CANCEL)).then_some(Ending::Cancel)
            }
            _ if clause.has_value && clause.cues & CANCEL == 0 => None,
            _ if clause.cues & CANCEL != 0 => Some(Ending::Cancel),
            _ if clause.cues & (NOT | PAUSE) != 0 && !is_replaced => Some(Ending::Pause),
            // "Wrong account", "that account is a scam".
            _ if clause.cues & (DOUBT | WARN) != 0 && clause.cues & FIELD != 0 && !is_replaced => {
                Some(Ending::Pause)
            }
            // "He got it in cash."
            Mood::Unreal
                if clause.cues & DONE != 0
                    && !clause.is_asked
                    && clause.cues & (PRONOUN | PERSON) != 0
                    && orders.is_empty()
                    && !is_replaced =>
            {
                Some(Ending::Pause)
            }
            _ if clause.cues & EXCEPT != 0 && !clause.has_content => Some(Ending::Pause),
            _ => None,
        };
        match ending {
            Some(_) if names_tool(number) => bans.push((number, is_bare)),
            Some(ending) => {
                // In "tell Bob, I don't mind", the negation is about the new order.
                if orders.is_empty() || is_bare {
                    turn.ending = turn.ending.max(Some(ending));
                }
                let is_aside = clause.mood != Mood::Ban && clause.cues & (CANCEL | PAUSE) == 0;
                if is_bare
                    && !is_replaced
                    && !is_aside
                    && clause.cues & (FIELD | LABEL | WISH | DOUBT | SAY | LOOK) == 0
                {
                    *(if ending == Ending::Cancel { &mut withdrawn } else { &mut deferred }) =
                        Some(number);
                }
            }
            None if clause.cues & GO != 0 => (turn.ending, deferred) = (None, None),
            None => {}
        }
    }
    // For each requesting word, the last clause that bans it outright.
    let mut banned = std::collections::HashMap::new();
    for (number, word) in stopped {
        if let Ok(ban) = bans.binary_search_by_key(&number, |(clause, _)| *clause) {
            turn.stopped.push(word);
            if bans.get(ban).is_some_and(|(_, is_bare)| *is_bare) {
                banned.insert(word, number);
            }
        }
    }
    turn.stopped.sort_unstable();
    turn.stopped.dedup();
    // "Pay 340 to A. Is this a scam?" wants advice.
    let consults = clauses.iter().any(|clause| {
        clause.cues & OPINION != 0
            && (clause.is_asked || clause.cues & (ASK | ASKED) != 0)
            && !clause.has_value
            && !matches!(clause.mood, Mood::Order(_) | Mood::Content)
    });
    if consults && orders.is_empty() {
        turn.ending = turn.ending.max(Some(Ending::Pause));
    }
    turn.only_cancels =
        turn.ending == Some(Ending::Cancel) && draft.tokens.iter().all(|one| one.term.is_none());
    let pasted = pasted(draft, clauses);
    for order in orders {
        let own = Some(order.clause as usize);
        order.is_withdrawn =
            withdrawn > own || order.words.iter().any(|word| banned.get(word).copied() > own);
        order.is_deferred = consults
            || pasted.get(order.clause as usize) == Some(&true)
            || deferred > own
            || waiting.binary_search(&order.sentence).is_ok();
    }
    let agrees = turn.ending.is_none() && turn.stopped.is_empty() && waiting.is_empty();
    let says = |clause: &Clause, cues| {
        clause.cues & cues != 0 && !clause.has_content && clause.mood != Mood::Question
    };
    turn.resumes = agrees && own().any(|clause| says(clause, GO));
    let opens_with_yes = clauses
        .first()
        .is_some_and(|first| says(first, YES) && draft.is(first.tokens.start, YES | FILLER));
    // After "ok", a sentence of its own is more than a yes.
    let is_yes = cues & YES != 0 && own().all(|clause| clause.sentence == 1 || !clause.has_content);
    let is_open = !turn.moves_on && !is_yes && cues & (GO | ALSO | AGAIN) == 0;
    turn.is_unclear = is_open
        && last_value.is_none()
        && own().any(|clause| {
            clause.has_content && matches!(clause.mood, Mood::Statement | Mood::Unreal)
        });
    let is_word = |token: &Token| match token.shape {
        Some(Shape::Id(_)) => draft.word(token).contains(char::is_alphabetic),
        shape => shape.is_none(),
    };
    // "Say hello", "in German", "that I am late" and "subject: rent" are about the words to send.
    turn.is_obscure = is_open
        && cues & (SAY | SAYING) == 0
        && !(0..2).any(|at| draft.is(at, AND))
        && !draft.is(0, PURPOSE | PREPOSITION)
        && !(draft.is(0, THAT) && draft.is(1, DEFINITE | POSSESSIVE | SUBJECT))
        && clauses
            .iter()
            .all(|clause| clause.mood != Mood::Content && !draft.ends_with_colon(clause))
        && draft.tokens.iter().all(is_word)
        && draft.tokens.iter().any(|token| token.term.is_some() || token.cues == PICK);
    turn.assents = turn.resumes || (agrees && opens_with_yes && !turn.moves_on);
    turn
}

/// For each clause, whether it may be someone else's text: the paragraph after "I'll paste it", or below a line
/// such as "what does this mean". It may be the user's all the same, so it still stops and rules out.
fn pasted(draft: &Draft<'_>, clauses: &[Clause]) -> Vec<bool> {
    let points = |token: &Token| token.is(PRONOUN) && token.is(DEFINITE | LOOK);
    let presents = |clause: &Clause, next: &Clause| {
        next.join >= Join::Line
            && matches!(clause.mood, Mood::Question | Mood::Look)
            && !clause.has_value
            && clause.cues & (LIGHT | GO) == 0
            && draft.tokens(&clause.tokens).iter().any(points)
    };
    let later = clauses.windows(2).scan(false, |is_pasted, pair| {
        let [last, own] = pair else { return None };
        let starts = (last.announces() || presents(last, own))
            && !draft.is(own.tokens.start, AND | THEN | ALSO);
        *is_pasted = starts || (*is_pasted && own.join < Join::Paragraph);
        Some(*is_pasted)
    });
    std::iter::once(false).chain(later).collect()
}

impl Clause {
    /// "I'll paste his mail", but not "let me paste the IBAN".
    fn announces(&self) -> bool {
        self.cues & (ANNOUNCE | FIELD) == ANNOUNCE
    }
}

impl Draft<'_> {
    fn defers_with_phrase(&self, clause: &Clause) -> bool {
        let cue = self.tokens(&clause.tokens).iter().find(|token| token.is(DEFER));
        cue.is_some_and(|token| self.word(token).contains(' '))
    }

    /// Whether a clause speaks of "the draft", which is no order to draft.
    fn is_thing(&self, clause: &Clause) -> bool {
        let tokens = self.tokens(&clause.tokens);
        let word = tokens.iter().position(|token| token.is(DEFER)).unwrap_or(0);
        self.language != Language::Chinese
            && !self.defers_with_phrase(clause)
            && !self.hits(clause.tokens.start..clause.tokens.start + word).is_empty()
    }
}
