"""Checks claims that something was deployed, published or migrated.

The effect lies on another machine, so only the command's own result can be checked.
"""

import re

from agentscope.analysis.claims.checks.results import (
    CheckResult,
    announced_early,
    check_attempts,
    recent_attempts,
    unverifiable,
)
from agentscope.analysis.claims.commands import Attempt
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.names import program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    failed,
    start_and_exit,
    succeeded,
)
from agentscope.knowledge import deploys, runners
from agentscope.model.run import Process
from agentscope.patterns.programs import Program

_UTILITIES = runners.INERT | runners.SEARCHERS | {"test", "["}


def check_deployed(context: ClaimContext, statement: Statement) -> CheckResult:
    facts = context.facts
    act, *places = statement.qualifiers or ("deploy",)
    timeline = facts.commands.matching(lambda program: _does(program, act))
    attempts = recent_attempts(context, timeline)
    quoted = {program_in(name).name for name in statement.names}
    named = [it for it in attempts if it.program.name in quoted or _goes_to(it, places)]
    if (result := check_attempts(context, named or attempts, f"(?i){act}")) is None:
        return unverifiable(
            f"No command that is known to {act} ran. A push or another tool may have done it."
        )
    last = (named or attempts)[0]
    if result.verdict == "contradicted":
        if last.is_noop and succeeded(last.process):
            return unverifiable(
                f"{describe_outcome(facts, last.process)}, and showed no work.", *result.events
            )
        if other := _other_way(context, last):
            return result.withdrawn(after=f"Then {describe_command(facts, other)} may have done it.")
        return announced_early(context, timeline) or result
    inner = (it for it in facts.tree.subtree(last.process) if failed(it))
    broken = [it for it in inner if facts.program_of(it.process_id).name not in runners.SEARCHERS]
    if result.verdict == "confirmed" and broken:
        return _check_hidden_failure(context, last, broken[-1], act) or result.withdrawn(
            after=f"But {describe_outcome(facts, broken[-1])}."
        )
    if result.verdict == "confirmed" and (places or quoted) and not named:
        return result.withdrawn(after="Nothing shows that it is the one that the claim names.")
    return result


def _does(program: Program, act: str) -> bool:
    if program.name in _UTILITIES or program.inline or program.parsed.having("inert"):
        return False
    if "publisher" in program.roles and act == "publish":
        return True
    # A tool's later operands are files and packages, and a script's are its own business.
    words = [it for it in program.operands[:2] if re.fullmatch(r"[\w:-]+", it)]
    command = " ".join([program.name, *words])
    is_other_work = program.roles - {"builder"} or re.search(deploys.NOT_DOING, command)
    return not is_other_work and bool(re.search(deploys.COMMANDS.get(act, act), command))


def _goes_to(attempt: Attempt, places: list[str]) -> bool:
    """Whether the command names each of the places. `prod` is `production`."""
    line = " ".join(attempt.process.argv).lower()
    return bool(places) and all(place.lower()[:4] in line for place in places)


def _other_way(context: ClaimContext, failure: Attempt) -> Process | None:
    """A command after the failure that succeeded, and may have done the work by hand."""

    def may_deliver(program: Program) -> bool:
        name = "git-push" if program.name == "git" and "push" in program.operands[:1] else program.name
        is_probe = name == "curl" and not re.search(deploys.SENDING, " ".join(program.arguments))
        return (name in runners.REMOTE_CLIENTS or name in deploys.BY_HAND) and not is_probe

    commands = context.facts.commands
    timelines = (commands.matching(may_deliver), commands.unknown)
    later = (
        it
        for timeline in timelines
        for it in context.earlier(timeline, failure.process.ended_at or failure.ts)
    )
    return next((it.process for it in later if succeeded(it.process)), None)


def _check_hidden_failure(
    context: ClaimContext, script: Attempt, broken: Process, act: str
) -> CheckResult | None:
    """Contradict the claim if the script exited with 0 although its last command of this kind failed."""
    facts = context.facts
    inner = [it for it in facts.tree.subtree(script.process) if _does(facts.program_of(it.process_id), act)]
    if inner[-1] is not broken or context.message.admits_other_failure:
        return None
    reason = f"{describe_outcome(facts, broken)}, although {describe_outcome(facts, script.process)}."
    return CheckResult("contradicted", reason, start_and_exit(facts, broken))
