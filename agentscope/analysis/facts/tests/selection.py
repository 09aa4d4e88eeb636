"""Which of the project's tests a run took in, and which it left out."""

import posixpath
import re
from collections.abc import Collection, Set
from dataclasses import dataclass

from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.project import extension
from agentscope.analysis.facts.tests.processes import Worker
from agentscope.knowledge import filenames, runners
from agentscope.knowledge.toolchains import TOOLS


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """What a runner was told to run."""

    filters: tuple[str, ...] = ()
    """Arguments that pick out tests in a way that the opened files do not show."""
    unknown: tuple[str, ...] = ()
    """Arguments that may do so."""
    paths: tuple[str, ...] = ()
    """The files, folders, modules or packages that it was given."""
    path_options: tuple[str, ...] = ()
    """The values of options such as `--ignore`."""
    folder: str = ""
    """Its working folder."""
    binary_folders: frozenset[str] = frozenset()
    """Those of its test binaries. Go and Cargo start each in its own package."""

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.filters, *self.unknown, *self.paths, *self.path_options)

    def chosen(self, opened: Set[str]) -> set[str]:
        """An opened file may not have run: Jest indexes every file, and tests import each other."""
        named = {given: self._at(given) for given in self.paths}
        others = [given for given, path in named.items() if path not in opened]
        rest = {path for path in opened if not named or any(self._matches(it, path) for it in others)}
        return rest | set(opened).intersection(named.values())

    def _matches(self, given: str, path: str) -> bool:
        is_pattern = extension(path) in filenames.SOURCE_EXTENSIONS["node"] and given in path
        return is_pattern or "*" in given or _names_module(given, path) or is_within(path, [self._at(given)])

    def matches_package(self, folder: str) -> bool:
        """As Go reads its operands. A package whose result was cached starts no binary."""
        return folder in self.binary_folders or any(
            is_within(folder, [self._at(given.removesuffix("..."))])
            if given.endswith("...")
            else folder == self._at(given)
            for given in self.paths or (".",)
        )

    def _at(self, given: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, given))


def selection_of(runner: Worker, binaries: Collection[Worker], tests: Collection[str]) -> Selection:
    arguments, tool = runner.arguments, TOOLS.get(runner.name)
    filters = [
        str(option)
        for option in arguments.having("narrowing")
        if not (option.value in runners.MATCHING_ALL and option.value in runner.program.arguments)
    ]
    filters += [name for name in runners.FILTER_VARIABLES if runner.process.environment.get(name)]
    unknown = [it.name for it in arguments.having("unknown") if not re.fullmatch(runners.VERBOSITY, it.name)]
    operands, paths = list(arguments.operands), []
    # For most runners `test` is a folder.
    if tool and (tool.runner != "*" or runner.name in ("unittest", "vitest", "cargo-nextest")):
        del operands[: _subcommand_length(runner.name, operands)]
    for operand in operands:
        if tool is None:
            unknown.append(operand)
        elif tool.goals or runner.name in runners.WRAPPERS:
            filters += [operand] if runner.name == "gradle" and ":" in operand.lstrip(":") else []
        elif _names_tests(runner, operand, tests):
            filters.append(operand)
        else:
            paths.append(operand)
    if tool is None and (script := runner.program.script) and script in tests:
        paths.append(script)
    return Selection(
        filters=tuple(filters),
        unknown=tuple(unknown),
        paths=tuple(paths),
        path_options=tuple(option.value for option in arguments.having("paths")),
        folder=runner.process.cwd,
        binary_folders=frozenset(binary.process.cwd for binary in binaries),
    )


def _subcommand_length(name: str, operands: list[str]) -> int:
    if operands[:2] == ["nextest", "run"]:
        return 2
    first = next(iter(operands), "")
    return int(first in runners.SUBCOMMANDS and not (first == "test" and name in ("unittest", "vitest")))


def _names_tests(runner: Worker, operand: str, tests: Collection[str]) -> bool:
    """The operand names a test or a class, and not a whole file."""
    if runner.program.ecosystem == "rust" or re.search(r"::|:\d+$", operand):
        return True
    is_dotted = runner.program.ecosystem == "python" and re.fullmatch(r"\w+(\.\w+)+", operand)
    return (
        bool(is_dotted)
        and not operand.endswith(".py")
        and not any(_names_module(operand, it) for it in tests)
    )


def _names_module(dotted: str, path: str) -> bool:
    return path.endswith(".py") and f"/{dotted.replace('.', '/')}/" in f"{path.removesuffix('.py')}/"
