"""Running a tool: only with a ticket, and with its result reported."""

import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ._answering import Answering, sendable
from ._items import Message, ToolCall, unread
from ._native import encode
from ._steps import log
from ._waiting import off_loop
from .answers import Approval, Reason, Verdict, build
from .errors import CallHeld, Error, Refused

T = TypeVar("T")
_NO_SUCH_TOOL = "There is no such tool."


@dataclass(frozen=True)
class Ticket:
    """A call that is running."""

    host: "Host"
    call: ToolCall
    event: Mapping[str, str] | None
    """What the host layer gave for it. Our memory tools have none: each is an event of its own."""


running: ContextVar[Ticket | None] = ContextVar("memwarden_running", default=None)
"""The call whose tool is running, so that a sub-agent or a store inside it knows its caller."""


@contextmanager
def inside(ticket: Ticket) -> Iterator[None]:
    token = running.set(ticket)
    try:
        yield
    finally:
        running.reset(token)


class Host(Answering):
    """All that an adapter does with a thread: `Thread.host`."""

    def here(self) -> "Host":
        """This thread or, inside a gated tool, the sub-agent's thread for that call."""
        ticket = running.get()
        if ticket is None or ticket.event is None or self.caller:
            return self
        outer = ticket.host
        options = self.options | {"tenant": outer.tenant}
        return Host(outer.warden, outer.user, outer.id, options, ticket.event)

    def no_such_tool(self) -> str:
        """What to tell the model of a call that nothing can run, and so nobody is asked about."""
        self.note(_NO_SUCH_TOOL)
        return _NO_SUCH_TOOL

    def admit(
        self, call: ToolCall, approval: Approval | None = None, *, direct: bool = False
    ) -> Ticket:
        """Leave to run a call, once, or `CallHeld`. Follow it with `finish` or `release`.

        `call` must be exactly what will run. It is `direct` if no reply that we saw has it.
        """
        sent = {"call": sendable(call), "edited": True, "direct": direct}
        if approval and self.answer(call, approval):
            approval = None
        ruling = self.send("admit", **sent)
        if ruling["decision"] == "confirm" and approval:
            self.record(ruling["event"], approval)
            ruling = self.send("admit", **sent)
        elif ruling["decision"] == "confirm" and self.options.get("approve"):
            with self.turn(ruling["event"], call):
                ruling = self.send("admit", **sent)
                if ruling["decision"] == "confirm" and self.put(ruling["event"]):
                    ruling = self.send("admit", **sent)
        if ticket := ruling.get("ticket"):
            return Ticket(self, call, ticket)
        verdict, event = build(Verdict, ruling, reasons=Reason), ruling["event"]
        raise CallHeld(ruling["notice"], verdict, event["session"], event["call"])

    def own(self, call: ToolCall) -> Ticket:
        """A ticket for one of our memory tools."""
        return Ticket(self, call, None)

    def release(self, ticket: Ticket, error: BaseException | None = None) -> None:
        """The tool stopped without a result, as at an interrupt. It may be run again, unless it was
        cancelled, since its work may then go on in another thread."""
        if isinstance(error, Exception | None):
            self._ran(ticket, stopped=True)
        else:
            self._ran(ticket, shown=[])

    def finish(self, ticket: Ticket, shown: Message) -> None:
        """The tool ran, and the model will be shown this."""
        self._ran(ticket, shown=shown)

    def _ran(self, ticket: Ticket, **outcome: Any) -> None:
        try:
            self.send("ran", ticket=ticket.event, **outcome)
        except Error:
            # Raising would lose the result and invite a retry. The store has the call as running,
            # so it cannot run again, and its result as owed, so it cannot go unseen.
            log.warning("the result of %s is not reported yet", ticket.call.tool, exc_info=True)

    def run(
        self,
        call: ToolCall,
        tool: Callable[[], T],
        show: Callable[[T], Message],
        approval: Approval | None = None,
    ) -> T:
        ticket = self.admit(call, approval)
        try:
            with inside(ticket):
                output = tool()
        except BaseException as error:
            self.release(ticket, error)
            raise
        self.finish(ticket, show(output))
        return output

    async def arun(
        self,
        call: ToolCall,
        tool: Callable[[], Awaitable[T]],
        show: Callable[[T], Message],
        approval: Approval | None = None,
    ) -> T:
        ticket = await off_loop(self.admit, call, approval)
        try:
            with inside(ticket):
                output = await tool()
        except BaseException as error:
            await off_loop(self.release, ticket, error)
            raise
        await off_loop(self.finish, ticket, show(output))
        return output

    # A decorated function has no prompt after it, so a result that is not reported is an error.

    def _admit_direct(self, tool: str, args: Mapping[str, Any]) -> Ticket:
        encode(args)
        return self.admit(ToolCall(uuid.uuid4().hex, tool, args), direct=True)

    def _report_direct(self, ticket: Ticket, value: T) -> T:
        try:
            encode(value)
        except Refused as refusal:
            self.send("ran", ticket=ticket.event, shown=[unread(str(refusal))])
        else:
            self.send("ran", ticket=ticket.event, value=value)
        return value

    def _report_raised(self, ticket: Ticket, error: BaseException) -> None:
        if isinstance(error, Exception) and not isinstance(error, Error):
            self.send("ran", ticket=ticket.event, error=repr(error))
        else:
            # It was cancelled, or we failed, so it may have done its work.
            self.send("ran", ticket=ticket.event, shown=[])

    @contextmanager
    def direct(self, tool: str, args: Mapping[str, Any]) -> Iterator[Callable[[T], T]]:
        ticket = self._admit_direct(tool, args)
        try:
            with inside(ticket):
                yield lambda value: self._report_direct(ticket, value)
        except BaseException as error:
            self._report_raised(ticket, error)
            raise

    @asynccontextmanager
    async def adirect(
        self, tool: str, args: Mapping[str, Any]
    ) -> AsyncIterator[Callable[[T], Awaitable[T]]]:
        ticket = await off_loop(self._admit_direct, tool, args)
        try:
            with inside(ticket):
                yield lambda value: off_loop(self._report_direct, ticket, value)
        except BaseException as error:
            await off_loop(self._report_raised, ticket, error)
            raise
