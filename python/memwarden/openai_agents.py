"""The OpenAI Agents SDK: the gate as a tool guardrail, with approval through its interruptions.

result = await GuardedRunner(warden.thread("ana", "chat-7")).run(agent, "Pay the rent.")

A held call is one of `result.interruptions`. Answer with `state.approve` or `state.reject`, and
pass the state to `run`. `always_approve` does not cover later held calls. Any `Session` works, if
you use one thread id with it. In a tool of your own, run an agent with a `GuardedRunner` too.

- Gated: function tools, MCP servers' tools, a sandbox's `exec_command`, custom tools (with their
  text as the argument `input`), and handoffs that run your code (one with `on_handoff`, or built by
  hand), which need an entry in the policy and raise `CallHeld` if held.
- The floor is lowered by hosted search, image generation, a code interpreter with no network, a
  `SandboxAgent`'s prompt, and whatever an input filter or a hook adds to the prompt.
- Refused unless the policy makes the name low risk: shell, computer and patch tools, hosted MCP (by
  its `server_label`), a code interpreter that may have a network, and `sandbox_memory`.
"""

import copy
import functools
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    CustomTool,
    FunctionTool,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    function_tool,
)
from agents.items import ItemHelpers

from . import _items as items
from . import _memory as memory
from . import _prompt_openai_agents as read
from ._gate import Host, Ticket, running
from ._items import Message, ToolCall, parsed
from ._native import History
from ._request import Request
from ._steps import Prepared
from ._thread import Thread
from ._waiting import off_loop
from .answers import Approval, Question, Rejection
from .errors import CallHeld, Malformed, NotFound

__all__ = ["GuardedRunner", "memory_tools", "protect"]

_Name = tuple[str, str, str]


def _name(host: Host, call: ToolCall) -> _Name:
    """The SDK refuses an id that comes twice in one run, but a sub-agent's run is another."""
    return str(host.caller), call.id, call.tool


@dataclass
class _Step:
    """One request to the model, from the listing of its tools to the reply."""

    context: RunContextWrapper[Any]
    agent: Agent[Any]
    """The one that runs, which for a `SandboxAgent` is a copy."""
    tools: list[Tool]
    request: Request = field(default_factory=Request)
    prepared: Prepared | None = None
    sent: list[Any] = field(default_factory=list)
    """The list that the SDK gives the model."""
    reported: History | None = None
    """That list as we read it, if a run's own hooks may edit it."""


@dataclass
class _Run:
    host: Host
    interrupts: bool
    steps: dict[int, _Step] = field(default_factory=dict)
    """By run context."""
    unseen: set[_Name] = field(default_factory=set)
    """Calls written in this run, which no person can have answered yet."""
    tickets: dict[_Name, Ticket] = field(default_factory=dict)

    def end(self) -> None:
        for ticket in self.tickets.values():
            ticket.host.release(ticket)

    async def is_asked(self, call: ToolCall, by_tool: bool) -> bool:
        """Whether the run is to stop for a person, which the tool may want by itself."""
        host = self.host.here()
        asks = by_tool or (self.interrupts and bool(await off_loop(host.asked, call)))
        if asks:
            self.unseen.discard(_name(host, call))
        return asks

    async def admit(self, host: Host, call: ToolCall, approved: bool | None) -> Ticket:
        # "Always approve" answers for calls that nobody has seen. That is no answer to us.
        approval = Approval() if approved and _name(host, call) not in self.unseen else None
        ticket = self.tickets[_name(host, call)] = await off_loop(host.admit, call, approval)
        return ticket

    async def finish(self, ticket: Ticket, shown: Message) -> None:
        if self.tickets.pop(_name(ticket.host, ticket.call), None):
            await off_loop(ticket.host.finish, ticket, shown)


_run: ContextVar[_Run] = ContextVar("memwarden_run")
_options: ContextVar[Mapping[str, Any] | None] = ContextVar("memwarden_options", default=None)
"""The arguments of the `Runner` that runs here. `None`: a tool has started it out of our sight."""


def _current() -> _Run:
    if run := _run.get(None):
        return run
    raise Malformed("this agent is protected by memwarden: run it with `GuardedRunner`")


def memory_tools() -> list[Tool]:
    """Tools that save, search and forget memories, for an agent that a `GuardedRunner` runs."""
    tools = [function_tool(function) for function in memory.TOOLS]
    for tool in tools:
        tool.__dict__["_memwarden_own"] = True
    return list(tools)


class GuardedRunner:
    """Runs agents as `Runner` does, in one thread. It takes `Runner`'s arguments.

    A held call interrupts the run, unless `interrupt` is false or the thread has `approve`.
    """

    def __init__(self, thread: Thread, *, interrupt: bool = True) -> None:
        self._host = thread.host
        self._interrupts = interrupt and "approve" not in thread.options

    def question(self, interruption: ToolApprovalItem) -> Question | None:
        """Our open question about an interruption. It has none if only its tool asks."""
        call = read.call(read.item(interruption.raw_item))
        if question := self._host.question(call):
            return question
        # A sub-agent's call is in a session of its own, below this thread's.
        asked = [
            {"session": one.id, "call": event.id}
            for one in self._host.warden.outline(self._host.session)
            for event in one.events
            if event.state == "asked"
        ]
        written = call.tool, parsed(call.args)
        alike = [one for one in self._host.still_open(asked) if (one.tool, one.args) == written]
        return alike[0] if len(alike) == 1 else None

    def answer(
        self,
        state: RunState[Any, Any],
        interruption: ToolApprovalItem,
        answer: Approval | Rejection,
    ) -> None:
        """`state.approve` or `state.reject`, for an answer that says more than yes or no."""
        if question := self.question(interruption):
            self._host.record({"session": question.session, "call": question.call}, answer)
        elif answer not in (Approval(answer.by), Rejection(answer.by)):
            raise NotFound("the interruption has no open question: answer with a plain yes or no")
        if isinstance(answer, Approval):
            state.approve(interruption)
        else:
            state.reject(interruption)

    def _start(self, agent: Agent[Any], input: Any) -> _Run:
        protect(agent)
        if isinstance(input, RunState):
            # It may have stopped at the far end of a handoff that names no agent.
            protect(input._current_agent or agent)
        elif isinstance(input, str):
            self._host.here().begin([[items.text(input)]])
        elif input and read.item(input[-1]).get("role") == "user":
            self._host.here().begin(input, read.item)
        return _Run(self._host, self._interrupts)

    async def run(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResult:
        run = await off_loop(self._start, starting_agent, input)
        try:
            with _running(run, input, kwargs):
                return await Runner.run(starting_agent, input, **kwargs)
        finally:
            run.end()

    def run_sync(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResult:
        run = self._start(starting_agent, input)
        try:
            with _running(run, input, kwargs):
                return Runner.run_sync(starting_agent, input, **kwargs)
        finally:
            run.end()

    async def run_streamed(
        self, starting_agent: Agent[Any], input: Any, **kwargs: Any
    ) -> RunResultStreaming:
        """Unlike `Runner.run_streamed` it is awaited, as it first reports the user's message."""
        run = await off_loop(self._start, starting_agent, input)
        with _running(run, input, kwargs):
            result = Runner.run_streamed(starting_agent, input, **kwargs)
        if result.run_loop_task:
            result.run_loop_task.add_done_callback(lambda _: run.end())
        return result


@contextmanager
def _running(run: _Run, input: Any, kwargs: Mapping[str, Any]) -> Iterator[None]:
    kept = {key: kwargs.get(key) or getattr(input, f"_{key}", None) for key in read.KEPT}
    outer, options = _run.set(run), _options.set({**kwargs, **kept})
    try:
        yield
    finally:
        _options.reset(options)
        _run.reset(outer)


def protect(agent: Agent[Any]) -> Agent[Any]:
    """Adds the hooks to `agent` itself, and to its clones, its handoffs and its agent tools.

    `GuardedRunner` does this. Call it for an agent that one of your own tools runs. From then on
    the agent refuses to run unguarded.
    """
    if not isinstance(agent.hooks, _Hooks):
        agent.hooks = _Hooks(agent.hooks)
    # A shallow copy has the methods that are bound to its original.
    bound = agent.__dict__.get("get_all_tools")
    if isinstance(bound, functools.partial) and id(bound.args[0]) == id(agent):
        return agent
    agent.__dict__["get_all_tools"] = functools.partial(_all_tools, agent)
    agent.__dict__["clone"] = functools.partial(_clone, agent)
    others = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
    for handoff in agent.handoffs:
        reference = getattr(handoff, "_agent_ref", None)
        others.append(reference() if reference else handoff)
    for other in others:
        if isinstance(other, Agent):
            protect(other)
    return agent


def _clone(agent: Agent[Any], **kwargs: Any) -> Agent[Any]:
    return protect(type(agent).clone(agent, **kwargs))


async def _all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
    tools = [_gated(tool) for tool in await type(agent).get_all_tools(agent, run_context)]
    if run := _run.get(None):
        run.steps[id(run_context)] = _Step(run_context, agent, tools)
    return tools


def _gated(tool: Tool) -> Tool:
    """Any other kind of tool passes no hook, and `prepare` is told so."""
    if isinstance(tool, FunctionTool):
        return _gated_function(tool)
    return _gated_custom(tool) if isinstance(tool, CustomTool) else tool


async def _wants_approval(setting: Any, *args: Any) -> bool:
    asks = setting(*args) if callable(setting) else setting
    return bool(await asks if inspect.isawaitable(asks) else asks)


def _gated_function(tool: FunctionTool) -> FunctionTool:
    name, gated, own = tool.qualified_name, copy.copy(tool), "_memwarden_own" in tool.__dict__
    if isinstance(inner := getattr(tool, "_agent_instance", None), Agent):
        protect(inner)
    # Each call has a task of its own, in which the SDK goes on from the guardrail to the tool.
    entered: ContextVar[Ticket | None] = ContextVar("memwarden_entered", default=None)

    async def needs_approval(context: Any, args: dict[str, Any], call_id: str) -> bool:
        by_tool = await _wants_approval(tool.needs_approval, context, args, call_id)
        return await _current().is_asked(ToolCall(call_id, name, args), by_tool)

    async def enter(host: Host, context: Any, call: ToolCall, approved: bool | None) -> None:
        ticket = host.own(call) if own else await _current().admit(host, call, approved)
        entered.set(ticket)
        running.set(ticket)
        _options.set(read.options_of(tool, context))

    async def before(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        call = ToolCall(context.tool_call_id, name, context.tool_arguments)
        try:
            await enter(
                _current().host.here(), context, call, context.is_tool_approved(name, call.id)
            )
        except CallHeld as held:
            return ToolGuardrailFunctionOutput.reject_content(str(held))
        return ToolGuardrailFunctionOutput.allow()

    def checked(invoke: Callable[..., Any]) -> Callable[..., Any]:
        async def run(context: Any, arguments: str) -> Any:
            call, ticket = ToolCall(context.tool_call_id, name, arguments), entered.get()
            # A hook has edited the arguments, or an agent tool resumes, which skips guardrails.
            if ticket is None or ticket.call != call:
                host = ticket.host if ticket else _current().host.here()
                if stale := _current().tickets.pop(_name(host, call), None):
                    await off_loop(host.release, stale)
                try:
                    await enter(host, context, call, None)
                except CallHeld as held:
                    return str(held)
            return await invoke(context, arguments)

        return run

    async def after(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        if (ticket := entered.get()) and data.context.tool_call:
            schema = tool.output_json_schema if not isinstance(data.output, str) else None
            shown = ItemHelpers.tool_call_output_item(
                data.context.tool_call, data.output, output_json_schema=schema
            )
            await _current().finish(ticket, shown)
        return ToolGuardrailFunctionOutput.allow()

    invoker: Any = gated.on_invoke_tool
    if callable(tool.needs_approval) and hasattr(invoker, "prepare_arguments"):
        # With a callable, the SDK asks a person whenever validation changes the arguments, even 900
        # into 900.0. That needs its own invoker, which we keep only for a callable of the tool's.
        body, invoker = invoker._invoke_tool_impl, copy.copy(invoker)
        invoker._invoke_tool_impl = functools.wraps(body)(checked(body))
        gated.on_invoke_tool = invoker
    else:
        gated.on_invoke_tool = checked(invoker)
    if not own:
        gated.needs_approval = needs_approval
    gated.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), ToolInputGuardrail(before)]
    gated.tool_output_guardrails = [
        ToolOutputGuardrail(after),
        *(tool.tool_output_guardrails or ()),
    ]
    return gated


def _gated_custom(tool: CustomTool) -> CustomTool:
    """Such as a sandbox's `apply_patch`. Its text is the argument `input`."""
    gated = copy.copy(tool)

    async def needs_approval(context: Any, input: str, call_id: str) -> bool:
        by_tool = await _wants_approval(tool.runtime_needs_approval(), context, input, call_id)
        return await _current().is_asked(ToolCall(call_id, tool.name, {"input": input}), by_tool)

    async def invoke(context: Any, input: str) -> Any:
        run, call = _current(), ToolCall(context.tool_call_id, tool.name, {"input": input})
        # The tool's own `on_approval` is a program's answer, and to the tool's own question.
        approved = not tool.runtime_on_approval() and context.is_tool_approved(tool.name, call.id)
        try:
            ticket = await run.admit(run.host.here(), call, approved)
        except CallHeld as held:
            return str(held)
        caller, options = running.set(ticket), _options.set(None)
        try:
            output = tool.on_invoke_tool(context, input)
            output = await output if inspect.isawaitable(output) else output
        finally:
            _options.reset(options)
            running.reset(caller)
        await run.finish(ticket, [items.result(call.id, str(output))])
        return output

    gated.on_invoke_tool = invoke
    gated.__dict__["runtime_needs_approval"] = lambda: needs_approval
    return gated


class _Hooks(AgentHooks[Any]):
    """Reports each prompt and reply, and passes every event on to the agent's own hooks."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner or AgentHooks()
        for name in ("on_end", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self._inner, name))

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._inner.on_start(context, agent)
        protect(agent)

    async def on_handoff(self, context: Any, agent: Any, source: Any) -> None:
        await self._inner.on_handoff(context, agent=agent, source=source)
        protect(agent)

    async def on_llm_start(
        self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        run, options = _current(), _options.get()
        host, step = run.host.here(), run.steps.get(id(context))
        if step is None or step.prepared:
            raise Malformed(f"memwarden has not seen the tools of {agent.name!r}: `protect` it")
        await self._inner.on_llm_start(context, agent, system_prompt, input_items)
        messages, step.sent = list(input_items), input_items
        if options is None or options.get("hooks"):
            step.reported = History()
            step.reported.extend(messages)
        for call in read.rejected(messages, context):
            await off_loop(host.answer, call, Rejection())
        step.request = read.request(step.agent, step.tools, system_prompt, options)
        step.prepared = await _prepare(host, messages, step.request)
        for before, recalled in reversed(step.prepared.memories):
            # With only results to send, the provider already has this turn's memories.
            if before < len(messages):
                input_items.insert(before, dict(recalled))

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        run = _current()
        host, step = run.host.here(), run.steps.pop(id(context), None)
        if step is None or step.prepared is None:
            raise Malformed("memwarden saw a reply whose prompt it did not see")
        prepared = step.prepared
        # A run's hooks work beside ours, so only now is it certain what the model was sent.
        if step.reported is not None:
            added = [recalled for _, recalled in prepared.memories]
            sent = [one for one in step.sent if one not in added] if added else step.sent
            if len(sent) != len(step.reported) or not step.reported.starts(sent):
                prepared = await _prepare(host, sent, step.request)
        gated = [read.name(t) for t in step.tools if isinstance(t, FunctionTool | CustomTool)]
        handoffs = {
            one.tool_name: one
            for one in agent.handoffs
            if isinstance(one, Handoff) and _runs_code(one)
        }
        reply, tools = response.to_input_items(), [*gated, *handoffs]
        rulings = await off_loop(host.replied, prepared.step, reply, tools=tools)
        run.unseen.update(_name(host, ruling.call) for ruling in rulings)
        for call, _ in rulings:
            if handoff := handoffs.get(call.tool):
                shown = items.result(call.id, json.dumps({"assistant": handoff.agent_name}))
                await run.finish(await run.admit(host, call, None), [shown])
        await self._inner.on_llm_end(context, agent, response)


def _runs_code(handoff: Handoff[Any, Any]) -> bool:
    """Whether it may do more than name the next agent. `handoff()` keeps that only in a closure."""
    match handoff.on_invoke_handoff:
        case functools.partial(args=[invoke]) if inspect.isfunction(invoke):
            return inspect.getclosurevars(invoke).nonlocals.get("on_handoff", True) is not None
    return True


async def _prepare(host: Host, messages: Sequence[Any], request: Request) -> Prepared:
    settings, beside = request.settings, request.beside
    return await off_loop(
        host.prepare, messages, read.item, read.recalled, settings=settings, beside=beside
    )
