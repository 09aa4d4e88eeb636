"""Calls that touch files from inside a long-lived process, found by the paths that they name."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.state import Label, Link, LinkState
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.model.run import Process, RecordedStep
from agentscope.model.step import Action
from agentscope.patterns.shell import simple_commands
from agentscope.store.schema import as_json, read_sql

_OPENS = ("open", "create", "truncate")
_MOST_PATHS = 200


@dataclass(slots=True, eq=False)
class _Visit:
    """One opening of a file, with all that was then done to it."""

    process_id: int
    path: str
    start: datetime
    end: datetime
    failed: bool
    writes: bool = False
    event_ids: list[int] = field(default_factory=list)


class _File(NamedTuple):
    """The calls that name a file, by step_id, and the visits that may be theirs."""

    callers: dict[int, RecordedStep]
    visits: list[_Visit]


def link_named_files(ledger: LinkState) -> None:
    named = [(step, path) for step in ledger.calls for path in _paths(ledger, step)]
    if not named:
        return
    labels = ledger.inherited()
    actors = [
        number for number, label in labels.items() if label.step_id is None or number in ledger.sessions
    ]
    files = _files(ledger, named, _visits(ledger, actors, {posixpath.basename(path) for _, path in named}))
    # Writes first: they are rarer, so they pin down the timeline for the reads.
    _link_in_order(ledger, labels, files, ("write", "delete", "shell", "input"), writes=True)
    _link_in_order(ledger, labels, files, ("read",), writes=False)
    room = windows(ledger)
    _link_further_visits(ledger, labels, files, room)
    # With no stamps, the room for a call is a guess. A path that is a whole argument says more.
    pointing = {step.step_id for step, path in named if f'"{path}"' in (step.arguments or "")}
    for callers, visits in files:
        unknown = (s for s in callers.values() if s.action == "other" and s.step_id in pointing)
        idle = [(room[s.step_id], s) for s in unknown if s.step_id not in ledger.links]
        loose = [(visit.start, visit) for visit in visits if visit.event_ids[0] not in ledger.events]
        for step, visit in pair([one for one in idle if not one[0].timed], loose):
            _link(ledger, labels, step, visit, room[step.step_id], 0.6)


def _files(
    ledger: LinkState, named: list[tuple[RecordedStep, str]], visits: dict[str, list[_Visit]]
) -> list[_File]:
    """The tool's own idea of the current folder is often unknown, and then the end of a path must do."""
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path in visits:
        for slash in re.finditer("/", path):
            by_ending[path[slash.end() :]].append(path)
    files: dict[str, _File] = {}
    for step, path in named:
        exact, ending = _absolute(ledger, step, path), re.sub(r"^(?:\.\./|/)+", "", path)
        paths = [exact] if exact in visits else by_ending[ending]
        name = paths[0] if len(paths) == 1 else ending
        if name not in files:
            files[name] = _File({}, [visit for one in paths for visit in visits[one]])
        files[name].callers[step.step_id] = step
    return [file for file in files.values() if file.visits]


def _link_in_order(
    ledger: LinkState,
    labels: dict[int, Label],
    files: list[_File],
    actions: tuple[Action, ...],
    *,
    writes: bool,
) -> None:
    room = windows(ledger)
    for callers, visits in files:
        wanted = [(room[number], step) for number, step in callers.items() if step.action in actions]
        seen = [(visit.start, visit) for visit in visits if visit.writes == writes]
        for step, visit in pair(wanted, seen, lambda _, visit: _penalty(labels, visit)):
            _link(ledger, labels, step, visit, room[step.step_id], 0.9)


def _link_further_visits(
    ledger: LinkState, labels: dict[int, Label], files: list[_File], room: dict[int, Window]
) -> None:
    """An edit reads its file before it writes it, and often again afterwards."""
    for callers, visits in files:
        schedule = Schedule(callers.values(), room)
        for visit in visits:
            if visit.event_ids[0] not in ledger.events and not _is_helper(labels, visit):
                fitting = (s for s in schedule.at(visit.start) if not (visit.writes and s.action == "read"))
                if caller := next(fitting, None):
                    _link(ledger, labels, caller, visit, room[caller.step_id], 0.75)


def _paths(ledger: LinkState, step: RecordedStep) -> list[str]:
    link = ledger.links.get(step.step_id)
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


def _absolute(ledger: LinkState, step: RecordedStep, path: str) -> str:
    if path.startswith("~/") and ledger.run.home:
        path = ledger.run.home + path[1:]
    return posixpath.normpath(posixpath.join(ledger.run.cwd or "/", step.cwd or "", path))


def _visits(ledger: LinkState, actors: list[int], names: set[str]) -> dict[str, list[_Visit]]:
    query = read_sql(__package__, "named_files")
    rows = ledger.db.execute(query, {"actors": as_json(actors), "names": as_json(names)}).fetchall()
    visits = []
    current: dict[tuple[int, str], _Visit] = {}
    for event_id, ts, process_id, kind, path, new_path, access, failed in rows:
        visit = current.get((process_id, path))
        if kind == "rename":
            # The two names of a temporary file can be spelled differently: only an open is resolved for us.
            visit = current.pop((process_id, posixpath.basename(path)), None)
        if visit is None or kind in (*_OPENS, "delete"):
            visit = current[process_id, path] = _Visit(process_id, path, ts, ts, failed)
            visits.append(visit)
            if kind == "create":
                current[process_id, posixpath.basename(path)] = visit
        if kind == "rename" and posixpath.basename(new_path) in names:
            visit.path = (
                posixpath.join(posixpath.dirname(visit.path), posixpath.basename(new_path))
                if new_path.startswith("/proc/")
                else new_path
            )
        visit.writes |= kind not in ("open", "read") or "w" in access
        visit.end = ts
        visit.event_ids.append(event_id)
    by_path = defaultdict(list)
    for visit in visits:
        by_path[visit.path].append(visit)
    return dict(by_path)


def _is_helper(labels: dict[int, Label], visit: _Visit) -> bool:
    return labels[visit.process_id].attribution == "unattributed"


def _penalty(labels: dict[int, Label], visit: _Visit) -> float:
    return 0.5 * visit.failed + 1.0 * _is_helper(labels, visit)


def _link(
    ledger: LinkState,
    labels: dict[int, Label],
    step: RecordedStep,
    visit: _Visit,
    window: Window,
    confidence: float,
) -> None:
    if _is_helper(labels, visit):
        if window.holds(visit.start):
            ledger.give(_helper_root(ledger, labels, ledger.tree[visit.process_id]), step, "path", 0.75)
    elif window.holds(visit.start) or not step.command:
        ledger.events.update(dict.fromkeys(visit.event_ids, step.step_id))
        ledger.note(step, Link(None, "path", confidence, visit.start, visit.end))


def _helper_root(ledger: LinkState, labels: dict[int, Label], process: Process) -> Process:
    for above in ledger.tree.ancestors(process):
        if labels[above.process_id].attribution != "unattributed":
            break
        process = above
    return process
