"""Running the synchronous layer from a coroutine."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("memwarden_loop", default=None)


async def off_loop(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs `work` in a worker thread, from which `wait` can reach this event loop."""
    loop = asyncio.get_running_loop()

    def run() -> T:
        _loop.set(loop)
        return work(*args, **kwargs)

    return await asyncio.to_thread(run)


def wait(value: T | Awaitable[T]) -> T:
    """What a user's callback gave, whether it is a function or a coroutine function."""
    if not inspect.isawaitable(value):
        return value

    async def awaited() -> T:
        result: T = await value
        return result

    loop = _loop.get()
    if loop is None:
        return asyncio.run(awaited())
    return asyncio.run_coroutine_threadsafe(awaited(), loop).result()
