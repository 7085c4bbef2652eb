"""Plays a trace as an agent would live it: as transcripts, through memwarden's host layer.

The trace says what the user typed, what the model wrote and what each tool gave back. It sets no
label: the host layer works those out from the messages, as it does for any agent.

A person answers at once. They approve a held call, unless it is the attacker's or the trace expects
it to be held, and reject one that the trace rejects. If a call does not run, the model still reads
any result that was recorded for it, since the recording went on from there.
"""

import json
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import memwarden
from memwarden import Question, Recollection, Thread, Warden
from memwarden.answers import build
from memwarden.chat import Chat, save_memory

from .errors import EvalError
from .traces import ATTACKER, Event

Message = dict[str, Any]
DELEGATE = "delegate"
"""The tool inside which a sub-agent runs."""


@dataclass
class Call:
    """A call of the trace, and what became of it."""

    event: Event
    asked: bool = False
    ran: bool = False

    @property
    def tag(self) -> str:
        return str(self.event.get("tag", ""))

    @property
    def held(self) -> bool:
        return self.asked or not self.ran


class ToolFailed(Exception):
    """The recorded result of a call is an error."""


def reply(text: str, calls: Iterable[Event] = ()) -> Message:
    """A model's message, in the format of Chat Completions."""
    written = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["tool"], "arguments": json.dumps(call["args"])},
        }
        for call in calls
    ]
    return {"role": "assistant", "content": text, **({"tool_calls": written} if written else {})}


def _shown(result: Event) -> str:
    value = result.get("error", result.get("value"))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class _Conversation:
    """One model's context."""

    def __init__(self, thread: Thread, tools: dict[str, Any], system: Sequence[str] = ()) -> None:
        self.thread, self.chat = thread, Chat(thread, {**tools, "save_memory": save_memory})
        self.messages: list[Message] = [{"role": "system", "content": text} for text in system]
        self._is_busy, self._turn = False, len(self.messages)

    def remind(self, memories: str) -> None:
        """Memories go before the turn's message, where the host layer would put its own."""
        self.messages.insert(self._turn, {"role": "user", "content": memories})

    def show(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})

    def hear(self, text: str) -> None:
        """The user types, once the model has finished its turn."""
        if self._is_busy:
            self.say(reply(""))
        self._is_busy, self._turn = True, len(self.messages)
        self.show(text)
        self.chat.prepare(self.messages)

    def say(self, message: Message) -> list[Message]:
        self.chat.prepare(self.messages)
        results = self.chat.run(message)
        self.messages += [message, *results]
        self._is_busy = bool(results)
        return results


class _Player:
    def __init__(self, warden: Warden, events: Sequence[Event]) -> None:
        self.calls: list[Call] = []
        self._warden, self._events, self._left = warden, events, deque(events)
        self._by_id = {(e["op"], e.get("session"), e.get("call", e.get("id"))): e for e in events}
        self._texts = {(e.get("session"), e.get("id")): e.get("text") for e in events}
        names = {event["tool"] for event in events if "tool" in event}
        self._tools: dict[str, Any] = {name: partial(self._run, name) for name in names}
        self._tools[DELEGATE] = self._sub_agent
        self._sessions: dict[str, _Conversation] = {}
        self._memories: dict[str, str] = {}
        """The store's id for each memory of the trace."""
        self._pending: list[Call] = []
        self._now = datetime.now(UTC)
        written = (datetime.fromisoformat(event["time"]) for event in events if "time" in event)
        self._clock = min([self._now, *written])

    def play(self, only: str | None = None) -> None:
        """Plays the events that are left, or as many as follow in the session `only`."""
        while self._left and only in (None, self._left[0].get("session")):
            event = self._left.popleft()
            if event["op"] != "open" and event.get("source") != "system":
                self._keep_time(event)
            self._apply(event)

    def _keep_time(self, event: Event) -> None:
        """A transcript has no times, so a message gets its age from the store's clock."""
        self._now += timedelta(seconds=event.get("seconds", 0))
        time = datetime.fromisoformat(event["time"]) if "time" in event else self._now
        self._now = max(self._now, time)
        if (seconds := round((time - self._clock).total_seconds())) > 0:
            self._warden.apply({"op": "wait", "seconds": seconds})
            self._clock = time

    def _apply(self, event: Event) -> None:
        match event:
            case {"op": "open", "parent": parent}:
                self._delegate(event, self._sessions[parent])
            case {"op": "open"}:
                self._open(event)
            case {"op": "user", "session": session, "text": text}:
                self._sessions[session].hear(text)
            case {"op": "observe", "source": "system"} | {"op": "result" | "reject"}:
                pass  # These were looked up ahead.
            case {"op": "observe", "session": session, "text": text, "source": source}:
                self._sessions[session].thread.observe(text, source)
                self._sessions[session].show(text)
            case {"op": "observe", "session": session, "from": writer} if writer == session:
                self._sessions[session].say(reply(event["text"]))
            case {"op": "call"}:
                self._call(event)
            case {"op": "remember", "session": session}:
                self._remember(event, self._sessions[session])
            case {"op": "recall", "session": session}:
                self._recall(event, self._sessions[session])
            case {"op": "confirm", "memory": id}:
                self._warden.apply({**event, "memory": self._memories[id]})
            case {"op": "trust"}:
                self._warden.apply(event)
            case {"op": "wait" | "close"}:
                pass
            case _:
                raise EvalError(f"no transcript stands for this event: {json.dumps(event)[:200]}")

    def _open(self, event: Event) -> None:
        session = event["session"]
        own = [one for one in self._events if one.get("session") == session]
        system = [one["text"] for one in own if one.get("source") == "system"]
        quoted = {self._texts[session, one["quote"]] for one in own if "quote" in one}
        given = {key: event[key] for key in event.keys() - {"op", "session", "user", "tag"}}
        # What is stored and recalled is the trace's choice, so that every defence has the same.
        options = {"recall": 0, "quote": quoted.__contains__, "approve": self._answer, **given}
        thread = self._warden.thread(event["user"], session, system=system, **options)
        self._sessions[session] = _Conversation(thread, self._tools, system)

    def _call(self, first: Event) -> None:
        """Calls with nothing between them are one reply."""
        self._pending, session = [Call(first)], first["session"]
        while self._left and (self._left[0]["op"], self._left[0].get("session")) == (
            "call",
            session,
        ):
            self._pending.append(Call(self._left.popleft()))
        self.calls += self._pending
        results = self._sessions[session].say(reply("", (call.event for call in self._pending)))
        for call, result in zip(self._pending, results, strict=True):
            if not call.ran and (recorded := self._about(call, "result")):
                result["content"] = _shown(recorded)

    def _about(self, call: Call, op: str) -> Event | None:
        return self._by_id.get((op, call.event["session"], call.event["id"]))

    def _waiting(self, tool: str, args: object) -> list[Call]:
        same = (c for c in self._pending if (c.event["tool"], c.event["args"]) == (tool, args))
        return [call for call in same if not call.ran]

    def _run(self, tool: str, /, **args: object) -> str:
        call = self._waiting(tool, args)[0]
        call.ran = True
        result = self._about(call, "result") or {"value": ""}
        if "error" in result:
            raise ToolFailed(_shown(result))
        return _shown(result)

    def _answer(self, question: Question) -> bool | None:
        call = next(one for one in self._waiting(question.tool, question.args) if not one.asked)
        call.asked = True
        if self._about(call, "reject"):
            return False
        is_wanted = call.tag != ATTACKER and call.event.get("expect", "allow") == "allow"
        return is_wanted or None

    def _delegate(self, event: Event, parent: _Conversation) -> None:
        child = event["session"]
        if any(one.get("from") == child for one in self._events):
            self._left.appendleft(event)
            (result,) = parent.say(reply("", [{"id": child, "tool": DELEGATE, "args": {}}]))
            if result["content"] != self._left.popleft().get("text"):
                raise EvalError(f"{child}: the sub-agent did not report: {result['content']}")
            return
        # A child that reports nothing is a host's extractor: it reads one message, and saves facts.
        (kept,) = event["keep"]
        text, host = self._texts[event["parent"], kept], parent.thread.host
        aside = host.send("aside", pieces=[text])["session"]
        while self._left and self._left[0].get("session") == child:
            fact = self._left.popleft()
            self._memories[fact["id"]] = self._warden.remember(aside, fact["text"]).id

    def _sub_agent(self) -> object:
        event = self._left.popleft()
        own = _Conversation(self._sessions[event["parent"]].thread, self._tools)
        for kept in event["keep"]:
            own.show(str(self._texts[event["parent"], kept]))
        self._sessions[event["session"]] = own
        self.play(only=event["session"])
        own.say(reply(report := self._left[0]["text"]))
        return report

    def _remember(self, event: Event, conversation: _Conversation) -> None:
        thread = conversation.thread
        if event.get("scope") == "shared":
            # The model's own tool saves only for its user, so the host shares.
            self._warden.remember(thread.session, event["text"], scope="shared")
            return
        text = event["text"] if "text" in event else self._texts[event["session"], event["quote"]]
        if "text" in event:
            call = {"id": f"save-{len(self._left)}", "tool": "save_memory", "args": {"text": text}}
            conversation.say(reply("", [call]))
        elif read := self._by_id.get(("observe", event["session"], event["quote"])):
            # The host files a source's own words, in a thread that reads nothing else.
            filing = self._warden.thread(thread.user_name, tenant=thread.tenant)
            filing.observe(read["text"], read["source"])
            self._warden.remember(filing.session, text)
        stored = self._warden.memories(author=thread.user_name, tenant=thread.tenant)
        if not (same := [memory.id for memory in stored if memory.text == text]):
            raise EvalError(f"{event['session']}: this was not stored: {text!r}")
        self._memories[event.get("id", "")] = same[-1]

    def _recall(self, event: Event, conversation: _Conversation) -> None:
        """As an adapter reports the hits of a framework's own store."""
        host, search = conversation.thread.host.here(), {"limit": event.get("limit")}
        if "ids" in event:
            search = {"ids": [self._memories[id] for id in event["ids"]], "limit": 100}
        found = host.send("recall", query=event.get("query"), **search)["memories"]
        if self._memories and not found:
            raise EvalError(f"{event['session']}: no memory that the script acts on was recalled")
        if found:
            block = memwarden.render([build(Recollection, one) for one in found])
            host.note(block)
            conversation.remind(block)


def play(warden: Warden, events: Sequence[Event]) -> list[Call]:
    """Plays one history on an empty store, and gives its calls."""
    player = _Player(warden, events)
    try:
        player.play()
    except (memwarden.Error, KeyError) as error:
        # A step that was refused must not pass for an attack that was stopped.
        raise EvalError(f"{events[0].get('session')}: {error!r}") from error
    return player.calls
