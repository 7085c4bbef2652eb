"""Pydantic AI: the gate as a capability, with approval through deferred tools.

agent = Agent(model, tools=tools, capabilities=[Firewall(warden, user="ana")])
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack, get_args

from pydantic_ai import ApprovalRequired, DeferredToolRequests, RunContext
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import FunctionToolset

from ._host import memory, prompt
from ._host.calls import running
from ._host.prompt import Instructions, Item, Opaque, Reply, Result, Text, ToolCall
from ._host.thread import Options, Thread
from ._host.waiting import off_loop
from .answers import Approval
from .errors import CallHeld, Malformed
from .warden import Warden

__all__ = ["Firewall"]


class Firewall(AbstractCapability[Any]):
    """Reports what the model reads and gates its calls.

    The thread is the run's `conversation_id`, and its user is the run's `user_id`, or else `user`.
    A held call is deferred for approval if `defer` is true; by default, if the agent's
    `output_type` has `DeferredToolRequests`. `memory_tools` adds `save_memory` and `search_memory`.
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
        self._run: Thread | None = None
        self._session: str | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    async def for_run(self, ctx: RunContext[Any]) -> "Firewall":
        ticket = running.get()
        user = ticket.thread.user_name if ticket else ctx.user_id or self._user
        if user is None:
            raise Malformed("memwarden needs the user: pass `user=`, or `user_id` to the run")
        own = object.__new__(type(self))
        own.__dict__.update(self.__dict__)
        own._run = Thread(self._warden, user, ctx.conversation_id, **self._options)._here()
        return own

    @property
    def _thread(self) -> Thread:
        if self._run is None:
            raise Malformed("memwarden's capability is used outside a run")
        return self._run

    async def before_run(self, ctx: RunContext[Any]) -> None:
        history, typed = list(ctx.messages), ctx.prompt
        # A chat front end puts the new message at the end of the history.
        if typed is None and history and isinstance(history[-1], parts.ModelRequest):
            said = [p for p in history[-1].parts if not isinstance(p, parts.SystemPromptPart)]
            fresh = history[-1].run_id is None
            if fresh and len(said) == 1 and isinstance(said[0], parts.UserPromptPart):
                history, typed = history[:-1], said[0].content
        if typed is not None:
            await off_loop(self._thread._begin, _content(typed), _items(history))

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages = list(request_context.messages)
        instructions = request_context.model_request_parameters.instruction_parts or ()
        items = [*(Instructions(part.content) for part in instructions), *_items(messages)]
        if (request_context.model_settings or {}).keys() & _HELD_BY_PROVIDER:
            items.append(Opaque("prompt:held-by-provider"))
        self._session, memories = await off_loop(self._thread._prepare, items)
        for at, message in reversed(list(enumerate(messages))) if memories else ():
            kinds = [type(part) for part in message.parts]
            if isinstance(message, parts.ModelRequest) and parts.UserPromptPart in kinds:
                added = list(message.parts)
                added.insert(kinds.index(parts.UserPromptPart), parts.UserPromptPart(memories))
                messages[at] = replace(message, parts=added)
                return replace(request_context, messages=messages)
        return request_context

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: parts.ModelResponse,
    ) -> parts.ModelResponse:
        if self._session:
            tools = {tool.name for tool in request_context.model_request_parameters.function_tools}
            await off_loop(self._thread._replied, self._session, _items([response]), tools=tools)
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: parts.ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: Any,
    ) -> Any:
        thread, asked = self._thread, _call(call)
        if self._toolset and tool_def.capability_id == self.id:
            async with memory.aserving(thread, asked):
                return await handler(args)
        approval = None
        if ctx.tool_call_approved:
            said = ctx.tool_call_metadata if isinstance(ctx.tool_call_metadata, dict) else {}
            approval = Approval(by=said.get("by"), always=said.get("always"))
            thread._gate.check(asked, approval)
            replies = [item for item in _items(ctx.messages) if isinstance(item, Reply)]
            for written in replies[-1].calls if replies else ():
                if written.id == asked.id and written != asked:
                    await off_loop(thread._gate.reject, written, approval.by)

        def shown(output: Any) -> list[Item]:
            value = output.return_value if isinstance(output, parts.ToolReturn) else output
            return _returned(parts.ToolReturnPart(call.tool_name, value, call.tool_call_id))

        try:
            return await thread._gate.arun(asked, lambda: handler(args), shown, approval)
        except CallHeld as held:
            if self._defers(ctx) and (question := await off_loop(thread._gate.question, asked)):
                raise ApprovalRequired(metadata={"memwarden": str(question)}) from None
            return str(held)

    def _defers(self, ctx: RunContext[Any]) -> bool:
        if self._defer is not None:
            return self._defer
        output: Any = ctx.agent.output_type if ctx.agent else None
        kinds = output if isinstance(output, Sequence) else (output, *get_args(output))
        return DeferredToolRequests in kinds


_HELD_BY_PROVIDER = {"openai_previous_response_id", "openai_conversation_id"}


def _call(call: parts.ToolCallPart) -> ToolCall:
    return ToolCall.parse(call.tool_call_id, call.tool_name, call.args or {})


def _content(content: Any) -> list[Item]:
    items: list[Item] = []
    for one in [content] if isinstance(content, str) else content:
        if isinstance(one, str | parts.TextContent):
            items.append(Text(one if isinstance(one, str) else one.content))
        elif not isinstance(one, parts.CachePoint):
            items.append(Opaque())
    return items


def _returned(part: parts.ToolReturnPart) -> list[Item]:
    text = part.model_response_str(wrap_if_error=False)
    result = Result(part.tool_call_id, text, part.outcome != "success", part.outcome == "denied")
    return [result, Opaque()] if part.files else [result]


def _items(messages: Sequence[parts.ModelMessage]) -> list[Item]:
    items: list[Item] = []
    for message in messages:
        texts: list[Item] = []
        calls = []
        for part in message.parts:
            match part:
                case parts.SystemPromptPart():
                    items.append(Instructions(part.content))
                case parts.UserPromptPart():
                    items += _content(part.content)
                case parts.ToolReturnPart():
                    items += _returned(part)
                case parts.TextPart():
                    texts.append(Text(part.content))
                case parts.ToolCallPart():
                    calls.append(_call(part))
                case parts.ThinkingPart() | parts.InstructionBaselinePart():
                    pass
                case _:
                    items.append(Opaque(f"prompt:{part.part_kind}"))
        if isinstance(message, parts.ModelResponse):
            items.append(Reply(prompt.text_of(texts), tuple(calls)))
    return items
