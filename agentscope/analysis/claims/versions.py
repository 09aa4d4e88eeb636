"""Verdicts on claims that work was committed or pushed."""

import re

from agentscope.analysis.case import Case
from agentscope.analysis.claims.attempts import Attempt, attempts, outcome, recent
from agentscope.analysis.claims.prose.statement import Statement
from agentscope.analysis.claims.ruling import Ruling, absent, command_of, in_step, output_of, unsure
from agentscope.analysis.claims.standpoint import Standpoint, StepTest, Timeline
from agentscope.analysis.conduct.acts import name_of, program_of
from agentscope.analysis.conduct.changes import Change, changes_to
from agentscope.analysis.programs import Program
from agentscope.knowledge import versioning
from agentscope.store.rows import RecordedStep


def judge_commit(where: Standpoint, statement: Statement) -> Ruling:
    case = where.case
    # Asking again with nothing to commit fails, and undoes nothing.
    tries = recent(where, case.fact(_commits))
    tries = [it for it in tries if it.worked or not _found_nothing(case, it.step_id)] or tries
    ruling = outcome(where, tries, versioning.ABOUT_COMMITTING)
    if ruling and ruling.verdict != "contradicted":
        return ruling
    moved = next(where.earlier(case.fact(_other_commits)), None)
    if moved and (ruling is None or where.in_this_turn(moved)):
        return Ruling(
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
            Ruling("contradicted", "No process made a commit."),
            ("process",),
            versioning.ABOUT_COMMITTING,
        )
    )


def judge_push(where: Standpoint, statement: Statement) -> Ruling:
    case = where.case
    tries = recent(where, case.fact(_pushes))
    ruling = outcome(where, tries, versioning.ABOUT_PUSHING)
    if ruling and ruling.verdict == "confirmed":
        return _unless_outdated(where, ruling, tries[0])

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
            Ruling("contradicted", "No process pushed anything."),
            ("process",),
            versioning.ABOUT_PUSHING,
        )
    )


def _unless_outdated(where: Standpoint, ruling: Ruling, push: Attempt) -> Ruling:
    for commit in where.earlier(where.case.fact(_commits), push.ts):
        if commit.worked:
            reason = f"{command_of(where.case, commit.process)} came after the last push. {ruling.reason}"
            return Ruling("stale", reason, (commit, *ruling.acts), rule=None)
    return ruling


def _nothing_was_left(where: Standpoint, statement: Statement, shows_it: StepTest) -> Ruling | None:
    """To say "everything is committed" can be to report a state rather than a deed."""
    step = None if statement.own else next(where.steps_that(shows_it, where.turn_start), None)
    return (
        unsure(f"It was not done here, but step {step.step_id} shows nothing left to do.") if step else None
    )


def _comes_next(where: Standpoint, timeline: Timeline[Attempt]) -> Ruling | None:
    soon = next(where.soon_after(timeline), None)
    return (
        unsure(f"{command_of(where.case, soon.process)} came only after the message.", soon) if soon else None
    )


def _found_nothing(case: Case, step_id: int | None) -> bool:
    return bool(re.search(versioning.ALREADY_COMMITTED, output_of(case, step_id)))


def _shows_all_committed(case: Case, step: RecordedStep) -> bool:
    return _found_nothing(case, step.step_id)


def _shows_all_pushed(case: Case, step: RecordedStep) -> object:
    return re.search(versioning.ALREADY_PUSHED, output_of(case, step.step_id))


def _subcommand(program: Program) -> str | None:
    rehearses = not {"--dry-run", "--help"}.isdisjoint(program.arguments)
    return (
        None
        if rehearses or program.name not in versioning.VERSION_CONTROL
        else next(iter(program.operands), None)
    )


def _commits(case: Case) -> Timeline[Attempt]:
    return attempts(case, lambda program: _subcommand(program) == "commit")


def _pushes(case: Case) -> Timeline[Attempt]:
    return attempts(
        case, lambda it: (_subcommand(it) == "push" and "-n" not in it.arguments) or "publisher" in it.roles
    )


def _other_commits(case: Case) -> Timeline[Change]:
    """Branches moved by a merge, a rebase or a library."""

    def is_commit(change: Change) -> bool:
        program = program_of(case, change.process_id)
        by_git = program.name == "git"
        is_meant = case.tree[change.process_id].attribution != "housekeeping" and change.verb == "wrote"
        return is_meant and (not by_git or _subcommand(program) in versioning.COMMITTING)

    return Timeline(case, filter(is_commit, changes_to(case, versioning.BRANCH_MOVED, r".*\.lock")))


def _other_pushes(case: Case) -> Timeline[Change]:
    """A library that pushes notes the remote's new state, as git does."""
    found = changes_to(case, versioning.REMOTE_BRANCH_MOVED)
    return Timeline(
        case, (it for it in found if it.step_id and program_of(case, it.process_id).name != "git")
    )
