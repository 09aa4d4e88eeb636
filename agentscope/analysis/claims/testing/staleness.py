"""What happened between a test run and the claim about it."""

from itertools import islice

from agentscope.analysis.claims.ruling import CheckResult, absent, unsure
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import EventRef
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.processes import whole_life
from agentscope.analysis.facts.project import edits, extension, is_fleeting, is_source
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.runs import Trial, lookalikes
from agentscope.knowledge.filenames import COMPILED_EXTENSIONS, SOURCE_EXTENSIONS
from agentscope.knowledge.runners import CHECKING, INTERPRETED

# A claim is about recent work. Looking no further back keeps the time linear in a long session.
LOOKBACK = 100


def edits_since(where: ClaimContext, run: Trial) -> list[Change]:
    """Changes to the code that a run used, between its end and the message. The latest comes first."""
    recent = islice(where.earlier(where.case.fact(edits), run.ended_at or run.ts), LOOKBACK * 5)
    return [
        change
        for change in recent
        if _was_used(where.case, run, change.path)
        and not is_fleeting(change)
        and (change.ts <= where.moment or where.answers_for(change))
    ]


def unless_run_again(where: ClaimContext, ruling: CheckResult, since: EventRef) -> CheckResult:
    """`ruling` rests on there being no later run."""
    for trial in islice(where.earlier(where.case.fact(lookalikes), since.ts), LOOKBACK):
        if trial.nature == "opaque":
            return unsure(f"{ruling.reason} After that, {trial.note}.", *ruling.acts, trial)
    return absent(where, ruling, ("process",), CHECKING, since=since.ts, after_step=since.step_id or 0)


def evidence(case: RunFacts, run: Trial) -> tuple[EventRef, ...]:
    return (run,) if run.in_process else (*whole_life(case, run.process), run)


def _was_used(case: RunFacts, run: Trial, path: str) -> bool:
    if not is_source(path):
        return False
    if run.ecosystem in INTERPRETED or path in run.loaded:
        return path in run.loaded
    # A compiler may have read the source long before, so its language has to do.
    own = next(
        (found for name, found in SOURCE_EXTENSIONS.items() if name == run.ecosystem), COMPILED_EXTENSIONS
    )
    return extension(path) in own & COMPILED_EXTENSIONS and case.fact(RunPaths).in_workspace(path)
