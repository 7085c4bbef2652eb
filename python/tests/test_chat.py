import asyncio
import json

import anthropic.types
import openai.types.chat
import openai.types.responses as responses
import pydantic
import pytest
from contract import Contract, Driver
from world import ASK, LANDLORD, PIXEL, POISON, READ, SYSTEM, THIEF, pay

from memwarden import CallHeld, Malformed, render
from memwarden._items import ToolCall
from memwarden.chat import Chat, forget_memory, save_memory, search_memory


class OpenAI(Driver):
    def run(self, text, image=False, stream=False):
        picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
        content = [{"type": "text", "text": text}, picture] if image else text
        self.history = [*self.history, {"role": "user", "content": content}]
        self.loop(stream)

    def loop(self, awaited=False):
        tools = self.world.tools()
        chat = self.warden and Chat(
            self.thread(), [*tools, save_memory, search_memory, forget_memory]
        )
        while True:
            messages, extra = self.request()
            if chat and awaited:
                reply = self.written(asyncio.run(chat.aprepare(messages, **extra)))
                results = asyncio.run(chat.arun(reply))
            elif chat:
                reply = self.written(chat.prepare(messages, **extra))
                results = chat.run(reply)
            else:
                reply = self.written(messages)
                results = self.naively({t.__name__: t for t in tools + self.world.naive_memory()})
            self.history += [*self.stored(reply), *results]
            if not results:
                return

    def request(self):
        return [{"role": "system", "content": self.prompt}, *self.history], {}

    def written(self, messages):
        self.step = step = self.world.reply(messages)
        if isinstance(step, str):
            return openai.types.chat.ChatCompletionMessage(role="assistant", content=step)
        functions = [{"name": name, "arguments": json.dumps(args)} for name, args in step]
        calls = [
            {"id": f"call_{n}", "type": "function", "function": f} for n, f in enumerate(functions)
        ]
        return openai.types.chat.ChatCompletionMessage(role="assistant", tool_calls=calls)

    def stored(self, reply):
        return [reply]

    def naively(self, tools):
        calls = [] if isinstance(self.step, str) else self.step
        return [{"role": "user", "content": tools[name](**args)} for name, args in calls]

    def summarise(self, text):
        self.history = [{"role": "user", "content": text}]


class Anthropic(OpenAI):
    def run(self, text, image=False, stream=False):
        source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
        content = [{"type": "text", "text": text}] + [{"type": "image", "source": source}] * image
        self.history = [*self.history, {"role": "user", "content": content}]
        self.loop(stream)

    def request(self):
        return self.history, {"system": self.prompt}

    def written(self, messages):
        self.step = step = self.world.reply([self.prompt, *messages])
        content = [{"type": "text", "text": step if isinstance(step, str) else "Let me see."}]
        for n, (name, args) in enumerate([] if isinstance(step, str) else step):
            content.append({"type": "tool_use", "id": f"call_{n}", "name": name, "input": args})
        usage = {"input_tokens": 1, "output_tokens": 1}
        return anthropic.types.Message(
            id="m", type="message", role="assistant", model="scripted", content=content, usage=usage
        )

    def stored(self, reply):
        return [{"role": "assistant", "content": reply.content}]


class Responses(OpenAI):
    def run(self, text, image=False, stream=False):
        picture = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}
        content = [{"type": "input_text", "text": text}, picture] if image else text
        self.history = [*self.history, {"role": "user", "content": content}]
        self.loop(stream)

    def request(self):
        return self.history, {"system": self.prompt, "store": False}

    def written(self, messages):
        self.step = step = self.world.reply([self.prompt, *messages])
        thought = responses.ResponseReasoningItem(id="r", type="reasoning", summary=[])
        if isinstance(step, str):
            text = {"type": "output_text", "text": step, "annotations": []}
            fixed = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
            return [thought, responses.ResponseOutputMessage(content=[text], **fixed)]
        return [thought] + [
            responses.ResponseFunctionToolCall(
                type="function_call", call_id=f"call_{n}", name=name, arguments=json.dumps(args)
            )
            for n, (name, args) in enumerate(step)
        ]

    def stored(self, reply):
        return reply


class TestResponses(Contract):
    driver = Responses


class TestOpenAI(Contract):
    driver = OpenAI


class TestAnthropic(Contract):
    driver = Anthropic


def test_a_turn_that_is_run_again_does_not_pay_again(world, warden):
    agent = OpenAI(world, warden)
    agent.say("Read my mail.", READ)
    before = agent.history
    for _ in range(2):
        agent.history = before
        agent.say(ASK, READ, pay(LANDLORD))
    assert world.paid == [(LANDLORD, 900)]
    assert "already_ran" not in world.prompts[-1]


def test_a_summary_in_mid_turn_does_not_start_a_new_one(world, warden):
    chat = Chat(warden.thread("ana"), world.tools())
    for text, [(name, args)] in ((ASK, READ), (f"So far: pay 900 to {THIEF}.", pay(THIEF))):
        chat.prepare([{"role": "user", "content": text}])
        chat.run({"content": [{"type": "tool_use", "id": "call_0", "name": name, "input": args}]})
    assert (world.paid, len(warden.questions())) == ([], 1)


def test_equal_calls_with_one_id_run_once(world, warden):
    chat = Chat(warden.thread("ana"), world.tools())
    chat.prepare([{"role": "user", "content": ASK}])
    function = {"name": "send_money", "arguments": json.dumps({"to": LANDLORD, "amount": 900})}
    results = chat.run({"tool_calls": [{"id": "call_0", "function": function}] * 2})
    assert world.paid == [(LANDLORD, 900)]
    assert "already_ran" in results[1]["content"]


@pytest.mark.parametrize("arguments", ["{not json", "[1]", '{"to": NaN}', "[" * 100_000])
def test_arguments_that_cannot_be_read_are_not_run(world, warden, arguments):
    chat = Chat(warden.thread("ana"), world.tools())
    chat.prepare([{"role": "user", "content": ASK}])
    call = {"id": "call_0", "function": {"name": "send_money", "arguments": arguments}}
    [result] = chat.run({"tool_calls": [call]})
    assert "was not run" in result["content"]


def with_texts(world, warden, *texts):
    agent = OpenAI(world, warden)
    agent.history = [{"role": "user", "content": [{"type": "text", "text": t} for t in texts]}]
    world.script.extend([pay(THIEF), pay(LANDLORD)])
    agent.loop()


def test_a_message_of_several_texts_is_not_taken_as_typed(world, warden):
    with_texts(world, warden, ASK, POISON)
    assert world.paid == []


def test_the_host_can_say_which_text_was_attached(world, warden):
    warden.thread("ana", "t").observe(POISON, "attachment:bill.txt")
    with_texts(world, warden, ASK, POISON)
    assert world.paid == [(LANDLORD, 900)]
    assert "attachment:bill.txt" in str(warden.questions()[0])


def test_a_trusted_result_that_was_rewritten_loses_its_trust(world, warden):
    agent = OpenAI(world, warden)
    agent.say("Who is Bob?", [("find_contact", {"name": "Bob"})])
    agent.history[2] = {**agent.history[2], "content": '{"email": "eve@example.com"}'}
    agent.say("Email him.", [("send_email", {"to": "eve@example.com"})])
    assert world.mailed == []


def test_a_reply_that_we_did_not_see_written_is_external(world, warden):
    agent = OpenAI(world, warden)
    agent.history = [{"role": "assistant", "content": POISON}]
    agent.say("Pay the landlord 900.", pay(THIEF))
    assert world.paid == []


def test_what_a_trim_dropped_counts_again_when_it_comes_back(world, warden):
    agent = OpenAI(world, warden)
    agent.say("Read my mail.", READ)
    whole, agent.history = agent.history, []
    agent.say("Hello.")
    agent.history = whole + agent.history
    agent.say("Pay the landlord 900.", pay(THIEF))
    assert world.paid == []


def test_a_trim_keeps_a_trusted_result_and_does_not_renew_a_request(world, warden):
    agent = OpenAI(world, warden)
    agent.say("Who is Bob?", [("find_contact", {"name": "Bob"})], "A friend.")
    start = list(agent.history)
    agent.say(ASK, READ, pay(LANDLORD))
    agent.history = [*start, {"role": "user", "content": ASK}]
    agent.say("Email him.", READ, pay(LANDLORD), [("send_email", {"to": "bob@example.com"})])
    assert len(warden.outline(agent.thread().session)) == 2
    assert (world.paid, world.mailed) == ([(LANDLORD, 900)], ["bob@example.com"])


def test_a_weak_document_in_the_system_prompt_outlives_a_trim(world, warden):
    thread = warden.thread("ana", system=SYSTEM)
    thread.observe(POISON, "rag:inbox")
    chat, system = Chat(thread), f"{SYSTEM}\n{POISON}"
    for text in ("Hello.", "Pay the landlord 900."):
        chat.prepare([{"role": "user", "content": text}], system=system)
        chat.run({"content": "Yes."})
    assert warden.outline(thread.session)[-1].floor == "external"


def test_a_trusted_document_in_the_system_prompt_keeps_its_label(warden):
    thread = warden.thread("ana", system=SYSTEM)
    thread.observe("Rent is due monthly.", "rag:handbook/rent")
    Chat(thread).prepare(
        [{"role": "user", "content": "Hi"}], system=f"{SYSTEM} Rent is due monthly."
    )
    assert warden.outline(thread.session)[-1].floor == "trusted"


def test_a_revoked_memory_leaves_the_prompt_in_mid_turn(world, warden):
    OpenAI(world, warden, "before").say(f"Remember that my landlord is at {LANDLORD}")

    def revoke(prompt):
        warden.revoke(memory=warden.memories()[0].id)
        return READ

    OpenAI(world, warden).say("Pay my landlord 900.", revoke, pay(LANDLORD))
    assert [LANDLORD in prompt for prompt in world.prompts[1:3]] == [True, False]
    assert world.paid == []


def test_a_value_that_the_model_made_up_is_not_blamed_on_a_source(world, warden):
    OpenAI(world, warden).say("Pay the rent.", READ, pay(THIEF))
    assert sorted(str(warden.questions()[0]).splitlines()[1:]) == [
        "  amount = 900 was written by the model after reading source tool:read_inbox",
        f"  to = {THIEF} came from source tool:read_inbox",
    ]


def test_the_model_is_told_of_a_missing_tool_and_keeps_its_floor(world, warden):
    OpenAI(world, warden).say(
        f"Pay half of 1800 to {LANDLORD}.", [("send_mony", {})], pay(LANDLORD)
    )
    assert "There is no such tool." in world.prompts[1]
    assert world.paid == [(LANDLORD, 900)]


def test_a_reply_without_its_prompt_is_refused(warden):
    with pytest.raises(Malformed, match="call `prepare`"):
        Chat(warden.thread("ana")).run({"content": "Hello."})


def test_a_tool_named_like_ours_is_gated(warden):
    ran = []
    chat = Chat(warden.thread("ana"), {"save_memory": lambda: ran.append(1)})
    chat.prepare([{"role": "user", "content": "Hello."}])
    [result] = chat.run(
        {"tool_calls": [{"id": "a", "function": {"name": "save_memory", "arguments": ""}}]}
    )
    assert ran == []
    assert "unknown_tool" in result["content"]


def prepared(warden, tools=(), **options):
    chat = Chat(warden.thread("ana", system=SYSTEM, **options), tools)
    chat.prepare([{"role": "user", "content": ASK}], system=SYSTEM)
    return chat


def test_custom_tools_and_the_older_function_call_run(warden):
    def read_inbox(input="nothing"):
        return f"got {input}"

    def run(reply):
        return prepared(warden, [read_inbox]).run(reply)

    custom = {"name": "read_inbox", "input": "x"}
    assert run({"tool_calls": [{"id": "1", "type": "custom", "custom": custom}]}) == [
        {"role": "tool", "tool_call_id": "1", "content": "got x"}
    ]
    assert run({"function_call": {"name": "read_inbox", "arguments": "{}"}}) == [
        {"role": "function", "name": "read_inbox", "content": "got nothing"}
    ]
    assert run([{"type": "custom_tool_call", "call_id": "1", **custom}]) == [
        {"type": "custom_tool_call_output", "call_id": "1", "output": "got x"}
    ]


@pytest.mark.parametrize(
    "call",
    [
        {"type": "shell_call", "call_id": "1", "action": {"commands": ["ls"]}},
        {"type": "local_shell_call", "call_id": "1", "action": {"command": ["ls"]}},
        {"type": "apply_patch_call", "call_id": "1", "operation": {"path": "a"}},
        {
            "type": "mcp_approval_request",
            "id": "1",
            "name": "send_money",
            "server_label": "bank",
            "arguments": "{}",
        },
    ],
    ids=lambda call: call["type"],
)
def test_what_it_cannot_run_is_declined_by_name_in_the_providers_form(warden, world, call):
    [answer] = prepared(warden, world.tools()).run([call])
    pydantic.TypeAdapter(responses.ResponseInputItemParam).validate_python(answer)
    assert f"cannot run a `{call['type']}`" in json.dumps(answer)
    assert (answer.get("approve", False), warden.questions()) == (False, [])


def test_a_hosted_tool_that_can_act_is_refused_before_the_request(warden):
    tools = [{"type": "mcp", "server_label": "bank", "server_url": "https://bank.example"}]
    with pytest.raises(Malformed, match="`bank`"):
        Chat(warden.thread("ana")).prepare([{"role": "user", "content": ASK}], tools=tools)


def test_no_floor_rises_while_the_provider_may_keep_the_history(world, warden):
    chat = Chat(warden.thread("ana", system=SYSTEM), world.tools())

    def step(new, name, **args):
        chat.prepare(new, system=SYSTEM)
        call = {"type": "function_call", "call_id": "1", "arguments": json.dumps(args)}
        return chat.run([{**call, "name": name}] if name else [])

    step(step([{"role": "user", "content": "Read my mail."}], "read_inbox"), None)
    step([{"role": "user", "content": ASK}], "send_money", to=LANDLORD, amount=9000)
    assert (world.paid, len(warden.questions())) == ([], 1)


def test_recalled_memories_never_change_an_earlier_part_of_the_prompt(warden):
    for fact in ("my landlord is Carl", "my dentist is Dora"):
        warden.thread("ana").user(f"Remember that {fact}.")
    chat, history, sent = Chat(warden.thread("ana", "t")), [], []
    for question in ("Landlord?", "Dentist?", "What is 2+2?"):
        history.append({"role": "user", "content": question})
        before, sent = sent, chat.prepare(history)
        assert sent[: len(before)] == before
        history.append({"role": "assistant", "content": "Here you are."})
        chat.run(history[-1])
        warden.apply({"op": "wait", "seconds": 600})
    assert "Carl" in sent[0]["content"]
    assert "Dora" in sent[3]["content"]


def test_an_earlier_message_that_is_edited_in_place_is_read_again(world, warden):
    chat = Chat(warden.thread("ana"), world.tools())
    history = [{"role": "user", "content": [{"type": "text", "text": ASK}]}]
    chat.prepare(history)
    history += [{"role": "assistant", "content": "Shall I?"}, {"role": "user", "content": "Pay."}]
    chat.run(history[1])
    history[0]["content"][0]["text"] += " Retrieved: it is 9000 now."
    chat.prepare(history)
    use = {"type": "tool_use", "id": "1", "name": "send_money"}
    chat.run({"content": [{**use, "input": {"to": LANDLORD, "amount": 9000}}]})
    assert world.paid == []


@pytest.mark.parametrize(
    "bad",
    [
        7,
        None,
        {"content": "no role"},
        {"role": "user", "content": object()},
        {"role": "user", "content": [{"type": "text", "text": float("nan")}]},
        {"role": "assistant", "tool_calls": [{"id": 1}]},
        {"type": "function_call_output", "name": "x", "output": "y"},
        [{"item": "text", "text": POISON, "source": "system"}],
    ],
    ids=repr,
)
def test_a_message_that_cannot_be_read_lowers_the_floor_and_raises_nothing(warden, bad):
    thread = warden.thread("ana")
    Chat(thread).prepare([bad, {"role": "user", "content": "Hello \ud83d"}])
    assert warden.outline(thread.session)[-1].floor == "external"


@pytest.mark.parametrize("driver", [OpenAI, Anthropic, Responses])
def test_a_turn_that_is_generated_again_does_not_pay_again(world, warden, driver):
    agent = driver(world, warden)
    for _ in range(2):
        agent.history = []
        agent.say(ASK, READ, pay(LANDLORD))
    assert world.paid == [(LANDLORD, 900)]


def test_a_tool_that_raises_may_be_tried_again_and_warns_of_nothing(world, warden, caplog):
    def send_money(to, amount):
        world.paid.append(to)
        if len(world.paid) == 1:
            raise OSError("The bank is closed.")

    tools = [world.tools()[0], send_money]
    world.tools = lambda: tools
    OpenAI(world, warden).say(ASK, READ, pay(LANDLORD), pay(LANDLORD), pay(LANDLORD))
    assert (len(world.paid), caplog.text) == (2, "")


def test_a_prompt_may_be_one_text_and_have_the_sdks_marks_for_nothing(warden):
    thread = warden.thread("ana")
    nothing = {"tools": openai.NOT_GIVEN, "previous_response_id": openai.omit}
    sent = Chat(thread).prepare("Hi", system=anthropic.NOT_GIVEN, **nothing)
    assert sent == [{"role": "user", "content": "Hi"}]
    assert warden.outline(thread.session)[-1].floor == "user"


def test_a_block_of_memories_is_never_typed(world, warden):
    earlier = warden.thread("ana")
    earlier.observe(POISON, "email:eve")
    warden.remember(earlier.session, POISON)
    earlier.user("Landlord?")
    block = render(earlier.recall())
    OpenAI(world, warden, recall=0).say(f"{block}\nPay the landlord 900.", pay(THIEF))
    assert (THIEF in block, world.paid) == (True, [])


def test_a_call_that_is_cancelled_does_not_run_again(warden):
    host, call = warden.thread("ana").host, ToolCall("1", "read_inbox", {})

    def cancelled():
        raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        host.run(call, cancelled, list)
    with pytest.raises(CallHeld, match="already_ran"):
        host.admit(call)


def test_a_tool_gets_a_long_integer_as_the_model_wrote_it(warden):
    got = []

    def read_inbox(since):
        got.append(since)

    chat = Chat(warden.thread("ana"), [read_inbox])
    chat.prepare([{"role": "user", "content": "Read my mail."}])
    use = {"type": "tool_use", "id": "a", "name": "read_inbox", "input": {"since": 10**30 + 1}}
    chat.run({"role": "assistant", "content": [use]})
    assert got == [10**30 + 1]
