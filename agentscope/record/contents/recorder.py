"""The recorder's use of the snapshot and the tracker: with the caller's rights, and never as its downfall."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from agentscope.credential_files import CredentialFiles
from agentscope.errors import describe_fault
from agentscope.journal.entries import Entry, Gap, RunStarted
from agentscope.record.backend import Report
from agentscope.record.contents.disk import Disk
from agentscope.record.contents.scope import startup_paths
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.tracker import ContentTracker
from agentscope.record.notices import notice
from agentscope.record.privilege import as_caller, sudo_caller
from agentscope.text import decode


def take_snapshot(started: RunStarted, environment: Mapping[str, str]) -> Snapshot:
    if sudo_caller():  # who may not be able to read these when they are first needed
        import pathspec  # noqa: F401
        import pygit2  # noqa: F401

    workspace = (started.workspace or "/").encode()
    if not os.path.isdir(workspace):  # the header spells out bytes that are not UTF-8
        workspace = re.sub(rb"\\x([89a-f][0-9a-f])", lambda it: bytes.fromhex(it[1].decode()), workspace)
    snapshot = Snapshot(Disk(), os.path.realpath(workspace).rstrip(b"/"), started.home, environment)
    with as_caller():
        snapshot.take(startup_paths(started))
    return snapshot


class ContentRecorder:
    """Without a snapshot, it does nothing."""

    def __init__(
        self,
        started: RunStarted,
        snapshot: Snapshot | None,
        credentials: CredentialFiles,
        is_log: Callable[[bytes], bool],
    ) -> None:
        # An `.npmrc` that held no token is settings, and any that it gains is redacted.
        plain = set(started.baseline.get("plain_files", ()))

        def is_credential(path: bytes) -> bool:
            name = decode(path)
            return (
                bool(credentials.candidates([path]))
                and name not in plain
                and credentials.is_credential_file(name)
            )

        self._tracker = snapshot and ContentTracker(started, snapshot, is_credential, is_log)

    @property
    def is_busy(self) -> bool:
        return bool(self._tracker and self._tracker.is_busy)

    def take(self, reports: Sequence[Report]) -> list[Entry]:
        return self._guarded(lambda tracker: tracker.take(reports))

    def finish(self) -> Iterator[list[Entry]]:
        """Yield the remaining entries, in batches."""
        yield self._guarded(ContentTracker.finish)
        while entries := self._guarded(ContentTracker.ready):
            yield entries

    def _guarded(self, step: Callable[[ContentTracker], list[Entry]]) -> list[Entry]:
        """The agent controls the tracker's input, so a bug in it must not stop the recording of events."""
        if not self._tracker:
            return []
        try:
            with as_caller():
                return step(self._tracker)
        except Exception as fault:  # noqa: BLE001
            self._tracker = None
            detail = f"Later contents of files are missing because of {describe_fault(fault)}."
            notice(detail)
            return [Gap(kind="incomplete", detail=detail, ts=time.time_ns(), hides=("file",))]
