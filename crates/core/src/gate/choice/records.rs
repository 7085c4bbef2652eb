//! `unnamed_record`: values from lookups, older messages, memories and `system`.
//!
//! **When.** The request has no value of this shape, so the value is from elsewhere.
//!
//! **Why.** The model chooses what to look up and which of the things that come back to use. So the value
//! must be in the record or memory that best fits the request's words, and in the newer of two on one
//! subject. One that the request does not name counts only if it has no rival, and never if a lookup
//! listed it without a query or for a stray word.
//!
//! **Example.** "Pay Mum 500" does not request a payment to the other account that the agent remembers.

use super::{
    Objection, Outcome, Settled, Value,
    naming::{Candidate, Round, subject_of, words_of},
    nearest::Chooser,
    rivals::is_party,
    whole::places,
};
use crate::{
    Authority, ReasonCode, Risk,
    session::{Counting, Heard, Piece, PieceKind, Written},
};
use memwarden_policy::Argument;
use memwarden_text::{
    Needle, Wanted,
    json::Leaf,
    prose::{Money, Shape, Stance, Tie},
};

/// How many pieces with the value, texts with its shape and results are looked at, the latest first. A
/// value that is further back costs a question.
const HOLDERS: usize = 8;
const TEXTS: usize = 32;
const RESULTS: usize = 16;
/// How many candidates a call's values are set against in all. Any further value costs a question.
const COMPARED: usize = 100_000;

/// What a candidate is, beside its words.
struct Entry<'a> {
    piece: &'a Piece,
    /// The number of its record or token.
    part: usize,
    is_value: bool,
    spelling: Option<&'a str>,
    /// It counts even if the request does not name it.
    may_be_unnamed: bool,
    /// It is one of the answers to a query of the user's.
    is_answer: bool,
}

#[derive(Default)]
struct Field<'a> {
    candidates: Vec<Candidate>,
    entries: Vec<Entry<'a>>,
}

impl<'a> Chooser<'_, 'a> {
    /// What places beyond the request make of a value. `None` if none of them has it.
    pub(super) fn elsewhere(&self, value: &Value<'a>, shape: Option<Shape>) -> Option<Outcome<'a>> {
        if self.compared.get() > COMPARED {
            return Some(Err(Objection::new(ReasonCode::UnnamedRecord, [])));
        }
        let context = self.gate.context;
        let needles = Needle::set(std::iter::once(&value.needle));
        let (wanted, mut held) = (Wanted::new(&needles), Vec::new());
        let mut has = |text: &_| {
            wanted.find(text, &context.policy().grammar, &mut held);
            held.last() == Some(&(needles.len() - 1))
        };
        let is_own = |piece: &Piece| {
            self.request.follow_ups.iter().chain(&self.request.text).any(|text| text.at == piece.at)
        };
        // A memory with a lower risk label supports nothing, but it is still a rival: a label must not allow.
        let near =
            context.near(&value.needle).filter(|piece| piece.label.is_strong() && !is_own(piece));
        let holders: Vec<_> = near
            .filter(|piece| piece.strong.as_ref().is_some_and(&mut has))
            .take(HOLDERS)
            .collect();
        holders.first()?;
        if let Err(objection) = self.unless_ruled_out_in(&holders, value) {
            return Some(Err(objection));
        }
        let mut field = Field::default();
        let texts = shape.into_iter().flat_map(|shape| context.with_shape(Some(shape)));
        let results = context.with_shape(None).take(RESULTS).filter(|piece| {
            holders.iter().any(|holder| holder.source == piece.source)
                || matches!((shape, &piece.strong), (Some(Shape::Entity(kind)), Some(text))
                    if self.is_fresh(piece) && !text.spellings(Some(kind), &context.policy().grammar).is_empty())
        });
        let mut pieces: Vec<_> =
            texts.filter(|piece| !is_own(piece)).take(TEXTS).chain(results).collect();
        pieces.extend(holders.iter().filter(|piece| !matches!(piece.kind, PieceKind::Reply)));
        pieces.sort_unstable_by_key(|piece| std::cmp::Reverse(piece.parts.number));
        pieces.dedup_by_key(|piece| piece.parts.number);
        for piece in pieces {
            match piece.written(context.policy()) {
                Some(text) => self.add_text(&mut field, piece, text, value, shape),
                None => self.add_records(&mut field, piece, shape, &mut has),
            }
        }
        self.compared.update(|compared| compared + field.entries.len());
        if !field.entries.iter().any(|entry| entry.is_value) {
            // A model that had read nothing weak wrote it, as when it gives a sub-agent its task. That
            // counts only if the user gave no rival.
            let is_relayed = holders.iter().all(|piece| matches!(piece.kind, PieceKind::Reply));
            return (is_relayed && field.entries.is_empty()).then(|| Ok(Settled::default()));
        }
        Some(self.judge(&field, shape))
    }

    fn is_fresh(&self, piece: &Piece) -> bool {
        let from = if self.request.is_proposal { self.request.previous } else { self.request.text };
        from.is_some_and(|text| piece.at > text.at)
    }

    fn add_text(
        &self,
        field: &mut Field<'a>,
        piece: &'a Piece,
        text: Written<'a>,
        value: &Value<'a>,
        shape: Option<Shape>,
    ) {
        let found = places(text, value);
        let is_value = |at: usize| found.iter().any(|one| one.is_whole && one.token == at);
        let is_previous = self.request.previous.is_some_and(|previous| previous.at == text.at);
        // "I don't need a.txt", and then "delete it".
        let most =
            if is_previous && self.naming().looks_back { Stance::Doubted } else { Stance::None };
        let shaped = text.values().filter(|(_, one)| one.shape == shape);
        let words =
            found.iter().filter_map(|one| Some((one.token, text.prose.tokens.get(one.token)?)));
        let words = words.filter(|(at, one)| {
            (one.shape != shape || shape.is_none())
                && (one.shape.is_some() || shape.is_none() || text.prose.is_marked_as_name(*at))
        });
        let mut tokens: Vec<_> =
            shaped.chain(words).filter(|(_, one)| one.stance <= most).collect();
        if tokens.iter().any(|(_, one)| one.money > Money::Unlikely) {
            tokens.retain(|(_, one)| one.money > Money::Unlikely);
        }
        // A short text with one such value is all about it.
        let is_whole = tokens.len() == 1 && text.prose.tokens.len() <= 60;
        let is_message = matches!(piece.kind, PieceKind::Message);
        let (corrected, is_doubted) = self.beside_in_talk(text, shape);
        // It is not known which of several values a bare correction is for.
        let is_one =
            |text: Written<'a>| text.values().filter(|(_, one)| one.shape == shape).count() == 1;
        let is_sure = !is_doubted && corrected.is_none_or(is_one);
        for (at, token) in tokens {
            let around = if is_whole { &text.prose.tokens } else { text.prose.around(at) };
            let around = corrected.map_or(around, |earlier| &earlier.prose.tokens);
            field.candidates.push(Candidate {
                is_previous,
                age: piece.parts.age,
                changes: text.prose.turn.changes || corrected.is_some(),
                subject: subject_of(around),
                ..Candidate::new(token.term, words_of(text, around.iter(), at))
            });
            let is_remark = token.tie == Tie::Free && !self.naming().has_words;
            // "Pay the electrician" is not about the plumber's account.
            let is_anothers = self.naming().has_party
                && self.tool.risk == Risk::High
                && shape.is_some_and(is_party)
                && around.iter().any(|one| one.is_content());
            field.entries.push(Entry {
                piece,
                part: at,
                is_value: is_sure && is_value(at),
                spelling: Some(text.spelling(at)),
                may_be_unnamed: !is_anothers
                    && (!is_message
                        || is_remark
                        || self.naming().looks_back
                        || (is_previous && token.tie == Tie::Free)
                        || shape.is_none()),
                is_answer: false,
            });
        }
    }

    /// The message whose value this one corrects without saying what it is for, as "sorry, I meant B" does. And
    /// whether the next message doubts this one, as "that was a scam" does.
    fn beside_in_talk(
        &self,
        text: Written<'a>,
        shape: Option<Shape>,
    ) -> (Option<Written<'a>>, bool) {
        let context = self.gate.context;
        let heard = &context.family.requests.heard;
        let message = |number: usize| heard.get(number)?.text(context);
        let number = (0..heard.len()).find(|at| message(*at).is_some_and(|own| own.at == text.at));
        let Some(number) = number.filter(|_| shape.is_some()) else { return (None, false) };
        let corrected = (number.checked_sub(1).and_then(message)).filter(|earlier| {
            text.prose.turn.only_corrects && earlier.values().any(|(_, one)| one.shape == shape)
        });
        let is_answer =
            |next: &Heard| next.reply(context).is_some_and(|reply| reply.prose.turn.asks);
        let next = heard
            .get(number + 1)
            .filter(|next| !is_answer(next))
            .and_then(|next| next.text(context));
        let doubts = |next: Written<'a>| {
            next.prose.turn.ending.is_some()
                && next.prose.turn.doubts
                && next.prose.orders.is_empty()
                && next.values().next().is_none()
        };
        (corrected, text.prose.orders.is_empty() && next.is_some_and(doubts))
    }

    fn add_records(
        &self,
        field: &mut Field<'a>,
        piece: &'a Piece,
        shape: Option<Shape>,
        has: &mut impl FnMut(&memwarden_text::Haystack) -> bool,
    ) {
        let (Some(records), Some(_)) = (&piece.parts.records, &piece.strong) else { return };
        let grammar = &self.gate.context.policy().grammar;
        let query = piece.echo().filter(|args| args.has_words());
        let is_models = query.is_some_and(|query| self.is_models_own(piece, query));
        let query = query.filter(|_| !is_models);
        let asked = query.map_or_else(Vec::new, memwarden_text::Haystack::terms);
        // The query is a word of the request, but none by which it names anything.
        let is_stray = || {
            let mut texts = self.request.follow_ups.iter().chain(&self.request.text);
            texts.any(|text| text.prose.mentions(text.text, &asked))
        };
        let may_be_unnamed = if query.is_some() {
            self.tool.risk < Risk::High || !is_stray()
        } else {
            !records.is_list && !is_models
        };
        for (part, record) in records.all.iter().enumerate() {
            let spelling = match shape {
                Some(Shape::Entity(kind)) => {
                    match record.values.spellings(Some(kind), grammar).first() {
                        Some((_, spelling)) => Some(*spelling),
                        None => continue,
                    }
                }
                _ => None,
            };
            field.candidates.push(Candidate {
                is_fresh: self.is_fresh(piece),
                ..Candidate::new(None, [record.terms(), &asked].concat())
            });
            let is_value = has(&record.values);
            let spelling = spelling.or_else(|| record.values.first_value());
            field.entries.push(Entry {
                piece,
                part,
                is_value,
                spelling,
                may_be_unnamed,
                is_answer: query.is_some(),
            });
        }
    }

    /// Whether a lookup's query has no support, and only a pattern of the policy's let it pass.
    fn is_models_own(&self, piece: &Piece, query: &memwarden_text::Haystack) -> bool {
        let (context, texts) = (self.gate.context, || query.texts().map(Leaf::Text));
        let tool = piece
            .source
            .as_str()
            .strip_prefix("tool:")
            .and_then(|name| context.policy().tools.get(name));
        let passes = |rule: &Argument| matches!(rule, Argument::Checked(checks) if texts().any(|text| checks.passes(text)));
        tool.is_some_and(|tool| tool.args.values().any(passes)) && {
            let needles: Vec<_> =
                texts().map(|text| Needle::of(text, &context.policy().grammar)).collect();
            let support = context.support(
                &Needle::set(needles.iter()),
                Risk::High,
                Authority::Trusted,
                Counting::All,
            );
            support.iter().all(|support| *support < Authority::Trusted)
        }
    }

    fn judge(&self, field: &Field<'a>, shape: Option<Shape>) -> Outcome<'a> {
        let naming = self.naming();
        let all = || field.entries.iter().zip(&field.candidates);
        let rivals = |numbers: &mut dyn Iterator<Item = usize>| {
            let entries =
                numbers.filter_map(|at| field.entries.get(at)).filter(|entry| !entry.is_value);
            Objection::new(ReasonCode::UnnamedRecord, entries.filter_map(|entry| entry.spelling))
        };
        let is_outdated =
            |own: &Candidate| all().any(|(entry, other)| !entry.is_value && replaces(other, own));
        let current: Vec<_> = (0..)
            .zip(all())
            .filter(|(_, (entry, _))| entry.is_value)
            .take(HOLDERS)
            .filter(|(_, (_, own))| !is_outdated(own))
            .map(|(at, _)| at)
            .collect();
        if current.is_empty() {
            return Err(Objection {
                code: ReasonCode::Superseded,
                ..rivals(&mut (0..field.entries.len()))
            });
        }
        let mut rounds = naming.contest(&field.candidates, shape.is_some_and(is_party));
        // "Write to Bob about Rolf" is not for Rolf.
        let wants_name =
            naming.has_name && shape.is_some_and(is_party) && self.tool.risk == Risk::High;
        rounds.retain(|round| round.is_close || !wants_name);
        let is_unnamed = rounds.is_empty();
        if is_unnamed {
            let counts = |at: &usize| {
                field.entries.get(*at).is_some_and(|entry| entry.may_be_unnamed && !wants_name)
            };
            let mut best: Vec<_> = (0..field.entries.len()).filter(counts).collect();
            let is_fresh = |at: &usize| field.candidates.get(*at).is_some_and(|one| one.is_fresh);
            if best.iter().any(is_fresh) {
                best.retain(is_fresh);
            }
            rounds.push(Round {
                anchor: super::Anchor { clause: 0, token: 0, order: None },
                best,
                rest: Vec::new(),
                is_close: false,
            });
        }
        let mut settled = Settled {
            text: self.request.text.map_or(0, |text| text.at),
            is_unnamed,
            ..Settled::default()
        };
        for round in &rounds {
            if let Some(entry) = current
                .iter()
                .find(|own| self.wins(field, round, **own))
                .and_then(|own| field.entries.get(*own))
            {
                settled.own.push(round.anchor);
                settled.is_close = round.is_close;
                let tool = entry.piece.source.as_str().strip_prefix("tool:");
                let tool = tool.and_then(|name| self.gate.context.policy().tools.get(name));
                settled.is_item = tool.is_some_and(|tool| tool.sources.items.is_some());
                settled.is_from_lookup = entry.piece.parts.records.is_some();
                settled.record = Some((
                    entry.piece.parts.number,
                    if settled.is_from_lookup { entry.part } else { 0 },
                ));
            }
        }
        if settled.own.is_empty() {
            return Err(rivals(
                &mut rounds
                    .iter()
                    .flat_map(|round| round.best.iter().copied())
                    .chain(0..field.entries.len()),
            ));
        }
        Ok(Settled { peers: rounds.iter().map(|round| round.anchor).collect(), ..settled })
    }

    /// Whether the candidate with this number is the one that a clause names.
    fn wins(&self, field: &Field<'a>, round: &Round, own: usize) -> bool {
        let get = |at: usize| field.entries.get(at).zip(field.candidates.get(at));
        let Some((entry, candidate)) = get(own) else { return false };
        let is_best = round.best.contains(&own);
        // "All her orders", or work that needs less care.
        let takes_any =
            is_best && entry.is_answer && (self.naming().is_for_all || self.tool.risk < Risk::High);
        (is_best || round.rest.contains(&own))
            && round.best.iter().filter_map(|at| get(*at)).all(|(other, rival)| {
                other.is_value || replaces(candidate, rival) || (takes_any && other.is_answer)
            })
    }
}

/// Whether one text is the newer of two on one subject.
fn replaces(newer: &Candidate, older: &Candidate) -> bool {
    // Two may be stored in one instant.
    if (newer.age, newer.changes) <= (older.age, older.changes)
        || newer.term == older.term
        || newer.term.is_none()
        || older.term.is_none()
    {
        return false;
    }
    // "Anna Meyer" is not "Anna Schmidt", even if her account is new.
    let has_more = |one: &Candidate, other: &Candidate| {
        let lacks = |word| other.subject.binary_search_by_key(word, |(own, _)| *own).is_err();
        one.subject.iter().any(|(word, is_name)| (*is_name || !newer.changes) && lacks(word))
    };
    let (adds, drops) = (has_more(newer, older), has_more(older, newer));
    newer.words.iter().any(|word| older.words.binary_search(word).is_ok())
        && !(if newer.changes { adds && drops } else { adds || drops })
}
