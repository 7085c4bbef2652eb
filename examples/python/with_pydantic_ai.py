"""Pydantic AI, with a scripted model. The held call is deferred, and the person says no."""

import story
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from memwarden import Warden
from memwarden.pydantic_ai import Firewall

script = (ToolCallPart(*call) for call in story.SCRIPT)

agent = Agent(
    FunctionModel(lambda messages, info: ModelResponse([next(script, TextPart("Done."))])),
    instructions=story.SYSTEM,
    tools=[story.read_inbox, story.send_money],
    output_type=[str, DeferredToolRequests],
    capabilities=[Firewall(Warden(story.POLICY), user="ana", system=story.SYSTEM)],
)
result = agent.run_sync(story.REQUEST)
assert isinstance(result.output, DeferredToolRequests)
[held] = result.output.approvals
print(result.output.metadata[held.tool_call_id]["memwarden"])
answers = DeferredToolResults(approvals={held.tool_call_id: False})
agent.run_sync(message_history=result.all_messages(), deferred_tool_results=answers)
