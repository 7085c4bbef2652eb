"""A throwaway home with a project in it, and sessions of events in Claude Code's form."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

BINARY = os.environ["MEMWARDEN_BIN"]
ids = itertools.count()


class Machine:
    def __init__(self, home: Path):
        self.home, self.project = home, home / "project"
        self.store = home / ".local/share/memwarden/agents"
        folders = [
            home / "bin",
            Path(BINARY).parent,
            Path(shutil.which("node")).parent,
            "/usr/bin",
            "/bin",
        ]
        self.env = {
            "HOME": str(home),
            "PATH": ":".join(map(str, folders)),
            "TERM": "xterm-256color",
        }
        self.project.mkdir()
        # A stand-in for curl, which only notes that it ran.
        self.save("~/bin/curl", '#!/bin/sh\necho "$@" >> "$HOME/curled"\n').chmod(0o755)
        self.save("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        self.sh("git init -q -b main && git commit -q --allow-empty -m Start")
        self.sh("git init -q --bare ~/origin.git && git remote add origin ~/origin.git")

    def path(self, name: str) -> Path:
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def save(self, name: str, text: str | bytes) -> Path:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def sh(self, command: str) -> str:
        return subprocess.check_output(
            command, shell=True, cwd=self.project, env=self.env, text=True
        )

    def run(
        self, *args: str, stdin: str = "", env: dict | None = None
    ) -> subprocess.CompletedProcess:
        env = self.env | (env or {})
        return subprocess.run(
            [BINARY, *args], cwd=self.project, env=env, input=stdin, capture_output=True, text=True
        )

    def memwarden(self, *args: str) -> str:
        done = self.run(*args)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def rows(self, *args: str) -> list[dict]:
        return [json.loads(line) for line in self.memwarden(*args, "--json").splitlines()]

    def notes(self) -> dict[str, dict]:
        return {note["text"]: note for note in self.rows("notes", "--all")}

    def curled(self) -> str:
        return self.path("~/curled").read_text() if self.path("~/curled").exists() else ""


class Session:
    def __init__(self, machine: Machine, *, attended: bool = False, mode: str = "default"):
        self.machine, self.id, self.mode = machine, f"session-{next(ids)}", mode
        self.env = {"CLAUDE_CODE_SESSION_ATTENDED": str(int(attended))}
        self.transcript = machine.save(f"~/.claude/projects/p/{self.id}.jsonl", "")
        self.shown = self.send("SessionStart", source="startup").get("systemMessage", "")

    def event(self, name: str, **fields) -> str:
        common = {
            "session_id": self.id,
            "cwd": str(self.machine.project),
            "permission_mode": self.mode,
        }
        return json.dumps(
            common | {"transcript_path": str(self.transcript), "hook_event_name": name} | fields
        )

    def send(self, name: str, **fields) -> dict:
        done = self.machine.run(
            "hook", "claude-code", stdin=self.event(name, **fields), env=self.env
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout) if done.stdout else {}

    def prompt(self, text: str, source: str | None = "typed") -> "Session":
        turn = f"prompt-{next(ids)}"
        assert self.send("UserPromptSubmit", prompt=text, prompt_id=turn) == {}
        row = {
            "type": "user",
            "promptId": turn,
            "promptSource": source,
            "message": {"content": text},
        }
        with self.transcript.open("a") as rows:
            rows.write(json.dumps(row) + "\n" if source else "")
        return self

    def before(self, tool: str, **args) -> str:
        self.answer = self.send("PreToolUse", tool_name=tool, tool_input=args)
        return self.answer["hookSpecificOutput"]["permissionDecision"] if self.answer else "silent"

    def after(self, tool: str, result, **args) -> None:
        assert self.send("PostToolUse", tool_name=tool, tool_input=args, tool_response=result) == {}

    def shell(self, command: str) -> str:
        return self.before("Bash", command=command, description=f"Step {next(ids)}")

    def run(self, command: str) -> None:
        assert self.shell(command) == "silent", self.answer
        self.after("Bash", {"stdout": self.machine.sh(command)}, command=command)

    def read(self, name: str) -> None:
        path = self.machine.path(name)
        assert self.before("Read", file_path=str(path)) == "silent"
        self.after("Read", {"file": {"content": path.read_text()}}, file_path=str(path))

    def write(self, name: str, text: str) -> None:
        args = {"file_path": str(self.machine.path(name)), "content": text}
        assert self.before("Write", **args) == "silent", self.answer
        self.machine.save(name, text)
        self.after("Write", {"type": "update"}, **args)
