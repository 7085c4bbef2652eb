"""The time of a hook's whole process, from its start to its exit, late in a long session.

    python benchmarks/hooks.py target/release/memwarden

The events are in Claude Code's form, and the home is a throwaway one. Each result has 4 KB of new
text. `true`, started in the same way, is the least that any hook can cost.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

COMMANDS = [
    "cargo test -p part{n} 2>&1 | tail -20",
    "git diff HEAD~1 -- src/part{n}.rs",
    "grep -rn 'name{n}' src",
]
MEASURED = 200


def timed(command: list[str], event: dict[str, Any], env: dict[str, str]) -> float:
    data, start = json.dumps(event).encode(), time.perf_counter()
    done = subprocess.run(command, input=data, env=env, capture_output=True)
    took = (time.perf_counter() - start) * 1000
    if done.returncode or done.stdout:
        raise SystemExit(f"the hook was not silent: {done.stdout + done.stderr!r}")
    return took


def call(number: int, project: Path) -> dict[str, Any]:
    path = str(project / f"src/part{number}.rs")
    tool, args = [
        ("Bash", {"command": COMMANDS[number % len(COMMANDS)].format(n=number)}),
        ("Read", {"file_path": path}),
        ("Bash", {"command": f"cargo build && ls target/part{number}"}),
        (
            "Edit",
            {"file_path": path, "old_string": "let a = 1;", "new_string": f"let a = {number};"},
        ),
    ][number % 4]
    return {"tool_name": tool, "tool_input": args}


def report(name: str, times: list[float]) -> None:
    print(f"{name:44} {statistics.median(times):8.2f} {sorted(times)[len(times) * 99 // 100]:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("memwarden", type=Path, help="the command")
    parser.add_argument(
        "--calls", type=int, default=1000, help="how many calls come before the last measured"
    )
    options = parser.parse_args()
    binary, chance = str(options.memwarden.resolve()), random.Random(1)
    words = [
        "".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(2, 9))) for _ in range(5000)
    ]
    with tempfile.TemporaryDirectory() as home:
        project, env = Path(home, "project"), {"HOME": home, "PATH": "/usr/bin:/bin"}
        project.mkdir()
        (project / "CLAUDE.md").write_text(
            "".join(f"- Rule {n} is to be brief.\n" for n in range(100))
        )
        install = [binary, "install", "claude-code", "--yes"]
        subprocess.run(install, cwd=project, env=env, check=True, capture_output=True)
        hook, least = [binary, "hook", "claude-code"], [shutil.which("true") or "true"]
        common = {"session_id": "long", "cwd": str(project)}
        first = timed(hook, common | {"hook_event_name": "SessionStart", "source": "startup"}, env)
        before, after, floor = [], [], []
        for number in range(options.calls + MEASURED):
            event = common | call(number, project) | {"hook_event_name": "PreToolUse"}
            before.append(timed(hook, event, env))
            floor.append(timed(least, event, env))
            text = "\n".join(" ".join(chance.choices(words, k=10)) for _ in range(62))
            result = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": text}}
            after.append(timed(hook, event | result, env))
        for socket in Path(home).rglob("*.sock"):
            socket.unlink()
        again = timed(hook, event, env)
    print(f"{'Milliseconds':44} {'median':>8} {'p99':>8}")
    report("`true`", floor)
    for name, times in [("Before a call", before), ("After a call", after)]:
        report(f"{name}, the first {MEASURED}", times[:MEASURED])
        report(f"{name}, the {MEASURED} after {options.calls}", times[-MEASURED:])
    print(f"The session's start took {first:.0f} ms, and loading it afresh {again:.0f} ms.")


if __name__ == "__main__":
    main()
