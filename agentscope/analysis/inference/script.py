"""A step's script as a list of commands, each with its folder, whether it ran, and how it ended."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from agentscope.analysis.facts.tests.processes import is_launcher
from agentscope.analysis.facts.tests.summaries import Summary
from agentscope.knowledge import effects, filenames, linters, runners
from agentscope.knowledge.toolchains import TOOLS
from agentscope.patterns.git import GitArguments, parse_arguments
from agentscope.patterns.programs import Program, identify_command
from agentscope.patterns.shell import SimpleCommand, inner_script, is_understood, simple_commands
from agentscope.patterns.workspaces import portable

UNKNOWN_FOLDER = "/?"
_MOST_NESTING = 3
_MOST_LAUNCHERS = 5
# How agents pass a commit's message.
_HERE_TEXT = r"(?s)\A\$\(cat <<-? ?['\"]?(\w+)['\"]?\n(.*)\n\s*\1\s*\)\Z"
_LONGEST_VALUE = 1000


@dataclass(eq=False)
class Command:
    simple: SimpleCommand
    cwd: str
    home: str | None
    variables: dict[str, str]
    """Those that were exported to it, or assigned before its name."""
    readers: list["Command"] = field(default_factory=list)
    """The rest of its pipeline, if it is the first."""
    is_piped_to: bool = False
    ran: bool | None = None
    exit_code: int | None = None
    has_stated_status: bool = False
    """The step's exit status gave `exit_code`, and not the output."""
    has_printed: bool = False
    """The output shows that it ran."""
    is_missing: bool = False
    is_unclear: bool = False
    """Its status does not tell its result, and its output cannot be told from that of the others."""
    shows_tests: bool = False
    """The output lists tests that passed, or is too long to be shown."""
    output: str = ""
    summary: Summary | None = None

    @cached_property
    def argv(self) -> tuple[str, ...]:
        """The words from the real program on, past `uv run`, `npx` and the like."""
        argv = self.simple.argv
        for _ in range(_MOST_LAUNCHERS):
            argv = _launched(argv) or argv
        return argv

    @cached_property
    def program(self) -> Program:
        program = identify_command(self.argv, self.cwd)
        return replace(program, script=self.script) if self.script else program

    @cached_property
    def script(self) -> str | None:
        """The project's own file that it starts by its path, as in `./check.sh`."""
        first = "".join(self.argv[:1])
        is_own = "/" in first and not re.search(r"^/|bin/", first)
        return self.path(first) if is_own else None

    @property
    def name(self) -> str:
        return self.program.name

    @cached_property
    def git(self) -> GitArguments:
        return parse_arguments(self.argv[1:] if self.name == "git" else (), self.cwd)

    @cached_property
    def operands(self) -> list[str]:
        """For a utility, its arguments that are neither options nor their values."""
        found: list[str] = []
        words = iter(self.argv[1:])
        for word in words:
            if word == "--":
                found += words
            elif word in effects.VALUED_OPTIONS.get(self.name, ()):
                next(words, "")
            elif not word.startswith("-"):
                found.append(word)
        return found

    def has_option(self, letters: str, *names: str) -> bool:
        """Whether it has one of these short options, alone or in a cluster, or one of these long ones."""
        short = rf"-[a-zA-Z]*[{letters}]"
        return any(re.match(short, it) or it.partition("=")[0] in names for it in self.argv[1:])

    def path(self, word: str, cwd: str | None = None) -> str | None:
        """The absolute path that a word names. None if the shell would have to work it out."""
        word = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda it: self.home or it[0], word)
        path = posixpath.normpath(posixpath.join(cwd or self.cwd, portable(word)))
        is_known = word and not re.search(r"[$`*?{]|^~", word) and not path.startswith(UNKNOWN_FOLDER)
        return path if is_known else None

    @property
    def is_dependable(self) -> bool:
        return (
            not self.argv or self.name in effects.DEPENDABLE or self.git.subcommand in effects.DEPENDABLE_GIT
        )


def may_run_tests(program: Program) -> bool:
    """Whether it is a test runner, or a task or a script that is named like one."""
    if "runner" in program.roles or is_launcher(program.script or ""):
        return True
    if program.script:
        return any(re.search(it, program.name) for it in (filenames.TEST_MODULE, effects.TEST_TASK))
    if program.name in linters.TASK_RUNNERS:
        return "installer" not in program.roles and any(
            re.search(effects.TEST_TASK, it) for it in program.operands[:4]
        )
    is_unknown = not (program.ecosystem or program.language or program.name in effects.TRANSPARENT)
    return is_unknown and bool(
        re.search(runners.TEST_COMMAND, " ".join([program.name, *program.operands[:1]]))
    )


def is_runner(program: Program) -> bool:
    """Whether its status is that of its tests, unlike a task's or a script's."""
    is_script = program.name == "bun" and program.operands[:1] != ["test"]
    return "runner" in program.roles and program.name not in runners.WRAPPERS and not is_script


def read_script(script: str, cwd: str, home: str | None) -> list[Command]:
    """The commands in written order, with the variables that the script sets filled in."""
    commands: list[Command] = []
    folders: dict[int | None, str] = {None: cwd}
    values: dict[str, str] = {}
    exported: dict[str, str] = {}
    first = None
    for simple in _flattened(script, _MOST_NESTING):
        simple = _expanded(simple, values) if values else simple
        if any(it.startswith("$(cat <<") for it in simple.words):
            simple = replace(simple, words=tuple(re.sub(_HERE_TEXT, r"\2", it) for it in simple.words))
        folder = folders.setdefault(simple.subshell, folders[None])
        prefixed = simple.words[: len(simple.words) - len(simple.argv)]
        command = Command(simple, folder, home, exported | dict(simple.assignments) | _assigned(prefixed))
        commands.append(command)
        if simple.nesting != "substitution":
            command.is_piped_to = simple.operator == "|" and first is not None
            if first and command.is_piped_to:
                first.readers.append(command)
            else:
                first = command
        if not simple.words:
            values |= {name: it for name, it in simple.assignments if len(it) < _LONGEST_VALUE}
        elif command.name == "export":
            exported |= _assigned(simple.words)
            home = None if "HOME" in exported else home
        elif command.name in ("cd", "pushd", "popd"):
            target = command.path("".join(command.operands[:1])) if simple.nesting == "none" else None
            folders[simple.subshell] = target or UNKNOWN_FOLDER
    return commands


def settle_statuses(commands: Sequence[Command], exit_code: int | None) -> None:
    """Work out which commands ran and how they ended, from the script's status and the known ones."""
    # The status of a pipeline is that of its last command.
    firsts = [it for it in commands if it.simple.nesting != "substitution" and not it.is_piped_to]
    lasts = [(first.readers or [first])[-1] for first in firsts]
    options = " ".join(word for it in commands if it.name == "set" for word in it.argv)
    may_stop_early = bool(re.search(r" -\w*e", options)) or any(it.name == "exit" for it in commands)
    if exit_code == 0 and not any(it.name == "exit" for it in commands):
        _settle_success(firsts, lasts, pipefail="pipefail" in options)
    elif exit_code and not may_stop_early and "pipefail" not in options:
        _settle_failure(firsts, lasts, exit_code)
    _settle_predecessors(firsts, lasts)
    status: int | None = 0
    for first, last in zip(firsts, lasts, strict=True):
        operator = first.simple.operator
        if _is_doubtful(first):
            ran = None
        elif operator == ";" and not (may_stop_early and exit_code != 0):
            ran = True
        else:
            ran = None if status is None else (status == 0) == (operator != "||")
        pipeline = (first, *first.readers)
        if any(_has_run(it) or (it.exit_code == 0 and ran is None) for it in pipeline):
            ran = True
        for command in pipeline:
            command.ran = ran
            if ran and command.exit_code is None and command.is_dependable:
                command.exit_code = 0
        if ran is not False:
            status = last.exit_code if ran else None


def _settle_success(firsts: Sequence[Command], lasts: Sequence[Command], *, pipefail: bool) -> None:
    for first, last in zip(reversed(firsts), reversed(lasts), strict=True):
        if _is_doubtful(first) or first.simple.operator == "||" or last.simple.background:
            return
        for command in (first, *first.readers) if pipefail else (last,):
            command.exit_code, command.has_stated_status = 0, True
        if first.simple.operator != "&&":
            return


def _settle_predecessors(firsts: Sequence[Command], lasts: Sequence[Command]) -> None:
    """A command after `&&` that is known to have run shows that the one before it succeeded."""
    for index in reversed(range(1, len(firsts))):
        first, before, last = firsts[index], firsts[index - 1], lasts[index - 1]
        is_sure = not (_is_doubtful(first) or _is_doubtful(before) or before.simple.operator == "||")
        has_run = _has_run(first) or _has_run(lasts[index])
        if first.simple.operator == "&&" and is_sure and has_run and not last.exit_code:
            last.exit_code, last.has_stated_status = 0, True


def _has_run(command: Command) -> bool:
    return command.has_stated_status or command.has_printed or command.summary is not None


def _settle_failure(firsts: Sequence[Command], lasts: Sequence[Command], exit_code: int) -> None:
    """One command of the last `&&` list failed. It is known if its output says so, or no other can have."""
    chain = []
    for first, last in zip(reversed(firsts), reversed(lasts), strict=True):
        if _is_doubtful(first) or first.simple.operator == "||":
            return
        chain.append(last)
        if first.simple.operator != "&&":
            break
    suspects = [it for it in chain if it.exit_code] or [
        it for it in chain if len(chain) == 1 or (it.exit_code is None and not it.is_dependable)
    ]
    if len(suspects) == 1:
        suspects[0].exit_code, suspects[0].has_stated_status = exit_code, True


def _launched(argv: tuple[str, ...]) -> tuple[str, ...]:
    """The command that a launcher starts. Empty if this is no launcher."""
    if argv[1:] and argv[0] in effects.STARTING_PACKAGES:
        tool = TOOLS.get(argv[1])
        if argv[1] in runners.LINTERS or argv[1] == "node" or (tool and tool.ecosystem == "node"):
            return argv[1:]
    for launcher in map(str.split, effects.LAUNCHERS):
        if list(argv[: len(launcher)]) == launcher:
            rest = argv[len(launcher) :]
            if launcher[0] == "mise" and "--" in rest:
                rest = rest[rest.index("--") :]
            while rest and rest[0].startswith("-"):
                rest = rest[2 if rest[0] in effects.LAUNCHER_OPTIONS else 1 :]
            return rest
    # Node runs a package's scripts as npm does.
    return ("npm", "run", *argv[2:]) if argv[:2] == ("node", "--run") else ()


def _is_doubtful(command: Command) -> bool:
    simple = command.simple
    return simple.nesting != "none" or (simple.conditional and simple.operator == ";")


def _flattened(script: str, depth: int) -> Iterator[SimpleCommand]:
    """The commands, with a lone `sh -c SCRIPT` replaced by those of its script."""
    commands = simple_commands(script)
    inner = inner_script(commands[0]) if len(commands) == 1 and not commands[0].stdout and depth else None
    return _flattened(inner, depth - 1) if inner and is_understood(inner) else iter(commands)


def _expanded(simple: SimpleCommand, values: dict[str, str]) -> SimpleCommand:
    def expand(word: str) -> str:
        return re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda it: values.get(it[1] or it[2], it[0]), word, count=3)

    stdout = simple.stdout and simple.stdout._replace(path=expand(simple.stdout.path))
    return replace(simple, words=tuple(map(expand, simple.words)), stdout=stdout)


def _assigned(words: Sequence[str]) -> dict[str, str]:
    return {found[1]: found[2] for word in words if (found := re.fullmatch(r"(?s)(\w+)=(.*)", word))}
