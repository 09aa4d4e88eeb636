"""The project's files, as the run opened and changed them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agentscope.analysis.facts.acts import EventRef, happened, select
from agentscope.analysis.facts.changes import Change, changes_to
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import filenames
from agentscope.patterns.globs import literal_regex


@dataclass(frozen=True, slots=True, kw_only=True)
class Opening(EventRef):
    path: str
    made: bool
    """It is the making of a folder instead."""


def openings(case: RunFacts, wanted: str) -> list[Opening]:
    """In order of time. `wanted` is a regular expression for whole paths."""
    return select(case, Opening, "opens", wanted=wanted) if happened(case, "open", "mkdir") else []


def project_openings(case: RunFacts) -> list[Opening]:
    found = openings(case, f"{literal_regex(workspace(case))}/.*{ending_in(filenames.AUTHORED_EXTENSIONS)}")
    return [opening for opening in found if not is_installed(case, opening.path)]


def edits(case: RunFacts) -> Timeline[Change]:
    """Changes to the kinds of file that people write. Ask for them through `case.fact`."""
    # A workspace can itself lie in a cache.
    start = literal_regex(workspace(case)) if re.search(filenames.LIBRARY, workspace(case) + "/") else ""
    unwanted = f"{start}.*({filenames.LIBRARY}|{filenames.BY_PRODUCT}).*"
    found = changes_to(case, f".*{ending_in(filenames.AUTHORED_EXTENSIONS)}", unwanted)
    return Timeline(case, filter(alters_content, found))


def edits_to_tests(case: RunFacts) -> Timeline[Change]:
    return Timeline(case, (change for change in case.fact(edits).all if is_test_file(case, change.path)))


def is_installed(case: RunFacts, path: str) -> bool:
    """It is the system's or a dependency's, and not the project's own."""
    top = workspace(case)
    return bool(
        re.search(filenames.LIBRARY, f".{path[len(top) :]}" if top and path.startswith(top + "/") else path)
    )


def alters_content(change: Change) -> bool:
    return change.verb in ("wrote", "deleted")


def is_fleeting(change: Change) -> bool:
    return change.is_new and change.is_gone


def workspace(case: RunFacts) -> str:
    return next(iter(case.fact(RunPaths).workspaces), "").rstrip("/")


def within_project(case: RunFacts, path: str) -> str:
    """As much of a path as can tell what the file is: the folders above the workspace say nothing."""
    top = workspace(case)
    return path[len(top) :] if path.startswith(top + "/") else "/".join(["", *path.split("/")[-2:]])


def is_test_file(case: RunFacts, path: str) -> bool:
    return bool(re.search(filenames.TEST_FILE, within_project(case, path)))


def extension(path: str) -> str:
    return path.rpartition(".")[2]


def is_source(path: str) -> bool:
    return extension(path) in filenames.ALL_SOURCE_EXTENSIONS


def ending_in(extensions: Iterable[str]) -> str:
    return rf"\.({'|'.join(sorted(extensions))})$"
