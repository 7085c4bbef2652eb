"""Pydantic AI: the gate as a capability, with approval through deferred tools.

agent = Agent(model, tools=tools, capabilities=[Firewall(warden, user="ana")])

A deferred call's explanation is in `metadata[call_id]["memwarden"]`, beside its question's
`session`, `call`, `group`, `grants`, `senders` and `behind`. An approval's metadata may have any
keys of an `Approval`, and `override_args` approves only the edited call. To withdraw memories, call
`Warden.reject` before you resume. Any `ConversationStore` works.

- Gated: function tools, toolsets, external tools, output functions (a `TextOutput`'s argument is
  `text`), and `Choices` with actions (the argument is `choice`). Plain structured output is not.
- The floor is lowered by native search, fetch and code execution, and by the descriptions of any
  toolset but a `FunctionToolset`.
- Refused unless the policy makes the name low risk: `MCPServerTool` (by its `id`) and native tools
  that we do not know. A `NativeOutput` or `PromptedOutput` with a function beside other outputs is
  always refused, and so is a key that two of its `Choices` share.

A call that another capability defers from its `wrap_tool_execute` or `wrap_tool_validate` reaches
an inline `HandleDeferredToolCalls` handler before the gate.
"""

import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Unpack, get_args

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
)
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_ai.toolsets.function import FunctionToolsetTool

from . import _items as items
from . import _memory as memory
from . import _prompt_pydantic_ai as read
from ._answering import answer_in, offers
from ._gate import Host, Ticket, running
from ._items import ToolCall, parsed
from ._steps import Options
from ._thread import Thread
from ._waiting import off_loop
from .answers import Approval, Rejection
from .errors import CallHeld, Malformed
from .warden import Warden

__all__ = ["Firewall"]


@dataclass
class _Run:
    host: Host
    step: str | None = None
    """The prompt that waits for its reply."""
    foreign: list[ToolDefinition] = field(default_factory=list)
    """The tools on offer that a third party describes."""
    external: set[str] = field(default_factory=set)
    raw: dict[tuple[str, str], Any] = field(default_factory=dict)
    """By id and tool, the arguments that went into validation."""
    valid: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)
    """What validation made of them, before any capability edited that."""
    handed_on: set[str] = field(default_factory=set)
    """The calls of the latest reply that may leave the run."""


@dataclass
class _Execution:
    """A tool or an output function, from before the capabilities' hooks to after them."""

    call: ToolCall | None = None
    ticket: Ticket | None = None
    args: dict[str, Any] | None = None
    """The validated arguments that the ticket is for."""

    def start(self, ticket: Ticket) -> None:
        self.ticket = ticket
        running.set(ticket)


_execution: ContextVar[_Execution | None] = ContextVar("memwarden_execution", default=None)


@asynccontextmanager
async def _executing() -> AsyncIterator[_Execution]:
    execution = _Execution()
    own, caller = _execution.set(execution), running.set(running.get())
    try:
        yield execution
    except BaseException as error:
        if (ticket := execution.ticket) and ticket.event:
            await off_loop(ticket.host.release, ticket, error)
        raise
    finally:
        running.reset(caller)
        _execution.reset(own)


class Firewall(AbstractCapability[Any]):
    """Reports what the model reads and gates its calls.

    The thread is the run's `conversation_id`, and its user is the run's `user_id`, or else `user`.
    A held call is deferred for approval if `defer` is true; by default, if the agent's
    `output_type` has `DeferredToolRequests`. `memory_tools` adds our three memory tools.
    """

    def __init__(
        self,
        warden: Warden,
        *,
        user: str | None = None,
        defer: bool | None = None,
        memory_tools: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self.id = "memwarden"
        Thread(warden, "", **options)
        self._warden, self._user, self._options, self._defer = warden, user, options, defer
        self._toolset = FunctionToolset[Any](memory.TOOLS) if memory_tools else None
        self._state: _Run | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Inside even the other innermost ones, so that nothing edits a prompt or a call after us.
        return CapabilityOrdering(position="innermost", wrapped_by=(AbstractCapability,))

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Tools(toolset, self)

    async def for_run(self, ctx: RunContext[Any]) -> "Firewall":
        ticket = running.get()
        user = ticket.host.user if ticket else ctx.user_id or self._user
        if user is None:
            raise Malformed("memwarden needs the user: pass `user=`, or `user_id` to the run")
        own = object.__new__(type(self))
        own.__dict__.update(self.__dict__)
        thread = Thread(self._warden, user, ctx.conversation_id, **self._options)
        own._state = _Run(thread.host.here())
        return own

    @property
    def _run(self) -> _Run:
        if self._state is None:
            raise Malformed("memwarden's capability is used outside a run")
        return self._state

    # What the model reads and writes.

    async def before_run(self, ctx: RunContext[Any]) -> None:
        history, typed = list(ctx.messages), ctx.prompt
        # A chat front end puts the new message at the end of the history.
        if typed is None and history and isinstance(history[-1], parts.ModelRequest):
            said = [p for p in history[-1].parts if not isinstance(p, parts.SystemPromptPart)]
            fresh = history[-1].run_id is None
            if fresh and len(said) == 1 and isinstance(said[0], parts.UserPromptPart):
                history, typed = history[:-1], said[0].content
        if typed is not None:
            history.append(parts.ModelRequest([parts.UserPromptPart(typed)]))
            await off_loop(self._run.host.begin, history, read.message)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        run, messages = self._run, request_context.messages
        request = read.request(request_context, run.foreign)
        prepared = await off_loop(
            run.host.prepare,
            messages,
            read.message,
            parts.UserPromptPart,
            settings=request.settings,
            beside=request.beside,
        )
        run.step = prepared.step
        run.handed_on.clear()
        if not prepared.memories:
            return request_context
        return replace(request_context, messages=read.with_memories(messages, prepared.memories))

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: parts.ModelResponse,
    ) -> parts.ModelResponse:
        run = self._run
        step, run.step = run.step, None
        if step:
            tools = [tool.name for tool in request_context.model_request_parameters.function_tools]
            await off_loop(run.host.replied, step, [read.message(response)], tools=tools)
        return response

    # Validation fills in defaults and changes types. Only other changes make a call another call.

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: parts.ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        self._run.valid.pop((call.tool_call_id, call.tool_name), None)
        self._run.raw[call.tool_call_id, call.tool_name] = read.snapshot(args)
        return args

    async def on_tool_validate_error(
        self,
        ctx: RunContext[Any],
        *,
        call: parts.ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        error: Exception,
    ) -> Any:
        self._run.raw.pop((call.tool_call_id, call.tool_name), None)
        raise error

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: parts.ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        self._run.valid[call.tool_call_id, call.tool_name] = read.snapshot(args)
        return args

    def _as_run(self, ctx: RunContext[Any], call: ToolCall, args: dict[str, Any]) -> ToolCall:
        """The call that these validated arguments make, which is `call` unless they were edited."""
        key = call.id, call.tool
        edited = read.edited(self._run.raw.get(key), self._run.valid.get(key), args)
        if parsed(edited) == parsed(call.args):
            return call
        # Models reuse ids, and no reply has this call. A resumed run must find it again.
        reply = read.last_reply(ctx.messages)
        return ToolCall(f"{call.id}@{reply and reply.timestamp.timestamp()}", call.tool, edited)

    # Tools.

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: parts.ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        host, execution, given = self._run.host, _execution.get(), read.call(call)
        if execution is None:
            raise Malformed("a tool is about to run outside memwarden's capability")
        execution.args = read.snapshot(args)
        execution.call = final = self._as_run(ctx, given, execution.args)
        if self._toolset and tool_def.capability_id == self.id:
            execution.start(host.own(final))
        else:
            approval = await self._approval(ctx, given, final) if ctx.tool_call_approved else None
            execution.start(await off_loop(host.admit, final, approval))
        return args

    async def _approval(
        self, ctx: RunContext[Any], given: ToolCall, final: ToolCall
    ) -> Approval | None:
        """The person saw the call that they answered, and any question of ours about an edit."""
        host = self._run.host
        if final is not given and not await off_loop(host.asked, final):
            return None
        said = ctx.tool_call_metadata if isinstance(ctx.tool_call_metadata, dict) else {}
        approval = answer_in(Approval, said)
        host.check(replace(final, args=parsed(final.args)), approval)
        reply = read.last_reply(ctx.messages)
        for written in map(read.call, reply.tool_calls if reply else ()):
            if written.id == given.id and parsed(written.args) != parsed(final.args):
                await off_loop(host.answer, written, Rejection(approval.by))
        return approval

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: parts.ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: Any,
    ) -> Any:
        host = self._run.host
        try:
            async with _executing() as execution:
                try:
                    output = await handler(args)
                except CallDeferred:
                    # It goes on elsewhere, and a later prompt has its result.
                    if execution.ticket and execution.call == read.call(call):
                        self._run.handed_on.add(call.tool_call_id)
                        execution.ticket = None
                    await self._hand_on(call)
                    raise
        except CallHeld as held:
            asked = execution.call or read.call(call)
            if self._defers(ctx) and (question := await off_loop(host.question, asked)):
                raise ApprovalRequired({"memwarden": str(question), **offers(question)}) from None
            return str(held)
        if (ticket := execution.ticket) and ticket.event:
            await off_loop(host.finish, ticket, read.shown(ticket.call, output))
        return output

    def _defers(self, ctx: RunContext[Any]) -> bool:
        if self._defer is not None:
            return self._defer
        output: Any = ctx.agent.output_type if ctx.agent else None
        kinds = output if isinstance(output, Sequence) else (output, *get_args(output))
        return DeferredToolRequests in kinds

    # A validator or another capability can defer a call that has not come to the gate.

    async def _hand_on(self, call: parts.ToolCallPart) -> None:
        if call.tool_call_id not in self._run.handed_on:
            await off_loop(self._run.host.admit, read.call(call))
            self._run.handed_on.add(call.tool_call_id)

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: parts.ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: Any,
    ) -> Any:
        try:
            return await handler(args)
        except Exception as error:
            if isinstance(getattr(error, "deferral", None), CallDeferred):
                try:
                    await self._hand_on(call)
                except CallHeld as held:
                    raise ToolFailed(str(held)) from None
            raise

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        results = DeferredToolResults()
        for call in requests.calls:
            try:
                await self._hand_on(call)
            except CallHeld as held:
                results.calls[call.tool_call_id] = ToolFailed(str(held))
        return results if results.calls else None

    # Output functions.

    async def before_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        if read.runs_code(output_context, output) and (execution := _execution.get()):
            call = read.output_call(ctx, output_context, output)
            execution.start(await off_loop(self._run.host.admit, call))
        return output

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Any
    ) -> Any:
        if ctx.partial_output and read.runs_code(output_context, output):
            # A stream passes over a piece that raises this.
            raise ModelRetry("An output function runs only on the whole output.")
        try:
            async with _executing() as execution:
                result = await handler(output)
        except CallHeld as held:
            raise ModelRetry(str(held)) from None
        if ticket := execution.ticket:
            # What it returns goes to the program, and the model is not shown it.
            await off_loop(ticket.host.finish, ticket, [items.result(ticket.call.id, "")])
        return result


@dataclass
class _Tools(WrapperToolset[Any]):
    """The agent's tools, inside every other capability's wrapper."""

    firewall: Firewall

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools, run = dict(await super().get_tools(ctx)), self.firewall._run
        run.foreign = [tool.tool_def for tool in tools.values() if not _is_function(tool)]
        run.external = {name for name, tool in tools.items() if tool.tool_def.kind == "external"}
        # An external call passes no hook. As a function that defers, it comes to the gate first.
        for name in run.external:
            tools[name] = replace(
                tools[name], tool_def=replace(tools[name].tool_def, kind="function")
            )
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        run, execution, args = self.firewall._run, _execution.get(), read.snapshot(tool_args)

        async def call() -> Any:
            if name in run.external:
                raise CallDeferred
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)

        decided = execution.ticket.call if execution and execution.ticket else None
        if execution and decided and decided.tool == name:
            if execution.args == args:
                return await call()
            args = read.edited(decided.args, execution.args, args)
        # Another capability's wrapper has edited the call, or has made it up.
        other = ToolCall(uuid.uuid4().hex, name, args)
        try:
            return await run.host.arun(other, call, lambda output: read.shown(other, output))
        except CallHeld as held:
            return str(held)


def _is_function(tool: ToolsetTool[Any]) -> bool:
    """Whether its description is in the operator's code. Other toolsets fetch theirs."""
    while inner := getattr(tool, "source_tool", None):
        tool = inner
    return isinstance(tool, FunctionToolsetTool)
