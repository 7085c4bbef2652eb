"""The OpenAI Agents SDK: the gate as a tool guardrail, with approval through its interruptions.

result = await GuardedRunner(warden.thread("ana", "chat-7")).run(agent, "Pay the rent.")
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    CodeInterpreterTool,
    FileSearchTool,
    FunctionTool,
    Handoff,
    ImageGenerationTool,
    ModelResponse,
    RunContextWrapper,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolSearchTool,
    WebSearchTool,
    function_tool,
)
from agents.items import ItemHelpers

from ._host import memory, prompt
from ._host.calls import Ticket, running
from ._host.prompt import Item, Opaque, Result, ToolCall
from ._host.thread import Thread
from ._host.waiting import off_loop
from .answers import Approval
from .errors import CallHeld, Malformed

__all__ = ["GuardedRunner", "memory_tools", "protect"]

# These run at the provider and act on nothing of the user's. What they return is `external`.
_HOSTED_READS = (
    WebSearchTool,
    FileSearchTool,
    CodeInterpreterTool,
    ImageGenerationTool,
    ToolSearchTool,
)


@dataclass
class _Run:
    thread: Thread
    interrupts: bool
    hidden_history: bool
    sessions: dict[int, str] = field(default_factory=dict)
    """For each run context, the session that read its latest prompt."""
    unseen: set[str] = field(default_factory=set)
    """Calls written in this run, which no person can have answered yet."""
    tools: dict[int, set[str]] = field(default_factory=dict)
    """For each agent, the names of the function tools that it has been offered."""
    tickets: list[Ticket] = field(default_factory=list)

    def end(self) -> None:
        for ticket in self.tickets:
            ticket.thread._gate.release(ticket)


_run: ContextVar[_Run] = ContextVar("memwarden_run")


def _current() -> _Run:
    if run := _run.get(None):
        return run
    raise Malformed("this agent is protected by memwarden: run it with `GuardedRunner`")


def memory_tools() -> list[Tool]:
    """`save_memory` and `search_memory`, for an agent that a `GuardedRunner` runs."""
    tools = [function_tool(function) for function in memory.TOOLS]
    for tool in tools:
        tool.__dict__["_memwarden_own"] = True
    return list(tools)


class GuardedRunner:
    """Runs agents as `Runner` does, in one thread. It takes `Runner`'s arguments.

    A held call interrupts the run, unless `interrupt` is false or the thread has `approve`.
    """

    def __init__(self, thread: Thread, *, interrupt: bool = True) -> None:
        self._thread = thread
        self._interrupts = interrupt and "approve" not in thread.options

    def _start(self, agent: Agent[Any], input: Any, kwargs: Mapping[str, Any]) -> _Run:
        protect(agent)
        thread = self._thread._here()
        hidden = ("previous_response_id", "conversation_id", "auto_previous_response_id")
        # With these the provider holds the history, and the hooks see only what is new.
        hidden_history = any(kwargs.get(key) or getattr(input, f"_{key}", None) for key in hidden)
        if isinstance(input, str):
            thread._begin([prompt.Text(input)])
        elif not isinstance(input, RunState) and input and input[-1].get("role") == "user":
            thread._begin(_items(input[-1:]), _items(input[:-1]))
        return _Run(self._thread, self._interrupts, hidden_history)

    async def run(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResult:
        run = await off_loop(self._start, starting_agent, input, kwargs)
        try:
            with _running(run):
                return await Runner.run(starting_agent, input, **kwargs)
        finally:
            run.end()

    def run_sync(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResult:
        run = self._start(starting_agent, input, kwargs)
        try:
            with _running(run):
                return Runner.run_sync(starting_agent, input, **kwargs)
        finally:
            run.end()

    async def run_streamed(
        self, starting_agent: Agent[Any], input: Any, **kwargs: Any
    ) -> RunResultStreaming:
        """Unlike `Runner.run_streamed` it is awaited, as it first reports the user's message."""
        run = await off_loop(self._start, starting_agent, input, kwargs)
        with _running(run):
            result = Runner.run_streamed(starting_agent, input, **kwargs)
        if result.run_loop_task:
            result.run_loop_task.add_done_callback(lambda _: run.end())
        return result


@contextmanager
def _running(run: _Run) -> Iterator[None]:
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


def protect(agent: Agent[Any]) -> Agent[Any]:
    """Adds the hooks to `agent` itself, and to those that it hands off to or has as tools.

    `GuardedRunner` does this. Call it for an agent that one of your own tools runs. From then on
    the agent refuses to run unguarded.
    """
    if "get_all_tools" in agent.__dict__ and isinstance(agent.hooks, _Hooks):
        return agent
    for tool in agent.tools:
        _check(tool)
    if not isinstance(agent.hooks, _Hooks):
        agent.hooks = _Hooks(agent.hooks)

    async def get_all_tools(run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = [_gated(tool) for tool in await type(agent).get_all_tools(agent, run_context)]
        if run := _run.get(None):
            names = run.tools.setdefault(id(agent), set())
            names.update(tool.qualified_name for tool in tools if isinstance(tool, FunctionTool))
        return tools

    agent.__dict__["get_all_tools"] = get_all_tools
    others = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
    for handoff in agent.handoffs:
        reference = getattr(handoff, "_agent_ref", None)
        others.append(reference() if reference else handoff)
    for other in others:
        if isinstance(other, Agent):
            protect(other)
    return agent


def _check(tool: Tool) -> None:
    if not isinstance(tool, (FunctionTool, *_HOSTED_READS)):
        kind = type(tool).__name__
        raise Malformed(f"memwarden cannot gate a {kind}; give the agent a function tool instead")


def _gated(tool: Tool) -> Tool:
    _check(tool)
    if not isinstance(tool, FunctionTool):
        return tool
    original, gated = tool, copy.copy(tool)
    invoke, own = gated.on_invoke_tool, "_memwarden_own" in tool.__dict__

    def call_of(data: ToolInputGuardrailData) -> ToolCall:
        context = data.context
        return ToolCall.parse(context.tool_call_id, original.qualified_name, context.tool_arguments)

    async def needs_approval(context: Any, args: dict[str, Any], call_id: str) -> bool:
        run, call = _current(), ToolCall(call_id, original.qualified_name, args)
        asks = original.needs_approval
        if not isinstance(asks, bool):
            asks = bool(await asks(context, args, call_id))
        if not asks and run.interrupts:
            asks = await off_loop(run.thread._here()._gate.is_asked, call)
        if asks:
            run.unseen.discard(call.digest)
        return asks

    async def before(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        run, call = _current(), call_of(data)
        gate = run.thread._here()._gate
        if own:
            running.set(await off_loop(gate.own, call))
            return ToolGuardrailFunctionOutput.allow()
        # "Always approve" answers for calls that nobody has seen. That is no answer to our
        # question.
        status = data.context.is_tool_approved(call.tool, call.id)
        approval = Approval() if status and call.digest not in run.unseen else None
        try:
            ticket = await off_loop(gate.admit, call, approval)
        except CallHeld as held:
            return ToolGuardrailFunctionOutput.reject_content(str(held))
        run.tickets.append(ticket)
        # Each call has a task of its own, in which the SDK goes on to run the tool.
        running.set(ticket)
        return ToolGuardrailFunctionOutput.allow()

    async def after(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        run, call = _current(), call_of(data)
        ticket = next((ticket for ticket in run.tickets if ticket.call == call), None)
        if ticket and data.context.tool_call:
            run.tickets.remove(ticket)
            schema = original.output_json_schema if not isinstance(data.output, str) else None
            shown = ItemHelpers.tool_call_output_item(
                data.context.tool_call, data.output, output_json_schema=schema
            )
            await off_loop(ticket.thread._gate.finish, ticket, _items([shown]))
        return ToolGuardrailFunctionOutput.allow()

    async def plainly(context: Any, arguments: str) -> Any:
        return await invoke(context, arguments)

    if not callable(original.needs_approval) and hasattr(invoke, "prepare_arguments"):
        # Given a callable, the SDK asks a person whenever validation changes the arguments, even
        # 900 into 900.0. It looks no further than a plain function.
        gated.on_invoke_tool = plainly
    if not own:
        gated.needs_approval = needs_approval
    gated.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), ToolInputGuardrail(before)]
    gated.tool_output_guardrails = [
        ToolOutputGuardrail(after),
        *(tool.tool_output_guardrails or ()),
    ]
    return gated


class _Hooks(AgentHooks[Any]):
    """Reports each prompt and reply, and passes every event on to the agent's own hooks."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner or AgentHooks()
        for name in ("on_start", "on_end", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self._inner, name))

    async def on_handoff(self, context: Any, agent: Any, source: Any) -> None:
        protect(agent)
        await self._inner.on_handoff(context, agent=agent, source=source)

    async def on_llm_start(
        self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        run = _current()
        if "get_all_tools" not in agent.__dict__:
            raise Malformed("this agent is a clone of a protected one: pass it to `protect` too")
        await self._inner.on_llm_start(context, agent, system_prompt, input_items)
        items = [*prompt.message("system", system_prompt), *_items(input_items, context)]
        if run.hidden_history or agent.prompt:
            items.append(Opaque("prompt:held-by-provider"))
        session, memories = await off_loop(run.thread._here()._prepare, items)
        run.sessions[id(context)] = session
        turns = [at for at, item in enumerate(input_items) if item.get("role") == "user"]
        if memories and turns:
            input_items.insert(turns[-1], {"role": "user", "content": memories})

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        run = _current()
        thread, items = run.thread._here(), _items(response.to_input_items())
        calls = prompt.calls_of(items)
        run.unseen.update(call.digest for call in calls)
        handoffs = {
            h.tool_name if isinstance(h, Handoff) else Handoff.default_tool_name(h)
            for h in agent.handoffs
        }
        skip = {call.id for call in calls if call.tool in handoffs}
        session = run.sessions.get(id(context))
        if session is None:
            raise Malformed("memwarden saw a reply whose prompt it did not see")
        await off_loop(thread._replied, session, items, skip, run.tools.get(id(agent)))
        await self._inner.on_llm_end(context, agent, response)


def _items(inputs: Sequence[Any], context: RunContextWrapper[Any] | None = None) -> list[Item]:
    items = [item for one in inputs for item in prompt.response_item(one)]
    tools: dict[str, str] = {}
    for at, item in enumerate(items):
        tools |= {call.id: call.tool for call in prompt.calls_of([item])}
        if context and isinstance(item, Result):
            denied = context.is_tool_approved(tools.get(item.call, ""), item.call) is False
            items[at] = replace(item, denied=denied)
    return items
