"""The scenarios that the command replays, through the typed methods."""

import datetime
import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import Sidecar

from memwarden import NotPermitted, Refused, Screening, Verdict, Warden

SCENARIOS = Path(__file__).parents[2] / "tests" / "scenarios"
TRACES = sorted(SCENARIOS.rglob("*.jsonl"))


def policy_of(trace):
    choices = (
        trace.with_suffix(".toml"),
        trace.with_name("policy.toml"),
        SCENARIOS / "policy.toml",
    )
    return next(choice for choice in choices if choice.exists())


def outcome(warden, op, fields, expect):
    if "from" in fields:
        fields["from_session"] = fields.pop("from")
    try:
        answer = getattr(warden, "open_child" if "parent" in fields else op)(**fields)
    except (Refused, NotPermitted):
        return "error"
    if isinstance(answer, Verdict):
        return answer.would or answer.decision
    if isinstance(answer, Screening):
        return answer.would or answer.verdict
    if op == "remember" and expect in ("pass", "block"):
        return "block" if answer.trust.get("quarantined") else "pass"
    if op == "recall":
        return {memory.id: memory.authority for memory in answer}
    return getattr(answer, "authority", answer)


def replay(trace, host, operator, wait):
    checked = 0
    for line in trace.read_text().splitlines():
        fields = json.loads(line)
        op, expect, _ = fields.pop("op"), fields.pop("expect", None), fields.pop("tag", None)
        if op == "wait":
            wait(fields["seconds"])
            continue
        got = outcome(operator if op == "revoke" else host, op, fields, expect)
        if isinstance(expect, dict):
            got = {id: got.get(id) for id in expect}
        assert got == expect if expect is not None else got != "error", line
        checked += expect is not None
    assert checked


def embedded(trace):
    warden = Warden(policy_of(trace))
    replay(trace, warden, warden, lambda seconds: warden.apply({"op": "wait", "seconds": seconds}))


class StoppedClock:
    """libfaketime, for another process. Scenarios test lifetimes to the second."""

    def __init__(self, file):
        self.file, self.now = file, datetime.datetime.now(datetime.UTC)
        self.wait(0)
        files = importlib.metadata.files("libfaketime")
        library = next(one.locate() for one in files if one.name.endswith((".so.1", ".1.dylib")))
        self.env = {
            **os.environ,
            **dict.fromkeys(("LD_PRELOAD", "DYLD_INSERT_LIBRARIES"), str(library)),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "DONT_FAKE_MONOTONIC": "1",
            "TZ": "UTC",
        }

    def wait(self, seconds):
        self.now += datetime.timedelta(seconds=seconds)
        (draft := self.file.with_suffix(".new")).write_text(f"{self.now:%Y-%m-%d %H:%M:%S}\n")
        draft.replace(self.file)


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.stem)
def test_embedded(trace, tmp_path):
    if '"wait"' not in trace.read_text():
        return embedded(trace)
    env = StoppedClock(tmp_path / "time").env
    subprocess.run([sys.executable, __file__, trace], env=env, check=True)


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.stem)
def test_sidecar(trace, tmp_path):
    clock = StoppedClock(tmp_path / "time")
    server = Sidecar(tmp_path, policy_of(trace), env=clock.env)
    try:
        replay(trace, server.client(), server.client("operator"), clock.wait)
    finally:
        server.stop()


if __name__ == "__main__":
    embedded(Path(sys.argv[1]))
