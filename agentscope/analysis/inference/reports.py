"""Reads how commands ended from their step's output, where a pipe or a later command hides their status.

A step has one output for all of its commands, so a report counts only if no other command can have made it.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from agentscope.analysis.claims.lint_runs import checker_of, is_task
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.tests.processes import is_launcher
from agentscope.analysis.facts.tests.summaries import Summary, add_up, parse_summaries
from agentscope.analysis.inference.script import Command
from agentscope.knowledge import effects, filenames, linters, runners
from agentscope.knowledge.runner_output import REPORTS
from agentscope.patterns.programs import Program

# The end of a long output holds the reports. The limit keeps the time per step bounded.
_LONGEST_OUTPUT = 100_000
_HINT = r"pass|fail|FAIL|ok\b|OK|[Tt]ests?\b|examples?\b|runs,|skipped|deselected|error"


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
    return "runner" in program.roles and program.name not in runners.WRAPPERS


def read_reports(commands: Sequence[Command], output: str, typed: Collection[str], *, is_cut: bool) -> None:
    """Fill in what the output shows. `typed` are the texts of the files that the agent wrote."""
    output = output[-_LONGEST_OUTPUT:]
    if any(it.name in linters.TASK_RUNNERS for it in commands):
        output = re.sub(effects.TASK_PREFIX, "", output)
    names = Counter(it.name for it in commands)
    for command in commands:
        _read_complaint(command, output)
        # In `pytest || python -m pytest`, the message may be about either.
        if command.name and names[command.name] == 1 and _is_missing(command.name, output):
            command.exit_code, command.is_missing = 1, True
    speakers = [it for it in commands if _is_shown(it, commands) and not it.is_missing]
    if _shows_other_files(commands):
        return
    for command in speakers:
        command.output = output
    testers = [it for it in speakers if may_run_tests(it.program)]
    if testers and re.search(_HINT, output):
        _read_tests(testers, _without_typed_lines(output, typed), is_cut=is_cut)
    workers = [it for it in speakers if it.argv and it.name not in effects.TRANSPARENT]
    checkers = [it for it in workers if checker_of(it.program) or is_task(it.program)]
    for command in workers:
        if command.exit_code is None and not command.simple.background:
            command.exit_code = _status_of(command, output, checkers, workers)


def _is_missing(name: str, output: str) -> bool:
    pattern = effects.NOT_INSTALLED.replace("{name}", re.escape(name))
    is_said = name in output and re.search(pattern, output, re.MULTILINE)
    return bool(is_said) and not re.search(runners.SUCCESS_SUMMARY, output)


def _read_complaint(command: Command, output: str) -> None:
    name, target = command.name, command.simple.stdout
    if name and command.is_dependable and re.search(rf"\b{re.escape(name)}{effects.COMPLAINT}", output):
        command.exit_code = 1
    if target and re.search(effects.FAILED_REDIRECT.replace("{path}", re.escape(target.path)), output):
        command.exit_code = 1


def _is_shown(command: Command, commands: Sequence[Command]) -> bool:
    """Whether its output reaches the step's result, directly or through a file that the step shows."""
    target = (command.readers or [command])[-1].simple.stdout
    if command.simple.nesting == "substitution":
        return False
    return target is None or any(target.path in _files_shown(it) for it in commands)


def _files_shown(command: Command) -> list[str]:
    if command.simple.stdout or command.name not in effects.VIEWERS | effects.MATCHERS:
        return []
    if command.name == "sed" and command.has_option("i", "--in-place"):
        return []
    return command.operands[command.name in {"sed", *effects.MATCHERS} :]


def _shows_other_files(commands: Sequence[Command]) -> bool:
    """Whether the step shows a file that may hold an old report."""
    fresh = {it.simple.stdout.path for it in commands if it.simple.stdout and it.name not in runners.INERT}
    fresh |= {path for it in commands if it.name == "tee" for path in it.operands}
    shown = (path for it in commands for path in _files_shown(it))
    return any(path not in fresh and not is_source(path) and not _is_settings(path) for path in shown)


def _is_settings(path: str) -> bool:
    return bool(re.search(filenames.SETTINGS_FILE, path))


def _without_typed_lines(output: str, typed: Collection[str]) -> str:
    """Leave out the summaries that a task echoes, or that the agent typed into a script."""
    echoed = "\n".join(re.findall(r"\becho .*", output))

    def is_typed(line: str) -> bool:
        is_summary = re.search(runners.SUCCESS_SUMMARY, line)
        return bool(is_summary) and any(line.strip() in text for text in (echoed, *typed))

    return "\n".join(line for line in output.split("\n") if not is_typed(line))


def _read_tests(testers: Sequence[Command], output: str, *, is_cut: bool) -> None:
    summaries = parse_summaries(output)
    for command in testers:
        own = _share_of(command, testers, summaries)
        if command.simple.nesting != "none" or (summary := add_up(own)) is None:
            continue
        # Other runners report part by part, and a task may start several.
        has_one_report = (
            is_runner(command.program) and summary.runner in REPORTS and not REPORTS[summary.runner].part
        )
        is_whole = not is_cut and all(_keeps_all(it, output) for it in command.readers)
        shows_failures = has_one_report or all(_keeps_failures(it, output) for it in command.readers)
        command.summary = summary if has_one_report or is_whole else summary.without_counts()
        if _has_failure(summary):
            command.exit_code = 1
        elif shows_failures and not _reports_failure(command, output):
            command.exit_code = 0 if summary.executed != 0 or summary.skipped else None
    first, *others = testers
    if not others and is_runner(first.program) and first.exit_code is None:
        first.exit_code = 1 if re.search(effects.TEST_FAILED, output) else None


def _has_failure(summary: Summary) -> bool:
    return bool(summary.failed or summary.failed_tests)


def _share_of(command: Command, testers: Sequence[Command], summaries: list[Summary]) -> list[Summary]:
    """The summaries that are this command's."""
    if len(testers) == 1:
        return summaries
    alike = [it for it in testers if it.name == command.name]
    own = [it for it in summaries if it.runner == command.name]
    if all(is_runner(it.program) for it in testers) and len(own) == len(alike):
        return [own[alike.index(command)]]
    # If none failed, it does not matter whose each is.
    is_clean = not any(map(_has_failure, summaries)) and all(it.simple.operator != "||" for it in testers)
    is_reported = own or not is_runner(command.program)
    return [it.without_counts() for it in own or summaries] if is_clean and is_reported else []


def _reports_failure(command: Command, output: str) -> bool:
    """Whether something failed although no test did, such as a build or another task."""
    pattern = rf"{effects.TASK_FAILED}|^FAIL\b|^error(?:\[\w+\])?: (?:test failed|could not compile)"
    is_own = not is_runner(command.program) and re.search(runners.FAILURE_SUMMARY, output)
    return bool(is_own or re.search(pattern, output) or re.search(r"^Test Suites: \d+ failed", output, re.M))


def _keeps_all(reader: Command, output: str) -> bool:
    if reader.name in ("head", "tail"):
        limit = re.search(r"(?:-n ?|-|--lines=)(\d{1,9})$|^$", " ".join(reader.argv[1:]))
        return limit is not None and output.strip().count("\n") + 1 < int(limit[1] or 10) - 1
    return reader.name in ("cat", "tee")


def _keeps_failures(reader: Command, output: str) -> bool:
    """Whether a failure would show through the filter. Runners and task runners end by reporting one."""
    if reader.name in effects.MATCHERS:
        seeks_failure = bool(re.search(r"(?i)fail", " ".join(reader.argv[1:])))
        return seeks_failure != reader.has_option("v")
    return reader.name == "tail" or _keeps_all(reader, output)


def _status_of(
    command: Command, output: str, checkers: Sequence[Command], workers: Sequence[Command]
) -> int | None:
    program = command.program
    if command.name == "git":
        return None
    if "installer" in program.roles and len(workers) == 1:
        return _one_of(effects.INSTALLED, effects.INSTALL_FAILED, output)
    if command.summary or may_run_tests(program):
        return None
    is_whole = all(_keeps_all(it, output) for it in command.readers)
    tool = checker_of(program) or ":".join([program.name, *program.operands[:1]])
    if tool in effects.SILENT_IF_CLEAN and is_whole and command.readers and not output.strip():
        return 0 if command.simple.operator == ";" or len(workers) == 1 else None
    if checkers != [command]:
        return None
    status = _one_of(effects.CHECK_PASSED, effects.CHECK_FAILED, output)
    if checker_of(program):
        return status
    if re.search(effects.TASK_FAILED, output):
        return 1 if len(workers) == 1 else None
    return 0 if status == 0 and all(_keeps_failures(it, output) for it in command.readers) else None


def _one_of(success: str, failure: str, output: str) -> int | None:
    return 1 if re.search(failure, output) else 0 if re.search(success, output) else None
