"""Running a tool: only if allowed, only once, and with its result reported."""

import logging
import threading
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar
from weakref import WeakKeyDictionary

from ..answers import Approval, Question, Reason, Verdict
from ..errors import CallHeld, Conflict, Error, LimitExceeded, Malformed
from .ledger import Event, Ledger
from .prompt import Item, Result, ToolCall, leaves
from .reading import report_result
from .waiting import off_loop, wait

if TYPE_CHECKING:
    from ..warden import Warden
    from .thread import Thread

T = TypeVar("T")
MEMORY_TOOLS = ("save_memory", "search_memory", "save_to_memory")
_NO_SUCH_TOOL = "There is no such tool."
_UNREADABLE = "The call was not run: its arguments are not a JSON object of a usable size."

log = logging.getLogger("memwarden")


@dataclass(frozen=True)
class Ticket:
    """A call that may run. Only `Gate` makes one."""

    thread: "Thread"
    session: str
    id: str
    call: ToolCall


running: ContextVar[Ticket | None] = ContextVar("memwarden_running", default=None)
"""The call whose tool is running, so that a sub-agent or a store inside it knows its caller."""

# The store denies a call once it has a result. These are the calls between the two.
_claims: "WeakKeyDictionary[Warden, dict[tuple[str, str], tuple[str, ToolCall]]]" = (
    WeakKeyDictionary()
)
_claims_lock = threading.Lock()


@contextmanager
def inside(ticket: Ticket) -> Iterator[None]:
    token = running.set(ticket)
    try:
        yield
    finally:
        running.reset(token)


class Gate:
    """The calls of one thread."""

    def __init__(self, thread: "Thread") -> None:
        self._thread, self._warden = thread, thread.warden
        with _claims_lock:
            self._claims = _claims.setdefault(thread.warden, {})

    def is_task(self, text: str) -> bool:
        """Whether a call that is running for this user has `text` as an argument.

        A tool may start its sub-agent in a thread pool, where `running` is lost.
        """
        with _claims_lock:
            claims = list(self._claims.values())
        return any(text in leaves(c.args) for user, c in claims if user == self._thread.user_name)

    def _find(self, call: ToolCall) -> tuple[Ledger, Event | None]:
        ledger = self._thread._ledger()
        events = ledger.calls[call.digest]
        return ledger, events[-1] if events else None

    def question(self, call: ToolCall) -> Question | None:
        """The open question about a call of the model's, if it has one."""
        _, event = self._find(call)
        if event and event.state == "asked":
            return self._warden.question(event.session, event.id)
        return None

    def describe(self, call: ToolCall) -> str:
        """For a person, why a call is held, or that it no longer waits for them."""
        if question := self.question(call):
            return str(question)
        return "This call has already been answered, or its question has lapsed. Resume to go on."

    def check(self, call: ToolCall, approval: Approval) -> None:
        """Raises if `approval` does not fit `call`, for use before a step that cannot be undone."""
        if call.args is None:
            raise Malformed("a call's arguments must be a JSON object")
        if approval.always is not None and not approval.always:
            raise Malformed("`always` names at least one argument")
        for name in approval.always or ():
            if call.args.get(name) is None:
                raise Malformed(f"`always` names {name!r}, for which the call has no value")

    def check_person(self, by: str | None) -> None:
        """Raises `NotPermitted` unless `by` may answer this thread's questions."""
        # No call has this id, and the store checks the person before it looks for the question.
        with suppress(Conflict):
            self._warden.reject(self._thread.session, "no-call", by=by)

    def is_asked(self, call: ToolCall) -> bool:
        _, event = self._find(call)
        return event is not None and event.state == "asked"

    def reject(self, call: ToolCall, by: str | None = None) -> None:
        _, event = self._find(call)
        if event and event.state == "asked":
            self._warden.reject(event.session, event.id, by=by)

    def _locate(self, call: ToolCall) -> Ticket:
        ledger, event = self._find(call)
        if event:
            return Ticket(self._thread, event.session, event.id, call)
        # Its arguments were edited after the model wrote it.
        step = ledger.latest("user", "step", "answer")
        session = step.session if step and step.kind == "step" else ledger.session
        return Ticket(self._thread, session, ledger.new_id("call", call.digest), call)

    def _decide(self, ticket: Ticket, approval: Approval | None) -> Verdict:
        warden, session, id, call = self._warden, ticket.session, ticket.id, ticket.call
        if call.args is None:
            raise Malformed("a call's arguments must be a JSON object")
        verdict = warden.call(session, id, call.tool, call.args)
        if verdict.decision != "confirm":
            return verdict
        answer: bool | Approval | None = approval
        if answer is None and (ask := self._thread.options.get("approve")):
            answer = wait(ask(warden.question(session, id)))
        if answer is None:
            return verdict
        if answer is False:
            warden.reject(session, id)
        elif answer is True:
            warden.approve(session, id)
        elif isinstance(answer, Approval):
            warden.approve(session, id, by=answer.by, always=answer.always)
        else:
            raise TypeError("`approve` must return True, False, None or an Approval")
        return warden.call(session, id, call.tool, call.args)

    def approve(self, call: ToolCall, approval: Approval) -> None:
        """A person approved exactly this call. If the policy denies it, it stays denied."""
        self._decide(self._locate(call), approval)

    def _hold(self, ticket: Ticket, verdict: Verdict, notice: str | None = None) -> NoReturn:
        notice = notice or verdict.for_model(ticket.call.tool)
        self._thread._note(notice, session=ticket.session)
        raise CallHeld(notice, verdict, ticket.session, ticket.id)

    def no_such_tool(self) -> str:
        """What to tell the model of a call that nothing can run, and so nobody is asked about."""
        self._thread._note(_NO_SUCH_TOOL)
        return _NO_SUCH_TOOL

    def admit(self, call: ToolCall, approval: Approval | None = None) -> Ticket:
        """Leave to run a call, or `CallHeld`. Follow it with `finish` or `release`."""
        ticket = self._locate(call)
        with _claims_lock:
            taken = (ticket.session, ticket.id) in self._claims
            self._claims.setdefault((ticket.session, ticket.id), (self._thread.user_name, call))
        if taken:
            self._hold(ticket, Verdict("deny", (Reason("already_ran"),)))
        try:
            try:
                verdict = self._decide(ticket, approval)
            except (Malformed, LimitExceeded):
                self._hold(ticket, Verdict("deny", ()), _UNREADABLE)
            if not verdict.allowed:
                self._hold(ticket, verdict)
        except BaseException:
            self.release(ticket)
            raise
        return ticket

    def release(self, ticket: Ticket) -> None:
        """The tool stopped without a result, as at an interrupt. It may be run again."""
        with _claims_lock:
            self._claims.pop((ticket.session, ticket.id), None)

    def finish(self, ticket: Ticket, shown: Sequence[Item]) -> None:
        """The tool ran, and the model will be shown this."""
        try:
            result = next((i for i in shown if isinstance(i, Result)), Result(ticket.call.id, ""))
            report_result(self._warden, ticket.session, ticket.id, result.text, error=result.error)
        except Error:
            # Raising would lose the result and invite a retry. The claim is kept, so the call
            # cannot run again, and no model reads the result before the next prompt has reported
            # it.
            log.warning(
                "the result of %s could not be reported yet", ticket.call.tool, exc_info=True
            )
        else:
            self.release(ticket)

    def run(
        self,
        call: ToolCall,
        tool: Callable[[], T],
        show: Callable[[T], Sequence[Item]],
        approval: Approval | None = None,
    ) -> T:
        ticket = self.admit(call, approval)
        try:
            with inside(ticket):
                output = tool()
        except BaseException:
            self.release(ticket)
            raise
        self.finish(ticket, show(output))
        return output

    async def arun(
        self,
        call: ToolCall,
        tool: Callable[[], Awaitable[T]],
        show: Callable[[T], Sequence[Item]],
        approval: Approval | None = None,
    ) -> T:
        ticket = await off_loop(self.admit, call, approval)
        try:
            with inside(ticket):
                output = await tool()
        except BaseException:
            self.release(ticket)
            raise
        await off_loop(self.finish, ticket, show(output))
        return output

    def own(self, call: ToolCall) -> Ticket:
        """A ticket for one of our memory tools, whose reads and writes are events of their own."""
        return self._locate(call)

    # A decorated function has no prompt after it to catch what is missed, so it reports all at
    # once.

    def _admit_direct(self, tool: str, args: Mapping[str, Any]) -> Ticket:
        call = ToolCall(uuid.uuid4().hex, tool, args)
        ticket = Ticket(self._thread, self._thread.session, f"call:{call.id}", call)
        verdict = self._decide(ticket, None)
        if not verdict.allowed:
            self._hold(ticket, verdict)
        return ticket

    def _report_direct(self, ticket: Ticket, value: T, error: str | None = None) -> T:
        try:
            self._warden.result(ticket.session, ticket.id, value, error=error)
        except (Malformed, LimitExceeded):
            self._warden.result(ticket.session, ticket.id, error="")
        return value

    @contextmanager
    def direct(self, tool: str, args: Mapping[str, Any]) -> Iterator[Callable[[T], T]]:
        ticket = self._admit_direct(tool, args)
        try:
            with inside(ticket):
                yield lambda value: self._report_direct(ticket, value)
        except Exception as error:
            self._report_direct(ticket, None, repr(error))
            raise

    @asynccontextmanager
    async def adirect(
        self, tool: str, args: Mapping[str, Any]
    ) -> AsyncIterator[Callable[[T], Awaitable[T]]]:
        ticket = await off_loop(self._admit_direct, tool, args)
        try:
            with inside(ticket):
                yield lambda value: off_loop(self._report_direct, ticket, value)
        except Exception as error:
            await off_loop(self._report_direct, ticket, None, repr(error))
            raise
