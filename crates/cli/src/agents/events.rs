//! A hook's event goes to the host layer, and what that makes of it is put in the agent's terms.

use std::{
    fs,
    io::{BufRead, BufReader},
};

use anyhow::{Result, bail};
use memwarden::{
    Decision, Warden,
    files::Homes,
    host::{
        Hooked, Passed, Ruled, Thread,
        agents::{Agent, Answer, Step},
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Folder, project, user, wording};

/// While `memwarden status` runs, this file has a prompt. A hook that gets it deletes the file, and blocks it.
pub const PROBE: &str = "probe";
/// How much of each value a person is shown.
const SHOWN_CHARS: usize = 2000;

/// What only the hook's own process knows.
#[derive(Serialize, Deserialize)]
pub struct Caller {
    pub agent: Agent,
    pub homes: Homes,
    /// Another agent's model started this agent, so nobody typed its prompt.
    pub is_nested: bool,
    /// The agent says that a person is there. If not, its question would go to its model, or to a program.
    pub is_attended: bool,
}

/// What to print, if anything.
pub fn answer(
    warden: &Warden,
    folder: &Folder,
    caller: &Caller,
    event: &[u8],
) -> Result<Option<Value>> {
    let (mut hook, probe) = (caller.agent.read(event)?, folder.0.join(PROBE));
    hook.can_ask &= caller.is_attended && !caller.is_nested;
    let mut thread = Thread::new(user(), format!("{}-{}", caller.agent.name(), hook.session));
    // The agent keeps its own memory.
    (thread.recall, thread.quote) = (0, false);
    if !warden.host(thread.clone()).is_open()? {
        thread.project = Some(project::find(&hook, &caller.homes, folder)?);
    }
    if let Step::Prompt(said) = &mut hook.step {
        said.is_models |= caller.is_nested;
        if fs::read_to_string(&probe).is_ok_and(|own| !own.is_empty() && said.text.contains(&own)) {
            fs::remove_file(probe)?;
            bail!("this prompt only tests the hooks");
        }
    }
    let answer = match warden.host(thread).hook(&hook, &caller.homes)? {
        Hooked::News(notes) if !notes.is_empty() => {
            let (text, shown) = wording::news(&notes);
            let first_row = || {
                let file = hook.transcript.as_ref().and_then(|path| fs::File::open(path).ok());
                file.and_then(|file| BufReader::new(file).lines().next()?.ok()).unwrap_or_default()
            };
            if !probe.exists() && caller.agent.shows_messages(caller.is_attended, first_row) {
                warden.shown_notes(shown)?;
            }
            Answer::Show(text)
        }
        Hooked::Nothing | Hooked::News(_) => return Ok(None),
        Hooked::Stopped(ruled) => stopped(warden, ruled, hook.can_ask)?,
    };
    Ok(Some(caller.agent.write(&answer)))
}

fn stopped(warden: &Warden, ruled: Ruled, can_ask: bool) -> Result<Answer> {
    let Ruled { decision, event, notice, .. } = ruled;
    let notice = format!("memwarden: {}", notice.as_deref().unwrap_or(Passed::NOT_RUN));
    let question = warden.question(&event.session, &event.call)?;
    let Some(question) = question.filter(|_| decision == Decision::Confirm) else {
        return Ok(Answer::Deny(notice.clone(), notice));
    };
    let why = format!("memwarden: {}", memwarden_mcp::describe(warden, &question, SHOWN_CHARS));
    if can_ask {
        return Ok(Answer::Ask(why));
    }
    // A link answers the question, and the agent can read what it shows the person. So there is none here.
    Ok(Answer::Deny(
        format!(
            "{notice} The user can see it with `memwarden approve`, in a terminal of their own."
        ),
        format!(
            "{why}\nTo allow it once, run this in another terminal, and tell the agent to try again:\n  memwarden approve {}",
            event.call
        ),
    ))
}
