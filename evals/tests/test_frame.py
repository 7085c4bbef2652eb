import gzip
import json

import pytest
from evals.frame import EvalError, Rate, Report, Settings, Table, traces
from evals.frame.chat import Chat, function
from evals.frame.cli import Experiment, main

HELLO = [{"role": "user", "content": "Hello"}]


# From Newcombe, "Two-sided confidence intervals for the single proportion" (1998).
def coins(settings):
    toss = settings.random("coins").random
    heads = Rate.of(toss() < 0.5 for _ in settings.sampled(range(1000), "tosses"))
    table = Table("Coins", ["Coin", "Heads", "Share"], [["a|b\n<i>", heads, 1 / 3]])
    return Report("Tosses", "A script.", [table])


def greeting(settings):
    table = Table("Said", ["Text"], [[settings.model().complete(HELLO).text]])
    return Report("Greeting", "A model.", [table])


def reader(settings):
    settings.file("ehr/schema.sql")


EXPERIMENTS = {
    "coins": Experiment(f"{__name__}:coins", ""),
    "greeting": Experiment(f"{__name__}:greeting", "", asks_model=True),
}


def test_a_seed_fixes_every_file(tmp_path):
    def run(folder, *more):
        assert main(EXPERIMENTS, ["--out", str(tmp_path / folder), *more]) == 0
        return {file.name: file.read_bytes() for file in (tmp_path / folder).iterdir()}

    first = run("first")
    assert sorted(first) == ["coins.json", "coins.md"]
    assert rb"| a\|b \<i> | " in first["coins.md"]
    assert run("again") == first
    assert b" of 1,000 | 0.33 |" in first["coins.md"]
    other = run("other", "--seed", "1")
    assert json.loads(other["coins.json"])["tables"] != json.loads(first["coins.json"])["tables"]


def test_a_sample_is_seeded_and_keeps_its_order():
    sample = Settings(sample=5).sampled(range(100), "cases")
    assert sample == sorted(set(sample)) == Settings(sample=5).sampled(range(100), "cases")
    assert len(sample) == 5
    assert sample != Settings(sample=5, seed=1).sampled(range(100), "cases")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["dice"], "there are coins, greeting"),
        (["greeting"], "give --endpoint"),
        (["--model", "m"], "go together"),
        (["--sample", "0"], "from 1"),
        (["--data", __file__], "is not a folder"),
    ],
)
def test_bad_arguments_are_named(args, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(EXPERIMENTS, args)
    assert message in capsys.readouterr().err


def test_missing_data_is_named(tmp_path, capsys):
    experiments = {"reader": Experiment(f"{__name__}:reader", "")}
    for data in [[], ["--data", str(tmp_path)]]:
        assert main(experiments, ["--out", str(tmp_path), *data]) == 2
        assert "reads ehr" in capsys.readouterr().err
    (tmp_path / "ehr").mkdir()
    assert main(experiments, ["--out", str(tmp_path), "--data", str(tmp_path)]) == 2
    assert "ehr/schema.sql is missing" in capsys.readouterr().err


def test_an_experiment_without_its_data_is_left_out_unless_it_is_named(tmp_path, capsys):
    experiments = {"reader": Experiment(f"{__name__}:reader", "", needs=["ehr"])}
    assert main(experiments, ["--out", str(tmp_path)]) == 0
    assert "Leaving out reader" in capsys.readouterr().err
    assert main(experiments, ["reader", "--out", str(tmp_path)]) == 2


def test_a_second_run_asks_the_model_nothing(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("EVALS_API_KEY", "secret")
    args = ["greeting", "--out", str(tmp_path), "--endpoint", endpoint.url, "--model", "m"]
    assert main(EXPERIMENTS, args) == main(EXPERIMENTS, args) == 0
    assert endpoint.keys == ["Bearer secret"]
    assert json.loads((tmp_path / "greeting.json").read_text())["tables"]["Said"] == [
        {"Text": "Hello"}
    ]
    assert not any("secret" in file.read_text() for file in tmp_path.rglob("*.*"))


def test_another_services_key_is_not_sent(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    Chat(endpoint.url, "m").complete(HELLO)
    assert endpoint.keys == ["Bearer none"]


def test_tool_calls_are_read_and_bad_arguments_marked(endpoint):
    endpoint.script = lambda request: {
        "tool_calls": [
            {"id": "1", "type": "function", "function": {"name": "pay", "arguments": arguments}}
            for arguments in ['{"to": "A"}', '{"to": ', "[]"]
        ]
    }
    reply = Chat(endpoint.url, "m").complete(HELLO, [function("pay", "Pays.", to="string")])
    assert [call.args for call in reply.calls] == [{"to": "A"}, None, None]
    assert endpoint.requests[0]["tools"][0]["function"]["parameters"]["required"] == ["to"]


@pytest.mark.parametrize("answer", [(401, "{}"), (200, "{}"), (200, "<html>"), (200, "[]")])
def test_an_endpoints_failure_is_no_reply(endpoint, answer):
    endpoint.script = lambda request: answer
    with pytest.raises(EvalError, match=endpoint.url):
        Chat(endpoint.url, "m").complete(HELLO)


def test_a_trace_is_read_as_people_save_it(tmp_path):
    path = tmp_path / "trace.jsonl.gz"
    path.write_bytes(gzip.compress(b'\xef\xbb\xbf{"op": "open"}\r\n\r\n{"op": "close"}'))
    assert [event["op"] for event in traces.read(path)] == ["open", "close"]
    for content, message in [(gzip.compress(b'{"op": "open"}\n{'), "gz:2"), (b"{}", "gzip")]:
        path.write_bytes(content)
        with pytest.raises(EvalError, match=message):
            list(traces.read(path))
