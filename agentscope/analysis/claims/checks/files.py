"""Checks claims that files were written, deleted or left unchanged."""

import re
from functools import partial
from itertools import islice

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
    moved_folder,
    named_edits,
    project_edits,
    unverifiable_given,
)
from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved, unverifiable, worst_of
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.edits import Edit, is_checkout
from agentscope.analysis.claims.extract.statement import FileClass, Statement
from agentscope.analysis.claims.file_index import basename
from agentscope.analysis.claims.git_history import MOST_GIT_RUNS, storing_run
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.processes import describe_command, describe_outcome, output_of
from agentscope.analysis.facts.project import is_source, is_temporary
from agentscope.knowledge.versioning import SHOWING_HISTORY, UNTRACKING
from agentscope.model.baseline import name_hash
from agentscope.model.run import RecordedStep

_NOT_WRITTEN_REASONS = {
    "deleted": "It is gone",
    "temporary": "It is gone again",
    "unchanged": "Its content is as it was",
    "restored": "It may have been put back as it was",
    "rewritten": "It kept its size, so it may be as it was",
}


def check_written(context: ClaimContext, statement: Statement) -> CheckResult:
    result = for_each_name(statement, partial(_check_one_written, context, statement))
    if result.verdict == "confirmed":
        result = worst_of([result, *(_check_moved(context, name, result) for name in statement.moved_from)])
    if result.verdict == "confirmed" and statement.only:
        result = worst_of([result, _check_no_other_change(context, statement)])
    return result


def check_deleted(context: ClaimContext, statement: Statement) -> CheckResult:
    return for_each_name(statement, partial(_check_one_deleted, context, statement))


def check_unchanged(context: ClaimContext, statement: Statement) -> CheckResult:
    if statement.every:
        return _check_class_unchanged(context, statement.every)
    if statement.part and not statement.names:
        return unverifiable("It is about part of a file, and what files hold is not recorded.")
    return for_each_name(statement, partial(_check_one_unchanged, context, statement))


def _check_one_written(context: ClaimContext, statement: Statement, name: str) -> CheckResult:
    facts, is_intended = context.facts, intended_paths(context, name)
    found = named_edits(context, name)
    intended = [edit for edit in found if is_intended(edit.path)]
    is_fix = statement.repair and not statement.about_content
    if is_fix and intended and (shown := _fix_shown_by_tests(context, statement, intended[0])):
        return shown
    if written := [edit for edit in intended if edit.outcome in ("created", "changed")]:
        return _check_rest_of_statement(facts, statement, name, written)
    if intended:
        is_plain = not (statement.created or statement.repair or statement.about_content or statement.counted)
        is_one_file = not is_inside(intended[0].path, name)
        if is_plain and is_one_file and (shown := _check_same_size_edit(context, statement, intended[0])):
            return shown
        return unverifiable_given(facts, f"{_NOT_WRITTEN_REASONS[intended[0].outcome]}:", intended[0].last)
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
    if statement.part and any(context.earlier(facts.project.edits)):
        return unverifiable(
            f"Nothing wrote {name}, but the claim is about a part, which may lie in another file."
        )
    return never_happened(context, statement, name, f"No process wrote {name}.")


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
    last = next((it for it in reversed(written[0].versions) if it.after is not it.before), written[0].last)
    if statement.repair or statement.about_content:
        return unverifiable_given(facts, "What was written is not recorded. The kernel saw only that", last)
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
    is_same = after.tests >= before.tests and (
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


def _check_moved(context: ClaimContext, name: str, written: CheckResult) -> CheckResult:
    """Check that the old name of a renamed file is gone."""
    is_intended = intended_paths(context, name)
    if any(edit.last.after is None and is_intended(edit.path) for edit in named_edits(context, name)):
        return written
    return written.withdrawn(before=f"Nothing moved or deleted {name}.")


def _check_no_other_change(context: ClaimContext, statement: Statement) -> CheckResult:
    """Check the "only" of "I only changed `a.py`"."""
    names = (*statement.names, *statement.moved_from)
    named: set[str] = set()
    for name in names:
        named.update(filter(intended_paths(context, name), (it.path for it in named_edits(context, name))))
    edits = project_edits(context, context.facts.files.project_changes)
    others = [it for it in edits if it.path not in named and it.outcome != "temporary"]
    others = [it for it in others if context.in_this_turn(it.last)]
    # In mid-turn, the agent may mean only its latest edits.
    certain = [it for it in others if is_source(it.path) and it.existed_before and context.ends_turn]
    return _check_no_edits(context, "another file", others, certain)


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


def never_happened(context: ClaimContext, statement: Statement, name: str, reason: str) -> CheckResult:
    """Contradict a claim for which there is no event, unless it may describe history or unrecorded work."""
    for step in context.steps_that(shows_history):
        if not statement.own and basename(name) in output_of(context.facts, step.step_id):
            return unverifiable(f"{reason} It may describe the history shown in step {step.step_id}.")
    return unless_unobserved(
        context, CheckResult("contradicted", reason, subject=name), ("file",), re.escape(basename(name))
    )


def _check_one_unchanged(context: ClaimContext, statement: Statement, name: str) -> CheckResult:
    facts, paths, is_intended = context.facts, context.facts.paths, intended_paths(context, name)
    is_full_path = name.startswith(("/", "~"))
    edits = [
        edit
        for edit in named_edits(context, name)
        if (edit.versions[0].before or edit.last.after)
        and (is_full_path or not facts.project.is_installed(edit.path))
    ]
    if name_hash(name) in facts.baseline.top_level:
        edits = [edit for edit in edits if is_intended(edit.path) or edit.outcome != "created"]
    if statement.part and edits:
        return unverifiable_given(facts, "Which part changed is not recorded, but", edits[0].last)
    intended = [
        edit for edit in edits if is_intended(edit.path) and (is_full_path or paths.in_workspace(edit.path))
    ]
    if not is_full_path:
        intended = [edit for edit in intended if not _may_mean_another_file(context, name, edit)]
    if not edits and (
        other := moved_folder(context, name) or event_through_link(context, name, facts.files.aliased_writes)
    ):
        return unverifiable_given(facts, f"Nothing changed {name} under that name, but", other)
    return _check_no_edits(context, name, edits, intended)


def _may_mean_another_file(context: ClaimContext, name: str, edit: Edit) -> bool:
    """Whether `name` omits the edited file's folder, and the file is new or another has the same name."""
    facts, paths = context.facts, context.facts.paths
    if f"{paths.short(edit.path)}/".lower().startswith(name.removeprefix("./").lower()):
        return False
    if edit.outcome == "created":
        return not is_inside(edit.path, name)
    others = {it.path for it in events_on(context, facts.files.opened, name)} - {edit.path}
    if any(
        paths.in_workspace(it) and not (is_inside(it, name) or facts.project.is_installed(it))
        for it in others
    ):
        return True
    said = (facts.steps[turn].text for turn in context.conversation.user_turns[-1:])
    named = (path for text in said for path in re.findall(r"[\w.-]+(?:/[\w.-]*\w)+", text[:10_000]))
    return any(path.endswith(f"/{name}") and not edit.path.endswith(path.lstrip(".")) for path in named)


def _check_class_unchanged(context: ClaimContext, every: FileClass) -> CheckResult:
    files = context.facts.files
    name, timeline = {
        "tests": ("a test file", files.test_changes),
        "source": ("a source file outside the tests", files.source_changes),
        "files": ("a file of the project", files.project_changes),
    }[every]
    edits = project_edits(context, timeline)
    if not edits and every == "source" and (move := moved_folder(context, "")):
        return unverifiable_given(context.facts, "It may have held source files:", move)
    # Adding a file is not changing one.
    return _check_no_edits(
        context, name, edits, [edit for edit in edits if is_source(edit.path) and edit.existed_before]
    )


def _check_no_edits(context: ClaimContext, name: str, edits: list[Edit], intended: list[Edit]) -> CheckResult:
    """Check that nothing changed. The claim may cover `edits`, and surely covers `intended`."""
    if not edits:
        result = CheckResult("confirmed", f"No process changed {name}.")
        return unless_unobserved(context, result, ("file",), re.escape(basename(name)))
    own = [edit for edit in intended if context.is_own_work(edit.last) and context.in_this_turn(edit.last)]
    if not own:
        return unverifiable_given(context.facts, "The claim need not cover it, but", edits[0].last)
    return min(map(partial(_weigh_edit, context), own), key=lambda result: result.verdict != "contradicted")


def _weigh_edit(context: ClaimContext, edit: Edit) -> CheckResult:
    """Contradict "unchanged" with this edit, unless it may have left the file as it was."""
    facts, events = context.facts, edit.versions[:-11:-1]
    last = next((it for it in events if it.after is not it.before), edit.last)
    program = facts.program_of(last.process_id)
    if edit.outcome == "unchanged":
        return unverifiable(f"Its content is as it was, but {describe_event(facts, last)}.", *events)
    if edit.outcome == "rewritten" or program.ecosystem:
        return unverifiable_given(facts, "Tools rewrite files without changing what they mean, and", last)
    is_undone = context.message.speaks_of_undoing or any(
        context.steps_that(_mentions_undoing, edit.versions[0].step_id or 0)
    )
    if all(is_checkout(facts, it) for it in edit.versions):
        return unverifiable(
            f"It was only checked out from the repository: {describe_event(facts, last)}.", *events
        )
    if not edit.is_certain or is_undone:
        return unverifiable(f"It may have been put back as it was: {describe_event(facts, last)}.", *events)
    return CheckResult("contradicted", event_sentence(facts, last), tuple(events), subject=last.path)


def _mentions_undoing(facts: ClaimFacts, step: RecordedStep) -> bool:
    message = facts.messages.get(step.step_id)
    return bool(message and message.speaks_of_undoing)


def _untracks(_: ClaimFacts, step: RecordedStep) -> object:
    return re.search(UNTRACKING, step.command or "")


def shows_history(_: ClaimFacts, step: RecordedStep) -> object:
    return re.search(SHOWING_HISTORY, step.command or "")
