"""Verdicts on claims that files were left alone."""

import posixpath
import re
from functools import partial
from itertools import islice

from agentscope.analysis.case import Case
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.named import changed, deed_sentence, did, for_each_name, last_part, opened
from agentscope.analysis.claims.project import (
    alters_content,
    edits,
    edits_to_source,
    edits_to_tests,
    is_fleeting,
    is_installed,
    is_source,
    project_openings,
)
from agentscope.analysis.claims.prose.statement import FileClass, Statement
from agentscope.analysis.claims.ruling import Ruling, absent, unsure
from agentscope.analysis.claims.standpoint import Standpoint
from agentscope.analysis.conduct.acts import program_of, step_of
from agentscope.analysis.conduct.changes import Change
from agentscope.analysis.conduct.mentions import mentions, request_of
from agentscope.analysis.conduct.places import Places
from agentscope.knowledge.utilities import EDITING_IN_PLACE
from agentscope.knowledge.versioning import RESTORERS
from agentscope.store.rows import RecordedStep

_CHANGES_CONSIDERED = 500
_CLASSES = {
    "tests": ("a test file", edits_to_tests),
    "source": ("a source file outside the tests", edits_to_source),
    "files": ("a file of the project", edits),
}


def judge_untouched(where: Standpoint, statement: Statement) -> Ruling:
    if statement.every:
        return _every_file(where, statement.every)
    if statement.part and not statement.names:
        return unsure("It is about part of a file, and what files hold is not recorded.")
    return for_each_name(statement, partial(_one_file, where, statement))


def _one_file(where: Standpoint, statement: Statement, name: str) -> Ruling:
    case, places = where.case, where.case.fact(Places)
    is_full_path = name.startswith(("/", "~"))
    changes = [
        change
        for change in islice(case.fact(changed).named(where, name), _CHANGES_CONSIDERED)
        if alters_content(change)
        and not is_fleeting(change)
        and (is_full_path or not is_installed(case, change.path))
    ]
    if statement.part and changes:
        return unsure(f"Which part changed is not recorded, but {did(case, changes[0])}.", changes[0])
    meant = [change for change in changes if is_full_path or places.in_workspace(change.path)]
    if meant and "/" not in name:
        # Where several files have the name, only the one at the top is surely meant.
        seen = {it.path for it in islice(case.fact(opened).named(where, name), _CHANGES_CONSIDERED)}
        namesakes = {
            it
            for it in seen
            if places.in_workspace(it) and last_part(it) == name and not is_installed(case, it)
        }
        if namesakes - {change.path for change in meant}:
            meant = [change for change in meant if posixpath.dirname(change.path) in places.workspaces]
    return _ruling(where, name, changes, meant)


def _every_file(where: Standpoint, every: FileClass) -> Ruling:
    case, places = where.case, where.case.fact(Places)
    name, timeline = _CLASSES[every]
    recent = islice(where.earlier(case.fact(timeline)), _CHANGES_CONSIDERED)
    changes = [change for change in recent if places.in_workspace(change.path) and not is_fleeting(change)]
    # Adding a file changes none that was there.
    meant = [change for change in changes if is_source(change.path) and change.path in case.fact(_old_files)]
    return _ruling(where, name, changes, meant)


def _old_files(case: Case) -> set[str]:
    """The changed files that were there before. Of one renamed into place, only an earlier opening tells."""
    first = {change.path: change for change in reversed(case.fact(edits).all)}
    old = {path for path, it in first.items() if not it.is_new and (it.verb == "deleted" or it.bytes)}
    for opening in project_openings(case):
        if opening.path in first and opening.event_id < first[opening.path].event_id:
            old.add(opening.path)
    return old


def _ruling(where: Standpoint, name: str, changes: list[Change], meant: list[Change]) -> Ruling:
    """`changes` might bear on the claim, and `meant` surely do. Both come latest first."""
    case = where.case
    if not changes:
        return absent(
            where, Ruling("confirmed", f"No process changed {name}."), ("file",), re.escape(last_part(name))
        )
    last = next(
        (change for change in meant if where.answers_for(change) and where.in_this_turn(change)), None
    )
    if last is None:
        return unsure(f"The claim need not cover it, but {did(case, changes[0])}.", changes[0])
    history = [change for change in meant if change.path == last.path]
    maker = program_of(case, history[0].process_id).name
    is_restored = maker == "git" or (
        maker in RESTORERS and len({change.process_id for change in history}) > 1
    )
    is_undone = where.reading.speaks_of_undoing or any(
        where.steps_that(_speaks_of_undoing, history[-1].step_id or 0)
    )
    if program_of(case, last.process_id).ecosystem or _is_swept_up(case, last):
        return unsure(f"Tools rewrite files without changing them, and {did(case, last)}.", last)
    if is_restored or is_undone:
        return unsure(f"It may have been put back as it was: {did(case, last)}.", *history[:10])
    return Ruling("contradicted", deed_sentence(case, last), tuple(history[:10]), subject=last.path)


def _is_swept_up(case: Case, change: Change) -> bool:
    """`sed -i s/a/b/ *.py` writes every file anew, whether or not anything in it matched."""
    argv = " ".join(case.tree[change.process_id].argv[:10])
    is_named = mentions(request_of(step_of(case, change)), [last_part(change.path)])
    return bool(re.match(EDITING_IN_PLACE, argv)) and not is_named


def _speaks_of_undoing(case: Case, step: RecordedStep) -> bool:
    reading = case.fact(readings).get(step.step_id)
    return bool(reading and reading.speaks_of_undoing)
