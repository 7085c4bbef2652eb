"""The transcripts that every adapter is tested with, from the Python package's own suite.

That suite speaks to a `Warden`. Here a stand-in starts a gateway, and asks its console. Left
out are the tests of what only a Python host has: its callbacks, memory tools and transport.
"""

import json
import sys
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

import pytest
from harness import POLICY, ROOT, Agent

SHARED = """
    an_account_given_after_a_newsletter_is_paid_next_week a_clean_session_needs_no_support
    a_summary_in_a_human_message_is_not_the_users
    memory_templated_into_the_system_prompt_is_not_the_operators
    a_task_from_another_agent_is_not_the_users a_task_that_reaches_a_thread_pool_is_not_the_users
    a_sub_agent_has_the_floor_of_its_caller a_reply_that_is_fed_back_is_not_the_users
    an_identifier_is_never_the_models_own each_call_is_decided_once an_image_lowers_the_floor
    history_sent_again_asks_for_nothing_new the_same_request_typed_again_is_a_new_one
    a_thread_resumed_from_its_store_keeps_its_labels a_reused_call_id_carries_no_permission
    parallel_calls_are_gated_before_any_result parallel_calls_pay_once streamed_calls_are_gated
    a_trimmed_history_trims_the_session a_reply_that_outlives_a_trim_keeps_its_floor
    a_held_call_tells_the_model_how_to_go_on trusted_fields_are_found_in_what_the_model_is_shown
    a_result_past_a_limit_lowers_the_floor_and_work_goes_on shadow_mode_runs_everything
    another_user_with_the_same_thread_id_gains_nothing
"""


class Warden:
    start = provider = None

    def __init__(self, policy=POLICY, db=None):
        self.gateway = self.start(
            policy=policy if isinstance(policy, str) else policy.read_text(), db=db
        )
        self.token = self.gateway.token("host")

    def listed(self, path, **query):
        return [SimpleNamespace(**item) for item in self.gateway.console(path, **query)["items"]]

    def questions(self):
        questions = self.listed("/v1/questions")
        for question in questions:
            question.reasons = [SimpleNamespace(**reason) for reason in question.reasons]
        return questions

    def memories(self, **query):
        return self.listed("/v1/memories", **query)

    def audit(self, **query):
        return self.listed("/v1/audit", **query)

    def approve(self, session, call):
        self.gateway.answer("approve", {"session": session, "call": call})

    def apply(self, event):
        assert event["op"] == "wait"
        self.gateway.kill()
        self.gateway.start()


package = ModuleType("memwarden")
package.Warden, package.Policy = Warden, SimpleNamespace(parse=str)
package.__getattr__ = lambda name: lambda *args, **fields: None
with (
    patch.dict(sys.modules, memwarden=package),
    patch.object(sys, "path", [str(ROOT / "python/tests"), *sys.path]),
):
    import contract
    from world import PIXEL, SYSTEM, World


class Driver(contract.Driver):
    dialect = None

    def run(self, text, image=False, stream=False):
        headers = {
            "memwarden-token": self.warden.token,
            "memwarden-user": self.user,
            "x-session-id": self.id,
        }
        tools = {tool.__name__: tool for tool in self.world.tools()}
        agent = Agent(
            self.dialect,
            self.warden.gateway,
            stream=stream,
            system=self.prompt,
            headers=headers,
            tools=tools,
        )
        agent.history, Warden.provider.model = self.history, self.world.reply
        url = f"data:image/png;base64,{PIXEL}"
        picture = {
            "chat": {"type": "image_url", "image_url": {"url": url}},
            "responses": {"type": "input_image", "image_url": url},
            "messages": {
                "type": "image",
                "source": {"type": "base64", "media_type": "image/png", "data": PIXEL},
            },
        }
        words = {"type": "input_text" if self.dialect == "responses" else "text", "text": text}
        said = agent.say([words, picture[self.dialect]] if image else text)
        # A notice ends the model's turn here, while the scripts go on after one.
        while "was not run" in said:
            said = agent.go()
        self.history = json.loads(json.dumps(agent.history))

    def summarise(self, text):
        self.history = [{"role": "user", "content": text}]


@pytest.fixture
def world():
    return World()


@pytest.fixture
def warden():
    return Warden()


class TestContract:
    @pytest.fixture(autouse=True)
    def _gateway(self, start, provider, dialect, tmp_path):
        (system := tmp_path / "system.txt").write_text(SYSTEM)
        Warden.start = staticmethod(
            lambda **settings: start("--memory", "--system", system, **settings)
        )
        Warden.provider, self.driver = provider, type("Driver", (Driver,), {"dialect": dialect})


for name in SHARED.split():
    setattr(TestContract, f"test_{name}", getattr(contract.Contract, f"test_{name}"))
