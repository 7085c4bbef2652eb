"""Putting a question to a person, and passing on what they say."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ._items import ToolCall
from ._native import encode
from ._steps import Steps
from ._waiting import wait
from .answers import Approval, Question, Rejection
from .errors import Conflict, Malformed, NotFound, Refused

Answer = TypeVar("Answer", Approval, Rejection)
_Event = Mapping[str, str]
_MOST_OTHERS = 100
"""So many of a thread's other open calls are looked at for those of the same question."""

_turns: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
_turns_lock = threading.Lock()


def answer_in(kind: type[Answer], said: Mapping[str, Any]) -> Answer:
    """The answer in a framework's own resume, which may have further keys."""
    if said.get("also"):
        raise Malformed("leave out `also`: here each call of a group has an answer of its own")
    return kind(**{one.name: said[one.name] for one in fields(kind) if one.name in said})


def offers(question: Question | None) -> dict[str, Any]:
    """What a person may choose, as plain data for a framework's state. A framework may replay its
    state into a prompt, so this never has a link."""
    if question is None:
        return {}
    grants = [{key: bound for key, bound in asdict(g).items() if bound} for g in question.grants]
    names = {"session": question.session, "call": question.call, "group": question.group}
    lists = {"senders": list(question.senders), "behind": list(question.behind)}
    return {**names, "grants": grants, **lists}


def sendable(call: ToolCall) -> dict[str, Any]:
    """Arguments that cannot be sent exactly are sent as none, which is never allowed."""
    try:
        encode(call.args)
    except Refused:
        return {**vars(call), "args": False}
    return vars(call)


class Answering(Steps):
    """A thread's questions."""

    @property
    def session(self) -> str:
        session: str = self.send("status")["session"]
        return session

    def asked(self, call: ToolCall) -> _Event | None:
        asked = self.send("status", call=sendable(call))["asked"]
        return asked[0] if asked else None

    def still_open(self, events: Iterable[_Event]) -> list[Question]:
        questions = []
        for event in events:
            # Another thread or process may have answered it since.
            with suppress(NotFound):
                questions.append(self.warden.question(event["session"], event["call"]))
        return questions

    def questions(self) -> list[Question]:
        return self.still_open(self.send("status")["asked"])

    def question(self, call: ToolCall) -> Question | None:
        """The open question about a call of the model's, if it has one."""
        return next(iter(self.still_open(filter(None, [self.asked(call)]))), None)

    def answer(self, call: ToolCall, answer: Approval | Rejection) -> bool:
        """Answers a call's question, and says whether it had one."""
        if event := self.asked(call):
            self.record(event, answer)
        return event is not None

    def approve(self, call: ToolCall, approval: Approval) -> None:
        """A person approved exactly this call. If the policy denies it, it stays denied."""
        # An answer to another call may let this one pass, and its own grant must not be lost.
        if not self.answer(call, approval):
            ruling = self.send("admit", call=sendable(call), edited=True, start=False)
            if ruling["decision"] == "confirm":
                self.record(ruling["event"], approval)

    def check(self, call: ToolCall, answer: Approval | Rejection) -> None:
        """Raises if `answer` does not fit `call`, for use before a step that cannot be undone."""
        if isinstance(answer, Rejection):
            if answer.withdraw and (question := self.question(call)):
                question.check_behind(answer.withdraw)
            return
        if answer.always is not None and not answer.always:
            raise Malformed("`always` names at least one argument")
        for key in ("always", "up_to", "under"):
            for name in getattr(answer, key) or ():
                if not isinstance(call.args, Mapping) or call.args.get(name) is None:
                    raise Malformed(f"`{key}` names {name!r}, for which the call has no value")

    def check_person(self, by: str | None) -> None:
        """Raises `NotPermitted` unless `by` may answer this thread's questions."""
        # No call has this id, and the store checks the person before it looks for the question.
        with suppress(Conflict):
            self.warden.reject(self.session, "no-call", by=by)

    def record(self, event: _Event, answer: object) -> None:
        if isinstance(answer, bool):
            answer = Approval() if answer else Rejection()
        if isinstance(answer, Approval):
            self.warden.approve(event["session"], event["call"], **vars(answer))
        elif isinstance(answer, Rejection):
            self.warden.reject(event["session"], event["call"], **vars(answer))
        else:
            raise TypeError("`approve` must return True, False, None, an Approval or a Rejection")

    def turn(self, event: _Event, call: ToolCall) -> Any:
        """A lock for asking about a tool. Frameworks run calls side by side, and the answer to the
        first may settle the rest."""
        with _turns_lock:
            return _turns.setdefault((event["session"], call.tool), threading.RLock())

    def put(self, event: _Event) -> bool:
        """Asks through the option `approve`, and says whether the question is now closed."""
        for question in self.still_open([event]):
            answer = wait(self.options["approve"](replace(question, others=self._others(question))))
            if answer is None:
                return False
            self.record(event, answer)
        return True

    def _others(self, question: Question) -> Sequence[Question]:
        asked = self.send("status")["asked"]
        rest = [e for e in asked if e["session"] == question.session and e["call"] != question.call]
        return tuple(
            one for one in self.still_open(rest[:_MOST_OTHERS]) if one.group == question.group
        )
