"""Values that are not JSON, as pydantic and so most frameworks show them to a model."""

import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections.abc import Mapping, Sequence, Set
from typing import Any

from .errors import Malformed


def plain(value: Any) -> Any:
    """One step towards JSON. The encoder comes back for whatever is inside."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, decimal.Decimal):
        return (
            format(value, "f") if value.is_finite() and abs(value.adjusted()) < 99 else str(value)
        )
    if isinstance(value, uuid.UUID | os.PathLike | datetime.timedelta):
        return str(value)
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return value.model_dump(mode="json", by_alias=True)
        if hasattr(value, "tolist"):
            return value.tolist()
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise Malformed("bytes that are not UTF-8 have no form in JSON") from None
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        # In one order in every process, so that an event that comes again is the same.
        return sorted(value, key=repr)
    if isinstance(value, Sequence):
        return list(value)
    kind = type(value).__name__
    raise Malformed(f"a value of the type `{kind}` has no form in JSON; convert it first")


def key(value: Any) -> str:
    if value is not None and type(value) not in (bool, int, float):
        value = plain(value)
    if isinstance(value, list | dict):
        raise Malformed("a key of a dict must be text or a number")
    return value if isinstance(value, str) else json.dumps(value)
