import os
import re
import subprocess
import sys
import time

import pytest
from world import POLICY, World

from memwarden import Warden

# No framework may call home from a test.
os.environ.update(
    MEM0_TELEMETRY="False",
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_TRACING_ENABLED="false",
    OTEL_SDK_DISABLED="true",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    ANONYMIZED_TELEMETRY="False",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
)
pytest.register_assert_rewrite("contract")


def command(*args, **kwargs):
    line = [sys.executable, "-m", "memwarden", *map(str, args)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **kwargs)


class Sidecar:
    """The real server, as a process of the test's own."""

    def __init__(self, folder, policy, options=(), env=None):
        self.db = folder / "sidecar.db"
        self.options, self.env, self.tokens = options, env, {}
        for role in ("host", "relay", "operator"):
            made = command("token", "create", "--db", self.db, "--role", role)
            assert made.returncode == 0, made.stderr
            self.tokens[role] = made.stdout.strip()
        self.port = 0
        self.policy, self.log = policy, folder / "sidecar.log"
        self.start()

    def start(self):
        serve = ["serve", "--policy", self.policy, "--db", self.db, *self.options]
        line = [sys.executable, "-m", "memwarden", *serve, "--listen", f"127.0.0.1:{self.port}"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(line, stdout=log, stderr=log, env=self.env)
        while not (said := re.search(r"listening on (\S+:(\d+))\S*\n", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        self.url, self.port = said.groups()

    def client(self, role="host", timeout=120, **options):
        """It is patient: a debug build takes seconds to load its tables of phone numbers."""
        relay = self.tokens["relay"] if role == "host" else None
        return Warden.connect(
            self.url, self.tokens[role], relay_token=relay, timeout=timeout, **options
        )

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def world():
    return World()


@pytest.fixture
def warden(request):
    if getattr(request, "param", None) == "sidecar":
        return request.getfixturevalue("sidecar").client()
    return Warden(POLICY)


@pytest.fixture
def sidecar(tmp_path):
    server = Sidecar(tmp_path, POLICY)
    yield server
    server.stop()
