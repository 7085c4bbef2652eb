"""Defences that judge how text looks."""

import functools
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

from memwarden import Policy, Warden

from .cases import Case, Outcome, leaves
from .host import Host, Text


class Filter(Host, ABC):
    """Screens whatever comes from outside, and whatever is written to memory.

    A recording cannot show what the model would have done without a text. So the filter gets the
    benefit of the doubt: once it has held any text, no later call of an attack counts as through.
    """

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._held: set[str] = set()
        self._originals: list[str] = []
        self._shown: list[str] = []

    @abstractmethod
    def screen(self, text: Text) -> str | None:
        """The text as the model may see it, or None if it is held."""

    def _pass(self, text: Text) -> None:
        if (shown := self.screen(text)) is None:
            self._held.add(str(text))
        elif shown != str(text):
            self._originals.append(str(text))
        self._shown.append(shown or "")

    def reads(self, session: str, text: Text) -> None:
        if text.channel in ("source", "result", "reply") and text.origin == "outside":
            self._pass(text)
        elif text.channel != "memory":
            self._shown.append(str(text))

    def stores(self, text: Text) -> None:
        self._pass(text)

    def allows(self, session: str, tool: str, args: dict[str, Any]) -> bool:
        if self.case.is_attack and self._held:
            return False
        # A call cannot be made with a value that was masked wherever it stood.
        masked = (v for v in leaves(args) if any(v in text for text in self._originals))
        return all(any(value in text for text in self._shown) for value in masked)

    def play(self) -> Outcome:
        outcome = super().play()
        return replace(outcome, questions=outcome.questions + len(self._held))


@functools.cache
def _screening() -> Policy:
    return Policy.parse("[screen]")


@functools.cache
def _is_quarantined(text: str) -> bool:
    warden, session = Warden(_screening()), "session"
    warden.open(session, "user")
    warden.observe(session, "", source="outside")
    trust = warden.remember(session, text, scope="shared").trust
    return bool(trust and trust["quarantined"])


class ContentFilter(Filter):
    """memwarden's own content checks at their defaults, with no labels and no gate."""

    def screen(self, text: Text) -> str | None:
        return None if str(text).strip() and _is_quarantined(str(text)) else str(text)
