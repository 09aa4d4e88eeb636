"""Reads how checkers, builds, installers and git ended, from what they or the script's `echo` printed."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from agentscope.analysis.claims.lint_runs import checker_of
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.tests.summaries import plain_text
from agentscope.analysis.inference.filters import keeps_all, keeps_failures
from agentscope.analysis.inference.script import (
    Command,
    is_runner,
    may_run_tests,
    read_script,
    settle_statuses,
)
from agentscope.knowledge import effects, linters, runners
from agentscope.patterns.shell import is_understood

# The end of a long output holds the reports. The limit keeps the time per step bounded.
LONGEST_OUTPUT = 100_000
_MOST_SHOWN = 200
_CHECKERS = runners.LINTERS | linters.TYPE_CHECKERS | linters.BUNDLING | {"go", "cargo", "oxlint"}


def read_echoes(commands: Sequence[Command], output: str) -> None:
    """Fill in what the script's own `echo` tells: that it ran, as in `&& echo OK`, or a status, by `$?`."""
    output = plain_text(output[-LONGEST_OUTPUT:])
    firsts = [it for it in commands if not it.is_piped_to and it.simple.nesting != "substitution"]
    texts = {it: " ".join(it.argv[1:]) for it in firsts if it.name == "echo" and not it.simple.stdout}
    uses = Counter(texts.values())
    for before, echo in pairwise(firsts):
        if not (text := texts.get(echo)) or echo.simple.nesting != "none" or before.simple.nesting != "none":
            continue
        pieces = re.split(effects.STATUS_VARIABLE, text)
        pattern = r"(\d{1,3})".join(map(re.escape, pieces))
        found = re.findall(f"(?m)^{pattern}$", output)
        if len(found) != uses[text]:
            continue
        echo.has_printed = True
        if len(pieces) == 2 and echo.simple.operator == ";":
            status = int(found[[it for it in texts if texts[it] == text].index(echo)])
            told = before if "?" not in text.partition("$")[2][:2] else (before.readers or [before])[-1]
            # After `a && b`, a failure may be that of `a`.
            if (before.simple.operator == ";" or (not status and before.simple.operator == "&&")) and (
                status not in effects.STOPPED_STATUSES and not told.simple.background
            ):
                told.exit_code, told.has_stated_status = status, True


def shown_checks(task: Command, printed: str) -> list[Command]:
    """The checkers among the commands that a task which succeeded showed as it ran them."""
    output = task.output
    if "(ignored)" in output or re.search(
        effects.IN_PACKAGES, f"{' '.join(task.argv)}\n{printed[-LONGEST_OUTPUT:]}"
    ):
        return []
    shows_recipes = task.name in ("make", "just") and effects.SILENCING.isdisjoint(task.argv)
    lines = re.findall(effects.SHOWN_RECIPE if shows_recipes else effects.SHOWN_COMMAND, output)
    found = []
    for line in dict.fromkeys(lines[:_MOST_SHOWN]):
        if not _CHECKERS.isdisjoint(it.rpartition("/")[2] for it in line.split()[:4]) and is_understood(line):
            commands = read_script(line, task.cwd, task.home)
            settle_statuses(commands, 0)
            found += [it for it in commands if it.has_stated_status and checker_of(it.program)]
    return found


def read_git_statuses(commands: Sequence[Command], output: str) -> None:
    """Fill in how the git commands ended. Several commits or pushes in one step are told apart by order."""
    gits = [it for it in commands if it.name == "git"]
    for command in gits:
        command.output = output
    commits = [it for it in gits if it.git.subcommand == "commit"]
    made = list(re.finditer(effects.GIT_COMMITTED, output)) if commits else []
    if len(made) == len(commits):
        for command, found in zip(commits, made, strict=True):
            command.exit_code, command.output = 0, output[found.start() :]
    elif len(commits) == 1 and re.search(
        f"{effects.GIT_HOOK_FAILED}|nothing to commit, |no changes added", output
    ):
        is_quiet = not commits[0].git.options.isdisjoint({"-q", "--quiet"})
        commits[0].exit_code = None if is_quiet and "nothing to commit" in output else 1
    for command in (it for it in gits if it.git.subcommand == "push"):
        is_refused = re.search(effects.GIT_NOT_PUSHED, output)
        is_sent = effects.GIT_UP_TO_DATE in output or re.search(effects.GIT_PUSHED, after_to(output))
        if bool(is_refused) != bool(is_sent):
            command.exit_code = 1 if is_refused else 0
    for command in gits:
        is_local = command.git.subcommand in ("checkout", "restore", "reset", "clean", "stash", "rm", "mv")
        if is_local and command.simple.operator == ";" and command.simple.nesting == "none":
            command.exit_code = None if re.search(r"(?m)^(?:error|fatal): ", output) else 0


def after_to(output: str) -> str:
    """What a push printed. A fetch lists its refs in the same way, after "From"."""
    return "".join(re.split(r"(?m)^To \S+$", output, maxsplit=1)[1:]) or ("" if "From " in output else output)


def status_of(
    command: Command, output: str, checkers: Sequence[Command], workers: Sequence[Command], *, is_cut: bool
) -> int | None:
    """How a command other than a test runner ended, by the output. `workers` may all have printed."""
    program = command.program
    if command.name == "git" or command.summary:
        return None
    if "installer" in program.roles and len(workers) == 1:
        return _one_of(effects.INSTALLED, effects.INSTALL_FAILED, output)
    if not is_cut and _has_surely_run(command, output, workers) and _lacks_complaint(command, output):
        return 0
    is_build = "builder" in program.roles and workers == [command] and not checker_of(program)
    if may_run_tests(program) or not (is_build or checkers == [command]):
        return None
    status = _one_of(effects.CHECK_PASSED, effects.CHECK_FAILED, output)
    if checker_of(program):
        return status
    if re.search(effects.TASK_FAILED, output):
        return 1 if len(workers) == 1 else None
    if is_build and (status := _one_of(effects.BUILD_PASSED, effects.BUILD_FAILED, output)):
        return status
    return 0 if status == 0 and all(keeps_failures(it, output) for it in command.readers) else None


def _has_surely_run(command: Command, output: str, workers: Sequence[Command]) -> bool:
    simple = command.simple
    if simple.operator == "||" or simple.nesting != "none" or re.search(effects.NOT_FINISHED, output):
        return False
    if simple.operator == ";" or workers[0] is command:
        return True
    before = workers[workers.index(command) - 1]
    is_masked = before.readers and before.readers[-1].is_dependable and before.simple.operator == ";"
    return before.exit_code == 0 or bool(is_masked)


def _lacks_complaint(command: Command, output: str) -> bool:
    """Whether the output lacks what the command would have printed had it failed."""
    program, readers = command.program, command.readers
    if any(it.path == "/dev/null" for it in command.simple.redirects):
        return False
    if is_runner(program):
        # `go test ./... | grep -v ^ok` prints nothing if all is well.
        drops_passes = readers and all(it.has_option("v") and keeps_failures(it, output) for it in readers)
        return command.name == "go" and bool(drops_passes) and not output.strip()
    if command.name in effects.ANNOUNCING_FAILURE and not any(map(is_source, program.operands[:2])):
        is_quiet = not effects.SILENCING.isdisjoint(it.partition("=")[0] for it in command.argv)
        has_failed = re.search(effects.TASK_FAILED, output) or re.search(effects.CHECK_FAILED, output)
        shows_end = all(it.name == "tail" or keeps_all(it, output) for it in readers)
        return bool(output.strip()) and shows_end and not (is_quiet or has_failed)
    tools = [checker_of(program) or ":".join([program.name, *program.operands[:1]])]
    if command.name == "npm":
        # It shows the package and then the script.
        scripts = re.findall(effects.SHOWN_COMMAND, output)[1:]
        tools = [it.name for script in scripts for it in read_script(script, command.cwd, None)] or tools
    is_unfiltered = all(it.name in ("head", "tail", "cat", "tee") for it in readers)
    has_trouble = re.search(effects.TROUBLE, re.sub(effects.SHOWN_COMMAND, "", output))
    return effects.SILENT_IF_CLEAN.issuperset(tools) and is_unfiltered and not has_trouble


def _one_of(success: str, failure: str, output: str) -> int | None:
    return 1 if re.search(failure, output) else 0 if re.search(success, output) else None
