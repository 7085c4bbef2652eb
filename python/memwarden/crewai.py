"""CrewAI: the gate as hooks around one kickoff, and a `Memory`.

with protect(warden.thread("ana"), "Pay the rent."):
    crew.kickoff(inputs={"request": "Pay the rent."})

The crew is one session, so what one agent reads lowers the floor for all. The policy names tools in
snake case, and needs `delegate_work_to_coworker` if agents delegate. The steps of a plan have the
floor `external`, because CrewAI does not show their prompts.

Hosted tools that can act, remote agents (by the name `a2a`) and the tools of a `BaseAgentAdapter`
cannot be gated, and raise `HookAborted`. So do the `available_functions` of an `llm.call`, unless
they are low risk or have `@thread.tool`. CrewAI drops a reply's annotations, so a hosted search is
known only from the model's name and settings. A memory that is withdrawn during a task stays in
that task's prompt.
"""

import functools
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from typing import Any
from weakref import WeakValueDictionary

from crewai import Crew
from crewai.events.event_listener import event_listener
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, get_scoped_hooks, scoped_hooks
from crewai.hooks.llm_hooks import LLMCallHookContext
from crewai.hooks.tool_hooks import (
    ToolCallHookContext,
    get_before_tool_call_hooks,
    register_before_tool_call_hook,
)
from crewai.memory.types import MemoryMatch, MemoryRecord
from crewai.memory.unified_memory import Memory
from crewai.tools import BaseTool
from crewai.tools import tool as as_tool
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from . import _items as items
from . import _memory as memory
from . import _terminal
from ._gate import Host, Ticket, running
from ._items import Item, ToolCall
from ._prompt_crewai import beside, called_by, calls_in, convert, failed, request_of, ungated
from ._thread import Thread
from ._waiting import wait
from .answers import Approval, Question, Recollection, Rejection, render
from .errors import CallHeld, Malformed

__all__ = ["CrewMemory", "memory_tools", "protect"]

_SLICES = (
    "role_playing",
    "task",
    "native_task",
    "task_no_tools",
    "task_with_context",
    "expected_output",
    "memory",
    "post_tool_reasoning",
    "manager_request",
)
_terminal_lock = threading.Lock()
_protected: ContextVar[Host] = ContextVar("memwarden_crew")
_agents: WeakValueDictionary[int, Any] = WeakValueDictionary()
"""The agents of each crew that has been given as `fixed`."""


def _fragments(template: str) -> list[str]:
    return [part.strip() for part in re.split(r"\{[\w-]+\}", template) if part.strip()]


@contextmanager
def protect(
    thread: Thread, request: str | None = None, *, fixed: Crew | None = None, ask: bool = False
) -> Iterator[None]:
    """Reports and gates every agent that runs inside the block.

    `request` is what the person typed. CrewAI mixes it with other text in its prompts, and that
    text is `external`, except for the roles, goals, backstories and task templates of the crew
    `fixed`, whose agents from now on run no tool outside such a block. With `ask`, a held call is
    put to the person at the console.
    """
    if fixed:
        _agents.update({id(one): one for one in (*fixed.agents, fixed.manager_agent) if one})
        if _refuse_outside not in get_before_tool_call_hooks():
            register_before_tool_call_hook(_refuse_outside)
    system = [*thread.host.name["system"], *(p for t in _templates(fixed) for p in _fragments(t))]
    options = thread.options | {"system": system}
    if ask:
        options["approve"] = functools.partial(_ask, thread)
    host = Host(thread.warden, thread.user_name, thread.id, options)
    if request is not None:
        host.here().begin([[items.text(request)]])
    hooks = _Hooks(host)
    # Inside another block, this one's hooks take the place of that one's.
    scope = {
        point: [
            hook
            for hook in get_scoped_hooks(point)
            if getattr(hook, "__module__", None) != __name__
        ]
        for point in InterceptionPoint
    }
    scope[InterceptionPoint.PRE_STEP].append(_closed(hooks.before_task))
    scope[InterceptionPoint.PRE_MODEL_CALL].append(_closed(hooks.before_model))
    scope[InterceptionPoint.POST_MODEL_CALL].append(_closed(hooks.after_model))
    scope[InterceptionPoint.PRE_TOOL_CALL].append(_closed(hooks.before_tool))
    scope[InterceptionPoint.POST_TOOL_CALL].append(hooks.after_tool)
    token, outer = _protected.set(host.here()), running.get()
    try:
        with scoped_hooks(scope):
            yield
        hooks.answered()
    finally:
        _protected.reset(token)
        running.set(outer)
        hooks.end()


def _ask(thread: Thread, question: Question) -> Approval | Rejection | bool:
    own = thread.options.get("approve")
    if own and (answer := wait(own(question))) is not None:
        return answer
    with _terminal_lock:
        event_listener.formatter.pause_live_updates()
        try:
            return _terminal.ask(thread.warden, question, _read_line)
        finally:
            event_listener.formatter.resume_live_updates()


def _read_line(text: str) -> str:
    print(f"\n{text}")
    return input().strip()


def memory_tools() -> list[BaseTool]:
    """The tool that forgets. A crew with a `CrewMemory` has CrewAI's own to save and to search."""
    return [as_tool(memory.forget_memory)]


def _refuse_outside(context: ToolCallHookContext) -> None:
    """A streaming kickoff starts when it is first read, which may be after the block has ended."""
    if id(context.agent) in _agents and _protected.get(None) is None:
        raise HookAborted("memwarden: this crew runs tools only inside `with protect(...)`")


def _templates(crew: Crew | None) -> list[str]:
    if crew is None:
        return []
    owners: list[tuple[Any, str]] = []
    owners += [(agent, name) for agent in crew.agents for name in ("role", "goal", "backstory")]
    owners += [(task, name) for task in crew.tasks for name in ("description", "expected_output")]
    # After a kickoff the fields hold its inputs, which are not the operator's.
    return [getattr(one, f"_original_{name}", None) or getattr(one, name) for one, name in owners]


def _closed(hook: Callable[[Any], None]) -> Callable[[Any], None]:
    """CrewAI swallows every exception of a hook but `HookAborted`, and then runs the tool."""

    @functools.wraps(hook)
    def closed(context: Any) -> None:
        try:
            hook(context)
        except HookAborted:
            raise
        except Exception as error:
            raise HookAborted(f"memwarden: {error}") from error

    return closed


@dataclass
class _Step:
    """One agent's latest prompt, and the calls in its reply that have not started."""

    host: Host
    name: str
    executor: Any
    last: Any
    """The prompt's last message."""
    tools: set[str] | None
    calls: list[ToolCall] | None = None
    """`None` until the reply has been reported."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def take(self, tool: str, args: Any) -> str | None:
        """The model's id for a call that is about to run."""
        with self.lock:
            # No hook sees a reply that has native calls, but it is in the history by now.
            if self.calls is None:
                new = takewhile(lambda one: one is not self.last, reversed(self.executor.messages))
                reply = next((one for one in new if one.get("tool_calls")), None)
                self.host.replied(self.name, [convert(reply)] if reply else [], tools=self.tools)
                self.calls = calls_in(reply) if reply else []
            for call in self.calls:
                if (call.tool, call.args) == (tool, args):
                    self.calls.remove(call)
                    return call.id
        return None


@dataclass
class _Running:
    """A call between its two hooks."""

    args: Any
    outer: Ticket | None
    ticket: Ticket | None = None
    notice: str | None = None


class _Hooks:
    def __init__(self, host: Host) -> None:
        self._host = host
        slices = [I18N_DEFAULT.slice(name) for name in _SLICES]
        self._wording = ["Relevant memories:", *(part for s in slices for part in _fragments(s))]
        self._steps: dict[tuple[int, int], _Step] = {}
        # The hooks before and after a call share nothing but the object that holds its arguments.
        self._calls: dict[int, _Running] = {}
        self._has_planned = False

    def _here(self) -> Host:
        """A coworker, who works inside the call that delegates to it, is that call's sub-agent."""
        host = self._host.here()
        host.name["wording"] = self._wording
        return host

    def _unseen(self, llm: Any, parts: Sequence[Item] = ()) -> tuple[Host, str]:
        """A model is given a prompt that CrewAI does not show to its hooks."""
        host, parts = self._here(), [items.opaque("prompt:unseen"), *parts]
        return host, host.prepare(
            [], settings=request_of(llm).settings, beside=parts, whole=False
        ).step

    def before_task(self, context: Any) -> None:
        if tools := ungated(getattr(context, "agent", None), getattr(context, "task", None)):
            self._unseen(None, tools)

    def before_model(self, context: LLMCallHookContext) -> None:
        executor, messages = context.executor, context.messages
        if executor is None:
            # What a model writes for CrewAI itself is `external`, but its provider may have tools.
            tools = [*ungated(context.agent), *called_by(context.llm)]
            if tools or request_of(context.llm).may_act():
                self._unseen(context.llm, tools)
            return
        host, outer = self._here(), running.get()
        offered = getattr(executor, "original_tools", None) or getattr(executor, "tools", None)
        # The arguments of the caller's call stand inside a coworker's prompt.
        task = outer.call.args.values() if outer and isinstance(outer.call.args, Mapping) else ()
        given = [{"role": "caller", "content": one} for one in task if isinstance(one, str)]
        # The second model, if there is one, writes the arguments.
        sent = request_of(context.llm, getattr(executor, "function_calling_llm", None))
        prepared = host.prepare(
            [*given, *messages],
            convert,
            lambda text: {"role": "user", "content": text},
            settings=sent.settings,
            beside=[*sent.beside, *beside(context.llm, context.agent, offered or ())],
        )
        # The list is the executor's history, so memories stay where they are first put: before the
        # task, unless the model has already read that.
        is_first = len(messages) <= 2
        for before, recalled in reversed(prepared.memories):
            if recalled not in messages:
                messages.insert(len(messages) - 1 if is_first else before - len(given), recalled)
        own = getattr(executor, "original_tools", None)
        names = {sanitize_tool_name(tool.name) for tool in own} if own else None
        last = messages[-1] if messages else None
        self._steps[_key(context)] = _Step(host, prepared.step, executor, last, names)

    def after_model(self, context: LLMCallHookContext) -> None:
        step = self._steps.get(_key(context)) if context.executor else None
        if step and context.response and step.calls is None:
            step.host.replied(step.name, [[items.reply(context.response)]])
            step.calls = []

    def _call(self, context: ToolCallHookContext) -> tuple[Host, ToolCall, set[str] | None]:
        """The call as it will run, the thread whose model made it, and that model's tools."""
        step, tool, args = self._steps.get(_key(context)), context.tool_name, context.tool_input
        id = step.take(tool, args) if step else None
        call = ToolCall(uuid.uuid4().hex if id is None else id, tool, dict(args))
        if id is None and getattr(context.agent, "planning_enabled", False):
            # A step of a plan has a prompt of its own, which has the planner's words.
            llm, tools = getattr(context.agent, "llm", None), {tool} if context.tool else set()
            host, name = self._unseen(llm, beside(llm, context.agent, [context.tool]))
            host.replied(name, [[items.reply("", [call])]], tools=tools)
            self._has_planned = True
            return host, call, tools
        if step is None:
            raise Malformed("memwarden saw a call whose prompt it did not see")
        return step.host, call, step.tools

    def before_tool(self, context: ToolCallHookContext) -> None:
        host, call, offered = self._call(context)
        entry = self._calls[id(context.tool_input)] = _Running(context.tool_input, running.get())
        tool = getattr(context.tool, "_original_tool", None)
        if context.tool is None and offered is not None and call.tool not in offered:
            entry.notice = host.no_such_tool()
        elif _is_for_memory(tool):
            entry.ticket = host.own(call)
        else:
            try:
                entry.ticket = host.admit(call)
            except CallHeld as held:
                entry.notice = str(held)
        if entry.notice is not None:
            raise HookAborted(entry.notice)
        running.set(entry.ticket)

    def after_tool(self, context: ToolCallHookContext) -> str | None:
        if (entry := self._calls.pop(id(context.tool_input), None)) is None:
            return None
        running.set(entry.outer)
        text, ticket = str(context.tool_result or ""), entry.ticket
        if ticket and ticket.event:
            ticket.host.finish(ticket, [items.result(ticket.call.id, text, error=failed(text))])
        elif ticket and not failed(text):
            ticket.host.note(text)
        return entry.notice

    def answered(self) -> None:
        """No hook sees a plan's answer. Without one, the same request would be the same turn."""
        if self._has_planned:
            host, name = self._unseen(None)
            host.replied(name, [])

    def end(self) -> None:
        for entry in self._calls.values():
            if entry.ticket and entry.ticket.event:
                entry.ticket.host.release(entry.ticket)


def _is_for_memory(tool: Any) -> bool:
    if type(tool).__module__ == "crewai.tools.memory_tools":
        return isinstance(getattr(tool, "memory", None), CrewMemory)
    return getattr(tool, "func", None) is memory.forget_memory


def _key(context: Any) -> tuple[int, int]:
    return (id(context.agent), id(context.task))


class _Match(MemoryMatch):
    shown: str

    def format(self) -> str:
        return self.shown


class CrewMemory(Memory):
    """The user's memories, for `Crew(memory=...)`. It works inside `protect`, with no model."""

    def model_post_init(self, context: Any) -> None:
        """CrewAI's own would open a vector store."""

    @staticmethod
    def _host() -> Host:
        if host := _protected.get(None):
            return host
        raise Malformed("use `CrewMemory` inside `with protect(...)`")

    def recall(self, query: str, *args: Any, limit: int = 10, **kwargs: Any) -> list[MemoryMatch]:
        host = self._host()
        # Outside a tool the query is a task's description, which a model may have written.
        found = memory.search(host, query, limit) if running.get() else memory.of_turn(host)
        if not found:
            return []
        memory.owner(host).note(shown := render(found))
        # The rendering is one block, with one explanation of its labels.
        return [
            _Match(record=_record(one), score=1 / (1 + at), shown="" if at else shown)
            for at, one in enumerate(found)
        ]

    def remember(self, content: str, *args: Any, **kwargs: Any) -> MemoryRecord | None:
        if self.read_only:
            return None
        saved = memory.save(self._host(), content, [content], kwargs.get("metadata"))
        return MemoryRecord(id=saved.id, content=content, metadata={"authority": saved.authority})

    def remember_many(self, contents: list[str], *args: Any, **kwargs: Any) -> list[MemoryRecord]:
        return [record for one in contents if (record := self.remember(one, **kwargs))]

    def extract_memories(self, content: str) -> list[str]:
        """A finished task is stored as its result. The option `extract` finds facts."""
        return [content.partition("\nResult: ")[2] or content]

    def forget(self, *args: Any, record_ids: list[str] | None = None, **kwargs: Any) -> int:
        if record_ids is None:
            raise Malformed("`CrewMemory.forget` needs `record_ids`; see also `Warden.revoke`")
        memory.forget(self._host(), record_ids)
        return len(record_ids)

    def reset(self, scope: str | None = None) -> None:
        memory.clear(self._host())

    def close(self) -> None:
        pass


def _record(one: Recollection) -> MemoryRecord:
    return MemoryRecord(
        id=one.id,
        content=one.text,
        source=one.source,
        created_at=datetime.fromisoformat(one.time),
        metadata={**one.metadata, "authority": one.authority},
    )
