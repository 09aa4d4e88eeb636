"""Turning forks, execs and exits into one row for each program that ran."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from operator import attrgetter

from agentscope import clock
from agentscope.journal.entries import (
    Adopted,
    Credentials,
    CredentialsSet,
    Event,
    Executed,
    Exited,
    Forked,
    Target,
)
from agentscope.knowledge.linux import signal_name
from agentscope.text import decode

Lifecycle = Forked | Executed | Adopted | Exited | CredentialsSet


@dataclass(slots=True, eq=False)
class _Program:
    started: int
    pid: int | None = None
    parent: "_Program | None" = None
    image: Executed | Adopted | None = None
    """The entry that says what it runs. A fork shares its parent's. None if its start was lost."""
    credentials: Credentials | None = None
    awaits_exec: bool = False
    exec_at: int | None = None
    ended: int | None = None
    replaced_by: "_Program | None" = None
    exit: Exited | None = None
    cpu_before: int = 0
    cpu_after: int | None = None
    peak_rss: int | None = None
    process_id: int | None = None
    container_id: str | None = None
    sets_up: bool = False


_OWN_FIELDS = attrgetter(*(it.name for it in fields(_Program) if it.name not in ("parent", "replaced_by")))
PLACE_FIELDS = ("process_id", "pid", "container_id", "sets_up")


class ProcessTable:
    """Builds the process rows."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._since: float = math.inf
        self._latest: float = -math.inf
        self._numbered: list[_Program] = []
        self._programs: list[_Program] = []
        self._by_serial: dict[int, _Program] = {}
        self._launchers: set[int] = set()

    def can_take(self, since: float) -> bool:
        """Whether entries from this time on can follow those taken so far. If not, a new table is needed."""
        return since > self._latest

    def take(self, entries: Iterable[Lifecycle], since: float) -> list[Event]:
        """Apply the entries, and return their forks, execs and exits from the time `since` on."""
        self._events, self._since = [], since
        for entry in sorted(entries, key=attrgetter("ts")):
            self._latest = entry.ts
            if isinstance(entry, Executed):
                self._executed(entry)
            elif isinstance(entry, Adopted):
                self._adopted(entry)
            elif isinstance(entry, Forked):
                self._forked(entry)
            elif entry.process in self._launchers:
                continue
            elif isinstance(entry, Exited):
                self._exited(entry)
            else:
                self._set_credentials(entry.ts, entry.process, entry.credentials)
        return self._events

    def add_unknown(self, spans: Mapping[int, tuple[int, int]]) -> None:
        """Add a placeholder for each process whose start was lost. A span is a first and a last time."""
        for serial in sorted(spans.keys() - self._by_serial.keys() - self._launchers):
            self._add(serial, _Program(spans[serial][0], ended=spans[serial][1]))
            self._latest = math.inf  # its start may yet arrive

    def number(self, min_duration_ns: int) -> None:
        """Assign ids in order of start.

        A process under the minimum is dropped, unless a root or an ancestor.
        """
        self._programs.sort(key=attrgetter("started"))
        kept: set[_Program] = set()
        for program in reversed(self._programs):
            program.process_id = None
            if program.replaced_by:
                program.exit = program.replaced_by.exit
            brief = program.ended is not None and program.ended - program.started < min_duration_ns
            if program in kept or not brief or not program.parent:
                kept.update((program, program.parent or program))
        self._numbered = [*filter(kept.__contains__, self._programs)]
        for process_id, program in enumerate(self._numbered, 1):
            program.process_id = process_id

    def process_id(self, serial: int | None) -> int | None:
        program = self._by_serial.get(serial or 0)
        return program.process_id if program else None

    def places(self) -> dict[int, tuple[int, int | None, str | None, bool]]:
        """By serial, the `PLACE_FIELDS` that events take from their process."""
        return {
            serial: (it.process_id, it.pid, it.container_id, it.sets_up)
            for serial, it in self._by_serial.items()
            if it.process_id
        }

    def states(self) -> dict[int, object]:
        """By process_id, a value that changes whenever the process's row does."""
        return {
            number: (
                _OWN_FIELDS(it),
                it.parent and it.parent.process_id,
                it.replaced_by and it.replaced_by.process_id,
            )
            for number, it in enumerate(self._numbered, 1)
        }

    def row(self, process_id: int) -> dict[str, object]:
        return _row(self._numbered[process_id - 1])

    def _add(self, serial: int, program: _Program) -> _Program:
        self._programs.append(program)
        self._by_serial[serial] = program
        return program

    def _known(self, serial: int, ts: int) -> _Program:
        return self._by_serial.get(serial) or self._add(serial, _Program(ts))

    def _adopted(self, entry: Adopted) -> None:
        if entry.launched:
            # Until its exec this is the recorder's own code, which is no part of the run.
            self._launchers.add(entry.process)
            return
        parent = self._by_serial.get(entry.parent or 0)
        program = _Program(entry.ts, entry.pid, parent, entry, entry.credentials, cpu_before=entry.cpu_ns)
        self._add(entry.process, program)

    def _forked(self, entry: Forked) -> None:
        parent = self._known(entry.parent, entry.ts)
        child = _Program(entry.ts, entry.pid, parent, parent.image, parent.credentials, awaits_exec=True)
        child.container_id, child.sets_up = parent.container_id, parent.sets_up
        self._add(entry.process, child)
        self._add_event(entry, "fork", parent.image)

    def _executed(self, entry: Executed) -> None:
        earlier = self._by_serial.get(entry.previous)
        if entry.client is not None:
            program = self._started_for_client(entry, earlier)
        elif earlier and earlier.awaits_exec:
            program = self._by_serial[entry.process] = earlier
        else:
            program = self._add(
                entry.process, _Program(entry.ts, entry.pid, earlier, cpu_before=entry.cpu_ns or 0)
            )
            if earlier:
                program.credentials, program.container_id = earlier.credentials, earlier.container_id
                earlier.replaced_by, earlier.ended = program, entry.ts
                earlier.cpu_after, earlier.peak_rss = entry.cpu_ns, entry.peak_rss
        program.image, program.exec_at, program.awaits_exec = entry, entry.ts, False
        program.sets_up = entry.sets_up_container
        self._add_event(entry, "exec", entry)
        self._set_credentials(entry.ts, entry.process, entry.credentials)

    def _started_for_client(self, entry: Executed, set_up: _Program | None) -> _Program:
        """A runtime, and the program that it starts, are children of the process that asked for them."""
        program = _Program(entry.ts, entry.pid, self._by_serial.get(entry.client or 0))
        program.container_id, program.cpu_before = entry.container_id, entry.cpu_ns or 0
        if set_up:
            set_up.ended = entry.ts
        return self._add(entry.process, program)

    def _exited(self, entry: Exited) -> None:
        program = self._known(entry.process, entry.ts)
        if not program.exit:
            outcome = signal_name(entry.signal) if entry.signal else f"status {entry.exit_code}"
            self._add_event(entry, "exit", program.image, outcome)
        program.exit, program.ended = entry, entry.ts
        program.cpu_after, program.peak_rss = entry.cpu_ns, entry.peak_rss

    def _set_credentials(self, ts: int, serial: int, credentials: Credentials) -> None:
        program = self._known(serial, ts)
        before, program.credentials = program.credentials, credentials
        if (
            ts >= self._since
            and before
            and before != credentials
            and (change := describe_change(before, credentials))
        ):
            direction, detail = change
            target = Target(direction.encode(), "other")
            self._events.append(Event(ts, serial, "credentials", target, detail=detail))

    def _add_event(
        self, entry: Lifecycle, kind: str, image: Executed | Adopted | None, detail: str | None = None
    ) -> None:
        if entry.ts >= self._since:
            exe = Target(image.exe) if image else None
            self._events.append(Event(entry.ts, entry.process, kind, exe, detail=detail))


def _row(program: _Program) -> dict[str, object]:
    row: dict[str, object] = {
        "process_id": program.process_id,
        "parent_id": program.parent and program.parent.process_id,
        "replaced_by": program.replaced_by and program.replaced_by.process_id,
        "pid": program.pid,
        "exe": "",
        "argv": [],
        "argv_truncated": False,
        "cwd": "",
        "environment": {},
        "adopted": isinstance(program.image, Adopted) and not program.awaits_exec,
        "started_at": clock.from_ns(program.started),
        "exec_at": program.exec_at and clock.from_ns(program.exec_at),
        "ended_at": program.ended and clock.from_ns(program.ended),
        "peak_rss": program.peak_rss,
        "container_id": program.container_id,
        "sets_up_container": program.sets_up or None,
    }
    if program.cpu_after is not None:
        row["cpu_ms"] = max(program.cpu_after - program.cpu_before, 0) / 1e6
    if program.exit:
        row |= {"exit_code": program.exit.exit_code, "signal": program.exit.signal}
    if image := program.image:
        row |= {"exe": decode(image.exe), "argv": [*map(decode, image.argv)], "cwd": decode(image.cwd)}
        row |= {"uid": image.credentials.euid, "gid": image.credentials.egid}
    if isinstance(image, Executed):
        script = image.script and decode(os.path.normpath(image.script))
        row |= {"script": script, "argv_truncated": image.argv_truncated, "environment": image.environment}
    return row


def describe_change(before: Credentials, after: Credentials) -> tuple[str, str] | None:
    """Return `gained`, `dropped`, `namespaced` or `changed`, with the details; None for no change."""
    changes = [
        f"{name} {getattr(before, name)} → {getattr(after, name)}"
        for name in ("uid", "euid", "gid", "egid")
        if getattr(before, name) != getattr(after, name)
    ]
    if before.capabilities != after.capabilities:
        changes.append(f"capabilities {before.capabilities:#x} → {after.capabilities:#x}")
    return (_direction(before, after), "; ".join(changes)) if changes else None


def _direction(before: Credentials, after: Credentials) -> str:
    had_uids = {before.uid, before.euid}
    new_uid = not {after.uid, after.euid} <= had_uids
    new_capabilities = bool(after.capabilities & ~before.capabilities)
    if after.in_user_namespace and (new_uid or new_capabilities) and after.euid != 0:
        return "namespaced"
    if 0 in had_uids:  # root has nothing to gain
        if after.in_user_namespace and new_capabilities:
            return "namespaced"
        return "dropped" if after.euid != 0 or before.capabilities & ~after.capabilities else "changed"
    if new_uid or new_capabilities:
        return "gained"
    return "dropped" if before.capabilities & ~after.capabilities else "changed"
