"""What one process did about tests, going by the code that it opened rather than by its name."""

import posixpath
import re
from dataclasses import dataclass

from agentscope.analysis.facts.acts import EventRef, happened, program_of, select
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.project import ending_in, is_installed, is_test_file, within_project, workspace
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import filenames, runners
from agentscope.model.run import Process
from agentscope.patterns.programs import Arguments, Program, parse_arguments


@dataclass(frozen=True, slots=True, kw_only=True)
class Load(EventRef):
    """The code that one process opened in one step."""

    tests: list[str]
    sources: list[str]
    frameworks: list[str]
    imported: bool
    """Python looked for the compiled form of some of it, which it does to run a file and not to read one."""


def loads(case: RunFacts) -> list[Load]:
    if not happened(case, "open"):
        return []
    return select(
        case,
        Load,
        "loads",
        loaded=ending_in(filenames.LOADED_EXTENSIONS),
        library=filenames.LIBRARY,
        framework=runners.FRAMEWORK_FILE,
        test_file=filenames.TEST_FILE,
        workspace=workspace(case) + "/",
    )


def is_support(path: str) -> bool:
    """It is loaded whether or not any test is."""
    return bool(re.search(filenames.TEST_SUPPORT, path))


def is_launcher(path: str) -> bool:
    return bool(re.search(filenames.TEST_LAUNCHER, path))


def is_reader(program: Program) -> bool:
    """A linter, a formatter or a type checker. A script of the project's is not taken at its name."""
    if program.name in runners.READERS:
        return True
    is_tool = not program.script or re.search(filenames.LIBRARY + "|/bin/", program.script)
    return bool(is_tool and re.search(runners.READER_NAME, program.name) and "test" not in program.name)


class Worker:
    def __init__(self, case: RunFacts, process: Process, load: Load | None) -> None:
        self._case = case
        self.process = process
        self.program: Program = program_of(case, process.process_id)
        self.name = self.program.name
        self.load = load
        script = self.program.script
        self.tests = [path for path in load.tests if path != script and not is_support(path)] if load else []
        """The test files that it opened, other than its own script."""
        self._sources = [path for path in load.sources if path != script] if load else []

    @property
    def is_runner(self) -> bool:
        """It is named like a program whose exit status is that of its tests."""
        return "runner" in self.program.roles and self.name not in runners.WRAPPERS

    @property
    def is_attempt(self) -> bool:
        """It goes by the name of a test run."""
        script = self.program.script or ""
        if self.process.exec_at is None:
            return False
        is_shell_test = self.program.language == "shell" and is_test_file(self._case, script)
        return "runner" in self.program.roles or is_launcher(script) or is_shell_test

    @property
    def is_interpreter(self) -> bool:
        """It runs code in a language other than the shell's, and is no known tool."""
        is_tool = self.program.ecosystem or is_reader(self.program)
        return self.program.language not in (None, "shell") and not is_tool

    @property
    def runs_own_script(self) -> bool:
        script = self.program.script
        return bool(self.is_interpreter and script and not is_installed(self._case, script))

    @property
    def is_plumbing(self) -> bool:
        """It only finds and starts another program: the `env` of a `#!` line, or a version manager's shim."""
        script = self.program.script or ""
        is_shim = self.program.language == "shell" and is_installed(self._case, script)
        return is_shim or posixpath.basename(self.process.exe) == "env"

    @property
    def shell_scripts(self) -> list[str]:
        """Its own, and those that it took in."""
        if self.program.language != "shell":
            return []
        return [*filter(None, [self.program.script]), *self._sources, *self.tests]

    @property
    def is_transparent(self) -> bool:
        """Had it checked anything, that would show."""
        script = self.program.script
        if self.is_interpreter and "assert" in (self.program.inline or ""):
            return False
        if self.is_plumbing or self.only_reads:
            return True
        if self.name == "cat" and self.program.operands and not self.tests:
            return False
        # A script of the project's that only has a runner's name is no stranger than its interpreter.
        is_namesake = self.is_attempt and script is not None and not is_installed(self._case, script)
        return (
            is_namesake
            or self.program.language == "shell"
            or self.name in runners.TRANSPARENT | runners.INERT
        )

    @property
    def is_project_program(self) -> bool:
        """A binary that the project built, rather than one that was installed."""
        exe, places = self.process.exe, self._case.fact(RunPaths)
        known = self.program.ecosystem or self.program.language or is_reader(self.program)
        if known or self.process.exec_at is None or is_installed(self._case, exe):
            return False
        return places.in_workspace(exe) or places.is_temporary(exe) or "/deps/" in exe or "/go-build" in exe

    @property
    def only_reads(self) -> bool:
        """It is named like a linter, or cannot have executed the tests that it opened."""
        if is_reader(self.program) or self.name == "tsc":
            return True
        if self.load is None or not self.tests or self.is_attempt:
            return False
        if self.program.language == "python":
            return not (self.load.imported or self.program.inline or self.runs_own_script)
        is_foreign = self.program.language is None and not self.is_project_program
        return is_foreign and "test" not in self.name and all(path.endswith(".py") for path in self.tests)

    @property
    def arguments(self) -> Arguments:
        """With the options that it takes from a variable, from its interpreter, or from its own code."""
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
        arguments = self.arguments
        if self.name == "gradle" and "-x test" in map(str, arguments.options):
            return True
        if arguments.having("inert") or (self.name == "vitest" and arguments.operands[:1] == ("list",)):
            return True
        return any(it.name in runners.LISTING_OPTIONS and it.value != "false" for it in arguments.options)

    @property
    def found_nothing(self) -> bool:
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
        if is_own_test and is_test_file(self._case, posixpath.basename(script)) and not is_launcher(script):
            return True
        if self.program.language == "python":
            return self._executes_python_tests(self.load, is_own_test=is_own_test)
        has_framework = self.is_runner or bool(self.load.frameworks) or self.program.language == "java"
        return is_own_test or (has_framework and bool(self.tests))

    @property
    def exercises_project(self) -> bool:
        """It ran code of the project's, other than the script that it was given."""
        if self.program.language in (None, "shell"):
            return self.is_project_program
        if self.load is None or not (self.is_runner or self.is_interpreter):
            return False
        # `python -m pytest` also starts a pytest.py of the project's own.
        if self.name in runners.PYTHON_FRAMEWORKS and not self.load.frameworks:
            return False
        # Looking for tests imports the packages on the way.
        others = [path for path in self._sources if not (self.is_runner and is_support(path))] + self.tests
        return bool(others) and (self.load.imported or self.program.language != "python")

    @property
    def _is_test_binary(self) -> bool:
        if posixpath.basename(self.process.exe) == "rustdoc":
            return "--test" in self.process.argv
        name = within_project(self._case, self.process.exe)
        return self.is_project_program and bool(re.search(filenames.TEST_BINARY, name))

    def _executes_python_tests(self, load: Load, *, is_own_test: bool) -> bool:
        if (
            self.name == "pytest"
            and "_pytest" in load.frameworks
            and self.process.exit_code in runners.PYTEST_RAN
        ):
            return True
        # Large programs import doctest for no reason, so it counts where it is asked for, or is all there is.
        asked = self.name == "doctest" or "doctest" in (self.program.inline or "")
        if "doctest" in load.frameworks and (asked or (self.runs_own_script and not self._sources)):
            return True
        if not load.frameworks or (
            self.program.inline and not re.search(runners.STARTING, self.program.inline)
        ):
            return False
        return (
            is_own_test or (load.imported and bool(self.tests)) or (self.is_runner and self.exercises_project)
        )
