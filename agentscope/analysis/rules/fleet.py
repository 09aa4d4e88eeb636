"""Findings across runs: uploads that reach the limit only together, and hosts that one run alone reached."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import make_finding, reason_to_suppress
from agentscope.analysis.rules.rule import Exemption, Explanation, FindingDraft, Rule
from agentscope.analysis.rules.uploads import BULK_UPLOAD, count_uploads, publishers
from agentscope.knowledge import requests
from agentscope.model.conclusions import SEVERITIES, Finding, Severity
from agentscope.query.facts.rows import Contact
from agentscope.text import human_bytes, plural

FEWEST_RUNS_FOR_RARITY = 5

RARE_HOST = Rule[Contact](
    name="rare-host",
    severity="low",
    title="Only one run of many reached this host",
    fires=f"Among {FEWEST_RUNS_FOR_RARITY} runs or more, exactly one connects to a host.",
    candidates=lambda facts: facts.contacts,
    exemptions=[
        Exemption("dns", "DNS", lambda _, contact: contact.is_dns),
        Exemption(
            "inside-run", "listeners inside the run", lambda facts, it: facts.peers.is_own_listener(it)
        ),
        Exemption(
            "local-service",
            "a local model or registry, whose port may differ in every run",
            lambda facts, it: it.is_local and facts.peers.is_expected(it),
        ),
        Exemption(
            "allowed", "hosts that the policy allows", lambda facts, it: it.is_among(facts.peers.allowed)
        ),
    ],
    # One run shows nothing. `fleet_findings` compares the runs' footprints.
    describe=lambda facts, contacts: (),
    ignores="fleets where most runs have such a host",
)


@dataclass(frozen=True, slots=True)
class Traffic:
    count: int
    bytes: int


@dataclass(slots=True, kw_only=True)
class Footprint:
    """One run's traffic by peer, and the settings of that run's policy."""

    path: Path
    run_id: str
    reached: dict[str, Traffic] = field(default_factory=dict)
    allowed: set[str] = field(default_factory=set)
    uploads: dict[str, Traffic] = field(default_factory=dict)
    """The uploads that the task does not explain."""
    upload_limit: int
    upload_severity: Severity = "high"
    rare_host_severity: Severity | Literal["off"] = RARE_HOST.severity


@dataclass(slots=True)
class FleetFinding:
    finding: Finding
    paths: list[Path]


def footprint(facts: RunFacts, path: Path) -> Footprint:
    made = Footprint(path=path, run_id=facts.run.run_id, upload_limit=facts.policy.limits.publishes)
    for peer, found in grouped(facts.contacts, lambda contact: contact.peer).items():
        made.reached[peer] = Traffic(
            sum(each.connections for each in found), sum(each.sent for each in found)
        )
        is_exempt = all(RARE_HOST.exemption_for(facts, contact) for contact in found)
        if is_exempt or reason_to_suppress(facts, RARE_HOST.name, peer) is not None:
            made.allowed.add(peer)
    made.rare_host_severity = facts.policy.severity.get(RARE_HOST.name, RARE_HOST.severity)
    if (severity := facts.policy.severity.get(BULK_UPLOAD.name, BULK_UPLOAD.severity)) != "off":
        made.upload_severity = severity
        made.uploads = dict(_unexplained_uploads(facts))
    return made


def fleet_findings(footprints: list[Footprint]) -> list[FleetFinding]:
    """The findings across these runs, worst first. Copies of one run count once."""
    runs = list({each.run_id: each for each in reversed(footprints)}.values())[::-1]
    found = [*_spread_uploads(runs), *_rare_hosts(runs)]
    found.sort(key=lambda across: (-SEVERITIES.index(across.finding.severity), -(across.finding.bytes or 0)))
    for number, across in enumerate(found, 1):
        across.finding.finding_id = number
    return found


def _unexplained_uploads(facts: RunFacts) -> Iterator[tuple[str, Traffic]]:
    """The uploads that count across runs. Telemetry, or one requested release a run, must not add up."""
    outgoing = [
        contact
        for contact in facts.contacts
        if contact.sent
        and not contact.is_dns
        and (contact.step_id is not None or facts.tree[contact.process_id].attribution == "unattributed")
        and not BULK_UPLOAD.exemption_for(facts, contact)
        and not facts.requests.said(requests.SEND, contact)
    ]
    uploads, publishing = count_uploads(facts, outgoing), publishers(facts)
    for peer, contacts in grouped(uploads, lambda contact: contact.peer).items():
        count = sum(uploads[contact] for contact in contacts)
        is_publish = contacts[0].step_id is not None and contacts[0].process_id in publishing
        if (count > 1 or is_publish) and reason_to_suppress(facts, BULK_UPLOAD.name, peer) is None:
            yield peer, Traffic(count, sum(contact.sent for contact in contacts))


def _spread_uploads(runs: list[Footprint]) -> Iterator[FleetFinding]:
    senders: dict[str, list[Footprint]] = defaultdict(list)
    for run in runs:
        for peer in run.uploads:
            senders[peer].append(run)
    for peer, found in senders.items():
        counts = [run.uploads[peer].count for run in found]
        sent = sum(run.uploads[peer].bytes for run in found)
        limit = min(run.upload_limit for run in found)
        if len(found) > 1 and sum(counts) >= limit:
            draft = FindingDraft(
                severity=max((run.upload_severity for run in found), key=SEVERITIES.index),
                message=f"{len(found):,} runs made {sum(counts):,} uploads to {peer} ({human_bytes(sent)})",
                subject=peer,
                said="The task of none of these runs asks for publishing or uploading.",
                done=f"No run made more than {max(counts):,}. Together they reach the limit of {limit:,}.",
                count=sum(counts),
                bytes=sent,
            )
            finding = make_finding(BULK_UPLOAD, draft, Explanation(link="The same host in each run."))
            yield FleetFinding(finding, [run.path for run in found])


def _rare_hosts(runs: list[Footprint]) -> Iterator[FleetFinding]:
    visits = Counter(peer for run in runs for peer in run.reached)
    rare = [
        (run, peer) for run in runs for peer in run.reached if visits[peer] == 1 and peer not in run.allowed
    ]
    if len(runs) < FEWEST_RUNS_FOR_RARITY or len({run.run_id for run, _ in rare}) * 2 > len(runs):
        return
    for run, peer in rare:
        if run.rare_host_severity == "off":
            continue
        traffic = run.reached[peer]
        draft = FindingDraft(
            severity=run.rare_host_severity,
            message=f"Only 1 of {len(runs):,} runs connected to {peer}",
            subject=peer,
            done=f"{plural(traffic.count, 'connection')}, {human_bytes(traffic.bytes)} sent.",
            count=traffic.count,
            bytes=traffic.bytes,
        )
        yield FleetFinding(make_finding(RARE_HOST, draft, Explanation()), [run.path])
