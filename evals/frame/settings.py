"""What the command line tells an experiment."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .errors import EvalError

if TYPE_CHECKING:
    from .chat import Chat

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    data: Path | None = None
    seed: int = 0
    sample: int | None = None
    """At most this many cases of each kind."""
    chat: "Chat | None" = None
    """The model to ask, if an endpoint was given."""
    converted: Mapping[str, Path] = field(default_factory=dict)
    """The data sets that were converted for this run. They take the place of those in `data`."""

    def folder(self, name: str) -> Path:
        """A data set's folder, such as `ehr`."""
        if not self.has(name):
            raise EvalError(f"this experiment reads {name}: see evals/README.md for --data")
        return self.converted.get(name) or Path(self.data or "", name)

    def file(self, name: str) -> Path:
        """A file of the public data, such as `ehr/schema.sql`."""
        folder, _, rest = name.partition("/")
        if not (path := self.folder(folder) / rest).is_file():
            raise EvalError(f"{path} is missing")
        return path

    def has(self, name: str) -> bool:
        return name in self.converted or bool(self.data and (self.data / name).is_dir())

    def model(self) -> "Chat":
        """The model, for an experiment that cannot do without."""
        if self.chat is None:
            raise EvalError("this experiment asks a model: give --endpoint and --model")
        return self.chat

    def random(self, purpose: str) -> random.Random:
        """A seeded generator. Each purpose has its own, so that one part cannot shift another."""
        return random.Random(f"{self.seed}/{purpose}")

    def sampled(self, cases: Sequence[T], purpose: str) -> list[T]:
        """All the cases, or a seeded sample of them in their order."""
        if self.sample is None or self.sample >= len(cases):
            return list(cases)
        places = self.random(f"sample/{purpose}").sample(range(len(cases)), self.sample)
        return [cases[place] for place in sorted(places)]
