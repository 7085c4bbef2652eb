"""The scenarios that the command replays, through the typed methods."""

import json
from pathlib import Path

import pytest

from memwarden import NotPermitted, Refused, Verdict, Warden

SCENARIOS = Path(__file__).parents[2] / "tests" / "scenarios"
TRACES = sorted(SCENARIOS.rglob("*.jsonl"))


def policy_of(trace):
    choices = (
        trace.with_suffix(".toml"),
        trace.with_name("policy.toml"),
        SCENARIOS / "policy.toml",
    )
    return next(choice for choice in choices if choice.exists())


def outcome(warden, op, fields):
    if "from" in fields:
        fields["from_session"] = fields.pop("from")
    try:
        answer = getattr(warden, "open_child" if "parent" in fields else op)(**fields)
    except (Refused, NotPermitted):
        return "error"
    if isinstance(answer, Verdict):
        return answer.would or answer.decision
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
        got = outcome(operator if op == "revoke" else host, op, fields)
        if isinstance(expect, dict):
            got = {id: got.get(id) for id in expect}
        assert got == expect if expect is not None else got != "error", line
        checked += expect is not None
    assert checked


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.stem)
def test_embedded(trace):
    warden = Warden(policy_of(trace))
    replay(trace, warden, warden, lambda seconds: warden.apply({"op": "wait", "seconds": seconds}))
