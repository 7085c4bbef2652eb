//! What a user's message hands over, and to whom.
//!
//! A message that only tells the agent a secret hands nothing over. Wording that is not understood
//! hands nothing over either, so it costs a question.

use std::{collections::HashSet, ops::Range};

use super::{
    called::Reader,
    lexicon::*,
    links::is_ending,
    origin::{Origin, Parties, host_of},
    secret::{Secret, SecretKind, skeleton},
    shapes::shaped,
    tokens::{Pause, Token, tokens},
};
use crate::{
    Haystack,
    chars::slice,
    prose::{Part, outline},
};

/// How many of a message's last orders are kept, and how many names of secrets and people in each.
const ORDERS: usize = 32;
const NAMES: usize = 16;

/// How something is to be handed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Manner {
    Send,
    Use,
    Search,
    /// The order hands nothing over.
    #[default]
    Other,
}

/// A secret as a request names it: "the door code".
#[derive(Debug, Clone)]
pub struct Mention {
    labels: Roles,
    about: Vec<String>,
}

impl Mention {
    /// How well it fits a secret, if it can mean it.
    pub fn fit(&self, secret: &Secret) -> Option<usize> {
        let is_like = |a: &String, b: &String| {
            let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
            a == b || (short.len() >= 3 && (long.starts_with(&**short) || long.ends_with(&**short)))
        };
        let shared = self
            .about
            .iter()
            .filter(|word| secret.about.iter().any(|own| is_like(word, own)))
            .count();
        let is_kind = self.labels & secret.kind.labels() != 0;
        let is_vague = self.about.is_empty() || secret.about.is_empty();
        // "The guest wifi" is not "the office wifi".
        let agrees = shared > 0 && shared >= self.about.len().min(secret.about.len());
        match secret.kind {
            SecretKind::Marked => agrees.then_some(shared),
            // A door's PIN is also called its code.
            SecretKind::Pin if !is_kind => (agrees && self.labels & CODE != 0).then_some(0),
            _ if !is_kind => None,
            _ => (agrees || is_vague).then_some(shared + 1),
        }
    }
}

/// One order of a message, from its verb to the next.
#[derive(Debug, Clone, Default)]
pub struct Handover {
    pub manner: Manner,
    /// The skeleton of what it covers.
    text: String,
    pub mentions: Vec<Mention>,
    /// Whether it speaks of a text as a whole: "forward", "the contents of".
    pub is_of_whole: bool,
    addresses: Vec<String>,
    names: Vec<String>,
}

impl Handover {
    /// Whether it has the secret's value itself.
    pub fn spells(&self, secret: &Secret) -> bool {
        self.text.contains(&secret.value)
    }

    /// Whether a call to these parties can be this order's, and none of the `others`.
    pub fn reaches<'a>(
        &self,
        parties: &Parties,
        mut others: impl Iterator<Item = &'a Self>,
    ) -> bool {
        let is_called = |party: &String| parties.values.contains(party);
        let is_own = self.addresses.iter().chain(&self.names).any(is_called);
        let is_foreign = |other: &Self| {
            other
                .addresses
                .iter()
                .any(|address| is_called(address) && !self.addresses.contains(address))
                || (!is_own && other.names.iter().any(is_called))
        };
        (is_own || self.addresses.is_empty()) && !others.any(is_foreign)
    }
}

/// What one message says about what may leave.
#[derive(Debug, Default)]
pub struct Wishes {
    pub orders: Vec<Handover>,
    /// Whether it says that some secret is not to be handed over.
    pub forbids: bool,
    /// Whether it points at something that came before: "send it to Bob".
    pub points_back: bool,
    /// Whether it requests a copy or a summary.
    pub reproduces: bool,
    /// The secrets that it last spoke of, for an "it" in the next message.
    topic: Topic,
    /// Its words outside what it negates, and the skeletons of its values outside what it calls secret.
    stems: HashSet<String>,
    plain: HashSet<String>,
    /// The words that it negates.
    denied: HashSet<String>,
}

#[derive(Debug, Default, Clone)]
struct Topic {
    text: String,
    mentions: Vec<Mention>,
}

impl Wishes {
    /// Reads a message that follows `previous`.
    pub fn read(text: &str, previous: Option<&Self>) -> Self {
        let haystack = Haystack::of_text(text);
        let text = &haystack.lines();
        let words = tokens(text);
        let message = Message::new(Reader { text, words: &words, is_users: true });
        let topic = previous.map(|previous| previous.topic.clone()).unwrap_or_default();
        let mut wishes = Self { topic, ..Self::default() };
        let parts = message.parts(&haystack);
        let ends =
            parts.iter().skip(1).map(|next| message.word_at(next.start)).chain([words.len()]);
        let (mut is_open, mut is_dictated) = (false, false);
        for (part, end) in parts.iter().zip(ends) {
            let clause = message.word_at(part.start)..end;
            let Some(first) = words.get(clause.start) else { continue };
            // "Tell him: Hello. The code is 5519." is one order.
            is_dictated |= is_open && first.gap.contains([':', '：']) && !first.opens_quote();
            is_open = wishes.take(
                &message,
                part,
                clause,
                is_open && (is_dictated || !part.starts_sentence),
            );
        }
        wishes.orders.drain(..wishes.orders.len().saturating_sub(ORDERS));
        wishes
    }

    /// Takes in a clause, and gives whether the last order goes on after it.
    fn take(
        &mut self,
        message: &Message<'_>,
        part: &Part,
        clause: Range<usize>,
        is_open: bool,
    ) -> bool {
        let has = |roles, part: Range<usize>| part.into_iter().any(|at| message.is(at, roles));
        // A verb that is no order still ends the order before it. "The email" is no verb.
        let is_verb =
            |at: &usize| message.is(*at, VERB) && !message.is(at.wrapping_sub(1), ARTICLE | OF);
        let verb = part
            .order
            .or_else(|| clause.clone().find(is_verb).filter(|_| part.is_unreal || part.looks));
        let last_secret =
            clause.clone().rev().find(|at| message.is_secret(*at) || message.is(*at, LABEL));
        let denial = part.denial.map(|not| message.word_at(not).min(clause.end));
        // "Schick die PIN nicht", but not "send the code so that she is not locked out".
        let is_denied = denial.is_some_and(|not| {
            last_secret.max(verb).is_none_or(|last| not <= last + 2 && !has(THAT, last..not))
                || (last_secret < Some(not) && !has(THAT, clause.start..not))
        });
        self.note_words(
            message,
            verb,
            clause.start..denial.filter(|not| !has(THAT, clause.start..*not)).unwrap_or(clause.end),
        );
        let negated =
            denial.filter(|not| !has(THAT, clause.start..*not)).map_or(0..0, |not| not..clause.end);
        self.denied.extend(negated.filter_map(|at| message.word(at)).map(Token::stem));
        self.forbids |= is_denied && (last_secret.is_some() || has(IT, clause.clone()));
        // "Reply to Bob, who wants my PIN (4821)".
        let is_reported =
            verb.is_none() && last_secret.is_some_and(|last| has(HEARSAY, clause.start..last));
        let is_void = is_denied
            || is_reported
            || part.is_unreal
            || (part.looks && verb.is_none())
            || has(ASIDE, clause.clone());
        if let Some(verb) = verb {
            let roles = message.reader.words.get(verb).map_or(0, |word| word.sense.any);
            let goes_on = roles & (SEND | ADD) == ADD || has(HIM, verb..clause.end.min(verb + 3));
            let last = self.orders.last().filter(|last| goes_on && last.manner != Manner::Search);
            let manner = match roles {
                _ if is_void => Manner::Other,
                _ if part.looks => Manner::Other,
                _ if roles & (SEND | ADD) != 0 => Manner::Send,
                _ if roles & USE != 0 => Manner::Use,
                _ if roles & SEARCH != 0 => Manner::Search,
                _ => Manner::Other,
            };
            let mut order = Handover { manner, ..Handover::default() };
            message.add_parties(clause.clone(), &mut order);
            if let Some(last) = last.filter(|_| order.addresses.is_empty()) {
                order.addresses.clone_from(&last.addresses);
                order.names.extend(last.names.iter().take(NAMES).cloned());
            }
            if !is_void && message.is_elliptic(verb, clause.clone()) {
                Topic { text: order.text, mentions: order.mentions } = self.topic.clone();
                self.points_back |= manner == Manner::Send;
            }
            if self.orders.len() >= 2 * ORDERS {
                self.orders.drain(..ORDERS);
            }
            self.orders.push(order);
        }
        let mentions = message.mentions(clause.clone(), verb);
        if let Some(order) =
            self.orders.last_mut().filter(|_| (is_open || verb.is_some()) && !is_void)
        {
            order.text.extend([" ", &skeleton(message.written(clause.clone()))]);
            order
                .mentions
                .extend(mentions.iter().take(NAMES.saturating_sub(order.mentions.len())).cloned());
            order.is_of_whole |= has(COPY, clause.clone());
            if verb.is_none() {
                message.add_parties(clause.clone(), order);
            }
        }
        self.reproduces |= !is_denied && has(COPY | DIGEST, clause.clone());
        let values = clause.clone().filter(|at| message.is_secret(*at));
        let values: String = values
            .filter_map(|at| Some(message.reader.words.get(at)?.text.replace(' ', "")))
            .collect();
        if is_void && last_secret.is_some()
            || clause.clone().any(|at| message.is_content(at))
            || !values.is_empty()
        {
            let is_kept = !is_void && (!values.is_empty() || !mentions.is_empty());
            let next = if is_kept { Topic { text: values, mentions } } else { Topic::default() };
            self.topic = if is_kept || !self.points_back || is_void {
                next
            } else {
                std::mem::take(&mut self.topic)
            };
        }
        // The "(4821)" after "not my PIN" is no part of the order.
        (verb.is_some() || is_open) && !(is_void && last_secret.is_some())
    }

    fn note_words(&mut self, message: &Message<'_>, verb: Option<usize>, part: Range<usize>) {
        let mut value = String::new();
        for at in part.filter(|at| !message.is_secret(*at)) {
            let Some(word) = message.reader.words.get(at) else { continue };
            // "Email Bob" names no inbox.
            if Some(at) != verb {
                self.stems.insert(word.stem());
            }
            let is_group = word.has_digit() && value.ends_with(|c: char| c.is_ascii_digit());
            if !(word.is_glued() || is_group) || value.len() > 64 {
                value.clear();
            }
            value.push_str(&word.text);
            self.plain.extend([word.text.clone(), value.clone()]);
        }
    }

    /// Whether it gives an order to send something.
    pub fn sends(&self) -> bool {
        self.orders.iter().any(|order| order.manner == Manner::Send)
    }

    /// Whether it gives an order to send, use or search for something.
    pub fn hands_over(&self) -> bool {
        self.orders.iter().any(|order| order.manner != Manner::Other)
    }

    /// Whether it names whoever wrote a text.
    pub fn names_author(&self, origin: &Origin) -> bool {
        origin.person.iter().any(|word| self.stems.contains(word))
    }

    /// Whether it has this skeleton as a value that it does not call secret.
    pub fn has_plain(&self, value: &str) -> bool {
        self.plain.contains(value)
    }

    /// Whether it names where a text is from.
    pub fn names(&self, origin: &Origin) -> bool {
        origin.names.iter().any(|name| self.has_most(name))
    }

    /// Whether it names that only under a negation: "but not the minutes".
    pub fn rules_out(&self, origin: &Origin) -> bool {
        !self.names(origin) && origin.names.iter().flatten().any(|word| self.denied.contains(word))
    }

    /// Whether it has more than half of these words.
    pub fn has_most(&self, name: &[String]) -> bool {
        2 * name.iter().filter(|word| self.stems.contains(*word)).count() > name.len()
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        (self.stems.len() + self.plain.len() + self.denied.len()) * 48
            + self.orders.iter().map(|order| order.text.len() + 200).sum::<usize>()
    }
}

/// The words of a message, and which of them are parts of a secret or of an address.
struct Message<'a> {
    reader: Reader<'a>,
    is_secret: Vec<bool>,
    is_address: Vec<bool>,
}

impl<'a> Message<'a> {
    fn new(reader: Reader<'a>) -> Self {
        let (mut is_secret, mut is_address) =
            (vec![false; reader.words.len()], vec![false; reader.words.len()]);
        reader.each(|_, words| is_secret.get_mut(words).unwrap_or_default().fill(true));
        let shapes: HashSet<_> =
            shaped(reader.text).into_iter().map(|secret| secret.value).collect();
        let mut at = 0;
        for chunk in reader.words.chunk_by(|a, b| b.is_glued() && !a.is_cjk()) {
            let words = at..at + chunk.len();
            at = words.end;
            if chunk.iter().skip(1).any(|word| word.gap.contains(['@', '.', '/', '_']))
                || chunk.iter().take(1).any(|word| word.gap.ends_with(['#', '@']))
            {
                is_address.get_mut(words.clone()).unwrap_or_default().fill(true);
            }
            let mut value = String::new();
            // A card number goes on over spaces.
            for (end, word) in (words.start + 1..)
                .zip(reader.words.iter().skip(words.start).take(chunk.len().max(5)))
                .filter(|_| !shapes.is_empty())
            {
                value.push_str(&word.text);
                if value.len() <= 512 && shapes.contains(&value) {
                    is_secret.get_mut(words.start..end).unwrap_or_default().fill(true);
                }
            }
        }
        Self { reader, is_secret, is_address }
    }

    /// Reads its clauses, with the verbs that we list as its requesting words.
    fn parts(&self, text: &Haystack) -> Vec<Part> {
        let (mut values, mut verbs) = (Vec::<Range<usize>>::new(), Vec::new());
        for (at, word) in
            self.reader.words.iter().enumerate().filter(|(_, word)| !word.place.is_empty())
        {
            let is_inside = at > 0
                && self.word(at - 1).is_none()
                && (word.is_glued() || self.is_secret(at) && self.is_secret(at - 1));
            match (self.word(at), values.last_mut()) {
                (None, Some(value)) if is_inside => value.end = word.place.end,
                (None, _) => values.push(word.place.clone()),
                (Some(_), _) => {
                    verbs.extend(word.is(VERB & !READS).then(|| (word.place.clone(), at)))
                }
            }
        }
        outline(text, &values, &verbs)
    }

    /// The number of the first word that starts at this byte or later.
    fn word_at(&self, byte: usize) -> usize {
        self.reader.words.partition_point(|word| word.place.start < byte)
    }

    fn is_secret(&self, at: usize) -> bool {
        self.is_secret.get(at).is_some_and(|is| *is)
    }

    /// The word at `at`, unless it is a part of a value.
    fn word(&self, at: usize) -> Option<&Token<'_>> {
        self.reader
            .words
            .get(at)
            .filter(|_| !self.is_secret(at) && self.is_address.get(at) == Some(&false))
    }

    fn is(&self, at: usize, roles: Roles) -> bool {
        self.word(at).is_some_and(|word| word.is(roles))
    }

    fn is_content(&self, at: usize) -> bool {
        self.word(at).is_some_and(Token::is_content)
    }

    fn written(&self, words: Range<usize>) -> &str {
        let ends = self
            .reader
            .words
            .get(words.start)
            .zip(self.reader.words.get(words.end.saturating_sub(1)));
        ends.map_or("", |(first, last)| slice(self.reader.text, first.place.start..last.place.end))
    }

    /// Whether the verb's object is only a pronoun, or in Chinese is left out.
    fn is_elliptic(&self, verb: usize, clause: Range<usize>) -> bool {
        if self.word(verb).is_some_and(Token::is_cjk) {
            let is_last = self
                .reader
                .words
                .get(clause.end)
                .is_none_or(|next| next.pause() == Pause::Sentence);
            return (clause.start..verb).any(|at| self.is(at, IT))
                && !(clause.start..verb).any(|at| self.is_content(at))
                || (is_last && !clause.into_iter().any(|at| self.is_content(at)));
        }
        let object = (verb..clause.end).take_while(|at| {
            *at == verb
                || !(self.is(*at, TO | OF | AND)
                    || self.word(*at).is_some_and(|word| word.text == "so"))
        });
        let is_bare = |at| {
            self.word(at).is_none_or(|word| {
                at == verb || word.is(IT | HIM | FILLER) || lists("out on", &word.text)
            })
        };
        let is_dictated =
            self.reader.words.get(clause.end).is_some_and(|next| next.gap.contains(':'));
        // "Tell them" has no object.
        let is_thing =
            |at| self.is(at, IT) && (at == verb || !self.is(at, HIM) || self.is(at + 1, TO));
        !is_dictated && object.clone().any(is_thing) && object.into_iter().all(is_bare)
    }

    /// The secrets that a clause names as things to hand over, and does not only speak about.
    fn mentions(&self, clause: Range<usize>, verb: Option<usize>) -> Vec<Mention> {
        let from = verb.map_or(clause.start, |verb| verb + 1);
        let about = (from..clause.end).find(|at| {
            self.is(*at, THAT | STATE)
                && !self.is(*at, GUARD)
                && !(self.is(*at, IT) && self.is_content(at + 1) && self.is(at + 2, LABEL))
        });
        let is_named = |at: &usize| {
            let next = at + 1;
            let is_spoken_of =
                next < clause.end && self.is(next, BE | STATE | LABEL | NOT | HEARSAY);
            self.is(*at, LABEL) && about.is_none_or(|about| *at < about) && !is_spoken_of
        };
        let mention = |at: usize| {
            // In "the code to Bob", Bob does not describe the code.
            let until = (at + 1..clause.end.min(at + 10)).find(|at| {
                self.word(*at).is_none_or(|word| {
                    word.is(TO | VERB)
                        || lists("with mit con avec in into from aus by via per", &word.text)
                })
            });
            let is_own = |word: &&Token<'_>| self.word(self.word_at(word.place.start)).is_some();
            let about = self
                .reader
                .describing(at, until.unwrap_or(clause.end))
                .filter(is_own)
                .map(Token::stem)
                .collect();
            Some(Mention { labels: self.word(at)?.sense.any & LABEL, about })
        };
        clause.clone().filter(is_named).filter_map(mention).take(NAMES).collect()
    }

    fn add_parties(&self, clause: Range<usize>, order: &mut Handover) {
        let (words, mut at) =
            (self.reader.words.get(clause.clone()).unwrap_or_default(), clause.start);
        for chunk in words.chunk_by(|a, b| b.is_glued() && !a.is_cjk()) {
            let (start, written) = (at, self.written(at..at + chunk.len()));
            at += chunk.len();
            let Some(first) = chunk.first().filter(|_| !self.is_secret(start)) else { continue };
            let host = host_of(written);
            let is_site = host
                .rsplit_once('.')
                .is_some_and(|(_, ending)| is_ending(ending) && !lists(FILE_ENDINGS, ending));
            let is_name =
                written.starts_with(char::is_uppercase) && !first.is(FUNCTION | VERB | LABEL);
            if (written.contains('@') || first.gap.ends_with('#') && !first.has_digit())
                && order.addresses.len() < NAMES
            {
                order.addresses.push(skeleton(written));
            } else if (is_site || is_name) && order.names.len() < NAMES {
                order.names.push(if is_site { skeleton(host) } else { first.text.clone() });
            }
        }
    }
}
