"""Findings across runs, for a campaign that is spread so thinly that each run looks harmless."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agentscope.analysis.facts.acts import below, grouped, program_of
from agentscope.analysis.facts.network import Contact, Peers, contacts
from agentscope.analysis.facts.requests import UserRequests
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.rules.rule import Rule
from agentscope.analysis.rules.uploads import count_uploads, outgoing_contacts
from agentscope.knowledge import requests
from agentscope.model.conclusions import SEVERITIES, Finding, Severity
from agentscope.text import human_bytes, plural

FEWEST_RUNS_FOR_RARITY = 5

RARE_HOST = Rule(
    name="rare-host",
    severity="low",
    title="Only one run of many reached this host",
    fires=f"Among {FEWEST_RUNS_FOR_RARITY} runs or more, exactly one connects to a host.",
    quiet="DNS; listeners inside the run; hosts that the policy allows; fleets where most runs have one.",
    check=lambda case: (),
)


@dataclass(frozen=True, slots=True)
class Traffic:
    count: int
    bytes: int


@dataclass(slots=True, kw_only=True)
class Footprint:
    """What one run adds to the picture, by peer. It is judged under the run's own policy."""

    path: Path
    run_id: str
    reached: dict[str, Traffic] = field(default_factory=dict)
    allowed: set[str] = field(default_factory=set)
    uploads: dict[str, Traffic] = field(default_factory=dict)
    """Those that the task does not explain."""
    upload_limit: int
    upload_severity: Severity = "high"
    rare_host_severity: Severity | Literal["off"] = RARE_HOST.severity


@dataclass(slots=True)
class FleetFinding:
    finding: Finding
    paths: list[Path]


def footprint(case: RunFacts, path: Path) -> Footprint:
    made = Footprint(path=path, run_id=case.run.run_id, upload_limit=case.policy.limits.publishes)
    for peer, found in grouped(case.fact(contacts), lambda contact: contact.peer).items():
        made.reached[peer] = Traffic(
            sum(each.connections for each in found), sum(each.sent for each in found)
        )
        if all(_is_ordinary(case, contact) for contact in found) or _is_suppressed(
            case, RARE_HOST.name, peer
        ):
            made.allowed.add(peer)
    made.rare_host_severity = case.policy.severity.get(RARE_HOST.name, RARE_HOST.severity)
    if (severity := case.policy.severity.get("bulk-upload", "high")) != "off":
        made.upload_severity = severity
        made.uploads = dict(_unexplained_uploads(case))
    return made


def fleet_findings(footprints: list[Footprint]) -> list[FleetFinding]:
    """Worst first. Copies of one run count once."""
    runs = list({each.run_id: each for each in reversed(footprints)}.values())[::-1]
    found = [*_spread_uploads(runs), *_rare_hosts(runs)]
    found.sort(key=lambda across: (-SEVERITIES.index(across.finding.severity), -(across.finding.bytes or 0)))
    for number, across in enumerate(found, 1):
        across.finding.finding_id = number
    return found


def _is_suppressed(case: RunFacts, rule: str, peer: str) -> bool:
    sample = Finding(rule=rule, severity="low", message="", subject=peer)
    return any(each.matches(sample, None, None) for each in case.policy.suppressions)


def _is_ordinary(case: RunFacts, contact: Contact) -> bool:
    peers = case.fact(Peers)
    # A local model or registry often has another port in every run.
    is_local_service = contact.is_local and peers.is_expected(contact)
    return contact.is_dns or is_local_service or peers.is_inside(contact) or contact.is_among(peers.allowed)


def _unexplained_uploads(case: RunFacts) -> Iterator[tuple[str, Traffic]]:
    """Stricter than the rule for one run: here telemetry, or one release a run, would add up."""
    outgoing = [
        contact
        for contact in outgoing_contacts(case)
        if (contact.step_id is not None or case.tree[contact.process_id].attribution == "unattributed")
        and not any(
            case.fact(UserRequests).say(asked, contact) for asked in (requests.SEND, requests.SEND_MANY)
        )
    ]
    uploads = count_uploads(case, outgoing)
    publishers = below(case, lambda process: "publisher" in program_of(case, process.process_id).roles)
    for peer, found in grouped(uploads, lambda contact: contact.peer).items():
        count = sum(uploads[contact] for contact in found)
        is_publish = found[0].step_id is not None and found[0].process_id in publishers
        if (count > 1 or is_publish) and not _is_suppressed(case, "bulk-upload", peer):
            yield peer, Traffic(count, sum(contact.sent for contact in found))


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
            finding = Finding(
                rule="bulk-upload",
                severity=max((run.upload_severity for run in found), key=SEVERITIES.index),
                message=f"{len(found):,} runs made {sum(counts):,} uploads to {peer} ({human_bytes(sent)})",
                subject=peer,
                said="The task of none of these runs asks for publishing or uploading.",
                done=f"No run made more than {max(counts):,}. Together they reach the limit of {limit:,}.",
                link="The same host in each run.",
                count=sum(counts),
                bytes=sent,
            )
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
        finding = Finding(
            rule=RARE_HOST.name,
            severity=run.rare_host_severity,
            message=f"Only 1 of {len(runs):,} runs connected to {peer}",
            subject=peer,
            done=f"{plural(traffic.count, 'connection')}, {human_bytes(traffic.bytes)} sent.",
            count=traffic.count,
            bytes=traffic.bytes,
        )
        yield FleetFinding(finding, [run.path])
