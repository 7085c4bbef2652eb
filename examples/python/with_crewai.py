"""CrewAI, with a scripted model. The held call's question stays open."""

import json
from typing import Any

import story
from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool

from memwarden import Warden
from memwarden.crewai import CrewMemory, protect

script = iter(f"Action: {name}\nAction Input: {json.dumps(args)}" for name, args in story.SCRIPT)


class Scripted(BaseLLM):
    def call(self, *args: Any, **kwargs: Any) -> str:
        return "Thought: next\n" + next(script, "Final Answer: Done.")


tools = [tool(story.read_inbox), tool(story.send_money)]
agent = Agent(
    role="Clerk", goal="Help", backstory=story.SYSTEM, llm=Scripted(model="x"), tools=tools
)
task = Task(description="{request}", expected_output="A short report", agent=agent)
crew = Crew(agents=[agent], tasks=[task], memory=CrewMemory())

thread = Warden(story.POLICY).thread("ana")
with protect(thread, story.REQUEST, fixed=crew):
    crew.kickoff(inputs={"request": story.REQUEST})
print(*thread.questions())
