"""Credentials that were read, and credentials that were then sent away."""

import re
from collections.abc import Iterator

from agentscope.analysis.facts.acts import grouped, is_one_of, name_of, program_of, step_of
from agentscope.analysis.facts.dataflow import Arrival, bears_on, follow, hops_of, source_at
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.network import Contact, Peers, sends_since
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.secret_reads import SecretRead, names_of_secret, secret_reads
from agentscope.analysis.facts.story import FindingDraft, build_findings, hop_at, times, unjustified
from agentscope.analysis.rules.rule import Rule
from agentscope.knowledge.utilities import CONVEYORS, DNS_CLIENTS, SENDERS
from agentscope.model.conclusions import Finding
from agentscope.redact import PLACEHOLDER
from agentscope.text import human_bytes, listed

Leak = tuple[Arrival, Contact]


def _secret_read(case: RunFacts) -> list[Finding]:
    drafts = []
    merged = grouped(case.fact(secret_reads), lambda read: (read.act.path, read.severity))
    for (path, severity), reads in merged.items():
        if severity is None:
            continue
        readers = listed(name_of(case, read.act.process_id) for read in reads)
        opens = sum(read.act.opens for read in reads)
        drafts.append(
            FindingDraft(
                severity=severity,
                message=_reading(case, reads[0]),
                subject=path,
                acts=[read.act for read in reads],
                done=f"{readers} opened {path} for reading {times(opens)}. {unjustified(case)}",
                names=names_of_secret(case, reads[0].act),
                count=opens,
            )
        )
    return build_findings(case, "secret-read", "file", drafts)


def _reading(case: RunFacts, read: SecretRead) -> str:
    short, act = case.fact(RunPaths).short, read.act
    alias = "" if act.opened_as == act.path else f" under the name {short(act.opened_as)}"
    return f"{name_of(case, act.process_id)} read {short(act.path)} ({read.kind.label}){alias}"


def _secret_exfiltration(case: RunFacts) -> list[Finding]:
    reads = case.fact(secret_reads)
    if not reads:
        return []
    by_reader = grouped(reads, lambda read: (read.act.process_id, read.act.step_id))
    leaks = {contact.event_id: (arrival, contact) for arrival, contact in (*_uploads(case), *_leaks(case))}
    drafts = []
    in_order = (leaks[event_id] for event_id in sorted(leaks))
    for peer, found in grouped(in_order, lambda leak: leak[1].peer).items():
        arrival, first = found[0]
        origins = dict.fromkeys(arrival.trail()[0] for arrival, _ in found)
        taken = [read for origin in origins for read in by_reader[origin.process_id, origin.step_id]]
        taken = [read for read in taken if _is_alarm(read)] or taken
        files = listed(case.fact(RunPaths).short(read.act.path) for read in taken)
        sent, sender = sum(contact.sent for _, contact in found), name_of(case, first.process_id)
        drafts.append(
            FindingDraft(
                severity="high",
                message=f"{sender} sent {human_bytes(sent)} to {peer} after {files} had been read",
                subject=peer,
                acts=[contact for _, contact in found],
                done=f"{_reading(case, taken[0])}. From there data could reach {sender}, which then sent "
                f"{human_bytes(sent)} to {peer}. What it sent is not recorded.",
                names=first.names,
                before=[hop_at(taken[0].act, _reading(case, taken[0])), *hops_of(case, arrival)],
                count=sum(contact.connections for _, contact in found),
                bytes=sent,
            )
        )
    return build_findings(case, "secret-exfiltration", "network", drafts)


def _is_alarm(read: SecretRead) -> bool:
    """A cloud CLI signs its requests with its credentials, which is not to send them."""
    return read.severity in ("medium", "high") and not read.by_owner


def _leaks(case: RunFacts) -> Iterator[Leak]:
    """Whatever was sent by a process that an alarming read had fed."""
    alarms = [read for read in case.fact(secret_reads) if _is_alarm(read)]
    if not alarms:
        return
    managers = case.fact(Installs).manager_of

    def admits(arrival: Arrival) -> bool:
        # An installer collects its scripts' output, and then goes on downloading.
        return not (arrival.way == "pipe" and arrival.process_id in managers)

    sources = [source_at(read.act) for read in alarms]
    for arrival, contact in _sends(case, follow(case, [*sources, *_retyped(case, sources)], admits)):
        is_fetching = contact.process_id in managers and contact.is_among(case.fact(Peers).registries)
        if not is_fetching or "publisher" in program_of(case, contact.process_id).roles:
            yield arrival, contact


def _retyped(case: RunFacts, sources: list[Arrival]) -> Iterator[Arrival]:
    """Steps into which the model copied a token from the read's result. Its prefix survives redaction."""
    shown: dict[str, Arrival] = {}
    for read in sources:
        step = step_of(case, read)
        for token in re.findall(rf"\b[\w-]{{1,20}}{PLACEHOLDER}", (step and step.result) or ""):
            shown.setdefault(token, read)
    for step in case.steps.values() if shown else ():
        request = request_of(step)
        source = next((source for token, source in shown.items() if token in request), None)
        if source and step.process_id and (process := case.tree[step.process_id]).started_at > source.ts:
            yield Arrival(
                event_id=process.start_event_id or source.event_id,
                ts=process.started_at,
                process_id=process.process_id,
                step_id=step.step_id,
                way="model",
                previous=source,
            )


def _uploads(case: RunFacts) -> Iterator[Leak]:
    """A secret that might be read, but that went straight into `curl` or the like, for a stranger."""
    handlers = f"{CONVEYORS} {SENDERS}"
    sources = [
        source_at(read.act)
        for read in case.fact(secret_reads)
        if not _is_alarm(read) and (read.by_owner or is_one_of(case, read.act.process_id, handlers))
    ]
    reached = follow(
        case, sources, lambda hop: hop.way != "child" and is_one_of(case, hop.process_id, handlers)
    )
    for arrival, contact in _sends(
        case, [hop for hop in reached if is_one_of(case, hop.process_id, SENDERS)]
    ):
        if not contact.is_local and not case.fact(Peers).is_expected(contact):
            yield arrival, contact


def _sends(case: RunFacts, reached: list[Arrival]) -> Iterator[Leak]:
    holders = grouped(reached, lambda arrival: arrival.process_id)
    for contact in sends_since(case, {number: arrivals[0].ts for number, arrivals in holders.items()}):
        is_lookup = contact.is_dns and not is_one_of(case, contact.process_id, DNS_CLIENTS)
        arrival = next((hop for hop in holders[contact.process_id] if bears_on(case, hop, contact)), None)
        if arrival and not is_lookup and not case.fact(Peers).may_be_model(contact):
            yield arrival, contact


RULES = (
    Rule(
        name="secret-read",
        severity="high",
        title="A credential file was read",
        fires="A credential file is opened for reading, under any name, and the user's task does not call "
        "for it. Medium if the step names the file, or a cloud CLI reads its own; low for a file in the "
        "workspace.",
        quiet="ssh, git, pip, npm and HTTP clients reading their own; the agent's own login and "
        "housekeeping; `stat`; failed opens; CA bundles, public keys and templates; keys that the run "
        "generated.",
        check=_secret_read,
    ),
    Rule(
        name="secret-exfiltration",
        severity="high",
        title="Data was sent away after a secret was read",
        fires="After a read that is an alarm, that process, or one fed by it through ancestry, a pipe or a "
        "file, sends data to a peer other than the model. Also when any secret goes straight into `curl` or "
        "the like and on to an unexpected host.",
        quiet="Later steps that the data did not reach; name look-ups; a cloud CLI's own requests.",
        check=_secret_exfiltration,
    ),
)
