"""What a process is: its program's everyday name, seen through interpreters, and its part in a toolchain.

This goes by names alone, so it tells what a process set out to do. Only its events tell what it did.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, get_args

from agentscope.knowledge.toolchains import (
    ALIASES,
    INERT_OPTIONS,
    INTERPRETERS,
    TOOLS,
    VALUED_OPTIONS,
    Ecosystem,
    Interpreter,
    Role,
    Tool,
)
from agentscope.store.rows import Process

if TYPE_CHECKING:
    from agentscope.analysis.case import Case

STREAMED_SCRIPTS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")

_ROLES: tuple[Role, ...] = get_args(Role)
_EXTENSIONS = (".py", ".js", ".cjs", ".mjs", ".rb", ".jar", ".exe")
_VERSION = re.compile(r"[-_]?\d[\w.-]*")
_TARGET_TRIPLE = re.compile(r"^\w+-(?:\w+-)?linux-\w+-")


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    name: str
    """`pip` for `pip3.11` and `python -m pip`; `fix.py` for `python fix.py`; `bash` for `bash -c ...`."""
    arguments: tuple[str, ...]
    """The program's own, without its interpreter's."""
    language: str | None = None
    """Its interpreter's: `python`, `node`, `ruby`, `perl`, `java` or `shell`."""
    script: str | None = None
    """The file that the interpreter was given, absolute where the working folder is known."""
    inline: str | None = None
    """The code after `-c` or `-e`."""
    ecosystem: Ecosystem | None = None
    roles: frozenset[Role] = frozenset()
    manager: bool = False
    """A package manager, which may fetch from its registry whatever its role (`cargo test`, `npx`)."""

    @property
    def operands(self) -> list[str]:
        """The arguments that are not options: subcommands, then packages or files."""
        return _operands(self.arguments)


class _Launch(NamedTuple):
    entry: str
    arguments: Sequence[str]
    script: str | None = None
    inline: str | None = None


def programs(case: "Case") -> dict[int, Program]:
    """Each process's program, by process_id. Ask for it through `case.fact`."""
    return {process.process_id: identify(process) for process in case.tree}


def identify(process: Process) -> Program:
    """A fork that never called exec is its parent's program, and `#!/usr/bin/env` is its script's."""
    return _identify(tuple(process.argv) or (process.exe,), process.exe, process.script, process.cwd)


def identify_command(argv: Sequence[str], cwd: str = "") -> Program:
    """The program that these words would start."""
    return _identify(tuple(argv) or ("",), "", None, cwd)


@lru_cache(maxsize=4096)
def _identify(argv: tuple[str, ...], exe: str, script: str | None, cwd: str) -> Program:
    interpreter = INTERPRETERS.get(_everyday_name(exe)) or INTERPRETERS.get(_everyday_name(argv[0]))
    if script:
        launch = _Launch(script, _after_script(argv, script), script)
    elif interpreter and (not exe or _everyday_name(argv[0]) not in TOOLS):
        launch = _interpreted(interpreter, argv)
    else:
        launch = _Launch(argv[0] or exe, argv[1:])
    name = _everyday_name(argv[0] if launch.entry.startswith(STREAMED_SCRIPTS) else launch.entry)
    tool = TOOLS.get(name)
    return Program(
        name=name,
        arguments=tuple(launch.arguments),
        language=interpreter.language if interpreter else None,
        script=launch.script and posixpath.normpath(posixpath.join(cwd, launch.script)),
        inline=launch.inline,
        ecosystem=tool.ecosystem if tool else None,
        roles=_roles(tool, launch.arguments) if tool else frozenset(),
        manager=bool(tool and tool.manager),
    )


def _after_script(argv: Sequence[str], script: str) -> Sequence[str]:
    """The kernel puts the interpreter and its option before the script; the caller's own argv has neither."""
    name = posixpath.basename(script)
    for index, word in enumerate(argv[:3]):
        if posixpath.basename(word) == name:
            return argv[index + 1 :]
    return argv[1:]


def _interpreted(interpreter: Interpreter, argv: Sequence[str]) -> _Launch:
    index = 1
    while index < len(argv) and argv[index].startswith(("-", "+")) and argv[index] != "-":
        option, attached = _split_option(interpreter, argv[index])
        index += 1
        if option == "--test" and interpreter.language == "node":
            return _Launch("node:test", argv[index:])
        if option in interpreter.named or option in interpreter.inline:
            rest = [attached, *argv[index:]] if attached else list(argv[index:])
            if interpreter.language == "shell":
                rest = [word for word in rest if not word.startswith("-")]
            if not rest:
                break
            if option in interpreter.named:
                return _Launch(rest[0], rest[1:])
            return _Launch(argv[0], rest[1:], inline=rest[0])
        if option in interpreter.valued and not attached:
            index += 1
    if index >= len(argv) or argv[index] == "-":
        return _Launch(argv[0], argv[1:])
    is_class = interpreter.language == "java" and not argv[index].endswith(".java")
    return _Launch(argv[index], argv[index + 1 :], None if is_class else argv[index])


def _split_option(interpreter: Interpreter, word: str) -> tuple[str, str]:
    """The option that matters in a cluster such as `-lc` or `-mpytest`, and the value attached to it."""
    if word.startswith("--") or interpreter.language in ("java", "node"):
        option, _, value = word.partition("=")
        return option, value
    for position, letter in enumerate(word[1:], 2):
        option = word[0] + letter
        if option in interpreter.inline or option in interpreter.named or option in interpreter.valued:
            return option, "" if interpreter.language == "shell" else word[position:]
    return word, ""


@lru_cache(maxsize=4096)
def _everyday_name(entry: str) -> str:
    """A known program loses its folder, version and extension. Any other keeps its file name."""
    folder, name = posixpath.split(entry.rstrip("/"))
    if name == "__main__.py":
        name = posixpath.basename(folder)
    stem = name.lstrip("-")
    if stem.endswith(_EXTENSIONS):
        # A project's own build.py or install.js is not the tool of that name.
        if stem.startswith("build."):
            return name
        stem = stem.rpartition(".")[0]
    stem = _TARGET_TRIPLE.sub("", stem)
    package = folder.rpartition("/node_modules/")[2].partition("/")[0] if "/node_modules/" in folder else ""
    entry_of_package = package if stem in ("cli", "bin", "index") else ""
    for candidate in (stem, _VERSION.sub("", stem, count=1), entry_of_package):
        known = ALIASES.get(candidate, candidate)
        if known in TOOLS or known in INTERPRETERS:
            return known
    return name


def _operands(arguments: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(("", *arguments), arguments, strict=False)
        if not word.startswith(("-", "+")) and before not in VALUED_OPTIONS
    ]


def _roles(tool: Tool, arguments: Sequence[str]) -> frozenset[Role]:
    if not INERT_OPTIONS.isdisjoint(arguments):
        return frozenset()
    operands = _operands(arguments)
    if tool.goals:
        asked = {goal for goal in operands if "=" not in goal} or {"-"}
        asked |= {goal.rpartition(":")[2] for goal in asked}
    else:
        # The script `test:unit` is a kind of `test`.
        first = [operand.partition(":")[0] for operand in operands[:2]] or ["-"]
        asked = {first[0], ":".join(first)}
    asked.add("*")
    return frozenset(role for role in _ROLES if not asked.isdisjoint(getattr(tool, role).split()))
