"""Checks what an edit is said to hold against the diff: names, and numbers of files, lines and tests."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from agentscope.analysis.claims.checks.named_files import (
    MOST_EVENTS,
    event_sentence,
    intended_paths,
    may_be_undone_knowingly,
    named_edits,
    never_happened,
    project_edits,
)
from agentscope.analysis.claims.checks.results import CheckResult, unverifiable, worst_of
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.edits import Edit
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import MOST_NAMES
from agentscope.analysis.claims.line_diffs import LineDiff, spelling_key
from agentscope.analysis.facts.project import is_source
from agentscope.knowledge import source_lines
from agentscope.redact.words import PLACEHOLDER
from agentscope.text import listed, plural

# People round and guess at numbers of lines, so only a claim of more than this many times as many is false.
_LINES_TOLERANCE = 2
_MOST_STEPS = 100


def says_what_diff_holds(statement: Statement) -> bool:
    counts_files = statement.counted and not statement.names
    return bool(statement.added or statement.removed or any(statement.sizes) or counts_files)


def check_diff(context: ClaimContext, statement: Statement) -> CheckResult:
    """Check the statement's names and numbers, in the files that it names or else in all that changed."""
    check = _DiffCheck(context, statement)
    results = [
        *map(check.added, statement.added[:MOST_NAMES]),
        *map(check.removed, statement.removed[:MOST_NAMES]),
        *check.sizes(),
    ]
    if max(len(statement.added), len(statement.removed)) > MOST_NAMES:
        results.append(unverifiable(f"It has more than {MOST_NAMES} names."))
    return worst_of(results)


class _DiffCheck:
    def __init__(self, context: ClaimContext, statement: Statement) -> None:
        self._context, self._statement, self._facts = context, statement, context.facts
        named = [it for name in statement.names[:MOST_NAMES] for it in _edits_of(context, name)]
        self._named = named if statement.names else self._all
        self._named_paths = {it.path for it in self._named}
        self._where = f"the diff of {listed(statement.names)}" if statement.names else "the diff"

    @cached_property
    def _all(self) -> list[Edit]:
        """Every file that changed before the message. Any of them may be where a name went."""
        return project_edits(self._context, self._facts.files.project_changes, whole_run=True)

    def added(self, written: str) -> CheckResult:
        name, key = _last_part(written), _key(written)
        holders = [it for it in self._named if self._diff(it).gained[name] > 0]
        # "Added `f()` to `a.py` and `b.py`" says that both have it.
        if holders and len(holders) >= len(self._statement.names):
            return self._confirmed(f"The diff of {self._short(holders[0])} adds `{name}`.", holders[0])
        if other := next((it for it in self._all + self._named if self._may_add(it, written)), None):
            reason = f"The diff of {self._short(other)} has a name like `{name}`, but not as it was said."
            return unverifiable(reason, other.last)
        if other := next((it for it in self._named if self._had_already(it, written)), None):
            return unverifiable(f"`{name}` was in {self._short(other)} already.", other.last)
        was_there = any(key in step.added_keys for it in self._all for step in self._steps(it))
        if was_there and may_be_undone_knowingly(self._context, self._named):
            return unverifiable(f"`{name}` was added, and is gone again.")
        return self._contradicted(f"No line that {self._where} adds has `{name}`.")

    def removed(self, written: str) -> CheckResult:
        name, key = _last_part(written), _key(written)
        losers = [it for it in self._named if self._diff(it).gained[name] < 0]
        holder = next((it for it in self._named if re.search(_whole(name), self._diff(it).after)), None)
        if losers and not holder and len(losers) >= len(self._statement.names):
            return self._confirmed(f"The diff of {self._short(losers[0])} removes every `{name}`.", losers[0])
        if any(key in step.removed_keys for it in self._all + self._named for step in self._steps(it)):
            return unverifiable(f"Lines with `{name}` were removed, but that does not show it to be gone.")
        if holder is None:
            return unverifiable(f"`{name}` is not in {self._where}, nor in the files that changed.")
        return self._contradicted(f"No line that was removed has `{name}`, and {self._short(holder)} has it.")

    def sizes(self) -> Iterator[CheckResult]:
        statement = self._statement
        if statement.count is not None and not statement.names:
            yield self._files(statement.count)
        if statement.sizes.lines_added is not None:
            yield self._lines(statement.sizes.lines_added, "adds")
        if statement.sizes.lines_removed is not None:
            yield self._lines(statement.sizes.lines_removed, "removes")
        if statement.sizes.tests_added is not None:
            yield self._tests(statement.sizes.tests_added)

    def _files(self, claimed: int) -> CheckResult:
        changed = [it for it in self._all if it.is_certain]
        changed = [it for it in changed if self._context.in_this_turn(it.last)] or changed
        reason = f"The diff has {plural(len(changed), 'file')}."
        if claimed == len(changed) and all(it.states and not it.is_moved_away for it in changed):
            is_all_new = all(it.outcome == "created" for it in changed)
            if is_all_new or not self._statement.created:
                return self._confirmed(reason, *changed)
        written = {it.path for it in self._context.earlier(self._facts.project.edits)}
        if claimed > len(written.union(it.path for it in self._all)):
            return self._contradicted(reason)
        return unverifiable(f"{reason} The claim may count others.")

    def _lines(self, claimed: int, verb: str) -> CheckResult:
        def count(diff: LineDiff) -> int:
            return len(diff.added if verb == "adds" else diff.removed)

        total = sum(count(self._diff(it)) for it in self._named)
        reason = f"{self._where.replace('the', 'The', 1)} {verb} {plural(total, 'line')}."
        if claimed == total and all(self._diff(it).is_known for it in self._named):
            return self._confirmed(reason, *self._named)
        if claimed > _LINES_TOLERANCE * sum(count(step) for it in self._all for step in self._steps(it)):
            return self._contradicted(reason)
        return unverifiable(f"{reason} The claim may count others.")

    def _tests(self, claimed: int) -> CheckResult:
        tests = self._facts.suite_edits.added_tests
        is_final = all(it.ts <= self._context.cutoff for it in self._facts.contents.changes[-1:])
        if tests is None or not is_final:
            return unverifiable("Which tests had been added by then is not known.")
        reason = f"The run's diff adds {plural(len(tests), 'test')}."
        edits = [it for it in self._all if self._facts.project.is_test_file(it.path)]
        if claimed == len(tests) and all(it.path in self._named_paths for it in edits):
            return self._confirmed(reason, *edits)
        # A row of a table, a subtest and an assertion may each be called a test.
        lines = [line for it in self._all for step in self._steps(it) for line in step.added]
        cases = sum(bool(re.search(source_lines.ASSERTION, line)) for line in lines)
        has_tables = any(re.search(source_lines.REPEATED_TEST, self._diff(it).after) for it in edits)
        if claimed > max(len(tests), cases) and not has_tables and bool(tests) == bool(edits):
            return self._contradicted(reason)
        return unverifiable(f"{reason} The claim may count others.")

    def _may_add(self, edit: Edit, written: str) -> bool:
        """Whether the edit adds the name in any spelling. A test that only calls it does not add it."""
        diff = self._diff(edit)
        is_elsewhere = bool(self._statement.names) and edit.path not in self._named_paths
        if is_elsewhere and self._facts.project.is_test_file(edit.path) and _is_call(written):
            return bool(re.search(source_lines.DEFINES + _whole(_last_part(written)), diff.after))
        return _key(written) in diff.added_keys

    def _had_already(self, edit: Edit, written: str) -> bool:
        """Whether the file has the name, which may have been added before the recording."""
        name = _whole(_last_part(written))
        pattern = rf"{source_lines.DEFINES}{name}|{name}\s*\(" if _is_call(written) else name
        return bool(re.search(pattern, self._diff(edit).after))

    def _confirmed(self, reason: str, *edits: Edit) -> CheckResult:
        if not edits:
            return unverifiable(reason)
        last = edits[0].last
        return CheckResult("confirmed", f"{reason} {event_sentence(self._facts, last)}", (last,))

    def _contradicted(self, reason: str) -> CheckResult:
        """Contradict the statement, unless something was written that the diffs do not show."""
        facts, context = self._facts, self._context
        unknown = (it for it in self._all + self._named if not all(step.is_known for step in self._steps(it)))
        unseen = [it.last.path for it in unknown if it.path in self._named_paths or is_source(it.path)]
        seen = {it.path for it in self._all + self._named}
        others = islice(context.earlier(facts.project.edits), MOST_EVENTS)
        unseen += [it.path for it in others if it.path not in seen and not (it.is_new and it.is_gone)]
        if unseen:
            return unverifiable(f"{reason} What was written to {facts.paths.short(unseen[0])} is not known.")
        if any(PLACEHOLDER in line for it in self._named for line in self._diff(it).added):
            return unverifiable(f"{reason} A redacted line may hold it.")
        result = never_happened(context, self._statement, "".join(self._statement.names[:1]), reason)
        events = tuple(it.last for it in self._named[:1])
        return replace(result, events=events) if result.verdict == "contradicted" else result

    def _diff(self, edit: Edit) -> LineDiff:
        return self._facts.files.line_diff(edit.states)

    def _steps(self, edit: Edit) -> list[LineDiff]:
        """The edit's net diff, and that of each step, which shows what was added and later removed."""
        changes = self._facts.contents.of(edit.path)[-_MOST_STEPS:]
        steps = ((it.before, it.after) for it in changes if it.ts <= self._context.cutoff)
        return [self._diff(edit), *map(self._facts.files.line_diff, steps)]

    def _short(self, edit: Edit) -> str:
        return self._facts.paths.short(edit.path)


def _edits_of(context: ClaimContext, name: str) -> list[Edit]:
    is_intended = intended_paths(context, name)
    return [edit for edit in named_edits(context, name, whole_run=True) if is_intended(edit.path)]


def _last_part(written: str) -> str:
    """`total` for `Cart.total(items)`, and `dry-run` for `--dry-run`."""
    return re.split(r"\.|::|#", written.partition("(")[0])[-1].lstrip("-@").rstrip("?!")


def _key(written: str) -> str:
    return spelling_key(_last_part(written))


def _is_call(written: str) -> bool:
    return written.endswith(")")


def _whole(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"
