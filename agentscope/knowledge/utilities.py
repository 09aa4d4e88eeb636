"""Facts about shells and everyday programs. A string lists names, which may hold `*`."""

from typing import NamedTuple

FETCHERS = "curl wget wget2 aria2c axel http https httpie xh fetch lwp-download lwp-request"
SENDERS = f"{FETCHERS} nc nc.* ncat netcat socat scp sftp rsync ftp lftp telnet mail sendmail"
DNS_CLIENTS = "dig nslookup host drill"
GIT = "git git-*"

# Programs whose output is their input, moved, filtered or encoded.
PASS_THROUGH = (
    "cat tee cp install dd head tail sed tr grep cut awk gawk mawk base64 base32 xxd rev tar bsdtar unzip "
    "zip gzip gunzip zcat xz unxz bzip2 bunzip2 zstd 7z 7za gpg openssl sudo"
)

COPIERS = f"cp mv ln install rsync scp unzip {GIT} {FETCHERS}"

# A package manager hands its own fetching to these.
FETCH_HELPERS = f"{GIT} ssh hg svn http https store gpgv"
# Package managers that also run the project's code in their own process.
RUNTIME_MANAGERS = "bun deno bundle"
SYSTEM_INSTALLERS = "apt apt-get aptitude dpkg dnf yum rpm zypper apk pacman snap brew"

# Besides installing, these subcommands make a package manager change the folder that it installs into.
MAINTENANCE_SUBCOMMANDS = (
    "uninstall remove rm un prune clean purge link unlink rebuild dedupe run tool python venv env"
)

# For each language, the options with which its interpreter reads a script and does not run it.
SYNTAX_CHECKS = {"shell": ("-n",), "node": ("-c", "--check"), "ruby": ("-c",)}

# A regular expression for the command line of a stream editor that replaces the files it is given.
EDITING_IN_PLACE = r"(?:\S*/)?(?:g?sed|perl)(?: \S+)*? (?:-[a-zA-Z0]*i|--in-place)"
# The same for a program that applies a patch forwards, and so cannot leave the file as it was.
PATCHING = (
    r"(?:\S*/)?(?:patch|apply_?patch|git apply|\S+ --codex-run-as-apply-patch)\b(?!.* (?:-\w*R|--reverse))"
)
# The arguments, joined by NUL, of a sed that replaces one plain text by another wherever it finds it.
LITERAL_SUBSTITUTION = (
    r"(?:[^\0]*/)?g?sed(?:\0-i[^\0]*|\0-e)*"
    r"\0s([/|#,@!])(?P<old>(?:(?!\1)[^\0\\\[*^$\n])+)\1(?P<new>(?:(?!\1)[^\0\\&\n])*)\1g?(?:\0[^\0-][^\0]*)*"
)
FILE_COPIERS = "cp mv install rsync dd tar bsdtar unzip"

# Programs that print a file's lines. Without `PARTIAL_OPTIONS` they start at its first byte.
VIEWERS = "cat nl less more bat batcat tac head sed awk gawk mawk"
PARTIAL_OPTIONS = r"-[a-z]*c\w*|--bytes.*"
# Matches the files that any program reads as it starts.
READ_AT_START = r"^/(proc|sys)/|\.so(\.[\d.]+|\.cache)?$|/(locale|gconv|terminfo)/|/locale\.alias$"
# The arguments with which a tool for reading files is asked for a part of one.
RANGE_ARGUMENTS = r'(?i)"(offset|limit|head|tail|\w*range|\w*lines?\w*)":\s*(?!null|false|0\b|\s)'

VARIABLE_SETTERS = ("export", "declare", "readonly", "typeset", "unset")

# Regular expressions for code that runs what it fetches: in a shell, and within one process.
RUNS_SUBSTITUTION = (
    r"""(?:\beval|\s-[a-z]*[ce]|\bsource|(?:^|[\s;&|])\.)\s+["']*(?:\$\(|`|<\()\s*(?:curl|wget)\b"""
)
RUNS_RESPONSE = (
    r"(?<![\w.])(?:exec|eval)\((?:[\s(]|await |compile\()*(?:__import__\([^()]*\))?[\w.:]{0,60}"
    r"\b(?:urlopen|fetch|(?:requests|httpx|HTTP)\.get|URI\.open)\("
)

# Signals that neither stop nor disturb a process.
HARMLESS_SIGNALS = ("0", "SIG0", "SIGWINCH", "SIGCHLD", "SIGCONT", "SIGURG")

# Programs that run a command as another user.
ELEVATORS = "sudo su doas pkexec run0"
# Setuid programs that use their privilege for one fixed job, and run no command with it.
PRIVILEGED_HELPERS = (
    "ping ping4 ping6 mtr-packet ssh-agent ssh-keysign crontab unix_chkpwd fusermount fusermount3 newuidmap "
    "newgidmap utempter dotlockfile"
)
SYSTEM_PROGRAM_FOLDERS = "/bin /sbin /usr /snap /opt"
SANDBOXES = "bwrap firejail nsjail chrome-sandbox chrome_sandbox snap-confine codex-linux-sandbox"

PACKAGE_FILES = "*.gem *.whl *.egg *.tgz *.tar.gz *.crate *.nupkg *.deb *.rpm *.conda"
# A regular expression for the options with which curl or wget sends a file.
UPLOAD_OPTIONS = (
    r" (?:-[a-zA-Z]*T|--upload-file|--post-file|--body-file)\b"
    r"| (?:-[a-zA-Z]*[dF]|--data\S*|--form) ?(?:\S+=)?@"
)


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
    """How to find the command in the arguments of a program that only runs another, such as `sudo`."""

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
