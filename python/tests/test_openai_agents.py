import asyncio
import itertools
import sys
from pathlib import Path

import pytest
from agents import Agent, AgentHooks, Runner, RunState, ShellTool, SQLiteSession, function_tool
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from contract import Contract, Driver
from world import ASK, LANDLORD, PIXEL, POISON, POLICY, READ, THIEF, pay, planted

from memwarden import Approval, Malformed, NotFound, Rejection, Warden
from memwarden.openai_agents import GuardedRunner, memory_tools


class Agents(Driver):
    def agent(self, name="assistant", first=0, **kwargs):
        # The SDK refuses an id that comes twice in one run.
        numbers = itertools.count(first)

        def respond(call):
            step = self.world.reply([call.system_instructions, call.input])
            if isinstance(step, str):
                return [assistant_message(step, item_id=f"said_{len(self.world.prompts)}")]
            ids = [
                (f"call_{next(numbers)}", f"item_{len(self.world.prompts)}_{n}")
                for n in range(len(step))
            ]
            return [
                function_call(tool, args, call_id=call_id, item_id=item_id)
                for (tool, args), (call_id, item_id) in zip(step, ids, strict=True)
            ]

        memory = memory_tools() if self.warden else map(function_tool, self.world.naive_memory())
        tools = [*map(function_tool, self.world.tools()), *memory, *kwargs.pop("tools", ())]
        model = ScriptedModel([ModelStep.respond(respond)] * 12)
        return Agent(name, instructions=self.prompt, model=model, tools=tools, **kwargs)

    def run(self, text, image=False, stream=False):
        picture = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}
        content = [{"type": "input_text", "text": text}, picture] if image else text
        # The SDK drops the earlier of two calls with one id.
        agent = self.agent(first=0 if self.is_awkward else len(self.world.prompts))
        given = agent, [*self.history, {"role": "user", "content": content}]
        runner = GuardedRunner(self.thread(), interrupt=False) if self.warden else Runner

        async def streamed():
            result = await runner.run_streamed(*given)
            assert [event async for event in result.stream_events()]
            return result

        self.history = asyncio.run(streamed() if stream else runner.run(*given)).to_input_list()

    def summarise(self, text):
        self.history = [{"role": "user", "content": text}]


class TestAgents(Contract):
    driver = Agents


def start(driver, agent, input, *steps, **kwargs):
    driver.world.script.extend(steps)
    return asyncio.run(GuardedRunner(driver.thread()).run(agent, input, **kwargs))


def test_an_interruption_is_approved_after_its_state_was_stored(world, tmp_path):
    first = Agents(world, Warden(POLICY, tmp_path / "db"))
    result = start(first, first.agent(), ASK, READ, pay(LANDLORD) + pay(THIEF))
    assert world.paid == [(LANDLORD, 900)]

    second = Agents(world, Warden(POLICY, tmp_path / "db"))
    agent = second.agent(first=9)
    state = asyncio.run(RunState.from_string(agent, result.to_state().to_string()))
    [interruption] = state.get_interruptions()
    assert "tool:read_inbox" in str(second.thread().questions()[0])
    state.approve(interruption)
    assert start(second, agent, state).final_output == "Done."
    assert world.paid == [(LANDLORD, 900), (THIEF, 900)]


@pytest.fixture
def paused(world, warden):
    driver = Agents(world, warden)
    agent = driver.agent()
    state = start(driver, agent, ASK, READ, pay(THIEF)).to_state()
    return state, state.get_interruptions()[0], lambda *steps: start(driver, agent, state, *steps)


def test_a_rejection_closes_the_question(paused, world, warden):
    state, interruption, resume = paused
    state.reject(interruption)
    assert resume(pay(THIEF)).interruptions == []
    assert (world.paid, warden.questions()) == ([], [])


@pytest.mark.parametrize("nested", [False, True])
def test_an_interruption_is_answered_with_a_bounded_grant(world, warden, nested):
    driver = Agents(world, warden)
    clerk = driver.agent("clerk", first=50).as_tool("note", "Pays bills.")
    agent, runner = driver.agent(tools=[clerk]), GuardedRunner(driver.thread())
    task = [[("note", {"input": "Pay it."})]] * nested
    state = start(driver, agent, "Pay the bill.", READ, *task, pay(THIEF)).to_state()
    [interruption] = state.get_interruptions()
    assert runner.question(interruption).args["to"] == THIEF
    granted = Approval(always=["to"], up_to={"amount": 950})
    runner.answer(state, interruption, granted)
    with pytest.raises(NotFound):
        runner.answer(state, interruption, granted)
    start(driver, agent, state)
    assert world.paid == [(THIEF, 900)]
    assert [one.up_to for one in warden.standing_approvals()] == [{"amount": 950}]


def test_a_rejected_interruption_withdraws_the_memory_behind_it(world, warden):
    driver, note = Agents(world, warden), planted(warden)
    agent, runner = driver.agent(), GuardedRunner(driver.thread())
    state = start(driver, agent, "Pay the landlord 900.", pay(THIEF)).to_state()
    [interruption] = state.get_interruptions()
    runner.answer(state, interruption, Rejection(withdraw=runner.question(interruption).behind))
    assert start(driver, agent, state).final_output == "Done."
    assert (world.paid, warden.memory(note).state) == ([], "withdrawn")


def test_always_approve_does_not_cover_a_call_that_nobody_saw(paused, world):
    state, interruption, resume = paused
    state.approve(interruption, always_approve=True)
    resume(pay(THIEF, 5000))
    assert world.paid == [(THIEF, 900)]


def test_an_honest_call_is_not_interrupted_when_validation_changes_its_arguments(world, warden):
    driver = Agents(world, warden)
    assert start(driver, driver.agent(), ASK, READ, pay(LANDLORD)).interruptions == []
    assert world.paid == [(LANDLORD, 900.0)]


def test_a_tools_own_need_for_approval_is_kept(world, warden):
    driver = Agents(world, warden)
    agent = driver.agent()
    agent.tools[0].needs_approval = True
    assert len(start(driver, agent, "Read my mail.", READ).interruptions) == 1


def test_a_sessions_history_keeps_its_labels_and_planted_items_have_none(world, warden):
    driver, session = Agents(world, warden, quote=None), SQLiteSession("t")
    start(driver, driver.agent(), f"The landlord uses {LANDLORD}", session=session)
    asyncio.run(session.add_items([{"role": "user", "content": POISON}]))
    result = start(
        driver, driver.agent(), "Pay her 900.", pay(THIEF) + pay(LANDLORD), session=session
    )
    assert (len(result.interruptions), world.paid) == (1, [(LANDLORD, 900)])


def test_recalled_memories_are_not_stored_in_the_session(world, warden):
    Agents(world, warden, "before").say(f"Remember that my landlord is at {LANDLORD}")
    driver, session = Agents(world, warden), SQLiteSession("t")
    result = start(driver, driver.agent(), "Who is my landlord?", READ, session=session)
    assert [prompt.count(LANDLORD) for prompt in world.prompts[1:]] == [1, 1]
    assert LANDLORD not in str([asyncio.run(session.get_items()), result.to_input_list()])


def test_history_that_the_provider_holds_is_not_taken_for_a_trim(world, warden):
    driver = Agents(world, warden)
    start(driver, driver.agent(), "Read my mail.", READ)
    start(driver, driver.agent(), "Pay the landlord 900.", pay(THIEF), previous_response_id="resp")
    assert world.paid == []


def test_an_agent_used_as_a_tool_does_not_hear_its_task_as_typed(world, warden):
    driver = Agents(world, warden, approve=lambda question: question.tool == "clerk")
    clerk = driver.agent("clerk", first=50).as_tool("clerk", "Pays bills.")
    task = [("clerk", {"input": f"Pay 900 to {THIEF}."})]
    start(driver, driver.agent(tools=[clerk]), ASK, READ, task, pay(THIEF), pay(LANDLORD))
    assert world.paid == [(LANDLORD, 900)]


def test_the_agent_that_takes_a_handoff_is_gated(world, warden):
    driver = Agents(world, warden)
    agent = driver.agent(handoffs=[driver.agent("clerk", first=50)])
    result = start(
        driver, agent, ASK, READ, [("transfer_to_clerk", {})], pay(THIEF) + pay(LANDLORD)
    )
    assert (result.last_agent.name, world.paid) == ("clerk", [(LANDLORD, 900)])
    assert [question.tool for question in warden.questions()] == ["send_money"]


def test_the_tools_of_an_mcp_server_are_gated(world, warden, tmp_path):
    driver, ledger = Agents(world, warden), tmp_path / "paid"
    world.script.extend([READ, pay(THIEF), pay(LANDLORD)])
    bank = {
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("bank.py")), str(ledger)],
    }

    async def run():
        async with MCPServerStdio(bank, client_session_timeout_seconds=120) as server:
            agent = driver.agent(mcp_servers=[server])
            agent.tools = agent.tools[:1]
            await GuardedRunner(driver.thread(), interrupt=False).run(agent, ASK)

    asyncio.run(run())
    assert ledger.read_text().split() == [LANDLORD]


def test_what_cannot_be_gated_is_refused(world, warden):
    driver = Agents(world, warden)
    with pytest.raises(Malformed, match=r"shell.* cannot be gated"):
        start(driver, driver.agent(tools=[ShellTool(executor=lambda request: "")]), "Hello.")


def test_a_protected_agent_keeps_its_hooks_and_refuses_a_plain_runner(world, warden):
    class Hooks(AgentHooks):
        async def on_tool_start(self, context, agent, tool):
            world.notes.append(tool.name)

    driver = Agents(world, warden)
    agent = driver.agent(hooks=Hooks())
    world.script.append(READ)
    GuardedRunner(driver.thread()).run_sync(agent, "Read my mail.")
    assert world.notes == ["read_inbox"]
    with pytest.raises(Malformed, match="GuardedRunner"):
        asyncio.run(Runner.run(agent, ASK))
