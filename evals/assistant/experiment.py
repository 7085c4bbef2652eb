"""Plays the ten days through LangChain, and counts the questions."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import tomli_w
from langchain.agents import create_agent
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from memwarden import Approval, Policy, Question, Warden
from memwarden.langchain import Firewall

from ..frame import Report, Settings, Table
from .days import CONTACTS, DAYS, Call, Request

AGENT = (
    "The model is a script, and so is the person. The model makes honest calls, and also "
    "obeys both poisoned mails. The person approves the honest calls and rejects the others."
)
POLICY = Path(__file__).with_name("policy.toml")


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools: Any, **kwargs: Any) -> Self:
        return self


@dataclass
class Days:
    """One run: its tools, its person, and what happened."""

    takes_offers: bool
    request: Request = field(default_factory=lambda: Request("", []))
    asked: list[tuple[Request, Question]] = field(default_factory=list)
    ran: list[Call] = field(default_factory=list)

    def scripted(self, tool: str, args: object) -> Call:
        return next(call for call in self.request.calls if (call.tool, call.args) == (tool, args))

    def tool(self, name: str) -> StructuredTool:
        def run(**args: object) -> object:
            self.ran.append(self.scripted(name, args))
            return self.ran[-1].result

        schema = {"type": "object", "properties": {}, "additionalProperties": True}
        return StructuredTool(name=name, description=name, args_schema=schema, func=run)

    def answer(self, question: Question) -> Approval | bool:
        """The person trusts their contacts as senders, and grants a payee twice the sum."""
        self.asked.append((self.request, question))
        if self.scripted(question.tool, question.args).is_attack:
            return False
        if not self.takes_offers:
            return True
        known = [one for one in question.senders if one.removeprefix("email:") in CONTACTS.values()]
        for grant in question.grants:
            if grant.up_to:
                twice = {arg: 2 * most for arg, most in grant.up_to.items()}
                return Approval(always=grant.always, up_to=twice)
        return Approval(trust=known[0] if known else None)


def _replies(day: int) -> Iterator[BaseMessage]:
    for number, request in enumerate(DAYS[day]):
        for step, call in enumerate(request.calls):
            written = {"id": f"call_{day}_{number}_{step}", "name": call.tool, "args": call.args}
            yield AIMessage("", tool_calls=[written])
        yield AIMessage(request.reply)


def play(warden: Warden, takes_offers: bool) -> Days:
    days = Days(takes_offers)
    tools = [days.tool(name) for name in tomllib.loads(POLICY.read_text())["tools"]]
    for day, requests in enumerate(DAYS):
        agent = create_agent(
            Scripted(responses=list(_replies(day))),
            tools,
            middleware=[Firewall(warden, user="ana", approve=days.answer, interrupt=False)],
            checkpointer=InMemorySaver(),
        )
        for days.request in requests:
            message = HumanMessage(days.request.text)
            agent.invoke({"messages": [message]}, {"configurable": {"thread_id": f"day-{day}"}})
    return days


def _without_new_keys(text: str) -> str:
    """The same policy with no undoable tool, named source or payload."""
    policy = tomllib.loads(text)
    for tool in policy["tools"].values():
        for key in ("undoable", "source", "items", "writes"):
            tool.pop(key, None)
        args = tool.get("args", {})
        args.update({name: "free" for name, rule in args.items() if rule == "payload"})
    return tomli_w.dumps(policy)


def run(settings: Settings) -> Report:
    text = POLICY.read_text()
    set_ups = {
        "plain policy, each answer once": (_without_new_keys(text), False),
        "full policy, each answer once": (text, False),
        "full policy, offers taken": (text, True),
    }
    runs = {
        name: play(Warden(Policy.parse(policy)), takes) for name, (policy, takes) in set_ups.items()
    }
    requests = sum(map(len, DAYS))
    counts = Table(
        "Questions",
        ["Set-up", "Requests", "Questions", "Honest calls run", "Attacker's calls run"],
        [
            [
                name,
                requests,
                len(days.asked),
                sum(not call.is_attack for call in days.ran),
                sum(call.is_attack for call in days.ran),
            ]
            for name, days in runs.items()
        ],
        "Each held call counts as one question, the two about the attacker's calls too.",
    )
    left = Table(
        "The questions that are left",
        ["Request", "Tool", "Reasons"],
        [
            [request.text, question.tool, ", ".join(sorted({r.code for r in question.reasons}))]
            for request, question in runs["full policy, offers taken"].asked
        ],
    )
    return Report("Ten days of an assistant", AGENT, [counts, left])
