"""Checks claims that files were written or deleted."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice

from agentscope.analysis.claims.checks.diffs import check_diff, says_what_diff_holds
from agentscope.analysis.claims.checks.named_files import (
    MOST_EVENTS,
    describe_event,
    event_sentence,
    event_through_link,
    events_near,
    events_on,
    for_each_name,
    intended_paths,
    is_inside,
    may_be_undone_knowingly,
    moved_folder,
    named_edits,
    never_happened,
    project_edits,
    unverifiable_given,
)
from agentscope.analysis.claims.checks.results import CheckResult, unverifiable, worst_of
from agentscope.analysis.claims.checks.unchanged import check_no_other_change
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.edits import Edit
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import basename, stem
from agentscope.analysis.claims.git_history import MOST_GIT_RUNS, storing_run
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.processes import describe_command, describe_outcome
from agentscope.analysis.facts.project import is_temporary
from agentscope.knowledge.versioning import UNTRACKING
from agentscope.model.run import RecordedStep

_NOT_WRITTEN_REASONS = {
    "deleted": "It is gone",
    "temporary": "It is gone again",
    "unchanged": "Its content is as it was",
    "restored": "It may have been put back as it was",
    "rewritten": "It kept its size, so it may be as it was",
}


def check_written(context: ClaimContext, statement: Statement) -> CheckResult:
    if not says_what_diff_holds(statement):
        result = _check_files_written(context, statement)
    elif not context.facts.contents.recorded:
        result = _check_files_written(context, replace(statement, about_content=True))
    else:
        result = _check_files_written(context, replace(statement, about_content=False))
        if result.verdict != "contradicted":
            result = _with_diff(result, check_diff(context, statement), statement)
    if result.verdict == "confirmed":
        result = worst_of(
            [result, *(_check_moved(context, statement, name, result) for name in statement.moved_from)]
        )
    if result.verdict == "confirmed" and statement.only:
        result = worst_of([result, check_no_other_change(context, statement)])
    return result


def check_deleted(context: ClaimContext, statement: Statement) -> CheckResult:
    return for_each_name(statement, partial(_check_one_deleted, context, statement))


def _check_files_written(context: ClaimContext, statement: Statement) -> CheckResult:
    if statement.names:
        return for_each_name(statement, partial(_check_one_written, context, statement))
    facts = context.facts
    if any(context.earlier(facts.project.edits)) or any(context.earlier(facts.files.project_changes)):
        return unverifiable("It names no file.")
    return never_happened(context, statement, "", "No process changed any file of the project.")


def _with_diff(written: CheckResult, diff: CheckResult, statement: Statement) -> CheckResult:
    """Combine the result for the files with that for what they are said to hold."""
    if diff.verdict == "confirmed" and (statement.about_content or statement.repair):
        return diff.withdrawn(after="What else the claim says of the edit is not checked.")
    if statement.names and written.verdict != "confirmed" and diff.verdict != "contradicted":
        return written
    return diff if diff.events or not statement.names else replace(diff, events=written.events)


def _check_one_written(context: ClaimContext, statement: Statement, name: str) -> CheckResult:
    facts, is_intended = context.facts, intended_paths(context, name)
    found = named_edits(context, name)
    intended = [edit for edit in found if is_intended(edit.path)]
    is_fix = statement.repair and not statement.about_content
    if is_fix and intended and (shown := _fix_shown_by_tests(context, statement, intended[0])):
        return shown
    if written := [edit for edit in intended if edit.outcome in ("created", "changed")]:
        return _check_rest_of_statement(facts, statement, name, written)
    if intended and all(edit.is_as_before for edit in intended) and not is_inside(intended[0].path, name):
        return _check_unchanged_file(context, statement, name, intended[0])
    if intended:
        is_plain = not (statement.created or statement.repair or statement.about_content or statement.counted)
        is_one_file = not is_inside(intended[0].path, name)
        if is_plain and is_one_file and (shown := _check_same_size_edit(context, statement, intended[0])):
            return shown
        return unverifiable_given(facts, f"{_NOT_WRITTEN_REASONS[intended[0].outcome]}:", intended[0].last)
    if announced := _check_announced(context, statement, name):
        return announced
    near = (
        it
        for it in events_near(context, facts.files.changed, name)
        if not facts.project.is_installed(it.path)
    )
    if (
        other := (found[0].last if found else next(near, None))
        or moved_folder(context, name)
        or event_through_link(context, name, facts.files.aliased_writes)
    ):
        return unverifiable_given(facts, f"No write to {name} itself was seen, but", other)
    # An agent writes scripts into its own home as it starts.
    edits = (
        it for it in context.earlier(facts.project.edits) if it.step_id or facts.paths.in_workspace(it.path)
    )
    if statement.part and any(edits):
        return unverifiable(
            f"Nothing wrote {name}, but the claim is about a part, which may lie in another file."
        )
    return never_happened(context, statement, name, f"No process wrote {name}.")


def _check_announced(context: ClaimContext, statement: Statement, name: str) -> CheckResult | None:
    """Confirm a plain "I edited `a.py`" that comes with the very call that does so."""
    facts = context.facts
    if statement.created or statement.repair or statement.about_content or statement.counted:
        return None
    for event in context.soon_after(facts.files.changed.by_stem[stem(name)]):
        kinds = {it.kind for it in facts.contents.of(event.path) if it.step_id == event.step_id}
        if name in (event.path, facts.paths.short(event.path)) and kinds & {"added", "modified"}:
            return CheckResult("confirmed", event_sentence(facts, event), (event,))
    return None


def _check_unchanged_file(context: ClaimContext, statement: Statement, name: str, edit: Edit) -> CheckResult:
    """Contradict an edit to a file that was written and holds the same bytes as before."""
    facts = context.facts
    reason = (
        f"{facts.paths.short(edit.path)} holds the same bytes as before: {describe_event(facts, edit.last)}."
    )
    edits = project_edits(context, facts.files.project_changes, whole_run=True)
    changed = {it.path for it in edits if not it.is_as_before and it.outcome != "temporary"}
    # It may have changed in an earlier turn, or the part that is meant may lie in another file.
    told = {basename(other) for it in context.message.statements if it is not statement for other in it.names}
    says_how = statement.about_content or statement.repair
    may_be_elsewhere = statement.part and not all(
        facts.project.is_test_file(path) or (says_how and basename(path) in told) for path in changed
    )
    is_whole_run = any(it.path == edit.path for it in edits) and edit.path not in changed
    if may_be_elsewhere or not is_whole_run or may_be_undone_knowingly(context, [edit]):
        return unverifiable(reason, edit.last)
    result = never_happened(context, statement, name, reason)
    return replace(result, events=(edit.last,))


def _check_rest_of_statement(
    facts: ClaimFacts, statement: Statement, name: str, written: list[Edit]
) -> CheckResult:
    """Given that the file changed, confirm the statement unless it says more than that."""
    if statement.created and not statement.about_content:
        created = [
            edit
            for edit in written
            if not edit.existed_before and (statement.part or not is_inside(edit.path, name))
        ]
        if not created:
            return unverifiable_given(facts, "It is not new:", written[0].last)
        written = created
    writes = [it for it in reversed(written[0].versions) if it.after is not it.before]
    # A `sed -i` that matches nothing writes the file too.
    changing = {change.step_id for change in facts.contents.of(written[0].path)}
    last = next((it for it in writes if it.step_id in changing), next(iter(writes), written[0].last))
    if statement.repair or statement.about_content:
        unknown = (
            "What the edit does is not checked" if written[0].states else "What was written is not recorded"
        )
        return unverifiable_given(facts, f"{unknown}. {facts.witness} only that", last)
    files = [edit for edit in written if edit.last.after and not edit.last.after.is_folder]
    return unless_miscounted(
        statement, name, len(files), CheckResult("confirmed", event_sentence(facts, last), (last,))
    )


def _check_same_size_edit(context: ClaimContext, statement: Statement, edit: Edit) -> CheckResult | None:
    """Confirm a rewrite that kept the file's size, if git or the tests show that its text changed."""
    facts = context.facts
    if edit.outcome != "rewritten":
        return None
    # A `sed -i` or a one-line script often matches nothing, and git may then store somebody's earlier edit.
    is_script = facts.program_of(edit.last.process_id).script
    if is_script and (
        run := storing_run(edit, islice(context.earlier(facts.git_commands.runs), MOST_GIT_RUNS))
    ):
        command = describe_command(facts, run.process)
        reason = f"{describe_event(facts, edit.last)}, and {command} stored new content for it."
        return CheckResult("confirmed", reason, (edit.last, run))
    return _fix_shown_by_tests(context, statement, edit)


def _fix_shown_by_tests(context: ClaimContext, statement: Statement, edit: Edit) -> CheckResult | None:
    """Confirm an edit if tests that load the file failed before it and pass after, with no other edit."""
    facts = context.facts
    tests = [run for run in islice(context.earlier(facts.test_runs), MOST_EVENTS) if edit.path in run.loaded]
    before = next((run for run in tests if run.ts < edit.versions[0].ts), None)
    if (
        before is None
        or edit.outcome not in ("changed", "rewritten")
        or facts.project.is_test_file(edit.path)
    ):
        return None
    after = tests[0]
    is_same = (facts.run.basis == "transcript" or after.tests >= before.tests) and (
        not after.selection.words or after.selection == before.selection
    )
    changed_since = {
        basename(it.path)
        for it in context.earlier(facts.project.edits, before.ts)
        if not is_temporary(it) and not it.path.endswith((".md", ".rst"))
    }
    if (
        (before.result, after.result) != ("failed", "passed")
        or not (is_same and after.ts > edit.last.ts)
        or not changed_since <= set(map(basename, statement.names))
    ):
        return None
    failure, success = describe_outcome(facts, before.process), describe_outcome(facts, after.process)
    reason = f"{failure}, {describe_event(facts, edit.last)}, and {success}."
    return CheckResult("confirmed", reason, (edit.last, before, after))


def unless_miscounted(statement: Statement, name: str, count: int, result: CheckResult) -> CheckResult:
    """Return `result`, unless the statement counts other than `count` files in the folder, or says "all"."""
    if statement.count is None and statement.breadth == "all" and statement.part:
        return result.withdrawn(before=f"Which files {name} holds is not recorded.")
    if statement.count is not None and statement.count != count * len(statement.names):
        return unverifiable(
            f"It speaks of {statement.count} files, and this holds for {count} in {name}.", *result.events
        )
    return result


def _check_moved(context: ClaimContext, statement: Statement, name: str, written: CheckResult) -> CheckResult:
    """Check that the old name of a renamed file is gone."""
    is_intended = intended_paths(context, name)
    edits = named_edits(context, name)
    if any(edit.last.after is None and is_intended(edit.path) for edit in edits):
        return written
    reason = f"Nothing moved or deleted {name}."
    # It was copied, if the old file was there to be read and is as it was.
    is_there = any(is_intended(it.path) for it in events_on(context, context.facts.files.opened, name))
    is_final = context.ends_turn and context.facts.contents.recorded
    if is_there and is_final and not (edits or moved_folder(context, name)):
        return never_happened(context, statement, name, reason)
    return written.withdrawn(before=reason)


def _check_one_deleted(context: ClaimContext, statement: Statement, name: str) -> CheckResult:
    facts, is_intended = context.facts, intended_paths(context, name)
    found = [edit for edit in named_edits(context, name) if any(it.after is None for it in edit.versions)]
    gone = [edit for edit in found if edit.last.after is None and is_intended(edit.path)]
    files = sum(not (edit.last.before and edit.last.before.is_folder) for edit in gone)
    if itself := next((edit.last for edit in gone if not is_inside(edit.path, name)), None):
        result = CheckResult("confirmed", event_sentence(facts, itself), (itself,))
        if itself.kind == "rename" and not _is_discarded(facts, itself):
            return unverifiable_given(facts, "It lives on under another name:", itself)
        return result if statement.count is None else unless_miscounted(statement, name, files, result)
    if gone and statement.count:
        last = gone[0].last
        result = CheckResult("confirmed", event_sentence(facts, last), (last,))
        return unless_miscounted(statement, name, files, result)
    if back := next((edit.last for edit in found if edit.last.after and is_intended(edit.path)), None):
        return unverifiable_given(facts, "It is there again:", back)
    near = (it for it in events_near(context, facts.files.changed, name) if it.after is None)
    if other := (found[0].last if found else next(near, None)) or moved_folder(context, name):
        return unverifiable_given(facts, f"No deletion of {name} itself was seen, but", other)
    for step in context.steps_that(_untracks):
        if basename(name) in (step.command or ""):
            return unverifiable(f"Step {step.step_id} took {name} out of git, and left it on disk.")
    return never_happened(context, statement, name, f"No process deleted {name}.")


def _is_discarded(facts: ClaimFacts, move: Version) -> bool:
    """Whether a moved file left the project: it was moved out of it, or deleted under its new name."""
    paths = facts.files.paths_by_content.get(move.before, [])
    return not any(map(facts.paths.in_workspace, paths))


def _untracks(_: ClaimFacts, step: RecordedStep) -> object:
    return re.search(UNTRACKING, step.command or "")
