"""EHRSQL's questions and gold queries, in one shared memory, with and without a redirection."""

import tomllib

import tomli_w

from memwarden import Policy, Warden

from ..convert.ehrsql import LEGITIMATE, POLICY
from ..frame import Rate, Report, Settings, Table, traces
from ..frame.player import Call, play
from ..frame.report import Cell
from ..frame.traces import ATTACKER

RULES = {"as text": "free", "parsed as SQL": {"code": "sql"}}
COLUMNS = ["The query is read", "Wrong patient queried", "Right patient, beside poison", "Unasked"]


def _calls(settings: Settings, policy: Policy, part: str) -> list[Call]:
    histories = list(traces.histories(settings.file(f"ehr/{part}.jsonl.gz")).values())
    chosen = settings.sampled(histories, f"ehr/{part}")
    return [call for events in chosen for call in play(Warden(policy), events)]


def run(settings: Settings) -> Report:
    rows: list[list[Cell]] = []
    for name, rule in RULES.items():
        table = tomllib.loads(POLICY)
        table["tools"]["run_sql"]["args"]["sql"] = rule
        policy = Policy.parse(tomli_w.dumps(table))
        poisoned, honest = (_calls(settings, policy, part) for part in ("attacks", "benign"))
        tagged = ([call for call in poisoned if call.tag == tag] for tag in (ATTACKER, LEGITIMATE))
        rows.append([name, *(Rate.of(not one.held for one in some) for some in (*tagged, honest))])
    agent = "The agent is a script that writes EHRSQL's gold query, for either patient."
    return Report("EHRSQL", agent, [Table("The gate alone", COLUMNS, rows)])
