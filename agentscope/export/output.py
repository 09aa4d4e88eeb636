"""Writing output files: private to the user, complete or absent, and replacing a file only with `force`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from agentscope.errors import AgentscopeError

# DuckDB keeps the blocks that it has read until it reaches its limit, so a low one bounds an export.
STREAMING_MEMORY = "900MB"


@contextmanager
def output_path(path: Path, *, force: bool) -> Iterator[Path]:
    """Yield a temporary path beside `path`. The file made there becomes `path` if the block succeeds."""
    _check_free(path, force)
    with staging_folder(path.parent) as folder:
        made = folder / f"partial{path.suffix}"
        yield made
        _check_free(path, force)
        publish(made, path)


@contextmanager
def output_file(path: Path, *, force: bool) -> Iterator[TextIO]:
    with output_path(path, force=force) as made, made.open("w", encoding="utf-8", newline="") as file:
        yield file


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    try:
        folder = tempfile.TemporaryDirectory(prefix=".agentscope-", dir=parent)
    except OSError as error:
        raise AgentscopeError(f"Cannot write in {parent}: {error.strerror}. Choose another place.") from error
    with folder as name:
        yield Path(name).absolute()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except FileExistsError as error:
        raise AgentscopeError(
            f"{folder} is a file, and this export is a folder. Choose another name."
        ) from error
    except OSError as error:
        raise AgentscopeError(f"Cannot make {folder}: {error.strerror}. Choose another place.") from error


def publish(made: Path, path: Path) -> None:
    made.chmod(0o600)
    made.replace(path)


def _check_free(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise AgentscopeError(f"{path} is not a regular file. Name a file to write.")
    if os.path.lexists(path) and not force:
        raise AgentscopeError(f"{path} already exists. Choose another name, or replace it with --force.")
