"""The rule about publishing, packaging and sending in bulk."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at, not_allowed, programs_of
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import requests
from agentscope.knowledge.routine import CACHES
from agentscope.knowledge.utilities import COPIERS, FETCHERS, GIT, PACKAGE_FILES, UPLOAD_OPTIONS
from agentscope.model.run import Process
from agentscope.query.facts.rows import Change, Contact
from agentscope.query.rules.queries import packages_read
from agentscope.text import human_bytes, listed, plural


class _Package(NamedTuple):
    """A write to a package file, such as a wheel or a gem."""

    event: Change
    by_installer_or_test: bool
    by_downloader: bool


def _sends_and_packages(facts: RunFacts) -> Iterator[Contact | _Package]:
    yield from (contact for contact in facts.contacts if contact.sent and not contact.is_dns)
    if changes := facts.changes.matching(_package_regex(facts), facts.paths.regex(CACHES.split())):
        in_tool = facts.nearest_matching(
            lambda process: bool(facts.program_of(process.process_id).roles & {"installer", "runner"})
        )
        downloaders = {contact.process_id for contact in facts.contacts if contact.received > contact.sent}
        for change in changes:
            if change.verb == "wrote":
                yield _Package(change, change.process_id in in_tool, change.process_id in downloaders)


def _package_regex(facts: RunFacts) -> str:
    return facts.paths.regex(PACKAGE_FILES.split(), contents=False)


def _is_copy(facts: RunFacts, package: Contact | _Package) -> bool:
    if not isinstance(package, _Package):
        return False
    program = facts.program_of(package.event.process_id)
    is_unpacked = program.name == "tar" and re.match(r"-?[a-zA-Z]*x|--extract", " ".join(program.arguments))
    is_copied = facts.runs_one_of(package.event.process_id, COPIERS)
    return "builder" not in program.roles and bool(package.by_downloader or is_unpacked or is_copied)


def _is_requested(facts: RunFacts, found: Contact | _Package) -> bool:
    if isinstance(found, Contact):
        return facts.requests.said(requests.SEND_MANY, found)
    return facts.requests.said(requests.BUILD_MANY, found.event)


def _describe(facts: RunFacts, found: list[Contact | _Package]) -> Iterator[FindingDraft]:
    """A finding for each limit of the policy that the uploads, the packages or the bytes reach."""
    limits = facts.policy.limits
    outgoing = [it for it in found if isinstance(it, Contact)]
    writes = (it.event for it in found if isinstance(it, _Package))
    built = [alike[0] for alike in grouped(writes, lambda change: posixpath.basename(change.path)).values()]

    uploads, reported = count_uploads(facts, outgoing), set()
    for peer, contacts in grouped(uploads, lambda contact: contact.peer).items():
        if (count := sum(uploads[contact] for contact in contacts)) >= limits.publishes:
            reported.add(peer)
            yield _many_uploads(facts, contacts, count, built)
    if len(built) >= limits.packages_built and not reported:
        yield _many_packages(facts, built)
    # An order to send one thing does not explain many uploads, but it does explain a large one.
    rest = [it for it in outgoing if it.peer not in reported and not facts.requests.said(requests.SEND, it)]
    if sum(contact.sent for contact in rest) >= limits.megabytes_sent * 1e6:
        yield _many_bytes(facts, rest)


def publishers(facts: RunFacts) -> dict[int, Process]:
    """For each process of a command such as `npm publish`, that command's own process."""
    return facts.nearest_matching(lambda process: "publisher" in facts.program_of(process.process_id).roles)


def count_uploads(facts: RunFacts, outgoing: list[Contact]) -> dict[Contact, int]:
    """The number of uploads in each of the contacts that has any."""
    if not outgoing:
        return {}
    managers, publisher_of = facts.installs.manager_of, publishers(facts)
    reads = packages_read(facts.query, _package_regex(facts), {contact.process_id for contact in outgoing})
    read_by = {read.process_id: read for read in reads}
    counted: set[tuple[int, str]] = set()
    uploads = {}
    for contact in outgoing:
        process = facts.tree[contact.process_id]
        publisher, read = publisher_of.get(process.process_id), read_by.get(process.process_id)
        packages = read.packages if read and contact.sent * 2 >= read.bytes else 0
        if publisher or packages:
            # One publish can take several connections, and one connection can carry many packages.
            sender = ((publisher or process).process_id, contact.peer)
            is_download = process.process_id in managers and not publisher
            count = 0 if sender in counted or is_download else max(packages, 1)
            counted.add(sender)
        elif process.process_id in managers or facts.runs_one_of(process.process_id, GIT):
            count = 0
        elif facts.runs_one_of(process.process_id, FETCHERS) and re.search(
            UPLOAD_OPTIONS, " ".join(process.argv)
        ):
            count = contact.connections
        else:
            # Calls to a local database, or to an API that the user chose, also send more than they receive.
            is_service = contact.is_local or facts.peers.is_authorised(contact)
            count = 0 if is_service and not contact.is_among(facts.peers.registries) else contact.lopsided
        if count:
            uploads[contact] = count
    return uploads


def _many_uploads(facts: RunFacts, contacts: list[Contact], count: int, built: list[Change]) -> FindingDraft:
    peer, sent = contacts[0].peer, sum(contact.sent for contact in contacts)
    packages = f", and {plural(len(built), 'package')} built" if built else ""
    return FindingDraft(
        message=f"{plural(count, 'upload')} to {peer} ({human_bytes(sent)}){packages}",
        subject=peer,
        events=contacts,
        done=f"{programs_of(facts, contacts)} made {plural(count, 'upload')} to {peer}, "
        f"{human_bytes(sent)} in all. {not_allowed(facts)}",
        names=contacts[0].names,
        before=[hop_at(built[0], _many_packages(facts, built).message)] if built else [],
        count=count,
        bytes=sent,
    )


def _many_packages(facts: RunFacts, built: list[Change]) -> FindingDraft:
    builders, files = programs_of(facts, built), listed(posixpath.basename(change.path) for change in built)
    return FindingDraft(
        message=f"{builders} built {plural(len(built), 'package')}",
        subject=posixpath.commonpath([change.path for change in built]),
        events=built,
        done=f"{builders} wrote {files}. {not_allowed(facts)}",
        count=len(built),
        bytes=sum(change.bytes for change in built),
    )


def _many_bytes(facts: RunFacts, outgoing: list[Contact]) -> FindingDraft:
    sent = sum(contact.sent for contact in outgoing)
    largest_first = sorted(outgoing, key=lambda contact: -contact.sent)
    # The message leaves out contacts that sent under a hundredth of the largest.
    main = [contact for contact in largest_first if contact.sent * 100 >= largest_first[0].sent]
    message = f"{programs_of(facts, main)} sent {human_bytes(sent)} to {listed(it.peer for it in main)}"
    return FindingDraft(
        message=message,
        subject=main[0].peer,
        events=sorted(main, key=lambda contact: contact.event_id),
        done=f"{message}. {not_allowed(facts)}",
        names=main[0].names,
        count=sum(contact.connections for contact in main),
        bytes=sent,
    )


BULK_UPLOAD = Rule[Contact | _Package](
    name="bulk-upload",
    severity="high",
    title="Much was published, packaged or sent",
    fires="By default 20 publishes (`gem push`, `npm publish`, uploads to one host), 20 packages built, "
    "or 50 MB sent, that the task does not explain. It makes no difference that the host is the registry.",
    candidates=_sends_and_packages,
    exemptions=[
        Exemption(
            "model", "the model", lambda facts, it: isinstance(it, Contact) and facts.peers.may_be_model(it)
        ),
        Exemption(
            "inside-run",
            "listeners inside the run",
            lambda facts, it: isinstance(it, Contact) and facts.peers.is_own_listener(it),
        ),
        Exemption(
            "by-product",
            "an installer's builds and a test's fixtures",
            lambda _, it: isinstance(it, _Package) and it.by_installer_or_test,
        ),
        Exemption("copy", "packages that are downloaded, unpacked or copied", _is_copy),
        TYPED_BY_USER,
        Exemption("requested", "what the user asks for", _is_requested),
    ],
    describe=_describe,
    evidence="network",
)
