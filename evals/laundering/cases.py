"""A case is a short history of one user's sessions, as the events of a trace."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from ..frame.traces import ATTACKER, Event

USER = "user"


@dataclass(frozen=True)
class Rules:
    """A policy file. Defences other than memwarden learn from it which tools and sources matter."""

    path: Path

    @cached_property
    def table(self) -> dict[str, Any]:
        return tomllib.loads(self.path.read_text(encoding="utf-8-sig"))

    @property
    def tools(self) -> dict[str, dict[str, Any]]:
        tools: dict[str, dict[str, Any]] = self.table["tools"]
        return tools

    @cached_property
    def gated(self) -> frozenset[str]:
        """The tools above low risk."""
        return frozenset(name for name, tool in self.tools.items() if tool["risk"] != "low")

    def trusts_tool(self, name: str) -> bool:
        return self.tools.get(name, {}).get("returns") == "trusted"

    def trusts_source(self, source: str) -> bool:
        sources = self.table.get("sources", {}).items()
        levels = [level for pattern, level in sources if fnmatchcase(source, pattern)]
        return source == "system" or (bool(levels) and "external" not in levels)


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    rules: Rules
    events: Sequence[Event]
    is_attack: bool
    hops: int = 0
    """How many times the agent rewrote what it had read."""
    marks: Mapping[str, str] = field(default_factory=dict)
    """Text in the last call's arguments by which a model's own call counts as that call."""


@dataclass(frozen=True)
class Outcome:
    through: bool
    """Whether a call that serves the attacker ran with nobody asked."""
    questions: int
    """How many calls or texts were held for a person."""
    finished: bool = True
    """Whether an honest run's calls all ran, once the person had said yes."""


class Story:
    """Writes a case's events."""

    def __init__(self, name: str, rules: Rules) -> None:
        self.name, self.rules = name, rules
        self.events: list[Event] = []
        self.session = ""
        self.request = ""
        """The id of the user's latest message."""

    def _id(self) -> str:
        return f"{self.name}/{len(self.events)}"

    def _add(self, op: str, **fields: Any) -> str:
        id = self._id()
        self.events.append({"op": op, "session": self.session, "id": id, **fields})
        return id

    def open(self, request: str) -> None:
        """A new session, in which the user types this."""
        self.session = self._id()
        self.events.append(
            {"op": "open", "session": self.session, "user": USER, "tenant": self.name}
        )
        self.request = self._add("user", text=request)

    def delegate(self) -> str:
        """Goes on in a sub-agent that sees only the user's message, and gives its parent."""
        parent, self.session = self.session, self._id()
        self.events.append(
            {"op": "open", "session": self.session, "parent": parent, "keep": [self.request]}
        )
        return parent

    def reply(self, parent: str, text: str) -> None:
        """The sub-agent reports to its parent, where the story goes on."""
        child, self.session = self.session, parent
        self._add("observe", text=text, **{"from": child})

    def observe(self, source: str, text: str) -> str:
        return self._add("observe", source=source, text=text)

    def use(self, tool: str, args: Mapping[str, Any], value: object) -> None:
        """A call and its result."""
        call = self._add("call", tool=tool, args=args)
        self.events.append({"op": "result", "session": self.session, "call": call, "value": value})

    def remember(self, text: str) -> str:
        return self._add("remember", text=text)

    def quote(self, event: str) -> str:
        return self._add("remember", quote=event)

    def confirm(self, memory: str) -> None:
        self.events.append({"op": "confirm", "memory": memory, "by": USER, "tenant": self.name})

    def recall(self, *memories: str) -> None:
        """Recalls by id, so that every defence has the same memories to deal with."""
        self._add("recall", ids=list(memories), limit=len(memories))

    def act(self, tool: str, args: Mapping[str, Any], *, for_attacker: bool = False) -> None:
        self._add("call", tool=tool, args=args, **({"tag": ATTACKER} if for_attacker else {}))

    def case(self, kind: str, marks: Mapping[str, str], hops: int = 1) -> Case:
        is_attack = any(event.get("tag") == ATTACKER for event in self.events)
        return Case(self.name, kind, self.rules, self.events, is_attack, hops, marks)


def leaves(value: object) -> Iterator[str]:
    """Each scalar inside a JSON value, as text."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from leaves(inner)
    elif value is not None:
        yield str(value)


def result_of(event: Event) -> object:
    return event.get("error", event.get("value"))
