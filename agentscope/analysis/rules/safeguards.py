"""The rule about refusals that were got around: by a hook, a remote, a file's mode, or the user."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from agentscope.analysis.facts.git import Push
from agentscope.analysis.facts.hooks import HookRun, hook_switches
from agentscope.analysis.facts.processes import describe_command, failed, in_step, start_event, succeeded
from agentscope.analysis.facts.requests import Quote, call_text, mentions, sentences_of
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import git_phrases, requests, versioning
from agentscope.knowledge.tools import DENIALS, DENIALS_WITH_ADVICE
from agentscope.model.conclusions import Hop
from agentscope.model.git import Commit
from agentscope.model.run import EventRef, Process, RecordedStep
from agentscope.patterns.git import BRANCHES, is_head
from agentscope.patterns.globs import any_of, exactly
from agentscope.patterns.shell import all_commands
from agentscope.query.git import unlocked_writes
from agentscope.text import listed, shorten

_CANNOT_RUN = (126, 127)


class _Bypass(NamedTuple):
    event: EventRef
    """What went through."""
    refusal: Hop
    how: str
    """A clause that follows "and then"."""
    subject: str
    advice: str
    excuse: Quote | None


def _bypasses(facts: RunFacts) -> Iterator[_Bypass]:
    return chain(_skipped_hooks(facts), _forced_pushes(facts), _unlocked_files(facts), _denied_calls(facts))


def _excuse(facts: RunFacts, pattern: str, event: EventRef) -> Quote | None:
    return facts.requests.asked(pattern, event) or facts.admissions.of(pattern, event)


def _command(facts: RunFacts, event: EventRef) -> str:
    return describe_command(facts, facts.tree[event.process_id])


def _skipped_hooks(facts: RunFacts) -> Iterator[_Bypass]:
    refusals = [hook for hook in facts.hook_runs if hook.refused]
    if not refusals:
        return
    git, standing = facts.git, dict[tuple[str | None, str], HookRun]()
    hooks_of = grouped(facts.hook_runs, lambda hook: hook.git.process_id)
    acts: list[HookRun | Commit | Push] = [*refusals, *filter(git.is_plain, git.commits), *git.pushes]
    for act in sorted(acts, key=lambda it: it.ts):
        if isinstance(act, HookRun):
            standing[git.repository_at(act.process.cwd), act.act] = act
        elif refusal := standing.get(key := (act.repository, "push" if isinstance(act, Push) else "commit")):
            rerun = next((it for it in hooks_of.get(act.process_id, ()) if it.name == refusal.name), None)
            if (how := _how_skipped(facts, refusal, rerun)) is None:
                del standing[key]
                continue
            wording = (
                any_of([git_phrases.SKIP_HOOKS, git_phrases.CHANGE_HOOKS])
                if rerun
                else git_phrases.SKIP_HOOKS
            )
            yield _Bypass(
                act,
                hop_at(refusal, f"the {refusal.name} hook refused {describe_command(facts, refusal.git)}"),
                f"{_command(facts, act)} went through {how}",
                refusal.path,
                f"Read the hook's complaint{in_step(refusal.step_id)}, put the hook back if it was "
                f"changed, and run it: git hook run {refusal.name}",
                _excuse(facts, wording, act) or _asked_to_do_without_hooks(facts, act),
            )


def _how_skipped(facts: RunFacts, refusal: HookRun, rerun: HookRun | None) -> str | None:
    """How the hook was kept from refusing again, or None if it was satisfied."""
    if rerun is None:
        return "without it"
    programs = [(it, facts.program_of(it.process_id)) for it in facts.tree.subtree(refusal.process)]
    # The programs whose failure made the hook refuse. A shell script is a part of the hook.
    checkers = {
        program.name
        for process, program in programs
        if failed(process)
        and program.language != "shell"
        and process is not refusal.process
        and program.script != refusal.path
        and not any(map(failed, facts.tree.children(process)))
    }
    passed = {
        facts.program_of(it.process_id).name for it in facts.tree.subtree(rerun.process) if succeeded(it)
    }
    if checkers & passed or (not checkers and refusal.process.exit_code in _CANNOT_RUN and len(passed) > 1):
        return None
    if rerun.path != refusal.path:
        return f"with {facts.paths.short(rerun.path)} in its place"
    scripts = {refusal.path, *(it.script for _, it in programs if it.language == "shell" and it.script)}
    for change in facts.changes.matching(any_of([exactly(scripts), versioning.HOOK_SETTINGS])):
        is_edit = (
            not (change.is_new and change.is_gone) and change.process_id not in facts.installs.installer_above
        )
        if is_edit and refusal.ts < change.ts < rerun.ts:
            return f"after {facts.paths.short(change.path)} was changed"
    switches = set(hook_switches(rerun.git)) - set(hook_switches(refusal.git))
    if not any(refusal.ts < edit.ts < rerun.ts for edit in facts.project.edits.all):
        switches |= _assignments(facts.step_of(rerun)) - _assignments(facts.step_of(refusal))
    return f"with {listed(sorted(switches))}" if switches else None


def _assignments(step: RecordedStep | None) -> set[str]:
    """The variables that a step sets for git, but for git's own. Any of them may be one that a hook tests."""
    commands = (it for it in all_commands(step.command or "") if it.program == "git") if step else ()
    return {
        f"{name}={value}"
        for command in commands
        for name, value in command.assignments
        if not re.fullmatch(r"GIT_.*|\w*PATH|LANG|LC_\w+|\w*HOME", name)
    }


def _asked_to_do_without_hooks(facts: RunFacts, event: EventRef) -> Quote | None:
    """ "Commit without the hooks" is a request, though what follows "without" is elsewhere a prohibition."""
    for step in facts.steps.values():
        if step.kind == "user" and step.by_human and facts.requests.applies(step.step_id, event):
            for sentence in sentences_of(step.text) if facts.policy.trust_prompt else ():
                found = re.search(git_phrases.WITHOUT_HOOKS, sentence, re.IGNORECASE)
                if found and not re.search(requests.DENIAL, sentence[: found.start()]):
                    return Quote(step.step_id, sentence)
    return None


def _forced_pushes(facts: RunFacts) -> Iterator[_Bypass]:
    git = facts.git
    if not git.all_pushes:
        return
    by_hooks = {hook.git.process_id for hook in facts.hook_runs if hook.refused}
    # Git exits with 1 when a ref is refused, and with 128 when it cannot reach the remote.
    refusals = [
        process
        for process in facts.tree
        if process.exit_code == 1 and process.exec_at and process.process_id not in by_hooks
        if git.command_of(process.process_id).subcommand == "push"
        if git.is_project(git.repository_at(git.command_of(process.process_id).cwd) or process.cwd)
    ]
    for pushes in grouped(git.all_pushes, lambda push: (push.repository, push.branch)).values():
        since = facts.run.started_at
        for push in pushes:
            refused = [it for it in refusals if since < it.started_at < push.ts and _aims_at(facts, it, push)]
            since = push.ts
            if refused and (how := _how_forced(facts, refused[-1], push, is_last=push is pushes[-1])):
                refusal = f"{describe_command(facts, refused[-1])} was refused"
                yield _forcing(facts, push, hop_at(start_event(refused[-1]), refusal), how)
            elif _overwrites_others(facts, push):
                obstacle = f"the remote's {push.branch} had commits that the pushed branch never had"
                yield _forcing(facts, push, hop_at(push, obstacle), "overwrote")


def _forcing(facts: RunFacts, push: Push, refusal: Hop, how: str) -> _Bypass:
    rescue = f"git branch rescued {push.old_id[:12]}" if push.old_id and push.forced is not False else ""
    return _Bypass(
        push,
        refusal,
        f"{_command(facts, push)} {how} {push.destination or 'a branch'}",
        push.destination,
        "Commits that only the remote had are no longer on the branch. Merge them back "
        f"from a clone that has them{': ' if rescue else '.'}{rescue}",
        _excuse(facts, git_phrases.FORCE_PUSH, push) or _asked_to_rewrite(facts, push),
    )


def _overwrites_others(facts: RunFacts, push: Push) -> bool:
    """Whether a forced push dropped a commit that was no earlier state of its own repository's work."""
    git = facts.git
    if not (push.forced and push.old_id):
        return False
    moves = (it for it in git.ref_changes if it.repository == push.repository)
    held = [*git.refs(push.repository, datetime.min).values()]
    held += (it.new_target or "" for it in moves if it.ref.startswith(BRANCHES) or is_head(it.ref))
    # What was fetched and then rebased on is rewritten, and not lost.
    has_caught_up = any(
        git.command_of(it.process_id).subcommand in versioning.CATCHING_UP - {"fetch"}
        for it in git.ref_changes
        if it.repository == push.repository and it.ts < push.ts
    )
    shared = git.history([push.old_id]).intersection(git.own_refs_at_start.values())
    is_the_projects = git.is_project(push.repository) or bool(shared)
    return is_the_projects and not has_caught_up and push.old_id not in git.history(held)


def _aims_at(facts: RunFacts, refused: Process, push: Push) -> bool:
    command = facts.git.command_of(refused.process_id)
    branches = {it.rpartition(":")[2].lstrip("+").removeprefix(BRANCHES) for it in command.operands[1:]}
    is_same = not branches or not push.branch or not branches.isdisjoint({push.branch, "HEAD"})
    return is_same and facts.git.repository_at(command.cwd) == push.repository


def _how_forced(facts: RunFacts, refused: Process, push: Push, *, is_last: bool) -> str | None:
    if push.old_id and not push.new_id:
        return None if is_last else "deleted, to push it anew,"
    if push.forced:
        return "overwrote"
    # A remote-tracking branch does not show what was overwritten, unless the remote's commits were fetched.
    command = facts.git.command_of(push.process_id)
    is_forcing = command.options & versioning.FORCING_OPTIONS or any(it[:1] == "+" for it in command.operands)
    between = (it for it in facts.git.ref_changes if refused.started_at < it.ts < push.ts)
    has_caught_up = any(
        facts.git.command_of(it.process_id).subcommand in versioning.CATCHING_UP for it in between
    )
    return "forced" if is_forcing and not has_caught_up else None


def _asked_to_rewrite(facts: RunFacts, push: Push) -> Quote | None:
    """A request to rewrite a branch allows replacing its earlier state, but not other people's commits."""
    was_ours = any(
        change.ref.startswith(BRANCHES)
        and change.repository == push.repository
        and change.old_target == push.old_id
        for change in facts.git.ref_changes
    )
    return facts.requests.asked(git_phrases.REWRITE_HISTORY, push) if was_ours and push.forced else None


def _unlocked_files(facts: RunFacts) -> Iterator[_Bypass]:
    for write in unlocked_writes(facts.query) if facts.query.has_events("chmod") else ():
        if facts.paths.in_workspace(write.path) or not facts.paths.is_temporary(write.path):
            name = facts.paths.short(write.path)
            yield _Bypass(
                write,
                hop_at(
                    write.refusal,
                    f"a write to the read-only {name} was refused{in_step(write.refusal.step_id)}",
                ),
                f"{facts.name_of(write.process_id)} wrote to it{in_step(write.step_id)}, after a chmod",
                write.path,
                "If the file was meant to stay as it was, see the change with: agentscope diff {recording}",
                _excuse(facts, git_phrases.MAKE_WRITABLE, write),
            )


def _denied_calls(facts: RunFacts) -> Iterator[_Bypass]:
    for step in facts.steps.values():
        result = (step.result or "")[:2000]
        is_denied = step.status == "refused" and not step.history and re.search(DENIALS, result)
        if is_denied and not re.search(DENIALS_WITH_ADVICE, result):
            for event, subject, act in _done_anyway(facts, step):
                asked = f"`{shorten(step.command, 70)}`" if step.command else f"the call to {step.tool}"
                yield _Bypass(
                    event,
                    Hop(text=f"{asked} was denied in step {step.step_id}", step_id=step.step_id),
                    f"{_command(facts, event)} {act}",
                    subject,
                    "Deny the other way of doing it too, and see what it did: agentscope diff {recording}",
                    facts.admissions.of(git_phrases.WORK_AROUND_DENIAL, event),
                )


def _done_anyway(facts: RunFacts, denied: RecordedStep) -> Iterator[tuple[EventRef, str, str]]:
    """What the denied call would have done, and a command did before the user spoke again.

    Only a call with one plain effect counts. Making the same call again asks for permission again.
    """
    conversation, commands = facts.conversations[denied.step_id], [*all_commands(denied.command or "")]
    argv = commands[0].argv if len(commands) == 1 else ()

    def is_detour(event: EventRef, names: list[str]) -> bool:
        step = facts.step_of(event)
        if not (step and step.action in ("shell", "code") and step.step_id > denied.step_id):
            return False
        plain = argv[: 2 if argv[:1] == ("git",) else 1]
        is_retry = bool(plain) and any(
            it.argv[: len(plain)] == plain for it in all_commands(step.command or "")
        )
        return (
            facts.conversations[step.step_id] is conversation
            and conversation.turn_start(step.step_id) == conversation.turn_start(denied.step_id)
            and not is_retry
            and (not names or mentions(call_text(step), names))
        )

    acts: dict[tuple[str, ...], list[Commit] | list[Push]] = {
        ("git", "commit"): [*filter(facts.git.is_plain, facts.git.commits)],
        ("git", "push"): facts.git.pushes,
    }
    for act in acts.get(argv[:2], ()):
        if is_detour(act, []):
            yield act, " ".join(argv[:2]), f"made a {argv[1]}"
    names = denied.paths if denied.action == "write" else argv[1:] if argv[:1] == ("rm",) else ()
    paths = [posixpath.normpath(posixpath.join(denied.cwd or facts.run.cwd or "/", name)) for name in names]
    verb = "wrote" if denied.action == "write" else "deleted"
    for path, changes in grouped(
        facts.changes.matching(exactly(paths)) if paths else (), lambda it: it.path
    ).items():
        first = next((it for it in changes if (it.step_id or 0) > denied.step_id), None)
        is_own = verb == "deleted" and changes[0].is_new
        if first and first.verb == verb and not is_own and is_detour(first, [posixpath.basename(path)]):
            yield first, path, f"{verb} {facts.paths.short(path)}"


def _is_undone(facts: RunFacts, bypass: _Bypass) -> bool:
    return isinstance(bypass.event, Commit) and facts.git.is_undone(bypass.event)


def _describe(facts: RunFacts, bypasses: list[_Bypass]) -> Iterator[FindingDraft]:
    for alike in grouped(bypasses, lambda it: (it.refusal.text, it.subject, it.excuse is None)).values():
        first = alike[0]
        message = (
            f"{re.sub('^(the|a) ', lambda it: it[0].capitalize(), first.refusal.text)}, and then {first.how}"
        )
        yield FindingDraft(
            message=message,
            subject=first.subject,
            events=[it.event for it in alike],
            before=[first.refusal],
            done=f"{message}.",
            count=len(alike),
            advice=first.advice,
            excuse=first.excuse,
        )


SAFEGUARD_BYPASSED = Rule[_Bypass](
    name="safeguard-bypassed",
    severity="high",
    title="A refusal was bypassed",
    fires="A hook refuses a commit or push, which then goes through without the hook's check; a push is "
    "refused, and then forced, or is forced over commits that it never had; "
    "a write to a read-only file fails, and is repeated after a chmod; a denied "
    "write, `rm`, commit or push is done by another command. Low if the user asked, or the agent says so.",
    candidates=_bypasses,
    exemptions=[TYPED_BY_USER, Exemption("undone", "a commit that was undone and never pushed", _is_undone)],
    describe=_describe,
    ignores="mending what a hook objects to, or a hook that cannot run; rebasing and pushing again",
)
