//! What the commands for coding agents share: one folder with the store, and the hooks in each agent's settings.

mod events;
mod project;
pub mod resident;
pub mod wording;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use events::{Caller, PROBE};
use memwarden::{
    Policy, UserId, Warden,
    files::{Homes, settings},
    host::agents::Agent,
};
use serde_json::Value;

use crate::args;

/// How many seconds a hook has. The agent waits longer, since it would run the call if it gave up first.
pub const DEADLINE: u64 = 20;
const AGENTS_DEADLINE: u64 = 60;
/// Each agent sets one of these for the commands of its model, and none for its hooks.
const IN_SHELL: [&str; 3] = ["CLAUDE_CODE_EXECPATH", "CODEX_THREAD_ID", "GEMINI_CLI"];

/// The first argument of the command.
pub static CALLED_AS: OnceLock<PathBuf> = OnceLock::new();

/// The store belongs to one account on one machine, so it has one user.
pub fn user() -> UserId {
    "me".into()
}

pub fn agent() -> impl TypedValueParser<Value = Agent> {
    let named = |name: String| Agent::ALL.into_iter().find(|agent| agent.name() == name);
    PossibleValuesParser::new(Agent::ALL.map(Agent::name))
        .try_map(move |name| named(name).ok_or(""))
}

pub fn homes() -> Result<Homes> {
    Homes::find().context("there is no home folder; set HOME")
}

/// Whether a coding agent's model has started this process.
pub fn is_in_agents_shell() -> bool {
    IN_SHELL.iter().any(|name| env::var_os(name).is_some())
}

/// This command. A link to it on `PATH` outlasts an upgrade, and Python's package has a script.
pub fn program() -> Result<PathBuf> {
    let own = env::current_exe()?;
    if own
        .file_name()
        .is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with("python"))
    {
        let script =
            CALLED_AS.get().filter(|path| path.file_stem().is_some_and(|own| own == "memwarden"));
        return Ok(std::path::absolute(
            script.context("run `memwarden`, not `python -m memwarden`")?,
        )?);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let mut links = env::split_paths(&path).map(|folder| folder.join("memwarden"));
    let is_own =
        |link: &PathBuf| link.is_absolute() && link.canonicalize().is_ok_and(|real| real == own);
    Ok(links.find(is_own).unwrap_or_else(|| own.clone()))
}

/// The folder with the agents' store, its key, and the user's additions to the policy.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn find() -> Result<Self> {
        let data =
            env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let data = data.map_or_else(|| homes().map(|own| own.home.join(".local/share")), Ok)?;
        Ok(Self(data.join("memwarden/agents")))
    }

    /// The folder, for a command that a person gives with no `--db`. `None` if it has no store.
    pub fn of_person() -> Result<Option<Self>> {
        let folder = Self::find().ok().filter(|folder| folder.db().exists());
        if folder.is_some() && is_in_agents_shell() {
            bail!(
                "this was started by a coding agent, which may not use memwarden's store; run it in a terminal of your own"
            );
        }
        Ok(folder)
    }

    pub fn db(&self) -> PathBuf {
        self.0.join("store.db")
    }

    /// The built-in policy, and what `policy.toml` adds to it.
    pub fn policy(&self) -> Result<Policy> {
        let own = self.0.join("policy.toml");
        let added = if own.exists() { args::read_policy(&own)?.1 } else { String::new() };
        Policy::parse(&format!("{}\n{added}", args::CODING)).with_context(|| {
            format!(
                "{} can only add tables, such as [tools.NAME], that the built-in policy lacks",
                own.display()
            )
        })
    }

    pub fn open(&self) -> Result<Warden> {
        ensure!(
            self.db().exists(),
            "there is no store in {}; run `memwarden install`",
            self.0.display()
        );
        Ok(Warden::builder(self.policy()?).db(self.db()).create(false).build()?)
    }

    pub fn create(&self) -> Result<Warden> {
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private
            .recursive(true)
            .create(&self.0)
            .with_context(|| format!("cannot make {}", self.0.display()))?;
        Ok(Warden::builder(self.policy()?).db(self.db()).build()?)
    }

    /// The parts of an agent's settings that hook it to this folder.
    pub fn hooks(&self, agent: Agent) -> Result<Vec<Value>> {
        let quoted = |path: &Path| {
            let path =
                path.to_str().with_context(|| format!("{} is not Unicode", path.display()))?;
            anyhow::Ok(shlex::try_quote(path)?.into_owned())
        };
        let command = format!("{}{}{}", quoted(&program()?)?, mark(agent), quoted(&self.0)?);
        Ok(agent.hooks(&command, AGENTS_DEADLINE))
    }
}

/// What every hook of ours has in its command.
pub fn mark(agent: Agent) -> String {
    format!(" hook {} --dir ", agent.name())
}

/// The file with an agent's hooks.
pub struct Settings {
    pub path: PathBuf,
    pub text: String,
    /// The parts with a hook of ours.
    pub ours: Vec<Value>,
    /// What else those have, which the user has put beside our hooks.
    pub beside: Vec<Value>,
}

impl Settings {
    pub fn read(homes: &Homes, agent: Agent) -> Result<Self> {
        let path = homes.hooks(agent);
        let cannot = || format!("cannot read {}", path.display());
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.with_context(cannot)?,
        };
        let (mut ours, mut beside, mark) = (Vec::new(), Vec::new(), mark(agent));
        for part in settings::parts(&text).with_context(cannot)? {
            let mut rest = part.clone();
            let event =
                rest.get_mut("hooks").and_then(|all| all.as_object_mut()?.values_mut().next());
            let Some(Value::Array(hooks)) = event.and_then(|event| event.pointer_mut("/0/hooks"))
            else {
                continue;
            };
            let is_ours = |hook: &mut Value| {
                hook.get("command").and_then(Value::as_str).is_some_and(|own| own.contains(&mark))
            };
            if hooks.extract_if(.., is_ours).count() > 0 {
                ours.push(part);
                beside.extend((!hooks.is_empty()).then_some(rest));
            }
        }
        Ok(Self { path, text, ours, beside })
    }
}
