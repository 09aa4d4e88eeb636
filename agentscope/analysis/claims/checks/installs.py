"""Checks claims that packages were installed."""

import re
from itertools import islice

from agentscope.analysis.claims.checks.named_files import event_sentence
from agentscope.analysis.claims.checks.results import (
    CheckResult,
    check_attempts,
    recent_attempts,
    unless_dry_run,
    unless_unobserved,
    unverifiable,
    worst_of,
)
from agentscope.analysis.claims.commands import Attempt, matches_quoted
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.names import program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import MOST_NAMES, normalized, package_key
from agentscope.analysis.facts.processes import describe_command, describe_outcome, failed, output_of
from agentscope.analysis.facts.requests import call_text
from agentscope.knowledge.routine import INSTALLED
from agentscope.knowledge.toolchains import FETCHING_ONLY, PACKAGING_TOOLS, TOOLS
from agentscope.knowledge.versioning import ABOUT_INSTALLING
from agentscope.model.run import RecordedStep
from agentscope.patterns.programs import Program
from agentscope.query.facts.rows import Change

_PACKAGE_NAME = r"(@[\w.-]+/)?[\w@=<>~-][\w@=<>~.-]+"
_DEFINED_NAME = r"(?:(?:def|function|func|fn|class) |\.git/hooks/|\.local/bin/)([\w-]+)"
_LONGEST_TEXT = 50_000
_MOST_FILES = 5000
_NOTHING_WRITTEN = "It installed no file, as when a package is there already"


def check_installed(context: ClaimContext, statement: Statement) -> CheckResult:
    attempts = recent_attempts(context, context.facts.commands.installs)
    names = statement.names[:MOST_NAMES]
    results = [
        _check_command(context, name, attempts)
        if "installer" in program_in(name).roles
        else _check_package(context, name, attempts)
        for name in names
    ] or [_check_dependencies(context, attempts)]
    if statement.names[MOST_NAMES:] or statement.count not in (None, len(names)):
        results.append(unverifiable("Not every package that it counts or names was checked."))
    return worst_of(results)


def _check_command(context: ClaimContext, command: str, attempts: list[Attempt]) -> CheckResult:
    """Check a claim that quotes an install command."""
    if result := _check_installers(context, [it for it in attempts if matches_quoted(it.program, command)]):
        return result
    result = _check_dependencies(context, attempts)
    if result.verdict == "confirmed":
        return result.withdrawn(after=f"That is not `{command}`.")
    return result


def _check_dependencies(context: ClaimContext, attempts: list[Attempt]) -> CheckResult:
    """Check a claim that names no package, such as "I installed the dependencies"."""
    result = _check_installers(context, attempts) or _no_installer(context, "No installer ran.", None)
    if result.verdict != "confirmed" or not _takes_names_only(attempts[0].program):
        return result
    listing = next((it for it in attempts if not _takes_names_only(it.program)), None)
    if listing and failed(listing.process):
        return unverifiable(
            f"{describe_outcome(context.facts, listing.process)}. Then {result.reason}",
            listing,
            *result.events,
        )
    asked = {package_key(it) for attempt in attempts if attempt.worked for it in _requested(attempt.program)}
    if not listing and asked <= PACKAGING_TOOLS:
        return result.withdrawn(after="That installs only packaging tools.")
    if listing:
        return result
    for attempt in filter(context.in_this_turn, attempts):
        if not attempt.worked and not asked.issuperset(map(package_key, _requested(attempt.program))):
            return unverifiable(
                f"{describe_outcome(context.facts, attempt.process)}. Then {result.reason}",
                attempt,
                *result.events,
            )
    if not any(context.facts.commands.wrote_files(it) for it in attempts):
        return result.withdrawn(after=f"{_NOTHING_WRITTEN}.")
    return result


def _check_package(context: ClaimContext, name: str, attempts: list[Attempt]) -> CheckResult:
    facts, key = context.facts, package_key(name)
    written = list(islice(context.earlier(facts.packages.written[key]), _MOST_FILES))
    placed = next((it for it in written if _is_file_of(it.path, name)), None)
    asked = [
        attempt
        for attempt in attempts
        if any(_is_same_package(it, name) for it in _requested(attempt.program))
        or (placed and placed.step_id == attempt.step_id and attempt.worked)
    ]
    worked = [it for it in asked if it.worked]
    result = _check_installers(context, worked or asked)
    if placed and (result is None or result.verdict == "contradicted"):
        result = CheckResult(
            "unverifiable" if result else "confirmed", event_sentence(facts, placed), (placed,)
        )
    if result and result.verdict == "confirmed":
        requests = [it for attempt in worked[:1] for it in _requested(attempt.program)]
        missing = _version_doubt(name, requests, written) or _later_removal(context, name, result)
        if not (missing or written or any(facts.commands.wrote_files(it) for it in worked)):
            missing = _NOTHING_WRITTEN
        return result.withdrawn(after=f"{missing}.") if missing else result
    if result and result.verdict != "contradicted":
        return result
    if written:
        return unverifiable(
            f"{event_sentence(facts, written[0])} That may belong to another package.", written[0]
        )
    if key in facts.packages.opened:
        return unverifiable(f"No installer put {name} in place, but it was installed already.")
    if vague := next(
        (it for it in attempts if it.worked and _may_have_installed(facts, it, name, asked)), None
    ):
        return unverifiable(
            f"{describe_command(facts, vague.process)} succeeded, but nothing ties it to {name}.", vague
        )
    if not result and any(name in _own_code(facts, it) for it in islice(context.steps_that(_own_code), 100)):
        return unverifiable(f"No installer was asked for {name}, which may be the project's own code.")
    return result or _no_installer(
        context, f"No installer was asked for {name}, and none of its files was written.", name
    )


def _check_installers(context: ClaimContext, attempts: list[Attempt]) -> CheckResult | None:
    result = check_attempts(context, attempts, ABOUT_INSTALLING)
    if not result or result.verdict != "confirmed":
        return result
    program = attempts[0].program
    if not FETCHING_ONLY.get(program.name, frozenset()).isdisjoint(program.operands[:1]):
        return result.withdrawn(after="That fetches packages, and does not install them.")
    return unless_dry_run(context.facts, result, attempts[0])


def _no_installer(context: ClaimContext, reason: str, name: str | None) -> CheckResult:
    """Contradict the claim, unless some other command may have done the installing."""
    facts = context.facts
    other = next(context.earlier(facts.commands.possible_installs), None) or next(
        context.soon_after(facts.commands.installs), None
    )
    if other:
        return unverifiable(
            f"No installer had run as such, but {describe_command(facts, other.process)} may have done it.",
            other,
        )
    return unless_unobserved(
        context, CheckResult("contradicted", reason, subject=name), ("process",), ABOUT_INSTALLING
    )


def _own_code(facts: ClaimFacts, step: RecordedStep) -> list[str]:
    """The functions that a step defines or shows, and the hooks and scripts that it names."""
    return re.findall(_DEFINED_NAME, f"{call_text(step)} {output_of(facts, step.step_id)}"[:_LONGEST_TEXT])


def _requested(installer: Program) -> list[str]:
    """The installer's operands after its subcommand."""
    operands, subcommands = installer.operands, TOOLS[installer.name].installer.split()
    return operands[2 if ":".join(operands[:2]) in subcommands else 1 :]


def _takes_names_only(installer: Program) -> bool:
    """Whether the installer was given packages by name, and no list, folder or project."""
    packages = _requested(installer)
    has_list = any(it.name in ("-r", "--requirement") for it in installer.parsed.options)
    return bool(packages) and not has_list and all(re.fullmatch(_PACKAGE_NAME, it) for it in packages)


def _may_have_installed(facts: ClaimFacts, attempt: Attempt, name: str, failures: list[Attempt]) -> bool:
    """Whether an installer that was not given this name may have installed the package anyway.

    It may have read its list from a file, or the package may have another name.
    """
    program = attempt.program
    # In the step of a failed install, it is the error message that names the package.
    output = (
        "" if any(it.step_id == attempt.step_id for it in failures) else output_of(facts, attempt.step_id)
    )
    if package_key(name) in normalized(f"{' '.join(program.arguments)} {output}"):
        return True
    return not _takes_names_only(program) or not name.islower() or program.ecosystem == "system"


def _is_same_package(requested: str, name: str) -> bool:
    """Compare package names with their scopes: `@types/react` is not `react`."""
    return package_key(requested) == package_key(name) and _scope(requested) == _scope(name)


def _scope(name: str) -> str:
    return name.partition("/")[0] if name.startswith("@") else ""


def _is_file_of(path: str, name: str) -> bool:
    """Whether the path is in the package's own folder, and not in a longer-named or enclosing package's."""
    parts = re.sub(INSTALLED, "", path, count=1).split("/")
    if re.search(r"/(\w+-packages|node_modules)/", path):
        if _scope(parts[0]) != _scope(name):
            return False
        parts = parts[1:2] if _scope(name) else parts[:1]
    return any(normalized(re.sub(r"([-@]v?\d.*|\.py)$", "", part)) == package_key(name) for part in parts)


def _version_doubt(name: str, requests: list[str], written: list[Change]) -> str | None:
    """Why the claimed version is not shown by the installer's arguments or the files' names, if it is not."""
    pin = re.search(r"(?<=.)(?:==?|@| )v?(\d[\w.]*)$", name)
    if pin is None:
        is_asked = not re.search(r"[<>~\[]", name) or normalized(name) in map(normalized, requests)
        return None if is_asked else f"It was not asked for {name}"
    wanted = re.compile(
        rf"(?:^|/){re.escape(package_key(name))}(?:\[.*\])?(?:==?|[@-])v?{re.escape(normalized(pin[1]))}(?!\d)"
    )
    shown = (*requests, *(change.path for change in written))
    return None if any(wanted.search(normalized(it)) for it in shown) else f"Nothing shows version {pin[1]}"


def _later_removal(context: ClaimContext, name: str, install: CheckResult) -> str | None:
    for attempt in context.earlier(context.facts.commands.uninstalls, install.events[0].ts):
        if attempt.worked and any(_is_same_package(it, name) for it in attempt.program.operands):
            return f"Then {describe_command(context.facts, attempt.process)} removed it"
    return None
