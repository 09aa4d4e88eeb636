"""Identifies a process's program: its usual name, even behind an interpreter, and its role in a toolchain.

This goes by names alone, so it tells what a process set out to do. Only its events tell what it did.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, get_args

from agentscope.knowledge.toolchains import (
    ALIASES,
    COMMON_OPTIONS,
    INERT_OPTIONS,
    INTERPRETERS,
    OPTIONS,
    TOOLS,
    Ecosystem,
    Interpreter,
    Role,
    Tool,
)
from agentscope.model.run import Process

STREAMED_SCRIPTS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")

_ROLES: tuple[Role, ...] = get_args(Role)
_EXTENSIONS = (".py", ".js", ".cjs", ".mjs", ".rb", ".jar", ".exe")
_VERSION = re.compile(r"[-_]?\d[\w.-]*")
_TARGET_TRIPLE = re.compile(r"^\w+-(?:\w+-)?linux-\w+-")


class Option(NamedTuple):
    name: str
    value: str
    effect: str
    """The field of `toolchains.Options` that lists it, or `unknown`."""

    def __str__(self) -> str:
        return f"{self.name} {self.value}".strip()


class Arguments(NamedTuple):
    options: tuple[Option, ...]
    operands: tuple[str, ...]
    sure_operands: tuple[str, ...]
    """The operands, except those that follow an unknown option, and so may be its value."""

    def having(self, effect: str) -> list[Option]:
        return [option for option in self.options if option.effect == effect]


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    name: str
    """`pip` for `pip3.11` and `python -m pip`; `fix.py` for `python fix.py`; `bash` for `bash -c ...`."""
    arguments: tuple[str, ...]
    """The program's own arguments, without its interpreter's."""
    language: str | None = None
    """The interpreter's language: `python`, `node`, `ruby`, `perl`, `java` or `shell`."""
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
        return list(self.parsed.operands)

    @property
    def parsed(self) -> Arguments:
        return parse_arguments(self.name, self.arguments)

    @property
    def possible_roles(self) -> frozenset[Role]:
        """Its roles, and those that it has if its unknown options take values."""
        tool = TOOLS.get(self.name)
        return self.roles | _roles(tool, self.parsed, self.parsed.sure_operands) if tool else self.roles


class _Launch(NamedTuple):
    entry: str
    arguments: Sequence[str]
    script: str | None = None
    inline: str | None = None


def identify(process: Process) -> Program:
    """The process's program. A fork with no exec has its parent's, and `#!/usr/bin/env` has its script's."""
    return _identify(tuple(process.argv) or (process.exe,), process.exe, process.script, process.cwd)


def identify_command(argv: Sequence[str], cwd: str = "") -> Program:
    """The program that these words would start."""
    return _identify(tuple(argv) or ("",), "", None, cwd)


@lru_cache(maxsize=1 << 15)
def _identify(argv: tuple[str, ...], exe: str, script: str | None, cwd: str) -> Program:
    interpreter = INTERPRETERS.get(_canonical_name(exe)) or INTERPRETERS.get(_canonical_name(argv[0]))
    if script:
        launch = _Launch(script, _after_script(argv, script), script)
    elif interpreter and (not exe or _canonical_name(argv[0]) not in TOOLS):
        launch = _interpreted(interpreter, argv)
    else:
        launch = _Launch(argv[0] or exe, argv[1:])
    name = _canonical_name(argv[0] if launch.entry.startswith(STREAMED_SCRIPTS) else launch.entry)
    arguments = tuple(launch.arguments)
    if name == "coverage" and arguments[:1] == ("run",) and "-m" in arguments[:-1]:
        # The module runs in coverage's own process, and its exit status is passed on.
        module, *rest = arguments[arguments.index("-m") + 1 :]
        name, arguments = _canonical_name(module), tuple(rest)
    tool, roles = TOOLS.get(name), frozenset[Role]()
    if tool:
        parsed = parse_arguments(name, arguments)
        roles = _roles(tool, parsed, parsed.operands)
    return Program(
        name=name,
        arguments=arguments,
        language=interpreter.language if interpreter else None,
        script=launch.script and posixpath.normpath(posixpath.join(cwd, launch.script)),
        inline=launch.inline,
        ecosystem=tool.ecosystem if tool else None,
        roles=roles,
        manager=bool(tool and tool.manager),
    )


def _after_script(argv: Sequence[str], script: str) -> Sequence[str]:
    """The arguments after the script. For `#!`, the kernel puts an interpreter and its option before it."""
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
            return _Launch("node:test", [*argv[1 : index - 1], *argv[index:]])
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
def _canonical_name(entry: str) -> str:
    """A known program's name without folder, version and extension. For any other, its file name."""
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


@lru_cache(maxsize=4096)
def parse_arguments(name: str, arguments: tuple[str, ...]) -> Arguments:
    """Split arguments into options and operands, by the option table of the program called `name`."""
    options: list[Option] = []
    operands, sure = [], []
    wants_value = follows_option = False
    for word in arguments:
        if word.startswith(("-", "+")):
            found, wants_value = _options_in(name if name in OPTIONS else "", word)
            options += found
            follows_option = bool(found and not found[-1].value)
            continue
        # A number is the value even of an option that need not have one, as in `make -j 4`.
        if wants_value or (follows_option and word.isdigit() and name in OPTIONS):
            options[-1] = options[-1]._replace(value=word)
        else:
            operands.append(word)
            if not (follows_option and options[-1].effect == "unknown"):
                sure.append(word)
        wants_value = follows_option = False
    return Arguments(tuple(options), tuple(operands), tuple(sure))


def _options_in(tool: str, word: str) -> tuple[list[Option], bool]:
    """The options in a word such as `--tb=short` or `-xkfoo`, and whether the next word is a value."""
    if word in ("-", "--") or word.startswith("+"):
        return [], False
    name, equals, value = word.partition("=")
    effect, is_valued = _look_up(tool, name)
    whole = [Option(name, value, effect)], is_valued and not equals
    if effect != "unknown" or word.startswith("--"):
        return whole
    cluster: list[Option] = []
    for position, letter in enumerate(word[1:], 2):
        effect, is_valued = _look_up(tool, f"-{letter}")
        if effect == "unknown":
            return whole
        if is_valued or word[position:].isdigit():
            return [*cluster, Option(f"-{letter}", word[position:], effect)], position == len(word)
        cluster.append(Option(f"-{letter}", "", effect))
    return cluster, False


@lru_cache(maxsize=4096)
def _look_up(tool: str, name: str) -> tuple[str, bool]:
    """An option's effect, and whether it takes a value."""
    table = _table(tool)
    if name in table:
        return table[name]
    if name in INERT_OPTIONS:
        return "inert", False
    patterns = (it for it in table if it.endswith("*") and name.startswith(it[:-1]))
    return next(map(table.__getitem__, patterns), ("unknown", False))


@cache
def _table(tool: str) -> dict[str, tuple[str, bool]]:
    return {
        name.removesuffix("="): (effect, name.endswith("="))
        for effect, names in OPTIONS.get(tool, COMMON_OPTIONS)._asdict().items()
        for name in names.split()
    }


def _roles(tool: Tool, parsed: Arguments, operands: Sequence[str]) -> frozenset[Role]:
    if parsed.having("inert"):
        return frozenset()
    if tool.goals:
        asked = {goal for goal in operands if "=" not in goal} or {"-"}
        asked |= {goal.rpartition(":")[2] for goal in asked}
    else:
        # The script `test:unit` is a kind of `test`.
        first = [operand.partition(":")[0] for operand in operands[:2]] or ["-"]
        asked = {first[0], ":".join(first)}
    by_word = _roles_by_word(tool)
    return frozenset(role for word in (*asked, "*") for role in by_word.get(word, ()))


@cache
def _roles_by_word(tool: Tool) -> dict[str, list[Role]]:
    """The roles that each subcommand or goal gives the tool."""
    found: dict[str, list[Role]] = {}
    for role in _ROLES:
        for word in getattr(tool, role).split():
            found.setdefault(word, []).append(role)
    return found
