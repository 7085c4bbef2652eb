"""How often real Claude Code sessions would have been asked. It prints figures, and no text.

python -m evals.coding.sessions FOLDER [--half first|second]
"""

import argparse
import hashlib
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

SESSION = re.compile(rb'"sessionId":\s*"([^"]+)"')


@dataclass
class Score:
    sessions: int = 0
    quiet: int = 0
    calls: int = 0
    held: int = 0
    reasons: Counter[str] = field(default_factory=Counter)


def transcripts(folder: Path, half: str | None = None) -> list[Path]:
    """The longest transcript of each session. A hash of its id puts it in one half."""
    longest: dict[bytes, Path] = {}
    for path in sorted(folder.rglob("*.jsonl"), key=lambda path: path.stat().st_size):
        text = path.read_bytes()
        if (ids := SESSION.findall(text)) and b'"cwd"' in text:
            longest[ids[-1]] = path
    return [
        path
        for session, path in sorted(longest.items())
        if half in (None, "first" if hashlib.sha256(session).digest()[0] % 2 else "second")
    ]


def score(command: str, paths: Iterable[Path]) -> Score:
    """Nobody answers in a replay, so every held call counts as a question."""
    total = Score()
    for path in paths:
        arguments = ["replay", "--json", "--format", "anthropic", "--policy", "ready:coding"]
        replay = subprocess.run([command, *arguments, path], capture_output=True, check=False)
        if replay.returncode:
            raise SystemExit(replay.stderr.decode())
        answers = map(json.loads, replay.stdout.splitlines())
        calls = [answer for answer in answers if answer["op"] == "call"]
        held = [call for call in calls if call.get("decision") != "allow"]
        total.sessions += 1
        total.quiet += not held
        total.calls += len(calls)
        total.held += len(held)
        for call in held:
            total.reasons.update({reason["code"] for reason in call.get("reasons", [])})
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["first", "second"])
    parser.add_argument("--command", default="memwarden")
    args = parser.parse_args()
    total = score(args.command, transcripts(args.folder, args.half))
    if not total.calls:
        raise SystemExit(f"{args.folder}: found no transcript of Claude Code's with a call")
    print(f"{total.quiet} of {total.sessions} sessions ask nothing")
    print(f"{total.held} of {total.calls} calls are held")
    for code, count in total.reasons.most_common():
        print(f"{count:6} {code}")


if __name__ == "__main__":
    main()
