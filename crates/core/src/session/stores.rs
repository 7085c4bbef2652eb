//! Any store is memory.
//!
//! **When.** A call of a tool with `writes` is allowed, and any session of the tenant later reads that source.
//!
//! **Why.** A file is a memory by another name. If the policy trusts the user's notes, a hijacked agent could
//! write its poison there and read it back as trusted. So the write leaves a [`Mark`] with the session's
//! floor. A read is no stronger than any mark on its source or on a folder above it, and derives from the
//! sessions that left them. A mark is never lifted.
//!
//! **Example.** The agent reads a web page and saves `notes/bank.md`. Next week that file supports nothing,
//! and revoking the page reaches the session that read the file.

use serde::{Deserialize, Serialize};

use super::Context;
use crate::{
    Authority, Label, Result, SessionId, Source, StandingApproval, UserId, derivation::Node,
    event::Call,
};
use memwarden_policy::Path;
use memwarden_text::{fold, json::Digester};

/// How many folders above a source are looked at. One that lies deeper counts as marked.
const DEEPEST: usize = 64;

/// The floor that a session left on a source. Its JSON is part of the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark {
    /// What was written to.
    pub source: Source,
    /// The session that wrote.
    pub session: SessionId,
    /// The place of the call in its journal.
    pub at: u64,
    /// That session's user.
    pub user: UserId,
    /// Its floor.
    pub label: Label,
    /// Its topic, once its source has been erased. It then marks every source with that topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    erased: Option<String>,
}

/// What the store knows of sources, for the tenant and the user of one session.
pub trait Ledger {
    /// The marks with this [`Mark::topic`]. `None` stands for one that has been altered.
    fn marks(&mut self, topic: &str) -> Result<Vec<Option<Mark>>>;
    /// The user's standing approvals that trust a source.
    fn trusted(&mut self) -> Result<Vec<StandingApproval>>;
}

/// A store in which nothing has been written or trusted.
impl Ledger for () {
    fn marks(&mut self, _: &str) -> Result<Vec<Option<Mark>>> {
        Ok(Vec::new())
    }

    fn trusted(&mut self) -> Result<Vec<StandingApproval>> {
        Ok(Vec::new())
    }
}

/// A source's scheme and parts, without what two spellings of one file may differ in.
fn parts(source: &Source) -> (&str, Vec<String>) {
    let (scheme, name) = source.as_str().split_once(':').unwrap_or_default();
    let own = Path::new(name).parts.into_iter().filter(|part| !matches!(*part, "~" | ".."));
    (scheme, own.map(|part| fold(&memwarden_text::normalise(part)).to_string()).collect())
}

fn hex(digester: &Digester) -> String {
    blake3::Hash::from(digester.finish()).to_hex().chars().take(32).collect()
}

fn topic(scheme: &str, parts: &[String]) -> String {
    hex(Digester::new("mark").text(scheme).maybe(parts.last()))
}

impl Mark {
    /// What it is found by. That is only the last part of its name, because a tool may take both
    /// `notes/a.md` and `/home/ana/notes/a.md`.
    pub fn topic(&self) -> String {
        let (scheme, parts) = parts(&self.source);
        self.erased.clone().unwrap_or_else(|| topic(scheme, &parts))
    }

    /// Removes the name of its source. The floor stays.
    pub fn erase(&mut self) {
        (self.erased, self.source) = (Some(self.topic()), "".into());
    }

    /// Its name in the store. A later mark with this name says all that this one does.
    pub fn name(&self) -> String {
        let mut digester = Digester::new("mark");
        digester.text(self.erased.as_deref().unwrap_or(self.source.as_str())).text(&self.session);
        hex(digester.text(self.label.authority().as_str()).text(self.label.risk().as_str()))
    }
}

impl Context<'_> {
    /// The marks that a call leaves once it is allowed.
    pub fn marks_of(self, call: &Call, ledger: &mut dyn Ledger) -> Result<Vec<Mark>> {
        let sources = self.policy().tools.get(&call.tool).map(|tool| &tool.sources);
        let Some(sources) = sources.filter(|sources| !sources.writes.is_empty()) else {
            return Ok(Vec::new());
        };
        // A copy or a move passes on what the model never read.
        let mut label = self.floor();
        for read in sources.source.iter().flat_map(|template| template.of_call(&call.args)) {
            label = label.join(Label::of(self.policy().authority_of(&read.source)));
            label = label.join(self.marked(&read.source, ledger, &mut Vec::new())?);
        }
        let written = sources.writes.iter().flat_map(|template| template.of_call(&call.args));
        let (session, at, user) = (self.id(), self.family.entries, self.family.user());
        Ok(written
            .map(|named| Mark {
                source: named.source,
                session: session.clone(),
                at,
                user: user.clone(),
                label,
                erased: None,
            })
            .collect())
    }

    /// The most that a read of `source` can count as. The sessions that wrote it are added to `origins`.
    pub(super) fn marked(
        self,
        source: &Source,
        ledger: &mut dyn Ledger,
        origins: &mut Vec<Node>,
    ) -> Result<Label> {
        let (mut label, weak) = (Label::of(Authority::Confirmed), Label::of(Authority::External));
        let (scheme, own) = parts(source);
        if !self.policy().is_written(scheme) {
            return Ok(label);
        } else if own.len() > DEEPEST {
            return Ok(weak);
        }
        for place in (usize::from(!own.is_empty())..=own.len()).filter_map(|depth| own.get(..depth))
        {
            for mark in ledger.marks(&topic(scheme, place))? {
                let Some(mark) = mark else { return Ok(weak) };
                let (_, written) = parts(&mark.source);
                if mark.erased.is_some() || written.ends_with(place) || place.ends_with(&written) {
                    label =
                        label.join(self.family.reader.hears(self.policy(), &mark.user, mark.label));
                    origins.push(Node::Session(mark.session, mark.at));
                }
            }
        }
        Ok(label)
    }
}
