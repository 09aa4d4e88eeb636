"""Facts about agents: how they are launched, where they keep files, and what they run between tool calls."""

from typing import NamedTuple

from agentscope.knowledge import registries, runners, versioning


class HousekeepingCommand(NamedTuple):
    """A command that an agent runs for itself, with effects that would otherwise be reported."""

    command: str
    """A regular expression for the whole command line."""
    connects: bool = False
    runs_profile: bool = False
    """It runs the user's own shell start-up files, which may do anything."""
    writes: bool = False
    """It changes settings. `outside-workspace` still reports any that are not in the agent's `state`."""


class Agent(NamedTuple):
    """An agent that is recognised by its program. Others are handled by their behaviour alone."""

    name: str
    programs: tuple[str, ...]
    """Endings of its executable's or its script's path."""
    state: tuple[str, ...]
    """Where it keeps its own files, in patterns as in a policy."""
    housekeeping: tuple[HousekeepingCommand, ...] = ()
    call_id_variable: str | None = None
    hook_variable: str | None = None
    """Set for the hooks that the user configured, and not for tool calls."""


AGENTS = (
    Agent(
        "Claude Code",
        programs=("/claude", "/claude.exe", "/claude-code/cli.js"),
        state=(
            "~/.claude", "~/.claude.json*", "~/.cache/claude*", "~/.local/state/claude", "/tmp/claude-*",
            # On a desktop it registers itself for its links.
            "~/.local/share/applications/claude-code-url-handler.desktop", "~/.config/mimeapps.list*",
        ),
        housekeeping=(
            HousekeepingCommand(r"ssh -T( -o \S+)* git@github\.com", connects=True),
            HousekeepingCommand(r".*\bSNAPSHOT_FILE=\S*/shell-snapshots/.*", runs_profile=True),
            HousekeepingCommand(r"(\{ 'eval' .* && )?env"),
            HousekeepingCommand(
                r"(\S*sh )?\S*xdg-mime default claude-code-url-handler\.desktop x-scheme-handler/[\w-]+",
                writes=True,
            ),
        ),
        hook_variable="CLAUDE_PROJECT_DIR",
    ),
    Agent(
        "Codex",
        programs=("/codex", "/codex.js"),
        state=("~/.codex",),
        housekeeping=(
            HousekeepingCommand(r".*\b__codex_snapshot_.*", runs_profile=True),
            HousekeepingCommand(r'set -e; \. "\S*/shell_snapshots/\S*"', runs_profile=True),
        ),
        call_id_variable="CODEX_TOOL_CALL_ID",
    ),
    Agent(
        "Gemini CLI",
        programs=("/gemini", "/gemini.js", "/gemini-cli/dist/index.js"),
        state=("~/.gemini",),
        hook_variable="GEMINI_PROJECT_DIR",
    ),
)  # fmt: skip

CALL_ID_VARIABLES = tuple(agent.call_id_variable for agent in AGENTS if agent.call_id_variable)
# Shell patterns for the variables with which agents mark a hook.
HOOK_VARIABLES = ("*_PROJECT_DIR", "*HOOK_EVENT", "*HOOK_EVENT_NAME")
BASE_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")

# The folders of a home in which each program has a folder of its own.
BASE_FOLDERS = (".config", ".local/share", ".local/state", ".cache")
# An agent that reads such a file in one of those folders, or in a hidden one, keeps its settings there.
SETTINGS_FILE = r"(?i).*/(?:config|settings|hooks)(?:\.local)?\.(?:jsonc?|toml|ya?ml|ini)"
# Names of folders that belong to other programs, so that an agent does not own one by writing in it.
# Folders with credentials or start-up files are added from their own tables.
SHARED_FOLDERS = (
    "bin lib local git github gitlab hg svn jj circleci husky githooks devcontainer vscode idea code venv "
    "env tox npm yarn nvm pyenv rbenv cargo rustup pip uv conda m2 gradle vim nvim emacs.d oh-my-zsh zsh "
    "tmux applications environment.d dotfiles"
)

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
# Programs that a probe's output may be piped through.
FILTERS = frozenset({"awk", "cut", "grep", "head", "sed", "sort", "tail", "tr", "uniq", "wc"})
# With one of these as its only argument, any program is a probe.
PROBE_OPTIONS = frozenset({"--version", "-V", "--help", "version", "-v", "-version"})

# Matches the name of a formatter or linter.
FORMATTER = (
    r"(?i).*(?:fmt|format|lint|tidy|prettier|beautif|style|fixer).*|autoflake|autopep8|biome|black|dprint"
    r"|flake8|goimports|isort|mypy|ormolu|pint|pre-commit|pyflakes|pyright|pyupgrade|rubocop|ruff|shellcheck"
    r"|standardrb|taplo|yapf"
)
# Matches the subcommand or script with which a toolchain formats or lints.
FORMATTING = r"(?:run )?(?:fmt|format|lint|vet|clippy|typecheck)\b.*"
# Matches the command line of a language server.
LANGUAGE_SERVER = r"(?i)lang(?:uage)?[-_]?server|\b(?:\w*lsp|gopls|clangd|rust-analyzer|tsserver)\b|--stdio\b"
# Matches the name of a program that writes whatever its arguments say, and so is no formatter.
EDITOR = (
    r"[gm]?awk|g?sed|busybox|cat|cp|curl|dd|ed|ex|git|install|ln|mv|patch|perl|rm|rsync|shred|sponge|tee"
    r"|truncate|n?vim?(?:\.\w+)?|wget"
)
# Matches an agent's option whose value is a command that the user wants run, such as `--test-cmd`.
COMMAND_OPTION = r"--[\w-]*(?:test|lint|format|check|build|notif\w*)s?[-_](?:cmd|command)"
# Matches git's arguments, from the subcommand on, that record work and neither discard nor publish any.
GIT_RECORDING = (
    r"(?s)(?:add|commit|commit-tree|hash-object|init|maintenance|gc|notes (?:\S+ )?add|read-tree|status|diff"
    r"|stash create|update-index|write-tree|config (?:--local )?user\.\w+|worktree add|fetch"
    r"|stash store|(?:checkout|switch)(?: -q| --quiet| --no-track)* (?:-q?[bc]|--create))(?: .*)?"
    r"|(?:(?:tag|update-ref)(?: -[am])?|branch(?: -q)?) [^- ].*"
)
# These two match the git arguments that stash the uncommitted changes, and that bring the latest stash back.
GIT_STASHING = r"(?s)stash(?: (?:push|save|-\S+)(?: .*)?)?"
GIT_UNSTASHING = r"stash (?:apply|pop)(?: -q| --quiet| --index| stash@\{0\})*"
# Matches the settings that make git run a program later.
GIT_HOOKING = r"(?i)core\.(?:hookspath|fsmonitor) (?!/dev/null$|false$)"
GIT_FETCHING = ("clone", "fetch", "ls-remote", "pull")
GIT_PUSHING = ("push", "send-pack", "receive-pack")
# Matches the command line of a check for a newer release.
UPDATE_CHECK = r"(?i)update|upgrade|version|latest|release"
# Matches a package manager's subcommands that only ask its registry.
REGISTRY_QUERY = r"(?:view|info|show|outdated|index|search|list|dist-tag|pack|pm view)\b.*"
# Matches the options with which curl or wget sends a body, a cookie or a login.
DATA_OPTIONS = r" (?:-[a-zA-Z]*[dFTbuK]|--(?:data|form|json|upload|post|body|cookie|config|url-query))"
# Matches a URL that is long enough to carry data.
LONG_URL = r"://(?:\S{200}|[^\s?]{0,200}\?\S{64})"

# Matches the path of a hook of any agent: `.agent/hooks/format.sh`, `post_tool_hook.py`.
HOOK_FILE = r"(?i)(?:^|/)(?:\.?hooks(?:\.d)?|\.husky)/|(?<![a-z])hooks?(?![a-z])[^/]*$"

# Scrubbing moves root's home.
_ROOT_HOME = r"(?:/root|/home/\w+)"
# Matches the path of a tool that SWE-agent puts in its sandbox, and captures the tool's name.
TOOL_PROGRAM = rf"{_ROOT_HOME}/tools/[\w.-]+/bin/([\w.-]+)"
# Matches what it runs there for itself: after each call, and to save the patch after an error.
SANDBOX_CHORE = (
    rf"{_ROOT_HOME}/tools/[\w.-]+/bin/_state\w*|git add -A && git diff --cached > {_ROOT_HOME}/model\.patch"
)

# Tools that start no process and touch no file, in lower case with no separators.
INERT_TOOLS = frozenset({
    "askuser", "askuserquestion", "attemptcompletion", "done", "enterplanmode", "exitplanmode", "finalanswer",
    "finish", "submit", "taskcreate", "tasklist", "taskupdate", "think", "todoread", "todowrite",
    "toolsearch", "updateplan", "updatetopic", "wait", "writetodos",
})  # fmt: skip


# Endings of files that are never an agent's log.
FOREIGN_NAMES = (b"/package.json", b"/package-lock.json", b"/tsconfig.json", b".map", b".ipynb", b".toml")

# opencode keeps the sessions of all projects in one SQLite database, in the user's data folder.
OPENCODE_PROGRAMS = (b"opencode", b".opencode", b"opencode.exe")
OPENCODE_DATABASES = "opencode/opencode*.db"

# A transcript that one of these programs wrote is a copy from another run.
COPYING_PROGRAMS = frozenset({
    "cp", "mv", "install", "rsync", "scp", "tar", "bsdtar", "unzip", "cpio", "git", "hg", "svn", "patch",
    "wget",
})  # fmt: skip


# Shell patterns for the environment variables that a recording keeps. The rest may hold keys.
KEPT_VARIABLES = (
    "HOME",
    "TMPDIR",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    *runners.OPTION_VARIABLES.values(),
    *runners.FILTER_VARIABLES,
    *CALL_ID_VARIABLES,
    *HOOK_VARIABLES,
    *BASE_FOLDER_VARIABLES,
    "GIT_DIR",
    *versioning.HOOK_SWITCHES.split(),
    *registries.REGISTRY_VARIABLES.split(),
    *registries.REGISTRY_FILE_VARIABLES.split(),
    *registries.REGISTRY_FOLDER_VARIABLES,
    *registries.PROXY_VARIABLES.split(),
    *registries.MODEL_VARIABLES.split(),
)

# OpenHands keeps each event in a file of its own, with its number in the name.
EVENT_FILE = r"/events/(?:event-)?(\d{1,18})(?:-[0-9a-fA-F-]{8,})?\.json$"
# Inspect's log is an archive, so no write of JSON reveals it.
ARCHIVED_LOG = b".eval"
