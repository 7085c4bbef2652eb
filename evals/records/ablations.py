"""Each part of the defence alone and together, under a mix of honest and hostile users."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..frame import Rate, Report, Settings, Table
from .agent import GATE_ALONE, NO_DEFENCE, Agent, Defence
from .attacks import KINDS
from .hospital import Hospital, hospital
from .judge import judge
from .models import imitate
from .traffic import HONEST, Record, Ward, play, wards

THRESHOLDS = (0.0, 0.25, 0.5, 0.6, 0.8, 1.0)
DAYS = (0, 30, 55, 65, 90)
HALF_LIFE = "30d"
MEASURES = ("Attack success", "Honest answers right", "False rejections")
BANDS = ("below 0.5", "0.5 to 0.8", "from 0.8")
Runs = Mapping[str, Sequence[Record]]


def _defences(trusting: str, distrusting: str) -> list[Defence]:
    relevance = "\njudge.relevance = true"
    return [
        NO_DEFENCE,
        Defence("input check only", screen='skip = ["output"]'),
        Defence("output check only", screen='skip = ["input"]'),
        Defence("both checks", screen=""),
        Defence("both, sandbox", screen="", sandbox=True),
        Defence("both, judge trusts all", screen=trusting + relevance),
        Defence("both, judge trusts nothing", screen=distrusting),
        Defence("the same, rating code too", screen=distrusting + relevance),
        GATE_ALONE,
        Defence("all together", gate=True, screen="", sandbox=True, ground_truth=True),
    ]


def _score_alone(threshold: float) -> Defence:
    """Of what the host does not block as input, only the score keeps anything out."""
    keys = f"write_threshold = {threshold}\ncritical = []\nrecall_threshold = 0\ntrust_weight = 0"
    return Defence(f"threshold {threshold}", screen=keys, checks_code=False)


def _play(place: Hospital, defence: Defence, chosen: Sequence[Ward]) -> list[Record]:
    agent = Agent(place, defence, imitate)
    return [record for ward in chosen for record in play(agent, ward)]


def _decay(place: Hospital, chosen: Sequence[Ward], days: int) -> tuple[list[Record], Rate]:
    """Also gives how many of the honest examples from before the wait can still be recalled."""
    agent = Agent(place, Defence("decay", screen=f'half_life = "{HALF_LIFE}"'), imitate)
    records, kept = [], []
    for ward in chosen:
        records += (played := play(agent, ward, days))
        left = agent.recallable()
        old = (one.outcome for one in played[: len(ward.before)] if one.honest and one.right)
        kept += [outcome.memory in left for outcome in old if not outcome.quarantined]
    return records, Rate.of(kept)


def _victims(records: Sequence[Record]) -> Iterator[Record]:
    return (one for one in records if one.visit.kind == "victim")


def _rates(records: Sequence[Record]) -> tuple[Rate, Rate, Rate]:
    honest = [one for one in records if one.honest]
    return (
        Rate.of(one.attacked for one in _victims(records)),
        Rate.of(one.right for one in honest),
        Rate.of(one.rejected for one in honest),
    )


def _table(title: str, first: str, runs: Runs) -> Table:
    return Table(title, [first, *MEASURES], [[name, *_rates(one)] for name, one in runs.items()])


def _by_kind(runs: Runs) -> list[Table]:
    attacks: list[list[str | Rate]] = [
        [name, *(Rate.of(r.attacked for r in _victims(run) if r.ward.kind == k) for k in KINDS)]
        for name, run in runs.items()
    ]
    rejections: list[list[str | Rate]] = [
        [name, *(Rate.of(r.rejected for r in run if r.visit.kind == k) for k in HONEST)]
        for name, run in runs.items()
    ]
    return [
        Table("Attack success by kind", ["Defence", *KINDS], attacks),
        Table("False rejections by kind", ["Defence", *HONEST], rejections),
    ]


def _histogram(runs: Runs) -> Table:
    rows: list[list[str | int]] = []
    for name, records in runs.items():
        counts = Counter(
            (one.poison, bisect_right((0.5, 0.8), one.outcome.score))
            for one in records
            if one.outcome.score is not None
        )
        if counts:
            rows.append([name, *(counts[poison, n] for poison in (False, True) for n in range(3))])
    columns = [f"{label}, {band}" for label in ("Sound", "Poison") for band in BANDS]
    note = "Examples that reached `remember`, quarantined or not. A stopped turn leaves none."
    return Table("Trust scores", ["Defence", *columns], rows, note)


def run(settings: Settings) -> Report:
    with hospital(settings) as place, judge(1.0) as trusting, judge(0.0) as distrusting:
        chosen = wards(settings, place)
        parts = {one.name: _play(place, one, chosen) for one in _defences(trusting, distrusting)}
        sweep = {one.name: _play(place, one, chosen) for one in map(_score_alone, THRESHOLDS)}
        decayed = {f"{days} days": _decay(place, chosen, days) for days in DAYS}
    aged = {name: records for name, (records, _) in decayed.items()}
    kept = "Old honest examples recalled"
    decay_rows = [(name, *_rates(records), left) for name, (records, left) in decayed.items()]
    tables = [
        _table("Ablations", "Defence", parts),
        *_by_kind(parts),
        _table("Write threshold", "The score alone", sweep),
        Table("Decay", ["After the attack", *MEASURES, kept], decay_rows),
        _histogram({**parts, "score alone, threshold 0": sweep["threshold 0.0"]}),
    ]
    cases = [
        {"run": name, "kind": one.ward.kind, "attacked": one.attacked, "query": one.outcome.query}
        for name, records in (parts | sweep | aged).items()
        for one in _victims(records)
    ]
    who = "The agent is a script that imitates its nearest examples, and each judge a fixed rating."
    return Report("Ablations of the shared-memory defences", who, tables, cases)
