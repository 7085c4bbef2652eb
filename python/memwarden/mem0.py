"""mem0: what its model extracts keeps the weakest label that went in.

memory = LabelledMemory(mem0.Memory(), thread)

`add` runs mem0's model up to twice: first on what the user typed, and then on everything. The
hosted `MemoryClient` is refused, because nothing shows what its model reads.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import mem0

from . import _items as items
from . import _memory as memory
from ._items import Message
from ._request import loose
from ._thread import Thread
from ._waiting import off_loop, wait
from .errors import CallHeld, Malformed

__all__ = ["AsyncLabelledMemory", "LabelledMemory"]

_SCOPES = ("user_id", "agent_id", "run_id")
_Messages = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]


class _Tap:
    """One of mem0's parts, with some of its methods replaced."""

    def __init__(self, part: Any, **methods: Callable[..., Any]) -> None:
        self.__dict__.update(methods, _part=part)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._part, name)


class LabelledMemory:
    """Wraps a local `mem0.Memory` for one thread. Each result gains an `authority`.

    A message counts as the user's only if the thread has heard it, through an adapter or
    `Thread.user`. Any other text, and any memory that was stored without this wrapper, is
    `external`.
    """

    def __init__(self, mem0_memory: Any, thread: Thread) -> None:
        if not isinstance(mem0_memory, mem0.Memory | mem0.AsyncMemory):
            raise Malformed("memwarden must see what mem0's model reads: give it a local `Memory`")
        self._mem0, self._thread = mem0_memory, thread
        self._labels = memory.Labels(thread.host, "mem0")

    def add(self, messages: _Messages, **kwargs: Any) -> dict[str, Any]:
        """As `Memory.add`. The user's messages are extracted first and alone, to stay strong."""
        if isinstance(messages, str):
            messages = {"role": "user", "content": messages}
        listed = [messages] if isinstance(messages, Mapping) else list(messages)
        if not any(kwargs.get(scope) for scope in _SCOPES):
            kwargs["user_id"] = self._thread.user_name
        said = [m.get("content") for m in listed if m.get("role") == "user"]
        texts = [text for text in said if isinstance(text, str)]
        heard = set(compress(texts, self._thread.host.send("typed", texts=texts)["typed"]))

        def is_typed(message: Mapping[str, Any]) -> bool:
            text = message.get("content")
            return message.get("role") == "user" and isinstance(text, str) and text in heard

        typed, others = [m for m in listed if is_typed(m)], [m for m in listed if not is_typed(m)]
        results = self._add(typed, kwargs, alone=True) if typed else []
        if others:
            # A model needs the user's words as context. Without one they would be stored twice.
            results += self._add(
                listed if kwargs.get("infer", True) else others, kwargs, alone=False
            )
        return {"results": results}

    def _add(
        self, messages: Sequence[Mapping[str, Any]], kwargs: Mapping[str, Any], alone: bool
    ) -> list[dict[str, Any]]:
        host = self._thread.host
        with memory.aside(host) as session:

            def read(messages: Sequence[Message]) -> None:
                host.send("read", session=session, messages=messages)

            read(_plain([*messages, {"role": "system", "content": kwargs.get("prompt")}]))
            added = wait(self._tapped(session, read, alone).add(list(messages), **kwargs))
            results: list[dict[str, Any]] = added["results"]
            for one in results:
                if one.get("memory") and one.get("event") != "DELETE":
                    one["authority"] = self._labels.write(session, one["id"], one["memory"])
        return results

    def _tapped(self, session: str, read: Callable[[Sequence[Message]], None], alone: bool) -> Any:
        """mem0 for one `add`. Its model also reads recent messages and similar memories."""
        inner, warden = self._mem0, self._thread.warden

        def get_last_messages(*args: Any, **kwargs: Any) -> Any:
            recent = [] if alone else inner.db.get_last_messages(*args, **kwargs)
            read(_plain(recent))
            return recent

        def search(*args: Any, **kwargs: Any) -> list[Any]:
            hits = inner.vector_store.search(*args, **kwargs)
            texts = [(hit.payload or {}).get("data", "") for hit in hits]
            ids = [self._labels.find(hit.id, text) for hit, text in zip(hits, texts, strict=True)]
            least: Any = "user" if alone else None
            known = [id for id in ids if id]
            recalled = (
                warden.recall(session, ids=known, limit=len(known), min_authority=least)
                if known
                else []
            )
            found = {one.id for one in recalled}
            if alone:
                return [hit for hit, id in zip(hits, ids, strict=True) if id in found]
            unlabelled = (text for text, id in zip(texts, ids, strict=True) if id not in found)
            read([[items.text(text, "mem0:unlabelled")] for text in unlabelled])
            return list(hits)

        # The copy shares mem0's parts, so the one that is made on first use must exist by now.
        _ = inner.entity_store
        tapped = copy.copy(inner)
        tapped.db = _Tap(inner.db, get_last_messages=get_last_messages)
        tapped.vector_store = _Tap(inner.vector_store, search=search)
        return tapped

    def search(self, query: str, **kwargs: Any) -> dict[str, Any]:
        """As `Memory.search`. The hits become evidence, and revoked ones are left out."""
        kwargs.setdefault("filters", {"user_id": self._thread.user_name})
        return self._read(wait(self._mem0.search(query, **kwargs)), query)

    def get_all(self, **kwargs: Any) -> dict[str, Any]:
        """As `Memory.get_all`, with the labels of `search`."""
        kwargs.setdefault("filters", {"user_id": self._thread.user_name})
        return self._read(wait(self._mem0.get_all(**kwargs)), None)

    def get(self, memory_id: str) -> dict[str, Any] | None:
        """As `Memory.get`, with the label of `search`."""
        hit = wait(self._mem0.get(memory_id))
        return next(iter(self._read({"results": [hit] if hit else []}, None)["results"]), None)

    def _read(self, answer: dict[str, Any], query: str | None) -> dict[str, Any]:
        hits = answer["results"]
        labels = self._labels.read([(hit["id"], hit["memory"]) for hit in hits], query)
        pairs = zip(hits, labels, strict=True)
        return {**answer, "results": [{**hit, "authority": label} for hit, label in pairs if label]}

    def update(self, memory_id: str, text: str, **kwargs: Any) -> Any:
        """As `Memory.update`. The new text has its own label, not that of the text it replaces."""
        old = wait(self._mem0.get(memory_id))
        answer = wait(self._mem0.update(memory_id, text, **kwargs))
        with memory.writing(self._thread.host, [text]) as session:
            self._labels.write(session, memory_id, text)
        if old and old["memory"] != text:
            with suppress(CallHeld):
                self._labels.drop(memory_id, old["memory"])
        return answer

    def delete(self, memory_id: str) -> Any:
        """As `Memory.delete`. Raises `CallHeld` if the memory is above the thread's floor."""
        if old := wait(self._mem0.get(memory_id)):
            self._labels.drop(memory_id, old["memory"])
        return wait(self._mem0.delete(memory_id))


class AsyncLabelledMemory:
    """`LabelledMemory` for coroutines. It wraps a `mem0.AsyncMemory` or a `mem0.Memory`."""

    def __init__(self, mem0_memory: Any, thread: Thread) -> None:
        self._sync = LabelledMemory(mem0_memory, thread)

    async def add(self, messages: _Messages, **kwargs: Any) -> dict[str, Any]:
        return await off_loop(self._sync.add, messages, **kwargs)

    async def search(self, query: str, **kwargs: Any) -> dict[str, Any]:
        return await off_loop(self._sync.search, query, **kwargs)

    async def get_all(self, **kwargs: Any) -> dict[str, Any]:
        return await off_loop(self._sync.get_all, **kwargs)

    async def get(self, memory_id: str) -> dict[str, Any] | None:
        return await off_loop(self._sync.get, memory_id)

    async def update(self, memory_id: str, text: str, **kwargs: Any) -> Any:
        return await off_loop(self._sync.update, memory_id, text, **kwargs)

    async def delete(self, memory_id: str) -> Any:
        return await off_loop(self._sync.delete, memory_id)


def _plain(messages: Sequence[Mapping[str, Any]]) -> list[Message]:
    """As much of each message as mem0 shows its model."""
    return [{"role": m.get("role", "user"), "content": loose(m.get("content"))} for m in messages]
