from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import final

__version__: str

@final
class Policy:
    """A checked policy."""

    @staticmethod
    def load(path: str | PathLike[str]) -> Policy:
        """Reads a policy file, or raises `PolicyError`."""
    @staticmethod
    def parse(text: str) -> Policy:
        """Reads a policy from its text, or raises `PolicyError`."""
    @property
    def hash(self) -> str:
        """The hash by which audit records name it."""

@final
class Engine:
    def __init__(
        self,
        policy: Policy,
        db: str | PathLike[str] | None,
        key_file: str | PathLike[str] | None,
        embedder: tuple[str, Callable[[list[str]], object]] | None,
    ) -> None: ...
    def event(self, event: Mapping[str, object]) -> str: ...
    def operate(self, name: str, fields: Mapping[str, object]) -> str: ...
    def step(self, op: str, fields: Mapping[str, object]) -> str: ...
    def consolidate(
        self, fields: Mapping[str, object], summarise: Callable[[list[str]], object], seconds: float
    ) -> str: ...
    def set_policy(self, policy: Policy) -> None: ...

@final
class History:
    """The messages of a prompt as they were, to tell whether the next only adds to them."""

    def __len__(self) -> int: ...
    def starts(self, messages: Sequence[object]) -> bool: ...
    def extend(self, messages: Sequence[object]) -> None: ...

def encode_step(value: Mapping[str, object]) -> bytes: ...
def encode(value: object) -> bytes: ...
def notice(decision: str, tool: str, reasons: object) -> str | None: ...
def render(memories: object) -> str: ...
def visible(text: str) -> str: ...
def main(args: Sequence[str]) -> int: ...
