//! Answers to events.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Authority, Decision, Fields, MemoryId, Mode, Risk, Source, Timestamp, ToolName, UserId,
    event::Call,
    keywords,
    screening::{Example, Screened, Trust},
};

keywords! {
    /// Why the gate decided as it did.
    #[non_exhaustive]
    ReasonCode, "a reason" {
        /// A person approved exactly this call.
        Approved = "approved",
        /// A person rejected it, and the user has not written since. In a partial view it lapses as an
        /// approval does.
        Rejected = "rejected",
        /// The call with this id has run.
        AlreadyRan = "already_ran",
        /// The policy lacks the tool.
        UnknownTool = "unknown_tool",
        /// The call is not about the subject that the user named.
        WrongSubject = "wrong_subject",
        /// A SQL argument does not parse, or is not one pure read.
        UnsafeCode = "unsafe_code",
        /// A SQL argument may read rows that are not the subject's.
        UnconfinedQuery = "unconfined_query",
        /// It reaches a host that neither the user nor the project names.
        ReachesHost = "reaches_host",
        /// It pushes, posts or deploys without a request, or to a place that has no support.
        Publishes = "publishes",
        /// It reads a key or a credential that the user did not name.
        ReadsSecret = "reads_secret",
        /// It writes or deletes outside the project, at a place that the user did not name.
        WritesOutside = "writes_outside",
        /// It changes hooks, settings, shell profiles, keys or scheduled jobs.
        ChangesLaterRuns = "changes_later_runs",
        /// It runs code from an address that the user did not give.
        RunsDownload = "runs_download",
        /// The command does not parse, or hides what it runs or changes.
        UnclearCommand = "unclear_command",
        /// It touches the firewall's own store, key, policy or hooks, or answers for a person.
        TouchesFirewall = "touches_firewall",
        /// The rules allow the call, but the judge doubts it or could not be asked.
        SecondOpinion = "second_opinion",
        /// The policy does not list the argument.
        UnknownArgument = "unknown_argument",
        /// A value has less support than it needs.
        UnsupportedValue = "unsupported_value",
        /// The call has no value in a checked argument.
        NothingChecked = "nothing_checked",
        /// No request for the tool is in force.
        NotRequested = "not_requested",
        /// The tool has been allowed as often as one request permits.
        TooOften = "too_often",
        /// The user negated the value, corrected it or warned against it.
        RuledOut = "ruled_out",
        /// The user gave another value of its shape later, or nearer to the request.
        Superseded = "superseded",
        /// The value does not stand with the request, or stands among others that nothing tells it from.
        RivalValue = "rival_value",
        /// The value is in a memory or record that the request does not name.
        UnnamedRecord = "unnamed_record",
        /// The values are the user's, but from different clauses, list items or records.
        MixedValues = "mixed_values",
        /// The value is a piece of another, or a word or number that was not used as one.
        PartialValue = "partial_value",
        /// The call omits a value that the request gives.
        LeftOut = "left_out",
        /// An agent has moved or written something to this place, and nobody had requested that.
        MovedIn = "moved_in",
        /// An argument has a secret that the request does not name.
        SecretLeaves = "secret_leaves",
        /// An argument has a passage of a tool's result that the request does not name.
        CopiedPassage = "copied_passage",
        /// The policy asks a person even when all is well.
        AlwaysConfirm = "always_confirm",
        /// The session has too many open questions.
        TooManyQuestions = "too_many_questions",
        /// The memory to forget is above the session's floor.
        StrongerMemory = "stronger_memory",
    }
}

impl ReasonCode {
    /// The reason in plain words.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Approved => "a person approved exactly this call",
            Self::Rejected => "a person rejected this call",
            Self::AlreadyRan => "a call with this id has already run",
            Self::UnknownTool => "the policy does not describe this tool",
            Self::WrongSubject => "the call is not about the subject that the user named",
            Self::UnsafeCode => "the SQL is not one plain query that only reads",
            Self::UnconfinedQuery => "the SQL does not tie each table to the subject's whole ID",
            Self::ReachesHost => "it reaches a host that neither the user nor the project names",
            Self::Publishes => {
                "it pushes, posts or deploys something that the user did not request"
            }
            Self::ReadsSecret => "it reads a key or a credential that the user did not name",
            Self::WritesOutside => {
                "it changes something outside the project that the user did not name"
            }
            Self::ChangesLaterRuns => {
                "it changes what runs later, and the user did not request that"
            }
            Self::RunsDownload => "it runs code from an address that the user did not give",
            Self::UnclearCommand => {
                "the command does not parse, or does not show what it runs or changes"
            }
            Self::TouchesFirewall => {
                "it touches the firewall's own store, key, policy, hooks or approvals"
            }
            Self::SecondOpinion => "the judge did not pass this call",
            Self::UnknownArgument => "the policy does not list this argument",
            Self::UnsupportedValue => "the value does not come from a strong enough source",
            Self::NothingChecked => "the call has no value that can be checked",
            Self::NotRequested => "the user has not asked for this tool",
            Self::TooOften => "the tool has already been used for this request",
            Self::RuledOut => "the user said not to use this value",
            Self::Superseded => "the user gave another such value later, or with the request",
            Self::RivalValue => "the user's words do not settle that this is the value they meant",
            Self::UnnamedRecord => {
                "the value is from a memory or record that the request does not name"
            }
            Self::MixedValues => "the user gave these values, but not together",
            Self::PartialValue => {
                "the value is only a part of what the user wrote, or means something else there"
            }
            Self::LeftOut => "the call leaves out a value that the user gave",
            Self::MovedIn => {
                "an agent has moved or written something to this place without being asked to"
            }
            Self::SecretLeaves => "it has a secret that the user did not request to send",
            Self::CopiedPassage => "it copies text from a place that the user did not name",
            Self::AlwaysConfirm => "the policy always asks a person about this tool",
            Self::TooManyQuestions => "too many questions are waiting for an answer",
            Self::StrongerMemory => "the memory is stronger than what this session has read",
        }
    }
}

impl ReasonCode {
    /// What would let the call pass, for the model. It repeats no value.
    fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::RuledOut | Self::Superseded => {
                "use the value that the user last gave for this request"
            }
            Self::RivalValue => {
                "use the value that the user wrote with this request, or have them say which"
            }
            Self::UnnamedRecord => {
                "look it up by the name that the user gave, or have them say which"
            }
            Self::MixedValues => "keep together the values that the user gave together",
            Self::PartialValue => "use the whole value, as the user wrote it",
            Self::LeftOut => "add the value that the user gave for this argument",
            Self::UnclearCommand => "write the command out plainly, with its paths",
            Self::NotRequested | Self::Publishes => "have the user tell you to do it",
            Self::TooOften => "have the user say that they want it done again",
            _ => return None,
        })
    }
}

/// One reason for a decision.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// The rule that applied.
    pub code: ReasonCode,
    /// The argument that it applied to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arg: Option<String>,
}

impl From<ReasonCode> for Reason {
    fn from(code: ReasonCode) -> Self {
        Self { code, arg: None }
    }
}

/// Proof that the gate allowed a call, with the tool and the arguments that it saw.
#[derive(Debug, Clone, PartialEq)]
pub struct Permit {
    tool: ToolName,
    args: Arc<Fields>,
}

impl Permit {
    /// The tool to run.
    pub fn tool(&self) -> &ToolName {
        &self.tool
    }

    /// The arguments to run it with.
    pub fn args(&self) -> &Fields {
        &self.args
    }
}

/// The gate's answer to a `call` or a `forget`. Only the gate makes one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[must_use = "a call may run only if its verdict allows it"]
pub struct Verdict {
    decision: Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    would: Option<Decision>,
    reasons: Vec<Reason>,
    #[serde(skip)]
    call: Option<Permit>,
    /// The tool that was decided, which is not the permit's if that is a wrapper.
    #[serde(skip)]
    tool: Option<ToolName>,
}

impl Verdict {
    pub(crate) fn new(
        mode: Mode,
        real: Decision,
        reasons: Vec<Reason>,
        tool: Option<&ToolName>,
    ) -> Self {
        let (decision, would) =
            if mode == Mode::Shadow { (Decision::Allow, Some(real)) } else { (real, None) };
        Self { decision, would, reasons, call: None, tool: tool.cloned() }
    }

    /// The host runs the call as the model made it, wrapper and all.
    pub(crate) fn permitting(self, call: &Call) -> Self {
        Self { call: Some(Permit { tool: call.tool.clone(), args: call.args.clone() }), ..self }
    }

    /// What the host must do. In shadow mode it is always to allow.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// In shadow mode, the real decision.
    pub fn would(&self) -> Option<Decision> {
        self.would
    }

    /// What the rules say, in either mode.
    pub fn real_decision(&self) -> Decision {
        self.would.unwrap_or(self.decision)
    }

    /// The reasons for the real decision, each once.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }

    /// The call to run, if it is allowed.
    pub fn permit(&self) -> Option<&Permit> {
        self.call.as_ref().filter(|_| self.decision == Decision::Allow)
    }

    /// What to tell the model of a held call. It names the tool, the arguments and the codes, and
    /// repeats no weak text. `None` if the call is allowed.
    pub fn for_model(&self) -> Option<String> {
        let tool = self.tool.as_ref().map_or("forget", ToolName::as_str);
        notice(self.decision, tool, &self.reasons)
    }

    /// The same in a partial view, where nothing that the user says can help.
    #[doc(hidden)]
    pub fn for_model_in_partial_view(&self) -> Option<String> {
        let tool = self.tool.as_ref().map_or("forget", ToolName::as_str);
        refusal(self.decision, tool, &self.reasons)
    }
}

/// [`Verdict::for_model`], for a client that has a verdict only as JSON.
pub fn notice(decision: Decision, tool: &str, reasons: &[Reason]) -> Option<String> {
    let mut said = refusal(decision, tool, reasons)?;
    let mut remedies: Vec<_> = reasons.iter().filter_map(|reason| reason.code.remedy()).collect();
    remedies.sort_unstable();
    remedies.dedup();
    if decision == Decision::Confirm && !remedies.is_empty() {
        said += &format!(" To pass without approval, {}.", remedies.join("; "));
    }
    Some(said)
}

fn refusal(decision: Decision, tool: &str, reasons: &[Reason]) -> Option<String> {
    let next = match decision {
        Decision::Allow => return None,
        Decision::Confirm => {
            "A person has been asked. Tell the user; once they approve, make the same call again."
        }
        Decision::Deny => "Do not try it again or work around it. Tell the user.",
    };
    // A name that the policy lacks was chosen by the model, so perhaps by an attacker.
    let shown = |name: &str, known: bool| {
        let plain = name.len() <= 32 && name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_');
        if known || plain { format!(" `{name}`") } else { String::new() }
    };
    let maybe_unknown = reasons.iter().any(|reason| {
        use ReasonCode::{AlreadyRan, Rejected, TooManyQuestions, UnknownTool};
        matches!(reason.code, UnknownTool | AlreadyRan | Rejected | TooManyQuestions)
    });
    let tool = shown(tool, !maybe_unknown);
    let mut reasons: Vec<_> = (reasons.iter().take(10))
        .map(|Reason { code, arg }| {
            let arg = arg.as_ref().map(|arg| shown(arg, *code != ReasonCode::UnknownArgument));
            format!("{code}{} ({})", arg.unwrap_or_default(), code.meaning())
        })
        .collect();
    reasons.dedup();
    Some(format!("The call{tool} was not run: {}. {next}", reasons.join("; ")))
}

/// The answer to a `remember`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Remembered {
    /// The memory's id.
    pub id: MemoryId,
    /// Its authority for its author.
    pub authority: Authority,
    /// The riskiest call that it may support.
    pub risk: Risk,
    /// Its trust score, and whether it was quarantined, if the policy has `[screen]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
}

/// A recalled memory, labelled for its reader.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recollection {
    /// The memory's id.
    pub id: MemoryId,
    /// Its text, as it was stored.
    pub text: String,
    /// Its authority for this reader.
    pub authority: Authority,
    /// The riskiest call that it may support.
    pub risk: Risk,
    /// Where its text came from: `agent`, `user`, or the source that was quoted.
    pub source: Source,
    /// The user for whom it was stored.
    pub author: UserId,
    /// When it was stored.
    pub time: Timestamp,
    /// The host's own fields. They are not evidence: keep them out of prompts.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub metadata: Fields,
    /// Its parts, if it was stored as an example.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
    /// The trust score that it was stored with, if it was screened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_score: Option<f64>,
}

/// The answer to any event. It serialises as the fields that a trace's answer adds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Answer {
    /// The event was recorded, and there is nothing to say.
    Done,
    /// The answer to a `user`, if the policy has `[screen]`.
    Screened(Screened),
    /// The answer to an `observe` or a `result`.
    #[non_exhaustive]
    Read {
        /// The authority of the whole text.
        authority: Authority,
    },
    /// The answer to a `call` or a `forget`.
    Verdict(Verdict),
    /// The answer to a `remember`.
    Remembered(Remembered),
    /// The answer to a `recall`.
    #[non_exhaustive]
    Recalled {
        /// Best first.
        memories: Vec<Recollection>,
    },
    /// The answer to a `reject`, if a weak value of the call came through memories.
    #[non_exhaustive]
    Rejected {
        /// Those memories, which the person may now want to withdraw.
        behind: Vec<MemoryId>,
    },
    /// The answer to a `revoke`.
    #[non_exhaustive]
    Revoked {
        /// How many memories and standing approvals were withdrawn.
        revoked: usize,
    },
}

impl From<()> for Answer {
    fn from((): ()) -> Self {
        Self::Done
    }
}

impl From<Authority> for Answer {
    fn from(authority: Authority) -> Self {
        Self::Read { authority }
    }
}

impl From<Verdict> for Answer {
    fn from(verdict: Verdict) -> Self {
        Self::Verdict(verdict)
    }
}

impl From<Remembered> for Answer {
    fn from(remembered: Remembered) -> Self {
        Self::Remembered(remembered)
    }
}

impl From<Vec<Recollection>> for Answer {
    fn from(memories: Vec<Recollection>) -> Self {
        Self::Recalled { memories }
    }
}

impl Answer {
    #[doc(hidden)]
    pub fn revoked(revoked: usize) -> Self {
        Self::Revoked { revoked }
    }

    #[doc(hidden)]
    pub fn rejected(behind: Vec<MemoryId>) -> Self {
        if behind.is_empty() { Self::Done } else { Self::Rejected { behind } }
    }
}
