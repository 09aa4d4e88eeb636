"""Where an agent's own log never is, and what never writes one."""

FOREIGN_NAMES = (b"/package.json", b"/package-lock.json", b"/tsconfig.json", b".map", b".ipynb", b".toml")

# opencode keeps the sessions of all projects in one SQLite database, in the user's data folder.
OPENCODE_PROGRAMS = (b"opencode", b".opencode", b"opencode.exe")
OPENCODE_DATABASES = "opencode/opencode*.db"

# A transcript that one of these wrote is a copy of some other run's.
COPYING_PROGRAMS = frozenset({
    "cp", "mv", "install", "rsync", "scp", "tar", "bsdtar", "unzip", "cpio", "git", "hg", "svn", "patch",
    "wget",
})  # fmt: skip
from agentscope.knowledge.routine import FOREIGN_FOLDERS as FOREIGN_FOLDERS  # moved  # noqa  # isort: skip  # fmt: skip
