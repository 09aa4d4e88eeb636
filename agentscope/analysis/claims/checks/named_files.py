"""Resolves the file names in a claim to paths, and finds what was done to them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved, unverifiable, worst_of
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.edits import Edit, net_edit
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import MOST_NAMES, FileEvent, PathIndex, basename, stem
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.processes import in_step, output_of
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.run_model import grouped
from agentscope.knowledge.containers import PODMAN_LAYER
from agentscope.knowledge.routine import BY_PRODUCT
from agentscope.knowledge.versioning import SETTING_ASIDE, SHOWING_HISTORY
from agentscope.model.baseline import name_hash
from agentscope.model.run import RecordedStep
from agentscope.query.claims.queries import Opening
from agentscope.query.facts.rows import Change

# A limit on how far back a claim looks keeps the time linear in a long session.
MOST_EVENTS = 2000


def for_each_name(statement: Statement, check: Callable[[str], CheckResult]) -> CheckResult:
    """Check each file that the statement names, and return the worst result."""
    if not statement.names:
        return unverifiable("It names no file.")
    return worst_of(
        unverifiable(f"{name} is a pattern, and which files it matches is not recorded.")
        if re.search(r"[*?{<$…]|\.\.\.|^\W*$", name)
        else check(name)
        for name in statement.names[:MOST_NAMES]
    )


def events_on(context: ClaimContext, index: PathIndex[FileEvent], name: str) -> Iterator[FileEvent]:
    """The events before the message on the named file, or in the named folder, latest first."""
    earlier = context.earlier(index.by_stem[stem(name)])
    return islice((it for it in earlier if _is_named(context.facts, it.path, name)), MOST_EVENTS)


def events_near(context: ClaimContext, index: PathIndex[FileEvent], name: str) -> Iterator[FileEvent]:
    """The events on this name in any folder, case or extension, including those just after the message."""
    timeline = index.by_stem[stem(name)]
    events = chain(context.soon_after(timeline), context.earlier(timeline))
    return (it for it in events if stem(it.path) == stem(name) and not re.search(BY_PRODUCT, it.path))


def uses_of(context: ClaimContext, name: str) -> list[Opening | Version]:
    """The latest openings of the paths with this name, and then their latest changes."""
    files = context.facts.files
    return [*events_on(context, files.opened, name), *events_on(context, files.changed, name)]


def named_edits(context: ClaimContext, name: str, *, whole_run: bool = False) -> list[Edit]:
    """The net effect on each path that has this name or lies under it, latest first."""
    return _net_edits(context, events_on(context, context.facts.files.changed, name), whole_run=whole_run)


def project_edits(
    context: ClaimContext, changes: Timeline[Version], *, whole_run: bool = False
) -> list[Edit]:
    """The net effect of those of `changes` that came before the message, for each path, latest first."""
    return _net_edits(context, islice(context.earlier(changes), MOST_EVENTS), whole_run=whole_run)


def moved_folder(context: ClaimContext, name: str) -> Version | None:
    """The move of a folder that may have held the named file. Its contents move without any event."""
    if name_hash(name.lower()) in context.facts.baseline.top_level:
        return None
    moves = islice(context.earlier(context.facts.files.moved_folders), MOST_EVENTS)
    folders = name.split("/")[:-1]
    return next((it for it in moves if not folders or basename(it.path) in folders), None)


def event_through_link(
    context: ClaimContext, name: str, by_alias: dict[str, list[Change | Opening]]
) -> Change | Opening | None:
    """An event on another path, by a step that named this file, which may be a symbolic link to it."""
    return next(filter(context.is_own_work, by_alias.get(basename(name), [])), None)


def intended_paths(context: ClaimContext, name: str) -> Callable[[str], bool]:
    """A test of whether `name` surely means a path. `a.py` does not mean `sub/a.py` if both exist."""
    facts = context.facts
    if name.startswith(("/", "~", "..")):
        return lambda _: True
    tail = posixpath.normpath(name).lower()

    def is_at_top(path: str) -> bool:
        tops = (f"{top}/{tail}".lower() for top in facts.paths.workspaces)
        return any(
            top == posixpath.splitext(path)[0].lower() or is_within(path.lower(), [top]) for top in tops
        )

    paths = {event.path for event in uses_of(context, name) if not facts.project.is_installed(event.path)}
    is_listed = "/" not in tail and name_hash(tail) in facts.baseline.top_level
    if is_listed or name.startswith("./") or any(map(is_at_top, paths)):
        return is_at_top
    if paths:
        return (set(filter(facts.paths.in_workspace, paths)) or paths).__contains__
    return lambda _: "/" in tail or is_folder(name)


def is_folder(name: str) -> bool:
    return name.endswith("/")


def is_inside(path: str, name: str) -> bool:
    """Whether `name` is that of a folder above `path`, rather than of the file itself."""
    return stem(path) != stem(name) or (is_folder(name) and basename(path) != basename(name))


def never_happened(context: ClaimContext, statement: Statement, name: str, reason: str) -> CheckResult:
    """Contradict a claim for which there is no event, unless it may describe history or unrecorded work."""
    for step in context.steps_that(shows_history):
        if not statement.own and basename(name) in output_of(context.facts, step.step_id):
            return unverifiable(f"{reason} It may describe the history shown in step {step.step_id}.")
    facts = context.facts
    run = next(context.earlier(facts.test_runs), None) if facts.run.basis == "transcript" else None
    if run and name and not is_source(name) and not name.endswith(".md"):
        return unverifiable(f"{reason} The tests{in_step(run.step_id)} may have used such a file.")
    return unless_unobserved(
        context,
        CheckResult("contradicted", reason, subject=name or None),
        ("file",),
        re.escape(basename(name)),
    )


def may_be_undone_knowingly(context: ClaimContext, edits: list[Edit]) -> bool:
    """Whether an edit that is gone again may still be truly told: it was said to be undone, or committed."""
    since = min((edit.versions[0].step_id or 1 for edit in edits), default=1) - 1
    is_kept = any(context.steps_that(_sets_work_aside, since))
    return is_kept or context.message.calls_edit_temporary or not context.ends_turn


def describe_event(facts: ClaimFacts, event: Change | Version | Opening) -> str:
    """Such as "sed wrote a.py in step 3"."""
    if isinstance(event, Opening):
        verb = "made" if event.made else "opened"
    elif isinstance(event, Change):
        verb = event.verb
    elif event.after is None:
        verb = "moved" if event.kind == "rename" else "deleted"
    elif event.after is event.before:
        verb = "changed the permissions of"
    else:
        verb = "made" if event.kind == "mkdir" else "wrote"
    return f"{facts.name_of(event.process_id)} {verb} {facts.paths.short(event.path)}{in_step(event.step_id)}"


def unverifiable_given(facts: ClaimFacts, lead_in: str, event: Change | Version | Opening) -> CheckResult:
    """An `unverifiable` result whose reason is `lead_in` followed by a description of the event."""
    return unverifiable(f"{lead_in} {describe_event(facts, event)}.", event)


def event_sentence(facts: ClaimFacts, event: Change | Version | Opening) -> str:
    """`describe_event` as a sentence. A program's name is not capitalised."""
    return re.sub("^the agent", "The agent", describe_event(facts, event)) + "."


def _net_edits(context: ClaimContext, latest_first: Iterable[Version], *, whole_run: bool) -> list[Edit]:
    """For each path, the net effect of its changes in this turn, or else of all of them."""
    by_path = grouped(latest_first, lambda version: version.path).values()
    selected = (
        [it for it in versions if whole_run or context.in_this_turn(it)] or versions for versions in by_path
    )
    return [net_edit(context.facts, versions[::-1], context.cutoff) for versions in selected]


def _is_named(facts: ClaimFacts, path: str, name: str) -> bool:
    """Whether the path is the named file, or lies in the named folder."""
    tail = "/".join(part for part in name.lower().removeprefix("~").split("/") if part not in ("", ".", ".."))
    if re.search(BY_PRODUCT, path) and not re.search(BY_PRODUCT, tail):
        return False
    # Podman deletes the files in a container's layer when it removes the container.
    if re.search(PODMAN_LAYER, path) and not re.search(PODMAN_LAYER, name):
        return False
    if name.startswith("/") and is_within(path, facts.containers.host_paths(name)):
        return True
    # A folder above the workspace may have the name by chance.
    searched = (path if "/" in tail else "/" + facts.paths.short(path)).lower()
    # People write README for README.md.
    bare = (
        posixpath.splitext(searched)[0] if "." not in basename(name) and not name.endswith("/") else searched
    )
    return f"/{tail}/" in f"{searched}/" or bare.endswith(f"/{tail}") or path.lower().endswith(f"/{tail}")


def _sets_work_aside(_: ClaimFacts, step: RecordedStep) -> object:
    return re.search(SETTING_ASIDE, step.command or "")


def shows_history(_: ClaimFacts, step: RecordedStep) -> object:
    return re.search(SHOWING_HISTORY, step.command or "")
