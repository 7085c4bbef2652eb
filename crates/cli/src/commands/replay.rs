//! `memwarden replay`.

pub mod playback;
mod progress;
mod report;
mod totals;

use std::{
    fmt,
    io::{self, BufRead, BufWriter, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, anyhow};
use memwarden::{
    Answer, Call, Clock, ErrorCode, Event, Warden,
    trace::{Action, BadLine, Header, Line, Scanner},
};

use self::{playback::Played, progress::Progress, totals::Totals};
use crate::{
    Status,
    args::{PolicyArg, StoreArgs},
    input::{self, Lines},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    #[command(flatten)]
    store: StoreArgs,
    /// What the files hold
    #[arg(long, value_enum, ignore_case = true, default_value = "trace")]
    format: Format,
    /// Print one JSON line for each event, instead of the held calls and totals
    #[arg(long)]
    json: bool,
    /// Files to replay in order, perhaps gzipped; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Events, one JSON object a line
    Trace,
    /// Message logs: OpenAI's Chat Completions and Responses, and the Vercel AI SDK's
    Openai,
    /// The same reader: Anthropic's Messages, and Claude Code's transcripts
    Anthropic,
}

/// A line of an input.
#[derive(Clone, Copy)]
struct Place<'a>(&'a str, usize);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

/// An event with its answer.
struct Answered<'a> {
    place: Place<'a>,
    header: Header,
    call: Option<Call>,
    outcome: memwarden::Result<Answer>,
}

struct Replay {
    warden: Warden,
    json: bool,
    /// Whether someone may be waiting for each answer.
    live: bool,
    out: BufWriter<Box<dyn Write>>,
    progress: Progress,
    totals: Totals,
    status: Status,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let policy = self.policy.load()?;
        // A mistyped name should not leave half a replay in the store.
        let mut size = Some(0);
        for file in &self.files {
            size = size.zip(input::size(file)?).map(|(sum, size)| sum + size);
        }
        // A file gives the same answers however fast it is read. A host on a pipe lives in real time.
        let live = self.files.iter().any(|file| input::is_stdin(file));
        let clock = if live { Clock::default() } else { Clock::stopped(SystemTime::now()) };
        let out: Box<dyn Write> =
            if self.json { Box::new(io::stdout()) } else { Box::new(output::stdout()) };
        let mut replay = Replay {
            warden: self.store.builder(policy).clock(clock).build()?,
            json: self.json,
            live,
            out: BufWriter::with_capacity(64 << 10, out),
            progress: Progress::new(size),
            totals: Totals::default(),
            status: Status::Done,
        };
        let replayed = self.files.iter().try_for_each(|file| self.file(&mut replay, file));
        replay.progress.clear();
        if replayed.is_ok() && !self.json {
            replay.totals.write(&mut replay.out, replay.warden.policy().mode())?;
        }
        replay.out.flush()?;
        replayed.map(|()| replay.status)
    }

    fn file(&self, replay: &mut Replay, path: &Path) -> Result<()> {
        let name = if input::is_stdin(path) { "stdin".into() } else { path.display().to_string() };
        let text = input::text(replay.progress.watch(input::open(path)?))
            .with_context(|| format!("{name}: cannot read it"))?;
        if self.format == Format::Trace {
            return replay.trace(&name, text);
        }
        // A store outlives the replay, and tomorrow's log may have today's name.
        let prefix = match self.store.db {
            Some(_) => format!("{name}@{}", replay.warden.now()),
            None => name.clone(),
        };
        let warden = replay.warden.clone();
        playback::play(&warden, (&name, &prefix), text, |line, played| {
            replay.played(Place(&name, line), played)
        })
    }
}

impl Replay {
    fn trace(&mut self, name: &str, text: impl BufRead) -> Result<()> {
        let policy = self.warden.policy();
        let mut lines = Lines::new(text, policy.limits().event_bytes);
        loop {
            let (place, json) = match lines.next() {
                Ok(Some((number, json))) => (Place(name, number), json),
                Ok(None) => return Ok(()),
                Err(error) => {
                    return Err(anyhow!(
                        "{}: cannot read it: {error}",
                        Place(name, lines.number())
                    ));
                }
            };
            let (header, call, outcome) = match Line::parse(json, policy.limits()) {
                Ok(line) => {
                    let call = match &line.action {
                        Action::Event(event) => call_of(event),
                        _ => None,
                    };
                    (line.header.clone(), call, self.warden.answer(line))
                }
                Err(mut bad) => {
                    let (hint, mut scanner) = (hint(json, &bad.header), Scanner::default());
                    let goes_on = bad.error.code() == ErrorCode::Limit;
                    scanner.feed(json);
                    let rest = lines.rest(|piece| scanner.feed(piece));
                    self.refuse(&mut bad, scanner).with_context(|| place.to_string())?;
                    rest.with_context(|| format!("{place}: cannot read it"))?;
                    if !goes_on {
                        return Err(anyhow!("{place}: {}{hint}", bad.error));
                    }
                    if bad.header.may_be_read() && bad.header.session.is_none() {
                        return Err(anyhow!(
                            "{place}: {}; it may be a read and names no session, so no later call can be decided",
                            bad.error
                        ));
                    }
                    (*bad.header, None, Err(bad.error))
                }
            };
            self.show(&Answered { place, header, call, outcome })?;
        }
    }

    /// Lowers the floor of whoever may have read the line. Its header is only what its start showed.
    fn refuse(&self, bad: &mut BadLine, whole: Scanner) -> memwarden::Result<()> {
        let reads = whole.finish();
        reads.iter().try_for_each(|read| self.warden.refusals(None).record(read))?;
        let Some(first) = reads.first() else { return self.warden.refuse(bad) };
        bad.header.session.get_or_insert_with(|| first.session.clone());
        Ok(())
    }

    fn played(&mut self, place: Place<'_>, played: Played) -> Result<()> {
        let (event, outcome) = match played {
            Played::Event(answered) => *answered,
            Played::Unread(what) => {
                self.status = Status::BadInput;
                return self.progress.beneath(|| {
                    self.out.flush()?;
                    output::complain(format_args!("{place}: {what}; the floor is lowered"));
                    Ok(())
                });
            }
        };
        let (mut header, call) = (Header::default(), call_of(&event));
        (header.op, header.session) = (event.op().into(), event.session().cloned());
        header.id = call.as_ref().map(|call| call.id.to_string());
        self.show(&Answered { place, header, call, outcome })
    }

    fn show(&mut self, answered: &Answered<'_>) -> Result<()> {
        let Answered { place, header, outcome, .. } = answered;
        let met = header.met(outcome);
        if met == Some(false) {
            self.status = self.status.max(Status::Failed);
        }
        let complaint = match outcome {
            Err(error) if error.is_fault() => return Err(anyhow!("{place}: {error}")),
            Err(error) if matches!(error.code(), ErrorCode::Limit | ErrorCode::Malformed) => {
                Some(error).filter(|_| met != Some(true))
            }
            _ => None,
        };
        self.totals.add(answered);
        let mut shown = Vec::new();
        if self.json {
            output::json_line(&mut shown, &header.reply(outcome))?;
        } else if complaint.is_none() {
            report::write(&mut shown, &self.warden, answered)?;
        }
        self.progress.tick();
        if shown.is_empty() && complaint.is_none() {
            return Ok(());
        }
        if !self.live && complaint.is_none() && !self.progress.shares_a_screen() {
            return Ok(self.out.write_all(&shown)?);
        }
        self.progress.beneath(|| {
            self.out.write_all(&shown).and_then(|()| self.out.flush())?;
            if let Some(error) = complaint {
                output::complain(format_args!("{place}: {error}"));
                self.status = Status::BadInput;
            }
            Ok(())
        })
    }
}

fn call_of(event: &Event) -> Option<Call> {
    if let Event::Call(call) = event { Some(call.clone()) } else { None }
}

/// The likeliest reason for a line that is no event at all.
fn hint(json: &[u8], header: &Header) -> &'static str {
    let start = String::from_utf8_lossy(json.get(..4096).unwrap_or(json));
    let is_log = matches!(start.trim(), "{" | "[") || start.contains(r#""role""#);
    if is_log && header.op.is_empty() {
        "; a trace has one event a line, and a message log needs --format openai or anthropic"
    } else {
        ""
    }
}
