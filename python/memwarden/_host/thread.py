"""A conversation: its turns, its prompts and the model's replies."""

import uuid
from collections import deque
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, Unpack

from ..answers import Approval, Authority, Decision, Question, Recollection, render
from ..errors import LimitExceeded, NotFound, Refused, TurnBlocked
from .asking import worth_quoting
from .calls import MEMORY_TOOLS, Gate, log, running
from .decorator import F, active, decorate
from .ledger import RANK, Ledger
from .prompt import Instructions, Item, Reply, Text, digest, leaves
from .reading import Reading
from .waiting import wait

if TYPE_CHECKING:
    from ..warden import Warden

_Answer = bool | Approval | None
_PARTS = 64
"""How many of its latest texts a thread can recognise inside a template."""


class Prepared(NamedTuple):
    session: str
    """The session that read the prompt."""
    memories: str
    """What to add to the prompt, if anything."""


class Options(TypedDict, total=False):
    """How a thread is kept. Every adapter takes these."""

    tenant: str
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


class Thread:
    """One user's conversation with an agent. Get one from `Warden.thread`.

    All that it knows is in the store, so a thread with the same user and id, in any process, is the
    same thread.
    """

    def __init__(
        self, warden: "Warden", user: str, id: str | None = None, **options: Unpack[Options]
    ) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"unknown option `{min(unknown)}`; expected one of {known}")
        self.warden, self.user_name, self.options = warden, user, options
        self.id = uuid.uuid4().hex if id is None else str(id)
        self.tenant = options.get("tenant", "default")
        label = "".join(c for c in self.id[:64] if c.isalnum() or c in "-_")
        who = (self.tenant, user, options.get("user_authority", "user"))
        self._base = f"{label}.{digest(who, self.id)}"
        self._parent: str | None = None
        self._task: frozenset[str] = frozenset()
        system = options.get("system", ())
        declared = [system] if isinstance(system, str) else system
        self._system = [text.strip() for text in declared if text.strip()]
        self._wording: Sequence[str] = ()
        self._parts: deque[str] = deque(maxlen=_PARTS)
        self._gate = Gate(self)

    @property
    def session(self) -> str:
        """The id of the session in which the thread goes on, for the methods of `Warden`."""
        return self._ledger().session

    def user(self, text: str) -> None:
        """Starts a turn: the person typed `text`. Raises `TurnBlocked` if the screen blocks it."""
        ledger = self._ledger()
        self._hear(ledger, text, ledger.new_id("user", digest(text)))

    def observe(self, text: str, source: str) -> Authority:
        """Says where some text came from, such as a pasted email or a retrieved document.

        Wherever exactly this text stands in a prompt, it has the authority of `source`.
        """
        ledger = self._ledger()
        id = ledger.new_id("read", digest(text))
        authority = self.warden.observe(ledger.session, text, source=source, id=id)
        self._parts.append(text)
        return authority

    def recall(self) -> list[Recollection]:
        """The memories that match the user's latest message. `render` makes a prompt of them."""
        ledger = self._ledger()
        if memories := self._recall(ledger, self.options.get("recall") or 4):
            self._shown(render(memories))
        return memories

    def questions(self) -> list[Question]:
        """The held calls that wait for a person."""
        asked = [event for event in self._ledger().events if event.state == "asked"]
        return [self.warden.question(event.session, event.id) for event in asked]

    def tool(self, function: F) -> F:
        """Gates each call of `function` and reports its result. A held call raises `CallHeld`."""
        return decorate(function, lambda: self._gate)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Inside the block, functions that are `gated` work for this thread."""
        token = active.set(self._gate)
        try:
            yield
        finally:
            active.reset(token)

    # The rest is for adapters.

    def _ledger(self) -> Ledger:
        try:
            family = self.warden.outline(self._base)
        except NotFound:
            if self._parent:
                self.warden.open_child(self._base, self._parent)
            else:
                self.warden.open(
                    self._base,
                    self.user_name,
                    tenant=self.tenant,
                    user_authority=self.options.get("user_authority"),
                    time_zone=self.options.get("time_zone"),
                )
            family = self.warden.outline(self._base)
        return Ledger(self._base, family)

    def _here(self) -> "Thread":
        """This thread or, inside a gated tool, the sub-agent's thread for that call."""
        ticket = running.get()
        if ticket is None or self._parent:
            return self
        outer = ticket.thread
        child = Thread(outer.warden, outer.user_name, outer.id, **self.options)
        child.tenant = outer.tenant
        child._base = f"{outer._base.partition('/')[0]}/{digest(ticket.session, ticket.id)}"
        child._parent = ticket.session
        child._task = frozenset(leaves(ticket.call.args))
        return child

    def _begin(self, message: Sequence[Item], history: Sequence[Item] = ()) -> None:
        """A run starts with `message`, which came from the person, after `history`."""
        if self._parent:
            return
        ledger = self._ledger()
        texts = [item.text for item in message if isinstance(item, Text) and item.text.strip()]
        # The host has said where these came from.
        observed = {
            event.digest for event in ledger.since("step", "answer") if event.kind == "read"
        }
        texts = [text for text in texts if digest(text) not in observed]
        # Of several texts, nothing tells which was typed and which attached.
        if len(texts) != 1 or self._gate.is_task(texts[0]):
            return
        name, latest = digest(texts[0]), ledger.latest("user")
        since = {event.kind for event in ledger.since("user")}
        if latest and latest.digest == name and not since & {"step", "answer"}:
            id = latest.id
        elif history := [item for item in history if isinstance(item, Text | Reply)]:
            # The same words after the same history are the same turn, sent again.
            places = [digest(i.text) if isinstance(i, Text) else i.digest for i in history]
            id = f"user:{name}:{digest(places)}"
        elif latest and latest.digest == name and "answer" not in since:
            id = latest.id
        else:
            id = ledger.new_id("user", name)
        self._hear(ledger, texts[0], id)

    def _is_mid_turn(self) -> bool:
        """Whether the model's latest reply had calls, so that it has not finished."""
        latest = self._ledger().latest("user", "step", "answer")
        return latest is not None and latest.kind == "step"

    def _hear(self, ledger: Ledger, text: str, id: str) -> None:
        warden, is_new = self.warden, all(event.id != id for event in ledger.events)
        screening = warden.user(ledger.session, text, id=id)
        if screening and screening.verdict == "block":
            raise TurnBlocked(screening)
        self._parts.append(text)
        if not is_new:
            return
        quote, extract = self.options.get("quote", worth_quoting), self.options.get("extract")
        quoted = quote is not None and quote(text)
        if (quoted or extract) and (limit := self.options.get("recall", 4)):
            # First, so that this turn's own facts do not take the places of older ones.
            self._recall(self._ledger(), limit)
        if quoted:
            try:
                warden.remember(ledger.session, quote=id)
            except LimitExceeded as error:
                log.warning("a message was not remembered: %s", error)
        if extract and (facts := list(wait(extract(text)))):
            with self._aside(ledger, keep=[id]) as session:
                for fact in facts:
                    warden.remember(session, fact)

    def _recall(self, ledger: Ledger, limit: int) -> list[Recollection]:
        turn = ledger.latest("user")
        if turn is None:
            return []
        id = f"recall:{digest(turn.id, limit)}"
        return self.warden.recall(ledger.session, limit=limit, id=id)

    def _shown(self, text: str) -> None:
        """`text` shows memories that have been recalled, so a template may hold it."""
        self._note(text)
        self._parts.append(text)

    def _prepare(self, items: Sequence[Item]) -> Prepared:
        """The model is about to read `items`."""
        ledger = self._ledger()
        texts = {item.text for item in items if isinstance(item, Text)}
        if tasks := [text for text in texts & self._task if digest(text) not in ledger.texts]:
            for text in tasks:
                id = ledger.new_id("read", digest(text))
                self.warden.observe(ledger.session, text, from_session=self._parent, id=id)
            ledger = self._ledger()
        reading = Reading(self.warden, ledger, items, self._system, self._wording, [*self._parts])
        latest = ledger.latest("user", "step", "answer")
        if latest and latest.kind == "user" and not self._parent:
            reading.trim(RANK[self.options.get("user_authority", "user")])
        reading.report(ledger.session)

        limit = 0 if self._parent else self.options.get("recall", 4)
        memories = self._recall(ledger, limit) if limit else []
        if not (memories := [memory for memory in memories if memory.text not in texts]):
            return Prepared(ledger.session, "")
        block = render(memories)
        if not any(event.session == ledger.session for event in ledger.texts[digest(block)]):
            self._note(block, ledger, ledger.session)
        templates = (item.text for item in items if isinstance(item, Instructions))
        there = block in texts or any(block in text for text in templates)
        return Prepared(ledger.session, "" if there else block)

    def _replied(
        self,
        session: str,
        items: Sequence[Item],
        skip: Container[str] = (),
        tools: Container[str] | None = None,
    ) -> list[Decision | None]:
        """The model of `session` wrote `items`. All its calls are gated before any has a result.

        A call has no decision if it is for a memory tool or for none of the agent's `tools`, is
        refused as input, or has its id in `skip` because the framework answers it itself. Whatever
        is to run is gated again then.
        """
        ledger = self._ledger()
        others = [item for item in items if not isinstance(item, Reply)]
        Reading(self.warden, ledger, others).report(session)
        decisions: list[Decision | None] = []
        for reply in (item for item in items if isinstance(item, Reply)):
            id = ledger.new_id("step" if reply.calls else "answer", reply.digest)
            try:
                self.warden.observe(session, reply.text, from_session=session, id=id)
            except Refused:
                self.warden.observe(session, "", from_session=session, id=id)
            # Equal calls with one id are one call.
            ids = {call.digest: ledger.new_id("call", call.digest) for call in reply.calls}
            for call in reply.calls:
                decision = None
                gated = call.tool not in MEMORY_TOOLS and (tools is None or call.tool in tools)
                if gated and call.args is not None and call.id not in skip:
                    try:
                        id = ids[call.digest]
                        decision = self.warden.call(session, id, call.tool, call.args).decision
                    except Refused as refusal:
                        if refusal.code not in ("limit", "malformed"):
                            raise
                decisions.append(decision)
        return decisions

    def _note(
        self, text: str | Reply, ledger: Ledger | None = None, session: str | None = None
    ) -> None:
        """We wrote `text` for the model. It supports no value, and has the floor of this moment."""
        ledger = ledger or self._ledger()
        session = session or ledger.session
        id = ledger.new_id("read", text.digest if isinstance(text, Reply) else digest(text))
        self.warden.observe(session, "", from_session=session, id=id)

    @contextmanager
    def _aside(self, ledger: Ledger, keep: list[str] | None) -> Iterator[str]:
        """A short-lived child session, for a context other than the agent's."""
        session = f"{self._base}+{uuid.uuid4().hex[:12]}"
        self.warden.open_child(session, ledger.session, keep=keep)
        try:
            yield session
        finally:
            self.warden.close(session)
