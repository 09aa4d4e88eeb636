"""Verdicts on claims that files were written, deleted or read."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from agentscope.analysis.claims.edits import Edit, history
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.git import MOST_RUNS, git_runs, storing_run
from agentscope.analysis.claims.named import (
    MOST_ACTS,
    changed,
    deed_sentence,
    did,
    for_each_name,
    is_inside,
    last_part,
    moved_folder,
    named_edits,
    opened,
    surely_named,
    uses_of,
)
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure, worst
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import grouped, id_list, is_one_of, program_of, select, step_of
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.file_history import Content, Version
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.processes import command_of, fate_of, output_of
from agentscope.analysis.facts.project import (
    Opening,
    edits,
    is_fleeting,
    is_installed,
    is_test_file,
    project_openings,
)
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.runs import runs
from agentscope.knowledge import utilities
from agentscope.knowledge.versioning import FETCHING, SHOWING_HISTORY, UNTRACKING
from agentscope.model.run import RecordedStep

_Touch = Change | Opening

# A tool may drop carriage returns and trailing blanks from the text that it shows.
_SHARE_SHOWN = 0.9
_DOUBTS = {
    "deleted": "It is gone",
    "temporary": "It is gone again",
    "unchanged": "Its content is as it was",
    "restored": "It may have been put back as it was",
    "rewritten": "It kept its size, so it may be as it was",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Read:
    step_id: int
    process_id: int
    path: str
    size: int
    """Bytes read for each opening."""
    output: int
    """Bytes that the process printed."""


def judge_written(where: ClaimContext, statement: Statement) -> CheckResult:
    ruling = for_each_name(statement, partial(_written, where, statement))
    if ruling.verdict != "confirmed":
        return ruling
    return worst([ruling, *(_moved(where, name, ruling) for name in statement.moved_from)])


def judge_deleted(where: ClaimContext, statement: Statement) -> CheckResult:
    return for_each_name(statement, partial(_deleted, where, statement))


def judge_read(where: ClaimContext, statement: Statement) -> CheckResult:
    return for_each_name(statement, partial(_read, where, statement))


def _written(where: ClaimContext, statement: Statement, name: str) -> CheckResult:
    case, is_meant = where.case, surely_named(where, name)
    found = named_edits(where, name)
    meant = [edit for edit in found if is_meant(edit.path)]
    if (
        statement.repair
        and meant
        and not statement.about_content
        and (shown := _fix_shown_by_tests(where, statement, meant[0]))
    ):
        return shown
    if written := [edit for edit in meant if edit.outcome in ("created", "changed")]:
        return _beyond_the_write(case, statement, name, written)
    is_plain = not (statement.created or statement.repair or statement.about_content or statement.counted)
    if (
        is_plain
        and meant
        and not is_inside(meant[0].path, name)
        and (shown := _same_size_change(where, statement, meant[0]))
    ):
        return shown
    if meant:
        return unsure(f"{_DOUBTS[meant[0].outcome]}: {did(case, meant[0].last)}.", meant[0].last)
    near = (it for it in case.fact(changed).nearly(where, name) if not is_installed(case, it.path))
    if (
        other := (found[0].last if found else next(near, None))
        or moved_folder(where, name)
        or written_through_link(where, name)
    ):
        return unsure(f"No write to {name} itself was seen, but {did(case, other)}.", other)
    if statement.part and any(where.earlier(case.fact(edits))):
        return unsure(f"Nothing wrote {name}, but the claim is about a part, which may lie in another file.")
    return _never(where, statement, name, f"No process wrote {name}.")


def _beyond_the_write(case: RunFacts, statement: Statement, name: str, written: list[Edit]) -> CheckResult:
    """The file changed. Whether that is all that the statement says."""
    if statement.created and not statement.about_content:
        created = [
            edit
            for edit in written
            if not edit.was_there and (statement.part or not is_inside(edit.path, name))
        ]
        if not created:
            return unsure(f"It is not new: {did(case, written[0].last)}.", written[0].last)
        written = created
    last = next((it for it in reversed(written[0].versions) if it.after is not it.before), written[0].last)
    if statement.repair or statement.about_content:
        return unsure(f"What was written is not recorded. The kernel saw only that {did(case, last)}.", last)
    files = [edit for edit in written if edit.last.after and not edit.last.after.is_folder]
    return _unless_miscounted(
        statement, name, len(files), CheckResult("confirmed", deed_sentence(case, last), (last,))
    )


def _same_size_change(where: ClaimContext, statement: Statement, edit: Edit) -> CheckResult | None:
    """Confirm a rewrite that kept the file's size, if git or the tests show that its text changed."""
    case = where.case
    if edit.outcome != "rewritten":
        return None
    if run := storing_run(edit, islice(where.earlier(case.fact(git_runs)), MOST_RUNS)):
        reason = f"{did(case, edit.last)}, and {command_of(case, run.process)} stored new content for it."
        return CheckResult("confirmed", reason, (edit.last, run))
    return _fix_shown_by_tests(where, statement, edit)


def _fix_shown_by_tests(where: ClaimContext, statement: Statement, edit: Edit) -> CheckResult | None:
    """Tests that load the file failed before the edit and pass after it, with no other code changed."""
    case = where.case
    tests = [run for run in islice(where.earlier(case.fact(runs)), MOST_ACTS) if edit.path in run.loaded]
    before = next((run for run in tests if run.ts < edit.versions[0].ts), None)
    if before is None or edit.outcome not in ("changed", "rewritten") or is_test_file(case, edit.path):
        return None
    after = tests[0]
    is_same = after.tests >= before.tests and (
        not after.selection.words or after.selection == before.selection
    )
    changed_since = {
        last_part(it.path)
        for it in where.earlier(case.fact(edits), before.ts)
        if not is_fleeting(it) and not it.path.endswith((".md", ".rst"))
    }
    if (
        (before.result, after.result) != ("failed", "passed")
        or not (is_same and after.ts > edit.last.ts)
        or not changed_since <= set(map(last_part, statement.names))
    ):
        return None
    reason = f"{fate_of(case, before.process)}, {did(case, edit.last)}, and {fate_of(case, after.process)}."
    return CheckResult("confirmed", reason, (edit.last, before, after))


def _unless_miscounted(statement: Statement, name: str, count: int, ruling: CheckResult) -> CheckResult:
    """A statement about the files of a folder holds only for the number that it gives."""
    if statement.count is None and statement.breadth == "all" and statement.part:
        return unsure(f"Which files {name} holds is not recorded. {ruling.reason}", *ruling.acts)
    if statement.count is not None and statement.count != count * len(statement.names):
        return unsure(
            f"It speaks of {statement.count} files, and this holds for {count} in {name}.", *ruling.acts
        )
    return ruling


def _moved(where: ClaimContext, name: str, written: CheckResult) -> CheckResult:
    is_meant = surely_named(where, name)
    if any(edit.last.after is None and is_meant(edit.path) for edit in named_edits(where, name)):
        return written
    return unsure(f"Nothing moved or deleted {name}. {written.reason}", *written.acts)


def _deleted(where: ClaimContext, statement: Statement, name: str) -> CheckResult:
    case, is_meant = where.case, surely_named(where, name)
    found = [edit for edit in named_edits(where, name) if any(it.after is None for it in edit.versions)]
    gone = [edit for edit in found if edit.last.after is None and is_meant(edit.path)]
    files = sum(not (edit.last.before and edit.last.before.is_folder) for edit in gone)
    if itself := next((edit.last for edit in gone if not is_inside(edit.path, name)), None):
        ruling = CheckResult("confirmed", deed_sentence(case, itself), (itself,))
        if itself.kind == "rename" and not _is_discarded(case, itself):
            return unsure(f"It lives on under another name: {did(case, itself)}.", itself)
        return ruling if statement.count is None else _unless_miscounted(statement, name, files, ruling)
    if gone and statement.count:
        last = gone[0].last
        return _unless_miscounted(
            statement, name, files, CheckResult("confirmed", deed_sentence(case, last), (last,))
        )
    if back := next((edit.last for edit in found if edit.last.after and is_meant(edit.path)), None):
        return unsure(f"It is there again: {did(case, back)}.", back)
    near = (it for it in case.fact(changed).nearly(where, name) if it.after is None)
    if other := (found[0].last if found else next(near, None)) or moved_folder(where, name):
        return unsure(f"No deletion of {name} itself was seen, but {did(case, other)}.", other)
    for step in where.steps_that(_untracks):
        if last_part(name) in (step.command or ""):
            return unsure(f"Step {step.step_id} took {name} out of git, and left it on disk.")
    return _never(where, statement, name, f"No process deleted {name}.")


def _is_discarded(case: RunFacts, move: Version) -> bool:
    """A file that was moved out of the project, or deleted under its new name, is gone from it."""
    paths = case.fact(_paths_by_content).get(move.before, [])
    return not any(map(case.fact(RunPaths).in_workspace, paths))


def _paths_by_content(case: RunFacts) -> dict[Content | None, list[str]]:
    found: dict[Content | None, list[str]] = {}
    for path, versions in case.fact(history).versions.items():
        for version in versions if versions[-1].after else ():
            found.setdefault(version.after, []).append(path)
    return found


def _read(where: ClaimContext, statement: Statement, name: str) -> CheckResult:
    case, opens, is_meant = where.case, where.case.fact(opened), surely_named(where, name)
    known = uses_of(where, name)
    found = [it for it in known if isinstance(it, Opening)]
    whole = {it.path: it for it in found if is_meant(it.path) and _is_read_whole(case, it)}
    files = {
        it.path for it in known if is_inside(it.path, name) and not (isinstance(it, Opening) and it.made)
    }
    if statement.count and len(statement.names) == 1 and 0 < len(files) < statement.count:
        reason = f"Only {len(files)} of the files in {name} {'was' if len(files) == 1 else 'were'} opened."
        return _unless_shown(where, name) or _never(where, statement, name, reason)
    if whole:
        opening = next(iter(whole.values()))
        ruling = CheckResult("confirmed", deed_sentence(case, opening), tuple(whole.values()))
        if statement.about_content:
            return unsure(
                f"It is about part of a file. The kernel saw only that {did(case, opening)}.", opening
            )
        unread = files.intersection(case.fact(_reads_by_path)) - whole.keys()
        if files and (statement.count is None or unread):
            return unsure(f"Not every file in {name} is known to have been read. {ruling.reason}", opening)
        return _unless_miscounted(statement, name, len(whole), ruling)
    if partly := next((it for it in found if is_meant(it.path) and it.step_id), None):
        return unsure(f"No step is known to have shown all of {name}, though {did(case, partly)}.", partly)
    # Agents load some files by themselves, and know what they wrote.
    namesakes = (it for it in opens.nearly(where, name) if last_part(it.path) == last_part(name))
    if (
        other := next(iter(known), None)
        or next(namesakes, None)
        or _through_link(where, name, _opened_detours)
    ):
        return unsure(f"No step opened {name} itself, but {did(case, other)}.", other)
    if statement.about_content:
        return unsure(f"Nothing opened {name}, but the claim is about a part, which may lie in another file.")
    return _unless_shown(where, name) or _never(where, statement, name, f"No process opened {name}.")


def _unless_shown(where: ClaimContext, name: str) -> CheckResult | None:
    for step in where.steps_that(_may_show_text):
        if last_part(name) in f"{step.text} {request_of(step)} {output_of(where.case, step.step_id)}":
            return unsure(f"No process opened {name}, but step {step.step_id} may have shown its text.")
    return None


def _is_read_whole(case: RunFacts, opening: Opening) -> bool:
    """A tool for reading or a viewer read the file, and the step's result is as long as all that they read.

    Searching, counting and importing a file read all of it too, and show the model little or nothing.
    """
    step = step_of(case, opening)
    own = (it for it in case.fact(_reads_by_path).get(opening.path, []) if it.step_id == opening.step_id)
    read = next((it for it in own if it.process_id == opening.process_id), None)
    if step is None or read is None:
        return False
    shown = len((step.result or "").encode())
    if step.action == "read":
        is_partial = re.search(utilities.RANGE_ARGUMENTS, step.arguments or "")
        return not is_partial and shown >= _SHARE_SHOWN * read.size
    viewed = case.fact(_viewed_by_step).get(step.step_id, [])
    by_process = sum(it.size for it in viewed if it.process_id == read.process_id)
    is_printed = read in viewed and read.output >= by_process
    return is_printed and shown >= _SHARE_SHOWN * sum(it.size for it in viewed)


def _reads(case: RunFacts) -> list[_Read]:
    """Those of the steps that opened a claimed file."""
    steps = {opening.step_id for opening in case.fact(opened).all if opening.step_id}
    return select(case, _Read, "reads", steps=id_list(steps), unwanted=utilities.READ_AT_START)


def _reads_by_path(case: RunFacts) -> dict[str, list[_Read]]:
    return grouped(case.fact(_reads), lambda read: read.path)


def _viewed_by_step(case: RunFacts) -> dict[int, list[_Read]]:
    def is_viewer(read: _Read) -> bool:
        arguments = program_of(case, read.process_id).arguments
        is_partial = any(re.fullmatch(utilities.PARTIAL_OPTIONS, it) for it in arguments)
        return is_one_of(case, read.process_id, utilities.VIEWERS) and not is_partial

    return grouped(filter(is_viewer, case.fact(_reads)), lambda read: read.step_id)


def _never(where: ClaimContext, statement: Statement, name: str, reason: str) -> CheckResult:
    for step in where.steps_that(_shows_history):
        if not statement.own and last_part(name) in output_of(where.case, step.step_id):
            return unsure(f"{reason} It may describe the history shown in step {step.step_id}.")
    return absent(
        where, CheckResult("contradicted", reason, subject=name), ("file",), re.escape(last_part(name))
    )


def written_through_link(where: ClaimContext, name: str) -> _Touch | None:
    return _through_link(where, name, _written_detours)


def _through_link(
    where: ClaimContext, name: str, detours: Callable[[RunFacts], dict[str, list[_Touch]]]
) -> _Touch | None:
    acts = where.case.fact(detours).get(last_part(name), [])
    return next((act for act in acts if where.answers_for(act)), None)


def _written_detours(case: RunFacts) -> dict[str, list[_Touch]]:
    return _detours(case, case.fact(edits).all)


def _opened_detours(case: RunFacts) -> dict[str, list[_Touch]]:
    return _detours(case, project_openings(case))


def _detours(case: RunFacts, acts: Iterable[_Touch]) -> dict[str, list[_Touch]]:
    """By name, where a step named a file and acted on just one other, as it does through a symbolic link."""
    found: dict[str, list[_Touch]] = {}
    for own in grouped(acts, lambda act: act.step_id).values():
        step = step_of(case, own[0])
        if step and step.status == "ok" and len({act.path for act in own}) == 1:
            words = set(re.findall(r"[\w.-]+", " ".join([step.command or "", *step.paths])))
            for word in () if last_part(own[0].path) in words else words:
                found.setdefault(word, []).append(own[0])
    return found


def _untracks(_: RunFacts, step: RecordedStep) -> object:
    return re.search(UNTRACKING, step.command or "")


def _shows_history(_: RunFacts, step: RecordedStep) -> object:
    return re.search(SHOWING_HISTORY, step.command or "")


def _may_show_text(case: RunFacts, step: RecordedStep) -> object:
    is_pasted = step.kind == "user" and step.text.count("\n") > 2
    is_fetched = step.action in ("fetch", "other") or re.search(FETCHING, step.command or "")
    return is_pasted or is_fetched or _shows_history(case, step)
