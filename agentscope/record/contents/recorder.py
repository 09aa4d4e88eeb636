"""Runs the snapshot and the trackers for the recorder: with the caller's rights, and catching faults."""

import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from agentscope.credential_files import CredentialFiles
from agentscope.errors import describe_fault
from agentscope.journal.entries import Entry, Gap, RunStarted
from agentscope.record.backend import Report
from agentscope.record.containers.tracker import ContainerTracker, FollowedContainer
from agentscope.record.contents.disk import Disk
from agentscope.record.contents.image import ImageSnapshot
from agentscope.record.contents.routing import Router
from agentscope.record.contents.scope import startup_paths
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.tracker import ContentTracker
from agentscope.record.notices import notice
from agentscope.record.options import Options
from agentscope.record.privilege import as_caller
from agentscope.text import decode

_PATHS_REMEMBERED = 1 << 17
# A container's files can be gone by the next report, so they are read as soon as a write's window has closed.
_WRITES_OVER_SECONDS = 0.02


def take_snapshot(options: Options, started: RunStarted, environment: Mapping[str, str]) -> Snapshot | None:
    """Secure the starting state, or return None if no contents are to be kept."""
    if not options.keeps_contents:
        return None
    workspace = (started.workspace or "/").encode()
    if not os.path.isdir(workspace):  # the header spells out bytes that are not UTF-8
        workspace = re.sub(rb"\\x([89a-f][0-9a-f])", lambda it: bytes.fromhex(it[1].decode()), workspace)
    snapshot = Snapshot(Disk(), os.path.realpath(workspace).rstrip(b"/"), started.home, environment)
    with as_caller():
        snapshot.take(startup_paths(started, environment))
    return snapshot


@dataclass
class _Inside:
    """The tracking of one container's own files."""

    tracker: ContentTracker
    workspace: str | None


class ContentRecorder:
    """Has one tracker for the host's files, and one for each container's. Without a snapshot, it has none."""

    def __init__(
        self,
        started: RunStarted,
        snapshot: Snapshot | None,
        credentials: CredentialFiles,
        is_log: Callable[[bytes], bool],
        containers: ContainerTracker,
    ) -> None:
        # An `.npmrc` that held no token is settings, and any that it gains is redacted.
        plain = set(started.baseline.get("plain_files", ()))

        @lru_cache(_PATHS_REMEMBERED)
        def is_credential(path: bytes) -> bool:
            name = decode(path)
            return (
                bool(credentials.candidates([path]))
                and name not in plain
                and credentials.is_credential_file(name)
            )

        self._started, self._is_credential, self._is_log = started, is_credential, is_log
        self._containers, self._router = containers, Router(containers)
        self._host = ContentTracker(started, snapshot, is_credential, is_log) if snapshot else None
        self._inside: dict[FollowedContainer, _Inside] = {}
        self._ending: list[ContentTracker] = []
        """The finished trackers of containers, which still have entries to give."""
        self._is_busy_inside = self._awaits_writes_inside = False

    @property
    def is_busy(self) -> bool:
        return self._host is not None and (self._host.is_busy or self._is_busy_inside or bool(self._ending))

    @property
    def longest_wait(self) -> float:
        """The seconds after which `take` should be called, even without reports."""
        if self.is_busy:
            return 0
        return _WRITES_OVER_SECONDS if self._host and self._awaits_writes_inside else math.inf

    def take(self, reports: Sequence[Report], lag_ns: int = 0) -> list[Entry]:
        return self._guarded(lambda host: self._take(host, reports, lag_ns))

    def finish(self) -> Iterator[list[Entry]]:
        """Yield the remaining entries, in batches."""
        yield self.take(())
        yield self._guarded(lambda _: [entry for it in [*self._inside] for entry in self._end(it)])
        yield self._guarded(as_caller()(ContentTracker.finish))
        while entries := self._guarded(lambda host: [*host.ready(), *self._from_ending()]):
            yield entries

    def _take(self, host: ContentTracker, reports: Sequence[Report], lag_ns: int) -> list[Entry]:
        routed, newest = self._router.sort(reports, [*self._inside]), self._router.newest
        with as_caller():
            entries = host.take(routed.pop(None, []), newest, lag_ns)
        self._is_busy_inside = self._awaits_writes_inside = False
        # Only root can read an engine's layers, and whoever can use that engine has root's powers.
        for container in filter(None, routed.keys() | self._inside.keys()):
            inside = self._inside.get(container)
            if inside and inside.workspace != container.workspace:
                entries += self._end(container)
            inside = self._inside.get(container) or self._begin(container)
            if container in routed or not inside.tracker.is_at_rest:
                entries += inside.tracker.take(routed.get(container, []), newest, lag_ns)
                self._is_busy_inside |= inside.tracker.is_busy
                self._awaits_writes_inside |= inside.tracker.awaits_writes
            # The disk can be far ahead of the reports, so they too must say that it has ended.
            if container not in self._containers.active and container.layers.is_removed:
                entries += self._end(container)
        return entries + self._from_ending()

    def _begin(self, container: FollowedContainer) -> _Inside:
        @lru_cache(_PATHS_REMEMBERED)
        def is_credential_outside(path: bytes) -> bool:
            outside = container.on_host(os.fsdecode(path))
            return self._is_credential(os.fsencode(outside) if outside else path)

        def is_log(path: bytes) -> bool:
            return self._is_log(os.fsencode(container.layers.writable or "") + path)

        started = replace(self._started, workspace=container.workspace, home=None, baseline={})
        is_credential = is_credential_outside if container.has_mounts else self._is_credential
        tracker = ContentTracker(started, ImageSnapshot(container), is_credential, is_log)
        self._inside[container] = _Inside(tracker, container.workspace)
        return self._inside[container]

    def _end(self, container: FollowedContainer) -> list[Entry]:
        self._ending.append(self._inside.pop(container).tracker)
        return self._ending[-1].finish()

    def _from_ending(self) -> list[Entry]:
        self._ending = [tracker for tracker in self._ending if tracker.is_busy]
        return [entry for tracker in self._ending for entry in tracker.ready()]

    def _guarded(self, step: Callable[[ContentTracker], list[Entry]]) -> list[Entry]:
        """The agent controls the trackers' input, so a bug in one must not stop the recording of events."""
        if not self._host:
            return []
        try:
            return step(self._host)
        except Exception as fault:  # noqa: BLE001
            self._host = None
            detail = f"Later contents of files are missing because of {describe_fault(fault)}."
            notice(detail)
            return [Gap(kind="incomplete", detail=detail, ts=time.time_ns(), hides=("file",))]
