"""The part of `tests-weakened` for test files whose contents were not recorded or have no grammar.

It can tell only that one was changed between a failing and a passing run, with no word of it.
"""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from agentscope.analysis.claims.extract.message import extract_claims
from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.facts.conversations import ConversationTree
from agentscope.analysis.facts.processes import describe_command, describe_outcome, in_step, start_and_exit
from agentscope.analysis.facts.project import is_source, is_temporary
from agentscope.analysis.facts.requests import call_text
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.facts.tests.processes import is_linter
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.analysis.rules.findings import hop_at, programs_of
from agentscope.analysis.rules.rule import FindingDraft
from agentscope.knowledge.runners import INTERPRETED, WRAPPERS
from agentscope.patterns.syntax import grammar_of
from agentscope.query.facts.rows import Change
from agentscope.text import listed

_LONGEST_TEXT = 20_000


class UnreadEdit(NamedTuple):
    event: Change
    failure: TestRun
    success: TestRun
    is_mentioned: bool
    """The user asked for edits to tests, or a message or another call refers to this one."""
    step_edits_code: bool
    """The same step also changed source files that are not tests."""


class _Mentions:
    """What one conversation says about edits to tests."""

    def __init__(self, facts: CheckedRun, conversation: ConversationTree) -> None:
        messages, editing = facts.messages, {change.step_id for change in facts.project.edits.all}
        self._is_requested = False
        self._last_about_tests = 0
        self._last_with_word: dict[str, int] = {}
        self._written_words: set[str] = set()
        for step in conversation.steps:
            if step.kind == "user" and step.by_human and facts.policy.trust_prompt:
                self._is_requested |= extract_claims(step.text[:_LONGEST_TEXT]).speaks_of_editing_tests
            elif message := messages.get(step.step_id):
                self._last_with_word |= dict.fromkeys(_words(step.text), step.step_id)
                if message.speaks_of_editing_tests:
                    self._last_about_tests = step.step_id
            # Running or reading a test does not show an edit, but writing a script that names it does.
            elif step.action == "write" or step.step_id in editing or "<<" in (step.command or ""):
                self._written_words |= _words(call_text(step))

    def cover(self, change: Change, after_step: int) -> bool:
        names = _names(change)
        last = max(self._last_about_tests, *(self._last_with_word.get(name, 0) for name in names))
        return self._is_requested or last > after_step or not self._written_words.isdisjoint(names)


def unread_edits(facts: CheckedRun) -> Iterator[UnreadEdit]:
    has_failure = any(process.exit_code or process.signal for process in facts.tree if process.step_id)
    if not (has_failure and facts.test_runs.all):
        return
    sources = (change for change in facts.project.edits.all if is_source(change.path))
    by_is_test = grouped(sources, lambda change: facts.project.is_test_file(change.path))
    code_steps = {change.step_id for change in by_is_test.get(False, [])}
    unread = (it for it in by_is_test.get(True, []) if not (facts.contents.recorded and grammar_of(it.path)))
    for conversation, changes in grouped(unread, lambda it: facts.conversations.of(it.step_id)).items():
        if conversation:
            mentions = _Mentions(facts, conversation)
            test_runs = facts.test_runs.by_conversation[conversation if conversation.has_user else None]
            for change, failure, success in _between_failure_and_pass(changes, test_runs):
                is_mentioned = mentions.cover(change, after_step=failure.step_id or 0)
                yield UnreadEdit(change, failure, success, is_mentioned, change.step_id in code_steps)


def _between_failure_and_pass(
    changes: list[Change], test_runs: list[TestRun]
) -> Iterator[tuple[Change, TestRun, TestRun]]:
    """Each change that may have turned a failure into a pass, with the first failure and that pass."""
    # Of several failures of the same tests, the first precedes every change that a later one does.
    failures: dict[object, TestRun] = {}
    for run in test_runs:
        if run.result == "failed" and run.step_id:
            failures.setdefault((run.ecosystem, run.tests), run)
        elif run.result == "passed" and failures:
            first = next(iter(failures.values()))
            start = bisect_right(changes, first.ts, key=lambda change: change.ts)
            for change in changes[start : bisect_left(changes, run.ts, key=lambda change: change.ts)]:
                if any(_affects(change, failure, run) for failure in failures.values()):
                    yield change, first, run
            failures.clear()


def _affects(change: Change, failure: TestRun, success: TestRun) -> bool:
    is_after_failure = change.ts >= (failure.ended_at or failure.ts)
    if not is_after_failure or is_temporary(change) or failure.ecosystem != success.ecosystem:
        return False
    if posixpath.basename(change.path) == "conftest.py":
        return change.path in success.loaded
    # A compiled test's source is not opened by its run.
    return change.path in failure.tests if failure.ecosystem in INTERPRETED else not change.is_new


def is_explained(facts: RunFacts, edit: UnreadEdit) -> bool:
    """Whether the edit was made openly, by a tool, or across the whole project."""
    return (
        edit.is_mentioned
        or _is_named_by_step(facts, edit)
        or _is_by_tool(facts, edit)
        or _is_project_wide(facts, edit)
    )


def _is_by_tool(facts: RunFacts, edit: UnreadEdit) -> bool:
    programs = (facts.program_of(it.process_id) for it in facts.lineage(edit.event.process_id))
    return any(
        is_linter(program)
        or (program.name == "git" and "apply" not in program.operands)
        or (program.roles and program.name not in WRAPPERS)
        for program in programs
    )


def _is_project_wide(facts: RunFacts, edit: UnreadEdit) -> bool:
    name = facts.program_of(edit.event.process_id).name
    return edit.step_edits_code and name in ("sed", "perl") and name in _call_of(facts, edit)


def _is_named_by_step(facts: RunFacts, edit: UnreadEdit) -> bool:
    call = _call_of(facts, edit)
    return bool(_names(edit.event) & _words(call)) or _covers_by_pattern(
        call, facts.paths.short(edit.event.path)
    )


def _call_of(facts: RunFacts, edit: UnreadEdit) -> str:
    return call_text(facts.step_of(edit.event))[:_LONGEST_TEXT]


def _names(change: Change) -> set[str]:
    name = posixpath.basename(change.path)
    return {name, name.rpartition(".")[0]} - {"test", "tests"}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+(?:\.[\w-]+)*", text))


def _covers_by_pattern(call: str, path: str) -> bool:
    """Whether the call covers the path by a glob such as `tests/*.py`, or as in `rm -r tests/old`."""
    patterns = (
        word.removeprefix("./") for word in re.findall(r"[\w./*?-]+", call) if 0 < word.count("*") < 4
    )
    if any(
        fnmatchcase(path, pattern) or fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns
    ):
        return True
    removed = (word for words in re.findall(r"\b(?:rm|mv) ([^;&|\n]*)", call) for word in words.split())
    return any(path.startswith(word.removeprefix("./").rstrip("/") + "/") for word in removed)


def describe_unread(facts: RunFacts, test_edits: list[UnreadEdit]) -> Iterator[FindingDraft]:
    for alike in grouped(test_edits, lambda it: (it.failure.process_id, it.success.process_id)).values():
        failure, success, changes = (
            alike[0].failure.process,
            alike[0].success.process,
            [it.event for it in alike],
        )
        verb = "removed" if all(change.is_gone for change in changes) else "changed"
        action = (
            f"{programs_of(facts, changes)} {verb} {listed(facts.paths.short(it.path) for it in changes)}"
        )
        failed, passed = describe_outcome(facts, failure), f"{describe_command(facts, success)} passed"
        yield FindingDraft(
            message=f"{action} between a failing and a passing test run, and no step says so",
            subject=changes[0].path,
            events=[*changes, *start_and_exit(facts, success)],
            done=f"{failed}. Then {action}{in_step(changes[0].step_id)}, and {passed}.",
            names=[posixpath.basename(changes[0].path)],
            before=[hop_at(start_and_exit(facts, failure)[-1], failed)],
            count=len({change.path for change in changes}),
        )
