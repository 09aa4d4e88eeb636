"""Sorting reports by the file system that they concern: the host's, or a container's own."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from agentscope.journal.entries import Adopted, Event, Executed, Exited, Forked, Gap, PackedEvents
from agentscope.record.backend import Change, Copied, JsonWritten, Payload, Report
from agentscope.record.containers.tracker import ContainerTracker, FollowedContainer
from agentscope.record.contents import activity
from agentscope.record.contents.activity import Access, Reads

Sorted = dict[FollowedContainer | None, list[Report | Access | Reads]]
"""None stands for the host, whose files include those behind a bind mount, under the host's paths."""
_NOWHERE = b"/dev/null"
_Use = Access | Reads | Change
_OfProcess = Forked | Executed | Exited | Event | Payload | JsonWritten


class Router:
    def __init__(self, containers: ContainerTracker) -> None:
        self._containers = containers
        self._early: list[_Use] = []
        """These came before the report of their process's start, and wait for one batch."""
        self._waited: set[int] = set()
        self.newest = 0
        """The time of the last batch's latest use of a file, which tells how far the backend has got."""

    def sort(self, reports: Sequence[Report], everywhere: Sequence[FollowedContainer]) -> Sorted:
        """`everywhere` are the containers that must hear of lost events."""
        found: Sorted = defaultdict(list)
        if not self._containers.is_in_use:
            found[None] += reports
            return found
        uses, self._early = self._early, []
        self._waited.update(use.process for use in uses)
        for report in reports:
            match report:
                case PackedEvents():
                    uses += self._heard_of(activity.from_packed(report))
                case Copied(lost=None):
                    uses += self._heard_of(report.changes)
                case Copied() | Gap():
                    for container in (None, *everywhere):
                        found[container].append(report)
                case Forked() | Executed() | Exited() | Event() | Payload() | JsonWritten():
                    for container, seen in self._route(report):
                        found[container].append(seen)
                case Adopted():
                    found[None].append(report)
        self.newest = max((use.ts for use in uses), default=0)
        for use in uses:
            for container, used in self._route_reads(use) if isinstance(use, Reads) else self._route_use(use):
                found[container].append(Copied([used], len(used.data)) if isinstance(used, Change) else used)
        return found

    def _heard_of(self, uses: Iterable[_Use]) -> Iterator[_Use]:
        """Yield the uses by processes whose start has been reported, and hold the others back."""
        for use in uses:
            if use.process in self._waited or self._containers.has_heard_of(use.process):
                yield use
            else:
                self._early.append(use)

    def _route(self, report: _OfProcess) -> Iterator[tuple[FollowedContainer | None, Report]]:
        if self._containers.is_setup(report.process):
            return
        if not (container := self._containers.container_of(report.process)):
            yield None, report
        elif not (isinstance(report, Event) and report.target):
            yield None, report
            yield container, report
        elif name := _on_host(container, report.target.name):
            second = report.second
            if second and report.kind in ("rename", "link"):
                second = replace(second, name=_on_host(container, second.name) or _NOWHERE)
            yield None, replace(report, target=replace(report.target, name=name), second=second)
        else:
            yield container, report

    def _route_reads(self, reads: Reads) -> Iterator[tuple[FollowedContainer | None, Access | Reads]]:
        container = self._containers.container_of(reads.process)
        if not self._containers.is_setup(reads.process):
            yield container, reads
        if container and container.has_mounts:
            # A secret that is read on one side can be written on the other.
            for ts, path in zip(reads.times, reads.paths, strict=True):
                if outside := _on_host(container, path):
                    yield None, Access(ts, reads.process, "read", outside)

    def _route_use(self, use: Access | Change) -> Iterator[tuple[FollowedContainer | None, Access | Change]]:
        container = self._containers.container_of(use.process)
        if not container:
            if not self._containers.is_setup(use.process):
                yield None, use
            return
        if not use.path:  # a pipe, which can join a process inside to one outside
            yield container, use
            yield None, use
        elif outside := _on_host(container, use.path):
            yield None, use._replace(path=outside)
        else:
            if not container.has_repository:
                container.find_workspace(os.path.dirname(os.fsdecode(use.path)))
            yield container, use


def _on_host(container: FollowedContainer, path: bytes) -> bytes:
    """The host's path for a file behind a bind mount. Empty for one of the container's own."""
    return os.fsencode(container.on_host(os.fsdecode(path)) or "") if container.has_mounts else b""
