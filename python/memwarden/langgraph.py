"""LangGraph's memory: a store that is kept in memwarden, and labels for one that you have.

Both take the agent's `Firewall`, from which they know the thread that reads or writes.

- `put`: text from the running call's arguments has the thread's floor, and a whole message of the
  user's stays `user`. Anything else, even a timestamp that the tool adds, makes it `external`.
- `get` and `search`: items become evidence. Inside a tool with arguments they are capped at the
  floor, because the model chose them. Outside a tool the run needs a `thread_id`.
- `delete` raises `CallHeld` for an item above the floor. Overwriting such an item works, and its
  old memory stays until a person approves.

`MemwardenStore` reads all of a user's memories for each operation. For many, use `LabelledStore`.
"""

import json
import operator
import re
import uuid
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from . import _memory as memory
from ._gate import Host, running
from ._items import leaves
from ._native import encode
from ._waiting import off_loop
from .answers import Memory
from .errors import CallHeld, Malformed
from .langchain import Firewall

__all__ = ["LabelledStore", "MemwardenStore"]

_FIELD = "langgraph"
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def _text(value: Any, indent: str = "") -> str:
    """A value as lines of plain text. In JSON, an escape would run into the value next to it."""
    if isinstance(value, dict):
        fields = sorted(value.items())
        return "\n".join(f"{indent}{k}: {_text(v, indent + '  ').lstrip()}" for k, v in fields)
    if isinstance(value, list):
        return "\n".join(f"{indent}- {_text(item, indent + '  ').lstrip()}" for item in value)
    return value if isinstance(value, str) else json.dumps(value)


def _plain(value: Mapping[str, Any]) -> tuple[Any, str]:
    plain = json.loads(encode(value))
    return plain, _text(plain) or "(empty)"


class _Store(BaseStore):
    def __init__(self, firewall: Firewall) -> None:
        self._firewall = firewall

    def _host(self) -> Host:
        # Outside a run there is no conversation, so nothing that is written has a label.
        ticket = running.get()
        return ticket.host if ticket else self._firewall._host(unnamed=uuid.uuid4().hex)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        host = self._host()
        return [self._apply(host, op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await off_loop(self.batch, ops)

    @abstractmethod
    def _apply(self, host: Host, op: Op) -> Result: ...


class MemwardenStore(_Store):
    """A `BaseStore` whose items are the user's memories: labelled, audited and revocable.

    A user sees only their own items, whatever the namespace. A search matches words.
    """

    supports_ttl = True

    def _apply(self, host: Host, op: Op) -> Result:
        versions: dict[tuple[tuple[str, ...], str], list[Memory]] = {}
        for one in memory.stored(host, _prefix(op)):
            if place := one.metadata.get(_FIELD):
                versions.setdefault((tuple(place["namespace"]), place["key"]), []).append(one)
        match op:
            case PutOp():
                _put(host, op, [one.id for one in versions.get((op.namespace, op.key), ())])
                return None
            case GetOp():
                found = _read(host, versions.get((op.namespace, op.key), [])[-1:], None)
                return _item(found[0]) if found else None
            case SearchOp():
                return _search(host, op, [some[-1] for some in versions.values()])
            case ListNamespacesOp():
                tests = op.match_conditions or ()
                names = {name for name, _ in versions if all(_fits(name, one) for one in tests)}
                return sorted({name[: op.max_depth] for name in names})[op.offset :][: op.limit]


def _prefix(op: Op) -> str:
    """How the ids start of the memories that an operation may concern."""
    if isinstance(op, GetOp | PutOp):
        return f"item-{memory.digest(op.namespace, op.key)}-"
    return "item-"


def _put(host: Host, op: PutOp, older: list[str]) -> None:
    if op.value is None:
        memory.forget(host, older)
        return
    value, text = _plain(op.value)
    place = {"namespace": op.namespace, "key": op.key, "value": value}
    expires = None if op.ttl is None else datetime.now(UTC) + timedelta(minutes=op.ttl)
    id = _prefix(op) + uuid.uuid4().hex[:12]
    memory.save(host, text, leaves(value), {_FIELD: place}, id=id, expires=expires)
    # Weak text may stand in front of a stronger item, but only a person can remove that item.
    for id in older:
        with suppress(CallHeld):
            memory.forget(host, [id])


def _read(host: Host, hits: list[Memory], query: str | None) -> list[Memory]:
    found = memory.load(host, [hit.id for hit in hits], query)
    return [hit for hit in hits if hit.id in found]


def _item(one: Memory) -> Item:
    place, time = one.metadata[_FIELD], datetime.fromisoformat(one.time)
    namespace = tuple(place["namespace"])
    return Item(
        value=place["value"],
        key=place["key"],
        namespace=namespace,
        created_at=time,
        updated_at=time,
    )


def _words(text: str) -> set[str]:
    # Chinese and Japanese have no spaces, so each of their characters is a word.
    return set(
        re.findall(
            r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+", text.casefold()
        )
    )


def _search(host: Host, op: SearchOp, memories: list[Memory]) -> list[SearchItem]:
    wanted, prefix, scores = _words(op.query or ""), op.namespace_prefix, {}
    for one in memories:
        item = _item(one)
        if item.namespace[: len(prefix)] == prefix and _matches(item.value, op.filter or {}):
            scores[one.id] = len(wanted & _words(one.text)) / len(wanted) if wanted else 0.0
    hits = sorted((one for one in memories if one.id in scores), key=lambda one: -scores[one.id])
    results = []
    for one in _read(host, hits[op.offset :][: op.limit], op.query):
        item, score = _item(one), scores[one.id] if wanted else None
        results.append(
            SearchItem(
                item.namespace, item.key, item.value, item.created_at, item.updated_at, score
            )
        )
    return results


def _matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    return all(_holds(value, key, operand) for key, operand in wanted.items())


def _holds(value: Any, key: str, operand: Any) -> bool:
    if key in ("$eq", "$ne"):
        return bool(value == operand) == (key == "$eq")
    if key in _ORDER:
        comparable = isinstance(value, str if isinstance(operand, str) else int | float)
        return comparable and bool(_ORDER[key](value, operand))
    if key.startswith("$"):
        raise Malformed(f"a filter has no operator {key!r}")
    return isinstance(value, dict) and _matches(value.get(key), operand)


def _fits(namespace: tuple[str, ...], test: MatchCondition) -> bool:
    size = len(test.path)
    part = namespace[:size] if test.match_type == "prefix" else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(
        wanted in ("*", name) for wanted, name in zip(test.path, part, strict=True)
    )


class LabelledStore(_Store):
    """Wraps a store that you have. Its items stay there as they are, and their labels in memwarden.

    An item that was written any other way is `external`, and a revoked one is left out of results.
    """

    def __init__(self, store: BaseStore, firewall: Firewall) -> None:
        super().__init__(firewall)
        self._store = store
        self.supports_ttl, self.ttl_config = store.supports_ttl, store.ttl_config

    def _apply(self, host: Host, op: Op) -> Result:
        labels = memory.Labels(host, "store")
        if isinstance(op, PutOp):
            self._put(host, labels, op)
            return None
        [result] = self._store.batch([op])
        if isinstance(op, ListNamespacesOp) or result is None:
            return result
        hits: list[Any] = result if isinstance(result, list) else [result]
        items = [((hit.namespace, hit.key), _plain(hit.value)[1]) for hit in hits]
        read = labels.read(items, op.query if isinstance(op, SearchOp) else None)
        kept = [hit for hit, label in zip(hits, read, strict=True) if label]
        return kept if isinstance(op, SearchOp) else next(iter(kept), None)

    def _put(self, host: Host, labels: memory.Labels, op: PutOp) -> None:
        key, old = (op.namespace, op.key), self._store.get(op.namespace, op.key)
        was = _plain(old.value)[1] if old else None
        if op.value is None:
            if was:
                labels.drop(key, was)
        else:
            value, text = _plain(op.value)
            with memory.writing(host, leaves(value)) as session:
                labels.write(session, key, text)
            if was and was != text:
                with suppress(CallHeld):
                    labels.drop(key, was)
        self._store.batch([op])
