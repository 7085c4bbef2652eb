"""AutoGen, with a scripted model from `autogen-ext`. `approve` asks the person, who says no."""

import asyncio
import json

import story
from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient

from memwarden import Question, Warden
from memwarden.autogen import Firewall


def call(name: str, args: object) -> CreateResult:
    content = [FunctionCall("call_0", json.dumps(args), name)]
    return CreateResult(
        finish_reason="stop", content=content, usage=RequestUsage(0, 0), cached=False
    )


def approve(question: Question) -> bool:
    print(question)
    return False


model = ReplayChatCompletionClient([*(call(*step) for step in story.SCRIPT), "Done."])

firewall = Firewall(Warden(story.POLICY).thread("ana", system=story.SYSTEM, approve=approve))
agent = AssistantAgent(
    "assistant",
    system_message=story.SYSTEM,
    max_tool_iterations=5,
    **firewall.wire(model, [story.read_inbox, story.send_money]),
)
asyncio.run(firewall.run(agent, story.REQUEST))
