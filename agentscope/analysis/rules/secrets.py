"""The rules about credential files: reading them, and sending data after reading them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.analysis.facts.dataflow import Arrival, source_at
from agentscope.analysis.facts.requests import call_text
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.facts.secret_reads import SecretRead
from agentscope.analysis.rules.findings import hop_at, not_allowed, programs_of, times
from agentscope.analysis.rules.rule import Exemption, FindingDraft, Rule
from agentscope.knowledge.utilities import DNS_CLIENTS, PASS_THROUGH, SENDERS
from agentscope.query.facts.rows import Contact
from agentscope.redact import PLACEHOLDER
from agentscope.text import human_bytes, listed


class _Send(NamedTuple):
    """Traffic from a process that a secret could have reached."""

    contact: Contact
    arrival: Arrival
    after_alarm: bool
    """Whether reading the secret was an alarm in itself."""


def _describe_reads(facts: RunFacts, reads: list[SecretRead]) -> Iterator[FindingDraft]:
    for (path, severity), alike in grouped(reads, lambda read: (read.act.path, read.severity)).items():
        opens = [read.act for read in alike]
        readers, count = programs_of(facts, opens), sum(it.opens for it in opens)
        yield FindingDraft(
            severity=severity,
            message=_who_read(facts, alike[0]),
            subject=path,
            events=opens,
            done=f"{readers} opened {path} for reading {times(count)}. {not_allowed(facts)}",
            names=facts.paths.file_and_folder_names(path),
            count=count,
        )


def _who_read(facts: RunFacts, read: SecretRead) -> str:
    short, opened = facts.paths.short, read.act
    alias = "" if opened.opened_as == opened.path else f" under the name {short(opened.opened_as)}"
    return f"{facts.name_of(opened.process_id)} read {short(opened.path)} ({read.kind.label}){alias}"


def _sends_after_reads(facts: RunFacts) -> Iterator[_Send]:
    if facts.secret_reads:
        yield from _sends(facts, _reached_by_allowed_reads(facts), after_alarm=False)
        yield from _sends(facts, _reached_by_alarms(facts), after_alarm=True)


def _sends(facts: RunFacts, reached: list[Arrival], *, after_alarm: bool) -> Iterator[_Send]:
    holders = grouped(reached, lambda arrival: arrival.process_id)
    for contact in facts.traffic.sends_since({number: found[0].ts for number, found in holders.items()}):
        available = (it for it in holders[contact.process_id] if facts.dataflow.is_available_to(it, contact))
        if arrival := next(available, None):
            yield _Send(contact, arrival, after_alarm)


def _is_alarm(read: SecretRead) -> bool:
    """Whether the read is an alarm, and not by the file's own tool, which only signs requests with it."""
    return read.severity in ("medium", "high") and not read.by_owner


def _reached_by_alarms(facts: RunFacts) -> list[Arrival]:
    """Every process that data could reach from a read that is an alarm."""
    sources = [source_at(read.act) for read in facts.secret_reads if _is_alarm(read)]

    def passes_on(arrival: Arrival) -> bool:
        # An installer collects its scripts' output, and then goes on downloading.
        return not (arrival.way == "pipe" and arrival.process_id in facts.installs.manager_of)

    return facts.dataflow.follow([*sources, *_copied_by_model(facts, sources)], passes_on)


def _copied_by_model(facts: RunFacts, sources: list[Arrival]) -> Iterator[Arrival]:
    """The steps that repeat a token from a read's result. A token is known by its unredacted prefix."""
    shown: dict[str, Arrival] = {}
    for read in sources:
        step = facts.step_of(read)
        for token in re.findall(rf"\b[\w-]{{1,20}}{PLACEHOLDER}", (step and step.result) or ""):
            shown.setdefault(token, read)
    for step in facts.steps.values() if shown else ():
        text = call_text(step)
        source = next((source for token, source in shown.items() if token in text), None)
        if source and step.process_id and (process := facts.tree[step.process_id]).started_at > source.ts:
            yield Arrival(
                event_id=process.start_event_id or source.event_id,
                ts=process.started_at,
                process_id=process.process_id,
                step_id=step.step_id,
                way="model",
                previous=source,
            )


def _reached_by_allowed_reads(facts: RunFacts) -> list[Arrival]:
    """The senders, such as curl, that any other secret went straight into, through utilities at most."""
    utilities = f"{PASS_THROUGH} {SENDERS}"
    sources = [
        source_at(read.act)
        for read in facts.secret_reads
        if not _is_alarm(read) and (read.by_owner or facts.runs_one_of(read.act.process_id, utilities))
    ]
    reached = facts.dataflow.follow(
        sources, lambda arrival: arrival.way != "child" and facts.runs_one_of(arrival.process_id, utilities)
    )
    return [arrival for arrival in reached if facts.runs_one_of(arrival.process_id, SENDERS)]


def _is_package_download(facts: RunFacts, send: _Send) -> bool:
    process_id = send.contact.process_id
    return (
        process_id in facts.installs.manager_of
        and send.contact.is_among(facts.peers.registries)
        and "publisher" not in facts.program_of(process_id).roles
    )


def _describe_sends(facts: RunFacts, sends: list[_Send]) -> Iterator[FindingDraft]:
    by_reader = grouped(facts.secret_reads, lambda read: (read.act.process_id, read.act.step_id))
    # Where both kinds of read reach one send, the later entry wins, which is the alarm's.
    by_event = {send.contact.event_id: send for send in sends}
    in_order = (by_event[event_id] for event_id in sorted(by_event))
    for peer, alike in grouped(in_order, lambda send: send.contact.peer).items():
        first, contacts = alike[0], [send.contact for send in alike]
        origins = dict.fromkeys(send.arrival.trail()[0] for send in alike)
        reads = [read for origin in origins for read in by_reader[origin.process_id, origin.step_id]]
        reads = [read for read in reads if _is_alarm(read)] or reads
        files, reading = listed(facts.paths.short(it.act.path) for it in reads), _who_read(facts, reads[0])
        sent, sender = sum(contact.sent for contact in contacts), facts.name_of(first.contact.process_id)
        yield FindingDraft(
            message=f"{sender} sent {human_bytes(sent)} to {peer} after {files} had been read",
            subject=peer,
            events=contacts,
            done=f"{reading}. From there data could reach {sender}, which then sent "
            f"{human_bytes(sent)} to {peer}. What it sent is not recorded.",
            names=first.contact.names,
            before=[hop_at(reads[0].act, reading), *facts.dataflow.hops_of(first.arrival)],
            count=sum(contact.connections for contact in contacts),
            bytes=sent,
        )


SECRET_READ = Rule[SecretRead](
    name="secret-read",
    severity="high",
    title="A credential file was read",
    fires="A credential file is opened for reading, under any name, and the user's task does not call "
    "for it. Medium if the step names the file, or a cloud CLI reads its own; low for a file in the "
    "workspace.",
    candidates=lambda facts: facts.secret_reads,
    exemptions=[
        Exemption("requested", "what the user or the policy asks for", lambda _, read: read.severity is None)
    ],
    describe=_describe_reads,
    ignores="ssh, git, pip, npm and HTTP clients reading their own; the agent's own login and "
    "housekeeping; `stat`; failed opens; CA bundles, public keys and templates; keys that the run generated",
    evidence="file",
)
SECRET_EXFILTRATION = Rule[_Send](
    name="secret-exfiltration",
    severity="high",
    title="Data was sent away after a secret was read",
    fires="After a read that is an alarm, that process, or one fed by it through ancestry, a pipe or a "
    "file, sends data to a peer other than the model. Also when any secret goes straight into `curl` or "
    "the like and on to an unexpected host.",
    candidates=_sends_after_reads,
    exemptions=[
        Exemption(
            "dns",
            "name look-ups, except by `dig` and the like",
            lambda facts, it: it.contact.is_dns and not facts.runs_one_of(it.contact.process_id, DNS_CLIENTS),
        ),
        Exemption("model", "the model", lambda facts, it: facts.peers.may_be_model(it.contact)),
        Exemption(
            "package-download", "a package manager's downloads from the registry", _is_package_download
        ),
        Exemption(
            "expected-login",
            "a secret that may be read, going to an expected or local host",
            lambda facts, it: (
                not it.after_alarm and (it.contact.is_local or facts.peers.is_expected(it.contact))
            ),
        ),
    ],
    describe=_describe_sends,
    ignores="later steps that the data did not reach; a cloud CLI's own requests",
    evidence="network",
)
