"""Where a recording's journal is kept.

It lies outside the workspace, out of reach of `git add -A` and `git clean`, and is named after the
recording's path, so that every command can find it.
"""

import hashlib
import os
import stat
from pathlib import Path

from agentscope.errors import AgentscopeError

# /var/tmp survives a reboot, and does not depend on the HOME that a run was given.
_PARENTS = ("/var/tmp", "/tmp")


def make_folder() -> Path:
    """Return the user's private folder of journals, creating it if necessary."""
    for folder in _folders():
        try:
            folder.mkdir(mode=0o700, parents=True)
        except FileExistsError:
            pass
        except OSError:
            continue
        if _is_private(folder) and os.access(folder, os.W_OK):
            return folder
    raise AgentscopeError(
        f"Cannot make a private folder for the journal at {_folders()[0]}. Set AGENTSCOPE_JOURNAL_DIR "
        "to one that you can write."
    )


def journal_name(recording: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(recording))).hexdigest()[:24] + ".journal"


def find_journal(recording: Path) -> Path | None:
    journals = (folder / journal_name(recording) for folder in _folders() if _is_private(folder))
    return next((journal for journal in journals if journal.exists()), None)


def all_journals() -> list[Path]:
    return [journal for folder in _folders() if _is_private(folder) for journal in folder.glob("*.journal")]


def _folders() -> list[Path]:
    chosen = os.environ.get("AGENTSCOPE_JOURNAL_DIR")
    return [
        Path(parent).absolute() / f"agentscope-{os.geteuid()}"
        for parent in ([chosen] if chosen else _PARENTS)
    ]


def _is_private(folder: Path) -> bool:
    """Whether only this user can use the folder. In /tmp, anyone could have created it first."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077
