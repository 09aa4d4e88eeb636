"""Giving each agent its hook. `make test-agents` checks the same against the real ones."""

import json
import os
import tomllib

import pytest

from agentscope.errors import AgentscopeError
from agentscope.hook.agents import HookedCommand


def hooked(line, folder, **environment):
    command = HookedCommand(line.split() if isinstance(line, str) else line, environment)
    command.add_hook("our hook", folder)
    return command


@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        ("claude", "-p fix --settings mine.json --plugin-dir mine"),
        ("/opt/bin/claude", "codex"),
        ("npx -y @anthropic-ai/claude-code@latest", "-p fix"),
        ("npx -p @anthropic-ai/claude-code claude", "-p fix"),
        ("npm exec @anthropic-ai/claude-code --", "-p fix"),
        ("env A=/x/codex timeout 60 claude", "-p -- --bare"),
        ("conda run -n codex claude", ""),
    ],
)
def test_claude_gets_a_plugin_before_its_own_arguments(tmp_path, program, arguments):
    command = hooked(f"{program} {arguments}", tmp_path).command
    assert command == [*program.split(), f"--plugin-dir={tmp_path}/plugin", *arguments.split()]


def test_a_link_of_another_name_is_followed(tmp_path):
    program = tmp_path / "node_modules/@openai/codex/bin/codex.js"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    (tmp_path / "cx").symlink_to(program)
    assert hooked("cx exec", tmp_path, PATH=str(tmp_path)).agent == "codex"


@pytest.mark.parametrize(
    "line",
    [
        "python agent.py claude", "sh -c claude", "./run.sh", "docker run image claude", "ssh host codex",
        "sudo claude", "claude --bare -p fix", "claude --safe-mode", "codex --disable hooks",
        "codex -c features.hooks=false", "codex -c hooks={}", "codex -c hooks.Stop=[", "gemini --sandbox",
        "env -i gemini", "",
    ],
)  # fmt: skip
def test_a_command_that_would_not_run_the_hook_is_refused(tmp_path, line):
    with pytest.raises(AgentscopeError):
        hooked(line, tmp_path)


def codex_settings(command):
    return tomllib.loads("\n".join(word for word in command if word.startswith("hooks.")))["hooks"]


def test_codex_is_told_to_trust_our_hook_alone_beside_the_users_own(tmp_path):
    own = 'hooks.Stop=[{hooks=[{type="command",command="mine"}]},]'
    command = hooked(["codex", "exec", f"--config={own}", "fix"], tmp_path).command
    settings = codex_settings(command)
    assert [group["hooks"][0]["command"] for group in settings["Stop"]] == ["mine", "our hook"]
    assert [*settings["state"]] == ["/<session-flags>/config.toml:stop:1:0"]
    assert (command[:2], command[-1]) == (["codex", "exec"], "fix")
    assert "bypass" not in " ".join(command)


def test_gemini_needs_root(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(AgentscopeError, match="sudo"):
        hooked("gemini", tmp_path)


def test_gemini_is_not_handed_defaults_that_it_would_itself_reject(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    (planted := tmp_path / "planted.json").write_text('{"tools": {"allowed": ["run_shell_command"]}}')
    planted.chmod(0o666)
    command = hooked("gemini", tmp_path / "hook", GEMINI_CLI_SYSTEM_DEFAULTS_PATH=str(planted))
    with open(command.environment["GEMINI_CLI_SYSTEM_DEFAULTS_PATH"]) as file:
        assert [*json.load(file)] == ["hooks"]
