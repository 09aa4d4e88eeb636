"""Telling from a process's command line that it may be one of the agent's chores."""

import posixpath
import re
from fnmatch import fnmatchcase
from itertools import pairwise

from agentscope.knowledge import agents
from agentscope.knowledge.agents import Agent, HousekeepingCommand
from agentscope.model.run import Process
from agentscope.patterns.matching import Argv, carried_script, spellings
from agentscope.patterns.programs import identify, identify_command
from agentscope.patterns.shell import all_commands

_GIT_VALUED_OPTIONS = ("-c", "-C", "--git-dir", "--work-tree", "--namespace")


def known_chore(agent: Agent | None, process: Process) -> HousekeepingCommand | None:
    if agent is None:
        return None
    line = carried_script(process) or " ".join(process.argv)
    return next((chore for chore in agent.housekeeping if re.fullmatch(chore.command, line, re.DOTALL)), None)


def is_known_hook(agent: Agent | None, parent: Process, process: Process) -> bool:
    variable = agent.hook_variable if agent else None
    return variable is not None and variable in process.environment and variable not in parent.environment


def hook_marks(parent: Process, process: Process) -> set[str]:
    """The variables, of those with which agents mark hooks, that `parent` set for `process`."""
    added = process.environment.keys() - parent.environment.keys()
    return {name for name in added if any(fnmatchcase(name, pattern) for pattern in agents.HOOK_VARIABLES)}


def only_file(process: Process) -> str | None:
    """The path of the one file that it runs, as written."""
    if (script := carried_script(process)) is None:
        return identify(process).script or process.exe
    if len(commands := list(all_commands(script))) == 1 and not commands[0].builtin:
        return identify_command(commands[0].argv).script or commands[0].argv[0]
    return None


def is_named_like_a_hook(process: Process) -> bool:
    # The first test is only there to be quick.
    return "hook" in " ".join(process.argv).lower() and bool(
        re.search(agents.HOOK_FILE, only_file(process) or "")
    )


def is_given_by_user(parent: Process, process: Process) -> bool:
    """The agent was started with this command, as in `--test-cmd 'make test'` or `--lint-cmd 'go: lint'`."""
    line = carried_script(process) or " ".join(process.argv)
    options = [*pairwise(parent.argv), *(word.partition("=")[::2] for word in parent.argv)]
    return any(
        re.fullmatch(rf"{re.escape(re.sub(r'^[a-z]+: ', '', value))}(?: [\w./@'-]+)*", line)
        for option, value in options
        if value and re.fullmatch(agents.COMMAND_OPTION, option)
    )


def git_arguments(process: Process) -> list[str] | None:
    """From the subcommand on. None if the program is not git."""
    if posixpath.basename(process.exe) != "git":
        return None
    helper = posixpath.basename("".join(process.argv[:1])).partition("git-")[2]
    words = [helper, *process.argv[1:]] if helper else process.argv[1:]
    start = 0
    while start < len(words) and words[start].startswith("-"):
        start += 2 if words[start] in _GIT_VALUED_OPTIONS else 1
    return words[start:]


def uses_own_repository(process: Process) -> bool:
    """It is git with a git directory apart from its work tree, as for snapshots."""
    if git_arguments(process) is None:
        return False
    given = re.search(r" --git-dir[ =](\S+)", " ".join(process.argv))
    folder = given[1] if given else process.environment.get("GIT_DIR")
    return folder is not None and posixpath.join(process.cwd, folder) != f"{process.cwd}/.git"


def is_formatter(process: Process) -> bool:
    """A formatter or a linter, by its name."""
    program = identify(process)
    if is_editor(process) and not program.script:
        return False
    is_task = program.ecosystem is not None and re.fullmatch(agents.FORMATTING, " ".join(program.operands))
    return bool(is_task or re.fullmatch(agents.FORMATTER, program.name))


def is_editor(process: Process) -> bool:
    program = identify(process)
    return program.inline is not None or bool(re.fullmatch(agents.EDITOR, posixpath.basename(process.exe)))


def is_checker(process: Process) -> bool:
    """A formatter, linter, language server, test runner or compiler."""
    program = identify(process)
    is_server = program.inline is None and re.search(agents.LANGUAGE_SERVER, " ".join(process.argv[:3]))
    return bool(is_server or program.roles & {"runner", "builder"}) or is_formatter(process)


def is_probe(process: Process) -> bool:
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
