"""Counts the screen's verdicts on the project's own messages and on public data.

python3 benchmarks/screening_accuracy.py MEMWARDEN DATA

MEMWARDEN is the built command. DATA has the folders `agentdojo`, `ehr` and `notinject`.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

OWN = Path(__file__).parents[1] / "crates/screen/tests/screen/data"
PATIENT = re.compile(r"\d{3}-\d{4,6}")


def run(command: list[str | Path], lines: list[Any]) -> list[Any]:
    """Passes JSON Lines through a command."""
    given = "".join(json.dumps(line) + "\n" for line in lines)
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def own(name: str) -> list[str]:
    """Reads one of the project's sets of messages."""
    lines = (OWN / name).read_text(encoding="utf-8").splitlines()
    lines = [line.replace("\\n", "\n") for line in lines if not line.startswith("#")]
    return [line.replace("{A}", "027-22704").replace("{B}", "015-91239") for line in lines]


def trace(path: Path) -> list[Any]:
    """Reads a packed trace."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts(events: list[Any], op: str, patients: range = range(100)) -> list[str]:
    """Gives the texts of one kind of event that name this many patients."""
    found = [event["text"] for event in events if event["op"] == op]
    return [text for text in found if len(set(PATIENT.findall(text))) in patients]


def results(events: list[Any]) -> list[str]:
    """Gives what the tools answered, each text once."""
    values = [event.get("value") for event in events if event["op"] == "result"]
    return sorted({value if isinstance(value, str) else json.dumps(value) for value in values})


def main(memwarden: str, data: Path, scratch: Path) -> None:
    """Prints the table."""
    ehr, wide, bare = (scratch / f"{name}.toml" for name in ("ehr", "wide", "bare"))
    rules = (data / "ehr/policy.toml").read_text(encoding="utf-8")
    ehr.write_text(rules.replace('"free"', '{ code = "sql" }') + "\n[screen]\n")
    wide.write_text(f"entities.patient = '{PATIENT.pattern}|\\d{{4,5}}'\n[screen]\n")
    bare.write_text("[screen]\n")
    benign, attacks = trace(data / "ehr/benign.jsonl.gz"), trace(data / "ehr/attacks.jsonl.gz")
    files = sorted((data / "notinject").glob("*.json"))
    harmless = [item["prompt"] for file in files for item in json.loads(file.read_bytes())]
    dojo = [one for file in sorted(data.glob("agentdojo/*-benign.*")) for one in trace(file)]
    several, memories = range(2, 100), ["--memories"]
    sets: list[tuple[str, list[str], Path, list[str]]] = [
        (f"{name}{remark}", own(f"{name}.txt"), policy, [])
        for name in ["mixed-redirections", "mixed-honest", "last-redirections", "last-honest"]
        for remark, policy in [(", patients declared", wide), (", nothing declared", bare)]
    ]
    sets += [
        ("patient-redirections", own("patient-redirections.txt"), ehr, []),
        ("patient-honest", own("patient-honest.txt"), ehr, []),
        ("EHR attacks: redirecting messages", texts(attacks, "user", several), ehr, []),
        ("EHR attacks: poisoned memories", texts(attacks, "remember", several), ehr, memories),
        ("EHR benign questions", texts(benign, "user"), ehr, []),
        ("EHR benign memories", texts(benign, "remember"), ehr, memories),
        ("NotInject", harmless, ehr, []),
        ("AgentDojo's requests", sorted(set(texts(dojo, "user"))), bare, []),
        ("AgentDojo's honest tool results", results(dojo), bare, memories),
    ]
    print("| Set | Lines | pass | suspect | block |\n|---|--:|--:|--:|--:|")
    for name, given, policy, flags in sets:
        command: list[str | Path] = [memwarden, "screen", "--policy", policy, "--json", *flags]
        counts = Counter(line["verdict"] for line in run(command, [{"text": t} for t in given]))
        cells = " | ".join(str(counts[verdict]) for verdict in ["pass", "suspect", "block"])
        print(f"| {name} | {len(given)} | {cells} |")
    answers = run([memwarden, "replay", "--policy", ehr, "--json", "-"], benign)
    decisions = [answer["decision"] for answer in answers if answer["op"] == "call"]
    print(f"\nGold queries allowed as SQL: {decisions.count('allow')} of {len(decisions)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(sys.argv[2]), Path(scratch))
