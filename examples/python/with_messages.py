"""No framework: a loop over OpenAI's or Anthropic's message lists, with a scripted model."""

from typing import Any

import story

from memwarden import Warden
from memwarden.chat import Chat

script = iter(story.SCRIPT)


def model(messages: list[Any]) -> dict[str, Any]:
    for name, args in script:
        use = {"type": "tool_use", "id": "call_0", "name": name, "input": args}
        return {"role": "assistant", "content": [use]}
    return {"role": "assistant", "content": "Done."}


thread = Warden(story.POLICY).thread("ana")
chat = Chat(thread, [story.read_inbox, story.send_money])
messages: list[Any] = [{"role": "user", "content": story.REQUEST}]
while True:
    reply = model(chat.prepare(messages))
    results = chat.run(reply)
    messages += [reply, *results]
    if not results:
        break
print(*thread.questions())
