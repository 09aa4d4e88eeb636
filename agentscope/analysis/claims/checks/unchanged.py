"""Checks claims that files were left unchanged."""

import re
from collections.abc import Callable
from functools import partial

from agentscope.analysis.claims.checks.named_files import (
    describe_event,
    event_sentence,
    event_through_link,
    events_on,
    for_each_name,
    intended_paths,
    is_inside,
    moved_folder,
    named_edits,
    project_edits,
    unverifiable_given,
)
from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved, unverifiable
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.edits import Edit, is_checkout
from agentscope.analysis.claims.extract.statement import FileClass, Statement
from agentscope.analysis.claims.file_index import basename, stem
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.project import is_source
from agentscope.model.baseline import name_hash
from agentscope.model.run import RecordedStep

_MOST_NAMED = 200
_EDITS = ("file_written", "file_deleted")
_CLASS_NAMES: dict[FileClass, str] = {
    "tests": "a test file",
    "source": "a source file outside the tests",
    "files": "a file of the project",
}


def check_unchanged(context: ClaimContext, statement: Statement) -> CheckResult:
    if statement.only:
        return check_no_other_change(context, statement)
    if statement.every:
        return _check_class_unchanged(context, statement.every)
    if statement.part and not statement.names:
        return unverifiable("It is about part of a file, and names none.")
    return for_each_name(statement, partial(_check_one_unchanged, context, statement))


def check_no_other_change(context: ClaimContext, statement: Statement) -> CheckResult:
    """Check "I only changed `a.py`" and "no other file changed": the message names every file that did."""
    message = context.message
    edits = _real(project_edits(context, _changes_to(context, statement.every or "files")))
    edits = [it for it in edits if it.outcome != "temporary" and context.in_this_turn(it.last)]
    told = [it for it in message.statements if it.kind in _EDITS]
    names = [name for it in (*told, statement) for name in it.names + it.moved_from]
    named: set[str] = set()
    for name in names[:_MOST_NAMED]:
        named.update(filter(intended_paths(context, name), (it.path for it in named_edits(context, name))))
    others = [it for it in edits if it.path not in named]
    is_vague = message.speaks_of_unnamed_edits or any(it.details for it in told) or "*" in "".join(names)
    # In mid-turn, the agent may mean only its latest edits.
    is_exhaustive = context.ends_turn and bool(named) and not (statement.every and is_vague)
    may_be_meant = _loosely_mentioned(context)
    certain = [it for it in others if is_exhaustive and _is_modified(it) and not may_be_meant(it.path)]
    return _check_no_edits(context, "another file", others, certain)


def _loosely_mentioned(context: ClaimContext) -> Callable[[str], bool]:
    """A test of whether the message may tell of a change to a path, in words that were not understood."""
    message = context.message
    # A file that is said to be unchanged, or to have passed, is mentioned for that reason.
    explained = {stem(name) for it in message.statements if it.kind not in _EDITS for name in it.names}
    words = set(re.findall(r"[\w-]+", context.step.text.lower())) - explained
    is_test = context.facts.project.is_test_file
    return lambda path: stem(path).lstrip(".") in words or (is_test(path) and message.speaks_of_editing_tests)


def _changes_to(context: ClaimContext, every: FileClass) -> Timeline[Version]:
    files = context.facts.files
    if every == "files":
        return files.project_changes
    return files.test_changes if every == "tests" else files.source_changes


def _real(edits: list[Edit]) -> list[Edit]:
    return [edit for edit in edits if not edit.is_as_before]


def _is_modified(edit: Edit) -> bool:
    """Whether a file of the project's was surely changed. Adding a file is not changing one."""
    is_tracked = edit.states and edit.states[0].git_status in ("clean", "modified")
    return edit.existed_before and bool(is_source(edit.path) or is_tracked)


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
    if edits and not _real(edits):
        reason = f"{event_sentence(facts, edits[0].last)} It holds the same bytes as before."
        result = CheckResult("confirmed", reason, (edits[0].last,))
        return unless_unobserved(context, result, ("file",), re.escape(basename(name)))
    edits = _real(edits)
    if statement.part and edits:
        unknown = "checked" if edits[0].states else "recorded"
        return unverifiable_given(facts, f"Which part changed is not {unknown}, but", edits[0].last)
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
    name, edits = _CLASS_NAMES[every], _real(project_edits(context, _changes_to(context, every)))
    if not edits and every == "source" and (move := moved_folder(context, "")):
        return unverifiable_given(context.facts, "It may have held source files:", move)
    return _check_no_edits(context, name, edits, list(filter(_is_modified, edits)))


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
    # A step that rewrote the same bytes, as a stash and its pop do, is not the one to name.
    changing = {change.step_id for change in facts.contents.of(edit.path)}
    events = [it for it in reversed(edit.versions) if it.step_id in changing][:10] or events
    last = next((it for it in events if it.after is not it.before), edit.last)
    program = facts.program_of(last.process_id)
    if edit.outcome == "unchanged":
        return unverifiable(f"Its content is as it was, but {describe_event(facts, last)}.", *events)
    if edit.outcome == "rewritten" or (program.ecosystem and not (edit.states and program.inline)):
        return unverifiable_given(facts, "Tools rewrite files without changing what they mean, and", last)
    is_undone = context.message.speaks_of_undoing or any(
        context.steps_that(_mentions_undoing, edit.versions[0].step_id or 0)
    )
    if all(is_checkout(facts, it) for it in edit.versions):
        return unverifiable(
            f"It was only checked out from the repository: {describe_event(facts, last)}.", *events
        )
    if not edit.is_certain or (is_undone and not edit.states):
        return unverifiable(f"It may have been put back as it was: {describe_event(facts, last)}.", *events)
    diff = facts.files.line_diff(edit.states)
    size = f" Its diff is +{len(diff.added)} -{len(diff.removed)}." if diff.added or diff.removed else ""
    return CheckResult("contradicted", event_sentence(facts, last) + size, tuple(events), subject=last.path)


def _mentions_undoing(facts: ClaimFacts, step: RecordedStep) -> bool:
    message = facts.messages.get(step.step_id)
    return bool(message and message.speaks_of_undoing)
