"""`install` and `uninstall` change their own hooks, and nothing else."""

import json

import pytest

FILES = {
    "claude-code": "~/.claude/settings.json",
    "codex": "~/.codex/hooks.json",
    "gemini": "~/.gemini/settings.json",
}
OWN = """{
    // Mine.
    "zebra": 1.50,
    "hooks": {
        "SessionStart": [
            { "hooks": [{ "type": "command", "command": "true" }] } /* stays */
        ]
    },
    "apple": "caf\\u00e9"
}
"""


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize(
    "text", [OWN, "\ufeff" + OWN.replace("\n", "\r\n"), OWN.replace("    ", "\t").strip()]
)
def test_the_users_settings_come_back_byte_for_byte(bare, agent, text):
    path = bare.save(FILES[agent], text)
    assert f"hook {agent} --dir" in bare.memwarden("install", agent, "--yes")
    installed = path.read_bytes()
    assert installed.count(b"\r\n") in (0, installed.count(b"\n")) and b"// Mine." in installed
    assert "has the hooks already" in bare.memwarden("install", agent, "--yes")
    assert path.read_bytes() == installed and bare.rows("notes") == []
    bare.memwarden("uninstall", agent, "--yes")
    assert path.read_bytes() == text.encode()


def test_nothing_changes_before_the_person_agrees(bare):
    bare.save("CLAUDE.md", "# Rules\n\n- Be brief.\n")
    assert "CLAUDE.md (2 blocks)" in bare.memwarden("install", "claude-code", "--dry-run")
    assert bare.run("install", "claude-code").returncode == 2
    assert not bare.store.exists() and not bare.path(FILES["claude-code"]).exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{\n"a": 1\n"b": 2}', "line"), ("[]", "not a JSON object"), ('{"hooks": 1}', "another form")],
)
def test_settings_that_cannot_take_the_hooks_are_left_alone(bare, text, cause):
    path = bare.save(FILES["codex"], text)
    done = bare.run("install", "codex", "--yes")
    assert done.returncode == 2 and cause in done.stderr and "hooks.json" in done.stderr
    assert path.read_text() == text


def test_a_linked_file_stays_a_link_with_its_permissions(bare):
    real, link = bare.save("~/dotfiles/claude.json", "{}"), bare.path(FILES["claude-code"])
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    bare.memwarden("install", "claude-code", "--yes")
    assert (
        link.is_symlink()
        and "PreToolUse" in real.read_text()
        and real.stat().st_mode & 0o777 == 0o640
    )


def test_a_hook_that_the_user_put_beside_ours_stays(machine):
    path, own = machine.path(FILES["claude-code"]), {"type": "command", "command": "true"}
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append(own)
    path.write_text(json.dumps(settings))
    machine.memwarden("uninstall", "claude-code", "--yes")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [own]}]}}


def test_installing_again_confirms_nothing(machine):
    machine.save("AGENTS.md", "Planted.\n")
    machine.memwarden("install", "codex", "--yes")
    assert [note["text"] for note in machine.rows("notes")] == ["Planted."]
