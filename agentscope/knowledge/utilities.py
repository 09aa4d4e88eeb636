"""What everyday programs do with data. Lists are names separated by spaces, which may hold `*`."""

FETCHERS = "curl wget wget2 aria2c axel http https httpie xh fetch lwp-download lwp-request"
SENDERS = f"{FETCHERS} nc nc.* ncat netcat socat scp sftp rsync ftp lftp telnet mail sendmail"
DNS_CLIENTS = "dig nslookup host drill"
GIT = "git git-*"

# Their output is their input in another place or form.
CONVEYORS = (
    "cat tee cp install dd head tail sed tr grep cut awk gawk mawk base64 base32 xxd rev tar bsdtar unzip "
    "zip gzip gunzip zcat xz unxz bzip2 bunzip2 zstd 7z 7za gpg openssl sudo"
)

COPIERS = f"cp mv ln install rsync scp unzip {GIT} {FETCHERS}"

# A package manager hands its own fetching to these.
FETCH_HELPERS = f"{GIT} ssh hg svn http https store gpgv"
# These run the project's own code inside themselves.
RUNTIME_MANAGERS = "bun deno bundle"
SYSTEM_INSTALLERS = "apt apt-get aptitude dpkg dnf yum rpm zypper apk pacman snap brew"

# Besides installing, these subcommands make a package manager change its own target.
UPKEEP = "uninstall remove rm un prune clean purge link unlink rebuild dedupe run tool python venv env"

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

# They print a file's lines, and with none of `PARTIAL_OPTIONS` they start at its first byte.
VIEWERS = "cat nl less more bat batcat tac head sed awk gawk mawk"
PARTIAL_OPTIONS = r"-[a-z]*c\w*|--bytes.*"
# What any program reads as it starts.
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

# They stop or disturb nothing.
HARMLESS_SIGNALS = ("0", "SIG0", "SIGWINCH", "SIGCHLD", "SIGCONT", "SIGURG")

ELEVATORS = "sudo su doas pkexec run0"
# They hold a privilege for one fixed job, and pass it to nobody.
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
