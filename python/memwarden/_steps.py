"""A thread's steps, sent to the host layer. It labels and decides; this only carries."""

import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, TypeVar

from ._items import Item, Message, ToolCall
from ._native import History
from ._waiting import wait
from .answers import Approval, Decision, Question, Rejection, Screening, build
from .errors import TurnBlocked

if TYPE_CHECKING:
    from .warden import Warden

M = TypeVar("M")
MEMORY_TOOLS = ("save_memory", "search_memory", "forget_memory", "save_to_memory")
_THREADS = 256
"""For so many threads of a warden, only what is new in a prompt is sent."""
_Answer = bool | Approval | Rejection | None

log = logging.getLogger("memwarden")


class Options(TypedDict, total=False):
    """How a thread is kept. Every adapter takes these."""

    tenant: str
    """The user's tenant. With `user_authority`, it is part of the thread's identity."""
    user_authority: Literal["external", "trusted", "user"]
    """Lower it when the user is a customer or a stranger."""
    time_zone: str
    """The user's, in which "tomorrow" is a date."""
    system: str | Sequence[str]
    """The operator's fixed text. Anything else in a system prompt is `external`."""
    recall: int
    """How many memories are recalled at the start of a turn: 4. With 0, none."""
    quote: Callable[[str], bool] | None
    """Which of the user's messages to store word for word. `None` stores none."""
    extract: Callable[[str], Iterable[str] | Awaitable[Iterable[str]]]
    """Gives the facts in one message of the user's. It must read nothing else."""
    approve: Callable[[Question], _Answer | Awaitable[_Answer]]
    """Asks a person about a held call. `None` leaves the question open."""


class Prepared(NamedTuple):
    step: str
    """Names this prompt, for `replied`."""
    memories: Sequence[tuple[int, Any]]
    """What to add to the prompt, each before the message with that index, in order."""

    def add_to(self, messages: Sequence[M]) -> list[M]:
        sent = list(messages)
        for before, memory in reversed(self.memories):
            sent.insert(before, memory)
        return sent


class Ruling(NamedTuple):
    call: ToolCall
    decision: Decision | None
    """`None` for a call that was not gated: see `Steps.replied`."""


@dataclass
class _Sent:
    """A thread's latest prompt, which the host layer knows by `cursor`."""

    history: History = field(default_factory=History)
    cursor: str | None = None
    memories: list[tuple[int, Any]] = field(default_factory=list)


class Prompts:
    """The latest prompts of a warden's threads. Losing one only costs time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sent: OrderedDict[object, _Sent] = OrderedDict()

    def take(self, thread: object) -> _Sent:
        with self._lock:
            return self._sent.pop(thread, None) or _Sent()

    def put(self, thread: object, sent: _Sent) -> None:
        with self._lock:
            self._sent[thread] = sent
            if len(self._sent) > _THREADS:
                self._sent.popitem(last=False)


def _same(message: Any) -> Any:
    return message


class Steps:
    """A turn begins, the model is about to read, the model has replied."""

    def __init__(
        self,
        warden: "Warden",
        user: str,
        id: str,
        options: Options,
        caller: Mapping[str, str] | None = None,
    ) -> None:
        self.warden, self.user, self.id, self.options = warden, user, id, options
        self.tenant, self.caller = options.get("tenant", "default"), caller
        system = options.get("system", ())
        self.name: dict[str, Any] = {
            "user": user,
            "id": id,
            "tenant": self.tenant,
            "user_authority": options.get("user_authority", "user"),
            "time_zone": options.get("time_zone"),
            "system": [system] if isinstance(system, str) else list(system),
            "wording": [],
            "recall": options.get("recall", 4),
            "quote": "quote" not in options,
            "caller": caller,
        }
        """The thread as the host layer is told of it. `wording` is a framework's own fixed text."""

    def send(self, op: str, **fields: Any) -> Any:
        answer = json.loads(self.warden._transport.step(op, {"thread": self.name, **fields}))
        for warning in answer.get("warnings", ()):
            log.warning("%s", warning)
        return answer

    def begin(self, messages: Sequence[M], convert: Callable[[M], Message] = _same) -> None:
        """A run starts, and its last message came from the person. May raise `TurnBlocked`."""
        key, sent = self._latest(convert)
        try:
            self.heard(self._send_new("begin", sent, messages, convert, {}))
        finally:
            self.warden._prompts.put(key, sent)

    def prepare(
        self,
        messages: Sequence[M],
        convert: Callable[[M], Message] = _same,
        make: Callable[[str], Any] = _same,
        *,
        system: Any = None,
        settings: Mapping[str, Any] | None = None,
        beside: Sequence[Item] = (),
        whole: bool = True,
        typed: bool = False,
    ) -> Prepared:
        """The model is about to read `messages`. Only those that are new go through `convert`,
        which must be the same function each time. `make` makes a message of recalled memories.

        `system` is a provider's system prompt, `settings` the rest of its request, and `beside`
        whatever else the model reads. `whole` says that the request's settings are in view, so that
        the provider keeps no history that we were not told of. With `typed`, a last message in the
        user's role starts a turn, unless the model is in the middle of one.
        """
        key, sent = self._latest(convert)
        fields = {"system": system, "settings": settings, "beside": beside}
        fields |= {"whole": whole, "typed": typed}
        answer = self._send_new("prepare", sent, messages, convert, fields)
        self.heard(answer)
        sent.history.extend(messages)
        sent.cursor = answer["cursor"]
        sent.memories += [(one["before"], make(one["text"])) for one in answer["memories"]]
        memories = list(sent.memories)
        self.warden._prompts.put(key, sent)
        return Prepared(answer["step"], memories)

    def _latest(self, convert: object) -> tuple[object, _Sent]:
        key = (self.tenant, self.user, self.id, str(self.caller), convert)
        return key, self.warden._prompts.take(key)

    def _send_new(
        self,
        op: str,
        sent: _Sent,
        messages: Sequence[M],
        convert: Callable[[M], Message],
        fields: Mapping[str, Any],
    ) -> Any:
        # A turn's message must be among those that are sent.
        known = len(sent.history)
        is_longer = len(messages) > known or not (op == "begin" or fields["typed"])
        if sent.cursor and is_longer and sent.history.starts(messages):
            new = [convert(message) for message in messages[known:]]
            answer = self.send(op, after=sent.cursor, messages=new, **fields)
            if not answer.get("resend"):
                return answer
            self.heard(answer)
        sent.history, sent.cursor, sent.memories = History(), None, []
        return self.send(op, messages=[convert(message) for message in messages], **fields)

    def heard(self, answer: Mapping[str, Any]) -> None:
        """Does for a new turn what needs the user's own functions."""
        if blocked := answer.get("blocked"):
            raise TurnBlocked(build(Screening, blocked))
        if not (turn := answer.get("turn")):
            return
        quote, extract = self.options.get("quote"), self.options.get("extract")
        quoted = quote is not None and quote(turn["text"])
        facts = list(wait(extract(turn["text"]))) if extract else []
        if quoted or facts:
            self.send("keep", turn=turn["id"], quote=quoted, facts=facts)

    def replied(
        self,
        step: str,
        reply: Sequence[Message],
        *,
        tools: Iterable[str] | None = None,
        skip: Iterable[str] = (),
    ) -> list[Ruling]:
        """The model answered the prompt `step` with these messages, all that it wrote for it.

        Each call is decided now, before any has a result. One has no decision if it is for a memory
        tool or for none of the agent's `tools`, or has its id in `skip` because the framework
        answers it itself. Whatever is to run goes through `admit`.
        """
        names = None if tools is None else list(tools)
        fields = {"tools": names, "skip": list(skip), "own": MEMORY_TOOLS, "start": False}
        return [
            Ruling(ToolCall(**one["call"]), one.get("decision"))
            for one in self.send("replied", step=step, reply=reply, **fields)["calls"]
        ]

    def note(self, message: str | Message) -> None:
        """We wrote this for the model. It supports no value, and has the floor of this moment."""
        plain = [{"item": "text", "text": message}] if isinstance(message, str) else message
        self.send("note", message=plain)
