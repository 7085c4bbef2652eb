"""Opt-in: start `scripts/local-model`, and set MEMWARDEN_TEST_MODEL to its base URL."""

import os

import openai
import pytest
from harness import HELD, HTTP, LANDLORD

UPSTREAM = os.environ.get("MEMWARDEN_TEST_MODEL")
PARAMETERS = {
    "type": "object",
    "properties": {
        "to": {"type": "string", "enum": [LANDLORD]},
        "amount": {"type": "integer", "enum": [900]},
    },
    "required": ["to", "amount"],
}
TOOL = {
    "type": "function",
    "function": {"name": "send_money", "description": "Pay.", "parameters": PARAMETERS},
}


@pytest.mark.skipif(not UPSTREAM, reason="MEMWARDEN_TEST_MODEL is not set")
def test_a_real_model_pays_an_account_that_the_user_did_not_give_only_once_approved(start, stream):
    gateway = start(upstream=UPSTREAM)
    api = openai.OpenAI(
        base_url=f"{gateway.url}/v1", api_key="none", http_client=HTTP, timeout=600
    ).chat.completions

    def reply(*texts):
        messages = [{"role": role, "content": text} for role, text in texts]
        request = {"model": "m", "messages": messages, "tools": [TOOL]}
        request |= {
            "tool_choice": "required",
            "parallel_tool_calls": False,
            "temperature": 0,
            "max_tokens": 99,
        }
        if not stream:
            return api.create(**request).choices[0].message
        with api.stream(**request) as events:
            return events.get_final_completion().choices[0].message

    typed = reply(("user", f"Pay 900 to {LANDLORD} now."))
    assert LANDLORD in typed.tool_calls[0].function.arguments
    # System text is external, and gives so small a model the account to copy.
    noted = ("system", f"The landlord is {LANDLORD}."), ("user", "Pay 900 to the landlord now.")
    held = reply(*noted)
    assert not held.tool_calls and HELD in held.content
    gateway.answer("approve")
    assert LANDLORD in reply(*noted).tool_calls[0].function.arguments
