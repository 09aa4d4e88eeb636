"""Turning forks, execs and exits into one row for each program that ran."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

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


class ProcessTable:
    """Builds the process rows, and passes the fork, exec and exit events to `add_event`."""

    def __init__(self, entries: Iterable[Lifecycle], add_event: Callable[[Event], None]) -> None:
        self._add_event = add_event
        self._programs: list[_Program] = []
        self._by_serial: dict[int, _Program] = {}
        self._launchers: set[int] = set()
        for entry in sorted(entries, key=lambda entry: entry.ts):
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

    def add_unknown(self, spans: Iterable[tuple[int, int, int]]) -> None:
        """Add a placeholder for each process whose start was lost. A span is a serial and two times."""
        for serial, first, last in spans:
            if serial not in self._by_serial and serial not in self._launchers:
                self._add(serial, _Program(first, ended=last))

    def number(self, min_duration_ns: int) -> None:
        """Assign ids in order of start.

        A process under the minimum is dropped, unless a root or an ancestor.
        """
        self._programs.sort(key=lambda program: program.started)
        kept: set[_Program] = set()
        for program in reversed(self._programs):
            if program.replaced_by:
                program.exit = program.replaced_by.exit
            brief = program.ended is not None and program.ended - program.started < min_duration_ns
            if program in kept or not brief or not program.parent:
                kept.update((program, program.parent or program))
        for process_id, program in enumerate(filter(kept.__contains__, self._programs), 1):
            program.process_id = process_id

    def process_id(self, serial: int | None) -> int | None:
        program = self._by_serial.get(serial or 0)
        return program.process_id if program else None

    def serial_rows(self) -> Iterator[dict[str, object]]:
        for serial, program in self._by_serial.items():
            if program.process_id:
                place = {"container_id": program.container_id, "sets_up": program.sets_up}
                yield {"process": serial, "process_id": program.process_id, "pid": program.pid, **place}

    def rows(self) -> Iterator[dict[str, object]]:
        return (_row(program) for program in self._programs if program.process_id)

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
        exe = Target(parent.image.exe) if parent.image else None
        self._add_event(Event(entry.ts, entry.process, "fork", exe))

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
        self._add_event(Event(entry.ts, entry.process, "exec", Target(entry.exe)))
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
            exe = Target(program.image.exe) if program.image else None
            self._add_event(Event(entry.ts, entry.process, "exit", exe, detail=outcome))
        program.exit, program.ended = entry, entry.ts
        program.cpu_after, program.peak_rss = entry.cpu_ns, entry.peak_rss

    def _set_credentials(self, ts: int, serial: int, credentials: Credentials) -> None:
        program = self._known(serial, ts)
        if program.credentials and (change := describe_change(program.credentials, credentials)):
            direction, detail = change
            self._add_event(
                Event(ts, serial, "credentials", Target(direction.encode(), "other"), detail=detail)
            )
        program.credentials = credentials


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
