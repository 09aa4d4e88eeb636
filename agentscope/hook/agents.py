"""Giving each agent a stop hook for one run, beside the user's own and without changing any settings."""

import hashlib
import json
import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from agentscope.errors import AgentscopeError
from agentscope.hook.client import PATIENCE_SECONDS
from agentscope.knowledge import stop_hooks

# The hook gives up by itself first, which the agents report less loudly.
_TIMEOUT_SECONDS = PATIENCE_SECONDS + 15
_INSTEAD = "or put `agentscope hook` in the agent's settings"
_GEMINI_DEFAULTS = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"
_JSON_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class HookedCommand:
    """A command line that starts a known agent. Raises `AgentscopeError` if no hook of ours would run."""

    def __init__(self, command: list[str], environment: Mapping[str, str]) -> None:
        self.agent, position = _find_agent(command, environment.get("PATH"))
        self._program, self._arguments = command[: position + 1], command[position + 1 :]
        if position and self._arguments[:1] == ["--"]:  # the launcher's own, as in `npm exec codex -- ...`
            self._program.append(self._arguments.pop(0))
        self.environment = {**environment, stop_hooks.RECORDER_VARIABLE: "1"}
        options = self._arguments[: [*self._arguments, "--"].index("--")]
        for words in (*options, *map(" ".join, pairwise(options))):
            if re.fullmatch(stop_hooks.DISABLING[self.agent], words):
                raise AgentscopeError(
                    f"--stop-hook cannot work with `{self.agent} {words}`. Drop one of them."
                )

    @property
    def command(self) -> list[str]:
        return [*self._program, *self._arguments]

    def add_hook(self, hook: str, folder: Path) -> None:
        """Have the agent run the shell command `hook`. Files that this needs go in `folder`."""
        handler = {"type": "command", "command": hook, "timeout": _TIMEOUT_SECONDS}
        {"claude": self._for_claude, "codex": self._for_codex, "gemini": self._for_gemini}[self.agent](
            handler, folder
        )

    def _for_claude(self, handler: dict[str, Any], folder: Path) -> None:
        """Use a plugin, since a second `--settings` would replace the user's."""
        plugin = folder / "plugin"
        _write_json(plugin / ".claude-plugin/plugin.json", {"name": "agentscope"})
        _write_json(plugin / "hooks/hooks.json", {"hooks": {"Stop": [{"hooks": [handler]}]}})
        self._arguments.insert(0, f"--plugin-dir={plugin}")

    def _for_codex(self, handler: dict[str, Any], _: Path) -> None:
        """Codex runs only the hooks whose hash it is told to trust. This gives it that of ours alone."""
        group = "{hooks=[{" + ",".join(f"{key}={json.dumps(it)}" for key, it in handler.items()) + "}]}"
        position = self._extend_setting("hooks.Stop", "[]", group)
        identity = {"event_name": "stop", "hooks": [handler | {"async": False}]}
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        trust = f'{{trusted_hash="sha256:{hashlib.sha256(text.encode()).hexdigest()}"}}'
        self._extend_setting("hooks.state", "{}", f'"/<session-flags>/config.toml:stop:{position}:0"={trust}')

    def _extend_setting(self, key: str, empty: str, member: str) -> int:
        """Add a member to the array or table that `-c` gives Codex, and return how many it had."""
        arguments, position, own, value = self._arguments, 0, None, empty
        for index, (before, word) in enumerate(pairwise(["", *arguments])):
            given = re.fullmatch(r"(?s)(-c=?|--config=)?([\w.]+) *=(.*)", word)
            if given and (given[1] or before in ("-c", "--config")):
                # A subcommand's own `-c` replaces all those before the subcommand.
                position = index if given[1] else index - 1
                if given[2] == "hooks":
                    raise AgentscopeError(
                        "--stop-hook cannot add to `-c hooks=...`. Write `-c hooks.Stop=...` instead."
                    )
                if given[2] == key:
                    own, value = slice(position, index + 1), given[3].strip()
        try:
            count = len(tomllib.loads(f"value={value}")["value"])
        except (tomllib.TOMLDecodeError, TypeError) as error:
            raise AgentscopeError(
                f"--stop-hook cannot add to `-c {key}`, which is not valid. Check its TOML."
            ) from error
        members = value[:-1].rstrip().removesuffix(",") + ("," if count else "")
        arguments[own or slice(position, position)] = ["-c", f"{key}={members}{member}{value[-1]}"]
        return count

    def _for_gemini(self, handler: dict[str, Any], folder: Path) -> None:
        """Use the file of system defaults, whose hooks are added to the user's. Any other is copied."""
        if os.geteuid() != 0:
            raise AgentscopeError(
                f"Gemini CLI takes one run's settings only from root. Record under sudo, {_INSTEAD}."
            )
        if {"-i", "-", "--ignore-environment"} & {*self._program} or _GEMINI_DEFAULTS in str(self._program):
            raise AgentscopeError(
                f"--stop-hook sets {_GEMINI_DEFAULTS}, which this command would replace. Let it reach the "
                "agent."
            )
        system = Path(
            self.environment.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
        )
        defaults = Path(self.environment.get(_GEMINI_DEFAULTS) or system.with_name("system-defaults.json"))
        group = {"hooks": [handler | {"name": "agentscope", "timeout": _TIMEOUT_SECONDS * 1000}]}
        try:
            text = defaults.read_text("utf-8-sig") if _is_roots_and_public(defaults) else "{}"
            settings = json.loads(_JSON_COMMENT.sub(r"\1", text))
            settings.setdefault("hooks", {}).setdefault("AfterAgent", []).append(group)
        except (ValueError, AttributeError) as error:
            raise AgentscopeError(
                f"--stop-hook cannot add to {defaults}, which is not valid. Check its JSON."
            ) from error
        _write_json(folder / defaults.name, settings)
        self.environment[_GEMINI_DEFAULTS] = str(folder / defaults.name)


def _find_agent(command: list[str], path: str | None) -> tuple[str, int]:
    """The agent's name, and the position of the word after which its own arguments begin."""
    is_wrapped = bool(command) and os.path.basename(command[0]) in stop_hooks.WRAPPERS
    for position, word in enumerate(command if is_wrapped else command[:1]):
        if position and command[position - 1] in stop_hooks.NAMING_OPTIONS:
            continue
        file = (
            os.path.realpath(shutil.which(word, path=path) or word)
            if os.path.isfile(word) or not position
            else ""
        )
        for name, package in stop_hooks.PACKAGES.items():
            if re.fullmatch(rf"(?:[^=\s]*/)?{name}|{package}(?:@\S+)?", word) or f"/{package}/" in file:
                return name, position
    raise AgentscopeError(
        "--stop-hook needs a command that starts claude, codex or gemini, directly or through a "
        "launcher such as npx or env. A shell or a script hides which it is. Name the agent itself, "
        f"{_INSTEAD}."
    )


def _is_roots_and_public(file: Path) -> bool:
    """Whether Gemini CLI would itself read this file. A copy must give no other that standing."""
    if not file.is_file():
        return False
    real = file.resolve()
    is_roots = all(it.stat().st_uid == 0 and not it.stat().st_mode & 0o022 for it in (real, *real.parents))
    return is_roots and bool(real.stat().st_mode & 0o004)


def _write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
