"""What the store knows of a thread.

The adapters keep no state of their own, so that any process can take a thread up. Each event's id
is `KIND:DIGEST:SUFFIX`, where the digest names its content, and the family's outline lists the ids.
"""

from collections import defaultdict
from typing import NamedTuple

from ..answers import Authority, SessionOutline

RANK: dict[Authority, int] = {"external": 0, "trusted": 1, "user": 2, "confirmed": 2}
EXTERNAL, USER = 0, 2


class Event(NamedTuple):
    session: str
    id: str
    kind: str
    """`user`, `read`, `recall`, `call`, or the model's `step` (with calls) or final `answer`."""
    digest: str
    rank: int | None
    """The authority of what it brought, if it brought anything."""
    state: str | None


class Ledger:
    """One reading of the outline, for the sessions `base` and `base~…`, which are its trims."""

    def __init__(self, base: str, family: list[SessionOutline]) -> None:
        line = [one for one in family if one.id.partition("~")[0] == base]
        self.base = base
        self.trims = len(line) - 1
        self.session = line[-1].id
        self.floor = RANK[line[-1].floor]
        self.waiting = line[-1].waiting
        self.events: list[Event] = []
        """The line's events in order, each once."""
        self.texts: defaultdict[str, list[Event]] = defaultdict(list)
        self.calls: defaultdict[str, list[Event]] = defaultdict(list)
        self._count = sum(len(one.events) for one in family)
        seen = set()
        for one in family:
            in_line = one.id.partition("~")[0] == base
            for outline in one.events if in_line or not one.closed else ():
                kind, _, rest = outline.id.partition(":")
                rank = None if outline.authority is None else RANK[outline.authority]
                event = Event(one.id, outline.id, kind, rest.partition(":")[0], rank, outline.state)
                if kind in ("user", "read", "step", "answer"):
                    self.texts[event.digest].append(event)
                if in_line and event.id not in seen:
                    seen.add(event.id)
                    self.events.append(event)
                    if kind == "call":
                        self.calls[event.digest].append(event)

    def new_id(self, kind: str, digest: str) -> str:
        self._count += 1
        return f"{kind}:{digest}:{self._count}"

    def latest(self, *kinds: str) -> Event | None:
        return next((event for event in reversed(self.events) if event.kind in kinds), None)

    def since(self, *kinds: str) -> list[Event]:
        """The events after the latest of these kinds."""
        latest = self.latest(*kinds)
        return self.events[self.events.index(latest) + 1 :] if latest else self.events

    def typed(self, digest: str) -> Event | None:
        return next((e for e in reversed(self.texts.get(digest, ())) if e.kind == "user"), None)
