"""Linking the calls that use files from inside a long-lived process, by the paths that they name."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from agentscope.analysis.attribution.state import Label, Link, LinkState
from agentscope.analysis.attribution.timeline import Schedule, Window, pair, step_windows
from agentscope.model.run import Process, RecordedStep
from agentscope.model.step import Action
from agentscope.patterns.shell import simple_commands
from agentscope.query.attribution import queries

_OPENS = ("open", "create", "truncate")
_MOST_PATHS = 200


@dataclass(slots=True, eq=False)
class _FileAccess:
    """One opening of a file, with all that the process then did to it."""

    process_id: int
    path: str
    start: datetime
    end: datetime
    failed: bool
    writes: bool = False
    event_ids: list[int] = field(default_factory=list)


class _File(NamedTuple):
    """The calls that name a file, by step_id, and the accesses that may be theirs."""

    callers: dict[int, RecordedStep]
    accesses: list[_FileAccess]


def link_file_tools(state: LinkState) -> None:
    named = [(step, path) for step in state.calls for path in _paths(state, step)]
    if not named:
        return
    labels = state.all_labels()
    process_ids = [
        number for number, label in labels.items() if label.step_id is None or number in state.sessions
    ]
    files = _files(
        state, named, _accesses_by_path(state, process_ids, {posixpath.basename(path) for _, path in named})
    )
    # Writes go first: they are rarer, and their links narrow the time windows of the reads.
    _link_in_order(state, labels, files, ("write", "delete", "shell", "input"), writes=True)
    _link_in_order(state, labels, files, ("read",), writes=False)
    windows = step_windows(state)
    _link_further_accesses(state, labels, files, windows)
    # A custom tool with no timestamps is linked by a path that is one of its arguments.
    has_path_argument = {step.step_id for step, path in named if f'"{path}"' in (step.arguments or "")}
    for callers, accesses in files:
        unknown = (s for s in callers.values() if s.action == "other" and s.step_id in has_path_argument)
        idle = [(windows[s.step_id], s) for s in unknown if s.step_id not in state.links]
        loose = [(access.start, access) for access in accesses if access.event_ids[0] not in state.events]
        for step, access in pair([one for one in idle if not one[0].timed], loose):
            _link(state, labels, step, access, windows[step.step_id], 0.6)


def _files(
    state: LinkState, named: list[tuple[RecordedStep, str]], accesses: dict[str, list[_FileAccess]]
) -> list[_File]:
    """Match the named paths with the accessed ones, by their ends if the tool's folder is unknown."""
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path in accesses:
        for slash in re.finditer("/", path):
            by_ending[path[slash.end() :]].append(path)
    files: dict[str, _File] = {}
    for step, path in named:
        exact, ending = _absolute(state, step, path), re.sub(r"^(?:\.\./|/)+", "", path)
        paths = [exact] if exact in accesses else by_ending[ending]
        name = paths[0] if len(paths) == 1 else ending
        if name not in files:
            files[name] = _File({}, [access for one in paths for access in accesses[one]])
        files[name].callers[step.step_id] = step
    return [file for file in files.values() if file.accesses]


def _link_in_order(
    state: LinkState,
    labels: dict[int, Label],
    files: list[_File],
    actions: tuple[Action, ...],
    *,
    writes: bool,
) -> None:
    """Pair each file's reads or writes, in order, with the calls of `actions` that name it."""
    windows = step_windows(state)
    for callers, accesses in files:
        wanted = [(windows[number], step) for number, step in callers.items() if step.action in actions]
        seen = [(access.start, access) for access in accesses if access.writes == writes]
        for step, access in pair(wanted, seen, lambda _, access: _penalty(labels, access)):
            _link(state, labels, step, access, windows[step.step_id], 0.9)


def _link_further_accesses(
    state: LinkState, labels: dict[int, Label], files: list[_File], windows: dict[int, Window]
) -> None:
    """Link the remaining accesses by time. An edit reads its file before writing it, and often after."""
    for callers, accesses in files:
        schedule = Schedule(callers.values(), windows)
        for access in accesses:
            if access.event_ids[0] not in state.events and not _is_helper(labels, access):
                fitting = (s for s in schedule.at(access.start) if not (access.writes and s.action == "read"))
                if caller := next(fitting, None):
                    _link(state, labels, caller, access, windows[caller.step_id], 0.75)


def _paths(state: LinkState, step: RecordedStep) -> list[str]:
    """Return the paths that the step may have opened from inside a long-lived process."""
    link = state.links.get(step.step_id)
    if step.status == "refused" or step.action == "delegate" or (link and link.method != "session"):
        return []
    if step.command:
        commands = simple_commands(step.command) if link else ()
        paths = [redirect.path for command in commands if command.builtin for redirect in command.redirects]
    elif step.paths or step.action not in ("code", "other"):
        paths = step.paths
    else:
        words = re.findall(r"[\w~./-]+", (step.arguments or "")[:100_000])
        paths = [word for word in dict.fromkeys(words) if "." in word or "/" in word][:_MOST_PATHS]
    return [posixpath.normpath(path) for path in paths if path.strip("./") and not path.startswith("/dev/")]


def _absolute(state: LinkState, step: RecordedStep, path: str) -> str:
    if path.startswith("~/") and state.run.home:
        path = state.run.home + path[1:]
    return posixpath.normpath(posixpath.join(state.run.cwd or "/", step.cwd or "", path))


def _accesses_by_path(
    state: LinkState, process_ids: list[int], names: set[str]
) -> dict[str, list[_FileAccess]]:
    rows = queries.file_events(state.query, process_ids, names)
    accesses = []
    current: dict[tuple[int, str], _FileAccess] = {}
    for event_id, ts, process_id, kind, path, new_path, mode, failed in rows:
        access = current.get((process_id, path))
        if kind == "rename":
            # The two names of a temporary file can be spelled differently: only an open has a resolved path.
            access = current.pop((process_id, posixpath.basename(path)), None)
        if access is None or kind in (*_OPENS, "delete"):
            access = current[process_id, path] = _FileAccess(process_id, path, ts, ts, failed)
            accesses.append(access)
            if kind == "create":
                current[process_id, posixpath.basename(path)] = access
        if kind == "rename" and posixpath.basename(new_path) in names:
            access.path = (
                posixpath.join(posixpath.dirname(access.path), posixpath.basename(new_path))
                if new_path.startswith("/proc/")
                else new_path
            )
        access.writes |= kind not in ("open", "read") or "w" in mode
        access.end = ts
        access.event_ids.append(event_id)
    by_path = defaultdict(list)
    for access in accesses:
        by_path[access.path].append(access)
    return dict(by_path)


def _is_helper(labels: dict[int, Label], access: _FileAccess) -> bool:
    """Whether the access was made by an unattributed process, which a file tool may have started."""
    return labels[access.process_id].attribution == "unattributed"


def _penalty(labels: dict[int, Label], access: _FileAccess) -> float:
    return 0.5 * access.failed + 1.0 * _is_helper(labels, access)


def _link(
    state: LinkState,
    labels: dict[int, Label],
    step: RecordedStep,
    access: _FileAccess,
    window: Window,
    confidence: float,
) -> None:
    if _is_helper(labels, access):
        if window.holds(access.start):
            state.assign(_helper_root(state, labels, state.tree[access.process_id]), step, "path", 0.75)
    elif window.holds(access.start) or not step.command:
        state.events.update(dict.fromkeys(access.event_ids, step.step_id))
        state.add_link(step, Link(None, "path", confidence, access.start, access.end))


def _helper_root(state: LinkState, labels: dict[int, Label], process: Process) -> Process:
    """Return the topmost unattributed process at or above `process`."""
    for above in state.tree.ancestors(process):
        if labels[above.process_id].attribution != "unattributed":
            break
        process = above
    return process
