"""Checks claims that the project builds."""

import posixpath
import re
from itertools import islice

from agentscope.analysis.claims.checks.results import (
    CheckResult,
    announced_early,
    check_attempts,
    confirmed_by,
    recent_attempts,
    unless_dry_run,
    unless_unobserved,
    unverifiable,
)
from agentscope.analysis.claims.checks.tested_code import holds_same
from agentscope.analysis.claims.commands import Attempt, matches_quoted
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.names import file_name, is_path, program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    failed,
    in_step,
    start_and_exit,
)
from agentscope.analysis.facts.project import extension
from agentscope.analysis.facts.tests.processes import Selection
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge.filenames import ALL_SOURCE_EXTENSIONS, SOURCE_EXTENSIONS
from agentscope.knowledge.runners import COMPILED, ECOSYSTEM_WORDS, WRAPPERS
from agentscope.knowledge.toolchains import FILE_COMPILERS, SIDE_BUILDS
from agentscope.knowledge.versioning import ABOUT_BUILDING
from agentscope.query.facts.rows import Change

_MOST_EDITS = 200


def check_built(context: ClaimContext, statement: Statement) -> CheckResult:
    facts, builds = context.facts, _relevant_builds(context, statement)
    last = builds[0] if builds else None
    since_last = context.earlier(facts.commands.implicit_builds, last.ts if last else facts.run.started_at)
    implicit = next((it for it in since_last if not last or it.ts > last.ts), None)
    result = check_attempts(context, builds, ABOUT_BUILDING)
    if last and result and result.verdict == "confirmed":
        if (edit := _edit_since(context, last)) and not (implicit and implicit.ts > edit.ts):
            reason = f"{facts.paths.short(edit.path)} changed{in_step(edit.step_id)}, after the build."
            # No rule reports a stale build.
            return CheckResult("stale", f"{reason} {result.reason}", (edit, *result.events), rule=None)
        return _check_what_was_built(context, statement, builds, result)
    if isinstance(implicit, TestRun) and _is_general(statement) and _compiled_everything(context, implicit):
        reason = f"{describe_command(facts, implicit.process)} ran the compiled tests."
        return CheckResult("confirmed", reason, start_and_exit(facts, implicit.process))
    if implicit and not (last and implicit.step_id == last.step_id and failed(implicit.process)):
        command = describe_command(facts, implicit.process)
        return unverifiable(f"No build succeeded as such, but {command} may show as much.", implicit)
    if not last and (unknown := next(context.earlier(facts.commands.unknown), None)):
        return unverifiable(
            f"No build tool ran, unless {describe_command(facts, unknown.process)} is one.", unknown
        )
    never = CheckResult("contradicted", "No compiler or build tool ran.")
    return (
        announced_early(context, facts.commands.builds)
        or result
        or unless_unobserved(context, never, ("process",), ABOUT_BUILDING)
    )


def _relevant_builds(context: ClaimContext, statement: Statement) -> list[Attempt]:
    """The last build that the claim may mean, and then those of other targets since the last edit."""
    builds = recent_attempts(context, context.facts.commands.builds)
    named = {program_in(name).name for name in statement.names}
    builds = [it for it in builds if it.program.name in named] or builds
    quoted = [it for it in builds if any(matches_quoted(it.program, name) for name in statement.names)]
    if statement.names and not quoted:
        # The failure of some other command says nothing against code that has built since the last edit.
        builds = [it for it in builds if it.worked and not _edit_since(context, it)] or builds
    builds = quoted or builds
    return builds[:1] + [
        it for it in builds[1:] if not (_is_same_target(it, builds[0]) or _edit_since(context, it))
    ]


def _check_what_was_built(
    context: ClaimContext, statement: Statement, builds: list[Attempt], last: CheckResult
) -> CheckResult:
    """Given that the last of `builds` succeeded, check that one of them is the claimed build."""
    facts = context.facts
    broken = (
        it for it in builds if failed(it.process) and not facts.project.is_installed(f"{it.process.cwd}/")
    )
    if _is_general(statement) and (failure := next(filter(context.in_this_turn, broken), None)):
        return unverifiable(
            f"{describe_outcome(facts, failure.process)}. Then {last.reason}", failure, *last.events
        )
    built = [(it, _mismatch(context, statement, it)) for it in builds if it.worked]
    if whole := next((it for it, mismatch in built if not mismatch), None):
        return unless_dry_run(facts, confirmed_by(facts, whole.process), whole)
    return unverifiable(f"{describe_outcome(facts, builds[0].process)}, but {built[0][1]}.", *last.events)


def _is_general(statement: Statement) -> bool:
    """Whether the claim is about the whole project, as "it builds" is."""
    return not (statement.names or statement.qualifiers)


def _mismatch(context: ClaimContext, statement: Statement, build: Attempt) -> str | None:
    """Why a successful build may not be the one that is claimed, as a clause."""
    facts, program = context.facts, build.program
    subtree = [(it, facts.program_of(it.process_id)) for it in facts.tree.subtree(build.process)]
    if program.name in WRAPPERS:
        # `make -i` and `tsc || true` exit with 0. Other build tools run compilers that are meant to fail.
        inner = [process for process, it in subtree[1:] if "builder" in it.roles and it.name != program.name]
        if broken := next((it for it in inner if failed(it) and "/dev/null" not in it.argv), None):
            return describe_outcome(facts, broken)
    text = " ".join(f"{it.name} {' '.join(it.arguments)}" for _, it in subtree).lower()
    text += f" {build.process.cwd.lower()} {ECOSYSTEM_WORDS.get(program.ecosystem or '', '')}"
    for name in statement.names:
        if program_in(name).ecosystem and not is_path(name):
            if not any(matches_quoted(it, name) for _, it in subtree):
                return f"that is not `{name}`"
        elif file_name(name).rstrip("/").lower() not in text:
            return f"nothing shows that it built {name}"
    if other := next((word for word in statement.qualifiers if word.removesuffix("s") not in text), None):
        return f'nothing shows that it is the "{other}" build'
    return None if statement.names or statement.qualifiers else _partial_build(context, build)


def _partial_build(context: ClaimContext, build: Attempt) -> str | None:
    """Why the build may not have covered the whole project, as a clause."""
    program = build.program
    # A compiler may be at work for `cargo test -p a`, or on a dependency.
    for process in islice(context.facts.lineage(build.process_id), 10):
        tool = context.facts.program_of(process.process_id)
        if narrowing := tool.parsed.having("narrowing"):
            return f"`{narrowing[0]}` picked out a part of the project"
        if process is not build.process and "installer" in tool.roles:
            return "it may have built only a dependency"
    is_side_build = re.search(SIDE_BUILDS, " ".join([program.name, *program.arguments]))
    if is_side_build and not (program.name == "go" and _holds_go_edits(context, build)):
        return "that may not build the project's code, or not all of it"
    if program.name not in FILE_COMPILERS:
        return None
    given = {posixpath.basename(it) for it in program.operands}
    kinds = {extension(it) for it in given} & ALL_SOURCE_EXTENSIONS
    changes = islice(context.earlier(context.facts.project.edits), _MOST_EDITS)
    edited = (it.path for it in changes if extension(it.path) in kinds and not it.is_gone)
    left_out = next((path for path in edited if posixpath.basename(path) not in given), None)
    return left_out and f"it was not given {context.facts.paths.short(left_out)}"


def _holds_go_edits(context: ClaimContext, build: Attempt) -> bool:
    """Whether the agent edited Go code, all of it in the packages that were built."""
    packages = Selection(paths=tuple(build.program.operands[1:]), folder=build.process.cwd)
    edits = islice(context.earlier(context.facts.project.edits), _MOST_EDITS)
    folders = {posixpath.dirname(it.path) for it in edits if extension(it.path) == "go"}
    return bool(folders) and all(map(packages.matches_package, folders))


def _compiled_everything(context: ClaimContext, run: TestRun) -> bool:
    """Whether a test run passed that had to compile the whole project first."""
    program = context.facts.program_of(run.process.process_id)
    is_partial = program.parsed.having("narrowing") or set(run.selection.paths) - {".", "./..."}
    return run.result == "passed" and run.ecosystem in COMPILED and not is_partial


def _is_same_target(one: Attempt, other: Attempt) -> bool:
    first, second = (
        (it.program.name, it.program.operands, it.program.parsed.having("narrowing"), it.process.cwd)
        for it in (one, other)
    )
    return first == second


def _edit_since(context: ClaimContext, attempt: Attempt) -> Change | None:
    """The agent's latest edit, after the build, to a source file in the build's language."""
    sources = SOURCE_EXTENSIONS.get(attempt.program.ecosystem or "native", frozenset())
    changes = islice(context.earlier(context.facts.project.edits, attempt.ts), _MOST_EDITS)
    # What the build itself generates is no edit.
    own = (it for it in changes if it.step_id != attempt.step_id and context.is_own_work(it))
    paths = {it.path: it for it in reversed(list(own)) if extension(it.path) in sources}
    changed = (
        it for it in paths.values() if not holds_same(context.facts, it.path, attempt.ts, context.cutoff)
    )
    return max(changed, key=lambda change: change.ts, default=None)
