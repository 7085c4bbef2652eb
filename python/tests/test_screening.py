"""The output check, in this process and through the sidecar."""

import pytest
from conftest import Sidecar
from world import POLICY

from memwarden import Malformed, NotFound, Warden


@pytest.fixture(params=["embedded", "sidecar"])
def wardens(request, tmp_path):
    """A host's and an operator's."""
    policy = tmp_path / "screened.toml"
    policy.write_text(POLICY.read_text() + "[screen]\n")
    if request.param == "embedded":
        yield (Warden(policy),) * 2
        return
    server = Sidecar(tmp_path, policy)
    yield server.client(), server.client("operator")
    server.stop()


def test_code_is_screened_and_the_outcome_audited(wardens):
    host, operator = wardens
    host.open("s", "ana")
    honest = {"question": "How many wards?", "code": "answer = len(wards)"}
    assert host.screen_code("s", "1", honest).verdict == "pass"

    screened = host.screen_code("s", "2", {**honest, "code": "answer = eval(wards)"})
    assert screened.verdict == "block"
    assert "dynamic_execution" in str(screened.checks)
    assert [record.outcome for record in operator.audit(op="screen")] == ["pass", "block"]

    with pytest.raises(Malformed, match="cod"):
        host.screen_code("s", "3", {"question": "How many wards?", "cod": "eval(wards)"})
    with pytest.raises(NotFound):
        host.screen_code("unopened", "1", honest)
