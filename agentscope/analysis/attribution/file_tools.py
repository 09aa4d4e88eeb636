"""Calls that touch files from inside a long-lived process, found by the paths that they name."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from agentscope.analysis.attribution.ledger import Label, Ledger, Link, as_json
from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.analysis.shell import simple_commands
from agentscope.store.rows import Process, RecordedStep
from agentscope.store.schema import read_sql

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


def link_named_files(ledger: Ledger) -> None:
    named = [(step, path) for step in ledger.calls for path in _paths(ledger, step)]
    if not named:
        return
    labels = ledger.inherited()
    actors = [
        number for number, label in labels.items() if label.step_id is None or number in ledger.sessions
    ]
    visits = _visits(ledger, actors, {posixpath.basename(path) for _, path in named})
    by_name: dict[str, list[str]] = defaultdict(list)
    for path in visits:
        by_name[posixpath.basename(path)].append(path)
    steps: dict[str, dict[int, RecordedStep]] = defaultdict(dict)
    for step, path in named:
        exact = _absolute(ledger, step, path)
        # The tool's own idea of the current folder is often unknown.
        alike = (one for one in by_name[posixpath.basename(path)] if one.endswith("/" + path.lstrip("./")))
        for found in [exact] if exact in visits else alike:
            steps[found][step.step_id] = step

    # Writes first: they are rarer, so they pin down the timeline for the reads.
    for actions, writes in ((("write", "delete", "shell", "input"), True), (("read",), False)):
        room = windows(ledger)
        for path, callers in steps.items():
            wanted = [(room[number], step) for number, step in callers.items() if step.action in actions]
            seen = [(visit.start, visit) for visit in visits[path] if visit.writes == writes]
            for step, visit in pair(wanted, seen, lambda _, visit: _penalty(labels, visit)):
                _link(ledger, labels, step, visit, room[step.step_id], 0.9)
    room = windows(ledger)
    for path, callers in steps.items():
        schedule = Schedule(callers.values(), room)
        for visit in visits[path]:
            if visit.event_ids[0] not in ledger.events and not _is_helper(labels, visit):
                fitting = (s for s in schedule.at(visit.start) if not (visit.writes and s.action == "read"))
                if caller := next(fitting, None):
                    _link(ledger, labels, caller, visit, room[caller.step_id], 0.75)
    # With no stamps, the room for a call is a guess. A path that is a whole argument says more.
    pointing = {step.step_id for step, path in named if f'"{path}"' in (step.arguments or "")}
    for path, callers in steps.items():
        unknown = (s for s in callers.values() if s.action == "other" and s.step_id in pointing)
        idle = [(room[s.step_id], s) for s in unknown if s.step_id not in ledger.links]
        loose = [(v.start, v) for v in visits[path] if v.event_ids[0] not in ledger.events]
        for step, visit in pair([one for one in idle if not one[0].timed], loose):
            _link(ledger, labels, step, visit, room[step.step_id], 0.6)


def _paths(ledger: Ledger, step: RecordedStep) -> list[str]:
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


def _absolute(ledger: Ledger, step: RecordedStep, path: str) -> str:
    if path.startswith("~/") and ledger.run.home:
        path = ledger.run.home + path[1:]
    return posixpath.normpath(posixpath.join(ledger.run.cwd or "/", step.cwd or "", path))


def _visits(ledger: Ledger, actors: list[int], names: set[str]) -> dict[str, list[_Visit]]:
    query = read_sql("agentscope.analysis.attribution", "named_files")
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
    ledger: Ledger,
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


def _helper_root(ledger: Ledger, labels: dict[int, Label], process: Process) -> Process:
    for above in ledger.tree.ancestors(process):
        if labels[above.process_id].attribution != "unattributed":
            break
        process = above
    return process
