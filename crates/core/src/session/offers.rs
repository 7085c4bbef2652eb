//! Whether trusting a sender would help.
//!
//! Trust counts when a sender's item is read, and only if the request names them. So the one way to know is to
//! read the journal again as if the person had trusted them all along, and to decide the call once more.

use super::{Change, Context, Entry, Family, Ledger, Mark, OpenQuestion};
use crate::{
    Result, Source, StandingApproval,
    derivation::Node,
    event::{Call, Observe, Outcome, ToolResult, TrustSource},
    gate::Gate,
};
use memwarden_text::prose::terms;

/// A family as it would be if its user trusted one more sender. Nothing of it is stored.
#[derive(Debug)]
pub struct Rehearsal {
    family: Family,
    trust: StandingApproval,
    /// The place of the first message that may name them.
    since: u64,
}

struct Trusting<'a>(&'a mut dyn Ledger, &'a StandingApproval);

impl Ledger for Trusting<'_> {
    fn marks(&mut self, topic: &str) -> Result<Vec<Option<Mark>>> {
        self.0.marks(topic)
    }

    fn trusted(&mut self) -> Result<Vec<StandingApproval>> {
        Ok([self.0.trusted()?, vec![self.1.clone()]].concat())
    }
}

impl Context<'_> {
    /// Starts from the journal's `first` entry. `None` if nobody can trust this source, or no recent message
    /// has a word of its name, which spares most questions the reading.
    pub fn rehearse(self, source: &Source, first: Entry) -> Result<Option<Rehearsal>> {
        let event = TrustSource::new(source, self.family.user()).tenant(self.family.tenant());
        let trust = StandingApproval::trusting(self.policy(), &event, String::new(), self.now);
        let (mut name, address) =
            (Vec::new(), source.as_str().split_once(':').unwrap_or_default().1);
        let words = address.split(|c: char| !c.is_alphanumeric());
        words.chain([address]).for_each(|word| terms(word, &mut name));
        let mut messages = self.family.requests.heard.iter().filter_map(|one| one.text(self));
        let naming = messages.find(|text| {
            text.prose
                .tokens
                .iter()
                .any(|token| token.term.is_some_and(|term| name.contains(&term)))
        });
        let (Ok((trust, _)), Some(naming)) = (trust, naming) else { return Ok(None) };
        let family = Family::start(self.family.policy.clone(), first)?;
        Ok(Some(Rehearsal { family, trust, since: naming.at }))
    }
}

impl Rehearsal {
    /// Applies the journal's next entry, and judges afresh what it has of the sender's.
    pub fn apply(&mut self, entry: Entry, ledger: &mut dyn Ledger) -> Result<()> {
        let is_theirs = |source: &Source| self.trust.source.as_ref() == Some(source);
        let (session, ledger) = (&entry.session, &mut Trusting(ledger, &self.trust));
        let context = || self.family.any_context(session, entry.time);
        let afresh = match &entry.change {
            _ if entry.erased || self.family.entries < self.since => None,
            Change::Observed { id, text, origin: Node::Source(source), .. }
                if is_theirs(source) =>
            {
                let mut event = Observe::new(session, source, text.as_str());
                event.id.clone_from(id);
                context()?.observe(event, None, ledger)?.entry
            }
            Change::Returned { call, outcome: Outcome::Value(value), sources, .. }
                if sources.iter().any(|part| is_theirs(&part.source)) =>
            {
                context()?.result(ToolResult::value(session, call, value.clone()), ledger)?.entry
            }
            _ => None,
        };
        self.family.apply(afresh.unwrap_or(entry))
    }

    /// Whether the held call, made now, would lack one of the objections that it met.
    pub fn helps(&self, call: &Call, held: &OpenQuestion, standing: &[StandingApproval]) -> bool {
        self.family.any_context(&call.session, held.time).is_ok_and(|context| {
            let (_, left) = Gate::new(context, call, standing).rule();
            held.reasons.iter().any(|objection| !left.contains(objection))
        })
    }
}
