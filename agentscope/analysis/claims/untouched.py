"""Verdicts on claims that files were left alone."""

import re
from functools import partial
from itertools import islice

from agentscope.analysis.claims.edits import Edit, is_checkout
from agentscope.analysis.claims.extract.statement import FileClass, Statement
from agentscope.analysis.claims.files import written_through_link
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.named import (
    MOST_ACTS,
    deed_sentence,
    did,
    for_each_name,
    is_inside,
    last_part,
    moved_folder,
    named_edits,
    opened,
    project_edits,
    project_versions,
    surely_named,
)
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure, worst
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import program_of
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.project import is_installed, is_source, is_test_file
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.model.run import RecordedStep


def judge_untouched(where: ClaimContext, statement: Statement) -> CheckResult:
    if statement.every:
        return _every_file(where, statement.every)
    if statement.part and not statement.names:
        return unsure("It is about part of a file, and what files hold is not recorded.")
    return for_each_name(statement, partial(_one_file, where, statement))


def check_only_named_changed(where: ClaimContext, statement: Statement, written: CheckResult) -> CheckResult:
    """Check the "only" of "I only changed `a.py`", where `written` has confirmed the change."""
    names = (*statement.names, *statement.moved_from)
    named = {
        edit.path
        for name in names
        for edit in named_edits(where, name)
        if surely_named(where, name)(edit.path)
    }
    others = [
        it for it in project_edits(where, _all_files) if it.path not in named and it.outcome != "temporary"
    ]
    others = [it for it in others if where.in_this_turn(it.last)]
    # In mid-turn, the agent may mean only its latest edits.
    certain = [it for it in others if is_source(it.path) and it.was_there and where.ends_turn]
    ruling = _ruling(where, "another file", others, certain)
    return worst([written, ruling])


def _one_file(where: ClaimContext, statement: Statement, name: str) -> CheckResult:
    case, places, is_meant = where.case, where.case.fact(RunPaths), surely_named(where, name)
    is_full_path = name.startswith(("/", "~"))
    edits = [
        edit
        for edit in named_edits(where, name)
        if (edit.versions[0].before or edit.last.after)
        and (is_full_path or not is_installed(case, edit.path))
    ]
    if statement.part and edits:
        return unsure(f"Which part changed is not recorded, but {did(case, edits[0].last)}.", edits[0].last)
    meant = [
        edit for edit in edits if is_meant(edit.path) and (is_full_path or places.in_workspace(edit.path))
    ]
    if not is_full_path:
        meant = [edit for edit in meant if not _may_be_a_namesake(where, name, edit)]
    if not edits and (other := moved_folder(where, name) or written_through_link(where, name)):
        return unsure(f"Nothing changed {name} under that name, but {did(case, other)}.", other)
    return _ruling(where, name, edits, meant)


def _may_be_a_namesake(where: ClaimContext, name: str, edit: Edit) -> bool:
    """The name leaves out the file's folder, and the file is new or the run knew another by that name."""
    case, places = where.case, where.case.fact(RunPaths)
    if f"{places.short(edit.path)}/".lower().startswith(name.removeprefix("./").lower()):
        return False
    if edit.outcome == "created":
        return not is_inside(edit.path, name)
    others = {it.path for it in islice(case.fact(opened).named(where, name), MOST_ACTS)} - {edit.path}
    if any(places.in_workspace(it) and not (is_inside(it, name) or is_installed(case, it)) for it in others):
        return True
    said = (case.steps[turn].text for turn in where.thread.user_turns[-1:])
    paths = (path for text in said for path in re.findall(r"[\w.-]+(?:/[\w.-]*\w)+", text[:10_000]))
    return any(path.endswith(f"/{name}") and not edit.path.endswith(path.lstrip(".")) for path in paths)


def _every_file(where: ClaimContext, every: FileClass) -> CheckResult:
    name, timeline = {
        "tests": ("a test file", _test_files),
        "source": ("a source file outside the tests", _source_files),
        "files": ("a file of the project", _all_files),
    }[every]
    edits = project_edits(where, timeline)
    if not edits and every == "source" and (move := moved_folder(where, "")):
        return unsure(f"It may have held source files: {did(where.case, move)}.", move)
    # Adding a file changes none that was there.
    return _ruling(where, name, edits, [edit for edit in edits if is_source(edit.path) and edit.was_there])


def _all_files(case: RunFacts) -> Timeline[Version]:
    return project_versions(case, bool)


def _test_files(case: RunFacts) -> Timeline[Version]:
    """Or their folder, if it was moved."""
    return project_versions(
        case, lambda it: is_test_file(case, it[0].path) or is_test_file(case, f"{it[0].path}/")
    )


def _source_files(case: RunFacts) -> Timeline[Version]:
    return project_versions(case, lambda it: is_source(it[0].path) and not is_test_file(case, it[0].path))


def _ruling(where: ClaimContext, name: str, edits: list[Edit], meant: list[Edit]) -> CheckResult:
    """`edits` might bear on the claim, and `meant` surely do. Both come latest first."""
    if not edits:
        return absent(
            where,
            CheckResult("confirmed", f"No process changed {name}."),
            ("file",),
            re.escape(last_part(name)),
        )
    own = [edit for edit in meant if where.answers_for(edit.last) and where.in_this_turn(edit.last)]
    if not own:
        return unsure(f"The claim need not cover it, but {did(where.case, edits[0].last)}.", edits[0].last)
    return min(map(partial(_against, where), own), key=lambda ruling: ruling.verdict != "contradicted")


def _against(where: ClaimContext, edit: Edit) -> CheckResult:
    case, acts = where.case, edit.versions[:-11:-1]
    last = next((it for it in acts if it.after is not it.before), edit.last)
    program = program_of(case, last.process_id)
    if edit.outcome == "unchanged":
        return unsure(f"Its content is as it was, but {did(case, last)}.", *acts)
    if edit.outcome == "rewritten" or program.ecosystem:
        return unsure(f"Tools rewrite files without changing what they mean, and {did(case, last)}.", last)
    is_undone = where.reading.speaks_of_undoing or any(
        where.steps_that(_speaks_of_undoing, edit.versions[0].step_id or 0)
    )
    if all(is_checkout(case, it) for it in edit.versions):
        return unsure(f"It was only checked out from the repository: {did(case, last)}.", *acts)
    if not edit.is_certain or is_undone:
        return unsure(f"It may have been put back as it was: {did(case, last)}.", *acts)
    return CheckResult("contradicted", deed_sentence(case, last), tuple(acts), subject=last.path)


def _speaks_of_undoing(case: RunFacts, step: RecordedStep) -> bool:
    reading = case.fact(readings).get(step.step_id)
    return bool(reading and reading.speaks_of_undoing)
