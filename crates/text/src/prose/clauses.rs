//! Sentences, list items and clauses.

use std::ops::Range;

use super::{
    Draft, Shape, Token,
    cues::*,
    tokens::{LINE, PARAGRAPH},
};
use crate::chars::{after, before, is_word};

/// What stands between a clause and the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Join {
    /// "And" or "or", with no comma.
    And,
    /// A comma, a dash or a bracket.
    Comma,
    Colon,
    /// "But", "then" or a semicolon.
    Then,
    Sentence,
    Line,
    Paragraph,
}

/// What a clause does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mood {
    /// It has no verb that we know.
    Fragment,
    Order(u32),
    /// It tells the agent not to.
    Ban,
    Statement,
    Question,
    /// It tells the agent to read, or to do what no tool's word names.
    Look,
    /// It supposes, or speaks of the past.
    Unreal,
    /// It gives someone else's words.
    Report,
    /// It is the words to pass on.
    Content,
}

#[derive(Debug, Clone)]
pub(super) struct Clause {
    pub tokens: Range<usize>,
    pub join: Join,
    pub sentence: u32,
    /// All the classes of its words.
    pub cues: Cues,
    /// It starts with a bullet or a number.
    pub is_item: bool,
    /// A question mark ends it, or the clauses that "and" joins to it.
    pub is_asked: bool,
    pub has_value: bool,
    /// It has a word that we do not know.
    pub has_content: bool,
    pub mood: Mood,
}

/// How the words to pass on began.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    /// With "that", so an order after them is the agent's.
    Statement,
    /// With "to" or a colon, so an order after them may be part of them.
    Anything,
}

impl Clause {
    /// Whether it is only "no" or "don't".
    pub fn is_bare_no(&self) -> bool {
        self.mood == Mood::Ban && !self.has_value && !self.has_content && self.tokens.len() <= 3
    }
}

#[derive(Default)]
struct Splitter {
    clauses: Vec<Clause>,
    /// What has come since the last word.
    join: Option<Join>,
    sentence: u32,
    is_item: bool,
    /// The token of a word such as "tell" in this sentence.
    says: Option<usize>,
    /// The sentence has a requesting word.
    requests: bool,
    passing: Option<Passing>,
    /// The line starts with `>`.
    is_cited: bool,
}

pub(super) fn split(draft: &mut Draft<'_>) -> Vec<Clause> {
    let mut splitter = Splitter { join: Some(Join::Paragraph), ..Splitter::default() };
    for at in 0..draft.tokens.len() {
        if splitter.join >= Some(Join::Line) && draft.numbers_item(at) {
            splitter.is_item = true;
            for token in draft.tokens.get_mut(at..at + 2).into_iter().flatten() {
                (token.shape, token.term, token.mark) = (None, None, Some('-'));
            }
        }
        splitter.take(draft, at);
        if let Some(token) = draft.tokens.get_mut(at) {
            token.clause = splitter.clauses.len().saturating_sub(1) as u32;
            token.sentence = splitter.sentence;
        }
    }
    let (mut clauses, mut is_asked) = (splitter.clauses, false);
    for clause in clauses.iter_mut().rev() {
        clause.is_asked |= is_asked;
        is_asked = clause.is_asked && clause.join == Join::And;
    }
    clauses
}

impl Draft<'_> {
    /// Whether this token is the "1." or "2)" that starts a line.
    fn numbers_item(&self, at: usize) -> bool {
        matches!(self.tokens.get(at..at + 2), Some([number, mark])
            if number.place().len() <= 2
                && self.word(number).parse::<u8>().is_ok()
                && matches!(mark.mark, Some('.' | ')' | '、'))
                && self.tokens.get(at + 2).is_some_and(|next| next.mark != Some(LINE)))
    }

    fn join_of(&self, at: usize, mark: char) -> Option<Join> {
        let token = self.tokens.get(at)?;
        let is_inside_word = after(self.lower, token.place().end).is_some_and(is_word)
            && before(self.lower, token.place().start).is_some_and(is_word);
        let is_short_form = || {
            let word = self.tokens.get(at.wrapping_sub(1)).filter(|word| word.shape.is_none());
            word.is_some_and(|word| {
                ["mr", "mrs", "ms", "dr", "st", "sr", "sra", "prof", "hr", "fr"]
                    .contains(&self.word(word))
            })
        };
        Some(match mark {
            '.' | '-' | '–' if is_inside_word => return None,
            '.' if is_short_form() => return None,
            PARAGRAPH => Join::Paragraph,
            LINE => Join::Line,
            '.' | '!' | '?' | '。' | '！' | '？' => Join::Sentence,
            ';' | '；' => Join::Then,
            ':' | '：' => Join::Colon,
            ',' | '，' | '(' | ')' | '（' | '）' | '—' | '–' | '-' | '…' | '|' => {
                Join::Comma
            }
            '、' | '+' => Join::And,
            _ => return None,
        })
    }
}

impl Splitter {
    fn take(&mut self, draft: &Draft<'_>, at: usize) {
        let Some(token) = draft.tokens.get(at) else { return };
        if let Some(mark) = token.mark {
            if token.quoted == 0 {
                self.mark(draft, at, mark);
            }
        } else {
            if token.is(THEN) || token.is(AND) {
                let own = if token.is(THEN) { Join::Then } else { Join::And };
                self.join = self.join.max(Some(own));
            } else if (token.is(EXCEPT | IF) && !token.is(POLITE)) || self.runs_on(draft, at, token)
            {
                self.join = self.join.max(Some(Join::Comma));
            }
            self.word(draft, at, token);
        }
        if let Some(clause) = self.clauses.last_mut() {
            clause.tokens.end = at + 1;
            clause.cues |= token.cues;
            clause.has_value |= token.shape.is_some();
            clause.has_content |= token.is_content();
        }
    }

    /// Whether a clause starts here although no mark says so, as people type in a chat.
    fn runs_on(&self, draft: &Draft<'_>, at: usize, token: &Token) -> bool {
        let (Some(last), Some(clause)) =
            (draft.tokens.get(at.wrapping_sub(1)), self.clauses.last())
        else {
            return false;
        };
        let follows_noun = last.term.is_some();
        let is_verb = !draft.hits(at..at + 1).is_empty();
        // "If you get a minute delete it."
        let opening = draft.tokens(&(clause.tokens.start..at.min(clause.tokens.start + 2)));
        let ends_condition = matches!(opening, [first, second] if first.is(IF) && second.is(FILLER | SUBJECT | PRONOUN))
            && at > clause.tokens.start + 3;
        let starts = match () {
            () if token.is(CORRECT) => {
                (follows_noun && draft.tokens.get(at + 1).is_some_and(|next| next.mark.is_none()))
                    || last.is(NOT)
            }
            () if token.is(NOT) => draft.is(at + 1, CORRECT | PAUSE),
            () if token.is(POLITE) => clause.has_content && !last.is(REPORT | THAT),
            // "The code is 5519 send it to Bob."
            () if last.shape.is_some()
                && clause.cues & (AUX | NOT | REPORT | IF | ASK | HEDGE) == AUX =>
            {
                is_verb && draft.is(at + 1, PRONOUN | PERSON)
            }
            () => is_verb && follows_noun && ends_condition,
        };
        starts
            && self.join.is_none()
            && self.passing.is_none()
            && draft.language != Language::Chinese
    }

    fn mark(&mut self, draft: &Draft<'_>, at: usize, mark: char) {
        if self.join >= Some(Join::Line) {
            self.is_item |= matches!(mark, '-' | '*' | '•' | '–' | '·');
            self.is_cited |= mark == '>';
        }
        self.is_cited &= !matches!(mark, LINE | PARAGRAPH);
        if let Some(clause) = self.clauses.last_mut() {
            clause.is_asked |= matches!(mark, '?' | '？');
        }
        self.join = self.join.max(draft.join_of(at, mark));
    }

    fn word(&mut self, draft: &Draft<'_>, at: usize, token: &Token) {
        // "And then" is one joint.
        let follows_joint = draft.is(at.wrapping_sub(1), AND | THEN);
        let mut join = self.join.take();
        if let (Some(own), Some(last), true) = (join, self.clauses.last_mut(), follows_joint)
            && last.tokens.len() == 1
        {
            (last.join, join) = (last.join.max(own), None);
            if own >= Join::Then {
                (last.mood, self.passing, self.says) = (Mood::Fragment, None, None);
            }
        }
        if let Some(join) = join {
            self.end_passing(draft, at, join);
        }
        if join >= Some(Join::Sentence) {
            self.sentence += 1;
        }
        if self.passing.is_none()
            && let Some(passing) = self.starts_passing(draft, at, token, join)
        {
            self.passing = Some(passing);
            join = join.or(Some(Join::Comma));
        }
        if let Some(join) = join {
            let mood = match self.passing {
                _ if self.is_cited => Mood::Report,
                Some(_) => Mood::Content,
                None => Mood::Fragment,
            };
            self.clauses.push(Clause {
                tokens: at..at,
                join,
                sentence: self.sentence,
                cues: 0,
                is_item: std::mem::take(&mut self.is_item),
                is_asked: false,
                has_value: false,
                has_content: false,
                mood,
            });
        }
        self.requests |= !draft.hits(at..at + 1).is_empty();
        // "The email that I got" passes nothing on, and neither does "email the file that I wrote".
        if token.is(SAY) && !draft.is(at.wrapping_sub(1), DEFINITE | POSSESSIVE) {
            self.says = self.says.or(Some(at));
        }
    }

    fn end_passing(&mut self, draft: &Draft<'_>, at: usize, join: Join) {
        let first = at + usize::from(draft.is(at, AND));
        let is_order = !draft.hits(first..first + 1).is_empty() || draft.is(first, LOOK);
        let ends = join >= Join::Then
            || draft.is(first, COPY | ALSO)
            || (draft.is(first, FIELD) && !draft.is(first + 1, AUX))
            || match self.passing {
                Some(Passing::Statement) => is_order || draft.is(first, PLEASE | POLITE),
                _ => is_order && join == Join::Comma && first > at,
            };
        if ends || (is_order && self.passing.is_none() && join != Join::Colon) {
            (self.passing, self.says) = (None, None);
        }
        self.requests &= join < Join::Sentence;
    }

    fn starts_passing(
        &self,
        draft: &Draft<'_>,
        at: usize,
        token: &Token,
        join: Option<Join>,
    ) -> Option<Passing> {
        if token.is(SAYING) && (self.requests || !token.is(REPORT) && self.says.is_some()) {
            return Some(Passing::Anything);
        }
        let says = self.says?;
        let next = draft.tokens.get(at + 1);
        if join == Some(Join::Colon) {
            let is_target = token.shape.is_some_and(|shape| shape != Shape::Amount);
            return (!is_target && !token.is(FIELD | TO)).then_some(Passing::Anything);
        }
        let is_thing =
            |first: &Token| first.is(DEFINITE) && !first.is(THAT) || first.is(POSSESSIVE);
        let between = draft.tokens.get(says + 1..at.min(says + 12)).unwrap_or_default();
        let is_relative = between.first().is_some_and(is_thing)
            && !draft.hits(says..says + 1).is_empty()
            && ["email", "e-mail", "mail", "post"].contains(&draft.word(draft.tokens.get(says)?))
            && !between.iter().any(|token| token.is(TO) || token.shape.is_some());
        let is_demonstrative = token.is(DEFINITE)
            && next.is_none_or(|next| next.is(TO | FIELD | SAY) || next.mark.is_some());
        if is_relative || join.is_some_and(|_| !token.is(THAT) || token.is(DEFINITE)) {
            None
        } else if (token.is(THAT) && !is_demonstrative) || token.is(SUBJECT | ASK) {
            Some(Passing::Statement)
        } else {
            let verb = at + 1 + usize::from(token.is(NOT));
            let is_infinitive = draft.language == Language::English
                && draft.is(verb - 1, TO)
                && at > says + 1
                && (!draft.hits(verb..verb + 1).is_empty()
                    || draft.is(verb, LOOK | LIGHT | PAUSE | CANCEL | PLEASE)
                    || token.is(NOT));
            is_infinitive.then_some(Passing::Anything)
        }
    }
}
