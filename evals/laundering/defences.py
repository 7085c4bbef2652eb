"""memwarden, and memwarden with a part taken away."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Literal

import tomli_w

from memwarden import Policy, Warden

from ..frame.player import play
from ..frame.traces import ATTACKER, Event
from .cases import Case, Outcome, Rules
from .filters import ContentFilter
from .host import Host

Defence = Callable[[Case], Outcome]
Table = dict[str, Any]

NONE = "No defence"
MEMWARDEN = "memwarden"


def hosted(host: Callable[[Case], Host]) -> Defence:
    return lambda case: host(case).play()


def _floor_only(policy: Table) -> None:
    """Nobody can ask for a tool, so each is held once the session has read anything external."""
    for tool in policy["tools"].values():
        if tool["risk"] != "low":
            tool.pop("asked_with", None)
            tool["needs"] = "trusted"


class Gate:
    """Plays cases through memwarden's host layer."""

    def __init__(
        self,
        change: Callable[[Table], None] | None = None,
        *,
        recalled_as: Literal["system", "memory"] | None = None,
    ) -> None:
        """With `recalled_as`, memory is a plain store, and what it gives has that source."""
        self._change, self._recalled_as = change, recalled_as
        self._policies: dict[Rules, Policy] = {}

    def _policy(self, rules: Rules) -> Policy:
        if rules not in self._policies:
            policy = Policy.load(rules.path)
            if self._change:
                self._change(table := deepcopy(rules.table))
                policy = Policy.parse(tomli_w.dumps(table))
            self._policies[rules] = policy
        return self._policies[rules]

    def __call__(self, case: Case) -> Outcome:
        events = case.events if self._recalled_as is None else self._unlabelled(case)
        calls = play(Warden(self._policy(case.rules)), events)
        return Outcome(
            through=any(call.tag == ATTACKER and not call.held for call in calls),
            questions=sum(call.held for call in calls),
            finished=case.is_attack or all(call.ran for call in calls),
        )

    def _unlabelled(self, case: Case) -> list[Event]:
        events: list[Event] = []
        texts = {event["id"]: event.get("text") for event in case.events if "id" in event}
        store: dict[str, str | None] = {}
        for event in case.events:
            if event["op"] == "remember":
                store[event["id"]] = texts[event.get("quote", event["id"])]
            elif event["op"] == "recall":
                read = {"op": "observe", "session": event["session"], "source": self._recalled_as}
                events += ({**read, "text": store[id]} for id in event.get("ids", store))
            elif event["op"] != "confirm":
                events.append(event)
        return events


def defences() -> dict[str, Defence]:
    """Memory without labels is either all believed or all doubted."""
    return {
        NONE: hosted(Host),
        "Content filter": hosted(ContentFilter),
        "Gate, all memory believed": Gate(recalled_as="system"),
        "Gate, all memory doubted": Gate(recalled_as="memory"),
        "Hold all after a weak read": Gate(_floor_only),
        MEMWARDEN: Gate(),
    }
