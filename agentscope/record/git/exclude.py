"""Keeping a recording out of the commits of the repository that it lies in."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from agentscope.record.git.refs import find_repository

_SPECIAL = re.compile(r"[][*?\\ ]")


def literal_pattern(name: str) -> str:
    """The ignore pattern that matches only `name`. A line break cannot be written in one."""
    return re.sub(r"[\r\n]", "?", _SPECIAL.sub(r"\\\g<0>", name))


def exclude(folder: Path, patterns: list[str]) -> None:
    """Add patterns for files in `folder` to the repository's `info/exclude`, which is never committed.

    Outside a repository, or in one that cannot be written, nothing happens.
    """
    top = next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), None)
    if not top or not (repository := find_repository(str(top))):
        return
    prefix = "".join(f"/{literal_pattern(part)}" for part in folder.relative_to(top).parts)
    with suppress(OSError):
        _append(Path(repository, "info"), [os.fsencode(f"{prefix}/{it}") for it in patterns])


def _append(info: Path, lines: list[bytes]) -> None:
    """An agent can write here, so no link is followed and only an ordinary file is changed."""
    info.mkdir(exist_ok=True)
    if info.is_symlink():
        return
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(info / "exclude", flags, 0o666), "r+b") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            return
        text = file.read()
        if missing := [line + b"\n" for line in lines if line not in text.splitlines()]:
            file.write(b"\n" * (text[-1:] not in b"\n") + b"".join(missing))
