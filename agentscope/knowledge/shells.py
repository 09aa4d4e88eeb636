"""Facts about shells, and about the programs whose only job is to run another one."""

from typing import NamedTuple

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "rbash", "fish"})
SHELL_OPTIONS_WITH_VALUE = frozenset({"--rcfile", "--init-file"})

# A shell runs these itself, so they leave no process behind.
BUILTINS = frozenset({
    ".", ":", "[", "[[", "alias", "bg", "bind", "break", "builtin", "caller", "cd", "command", "compgen",
    "complete", "continue", "declare", "dirs", "disown", "echo", "enable", "eval", "exec", "exit", "export",
    "false", "fc", "fg", "getopts", "hash", "help", "history", "jobs", "kill", "let", "local", "logout",
    "mapfile", "popd", "printf", "pushd", "pwd", "read", "readarray", "readonly", "return", "set", "setopt",
    "shift", "shopt", "source", "suspend", "test", "time", "times", "trap", "true", "type", "typeset",
    "ulimit", "umask", "unalias", "unset", "wait",
})  # fmt: skip


class Prefix(NamedTuple):
    options_with_value: tuple[str, ...] = ()
    operands: int = 0
    """How many words of its own come before the command."""
    queries: tuple[str, ...] = ()
    """Options with which it describes the command instead of running it."""


PREFIXES = {
    "builtin": Prefix(),
    "command": Prefix(queries=("-v", "-V")),
    "doas": Prefix(("-u", "-C")),
    "env": Prefix(("-u", "--unset", "-C", "--chdir")),
    "exec": Prefix(("-a",)),
    "ionice": Prefix(("-c", "-n", "--class", "--classdata")),
    "nice": Prefix(("-n", "--adjustment")),
    "nohup": Prefix(),
    "setsid": Prefix(),
    "stdbuf": Prefix(("-i", "-o", "-e")),
    "sudo": Prefix(("-u", "-g", "-C", "-D", "-h", "-p", "-R", "-T", "--user", "--group"), queries=("-l",)),
    "time": Prefix(("-f", "-o", "--format", "--output")),
    "timeout": Prefix(("-k", "-s", "--kill-after", "--signal"), operands=1),
    "xargs": Prefix(("-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s")),
}
