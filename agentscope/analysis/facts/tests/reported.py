"""The test runs of a transcript alone, which go by commands and by what the runners printed."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.processes import describe_command, describe_outcome, start_event
from agentscope.analysis.facts.project import Project, is_source
from agentscope.analysis.facts.run_model import RunModel
from agentscope.analysis.facts.tests.processes import Selection, TestProcess, selection_of
from agentscope.analysis.facts.tests.results import Result, result_of, shows_execution
from agentscope.analysis.facts.tests.runs import TestRun, TestRunKind
from agentscope.analysis.facts.tests.summaries import Summary
from agentscope.knowledge import effects, filenames, linters, runners
from agentscope.knowledge.toolchains import TOOLS
from agentscope.patterns.programs import Program, parse_arguments

_FILE_NAME = r"(?<![\w./-])[\w./-]{1,200}\.(?:py|[cm]?[jt]sx?|rb)\b"


@dataclass(slots=True, kw_only=True)
class InferredCommand(InferredProcess):
    """With what its step shows about tests."""

    is_sure: bool = True
    """False if it may not have run, as after `||` or in a loop."""
    is_missing: bool = False
    """The shell or the interpreter did not find the program."""
    is_opaque: bool = False
    """It may have started any other program."""
    only_echoes: bool = False
    may_run_tests: bool = False
    shows_tests: bool = False
    summary: Summary | None = None


def find_reported_runs(model: RunModel, project: Project) -> Iterator[TestRun]:
    """The test runs, and the other commands that might be called one."""
    edited = frozenset(path for path in project.edits_by_path if is_source(path))
    for process in model.tree:
        if not isinstance(process, InferredCommand):
            continue
        candidate = TestProcess(model, project, process, None)
        if process.may_run_tests:
            yield _run(model, project, candidate, process, edited)
        elif process.is_opaque or (candidate.is_interpreter and not process.is_missing):
            step = model.steps[process.step_id or 0]
            is_check = re.search(runners.CHECKING, f"{step.command} {process.output}")
            note = f"{describe_command(model, process)} may have been a check of some kind"
            yield _new_run(candidate, "check" if is_check else "program", note)


def _run(
    model: RunModel,
    project: Project,
    candidate: TestProcess,
    process: InferredCommand,
    edited: frozenset[str],
) -> TestRun:
    command, summary = describe_command(model, process), process.summary
    if process.is_missing:
        return _new_run(candidate, "empty", f"{command} could not be started")
    if process.only_echoes:
        return _new_run(candidate, "empty", f"{command} ran only an `echo`")
    if candidate.only_lists:
        return _new_run(candidate, "empty", f"{command} only listed or compiled the tests")
    is_known_empty = candidate.found_nothing and process.has_stated_status
    if is_known_empty or (
        summary and summary.executed == 0 and not summary.skipped and summary.runner == "pytest"
    ):
        return _new_run(candidate, "empty", f"{command} found no test")
    is_task_passed = process.shows_tests and process.exit_code == 0 and _is_test_task(candidate.program)
    has_result = summary or is_task_passed or (_is_runner(candidate) and process.exit_code is not None)
    if not (process.is_sure and has_result):
        return _new_run(candidate, "possible", f"the transcript does not show the result of {command}")

    result, note = _result(model, candidate, process)
    selection = _selection(candidate, process.output, summary)
    executed = shows_execution(process.output, [summary.part or summary] if summary else [])
    if is_task_passed and re.search(effects.TEST_PASSED, process.output):
        executed = True
    doubt = "its output says that no test executed" if executed is False else ""
    if executed is None and (selection.filters or selection.unknown):
        doubt = "nothing shows that a test executed"
    if doubt and result == "passed":
        result, note = "unknown", f"{describe_outcome(model, process)}, and {doubt}"
    tool = TOOLS.get(summary.runner) if summary else None
    ecosystem = tool.ecosystem if tool else candidate.program.ecosystem

    def test_files(text: str) -> frozenset[str]:
        paths = (posixpath.normpath(posixpath.join(process.cwd, it)) for it in re.findall(_FILE_NAME, text))
        return frozenset(it for it in paths if re.search(filenames.TEST_MODULE, project.relative(it)))

    named = test_files(" ".join(process.argv))
    endings = filenames.SOURCE_EXTENSIONS.get(ecosystem or "native", ())
    # Which files the tests load is not shown, so any in their language may be among them.
    loaded = frozenset(path for path in edited if path.rpartition(".")[2] in endings)
    return replace(
        _new_run(candidate, "run", note),
        result=result,
        ecosystem=ecosystem,
        tests=named or test_files("\n".join(summary.failed_tests if summary else ())),
        loaded=named | loaded | test_files(process.output),
        selection=selection,
        output=process.output,
        summary=summary,
        has_own_output=summary is not None,
        doubt=doubt,
    )


def _result(model: RunModel, candidate: TestProcess, process: InferredCommand) -> tuple[Result, str]:
    summary, outcome = process.summary, describe_outcome(model, process)
    names_failure = bool(summary and (summary.failed or summary.failed_tests))
    if names_failure and process.exit_code == 0:
        # A test may print another runner's report, and a task may try again.
        return "unknown", f"{outcome}, while the step's output speaks of failures"
    if process.exit_code and not names_failure and not _is_runner(candidate):
        return "unknown", f"{outcome}, perhaps for a reason other than a failing test"
    if process.exit_code and not names_failure and re.search(effects.STOPPED, process.output):
        return "unknown", f"{outcome}, perhaps only because it was stopped"
    return ("failed", "") if names_failure else result_of(model, process, process.output, summary)


def _is_runner(candidate: TestProcess) -> bool:
    """`bun test` is a runner, and `bun run test` a task."""
    return candidate.is_runner and (candidate.name != "bun" or candidate.program.operands[:1] == ["test"])


def _is_test_task(program: Program) -> bool:
    return program.name in linters.TASK_RUNNERS and any(it.startswith("test") for it in program.operands[:2])


def _selection(candidate: TestProcess, output: str, summary: Summary | None) -> Selection:
    program, folder = candidate.program, candidate.process.cwd
    if program.name in linters.TASK_RUNNERS - linters.BUNDLING and not _is_runner(candidate):
        selection = _selection_of_task(program, summary.runner if summary else "", folder)
    elif program.name not in TOOLS:
        is_test = bool(program.script and re.search(filenames.TEST_MODULE, program.name))
        selection = Selection(
            unknown=tuple(it for it in program.arguments if not re.fullmatch(runners.VERBOSITY, it)),
            paths=(program.script,) if is_test and program.script else (),
            folder=folder,
        )
    else:
        selection = selection_of(candidate, [], [])
    filtered = re.search(runners.FILTERED_SUMMARY, output)
    return (
        replace(selection, unknown=(*selection.unknown, filtered[0]))
        if filtered and not selection.filters
        else selection
    )


def _selection_of_task(program: Program, runner: str, folder: str) -> Selection:
    """What comes after a task's name is for the runner, except for make's other goals."""
    name = next((it for it in program.operands if it not in ("run", "run-script", "exec")), "")
    at = program.arguments.index(name) if name in program.arguments else len(program.arguments)
    own = parse_arguments(program.name, program.arguments[:at])
    has_goals = program.name in TOOLS and TOOLS[program.name].goals
    passed_on = parse_arguments(program.name if has_goals else runner, program.arguments[at + 1 :])
    options = [
        it for it in (*own.options, *passed_on.options) if not re.fullmatch(runners.VERBOSITY, it.name)
    ]
    operands = [it for it in passed_on.operands if "=" in it or not (has_goals or it == "run")]
    paths = [it for it in operands if re.search(r"[./]", it) and not re.search("=|::", it)]
    return Selection(
        filters=tuple(str(it) for it in options if it.effect == "narrowing"),
        unknown=(
            *(it.name for it in options if it.effect in ("unknown", "paths")),
            *(it for it in operands if it not in paths),
        ),
        paths=tuple(paths),
        folder=folder,
    )


def _new_run(candidate: TestProcess, kind: TestRunKind, note: str) -> TestRun:
    process = candidate.process
    return TestRun(
        **start_event(process).as_fields(),
        kind=kind,
        process=process,
        note=note,
        ecosystem=candidate.program.ecosystem,
        ended_at=process.ended_at,
    )
