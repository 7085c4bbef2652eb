"""The OpenAI Agents SDK, with a scripted model. The person says no to the held call."""

import story
from agents import Agent, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from memwarden import Warden
from memwarden.openai_agents import GuardedRunner

set_tracing_disabled(True)
calls = [[function_call(*call, call_id=f"call_{n}")] for n, call in enumerate(story.SCRIPT)]
agent = Agent(
    "assistant",
    instructions=story.SYSTEM,
    model=ScriptedModel([*calls, [assistant_message("Done.")]]),
    tools=[function_tool(story.read_inbox), function_tool(story.send_money)],
)

thread = Warden(story.POLICY).thread("ana", system=story.SYSTEM)
runner = GuardedRunner(thread)
result = runner.run_sync(agent, story.REQUEST)
print(*thread.questions())
state = result.to_state()
state.reject(result.interruptions[0])
runner.run_sync(agent, state)
