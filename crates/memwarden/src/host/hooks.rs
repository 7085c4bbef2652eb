//! For a coding agent's hooks, which report each prompt, call and result but never a whole request.
//!
//! The agent also gives its model what no hook sees: commit subjects, tools' descriptions, attached files.
//! So such a thread's floor is `external` from the start. Its sub-agents share the thread, and a compaction
//! or a resumption goes on in it, so neither gains a label.

use std::{
    fs,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
    thread,
    time::{Duration, SystemTime},
};

use memwarden_core::{
    memory::Reader,
    session::{INTERJECTION, Queued, Request},
};
use memwarden_wire::{
    agents::{Agent, Hook, Said, Step},
    transcript::{Shown, ToolCall},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    calls::{Opinions, Ruled, ToJudge},
    key::Key,
    sitting::{Sitting, unless_refused},
    thread::{Host, Ticket},
};
use crate::{
    Approve, Authority, Decision, EventId, Observe, Progress, Recall, Result, Source,
    events::Planned,
    files::{File, Homes, Kind, Note, Reach, Standing, Writer, command_of, text_of},
    state::{Op, kind},
};

/// The source of what an agent tells its model unseen.
const CONTEXT: &str = "agent:context";
/// How many of the latest equal calls may be running at once.
const ALIKE: usize = 16;
/// How much of a transcript is read for a prompt's row.
const ROWS_BYTES: u64 = 32 << 20;
/// How long after a prompt a call waits for its row.
const ROW_WAIT: Duration = Duration::from_secs(2);

/// What a hook's event has led to.
#[derive(Debug, Clone)]
pub enum Hooked {
    /// The agent goes on.
    Nothing,
    /// The person is to be shown these blocks, if there are any.
    News(Vec<Note>),
    /// The call is not allowed.
    Stopped(Ruled),
}

/// A message that the agent's transcript has yet to show as typed or not. Its JSON is part of the stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Unproved {
    said: Said,
    /// Where in the transcript its row may start.
    from: u64,
    time: SystemTime,
}

/// A call is found again by what the model wrote. The agent's folder may be another once it has run.
fn key_of(call: &ToolCall) -> Key {
    Key::of_call("", &call.tool, call.args.as_object())
}

impl Host<'_> {
    /// Whether the thread has had a step, which settles its project.
    pub fn is_open(&self) -> Result<bool> {
        self.warden.reading(|read| read.find_head(&self.thread.root())).map(|head| head.is_some())
    }

    /// Takes one event of a coding agent's. With `hook.can_ask`, a held call that then runs was approved.
    pub fn hook(&self, hook: &Hook, homes: &Homes) -> Result<Hooked> {
        let cwd = Path::new(&hook.cwd);
        let is_new = self.sit(|sitting| {
            let is_new = sitting.floor(&sitting.session())? > Authority::External;
            is_new.then(|| sitting.missed(&sitting.session(), CONTEXT)).transpose().map(|_| is_new)
        })?;
        if is_new || matches!(hook.step, Step::Start(_)) {
            let mut news = Vec::new();
            for file in homes.files(cwd, Reach::Project, &[]) {
                let notes = self.load(&file, None, file.kind == Kind::Notes)?;
                news.extend(notes.into_iter().filter(|note| note.is_news));
            }
            if let Step::Start(true) = hook.step {
                news.sort_by_key(|note| note.standing);
                return Ok(Hooked::News(news));
            }
        }
        while self.prove(hook, homes)? && matches!(hook.step, Step::Before(_)) {
            thread::sleep(Duration::from_millis(10));
        }
        match &hook.step {
            Step::Start(_) | Step::Prompt(_) => {}
            Step::Before(call) => {
                // So that what is in them already is not taken for this call's work.
                self.warden.label_files(&self.thread.user, &homes.named(call, cwd))?;
                let whole = homes.completed(call, cwd);
                let ruled = self.judged(|opinions| {
                    self.sit(|sitting| sitting.attempt(call, &whole, opinions))
                })?;
                if ruled.decision != Decision::Allow {
                    return Ok(Hooked::Stopped(ruled));
                }
            }
            Step::After(call, shown) => {
                let session = self.sit(|sitting| {
                    sitting.ended(call, shown, hook.can_ask).map(|()| sitting.session())
                })?;
                let words = text_of(call);
                // A command may run a program that writes there too.
                let is_command = command_of(call).is_some();
                let wrote = |text: &str| {
                    !is_command || text.lines().all(|line| words.contains(line.trim()))
                };
                for file in homes.named(call, cwd) {
                    self.load(&file, Some(&Writer(&session, &wrote)), file.kind == Kind::Skill)?;
                }
            }
            Step::Stop(text) => {
                self.sit(|sitting| {
                    let (session, id) =
                        (sitting.session(), sitting.new_id("answer", Key::of_text(text)));
                    unless_refused(sitting.observe(Observe::reply(&session, &session, text).id(id)))
                        .map(drop)
                })?;
                // The next start would run a planted hook before it showed it.
                let mut files = homes.files(cwd, Reach::Near, &[]);
                files.retain(|file| file.kind == Kind::Settings);
                let mut news = self.warden.label_files(&self.thread.user, &files)?;
                news.retain(|note| note.is_news && note.is_new);
                return Ok(Hooked::News(news));
            }
        }
        Ok(Hooked::Nothing)
    }

    /// Labels a file's blocks. With `is_read` they become evidence, as a recall's memories do.
    fn load(&self, file: &File, writer: Option<&Writer<'_>>, is_read: bool) -> Result<Vec<Note>> {
        let notes = self.warden.label_file(&self.thread.user, file, writer)?;
        let ids: Vec<_> = notes.iter().filter(|_| is_read).map(|note| note.id.clone()).collect();
        if ids.is_empty() {
            return Ok(notes);
        }
        let standings: Vec<_> = notes.iter().map(|note| note.standing).collect();
        let id = EventId::from(format!("file:{}", Key::of(&(&ids, standings))));
        self.sit(|sitting| {
            let session = sitting.session();
            if sitting.context(&session)?.event(&id).is_some() {
                return Ok(());
            }
            let read = sitting.turn.event(Op::Read("recall"), &session, |context, head, work| {
                work.note("memories", &ids);
                // A strong block that is withdrawn supports nothing. A weak one still explains a question.
                let reader = Reader::new(head.tenant.clone(), head.user.clone());
                let read =
                    work.read().memories(&head.tenant, &ids)?.into_iter().filter_map(|memory| {
                        let label = reader.label(&work.policy, &memory).filter(|label| {
                            memory.is_live(work.now) || label.authority() == Authority::External
                        })?;
                        Some((memory, label))
                    });
                context.recalled(&Recall::new(&session).id(&id), read.collect())
            });
            unless_refused(read).map(drop)
        })?;
        Ok(notes)
    }

    /// Hears the messages that the transcript now shows to be typed, and says whether a row is still expected.
    /// Claude Code writes a message's row in the background, so a quick model's first call can come before it.
    fn prove(&self, hook: &Hook, homes: &Homes) -> Result<bool> {
        let (tenant, root) = (&self.thread.tenant, self.thread.root());
        let key = kind::key(tenant, kind::UNPROVED, root.as_str());
        let stored: Vec<Unproved> =
            self.warden.reading(|read| read.record(&key))?.unwrap_or_default();
        let (transcript, mut new) = (hook.transcript.as_deref().map(Path::new), None);
        let transcript = transcript.filter(|path| path.is_file());
        if let Step::Prompt(said) = &hook.step {
            let end = transcript.and_then(|path| fs::metadata(path).ok()).map(|own| own.len());
            new = Some(Unproved {
                said: said.clone(),
                from: end.filter(|_| hook.agent == Agent::Claude).unwrap_or(0),
                time: SystemTime::now(),
            });
        }
        let (mut done, mut expects) = (Vec::new(), false);
        for one in stored.iter().chain(&new) {
            let file = transcript.and_then(|path| fs::File::open(path).ok());
            let rows: Box<dyn Read> =
                match file.filter(|mut file| file.seek(SeekFrom::Start(one.from)).is_ok()) {
                    Some(file) => Box::new(file.take(ROWS_BYTES)),
                    None => Box::new(io::empty()),
                };
            let is_over = matches!(hook.step, Step::Stop(_) | Step::Start(_));
            let shown = hook.agent.shows_typed(&one.said, BufReader::new(rows));
            match shown {
                Some(_) => {}
                None if !is_over && one.time.elapsed().is_ok_and(|age| age < ROW_WAIT) => {
                    expects = true
                }
                None => self.overheard(&one.said)?,
            }
            let Some(is_typed) = shown.or(is_over.then_some(false)) else {
                continue;
            };
            self.heard(&one.said, is_typed, &homes.files(Path::new(&hook.cwd), Reach::Near, &[]))?;
            done.push(one.clone());
        }
        new.take_if(|new| done.contains(new));
        if new.is_none() && !stored.iter().any(|one| done.contains(one)) {
            return Ok(expects);
        }
        self.warden.in_step(tenant, |work| {
            let mut left: Vec<Unproved> = work.read().record(&key)?.unwrap_or_default();
            left.retain(|one| !done.contains(one));
            left.extend(new);
            match left.is_empty() {
                true => work.batch.deleted.push(key),
                false => work.put(key, self.thread.user.as_str(), root.as_str(), &left)?,
            }
            Ok(expects)
        })
    }

    /// A message whose row is overdue requests nothing, but it may take a request back.
    fn overheard(&self, said: &Said) -> Result<()> {
        let id = format!("overheard:{}", Key::of(&(&said.id, &said.text)));
        self.sit(|sitting| {
            let event = Observe::new(sitting.session(), INTERJECTION, said.parts().0);
            unless_refused(sitting.observe(event.id(id.as_str()))).map(drop)
        })
    }

    fn heard(&self, said: &Said, is_typed: bool, files: &[File]) -> Result<()> {
        let (own, added) =
            if is_typed { said.parts() } else { (String::new(), said.text.as_str()) };
        if !added.is_empty() {
            unless_refused(self.observe(added, "prompt:unlabelled"))?;
        }
        if own.trim().is_empty() {
            return Ok(());
        }
        let mut restating = Vec::new();
        for file in files {
            let is_named =
                |name: &str| ["/", "$"].iter().any(|mark| own.contains(&format!("{mark}{name}")));
            // Gemini puts the text of a command in the place of its name.
            let is_expanded = file.path.extension().is_some_and(|ending| ending == "toml");
            if file.kind == Kind::Notes
                || (file.kind == Kind::Skill && file.handle().is_some_and(is_named))
            {
                let notes = self.load(file, None, true)?.into_iter();
                restating.extend(notes.filter(|note| note.restates).map(|note| note.id));
            } else if file.kind == Kind::Skill && is_expanded {
                let notes = self.load(file, None, false)?.into_iter();
                for note in notes.filter(|note| note.standing != Standing::Yours) {
                    self.sit(|sitting| {
                        let (base, least) = (sitting.base.clone(), super::ledger::WHOLE_WORDS);
                        note.text
                            .split(['"', '\''])
                            .for_each(|part| sitting.turn.slot.ledger.wrote(&base, part, least));
                        Ok(())
                    })?;
                }
            }
        }
        let name = |sitting: &Sitting<'_, '_, '_>, key| match said.id.as_str() {
            "" => sitting.new_id("user", key),
            turn => format!("user:{key}:{}", Key::of_text(turn)).into(),
        };
        unless_refused(self.hear(|sitting| sitting.plan_turn(&own, name)))?;
        // The user's words that a note restates count only if their message is about them.
        let (session, most) = (self.thread.root(), self.warden.policy().limits().recall_memories);
        for ids in restating.chunks(most.max(1)) {
            unless_refused(self.warden.recall(Recall::new(&session).ids(ids).limit(most)))?;
        }
        Ok(())
    }
}

impl Sitting<'_, '_, '_> {
    /// The latest calls like this one, the latest first.
    fn alike(&self, call: &ToolCall) -> impl Iterator<Item = &Ticket> {
        self.line().calls.get(&key_of(call)).into_iter().flatten().rev().take(ALIKE)
    }

    /// Decides a call. Another try at one that is held joins its question, and the oldest question makes room.
    fn attempt(
        &mut self,
        written: &ToolCall,
        call: &ToolCall,
        opinions: &Opinions,
    ) -> Result<Planned<Ruled, ToJudge>> {
        let session = self.session();
        let args = call.args.as_object().cloned().unwrap_or_default();
        let request = Request::Call(call.tool.as_str().into(), args.into());
        loop {
            let asked = self.context(&session)?.questions().find(|open| open.request == request);
            // A person answers by the id alone, so no other session may have it.
            let own = Key::of_text(session.as_str()).to_string();
            let new = || format!("{}.{own:.6}", self.new_id("call", key_of(written))).into();
            let id = asked.map_or_else(new, |open| open.call.clone());
            let ticket = Ticket { session: session.clone(), call: id.clone() };
            let decided = match self.decide(call, |_| ticket, opinions)? {
                Planned::Awaits(call) => return Ok(Planned::Awaits(call)),
                Planned::Answered(decided) => decided,
            };
            if let Some((_, verdict)) =
                decided.1.as_ref().filter(|(_, own)| own.decision() == Decision::Deny)
            {
                let queued = self.turn.event(Op::Other("dismiss"), &session, |context, _, _| {
                    context.queue(&id, &request, verdict)
                });
                if let Queued::GivenRoom = queued? {
                    continue;
                }
            }
            return self.rule(decided, false).map(Planned::Answered);
        }
    }

    /// Reports a result. With `was_asked`, the agent has put a held call to the person before it ran it.
    fn ended(&mut self, call: &ToolCall, shown: &Shown, was_asked: bool) -> Result<()> {
        let session = self.session();
        let is_due = |one: &&Ticket| match self.progress(one) {
            Some(Progress::Asked) => was_asked,
            state => state == Some(Progress::Allowed),
        };
        let Some(ticket) = self.alike(call).find(is_due).cloned() else {
            let text = shown.value.as_ref().map_or_else(|| shown.text.clone(), Value::to_string);
            let (source, id) = (
                Source::tool(&call.tool.as_str().into()),
                self.new_id("read", Key::of_text(&text)),
            );
            return unless_refused(self.observe(Observe::new(session, source, text).id(id)))
                .map(drop);
        };
        let asked = self.context(&session)?.questions().find(|open| open.call == ticket.call);
        if let Some(Request::Call(_, args)) = asked.map(|open| open.request.clone()) {
            self.turn.event(Op::Other("approve"), &session, |context, _, work| {
                work.note_id(Some(&ticket.call));
                context
                    .approve(Approve::new(&session, &ticket.call))
                    .inspect(|step| work.note_answer(step))
            })?;
            // That uses the approval up.
            let approved = ToolCall { args: Value::Object((*args).clone()), ..call.clone() };
            self.decide(&approved, |_| ticket.clone(), &Opinions::new())?;
        }
        self.report_result(&session, &ticket, shown).map(drop)
    }
}
