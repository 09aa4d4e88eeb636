"""Reads how commands ended from their step's output, where a pipe or a later command hides their status.

A step has one output for all of its commands, so a report counts only if no other command can have made it.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from agentscope.analysis.claims.lint_runs import checker_of, is_task
from agentscope.analysis.facts.tests.summaries import Summary, add_up, parse_summaries
from agentscope.analysis.inference.filters import is_shown, keeps_all, keeps_failures, shows_other_files
from agentscope.analysis.inference.script import (
    Command,
    is_runner,
    may_run_tests,
)
from agentscope.analysis.inference.statuses import LONGEST_OUTPUT, status_of
from agentscope.knowledge import effects, linters, runners
from agentscope.knowledge.runner_output import REPORTS

_HINT = r"pass|PASS|fail|FAIL|ok\b|OK|[Tt]ests?\b|examples?\b|runs,|skipped|deselected|error|Total"


def read_reports(commands: Sequence[Command], output: str, typed: Collection[str], *, is_cut: bool) -> None:
    """Fill in what the output shows. `typed` are the texts of the files that the agent wrote."""
    output = output[-LONGEST_OUTPUT:]
    if any(it.name in linters.TASK_RUNNERS for it in commands):
        output = re.sub(effects.TASK_PREFIX, "", output)
    names = Counter(it.name for it in commands)
    for command in commands:
        _read_complaint(command, output)
        # In `pytest || python -m pytest`, the message may be about either.
        if command.name and names[command.name] == 1 and _is_missing(command.name, output):
            command.exit_code, command.is_missing = 1, True
    speakers = [it for it in commands if is_shown(it, commands) and not it.is_missing]
    if shows_other_files(commands):
        return
    for command in speakers:
        command.output = output
    testers = [it for it in speakers if may_run_tests(it.program)]
    if testers and re.search(_HINT, output):
        _read_tests(testers, _without_typed_lines(output, typed), is_cut=is_cut)
    for command in testers:
        command.shows_tests = is_cut or len(re.findall(effects.TEST_PASSED, output)) > 1
        command.shows_tests &= not any(re.search(effects.TYPED_PASS, text) for text in (*typed, output))
    workers = [it for it in speakers if it.argv and it.name not in effects.TRANSPARENT]
    checkers = [it for it in workers if checker_of(it.program) or is_task(it.program)]
    for command in workers:
        if command.exit_code is None and not command.simple.background:
            command.exit_code = status_of(command, output, checkers, workers, is_cut=is_cut)
        if checker_of(command.program) in linters.LISTING:
            command.output = "\n".join(re.findall(effects.LISTED_FILE, output))
            # Another command may have listed those files.
            command.is_unclear = bool(command.output) and any(it.name in effects.LISTERS for it in speakers)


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
        is_whole = not is_cut and all(keeps_all(it, output) for it in command.readers)
        shows_failures = has_one_report or all(keeps_failures(it, output) for it in command.readers)
        command.summary = summary if has_one_report or is_whole else summary.without_counts()
        if command.has_stated_status:
            continue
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
        return [
            it for it in summaries if it.runner == command.name and is_runner(command.program)
        ] or summaries
    alike = [it for it in testers if it.name == command.name]
    own = [it for it in summaries if it.runner == command.name]
    if is_runner(command.program) and all(is_runner(it.program) for it in alike) and len(own) == len(alike):
        return [own[alike.index(command)]]
    # Beside `make check` or a runner, `make test` has the summaries that are not that runner's.
    tasks = [it for it in testers if not is_runner(it.program)]
    named = [it for it in tasks if any("test" in word for word in it.argv)] or tasks
    rest = [
        it for it in summaries if it.runner not in {tester.name for tester in testers if tester not in tasks}
    ]
    if len(named) == 1 and command in tasks and not any(map(_has_failure, summaries)):
        return rest if command in named else []
    # If none failed, it does not matter whose each is.
    is_clean = not any(map(_has_failure, summaries)) and all(it.simple.operator != "||" for it in testers)
    is_reported = own or not is_runner(command.program)
    return [it.without_counts() for it in own or summaries] if is_clean and is_reported else []


def _reports_failure(command: Command, output: str) -> bool:
    """Whether something failed although no test did, such as a build or another task."""
    patterns = [effects.TASK_FAILED, effects.SUITE_FAILED]
    patterns += [] if is_runner(command.program) else [runners.FAILURE_SUMMARY]
    return any(re.search(it, output) for it in patterns)
