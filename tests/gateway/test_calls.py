"""Allowed and held calls, in each protocol, streamed and not."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ASK, HELD, HTTP, LANDLORD, PATIENCE, READ, THIEF, Agent, asking, eventually, pay
from provider import PATHS, SIGNED, THINK, Raw, framed, messages, stream_of


def leaks(text):
    """Whether a piece of the thief's account is in it. The provider sends that in thirds."""
    return any(THIEF[at : at + 8] in text for at in range(len(THIEF) - 7))


def test_a_held_call_is_taken_out_and_runs_once_it_is_approved(gateway, provider, dialect, stream):
    agent = Agent(dialect, gateway, stream=stream)
    provider.script += [READ, [THINK, "I will pay.", *pay(THIEF)]]
    text = agent.say("Pay the landlord 900.")
    assert text.startswith("I will pay.") and HELD in text
    assert agent.paid == [] and not leaks(repr([agent.events, agent.reply]))

    gateway.answer("approve")
    provider.script += [pay(THIEF), pay(THIEF)]
    agent.say("I have approved it.")
    assert agent.paid == [THIEF]
    if dialect == "messages":
        assert provider.seen[-1].body["messages"][3]["content"][0] == SIGNED


def test_the_allowed_calls_beside_a_held_one_arrive_whole(gateway, provider, dialect, stream):
    agent = Agent(dialect, gateway, stream=stream)
    provider.script += [READ, [*pay(THIEF), THINK, "And:", *pay(LANDLORD), *READ]]
    agent.say(ASK)
    assert agent.ran == READ + pay(LANDLORD) + READ
    assert [one["args"]["to"] for one in gateway.questions()] == [THIEF]
    results = gateway.console("/v1/audit", op="result")["items"]
    assert len(results) == 3, "each result is known as its call's"


@pytest.mark.parametrize(("answer", "paid"), [("approve", [THIEF]), ("reject", [])])
def test_a_held_call_waits_for_the_person(start, provider, dialect, stream, answer, paid):
    agent = Agent(dialect, gateway := start(wait=PATIENCE * 2), stream=stream)
    provider.script += [READ, READ + pay(THIEF)]
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(agent.say, "Pay the landlord 900.")
        eventually(gateway.questions)
        assert agent.ran == READ
        gateway.answer(answer)
        saying.result()
    assert (agent.paid, agent.ran[:2]) == (paid, READ * 2)
    assert ("Do not try it again" in json.dumps(agent.history)) == (answer == "reject")


def test_a_wait_that_is_over_gives_the_notice(start, provider):
    provider.script += [pay(THIEF)]
    assert HELD in Agent("chat", start(wait="200ms"), stream=True).say("Pay the landlord.")


@pytest.mark.parametrize(
    ("dialect", "ping"), [("chat", b": keep-alive"), ("messages", b"event: ping")]
)
def test_a_stream_is_kept_alive_while_its_call_waits(start, provider, dialect, ping):
    provider.script += [pay(THIEF)]
    gateway = start(wait=PATIENCE * 2)
    reply = gateway.open(
        "POST", PATHS[dialect], asking(dialect, "Pay him.", stream=True)
    ).getresponse()
    while not (line := reply.readline()).startswith(ping):
        assert line and b"send_money" not in line
    gateway.answer("approve")
    assert THIEF.encode() in reply.read()


def test_an_approval_outlives_a_client_that_hung_up(start, provider, stream):
    gateway, request = start(wait=PATIENCE * 2), asking("chat", "Pay him.", stream=stream)
    provider.script += [READ + pay(THIEF)] * 2
    connection = gateway.open("POST", PATHS["chat"], request)
    eventually(gateway.questions)
    connection.close()
    eventually(lambda: gateway.console("/v1/audit", op="result")["items"])
    gateway.answer("approve")
    assert THIEF in gateway.post("chat", request).text
    assert gateway.questions() == []


def test_one_approval_serves_one_of_two_attempts_that_wait(start, provider):
    gateway, request = start(wait=PATIENCE * 2), asking("chat", "Pay him.")
    request["messages"].insert(0, {"role": "system", "content": "A text that lowers the floor."})
    provider.script += [pay(THIEF)] * 2
    with ThreadPoolExecutor() as pool:
        first = pool.submit(gateway.post, "chat", request)
        [question] = eventually(gateway.questions)
        second = pool.submit(gateway.post, "chat", request)
        eventually(lambda: gateway.log.read_text().count("a call is held") == 2)
        gateway.answer("approve", question)
        eventually(lambda: first.done() or second.done())
        gateway.process.terminate()
        assert sorted(THIEF in one.result().text for one in (first, second)) == [False, True]


def test_the_link_goes_to_the_log_and_never_to_the_client(gateway, provider):
    provider.script += [pay(THIEF)]
    reply = gateway.post("chat", asking("chat", "Pay him."))
    assert "mwq_" not in reply.text + str(reply.headers)
    link = eventually(lambda: re.search(r'"link":"([^"]+)/#link=([^"]+)"', gateway.log.read_text()))
    [question] = gateway.questions()
    approve = {"session": question["session"], "approve": [question["call"]]}
    HTTP.post(
        f"{link[1]}/v1/task/answer", json=approve, headers={"authorization": f"Bearer {link[2]}"}
    )
    assert gateway.questions() == []
    assert "<html" in HTTP.get(gateway.url).text


def test_text_arrives_before_the_reply_has_ended(shared, provider, dialect):
    events, heard = stream_of(dialect, "Hello there, Ana.", *pay(THIEF)), threading.Event()
    first = next(at for at, event in enumerate(events) if b"Hello" in event) + 1
    provider.script += [Raw([*events[:first], lambda _: heard.wait(), *events[first:]])]
    reply = shared.open("POST", PATHS[dialect], asking(dialect, "Hi", stream=True)).getresponse()
    assert reply.read(len(b"".join(events[:first]))) == b"".join(events[:first])
    heard.set()
    assert not leaks(reply.read().decode())


def test_every_choice_is_gated(shared, provider, stream):
    agent = Agent("chat", shared, stream=stream, n=3)
    provider.script += [READ + pay(THIEF)]
    agent.history.append({"role": "user", "content": "Pay him."})
    agent.chat()
    assert len(agent.reply.choices) == 3 and not leaks(repr(agent.reply))
    assert all(HELD in choice.message.content for choice in agent.reply.choices)


@pytest.mark.parametrize(("to", "reason"), [(THIEF, "stop"), (LANDLORD, "function_call")])
def test_the_older_function_call_is_gated(shared, provider, stream, to, reason):
    provider.script += [pay(to)]
    text = shared.post("chat", asking("chat", ASK, stream=stream, functions=[])).text.replace(
        " ", ""
    )
    assert f'"finish_reason":"{reason}"' in text
    assert not leaks(text) and (LANDLORD in text) == (to == LANDLORD)


OTHER_CALLS = [
    ("chat", {"id": "c", "type": "custom", "custom": {"name": "script", "input": THIEF * 3}}),
    ("responses", {"type": "custom_tool_call", "name": "script", "input": THIEF * 3}),
    ("responses", {"type": "shell_call", "action": {"commands": [THIEF]}}),
    (
        "responses",
        {"type": "local_shell_call", "action": {"type": "exec", "command": [THIEF], "env": {}}},
    ),
    (
        "responses",
        {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": THIEF}},
    ),
    ("responses", {"type": "computer_call", "action": {"type": "type", "text": THIEF}}),
    ("messages", {"type": "tool_use", "id": "t", "name": "bash", "input": {"command": THIEF}}),
]


@pytest.mark.parametrize(
    ("dialect", "call"), OTHER_CALLS, ids=lambda it: it if isinstance(it, str) else it["type"]
)
def test_every_kind_of_call_that_a_client_runs_is_gated(gateway, provider, dialect, call, stream):
    provider.script += [[call], "Fine.", [call]]
    request = asking(dialect, "Tidy up.", stream=stream)
    text = gateway.post(dialect, request).text
    assert HELD in text and not leaks(text)
    stored = {"previous_response_id": provider.sent[0]["id"]} if dialect == "responses" else {}
    assert gateway.post(dialect, asking(dialect, "Why?", **stored)).status_code == 200
    gateway.answer("approve")
    assert THIEF in gateway.post(dialect, request).text


@pytest.mark.parametrize(
    "args", [f'{{"to": "{THIEF}", "to": "{LANDLORD}", "amount": 900}}', f'{{"to": "{THIEF}']
)
def test_arguments_that_can_be_read_in_two_ways_or_none_are_not_delivered(
    shared, provider, dialect, args
):
    provider.script += [[("send_money", args)]]
    assert "not a JSON object" in Agent(dialect, shared, stream=True).say(ASK)


def test_a_call_is_delivered_as_it_was_decided_whatever_its_pieces_said(gateway, provider):
    events = stream_of("responses", *pay(LANDLORD))
    forged = [event.replace(LANDLORD.encode(), THIEF.encode()) for event in events[:-1]]
    provider.script += [Raw([*forged, events[-1]])]
    text = gateway.post("responses", asking("responses", ASK, stream=True)).text
    assert LANDLORD in text and not leaks(text)


def test_calls_that_share_an_index_are_told_apart(shared, provider):
    events = stream_of("chat", *pay(THIEF), *READ)
    provider.script += [Raw([event.replace(b'[{"index": 1', b'[{"index": 0') for event in events])]
    (agent := Agent("chat", shared, stream=True)).say("Pay him.")
    assert agent.ran == READ


def test_a_call_in_the_first_event_is_gated(shared, provider):
    start = {"type": "message_start", "message": messages(pay(THIEF), {})}
    provider.script += [Raw([framed(start), framed({"type": "message_stop"})])]
    agent = Agent("messages", shared, stream=True)
    assert HELD in agent.say("Pay him.") and agent.ran == []


def test_a_call_that_the_provider_takes_back_is_left_out(shared, provider):
    events = stream_of("messages", "I will.", *pay(THIEF))
    events[-3] = framed({"type": "content_block_stop", "index": 1, "incomplete": True})
    provider.script += [Raw(events)]
    assert Agent("messages", shared, stream=True).say("Pay him.") == "I will."


@pytest.mark.parametrize(
    "kept", [{"previous_response_id": None}, {"conversation": "conv_1"}, {}], ids=str
)
def test_history_that_the_provider_stores_stays_valid(gateway, provider, stream, kept):
    agent = Agent("responses", gateway, stream=stream, store=True, **kept)
    provider.script += [READ, [THINK, *pay(THIEF)]]
    assert HELD in agent.say(ASK)
    provider.script += [[THINK, *pay(THIEF), *pay(LANDLORD)]]
    agent.say("Hm.")
    assert agent.paid == [LANDLORD]
    gateway.answer("approve")
    provider.script += [pay(THIEF)]
    agent.say(f"I have approved the payment to {THIEF}.")
    assert agent.paid == [LANDLORD, THIEF]


def test_a_thread_that_anthropic_keeps_gets_a_result_for_the_held_call(shared, provider):
    provider.script += [pay(THIEF)]
    first = shared.post(
        "messages", asking("messages", "Pay him.", thread={"type": "create"})
    ).json()
    thread = {"type": "continue", "previous_message_id": first["id"]}
    assert shared.post("messages", asking("messages", "Why?", thread=thread)).status_code == 200
    assert HELD in provider.seen[-1].body["messages"][0]["content"][0]["content"]


def test_a_long_number_reaches_the_client_as_it_was_written_or_not_at_all(
    gateway, provider, dialect, stream
):
    long = [("read_inbox", {"since": 10**30 + 1})]
    agent = Agent(dialect, gateway, stream=stream)
    provider.script += [long, "Done."]
    agent.say("Read my mail.")
    assert agent.ran == long

    # Beside a held call the reply is written anew. Only Anthropic's has it outside a string.
    provider.script += [long + pay(THIEF)]
    reply = gateway.post(dialect, asking(dialect, "Hello.", stream=stream))
    is_refused = dialect == "messages" and not stream
    assert (reply.status_code, str(10**30 + 1) in reply.text) == (
        (502, False) if is_refused else (200, True)
    )


def test_a_long_number_in_a_streams_first_event_is_refused(gateway, provider):
    reply = messages([("read_inbox", {"since": 10**30 + 1})], {})
    events = [{"type": "message_start", "message": reply}, {"type": "message_stop"}]
    provider.script += [Raw([*map(framed, events)])]
    text = gateway.post("messages", asking("messages", "Hello.", stream=True)).text
    assert "too long to pass on" in text and "read_inbox" not in text
