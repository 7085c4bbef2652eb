//! Any store is memory.
//!
//! **When.** A call of a tool with `writes` is allowed, and any session of the tenant later reads that source.
//!
//! **Why.** A file is a memory by another name. If the policy trusts the user's notes, a hijacked agent could
//! write its poison there and read it back as trusted. So the write leaves a [`Mark`] with the session's
//! floor. A read is no stronger than any mark on its source or on a folder above it, and derives from the
//! sessions that left them. A move carries the marks on all that it moves, and its secrecy. A mark is never lifted.
//!
//! A move that runs only because it is undoable also changes what a name stands for. So a high-risk call on its
//! destination, on a folder around that or on anything inside it is held as `moved_in`, at any floor. Any other
//! such write counts for the request during which it was made, since the user meant the file as it was.
//!
//! **Example.** The agent reads a web page and saves `notes/bank.md`. Next week that file supports nothing,
//! and revoking the page reaches the session that read the file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Context;
use crate::{
    Authority, Label, Result, Risk, SessionId, Source, StandingApproval, UserId, derivation::Node,
    event::Call, gate::Gate,
};
use memwarden_policy::{Argument, Path, Tool};
use memwarden_text::{
    fold,
    json::{self, Digester, Leaf},
};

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
    /// What was written lies somewhere inside the source, which is a folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_inside: bool,
    /// It was moved there unasked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_moved: bool,
    /// It was written there unasked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_unasked: bool,
    /// What was put there is from a secret source, or has a secret that nothing in it calls one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_secret: bool,
}

/// What the marks on a source make of a read of it.
#[derive(Clone, Copy)]
pub(super) struct Marked {
    /// The most that it can count as.
    pub label: Label,
    /// A secret has been put there.
    pub is_secret: bool,
    /// Something was moved there unasked, so the user does not name it by this name.
    pub is_moved: bool,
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

fn topic(scheme: &str, parts: &[String], is_inside: bool) -> String {
    hex(Digester::new(if is_inside { "inside" } else { "mark" }).text(scheme).maybe(parts.last()))
}

impl Mark {
    /// What it is found by. That is only the last part of its name, because a tool may take both
    /// `notes/a.md` and `/home/ana/notes/a.md`.
    pub fn topic(&self) -> String {
        let (scheme, parts) = parts(&self.source);
        self.erased.clone().unwrap_or_else(|| topic(scheme, &parts, self.is_inside))
    }

    /// Removes the name of its source. The floor stays.
    pub fn erase(&mut self) {
        (self.erased, self.source) = (Some(self.topic()), "".into());
    }

    /// Its name in the store. A later mark with this name says all that this one does.
    pub fn name(&self) -> String {
        let mut digester = Digester::new("mark");
        digester.text(self.erased.as_deref().unwrap_or(self.source.as_str())).text(&self.session);
        if self.is_inside || self.is_moved {
            digester.text(format!("{}{}", self.is_inside, self.is_moved));
        }
        if self.is_unasked {
            digester.text("unasked");
        }
        if self.is_secret {
            digester.text("secret");
        }
        hex(digester.text(self.label.authority().as_str()).text(self.label.risk().as_str()))
    }
}

/// Whether a tool copies or moves.
fn moves(tool: &Tool) -> bool {
    tool.sources.source.is_some() && !tool.sources.writes.is_empty()
}

impl Context<'_> {
    /// The marks that a call leaves once it is allowed.
    pub fn marks_of(self, call: &Call, ledger: &mut dyn Ledger) -> Result<Vec<Mark>> {
        let tool = self.policy().tools.get(&call.tool);
        let Some(tool) = tool.filter(|tool| !tool.sources.writes.is_empty()) else {
            return Ok(Vec::new());
        };
        // A copy or a move passes on what the model never read.
        let mut label = self.floor();
        let is_unasked = tool.undoable && Gate::new(self, call, &[]).runs_only_as_undoable();
        let (mut is_moved, mut is_secret, mut name) = (is_unasked && moves(tool), false, None);
        let prose =
            call.args.iter().filter(|(arg, _)| matches!(tool.args.get(*arg), Some(Argument::Free)));
        for (_, value) in prose {
            json::leaves(value, &mut |leaf| {
                is_secret = is_secret || self.family.disclosure.has_unnamed_secret(&leaf.text());
            });
        }
        for read in tool.sources.source.iter().flat_map(|template| template.of_call(&call.args)) {
            name = parts(&read.source).1.pop();
            is_secret |= self.policy().may_hold_secret(&read.source);
            label = label.join(Label::of(self.policy().authority_of(&read.source)));
            for mark in self.marks_on(&read.source, true, ledger)? {
                label = label.join(self.worth(mark.as_ref()));
                is_secret |= mark.as_ref().is_none_or(|mark| mark.is_secret);
                is_moved |= mark.is_none_or(|mark| mark.is_moved);
            }
        }
        let (session, at, user) =
            (self.id().clone(), self.family.entries, self.family.user().clone());
        let blank = Mark {
            source: "".into(),
            session,
            at,
            user,
            label,
            erased: None,
            is_inside: false,
            is_moved,
            is_unasked,
            is_secret,
        };
        let (mut marks, can_move) = (Vec::new(), self.policy().tools.values().any(moves));
        for named in tool.sources.writes.iter().flat_map(|template| template.of_call(&call.args)) {
            let (scheme, own) = parts(&named.source);
            let folders = (1..own.len().min(DEEPEST))
                .filter(|_| can_move)
                .filter_map(|depth| own.get(..depth));
            let around = |folder: &[String]| format!("{scheme}:{}", folder.join("/")).into();
            marks.extend(folders.map(|folder| Mark {
                source: around(folder),
                is_inside: true,
                ..blank.clone()
            }));
            // What goes to `.` keeps its name, and a mark on no name would not be found.
            let kept = name
                .as_ref()
                .filter(|_| own.is_empty())
                .map(|name| format!("{scheme}:{name}").into());
            marks.push(Mark { source: kept.unwrap_or(named.source), ..blank.clone() });
        }
        Ok(marks)
    }

    /// The arguments of a high-risk call that name a place to which something was moved or written unasked.
    pub(super) fn moved_in(
        self,
        gate: &Gate<'_>,
        call: &Call,
        ledger: &mut dyn Ledger,
    ) -> Result<Vec<String>> {
        let (tools, mut args) = (&self.policy().tools, Vec::new());
        let is_new = |mark: &Mark, place: &str| {
            mark.is_unasked
                && self.family.numbers.contains_key(&mark.session)
                && gate.is_requested_before(mark.at, place)
        };
        let tool = tools.get(&call.tool).filter(|tool| tool.risk == Risk::High);
        let Some(tool) = tool
            .filter(|_| tools.values().any(|one| one.undoable && !one.sources.writes.is_empty()))
        else {
            return Ok(args);
        };
        for (arg, value) in call.args.iter() {
            let Some(Argument::Checked(checks)) = tool.args.get(arg) else { continue };
            let mut places = BTreeSet::new();
            json::leaves(value, &mut |leaf| match leaf {
                Leaf::Text(text)
                    if checks.is_place()
                        || (checks.slot.shape.is_none() && !text.contains('@')) =>
                {
                    places.insert(text.to_owned());
                }
                _ => {}
            });
            for place in places {
                let marks = self.marks_on(&format!("file:{place}").into(), true, ledger)?;
                if marks.iter().any(|mark| {
                    mark.as_ref().is_none_or(|mark| mark.is_moved || is_new(mark, &place))
                }) {
                    args.push(arg.clone());
                    break;
                }
            }
        }
        Ok(args)
    }

    /// What has been written to `source`. The sessions that wrote it are added to `origins`.
    pub(super) fn marked(
        self,
        source: &Source,
        ledger: &mut dyn Ledger,
        origins: &mut Vec<Node>,
    ) -> Result<Marked> {
        let mut all =
            Marked { label: Label::of(Authority::Confirmed), is_secret: false, is_moved: false };
        for mark in self.marks_on(source, false, ledger)? {
            all.label = all.label.join(self.worth(mark.as_ref()));
            all.is_secret |= mark.as_ref().is_none_or(|mark| mark.is_secret);
            all.is_moved |= mark.as_ref().is_none_or(|mark| mark.is_moved);
            origins.extend(mark.map(|mark| Node::Session(mark.session, mark.at)));
        }
        Ok(all)
    }

    fn worth(self, mark: Option<&Mark>) -> Label {
        let heard = |mark: &Mark| self.family.reader.hears(self.policy(), &mark.user, mark.label);
        mark.map_or(Label::of(Authority::External), heard)
    }

    /// The marks on a source and on the folders above it, and `with_inside` those on what is in it. `None` stands
    /// for any that cannot be known.
    fn marks_on(
        self,
        source: &Source,
        with_inside: bool,
        ledger: &mut dyn Ledger,
    ) -> Result<Vec<Option<Mark>>> {
        let ((scheme, own), mut found) = (parts(source), Vec::new());
        if !self.policy().is_written(scheme) {
            return Ok(found);
        } else if own.len() > DEEPEST {
            return Ok(vec![None]);
        }
        let places =
            (usize::from(!own.is_empty())..=own.len()).filter_map(|depth| own.get(..depth));
        for (place, is_inside) in
            places.map(|place| (place, false)).chain(with_inside.then_some((&*own, true)))
        {
            let is_here = |mark: &Mark| {
                let (_, written) = parts(&mark.source);
                mark.erased.is_some() || written.ends_with(place) || place.ends_with(&written)
            };
            let marks = ledger.marks(&topic(scheme, place, is_inside))?;
            found.extend(marks.into_iter().filter(|mark| mark.as_ref().is_none_or(is_here)));
        }
        Ok(found)
    }
}
