"""Which processes are in which container, who asked for them, and where their files lie."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from agentscope.journal.entries import ContainerSeen, EngineUsed, Entry, Event, Executed, Exited, Forked, Gap
from agentscope.journal.layout import SERIALS
from agentscope.knowledge import containers as known
from agentscope.model.containers import host_path, mount_around
from agentscope.record import proc
from agentscope.record.backend import Copied, EngineMessage, Report
from agentscope.record.containers import descriptions, removals
from agentscope.record.containers.descriptions import UNREADABLE, Description
from agentscope.record.containers.layers import Layers
from agentscope.record.containers.requests import EngineRequests, gap_for
from agentscope.record.engine_api import ask_engine
from agentscope.record.replay import Replay
from agentscope.text import decode

_ID = re.compile(r"(?<=/)[0-9a-f]{64}(?=[/.])")
_INSPECTING_THREADS = 4
# A process's events are all reported, and its files all settled, within this long after its end.
_SETTLING_NS = 3_000_000_000
_REMOVED_LAYER = "/proc/removed"


@dataclass(eq=False)
class FollowedContainer:
    container_id: str
    created_by: tuple[int, int] | None = None
    """The time and the process."""
    description: Description | None = None
    inspection: Future[Description] | None = None
    layers: Layers = field(default_factory=lambda: Layers([]))
    first_used_at: int = 0
    """When a runtime first started something in it for the run."""
    has_run: bool = False
    workspace: str | None = None
    has_repository: bool = False
    folders_seen: set[str] = field(default_factory=set)
    running: set[int] = field(default_factory=set)
    """The traced processes in it."""

    @property
    def has_mounts(self) -> bool:
        return bool(self.description and self.description.mounts)

    def on_host(self, path: str) -> str | None:
        mounts = self.description and self.description.mounts
        return host_path(mounts, path) if mounts else None

    def is_mounted(self, path: str) -> bool:
        return self.description is not None and mount_around(self.description.mounts, path) is not None

    def is_in_volume(self, path: str) -> bool:
        """Whether the path is in a volume that the recorder can read."""
        mount = mount_around(self.description.mounts, path) if self.description else None
        return mount is not None and mount.destination in self.layers.volumes

    def find_workspace(self, folder: str, *, is_working_directory: bool = False) -> None:
        """The workspace is the first repository that is worked in, or else the first working directory."""
        if self.has_repository or folder in self.folders_seen or self.on_host(folder):
            return
        self.folders_seen.add(folder)
        if repository := self.layers.repository_around(folder):
            self.workspace, self.has_repository = repository, True
        elif is_working_directory and folder != "/":
            self.workspace = self.workspace or folder


@dataclass(frozen=True)
class _Place:
    """Where a process stands between a client and a container. Its forks share it."""

    client: int
    container: FollowedContainer | None = None
    sets_up: bool = False
    is_closed: bool = False
    """Every program that it runs is set-up too: the engine chose them, or a gap stands for them."""
    runtime: int | None = None
    joining: bool = False
    """It has entered the container's namespaces, so its next program is the container's."""

    @property
    def is_inside(self) -> bool:
        return self.container is not None and not self.sets_up


class ContainerTracker:
    def __init__(self) -> None:
        self._requests = EngineRequests()
        self._containers: dict[str, FollowedContainer] = {}
        self.active: dict[FollowedContainer, int] = {}
        """Those in which something runs or has just run, each with the last time at which something did."""
        self._places: dict[int, _Place] = {}
        self._podman_writes = Replay()
        self._has_podman = self._has_mounts = False
        self._heard_of: set[int] = set()
        self._client_exits: dict[int, int] = {}
        self._unseen: dict[tuple[int, known.UnseenWork], int] = {}
        """When each run of Podman began work that is not followed."""
        self._podman_removals: dict[int, list[removals.Removal]] = {}
        self._inspector = ThreadPoolExecutor(_INSPECTING_THREADS)

    @property
    def is_in_use(self) -> bool:
        """Whether the run has spoken to an engine or run Podman."""
        return bool(self._requests.clients or self._places)

    def has_heard_of(self, process: int) -> bool:
        """Whether the process's start has been reported since containers came into use."""
        return process in self._heard_of

    def is_setup(self, process: int) -> bool:
        return process in self._places and self._places[process].sets_up

    def lasting_path(self, process: int, path: bytes) -> bytes:
        """A path to a file that a process has written, which leads there also after the process has ended."""
        if not (container := self.container_of(process)):
            return path
        inside, layer = re.sub(known.CONTAINER_ROOT, "", os.fsdecode(path)), container.layers.writable
        if layer and os.path.isdir(layer) and not container.is_mounted(inside):
            return os.fsencode(layer + inside)
        return os.fsencode(container.on_host(inside) or path)

    def container_of(self, process: int) -> FollowedContainer | None:
        place = self._places.get(process)
        return place.container if place and place.is_inside else None

    def readable_paths(self, path: bytes, with_own_files: bool) -> set[bytes]:
        """Where the recorder can read the files that this path names in the active containers."""
        if not (with_own_files or self._has_mounts):
            return set()
        name = os.fsdecode(path)
        found = (
            it.on_host(name) or (it.layers.current(name) if with_own_files else None)
            for it in self.active
            if with_own_files or it.has_mounts
        )
        return set(map(os.fsencode, filter(None, found)))

    def take(self, reports: Sequence[Report]) -> list[Report]:
        """Return the reports without the engines' messages, and with what is known of containers added."""
        taken: list[Report] = []
        self._keep_podmans_writes(reports)
        if self.active:
            since = max(self.active.values()) - _SETTLING_NS
            self.active = {it: ts for it, ts in self.active.items() if it.running or ts > since}
        for report in reports:
            match report:
                case EngineMessage():
                    taken += self._heard(report)
                    continue
                case Forked() if report.parent in self._places:
                    self._places[report.process] = self._places[report.parent]
                case Executed():
                    taken += self._executed(report)
                case Event(kind="namespace", error=0) if place := self._places.get(report.process):
                    if place.runtime not in (None, report.process) and not place.joining:
                        self._places[report.process] = replace(place, joining=True)
                    if place.sets_up:
                        continue
                case Exited() if report.process in self._requests.clients or self._is_podman(report.process):
                    self._client_exits[report.process] = report.ts
                    # A remote Podman's requests tell more. One that fails on several may have removed some.
                    asked = self._podman_removals.get(report.process, [])
                    if report.process in self._requests.clients or (report.exit_code and len(asked) == 1):
                        asked.clear()
            if self._places and isinstance(report, Forked | Executed | Exited):
                self._note_activity(report)
            taken.append(report)
        if self.is_in_use:
            self._heard_of.update(it.process for it in reports if isinstance(it, Forked | Executed))
        return taken

    def finish(self) -> Iterator[Entry]:
        for container in self._containers.values():
            self._await_inspection(container)
            yield _entry(container)
        yield from self._requests.gaps(self._client_exits)
        created = [it for it in map(_entry, self._containers.values()) if it.ts]
        names = {it.name: it.ts for it in reversed(created) if it.name and it.ts}
        removed = [*self._requests.removals(), *chain.from_iterable(self._podman_removals.values())]
        yield from removals.gaps(removed, {it.container_id for it in created}, names)
        for (process, work), ts in self._unseen.items():
            yield gap_for(work, process, ts, self._client_exits.get(process))

    def _is_podman(self, process: int) -> bool:
        return process in self._places and self._places[process].client == process

    def _note_activity(self, report: Forked | Executed | Exited) -> None:
        if container := self.container_of(report.process):
            self.active[container] = report.ts
            container.running.add(report.process)
            if not isinstance(report, Forked):
                container.running.discard(report.previous if isinstance(report, Executed) else report.process)

    def _keep_podmans_writes(self, reports: Sequence[Report]) -> None:
        self._has_podman |= any(isinstance(it, Executed) and it.exe.endswith(b"/podman") for it in reports)
        if self._has_podman:
            for report in reports:
                if isinstance(report, Copied):
                    report.changes = list(report.changes)  # others read them too
            self._podman_writes.feed(reports)

    def _heard(self, message: EngineMessage) -> Iterator[Entry]:
        was_client = message.process in self._requests.clients
        if created := self._requests.take(message):
            by = created.by
            container = FollowedContainer(created.container_id, (by.ts, by.process), created.description)
            self._containers[container.container_id] = container
            self._inspect(container, by)
            yield _entry(container)
        if not was_client and message.process in self._requests.clients:
            yield EngineUsed(message.process)

    def _executed(self, entry: Executed) -> Iterator[Entry]:
        place, exe = self._places.get(entry.previous), os.fsdecode(entry.exe)
        if place and place.container and (place.is_inside or place.joining):
            if place.joining:
                entry.container_id, entry.client = place.container.container_id, place.client
            self._places[entry.process] = _Place(place.client, place.container)
            yield from self._ran_inside(place.container, entry)
            return
        after = self._as_runtime(entry, place, exe) or _as_helper(entry, place, exe)
        if after and after.client == entry.process and (asked := removals.by_podman(entry)):
            self._podman_removals[entry.process] = asked
        if after and not after.sets_up and (work := _unseen_work(entry)):
            after = replace(after, sets_up=True, is_closed="process" in work.hides)
            self._unseen.setdefault((after.client, work), entry.ts)
        if after:
            self._places[entry.process] = after
            entry.sets_up_container = after.sets_up
            entry.client = after.client if entry.previous == SERIALS["engine"] else None

    def _as_runtime(self, entry: Executed, place: _Place | None, exe: str) -> _Place | None:
        """The place of a runtime that starts a container, or a command in one, for a traced process."""
        by_engine = entry.previous == SERIALS["engine"]
        if not (pid_file := _option(entry, b"--pid-file")) or (place and place.runtime):
            return None
        if not (ids := _ID.findall(pid_file)) or not (by_engine or re.fullmatch(known.RUNTIME, exe)):
            return None
        container = self._containers.get(ids[0]) or FollowedContainer(ids[0])
        name = container.description and container.description.name
        if request := self._requests.asker(ids[-1], name or None, vouched=by_engine and len(ids) == 1):
            client = request.process
            if not container.description:
                self._inspect(container, request)
        elif place:
            client = place.client
            bundle = _option(entry, b"--bundle") or pid_file.partition("/userdata/")[0] + "/userdata"
            self._read_bundle(container, entry, Path(bundle), client)
        elif by_engine:  # a restart policy, or somebody else's start of a container that the run made
            client = container.created_by[1] if container.created_by else 0
        else:
            return None
        self._containers[container.container_id] = container
        container.first_used_at = container.first_used_at or entry.ts
        return _Place(client, container, sets_up=True, is_closed=by_engine, runtime=entry.process)

    def _read_bundle(
        self, container: FollowedContainer, runtime: Executed, bundle: Path, client: int
    ) -> None:
        if container.description:
            return
        if b"create" in runtime.argv:
            container.created_by = runtime.ts, client

        def read(path: Path) -> bytes:
            """A brief container's files are gone by now, and so come from the copies of Podman's writes."""
            with contextlib.suppress(OSError):
                return self._podman_writes.before(bytes(path), runtime.ts) or path.read_bytes()
            return b""

        with contextlib.suppress(*UNREADABLE):
            description = descriptions.from_podman_bundle(bundle, container.container_id, read)
            container.description = _trusted(description, runtime.credentials.euid)

    def _inspect(self, container: FollowedContainer, request: EngineMessage) -> None:
        """Ask the engine in the background, since it answers only once the container has started."""

        def inspect() -> Description:
            try:
                details = ask_engine(request.path, f"/containers/{container.container_id}/json")
                found = descriptions.from_inspection(details)
            except ValueError:
                if not (found := container.description or Description()).image:
                    raise
            if not found.layers:
                # It is being removed, or is gone already. Its image still has the files as they were.
                with contextlib.suppress(*UNREADABLE):
                    image = ask_engine(request.path, f"/images/{quote(found.image or '')}/json")
                    if layers := descriptions.listed_layers(image):
                        found = replace(found, layers=[_REMOVED_LAYER, *layers])
            return _trusted(found, request.engine_uid)

        container.inspection = container.inspection or self._inspector.submit(inspect)

    def _await_inspection(self, container: FollowedContainer) -> None:
        inspection, container.inspection = container.inspection, None
        with contextlib.suppress(*UNREADABLE):
            container.description = inspection.result() if inspection else container.description

    def _ran_inside(self, container: FollowedContainer, entry: Executed) -> Iterator[Entry]:
        is_first, container.has_run = not container.has_run, True
        if is_first:
            self._await_inspection(container)
            if found := container.description:
                container.layers = Layers(found.layers or _mounted_layers(entry.pid), found.volumes)
                self._has_mounts |= container.has_mounts
            else:
                detail = "A container's mounts could not be read, so its files may be the host's."
                yield Gap(kind="daemon", detail=detail, ts=entry.ts, process=entry.process, hides=("file",))
        before = container.workspace
        container.find_workspace(os.fsdecode(entry.cwd), is_working_directory=entry.container_id is not None)
        if is_first or container.workspace != before:
            yield _entry(container)


def _option(entry: Executed, name: bytes) -> str | None:
    return os.fsdecode(entry.argv[entry.argv.index(name) + 1]) if name in entry.argv[:-1] else None


def _as_helper(entry: Executed, place: _Place | None, exe: str) -> _Place | None:
    """The place of Podman, which needs no engine, or of a program that it or a runtime runs to set up."""
    is_podman = exe.endswith("/podman") and re.fullmatch(known.PODMAN, exe)
    if not place:
        return _Place(entry.process) if is_podman else None
    if is_podman and re.fullmatch(known.PODMAN_STORAGE_HELPER, decode(b"".join(entry.argv[:1]))):
        return replace(place, sets_up=True)
    if place.is_closed or is_podman or (place.sets_up and re.fullmatch(known.RUNTIME_COPY, exe)):
        return replace(place, runtime=entry.process) if place.runtime == entry.previous else place
    return replace(place, sets_up=True) if re.fullmatch(known.PODMAN_HELPER, exe) else None


def _unseen_work(podman: Executed) -> known.UnseenWork | None:
    command = decode(b" ".join(podman.argv))
    return next((it for it in known.PODMAN_UNSEEN_WORK if re.fullmatch(it.request, command, re.DOTALL)), None)


def _trusted(description: Description, engine_uid: int) -> Description:
    """Drop the folders that another user's engine names, which could be any that root can read."""
    return description if engine_uid in (0, os.geteuid()) else replace(description, layers=[], volumes={})


def _mounted_layers(pid: int) -> list[str]:
    return descriptions.layers_in(os.fsdecode(proc.read(pid, "mountinfo")))


def _entry(container: FollowedContainer) -> ContainerSeen:
    description = container.description or Description()
    ts, process = container.created_by or (None, None)
    return ContainerSeen(
        container_id=container.container_id,
        ts=ts,
        process=process,
        image=description.image,
        name=description.name,
        mounts=description.mounts,
        privileges=description.privileges,
        workspace=container.workspace and decode(os.fsencode(container.workspace)),
    )
