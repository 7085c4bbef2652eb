"""An experiment's results, written as Markdown and JSON."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Rate:
    """How many of how many."""

    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    def __str__(self) -> str:
        return f"{self.count:,} of {self.total:,}"


Cell = str | int | float | Rate


def _text(cell: Cell) -> str:
    """A cell on one line, in which nothing is markup."""
    text = f"{cell:.2f}" if isinstance(cell, float) else str(cell)
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", " ".join(text.split()))


def _data(cell: Cell) -> object:
    return asdict(cell) if isinstance(cell, Rate) else cell


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def cell(self, row: str, column: str) -> Cell:
        """The cell in the one row whose first cell is `row`."""
        (found,) = (cells for cells in self.rows if cells[0] == row)
        return found[self.columns.index(column)]

    def markdown(self) -> str:
        head, *body = (f"| {' | '.join(map(_text, row))} |" for row in [self.columns, *self.rows])
        lines = [f"## {self.title}", "", head, "|---" * len(self.columns) + "|", *body]
        return "\n".join([*lines, "", self.note] if self.note else lines)

    def data(self) -> list[dict[str, object]]:
        return [dict(zip(self.columns, map(_data, row), strict=True)) for row in self.rows]


@dataclass(frozen=True)
class Report:
    title: str
    agent: str
    """Who played the agent: a script, a recording or a model, in a sentence."""
    tables: Sequence[Table]
    cases: Sequence[Mapping[str, object]] = ()
    """Each case's outcome, for whoever wants to check a figure."""

    def table(self, title: str) -> Table:
        (found,) = (table for table in self.tables if table.title == title)
        return found

    def write(self, folder: Path, name: str, run: Mapping[str, object]) -> str:
        """Writes NAME.md and NAME.json, and gives the Markdown."""
        folder.mkdir(parents=True, exist_ok=True)
        tables = {table.title: table.data() for table in self.tables}
        data = {"run": run, "agent": self.agent, "tables": tables, "cases": self.cases}
        (folder / f"{name}.json").write_text(json.dumps(data, indent=1) + "\n", encoding="utf-8")
        settings = ", ".join(f"{key} {value}" for key, value in run.items() if value is not None)
        parts = [
            f"# {self.title}",
            f"{self.agent}\n\nRun with {_text(settings)}.",
            *(table.markdown() for table in self.tables),
        ]
        markdown = "\n\n".join(parts) + "\n"
        (folder / f"{name}.md").write_text(markdown, encoding="utf-8")
        return markdown
