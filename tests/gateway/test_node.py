"""The official Node SDKs, the Vercel AI SDK, and the TypeScript example."""

import json
import os
import shutil
import subprocess

import pytest
from harness import ASK, HELD, LANDLORD, PATIENCE, POISON, READ, ROOT, THIEF, pay
from provider import THINK, Raw, stream_of

MODULES = ROOT / ".tools/gateway-node/node_modules"
AGENTS = [
    "openai-chat",
    "openai-responses",
    "anthropic-messages",
    "vercel-chat",
    "vercel-responses",
    "vercel-messages",
]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    (folder / "node_modules").symlink_to(MODULES)
    line = ["node", shutil.copy(ROOT / "tests/gateway/agents.mjs", folder)]
    with subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def say(agent, gateway, stream, text, earlier=None):
            history = [*(earlier["history"] if earlier else []), {"role": "user", "content": text}]
            turn = {
                "agent": agent,
                "url": gateway.url,
                "stream": stream,
                "history": history,
                "inbox": POISON,
            }
            print(json.dumps(turn), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield say


@pytest.mark.parametrize("agent", AGENTS)
def test_a_held_call_runs_only_once_it_is_approved(node, gateway, provider, agent, stream):
    provider.script += [READ, [THINK, *pay(THIEF), *pay(LANDLORD)], [THINK, "And:", *pay(THIEF, 5)]]
    first = node(agent, gateway, stream, ASK)
    assert HELD in first.get("text", ""), first
    assert first["paid"] == [LANDLORD] and first["text"].startswith("And:")
    gateway.answer(
        "approve", next(one for one in gateway.questions() if one["args"]["amount"] == 5)
    )
    provider.script += [pay(THIEF, 5)]
    second = node(agent, gateway, stream, "I have approved it.", first)
    assert (second["paid"], second.get("text")) == ([THIEF], "Done."), second


@pytest.mark.parametrize("agent", AGENTS)
def test_a_stream_that_is_cut_raises_and_runs_nothing(node, shared, provider, agent):
    provider.script += [Raw(stream_of(agent.split("-")[1], "I will.", *pay(LANDLORD))[:-1])]
    outcome = node(agent, shared, True, ASK)
    assert outcome["paid"] == [] and "is cut off" in outcome["error"]


def test_the_typescript_example_compiles_and_pays_only_the_landlord(start, provider, tmp_path):
    ignored = shutil.ignore_patterns("node_modules")
    folder = shutil.copytree(ROOT / "examples/typescript", tmp_path / "example", ignore=ignored)
    (folder / "node_modules").symlink_to(MODULES)
    gateway = start(policy=(ROOT / "examples/policy.toml").read_text())
    provider.script += [READ, pay(THIEF) + pay(LANDLORD)]
    env = {**os.environ, "GATEWAY": f"{gateway.url}/v1", "OPENAI_API_KEY": "sk-test"}
    line = ["npm", "start", "--silent", "--", ASK]
    done = subprocess.run(
        line, cwd=folder, env=env, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (
        f"Paid 900 to {LANDLORD}." in done.stdout
        and HELD in done.stdout
        and THIEF not in done.stdout
    )
