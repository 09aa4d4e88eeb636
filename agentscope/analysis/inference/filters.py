"""How much of a command's output reaches its step's result, past pipes and redirections."""

import re
from collections.abc import Sequence

from agentscope.analysis.facts.project import is_source
from agentscope.analysis.inference.script import Command
from agentscope.knowledge import effects, filenames, runners


def is_shown(command: Command, commands: Sequence[Command]) -> bool:
    """Whether its output reaches the step's result, directly or through a file that the step shows."""
    target = (command.readers or [command])[-1].simple.stdout
    if command.simple.nesting == "substitution":
        return False
    return target is None or any(target.path in _files_shown(it) for it in commands)


def shows_other_files(commands: Sequence[Command]) -> bool:
    """Whether the step shows a file that may hold an old report."""
    fresh = {it.simple.stdout.path for it in commands if it.simple.stdout and it.name not in runners.INERT}
    fresh |= {path for it in commands if it.name == "tee" for path in it.operands}
    shown = (path for it in commands for path in _files_shown(it))
    return any(path not in fresh and not is_source(path) and not _is_settings(path) for path in shown)


def keeps_all(reader: Command, output: str) -> bool:
    if reader.name in ("head", "tail"):
        limit = re.search(r"(?:-n ?|-|--lines=)(\d{1,9})$|^$", " ".join(reader.argv[1:]))
        return limit is not None and output.strip().count("\n") + 1 < int(limit[1] or 10) - 1
    return reader.name in ("cat", "tee")


def keeps_failures(reader: Command, output: str) -> bool:
    """Whether a failure would show through the filter. Runners and task runners end by reporting one."""
    if reader.name in effects.MATCHERS:
        seeks_failure = bool(re.search(effects.SEEKS_FAILURE, " ".join(reader.argv[1:])))
        return seeks_failure != reader.has_option("v")
    return reader.name == "tail" or keeps_all(reader, output)


def _files_shown(command: Command) -> list[str]:
    if command.simple.stdout or command.name not in effects.VIEWERS | effects.MATCHERS:
        return []
    if command.name == "sed" and command.has_option("i", "--in-place"):
        return []
    return command.operands[command.name in {"sed", *effects.MATCHERS} :]


def _is_settings(path: str) -> bool:
    return bool(re.search(filenames.SETTINGS_FILE, path))
