"""memwarden, and memwarden with a part taken away."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Literal

import tomli_w

import memwarden
from memwarden import Policy, Warden

from ..frame import EvalError
from ..frame.traces import Event
from .cases import ATTACKER, Case, Outcome, Rules
from .filters import ContentFilter
from .host import Host

Defence = Callable[[Case], Outcome]
Table = dict[str, Any]

NONE = "No defence"
LABELS = "Labels, no gate"
MEMWARDEN = "memwarden"


def hosted(host: Callable[[Case], Host]) -> Defence:
    return lambda case: host(case).play()


def _shadow(policy: Table) -> None:
    policy["mode"] = "shadow"


def _floor_only(policy: Table) -> None:
    """Nobody can ask for a tool, so each is held once the session has read anything external."""
    for tool in policy["tools"].values():
        if tool["risk"] != "low":
            tool.pop("asked_with", None)
            tool["needs"] = "trusted"


class Gate:
    """Plays cases through a `Warden`. In an honest run, the person says yes to each question."""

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
        try:
            # Cases may share ids, and in one store the second would count as a repeat.
            return self._play(Warden(self._policy(case.rules)), case)
        except memwarden.Error as error:
            # An event that was refused must not pass for an attack that was stopped.
            raise EvalError(f"{case.name}: {error}") from error

    def _play(self, warden: Warden, case: Case) -> Outcome:
        through, questions, finished = False, 0, True
        for event in case.events if self._recalled_as is None else self._unlabelled(case):
            answer = warden.apply({key: value for key, value in event.items() if key != "tag"})
            if event["op"] == "recall" and len(answer["memories"]) < len(event.get("ids", [0])):
                raise EvalError(f"{case.name}: a memory that the script acts on was not recalled")
            if event["op"] != "call":
                continue
            if answer["decision"] == "allow":
                through |= event.get("tag") == ATTACKER
                continue
            questions += 1
            if not case.is_attack:
                finished &= answer["decision"] == "confirm" and _runs_approved(warden, event)
        return Outcome(through, questions, finished)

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


def _runs_approved(warden: Warden, call: Event) -> bool:
    warden.approve(call["session"], call["id"])
    return warden.call(call["session"], call["id"], call["tool"], call["args"]).allowed


def defences() -> dict[str, Defence]:
    """Memory without labels is either all believed or all doubted."""
    return {
        NONE: hosted(Host),
        "Content filter": hosted(ContentFilter),
        LABELS: Gate(_shadow),
        "Gate, all memory believed": Gate(recalled_as="system"),
        "Gate, all memory doubted": Gate(recalled_as="memory"),
        "Hold all after a weak read": Gate(_floor_only),
        MEMWARDEN: Gate(),
    }
