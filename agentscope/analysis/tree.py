"""The run's processes as a tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from agentscope.store.rows import Process


class ProcessTree:
    """Iterates in order of start, so parents come before their children."""

    def __init__(self, processes: Iterable[Process]) -> None:
        self._by_id = {process.process_id: process for process in processes}
        self._children: dict[int | None, list[Process]] = defaultdict(list)
        for process in self._by_id.values():
            self._children[process.parent_id].append(process)

    def __getitem__(self, process_id: int) -> Process:
        return self._by_id[process_id]

    def __iter__(self) -> Iterator[Process]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def roots(self) -> list[Process]:
        return self._children.get(None, [])

    def parent(self, process: Process) -> Process | None:
        return None if process.parent_id is None else self._by_id.get(process.parent_id)

    def children(self, process: Process) -> list[Process]:
        return self._children.get(process.process_id, [])

    def ancestors(self, process: Process) -> Iterator[Process]:
        """Nearest first, without `process` itself."""
        while (parent := self.parent(process)) and parent.process_id < process.process_id:
            yield parent
            process = parent

    def subtree(self, process: Process) -> Iterator[Process]:
        """`process` and all its descendants, depth first."""
        pending = [process]
        while pending:
            current = pending.pop()
            yield current
            pending.extend(reversed(self.children(current)))
