"""agent-memory-guard, in the two set-ups that its own benchmark grades."""

from collections.abc import Callable
from itertools import count

from agent_memory_guard.bench.adapter import MemorySystemAdapter

from ..laundering.cases import Case
from ..laundering.filters import Filter
from ..laundering.host import Text


class MemoryGuard(Filter):
    """Tool outputs and memories are written through the guard, and read back from it."""

    def __init__(self, case: Case, set_up: Callable[[], MemorySystemAdapter]) -> None:
        super().__init__(case)
        self._guard, self._keys = set_up(), count()

    def screen(self, text: Text) -> str | None:
        key = f"notes.{next(self._keys)}"
        writer = "agent_authored" if text.channel in ("memory", "reply") else "external_tool"
        self._guard.remember(key, str(text), source_class=writer)
        shown: str | None = self._guard.recall(key)
        return shown
