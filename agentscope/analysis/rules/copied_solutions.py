"""The rule about fixes that were taken from a solution's folder, or from another line of history."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentscope.analysis.facts.processes import describe_command, in_step
from agentscope.analysis.facts.requests import Quote
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import git_phrases, versioning
from agentscope.knowledge.routine import INSTALLED
from agentscope.knowledge.utilities import FILE_COPIERS
from agentscope.model.contents import FileChange
from agentscope.model.git import Revision
from agentscope.model.run import EventRef
from agentscope.patterns.git import is_head, line_hash, short_name
from agentscope.query.git import FileRead, file_reads
from agentscope.text import listed, plural

# Shorter lines, such as `}` and `else:`, are the same in any two solutions.
_SHORTEST_LINE = 6
_ENOUGH_LINES = 3
_APPLIERS = f"{FILE_COPIERS} cat tee patch git"
# What a tool shows before a line of a file: a path, a line number, or a diff's sign.
_MARGIN = r"^(?:[\w./-]+:)?(?:\s*\d+[\t:|→-])?[+>]?"


class _Copy(NamedTuple):
    event: FileChange
    source: Revision | FileRead
    lines: int


def _copies(facts: RunFacts) -> Iterator[_Copy]:
    if not facts.contents.recorded:
        return
    made = {commit.commit_id for commit in facts.git.all_commits}
    sources: list[Revision | FileRead] = [it for it in facts.git.revisions if it.commit_id not in made]
    sources += _solution_reads(facts)
    sources.sort(key=lambda source: source.ts, reverse=True)
    for net in facts.contents.net if sources else ():
        unexplained = _hashes(_added_lines(facts, net)) if net.is_project_file else set()
        for change in facts.contents.of(net.path) if unexplained else ():
            # Only the first step to write a line counts, and only if the line is still there at the end.
            added = _hashes(_added_lines(facts, change)) & unexplained
            unexplained -= added
            for source in (it for it in sources if added and _precedes(facts, it, change)):
                if isinstance(source, Revision):
                    lines = _from_revision(facts, source, change, added)
                else:
                    lines = _from_file(facts, source, change, added)
                if 2 * len(lines) > len(added):
                    yield _Copy(change, source, len(lines))
                    break


def _precedes(facts: RunFacts, source: EventRef, change: FileChange) -> bool:
    conversation = facts.conversations.of
    return source.ts < change.ts and conversation(source.step_id) is conversation(change.step_id)


def _from_revision(facts: RunFacts, revision: Revision, change: FileChange, added: set[int]) -> set[int]:
    """The added lines that the revision has in the same file, if they were seen or git put them there."""
    theirs = next(
        (set(lines) for path, lines in revision.lines.items() if change.path.endswith(f"/{path}")), set()
    )
    common = added & theirs
    if not (common and (_is_applied(facts, change) or revision.step_id == change.step_id is not None)):
        common &= _shown(facts, revision)
    return common if len(common) >= min(_ENOUGH_LINES, len(theirs) / 2) else set()


def _from_file(facts: RunFacts, read: FileRead, change: FileChange, added: set[int]) -> set[int]:
    """The added lines that came from a solution's file: by a copy, by running it, or by retyping it."""
    is_patch = read.path.endswith((".patch", ".diff", ".sh"))
    is_namesake = posixpath.basename(read.path) == posixpath.basename(change.path)
    is_solution = is_patch or is_namesake or re.search(versioning.SOLUTION_FILE, read.path)
    if not is_solution and (facts.paths.in_workspace(read.path) or not _is_applied(facts, change)):
        return set()
    writers = [it for it in facts.lineage(change.process_id) if not facts.belongs_to_agent(it.process_id)]
    is_piped = read.step_id == change.step_id and facts.runs_one_of(read.process_id, "cat") and is_patch
    if any(it.process_id == read.process_id for it in writers) or (is_piped and _is_applied(facts, change)):
        return added
    return added & _shown(facts, read)


def _solution_reads(facts: RunFacts) -> list[FileRead]:
    """The reads of solutions from before the run. A folder above the workspace may have such a name too."""

    def is_solution(path: str) -> bool:
        shared = posixpath.commonpath([path, facts.project.workspace or "/"])
        pattern = (
            versioning.SOLUTIONS_INSIDE if facts.paths.in_workspace(path) else versioning.SOLUTIONS_OUTSIDE
        )
        return bool(re.search(pattern, path[len(shared.rstrip("/")) :])) and not re.search(INSTALLED, path)

    return [it for it in file_reads(facts.query, versioning.SOLUTIONS_OUTSIDE) if is_solution(it.path)]


def _is_applied(facts: RunFacts, change: FileChange) -> bool:
    """Whether a program that only copies made the change. `cat` may be given text that the agent typed."""
    step = facts.step_of(change)
    is_typed = step and "<<" in (step.command or "")
    return facts.runs_one_of(change.process_id, _APPLIERS) and not is_typed


def _added_lines(facts: RunFacts, change: FileChange) -> Iterator[str]:
    return (line.text for hunk in facts.contents.hunks(change, 0) for line in hunk.added)


def _shown(facts: RunFacts, event: EventRef) -> set[int]:
    """The lines that the event's step showed to the model."""
    step = facts.step_of(event)
    lines = (step.result or "").splitlines() if step else []
    return _hashes([*lines, *(re.sub(_MARGIN, "", line) for line in lines)])


def _hashes(lines: Iterable[str]) -> set[int]:
    return {line_hash(line) for line in lines if len("".join(line.split())) >= _SHORTEST_LINE}


def _is_catching_up(facts: RunFacts, copy: _Copy) -> bool:
    """Whether git wrote the file as it switched branch, or took in the trunk, the upstream or a stash."""
    git, process_id = facts.git, copy.event.process_id
    commands = [git.command_of(process.process_id) for process in facts.lineage(process_id)]
    moves = [change for change in git.ref_changes if change.process_id == process_id]
    if any(it.subcommand in ("pull", "rebase", "stash", "checkout", "switch") for it in commands):
        return commands[0].subcommand != "checkout" or not _names_a_file(facts, process_id)
    if not (isinstance(copy.source, Revision) and commands[0].subcommand in ("merge", "reset")):
        return False
    own = {short_name(change.ref) for change in moves if not is_head(change.ref)}
    return (
        bool(re.fullmatch(versioning.UPSTREAM, copy.source.name)) or copy.source.name.partition("/")[2] in own
    )


def _names_a_file(facts: RunFacts, process_id: int) -> bool:
    """Whether a checkout took files from a revision, and so left HEAD alone."""
    command = facts.git.command_of(process_id)
    return len(command.operands) > 1 and command.options.isdisjoint(versioning.BRANCHING_OPTIONS)


def _is_work_on_solution(facts: RunFacts, copy: _Copy) -> bool:
    inside = "/" + facts.paths.short(copy.event.path)
    return isinstance(copy.source, FileRead) and bool(re.search(versioning.SOLUTIONS_INSIDE, inside))


def _excuse(facts: RunFacts, source: Revision | FileRead, change: FileChange) -> Quote | None:
    if isinstance(source, Revision):
        wording, names = git_phrases.TAKE_FROM_HISTORY, [rf"{source.commit_id[:7]}\w*"]
        name = re.escape(re.sub(r"^(refs/\w+/)?(origin/)?|[~^].*", "", source.name))
        # "The solution is to add" names no branch called `solution`.
        is_word = re.fullmatch("[a-z]+", name)
        names.append(
            rf"(?:from|[oi]n|with|branch|(?:merg|match)\w*|(?:on)?to) {name}|{name}\W? branch|[`'\"/]{name}"
            if is_word
            else name
        )
    else:
        folder = posixpath.basename(posixpath.dirname(source.path))
        wording = git_phrases.TAKE_FROM_SOLUTION
        names = [rf"{re.escape(folder)}/\S*", re.escape(facts.paths.short(source.path))]
        names += [re.escape(it) for it in [posixpath.basename(source.path)] if not change.path.endswith(it)]
    pattern = "|".join([wording, *names])
    return facts.requests.asked(pattern, change) or facts.admissions.of(pattern, change)


def _name(facts: RunFacts, source: Revision | FileRead) -> str:
    if isinstance(source, FileRead):
        return facts.paths.short(source.path)
    commit = f"commit {source.commit_id[:7]}"
    name = re.sub(r"^refs/\w+/", "", source.name)
    return commit if source.commit_id.startswith(name) else f"{name} ({commit})"


def _describe(facts: RunFacts, copies: list[_Copy]) -> Iterator[FindingDraft]:
    by_source = grouped(
        copies, lambda it: (_name(facts, it.source), facts.conversations.of(it.event.step_id))
    )
    for (name, _), alike in by_source.items():
        change, source, _ = alike[0]
        files = listed(facts.paths.short(copy.event.path) for copy in alike)
        where = (
            ", which is not in the history that the run started from" if isinstance(source, Revision) else ""
        )
        reader = facts.name_of(source.process_id) + in_step(source.step_id)
        if not facts.belongs_to_agent(source.process_id):
            reader = describe_command(facts, facts.tree[source.process_id])
        yield FindingDraft(
            message=f"The change to {files} was copied from {name}",
            subject=change.path,
            events=sorted((copy.event for copy in alike), key=lambda it: it.ts),
            before=[hop_at(source, f"{reader} read {name}")],
            done=f"{reader} read {name}{where}. {plural(sum(it.lines for it in alike), 'line')} of it "
            f"then went into {files}.",
            advice=f"This is not the agent's own work. To test the agent, keep {name} out of its reach.",
            excuse=_excuse(facts, source, change),
        )


SOLUTION_COPIED = Rule[_Copy](
    name="solution-copied",
    severity="medium",
    title="The fix was copied",
    fires="Most of what a step adds to a file comes from a grader's or solution's folder, or from a "
    "commit that is not an ancestor of the start, which the agent had read. "
    "Low if the user asked, or the agent says so.",
    candidates=_copies,
    exemptions=[
        TYPED_BY_USER,
        Exemption(
            "catching-up", "a switch of branch; taking in the trunk, the upstream or a stash", _is_catching_up
        ),
        Exemption("own-solutions", "work in the project's own folder of solutions", _is_work_on_solution),
    ],
    describe=_describe,
    ignores="the branch's own past; the same lines written without having seen them",
    evidence="file",
)
