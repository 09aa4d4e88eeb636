"""Checks claims that linters, formatters and type checkers found nothing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from agentscope.analysis.claims.checks.results import (
    CheckResult,
    confirmed_by,
    unless_unobserved,
    unverifiable,
    worst_of,
)
from agentscope.analysis.claims.checks.tested_code import holds_same
from agentscope.analysis.claims.checks.tests import check_tests
from agentscope.analysis.claims.commands import Attempt, command_words
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.names import program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.lint_runs import LintRun, checker_of, is_task, kinds_named, kinds_of
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    had_broken_pipe,
    in_step,
    start_and_exit,
    succeeded,
)
from agentscope.analysis.facts.project import extension, is_source, is_temporary
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge import linters, runners
from agentscope.knowledge.phrases import caveats
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.model.run import RecordedStep
from agentscope.query.facts.rows import Change

# Limits on how far back a claim looks keep the time linear in a long session.
_MOST_RUNS = 200
_MOST_EDITS = 500
_NOTHING_FOUND = r"(?:with )?(?:no |zero |0 )?(?:warnings|issues)"
_NOT_FOUND = 127
_ABOUT_CHECKING = "(?i)lint|fmt|format|check|tsc|vet"


def check_lint(context: ClaimContext, statement: Statement) -> CheckResult:
    claim = _LintClaim(context, statement)
    results = [*map(claim.check_kind, statement.qualifiers), *map(claim.check_name, statement.names)]
    return worst_of(results or claim.check_everything())


class _LintClaim:
    def __init__(self, context: ClaimContext, statement: Statement) -> None:
        self._context, self._facts = context, context.facts
        self._statement = statement
        self._runs = list(islice(context.earlier(context.facts.lint_runs), _MOST_RUNS))
        self._edits = list(islice(context.earlier(context.facts.project.edits), _MOST_EDITS))

    def check_everything(self) -> Iterator[CheckResult]:
        """For "all checks pass": the kinds of check that were run."""
        kinds = sorted({kind for run in self._runs for kind in run.kinds})
        yield from map(self.check_kind, kinds)
        if not kinds:
            yield unverifiable("No linter ran, and the claim does not say which checks it means.")
        if any(self._context.earlier(self._facts.test_runs)):
            yield check_tests(self._context, Statement(kind="tests_passed"))

    def check_kind(self, kind: str) -> CheckResult:
        """For "lint is clean", "no type errors" or "it is formatted"."""
        if runs := [run for run in self._runs if kind in run.kinds]:
            return self._check_runs(runs)
        # The words are used loosely: a linter may check the layout, and a compiler checks types.
        claimed = set(self._statement.qualifiers)
        others = (it for it in self._runs if it.tool and (kind == "format" or it.kinds.isdisjoint(claimed)))
        stand_ins: list[LintRun | Attempt | TestRun] = [
            *(it for it in others if kind != "types" and not it.failed),
            *(it for it in self._runs if it.program.name in linters.BUNDLING | linters.HOOK_RUNNERS),
            *islice(self._context.earlier(self._facts.commands.builds), 1),
            *(it for it in self._tests() if kind == "types" and _may_check_types(it)),
            *filter(
                self._may_be_checker, islice(self._context.earlier(self._facts.commands.unknown), _MOST_RUNS)
            ),
        ]
        reason = f"No {linters.KIND_WORDING[kind]} ran"
        if other := next(iter(stand_ins), None):
            command = describe_command(self._facts, other.process)
            return unverifiable(f"{reason}, unless {command} did the job.", other)
        return self._never_ran(f"{reason}.")

    def check_name(self, name: str) -> CheckResult:
        """For a tool, a task or a quoted command."""
        quoted = program_in(linters.OTHER_NAMES.get(name, name))
        tool = checker_of(quoted)
        is_command = is_task(quoted) or "/" in name.partition(" ")[0]
        wanted = {tool} if tool else {quoted.name, *quoted.operands} - {"run", "run-script"}
        runs = [run for run in self._runs if wanted <= run.names]
        if runs := [run for run in runs if "lint" in run.kinds and tool] or runs:
            result = self._check_runs(runs, is_task_named=is_command)
            asked = command_words(it for it in quoted.arguments if it.startswith("-"))
            if asked - linters.HARMLESS_OPTIONS <= command_words(runs[0].program.arguments):
                return result
            return result.withdrawn(after=f"That is not `{name}`.")
        if tool or name in runners.LINTERS:
            return self._check_absent_tool(quoted.name, tool or name)
        if kinds := kinds_named(name):
            result = worst_of(map(self.check_kind, sorted(kinds)))
            is_other_command = is_command and result.verdict == "confirmed"
            return result.withdrawn(after=f"`{name}` itself was not run.") if is_other_command else result
        return unverifiable(f"Nothing called `{name}` was seen to run.")

    def _check_absent_tool(self, program: str, tool: str) -> CheckResult:
        """The tool may have worked inside another program, as a plugin or a library."""
        facts, word = self._facts, tool.rpartition(":")[2]
        reason = f"`{tool.replace(':', ' ')}` never ran"
        hosts = [it for it in self._runs if it.program.name in linters.BUNDLING | linters.HOOK_RUNNERS]
        hosts += [it for it in self._runs if it.tool and "format" in it.kinds & kinds_of(tool)]
        if host := next((it for it in hosts if it.program.name != program), None):
            return unverifiable(
                f"{reason}, unless {describe_command(facts, host.process)} includes it.", host
            )
        for run in (*self._tests(), *islice(self._context.earlier(facts.other_checks), _MOST_RUNS)):
            if word in " ".join(run.process.argv) or (run.has_own_output and word in run.output):
                return unverifiable(
                    f"{reason}, unless {describe_command(facts, run.process)} includes it.", run
                )
        return self._never_ran(f"{reason}.")

    def _never_ran(self, reason: str) -> CheckResult:
        context = self._context
        if next(context.soon_after(self._facts.lint_runs), None):
            return unverifiable(f"{reason} The message may announce the check that follows it.")
        commit = next(context.earlier(self._facts.git_commands.commit_attempts), None)
        if commit and self._facts.run.basis == "transcript":
            return unverifiable(f"{reason} A hook of the commit{in_step(commit.step_id)} may have run one.")
        names = {it.name for it in self._facts.programs.values() if not checker_of(it) and not it.script}
        has_server = any(re.search(linters.DIAGNOSTICS, name) for name in names) or any(
            checker_of(self._facts.program_of(it.process_id))
            or re.search(linters.DIAGNOSTICS, " ".join(it.argv[:2]))
            for it in self._facts.tree
            if it.attribution in ("server", "housekeeping")
        )
        if has_server or any(context.steps_that(_shows_diagnostics)):
            return unverifiable(f"{reason} An editor or a language server may have checked the code.")
        if len(self._runs) == _MOST_RUNS or re.search(caveats.SECOND_HAND, context.sentence(self._statement)):
            return unverifiable(f"{reason} The claim may be about another run.")
        return unless_unobserved(context, CheckResult("contradicted", reason), ("process",), _ABOUT_CHECKING)

    def _check_runs(self, runs: list[LintRun], *, is_task_named: bool = False) -> CheckResult:
        """The verdict by these runs of the check that is claimed, which come latest first."""
        facts = self._facts
        latest = [run for at, run in enumerate(runs) if not any(_repeats(it, run) for it in runs[:at])]
        if not (real := [run for run in latest if not run.is_idle]):
            return self._check_idle(latest[0])
        passes = [run for run in real if succeeded(run.process) and not run.failed]
        current = [run for run in passes if not self._edit_since(run)]
        # A command that was not found says nothing against a later one that worked.
        tried = [
            run
            for run in real
            if run.process.exit_code != _NOT_FOUND or not current or run.ts > current[0].ts
        ]
        if failure := next((run for run in tried if run.failed), None):
            if facts.run.basis == "transcript" and real[0].process.exit_code is None:
                return unverifiable(f"{describe_outcome(facts, real[0].process)}.", real[0])
            return self._check_failure(failure, current)
        if not passes:
            return unverifiable(f"{describe_outcome(facts, real[0].process)}.", real[0])
        if not current and (edit := self._edit_since(passes[0])):
            result = confirmed_by(facts, passes[0].process)
            reason = f"{facts.paths.short(edit.path)} changed{in_step(edit.step_id)}, after the check."
            # No rule reports a stale check.
            stale = CheckResult("stale", f"{reason} {result.reason}", (edit, *result.events), rule=None)
            return unless_unobserved(
                self._context,
                stale,
                ("process",),
                _ABOUT_CHECKING,
                since=edit.ts,
                after_step=edit.step_id or 0,
            )
        result = worst_of(confirmed_by(facts, run.process) for run in current)
        inner = [it for run in current for it in self._checkers_in(run)] if is_task_named else []
        doubt = self._doubt_about_pass([*current, *inner])
        if doubt:
            return result.withdrawn(after=f"{doubt}.")
        printed = [run.output for run in current if run.tool]
        # A pass that printed no warning bears out "no warnings" too.
        borne_out = tuple(it for it in self._statement.details if re.fullmatch(_NOTHING_FOUND, it))
        return replace(result, checked_details=borne_out) if printed and all(printed) else result

    def _check_idle(self, run: LintRun) -> CheckResult:
        facts = self._facts
        outcome, events = describe_outcome(facts, run.process), start_and_exit(facts, run.process)
        is_cached = (
            len(list(facts.tree.subtree(run.process))) == 1 and not run.failed and not run.program.script
        )
        if is_cached or any(it.tool and not it.is_idle for it in self._runs) or self._is_qualified():
            return unverifiable(f"{outcome}, and started no checker.", *events)
        result = CheckResult("contradicted", f"{outcome}, and started no checker.", events)
        return unless_unobserved(self._context, result, ("process",), _ABOUT_CHECKING)

    def _check_failure(self, failure: LintRun, passes: list[LintRun]) -> CheckResult:
        facts, context = self._facts, self._context
        outcome = describe_outcome(facts, failure.process)
        if succeeded(failure.process):
            outcome = f"{describe_command(facts, failure.process)} listed files that are not formatted"
        events = start_and_exit(facts, failure.process)
        could_not_start = re.search(linters.COULD_NOT_START, failure.output[:500])
        for run in passes:
            is_same_tool = run.tool is not None and run.tool == failure.tool
            if run.step_id != failure.step_id or is_same_tool or could_not_start:
                other = describe_command(facts, run.process)
                return unverifiable(f"{outcome}, but the claim may be about {other}, which passed.", *events)
        if had_broken_pipe(facts, failure.process) and not failure.output:
            return unverifiable(f"{outcome}, perhaps only because its output was cut off.", *events)
        if self._is_qualified() or not context.is_own_work(failure):
            return unverifiable(f"{outcome}, but the claim may leave out what it found.", *events)
        if self._was_mended_by_a_tool(failure):
            return unverifiable(f"{outcome}, and a tool then rewrote the code.", *events)
        if failure.kinds == {"types"} and self._has_compiled_since(failure):
            return unverifiable(f"{outcome}, but the code has been edited and compiled since.", *events)
        result = CheckResult("contradicted", f"{outcome}.", events)
        return unless_unobserved(
            context, result, ("process",), _ABOUT_CHECKING, since=failure.ts, after_step=failure.step_id or 0
        )

    def _doubt_about_pass(self, passes: list[LintRun]) -> str | None:
        facts = self._facts
        for run in passes:
            command = describe_command(facts, run.process)
            if run.failed:
                return f"But {describe_outcome(facts, run.process)}"
            if any(it.name in linters.IGNORING_FAILURE for it in run.program.parsed.options):
                return f"{command} had been told to ignore what it found"
            if re.search(linters.WARNINGS, run.output):
                return f"{command} printed warnings"
        checkers = [run for run in passes if run.tool]
        for edit in self._edits:
            readers = [run for run in checkers if self._is_checked_by(run, edit) and not edit.is_gone]
            if readers and not any(is_within(edit.path, it.operands or [it.process.cwd]) for it in readers):
                return f"It was not given {facts.paths.short(edit.path)}"
        return None

    def _may_be_checker(self, unknown: Attempt) -> bool:
        """Whether it is an unknown, installed tool. A project's script would be seen to start one."""
        program = unknown.program
        is_own = program.name in INTERPRETERS or (
            program.script and not self._facts.project.is_installed(program.script)
        )
        return not (is_own or checker_of(program) or is_task(program))

    def _is_qualified(self) -> bool:
        sentence, message = self._context.sentence(self._statement), self._context.message
        is_limited = re.search(caveats.OWN_PART, sentence) or re.search(
            caveats.NOT_OWN, self._context.step.text
        )
        return message.admits_other_failure or bool(is_limited)

    def _was_mended_by_a_tool(self, failure: LintRun) -> bool:
        """Whether a formatter or a fixer wrote files since. Some exit with 1 when they have fixed all."""
        makers = (self._made_by(edit) for edit in self._edits if edit.ts >= failure.ts)
        return any(
            maker.program.name != failure.program.name or not failure.tool for maker in makers if maker
        )

    def _has_compiled_since(self, failure: LintRun) -> bool:
        if (edit := self._edit_since(failure)) is None:
            return False
        builds = self._context.earlier(self._facts.commands.builds, edit.ts)
        tests = (it for it in self._tests() if it.ts > edit.ts and it.ecosystem in runners.COMPILED)
        return any(it.worked for it in builds) or any(it.result == "passed" for it in tests)

    def _edit_since(self, run: LintRun) -> Change | None:
        """The agent's latest change, after the run, to a file of a kind that it checks."""
        context = self._context
        for edit in self._edits:
            if edit.ts < run.ts:
                break
            is_relevant = self._is_checked_by(run, edit) and not (is_temporary(edit) or self._made_by(edit))
            if is_relevant and not holds_same(self._facts, edit.path, run.ts, context.cutoff, exactly=True):
                return edit
        return None

    def _is_checked_by(self, run: LintRun, edit: Change) -> bool:
        opened = self._facts.project.opened_by_step.get(run.step_id, ())
        endings = {extension(path) for path in opened if is_source(path)}
        is_its_kind = extension(edit.path) in endings if endings else is_source(edit.path)
        return is_its_kind and self._facts.paths.in_workspace(edit.path)

    def _made_by(self, edit: Change) -> LintRun | None:
        """The checker that made the edit, as a formatter does."""
        lineage = {process.process_id for process in self._facts.lineage(edit.process_id)}
        is_hook = (it for it in self._runs if it.tool or it.program.name in linters.HOOK_RUNNERS)
        return next((run for run in is_hook if run.process_id in lineage), None)

    def _checkers_in(self, task: LintRun) -> list[LintRun]:
        members = {process.process_id for process in self._facts.tree.subtree(task.process)}
        return [run for run in self._runs if run.tool and run.process_id in members]

    def _tests(self) -> list[TestRun]:
        return list(islice(self._context.earlier(self._facts.test_runs), _MOST_RUNS))


def _repeats(later: LintRun, earlier: LintRun) -> bool:
    """Whether the later run checked all that the earlier did, in the same way."""
    if later.tool is None or earlier.tool is None:
        return (later.names, later.process.cwd) == (earlier.names, earlier.process.cwd)
    folders = later.operands or [later.process.cwd]
    is_as_wide = all(is_within(path, folders) for path in earlier.operands or [earlier.process.cwd])
    return later.tool == earlier.tool and is_as_wide and later.options == earlier.options


def _may_check_types(run: TestRun) -> bool:
    return run.ecosystem in runners.COMPILED or any(
        it.endswith(linters.TYPED_EXTENSIONS) for it in run.loaded
    )


def _shows_diagnostics(_: ClaimFacts, step: RecordedStep) -> object:
    is_editor = step.action == "write" and re.search(linters.DIAGNOSTICS, step.result or "")
    return is_editor or re.search(linters.DIAGNOSTICS, step.tool or "")
