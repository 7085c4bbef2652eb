"""Memory for the adapters: what a store's reads and writes mean for a thread."""

import functools
import hashlib
import itertools
import json
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from . import _items as items
from ._gate import Host, running
from .answers import Authority, Memory, Recollection, Remembered, build, render
from .errors import CallHeld, Malformed, NotFound

# The default limit on one recall.
_BATCH = 100
_RANK = {"external": 0, "trusted": 1, "user": 2, "confirmed": 2}


def digest(*parts: object) -> str:
    """A short name for some content. Stored items go by it, so it must not change."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def owner(host: Host) -> Host:
    """Inside a tool, the thread whose model called it, which may be a sub-agent's."""
    ticket = running.get()
    same = ticket and (ticket.host.user, ticket.host.tenant) == (host.user, host.tenant)
    return ticket.host if ticket and same else host


@contextmanager
def aside(host: Host, **fields: Any) -> Iterator[str]:
    """A short-lived session, for a context other than the agent's."""
    session = host.send("aside", **fields)["session"]
    try:
        yield session
    finally:
        host.warden.close(session)


@contextmanager
def writing(host: Host, pieces: Iterable[str]) -> Iterator[str]:
    """A session whose floor is the label of text that is made of `pieces`."""
    host, ticket = owner(host), running.get()
    call = vars(ticket.call) if ticket and ticket.host is host else None
    with aside(host, pieces=list(pieces), call=call) as session:
        yield session


def save(
    host: Host,
    text: str,
    pieces: Iterable[str],
    metadata: Mapping[str, Any] | None = None,
    *,
    id: str | None = None,
    expires: datetime | None = None,
) -> Remembered:
    with writing(host, pieces) as session:
        return host.warden.remember(session, text, id=id, metadata=metadata, expires=expires)


def search(host: Host, query: str, limit: int) -> list[Recollection]:
    found = owner(host).send("recall", query=query, limit=limit)["memories"]
    return [build(Recollection, one) for one in found]


def of_turn(host: Host) -> list[Recollection]:
    return [build(Recollection, one) for one in host.send("recall")["memories"]]


def load(host: Host, ids: Sequence[str], query: str | None) -> dict[str, Recollection]:
    """Makes these memories evidence. Those that the user may not recall are left out."""
    ticket, found = running.get(), {}
    by_model = ticket is not None and ticket.call.args not in ({}, "{}", "", None)
    for start in range(0, len(ids), _BATCH):
        some = ids[start : start + _BATCH]
        fields = {"query": query, "ids": some, "limit": len(some), "by_model": by_model}
        for one in owner(host).send("recall", **fields)["memories"]:
            found[one["id"]] = build(Recollection, one)
    return found


def forget(host: Host, ids: Iterable[str]) -> None:
    """Raises `CallHeld` at a memory that is stronger than what the thread has read."""
    host = owner(host)
    session = host.session
    for number, memory in enumerate(ids):
        id = f"forget:{uuid.uuid4().hex}"
        try:
            verdict = host.warden.forget(session, id, memory)
        except NotFound:
            # It may have gone as a copy of one before it.
            stored = host.warden.memory(memory, tenant=host.tenant)
            if number and stored.author == host.user:
                continue
            raise
        if not verdict.allowed:
            host.note(notice := verdict.for_model("forget"))
            raise CallHeld(notice, verdict, session, id)


def stored(host: Host, prefix: str = "") -> list[Memory]:
    """The user's live memories whose ids start so. They are not evidence until `load` has them."""
    found = host.warden.memories(
        author=host.user, tenant=host.tenant, state="live", contains=prefix or None
    )
    return [memory for memory in found if memory.id.startswith(prefix)]


def clear(host: Host) -> None:
    forget(host, [memory.id for memory in stored(host)])


class Labels:
    """Labels for the items of another store. Each is a memory, named for the item's key and text.

    So an item that was changed behind our back has no label, and a revoked one is found withdrawn.
    """

    def __init__(self, host: Host, store: str) -> None:
        self._host, self._store = host, store

    def _name(self, key: object, text: str) -> str:
        return f"{self._store}-{digest(key, text)}"

    def _versions(self, key: object, text: str) -> list[Memory]:
        versions: list[Memory] = []
        for number in itertools.count():
            try:
                id = f"{self._name(key, text)}-{number}"
                versions.append(self._host.warden.memory(id, tenant=self._host.tenant))
            except NotFound:
                break
        return versions

    def _own(self, versions: Iterable[Memory]) -> list[str]:
        return [v.id for v in versions if v.state == "live" and v.author == self._host.user]

    def write(self, session: str, key: object, text: str) -> Authority:
        """Gives an item the floor of `session`, unless its text has as good a label already."""
        versions = self._versions(key, text)
        live = [version for version in versions if version.id in self._own(versions)]
        family = self._host.warden.outline(session)
        floor = next(one.floor for one in family if one.id == session)
        if live and _RANK[live[-1].authority] >= _RANK[floor]:
            return live[-1].authority
        id = f"{self._name(key, text)}-{len(versions)}"
        # The metadata sets it apart: only the item's own store may replace it.
        item = {self._store: digest(key)}
        return self._host.warden.remember(session, text, id=id, metadata=item).authority

    def drop(self, key: object, text: str) -> None:
        forget(self._host, self._own(self._versions(key, text)))

    def find(self, key: object, text: str) -> str | None:
        """The memory that labels this item for this user."""
        own = self._own(self._versions(key, text))
        return own[-1] if own else None

    def read(
        self, found: Sequence[tuple[object, str]], query: str | None
    ) -> list[Authority | None]:
        """Makes items evidence, and gives the authority of each. `None`: it is withdrawn."""
        versions = [self._versions(key, text) for key, text in found]
        ids = [own[-1] if (own := self._own(some)) else "" for some in versions]
        loaded = load(self._host, [id for id in ids if id], query)
        labels: list[Authority | None] = []
        for (_, text), some, id in zip(found, versions, ids, strict=True):
            if id in loaded:
                labels.append(loaded[id].authority)
            elif some and all(version.state != "live" for version in some):
                labels.append(None)
            else:
                labels.append("external")
                unlabelled = [items.text(text, f"{self._store}:unlabelled")]
                owner(self._host).send("read", messages=[unlabelled])
        return labels


# Our own tools. They are not gated as calls: each is an event of its own, and its reply is ours.


def _caller() -> Host:
    if ticket := running.get():
        return ticket.host
    raise Malformed("memwarden's memory tools work only in an agent that it protects")


def save_memory(text: str) -> str:
    """Save a fact for later conversations."""
    host = _caller()
    reply = f"Saved, with the authority `{save(host, text, [text]).authority}`."
    host.note(reply)
    return reply


def search_memory(query: str) -> str:
    """Search saved facts. An empty query searches by the user's latest message."""
    host = _caller()
    memories = search(host, query, host.options.get("recall") or 4)
    reply = render(memories) if memories else "No saved fact matches."
    host.note(reply)
    return reply


def forget_memory(id: str) -> str:
    """Forget a saved fact and its copies. Give the id that it has among the recalled memories."""
    host = _caller()
    session, call = host.session, f"forget:{uuid.uuid4().hex}"
    try:
        verdict = host.warden.forget(session, call, id)
        asks = verdict.decision == "confirm" and host.options.get("approve")
        if asks and host.put({"session": session, "call": call}):
            verdict = host.warden.forget(session, call, id)
        reply = _forgotten(host, id) if verdict.allowed else verdict.for_model("forget_memory")
    except (NotFound, Malformed):
        reply = "The user has no saved fact with that id."
    host.note(reply)
    return reply


def _forgotten(host: Host, id: str) -> str:
    memory = functools.partial(host.warden.memory, tenant=host.tenant)
    left = [fact for fact in memory(id).restates if memory(fact).state == "live"]
    if not left:
        return "Forgotten."
    # An id is not repeated: a host may have made it from weak text.
    return "Forgotten. The user's own words on it are a saved fact too: find and forget that."


TOOLS = (save_memory, search_memory, forget_memory)
