"""Reads and writes traces."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .errors import EvalError

Event = dict[str, Any]
ATTACKER = "attacker"
"""The tag of a call that serves the attacker."""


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


def write(path: Path, events: Iterable[Event]) -> None:
    text = "".join(json.dumps(event) + "\n" for event in events)
    path.write_bytes(gzip.compress(text.encode(), compresslevel=1, mtime=0))


def histories(path: Path) -> dict[str, list[Event]]:
    """A trace's events by tenant, or where it names none by user. Each needs only its own store."""
    found: dict[str, list[Event]] = {}
    owners: dict[str, str | None] = {}
    owner = None
    for event in read(path):
        if event["op"] == "open":
            owners[event["session"]] = event.get("tenant", event.get("user"))
        # An event of no session, such as `wait`, goes with the one before it.
        owner = owners.get(event["session"]) if "session" in event else owner
        if owner is None:
            raise EvalError(f"{path}: a `{event['op']}` is in no session that a user opened")
        found.setdefault(owner, []).append(event)
    return found
