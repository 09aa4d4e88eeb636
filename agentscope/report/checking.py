"""`check`'s work. A file's own conclusions are never trusted: the digest covers only its evidence."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.analysis.rules.fleet import Footprint, fleet_findings, footprint
from agentscope.pipeline import derive_again
from agentscope.policy.reading import find_policy
from agentscope.recordings import open_recording
from agentscope.report.batch import all_broken, find_recordings, for_each, sort_out
from agentscope.report.gate import Gate
from agentscope.report.outcome import Outcome
from agentscope.report.summary import Summary, summarize
from agentscope.store.digest import sealed_digest


def check_all(given: Sequence[Path], gate: Gate, policy: Path | None, memory_limit: str) -> Outcome:
    paths = find_recordings(given)
    policy_text = find_policy(policy, RULE_NAMES) if policy else None
    work = partial(_check, policy_text=policy_text, memory_limit=memory_limit, in_fleet=len(paths) > 1)
    checked, broken = sort_out(for_each(paths, work, "Checking"))
    if len(paths) == 1 and broken:
        raise all_broken(broken)
    return Outcome(
        gate=gate,
        summaries=[summary for summary, _ in checked],
        fleet_findings=fleet_findings([each for _, each in checked if each]),
        broken=broken,
    )


def _check(
    path: Path, *, policy_text: str | None, memory_limit: str, in_fleet: bool
) -> tuple[Summary, Footprint | None]:
    with open_recording(path, memory_limit=memory_limit) as recording:
        digest = sealed_digest(recording.db, path)
        policy, judgement = derive_again(recording, policy_text)
        summary = summarize(recording, judgement)
        summary.digest = digest
        return summary, footprint(RunFacts(recording, policy), path) if in_fleet else None
