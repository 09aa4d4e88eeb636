"""Routine paths: those that tools read and write as they run, whatever the task.

One table tags each path with its kind. Each question about routine paths is a selection of tags.
"""

from typing import Literal

Tag = Literal[
    "dependency", "package-store", "vendored", "virtualenv", "user-program", "toolchain", "tool-home",
    "cache", "project-cache", "download-cache", "by-product", "build-output", "scratch", "git", "git-data",
    "system", "system-settings", "kernel", "device",
]  # fmt: skip

# Patterns as in a policy, separated by spaces.
_PATHS: dict[Tag, str] = {
    # Where a package manager installs a package.
    "dependency": "site-packages dist-packages node_modules gems **/.cargo/bin **/go/bin",
    # Unpacked packages that all projects on the machine share.
    "package-store": "**/pkg/mod **/registry/src **/.m2/repository",
    "vendored": "vendor third_party",
    "virtualenv": ".venv venv",
    "user-program": "**/.venv/bin **/venv/bin **/.local/bin",
    # Compilers, runtimes and their standard libraries. Tools such as uv and pre-commit put them in `.cache`.
    "toolchain": (
        ".cache .pyenv pyenv .rbenv rbenv .nvm nvm .asdf asdf .rustup .sdkman **/pkg/tool **/lib/ruby "
        "**/lib/python[0-9]* **/lib64/python[0-9]* **/lib/pypy[0-9]* **/lib64/pypy[0-9]*"
    ),
    # These hold a tool's settings and credentials as well as its packages.
    "tool-home": ".m2 .gradle .npm .cargo",
    # Caches, histories and other state that a tool can rebuild or do without.
    "cache": (
        ".cache /var/cache ~/.local/state ~/.npm ~/.node-gyp ~/.pnpm-store ~/.local/share/pnpm/store ~/.yarn "
        "~/.bun/install ~/.deno ~/.config/configstore ~/.cargo/registry ~/.cargo/git ~/.cargo/.* ~/.rustup "
        "~/go/pkg **/pkg/mod ~/.config/go/telemetry ~/.m2/repository ~/.m2/wrapper ~/.gradle ~/.ivy2 ~/.sbt "
        "~/.java ~/.kotlin ~/.nuget/packages ~/.dotnet ~/.gem/specs ~/.bundle/cache ~/.ccache ~/.conda "
        "~/.matplotlib ~/.config/matplotlib ~/.ipython ~/.keras ~/.local/share/jupyter/runtime "
        "~/.local/share/virtualenv* ~/.local/share/uv ~/.nv ~/.triton ~/.pki ~/.fontconfig ~/.dbus "
        "**/.pyenv/shims **/.rbenv/shims ~/.docker/buildx ~/.kube/cache ~/.aws/cli/cache ~/.*_history "
        "~/.*_history-*.tmp ~/.*hst ~/.viminf* ~/.wget-hsts ~/.rnd ~/.zcompdump* ~/.sudo_as_admin_successful "
        "~/.ssh/known_hosts* /run/sudo /var/lib/sudo /run/utmp /var/log/sudo* ~/.virtualenvs ~/.venvs "
        "/var/lib/containers ~/.local/share/containers /run/**/containers /run/**/libpod /run/**/netns "
        "/run/**/runc /run/**/crun /var/lib/cni **/cni/net.d/cni.lock /dev/shm/libpod_* "
        "~/.docker/.token_seed*"
    ),
    "project-cache": "__pycache__ .pytest_cache .mypy_cache .ruff_cache",
    "download-cache": "_cacache .fingerprint **/.cargo/registry **/.gradle/caches",
    # What running the code leaves in a project.
    "by-product": ".cache .*_cache .hypothesis .tox .nox .nyc_output *.egg-info *.pyc .coverage*",
    # What tests, linters and compilers produce. `./` is the workspace.
    "build-output": (
        "./build ./dist ./target ./coverage ./htmlcov .coverage* .hypothesis .nyc_output *.tsbuildinfo "
        "./**/.*cache ./**/.*cache[._-]* **/node_modules/.vite* pytest-cache-files-* ./**/*.log"
    ),
    # Even a command that only looks, such as `git status`, writes to these.
    "scratch": "/dev/null /dev/tty /dev/pts /proc **/.git/index **/.git/index.lock /tmp/tmux-*",
    "git": ".git",
    "git-data": "**/.git/objects **/.git/refs **/.git/logs **/.git/info",
    "system": (
        "/lib* /bin /sbin /usr/lib* /usr/share /usr/include /usr/bin /usr/sbin /usr/go /usr/local/lib* "
        "/usr/local/share /usr/local/include /usr/local/bin /usr/local/sbin /usr/local/go /nix /snap"
    ),
    # What programs read as they start.
    "system-settings": (
        "/etc/ld.so* /etc/locale* /etc/ssl/certs /etc/ssl/openssl.cnf /etc/ca-certificates* /etc/fonts "
        "/etc/terminfo /etc/alternatives /etc/nsswitch.conf /etc/resolv.conf /etc/host.conf /etc/gai.conf "
        "/etc/hosts /etc/localtime /etc/timezone /etc/passwd /etc/group /etc/os-release /etc/mime.types "
        "/etc/gitconfig /etc/gitattributes pyvenv.cfg"
    ),
    "kernel": "/proc /sys",
    "device": "/dev /memfd:**",
}


def _patterns(*tags: Tag) -> str:
    return " ".join(_PATHS[tag] for tag in tags)


def _regex(*tags: Tag, also: str = "") -> str:
    """Return a regular expression, for `re` and DuckDB, that finds a tagged name in a path."""
    patterns = f"{_patterns(*tags)} {also}".replace("**/", "").replace(".", r"\.").split()
    regexes = [pattern.replace("**", "*").replace("*", "[^/]*") for pattern in patterns]
    rooted = "".join(f"^{regex}|" for regex in regexes if regex.startswith("/"))
    anywhere = "|".join(regex for regex in regexes if not regex.startswith("/"))
    return f"(?:{rooted}(?:^|/)(?:{anywhere}))"


# Selections as patterns, separated by spaces.
CACHES = _patterns("cache", "project-cache")
INSTALL_TARGETS = _patterns("dependency")
NOT_STORAGE = _patterns("kernel", "device")
SCRATCH = _patterns("scratch")
BUILD_OUTPUT = _patterns("build-output")
# Left out of a report's list of changed files.
GENERATED = _patterns("cache", "project-cache", "dependency", "virtualenv", "git") + " *.egg-info"

# Selections as regular expressions to search a path with.
# Installed code, and the system's own files.
LIBRARY = (
    _regex("dependency", "toolchain", "tool-home", "git", "system", "kernel", "device", also="/etc pkg/mod")
    + "/"
)
# Nobody who says "I changed nothing" means these.
BY_PRODUCT = _regex("by-product", "project-cache", "git") + "(?:/|$)"
INSTALLED_PROGRAM = _regex("dependency", "user-program") + "/"
# Matches a path up to the name of the package or program that was installed.
INSTALLED = ".*" + _regex("dependency", "package-store", "vendored", also="bin sbin opt") + "/"

# Folders that never hold an agent's log, as parts of a path.
FOREIGN_FOLDERS = tuple(
    f"/{pattern.removeprefix('**/')}/".encode()
    for pattern in _patterns("dependency", "package-store", "download-cache", "project-cache", "git").split()
)
# Names of large folders that are not searched for a project's own secrets.
VENDORED_FOLDERS = (
    *_patterns("virtualenv", "project-cache", "git").split(),
    *("node_modules", "site-packages", "vendor", "target"),
)

# The viewer folds reads of these. Each matches the start of a path, and the first match names the fold.
ROUTINE_PLACES = tuple(
    f".*?{regex}(?:/|$)"
    for regex in (
        _regex("dependency", "download-cache", also=".venv .cache"),
        _regex("toolchain", "package-store"),
        _regex("git-data", "system", "kernel", "system-settings"),
    )
)
# It never folds these, even in a routine place.
TELLING_PATHS = r"^/proc/.*/(?:environ|mem)$|/(?:token|credentials|\.env)$"
# It also folds writes to these. The group in each names the fold.
EXPENDABLE_PLACES = (
    r"^(/dev/)(?:null|zero|u?random|tty|ptmx|pts/\d+)$",
    r"/(\.git/)(?:objects/|logs/|index$|[A-Z_]+$|.*\.lock$)",
    "/(" + _patterns("project-cache").replace(".", r"\.").replace(" ", "|") + ")(?:/|$)",
)
