"""Processing many recordings on all cores, and carrying on past those that cannot be read."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import click
import duckdb
import msgspec

from agentscope.errors import AgentscopeError
from agentscope.model.step import Step
from agentscope.recordings import open_recording, unfinished_recordings
from agentscope.sessions import find_logs, first_steps, sessions_in
from agentscope.store.loading.load import read_steps
from agentscope.store.opening import damaged, first_line

T = TypeVar("T")

# Below this, starting the workers takes longer than the work.
_FEWEST_FOR_WORKERS = 4
_PROGRESS_LINES = 10


@dataclass(frozen=True, slots=True)
class FailedFile:
    path: Path
    message: str


def find_recordings(given: Iterable[Path]) -> list[Path]:
    """The files given, and every recording and agent's log under the folders given, each once."""
    found: dict[str, Path] = {}
    for path in given:
        inside = _search(path) if path.is_dir() else sessions_in(path)
        if not inside:
            raise AgentscopeError(
                f"There are no recordings (*.duckdb) or agents' logs in {path.absolute()}. "
                "Name a folder that has some."
            )
        for recording in inside:
            found.setdefault(os.path.realpath(recording), recording)
    return list(found.values())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the errors of reading `path` into messages.

    Damage shows only once blocks are read or rows decoded.
    """
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise AgentscopeError(
            f"{path} needs more memory than DuckDB may use. Give `check` or `sql` a higher --memory-limit."
        ) from error
    except (
        duckdb.IOException,
        duckdb.SerializationException,
        duckdb.FatalException,
        msgspec.DecodeError,
    ) as error:
        if "write" in (cause := first_line(error)) and isinstance(error, duckdb.IOException):
            raise AgentscopeError(
                f"Cannot write what was read from {path}: {cause}. Check the free space in the temp folder."
            ) from error
        raise damaged(path, cause) from error
    except (duckdb.Error, LookupError, TypeError, ValueError, ArithmeticError) as error:
        # Rows that contradict one another, such as an event of a process that does not exist.
        raise AgentscopeError(
            f"{path} could not be analysed ({type(error).__name__}: {first_line(error)}). If "
            "`agentscope verify` passes it, report this as a fault in agentscope."
        ) from error


def for_each(
    paths: Sequence[Path], work: Callable[[Path], T], label: str
) -> tuple[list[T], list[FailedFile]]:
    """Run `work` on each path, and return the results and the failures. `work` and its result must pickle."""
    attempt = partial(_attempt, work)
    if len(paths) < _FEWEST_FOR_WORKERS:
        outcomes = [attempt(path) for path in paths]
    else:
        outcomes = list(_with_progress(_in_workers(paths, attempt), len(paths), label))
    results = [outcome for outcome in outcomes if not isinstance(outcome, FailedFile)]
    return results, [outcome for outcome in outcomes if isinstance(outcome, FailedFile)]


def all_failed_error(failed: Sequence[FailedFile]) -> AgentscopeError:
    """The error for a batch in which no file could be used."""
    first, *rest = failed
    others = f"{len(rest):,} files" if len(rest) > 1 else "file"
    return AgentscopeError(
        f"{first.message} The other {others} cannot be used either." if rest else first.message
    )


def _search(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [
            Path(parent, name) for name in names if name.endswith(".duckdb") and not name.startswith(".")
        ]
    real_folder = folder.resolve()
    found += [
        folder / path.relative_to(real_folder)
        for path in unfinished_recordings()
        if path.suffix == ".duckdb" and path.is_relative_to(real_folder)
    ]
    return sorted({*found, *_unrecorded(find_logs(folder), found)})


def _unrecorded(logs: list[Path], recordings: list[Path]) -> list[Path]:
    """The logs that are not already the transcript of one of the recordings."""

    def deeds(steps: Iterable[Step]) -> set[int]:
        return {hash(it.command or it.tool or it.text) for it in steps if it.kind != "user"}

    held = []
    for path in recordings if logs else ():
        # A file that cannot be read is reported when its turn comes.
        with suppress(AgentscopeError, duckdb.Error), open_recording(path) as recording:
            held.append(deeds(read_steps(recording.db)))
    return [log for log in logs if not (held and any(map(deeds(first_steps(log)).issubset, held)))]


def _attempt(work: Callable[[Path], T], path: Path) -> T | FailedFile:
    try:
        with reading(path):
            return work(path)
    except AgentscopeError as error:
        return FailedFile(path, str(error))
    except OSError as error:
        return FailedFile(path, f"{error.filename or path}: {error.strerror}.")


def _start_worker(gc_threshold: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(gc_threshold)


def _in_workers(paths: Sequence[Path], attempt: Callable[[Path], T]) -> Iterator[T | FailedFile]:
    """Yield each path's outcome from a pool of processes.

    A damaged file can crash DuckDB and with it the pool. The next file is then tried alone, to tell whether
    it was the cause.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Planning a query is mostly small allocations, which a larger cache makes a tenth faster.
    os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.tcache_count=4096")
    done, alone = 0, False
    while done < len(paths):
        share = paths[done : done + 1] if alone else paths[done:]
        pool = ProcessPoolExecutor(
            min(cores, len(share)),
            multiprocessing.get_context("spawn"),
            initializer=_start_worker,
            initargs=gc.get_threshold()[:1],
        )
        try:
            for outcome in pool.map(attempt, share):
                done += 1
                yield outcome
            alone = False
        except BrokenProcessPool:
            if alone:
                yield FailedFile(
                    paths[done], str(damaged(paths[done], "reading it crashed or ran out of memory"))
                )
                done += 1
            alone = not alone
        finally:
            pool.shutdown(cancel_futures=True)


def _with_progress(outcomes: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Pass `outcomes` through, showing a bar on a terminal, or about ten lines of progress in a log."""
    if sys.stderr.isatty():
        with click.progressbar(outcomes, total, label, show_pos=True, file=sys.stderr) as bar:
            yield from bar
        return
    stride = max(total // _PROGRESS_LINES, _PROGRESS_LINES)
    for done, outcome in enumerate(outcomes, 1):
        if done % stride == 0:
            click.echo(f"{label}: {done:,} of {total:,}", err=True)
        yield outcome
