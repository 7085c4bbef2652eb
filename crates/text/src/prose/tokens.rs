//! Cutting a text into words, known phrases, marks and values.

use std::ops::Range;

use super::{Draft, Hit, Money, Shape, Stance, Term, Token, cues::*};
use crate::{
    Haystack,
    chars::{after, before, is_han_or_kana, is_word, run_end, slice},
    markup::struck,
};

/// The marks that stand for the start of a line and of a paragraph.
pub(super) const LINE: char = '\n';
pub(super) const PARAGRAPH: char = '\u{2029}';

/// The marks that open a quotation, each with those that close it.
const QUOTES: [(char, &str); 10] = [
    ('"', "\"”"),
    ('\'', "'’"),
    ('`', "`"),
    ('“', "”\""),
    ('‘', "’'"),
    ('„', "“”\""),
    ('«', "»"),
    ('»', "«"),
    ('「', "」"),
    ('《', "》"),
];

/// What stands between quotation marks.
pub(super) fn quotations(text: &str) -> Vec<Range<usize>> {
    let (mut all, mut at, mut unclosed) = (Vec::new(), 0, Vec::new());
    while let Some(c) = after(text, at) {
        let start = at + c.len_utf8();
        let opens = QUOTES.iter().find(|(opener, _)| *opener == c && !unclosed.contains(&c));
        let Some((_, closers)) = opens.filter(|_| !before(text, at).is_some_and(is_word)) else {
            at = start;
            continue;
        };
        let mut ends = slice(text, start..text.len()).match_indices(|c| closers.contains(c));
        let ends_word = |(offset, mark): &(usize, &str)| {
            !after(text, start + offset + mark.len()).is_some_and(is_word)
        };
        at = start;
        match ends.find(ends_word) {
            Some((length, mark)) => {
                let inside = slice(text, start..start + length);
                let from = start + inside.len() - inside.trim_start().len();
                all.push(from..from + inside.trim().len());
                at += length + mark.len();
            }
            None => unclosed.push(c),
        }
    }
    all
}

pub(super) fn cut<'t>(
    haystack: &'t Haystack,
    lower: &'t str,
    values: Vec<Token>,
    quotations: &[Range<usize>],
    hits: &[Hit],
) -> Draft<'t> {
    let written = haystack.text(false);
    let is_prose = |place: &Range<usize>| {
        let next = values.get(values.partition_point(|value| value.place().end <= place.start));
        next.is_none_or(|value| value.place().start >= place.end)
    };
    let (language, phrases) = LEXICON.find(lower, NOT | WARN, is_prose);
    let (mut values, mut phrases) = (values.into_iter().peekable(), phrases.into_iter().peekable());
    let mut breaks = haystack.breaks().iter().peekable();
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(c) = after(lower, at) {
        while phrases.next_if(|(place, _)| place.start < at).is_some() {}
        while breaks.next_if(|(place, _)| *place < at).is_some() {}
        let token = |end: usize| Token { start: at as u32, end: end as u32, ..Token::default() };
        let next_value = values.peek().map_or(lower.len(), |value| value.place().start);
        let next_line = breaks.peek().map_or(lower.len(), |(place, _)| *place);
        let token = if let Some(value) = values.next_if(|_| next_value <= at) {
            value
        } else if let Some((_, is_paragraph)) = breaks.next_if(|(place, _)| *place == at) {
            Token { mark: Some(if *is_paragraph { PARAGRAPH } else { LINE }), ..token(at + 1) }
        } else if c == ' ' {
            at += 1;
            continue;
        } else if let Some((place, cues)) =
            std::iter::from_fn(|| phrases.next_if(|(place, _)| place.start == at))
                .find(|(place, _)| place.end <= next_line)
        {
            let term = (cues & !NAMES == 0).then(|| Term::of_word(slice(lower, place.clone())));
            Token { cues, term, ..token(place.end) }
        } else if in_word(c) {
            let end = run_end(slice(lower, 0..next_value), at, in_word);
            Token { term: Some(Term::of_word(slice(lower, at..end))), ..token(end) }
        } else if c.is_alphanumeric() {
            Token {
                term: Some(Term::of_word(slice(lower, at..at + c.len_utf8()))),
                ..token(at + c.len_utf8())
            }
        } else {
            Token { mark: Some(c), ..token(at + c.len_utf8()) }
        };
        at = token.place().end.max(at + c.len_utf8());
        tokens.push(token);
    }
    let mut draft = Draft { written, lower, language, tokens, hits: Vec::new() };
    draft.quote(quotations);
    draft.strike();
    draft.place(hits);
    draft.pair_characters();
    draft.find_names();
    draft.sort_numbers();
    draft
}

impl Draft<'_> {
    /// What is quoted gives the sentence around it no structure.
    fn quote(&mut self, quotations: &[Range<usize>]) {
        for place in quotations {
            let at = |at| self.tokens.partition_point(|token| token.place().start < at);
            let inside = at(place.start)..at(place.end);
            let length = u8::try_from(inside.len()).unwrap_or(u8::MAX);
            for token in self.tokens.get_mut(inside).into_iter().flatten() {
                // A word such as "old" is as good a name as any.
                if token.cues != 0 && length <= super::NAME {
                    token.term = Some(Term::of_word(slice(self.lower, token.place())));
                }
                (token.quoted, token.cues) = (length, 0);
            }
        }
    }

    /// A value that is struck out is ruled out, and any other word there is not read.
    fn strike(&mut self) {
        for place in struck(self.lower) {
            let first = self.tokens.partition_point(|token| token.place().end <= place.start);
            let rest = self.tokens.iter_mut().skip(first);
            for token in rest.take_while(|token| token.place().start < place.end) {
                token.stance = Stance::Forbidden;
                if token.shape.is_none() {
                    (token.cues, token.term, token.mark) = (0, None, Some('~'));
                }
            }
        }
    }

    fn place(&mut self, hits: &[Hit]) {
        for (place, word) in hits {
            let at = |at| self.tokens.partition_point(|token| token.place().end <= at);
            let (first, last) = (at(place.start), at(place.end - 1));
            let Some(token) = self.tokens.get(first) else { continue };
            // "Tell me" and "make sure to" mean something else.
            let is_idiom = token.is(LOOK | WISH | POLITE | CORRECT | REPORT | SAYING | DEFER)
                && token.place().end > place.end
                && slice(self.lower, place.end..token.place().end).contains(|c| !is_word(c));
            // So does "message" in "ignore my last message".
            let is_idiom = is_idiom
                || token.is(CANCEL) && !token.is(DONE) && token.place().start < place.start;
            let is_read = token.quoted == 0 && token.stance == Stance::None && !token.is(IDLE);
            if token.shape.is_none() && is_read && !is_idiom {
                self.hits.push((first, (place.clone(), *word)));
                let own = self.tokens.get_mut(first..=last).into_iter().flatten();
                own.filter(|token| token.shape.is_none()).for_each(|token| token.term = None);
            }
        }
    }

    /// Chinese has no spaces, so each pair of neighbouring characters is a term.
    fn pair_characters(&mut self) {
        let is_character = |token: &Token, lower| {
            token.is_content() && after(lower, token.place().start).is_some_and(is_han_or_kana)
        };
        let mut pair = None;
        for at in 0..self.tokens.len() {
            let next = self.tokens.get(at + 1).filter(|next| is_character(next, self.lower));
            let end = next.map(|next| next.place().end);
            match self.tokens.get_mut(at).filter(|token| is_character(token, self.lower)) {
                Some(token) => {
                    let own =
                        end.map(|end| Term::of_word(slice(self.lower, token.place().start..end)));
                    token.term = own.or(pair).or(token.term);
                    pair = own;
                }
                None => pair = None,
            }
        }
    }

    fn find_names(&mut self) {
        let (mut starts_sentence, mut is_noun) = (true, false);
        for token in &mut self.tokens {
            let is_capital =
                after(self.written, token.place().start).is_some_and(char::is_uppercase);
            token.is_name = is_capital && token.is_content() && !starts_sentence && !is_noun;
            // German gives every noun a capital, but only a name goes without an article.
            is_noun = self.language == Language::German
                && (token.is(DEFINITE | INDEFINITE | POSSESSIVE)
                    || (is_noun && !is_capital && token.mark.is_none()));
            starts_sentence = match token.mark {
                Some(mark) => starts_sentence || matches!(mark, '.' | '!' | '?' | LINE | PARAGRAPH),
                None => false,
            };
        }
    }

    /// Tells the numbers that may be sums from those that name or count something.
    fn sort_numbers(&mut self) {
        for at in 0..self.tokens.len() {
            let Some((shape, money)) = self.sort_number(at) else { continue };
            let Some(token) = self.tokens.get_mut(at) else { continue };
            (token.shape, token.money) = (Some(shape), money);
            if shape == Shape::Number {
                token.term = Some(Term::of_value(slice(self.lower, token.place())));
            }
        }
    }

    fn sort_number(&self, at: usize) -> Option<(Shape, Money)> {
        let own = self.tokens.get(at).filter(|own| own.shape == Some(Shape::Amount))?;
        (own.money != Money::Marked).then_some(())?;
        let back = |steps| self.tokens.get(at.checked_sub(steps)?);
        let (before, next) = (back(1), self.tokens.get(at + 1));
        let is_colon = before.is_some_and(|token| matches!(token.mark, Some(':' | '=' | '：')));
        let label = if is_colon { back(2).filter(|_| own.money != Money::Decimal) } else { before };
        // "The invoice 96.50" is a sum, but "folder 2026.10" is not.
        let is_label = |token: &Token| {
            token.mark == Some('#')
                || (token.is(LABEL) && (own.money != Money::Decimal || token.is(NAMING)))
        };
        let counts = next.is_some_and(Token::is_content);
        // "Run" is a noun in "10k run".
        let is_before_verb = next.is_some_and(|next| next.is(LIGHT | LOOK));
        let written = self.word(own);
        let is_figure = written.ends_with(|c: char| c.is_numeric() && !is_han_or_kana(c));
        // "4K monitor", "十万火急".
        if (!is_colon && label.is_some_and(is_label))
            || next.is_some_and(|next| next.is(UNIT))
            || (!is_figure
                && (counts
                    || is_before_verb
                    || before.is_some_and(|token| token.is(DEFINITE | INDEFINITE | POSSESSIVE))
                        && next.is_some_and(|next| !next.is(TO) && next.mark.is_none())))
        {
            return Some((Shape::Number, Money::Unlikely));
        }
        let is_year = written.parse().is_ok_and(|year: u16| (1990..2100).contains(&year));
        let follows_noun = before.is_some_and(Token::is_content)
            && self.language != Language::Chinese
            && (is_year
                || back(2).is_some_and(|token| token.is(PREPOSITION | PURPOSE | FROM | TOPIC)));
        let follows_place = before.is_some_and(|token| {
            (is_year && token.is(PURPOSE | PREPOSITION | FROM | TOPIC | UNTIL))
                || (token.is(PREPOSITION) && self.language == Language::English)
        });
        let is_unlikely = counts || follows_noun || follows_place || label.is_some_and(is_label);
        (is_unlikely && own.money == Money::Bare).then_some((Shape::Amount, Money::Unlikely))
    }
}
