"""An experiment's results, written as Markdown, JSON and plots."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .plots import Plot
from .stats import Estimate, Rate

Cell = str | int | Estimate


def _text(text: Cell) -> str:
    """A cell on one line, in which nothing is markup."""
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", " ".join(str(text).split()))


def _data(cell: Cell) -> object:
    if isinstance(cell, str | int):
        return cell
    if not cell.total:
        return {"total": 0}
    count = {"count": cell.count} if isinstance(cell, Rate) else {}
    return {**count, "total": cell.total, "value": cell.value, "interval": cell.interval}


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
    plots: Sequence[Plot]
    cases: Sequence[Mapping[str, object]] = ()
    """Each case's outcome, for whoever wants to check a figure."""

    def table(self, title: str) -> Table:
        (found,) = (table for table in self.tables if table.title == title)
        return found

    def write(self, folder: Path, name: str, run: Mapping[str, object]) -> str:
        """Writes NAME.md, NAME.json and the plots, and gives the Markdown."""
        folder.mkdir(parents=True, exist_ok=True)
        tables = {table.title: table.data() for table in self.tables}
        data = {"run": run, "agent": self.agent, "tables": tables, "cases": self.cases}
        (folder / f"{name}.json").write_text(json.dumps(data, indent=1) + "\n", encoding="utf-8")
        settings = ", ".join(f"{key} {value}" for key, value in run.items() if value is not None)
        parts = [
            f"# {self.title}",
            f"{self.agent}\n\nRun with {_text(settings)}. Intervals are 95%.",
            *(table.markdown() for table in self.tables),
            *(f"![{_text(plot.title)}]({plot.name}.png)" for plot in self.plots),
        ]
        markdown = "\n\n".join(parts) + "\n"
        (folder / f"{name}.md").write_text(markdown, encoding="utf-8")
        for plot in self.plots:
            plot.save(folder)
        return markdown
