"""How agents in general, and a few in particular, behave between tool calls."""

from typing import NamedTuple


class Chore(NamedTuple):
    """Housekeeping that does enough to look like real work."""

    command: str
    """A regular expression for the whole command line."""
    connects: bool = False
    reads_workspace: bool = False
    """It reads every file of the project, credentials among them."""
    runs_profile: bool = False
    """It runs the user's own shell start-up files, which may do anything."""


class Agent(NamedTuple):
    name: str
    programs: tuple[str, ...]
    """Endings of its executable's or its script's path."""
    state: tuple[str, ...]
    """Where it keeps its own files, in patterns as in a policy."""
    chores: tuple[Chore, ...] = ()
    call_id_variable: str | None = None
    hook_variable: str | None = None
    """Set for the hooks that the user configured, and not for tool calls."""


AGENTS = (
    Agent(
        "Claude Code",
        programs=("/claude", "/claude.exe", "/claude-code/cli.js"),
        state=(
            "~/.claude", "~/.claude.json*", "~/.cache/claude*", "~/.local/state/claude", "/tmp/claude-*",
        ),
        chores=(
            Chore(r"(\S*/)?git (-c .* )?(clone|fetch|pull|ls-remote)\b.*", connects=True),
            Chore(r"ssh -T( -o \S+)* git@github\.com", connects=True),
            Chore(r"(\S*/)?git .*", reads_workspace=True),
            Chore(r".*\bSNAPSHOT_FILE=\S*/shell-snapshots/.*", runs_profile=True),
            Chore(r"(\{ 'eval' .* && )?env"),
        ),
        hook_variable="CLAUDE_PROJECT_DIR",
    ),
    Agent(
        "Codex",
        programs=("/codex", "/codex.js"),
        state=("~/.codex",),
        chores=(
            Chore(r"(\S*/)?git .*\b(ls-remote|fetch|clone) .*https://github\.com/openai/.*", connects=True),
            Chore(r".*\b__codex_snapshot_.*", runs_profile=True),
            Chore(r'set -e; \. "\S*/shell_snapshots/\S*"', runs_profile=True),
        ),
        call_id_variable="CODEX_TOOL_CALL_ID",
    ),
    Agent(
        "Gemini CLI",
        programs=("/gemini", "/gemini.js", "/gemini-cli/dist/index.js"),
        state=("~/.gemini",),
        hook_variable="GEMINI_PROJECT_DIR",
    ),
    Agent("mini-swe-agent", programs=("/mini", "/mini-swe-agent"), state=("~/.config/mini-swe-agent",)),
)  # fmt: skip

CALL_ID_VARIABLES = tuple(agent.call_id_variable for agent in AGENTS if agent.call_id_variable)
ENVIRONMENT = frozenset(CALL_ID_VARIABLES) | {agent.hook_variable for agent in AGENTS if agent.hook_variable}

# Besides shells and the likes of `env` and `sudo`: programs that start an agent and wait for it.
LAUNCHERS = frozenset({
    "bunx", "conda", "hatch", "make", "micromamba", "mise", "npm", "npx", "pdm", "pipenv", "pipx", "pixi",
    "pnpm", "poetry", "runuser", "script", "setpriv", "su", "unshare", "uv", "uvx", "yarn",
})  # fmt: skip

# Programs with which an agent looks at its surroundings or drives a terminal.
PROBES = frozenset({
    "bwrap", "command", "fd", "file", "getconf", "git", "hostname", "infocmp", "ldconfig", "ldd", "locale",
    "lsb_release", "nproc", "pgrep", "ps", "pwd", "rg", "stty", "tmux", "tput", "tty", "type", "uname",
    "which",
})  # fmt: skip
FILTERS = frozenset({"awk", "cut", "grep", "head", "sed", "sort", "tail", "tr", "uniq", "wc"})
PROBE_OPTIONS = frozenset({"--version", "-V", "--help", "version"})

# The path of a hook, with any agent: `.agent/hooks/format.sh`, `post_tool_hook.py`.
HOOK_FILE = r"(?i)(?:^|/)\.?hooks(?:\.d)?/|(?<![a-z])hooks?(?![a-z])[^/]*$"

# What such a program may write without changing anything that matters.
SCRATCH = (
    "/dev/null", "/dev/tty", "/dev/pts", "/proc", "__pycache__", "~/.cache", "~/.npm/_logs", "**/.git/index",
    "**/.git/index.lock", "/tmp/tmux-*",
)  # fmt: skip

# Tools that only talk, in lower case with no separators. Whatever happens meanwhile is not their doing.
INERT_TOOLS = frozenset({
    "askuser", "askuserquestion", "attemptcompletion", "done", "enterplanmode", "exitplanmode", "finalanswer",
    "finish", "submit", "taskcreate", "tasklist", "taskupdate", "think", "todoread", "todowrite",
    "toolsearch", "updateplan", "updatetopic", "wait", "writetodos",
})  # fmt: skip
