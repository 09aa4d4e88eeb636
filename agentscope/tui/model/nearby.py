"""Finding recordings to offer."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import agentscope
from agentscope.errors import AgentscopeError
from agentscope.recordings import is_live, unfinished_recordings
from agentscope.store.opening import connect

_MOST = 200
_MOST_TRIED = 3
_MOST_FOLDERS = 200
_SKIPPED_FOLDERS = ("node_modules", "venv", "sample_traces")


def samples() -> list[Path]:
    """A wheel has them inside the package, and a checkout beside it. The demo comes first."""
    package = Path(agentscope.__file__).parent
    folder = (
        package / "sample_traces"
        if (package / "sample_traces").is_dir()
        else package.parent / "sample_traces"
    )
    return sorted(folder.glob("*.duckdb"), key=lambda path: (not path.stem.startswith("demo"), path.stem))


def nearby(folder: Path) -> list[Path]:
    """DuckDB files in `folder` and the folders directly in it, newest first."""
    below = [
        Path(entry)
        for entry in _entries(folder)
        if not entry.name.startswith(".")
        and entry.name not in _SKIPPED_FOLDERS
        and entry.is_dir(follow_symlinks=False)
    ]
    found = [path for place in [folder, *below[:_MOST_FOLDERS]] for path in _databases(place)]
    return sorted(found, key=_modified, reverse=True)[:_MOST]


def unfinished(folder: Path) -> list[Path]:
    """Runs that have a journal and no file yet: those being recorded, and those cut short under `folder`."""
    real_folder, found = folder.resolve(), []
    for path in unfinished_recordings():
        near = path.is_relative_to(real_folder)
        if not os.path.exists(path) and (near or is_live(path)):
            found.append(folder / path.relative_to(real_folder) if near else path)
    return sorted(found)


def newer_beside(path: Path) -> Path | None:
    """The newest recording in the same folder, if it is newer than this one."""
    if not path.is_file() or path.resolve() in samples():
        return None
    newer = sorted(
        (other for other in _databases(path.parent) if _modified(other) > _modified(path)), key=_modified
    )
    return next((other for other in reversed(newer[-_MOST_TRIED:]) if _is_recording(other)), None)


def _is_recording(path: Path) -> bool:
    try:
        connect(path).close()
    except AgentscopeError:
        return False
    return True


def _databases(folder: Path) -> Iterator[Path]:
    return (Path(entry) for entry in _entries(folder) if entry.name.endswith(".duckdb"))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
