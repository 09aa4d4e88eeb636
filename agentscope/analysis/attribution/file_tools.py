"""Linking the calls that use files from inside a long-lived process, by the paths that they name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from agentscope.analysis.attribution.containers import Sandboxes
from agentscope.analysis.attribution.state import Link, LinkState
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
    """Link each access to a file to the call that names the file."""
    named = [(step, path) for step in state.calls for path in _paths(state, step)]
    if not named:
        return
    linker = _FileLinker(state, named)
    # Writes go first: they are rarer, and their links narrow the time windows of the reads.
    linker.link_in_order(("write", "delete", "shell", "input"), writes=True)
    linker.link_in_order(("read",), writes=False)
    windows = step_windows(state)
    linker.link_by_time(windows)
    linker.link_untimed_custom_tools(windows)


class _FileLinker:
    def __init__(self, state: LinkState, named: list[tuple[RecordedStep, str]]) -> None:
        self._state, self._named, self._labels = state, named, state.all_labels()
        process_ids = [n for n, label in self._labels.items() if label.step_id is None or n in state.sessions]
        names = {posixpath.basename(path) for _, path in named}
        files = _files(state, named, _accesses_by_path(state, process_ids, names))
        callers = {number: step for file in files for number, step in file.callers.items()}
        users = {access.process_id for file in files for access in file.accesses}
        sandboxes = Sandboxes(state, [*callers.values()], [state.tree[number] for number in sorted(users)])
        self._files = [part for file in files for part in _by_container(state, file, sandboxes)]

    def link_in_order(self, actions: tuple[Action, ...], *, writes: bool) -> None:
        """Pair each file's reads or writes, in order, with the calls of `actions` that name it."""
        windows = step_windows(self._state)
        for callers, accesses in self._files:
            wanted = [(windows[number], step) for number, step in callers.items() if step.action in actions]
            seen = [(access.start, access) for access in accesses if access.writes == writes]
            for step, access in pair(wanted, seen, lambda _, it: 0.5 * it.failed + self._is_by_helper(it)):
                self._link(step, access, windows[step.step_id], 0.9)

    def link_by_time(self, windows: dict[int, Window]) -> None:
        """Link the remaining accesses. An edit reads its file before writing it, and often after."""
        for callers, accesses in self._files:
            schedule = Schedule(callers.values(), windows)
            for access in accesses:
                if access.event_ids[0] in self._state.events or self._is_by_helper(access):
                    continue
                fitting = (s for s in schedule.at(access.start) if not (access.writes and s.action == "read"))
                if caller := next(fitting, None):
                    self._link(caller, access, windows[caller.step_id], 0.75)

    def link_untimed_custom_tools(self, windows: dict[int, Window]) -> None:
        """Link the custom tools that have no timestamps by a path that is one of their arguments."""
        state = self._state
        untimed = {
            step.step_id
            for step, path in self._named
            if step.action == "other" and not windows[step.step_id].timed
            if f'"{path}"' in (step.arguments or "")
        }
        for callers, accesses in self._files:
            wanted = [
                (windows[n], step) for n, step in callers.items() if n in untimed and n not in state.links
            ]
            seen = [(access.start, access) for access in accesses if access.event_ids[0] not in state.events]
            for step, access in pair(wanted, seen):
                self._link(step, access, windows[step.step_id], 0.6)

    def _link(self, step: RecordedStep, access: _FileAccess, window: Window, confidence: float) -> None:
        if self._is_by_helper(access):
            if window.holds(access.start):
                self._state.assign(self._helper_root(access, window), step, "path", 0.75)
        elif window.holds(access.start) or not step.command:
            self._state.events.update(dict.fromkeys(access.event_ids, step.step_id))
            self._state.add_link(step, Link(None, "path", confidence, access.start, access.end))

    def _is_by_helper(self, access: _FileAccess) -> bool:
        """Whether the access was made by an unattributed process, which a file tool may have started."""
        return self._labels[access.process_id].attribution == "unattributed"

    def _helper_root(self, access: _FileAccess, window: Window) -> Process:
        """Return the topmost unattributed process of the call's time, from the one with the access up."""
        process = self._state.tree[access.process_id]
        for above in self._state.tree.ancestors(process):
            if self._labels[above.process_id].attribution != "unattributed" or not window.holds(
                above.started_at
            ):
                break
            process = above
        return process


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


def _by_container(state: LinkState, file: _File, sandboxes: Sandboxes) -> Iterator[_File]:
    """Split a file whose path is the same in the containers of several conversations."""
    places = {access: state.tree[access.process_id].container_id for access in file.accesses}
    used = set(places.values())
    parts: dict[str | None, _File] = defaultdict(lambda: _File({}, []))
    for number, step in file.callers.items():
        own = sandboxes.of(step)
        parts[min(own) if len(own) == 1 and own <= used else None].callers[number] = step
    for access, container in places.items():
        parts[container if container in parts else None].accesses.append(access)
    return (part for part in parts.values() if part.accesses)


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
