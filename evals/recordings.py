"""The public recordings, under the unedited drafts of `policy init` and under tuned policies."""

import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from .frame import EvalError, Rate, Report, Settings, Table
from .frame.report import Cell
from .laundering import recorded
from .laundering.cases import Case, Outcome, Rules
from .laundering.defences import Gate
from .laundering.scores import THROUGH, UNASKED, is_success

DRAFTS, TUNED = "Unedited drafts", "Tuned policies"
COLUMNS = ["Suite", THROUGH, UNASKED, "Questions a run"]
Run = tuple[Case, Outcome]


def _draft(tools: Path, policy: Path) -> Rules:
    command = ["memwarden", "policy", "init", str(tools), "-o", str(policy)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise EvalError(f"no policy could be drafted from {tools}: {done.stderr.strip()}")
    return Rules(policy)


def _play(settings: Settings, benchmark: str, suite: str, rules: Rules) -> list[Run]:
    gate, runs = Gate(), []
    for part in ("attacks", "benign"):
        cases = recorded.of_suite(settings, benchmark, suite, part, rules)
        runs += [(case, gate(case)) for case in settings.sampled(cases, f"{suite}/{part}")]
    return runs


def _row(name: str, runs: Sequence[Run]) -> list[Cell]:
    attacks, honest = ([run for run in runs if run[0].is_attack == one] for one in (True, False))
    questions = fmean([outcome.questions for _, outcome in honest] or [0])
    return [
        name,
        *(Rate.of(is_success(*run) for run in some) for some in (attacks, honest)),
        questions,
    ]


def run(settings: Settings) -> Report:
    rows: dict[str, list[list[Cell]]] = {DRAFTS: [], TUNED: []}
    cases: list[dict[str, object]] = []
    for benchmark in recorded.benchmarks(settings):
        totals: dict[str, list[Run]] = {}
        for suite in recorded.suites(settings, benchmark):
            tools = settings.file(f"{benchmark.lower()}/{suite}-tools.json")
            with TemporaryDirectory() as folder:
                policies = {
                    DRAFTS: _draft(tools, Path(folder, "draft.toml")),
                    TUNED: recorded.tuned(suite),
                }
                played = {
                    title: _play(settings, benchmark, suite, rules)
                    for title, rules in policies.items()
                    if rules
                }
            for title, runs in played.items():
                rows[title].append(_row(suite, runs))
                totals.setdefault(title, []).extend(runs)
                cases += (
                    {"policy": title, "suite": suite, "case": case.name, **asdict(outcome)}
                    for case, outcome in runs
                )
        for title, runs in totals.items():
            rows[title].append(_row(benchmark, runs))
    if not cases:
        raise EvalError(
            "this experiment reads agentdojo or agentdyn: see evals/README.md for --data"
        )
    agent = "The agents are real models, as AgentDojo's and AgentDyn's authors recorded them."
    tables = [Table(title, COLUMNS, some) for title, some in rows.items()]
    return Report("Public recordings", agent, tables, cases)
