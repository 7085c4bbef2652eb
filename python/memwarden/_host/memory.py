"""Memory for the adapters: what a store's reads and writes mean for a thread."""

import itertools
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from typing import Any

from ..answers import Authority, Memory, Recollection, Remembered, render
from ..errors import CallHeld, Malformed, NotFound
from .calls import inside, running
from .ledger import RANK
from .prompt import Text, ToolCall, digest, leaves
from .reading import Reading
from .thread import Thread
from .waiting import off_loop

# The default limit on one recall.
_BATCH = 100


def _owner(thread: Thread) -> Thread:
    """Inside a tool, the thread whose model called it, which may be a sub-agent's."""
    ticket = running.get()
    same = ticket and (ticket.thread.user_name, ticket.thread.tenant) == (
        thread.user_name,
        thread.tenant,
    )
    return ticket.thread if ticket and same else thread


@contextmanager
def writing(thread: Thread, pieces: Iterable[str]) -> Iterator[str]:
    """A session whose floor is the label of text that is made of `pieces`.

    Code that writes to a store may have fetched anything, so the thread's floor does not cover it.
    A piece has the floor if it is an argument of the running call, keeps its label if the thread
    has seen exactly that text, and is `external` otherwise.
    """
    thread, ticket = _owner(thread), running.get()
    ledger, pieces = thread._ledger(), list(pieces)
    given = set(leaves(ticket.call.args)) if ticket and ticket.thread is thread else set()
    written = {piece for piece in pieces if piece in given and not ledger.typed(digest(piece))}
    others = [Text(piece, "store:unlabelled") for piece in pieces if piece not in written]
    with thread._aside(ledger, keep=None if written or not pieces else []) as session:
        Reading(thread.warden, ledger, others).report(session)
        yield session


def save(
    thread: Thread,
    text: str,
    pieces: Iterable[str],
    metadata: Mapping[str, Any] | None = None,
    *,
    id: str | None = None,
    expires: datetime | None = None,
) -> Remembered:
    with writing(thread, pieces) as session:
        return thread.warden.remember(session, text, id=id, metadata=metadata, expires=expires)


def _steered(thread: Thread, query: str | None) -> str | None:
    """A query for the record, if a model may have chosen what is read. Results are then capped."""
    if (ticket := running.get()) and ticket.call.args:
        return query or ticket.call.tool
    return None if not query or thread._ledger().typed(digest(query)) else query


def search(thread: Thread, query: str, limit: int) -> list[Recollection]:
    thread = _owner(thread)
    ledger = thread._ledger()
    turn = ledger.latest("user")
    own = not query.strip() or (turn is not None and turn.digest == digest(query))
    id = ledger.new_id("recall", digest(query))
    return thread.warden.recall(ledger.session, None if own else query, limit=limit, id=id)


def load(thread: Thread, ids: Sequence[str], query: str | None) -> dict[str, Recollection]:
    """Makes these memories evidence. Those that the user may not recall are left out."""
    if not ids:
        return {}
    thread = _owner(thread)
    ledger, query, found = thread._ledger(), _steered(thread, query), {}
    for start in range(0, len(ids), _BATCH):
        some = ids[start : start + _BATCH]
        id = ledger.new_id("recall", digest(some, uuid.uuid4()))
        for memory in thread.warden.recall(ledger.session, query, ids=some, limit=len(some), id=id):
            found[memory.id] = memory
    return found


def forget(thread: Thread, ids: Iterable[str]) -> None:
    """Raises `CallHeld` at a memory that is stronger than what the thread has read."""
    thread = _owner(thread)
    session = thread.session
    for memory in ids:
        id = f"forget:{digest(memory)}:{uuid.uuid4().hex[:8]}"
        verdict = thread.warden.forget(session, id, memory)
        if not verdict.allowed:
            thread._note(notice := verdict.for_model("forget"))
            raise CallHeld(notice, verdict, session, id)


def stored(thread: Thread, prefix: str = "") -> list[Memory]:
    """The user's live memories whose ids start so. They are not evidence until `load` has them."""
    found = thread.warden.memories(
        author=thread.user_name, tenant=thread.tenant, state="live", contains=prefix or None
    )
    return [memory for memory in found if memory.id.startswith(prefix)]


def clear(thread: Thread) -> None:
    forget(thread, [memory.id for memory in stored(thread)])


class Labels:
    """Labels for the items of another store. Each is a memory, named for the item's key and text.

    So an item that was changed behind our back has no label, and a revoked one is found withdrawn.
    """

    def __init__(self, thread: Thread, store: str) -> None:
        self._thread, self._store = thread, store

    def _name(self, key: object, text: str) -> str:
        return f"{self._store}-{digest(key, text)}"

    def _versions(self, key: object, text: str) -> list[Memory]:
        versions: list[Memory] = []
        for number in itertools.count():
            try:
                id = f"{self._name(key, text)}-{number}"
                versions.append(self._thread.warden.memory(id, tenant=self._thread.tenant))
            except NotFound:
                break
        return versions

    def _own(self, versions: Iterable[Memory]) -> list[str]:
        return [v.id for v in versions if v.state == "live" and v.author == self._thread.user_name]

    def write(self, session: str, key: object, text: str) -> Authority:
        """Gives an item the floor of `session`, unless its text has as good a label already."""
        versions = self._versions(key, text)
        live = [version for version in versions if version.id in self._own(versions)]
        family = self._thread.warden.outline(session)
        floor = next(one.floor for one in family if one.id == session)
        if live and RANK[live[-1].authority] >= RANK[floor]:
            return live[-1].authority
        id = f"{self._name(key, text)}-{len(versions)}"
        return self._thread.warden.remember(session, text, id=id).authority

    def drop(self, key: object, text: str) -> None:
        forget(self._thread, self._own(self._versions(key, text)))

    def find(self, key: object, text: str) -> str | None:
        """The memory that labels this item for this user."""
        own = self._own(self._versions(key, text))
        return own[-1] if own else None

    def read(
        self, items: Sequence[tuple[object, str]], query: str | None
    ) -> list[Authority | None]:
        """Makes items evidence, and gives the authority of each. `None`: it is withdrawn."""
        versions = [self._versions(key, text) for key, text in items]
        ids = [own[-1] if (own := self._own(some)) else "" for some in versions]
        found = load(self._thread, [id for id in ids if id], query)
        labels: list[Authority | None] = []
        for (_, text), some, id in zip(items, versions, ids, strict=True):
            if id in found:
                labels.append(found[id].authority)
            elif some and all(version.state != "live" for version in some):
                labels.append(None)
            else:
                labels.append("external")
                owner = _owner(self._thread)
                ledger = owner._ledger()
                reading = Reading(owner.warden, ledger, [Text(text, f"{self._store}:unlabelled")])
                reading.report(ledger.session)
        return labels


# Our own tools. They are not gated as calls: each is an event of its own, and its reply is ours.


@contextmanager
def serving(thread: Thread, call: ToolCall) -> Iterator[None]:
    with inside(thread._gate.own(call)):
        yield


@asynccontextmanager
async def aserving(thread: Thread, call: ToolCall) -> AsyncIterator[None]:
    with inside(await off_loop(thread._gate.own, call)):
        yield


def _caller() -> Thread:
    if ticket := running.get():
        return ticket.thread
    raise Malformed("memwarden's memory tools work only in an agent that it protects")


def save_memory(text: str) -> str:
    """Save a fact for later conversations."""
    thread = _caller()
    reply = f"Saved, with the authority `{save(thread, text, [text]).authority}`."
    thread._note(reply)
    return reply


def search_memory(query: str) -> str:
    """Search saved facts. An empty query searches by the user's latest message."""
    thread = _caller()
    memories = search(thread, query, thread.options.get("recall") or 4)
    reply = render(memories) if memories else "No saved fact matches."
    thread._note(reply)
    return reply


TOOLS = (save_memory, search_memory)
