"""The queries behind test runs and claim checks, and the rows that they return."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentscope.knowledge import filenames, runners, utilities
from agentscope.knowledge.routine import LIBRARY
from agentscope.model.run import EventRef
from agentscope.query.run import RunQuery, id_list, read_query
from agentscope.store.schema import as_json


@dataclass(frozen=True, slots=True, kw_only=True)
class Opening(EventRef):
    """The first time that one process opened a path for reading in one step."""

    path: str
    made: bool
    """The process made the path as a folder instead."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadedCode(EventRef):
    """The source files and test frameworks that one process opened in one step."""

    tests: list[str]
    sources: list[str]
    frameworks: list[str]
    imported: bool
    """Python looked for a .pyc of the project's code. It does that to import a file, and not to read one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FileRead:
    """How much of one file one process read in one step."""

    step_id: int
    process_id: int
    path: str
    size: int
    """Bytes read for each opening."""
    output: int
    """Bytes of the process's output that can have reached the step's result."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GitAccess(EventRef):
    """One operation of a git process on a file. For a rename or a link, `path` is the new name."""

    kind: str
    path: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Output:
    """The end of what one test runner, linter or compiler printed."""

    process_id: int
    text: str
    truncated: bool


def outputs(query: RunQuery) -> dict[int, Output]:
    found = query.rows(Output, "SELECT process_id, text, truncated FROM evidence_outputs WHERE text <> ''")
    return {output.process_id: output for output in found}


def openings(query: RunQuery, wanted: str) -> list[Opening]:
    """The openings, in order of time, of the paths that match the regex `wanted`."""
    if not query.has_events("open", "mkdir"):
        return []
    return query.rows(Opening, read_query(__package__, "openings"), wanted=wanted)


def opened_namesakes(
    query: RunQuery, process_ids: Iterable[int], paths: Iterable[str]
) -> list[tuple[int, str]]:
    """Each process with each file that it opened that is named, up to the first dot, like one of `paths`."""
    sql = """
        SELECT DISTINCT process_id, name FROM evidence_events JOIN evidence_targets USING (target_id)
        WHERE process_id IN (SELECT unnest($processes::INTEGER[]))
          AND kind = 'open' AND access IN ('r', 'rw') AND error IS NULL
          AND split_part(parse_filename(name), '.', 1) IN (SELECT unnest(from_json($stems, '["VARCHAR"]')))"""
    stems = {path.rpartition("/")[2].partition(".")[0] for path in paths}
    return query.tuples(tuple[int, str], sql, processes=id_list(process_ids), stems=as_json(stems))


def loaded_code(query: RunQuery, workspace: str) -> list[LoadedCode]:
    if not query.has_events("open"):
        return []
    return query.rows(
        LoadedCode,
        read_query(__package__, "loaded_code"),
        loaded=rf"\.({'|'.join(sorted(filenames.LOADED_EXTENSIONS))})$",
        library=LIBRARY,
        framework=runners.FRAMEWORK_FILE,
        test_file=filenames.TEST_FILE,
        workspace=workspace + "/",
    )


def file_reads(query: RunQuery, step_ids: Iterable[int]) -> list[FileRead]:
    """What these steps read, except the files that any program reads as it starts."""
    sql = read_query(__package__, "file_reads")
    return query.rows(FileRead, sql, steps=id_list(step_ids), unwanted=utilities.READ_AT_START)


def git_accesses(query: RunQuery, process_ids: Iterable[int]) -> list[GitAccess]:
    return query.rows(GitAccess, read_query(__package__, "git_accesses"), processes=id_list(process_ids))
