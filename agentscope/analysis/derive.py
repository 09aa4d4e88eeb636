"""From evidence to conclusions: merge the accounts, link them to the kernel's, and judge."""

import msgspec

from agentscope.analysis.attribution.attribute import attribute
from agentscope.analysis.judge import Judgement, judge
from agentscope.analysis.merge import merge_steps
from agentscope.analysis.policy import Policy
from agentscope.analysis.tree import ProcessTree
from agentscope.journal import entries
from agentscope.store.loading.load import gap_row
from agentscope.store.recording import Recording
from agentscope.store.schema import insert_rows, read_sql
from agentscope.transcripts.step import Step

_NO_TRANSCRIPT = "No transcript of this run was found, so nothing that the agent said could be checked."


def derive(recording: Recording, policy: Policy) -> Judgement:
    """Fill the derived tables and the step_id columns, which must be writable and empty."""
    db = recording.db
    stored = db.execute("SELECT step FROM evidence_steps ORDER BY position").fetchall()
    tree = ProcessTree(recording.processes())
    steps = merge_steps([msgspec.json.decode(step, type=Step) for (step,) in stored], recording.run, tree)
    insert_rows(db, "derived_steps", steps)
    if all(step.kind == "mark" or step.history for step in steps):
        insert_rows(db, "derived_gaps", [gap_row(entries.Gap(kind="no_transcript", detail=_NO_TRANSCRIPT))])

    db.execute("CREATE TEMP TABLE event_links (event_id BIGINT, step_id INTEGER)")
    attribute(recording, steps, tree)
    db.execute(read_sql(__package__, "store_links"))

    judgement = judge(recording, policy)
    suppressed = [msgspec.to_builtins(it) | {"suppressed": reason} for it, reason in judgement.suppressed]
    insert_rows(db, "derived_gaps", judgement.gaps)
    insert_rows(db, "derived_claims", judgement.claims)
    insert_rows(db, "derived_findings", [*judgement.findings, *suppressed])
    return judgement
