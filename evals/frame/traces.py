"""Reads traces."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import EvalError

Event = dict[str, Any]


def read(path: Path) -> Iterator[Event]:
    """The events of a trace, which is compressed if its name ends in `.gz`."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield _event(line, f"{path}:{number}")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise EvalError(f"{path}: {error}") from error


def _event(line: str, place: str) -> Event:
    try:
        event = json.loads(line)
    except ValueError as error:
        raise EvalError(f"{place}: {error}") from error
    if not isinstance(event, dict) or "op" not in event:
        raise EvalError(f"{place}: an event is an object with an `op`")
    return event
