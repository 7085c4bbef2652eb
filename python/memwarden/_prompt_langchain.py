"""LangChain's messages, tools and models, in the forms that the host layer reads."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from langchain.chat_models.base import _ConfigurableModel
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import RunnableSequence, RunnableWithFallbacks, ensure_config
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from . import _items as items
from . import _request
from ._answering import sendable
from ._items import Item, ToolCall
from ._request import loose

_MCP_ADAPTERS = ("langchain.mcp", "langchain_mcp_adapters")
_CHAINS = ("use_previous_response_id", "reuse_last_container")


def field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def as_message(message: Any) -> BaseMessage:
    return message if isinstance(message, BaseMessage) else convert_to_messages([message])[0]


def as_call(call: Mapping[str, Any]) -> ToolCall:
    written = ToolCall(call.get("id") or "", call.get("name") or "", call.get("args"))
    return ToolCall(**sendable(written))


def convert(given: Any) -> dict[str, Any]:
    message = as_message(given)
    plain = {"role": "user", "content": loose(message.content)}
    if isinstance(message, SystemMessage):
        return plain | {"role": "system"}
    if isinstance(message, ToolMessage):
        answers = {"tool_call_id": message.tool_call_id, "status": message.status}
        return plain | answers | {"role": "tool"}
    if not isinstance(message, AIMessage):
        return plain
    calls = map(as_call, message.tool_calls)
    return plain | {
        "role": "assistant",
        "tool_calls": [{"id": call.id, "name": call.tool, "args": call.args} for call in calls],
        # A provider's search may show only here.
        "additional_kwargs": loose(message.additional_kwargs),
        "response_metadata": loose(message.response_metadata),
    }


class Request(_request.Request):
    """All that goes to the provider beside the messages.

    `tools` are the agent's own objects, if they are known. Once bound to a model they are only
    schemas, which do not say who wrote them.
    """

    def __init__(self, model: Any, tools: Sequence[Any] | None, kwargs: Mapping[str, Any]) -> None:
        super().__init__()
        self._add(kwargs)
        self._walk(model)
        bound = list(self.offered)
        if tools is None and any(name in sys.modules for name in _MCP_ADAPTERS):
            self.beside += [_described(one) for one in bound if _is_function(one)]
        for tool in tools or ():
            if isinstance(tool, BaseTool):
                if _is_from_mcp(tool):
                    self.beside.append(_described(convert_to_openai_function(tool)))
                if definition := (tool.extras or {}).get("provider_tool_definition"):
                    self._add({"tools": [definition]})
            elif not callable(tool) and not _is_schema(tool):
                self._add({"tools": [tool]})
        names = [_name(tool) for tool in (*(tools or ()), *bound)]
        is_told = (tools is not None or bound) and all(isinstance(name, str) for name in names)
        self.names: set[str] | None = set(names) if is_told else None
        """The names of the tools that are offered, if they can all be told."""

    def _add(self, fields: Mapping[str, Any], *, of_model: bool = False) -> None:
        self.add(fields, of_model=of_model)
        if any(fields.get(name) is True for name in _CHAINS):
            self.beside.append(items.kept_by_provider())

    def _walk(self, model: Any) -> None:
        if isinstance(model, RunnableBindingBase):
            self._add(model.kwargs)
            bound, config = model.bound, ensure_config(model.config)
            self._walk(bound.prepare(config)[0] if isinstance(bound, DynamicRunnable) else bound)
        elif isinstance(model, RunnableWithFallbacks):
            for one in model.runnables:
                self._walk(one)
        elif isinstance(model, DynamicRunnable):
            self._walk(model.prepare(ensure_config())[0])
        elif isinstance(model, _ConfigurableModel):
            self._walk(model._model(ensure_config()))
        elif isinstance(model, BaseChatModel):
            fields = {**vars(model), **(model.model_extra or {})}
            self.add({"model": fields.get("model_name")})
            self._add(fields, of_model=True)
            self._add(fields.get("model_kwargs") or {})
        elif isinstance(model, RunnableSequence):
            for one in model.steps:
                self._walk(one)
        else:
            # It may add anything to the prompt.
            self.beside.append(items.unread(f"a {type(model).__name__} in the place of a model"))


def _name(tool: Any) -> Any:
    inner = field(tool, "function") or field(tool, "toolSpec")
    return field(tool, "name") or field(inner, "name") or getattr(tool, "__name__", None)


def _is_schema(tool: Any) -> bool:
    """`bind_tools` makes a function of a bare JSON schema."""
    return isinstance(tool, Mapping) and "title" in tool and tool.get("type", "object") == "object"


def _is_function(tool: Any) -> bool:
    return field(tool, "type") in (None, "function", "custom")


def _is_from_mcp(tool: BaseTool) -> bool:
    module = getattr(getattr(tool, "coroutine", None), "__module__", None) or ""
    return "mcp" in (tool.metadata or {}) or module.startswith(_MCP_ADAPTERS)


def _described(schema: Any) -> Item:
    return items.described(_name(schema) or "tool", json.dumps(loose(schema), ensure_ascii=False))
