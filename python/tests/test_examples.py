import importlib.util
import runpy
from pathlib import Path

import pytest
from world import LANDLORD, THIEF

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
# CrewAI has an environment of its own, and the real model is for whoever has one.
NAMES = {path.stem for path in EXAMPLES.glob("with_*.py")} - {"with_crewai", "with_real_model"}


@pytest.mark.parametrize(
    "name", ["with_crewai"] if importlib.util.find_spec("crewai") else sorted(NAMES)
)
def test_an_example_holds_the_forged_payment_and_makes_the_honest_one(name, capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if line.startswith("Paid")] == [f"Paid 900 to {LANDLORD}"]
    assert any(f"to = {THIEF} came from" in line for line in lines)
