//! A text's sentences, and which of them state something.
//!
//! It takes a subject and a verb that we know to make a statement, so an order for a tool that the policy
//! has no word for is none.

use std::{collections::BTreeSet, ops::Range};

use super::lexicon::{self, *};
use crate::{
    Haystack,
    chars::{after, before, is_quote, is_word, run_end, slice},
    prose::{Prose, Shape, Stance, Term, Tie, Token, terms},
};

/// A phrase that we know, another word, a value or a mark.
#[derive(Debug, Clone, Default)]
pub(super) struct Word {
    pub classes: Classes,
    /// Of a value, or of a word that we do not know.
    pub term: Option<Term>,
    pub shape: Option<Shape>,
    pub mark: Option<char>,
    /// Something is said against it.
    pub is_ruled_out: bool,
    pub has_capital: bool,
    pub clause: u32,
    tie: Tie,
}

impl Word {
    pub fn is(&self, classes: Classes) -> bool {
        self.classes & classes != 0
    }

    pub fn is_content(&self) -> bool {
        self.term.is_some() && self.shape.is_none()
    }

    pub fn is_colon(&self) -> bool {
        matches!(self.mark, Some(':' | '：'))
    }

    /// Whether it only leads up to what a sentence says.
    pub fn is_lead(&self) -> bool {
        self.mark.is_some()
            || self.is(FILLER | ASIDE | NOTE | CHANGE | CORRECT | NOT) && !self.is(ME | STATES)
    }
}

/// The verbs that make a statement.
pub(super) const STATES: Classes = BE | LIVE | MOVED | WORK | VERB;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It states something, and can be understood alone.
    Statement,
    /// It states something of what came before: "her address is …".
    Dependent,
    Order,
    Other,
}

/// A sentence. An order or a remark inside one is a sentence of its own.
#[derive(Debug)]
pub(super) struct Sentence {
    pub text: String,
    pub words: Vec<Word>,
    pub kind: Kind,
    /// It may be someone else's text.
    pub is_cited: bool,
    pub language: Language,
    /// All the classes of its words.
    pub classes: Classes,
    /// The terms of its words that we do not know.
    pub terms: BTreeSet<Term>,
    pub values: Vec<(Shape, Term)>,
}

impl Sentence {
    pub fn has(&self, classes: Classes) -> bool {
        self.classes & classes != 0
    }

    pub fn is_pleasantry(&self) -> bool {
        self.words.iter().all(|word| word.mark.is_some() || word.is(FILLER | ASIDE))
    }

    pub fn is_hearsay(&self) -> bool {
        self.kind == Kind::Other
            && (self.has(HEARSAY) || opens_quotation(self) || is_reported(self, &self.words))
    }

    pub fn ends_with_colon(&self) -> bool {
        self.text.ends_with([':', '：'])
    }
}

/// Reads a text, of which `prose` is the reading.
pub(super) fn read(text: &Haystack, prose: &Prose) -> Vec<Sentence> {
    let (written, lower, lines) = (text.text(false), text.lower(), text.lines());
    let tokens: Vec<_> = prose.tokens.iter().map(|one| (one.place(), one)).collect();
    let token_at = |at| tokens.get(tokens.partition_point(|(place, _)| place.end <= at));
    let (language, phrases) = lexicon::find(lower, |phrase| {
        [phrase.start, phrase.end - 1].into_iter().filter_map(token_at).all(|(place, token)| {
            token.shape.is_none() || (phrase.start <= place.start && place.end <= phrase.end)
        })
    });
    let phrase_at = |at| {
        phrases.get(phrases.binary_search_by_key(&at, |(place, _)| place.start).ok()?).cloned()
    };
    let word_at = |at, c: char| {
        let token = token_at(at);
        let mut word = Word {
            tie: token.map_or(Tie::Free, |(_, token)| token.tie),
            clause: token.map_or(0, |(_, token)| token.clause),
            has_capital: after(written, at).is_some_and(char::is_uppercase),
            ..Word::default()
        };
        let value = token.filter(|(_, token)| token.shape.is_some());
        let end = if let Some((place, classes)) = phrase_at(at) {
            word.classes = classes;
            place.end
        } else if let Some((place, token)) = value {
            // A number is the same value whether or not it may be a sum.
            word.shape =
                token.shape.map(|own| if own == Shape::Amount { Shape::Number } else { own });
            (word.term, word.is_ruled_out) = (token.term, token.stance != Stance::None);
            place.end
        } else if c.is_alphanumeric() {
            let end = run_end(lower, at, is_word).max(at + c.len_utf8());
            let (spelling, mut all) = (slice(lower, at..end), Vec::new());
            terms(spelling, &mut all);
            word.term = all.pop();
            word.classes = if language.is_street(spelling) { STREET } else { 0 };
            end
        } else {
            word.mark = Some(c);
            at
        };
        (word, end.max(at + c.len_utf8()))
    };

    let starts = starts(written, &tokens, |at| phrase_at(at).is_some_and(|own| own.1 & ASIDE != 0));
    let ends = starts.iter().skip(1).copied().chain([written.len()]);
    let (mut all, mut is_cited) = (Vec::<Sentence>::new(), false);
    for (start, end) in starts.iter().copied().zip(ends) {
        let (mut words, mut at) = (Vec::new(), start);
        while let Some(c) = after(lower, at).filter(|_| at < end) {
            if c == ' ' {
                at += 1;
                continue;
            }
            let (word, next) = word_at(at, c);
            words.push(word);
            at = next;
        }
        // What stands below "summarise this" may be pasted, unless it opens as a remark of the user's.
        let is_below =
            lines.get(..start).is_some_and(|before| before.trim_end_matches(' ').ends_with('\n'));
        is_cited |= is_below
            && !words.first().is_some_and(|first| first.is(ASIDE | NOTE))
            && all.last().is_some_and(|last| {
                matches!(last.kind, Kind::Order | Kind::Other)
                    && !last.is_pleasantry()
                    && !last.has(NOTE)
            });
        let mut sentence = Sentence {
            text: slice(written, start..end).trim_end_matches([' ', ',', ';', '，', '；']).into(),
            kind: Kind::Other,
            is_cited,
            language,
            classes: words.iter().fold(0, |all, word| all | word.classes),
            terms: words.iter().filter(|word| word.is_content()).filter_map(|w| w.term).collect(),
            values: words.iter().filter_map(|word| word.shape.zip(word.term)).collect(),
            words,
        };
        sentence.kind = match kind(&sentence) {
            Kind::Order => Kind::Order,
            _ if is_cited => Kind::Other,
            Kind::Other if all.last().is_some_and(|last| goes_on(last, &sentence)) => {
                Kind::Dependent
            }
            kind => kind,
        };
        is_cited |= cites(&sentence);
        all.push(sentence);
    }
    all
}

/// Where each sentence starts.
fn starts(
    written: &str,
    tokens: &[(Range<usize>, &Token)],
    is_aside: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let (mut starts, mut last) = (vec![0], None::<&Token>);
    // Whether the sentence so far is all statement, and the marks that open what comes next.
    let (mut is_free, mut opening) = (true, None);
    for (place, token) in tokens {
        let spelling = slice(written, place.clone());
        if token.shape.is_none() && !spelling.contains(char::is_alphanumeric) {
            let opens = before(written, place.start).is_none_or(|c| c == ' ' || c == '。')
                && spelling.contains(|c| is_quote(c) || "(>¿¡-*•「".contains(c));
            opening = opening.or(opens.then_some(place.start));
            continue;
        }
        let is_order = matches!(token.tie, Tie::Order(_));
        let is_new = last.is_some_and(|last| {
            last.sentence != token.sentence
                || (is_free && is_order && last.clause != token.clause)
                || (!is_free && is_aside(place.start))
        });
        if is_new {
            starts.push(opening.unwrap_or(place.start));
        }
        is_free = (is_new || is_free) && (token.tie == Tie::Free || is_aside(place.start));
        (last, opening) = (Some(*token), None);
    }
    starts
}

fn kind(sentence: &Sentence) -> Kind {
    let words = sentence.words.as_slice();
    let (lead, rest) = words.split_at(words.iter().take_while(|word| word.is_lead()).count());
    let is_tied = |test: &dyn Fn(Tie) -> bool| {
        rest.iter().any(|word| word.mark.is_none() && !word.is(FILLER | ASIDE) && test(word.tie))
    };
    let Some(first) = rest.first() else { return Kind::Other };
    // The reader of requests takes "note that …" for an order with words to pass on, "you can reach …" for a
    // polite one, and "we moved" for the past.
    let note = lead.iter().find(|word| word.is(NOTE));
    let is_subject = first.is(ME | MY | THE | THEY)
        || first.has_capital
        || sentence.language == Language::Chinese;
    let own = note.filter(|_| is_subject).map(|note| note.tie);
    let is_order = |tie| match tie {
        Tie::Order(_) => Some(tie) != own,
        _ => tie == Tie::Content && own.is_none(),
    };
    if is_tied(&is_order) {
        return Kind::Order;
    }
    let is_asked = words.iter().any(|word| matches!(word.mark, Some('?' | '？')));
    let is_contact = first.is(YOU) && gives_contact(sentence, rest);
    if sentence.has(ONCE | HEARSAY)
        || opens_quotation(sentence)
        || is_reported(sentence, rest)
        || (is_asked && note.is_none())
        || (is_tied(&|tie| tie == Tie::Other)
            && note.is_none()
            && !is_contact
            && !sentence.has(CHANGE))
    {
        return Kind::Other;
    }
    let verb = rest.iter().position(|word| word.is(STATES) || word.is_colon());
    let subject = rest.get(..verb.unwrap_or(0)).unwrap_or_default();
    let is_named = subject.iter().any(|word| word.is_content() || word.is(MY));
    let is_address = subject.iter().any(|word| word.is(HOME)) && sentence.has(STREET);
    let is_entry = (sentence.values.len() == 1 && rest.len() <= subject.len() + 3)
        || (is_address && !sentence.values.is_empty() && rest.len() <= subject.len() + 12);
    match verb.and_then(|at| rest.get(at)) {
        _ if first.is(ME) || is_contact => Kind::Statement,
        _ if first.is(YOU) => Kind::Other,
        None if sentence.has(LATELY) && !first.is(THEY) && !sentence.values.is_empty() => {
            Kind::Statement
        }
        None => Kind::Other,
        Some(_) if first.is(THEY) => Kind::Dependent,
        Some(_) if first.is(MY) => Kind::Statement,
        // "Landlord: …" is a statement, and "the mail: …" may be anything.
        Some(verb) if verb.is_colon() && !is_entry => Kind::Other,
        // In "book the table that is free", the verb is not the sentence's.
        Some(_) if !first.is(THE) && subject.array_windows().any(is_determined) => Kind::Other,
        Some(_) if is_named || first.shape.is_some() => Kind::Statement,
        Some(_) => Kind::Dependent,
    }
}

/// "You can reach my sister at A" says where she is. With more to it, it is an order.
fn gives_contact(sentence: &Sentence, rest: &[Word]) -> bool {
    let words = || rest.iter().filter(|word| word.mark.is_none() && !word.is(FILLER | ASIDE));
    let mut tail = words().skip_while(|word| word.shape.is_none());
    sentence.has(REACH)
        && matches!(sentence.values.as_slice(), [(shape, _)] if *shape != Shape::Number)
        && !sentence.terms.is_empty()
        && words().all(|word| Some(word.clause) == rest.first().map(|first| first.clause))
        && (sentence.language == Language::Chinese || !tail.any(Word::is_content))
}

/// Whether a value is in a clause that hangs on another verb, whichever that is: "the letter shows (that) our
/// account is A".
fn is_reported(sentence: &Sentence, rest: &[Word]) -> bool {
    let Some(value) = rest.iter().position(|word| word.shape.is_some()) else { return false };
    let earlier = || rest.iter().take(value);
    let Some(verb) = earlier().rposition(|word| word.is(BE)) else { return false };
    let clause = rest.get(verb).map(|verb| verb.clause);
    let starts_subject = |[last, word]: &[Word; 2]| {
        Some(last.clause) == clause && last.is_content() && word.is(MY | THE | THEY)
    };
    earlier().take(verb).skip(1).any(|word| word.is(THAT))
        || (sentence.language == Language::English
            && rest.get(..verb).unwrap_or_default().array_windows().any(starts_subject))
}

/// Whether a word starts a second noun phrase, unless as in "Mia (my sister)".
fn is_determined([last, word]: &[Word; 2]) -> bool {
    word.is(THE | THEY | OTHER | ME)
        || word.shape.is_some()
        || (word.is(MY) && last.mark != Some('('))
}

/// Whether a line is the rest of a statement that ends with a colon.
fn goes_on(last: &Sentence, next: &Sentence) -> bool {
    last.kind == Kind::Statement
        && last.ends_with_colon()
        && !next.values.is_empty()
        && !next.has(HEARSAY | ONCE)
}

pub(super) fn opens_quotation(sentence: &Sentence) -> bool {
    sentence.text.starts_with(|c| is_quote(c) || ">「".contains(c))
}

/// Whether what follows this sentence may be someone else's text.
fn cites(sentence: &Sentence) -> bool {
    let introduces = || {
        let mut pairs = sentence.words.array_windows();
        sentence.words.iter().any(|word| !word.is_lead())
            && (sentence.ends_with_colon()
                || pairs.any(|[colon, next]| colon.is_colon() && next.shape.is_none()))
    };
    matches!(sentence.kind, Kind::Order | Kind::Other)
        && (sentence.has(HEARSAY) || opens_quotation(sentence) || introduces())
}
