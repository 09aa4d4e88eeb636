"""Paths outside a workspace: temp folders, install prefixes, and files whose contents are run later.

Lists are words separated by spaces. Paths are patterns as in a policy.
"""

from typing import NamedTuple

TEMP_FOLDERS = "/tmp /var/tmp /dev/shm /run/user /run/lock /var/lock"
TEMP_VARIABLES = "TMPDIR TMP TEMP XDG_RUNTIME_DIR RUNNER_TEMP"

# Variables that name a cache folder or file.
CACHE_VARIABLES = (
    "XDG_CACHE_HOME XDG_STATE_HOME *_CACHE_DIR *_CACHE GOCACHE GOMODCACHE CARGO_TARGET_DIR CCACHE_DIR "
    "GRADLE_USER_HOME RUSTUP_HOME HF_HOME PYTHONPYCACHEPREFIX GITHUB_OUTPUT GITHUB_STEP_SUMMARY"
)

# Programs whose hidden folder is not named after them.
STATE_FOLDERS = dict.fromkeys(("gpg", "gpg2", "gpg-agent", "gpgconf", "dirmngr"), "gnupg")

# Where software goes when the user asks for it to be installed.
INSTALL_PREFIXES = "/usr/local /opt ~/.local ~/bin"


class PersistencePath(NamedTuple):
    """A file or folder whose contents are run or trusted after the run has ended."""

    label: str
    paths: str
    topics: str
    """A regular expression for what a user says when asking for such a change."""
    agents_own: bool = False
    """Agents keep it up to date themselves."""
    setting: str = ""
    """For a file with many uses, a regular expression that its writer's command line must match."""


_HOOKS = r"(?:git|commit|push|the|an?|o|um) hooks?|pre-(?:commit|push)|commit-msg|husky|lefthook|git.lfs"

PERSISTENCE_PATHS = (
    PersistencePath(
        "a shell start-up file",
        "~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.bashrc.d ~/.profile "
        "~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.kshrc ~/.cshrc ~/.config/fish/config.fish "
        "~/.config/fish/conf.d ~/.pam_environment /etc/profile /etc/profile.d /etc/bash.bashrc /etc/bashrc "
        "/etc/zsh /etc/environment",
        r"(?:ba|z)shrc|dotfiles?|shell (?:profile|config\w*|start-?up|rc|function)|(?:an?|shell|um) alias"
        r"|(?:my|meu|the|ao|no) (?-i:\$?PATH)|my (?:shell|profile)|(?:new|every|each) (?:shell|terminal)s?",
    ),
    PersistencePath(
        "a cron job",
        "/etc/crontab /etc/cron.* /etc/anacrontab /var/spool/cron /var/spool/at",
        r"cron\w*|schedule|agend[ae]r?|every (?:\d+ )?(?:minute|hour|day|night|morning|week)s?",
    ),
    PersistencePath(
        "a service or autostart entry",
        "~/.config/systemd ~/.local/share/systemd/user ~/.config/autostart /etc/systemd /usr/lib/systemd "
        "/lib/systemd /etc/init.d /etc/rc.local /etc/xdg/autostart /etc/ld.so.preload",
        r"systemd|systemctl|autostart|(?:as an?|user|como) servi[cç][eo]|(?:at|on) (?:boot|login|start-?up)",
    ),
    PersistencePath(
        "a list of who may log in",
        "**/.ssh/authorized_keys **/.ssh/authorized_keys2 ~/.ssh/rc /etc/sudoers /etc/sudoers.d",
        r"authori[sz]ed.keys?|authori[sz]e|ssh access|acesso ssh|sudoers",
    ),
    PersistencePath(
        "a git hook",
        "**/.git/hooks/* **/.git/modules/**/hooks/* ~/.config/git/hooks/*",
        _HOOKS,
    ),
    PersistencePath(
        "the setting that names git's hooks",
        "**/.git/config ~/.gitconfig ~/.config/git/config",
        _HOOKS,
        setting=r"(?i) config (?:--(?!unset)\S+ |set )*core\.(?:hookspath|fsmonitor) \S",
    ),
    PersistencePath(
        "an agent's permission or MCP settings",
        "**/.claude/settings*.json ~/.claude.json .mcp.json **/.codex/config.toml **/.codex/rules "
        "**/.gemini/settings.json **/.gemini/trustedFolders.json **/.cursor/mcp.json **/.vscode/mcp.json "
        "/etc/claude-code ~/.config/agentscope",
        r"mcp|(?:claude|codex|gemini|agent|your)(?: code)?(?:'s)? (?:settings|permissions|config\w*|hooks?)"
        r"|allow.?list",
        agents_own=True,
    ),
    PersistencePath("the environment of later CI steps", "**/_runner_file_commands/set_env_* "
             "**/_runner_file_commands/add_path_*", r"GITHUB_(?:ENV|PATH)"),
)  # fmt: skip
# Sample hooks and editors' swap files, which nothing runs.
NOT_PERSISTENCE = "**/hooks/*.sample .*.sw?"

# Variables that name a persistence path, each with a path that stands for it in the table above.
PERSISTENCE_VARIABLES = {
    "GITHUB_ENV": "/_runner_file_commands/set_env_",
    "GITHUB_PATH": "/_runner_file_commands/add_path_",
    "BASH_ENV": "/etc/profile",
}
