"""The firewall's interface, the same in this process and against a sidecar."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self, TypeVar, Unpack

from ._native import Engine, Policy
from .answers import (
    AuditRecord,
    AuditReport,
    Authority,
    Consolidated,
    EventOutline,
    Grant,
    Hop,
    Impact,
    Lineage,
    LineageNode,
    Memory,
    Merge,
    MergeFailure,
    Question,
    Reason,
    Recollection,
    Remembered,
    Restored,
    Risk,
    Scope,
    Screening,
    SessionOutline,
    StandingApproval,
    Verdict,
    WeakValue,
    Withdrawal,
    build,
)
from .errors import Conflict, Error, Malformed, NotFound

if TYPE_CHECKING:
    from datetime import datetime
    from ssl import SSLContext

    from ._steps import Options, Prompts
    from ._thread import Thread

T = TypeVar("T")
Path = str | PathLike[str]
_READS = ("user", "observe", "result")


class Embedder(NamedTuple):
    """Makes the vector of each memory and query that comes without one."""

    model: str
    """Its name. A store takes the vectors of one model."""
    embed: Callable[[list[str]], object]
    """Gives one vector for each of up to 64 texts, as lists of numbers or as an array."""


class _Transport(Protocol):
    def event(self, event: Mapping[str, object]) -> str: ...

    def operate(self, name: str, fields: Mapping[str, object]) -> str: ...

    def step(self, op: str, fields: Mapping[str, object]) -> str: ...


def _checked(policy: Path | Policy) -> Policy:
    if isinstance(policy, str) and "\n" in policy:
        raise Malformed("`policy` is a file's path; for a policy's text, use `Policy.parse`")
    return policy if isinstance(policy, Policy) else Policy.load(policy)


# A handful of answers covers nearly every call, and reading one costs more than deciding it.
@functools.lru_cache(maxsize=256)
def _verdict(answer: str) -> Verdict:
    return build(Verdict, json.loads(answer), reasons=Reason)


def _question(fields: Mapping[str, Any]) -> Question:
    weak = tuple(build(WeakValue, one, path=Hop) for one in fields.get("weak", ()))
    return build(Question, {**fields, "weak": weak}, reasons=Reason, grants=Grant)


class Warden:
    """A policy and a store. Any number of threads may use one.

    `Warden(policy)` runs in this process, in memory or on the store `db`: a file, or a
    `postgres://` URL. `Warden.connect` uses a sidecar. Each event of a trace is a method here, with
    the trace's fields.
    """

    def __init__(
        self,
        policy: Path | Policy,
        db: Path | None = None,
        *,
        key_file: Path | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        if not (embedder is None or (isinstance(embedder, Embedder) and callable(embedder.embed))):
            raise Malformed("`embedder` is an `Embedder(model_name, function)`")
        self._transport: _Transport = Engine(_checked(policy), db, key_file, embedder)

    @classmethod
    def connect(
        cls,
        url: str,
        token: str,
        *,
        relay_token: str | None = None,
        timeout: float = 10.0,
        tls: "SSLContext | None" = None,
    ) -> Self:
        """A client of `memwarden serve`.

        A `host` token cannot answer questions. To pass on your users' answers, give `relay_token`.
        """
        from ._sidecar import Sidecar

        warden = cls.__new__(cls)
        warden._transport = Sidecar(url, token, relay_token, timeout, tls)
        return warden

    def thread(self, user: str, id: str | None = None, **options: Unpack["Options"]) -> "Thread":
        """One user's conversation, for the adapters. Without `id` it is a new one."""
        from ._thread import Thread

        return Thread(self, user, id, **options)

    @functools.cached_property
    def _prompts(self) -> "Prompts":
        from ._steps import Prompts

        return Prompts()

    def set_policy(self, policy: Path | Policy) -> None:
        """Puts another policy in force. A sidecar reloads its own."""
        engine = self._engine("a sidecar's policy is its own file: change that, and reload it")
        engine.set_policy(_checked(policy))

    def _engine(self, otherwise: str) -> Engine:
        if not isinstance(self._transport, Engine):
            raise Malformed(otherwise)
        return self._transport

    # Events.

    def apply(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Any event of a trace, and the fields of its answer."""
        if not isinstance(event, Mapping):
            raise Malformed(f"an event is a dict with an `op`, not {type(event).__name__}")
        try:
            answer: dict[str, Any] = json.loads(self._transport.event(event)) or {}
        except Exception as error:
            unsent = not isinstance(error, Error) or error.code in ("malformed", "limit")
            if unsent and event.get("op") in _READS:
                # It may never have been sent, and the model may read it all the same. An event
                # that the firewall itself refuses lowers the floor.
                with suppress(Error):
                    self._transport.event({"op": "observe", "session": event.get("session")})
            raise
        return answer

    def _send(self, op: str, **fields: Any) -> dict[str, Any]:
        return self.apply({"op": op, **{k: v for k, v in fields.items() if v is not None}})

    def open(
        self,
        session: str,
        user: str,
        *,
        tenant: str | None = None,
        view: Literal["full", "partial"] | None = None,
        user_authority: Literal["external", "trusted", "user"] | None = None,
        time_zone: str | None = None,
    ) -> None:
        """Starts a session: one model context, working for one user."""
        fields = {"tenant": tenant, "view": view, "user_authority": user_authority}
        self._send("open", session=session, user=user, time_zone=time_zone, **fields)

    def open_child(self, session: str, parent: str, *, keep: Sequence[str] | None = None) -> None:
        """Starts a session with its parent's evidence, or only the events in `keep`."""
        self._send("open", session=session, parent=parent, keep=keep)

    def user(
        self,
        session: str,
        text: str,
        *,
        id: str | None = None,
        tools: Sequence[str] | None = None,
        time: "datetime | str | None" = None,
    ) -> Screening | None:
        """Reports what the person typed. If the policy screens, gives the verdict."""
        answer = self._send("user", session=session, text=text, id=id, tools=tools, time=time)
        return build(Screening, answer) if "verdict" in answer else None

    def observe(
        self,
        session: str,
        text: str,
        *,
        source: str | None = None,
        from_session: str | None = None,
        id: str | None = None,
    ) -> Authority:
        """Reports other text that the model read: from a `source`, or from a session's model."""
        speaker = {"source": source, "from": from_session}
        authority: Authority = self._send("observe", session=session, text=text, id=id, **speaker)[
            "authority"
        ]
        return authority

    def call(self, session: str, id: str, tool: str, args: Mapping[str, Any]) -> Verdict:
        """Decides a call. Run it only if the verdict is `allowed`."""
        event = {"op": "call", "session": session, "id": id, "tool": tool, "args": args}
        return _verdict(self._transport.event(event))

    def screen_code(self, session: str, id: str, example: Mapping[str, str]) -> Screening:
        """The output check of a `question` and its `code`. On `block`, do not run the code."""
        return build(Screening, self._ask("screen_code", session=session, id=id, example=example))

    def result(self, session: str, call: str, value: Any = None, *, error: Any = None) -> Authority:
        """Reports what a tool gave back, or its `error`."""
        outcome = {"value": value} if error is None else {"value": value, "error": error}
        authority: Authority = self.apply(
            {"op": "result", "session": session, "call": call, **outcome}
        )["authority"]
        return authority

    def remember(
        self,
        session: str,
        text: str | None = None,
        *,
        quote: str | None = None,
        example: Mapping[str, str] | None = None,
        id: str | None = None,
        scope: Scope | None = None,
        risk: Risk | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires: "datetime | str | None" = None,
        vector: Sequence[float] | None = None,
    ) -> Remembered:
        """Stores a `text` or `example` that the agent wrote, or the event `quote`."""
        fields = {"id": id, "scope": scope, "risk": risk, "metadata": metadata, "expires": expires}
        answer = self._send(
            "remember",
            session=session,
            text=text,
            quote=quote,
            example=example,
            vector=vector,
            **fields,
        )
        return build(Remembered, answer)

    def recall(
        self,
        session: str,
        query: str | None = None,
        *,
        id: str | None = None,
        ids: Sequence[str] | None = None,
        limit: int | None = None,
        min_authority: Authority | None = None,
        metadata: Mapping[str, Any] | None = None,
        vector: Sequence[float] | None = None,
    ) -> list[Recollection]:
        """Memories for a prompt, which become evidence. The default query is the user's."""
        fields = {"id": id, "ids": ids, "limit": limit, "metadata": metadata, "vector": vector}
        answer = self._send(
            "recall", session=session, query=query, min_authority=min_authority, **fields
        )
        return [build(Recollection, memory) for memory in answer["memories"]]

    def forget(self, session: str, id: str, memory: str) -> Verdict:
        """Withdraws one of the user's memories, unless the verdict holds the request."""
        answer = self._send("forget", session=session, id=id, memory=memory)
        return build(Verdict, answer, reasons=Reason)

    def approve(
        self,
        session: str,
        call: str,
        *,
        by: str | None = None,
        always: Sequence[str] | None = None,
        up_to: Mapping[str, Any] | None = None,
        under: Mapping[str, str] | None = None,
        seconds: int | None = None,
        also: Sequence[str] | None = None,
        trust: str | None = None,
    ) -> None:
        """Passes on a person's yes. It must never come through the model."""
        grant = {"always": always, "up_to": up_to, "under": under, "seconds": seconds}
        self._send("approve", session=session, call=call, by=by, also=also, trust=trust, **grant)

    def reject(
        self,
        session: str,
        call: str,
        *,
        by: str | None = None,
        also: Sequence[str] | None = None,
        withdraw: Sequence[str] | None = None,
    ) -> list[str]:
        """Passes on a person's no. Gives the weak memories behind the calls.

        It also withdraws the memories in `withdraw`, which are some of the question's `behind`.
        """
        if withdraw:
            question = self.question(session, call)
            question.check_behind(withdraw)
        answer = self._send("reject", session=session, call=call, by=by, also=also)
        for id in withdraw or ():
            # It may have gone as a copy of one before it.
            with suppress(NotFound):
                self.withdraw_memory(id, tenant=question.tenant)
        return list(answer.get("behind", ()))

    def link(self, session: str, call: str) -> str | None:
        """A link that opens this call's question in the console, until the question lapses.

        Whoever has it answers in the user's name, so it is for the person alone: keep it out of
        prompts, results and logs. `None` if the question is not open, or no console is known.
        """
        with suppress(NotFound, Conflict):
            link: str | None = self._ask("link", session=session, call=call)["link"]
            return link
        return None

    def trust(
        self, source: str, user: str, *, by: str | None = None, tenant: str | None = None
    ) -> None:
        """Records that `user` trusts a sender. It is listed and revoked as a standing approval."""
        self._send("trust", source=source, user=user, by=by, tenant=tenant)

    def confirm(self, memory: str, by: str, *, tenant: str | None = None) -> None:
        """Records that a memory's author or a curator saw it and vouches for it."""
        self._send("confirm", memory=memory, by=by, tenant=tenant)

    def close(self, session: str) -> None:
        """Ends a session."""
        self._send("close", session=session)

    # Operations. What they give is no session's evidence: keep it out of prompts.

    def _ask(self, name: str, **fields: Any) -> Any:
        given = {key: value for key, value in fields.items() if value is not None}
        return json.loads(self._transport.operate(name, given))

    def _list(
        self, name: str, read: Callable[[Any], T], limit: int | None, **fields: Any
    ) -> list[T]:
        items: list[T] = []
        after = None
        while limit is None or len(items) < limit:
            size = 200 if limit is None else min(200, limit - len(items))
            page = self._ask(name, after=after, limit=size, **fields)
            items += map(read, page["items"])
            if not (after := page.get("next")):
                break
        return items

    def outline(self, session: str) -> list[SessionOutline]:
        """Every session in this one's family, with its floor and the ids of its events."""
        sessions: Iterable[Any] = self._ask("outline", session=session)["sessions"]
        return [build(SessionOutline, one, events=EventOutline) for one in sessions]

    def question(self, session: str, call: str) -> Question:
        """The open question about a call."""
        return _question(self._ask("question", session=session, call=call))

    def questions(
        self, *, user: str | None = None, tenant: str | None = None, limit: int | None = None
    ) -> list[Question]:
        """The open questions, oldest first."""
        return self._list("questions", _question, limit, user=user, tenant=tenant)

    def memory(self, id: str, *, tenant: str | None = None) -> Memory:
        """One memory, in any state."""
        return build(Memory, self._ask("memory", id=id, tenant=tenant))

    def memories(
        self,
        *,
        author: str | None = None,
        source: str | None = None,
        authority: Authority | None = None,
        state: str | None = None,
        contains: str | None = None,
        tenant: str | None = None,
        limit: int | None = None,
    ) -> list[Memory]:
        """Memories in the order in which they were stored."""
        fields = {"author": author, "source": source, "authority": authority, "state": state}
        read = functools.partial(build, Memory)
        return self._list("memories", read, limit, contains=contains, tenant=tenant, **fields)

    def consolidate(
        self,
        user: str,
        summarise: Callable[[list[str]], Sequence[str]],
        *,
        tenant: str | None = None,
        preview: bool = False,
        timeout: float = 60.0,
    ) -> Consolidated:
        """Has `summarise` merge and shorten a user's memories. `preview` stores nothing.

        It gets texts of one label at a time, on a thread of its own, and what it returns has that
        label: so it must read nothing else. If it raises, or takes over `timeout` seconds, those
        memories stay as they are and are listed in `failures`.
        """
        engine = self._engine("a sidecar does not consolidate: open its store with `db`")
        if not callable(summarise):
            raise Malformed("`summarise` is a function from a list of texts to a list of texts")
        fields = {"user": user, "tenant": tenant, "preview": preview}
        done = json.loads(engine.consolidate(fields, summarise, timeout))
        merges = tuple(build(Merge, one, memories=Memory) for one in done["merges"])
        return build(Consolidated, {**done, "merges": merges}, failures=MergeFailure)

    def embed_missing(self, *, tenant: str | None = None) -> int:
        """Has the embedder make a vector for each memory that lacks one, and gives how many."""
        engine = self._engine("a sidecar does not embed old memories: open its store with `db`")
        return int(engine.operate("embed_missing", {"tenant": tenant}))

    def why(self, memory: str, *, tenant: str | None = None) -> Lineage:
        """The path from a memory back to its sources."""
        return build(Lineage, self._ask("why", id=memory, tenant=tenant), nodes=LineageNode)

    def revoke(
        self,
        *,
        source: str | None = None,
        user: str | None = None,
        memory: str | None = None,
        tenant: str | None = None,
        preview: bool = False,
        keep: Sequence[str] | None = None,
    ) -> Impact:
        """Withdraws whatever derives from a source, user or memory. `preview` only looks.

        It leaves the memories in `keep`, each of which must be `unrelated` in a preview.
        """
        fields = {"source": source, "user": user, "memory": memory, "keep": keep}
        return build(Impact, self._ask("revoke", tenant=tenant, preview=preview, **fields))

    def withdraw_memory(self, id: str, *, tenant: str | None = None) -> Withdrawal:
        """Withdraws a memory and its author's copies. The author asks, never through the model."""
        return build(Withdrawal, self._ask("withdraw_memory", id=id, tenant=tenant))

    def erase_memory(self, id: str, *, tenant: str | None = None) -> list[str]:
        """As `withdraw_memory`, but for good. Gives the ids of the memories that were erased."""
        erased: list[str] = self._ask("erase_memory", id=id, tenant=tenant)["memories"]
        return erased

    def withdrawals(
        self, *, tenant: str | None = None, limit: int | None = None
    ) -> list[Withdrawal]:
        """The withdrawals that can be undone."""
        return self._list("withdrawals", lambda one: build(Withdrawal, one), limit, tenant=tenant)

    def restore(self, withdrawal: int, *, tenant: str | None = None) -> Restored:
        """Undoes a withdrawal."""
        return build(Restored, self._ask("restore", withdrawal=withdrawal, tenant=tenant))

    def restore_memory(self, memory: str, *, tenant: str | None = None) -> Restored:
        """Brings back one memory. What derives from it stays withdrawn."""
        return build(Restored, self._ask("restore", memory=memory, tenant=tenant))

    def standing_approvals(
        self, *, user: str | None = None, tenant: str | None = None, limit: int | None = None
    ) -> list[StandingApproval]:
        """The standing approvals that count now."""
        read = functools.partial(build, StandingApproval)
        return self._list("standing_approvals", read, limit, user=user, tenant=tenant)

    def revoke_standing(self, id: str, *, tenant: str | None = None) -> int:
        """Withdraws a standing approval, and gives the withdrawal."""
        withdrawal: int = self._ask("revoke_standing", id=id, tenant=tenant)["withdrawal"]
        return withdrawal

    def audit(
        self,
        *,
        session: str | None = None,
        user: str | None = None,
        op: str | None = None,
        tool: str | None = None,
        outcome: str | None = None,
        since: "datetime | str | None" = None,
        until: "datetime | str | None" = None,
        tenant: str | None = None,
        limit: int | None = None,
    ) -> list[AuditRecord]:
        """The audit log's records, oldest first."""
        fields = {"session": session, "user": user, "op": op, "tool": tool, "outcome": outcome}
        read = functools.partial(build, AuditRecord)
        return self._list("audit", read, limit, since=since, until=until, tenant=tenant, **fields)

    def verify_audit(self, *, tenant: str | None = None) -> AuditReport:
        """Checks the audit log's chains and each memory's label."""
        return build(AuditReport, self._ask("verify_audit", tenant=tenant))
