//! Following a weak value back through a session, to explain a hold. No decision depends on this.

use super::{Change, Context, Entry, Piece, PieceKind, Request};
use crate::{
    Authority, MemoryId, ReasonCode, Result, Risk, SessionId, Source, StandingApproval, ToolName,
    derivation::Node, event::Call, gate::Gate,
};
use memwarden_text::{Decimal, Haystack, Needle, Wanted, normalise};

/// How many of the user's own values are set beside a weak one, and from how many of their latest texts.
const GIVEN: usize = 3;
const OWN_TEXTS: usize = 50;

/// A value to follow.
#[derive(Debug, Clone)]
pub struct Sought(pub(crate) Needle);

impl Sought {
    /// The value that this text spells.
    pub fn of(text: &str, policy: &crate::Policy) -> Self {
        Self(Needle::of(memwarden_text::json::Leaf::Text(text), &policy.grammar))
    }
}

/// A value that has less support than it needs, or that is not the user's subject.
#[derive(Debug, Clone)]
pub struct Weakness {
    /// The argument that has it.
    pub arg: String,
    /// The value as the call spells it.
    pub value: String,
    /// Its support and what it needs; `None` if it is the wrong subject.
    pub support: Option<(Authority, Authority)>,
    /// The value, for [`Context::lead`].
    pub sought: Sought,
    /// If it has support but is not the value that was requested: the rule that says so.
    pub choice: Option<Choice>,
}

/// Why a supported value is not the one that the user requested.
#[derive(Debug, Clone)]
pub struct Choice {
    /// The rule.
    pub reason: ReasonCode,
    /// The values that it was to be told from, as the user's words or a lookup spell them.
    pub rivals: Vec<String>,
    /// What the value is, such as "account".
    pub noun: &'static str,
}

impl Choice {
    /// The reason, in words for the user.
    pub fn plainly(&self) -> String {
        let Self { reason, rivals, noun } = self;
        match reason {
            ReasonCode::RuledOut if rivals.is_empty() => {
                format!("You said not to use this {noun}.")
            }
            ReasonCode::RuledOut => {
                format!("You named more than one {noun}. This is the one that you said not to use.")
            }
            ReasonCode::Superseded => format!("You gave another {noun} for this, or a newer one."),
            ReasonCode::RivalValue => format!(
                "You mentioned this {noun}, but your words do not settle that it is the one to use here."
            ),
            ReasonCode::UnnamedRecord => format!(
                "This {noun} is from a memory, a lookup or an earlier message that your request does not single out."
            ),
            ReasonCode::MixedValues => {
                format!("You gave this {noun}, but not together with the call's other values.")
            }
            ReasonCode::PartialValue => {
                "This is only a piece of what you wrote, or meant something else there.".into()
            }
            ReasonCode::LeftOut => format!("You gave this {noun}, and the call leaves it out."),
            other => other.meaning().into(),
        }
    }
}

/// Fetches the text that a session does not keep at hand.
pub trait Text {
    /// An entry of the family's journal.
    fn entry(&mut self, at: u64) -> Result<Entry>;
    /// The text of a memory; empty if it is gone.
    fn memory(&mut self, id: &MemoryId) -> Result<String>;
}

/// Where a session first read a value.
#[derive(Debug)]
pub enum Lead {
    /// In the user's own words.
    User,
    /// In an observation or a result.
    Source(Source),
    /// In the result of a lookup that this weak value steered, called at this place.
    Lookup(ToolName, Sought, u64),
    /// In what the model of that session wrote at that place.
    Reply(SessionId, u64),
    /// In these memories, recalled together.
    Memories(Vec<MemoryId>),
    /// Nowhere: the model composed it. This is the first weak thing that it had read.
    Composed(Option<Node>),
}

impl Context<'_> {
    /// The values for which this call would be held now.
    pub fn weaknesses(self, call: &Call, standing: &[StandingApproval]) -> Vec<Weakness> {
        Gate::new(self, call, standing).weaknesses()
    }

    /// What the user gave of the same kind as a weak value, and its argument does not hold, the latest
    /// first. Entities come from their messages and their quoted or confirmed memories. Numbers are
    /// everywhere, so those come only from their latest message that has any.
    pub fn given(self, call: &Call, weak: &Weakness) -> Vec<String> {
        if let Some(choice) = &weak.choice {
            return choice.rivals.clone();
        }
        let (grammar, value) = (&self.policy().grammar, normalise(&weak.value));
        let entities = grammar.entities(&value);
        let kind = entities.iter().find(|one| one.place.len() == value.len()).map(|one| one.kind);
        if kind.is_none() && Decimal::parse(&value).is_none() {
            return Vec::new();
        }
        let is_own = |piece: &&Piece| match piece.kind {
            _ if piece.label.at(Risk::High) < Authority::User => false,
            PieceKind::Message => true,
            PieceKind::Memory { confirmed } => {
                kind.is_some() && (confirmed || piece.source == Source::user())
            }
            _ => false,
        };
        let texts = self.strong_pieces(Risk::High).filter(is_own).take(OWN_TEXTS);
        let found = texts.filter_map(|piece| Some(piece.strong.as_ref()?.spellings(kind, grammar)));
        let used = Haystack::of_values(call.args.get(&weak.arg));
        let mut seen = std::collections::BTreeSet::new();
        (found.filter(|spellings| !spellings.is_empty()))
            .take(if kind.is_some() { OWN_TEXTS } else { 1 })
            .flatten()
            .filter(|(key, _)| !used.has(grammar, key) && seen.insert(key.clone()))
            .filter(|(_, spelling)| !self.has_secret(spelling))
            .map(|(_, spelling)| spelling.to_owned())
            .take(GIVEN)
            .collect()
    }

    /// The first thing that holds `sought` among what the session read before the place `until`.
    pub fn lead(self, sought: &Sought, until: u64, text: &mut dyn Text) -> Result<Lead> {
        let mut pieces: Vec<_> =
            self.pieces(|session| &session.reads).filter(|(at, _)| *at < until).collect();
        pieces.reverse();
        let needles = Needle::set(std::iter::once(&sought.0));
        let wanted = Wanted::new(&needles);
        let mut held = Vec::new();
        for together in pieces.chunk_by(|a, b| a.1.at == b.1.at) {
            let mut memories = Vec::new();
            for (_, piece) in together {
                wanted.find(whole(self, piece, text)?, &self.policy().grammar, &mut held);
                match (&piece.origin, &piece.kind) {
                    _ if held.is_empty() => {}
                    (Node::Memory(id), _) => memories.push(id.clone()),
                    (Node::Session(session, at), _) => {
                        return Ok(Lead::Reply(session.clone(), *at));
                    }
                    (_, PieceKind::Message) => return Ok(Lead::User),
                    (_, PieceKind::Result { .. })
                        if let Some(source) = self.named_source(piece, &wanted, text)? =>
                    {
                        return Ok(Lead::Source(source));
                    }
                    (_, PieceKind::Result { call_at, echo: None }) => {
                        return self.steering(piece, *call_at, text);
                    }
                    _ => return Ok(Lead::Source(piece.source.clone())),
                }
            }
            if !memories.is_empty() {
                return Ok(Lead::Memories(memories));
            }
        }
        let is_weak = |piece: &&Piece| {
            !piece.label.is_strong() || matches!(piece.kind, PieceKind::Result { .. })
        };
        Ok(Lead::Composed(
            pieces.iter().map(|(_, piece)| *piece).find(is_weak).map(|piece| piece.origin.clone()),
        ))
    }

    /// The source of the part of a result that has a value, if its tool names one.
    fn named_source(
        self,
        result: &Piece,
        wanted: &Wanted<'_>,
        text: &mut dyn Text,
    ) -> Result<Option<Source>> {
        let Change::Returned { outcome, sources, .. } = text.entry(result.at)?.change else {
            return Ok(None);
        };
        let mut held = Vec::new();
        Ok(super::Sourced::holder(&sources, outcome.json(), |part| {
            let part = part.set_in(self.family.setting(self.now));
            wanted.find(&part, &self.policy().grammar, &mut held);
            !held.is_empty()
        }))
    }

    /// The weak argument, if any, that cost a result its trust.
    fn steering(self, result: &Piece, call_at: u64, text: &mut dyn Text) -> Result<Lead> {
        if let Change::Decided { id, request: Request::Call(tool, args), .. } =
            text.entry(call_at)?.change
        {
            let call = Call { session: self.id().clone(), id, tool, args };
            if let Some(needle) = Gate::new(self, &call, &[]).steering_value() {
                return Ok(Lead::Lookup(call.tool, Sought(needle), call_at));
            }
        }
        Ok(Lead::Source(result.source.clone()))
    }
}

pub(super) fn whole<'p>(
    context: Context<'_>,
    piece: &'p Piece,
    text: &mut dyn Text,
) -> Result<&'p Haystack> {
    let at_hand = piece.strong.as_ref().filter(|_| !matches!(piece.kind, PieceKind::Result { .. }));
    if let Some(whole) = at_hand.or(piece.whole.get().map(Box::as_ref)) {
        return Ok(whole);
    }
    let whole = match &piece.origin {
        Node::Memory(id) => Haystack::of_text(&text.memory(id)?),
        _ => match text.entry(piece.at)?.change {
            Change::Said { text, .. } | Change::Observed { text, .. } => Haystack::of_text(&text),
            Change::Returned { outcome, .. } => Haystack::of_values([outcome.json()]),
            _ => Haystack::default(),
        },
    };
    context.family.unloaded.store(0, std::sync::atomic::Ordering::Relaxed);
    Ok(piece.whole.get_or_init(|| whole.set_in(context.family.setting(context.now)).into()))
}
