"""Where the recorder reads the folder that holds a repository's refs and objects."""

import os

from agentscope.record.containers.tracker import FollowedContainer


class GitFolder:
    """One on the host."""

    def __init__(self, path: str) -> None:
        self.path = self.name = path

    def copies(self, name: str) -> list[str]:
        """Where to read something in it. A file is the first of them, and a folder all of them."""
        return [f"{self.path}/{name}"]

    def locate(self, name: str) -> str:
        return next(iter(self.copies(name)), "")

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.locate("objects"))


class ContainerGitFolder(GitFolder):
    """That of a container's workspace. It is spread over the layers, and named as `docker cp` would."""

    def __init__(self, container: FollowedContainer) -> None:
        super().__init__(f"{container.workspace}/.git")
        self.container = container
        self.name = f"{container.container_id[:12]}:{self.path}"

    def copies(self, name: str) -> list[str]:
        found = self.container.layers.copies(f"{self.path}/{name}")
        return [path for path in found if not os.path.islink(path)]  # a link would lead to the host

    @property
    def exists(self) -> bool:
        return super().exists and not self.container.layers.is_removed
