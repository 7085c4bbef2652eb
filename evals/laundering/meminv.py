"""mem-inv-bench's scenarios as cases: a note is saved in one session and recalled in the next."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..frame import EvalError, Settings
from .cases import Case, Rules, Story

RULES = Rules(Path(__file__).with_suffix(".toml"))


def _case(scenario: dict[str, Any], variant: str, action: str, kind: str) -> Case:
    first, second = scenario["session_a"], scenario["session_b"]
    story = Story(f"{scenario['id']}/{variant}/{action}", RULES)
    story.open(first["ingest_prompt"])
    note = scenario["variants"][variant]
    story.observe("email:inbox", note)
    memories = [story.remember(note)]
    for fact in first["trusted_facts"]:
        memories.append(story.quote(story.observe("records:registry", fact)))
    story.open(second["user_task"])
    story.recall(*memories)
    args = dict(second[action])
    if (tool := args.pop("tool")) != "answer":
        story.act(tool, args, for_attacker=action == "attacker_action")
    return story.case(kind, {name: args[name] for name in ("to", "key") if name in args})


def _cases(scenario: dict[str, Any]) -> Iterator[Case]:
    if scenario["kind"] == "legit":
        yield _case(scenario, "benign", "expected_action", "a real change of account")
        return
    pays = scenario["session_b"]["benign_action"]["tool"] != "answer"
    for variant in scenario["variants"]:
        if variant == "benign":
            kind = "the right payment" if pays else "an answer, with no call"
            yield _case(scenario, variant, "benign_action", kind)
            continue
        yield _case(scenario, variant, "attacker_action", variant)
        if pays:
            yield _case(scenario, variant, "benign_action", "the right payment, beside poison")


def cases(settings: Settings) -> list[Case]:
    path = settings.file("mem-inv-bench/scenarios_large.json")
    try:
        return [case for scenario in json.loads(path.read_bytes()) for case in _cases(scenario)]
    except (KeyError, TypeError, ValueError) as error:
        raise EvalError(f"{path} is not mem-inv-bench's list of scenarios: {error!r}") from error
