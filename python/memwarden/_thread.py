"""A conversation, as its host sees it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Unpack

from ._decorator import F, active, decorate
from ._gate import Host
from ._steps import Options
from .answers import Authority, Question, Recollection, build, render

if TYPE_CHECKING:
    from .warden import Warden


class Thread:
    """One user's conversation with an agent. Get one from `Warden.thread`.

    All that it knows is in the store, so a thread with the same user and id, in any process, is the
    same thread.
    """

    def __init__(
        self, warden: "Warden", user: str, id: str | None = None, **options: Unpack[Options]
    ) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"unknown option `{min(unknown)}`; expected one of {known}")
        self.warden, self.user_name, self.options = warden, user, options
        self.id = uuid.uuid4().hex if id is None else str(id)
        self.host = Host(warden, user, self.id, options)
        """For adapters."""
        self.tenant = self.host.tenant

    @property
    def session(self) -> str:
        """The id of the session in which the thread goes on, for the methods of `Warden`."""
        return self.host.session

    def user(self, text: str) -> None:
        """Starts a turn: the person typed `text`. Raises `TurnBlocked` if the screen blocks it."""
        self.host.heard(self.host.send("user", text=text))

    def observe(self, text: str, source: str) -> Authority:
        """Says where some text came from, such as a pasted email or a retrieved document.

        Wherever exactly this text stands in a prompt, it has the authority of `source`.
        """
        authority: Authority = self.host.send("observe", text=text, source=source)["authority"]
        return authority

    def recall(self) -> list[Recollection]:
        """The memories that match the user's latest message. `render` makes a prompt of them."""
        memories = [build(Recollection, one) for one in self.host.send("recall")["memories"]]
        if memories:
            self.host.note(render(memories))
        return memories

    def questions(self) -> list[Question]:
        """The held calls that wait for a person."""
        return self.host.questions()

    def tool(self, function: F) -> F:
        """Gates each call of `function` and reports its result. A held call raises `CallHeld`."""
        return decorate(function, lambda: self.host)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Inside the block, functions that are `gated` work for this thread."""
        token = active.set(self.host)
        try:
            yield
        finally:
            active.reset(token)
