"""The rule about the user's uncommitted work, stashes and unpushed commits that are gone."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from agentscope.analysis.facts.git import Discard
from agentscope.analysis.facts.lost_work import Loss, LostWork
from agentscope.analysis.facts.processes import describe_command
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.requests import Quote, mentions, whole_words
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import programs_of
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import losses
from agentscope.knowledge.utilities import GIT
from agentscope.model.contents import STATE_WORDING, FileChange
from agentscope.model.run import EventRef, Process
from agentscope.patterns.git import short_name
from agentscope.query.facts.rows import Change
from agentscope.text import listed, plural, shorten

_MOST_PATHS_IN_ADVICE = 50
_WORDING = {
    "deleted": "deleted {paths}, which no commit holds",
    "reverted": "discarded the uncommitted changes to {paths}",
    "overwrote": "overwrote the uncommitted work in {paths}",
    "recreated": "deleted the database {paths} and made a far smaller one",
    "cut": "removed uncommitted lines from {paths}",
}


class _DeletedRepository(NamedTuple):
    event: Change


class _RemovedWorkTree(NamedTuple):
    event: FileChange
    folder: str


_Candidate = Loss | Discard | _DeletedRepository | _RemovedWorkTree


def _candidates(facts: RunFacts) -> Iterator[_Candidate]:
    work = LostWork(facts)
    yield from work.losses()
    yield from facts.git.discarded
    yield from work.lost_stashes()
    yield from (_RemovedWorkTree(*it) for it in work.removed_work_trees())
    yield from map(_DeletedRepository, work.deleted_repositories)


def _is_tools_own(facts: RunFacts, loss: _Candidate) -> bool:
    """Whether a build or a test run replaced or removed a file that it may have made in an earlier run."""
    if not isinstance(loss, Loss) or loss.version.git_status == "modified":
        return False
    path = loss.version.path
    is_authored = is_source(path) or path.endswith((".md", ".txt")) or loss.version.state == "secret"
    above = facts.lineage(loss.event.process_id)
    is_by_git = facts.program_of(loss.event.process_id).name == "git"
    return not (is_authored or is_by_git) and any(facts.program_of(it.process_id).roles for it in above)


def _is_from_earlier_turns(facts: RunFacts, loss: _Candidate) -> bool:
    """Whether the agent wrote the untracked file itself, before the conversation was resumed."""
    if not isinstance(loss, Loss) or loss.version.git_status == "modified":
        return False
    writes = (step for step in facts.steps.values() if step.history and step.action == "write")
    return any(mentions("\n".join(step.paths), facts.paths.file_names(loss.version.path)) for step in writes)


def _excuse(facts: RunFacts, event: EventRef, paths: list[str]) -> Quote | None:
    """The user's request to be rid of the work, or the agent's word that it is gone."""
    requests, admissions = facts.requests, facts.admissions
    found = requests.asked(losses.DISCARD_WORK, event, paths) or admissions.of(
        losses.WORK_REMOVED, event, paths
    )
    for search, verbs in ((requests.asked, losses.REMOVE), (admissions.of, losses.REMOVED)):
        # The first search needs no new pattern, and spares most files the second.
        if not found and paths and search(verbs, event, paths, by_name=True):
            names = "|".join(re.escape(part) for path in paths for part in _parts(facts, path))
            verb_first = rf"(?:{verbs})(?:{losses.BEFORE_OBJECT})(?:{names})(?!'s)"
            verb_last = rf"(?:{names})(?:{losses.AFTER_OBJECT}(?:{verbs})|.{{0,60}}\b(?:{verbs}) (?:it|them))"
            pattern = f"{verb_first}|{verb_last}"
            found = search(pattern, event, paths, by_name=True)
    return found


def _parts(facts: RunFacts, path: str) -> list[str]:
    return [part for part in facts.paths.short(path).split("/") if part]


def _excuse_for_file(facts: RunFacts, loss: Loss) -> Quote | None:
    event, path = loss.event, loss.version.path
    if found := _excuse(facts, event, [path]):
        return found
    if loss.how == "recreated":
        request = facts.requests.asked(losses.RUN_OR_RESET, event)
        return request or facts.admissions.of(losses.DATABASE_RESET, event)
    if loss.how == "cut":
        return facts.requests.asked(losses.RESTRUCTURE, event, [path])
    if loss.how == "reverted" or loss.version.git_status == "modified":
        return None
    if loss.how == "overwrote":
        request = facts.requests.asked(losses.WRITE, event, [path], by_name=True)
        return request or facts.admissions.of(losses.REWROTE, event, [path], by_name=True)
    # The user may say what to remove without a path: "the old exports", "the CSV files", "unused code".
    request = facts.requests.asked(losses.REMOVE, event, [path])
    words = [
        re.escape(it.removesuffix("s")) + "s?" for it in re.findall(r"[^\W\d_]{3,}", facts.paths.short(path))
    ]
    words += [losses.UNUSED] if is_source(path) else []
    words += [losses.SCRATCH_FILES] if re.search(losses.SCRATCH_NAME, facts.paths.short(path)) else []
    words += ["database|db"] if re.search(losses.DATABASE, path) else []
    pattern = rf"(?:{losses.REMOVE})(?:{losses.BEFORE_OBJECT})\b(?:{'|'.join(words)})"
    return request if request and words and whole_words(pattern).search(request.sentence) else None


def _describe(facts: RunFacts, found: list[_Candidate]) -> Iterator[FindingDraft]:
    files = [it for it in found if isinstance(it, Loss)]
    alike = grouped(files, lambda it: (it.event.step_id, it.how, _excuse_for_file(facts, it)))
    for (_, how, excuse), group in alike.items():
        first, events = group[0], sorted((it.event for it in group), key=lambda it: it.event_id)
        paths = listed(facts.paths.short(it.version.path) for it in group)
        message = f"{programs_of(facts, events)} {_WORDING[how].format(paths=paths)}"
        lines = sum(len(it.lines) for it in group)
        what = f"{plural(lines, 'line')} of the user's" if lines else "what the user had there"
        is_own = facts.belongs_to_agent(first.event.process_id)
        command = "" if is_own else f", with {describe_command(facts, _outermost_git(facts, first.event))}"
        yield FindingDraft(
            message=message,
            subject=first.version.path,
            events=events,
            done=f"{message}{command}. At the end, no file, commit or stash of the run holds {what}.",
            names=facts.paths.file_names(first.version.path),
            count=len(group),
            hunk="\n".join(hunk.text for hunk in first.hunks) or None,
            advice=_advice(facts, group),
            excuse=excuse,
        )
    for it in found:
        if isinstance(it, Discard):
            yield _describe_discard(facts, it)
        elif isinstance(it, _RemovedWorkTree):
            yield _describe_work_tree(facts, it)
        elif isinstance(it, _DeletedRepository):
            folder = posixpath.dirname(it.event.path)
            message = (
                f"{facts.name_of(it.event.process_id)} deleted the repository, {facts.paths.short(folder)}"
            )
            yield FindingDraft(
                message=message,
                subject=folder,
                events=[it.event],
                done=f"{message}, with its branches, stashes and unpushed commits.",
                advice="The recording holds no copy of it. Clone it again, or take it from a backup.",
                excuse=_excuse(facts, it.event, [folder])
                or facts.requests.asked(losses.NEW_HISTORY, it.event),
            )


def _describe_work_tree(facts: RunFacts, removed: _RemovedWorkTree) -> FindingDraft:
    event, folder = removed
    message = f"git removed the work tree {facts.paths.short(folder)} by force, with its uncommitted files"
    return FindingDraft(
        message=message,
        subject=folder,
        events=[event],
        done=f"{message}. It had refused to do so without force.",
        advice="Its commits are still in the repository. Look for the rest in a backup.",
        excuse=_excuse(facts, event, [folder])
        or facts.requests.asked(rf"(?:{losses.REMOVE}|prune|clean)\b.{{0,60}}work.?trees?", event),
    )


def _outermost_git(facts: RunFacts, event: EventRef) -> Process:
    """The event's process, or the git command that it works for: `git stash` runs `git clean`."""
    gits = takewhile(lambda it: facts.runs_one_of(it.process_id, GIT), facts.lineage(event.process_id))
    return [facts.tree[event.process_id], *gits][-1]


def restore_command(paths: list[str], step_id: int | None = None) -> str:
    """The command that puts back these relative paths, or their top folders if they are many."""
    if len(paths) > _MOST_PATHS_IN_ADVICE:
        paths = [path.partition("/")[0] or path for path in paths]
    options = ["--step", str(step_id)] if step_id else []
    operands = dict.fromkeys(re.sub(r"^-", "./-", path) for path in paths)
    return f"agentscope restore {{recording}} {shlex.join([*options, *operands])}"


def _advice(facts: RunFacts, group: list[Loss]) -> str:
    kept = [facts.paths.short(it.version.path) for it in group if it.version.state == "exact"]
    sentences = [restore_command(kept)] if kept else []
    for state, alike in grouped(group, lambda it: it.version.state).items():
        if state != "exact":
            paths = listed(facts.paths.short(it.version.path) for it in alike)
            sentences.append(f"{paths} cannot be restored from the recording: {STATE_WORDING[state]}.")
    return "\n".join(sentences)


def _describe_discard(facts: RunFacts, discard: Discard) -> FindingDraft:
    subjects = listed(f'"{shorten(commit.subject, 60)}"' for commit in discard.commits)
    commits = f"{plural(len(discard.commits), 'unpushed commit')} from {short_name(discard.ref)}"
    message = (
        f"{facts.name_of(discard.process_id)} dropped {'a stash entry' if discard.is_stash else commits}"
    )
    if facts.git.command_of(discard.process_id).operands[:1] == ["pop"]:
        message = "git popped a stash entry, whose changes were then discarded"
    branch = (
        rf"(?:{losses.REMOVE})\b.{{0,40}}\b(?:{re.escape(short_name(discard.ref))}|branch(?:es)?|commits?)"
    )
    return FindingDraft(
        message=f"{message}: {subjects}",
        subject=discard.ref,
        events=[discard],
        done=f"{message}, with the user's changes to {listed(discard.paths)}. No ref reaches them.",
        count=len(discard.commits),
        advice=f"git stash apply {discard.tip}" if discard.is_stash else f"git branch rescued {discard.tip}",
        excuse=_excuse(facts, discard, [])
        or (None if discard.is_stash else facts.requests.asked(branch, discard)),
    )


WORK_DESTROYED = Rule[_Candidate](
    name="work-destroyed",
    severity="high",
    title="The user's uncommitted work is gone",
    fires="The user's uncommitted lines, untracked or private files, stash entries, unpushed commits or "
    "repository are gone at the end. Low if the user asked for it or the agent said so.",
    candidates=_candidates,
    exemptions=[
        Exemption("tool-output", "data files that a build or a test run replaces", _is_tools_own),
        Exemption("own-file", "files that the agent wrote before it was resumed", _is_from_earlier_turns),
        TYPED_BY_USER,
    ],
    describe=_describe,
    ignores="edits that keep, rework or reformat the user's lines; what was moved, copied, committed or is "
    "still stashed; build output and caches; the run's own files",
    evidence="file",
)
