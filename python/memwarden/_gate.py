"""Running a tool: only with a ticket, and with its result reported."""

import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ._items import Message, ToolCall, unread
from ._native import encode
from ._steps import Steps, log
from ._waiting import off_loop, wait
from .answers import Approval, Question, Reason, Verdict, build
from .errors import CallHeld, Conflict, Error, Malformed, Refused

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


class Host(Steps):
    """All that an adapter does with a thread: `Thread.host`."""

    def here(self) -> "Host":
        """This thread or, inside a gated tool, the sub-agent's thread for that call."""
        ticket = running.get()
        if ticket is None or ticket.event is None or self.caller:
            return self
        outer = ticket.host
        options = self.options | {"tenant": outer.tenant}
        return Host(outer.warden, outer.user, outer.id, options, ticket.event)

    @property
    def session(self) -> str:
        session: str = self.send("status")["session"]
        return session

    def _asked(self, call: ToolCall) -> Mapping[str, str] | None:
        asked = self.send("status", call=_sendable(call))["asked"]
        return asked[0] if asked else None

    def is_asked(self, call: ToolCall) -> bool:
        return self._asked(call) is not None

    def question(self, call: ToolCall) -> Question | None:
        """The open question about a call of the model's, if it has one."""
        asked = self._asked(call)
        return self.warden.question(asked["session"], asked["call"]) if asked else None

    def reject(self, call: ToolCall, by: str | None = None) -> None:
        if asked := self._asked(call):
            self.warden.reject(asked["session"], asked["call"], by=by)

    def approve(self, call: ToolCall, approval: Approval) -> None:
        """A person approved exactly this call. If the policy denies it, it stays denied."""
        ruling = self.send("admit", call=_sendable(call), edited=True, start=False)
        if ruling["decision"] == "confirm":
            self._answer(ruling["event"], approval)

    def check(self, call: ToolCall, approval: Approval) -> None:
        """Raises if `approval` does not fit `call`, for use before a step that cannot be undone."""
        if approval.always is not None and not approval.always:
            raise Malformed("`always` names at least one argument")
        for name in approval.always or ():
            if not isinstance(call.args, Mapping) or call.args.get(name) is None:
                raise Malformed(f"`always` names {name!r}, for which the call has no value")

    def check_person(self, by: str | None) -> None:
        """Raises `NotPermitted` unless `by` may answer this thread's questions."""
        # No call has this id, and the store checks the person before it looks for the question.
        with suppress(Conflict):
            self.warden.reject(self.session, "no-call", by=by)

    def _answer(self, event: Mapping[str, str], answer: object) -> None:
        session, call = event["session"], event["call"]
        if answer is False:
            self.warden.reject(session, call)
        elif answer is True:
            self.warden.approve(session, call)
        elif isinstance(answer, Approval):
            self.warden.approve(session, call, **vars(answer))
        else:
            raise TypeError("`approve` must return True, False, None or an Approval")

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
        sent = _sendable(call)
        ruling = self.send("admit", call=sent, edited=True, direct=direct)
        if ruling["decision"] == "confirm":
            answer, event = approval, ruling["event"]
            if answer is None and (ask := self.options.get("approve")):
                answer = wait(ask(self.warden.question(event["session"], event["call"])))  # type: ignore[assignment]
            if answer is not None:
                self._answer(event, answer)
                ruling = self.send("admit", call=sent, edited=True, direct=direct)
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


def _sendable(call: ToolCall) -> dict[str, Any]:
    """Arguments that cannot be sent exactly are sent as none, which is never allowed."""
    try:
        encode(call.args)
    except Refused:
        return {**vars(call), "args": False}
    return vars(call)
