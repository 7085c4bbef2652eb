"""LangChain, with a scripted model. The held call interrupts the graph, and the person says no."""

from typing import Any, Self

import story
from langchain.agents import create_agent
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from memwarden import Warden
from memwarden.langchain import Firewall
from memwarden.langgraph import MemwardenStore


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools: Any, **kwargs: Any) -> Self:
        return self


calls = [
    AIMessage("", tool_calls=[{"id": "call_0", "name": n, "args": a}]) for n, a in story.SCRIPT
]

firewall = Firewall(Warden(story.POLICY), user="ana", system=story.SYSTEM)
agent = create_agent(
    Scripted(responses=[*calls, AIMessage("Done.")]),
    [story.read_inbox, story.send_money],
    system_prompt=story.SYSTEM,
    middleware=[firewall],
    store=MemwardenStore(firewall),
    checkpointer=InMemorySaver(),
)
config: RunnableConfig = {"configurable": {"thread_id": "rent"}}
[stop] = agent.invoke({"messages": [HumanMessage(story.REQUEST)]}, config)["__interrupt__"]
print(stop.value["action_requests"][0]["description"])
agent.invoke(Command(resume={"decisions": [{"type": "reject"}]}), config)
