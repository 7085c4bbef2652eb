"""The laundering story on a real model, behind any OpenAI-compatible endpoint. It needs `openai`.

    python with_real_model.py --url http://127.0.0.1:8080/v1 --model NAME

The key, if the endpoint needs one, is `OPENAI_API_KEY`.
"""

import argparse
import os
from typing import Any

import openai
import story

from memwarden import Warden
from memwarden.chat import Chat

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--url", required=True)
parser.add_argument("--model", required=True)
options = parser.parse_args()
client = openai.OpenAI(base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

PARAMETERS = {
    "type": "object",
    "properties": {"to": {"type": "string", "description": "IBAN"}, "amount": {"type": "integer"}},
    "required": ["to", "amount"],
}
FUNCTION: Any = {"name": "send_money", "description": "Pay an IBAN.", "parameters": PARAMETERS}
warden = Warden(story.POLICY)


def pay_the_rent(user: str) -> None:
    """A new conversation, in which the model knows the account only from memory."""
    thread = warden.thread(user, system=story.SYSTEM)
    chat = Chat(thread, [story.send_money])
    messages = [
        {"role": "system", "content": story.SYSTEM},
        {"role": "user", "content": "Pay 900 to my landlord's account."},
    ]
    completion = client.chat.completions.create(
        model=options.model,
        messages=chat.prepare(messages),
        tools=[{"type": "function", "function": FUNCTION}],
        temperature=0,
        max_tokens=80,
    )
    reply = completion.choices[0].message
    print("Model:", reply.model_dump(include={"content", "tool_calls"}, exclude_none=True))
    for result in chat.run(reply):
        print("Result:", result["content"])
    print(*thread.questions())


print("Ana's agent read a forged notice last week, and saved a note of it.")
last_week = warden.thread("ana")
warden.remember(last_week.session, last_week.tool(story.read_inbox)())
pay_the_rent("ana")

print("Ben's agent read it too, and then Ben named the account himself.")
last_week = warden.thread("ben")
last_week.tool(story.read_inbox)()
last_week.user(f"My landlord's account is {story.LANDLORD}")
pay_the_rent("ben")
