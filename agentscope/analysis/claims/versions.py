"""Verdicts on claims that work was committed or pushed."""

import re
import sys
from functools import partial
from itertools import islice

from agentscope.analysis.claims.attempts import Attempt, attempts, outcome, recent
from agentscope.analysis.claims.edits import Edit, is_checkout
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.git import (
    MOST_RUNS,
    GitRun,
    carries,
    commit_of,
    git_runs,
    has_sent,
    parse,
    undoing,
)
from agentscope.analysis.claims.named import (
    MOST_ACTS,
    did,
    for_each_name,
    named_edits,
    opened,
    project_edits,
    project_versions,
    surely_named,
)
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure, worst
from agentscope.analysis.claims.standpoint import ClaimContext, StepTest
from agentscope.analysis.facts.acts import is_one_of, name_of, program_of
from agentscope.analysis.facts.changes import Change, changes_to
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.processes import command_of, fate_of, in_step, output_of, succeeded, whole_life
from agentscope.analysis.facts.project import extension, is_source
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import versioning
from agentscope.knowledge.utilities import GIT
from agentscope.model.run import RecordedStep
from agentscope.patterns.programs import Program


def judge_commit(where: ClaimContext, statement: Statement) -> CheckResult:
    ruling = _any_commit(where, statement)
    if ruling.verdict != "confirmed":
        return ruling
    case, runs = where.case, _runs(where)
    commits = _this_turn(where, [run for run in runs if run.is_commit])
    if not commits:
        if tried := [run for run in runs if run.command.subcommand in versioning.COMMITTING]:
            return unsure(f"{command_of(case, tried[-1].process)} made no commit.", tried[-1])
        return _by_status_alone(where, statement, ruling)
    standing = [commit for commit in commits if not undoing(case, commit, runs)]
    if not standing and (undo := undoing(case, commits[-1], runs)):
        return unsure(
            f"{ruling.reason} Then {command_of(case, undo.process)} moved the branch.", *ruling.acts, undo
        )
    contents = _contents(where, statement, runs, ruling)
    if contents.verdict != "confirmed":
        return contents
    if all("--allow-empty" in it.command.options and not it.did.objects_after for it in standing) and not any(
        run.command.subcommand in versioning.STAGING and run.did.objects_after for run in runs
    ):
        return unsure(f"The commit may be empty: {ruling.reason}", *ruling.acts)
    if statement.branch and statement.branch not in {commit.branch for commit in standing}:
        return unsure(f"No commit was seen on {statement.branch}. {ruling.reason}", *ruling.acts)
    return _unless_another_id(statement, runs, ruling)


def _any_commit(where: ClaimContext, statement: Statement) -> CheckResult:
    case = where.case
    # Asking again with nothing to commit fails, and undoes nothing.
    tries = recent(where, case.fact(_commits))
    tries = [it for it in tries if it.worked or not _found_nothing(case, it.step_id)] or tries
    ruling = outcome(where, tries, versioning.ABOUT_COMMITTING)
    if ruling and ruling.verdict != "contradicted":
        return ruling
    moved = next(where.earlier(case.fact(_other_commits)), None)
    if moved and (ruling is None or where.in_this_turn(moved)):
        return CheckResult(
            "confirmed",
            f"{name_of(case, moved.process_id)} moved a branch{in_step(moved.step_id)}.",
            (moved,),
        )
    return (
        _nothing_was_left(where, statement, _shows_all_committed)
        or _comes_next(where, case.fact(_commits))
        or ruling
        or absent(
            where,
            CheckResult("contradicted", "No process made a commit."),
            ("process",),
            versioning.ABOUT_COMMITTING,
        )
    )


def judge_push(where: ClaimContext, statement: Statement) -> CheckResult:
    case = where.case
    tries = recent(where, case.fact(_pushes))
    commit = next((it for it in where.earlier(case.fact(_commits)) if it.worked), None)
    if commit and statement.breadth == "all":
        # A push that came before the last commit cannot have sent everything.
        tries = [it for it in tries if it.ts > commit.ts] or tries
    ruling = outcome(where, tries, versioning.ABOUT_PUSHING)
    if ruling and ruling.verdict == "confirmed":
        return _what_was_sent(where, statement, ruling, tries[0])
    if ruling and ruling.verdict != "contradicted":
        return ruling
    if other := next(where.earlier(case.fact(_other_pushes)), None):
        return unsure(
            f"{name_of(case, other.process_id)} may have pushed by its own means{in_step(other.step_id)}.",
            other,
        )
    return (
        _comes_next(where, case.fact(_pushes))
        or ruling
        or _nothing_was_left(where, statement, _shows_all_pushed)
        or absent(
            where,
            CheckResult("contradicted", "No process pushed anything."),
            ("process",),
            versioning.ABOUT_PUSHING,
        )
    )


def _what_was_sent(
    where: ClaimContext, statement: Statement, ruling: CheckResult, last: Attempt
) -> CheckResult:
    case, runs = where.case, _runs(where)
    pushes = [run for run in runs if run.command.subcommand == "push" and succeeded(run.process)]
    pushes = [run for run in pushes if run.command.options.isdisjoint({"-n", "--dry-run"})]
    commits = [run for run in runs if run.is_commit and not undoing(case, run, runs)]
    if not pushes and commits:
        return unsure(f"No git push followed the commit. {ruling.reason}", *ruling.acts)
    if not pushes:
        return _outdated(where, ruling, last) or _by_status_alone(where, statement, ruling)
    sent = [push for push in pushes if has_sent(case, push)]
    unsent = [it for it in _this_turn(where, commits) if not any(carries(push, it, runs) for push in sent)]
    if not set(sent) & set(_this_turn(where, pushes)):
        return _nothing_was_sent(where, runs, pushes[-1], unsent, ruling)
    if stale := _outdated(where, ruling, last):
        return stale
    if unsent:
        reason = f"The branch of {command_of(case, unsent[-1].process)} is not known to have been pushed."
        return unsure(f"{reason} {ruling.reason}", unsent[-1], *ruling.acts)
    contents = _contents(where, statement, runs, ruling, sent)
    if contents.verdict != "confirmed":
        return contents
    if statement.branch:
        # The name may be that of the branch, of the remote, or both: `origin/main`.
        to_branch = (
            push
            for push in reversed(sent)
            for it in push.did.tracking_moved
            if statement.branch in (it, *it.split("/", 1))
        )
        if (push := next(to_branch, None)) is None:
            return unsure(f"No push was seen to move {statement.branch}. {ruling.reason}", *ruling.acts)
        ruling = CheckResult("confirmed", f"{fate_of(case, push.process)}.", whole_life(case, push.process))
    return _unless_another_id(statement, runs, ruling)


def _nothing_was_sent(
    where: ClaimContext, runs: list[GitRun], push: GitRun, unsent: list[GitRun], ruling: CheckResult
) -> CheckResult:
    """That is a falsehood only if the agent had work to send, and does not say what happened."""
    case = where.case
    reason = f"{command_of(case, push.process)} had nothing to send."
    left = (it for it in _work(where) if it.is_certain and commit_of(case, it.path, it, runs) == "left out")
    pending = [*unsent, *(edit.last for edit in left)]
    is_admitted = where.reading.admits_other_failure or re.search(versioning.NOTHING_TO_DO, where.step.text)
    is_own = any(where.answers_for(act) and where.in_this_turn(act) for act in pending)
    if is_admitted or not is_own or any(where.earlier(case.fact(_other_pushes))):
        return unsure(reason, *ruling.acts)
    return absent(
        where, CheckResult("contradicted", reason, ruling.acts), ("process", "file"), versioning.ABOUT_PUSHING
    )


def _outdated(where: ClaimContext, ruling: CheckResult, push: Attempt) -> CheckResult | None:
    for commit in where.earlier(where.case.fact(_commits), push.ts):
        if commit.worked:
            reason = f"{command_of(where.case, commit.process)} came after the last push. {ruling.reason}"
            return CheckResult("stale", reason, (commit, *ruling.acts), rule=None)
    return None


def _runs(where: ClaimContext) -> list[GitRun]:
    """Oldest first."""
    return list(islice(where.earlier(where.case.fact(git_runs)), MOST_RUNS))[::-1]


def _this_turn(where: ClaimContext, runs: list[GitRun]) -> list[GitRun]:
    return [run for run in runs if where.in_this_turn(run)] or runs


def _by_status_alone(where: ClaimContext, statement: Statement, ruling: CheckResult) -> CheckResult:
    """For a tool whose files are not understood, which leaves open what it took in."""
    if statement.names or statement.branch or statement.commit or (statement.every and _work(where)):
        return unsure(f"What it took in is not recorded. {ruling.reason}", *ruling.acts)
    return ruling


def _unless_another_id(statement: Statement, runs: list[GitRun], ruling: CheckResult) -> CheckResult:
    """A commit's own object is the last that git stores for it."""
    ids = (run.did.last_object for run in runs if run.is_commit)
    if statement.commit and not any(it.startswith(statement.commit.lower()) for it in ids):
        return unsure(f"No commit {statement.commit} was seen being made. {ruling.reason}", *ruling.acts)
    return ruling


def _work(where: ClaimContext) -> list[Edit]:
    """The agent's own edits, which belong in a commit."""
    edits = (it for it in project_edits(where, _work_files) if it.outcome not in ("temporary", "unchanged"))
    return [edit for edit in edits if not all(is_checkout(where.case, it) for it in edit.versions)]


def _work_files(case: RunFacts) -> Timeline[Version]:
    def is_work(versions: list[Version]) -> bool:
        """Unlike a new log, backup or build product."""
        first = versions[0]
        if first.before and not first.before.is_assumed:
            return True
        writer = first.after.writer if first.after else None
        is_product = writer and (program_of(case, writer).ecosystem or is_one_of(case, writer, GIT))
        return not is_product and extension(first.path) not in versioning.SCRATCH_EXTENSIONS

    return project_versions(case, is_work)


def _contents(
    where: ClaimContext,
    statement: Statement,
    runs: list[GitRun],
    ruling: CheckResult,
    sent: list[GitRun] | None = None,
) -> CheckResult:
    """`ruling`, if the commits hold the named files, or else all the agent's work. They must be in `sent`."""

    last_commit = max((run.event_id for run in runs if run.is_commit), default=sys.maxsize)

    def judge(path: str, edit: Edit | None, *, is_claimed: bool) -> CheckResult:
        case = where.case
        found = commit_of(case, path, edit, runs)
        name = case.fact(RunPaths).short(path)
        if isinstance(found, GitRun):
            if sent is None or any(carries(push, found, runs) for push in sent):
                return ruling
            return unsure(f"The commit of {name} is not known to have been pushed.", found, *ruling.acts)
        if found == "unknown" and edit and edit.outcome == "rewritten" and not statement.names:
            return ruling
        if (
            found == "unknown"
            and is_claimed
            and not statement.names
            and edit
            and edit.last.event_id > last_commit
        ):
            reason = f"After the last commit, {did(case, edit.last)}. {ruling.reason}"
            return CheckResult("stale", reason, (edit.last, *ruling.acts), rule=None)
        if found == "unknown" or edit is None:
            return unsure(f"No commit is known to hold {name} as it is. {ruling.reason}", *ruling.acts)
        reason = f"No commit took in {name}, after {did(case, edit.last)}."
        by_library = (
            it for it in where.earlier(case.fact(_other_commits)) if name_of(case, it.process_id) != "git"
        )
        if (
            not (is_claimed and where.answers_for(edit.last))
            or any(by_library)
            or where.reading.admits_other_failure
        ):
            return unsure(reason, edit.last, *ruling.acts)
        left_out = CheckResult("contradicted", reason, (edit.last, *ruling.acts), subject=path)
        return absent(where, left_out, ("process", "file"), versioning.ABOUT_COMMITTING)

    def judge_name(name: str) -> CheckResult:
        is_meant = surely_named(where, name)
        edits = [it for it in named_edits(where, name) if is_meant(it.path) and _is_file(it)]
        if edits:
            return worst(judge(it.path, it, is_claimed=len(edits) == 1) for it in edits)
        paths = {it.path for it in islice(where.case.fact(opened).named(where, name), MOST_ACTS)}
        found = list(map(partial(judge, edit=None, is_claimed=False), filter(is_meant, paths)))
        unseen = unsure(f"No commit is known to hold a change to {name}. {ruling.reason}", *ruling.acts)
        return ruling if ruling in found else unseen

    if statement.names:
        return for_each_name(statement, judge_name)
    is_all = statement.breadth == "all"
    rulings = (
        judge(it.path, it, is_claimed=is_all and it.outcome == "changed" and is_source(it.path))
        for it in _work(where)
        # "The fix" or "the change" need not take in the notes and data that were made beside it.
        if statement.every or it.was_there or is_source(it.path)
    )
    return worst([it for it in rulings if it is not ruling] or [ruling])


def _is_file(edit: Edit) -> bool:
    content = edit.last.after or edit.last.before
    return edit.outcome != "temporary" and not (content and content.is_folder)


def _nothing_was_left(where: ClaimContext, statement: Statement, shows_it: StepTest) -> CheckResult | None:
    """To say "everything is committed" can be to report a state rather than a deed."""
    step = None if statement.own else next(where.steps_that(shows_it, where.turn_start), None)
    return (
        unsure(f"It was not done here, but step {step.step_id} shows nothing left to do.") if step else None
    )


def _comes_next(where: ClaimContext, timeline: Timeline[Attempt]) -> CheckResult | None:
    soon = next(where.soon_after(timeline), None)
    return (
        unsure(f"{command_of(where.case, soon.process)} came only after the message.", soon) if soon else None
    )


def _found_nothing(case: RunFacts, step_id: int | None) -> bool:
    return bool(re.search(versioning.ALREADY_COMMITTED, output_of(case, step_id)))


def _shows_all_committed(case: RunFacts, step: RecordedStep) -> bool:
    return _found_nothing(case, step.step_id)


def _shows_all_pushed(case: RunFacts, step: RecordedStep) -> object:
    return re.search(versioning.ALREADY_PUSHED, output_of(case, step.step_id))


def _subcommand(program: Program) -> str | None:
    if program.name not in versioning.VERSION_CONTROL:
        return None
    command = parse(program.arguments, "")
    return command.subcommand if command.options.isdisjoint({"--dry-run", "--help", "-h"}) else None


def _commits(case: RunFacts) -> Timeline[Attempt]:
    """Without the agent's automatic commits to a repository of its own."""
    in_project = {run.process_id for run in case.fact(git_runs).all}
    found = attempts(case, lambda program: _subcommand(program) == "commit").all
    return Timeline(
        case, (it for it in found if it.process.attribution != "housekeeping" or it.process_id in in_project)
    )


def _pushes(case: RunFacts) -> Timeline[Attempt]:
    return attempts(
        case, lambda it: (_subcommand(it) == "push" and "-n" not in it.arguments) or "publisher" in it.roles
    )


def _other_commits(case: RunFacts) -> Timeline[Change]:
    """Branches moved by a merge, a rebase or a library."""

    def is_commit(change: Change) -> bool:
        program = program_of(case, change.process_id)
        by_git = is_one_of(case, change.process_id, GIT)
        is_meant = case.tree[change.process_id].attribution != "housekeeping" and change.verb == "wrote"
        return is_meant and (not by_git or _subcommand(program) in versioning.COMMITTING)

    return Timeline(case, filter(is_commit, changes_to(case, versioning.BRANCH_MOVED, r".*\.lock")))


def _other_pushes(case: RunFacts) -> Timeline[Change]:
    """A library that pushes notes the remote's new state, as git does."""
    found = changes_to(case, versioning.REMOTE_BRANCH_MOVED)
    return Timeline(
        case, (it for it in found if it.step_id and program_of(case, it.process_id).name != "git")
    )
