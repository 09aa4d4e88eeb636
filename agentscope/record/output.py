"""Choosing a recording's name, and putting the result there without overwriting anything."""

import contextlib
import itertools
import os
import pwd
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.journal import location
from agentscope.journal.file import JournalWriter, is_being_written
from agentscope.record.git.exclude import exclude, literal_pattern
from agentscope.record.notices import notice
from agentscope.record.privilege import as_caller

DEFAULT_NAME = Path("run.duckdb")
_DEFAULT_PATTERNS = ["run.duckdb", "run-[0-9]*.duckdb"]


class Output:
    """The recording's path and its journal. Creating the journal reserves the path."""

    def __init__(self, wanted: Path | None, *, force: bool, owner: pwd.struct_passwd | None) -> None:
        self._force = force
        self._owner = owner
        self._is_default = wanted is None
        folder = location.make_folder()
        _check_writable(wanted or DEFAULT_NAME)
        if force:
            wanted = wanted or DEFAULT_NAME
        for self.name in [wanted] if wanted else _numbered(DEFAULT_NAME):
            self.path = self.name.parent.resolve() / self.name.name
            journal = folder / location.journal_name(self.path)
            if (force or _is_empty(journal)) and not is_being_written(journal):
                journal.unlink(missing_ok=True)
            try:
                if force or not os.path.lexists(self.path):
                    self.journal = JournalWriter(journal)
                    self._hide_from_git()
                    return
            except FileExistsError:
                continue
        raise AgentscopeError(_why_taken(self.name, journal))

    def remove_replaced(self) -> None:
        """Remove the file that `--force` replaces, so that it cannot be taken for this run after a crash."""
        if self._force:
            with contextlib.suppress(OSError):
                self.path.unlink()

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a private path to write the result to, and then move the result into place."""
        if self.path.parent.resolve() != self.path.parent:
            raise AgentscopeError(
                f"Cannot write {self.name}: its folder has been replaced by a link. Put the folder back."
            )
        if not self.path.parent.is_dir():  # the agent may have cleaned it away
            with as_caller():
                self.path.parent.mkdir(parents=True)
        with tempfile.TemporaryDirectory(prefix=".agentscope-", dir=self.path.parent) as folder:
            Path(folder, ".gitignore").write_text("*\n")
            draft = Path(folder, self.path.name)
            yield draft
            if self._owner:
                os.chown(draft, self._owner.pw_uid, self._owner.pw_gid, follow_symlinks=False)
            if os.path.lexists(self.path) and not self._force:
                taken, self.name = (
                    self.name,
                    next(it for it in _numbered(self.name) if not os.path.lexists(it)),
                )
                self.path = self.path.with_name(self.name.name)
                notice(f"Something else wrote {taken} meanwhile, so the recording is {self.name}.")
            self._hide_from_git()  # the agent may have made the repository
            draft.replace(self.path)

    def discard(self) -> None:
        """Delete the journal."""
        self.journal.path.unlink(missing_ok=True)
        self.journal.close()

    def _hide_from_git(self) -> None:
        """A later agent's `git add -A` would commit the recording, with the code and prompts in it."""
        with as_caller():
            exclude(
                self.path.parent, _DEFAULT_PATTERNS if self._is_default else [literal_pattern(self.path.name)]
            )


def _numbered(first: Path) -> Iterator[Path]:
    yield first
    for number in itertools.count(2):
        yield first.with_stem(f"{first.stem}-{number}")


def _is_empty(journal: Path) -> bool:
    """Whether the journal is empty, as it is when a recorder was killed before it started."""
    try:
        return journal.stat().st_size == 0
    except FileNotFoundError:
        return False


def _check_writable(path: Path) -> None:
    """Raise an error if `path` cannot be written, so that this is known before the run."""
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise AgentscopeError(
            f"Cannot write the recording to {path}: it is not a file. Give -o a file's name."
        )
    if decoded := next((it for it in str(path.absolute()) if "\ud800" <= it <= "\udfff"), None):
        raise AgentscopeError(
            f"DuckDB cannot use a path with the byte {os.fsencode(decoded)!r}. Give -o another."
        )
    try:
        with as_caller():
            path.parent.mkdir(parents=True, exist_ok=True)
        os.rmdir(tempfile.mkdtemp(prefix=".agentscope-", dir=path.parent))
    except OSError as error:
        raise AgentscopeError(
            f"Cannot write {path}: {error.strerror}. Give -o a path in a folder that you can write."
        ) from error


def _why_taken(name: Path, journal: Path) -> str:
    if is_being_written(journal):
        return f"{name} is being recorded now. Give -o another name."
    if os.path.lexists(name):
        return f"{name} already exists. Give -o another name, or add --force to replace it."
    return (
        f"{name} is a recording that was cut short. Recover it with `agentscope open`, or discard it with "
        "--force."
    )
