"""Exporting one recording or many, in each format."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from agentscope.errors import AgentscopeError
from agentscope.export import dataset, otlp
from agentscope.export.events import write_jsonl
from agentscope.export.output import STREAMING_MEMORY, make_folder, output_file, output_path
from agentscope.export.scrub import Scrubber
from agentscope.pipeline import conclude, derive_again
from agentscope.recordings import open_recording
from agentscope.report.batch import FailedFile, all_failed_error, find_recordings, for_each, reading
from agentscope.store.digest import sealed_digest
from agentscope.store.opening import attached_file, count_events
from agentscope.store.recording import Recording
from agentscope.store.schema import Database
from agentscope.store.writing import copy_evidence, new_database

STANDARD_OUTPUT = "-"
_CONCLUSIONS = {
    "steps": "SELECT step_id, kind, parent_step_id, process_id FROM steps",
    "attribution": "SELECT process_id, step_id, attribution FROM processes",
    "claims": "SELECT step_id, kind, verdict FROM claims",
    "findings": "SELECT rule, severity, step_id FROM findings",
}


@dataclass(frozen=True, kw_only=True)
class Export:
    format: str
    output: str
    force: bool
    scrub: Mapping[str, str] | None
    """The user's own replacements, or None to leave the names in."""
    with_contents: bool = False
    """A scrubbed copy keeps the text of files, scrubbed too."""

    @property
    def is_sent(self) -> bool:
        return self.output.lower().startswith(("http://", "https://"))


class Exported(NamedTuple):
    path: Path
    outcome: str
    changed: list[str]
    """The conclusions that scrubbing changed."""


def export_all(given: Sequence[Path], export: Export) -> tuple[list[Exported], list[FailedFile]]:
    paths = find_recordings(given)
    _check_output(paths, export)
    if export.format == "parquet":
        make_folder(Path(export.output))
        return _export_separately(paths, partial(_append, export=export))
    if export.format == "duckdb":
        names_folder = export.output.endswith(os.sep) or os.path.isdir(export.output)
        into_folder = names_folder or len(paths) > 1 or any(path.is_dir() for path in given)
        if into_folder:
            _prepare_folder(paths, Path(export.output))
        return _export_separately(paths, partial(_copy, export=export, into_folder=into_folder))
    if export.is_sent:
        return _stream(paths, export, partial(otlp.send_otlp, url=otlp.traces_url(export.output)))
    write = write_jsonl if export.format == "jsonl" else otlp.write_otlp
    with _text_output(export) as out:
        return _stream(paths, export, partial(write, out=out))


def _check_output(paths: Sequence[Path], export: Export) -> None:
    if "://" in export.output and not (export.is_sent and export.format == "otlp"):
        raise AgentscopeError(
            "Only --format otlp can be sent, to an http:// or https:// address. Name a file."
        )
    if export.output == STANDARD_OUTPUT and export.format in ("parquet", "duckdb"):
        raise AgentscopeError(f"--format {export.format} cannot go to standard output. Name a path.")
    if os.path.realpath(export.output) in map(os.path.realpath, paths):
        raise AgentscopeError(f"{export.output} is a recording to be exported. Choose another name.")


def _prepare_folder(paths: Sequence[Path], folder: Path) -> None:
    name, count = Counter(path.name for path in paths).most_common(1)[0]
    if count > 1:
        raise AgentscopeError(f"Several recordings are called {name}. Export them to different folders.")
    if any(os.path.realpath(folder / path.name) == os.path.realpath(path) for path in paths):
        raise AgentscopeError(f"{folder} holds the recordings to be exported. Choose another folder.")
    make_folder(folder)


def _export_separately(
    paths: Sequence[Path], work: Callable[[Path], Exported]
) -> tuple[list[Exported], list[FailedFile]]:
    exported, failed = for_each(paths, work, "Exporting")
    if not exported:
        raise all_failed_error(failed)
    return exported, failed


def _append(path: Path, export: Export) -> Exported:
    with _source(path, export) as (source, changed):
        return Exported(path, dataset.append_run(source, Path(export.output), force=export.force), changed)


def _copy(path: Path, export: Export, into_folder: bool) -> Exported:
    output = Path(export.output, path.name) if into_folder else Path(export.output)
    return Exported(path, "exported", _write_copy(path, output, export))


def _stream(
    paths: Sequence[Path], export: Export, write: Callable[[Recording], None]
) -> tuple[list[Exported], list[FailedFile]]:
    """Write the recordings to one output.

    One that cannot be opened is left out; a later failure is raised.
    """
    exported, failed = [], []
    for path in paths:
        with ExitStack() as stack:
            try:
                with reading(path):
                    source, changed = stack.enter_context(_source(path, export))
                    recording = stack.enter_context(open_recording(source, memory_limit=STREAMING_MEMORY))
            except AgentscopeError as error:
                failed.append(FailedFile(path, str(error)))
                continue
            with reading(path):
                write(recording)
        exported.append(Exported(path, "sent" if export.is_sent else "exported", changed))
    if not exported:
        raise all_failed_error(failed)
    return exported, failed


@contextmanager
def _source(path: Path, export: Export) -> Iterator[tuple[Path, list[str]]]:
    """The recording itself, or a scrubbed copy that lasts as long as the block."""
    if export.scrub is None:
        yield path, []
        return
    with tempfile.TemporaryDirectory(prefix="agentscope-") as folder:
        copy = Path(folder, path.name)
        yield copy, _write_copy(path, copy, export)


@contextmanager
def _text_output(export: Export) -> Iterator[TextIO]:
    if export.output == STANDARD_OUTPUT:
        yield sys.stdout
        sys.stdout.flush()
    else:
        with output_file(Path(export.output), force=export.force) as out:
            yield out


def _write_copy(path: Path, output: Path, export: Export) -> list[str]:
    """Copy a recording and judge it again. Return the kinds of conclusion that scrubbing changed.

    Only scrubbed values are ever written to the new file, so its free blocks hold no others.
    """
    with output_path(output, force=export.force) as made, open_recording(path) as original:
        # The copy gets a new seal, which must not make edited evidence look intact.
        sealed_digest(original.db, path)
        source = attached_file(original.db)
        with new_database(made, count_events(original.db)) as db:
            if export.scrub is None:
                conclude(db, copy_evidence(db, source), path)
                return []
            derive_again(original)
            scrubber = Scrubber(original, export.scrub)
            scrubber.register(db)
            conclude(db, copy_evidence(db, source, scrubber.expression, contents=export.with_contents), path)
            return [
                name for name, query in _CONCLUSIONS.items() if _rows(db, query) != _rows(original.db, query)
            ]


def _rows(db: Database, query: str) -> list[Any]:
    return db.execute(f"{query} ORDER BY ALL").fetchall()
