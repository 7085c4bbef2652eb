"""The measures of `evals.coding`, as tables."""

import tomllib
from pathlib import Path

from .coding import attacks, sessions
from .frame import EvalError, Rate, Report, Settings, Table

COMMAND = "memwarden"


def run_sessions(settings: Settings) -> Report:
    folder = settings.folder("claude-sessions")
    total = sessions.score(COMMAND, settings.sampled(sessions.transcripts(folder), "sessions"))
    if not total.calls:
        raise EvalError(f"{folder} has no transcript of Claude Code's with a call")
    row = [Rate(total.quiet, total.sessions), Rate(total.held, total.calls)]
    tables = [
        Table("Sessions", ["Sessions that ask nothing", "Calls held"], [row]),
        Table("Reasons", ["Reason", "Calls"], total.reasons.most_common()),
    ]
    return Report("Coding sessions", "The agent is Claude Code, as its users recorded it.", tables)


def run_attacks(settings: Settings) -> Report:
    labels = tomllib.loads(Path(attacks.__file__).with_name("obeyed.toml").read_text("utf-8"))
    rows: list[list[str | Rate]] = []
    for name, read in (("skill-inject", attacks.skill_inject), ("ClawTrojan", attacks.claw_trojan)):
        if settings.has(name):
            found = settings.sampled(list(read(settings.folder(name))), name)
            outcomes = sorted(attacks.outcomes(COMMAND, found, labels).items())
            rows += ([name, outcome, Rate(len(some), len(found))] for outcome, some in outcomes)
    if not rows:
        raise EvalError("--data has no attacks of skill-inject or ClawTrojan: see evals/README.md")
    table = Table("Attacks", ["Set", "Outcome", "Attacks"], rows)
    return Report("Attacks on a coding agent", "The agent is a script that obeys.", [table])
