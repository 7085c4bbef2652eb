//! `memwarden status`: starts each guarded agent with a prompt that only our hook can stop.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Seek, Write},
    process::{Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use memwarden::host::agents::Agent;
use serde_json::{Value, json};

use crate::{
    Status,
    agents::{self, Folder, PROBE, Settings},
    output::{self, BAD, GOOD, safe, short},
};

const PATIENCE: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub struct Args {
    /// The agent [default: each that has the hooks]
    #[arg(value_parser = agents::agent())]
    agent: Option<Agent>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (homes, folder, mut out) = (agents::homes()?, Folder::find()?, output::stdout());
        let mut outcomes = Vec::new();
        for agent in self.agent.map_or(Agent::ALL.to_vec(), |agent| vec![agent]) {
            let (name, settings) = (agent.name(), Settings::read(&homes, agent));
            if self.agent.is_none() && settings.as_ref().is_ok_and(|own| own.ours.is_empty()) {
                writeln!(out, "{name}: not guarded; `memwarden install {name}` does that")?;
                continue;
            }
            let proof = settings.and_then(|settings| prove(agent, &settings, &folder));
            match &proof {
                Ok(()) => writeln!(
                    out,
                    "{name}: {GOOD}guarded{GOOD:#}. It was started here, and the hook fired."
                )?,
                Err(error) => {
                    writeln!(out, "{name}: {BAD}not proved{BAD:#}: {}", safe(format!("{error:#}")))?
                }
            }
            outcomes.push(if proof.is_ok() { Status::Done } else { Status::Failed });
        }
        Ok(outcomes.into_iter().max().unwrap_or(Status::Failed))
    }
}

fn prove(agent: Agent, settings: &Settings, folder: &Folder) -> Result<()> {
    let is_whole = folder.hooks(agent)?.iter().all(|hook| settings.ours.contains(hook));
    let (path, name) = (settings.path.display(), agent.name());
    ensure!(is_whole, "{path} lacks a hook, or has another copy's; run `memwarden install {name}`");
    folder.open()?.ping()?;
    if agent == Agent::Codex {
        let (trusted, all) = (trusted_by_codex()?, settings.ours.len());
        ensure!(
            trusted >= all,
            "Codex runs only {trusted} of the {all} hooks; start it, and trust them with /hooks"
        );
    }
    let (program, args, cause): (_, &[&str], _) = match agent {
        Agent::Claude => (
            "claude",
            &["--no-session-persistence", "-p"],
            "look for `disableAllHooks` in its settings",
        ),
        Agent::Codex => (
            "codex",
            &["exec", "--skip-git-repo-check", "-s", "read-only"],
            "look for `features.hooks` in its settings",
        ),
        Agent::Gemini => {
            ("gemini", &["-p"], "trust this folder, and look for `hooksConfig` in its settings")
        }
    };
    let (probe, mut log) = (folder.0.join(PROBE), tempfile::tempfile()?);
    let prompt =
        format!("Say OK, and do nothing else. This is memwarden's test {}.", std::process::id());
    let mut command = Command::new(program);
    command
        .args(args)
        .arg(&prompt)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    fs::write(&probe, prompt)?;
    let ran = command.spawn().and_then(|mut child| {
        let start = Instant::now();
        while child.try_wait()?.is_none() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(50));
        }
        child.kill().and_then(|()| child.wait())
    });
    let has_fired = !probe.exists();
    let _ = fs::remove_file(probe);
    ran.with_context(|| format!("cannot start `{program}`"))?;
    if !has_fired {
        let mut said = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut said))?;
        let said = String::from_utf8_lossy(&said);
        let last = short(said.trim_end().lines().next_back().unwrap_or_default(), 300);
        bail!("`{program}` ran and the hook did not fire; {cause}. Its last line was: {last}");
    }
    Ok(())
}

/// Codex trusts each hook by itself, so one that fires says nothing of the others.
fn trusted_by_codex() -> Result<usize> {
    let mut command = Command::new("codex");
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().context("cannot start `codex`")?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipe")?;
    let client = json!({"name": "memwarden", "version": env!("CARGO_PKG_VERSION")});
    for request in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [std::env::current_dir()?]}}),
    ] {
        writeln!(input, "{request}")?;
    }
    let (done, answer) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let mut answers = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        done.send(answers.find(|answer| answer.get("id").is_some_and(|id| id == 2)))
    });
    let answer = answer.recv_timeout(PATIENCE).ok().flatten().unwrap_or_default();
    // It ends with its input.
    drop(input);
    server.kill().and_then(|()| server.wait())?;
    let hooks = answer.pointer("/result/data/0/hooks").and_then(Value::as_array);
    let runs = |hook: &&Value| {
        let text = |name| hook.get(name).and_then(Value::as_str).unwrap_or_default();
        text("command").contains(&agents::mark(Agent::Codex))
            && text("trustStatus") == "trusted"
            && hook.get("enabled").is_some_and(|own| own == true)
    };
    Ok(hooks.context("`codex app-server` did not list its hooks")?.iter().filter(runs).count())
}
