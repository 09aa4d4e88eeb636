"""The run's containers, and which files are a container's own."""

from functools import cached_property

from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.model.containers import Container, host_path, mount_around
from agentscope.model.run import Process
from agentscope.query.containers import mounted_paths


class Containers:
    """In facts, a file behind a bind mount has the host's path, and any other the path seen inside."""

    def __init__(self, model: RunModel) -> None:
        self._model = model
        self.all: list[Container] = model.all_containers
        self._by_id: dict[str | None, Container] = {it.container_id: it for it in self.all}
        self.created = {container.container_id for container in self.all if container.created_at}

    def is_own_file(self, process_id: int, path: str) -> bool:
        """Whether the process used this path in a container's own file system or volumes, not the host's."""
        return self._model.tree[process_id].container_id is not None and path not in self._mounted

    def is_hidden_from(self, reader: int, writer: int, path: str) -> bool:
        """Whether `writer` changed the path in a container's own files, which `reader` does not share."""
        ids = [self._model.tree[process_id].container_id for process_id in (reader, writer)]
        if ids[0] == ids[1] or not self.is_own_file(writer, path):
            return False
        mounts = [mount_around(self._by_id[it].mounts, path) for it in ids if it in self._by_id]
        volumes = [it.source for it in mounts if it and it.type == "volume"]
        return len(volumes) == len(set(volumes))

    def share_file(self, one: int, other: int, path: str) -> bool:
        """Whether the path names the same file for both processes."""
        return not (self.is_hidden_from(one, other, path) or self.is_hidden_from(other, one, path))

    def have_one_image(self, one: int, other: int) -> bool:
        found = [self._by_id.get(self._model.tree[it].container_id) for it in (one, other)]
        return all(found) and len({it.image for it in found if it}) == 1

    def is_scratch_copy(self, process_id: int, path: str) -> bool:
        """Whether the process used this path in a step's own copy of an image, which still has the file."""
        container = self._by_id.get(self._model.tree[process_id].container_id)
        is_copy = container and container.step_id and not mount_around(container.mounts, path)
        return bool(is_copy) and self.is_own_file(process_id, path)

    def host_paths(self, path: str) -> set[str]:
        """What a path that is seen inside stands for, where it lies in a bind mount."""
        return {outside for container in self.all if (outside := host_path(container.mounts, path))}

    def processes_in(self, container: Container) -> list[Process]:
        """In order of start."""
        return self._members.get(container.container_id, [])

    @cached_property
    def host_homes(self) -> list[str]:
        """The run's homes, without that of an agent inside a container."""
        agents = (it for it in self._model.tree if it.attribution == "agent" and not it.container_id)
        homes = [self._model.run.home, *(agent.environment.get("HOME") for agent in agents)]
        return self._model.paths.with_real_paths(homes)

    @cached_property
    def _mounted(self) -> set[str]:
        return mounted_paths(self._model.query)

    @cached_property
    def _members(self) -> dict[str | None, list[Process]]:
        return grouped(self._model.tree, lambda process: process.container_id)
