"""When the kernel saw the commands of some calls start."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from agentscope.model.run import Process, ProcessTree, RecordedStep
from agentscope.patterns.matching import CommandIndex, command_key

# Below this, the script runs other programs as well, and may be the user's own launcher.
_SURE = 0.9


def command_of(call: RecordedStep) -> str:
    return command_key(call.command or "")


def command_run_by(process: Process, index: CommandIndex) -> str | None:
    match = index.as_script(process) if process.exec_at else None
    return match.key if match and match.confidence > _SURE else None


class Starts:
    def __init__(self, calls: Iterable[RecordedStep], tree: ProcessTree) -> None:
        self._calls = [call for call in calls if call.command]
        self._tree = tree

    def of(self, command: str) -> list[datetime]:
        """In order of time. `command` is as `command_of` gives it."""
        return self._by_command.get(command, [])

    @cached_property
    def _by_command(self) -> dict[str, list[datetime]]:
        """Most runs have no history and a right clock, and never need this."""
        index = CommandIndex(self._calls)
        starts = defaultdict(list)
        pending = [child for root in self._tree.roots() for child in self._tree.children(root)]
        while pending:
            process = pending.pop()
            # No further than a match, since a sandbox passes the same script down through several programs.
            if command := command_run_by(process, index):
                starts[command].append(process.started_at)
            else:
                pending += self._tree.children(process)
        return {command: sorted(times) for command, times in starts.items()}
