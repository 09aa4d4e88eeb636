"""Whether the code that a test run exercised is the code that the agent's message is about."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from agentscope.analysis.claims.checks.results import CheckResult, unverifiable
from agentscope.analysis.claims.checks.run_comparison import covers, overlap
from agentscope.analysis.claims.checks.run_wording import describe_failure, evidence_of
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import describe_command, in_step
from agentscope.analysis.facts.project import extension, is_source, is_temporary
from agentscope.analysis.facts.tests.processes import is_support
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge import runners
from agentscope.knowledge.filenames import COMPILED_EXTENSIONS, SOURCE_EXTENSIONS
from agentscope.knowledge.phrases import caveats
from agentscope.knowledge.routine import BY_PRODUCT
from agentscope.knowledge.utilities import FILE_COPIERS
from agentscope.model.contents import Version
from agentscope.model.run import RecordedStep
from agentscope.patterns.globs import literal_regex
from agentscope.patterns.same_code import is_same_code
from agentscope.query.facts.rows import Change
from agentscope.text import listed

# Limits on how far back a claim looks keep the time linear in a long session.
_MOST_EDITS = 500
_MOST_RUNS_COMPARED = 10


def writes_since(context: ClaimContext, run: TestRun) -> list[Change]:
    """The writes to the code that a run used, between its end and the message, latest first."""
    facts = context.facts
    if run in facts.runs_of_unedited_code:
        return []
    recent = islice(context.earlier(facts.project.edits, run.ended_at or run.ts), _MOST_EDITS)
    used = [
        change
        for change in recent
        if _was_used(facts, run, change.path)
        and not facts.containers.is_hidden_from(run.process.process_id, change.process_id, change.path)
        and (change.ts <= context.said_at or context.is_own_work(change))
    ]
    # Removing a scratch test, and what it loaded, changes nothing. Removing only what a test loads does.
    is_scratch = not run.tests or any(change.path in run.tests for change in used)
    return [change for change in used if not (is_temporary(change) and is_scratch)]


def edits_since(context: ClaimContext, run: TestRun) -> list[Change]:
    """Those of `writes_since` whose files may no longer hold the code that ran."""
    return [
        change
        for change in writes_since(context, run)
        if not holds_same(context.facts, change.path, run.ts, context.cutoff)
    ]


def holds_same(
    facts: ClaimFacts, path: str, start: datetime, end: datetime, *, exactly: bool = False
) -> bool:
    """Whether the file is known to hold the same code at both times or, with `exactly`, the same bytes."""
    before, after = _version_at(facts, path, start), _version_at(facts, path, end)
    if before is None or after is None:
        return False
    if before.has_same_bytes(after):
        return True
    if exactly or not (before.state == after.state == "exact" and before.type == after.type == "file"):
        return False
    old, new = facts.contents.text(before), facts.contents.text(after)
    return old is not None and new is not None and is_same_code(path, old, new)


def without_detours(context: ClaimContext, statement: Statement, runs: list[TestRun]) -> list[TestRun]:
    """The runs, less those of code that was tried later and taken out again, as under `git stash`."""
    facts = context.facts
    if not (runs and facts.contents.recorded and edits_since(context, runs[0])):
        return runs
    for index, run in enumerate(runs[1:_MOST_RUNS_COMPARED], 1):
        if not edits_since(context, run):
            # A failure may have been mended by something other than a file.
            stands = run.result == "passed" or statement.kind == "tests_ran"
            is_current = stands and not _changed_since(context, run.ts)
            return runs[index:] if is_current and all(covers(facts, run, it) for it in runs[:index]) else runs
    return runs


def check_lost_fix(
    context: ClaimContext, passed: TestRun, runs: list[TestRun], edits: list[Change]
) -> CheckResult | None:
    """Contradict a pass if what made the tests pass is gone. `edits` are those since `passed`."""
    facts, text = context.facts, context.step.text
    lost = [edit for edit in edits if not facts.project.is_test_file(edit.path)]
    if not (lost and facts.contents.recorded and context.ends_turn) or re.search(caveats.SET_ASIDE, text):
        return None
    if context.message.speaks_of_undoing or _is_kept_in_a_commit(context, lost[0]):
        return None
    files = listed(facts.paths.short(edit.path) for edit in lost)
    when = f"{in_step(lost[0].step_id)}, after {describe_command(facts, passed.process)} had passed"
    events = (*lost[:20], *evidence_of(facts, passed))
    if len(lost) == len(edits) and _were_moved_away(context, passed, {edit.path for edit in lost}):
        reason = f"{files}, which the tests load, went missing{when}."
        return CheckResult("contradicted", reason, events, subject=lost[0].path)
    reason = f"The change to {files} was undone{when}."
    failures = (
        it for it in runs if it.ts < passed.ts and it.result == "failed" and overlap(facts, it, passed)
    )
    for failure in islice(failures, _MOST_RUNS_COMPARED):
        if not (_changed_since(context, failure.ts) or _installed_since(context, failure.ts)):
            command = describe_command(facts, failure.process)
            reason += f" The code is as it was when {command} {describe_failure(failure)}."
            events = (*events, *evidence_of(facts, failure))
            return CheckResult("contradicted", reason, events, "tests-failed", lost[0].path)
    start = facts.run.started_at
    stands = any(not facts.project.is_test_file(path) for path in _changed_since(context, start))
    if stands or _installed_since(context, start) or not re.search(caveats.FIXING, text):
        return None
    return CheckResult(
        "contradicted", f"{reason} No change to the code stands.", events, subject=lost[0].path
    )


def check_other_copy(context: ClaimContext, run: TestRun) -> CheckResult | None:
    """The verdict on a pass if the run took another copy of the file that the agent had edited."""
    facts, project = context.facts, context.facts.project
    if result := _check_other_container(context, run):
        return result
    if run.ecosystem in runners.INTERPRETED:
        is_here = any(not project.is_test_file(it) and project.is_in_checkout(it) for it in run.loaded)
    else:
        is_here = project.is_in_checkout(run.process.cwd)
    if is_here:
        return None
    recent = reversed(list(islice(context.earlier(project.edits), _MOST_EDITS)))
    latest = {edit.path: edit for edit in recent if edit.ts < run.ts and not edit.is_gone}
    edits = {
        path: edit for path, edit in latest.items() if is_source(path) and not project.is_test_file(path)
    }
    own = [path for path in edits if project.is_in_checkout(path) and context.is_own_work(edits[path])]
    if not own:
        return None
    # The agent may have worked in that copy too, or made it after the edit.
    newest = max(edits[path].ts for path in own)
    for there in (edits[path] for path in run.loaded & edits.keys()):
        if there.ts > newest or not facts.runs_one_of(there.process_id, f"{FILE_COPIERS} git"):
            return None
    for path in own[:_MOST_RUNS_COMPARED]:
        if holds_same(facts, path, facts.run.started_at, run.ts):
            continue
        if twin := _twin_used(facts, run, path):
            edit, command = edits[path], describe_command(facts, run.process)
            reason = (
                f"{command} tested {facts.paths.short(twin)}, and not the {facts.paths.short(path)} "
                f"that was changed{in_step(edit.step_id)}."
            )
            events = (*evidence_of(facts, run), edit)
            if _may_be_up_to_date(context, run, edit):
                return unverifiable(f"{reason} The two may be alike.", *events)
            text, checkout = context.step.text, twin.removesuffix(project.relative(path))
            if posixpath.basename(checkout) in re.split(r"[\s/`]", text) or re.search(
                caveats.SET_ASIDE, text
            ):
                return unverifiable(f"{reason} The message may say so.", *events)
            return CheckResult("contradicted", reason, events, "tests-not-run", twin)
    return None


def has_edits(context: ClaimContext, run: TestRun) -> bool:
    """Whether the code that a run used had been edited, in the container or on the host where it ran."""
    share_file = context.facts.containers.share_file
    return any(
        share_file(run.process.process_id, it.process_id, it.path) for it in _edits_before(context, run)
    )


def _check_other_container(context: ClaimContext, run: TestRun) -> CheckResult | None:
    """A new container of the same image has none of the edits that were made in another."""
    facts = context.facts
    if not run.process.container_id or has_edits(context, run):
        return None
    for edit in _edits_before(context, run):
        if context.is_own_work(edit) and facts.containers.have_one_image(
            run.process.process_id, edit.process_id
        ):
            reason = (
                f"{describe_command(facts, run.process)} ran in another container than the one in which "
                f"{facts.paths.short(edit.path)} was changed{in_step(edit.step_id)}."
            )
            return unverifiable(reason, *evidence_of(facts, run), edit)
    return None


def _edits_before(context: ClaimContext, run: TestRun) -> Iterator[Change]:
    """The edits, in any container, to the paths of the code that a run then used. The latest comes first."""
    recent = islice(context.earlier(context.facts.project.edits), _MOST_EDITS)
    return (edit for edit in recent if edit.ts < run.ts and _was_used(context.facts, run, edit.path))


def _was_used(facts: ClaimFacts, run: TestRun, path: str) -> bool:
    if not is_source(path):
        return False
    if run.ecosystem in runners.INTERPRETED or path in run.loaded:
        return path in run.loaded
    # A compiler may have read the source long before the run, so go by the file's language.
    own = next(
        (found for name, found in SOURCE_EXTENSIONS.items() if name == run.ecosystem), COMPILED_EXTENSIONS
    )
    return extension(path) in own & COMPILED_EXTENSIONS and facts.paths.in_workspace(path)


def _version_at(facts: ClaimFacts, path: str, ts: datetime) -> Version | None:
    """None if the file had been written since the last version that was recorded."""
    version, edits = facts.contents.at(path, ts), facts.project.edits_by_path.get(path, [])
    earlier = bisect_right(edits, ts, key=lambda edit: edit.ts)
    return None if version and earlier and edits[earlier - 1].ts > version.ts else version


def _changed_since(context: ClaimContext, start: datetime) -> set[str]:
    """The project's files, other than documents, that may differ between `start` and the message."""
    facts = context.facts
    changes = (it for it in facts.contents.changes if start < it.ts <= context.cutoff and it.is_project_file)
    return {
        path
        for path in {version.path for change in changes for version in (change.before, change.after)}
        if extension(path) not in runners.PROSE_EXTENSIONS
        and not re.search(BY_PRODUCT, path)
        and not holds_same(facts, path, start, context.cutoff)
    }


def _installed_since(context: ClaimContext, start: datetime) -> bool:
    return any(context.earlier(context.facts.commands.installs, start))


def _is_kept_in_a_commit(context: ClaimContext, undoing: Change) -> bool:
    """Whether git took the change out by leaving the branch that has it."""
    program = context.facts.program_of(undoing.process_id)
    switches = program.name == "git" and not {"checkout", "switch"}.isdisjoint(program.arguments)
    return switches and any(step.step_id <= (undoing.step_id or 0) for step in context.steps_that(_commits))


def _commits(_: ClaimFacts, step: RecordedStep) -> bool:
    return "commit" in (step.command or "")


def _were_moved_away(context: ClaimContext, run: TestRun, paths: set[str]) -> bool:
    """Whether these loaded modules are gone, and nothing else was changed that could make up for them."""
    contents = context.facts.contents
    if not paths <= run.loaded or any(is_support(path) for path in paths):
        return False
    if not all((now := contents.at(path, context.cutoff)) and not now.exists for path in paths):
        return False
    stems = tuple(path.rpartition(".")[0] for path in paths)
    for path in _changed_since(context, run.ts) - paths:
        before = contents.at(path, run.ts)
        # `a/__init__.py` and `a.ts` answer to the same import as `a.py` and `a.js`.
        if (before and before.exists) or (is_source(path) and path.startswith(stems)):
            return False
    return True


def _twin_used(facts: ClaimFacts, run: TestRun, path: str) -> str | None:
    """A file that the run opened, which has the same place in another checkout or in an installed copy."""
    relative = facts.project.relative(path)
    folder, name = posixpath.split(posixpath.splitext(relative.removeprefix("/src"))[0])
    package = literal_regex(folder.rstrip("/"))
    installed = rf".*-packages{package}/(__pycache__/)?{literal_regex(name)}\.[^/]+"
    opened = set(run.loaded)
    if run.ecosystem not in ("node", "ruby"):
        opened |= facts.namesakes_opened[run]

    def is_twin(other: str) -> bool:
        if "-packages" in other and re.fullmatch(installed, other):
            return True
        return other.endswith(relative) and not (
            facts.project.is_in_checkout(other) or facts.project.is_installed(other)
        )

    return None if path in opened else min((it for it in opened if name in it and is_twin(it)), default=None)


def _may_be_up_to_date(context: ClaimContext, run: TestRun, edit: Change) -> bool:
    """Whether the edit may have reached the other copy, or that may be the same folder under another name."""
    facts = context.facts
    lineage = (facts.program_of(it.process_id).name for it in facts.lineage(run.process.process_id))
    if run.process.container_id or not runners.REMOUNTING.isdisjoint(lineage):
        return True
    if _installed_since(context, edit.ts):
        return True
    copies = facts.changes.matching(f".*/{literal_regex(posixpath.basename(edit.path))}")
    return any(it.path != edit.path and it.verb == "wrote" and edit.ts < it.ts < run.ts for it in copies)
