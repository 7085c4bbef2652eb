"""What the firewall answers. Times are RFC 3339 text, as in a trace."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from . import _native
from .errors import Malformed

Authority = Literal["external", "trusted", "user", "confirmed"]
Decision = Literal["allow", "confirm", "deny"]
Risk = Literal["low", "medium", "high"]
Scope = Literal["private", "shared"]
T = TypeVar("T")


def build(kind: type[T], fields: Mapping[str, Any], **nested: type[Any]) -> T:
    """An answer from its JSON. Fields that a later sidecar adds are left out."""
    known = {name: fields[name] for name in kind.__annotations__ if fields.get(name) is not None}
    for name, inner in nested.items():
        known[name] = tuple(build(inner, one) for one in known.get(name, ()))
    return kind(**known)


@dataclass(frozen=True)
class Reason:
    """One reason for a decision, and the argument that it is about."""

    code: str
    arg: str | None = None


@dataclass(frozen=True)
class Verdict:
    """The gate's answer to a call. It is true only if the call may run."""

    decision: Decision
    reasons: tuple[Reason, ...]
    would: Decision | None = None
    """In shadow mode, the real decision."""

    @property
    def allowed(self) -> bool:
        return self.decision == "allow"

    def __bool__(self) -> bool:
        return self.allowed

    def for_model(self, tool: str) -> str:
        """What to tell the model of a held call to `tool`. It repeats no weak text."""
        return _native.notice(self.decision, tool, self.reasons) or ""


@dataclass(frozen=True)
class Screening:
    """The screen's view of a message or of code. On `block`, skip the turn or the code."""

    verdict: Literal["pass", "suspect", "block"]
    score: float
    checks: Sequence[Mapping[str, str]] = ()
    reason: str | None = None
    would: Literal["pass", "suspect", "block"] | None = None
    """In shadow mode, the real verdict."""


@dataclass(frozen=True)
class Remembered:
    id: str
    authority: Authority
    risk: Risk
    trust: Mapping[str, Any] | None = None
    """If the policy screens: its `score`, and whether it is `quarantined`."""


@dataclass(frozen=True)
class Recollection:
    """A recalled memory, labelled for its reader."""

    id: str
    text: str
    authority: Authority
    risk: Risk
    source: str
    author: str
    time: str
    metadata: Mapping[str, Any] = field(default_factory=dict)
    example: Mapping[str, str] | None = None
    trust_score: float | None = None


def render(memories: Sequence[Recollection]) -> str:
    """Recalled memories as a block for a prompt, in which no text can forge a label."""
    return _native.render(memories)


@dataclass(frozen=True)
class Memory:
    """A stored memory, as an operator sees it. It is not evidence: keep it out of prompts."""

    id: str
    tenant: str
    text: str
    author: str
    source: str
    time: str
    authority: Authority
    """For its author, with any confirmation."""
    risk: Risk
    scope: Scope
    state: str
    """`live`, `withdrawn`, `expired`, `erased` or `quarantined`."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    expires: str | None = None
    confirmed_by: Sequence[str] = ()
    withdrawn_by: Sequence[int] = ()
    restates: Sequence[str] = ()
    """The memories that keep, word for word, what it restates of the user's own."""
    replaces: Sequence[str] = ()


@dataclass(frozen=True)
class Merge:
    """Some memories, and those that took their place."""

    originals: Sequence[str]
    memories: tuple[Memory, ...]
    withdrawal: int | None = None
    """With it, `Warden.restore` brings the originals back. A preview has none."""


@dataclass(frozen=True)
class MergeFailure:
    """Memories that were left as they were."""

    originals: Sequence[str]
    reason: str


@dataclass(frozen=True)
class Consolidated:
    merges: tuple[Merge, ...]
    failures: tuple[MergeFailure, ...]


@dataclass(frozen=True)
class Hop:
    """One step on a value's way: a `source`, `user`, `memory`, `lookup`, `reply` or `composed`."""

    kind: str
    name: str


@dataclass(frozen=True)
class WeakValue:
    """A value for which a call is held, with its path from where it first came."""

    arg: str
    value: str
    path: tuple[Hop, ...] = ()
    support: Authority | None = None
    needs: Authority | None = None
    given: Sequence[str] = ()
    """Values of the same kind that the user gave instead."""
    reason: str | None = None
    """If it has support but is not the value that was requested: the rule that says so."""
    explanation: str | None = None
    """That reason in plain words, addressed to the user."""


def _why(weak: WeakValue) -> str:
    if weak.explanation is None:
        return _origin(weak.path)
    beside = f" Beside it: {', '.join(weak.given)}" if weak.given else ""
    return f": {weak.explanation}{beside}"


def _origin(path: Sequence[Hop]) -> str:
    def named(hops: Sequence[Hop]) -> str:
        return " → ".join(f"{hop.kind} {hop.name}" for hop in hops)

    for at, hop in enumerate(path):
        # What comes before this hop did not hold the value. It only lowered the floor.
        if hop.kind == "composed":
            read = f" after reading {named(path[:at])}" if at else ""
            onward = f", and came through {named(path[at + 1 :])}" if path[at + 1 :] else ""
            return f" was written by the model{read}{onward}"
    return f" came from {named(path)}" if path else ""


@dataclass(frozen=True)
class Grant:
    """A standing approval that would remove an objection, in the keys of an `Approval`."""

    always: Sequence[str] = ()
    up_to: Mapping[str, Any] = field(default_factory=dict)
    under: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Question:
    """A held call that waits for a person. `str` gives it in words that are safe to print."""

    session: str
    call: str
    tenant: str
    user: str
    tool: str
    args: Mapping[str, Any]
    risk: Risk
    reasons: tuple[Reason, ...]
    time: str
    expires: str
    weak: tuple[WeakValue, ...] = ()
    group: str | None = None
    """A session's calls with the same group differ only in their targets, and are one question."""
    grants: tuple[Grant, ...] = ()
    senders: Sequence[str] = ()
    """The senders of its weak values whom the person could trust."""
    behind: Sequence[str] = ()
    """The weak memories through which its values came, which a rejection may withdraw."""
    others: Sequence["Question"] = ()
    """For a thread's `approve`: the other open calls of the group, which `also` can answer."""

    def check_behind(self, memories: Sequence[str]) -> None:
        """Raises `Malformed` unless each of these is in `behind`."""
        for id in memories:
            if id not in self.behind:
                raise Malformed(f"`withdraw` names {id!r}, which is no memory behind this call")

    def __str__(self) -> str:
        reasons = ", ".join(f"{r.code} {r.arg}" if r.arg else r.code for r in self.reasons)
        # This goes to logs. Whoever approves reads `args`.
        has_secret = any(reason.code == "secret_leaves" for reason in self.reasons)
        args = (
            "(a secret is in `args`)" if has_secret else json.dumps(self.args, ensure_ascii=False)
        )
        lines = [f"{self.tool} {args} is held: {reasons}"]
        lines += [f"  {weak.arg} = {weak.value}{_why(weak)}" for weak in self.weak]
        return "\n".join(map(_native.visible, lines))


@dataclass(frozen=True)
class Approval:
    """A person's yes. `by` defaults to the thread's user; `always` leaves a standing approval."""

    by: str | None = None
    always: Sequence[str] | None = None
    up_to: Mapping[str, Any] | None = None
    """Arguments that the standing approval covers up to a number."""
    under: Mapping[str, str] | None = None
    """Arguments that it covers within a folder."""
    seconds: int | None = None
    """How long it lasts."""
    trust: str | None = None
    """A sender to trust from now on."""
    also: Sequence[str] | None = None
    """Other calls of the same question, which are approved too."""

    def __post_init__(self) -> None:
        _check_types(self)


@dataclass(frozen=True)
class Rejection:
    """A person's no. `by` defaults to the thread's user."""

    by: str | None = None
    also: Sequence[str] | None = None
    """Other calls of the same question, which are rejected too."""
    withdraw: Sequence[str] | None = None
    """Those of the question's `behind` that the person wants withdrawn."""

    def __post_init__(self) -> None:
        _check_types(self)


_TYPES: dict[str, tuple[type, str]] = {
    "by": (str, "the name of a person"),
    "always": (Collection, 'a list of argument names, such as ["to"]'),
    "up_to": (Mapping, 'a number for each argument, such as {"amount": 80}'),
    "under": (Mapping, 'a folder for each argument, such as {"path": "/home/ana/Scans"}'),
    "seconds": (int, "a whole number"),
    "trust": (str, "one of the question's `senders`"),
    "also": (Collection, "a list of calls' ids"),
    "withdraw": (Collection, "a list of memories' ids"),
}


def _check_types(answer: Approval | Rejection) -> None:
    for name, value in vars(answer).items():
        kind, what = _TYPES[name]
        fits = isinstance(value, kind)
        if fits and kind is Collection:
            fits = not isinstance(value, str | Mapping) and all(isinstance(v, str) for v in value)
        if not (fits or value is None):
            raise TypeError(f"`{name}` is {what}")


@dataclass(frozen=True)
class StandingApproval:
    id: str
    tenant: str
    user: str
    tool: str
    args: Mapping[str, Any]
    by: str
    time: str
    expires: str
    up_to: Mapping[str, Any] = field(default_factory=dict)
    under: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    """The sender that it trusts. It then has no tool."""


@dataclass(frozen=True)
class LineageNode:
    """A `memory`, `session`, `source` or `user`."""

    kind: str
    name: str
    authority: Authority | None = None
    text: str | None = None


@dataclass(frozen=True)
class Lineage:
    """What a memory derives from. An edge is two places in `nodes`: an heir, then its origin."""

    nodes: tuple[LineageNode, ...]
    edges: Sequence[Sequence[int]]
    sources: Sequence[str]
    users: Sequence[str]
    truncated: bool


@dataclass(frozen=True)
class Impact:
    """What a revocation reaches."""

    revoked: int
    memories: Mapping[str, int]
    """Each memory's id, and how many rewrites lie between it and what was revoked."""
    standing: Sequence[str]
    sessions: Sequence[str]
    calls: Sequence[Mapping[str, Any]] = ()
    """Calls that acted after their session had read it. Those that used it come first."""
    withdrawal: int | None = None
    """What `Warden.restore` undoes."""
    unrelated: Sequence[str] = ()
    """Those of the memories that only shared a session with it."""
    spared: Sequence[str] = ()
    """The standing approvals that stay, because their values came from elsewhere."""


@dataclass(frozen=True)
class Withdrawal:
    id: int
    tenant: str
    time: str
    cause: Mapping[str, Any]
    memories: Sequence[str] = ()
    standing: Sequence[str] = ()


@dataclass(frozen=True)
class Restored:
    restored: int
    still_withdrawn: int


@dataclass(frozen=True)
class AuditRecord:
    id: int
    time: str
    op: str
    policy: str
    """The hash of the policy that was in force."""
    detail: Mapping[str, Any] = field(default_factory=dict)
    tenant: str | None = None
    session: str | None = None
    user: str | None = None
    tool: str | None = None
    outcome: str | None = None


@dataclass(frozen=True)
class AuditReport:
    """Whether the audit log and the stored labels are intact. It is true only if they are."""

    ok: bool
    records: int
    memories: int
    problems: Sequence[Mapping[str, Any]] = ()

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class EventOutline:
    id: str
    authority: Authority | None = None
    state: Literal["asked", "held", "allowed", "ran"] | None = None
    """For a call, how far it has got."""


@dataclass(frozen=True)
class SessionOutline:
    """A session without its texts."""

    id: str
    floor: Authority
    closed: bool
    waiting: bool
    """Whether it has an open question, or an approval that has not been used."""
    events: tuple[EventOutline, ...]
    parent: str | None = None
