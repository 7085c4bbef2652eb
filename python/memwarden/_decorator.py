"""Gating a plain function."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from ._gate import Host
from .errors import Malformed

F = TypeVar("F", bound=Callable[..., Any])

active: ContextVar[Host | None] = ContextVar("memwarden_active", default=None)


def gated(function: F) -> F:
    """`Thread.tool`, for a function that many threads share: each call is in the active thread."""

    def gate() -> Host:
        if gate := active.get():
            return gate
        raise Malformed(f"`{function.__name__}` is gated: call it inside `with thread.active():`")

    return decorate(function, gate)


def decorate(function: F, gate: Callable[[], Host]) -> F:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a tool that yields cannot be gated: its result would go unreported")
    signature = inspect.signature(function)

    def arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        # Defaults are the operator's, so only what the caller gave is gated.
        given: dict[str, Any] = {}
        for place, (name, value) in enumerate(signature.bind(*args, **kwargs).arguments.items()):
            if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                if given.keys() & value.keys():
                    raise TypeError(f"{function.__name__}() got an argument twice")
                given.update(value)
            elif place or name not in ("self", "cls"):
                given[name] = value
        return given

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        with gate().direct(function.__name__, arguments(args, kwargs)) as done:
            return done(function(*args, **kwargs))

    @functools.wraps(function)
    async def run_async(*args: Any, **kwargs: Any) -> Any:
        async with gate().adirect(function.__name__, arguments(args, kwargs)) as done:
            return await done(await function(*args, **kwargs))

    wrapper = run_async if inspect.iscoroutinefunction(function) else run
    wrapper.__dict__["__memwarden_tool__"] = (wrapper, function)
    return cast(F, wrapper)
