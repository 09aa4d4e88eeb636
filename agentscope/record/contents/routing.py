"""Sorting reports by the file system that they concern: the host's, or a container's own."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agentscope.journal.entries import Event, Executed, Exited, Forked, Gap, PackedEvents
from agentscope.record.backend import Change, Copied, JsonWritten, Payload, Report
from agentscope.record.containers.tracker import ContainerTracker, FollowedContainer
from agentscope.record.contents import activity
from agentscope.record.contents.activity import Access, Reads

Sorted = dict[FollowedContainer | None, list[Report | Access | Reads]]
"""None stands for the host, whose files include those behind a bind mount, under the host's paths."""


class Router:
    def __init__(self, containers: ContainerTracker) -> None:
        self._containers = containers
        self._early: list[Access | Reads | Change] = []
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
            if isinstance(report, PackedEvents) or (isinstance(report, Copied) and not report.lost):
                for use in report.changes if isinstance(report, Copied) else activity.from_packed(report):
                    is_known = use.process in self._waited or self._containers.has_heard_of(use.process)
                    (uses if is_known else self._early).append(use)
            elif isinstance(report, Copied | Gap):
                for container in (None, *everywhere):
                    found[container].append(report)
            else:
                for container, seen in self._route(report):
                    found[container].append(seen)
        self.newest = max((use.ts for use in uses), default=0)
        for use in uses:
            for container, used in self._route_reads(use) if isinstance(use, Reads) else self._route_use(use):
                found[container].append(Copied([used], len(used.data)) if isinstance(used, Change) else used)
        return found

    def _route(self, report: Report) -> Iterator[tuple[FollowedContainer | None, Report]]:
        if on_host := self._containers.as_on_host(report):
            yield None, on_host
        if isinstance(report, Event | Forked | Executed | Exited | Payload | JsonWritten):
            container = self._containers.container_of(report.process)
            if container and not (on_host and isinstance(report, Event) and report.target):
                yield container, report

    def _route_reads(self, reads: Reads) -> Iterator[tuple[FollowedContainer | None, Access | Reads]]:
        container = self._containers.container_of(reads.process)
        if not self._containers.is_setup(reads.process):
            yield container, reads
        if container and container.has_mounts:
            # A secret that is read on one side can be written on the other.
            for ts, path in zip(reads.times, reads.paths, strict=True):
                if outside := container.on_host(os.fsdecode(path)):
                    yield None, Access(ts, reads.process, "read", os.fsencode(outside))

    def _route_use(self, use: Access | Change) -> Iterator[tuple[FollowedContainer | None, Access | Change]]:
        container = self._containers.container_of(use.process)
        if not container:
            if not self._containers.is_setup(use.process):
                yield None, use
            return
        if not use.path:  # a pipe, which can join a process inside to one outside
            yield container, use
            yield None, use
        elif outside := container.on_host(os.fsdecode(use.path)):
            yield None, use._replace(path=os.fsencode(outside))
        else:
            container.find_workspace(os.path.dirname(os.fsdecode(use.path)))
            yield container, use
