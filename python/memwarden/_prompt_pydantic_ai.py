"""Pydantic AI's messages, requests and calls, in the forms that the host layer takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import messages as parts
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.native_tools import MCPServerTool
from pydantic_ai.output import OutputContext, _ChoicesActions
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from . import _items as items
from ._items import Item, Message, ToolCall, parsed
from ._request import Request
from .errors import Malformed

# A provider's setting is named for the provider and then, but for these, for the request's field.
_FIELDS = {
    "extra_body": "extra_body",
    "bedrock_additional_model_requests_fields": "extra_body",
    "bedrock_prompt_variables": "prompt",
    "openrouter_preset": "prompt",
    "openai_native_tools": "tools",
    "google_interactions_native_tools": "tools",
}


def call(part: parts.ToolCallPart) -> ToolCall:
    return ToolCall(part.tool_call_id, part.tool_name, part.args or {})


def message(message: parts.ModelMessage) -> Message:
    read: list[Item] = []
    texts, calls = [], []
    for part in message.parts:
        match part:
            case parts.SystemPromptPart():
                read.append(items.instructions(part.content))
            case parts.UserPromptPart():
                read += _content(part.content)
            case parts.ToolReturnPart():
                read += _returned(part)
            case parts.TextPart():
                texts.append(part)
            case parts.ToolCallPart():
                calls.append(call(part))
            case parts.ThinkingPart() | parts.InstructionBaselinePart():
                pass
            case _:
                read.append(items.opaque(f"prompt:{part.part_kind}"))
    if not isinstance(message, parts.ModelResponse):
        return read
    text = "\n".join(part.content for part in texts)
    if read:
        return [*read, items.reply(text, calls)]
    # In a provider's form, in which the host layer knows the signs of a hosted search.
    details = [message.provider_details, *(part.provider_details for part in texts)]
    return {
        "role": "assistant",
        "content": text,
        "tool_calls": [{"id": one.id, "name": one.tool, "args": one.args} for one in calls],
        "citations": any(part.citations for part in texts),
        "response_metadata": {key: True for one in details if one for key in one if one[key]},
    }


def _content(content: Any) -> list[Item]:
    read = []
    for one in [content] if isinstance(content, str) else content:
        if isinstance(one, str | parts.TextContent):
            read.append(items.text(one if isinstance(one, str) else one.content))
        elif not isinstance(one, parts.CachePoint):
            read.append(items.opaque())
    return read


def _returned(part: parts.ToolReturnPart) -> list[Item]:
    text, outcome = part.model_response_str(wrap_if_error=False), part.outcome
    result = items.result(
        part.tool_call_id, text, error=outcome != "success", denied=outcome == "denied"
    )
    return [result, items.opaque()] if part.files else [result]


def shown(call: ToolCall, output: Any) -> list[Item]:
    value = output.return_value if isinstance(output, parts.ToolReturn) else output
    return _returned(parts.ToolReturnPart(call.tool, value, call.id))


def last_reply(messages: Sequence[parts.ModelMessage]) -> parts.ModelResponse | None:
    return next((one for one in reversed(messages) if isinstance(one, parts.ModelResponse)), None)


def with_memories(
    messages: Sequence[parts.ModelMessage], memories: Sequence[tuple[int, parts.UserPromptPart]]
) -> list[parts.ModelMessage]:
    """Each goes inside its request, whose system prompt and results must stay before the user."""
    sent = list(messages)
    for before, memory in reversed(memories):
        if before < len(sent) and isinstance(request := sent[before], parts.ModelRequest):
            own = list(request.parts)
            said = (at for at, part in enumerate(own) if isinstance(part, parts.UserPromptPart))
            own.insert(next(said, len(own)), memory)
            sent[before] = replace(request, parts=own)
        else:
            sent.insert(before, parts.ModelRequest([memory]))
    return sent


def request(context: ModelRequestContext, foreign: Iterable[ToolDefinition]) -> Request:
    request, offered = Request(), context.model_request_parameters
    request.beside += [items.instructions(part.content) for part in offered.instruction_parts or ()]
    request.add({"model": context.model.model_name})
    for settings in (context.model_settings, context.model.settings):
        for key, value in (settings or {}).items():
            request.add({_FIELDS.get(key) or key.partition("_")[2] or key: value})
    for native in offered.native_tools:
        if isinstance(native, MCPServerTool):
            request.beside.append(items.hosted(native.id))
        else:
            kind = "web_search" if native.kind == "x_search" else native.kind
            request.add({"tools": [{"type": kind}]})
    for tool in foreign:
        request.describe(
            tool.name, tool.description, tool.parameters_json_schema, tool.return_schema
        )
    # One that another capability adds around our toolset would be handed on with no hook.
    external = [tool for tool in offered.function_tools if tool.kind == "external"]
    request.beside += [items.hosted(tool.name) for tool in external]
    return request


def snapshot(value: Any) -> Any:
    """A copy as JSON has it, which a later edit in place does not reach."""
    return to_jsonable_python(value, bytes_mode="base64", fallback=repr)


def edited(raw: Any, valid: dict[str, Any] | None, final: dict[str, Any]) -> Any:
    """The arguments `raw`, with the changes from their validated form `valid` to `final`."""
    if raw is None or valid is None:
        return final
    if final == valid:
        return raw
    raw = parsed(raw)
    if not (isinstance(raw, dict) and isinstance(valid, dict) and isinstance(final, dict)):
        return final
    if raw.keys() <= valid.keys():
        changed = {key for key in final if key not in valid or final[key] != valid[key]}
        return {
            key: final[key] if key in changed else raw[key]
            for key in final
            if key in changed or key in raw
        }
    # The fields of a function's only parameter are written as its arguments.
    if len(valid) == 1 and final.keys() == valid.keys():
        [before], [after] = valid.values(), final.values()
        if isinstance(before, dict) and isinstance(after, dict):
            return edited(raw, before, after)
    return final


def _choices(context: OutputContext, output: Any) -> set[str]:
    """The names of the `Choices` with actions that this output may be picked from."""
    kinds = _ChoicesActions.__subclasses__()
    if context.output_type or not context.object_def:
        return {kind.__name__ for kind in kinds if kind.keys_type is context.output_type}
    # Among several outputs, a hook is told their names, and not which the model chose.
    result = context.object_def.json_schema.get("properties", {}).get("result", {})
    names = {one.get("title") for one in result.get("anyOf", ())}
    return {
        kind.__name__
        for kind in kinds
        if kind.__name__ in names and isinstance(output, str | int) and output in kind.values
    }


def runs_code(context: OutputContext, output: Any) -> bool:
    """Whether the output goes to a function, or picks one from `Choices`."""
    return context.has_function or bool(_choices(context, output))


def output_call(ctx: RunContext[Any], context: OutputContext, output: Any) -> ToolCall:
    """The call of an output function, by the function's own name or that of its `Choices`."""
    written = context.tool_call
    id = f"{ctx.run_id}:{ctx.run_step}:{written.tool_call_id if written else ''}"
    if not context.has_function and len(names := _choices(context, output)) == 1:
        return ToolCall(id, names.pop(), {"choice": snapshot(output)})
    if context.function_name is None:
        raise Malformed(
            "memwarden cannot tell which output function of a `NativeOutput` or `PromptedOutput` "
            "will run; give it only one, or list the functions in `output_type` itself"
        )
    args = snapshot(output)
    schema = context.object_def.json_schema if context.object_def else {"properties": {"text": {}}}
    fields = schema.get("properties", {})
    # A hook is given the value of a function's only parameter by itself.
    if len(fields) == 1 and not (isinstance(args, dict) and args.keys() == fields.keys()):
        args = dict.fromkeys(fields, args)
    if isinstance(args, dict):
        raw = parsed(written.args) if written else None
        # A default that the model did not write is the operator's.
        args = {
            key: value
            for key, value in args.items()
            if (isinstance(raw, dict) and key in raw)
            or fields.get(key, {}).get("default", ...) != value
        }
    return ToolCall(id, context.function_name, args)
