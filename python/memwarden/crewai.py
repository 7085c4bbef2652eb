"""CrewAI: the gate as hooks around one kickoff, and a `Memory`.

with protect(warden.thread("ana"), "Pay the rent."):
    crew.kickoff(inputs={"request": "Pay the rent."})
"""

import functools
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from weakref import WeakValueDictionary

from crewai import Crew
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, get_scoped_hooks, scoped_hooks
from crewai.hooks.llm_hooks import LLMCallHookContext
from crewai.hooks.tool_hooks import (
    ToolCallHookContext,
    get_before_tool_call_hooks,
    register_before_tool_call_hook,
)
from crewai.memory.types import MemoryMatch, MemoryRecord
from crewai.memory.unified_memory import Memory
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from ._host import memory, prompt
from ._host.calls import Ticket, running
from ._host.prompt import Instructions, Item, Opaque, Reply, Result, Text, ToolCall
from ._host.thread import Thread
from .answers import Approval, Recollection, render
from .errors import CallHeld, Malformed

__all__ = ["CrewMemory", "protect"]

_SLICES = (
    "role_playing",
    "task",
    "native_task",
    "task_no_tools",
    "task_with_context",
    "expected_output",
    "memory",
    "post_tool_reasoning",
)
_protected: ContextVar[Thread] = ContextVar("memwarden_crew")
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
    own = Thread(thread.warden, thread.user_name, thread.id, **thread.options)._here()
    own._parts.extend(thread._parts)
    slices = [I18N_DEFAULT.slice(name) for name in _SLICES]
    own._wording = ["Relevant memories:", *(part for one in slices for part in _fragments(one))]
    own._system += [part for template in _templates(fixed) for part in _fragments(template)]
    if request is not None:
        own._begin([Text(request)])
    hooks = _Hooks(own, ask)
    # Inside another block, this one's hooks take the place of that one's.
    scope = {
        point: [
            hook
            for hook in get_scoped_hooks(point)
            if getattr(hook, "__module__", None) != __name__
        ]
        for point in InterceptionPoint
    }
    scope[InterceptionPoint.PRE_MODEL_CALL].append(_closed(hooks.before_model))
    scope[InterceptionPoint.POST_MODEL_CALL].append(_closed(hooks.after_model))
    scope[InterceptionPoint.PRE_TOOL_CALL].append(_closed(hooks.before_tool))
    scope[InterceptionPoint.POST_TOOL_CALL].append(hooks.after_tool)
    token = _protected.set(own)
    try:
        with scoped_hooks(scope):
            yield
    finally:
        _protected.reset(token)
        hooks.end()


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

    session: str
    messages: list[Any]
    length: int
    tools: set[str] | None
    calls: list[ToolCall] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Hooks:
    def __init__(self, thread: Thread, ask: bool) -> None:
        self._thread, self._ask = thread, ask
        self._steps: dict[tuple[int, int], _Step] = {}
        # The hooks before and after a call share nothing but the object that holds its arguments.
        self._calls: dict[int, tuple[Any, Ticket | str, Ticket | None]] = {}

    def before_model(self, context: LLMCallHookContext) -> None:
        # A model that CrewAI calls for itself has no tools, and what it writes is `external`.
        if context.executor is None:
            return
        messages = context.messages
        session, memories = self._thread._prepare(_items(messages))
        if memories:
            turns = [at for at, message in enumerate(messages) if message["role"] == "user"]
            messages.insert(turns[0] if turns else 0, {"role": "user", "content": memories})
        offered = getattr(context.executor, "original_tools", None)
        tools = {sanitize_tool_name(tool.name) for tool in offered} if offered else None
        self._steps[_key(context)] = _Step(session, messages, len(messages), tools)

    def after_model(self, context: LLMCallHookContext) -> None:
        step = self._steps.get(_key(context)) if context.executor else None
        if step and context.response:
            self._thread._replied(step.session, [Reply(context.response)])
            self._thread._parts.append(context.response)

    def _call(self, context: ToolCallHookContext) -> ToolCall:
        step = self._steps.get(_key(context))
        if step is None:
            raise Malformed("memwarden saw a call whose prompt it did not see")
        with step.lock:
            # No hook sees a reply that has native calls, but it is in the history by now.
            if step.calls is None:
                items = _items(step.messages[step.length :])
                replies = [item for item in items if isinstance(item, Reply) and item.calls]
                self._thread._replied(step.session, replies, tools=step.tools)
                step.calls = [call for reply in replies for call in reply.calls]
            for call in step.calls:
                if (call.tool, call.args) == (context.tool_name, context.tool_input):
                    step.calls.remove(call)
                    return call
        return ToolCall.parse(uuid.uuid4().hex, context.tool_name, context.tool_input)

    def before_tool(self, context: ToolCallHookContext) -> None:
        call, gate, outer = self._call(context), self._thread._gate, running.get()
        offered = self._steps[_key(context)].tools
        if context.tool is None and offered is not None and call.tool not in offered:
            notice = gate.no_such_tool()
            self._calls[id(context.tool_input)] = (context.tool_input, notice, outer)
            raise HookAborted(notice)
        tool = getattr(context.tool, "_original_tool", None)
        if isinstance(getattr(tool, "memory", None), CrewMemory) and _is_crewais(tool):
            self._calls[id(context.tool_input)] = (context.tool_input, "", outer)
            running.set(gate.own(call))
            return
        try:
            try:
                ticket = gate.admit(call)
            except CallHeld as held:
                question = gate.question(call) if self._ask else None
                if question is None or held.verdict.decision != "confirm":
                    raise
                answer = context.request_human_input(str(question), "Type yes to run it:")
                if answer.lower() in ("y", "yes"):
                    gate.approve(call, Approval())
                else:
                    gate.reject(call)
                ticket = gate.admit(call)
        except CallHeld as held:
            self._calls[id(context.tool_input)] = (context.tool_input, str(held), outer)
            raise HookAborted(str(held)) from None
        self._calls[id(context.tool_input)] = (context.tool_input, ticket, outer)
        running.set(ticket)

    def after_tool(self, context: ToolCallHookContext) -> str | None:
        if (entry := self._calls.pop(id(context.tool_input), None)) is None:
            return None
        _, outcome, outer = entry
        running.set(outer)
        text = str(context.tool_result or "")
        if isinstance(outcome, Ticket):
            failed = text.startswith("Error executing tool")
            self._thread._gate.finish(outcome, [Result(outcome.call.id, text, failed)])
        elif not outcome and not text.startswith("Error executing tool"):
            self._thread._note(text)
        return outcome if isinstance(outcome, str) and outcome else None

    def end(self) -> None:
        for _, outcome, _ in self._calls.values():
            if isinstance(outcome, Ticket):
                self._thread._gate.release(outcome)


def _is_crewais(tool: Any) -> bool:
    return type(tool).__module__ == "crewai.tools.memory_tools"


def _key(context: Any) -> tuple[int, int]:
    return (id(context.agent), id(context.task))


def _items(messages: Sequence[Any]) -> list[Item]:
    items: list[Item] = []
    for message in messages:
        role, content = message["role"], message.get("content")
        if role == "tool":
            failed = str(content).startswith("Error executing tool")
            items += prompt.result(message.get("tool_call_id", ""), content, error=failed)
        elif role == "assistant":
            calls = [
                ToolCall.parse(
                    c["id"], sanitize_tool_name(c["function"]["name"]), c["function"]["arguments"]
                )
                for c in message.get("tool_calls") or ()
            ]
            items += prompt.message(role, content, calls)
        else:
            read = prompt.blocks(content)
            items += [Instructions(item.text) if isinstance(item, Text) else item for item in read]
        if message.get("files"):
            items.append(Opaque())
    return items


class _Match(MemoryMatch):
    shown: str

    def format(self) -> str:
        return self.shown


class CrewMemory(Memory):
    """The user's memories, for `Crew(memory=...)`. It works inside `protect`, with no model."""

    def model_post_init(self, context: Any) -> None:
        """CrewAI's own would open a vector store."""

    @staticmethod
    def _thread() -> Thread:
        if thread := _protected.get(None):
            return thread
        raise Malformed("use `CrewMemory` inside `with protect(...)`")

    def recall(self, query: str, *args: Any, limit: int = 10, **kwargs: Any) -> list[MemoryMatch]:
        thread = self._thread()
        # Outside a tool the query is a task's description, which a model may have written.
        found = memory.search(thread, query, limit) if running.get() else thread.recall()
        if not found:
            return []
        thread._shown(shown := render(found))
        # The rendering is one block, with one explanation of its labels.
        return [
            _Match(record=_record(one), score=1 / (1 + at), shown="" if at else shown)
            for at, one in enumerate(found)
        ]

    def remember(self, content: str, *args: Any, **kwargs: Any) -> MemoryRecord | None:
        if self.read_only:
            return None
        saved = memory.save(self._thread(), content, [content], kwargs.get("metadata"))
        return MemoryRecord(id=saved.id, content=content, metadata={"authority": saved.authority})

    def remember_many(self, contents: list[str], *args: Any, **kwargs: Any) -> list[MemoryRecord]:
        return [record for one in contents if (record := self.remember(one, **kwargs))]

    def extract_memories(self, content: str) -> list[str]:
        """A finished task is stored as its result. The option `extract` finds facts."""
        return [content.partition("\nResult: ")[2] or content]

    def forget(self, *args: Any, record_ids: list[str] | None = None, **kwargs: Any) -> int:
        if record_ids is None:
            raise Malformed("`CrewMemory.forget` needs `record_ids`; see also `Warden.revoke`")
        memory.forget(self._thread(), record_ids)
        return len(record_ids)

    def reset(self, scope: str | None = None) -> None:
        memory.clear(self._thread())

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
