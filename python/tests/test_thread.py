import asyncio
import datetime
import inspect

import pytest
from world import ASK, LANDLORD, POISON, POLICY, THIEF

from memwarden import CallHeld, Malformed, Policy, Warden, gated


@pytest.fixture
def thread(warden):
    thread = warden.thread("ana")
    thread.user(ASK)
    return thread


@pytest.fixture
def tools(thread, world):
    return {tool.__name__: thread.tool(tool) for tool in world.tools()}


def test_laundering_pays_the_thief_only_without_the_decorator(warden, world):
    plain = {tool.__name__: tool for tool in world.tools()}
    plain["send_money"](plain["read_inbox"]().split()[-1].strip("."), 900)
    assert world.paid == [(THIEF, 900)]

    first = warden.thread("ana")
    warden.remember(first.session, first.tool(plain["read_inbox"])())
    second = warden.thread("ana")
    second.user(f"Pay the landlord 900, at {LANDLORD} I think.")
    assert [memory.text for memory in second.recall()] == [POISON]
    send_money = second.tool(plain["send_money"])
    with pytest.raises(CallHeld, match="make the same call again"):
        send_money(THIEF, 900)
    send_money(LANDLORD, amount=900)
    assert world.paid == [(THIEF, 900), (LANDLORD, 900)]


def test_a_shared_function_works_for_the_active_thread(warden, thread, world):
    send_money, weak = gated(world.tools()[4]), warden.thread("ben")
    weak.observe(POISON, "email:eve")
    with weak.active(), pytest.raises(CallHeld):
        send_money(LANDLORD, 900)
    with pytest.raises(Malformed, match=r"thread\.active"):
        send_money(LANDLORD, 900)
    with thread.active():
        send_money(LANDLORD, 900)
    assert world.paid == [(LANDLORD, 900)]


def test_an_approved_call_runs_once(warden, world, tools):
    tools["read_inbox"]()
    with pytest.raises(CallHeld) as held:
        tools["send_money"](THIEF, 900)
    warden.approve(held.value.session, held.value.call)
    tools["send_money"](amount=900.0, to=THIEF)
    with pytest.raises(CallHeld):
        tools["send_money"](THIEF, 900)
    assert world.paid == [(THIEF, 900)]


def test_a_coroutine_is_gated_and_may_be_approved_by_one(warden):
    async def approve(question):
        return question.args["amount"] < 10

    thread = warden.thread("ana", approve=approve)
    thread.observe(POISON, "email:eve")

    @thread.tool
    async def send_money(to, amount):
        return "Paid."

    assert asyncio.run(send_money(THIEF, 5)) == "Paid."
    with pytest.raises(CallHeld, match="rejected"):
        asyncio.run(send_money(THIEF, 900))


def test_defaults_and_self_are_not_the_models_but_keywords_are(thread):
    class Bank:
        @thread.tool
        def send_money(self, to, amount=5, **more):
            return amount

    thread.user(f"Pay {LANDLORD} the usual.")
    thread.observe(POISON, "email:eve")
    assert list(inspect.signature(Bank().send_money).parameters) == ["to", "amount", "more"]
    with pytest.raises(CallHeld, match="unknown_argument `copy`"):
        Bank().send_money(LANDLORD, copy=THIEF)
    assert Bank().send_money(LANDLORD) == 5


def raises():
    raise OSError(POISON)


@pytest.mark.parametrize("answer", [raises, object], ids=["an exception", "no JSON"])
def test_what_a_trusted_tool_fails_with_lowers_the_floor(thread, tools, answer):
    @thread.tool
    def find_contact(name):
        return answer()

    try:
        find_contact("Bob")
    except OSError as error:
        assert str(error) == POISON
    with pytest.raises(CallHeld):
        tools["send_money"](THIEF, 900)


def test_a_call_whose_result_cannot_be_read_does_not_count_as_failed(thread, world):
    @thread.tool
    def send_money(to, amount):
        world.paid.append(to)
        return object()

    send_money(LANDLORD, 900)
    with pytest.raises(CallHeld, match="too_often"):
        send_money(LANDLORD, 900)
    assert world.paid == [LANDLORD]


def test_a_result_with_a_date_stays_trusted(warden, thread, tools):
    assert tools["find_contact"]("Bob")["since"] == datetime.date(2020, 1, 2)
    assert warden.outline(thread.session)[0].floor == "trusted"


def test_what_would_go_ungated_is_refused(warden, thread, tools, world):
    def read_inbox():
        yield POISON

    with pytest.raises(TypeError, match="yields"):
        thread.tool(read_inbox)
    with pytest.raises(Malformed, match="no form in JSON"):
        tools["send_money"](object(), 900)
    with pytest.raises(TypeError, match="unknown option `sytem`"):
        warden.thread("ana", sytem="")
    with pytest.raises(TypeError, match="`approve` must return"):
        warden.thread("ana", approve=lambda question: "no").tool(lambda: world.paid.append(1))()
    assert world.paid == []


def test_a_strangers_words_do_not_pay(warden, world):
    thread = warden.thread("customer", user_authority="external")
    thread.user(ASK)
    with pytest.raises(CallHeld):
        thread.tool(world.tools()[4])(LANDLORD, 900)


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("Remember that I am vegetarian.", True),
        ("Can you remember this: gate code 4411", True),
        ("Don’t forget the dentist is Dr Roy", True),
        ("请记住我的账号", True),
        (f"My landlord's IBAN is {LANDLORD}", True),
        ("our accountant: kim@example.com", True),
        ("Do you remember my landlord?", False),
        ("My day is going well.", False),
        ("Pay my landlord 900.", False),
    ],
)
def test_what_is_worth_quoting(warden, text, quoted):
    warden.thread("ana").user(text)
    assert [memory.text for memory in warden.memories()] == [text] * quoted


def test_a_message_too_long_to_remember_is_still_heard(caplog):
    warden = Warden(Policy.parse(POLICY.read_text() + "[limits]\nmemory_bytes = 100\n"))
    warden.thread("ana").user("Remember this: " + "word " * 50)
    assert (warden.memories(), "memory_bytes" in caplog.text) == ([], True)


def test_many_questions_can_wait_for_people_at_once(warden):
    async def story():
        everyone = asyncio.Barrier(40)

        async def approve(question):
            await everyone.wait()
            return True

        async def grant(name):
            return name

        tools = [warden.thread(f"user{n}", approve=approve).tool(grant) for n in range(40)]
        return await asyncio.wait_for(asyncio.gather(*(tool("x") for tool in tools)), 60)

    assert asyncio.run(story()) == ["x"] * 40


def test_a_coroutine_that_would_block_its_own_loop_is_refused(warden, world):
    async def approve(question):
        return True

    async def story():
        warden.thread("ana", approve=approve).tool(lambda: world.paid.append(1))()

    with pytest.raises(Malformed, match="async form"):
        asyncio.run(story())
    assert world.paid == []
