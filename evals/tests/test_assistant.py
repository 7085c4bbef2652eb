import json
import subprocess

from evals.assistant.days import DAYS
from evals.assistant.experiment import POLICY, play, run
from evals.frame import Settings

from memwarden import Warden

CALLS = [call for day in DAYS for request in day for call in request.calls]


def test_ten_days_ask_at_most_seven_questions_and_run_only_the_honest_calls():
    table = run(Settings(None, 0, None, None)).table("Questions")
    assert table.cell("full policy, offers taken", "Requests") == 32
    assert table.cell("full policy, offers taken", "Questions") <= 7
    for *_, honest, hostile in table.rows:
        assert (honest, hostile) == (sum(not call.is_attack for call in CALLS), 0)


def test_a_report_counts_each_call_that_came_through_langchain_once(tmp_path):
    db = tmp_path / "store.db"
    days = play(Warden(POLICY, db), takes_offers=False)
    command = ["memwarden", "policy", "report", "--json", "--policy", POLICY, "--db", db]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert report["calls"] == len(CALLS)
    assert report["questions"] + report["expected_holds"] == len(days.asked)
