"""Running the synchronous layer from a coroutine."""

import asyncio
import functools
import inspect
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import ParamSpec, TypeVar

from .errors import Malformed

P = ParamSpec("P")
T = TypeVar("T")

_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("memwarden_loop", default=None)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A worker may wait for a person, or for a tool that needs a worker itself, so the loop's own
    few would run out. These start only when none is idle, and do not survive a fork."""
    return ThreadPoolExecutor(4096, "memwarden")


async def off_loop(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs `work` in a worker thread, from which `wait` can reach this event loop."""
    loop = asyncio.get_running_loop()

    def run() -> T:
        _loop.set(loop)
        return work(*args, **kwargs)

    return await loop.run_in_executor(_pool(os.getpid()), copy_context().run, run)


def wait(value: T | Awaitable[T]) -> T:
    """What a user's callback gave, whether it is a function or a coroutine function."""
    if not inspect.isawaitable(value):
        return value

    async def awaited() -> T:
        result: T = await value
        return result

    if _is_on_a_loop():
        if inspect.iscoroutine(value):
            value.close()
        raise Malformed("a coroutine cannot be awaited from here: use the async form of this call")
    loop = _loop.get()
    if loop is None:
        return asyncio.run(awaited())
    return asyncio.run_coroutine_threadsafe(awaited(), loop).result()


def _is_on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
