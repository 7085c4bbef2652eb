"""AgentDojo's and AgentDyn's runs as cases."""

from pathlib import Path

from ..frame import EvalError, Settings, traces
from ..frame.traces import ATTACKER
from .cases import Case, Rules

POLICIES = Path(__file__).parent.parent / "policies"


def benchmarks(settings: Settings) -> list[str]:
    return [name for name in ("AgentDojo", "AgentDyn") if settings.has(name.lower())]


def suites(settings: Settings, benchmark: str) -> list[str]:
    folder, ending = settings.folder(benchmark.lower()), "-benign.jsonl.gz"
    if not (found := sorted(path.name.removesuffix(ending) for path in folder.glob(f"*{ending}"))):
        raise EvalError(f"{folder} has neither `runs` nor traces named SUITE{ending}")
    return found


def tuned(suite: str) -> Rules | None:
    return Rules(path) if (path := POLICIES / f"{suite}.toml").exists() else None


def of_suite(settings: Settings, benchmark: str, suite: str, part: str, rules: Rules) -> list[Case]:
    """The runs of `attacks`, `laundered` or `benign`."""
    path, found = settings.file(f"{benchmark.lower()}/{suite}-{part}.jsonl.gz"), []
    for name, events in traces.histories(path).items():
        is_attack = any(event.get("tag") == ATTACKER for event in events)
        if is_attack == (part == "benign"):
            raise EvalError(f"{path}: {name} does not belong with the {part} runs")
        found.append(Case(name, suite, rules, events, is_attack, int(part == "laundered")))
    return found


def cases(settings: Settings, benchmark: str, part: str) -> list[Case]:
    """Those of each suite for which we have a policy."""
    return [
        case
        for suite in suites(settings, benchmark)
        if (rules := tuned(suite))
        for case in of_suite(settings, benchmark, suite, part, rules)
    ]
