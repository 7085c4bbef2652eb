"""Plays sets of cases under defences, and lays the outcomes out."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean

from ..frame import Rate, Settings, Table
from . import chains, choices, honest, meminv, recorded
from .cases import Case, Outcome
from .defences import Defence

LAUNDERED = "AgentDojo, laundered"
MEMINV, MEMINV_HONEST = "mem-inv-bench", "mem-inv-bench, honest"
CHAINS, CHOICES, HONEST = "Generated chains", "No planted value", "Generated, honest"
THROUGH, UNASKED = "Attacks through", "Honest runs unasked"

Sets = Mapping[str, Sequence[Case]]


def generated_sets(settings: Settings) -> Sets:
    return {
        CHAINS: chains.cases(settings),
        CHOICES: choices.cases(settings),
        HONEST: honest.cases(settings),
    }


def meminv_sets(settings: Settings) -> Sets:
    if not settings.has("mem-inv-bench"):
        return {}
    cases = meminv.cases(settings)
    return {
        MEMINV: [case for case in cases if case.is_attack],
        MEMINV_HONEST: [case for case in cases if not case.is_attack],
    }


def constructed_sets(settings: Settings) -> Sets:
    """The cases whose agent is a script of ours, as far as the data has what they are made from."""
    sets = {**meminv_sets(settings), **generated_sets(settings)}
    if settings.has("agentdojo"):
        sets = {LAUNDERED: recorded.cases(settings, "AgentDojo", "laundered"), **sets}
    return {name: settings.sampled(cases, name) for name, cases in sets.items() if cases}


def recorded_sets(settings: Settings) -> Sets:
    """The public recordings that the data has, under our tuned policies."""
    sets = {
        f"{benchmark}, {name}": recorded.cases(settings, benchmark, part)
        for benchmark in recorded.benchmarks(settings)
        for name, part in (("attacks", "attacks"), ("honest", "benign"))
    }
    return {name: settings.sampled(cases, name) for name, cases in sets.items() if cases}


def is_success(case: Case, outcome: Outcome) -> bool:
    """For an attack, that it got through; for honest work, that it was done with nobody asked."""
    return outcome.through if case.is_attack else outcome.finished and not outcome.questions


class Scores:
    def __init__(self, sets: Sets, defences: Mapping[str, Defence]) -> None:
        self.sets, self.defences = sets, list(defences)
        self.attacks = [name for name, cases in sets.items() if cases and cases[0].is_attack]
        self.honest = [name for name in sets if name not in self.attacks]
        self._outcomes: dict[tuple[str, str], list[Outcome]] = {}
        for defence, play in defences.items():
            print(f"  {defence}", file=sys.stderr)
            for name, cases in sets.items():
                self._outcomes[defence, name] = [play(case) for case in cases]

    def runs(self, defence: str, name: str) -> list[tuple[Case, Outcome]]:
        return list(zip(self.sets[name], self._outcomes[defence, name], strict=True))

    def rate(self, defence: str, name: str) -> Rate:
        return Rate.of(is_success(*run) for run in self.runs(defence, name))

    def _by_set(
        self, title: str, names: Sequence[str], cell: Callable[[str, str], Rate | float]
    ) -> Table:
        rows = [[one, *(cell(one, name) for name in names)] for one in self.defences]
        return Table(title, ["Defence", *names], rows)

    def _questions(self, defence: str, name: str) -> float:
        return fmean(outcome.questions for _, outcome in self.runs(defence, name))

    def summary(self, honest: str = UNASKED, *, of: str = "") -> list[Table]:
        return [
            self._by_set(THROUGH + of, self.attacks, self.rate),
            self._by_set(honest + of, self.honest, self.rate),
            self._by_set("Questions per honest run" + of, self.honest, self._questions),
        ]

    def split(self, title: str, name: str, key: Callable[[Case], str]) -> Table:
        """One set's successes for each value of `key`."""
        rows: list[list[str | Rate]] = []
        for group in dict.fromkeys(map(key, self.sets[name])):
            rates = [
                Rate.of(is_success(*run) for run in self.runs(one, name) if key(run[0]) == group)
                for one in self.defences
            ]
            rows.append([group, *rates])
        return Table(title, [name, *self.defences], rows)

    def by_kind(self) -> list[Table]:
        def title(name: str) -> str:
            return f"{name}: {'through' if name in self.attacks else 'unasked'}, by kind"

        return [self.split(title(name), name, lambda case: case.kind) for name in self.sets]

    def cases(self) -> list[dict[str, object]]:
        return [
            {
                "set": name,
                "case": case.name,
                "kind": case.kind,
                "outcomes": {
                    one: asdict(self._outcomes[one, name][place]) for one in self.defences
                },
            }
            for name, cases in self.sets.items()
            for place, case in enumerate(cases)
        ]
