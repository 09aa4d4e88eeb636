"""Where in the tree the processes are that wrote a log or spoke to a model."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from agentscope.model.run import Process, ProcessTree, RecordedStep


class Writers:
    def __init__(self, steps: list[RecordedStep], tree: ProcessTree) -> None:
        self._tree = tree
        named = {step.writer_id for step in steps if step.kind != "mark"}
        self.ids = {process.process_id for process in tree if process.process_id in named}
        self._within: dict[int, set[int]] = defaultdict(set)
        for writer in sorted(self.ids):
            for process in (tree[writer], *tree.ancestors(tree[writer])):
                self._within[process.process_id].add(writer)

    def with_ancestors(self) -> list[Process]:
        return [self._tree[number] for number in self._within]

    def within(self, process: Process) -> set[int]:
        """Those in its subtree, itself included."""
        return self._within.get(process.process_id) or set()

    def above(self, process: Process) -> Iterator[int]:
        """Those among its ancestors, nearest first."""
        writer = self._nearest_above.get(process.process_id)
        while writer:
            yield writer
            writer = self._nearest_above[writer]

    @cached_property
    def _nearest_above(self) -> dict[int | None, int | None]:
        nearest: dict[int | None, int | None] = {}
        for process in self._tree:
            parent = process.parent_id
            nearest[process.process_id] = parent if parent in self.ids else nearest.get(parent)
        return nearest
