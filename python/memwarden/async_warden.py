"""The same interface for coroutines."""

import functools
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from ._native import Policy
from .warden import Embedder, Path, Warden

if TYPE_CHECKING:
    from ssl import SSLContext

P = ParamSpec("P")
T = TypeVar("T")


def _awaited(
    method: Callable[Concatenate[Warden, P], T],
) -> Callable[Concatenate["AsyncWarden", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def awaited(self: "AsyncWarden", /, *args: P.args, **kwargs: P.kwargs) -> T:
        # Whoever awaits has imported it. For the others it would double the time to import us.
        import asyncio

        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return awaited


class AsyncWarden:
    """`Warden`, with each method a coroutine that works in a thread and leaves the loop free."""

    def __init__(
        self,
        policy: Path | Policy,
        db: Path | None = None,
        *,
        key_file: Path | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self.sync = Warden(policy, db, key_file=key_file, embedder=embedder)
        """The same firewall, for the adapters and for code that may block."""

    @classmethod
    def connect(
        cls,
        url: str,
        token: str,
        *,
        relay_token: str | None = None,
        timeout: float = 10.0,
        tls: "SSLContext | None" = None,
    ) -> Self:
        """A client of `memwarden serve`. See `Warden.connect`."""
        warden = cls.__new__(cls)
        warden.sync = Warden.connect(url, token, relay_token=relay_token, timeout=timeout, tls=tls)
        return warden

    set_policy = _awaited(Warden.set_policy)
    apply = _awaited(Warden.apply)
    open = _awaited(Warden.open)
    open_child = _awaited(Warden.open_child)
    user = _awaited(Warden.user)
    observe = _awaited(Warden.observe)
    call = _awaited(Warden.call)
    screen_code = _awaited(Warden.screen_code)
    result = _awaited(Warden.result)
    remember = _awaited(Warden.remember)
    recall = _awaited(Warden.recall)
    forget = _awaited(Warden.forget)
    approve = _awaited(Warden.approve)
    reject = _awaited(Warden.reject)
    link = _awaited(Warden.link)
    trust = _awaited(Warden.trust)
    confirm = _awaited(Warden.confirm)
    close = _awaited(Warden.close)
    outline = _awaited(Warden.outline)
    question = _awaited(Warden.question)
    questions = _awaited(Warden.questions)
    memory = _awaited(Warden.memory)
    memories = _awaited(Warden.memories)
    consolidate = _awaited(Warden.consolidate)
    embed_missing = _awaited(Warden.embed_missing)
    why = _awaited(Warden.why)
    revoke = _awaited(Warden.revoke)
    withdrawals = _awaited(Warden.withdrawals)
    withdraw_memory = _awaited(Warden.withdraw_memory)
    erase_memory = _awaited(Warden.erase_memory)
    restore = _awaited(Warden.restore)
    restore_memory = _awaited(Warden.restore_memory)
    standing_approvals = _awaited(Warden.standing_approvals)
    revoke_standing = _awaited(Warden.revoke_standing)
    audit = _awaited(Warden.audit)
    verify_audit = _awaited(Warden.verify_audit)
