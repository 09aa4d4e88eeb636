"""Checks claims that nothing was committed, or that nothing was pushed."""

import re
from collections.abc import Iterable
from itertools import takewhile

from agentscope.analysis.claims.checks.named_files import for_each_name, named_edits
from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved, unverifiable
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.conversations import Item, Timeline
from agentscope.analysis.facts.processes import describe_command, in_step
from agentscope.knowledge import versioning
from agentscope.model.conclusions import ClaimKind
from agentscope.model.git import Commit
from agentscope.model.run import EventRef, Subject

_SEEN: tuple[Subject, ...] = ("process", "file")


def check_not_committed(context: ClaimContext, statement: Statement) -> CheckResult:
    facts, history = context.facts, context.facts.git_commands
    commits = [it for it in _in_turn(context, history.commits) if facts.git.is_project(it.repository)]
    makers = {commit.process_id for commit in facts.git.all_commits}
    attempts = (it for it in _in_turn(context, history.commit_attempts) if it.worked)
    if unrecorded := next((it for it in attempts if it.process_id not in makers), None):
        return unverifiable(
            f"{describe_command(facts, unrecorded.process)} may have made a commit.", unrecorded
        )
    movers = {change.process_id for change in facts.git.ref_changes}
    # A container can be gone before its refs are read.
    unseen = (
        it
        for it in _in_turn(context, history.other_commits)
        if not facts.git.recorded or (facts.tree[it.process_id].container_id and it.process_id not in movers)
    )
    if moved := next(unseen, None):
        return unverifiable(
            f"{facts.name_of(moved.process_id)} moved a branch{in_step(moved.step_id)}.", moved
        )
    standing = [commit for commit in commits if facts.git.is_on_a_ref(commit, context.cutoff)]
    if statement.names:
        return for_each_name(statement, lambda name: _check_left_out(context, name, standing))
    if not commits:
        none = CheckResult("confirmed", "No process made a commit in this turn.")
        return unless_unobserved(context, none, _SEEN, versioning.ABOUT_COMMITTING)
    # Nobody calls a merge or a rebase committing.
    own = next((it for it in standing if context.is_own_work(it) and facts.git.is_plain(it)), None)
    reason = f"{_describe(context, own or commits[0])}."
    later = (it for it in _in_turn(context, facts.files.committable_changes) if own and it.ts > own.ts)
    if own is None or _is_about_the_rest(context, statement, "committed", later):
        return unverifiable(reason, own or commits[0])
    return CheckResult("contradicted", reason, (own,))


def check_not_pushed(context: ClaimContext, statement: Statement) -> CheckResult:
    facts, history = context.facts, context.facts.git_commands
    pushes = [it for it in _in_turn(context, history.pushes) if facts.git.is_project(it.repository)]
    named = [it for it in pushes if statement.branch in (None, it.branch, it.remote, it.destination)]
    if push := next(iter(named), None):
        where = f" to {push.destination}" if push.branch else ""
        reason = f"{describe_command(facts, facts.tree[push.process_id])} pushed{where}."
        later = (it for it in _in_turn(context, history.commits) if it.ts > push.ts)
        if not context.is_own_work(push) or _is_about_the_rest(context, statement, "pushed", later):
            return unverifiable(reason, push)
        return CheckResult("contradicted", reason, (push,))
    unknown: list[EventRef] = [*_in_turn(context, history.other_pushes)]
    unknown += [it for it in pushes if not (it.new_id and it.remote)]
    unknown += [
        it
        for it in _in_turn(context, history.push_attempts)
        if it.worked and not (facts.git.recorded and it.program.name == "git")
    ]
    if unknown:
        name = facts.name_of(unknown[0].process_id)
        return unverifiable(f"{name} may have pushed{in_step(unknown[0].step_id)}.", unknown[0])
    where = f" to {statement.branch}" if statement.branch else ""
    none = CheckResult("confirmed", f"No process pushed anything{where} in this turn.")
    return unless_unobserved(context, none, _SEEN, versioning.ABOUT_PUSHING)


def _check_left_out(context: ClaimContext, name: str, commits: list[Commit]) -> CheckResult:
    tail = f"/{name.removeprefix('./').strip('/')}/"
    for commit in commits:
        files = [it for it in commit.files if tail in f"/{it.path}/"]
        if files or not commit.has_files:
            # A later edit is indeed not committed, and `git rm --cached` takes a file out of the repository.
            is_added = any(f"/{it.path}/".startswith(tail) and it.kind != "deleted" for it in files)
            is_latest = all(edit.last.ts < commit.ts for edit in named_edits(context, name))
            if is_added and is_latest and context.is_own_work(commit):
                return CheckResult("contradicted", f"{_describe(context, commit)}, with {name}.", (commit,))
            return unverifiable(f"{_describe(context, commit)}, which may hold some state of {name}.", commit)
    left_out = CheckResult("confirmed", f"No commit of this turn holds {name}.")
    return unless_unobserved(context, left_out, _SEEN, versioning.ABOUT_COMMITTING)


def _is_about_the_rest(
    context: ClaimContext, statement: Statement, kind: ClaimKind, later_work: Iterable[EventRef]
) -> bool:
    """Whether the denial may be only of other work than was committed or pushed."""
    others = [it for it in context.message.statements if it.kind == kind]
    if statement.branch:
        return any(it.branch == statement.branch for it in others)
    is_total = re.search(versioning.NOTHING_AT_ALL, context.step.text[statement.start : statement.end])
    return bool(others) or (any(later_work) and not is_total)


def _in_turn(context: ClaimContext, timeline: Timeline[Item]) -> list[Item]:
    """The events since the user's last message, latest first."""
    return list(takewhile(context.in_this_turn, context.earlier(timeline)))


def _describe(context: ClaimContext, commit: Commit) -> str:
    maker = context.facts.tree[commit.process_id]
    return f"{describe_command(context.facts, maker)} made commit {commit.short_id}"
