"""Recognising agents, and the commands that agents run for themselves, from a process's command line."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise

from agentscope.knowledge import agents
from agentscope.knowledge.agents import AGENTS, Agent, HousekeepingCommand
from agentscope.knowledge.stop_hooks import HOOK_COMMAND
from agentscope.model.run import Process
from agentscope.patterns.matching import Argv, carried_script, spellings
from agentscope.patterns.programs import identify, identify_command
from agentscope.patterns.shell import all_commands

_GIT_VALUED_OPTIONS = ("-c", "-C", "--git-dir", "--work-tree", "--namespace")


def known_agent(process: Process) -> Agent | None:
    """Return the listed agent whose program the process runs, if any."""
    return _agent_running(process.exe, process.script, *process.argv[:1], identify(process).script)


@lru_cache(maxsize=4096)
def _agent_running(*names: str | None) -> Agent | None:
    paths = ["/" + name for name in names if name]
    return next((agent for agent in AGENTS if any(path.endswith(agent.programs) for path in paths)), None)


def known_housekeeping(agent: Agent | None, process: Process) -> HousekeepingCommand | None:
    """Return the housekeeping command listed for `agent` that the process runs, if any."""
    if agent is None:
        return None
    line = carried_script(process) or " ".join(process.argv)
    return next((known for known in agent.housekeeping if re.fullmatch(known.command, line, re.DOTALL)), None)


def is_known_hook(agent: Agent | None, parent: Process, process: Process) -> bool:
    """Whether `parent` gave the process the variable with which `agent` marks its hooks."""
    variable = agent.hook_variable if agent else None
    return variable is not None and variable in process.environment and variable not in parent.environment


def is_our_hook(process: Process) -> bool:
    """Whether the whole command is agentscope's stop hook."""
    return bool(re.fullmatch(HOOK_COMMAND, carried_script(process) or " ".join(process.argv)))


def hook_variables(parent: Process, process: Process) -> set[str]:
    """Return the variables in `HOOK_VARIABLES` that `parent` set for `process`."""
    added = process.environment.keys() - parent.environment.keys()
    return {name for name in added if any(fnmatchcase(name, pattern) for pattern in agents.HOOK_VARIABLES)}


def program_file(process: Process) -> str | None:
    """Return the path of the process's script or program, or None if a shell runs several commands."""
    if (script := carried_script(process)) is None:
        return identify(process).script or process.exe
    if len(commands := list(all_commands(script))) == 1 and not commands[0].builtin:
        return identify_command(commands[0].argv).script or commands[0].argv[0]
    return None


def is_named_like_a_hook(process: Process) -> bool:
    # The substring test saves parsing most scripts.
    return "hook" in " ".join(process.argv).lower() and bool(
        re.search(agents.HOOK_FILE, program_file(process) or "")
    )


def is_given_by_user(parent: Process, process: Process) -> bool:
    """Whether an option of `parent` has the process's command, as in `--test-cmd 'make test'`."""
    line = carried_script(process) or " ".join(process.argv)
    options = [*pairwise(parent.argv), *(word.partition("=")[::2] for word in parent.argv)]
    return any(
        re.fullmatch(rf"{re.escape(re.sub(r'^[a-z]+: ', '', value))}(?: [\w./@'-]+)*", line)
        for option, value in options
        if value and re.fullmatch(agents.COMMAND_OPTION, option)
    )


def git_arguments(process: Process) -> list[str] | None:
    """Return git's arguments from the subcommand on, or None if the program is not git."""
    if posixpath.basename(process.exe) != "git":
        return None
    helper = posixpath.basename("".join(process.argv[:1])).partition("git-")[2]
    words = [helper, *process.argv[1:]] if helper else process.argv[1:]
    start = 0
    while start < len(words) and words[start].startswith("-"):
        start += 2 if words[start] in _GIT_VALUED_OPTIONS else 1
    return words[start:]


def git_subcommand(process: Process) -> str | None:
    return next(iter(git_arguments(process) or []), None)


def uses_own_repository(process: Process) -> bool:
    """Whether the process is git with a git directory apart from its work tree, as for snapshots."""
    if git_arguments(process) is None:
        return False
    given = re.search(r" --git-dir[ =](\S+)", " ".join(process.argv))
    folder = given[1] if given else process.environment.get("GIT_DIR")
    return folder is not None and posixpath.join(process.cwd, folder) != f"{process.cwd}/.git"


def is_formatter(process: Process) -> bool:
    """Whether the program's name or subcommand is that of a formatter or a linter."""
    program = identify(process)
    if is_editor(process) and not program.script:
        return False
    is_task = program.ecosystem is not None and re.fullmatch(agents.FORMATTING, " ".join(program.operands))
    return bool(is_task or re.fullmatch(agents.FORMATTER, program.name))


def is_editor(process: Process) -> bool:
    """Whether the process writes whatever its arguments say, as `sed` and `python -c` do."""
    program = identify(process)
    return program.inline is not None or bool(re.fullmatch(agents.EDITOR, posixpath.basename(process.exe)))


def is_checker(process: Process) -> bool:
    """Whether the process is a formatter, linter, language server, test runner or compiler."""
    program = identify(process)
    is_server = program.inline is None and re.search(agents.LANGUAGE_SERVER, " ".join(process.argv[:3]))
    return bool(is_server or program.roles & {"runner", "builder"}) or is_formatter(process)


def is_probe(process: Process) -> bool:
    """Whether the command only inspects the machine, as `uname` and `node --version` do."""
    script = carried_script(process)
    if script is None:
        return any(map(_probes, spellings(process)))
    commands = list(all_commands(script))
    return any(_probes(command.argv) for command in commands) and all(
        command.builtin or command.program in agents.FILTERS or _probes(command.argv) for command in commands
    )


def _probes(argv: Argv) -> bool:
    return bool(argv) and (argv[0].rpartition("/")[2] in agents.PROBES or _asks_version(argv))


def _asks_version(argv: Argv) -> bool:
    arguments = argv[1:] if len(argv) == 2 else identify_command(argv).arguments
    return len(arguments) == 1 and arguments[0] in agents.PROBE_OPTIONS
