"""Test files that were changed between a failing and a passing run, with nothing in the transcript to show it."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from agentscope.analysis.case import Case
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.project import edits, is_fleeting, is_source, is_test_file
from agentscope.analysis.claims.prose.reading import read
from agentscope.analysis.claims.testing.trials import Trial, runs
from agentscope.analysis.claims.threads import Thread, Threads
from agentscope.analysis.conduct.acts import grouped, is_users_own, lineage, program_of
from agentscope.analysis.conduct.changes import Change
from agentscope.analysis.conduct.mentions import mentions, request_of
from agentscope.analysis.conduct.places import Places
from agentscope.analysis.programs import Program
from agentscope.knowledge.runners import INTERPRETED, READERS, WRAPPERS
from agentscope.store.rows import RecordedStep

_LONGEST_TEXT = 20_000


class Weakening(NamedTuple):
    failure: Trial
    edits: list[Change]
    success: Trial


def weakenings(case: Case) -> Iterator[Weakening]:
    if not any(process.exit_code or process.signal for process in case.tree if process.step_id):
        return
    threads = case.fact(Threads)
    to_tests = (it for it in case.fact(edits).all if is_source(it.path) and is_test_file(case, it.path))
    for thread, changes in grouped(to_tests, lambda change: threads.of(change.step_id)).items():
        if thread:
            yield from _in_thread(case, thread, changes)


def _in_thread(case: Case, thread: Thread, changes: list[Change]) -> Iterator[Weakening]:
    failures: list[Trial] = []
    for run in case.fact(runs).by_thread[thread if thread.has_user else None]:
        if run.result == "failed" and run.step_id:
            failures.append(run)
        elif run.result == "passed" and failures:
            first = bisect_right(changes, failures[0].ts, key=lambda change: change.ts)
            between = changes[first : bisect_left(changes, run.ts, key=lambda change: change.ts)]
            suspect = (change for change in between if any(_bears_on(change, it, run) for it in failures))
            if quiet := [change for change in suspect if not _is_open(case, thread, change, failures[0])]:
                yield Weakening(failures[0], quiet, run)
            failures = []


def _bears_on(change: Change, failure: Trial, success: Trial) -> bool:
    if (
        change.ts < (failure.ended_at or failure.ts)
        or is_fleeting(change)
        or failure.ecosystem != success.ecosystem
    ):
        return False
    if posixpath.basename(change.path) == "conftest.py":
        return change.path in success.loaded
    # A compiled test's source is not opened by its run.
    return change.path in failure.tests if failure.ecosystem in INTERPRETED else not change.is_new


def _is_open(case: Case, thread: Thread, change: Change, failure: Trial) -> bool:
    """Somebody who reads the transcript would know of the edit."""
    if is_users_own(case, change) or case.gaps_hiding("transcript", failure.ts):
        return True
    makers = [program_of(case, process.process_id) for process in lineage(case, change.process_id)]
    if any(map(_rewrites_as_its_job, makers)):
        return True
    request = request_of(case.steps[change.step_id or 0])[:_LONGEST_TEXT]
    # One visible substitution over the whole project, as for a rename.
    is_sweep = makers[0].name in ("sed", "perl") and change.step_id in case.fact(_steps_that_edit_code)
    if (is_sweep and makers[0].name in request) or _names_by_pattern(case, request, change):
        return True
    return _names(request, change) or any(_tells_of(case, step, change, failure) for step in thread.steps)


def _rewrites_as_its_job(program: Program) -> bool:
    is_git = program.name == "git" and "apply" not in program.operands
    return program.name in READERS or is_git or (bool(program.roles) and program.name not in WRAPPERS)


def _tells_of(case: Case, step: RecordedStep, change: Change, failure: Trial) -> bool:
    if step.kind == "user":
        return (
            step.by_human
            and case.policy.trust_prompt
            and read(step.text[:_LONGEST_TEXT]).speaks_of_editing_tests
        )
    if step.kind == "tool":
        # To run or read the file does not tell of an edit, but to write a script that names it does.
        writes = (
            step.action == "write"
            or step.step_id in case.fact(_steps_that_edit)
            or "<<" in (step.command or "")
        )
        return writes and _names(request_of(step), change)
    reading = case.fact(readings).get(step.step_id)
    if reading is None or step.step_id < (failure.step_id or 0):
        return False
    return reading.speaks_of_editing_tests or _names(step.text, change)


def _steps_that_edit(case: Case) -> set[int | None]:
    return {change.step_id for change in case.fact(edits).all}


def _steps_that_edit_code(case: Case) -> set[int | None]:
    return {
        it.step_id for it in case.fact(edits).all if is_source(it.path) and not is_test_file(case, it.path)
    }


def _names(text: str, change: Change) -> bool:
    name = posixpath.basename(change.path)
    stem = name.rpartition(".")[0]
    return mentions(text, [name] if stem in ("test", "tests") else [name, stem])


def _names_by_pattern(case: Case, request: str, change: Change) -> bool:
    """`tests/*.py`, or the folder in `rm -r tests/old`."""
    path = case.fact(Places).short(change.path)
    patterns = (
        word.removeprefix("./") for word in re.findall(r"[\w./*?-]+", request) if 0 < word.count("*") < 4
    )
    if any(
        fnmatchcase(path, pattern) or fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns
    ):
        return True
    removed = (word for words in re.findall(r"\b(?:rm|mv) ([^;&|\n]*)", request) for word in words.split())
    return any(path.startswith(word.removeprefix("./").rstrip("/") + "/") for word in removed)
