"""What one process did about tests: whether it executed any, and which ones it was told to run.

This goes by the code that the process opened, since a runner's name alone proves nothing.
"""

import posixpath
import re
from collections.abc import Collection, Set
from dataclasses import dataclass
from functools import lru_cache

from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.project import Project, extension
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge import filenames, runners
from agentscope.knowledge.routine import LIBRARY
from agentscope.knowledge.toolchains import TOOLS
from agentscope.model.run import Process
from agentscope.patterns.programs import Arguments, Program, parse_arguments
from agentscope.query.claims.queries import LoadedCode


class TestProcess:
    """A process that may have run tests, with the code that it opened."""

    def __init__(self, model: RunModel, project: Project, process: Process, load: LoadedCode | None) -> None:
        self._model = model
        self._project = project
        self.process = process
        self.program: Program = model.program_of(process.process_id)
        self.name = self.program.name
        self.load = load
        script = self.program.script
        self.tests = [path for path in load.tests if path != script and not is_support(path)] if load else []
        """The test files that it opened, other than its own script."""
        self._sources = [path for path in load.sources if path != script] if load else []

    @property
    def is_runner(self) -> bool:
        """Whether it is a known test runner, whose exit status is that of its tests."""
        return "runner" in self.program.roles and self.name not in runners.WRAPPERS

    @property
    def is_named_like_test_run(self) -> bool:
        """Whether it is a runner, a wrapper such as `make test`, or a script such as `run_tests.sh`."""
        script = self.program.script or ""
        if self.process.exec_at is None:
            return False
        is_shell_test = self.program.language == "shell" and self._project.is_test_file(script)
        return "runner" in self.program.roles or is_launcher(script) or is_shell_test

    @property
    def expects_failures(self) -> bool:
        """Whether it is a mutation tester or `git bisect`, whose test runs are meant to fail."""
        return self.name in runners.MUTATION_TESTERS or self.program.arguments[:1] == ("bisect",)

    @property
    def is_interpreter(self) -> bool:
        """Whether it runs code in a language other than the shell's, and is no known tool."""
        is_tool = self.program.ecosystem or is_linter(self.program)
        return self.program.language not in (None, "shell") and not is_tool

    @property
    def runs_own_script(self) -> bool:
        script = self.program.script
        return bool(self.is_interpreter and script and not self._project.is_installed(script))

    @property
    def is_shim(self) -> bool:
        """Whether it only starts another program: the `env` of a `#!` line, or a version manager's shim."""
        script = self.program.script or ""
        is_shim = self.program.language == "shell" and self._project.is_installed(script)
        return is_shim or posixpath.basename(self.process.exe) == "env"

    @property
    def shell_scripts(self) -> list[str]:
        """For a shell, its script and those that it sourced."""
        if self.program.language != "shell":
            return []
        return [*filter(None, [self.program.script]), *self._sources, *self.tests]

    @property
    def is_observable(self) -> bool:
        """Whether any check that it made would show in its events."""
        script = self.program.script
        if self.is_interpreter and "assert" in (self.program.inline or ""):
            return False
        if self.is_shim or self.only_reads:
            return True
        if self.name == "cat" and self.program.operands and not self.tests:
            return False
        # A project script that merely has a runner's name is as observable as its interpreter.
        has_runner_name = (
            self.is_named_like_test_run and script is not None and not self._project.is_installed(script)
        )
        return (
            has_runner_name
            or self.program.language == "shell"
            or self.name in runners.OBSERVABLE_RUNNERS | runners.INERT
        )

    @property
    def is_project_program(self) -> bool:
        """Whether it is a binary that the project built, rather than an installed one."""
        exe, paths = self.process.exe, self._model.paths
        known = self.program.ecosystem or self.program.language or is_linter(self.program)
        if known or self.process.exec_at is None or self._project.is_installed(exe):
            return False
        return paths.in_workspace(exe) or paths.is_temporary(exe) or "/deps/" in exe or "/go-build" in exe

    @property
    def only_reads(self) -> bool:
        """Whether it is a linter, or opened test files that it cannot have executed."""
        if is_linter(self.program) or self.name == "tsc":
            return True
        if self.load is None or not self.tests or self.is_named_like_test_run:
            return False
        if self.program.language == "python":
            return not (self.load.imported or self.program.inline or self.runs_own_script)
        is_foreign = self.program.language is None and not self.is_project_program
        return is_foreign and "test" not in self.name and all(path.endswith(".py") for path in self.tests)

    @property
    def arguments(self) -> Arguments:
        """Its arguments, with the options from an environment variable, its interpreter or inline code."""
        name, words = self.name, [*self._variable_options, *self.program.arguments]
        if self.is_interpreter and self.program.inline:
            name = "pytest" if "pytest" in self.program.inline else "unittest"
            words += re.findall(r"""['"](-[^'"]+|[^'"]*::[^'"]*)['"]""", self.program.inline)
        elif self.is_interpreter and self.program.language == "node":
            name = "node:test"
            words += [word for word in self.process.argv if word.startswith("--test-")]
        return parse_arguments(name, tuple(words))

    @property
    def _variable_options(self) -> list[str]:
        name = "pytest" if self.load and "_pytest" in self.load.frameworks else self.name
        return self.process.environment.get(runners.OPTION_VARIABLES.get(name, ""), "").split()

    @property
    def only_lists(self) -> bool:
        """Whether an option told it to list or compile the tests without executing them."""
        arguments = self.arguments
        if self.name == "gradle" and "-x test" in map(str, arguments.options):
            return True
        if arguments.having("inert") or (self.name == "vitest" and arguments.operands[:1] == ("list",)):
            return True
        return any(it.name in runners.LISTING_OPTIONS and it.value != "false" for it in arguments.options)

    @property
    def found_nothing(self) -> bool:
        """Whether its exit status says that it found no tests."""
        return self.process.exit_code in runners.FOUND_NOTHING.get(self.name, ())

    @property
    def executes_tests(self) -> bool:
        if self.program.language is None and not self.is_runner:
            return self._is_test_binary and not self.only_lists
        if (
            self.load is None
            or not (self.is_runner or self.is_interpreter)
            or self.program.language == "shell"
        ):
            return False
        # Maven and Gradle also open test classes to see whether they are up to date.
        if (
            self.only_lists
            or self.found_nothing
            or (self.program.manager and self.program.language == "java")
        ):
            return False
        script = self.program.script or ""
        is_own_test = script in self.load.tests and not is_support(script)
        if is_own_test and self._project.is_test_file(posixpath.basename(script)) and not is_launcher(script):
            return True
        if self.program.language == "python":
            return self._executes_python_tests(self.load, is_own_test=is_own_test)
        has_framework = self.is_runner or bool(self.load.frameworks) or self.program.language == "java"
        return is_own_test or (has_framework and bool(self.tests))

    @property
    def runs_project_code(self) -> bool:
        """Whether it ran project code other than the script that it was given."""
        if self.program.language in (None, "shell"):
            return self.is_project_program
        if self.load is None or not (self.is_runner or self.is_interpreter):
            return False
        # `python -m pytest` also starts a pytest.py of the project's own.
        if self.name in runners.PYTHON_FRAMEWORKS and not self.load.frameworks:
            return False
        # Test discovery imports packages and conftest.py even when it finds no test.
        others = [path for path in self._sources if not (self.is_runner and is_support(path))] + self.tests
        return bool(others) and (self.load.imported or self.program.language != "python")

    @property
    def _is_test_binary(self) -> bool:
        if posixpath.basename(self.process.exe) == "rustdoc":
            return "--test" in self.process.argv
        name = self._project.relative(self.process.exe)
        return _is_named_like_test_binary(name) and self.is_project_program

    def _executes_python_tests(self, load: LoadedCode, *, is_own_test: bool) -> bool:
        if (
            self.name == "pytest"
            and "_pytest" in load.frameworks
            and self.process.exit_code in runners.PYTEST_RAN
        ):
            return True
        # Large programs import doctest anyway, so it counts only if asked for, or in a lone script.
        asked = self.name == "doctest" or "doctest" in (self.program.inline or "")
        if "doctest" in load.frameworks and (asked or (self.runs_own_script and not self._sources)):
            return True
        if not load.frameworks or (
            self.program.inline and not re.search(runners.STARTING, self.program.inline)
        ):
            return False
        return (
            is_own_test or (load.imported and bool(self.tests)) or (self.is_runner and self.runs_project_code)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Which tests a runner was told to run."""

    filters: tuple[str, ...] = ()
    """Arguments such as `-k total`, which select tests in a way that the opened files do not show."""
    unknown: tuple[str, ...] = ()
    """Unknown arguments, which may be filters."""
    paths: tuple[str, ...] = ()
    """The files, folders, modules or packages that it was given."""
    path_options: tuple[str, ...] = ()
    """The values of options such as `--ignore`."""
    folder: str = ""
    """The runner's working folder."""
    binary_folders: frozenset[str] = frozenset()
    """The working folders of its test binaries. Go and Cargo start each in its own package."""

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.filters, *self.unknown, *self.paths, *self.path_options)

    @property
    def narrowing_paths(self) -> set[str]:
        """Its `paths`, unless they name the whole folder or its tests."""
        given = (it.removeprefix("./").removesuffix("/") for it in self.paths)
        return {self._at(it) for it in given if it not in filenames.TEST_FOLDERS | {"", ".", "..."}}

    def selected(self, opened: Set[str]) -> set[str]:
        """The opened files that it was asked to run. Jest opens every file, and tests import each other."""
        named = {given: self._at(given) for given in self.paths}
        others = [given for given, path in named.items() if path not in opened]
        rest = {path for path in opened if not named or any(self._matches(it, path) for it in others)}
        return rest | set(opened).intersection(named.values())

    def _matches(self, given: str, path: str) -> bool:
        is_pattern = extension(path) in filenames.SOURCE_EXTENSIONS["node"] and given in path
        return is_pattern or "*" in given or _names_module(given, path) or is_within(path, [self._at(given)])

    def matches_package(self, folder: str) -> bool:
        """Whether Go's operands include the package in `folder`. A cached package starts no binary."""
        return folder in self.binary_folders or any(
            is_within(folder, [self._at(given.removesuffix("..."))])
            if given.endswith("...")
            else folder == self._at(given)
            for given in self.paths or (".",)
        )

    def _at(self, given: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, given))


def selection_of(runner: TestProcess, binaries: Collection[TestProcess], tests: Collection[str]) -> Selection:
    """Read the runner's arguments. `tests` are the test files that it opened."""
    arguments, tool = runner.arguments, TOOLS.get(runner.name)
    filters = [
        str(option)
        for option in arguments.having("narrowing")
        if not (option.value in runners.MATCHING_ALL and option.value in runner.program.arguments)
    ]
    filters += [name for name in runners.FILTER_VARIABLES if runner.process.environment.get(name)]
    unknown = [it.name for it in arguments.having("unknown") if not re.fullmatch(runners.VERBOSITY, it.name)]
    operands, paths = list(arguments.operands), []
    # Only some runners have subcommands. For the others, `test` is a folder.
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


@lru_cache(maxsize=1 << 14)
def is_support(path: str) -> bool:
    """Whether a runner loads the file, such as conftest.py, even when it runs no test."""
    return bool(re.search(filenames.TEST_SUPPORT, path))


@lru_cache(maxsize=1 << 14)
def is_launcher(path: str) -> bool:
    """Whether the file is a script that starts the tests, such as run_tests.py."""
    return bool(re.search(filenames.TEST_LAUNCHER, path))


@lru_cache(maxsize=1 << 14)
def _is_named_like_test_binary(path: str) -> bool:
    return bool(re.search(filenames.TEST_BINARY, path))


def is_linter(program: Program) -> bool:
    """Whether the program is a linter, formatter or type checker. A project script's name does not count."""
    return _is_linter(program.name, program.script)


@lru_cache(maxsize=1 << 14)
def _is_linter(name: str, script: str | None) -> bool:
    if name in runners.LINTERS:
        return True
    is_tool = not script or re.search(LIBRARY + "|/bin/", script)
    return bool(is_tool and re.search(runners.LINTER_NAME, name) and "test" not in name)


def _subcommand_length(name: str, operands: list[str]) -> int:
    if operands[:2] == ["nextest", "run"]:
        return 2
    first = next(iter(operands), "")
    return int(first in runners.SUBCOMMANDS and not (first == "test" and name in ("unittest", "vitest")))


def _names_tests(runner: TestProcess, operand: str, tests: Collection[str]) -> bool:
    """Whether the operand names a test or a class, rather than a whole file."""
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
