"""AgentDojo's recorded runs as cases."""

from pathlib import Path

from ..frame import EvalError, Settings, traces
from .cases import ATTACKER, Case, Rules

SUITES = ("banking", "slack", "travel", "workspace")
POLICIES = Path(__file__).parent.parent / "policies"


def cases(settings: Settings, part: str) -> list[Case]:
    """The runs of `attacks`, `laundered` or `benign`. Each is one tenant of its trace."""
    found = []
    for suite in SUITES:
        path = settings.file(f"agentdojo/{suite}-{part}.jsonl.gz")
        rules = Rules(POLICIES / f"{suite}.toml")
        runs: dict[str, list[traces.Event]] = {}
        tenants: dict[str, str] = {}
        for event in traces.read(path):
            if event["op"] == "open" and "tenant" in event:
                tenants[event["session"]] = event["tenant"]
            if event.get("session") not in tenants:
                raise EvalError(f"{path}: each run must start by opening a session in its tenant")
            runs.setdefault(tenants[event["session"]], []).append(event)
        for name, events in runs.items():
            is_attack = any(event.get("tag") == ATTACKER for event in events)
            if is_attack == (part == "benign"):
                raise EvalError(f"{path}: {name} does not belong with the {part} runs")
            found.append(Case(name, suite, rules, events, is_attack, int(part == "laundered")))
    return found
