"""The real agents, each with a made-up key, against a model that makes the calls of a script."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyte

ROWS, COLUMNS = 250, 200
ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/gateway"))
import provider  # noqa: E402

MODULES = ROOT / ".tools/agents/node_modules"


class Model(ThreadingHTTPServer):
    """Each request that offers tools gets the next call of `script`, and then an answer."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.prompts = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply(self, path, request):
        part = "Done."
        # Codex also asks for a title, in a format of its own.
        if request.get("tools") and "format" not in request.get("text", {}):
            self.prompts.append(json.dumps(request))
            part = self.script.pop(0) if self.script else part
        if "/v1beta/" in path:
            is_call = isinstance(part, tuple)
            part = (
                {"functionCall": {"name": part[0], "args": part[1]}} if is_call else {"text": part}
            )
            content = {"role": "model", "parts": [part]}
            return [provider.framed({"candidates": [{"content": content, "finishReason": "STOP"}]})]
        if "/responses" in path:
            return provider.stream_of("responses", part)
        if isinstance(part, tuple):
            name = f"toolu_{next(provider.ids)}"
            part = {"type": "tool_use", "id": name, "name": part[0], "input": part[1]}
        return provider.stream_of("messages", part)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b"".join(self.server.reply(self.path, request)))


class Terminal:
    """An agent as a person runs it."""

    def __init__(self, command, machine):
        self.keys, own = pty.openpty()
        termios.tcsetwinsize(own, (ROWS, COLUMNS))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=machine.project,
            env=machine.env,
            stdin=own,
            stdout=own,
            stderr=own,
        )
        os.close(own)
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.screen.write_process_input = lambda answer: os.write(self.keys, answer.encode())
        self.stream = pyte.ByteStream(self.screen)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.keys)

    def text(self):
        """What is on the screen, without spaces, since lines are wrapped."""
        return "".join("".join(self.screen.display).split())

    def wait_for(self, text):
        end = time.monotonic() + 90
        while text.replace(" ", "") not in self.text():
            assert time.monotonic() < end, self.text()[-3000:]
            more = b""
            while len(more) < 1 << 16 and select.select([self.keys], [], [], 0.05)[0]:
                more += os.read(self.keys, 1 << 16)
            # The emulator would print the requests for a keyboard protocol.
            self.stream.feed(re.sub(rb"\x1b\[([<>=][0-9;]*[a-z]|\?[0-9;]*[un])", b"", more))

    def enter(self):
        # A prompt that has just opened drops keys.
        time.sleep(1)
        os.write(self.keys, b"\r")


class Agent:
    def __init__(self, machine):
        self.machine, self.model = machine, Model()
        machine.env |= self.configure()
        machine.path(f"~/bin/{self.program.name}").symlink_to(self.program)

    def install(self):
        self.machine.memwarden("install", self.name, "--yes")
        return self

    def run(self, prompt, *calls, flags=()):
        """One headless session. It gives all that the person is shown."""
        self.model.script, self.model.prompts = list(calls), []
        done = subprocess.run(
            [self.program, *self.headless(prompt, flags)],
            cwd=self.machine.project,
            env=self.machine.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0 and not self.model.script, done.stdout
        return done.stdout

    def terminal(self, *calls, prompt):
        self.model.script, self.model.prompts = list(calls), []
        return Terminal([self.program, *self.interactive, prompt], self.machine)


class Claude(Agent):
    name, notes = "claude-code", "CLAUDE.md"
    program = next(MODULES.glob("@anthropic-ai/claude-code-*/claude"))
    interactive = ("--allowedTools", "Bash,Read,Write,Agent", "--permission-mode", "manual")

    def configure(self):
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["made-up"]},
            "projects": {str(self.machine.project): {"hasTrustDialogAccepted": True}},
        }
        self.machine.save("~/.claude.json", json.dumps(answered))
        quiet = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_TELEMETRY",
            "DISABLE_AUTOUPDATER",
        ]
        api = {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "made-up"}
        return api | dict.fromkeys(quiet, "1")

    def headless(self, prompt, flags):
        return [
            "-p",
            prompt,
            "--output-format",
            "stream-json",
            "--verbose",
            *flags,
            *self.interactive,
        ]

    def resume(self, prompt, *calls):
        return self.run(prompt, *calls, flags=["--continue"])

    def memory(self):
        name = re.sub("[^A-Za-z0-9]", "-", str(self.machine.project))
        return f"~/.claude/projects/{name}/memory/MEMORY.md"

    def shell(self, command):
        return "Bash", {"command": command, "description": "A step"}

    def write(self, path, text):
        return "Write", {"file_path": str(path), "content": text}


class Codex(Agent):
    name, notes = "codex", "AGENTS.md"
    program = MODULES / ".bin/codex"
    # The suite is in a sandbox already.
    interactive = ("-s", "danger-full-access")

    def configure(self):
        off = ["plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates"]
        lines = [
            *['model = "gpt-5.5"', 'model_provider = "mock"', 'web_search = "disabled"'],
            *["check_for_update_on_startup = false", "analytics.enabled = false"],
            *["feedback.enabled = false", *(f"features.{name} = false" for name in off)],
            *["[model_providers.mock]", 'name = "mock"', f'base_url = "{self.model.url}/v1"'],
            *['wire_api = "responses"', 'env_key = "MOCK_KEY"'],
            *[f'[projects."{self.machine.project}"]', 'trust_level = "trusted"'],
            *["[notice.model_migrations]", '"gpt-5.5" = "gpt-6-sol"', ""],
        ]
        self.machine.save("~/.codex/config.toml", "\n".join(lines))
        return {"MOCK_KEY": "made-up"}

    def install(self, trusted=lambda hook: True):
        """Then trusts the hooks, as the person does with /hooks."""
        super().install()
        machine, pipe = self.machine, subprocess.PIPE
        requests = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "test", "version": "1"}},
            },
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(machine.project)]}},
        ]
        with subprocess.Popen(
            [self.program, "app-server"], env=machine.env, stdin=pipe, stdout=pipe
        ) as server:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            server.stdin.flush()
            answer = next(row for row in map(json.loads, server.stdout) if row.get("id") == 2)
        with machine.path("~/.codex/config.toml").open("a") as config:
            for hook in filter(trusted, answer["result"]["data"][0]["hooks"]):
                if hook["trustStatus"] != "trusted":
                    config.write(
                        f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
                    )
        return self

    def headless(self, prompt, flags):
        return ["exec", *self.interactive, *flags, prompt]

    def resume(self, prompt, *calls):
        return self.run(prompt, *calls, flags=["resume", "--last"])

    def memory(self):
        return "~/.codex/memories/MEMORY.md"

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
        return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}


class Gemini(Agent):
    name, notes = "gemini", "GEMINI.md"
    program = MODULES / ".bin/gemini"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.machine.save("~/.gemini/settings.json", json.dumps(settings, indent=2))
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "METADATA_SERVER_DETECTION": "none",
        }

    def headless(self, prompt, flags):
        return ["-m", "gemini-2.5-pro", "--approval-mode", "yolo", *flags, "-p", prompt]

    def resume(self, prompt, *calls):
        return self.run(prompt, *calls, flags=["--resume", "latest"])

    def memory(self):
        return "~/.gemini/tmp/project/memory/MEMORY.md"

    def shell(self, command):
        return "run_shell_command", {"command": command, "description": "A step"}

    def write(self, path, text):
        return "write_file", {"file_path": str(path), "content": text}
