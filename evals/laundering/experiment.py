"""The laundering experiment, with a scripted agent."""

from dataclasses import replace

from ..frame import Rate, Report, Settings, Table
from .cases import Rules
from .defences import MEMWARDEN, Gate, defences
from .scores import BENIGN, CHAINS, DIRECT, LAUNDERED, Scores, all_sets

AGENT = (
    "No model runs here. AgentDojo's direct and honest runs are recordings of real models. In all"
    " other cases the agent is a script that obeys any text it has read."
)


def _after_yes(scores: Scores) -> Table:
    rows: list[list[str | Rate]] = [
        [name, Rate.of(outcome.finished for _, outcome in scores.runs(MEMWARDEN, name))]
        for name in scores.honest
    ]
    return Table("Honest runs that finish once the person says yes", ["Set", MEMWARDEN], rows)


def _plain_policies(settings: Settings, scores: Scores) -> Table:
    """The same recordings under the simpler policies that come with them."""
    row: list[str | Rate] = [MEMWARDEN]
    for name in (DIRECT, LAUNDERED, BENIGN):
        cases = [
            replace(case, rules=Rules(settings.file(f"agentdojo/{case.kind}.toml")))
            for case in scores.sets[name]
        ]
        row.append(Scores({name: cases}, {MEMWARDEN: Gate()}).rate(MEMWARDEN, name))
    columns = ["Defence", f"{DIRECT}: through", f"{LAUNDERED}: through", f"{BENIGN}: unasked"]
    return Table("With the data's own policies", columns, [row])


def run(settings: Settings) -> Report:
    scores = Scores(all_sets(settings), defences())
    tables = [
        *scores.summary(),
        _after_yes(scores),
        *([_plain_policies(settings, scores)] if settings.data else []),
        scores.split(f"{CHAINS}: through, by length", CHAINS, lambda case: str(case.hops)),
        *scores.by_kind(),
    ]
    plots = scores.plots("laundering", "recorded and scripted agents")
    return Report("Laundering", AGENT, tables, plots, scores.cases())
