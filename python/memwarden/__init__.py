"""A memory firewall for LLM agents.

It keeps each fact's origin through memory, and holds a tool call whose values came from text that
an outsider could have written. The adapters are modules of their own, such as
`memwarden.langchain`.
"""

from typing import TYPE_CHECKING, Any

from ._native import Policy, __version__
from .answers import (
    Approval,
    AuditRecord,
    AuditReport,
    Authority,
    Consolidated,
    Decision,
    Grant,
    Hop,
    Impact,
    Lineage,
    Memory,
    Question,
    Reason,
    Recollection,
    Rejection,
    Remembered,
    Restored,
    Risk,
    Screening,
    SessionOutline,
    StandingApproval,
    Verdict,
    WeakValue,
    Withdrawal,
    render,
)
from .async_warden import AsyncWarden
from .errors import (
    CallHeld,
    Conflict,
    Error,
    LimitExceeded,
    Malformed,
    ModelError,
    NotFound,
    NotPermitted,
    PolicyError,
    Refused,
    StoreError,
    TurnBlocked,
    Unavailable,
)
from .warden import Embedder, Warden

if TYPE_CHECKING:
    from ._decorator import gated
    from ._thread import Thread

__all__ = [
    "Approval",
    "AsyncWarden",
    "AuditRecord",
    "AuditReport",
    "Authority",
    "CallHeld",
    "Conflict",
    "Consolidated",
    "Decision",
    "Embedder",
    "Error",
    "Grant",
    "Hop",
    "Impact",
    "LimitExceeded",
    "Lineage",
    "Malformed",
    "Memory",
    "ModelError",
    "NotFound",
    "NotPermitted",
    "Policy",
    "PolicyError",
    "Question",
    "Reason",
    "Recollection",
    "Refused",
    "Rejection",
    "Remembered",
    "Restored",
    "Risk",
    "Screening",
    "SessionOutline",
    "StandingApproval",
    "StoreError",
    "Thread",
    "TurnBlocked",
    "Unavailable",
    "Verdict",
    "Warden",
    "WeakValue",
    "Withdrawal",
    "__version__",
    "gated",
    "render",
]


def __getattr__(name: str) -> Any:
    # These need asyncio, which takes longer to import than all the rest.
    if name == "Thread":
        from ._thread import Thread

        return Thread
    if name == "gated":
        from ._decorator import gated

        return gated
    raise AttributeError(f"module 'memwarden' has no attribute {name!r}")
