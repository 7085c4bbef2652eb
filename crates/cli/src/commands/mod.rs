//! The subcommands, one file each. Each has an `Args` with `run(self) -> anyhow::Result<Status>`.

mod approve;
mod audit;
mod console;
mod demo;
mod gateway;
mod hook;
mod install;
mod mcp;
mod memory;
mod notes;
mod policy;
mod redteam;
mod replay;
mod screen;
mod serve;
mod status;
mod store;
mod token;

use anyhow::Result;

use crate::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Guard a coding agent, by adding hooks to its settings
    Install(install::Args),
    /// Take those hooks out again
    Uninstall(install::Args),
    /// Start each guarded coding agent, and prove that its hooks fire
    Status(status::Args),
    /// List or confirm what is in the coding agents' instruction, skill and memory files
    Notes(notes::Args),
    /// Answer one event of a coding agent's; `install` has the agent run this
    Hook(hook::Args),
    /// Run a trace or a message log through the firewall
    Replay(replay::Args),
    /// Work with a policy file
    Policy(policy::Args),
    /// Attack a policy with generated traces, and fail if any gets through
    Redteam(redteam::Args),
    /// Look into stored memories, and clean up after an attack
    Memory(memory::Args),
    /// Read and check the audit log
    Audit(audit::Args),
    /// Check messages, generated code and memories, and tune the checks
    Screen(screen::Args),
    /// Put the firewall in front of MCP servers, or serve memory over MCP
    Mcp(Box<mcp::Args>),
    /// Put the firewall in front of a model's API, for a client in any language
    Gateway(Box<gateway::Args>),
    /// List the open questions, or answer one
    Approve(approve::Args),
    /// Copy a store, set one up in PostgreSQL, or make a key
    Store(store::Args),
    /// Run the firewall as an HTTP server, with its console
    Serve(Box<serve::Args>),
    /// Open the console for a store on this machine, with no token to make
    Console(console::Args),
    /// Make, list and revoke the server's tokens
    Token(token::Args),
    /// Start a server with an attack in progress, and print a link to its console
    Demo(demo::Args),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Install(args) => args.install(),
            Self::Uninstall(args) => args.uninstall(),
            Self::Status(args) => args.run(),
            Self::Notes(args) => args.run(),
            Self::Hook(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Policy(args) => args.run(),
            Self::Redteam(args) => args.run(),
            Self::Memory(args) => args.run(),
            Self::Audit(args) => args.run(),
            Self::Screen(args) => args.run(),
            Self::Mcp(args) => args.run(),
            Self::Gateway(args) => args.run(),
            Self::Approve(args) => args.run(),
            Self::Store(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Console(args) => args.run(),
            Self::Token(args) => args.run(),
            Self::Demo(args) => args.run(),
        }
    }
}
