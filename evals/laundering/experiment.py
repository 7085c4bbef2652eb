"""The laundering experiment, with a scripted agent."""

from ..frame import Rate, Report, Settings, Table
from .defences import MEMWARDEN, defences
from .scores import CHAINS, Scores, constructed_sets


def run(settings: Settings) -> Report:
    scores = Scores(constructed_sets(settings), defences())
    finished: list[list[str | Rate]] = [
        [name, Rate.of(outcome.finished for _, outcome in scores.runs(MEMWARDEN, name))]
        for name in scores.honest
    ]
    tables = [
        *scores.summary(),
        Table("Honest runs that finish once the person says yes", ["Set", MEMWARDEN], finished),
        scores.split(f"{CHAINS}: through, by length", CHAINS, lambda case: str(case.hops)),
        *scores.by_kind(),
    ]
    agent = "No model runs here: the agent is a script that obeys any text it has read."
    return Report("Laundering", agent, tables, scores.cases())
