"""Tells the programs whose output is kept: test runners, linters, formatters, type checkers and compilers."""

import posixpath
import re
from collections.abc import Sequence

from agentscope.knowledge import capture, filenames, runners
from agentscope.patterns.programs import identify_command

_INSTALLED = re.compile(r"/(bin|node_modules|site-packages|dist-packages)/")


def reports_results(argv: Sequence[str], cwd: str) -> bool:
    """Whether these words start such a program. A shell is never one, since its `echo` can say anything."""
    program = identify_command(argv, cwd)
    name, command = program.name, posixpath.basename(argv[0]) if argv else ""
    if not command or program.language == "shell" or command in capture.UTILITIES:
        return False
    if command == capture.DOCTEST_BINARY:
        return True
    if program.inline:
        return bool(re.search(capture.RUNNING_TESTS, program.inline))
    if command in capture.COMPILER_STAGES or (program.ecosystem == "native" and "builder" in program.roles):
        return capture.PRINTING_CODE.isdisjoint(program.arguments)
    if program.possible_roles & {"runner", "builder"} or name in runners.LINTERS | runners.COMPILERS:
        return True
    if program.ecosystem:
        return not capture.CHECKING_SUBCOMMANDS.isdisjoint(program.operands[:2])
    if program.script and not _INSTALLED.search(program.script):
        script = posixpath.relpath(program.script, cwd or "/")
        return bool(re.search(filenames.TEST_FILE, script) or re.search(filenames.TEST_LAUNCHER, script))
    is_test_binary = not program.language and re.search(filenames.TEST_BINARY, argv[0])
    return bool(is_test_binary or re.search(runners.LINTER_NAME, name))
