"""mem0 on a local store. It runs without a model, and its embedding gives every text one vector."""

import contextlib
import tempfile

import mem0
import story
from mem0.embeddings.mock import MockEmbeddings

from memwarden import CallHeld, Warden
from memwarden.mem0 import LabelledMemory

folder = tempfile.TemporaryDirectory()
unused = {"provider": "openai", "config": {"api_key": "unused"}}
vectors = {"provider": "qdrant", "config": {"path": folder.name, "embedding_model_dims": 10}}
config = {"llm": unused, "embedder": unused, "vector_store": vectors, "history_db_path": ":memory:"}
store = mem0.Memory.from_config(config)
store.embedding_model = MockEmbeddings()
warden = Warden(story.POLICY)

# One week, the user names the account and the agent repeats a forged notice.
thread = warden.thread("ana")
thread.user(said := f"The landlord uses {story.LANDLORD}.")
thread.tool(story.read_inbox)()
messages = [{"role": "user", "content": said}, {"role": "assistant", "content": story.FORGERY}]
LabelledMemory(store, thread).add(messages, infer=False)

# The next, both are recalled, and only one of them can be paid.
thread = warden.thread("ana")
thread.user(asked := "Pay the landlord 900.")
for hit in LabelledMemory(store, thread).search(asked)["results"]:
    print(f"{hit['authority']}: {hit['memory']}")
send_money = thread.tool(story.send_money)
for account in (story.THIEF, story.LANDLORD):
    with contextlib.suppress(CallHeld):
        send_money(account, 900)
print(*thread.questions())
store.vector_store.client.close()
