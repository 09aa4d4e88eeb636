"""`export`'s work: each format, for one recording or many."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from agentscope.errors import AgentscopeError
from agentscope.export import dataset, otlp
from agentscope.export.copy import write_copy
from agentscope.export.events import write_jsonl
from agentscope.export.output import STREAMING_MEMORY, make_folder, output_file
from agentscope.recordings import open_recording
from agentscope.report.batch import Broken, all_broken, find_recordings, for_each, reading, sort_out
from agentscope.store.recording import Recording

STANDARD_OUTPUT = "-"


@dataclass(frozen=True, kw_only=True)
class Export:
    format: str
    output: str
    force: bool
    scrub: Mapping[str, str] | None
    """The user's own replacements, or None to leave the names in."""

    @property
    def is_sent(self) -> bool:
        return self.output.lower().startswith(("http://", "https://"))


class Exported(NamedTuple):
    path: Path
    outcome: str
    changed: list[str]
    """The conclusions that scrubbing changed."""


def export_all(given: Sequence[Path], export: Export) -> tuple[list[Exported], list[Broken]]:
    paths = find_recordings(given)
    _check_output(paths, export)
    if export.format == "parquet":
        make_folder(Path(export.output))
        return _each_apart(paths, partial(_append, export=export))
    if export.format == "duckdb":
        names_folder = export.output.endswith(os.sep) or os.path.isdir(export.output)
        into_folder = names_folder or len(paths) > 1 or any(path.is_dir() for path in given)
        if into_folder:
            _prepare_folder(paths, Path(export.output))
        return _each_apart(paths, partial(_copy, export=export, into_folder=into_folder))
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


def _each_apart(
    paths: Sequence[Path], work: Callable[[Path], Exported]
) -> tuple[list[Exported], list[Broken]]:
    exported, broken = sort_out(for_each(paths, work, "Exporting"))
    if not exported:
        raise all_broken(broken)
    return exported, broken


def _append(path: Path, export: Export) -> Exported:
    with _source(path, export) as (source, changed):
        return Exported(path, dataset.append_run(source, Path(export.output), force=export.force), changed)


def _copy(path: Path, export: Export, into_folder: bool) -> Exported:
    output = Path(export.output, path.name) if into_folder else Path(export.output)
    return Exported(path, "exported", write_copy(path, output, scrub=export.scrub, force=export.force))


def _stream(
    paths: Sequence[Path], export: Export, write: Callable[[Recording], None]
) -> tuple[list[Exported], list[Broken]]:
    """A file that cannot be opened is left out. A later failure ends it all, so as not to leave half."""
    exported, broken = [], []
    for path in paths:
        with ExitStack() as stack:
            try:
                with reading(path):
                    source, changed = stack.enter_context(_source(path, export))
                    recording = stack.enter_context(open_recording(source, memory_limit=STREAMING_MEMORY))
            except AgentscopeError as error:
                broken.append(Broken(path, str(error)))
                continue
            with reading(path):
                write(recording)
        exported.append(Exported(path, "sent" if export.is_sent else "exported", changed))
    if not exported:
        raise all_broken(broken)
    return exported, broken


@contextmanager
def _source(path: Path, export: Export) -> Iterator[tuple[Path, list[str]]]:
    """The recording itself, or a scrubbed copy that lasts as long as the block."""
    if export.scrub is None:
        yield path, []
        return
    with tempfile.TemporaryDirectory(prefix="agentscope-") as folder:
        copy = Path(folder, path.name)
        yield copy, write_copy(path, copy, scrub=export.scrub, force=False)


@contextmanager
def _text_output(export: Export) -> Iterator[TextIO]:
    if export.output == STANDARD_OUTPUT:
        yield sys.stdout
        sys.stdout.flush()
    else:
        with output_file(Path(export.output), force=export.force) as out:
            yield out
