//! `memwarden hook`. The agents run a call if its hook fails in any but one way, so every failure takes that way.

use std::{
    io::{self, Read},
    path::PathBuf,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use anyhow::{Result, anyhow, bail, ensure};
use memwarden::host::agents::{Agent, Answer, Kind};

use crate::{
    Status,
    agents::{self, Caller, Folder, resident},
    output::json_line,
};

const EVENT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The agent whose event is on standard input
    #[arg(value_parser = agents::agent(), required_unless_present = "resident")]
    agent: Option<Agent>,
    /// The folder with the store [default: the one that `install` makes]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Block if there is no answer after this many seconds
    #[arg(long, value_name = "N", default_value_t = agents::DEADLINE)]
    deadline: u64,
    #[arg(long, hide = true, conflicts_with = "agent")]
    resident: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let folder =
            self.dir.map_or_else(Folder::find, |dir| Ok(Folder(std::path::absolute(dir)?)))?;
        let Some(agent) = self.agent else {
            return resident::serve(&folder).map(|()| Status::Done);
        };
        let (event, (done, answer)) = (Arc::new(OnceLock::new()), mpsc::channel());
        let read = event.clone();
        let work = move || {
            let mut bytes = Vec::new();
            io::stdin().take(EVENT_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() as u64 <= EVENT_BYTES,
                "the event is past the limit of {EVENT_BYTES} bytes"
            );
            let event = read.get_or_init(|| bytes);
            let caller = Caller {
                agent,
                homes: agents::homes()?,
                is_nested: agents::is_in_agents_shell(),
                is_attended: std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED")
                    .is_some_and(|own| own == "1"),
            };
            resident::answer(&folder, &caller, event)
        };
        std::thread::Builder::new().spawn(move || done.send(work()))?;
        let answer = answer.recv_timeout(Duration::from_secs(self.deadline)).unwrap_or_else(|_| {
            Err(anyhow!("there was no answer within {} seconds", self.deadline))
        });
        let answer = match answer {
            Ok(answer) => answer,
            // A start cannot be blocked, and blocking a stop would keep the model going.
            Err(error)
                if matches!(
                    event.get().and_then(|own| agent.kind(own)),
                    Some(Kind::Start | Kind::Stop)
                ) =>
            {
                Some(agent.write(&Answer::Show(crate::output::safe(format!(
                    "memwarden has failed: {error:#}"
                )))))
            }
            Err(error) => bail!("memwarden cannot check this, so it is blocked: {error:#}"),
        };
        // No error here is an `io::Error`, which may go unreported: two of the agents take a silent failure for a pass.
        answer
            .map_or(Ok(()), |answer| json_line(&mut io::stdout(), &answer))
            .map_err(|error| anyhow!("{error}"))?;
        Ok(Status::Done)
    }
}
