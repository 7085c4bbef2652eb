//! Plays a message log through the host layer, as a host that had reported each read would have.

use std::{
    collections::{HashMap, VecDeque},
    io::BufRead,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use memwarden::{
    Answer, Close, Event, EventId, Open, OpenChild, Policy, Project, SessionId, Warden,
    host::{Host, Item, Message, Ran, Reply, Shown, Thread, Ticket},
};
use memwarden_wire::logs::{Log, Step, What};

/// A log names no user.
const USER: &str = "user";

/// What came of a line of a log.
pub enum Played {
    /// An event and its answer. A call has the id that the log gave it.
    Event(Box<(Event, memwarden::Result<Answer>)>),
    /// A part that could not be read, and that has lowered the floor.
    Unread(String),
}

/// Plays the log in the file `name`. Each conversation's session is `prefix`, `#` and its number.
pub fn play(
    warden: &Warden,
    (name, prefix): (&str, &str),
    text: impl BufRead,
    mut report: impl FnMut(usize, Played) -> Result<()>,
) -> Result<()> {
    let session = |number| SessionId::from(format!("{prefix}#{number}"));
    let (mut open, mut folder) = (HashMap::new(), None::<String>);
    for step in Log::new(text, warden.policy().limits()) {
        let Step { conversation, line, what } = step.map_err(|bad| anyhow!("{name}:{bad}"))?;
        let own = session(conversation);
        let event: Event = match what {
            What::Folder(now) => {
                folder = Some(now);
                continue;
            }
            What::Open { parent: None } => {
                let mut event = Open::new(own, USER);
                event.project = folder.as_deref().map(|root| project(root).into());
                event.into()
            }
            What::Open { parent: Some(parent) } => OpenChild::new(own, session(parent)).into(),
            What::Close => {
                open.remove(&conversation);
                Close::new(own).into()
            }
            what => {
                let playback =
                    open.entry(conversation).or_insert_with(|| Playback::new(warden, own));
                let played = playback
                    .step(line, what, folder.as_deref())
                    .with_context(|| format!("{name}:{line}"))?;
                played.into_iter().try_for_each(|(line, played)| report(line, played))?;
                continue;
            }
        };
        let outcome = warden.apply(event.clone());
        report(line, Played::Event((event, outcome).into()))?;
    }
    Ok(())
}

/// What a log's working folder says of its project. A log names no remote, so a repository with the name of
/// that folder, or of one above it, stands in.
fn project(root: &str) -> Project {
    let parts: Vec<_> = root.split(['/', '\\']).collect();
    let home = match parts.get(1).copied() {
        Some("Users" | "home") => 3,
        Some("root") => 2,
        _ => 0,
    };
    let (home, own) = parts.split_at(home.min(parts.len()));
    let own = own.iter().filter(|name| !name.is_empty());
    Project {
        root: root.into(),
        home: home.join("/"),
        folders: ["/.worktrees/", "/.claude/worktrees/"]
            .iter()
            .filter_map(|mark| Some(root.split_once(mark)?.0.into()))
            .collect(),
        remotes: own
            .flat_map(|name| ["github.com", "gitlab.com"].map(|host| format!("{host}/*/{name}")))
            .collect(),
        ..Project::default()
    }
}

/// One conversation.
struct Playback<'w> {
    host: Host<'w>,
    policy: Arc<Policy>,
    /// How often each call id has been used. Some servers number calls afresh in every step.
    uses: HashMap<String, usize>,
    /// For each id in the log, the calls of the latest reply that used it which still lack a result.
    waiting: HashMap<String, VecDeque<Ticket>>,
    /// Each call's id in the output and its line, by its id in the store.
    calls: HashMap<EventId, (EventId, usize)>,
}

impl<'w> Playback<'w> {
    fn new(warden: &'w Warden, session: SessionId) -> Self {
        let thread = Thread { recall: 0, quote: false, ..Thread::new(USER, session.as_str()) };
        let host = warden.host(Thread { session: Some(session), ..thread }).recording();
        Self {
            host,
            policy: warden.policy(),
            uses: HashMap::new(),
            waiting: HashMap::new(),
            calls: HashMap::new(),
        }
    }

    fn step(
        &mut self,
        line: usize,
        what: What,
        folder: Option<&str>,
    ) -> memwarden::Result<Vec<(usize, Played)>> {
        let mut played = Vec::new();
        if let What::Read(Item::Unread { what }) = &what {
            played.push((line, Played::Unread(format!("cannot read {what}"))));
        }
        let outcome = match what {
            What::Typed(text) => self.host.user(&text).map(drop),
            What::Read(Item::Result(shown)) => self.result(shown),
            // Nothing in a log says which part of a system prompt the operator wrote.
            What::Read(Item::Instructions { text }) => {
                self.read(Item::Text { text, source: Some("system".into()) })
            }
            What::Read(item) => self.read(item),
            What::Wrote(replies) => self.wrote(replies, folder),
            What::Open { .. } | What::Folder(_) | What::Close => Ok(()),
        };
        let events = self.host.events();
        // A refused event is an answer like any other. A step that failed for another reason is not.
        let is_answered = events.last().is_some_and(|(_, answer)| answer.is_err());
        outcome
            .or_else(|error| if is_answered && !error.is_fault() { Ok(()) } else { Err(error) })?;
        for (mut event, outcome) in events {
            let mut line = line;
            match &mut event {
                Event::Call(call) => {
                    if let Some(named) = self.calls.get(&call.id) {
                        (call.id, line) = named.clone();
                    }
                }
                Event::ToolResult(result) => {
                    if let Some((id, _)) = self.calls.remove(&result.call) {
                        result.call = id;
                    }
                }
                _ => {}
            }
            played.push((line, Played::Event((event, outcome).into())));
        }
        Ok(played)
    }

    fn read(&self, item: Item) -> memwarden::Result<()> {
        self.host.read(None, &[Message(vec![item])]).map(drop)
    }

    /// The recording went on, so even a call that we would have held has its result.
    fn result(&mut self, mut shown: Shown) -> memwarden::Result<()> {
        let Some(call) = self.waiting.get_mut(&shown.call).and_then(VecDeque::pop_front) else {
            return self.read(Item::Result(shown));
        };
        // The tool did not write a refusal, so the policy's trust in the tool does not cover it.
        shown.error |= shown.denied;
        let shown = Some(Message(vec![Item::Result(shown)]));
        self.host.ran(Ran { shown, ..Ran::new(call, ()) }).map(drop)
    }

    fn wrote(
        &mut self,
        mut replies: Vec<(usize, Item)>,
        folder: Option<&str>,
    ) -> memwarden::Result<()> {
        let mut written = Vec::new();
        for (line, reply) in &mut replies {
            let Item::Reply { calls, .. } = reply else { continue };
            for call in calls {
                // A shell stays in the folder that it last went to.
                if let (Some(folder), Some(args)) = (folder, call.args.as_object_mut())
                    && self.policy.runs_commands(&call.tool)
                {
                    args.insert("cwd".into(), folder.into());
                }
                let distinct = self.distinct(&call.id);
                self.waiting.remove(&call.id);
                written.push((std::mem::replace(&mut call.id, distinct), *line));
            }
        }
        let replies = replies.into_iter().map(|(_, reply)| vec![reply]);
        let reply = Reply { start: false, ..Reply::new(self.host.step_so_far()?, replies) };
        for ((id, line), ruling) in written.into_iter().zip(self.host.replied(reply)?.calls) {
            let Some(ruled) = ruling.verdict else { continue };
            self.calls.insert(ruled.event.call.clone(), (ruling.call.id.into(), line));
            // A call that was refused as input has no reasons, and is not in the store.
            if ruled.notice.is_none() || !ruled.reasons.is_empty() {
                self.waiting.entry(id).or_default().push_back(ruled.event);
            }
        }
        Ok(())
    }

    fn distinct(&mut self, id: &str) -> String {
        let mut id = if id.is_empty() { "call" } else { id }.to_owned();
        while let Some(uses) = self.uses.get_mut(&id) {
            *uses += 1;
            id = format!("{id}#{uses}");
        }
        self.uses.insert(id.clone(), 1);
        id
    }
}
