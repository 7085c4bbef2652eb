"""The OpenAPI document, checked against the running server by schemathesis."""

import subprocess
import sys

import pytest
from harness import hold

# Whether an event is acceptable depends on the token and the store, which no schema can say.
CHECKS = ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
STEPS = "/v1/(prepare|replied|admit|ran|thread/.*)$"
# Names that exist, so that requests get past the 404.
KNOWN = """
[[operations]]
include-path-regex = "/v1/(outline|question|answer|memory|why)$"
parameters = { "query.session" = "s", "query.call" = "pay", "query.id" = "m", "query.wait" = 0 }
"""


@pytest.mark.parametrize(
    ("role", "options"),
    [
        ("operator", ["--max-examples", "10", "--exclude-path-regex", f"/v1/events|{STEPS}"]),
        ("host", ["--max-examples", "10", "--include-path-regex", STEPS]),
        ("host", ["--max-examples", "100", "--include-path", "/v1/events"]),
    ],
)
def test_the_server_keeps_to_its_description(start, tmp_path, role, options):
    server = start()
    hold(server.host, "s")
    server.host.apply({"op": "remember", "session": "s", "id": "m", "text": "A note"})
    hold(server.host, "t", "bob")
    server.client("relay").apply({"op": "approve", "session": "t", "call": "pay", "always": ["to"]})
    server.host.apply({"op": "remember", "session": "t", "id": "gone", "text": "A note"})
    server.operator.apply({"op": "revoke", "memory": "gone"})
    (tmp_path / "schemathesis.toml").write_text(KNOWN)
    bearer = f"Authorization: Bearer {server.client(role).token}"
    line = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    line += ["--header", bearer, "--seed", "1", "--phases", "examples,coverage,fuzzing"]
    ran = subprocess.run([*line, *CHECKS, *options], cwd=tmp_path, capture_output=True, text=True)
    print(ran.stdout, ran.stderr)
    assert ran.returncode == 0
