"""Where agents keep their logs, and how a log begins."""

from typing import NamedTuple


class LogPlace(NamedTuple):
    agent: str
    variable: str
    """The environment variable that moves `base`."""
    base: str
    pattern: str
    """A glob under `base`. `{slug}` is the project's path with dashes."""


LOG_PLACES = (
    LogPlace("Claude Code", "CLAUDE_CONFIG_DIR", "~/.claude", "projects/{slug}*/*.jsonl"),
    LogPlace("Codex", "CODEX_HOME", "~/.codex", "sessions/*/*/*/rollout-*.jsonl"),
    LogPlace("Gemini CLI", "GEMINI_CLI_HOME", "~", ".gemini/tmp/*/chats/session-*.json*"),
    LogPlace("opencode", "XDG_DATA_HOME", "~/.local/share", "opencode/opencode*.db"),
)
LOG_ENDINGS = (".json", ".jsonl", ".ndjson", ".traj", ".eval")
# Folders that hold no logs, and may hold very many JSON files.
NOT_SEARCHED = ("node_modules", "site-packages")

# Patterns for the start of a log.
SESSION_ID = (
    r'"sessionId": ?"([\w-]+)"'
    r'|"session_meta", ?"payload": ?\{(?:"session_id": ?"[\w-]+", ?)?"id": ?"([\w-]+)"'
)
PARENT_ID = r'"parent_thread_id": ?"([\w-]+)"'
# Claude Code's sub-agents have their session's id. Gemini CLI's are in a folder that is named for it.
SIDECHAIN = r'"isSidechain": ?(true|false)'
SUBAGENT_KIND = r'"kind": ?"subagent"'
FOLDER = r'"cwd": ?("(?:[^"\\]|\\.){1,2000}")'
PROJECT_HASH = r'"projectHash": ?"(\w+)"'
OWN_EXPORT = r'"agentscope\.\w|"never_seen"|"format_version"'
