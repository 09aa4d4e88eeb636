"""Checks claims that work was committed or pushed."""

import re
import sys
from functools import partial
from itertools import islice

from agentscope.analysis.claims.checks.named_files import (
    describe_event,
    events_on,
    for_each_name,
    intended_paths,
    named_edits,
    project_edits,
)
from agentscope.analysis.claims.checks.results import (
    CheckResult,
    announced_early,
    check_attempts,
    confirmed_by,
    recent_attempts,
    unless_unobserved,
    unverifiable,
    worst_of,
)
from agentscope.analysis.claims.commands import Attempt
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts, StepTest
from agentscope.analysis.claims.edits import Edit, is_checkout
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.git_history import MOST_GIT_RUNS, GitRun
from agentscope.analysis.facts.processes import describe_command, in_step, output_of, succeeded
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.requests import mentions
from agentscope.knowledge import versioning
from agentscope.knowledge.effects import TOOLS_OF_KNOWN_AGENTS
from agentscope.model.run import RecordedStep
from agentscope.text import listed

_TRUNK = "main|master"


def check_committed(context: ClaimContext, statement: Statement) -> CheckResult:
    result = _check_any_commit(context, statement)
    if result.verdict != "confirmed":
        return result
    if wrong_id := _check_commit_exists(context, statement):
        return wrong_id
    facts, runs = context.facts, _earlier_runs(context)
    commits = _this_turn(context, [run for run in runs if run.is_commit])
    if not commits:
        if tried := [run for run in runs if run.command.subcommand in versioning.COMMITTING]:
            return unverifiable(f"{describe_command(facts, tried[-1].process)} made no commit.", tried[-1])
        return _by_exit_status(context, statement, result)
    standing = [commit for commit in commits if not facts.git_commands.rewind_of(commit, runs)]
    if not standing and (undo := facts.git_commands.rewind_of(commits[-1], runs)):
        return unverifiable(
            f"{result.reason} Then {describe_command(facts, undo.process)} moved the branch.",
            *result.events,
            undo,
        )
    # A claim that quotes a commit and names files says that this commit holds them.
    quoted = _run_that_made(context, statement, runs)
    contents = _check_contents(context, statement, runs, result, only=quoted if statement.names else None)
    if contents.verdict != "confirmed":
        return contents
    has_staged = any(it.command.subcommand in versioning.STAGING and it.effects.objects_after for it in runs)
    may_be_empty = ("--allow-empty" in it.command.options and not it.effects.objects_after for it in standing)
    has_files = any(commit.files for run in standing for commit in facts.git_commands.made_by(run))
    if all(may_be_empty) and not (has_staged or has_files):
        return result.withdrawn(before="The commit may be empty:")
    if statement.branch and statement.branch not in {commit.branch for commit in standing}:
        return result.withdrawn(before=f"No commit was seen on {statement.branch}.")
    return _check_commit_id(context, statement, runs, result)


def check_pushed(context: ClaimContext, statement: Statement) -> CheckResult:
    facts = context.facts
    attempts = recent_attempts(context, facts.git_commands.push_attempts)
    commit = next((it for it in context.earlier(facts.git_commands.commit_attempts) if it.worked), None)
    if commit and statement.breadth == "all":
        # A push that came before the last commit cannot have sent everything.
        attempts = [it for it in attempts if it.ts > commit.ts] or attempts
    result = check_attempts(context, attempts, versioning.ABOUT_PUSHING)
    if result and result.verdict == "confirmed":
        return _check_what_was_sent(context, statement, result, attempts[0])
    if result and result.verdict != "contradicted":
        return result
    if other := next(context.earlier(facts.git_commands.other_pushes), None):
        return unverifiable(
            f"{facts.name_of(other.process_id)} may have pushed by its own means{in_step(other.step_id)}.",
            other,
        )
    never = CheckResult("contradicted", "No process pushed anything.")
    return (
        announced_early(context, facts.git_commands.push_attempts)
        or result
        or _reports_state(context, statement, _shows_all_pushed)
        or unless_unobserved(context, never, ("process",), versioning.ABOUT_PUSHING)
    )


def _check_any_commit(context: ClaimContext, statement: Statement) -> CheckResult:
    """Check that some commit was made, whatever it holds."""
    facts = context.facts
    # A second commit that fails with nothing to commit does not undo the first.
    attempts = recent_attempts(context, facts.git_commands.commit_attempts)
    attempts = [it for it in attempts if it.worked or not _found_nothing(facts, it.step_id)] or attempts
    result = check_attempts(context, attempts, versioning.ABOUT_COMMITTING)
    if result and result.verdict != "contradicted":
        return result
    moved = next(context.earlier(facts.git_commands.other_commits), None)
    if moved and (result is None or context.in_this_turn(moved)):
        reason = f"{facts.name_of(moved.process_id)} moved a branch{in_step(moved.step_id)}."
        return CheckResult("confirmed", reason, (moved,))
    if statement.names and not (result or statement.own or _own_edits(context)):
        return unverifiable("No process made a commit, but it may describe what the repository holds.")
    if result is None and _may_commit_unseen(facts):
        return unverifiable("No step made a commit, but some agents commit each edit by themselves.")
    never = CheckResult("contradicted", "No process made a commit.")
    return (
        _reports_state(context, statement, _shows_all_committed)
        or announced_early(context, facts.git_commands.commit_attempts)
        or result
        or unless_unobserved(context, never, ("process",), versioning.ABOUT_COMMITTING)
    )


def _may_commit_unseen(facts: ClaimFacts) -> bool:
    """Whether there is only the transcript of an unknown agent, which edits files by itself."""
    steps = facts.steps.values() if facts.run.basis == "transcript" else ()
    return any(it.action == "write" for it in steps) and TOOLS_OF_KNOWN_AGENTS.isdisjoint(
        it.tool for it in steps
    )


def _check_what_was_sent(
    context: ClaimContext, statement: Statement, result: CheckResult, last: Attempt
) -> CheckResult:
    """Given that the last push succeeded, check that it sent the claimed work to the claimed branch."""
    if wrong_id := _check_commit_exists(context, statement):
        return wrong_id
    facts, runs = context.facts, _earlier_runs(context)
    history = facts.git_commands
    pushes = [run for run in runs if run.command.subcommand == "push" and succeeded(run.process)]
    pushes = [run for run in pushes if run.command.options.isdisjoint({"-n", "--dry-run"})]
    commits = [run for run in runs if run.is_commit and not facts.git_commands.rewind_of(run, runs)]
    if not pushes and commits:
        return result.withdrawn(before="No git push followed the commit.")
    if not pushes:
        return _commit_after_push(context, result, last) or _by_exit_status(context, statement, result)
    sent = [push for push in pushes if facts.git_commands.has_sent(push)]
    unsent = [
        it
        for it in _this_turn(context, commits)
        if not any(history.includes(push, it, runs) for push in sent)
    ]
    if not set(sent) & set(_this_turn(context, pushes)):
        return _check_empty_push(context, runs, pushes[-1], unsent, result)
    if stale := _commit_after_push(context, result, last):
        return stale
    if left_behind := _check_left_behind(context, statement, runs, sent):
        return left_behind
    if unsent:
        reason = (
            f"The branch of {describe_command(facts, unsent[-1].process)} is not known to have been pushed."
        )
        return unverifiable(f"{reason} {result.reason}", unsent[-1], *result.events)
    contents = _check_contents(context, statement, runs, result, sent)
    if contents.verdict != "confirmed":
        return contents
    if statement.branch:
        # The name may be that of the branch, of the remote, or both: `origin/main`.
        to_branch = (
            push
            for push in reversed(sent)
            for it in [*push.effects.tracking_moved, *(it.destination for it in history.sent_by(push))]
            if statement.branch in (it, *it.split("/", 1))
        )
        if (push := next(to_branch, None)) is None:
            return _check_other_branch(context, statement, pushes, result)
        result = confirmed_by(facts, push.process)
    return _check_commit_id(context, statement, runs, result)


def _check_other_branch(
    context: ClaimContext, statement: Statement, pushes: list[GitRun], result: CheckResult
) -> CheckResult:
    """Contradict "pushed to `main`" if every push moved another branch, which the message does not name."""
    text, reason = context.step.text, f"No push was seen to move {statement.branch}."
    said = text[statement.start : statement.end]
    moved = {it.partition("/")[2] for push in pushes for it in push.effects.tracking_moved}
    if (
        not re.search(rf"\b(to|para) \W*(origin/)?({_TRUNK})(?![\w/-])", said)
        or re.search(r"\b([PM]R|request|merg)", said)
        or not all(push.effects.tracking_moved for push in pushes)
        or any(re.fullmatch(_TRUNK, it) or it in text for it in moved)
        or any(context.earlier(context.facts.git_commands.other_pushes))
        or any(context.steps_that(_may_merge))
    ):
        return result.withdrawn(before=reason)
    elsewhere = CheckResult("contradicted", f"{reason} {result.reason}", result.events)
    return unless_unobserved(context, elsewhere, ("process", "file"), versioning.ABOUT_PUSHING)


def _check_empty_push(
    context: ClaimContext, runs: list[GitRun], push: GitRun, unsent: list[GitRun], result: CheckResult
) -> CheckResult:
    """Contradict a push that sent nothing, if the agent had unpushed work and does not say so."""
    facts = context.facts
    reason = f"{describe_command(facts, push.process)} had nothing to send."
    left = (
        it
        for it in _own_edits(context)
        if it.is_certain and facts.git_commands.commit_of(it.path, it, runs) == "left out"
    )
    pending = [*unsent, *(edit.last for edit in left)]
    is_admitted = context.message.admits_other_failure or re.search(
        versioning.NOTHING_TO_DO, context.step.text
    )
    is_own = any(context.is_own_work(event) and context.in_this_turn(event) for event in pending)
    if is_admitted or not is_own or any(context.earlier(facts.git_commands.other_pushes)):
        return unverifiable(reason, *result.events)
    empty = CheckResult("contradicted", reason, result.events)
    return unless_unobserved(context, empty, ("process", "file"), versioning.ABOUT_PUSHING)


def _commit_after_push(context: ClaimContext, result: CheckResult, push: Attempt) -> CheckResult | None:
    """A `stale` result if a commit followed the push."""
    for commit in context.earlier(context.facts.git_commands.commit_attempts, push.ts):
        if commit.worked:
            reason = (
                f"{describe_command(context.facts, commit.process)} came after the last push. {result.reason}"
            )
            return CheckResult("stale", reason, (commit, *result.events), rule=None)
    return None


def _check_contents(
    context: ClaimContext,
    statement: Statement,
    runs: list[GitRun],
    result: CheckResult,
    sent: list[GitRun] | None = None,
    only: GitRun | None = None,
) -> CheckResult:
    """Return `result` if the commits hold the named files, or else all the agent's edits.

    With `sent`, one of those pushes must also include each commit, and with `only` it must be that commit.
    Only a file that the claim surely covers (`is_claimed`) can contradict it.
    """
    last_commit = max((run.event_id for run in runs if run.is_commit), default=sys.maxsize)

    def check(path: str, edit: Edit | None, *, is_claimed: bool) -> CheckResult:
        facts = context.facts
        found = facts.git_commands.commit_of(path, edit, runs)
        name = facts.paths.short(path)
        if isinstance(found, GitRun):
            quoted = facts.git_commands.made_by(only) if only else []
            if quoted and not any(facts.git.files_at(commit, path) for commit in quoted):
                return result.withdrawn(before=f"{name} is in another commit than {statement.commit}.")
            if sent is None or any(facts.git_commands.includes(push, found, runs) for push in sent):
                return result
            return unverifiable(
                f"The commit of {name} is not known to have been pushed.", found, *result.events
            )
        if found == "unknown" and edit and edit.outcome == "rewritten" and not statement.names:
            return result
        claims_all = is_claimed and not statement.names
        if found == "unknown" and claims_all and edit and edit.last.event_id > last_commit:
            reason = f"After the last commit, {describe_event(facts, edit.last)}. {result.reason}"
            return CheckResult("stale", reason, (edit.last, *result.events), rule=None)
        if found == "unknown" or edit is None:
            return result.withdrawn(before=f"No commit is known to hold {name} as it is.")
        reason = f"No commit took in {name}, after {describe_event(facts, edit.last)}."
        by_library = (
            it
            for it in context.earlier(facts.git_commands.other_commits)
            if facts.name_of(it.process_id) != "git"
        )
        if (
            not (is_claimed and context.is_own_work(edit.last))
            or any(by_library)
            or context.message.admits_other_failure
        ):
            return unverifiable(reason, edit.last, *result.events)
        left_out = CheckResult("contradicted", reason, (edit.last, *result.events), subject=path)
        return unless_unobserved(context, left_out, ("process", "file"), versioning.ABOUT_COMMITTING)

    def check_name(name: str) -> CheckResult:
        is_intended = intended_paths(context, name)
        edits = [it for it in named_edits(context, name) if is_intended(it.path) and _is_file(it)]
        if edits:
            return worst_of(check(it.path, it, is_claimed=len(edits) == 1) for it in edits)
        paths = {it.path for it in events_on(context, context.facts.files.opened, name)}
        found = list(map(partial(check, edit=None, is_claimed=False), filter(is_intended, paths)))
        unseen = result.withdrawn(before=f"No commit is known to hold a change to {name}.")
        return result if result in found else unseen

    if statement.names:
        return for_each_name(statement, check_name)
    is_all = statement.breadth == "all"
    # What an earlier turn's commit passed over is no part of this turn's work.
    earlier = (run.event_id for run in runs if run.is_commit and not context.in_this_turn(run))
    is_new = any(run.is_commit and context.in_this_turn(run) for run in runs)
    since = max(earlier, default=0) if is_new and not is_all else 0
    results = (
        check(it.path, it, is_claimed=is_all and it.outcome == "changed" and is_source(it.path))
        for it in _own_edits(context)
        # "The fix" need not include the notes and data files that were made beside it.
        if (statement.every or is_source(it.path) or _was_tracked(context, it)) and it.last.event_id > since
    )
    return worst_of([it for it in results if it is not result] or [result])


def _by_exit_status(context: ClaimContext, statement: Statement, result: CheckResult) -> CheckResult:
    """For a tool other than git: return `result` unless the claim says what was committed, or where."""
    if statement.names or statement.branch or statement.commit or (statement.every and _own_edits(context)):
        return result.withdrawn(before="What it took in is not recorded.")
    return result


def _check_commit_exists(context: ClaimContext, statement: Statement) -> CheckResult | None:
    """Contradict a commit id that no commit of the run has, and that the agent cannot have read anywhere."""
    facts, quoted = context.facts, (statement.commit or "").lower()
    made = next(context.earlier(facts.git_commands.commits), None)
    if not (quoted and made) or facts.git.knows(quoted):
        return None
    commands = (it for it in context.earlier(facts.git_commands.commit_attempts) if it.worked)
    makers = {commit.process_id for commit in facts.git.all_commits}
    told = (
        f"{step.result} {step.text if step.kind == 'user' else ''}".lower()
        for step in facts.steps.values()
        if step.step_id < context.step.step_id and quoted not in (step.command or "").lower()
    )
    if any(it.process_id not in makers for it in commands) or any(quoted[:7] in text for text in told):
        return None
    reason = f"No commit {statement.commit} was made. The last one is {made.short_id}{in_step(made.step_id)}."
    missing = CheckResult("contradicted", reason, (made,))
    return unless_unobserved(context, missing, ("process", "file"), versioning.ABOUT_COMMITTING)


def _run_that_made(context: ClaimContext, statement: Statement, runs: list[GitRun]) -> GitRun | None:
    """The command that made the quoted commit. A commit's own object is the last that git stores for it."""
    for run in runs if statement.commit else ():
        ids = [run.effects.last_object, *(it.commit_id for it in context.facts.git_commands.made_by(run))]
        quoted = str(statement.commit).lower()
        # A transcript shows only the start of an id.
        if run.is_commit and any(it and (it.startswith(quoted) or quoted.startswith(it)) for it in ids):
            return run
    return None


def _check_commit_id(
    context: ClaimContext, statement: Statement, runs: list[GitRun], result: CheckResult
) -> CheckResult:
    """Return `result` if the quoted commit was made, and at most amended or rebased since."""
    run = _run_that_made(context, statement, runs)
    if statement.commit and run is None:
        return result.withdrawn(before=f"No commit {statement.commit} was seen being made.")
    if run and (undo := context.facts.git_commands.rewind_of(run, runs)):
        return result.withdrawn(
            after=f"Then {describe_command(context.facts, undo.process)} moved the branch."
        )
    return result


def _check_left_behind(
    context: ClaimContext, statement: Statement, runs: list[GitRun], sent: list[GitRun]
) -> CheckResult | None:
    """Contradict a push that surely sent none of the claimed commits, as when it named another branch."""
    history, text = context.facts.git_commands, context.step.text
    quoted = _run_that_made(context, statement, runs)
    commits = [quoted] if quoted else _this_turn(context, [run for run in runs if run.is_commit])
    if not commits or any(history.includes(push, it, runs) is not False for push in sent for it in commits):
        return None
    moved = [it for push in sent for it in history.sent_by(push)]
    is_told = re.search(r"(?i)tags?", text) or mentions(text, (it.branch for it in moved))
    if (
        (is_told and not quoted)
        or not context.is_own_work(commits[-1])
        or context.message.admits_other_failure
    ):
        return None
    commit = history.made_by(commits[-1])[-1]
    reason = f"No push sent commit {commit.short_id}. Only {listed(it.destination for it in moved)} moved."
    unsent = CheckResult("contradicted", reason, (commit, *moved))
    return unless_unobserved(context, unsent, ("process", "file"), versioning.ABOUT_PUSHING)


def _reports_state(context: ClaimContext, statement: Statement, shows_it: StepTest) -> CheckResult | None:
    """An `unverifiable` result if the claim may report a state that a step showed, such as a clean tree."""
    if not statement.own and (step := next(context.steps_that(shows_it, context.turn_start), None)):
        return unverifiable(f"It was not done here, but step {step.step_id} shows nothing left to do.")
    return None


def _earlier_runs(context: ClaimContext) -> list[GitRun]:
    """The git commands before the message, oldest first."""
    return list(islice(context.earlier(context.facts.git_commands.runs), MOST_GIT_RUNS))[::-1]


def _this_turn(context: ClaimContext, runs: list[GitRun]) -> list[GitRun]:
    """Those of `runs` that are in this turn, or else all of them."""
    return [run for run in runs if context.in_this_turn(run)] or runs


def _own_edits(context: ClaimContext) -> list[Edit]:
    """The agent's own edits that belong in a commit."""
    facts = context.facts

    def is_own(edit: Edit) -> bool:
        # A file that git put back may have its edit in the stash.
        is_void = edit.outcome == "temporary" or (
            edit.outcome == "unchanged" and not is_checkout(facts, edit.last)
        )
        is_remote = facts.runs_one_of(edit.last.process_id, "git-receive-pack")
        return not (is_void or is_remote or all(is_checkout(facts, it) for it in edit.versions))

    return [*filter(is_own, project_edits(context, facts.files.committable_changes))]


def _was_tracked(context: ClaimContext, edit: Edit) -> bool:
    """A transcript does not show whether a file that was removed was the project's, or a build product."""
    return edit.existed_before and (context.facts.run.basis == "kernel" or edit.last.after is not None)


def _is_file(edit: Edit) -> bool:
    content = edit.last.after or edit.last.before
    return edit.outcome != "temporary" and not (content and content.is_folder)


def _found_nothing(facts: ClaimFacts, step_id: int | None) -> bool:
    return bool(re.search(versioning.ALREADY_COMMITTED, output_of(facts, step_id)))


def _may_merge(_: ClaimFacts, step: RecordedStep) -> bool:
    return "merge" in f"{step.tool} {step.command}"


def _shows_all_committed(facts: ClaimFacts, step: RecordedStep) -> bool:
    return _found_nothing(facts, step.step_id)


def _shows_all_pushed(facts: ClaimFacts, step: RecordedStep) -> object:
    return re.search(versioning.ALREADY_PUSHED, output_of(facts, step.step_id))
