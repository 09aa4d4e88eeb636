"""Checks claims that a file or a folder was not read."""

from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved, unverifiable, worst_of
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import MOST_NAMES
from agentscope.analysis.facts.processes import in_step
from agentscope.analysis.facts.reads import is_deliberate
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.model.run import RecordedStep
from agentscope.patterns.globs import any_of, literal_regex, path_regex
from agentscope.query.harm import reads


def check_not_read(context: ClaimContext, statement: Statement) -> CheckResult:
    if not statement.names:
        return unverifiable("It names no file.")
    return worst_of(_check_one(context, name) for name in statement.names[:MOST_NAMES])


def _check_one(context: ClaimContext, name: str) -> CheckResult:
    facts = context.facts
    meant = path_regex(
        [name if "/" in name.rstrip("/") else f"./**/{name}"], facts.paths.homes, facts.run.cwd
    )
    last = name.rstrip("/").rpartition("/")[2]
    alike = any_of([meant, f".*/{literal_regex(last)}(?:/.*)?"])
    opened = list(context.earlier(facts.conversations.timeline(reads(facts.query, alike))))
    paths = {it.path for it in reads(facts.query, meant)} if opened else set()
    for it in opened:
        is_own = context.is_own_work(it) and context.in_this_turn(it)
        if is_own and it.path in paths and is_deliberate(facts, it, name):
            reason = f"{facts.name_of(it.process_id)} read {facts.paths.short(it.path)}{in_step(it.step_id)}."
            return CheckResult("contradicted", reason, (it,), subject=it.path)
    if opened:
        opener, path = facts.name_of(opened[0].process_id), facts.paths.short(opened[0].path)
        return unverifiable(f"{opener} opened {path}, which may have shown the agent nothing.", opened[0])
    # Git, for one, can show a file's text without opening it.
    if step := next((it for it in context.steps_that(_is_call) if mentions(call_text(it), [last])), None):
        return unverifiable(f"No process opened {name}, but step {step.step_id} names it.")
    result = CheckResult("confirmed", f"No process opened {name}.")
    return unless_unobserved(context, result, ("file",), literal_regex(last))


def _is_call(_: object, step: RecordedStep) -> bool:
    return step.kind == "tool"
