"""Telling from a process's command line that it may be one of the agent's chores."""

import posixpath
import re

from agentscope.analysis.matching import Argv, carried_script, spellings
from agentscope.analysis.programs import identify, identify_command
from agentscope.analysis.shell import all_commands
from agentscope.knowledge.agents import FILTERS, HOOK_FILE, PROBE_OPTIONS, PROBES, Agent, Chore
from agentscope.store.rows import Process


def known_chore(agent: Agent | None, process: Process) -> Chore | None:
    if agent is None:
        return None
    line = carried_script(process) or " ".join(process.argv)
    return next((chore for chore in agent.chores if re.fullmatch(chore.command, line, re.DOTALL)), None)


def is_known_hook(agent: Agent | None, parent: Process, process: Process) -> bool:
    variable = agent.hook_variable if agent else None
    return variable is not None and variable in process.environment and variable not in parent.environment


def hook_file(process: Process) -> str | None:
    """The name of the one file that it runs, if that is named or placed as hooks are."""
    if "hook" not in " ".join(process.argv).lower():
        return None
    if (script := carried_script(process)) is None:
        path = identify(process).script or process.exe
    elif len(commands := list(all_commands(script))) == 1 and not commands[0].builtin:
        path = identify_command(commands[0].argv).script or commands[0].argv[0]
    else:
        return None
    return posixpath.basename(path) if re.search(HOOK_FILE, path) else None


def is_probe(process: Process) -> bool:
    script = carried_script(process)
    if script is None:
        return any(map(_probes, spellings(process)))
    commands = list(all_commands(script))
    return any(_probes(command.argv) for command in commands) and all(
        command.builtin or command.program in FILTERS or _probes(command.argv) for command in commands
    )


def _probes(argv: Argv) -> bool:
    return bool(argv) and (
        argv[0].rpartition("/")[2] in PROBES or (len(argv) == 2 and argv[1] in PROBE_OPTIONS)
    )
