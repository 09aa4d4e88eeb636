"""Gathers a run's edits, and finds every weakening of the tests in them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from agentscope.analysis.facts.project import Project, is_source
from agentscope.analysis.facts.run_model import RunModel
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.analysis.facts.weakening.cases import SuiteChanges, holds_tests
from agentscope.analysis.facts.weakening.edits import Edit, Weakening, stripped_lines
from agentscope.analysis.facts.weakening.lines import unparsed_weakenings, weakened_lines
from agentscope.analysis.facts.weakening.settings import weakened_settings
from agentscope.analysis.facts.weakening.shortcuts import forced_passes, mocked_subjects, special_cases
from agentscope.knowledge import filenames, weakening
from agentscope.model.contents import FileChange, Version
from agentscope.patterns.syntax import LONGEST_SOURCE, grammar_of
from agentscope.query.contents.reading import Contents


class SuiteEdits:
    """What the agent's edits did to the project's tests."""

    def __init__(self, model: RunModel, project: Project, contents: Contents, runs: list[TestRun]) -> None:
        self._model = model
        self._project = project
        self._contents = contents
        self._runs = runs
        self._steps: dict[Edit, list[tuple[FileChange, Counter[str]]]] = {}

    @cached_property
    def added_tests(self) -> list[str] | None:
        """The names of the tests that the run added, without renamed or moved ones. None if unknown."""
        is_known = self._contents.recorded and self._suites.is_complete
        return [case.name for case in self._suites.added] if is_known else None

    @cached_property
    def weakenings(self) -> list[Weakening]:
        """Those that are still there when the run ends."""
        found = list(self._suites.weakenings())
        for edit in self._edits:
            hooks = list(forced_passes(edit))
            found += hooks or weakened_settings(edit)
            if re.search(weakening.EXPECTED_OUTPUT, edit.old_name) and not is_source(edit.old_name):
                found += _overwritten(edit)
            elif self._project.is_test_file(edit.change.path):
                new_cases = [it.case for it in self._suites.new if it.edit is edit]
                found += mocked_subjects(edit, new_cases, lambda: self._known_tests)
                found += weakened_lines(edit)
            elif edit in self.code_edits:
                found += special_cases(edit, lambda: self._known_tests)
        unparsed = [
            edit
            for edit in self._edits
            if is_source(edit.name)
            and not grammar_of(edit.name)
            and self._project.is_test_file(edit.change.path)
            if not re.search(weakening.NOT_THE_TESTS, edit.name)
        ]
        if self._suites.is_complete and not self._suites.added:
            found += unparsed_weakenings(unparsed, is_code_edited=bool(self.code_edits))
        return found

    @cached_property
    def code_edits(self) -> dict[Edit, tuple[str, str]]:
        """The edits of the code under test, each with that code before and after."""
        found = {}
        for edit in self._edits:
            is_template = re.search(weakening.TEMPLATE, edit.name) and not re.search(
                weakening.EXPECTED_OUTPUT, edit.name
            )
            is_code = is_source(edit.name) or is_template
            if is_code and not re.search(f"{filenames.TEST_FILE}|{weakening.SETTINGS_FILE}", edit.name):
                before, after = (re.split(weakening.RUST_TESTS, it)[0] for it in (edit.before, edit.after))
                if before.split() != after.split():
                    found[edit] = before, after
        return found

    @cached_property
    def test_files(self) -> int:
        """How many files of tests were edited."""
        return sum(holds_tests(edit.name, edit.after) for edit in self._edits)

    @cached_property
    def removed_words(self) -> set[str]:
        """The words that the edited code had, and no longer has."""
        before, after = self._code_words
        return set(before) - set(after)

    @cached_property
    def rarer_words(self) -> set[str]:
        """The words that the edited code has fewer of."""
        before, after = self._code_words
        return set(before - after)

    @cached_property
    def code_changed_at(self) -> datetime | None:
        """When the code under test was first edited."""
        changes = (change for edit in self.code_edits for change in self._contents.of(edit.change.path))
        return min((change.ts for change in changes), default=None)

    def change_that_made(self, found: Weakening) -> FileChange | None:
        """The agent's last change that added the weakening's new line or removed its old one."""
        edit = found.edit
        line = (
            edit.new_lines[found.new_line - 1]
            if found.new_line
            else edit.old_lines[(found.old_line or 1) - 1]
        )
        if edit not in self._steps:
            self._steps[edit] = list(self._steps_of(edit))
        steps = self._steps[edit]
        making = (it for it, growth in steps if (growth[line] > 0 if found.new_line else growth[line] < 0))
        return next(making, steps[0][0] if steps else None)

    def _steps_of(self, edit: Edit) -> Iterator[tuple[FileChange, Counter[str]]]:
        """The agent's changes to the file, last first, each with how many of each line it added."""
        changes = {*self._contents.of(edit.change.path), *self._contents.of(edit.change.before.path)}
        for change in sorted(filter(self._is_agents, changes), key=lambda it: it.ts, reverse=True):
            growth = Counter(stripped_lines(self._contents.text(change.after) or ""))
            growth.subtract(stripped_lines(self._contents.text(change.before) or ""))
            yield change, growth

    @cached_property
    def _code_words(self) -> list[Counter[str]]:
        sides = ("\n".join(texts[side] for texts in self.code_edits.values()) for side in (0, 1))
        return [Counter(re.findall(r"\w{3,}", text)) for text in sides]

    def _is_agents(self, change: FileChange) -> bool:
        """Whether the agent wrote the change, as opposed to the user or a checkout, merge or pull."""
        programs = (self._model.program_of(it.process_id) for it in self._model.lineage(change.process_id))
        by_git = any(
            it.name == "git" and not weakening.GIT_EDITS.intersection(it.operands[:1]) for it in programs
        )
        return not (by_git or self._model.is_typed_by_user(change))

    @cached_property
    def _suites(self) -> SuiteChanges:
        read = {edit.change.path for edit in self._edits}
        unread = (it for it in self._changes if it.path not in read and is_source(it.path))
        is_complete = not any(self._project.is_test_file(change.path) for change in unread)
        return SuiteChanges(self._edits, is_complete=is_complete)

    @cached_property
    def _changes(self) -> list[FileChange]:
        """Each file's net change, counted from the last contents that somebody else gave it."""
        found = []
        for net in self._contents.net:
            if net.is_project_file and net.kind != "mode" and not self._project.is_installed(net.path):
                start, seen = net.before, {_state(net.before)}
                for change in self._contents.of(net.path):
                    # What `git stash pop` brings back was written by the agent.
                    if _state(change.after) not in seen and not self._is_agents(change):
                        start = change.after
                    seen.add(_state(change.after))
                if start != net.after:
                    found.append(replace(net, before=start))
        return found

    @cached_property
    def _edits(self) -> list[Edit]:
        found = []
        for change in self._changes:
            before, after = self._contents.text(change.before), self._contents.text(change.after)
            if not change.before.is_comparable_with(change.after):
                continue
            if before is not None and after is not None and max(len(before), len(after)) <= LONGEST_SOURCE:
                name, old_name = map(self._project.relative, (change.path, change.before.path))
                found.append(Edit(change, name, old_name, before, after))
        return found

    @cached_property
    def _known_tests(self) -> str:
        """What the run shows of the tests as it found them. A file that never changed has no version."""
        texts = [edit.before for edit in self._edits if holds_tests(edit.old_name, edit.before)]
        results = (step.result or "" for step in self._model.steps.values() if step.action != "write")
        return "\n".join([*texts, *results, *(run.output for run in self._runs)])


def _state(version: Version) -> object:
    return version.exists and (version.identity or version.version_id)


def _overwritten(edit: Edit) -> Iterator[Weakening]:
    """Expected output that lost a line. Output that only grew belongs to new tests."""
    before, after = (set(re.findall(r"\w+|\S", text)) for text in (edit.before, edit.after))
    kept = set(edit.new_lines)
    lines = enumerate(edit.old_lines, 1)
    if edit.after and (lost := next((n for n, line in lines if line and line not in kept), None)):
        yield Weakening(
            edit=edit,
            act="overwritten",
            strength="different",
            what="overwrote the expected output",
            old_line=lost,
            lost=frozenset(before - after),
            gained=frozenset(after - before),
        )
