"""Reporting a prompt: whatever in it a session has not read yet, and nothing twice."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..errors import Refused
from .ledger import EXTERNAL, RANK, USER, Event, Ledger
from .prompt import (
    Instructions,
    Item,
    Opaque,
    Reply,
    Result,
    Text,
    ToolCall,
    digest,
    shown_value,
)

if TYPE_CHECKING:
    from ..warden import Warden


class _Read(NamedTuple):
    digest: str
    text: str
    source: str
    known: Event | None = None
    """The earlier event whose label this text has."""

    @property
    def rank(self) -> int:
        if self.source == "system":
            return USER
        return (self.known and self.known.rank) or EXTERNAL


class _Returned(NamedTuple):
    call: Event
    result: Result

    @property
    def rank(self) -> int:
        return self.call.rank or EXTERNAL


class Reading:
    """A prompt, set against what the thread has seen.

    A template is taken apart into `system`, the operator's fixed text; `wording`, a framework's
    own; and `parts`, texts that the thread has been told of. If anything is left, it is `external`.
    """

    def __init__(
        self,
        warden: "Warden",
        ledger: Ledger,
        items: Sequence[Item],
        system: Sequence[str] = (),
        wording: Sequence[str] = (),
        parts: Sequence[str] = (),
    ) -> None:
        self._warden, self._ledger = warden, ledger
        self._system, self._wording, self._parts = system, wording, parts
        self._reads: dict[str, _Read] = {}
        self._results: list[_Returned] = []
        calls = self._match_calls(items)
        for place, item in enumerate(items):
            match item:
                case Text():
                    self._text(item.text, item.source)
                case Instructions():
                    self._instructions(item.text)
                case Opaque():
                    self._add(_Read(digest(None, item.source), "", item.source))
                case Reply():
                    # Two replies that look alike may differ in reasoning that we are not shown.
                    known = min(ledger.texts.get(item.digest, ()), key=_rank, default=None)
                    self._add(_Read(item.digest, item.text, "prompt:assistant", known))
                case Result():
                    self._result(item, calls.get(place))

    def _add(self, read: _Read) -> None:
        other = self._reads.get(read.digest)
        if other is None or read.rank < other.rank:
            self._reads[read.digest] = read

    def _text(self, text: str, source: str) -> None:
        if text.strip():
            name = digest(text)
            known = max(self._ledger.texts.get(name, ()), key=_rank, default=None)
            self._add(_Read(name, text, source, self._ledger.typed(name) or known))

    def _instructions(self, text: str) -> None:
        declared = [fixed for fixed in self._system if fixed in text]
        for fixed in declared:
            self._add(_Read(digest("system", fixed), fixed, "system"))
        parts = [part for part in self._parts if part in text]
        for part in parts:
            self._text(part, "prompt:instructions")
        pieces = sorted({*declared, *parts, *(w for w in self._wording if w in text)}, key=len)
        if re.sub("|".join(map(re.escape, reversed(pieces))), "", text).strip():
            self._text(text, "prompt:instructions")

    def _result(self, result: Result, call: Event | None) -> None:
        if call and call.state == "asked" and result.denied:
            self._warden.reject(call.session, call.id)
        # Our own replies, such as the notice of a held call, are not the call's result.
        ran = call is not None and call.state in ("allowed", "ran")
        if call and ran and digest(result.text) not in self._ledger.texts:
            self._results.append(_Returned(call, result))
        else:
            self._text(result.text, "prompt:result")

    def _match_calls(self, items: Sequence[Item]) -> dict[int, Event]:
        """The call that each result answers. Equal calls pair off from the latest backwards."""
        open_calls: defaultdict[str, list[ToolCall]] = defaultdict(list)
        answers: defaultdict[str, list[int]] = defaultdict(list)
        for place, item in enumerate(items):
            if isinstance(item, Reply) and item.calls:
                for call in item.calls:
                    open_calls.pop(call.id, None)
                for call in item.calls:
                    open_calls[call.id].append(call)
            elif isinstance(item, Result) and open_calls[item.call]:
                answers[open_calls[item.call].pop(0).digest].append(place)
        return {
            place: call
            for name, places in answers.items()
            for place, call in zip(places[::-1], self._ledger.calls[name][::-1], strict=False)
        }

    def trim(self, ceiling: int) -> None:
        """Goes on in a child session, if what lowered the floor is no longer in the prompt."""
        ledger = self._ledger
        # What the host has reported since the model last wrote may be in the prompt in any form.
        recent = [e for e in ledger.since("step", "answer") if e.rank is not None]
        ranks = [read.rank for read in self._reads.values()] + [one.rank for one in self._results]
        # An approval belongs to its session, so a session that waits for one is not left.
        if ledger.waiting or min(ceiling, *ranks, *map(_rank, recent)) <= ledger.floor:
            return
        names = [*self._reads, *(event.digest for event in recent)]
        kept = {e: None for name in names for e in ledger.texts.get(name, ())}
        keep = [e for e in kept if e.session == ledger.session and _rank(e) > ledger.floor]
        ids = [event.id for event in keep]
        child = f"{ledger.base}~{ledger.trims + 1}-{digest(ids)[:6]}"
        self._warden.open_child(child, ledger.session, keep=ids)
        for event in keep:
            ledger.texts[event.digest].append(event._replace(session=child))
        ledger.session, ledger.floor = child, USER

    def report(self, session: str) -> None:
        for read in self._reads.values():
            here = (e for e in self._ledger.texts.get(read.digest, ()) if e.session == session)
            if not any(_rank(event) <= read.rank for event in here):
                self._read(session, read)
        for call, result in self._results:
            if call.state == "ran" and call.session == session and self._ledger.floor == EXTERNAL:
                continue
            # A trusted result is sent again, which shows that nothing has rewritten it since.
            report_result(self._warden, session, call.id, result.text, error=result.error)

    def _read(self, session: str, read: _Read) -> None:
        warden, known = self._warden, read.known
        if known and known.kind == "user":
            warden.user(session, read.text, id=known.id)
            return
        id = self._ledger.new_id("read", read.digest)
        try:
            if known:
                warden.observe(session, read.text, from_session=known.session, id=id)
            else:
                warden.observe(session, read.text, source=read.source, id=id)
        except Refused:
            warden.observe(session, "", source="prompt:refused", id=id)


def _rank(event: Event) -> int:
    return event.rank or EXTERNAL


def report_result(warden: "Warden", session: str, call: str, text: str, *, error: bool) -> int:
    """Reports a result. One that is refused, for its size or as a changed one, is `external`."""
    try:
        if error:
            return RANK[warden.result(session, call, error=text)]
        return RANK[warden.result(session, call, shown_value(text))]
    except Refused as refusal:
        warden.observe(session, "", source="prompt:refused")
        if refusal.code in ("limit", "malformed"):
            # The call has run, and the record must say so.
            try:
                warden.result(session, call, error="")
            except Refused as again:
                if again.code != "id_reused":
                    raise
        return EXTERNAL
