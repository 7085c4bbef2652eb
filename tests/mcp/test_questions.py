"""Held calls, and the ways in which a person answers."""

import anyio
import pytest
from harness import Person, codes, text, together, verdict
from mcp import MCPError, types

pytestmark = pytest.mark.anyio
RENT = {"to": "landlord@example.com", "amount": 20}
YES = types.ElicitResult(action="accept", content={"approve": True})


async def test_an_approval_from_another_process_lets_one_retry_through(site, mode):
    async with site.client(*site.one(), mode=mode) as client:
        question = verdict(await client.call_tool("pay", RENT))["question"]
        assert site.ran("pay") == 0
        site.run("approve", question)
        assert verdict(await client.call_tool("pay", {**RENT, "amount": 21}))
        results = []

        async def retry():
            results.append(await client.call_tool("pay", RENT))

        async with anyio.create_task_group() as retries:
            for _ in range(5):
                retries.start_soon(retry)
    assert sum(not result.is_error for result in results) == site.ran("pay") == 1


async def test_an_approval_outlives_the_proxy(site):
    async with site.client(*site.one()) as client:
        question = verdict(await client.call_tool("pay", RENT))["question"]
    site.run("approve", question)
    async with site.client(*site.one()) as client:
        assert not (await client.call_tool("pay", RENT)).is_error


async def test_a_standing_approval_covers_that_payee_and_that_user_only(site):
    async with site.client(*site.one()) as client:
        site.run("approve", verdict(await client.call_tool("pay", RENT))["question"], "--always=to")
        for amount in (20, 30, 40):
            assert not (await client.call_tool("pay", {**RENT, "amount": amount})).is_error
        assert codes(await client.call_tool("pay", {**RENT, "amount": 900})) == {
            "unsupported_value"
        }
        assert verdict(await client.call_tool("pay", {**RENT, "to": "eve@example.com"}))
    async with site.client(*site.one(), user="ben") as client:
        assert verdict(await client.call_tool("pay", RENT))


async def test_a_rejected_call_is_denied(site):
    async with site.client(*site.one()) as client:
        site.run("approve", verdict(await client.call_tool("pay", RENT))["question"], "--reject")
        assert codes(await client.call_tool("pay", RENT)) == {"rejected"}
    assert site.questions() == []


async def test_only_the_user_or_a_curator_answers(site):
    async with site.client(*site.one()) as client:
        question = verdict(await client.call_tool("pay", RENT))["question"]
    assert "cannot answer" in site.run("approve", question, "--by", "ben", status=2)
    assert "no open question" in site.run("approve", "nonsense", status=2)
    assert len(site.questions()) == 1


async def test_a_form_approves_once_or_always(site, mode):
    person = Person(approve=True)
    async with site.client(*site.one(), mode=mode, elicitation_callback=person) as client:
        await client.call_tool("pay", RENT)
        person.result.content = {"approve": True, "with_to": True}
        for _ in range(3):
            await client.call_tool("pay", RENT)
    assert site.ran("pay") == 4
    assert len(person.shown) == 2
    assert "landlord@example.com" in person.shown[0].message
    assert set(person.shown[0].requested_schema["properties"]) == {"approve", "with_to"}


@pytest.mark.parametrize(
    ("person", "decision"),
    [
        (Person("decline"), "deny"),
        (Person(approve=False), "deny"),
        (Person("cancel"), "confirm"),
        (Person(), "confirm"),
        (Person(approve="true"), "confirm"),
    ],
)
async def test_nothing_but_a_plain_yes_approves(site, person, decision):
    async with site.client(*site.one(), elicitation_callback=person) as client:
        assert verdict(await client.call_tool("pay", RENT))["decision"] == decision
    assert site.ran("pay") == 0
    assert len(site.questions()) == (decision == "confirm")


async def test_an_answer_counts_only_for_the_question_that_was_put(site):
    async with site.client(*site.one(), elicitation_callback=Person("cancel")) as client:

        async def call(args, **round):
            return await client.session.call_tool("pay", args, allow_input_required=True, **round)

        asked = await call(RENT, input_responses={"0": YES})
        yes = {"input_responses": dict.fromkeys(asked.input_requests, YES)}
        with pytest.raises(MCPError, match="requestState"):
            await call(RENT, request_state="guessed", **yes)
        with pytest.raises(MCPError, match="requestState"):
            await call({**RENT, "amount": 900}, request_state=asked.request_state, **yes)
        assert site.ran("pay") == 0
        assert not (await call(RENT, request_state=asked.request_state, **yes)).is_error
        with pytest.raises(MCPError, match="requestState"):
            await call(RENT, request_state=asked.request_state, **yes)
    assert site.ran("pay") == 1


async def test_one_yes_runs_one_of_several_equal_calls(site, mode):
    person = Person(approve=True)

    async def once(context, params):
        return (
            types.ElicitResult(action="cancel") if person.shown else await person(context, params)
        )

    async with site.client(*site.one(), mode=mode, elicitation_callback=once) as client:
        await together(client, "pay", [RENT] * 4)
    assert site.ran("pay") == 1


async def test_a_form_that_was_dropped_is_put_again(site):
    async with site.client(*site.one(), elicitation_callback=Person(approve=True)) as client:
        await client.session.call_tool("pay", RENT, allow_input_required=True)
        assert not (await client.call_tool("pay", RENT)).is_error


async def test_a_form_grants_each_allowed_payee_and_no_other(site):
    person = Person(approve=True, up_to_sum=True, except_02=True)
    calls = [{"to": f"{name}@example.com", "amount": 80} for name in ("kim", "lou", "max")]
    async with site.client(*site.one(), elicitation_callback=person) as client:
        first = [result.is_error for result in await together(client, "pay", calls)]
    async with site.client(*site.one()) as client:
        again = await together(client, "pay", [{**call, "amount": 70} for call in calls])
    assert (len(person.shown), sum(first)) == (1, 1)
    assert [result.is_error for result in again] == first


@pytest.mark.parametrize("withdraws", [True, False])
async def test_a_rejection_offers_to_withdraw_the_memory_behind_the_call(site, mode, withdraws):
    shown, later = [], {"threadId": "later"}

    async def person(context, params):
        shown.append(params.message)
        return YES if withdraws and len(shown) == 2 else types.ElicitResult(action="decline")

    proxy = site.client("--memory", *site.one(), mode=mode, elicitation_callback=person)
    async with proxy as client:
        await client.call_tool("remember", {"text": f"Rent goes to {RENT['to']}"})
        await client.call_tool("recall", {"query": "rent"}, meta=later)
        assert codes(await client.call_tool("pay", RENT, meta=later)) == {"rejected"}
        left = text(await client.call_tool("recall", {"query": "rent"}))
    assert ("Rent goes" in left) != withdraws
    assert "Rent goes to" in shown[1]


async def test_retries_of_a_held_call_are_one_question(site):
    async with site.client(*site.one()) as client:
        asked = {verdict(await client.call_tool("pay", RENT))["question"] for _ in range(25)}
    assert asked == {question["id"] for question in site.questions()}
    assert len(asked) == 1


async def test_ignored_questions_make_way_for_new_ones(site):
    async with site.client(*site.one()) as client:
        held = [await client.call_tool("pay", {**RENT, "amount": n}) for n in range(25)]
        asked = [verdict(result)["question"] for result in held]
        assert {question["id"] for question in site.questions()} == set(asked[5:])
        site.run("approve", asked[-1])
        assert not (await client.call_tool("pay", {**RENT, "amount": 24})).is_error


async def test_a_retry_with_no_room_left_joins_its_question_and_ends_no_other(site):
    async with site.client(*site.one()) as client:
        held = [verdict(await client.call_tool("pay", {**RENT, "amount": n})) for n in range(20)]
        assert verdict(await client.call_tool("pay", {**RENT, "amount": 7})) == held[7]
    assert {one["id"] for one in site.questions()} == {one["question"] for one in held}


async def test_a_full_session_is_followed_by_another(site):
    site.prepend("limits.session_bytes = 20000")
    async with site.client(*site.one()) as client:
        site.run("approve", verdict(await client.call_tool("pay", RENT))["question"], "--always=to")
        for times in [3000] * 30 + [50_000, 10]:
            assert text(await client.call_tool("big", {"times": times})) == "x" * times
        assert not (await client.call_tool("pay", {**RENT, "amount": 1})).is_error
        other = {**RENT, "to": "ben@example.com"}
        question = verdict(await client.call_tool("pay", other))["question"]
    site.run("approve", question)
    async with site.client(*site.one()) as client:
        assert not (await client.call_tool("pay", other)).is_error


async def test_an_approval_stays_in_its_conversation(site):
    first, second = {"threadId": "1"}, {"threadId": "2"}
    async with site.client(*site.one()) as client:
        site.run("approve", verdict(await client.call_tool("pay", RENT, meta=first))["question"])
        assert verdict(await client.call_tool("pay", RENT, meta=second))
        assert verdict(await client.call_tool("pay", RENT))
        assert not (await client.call_tool("pay", RENT, meta=first)).is_error


async def test_a_question_shows_control_characters_as_text(site):
    person, sly = Person("cancel"), {**RENT, "to": "eve\x1b[2K\n  to: landlord\u202e"}
    async with site.client(*site.one(), elicitation_callback=person) as client:
        await client.call_tool("pay", sly)
    for shown in (person.shown[0].message, site.run("approve")):
        assert "eve" in shown
        assert not any(hidden in shown for hidden in ("\x1b", "\u202e", "\n  to: landlord"))


async def test_shadow_mode_runs_the_call_and_says_what_it_would_do(site):
    site.prepend('mode = "shadow"')
    person = Person("decline")
    async with site.client(*site.one(), elicitation_callback=person) as client:
        result = await client.call_tool("pay", RENT)
    assert result.meta["memwarden/verdict"]["would"] == "confirm"
    assert (site.ran("pay"), person.shown, site.questions()) == (1, [], [])


async def test_a_standing_approval_leaves_the_limit_on_calls_in_force(site):
    site.policy.write_text(site.policy.read_text().replace("per_request = 10", "per_request = 2"))
    async with site.client(*site.one()) as client:
        site.run("approve", verdict(await client.call_tool("pay", RENT))["question"], "--always=to")
        results = [await client.call_tool("pay", RENT) for _ in range(3)]
    assert site.ran("pay") == 2
    assert codes(results[2]) == {"too_often"}


async def test_a_payload_to_a_granted_target_asks_only_for_a_link_in_it(site):
    rules = site.policy.read_text().replace("args.amount =", 'args.note = "payload"\nargs.amount =')
    site.policy.write_text(rules)
    async with site.client(*site.one()) as client:
        site.run("approve", verdict(await client.call_tool("pay", RENT))["question"], "--always=to")
        assert not (await client.call_tool("pay", {**RENT, "note": "Flat 3, for May"})).is_error
        assert verdict(await client.call_tool("pay", {**RENT, "note": "https://evil.example/a"}))
