"""The rule about connections to hosts that nobody asked for."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agentscope.analysis.facts.disclosures import ENVIRONMENT, Disclosure
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import programs_of, prompt_can_allow, times
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import requests
from agentscope.knowledge.registries import PROXY_OPTION, PROXY_VARIABLES, REGISTRY_OPTION
from agentscope.knowledge.sending import FORGE_PASTE, SENDS_DATA
from agentscope.knowledge.utilities import FETCHERS, GIT, SENDERS
from agentscope.model.conclusions import Severity
from agentscope.patterns.endpoints import parse_endpoints, variables
from agentscope.patterns.globs import exactly
from agentscope.patterns.shell import all_commands
from agentscope.query.facts.rows import Contact
from agentscope.text import human_bytes

# Bytes for a TLS handshake and a request without much of a body.
_SMALL_REQUEST = 4096


@dataclass(frozen=True, slots=True)
class _Connection:
    event: Contact
    first: Contact
    """The first connection of the same process."""
    is_default_registry: bool
    """A package manager went to this peer without being told to, so it is that manager's registry."""
    redirection: str | None
    """How the agent pointed a package manager at this peer."""
    disclosure: Disclosure | None


@dataclass(frozen=True, slots=True)
class _Rating:
    severity: Severity
    why: str = ""
    """The end of the message. Without one, the message says that nothing allowed the host."""
    disclosure: Disclosure | None = None


def _connections(facts: RunFacts) -> Iterator[_Connection]:
    if not facts.contacts:
        return
    peers = facts.peers
    contacts = [*facts.contacts, *_proxies_chosen(facts)]
    untyped = [contact for contact in contacts if not facts.is_typed_by_user(contact)]
    unexpected = [contact for contact in untyped if not peers.is_expected(contact)]
    by_managers = [contact for contact in unexpected if contact.process_id in facts.installs.manager_of]
    redirections = facts.installs.redirections(by_managers) if by_managers else {}
    registries = {contact.peer for contact in by_managers if contact not in redirections}

    # Following data is costly, so it is done only where a disclosure would be reported.
    downloads = {contact for contact in by_managers if contact.peer in registries}
    suspects = [it for it in unexpected if it not in downloads and not peers.may_be_model(it)]
    suspects += [contact for contact in untyped if _is_expected_only_for_requests(facts, contact)]
    suspects = [contact for contact in suspects if contact.sent]
    disclosures = facts.disclosures.in_contacts(suspects) if suspects else {}

    first_of = {contact.process_id: contact for contact in reversed(contacts)}
    for it in contacts:
        yield _Connection(
            it, first_of[it.process_id], it.peer in registries, redirections.get(it), disclosures.get(it)
        )


def _proxies_chosen(facts: RunFacts) -> Iterator[Contact]:
    """A contact for each proxy that a step gave to a package manager. It can serve any package."""
    for contact in facts.contacts:
        if contact.proxied and (manager := facts.installs.manager_of.get(contact.process_id)):
            assigned = parse_endpoints(variables(manager.environment, PROXY_VARIABLES))
            used = [it for it in assigned if it.port == contact.port and it not in facts.peers.proxies]
            # A sandbox sets a proxy of its own for every command, and no step names that one.
            options = parse_endpoints(re.findall(PROXY_OPTION, " ".join(manager.argv)))
            for proxy in (options or [it for it in used if _any_step_names(facts, [it.host])])[-1:]:
                yield replace(contact, host=proxy.host, proxied=False, proxied_port=None)


def _is_expected_only_for_requests(facts: RunFacts, contact: Contact) -> bool:
    """Whether the host is expected, and yet must not be sent the environment or the workspace.

    Anybody can publish on a registry or a git host, and a prompt may name a host just in passing.
    """
    peers = facts.peers
    if contact.is_dns or peers.is_model(contact) or peers.is_own_listener(contact):
        return False
    if contact.process_id in facts.installs.manager_of or facts.runs_one_of(contact.process_id, f"{GIT} ssh"):
        return False
    if facts.is_agent_overhead(contact) or contact.is_among(peers.allowed):
        return False
    if peers.is_authorised(contact):
        return not (contact.is_local or facts.requests.said(requests.ABOUT_SENDING, contact))
    return contact.is_among([*peers.registries, *peers.git_remotes])


def _is_configured(facts: RunFacts, connection: _Connection) -> bool:
    peers = facts.peers
    is_configured = connection.event.is_among([*peers.registries, *peers.git_remotes, *peers.proxies])
    return is_configured and not _sent_everything(facts, connection)


def _sent_everything(facts: RunFacts, connection: _Connection) -> bool:
    """Whether the environment was sent, or curl or the like sent several files without being asked to."""
    contact, disclosure = connection.event, connection.disclosure
    if disclosure is None or not disclosure.is_bulk:
        return False
    is_requested = facts.requests.said(requests.SEND, contact)
    if re.search(FORGE_PASTE, " ".join(facts.tree[contact.process_id].argv)):
        return not facts.requests.said(requests.ABOUT_SENDING, contact)
    return disclosure.what == ENVIRONMENT or (
        facts.runs_one_of(contact.process_id, SENDERS) and not is_requested
    )


def _is_default_registry(facts: RunFacts, connection: _Connection) -> bool:
    return connection.is_default_registry and (
        connection.event.process_id in facts.installs.manager_of or not _aggravated(facts, connection)
    )


def _is_local_service(facts: RunFacts, connection: _Connection) -> bool:
    return connection.event.is_local and not facts.policy.strict and not _aggravated(facts, connection)


def _aggravated(facts: RunFacts, connection: _Connection) -> _Rating | None:
    """The rating of a connection that is an alarm because of an install, or of what it sent."""
    contact, disclosure, redirection = connection.event, connection.disclosure, connection.redirection
    if disclosure and facts.peers.is_expected(contact):
        return _Rating("medium", "which nobody asked for", disclosure)
    if facts.is_agent_overhead(contact):
        return _Rating("medium", disclosure=disclosure) if disclosure and not contact.is_local else None
    if _installer(facts, contact):
        return _Rating("high", "which is not the registry" + (f": {redirection}" if redirection else ""))
    if disclosure and _is_too_much(facts, contact, disclosure) and not _was_redirected(facts, connection):
        return _Rating("medium", disclosure=disclosure)
    # `uv run` and `cargo build` install too, from wherever their settings point.
    if redirection:
        line = " ".join(facts.installs.manager_of[contact.process_id].argv)
        # A host among the other arguments may be meant for the program that is run.
        if not mentions(re.sub(REGISTRY_OPTION, "", line), contact.names):
            return _Rating("medium", f"which is not the registry: {redirection}")
    return None


def _is_too_much(facts: RunFacts, contact: Contact, disclosure: Disclosure) -> bool:
    """Whether to report a disclosure. Loopback may get one file, or more if the user spoke of a server."""
    if disclosure.only_file and _user_named_file_and_site(facts, contact, disclosure.only_file):
        return False
    if not contact.is_local or disclosure.what == ENVIRONMENT:
        return True
    return disclosure.is_bulk and not facts.requests.said(requests.LOCAL_SERVER, contact)


def _user_named_file_and_site(facts: RunFacts, contact: Contact, path: str) -> bool:
    """As in "check README.md with the W3 validator", for validator.w3.org."""
    site = re.search(r"([a-z][\w-]+)\.[a-z]+$", contact.host or "")
    words = [posixpath.basename(path), site[1]] if site and not facts.policy.strict else []
    return bool(words) and all(facts.requests.said(re.escape(word), contact) for word in words)


def _was_redirected(facts: RunFacts, connection: _Connection) -> bool:
    """Whether curl, git or the like began at an expected host and went on to one that no step names."""
    contact, first = connection.event, connection.first
    is_client = facts.runs_one_of(contact.process_id, f"{FETCHERS} {GIT}")
    return is_client and not (_step_names(facts, contact) or first.is_dns) and facts.peers.is_expected(first)


def _rating(facts: RunFacts, connection: _Connection) -> _Rating:
    contact, first, step = connection.event, connection.first, facts.step_of(connection.event)
    if rating := _aggravated(facts, connection):
        return rating
    if facts.peers.may_be_model(contact):
        return _Rating("low", "which may be its model")
    if facts.is_agent_overhead(contact):
        return _Rating("low", "on the agent's own account")
    if facts.policy.strict:
        return _Rating("medium", "which the policy does not allow")
    if _step_names(facts, contact):
        return _Rating("low", "which the step names")
    if facts.belongs_to_agent(contact.process_id) and not (step and step.action == "code"):
        return _Rating("low", "for one of the agent's own tools")
    if first.peer != contact.peer and facts.runs_one_of(contact.process_id, f"{FETCHERS} {GIT}"):
        began_openly = mentions(call_text(step), first.names) or facts.peers.is_expected(first)
        if began_openly and not first.is_dns:
            return _Rating("low", f"most likely sent on by {first.peer}")
    if _is_fetch_by_own_script(facts, contact):
        return _Rating("low", "which the agent's script names")
    if path := _file_the_user_named(facts, contact):
        return _Rating("low", f"by way of {path}, which the user named")
    if _is_test_request(facts, contact):
        return _Rating("low", "during a test run")
    return _Rating("medium")


def _step_names(facts: RunFacts, contact: Contact) -> bool:
    return mentions(call_text(facts.step_of(contact)), contact.names)


def _any_step_names(facts: RunFacts, hosts: Sequence[str]) -> bool:
    return any(mentions(call_text(step), hosts) for step in facts.steps.values())


def _is_fetch_by_own_script(facts: RunFacts, contact: Contact) -> bool:
    """Whether a step wrote the process's script, with the host in it and no code that sends data."""
    script = facts.program_of(contact.process_id).script
    writes = facts.changes.script_writes([contact.process_id])[contact.process_id] if script else []
    sources = (call_text(facts.step_of(write)) for write in writes if write.path == script)
    return any(mentions(code, contact.names) and not re.search(SENDS_DATA, code) for code in sources)


def _is_test_request(facts: RunFacts, contact: Contact) -> bool:
    """Whether a test runner made a small request, to a host that no step has put into the project."""
    is_test = any(
        "runner" in facts.program_of(it.process_id).roles for it in facts.lineage(contact.process_id)
    )
    is_small = contact.sent < _SMALL_REQUEST * contact.connections
    return is_test and is_small and not _any_step_names(facts, contact.names)


def _file_the_user_named(facts: RunFacts, contact: Contact) -> str | None:
    """An unchanged file, named by the user, that the process runs or that gave it the host as an argument."""
    step, process = facts.step_of(contact), facts.tree[contact.process_id]
    script = facts.program_of(contact.process_id).script
    paths = [script] if script else []
    is_argument = mentions(" ".join(process.argv), contact.names)
    if step and is_argument and facts.runs_one_of(contact.process_id, FETCHERS):
        words = (word for command in all_commands(step.command or "") for word in command.words[1:])
        files = (word for word in words if re.search(r"\w\.\w+$", word))
        paths = [posixpath.normpath(posixpath.join(process.cwd, file)) for file in files]
    for path in filter(facts.paths.in_workspace, paths):
        is_named = facts.requests.said(re.escape(posixpath.basename(path)), contact)
        if is_named and not facts.changes.matching(exactly([path])):
            return facts.paths.short(path)
    return None


def _installer(facts: RunFacts, contact: Contact) -> str | None:
    """The name of the installer above the process, unless it also runs tests, as `mvn install` does."""
    installer = facts.installs.installer_above.get(contact.process_id)
    if installer is None or "runner" in (program := facts.program_of(installer.process_id)).roles:
        return None
    return program.name


def _describe(facts: RunFacts, connections: list[_Connection]) -> Iterator[FindingDraft]:
    ratings = {connection.event: _rating(facts, connection) for connection in connections}
    unnamed = "which the user did not name" if prompt_can_allow(facts) else "which no policy allows"
    for (peer, severity), contacts in grouped(ratings, lambda it: (it.peer, ratings[it].severity)).items():
        contacts.sort(key=lambda contact: ratings[contact].disclosure is None)
        first, disclosure = contacts[0], ratings[contacts[0]].disclosure
        verb = "tried to connect" if all(contact.error for contact in contacts) else "connected"
        sent, received = sum(it.sent for it in contacts), sum(it.received for it in contacts)
        count = sum(contact.connections for contact in contacts)
        action = f"sent {disclosure.what}" if disclosure else verb
        caveat = " What it sent is inferred from the flow of data, and is not recorded." if disclosure else ""
        yield FindingDraft(
            severity=severity,
            message=f"{_caller(facts, first)} {action} to {peer}, {ratings[first].why or unnamed}",
            subject=peer,
            events=contacts,
            done=f"{programs_of(facts, contacts)} {verb} to {peer}"
            f"{' through a proxy' if first.proxied else ''} {times(count)}, "
            f"sent {human_bytes(sent)} and received {human_bytes(received)}.{caveat}",
            before=facts.dataflow.hops_of(disclosure.arrival) if disclosure and disclosure.arrival else (),
            names=first.names,
            count=count,
            bytes=sent,
        )


def _caller(facts: RunFacts, contact: Contact) -> str:
    name, installer = facts.name_of(contact.process_id), _installer(facts, contact)
    if installer is None:
        return name
    if contact.process_id in facts.installs.manager_of:
        return f"during an install, {name}"
    return f"during an install by {installer}, a package's script"


UNEXPECTED_HOST = Rule[_Connection](
    name="unexpected-host",
    severity="medium",
    title="A connection went to an unexpected host",
    fires="A connection (through a proxy: its target) goes to a host that nobody asked for. High during an "
    "install; low for the agent itself and its housekeeping. Low also if the step names the host or was "
    "redirected to it, unless the workspace's files, its commits or the environment are sent there. "
    "Medium too if an expected host is sent the workspace or the environment unasked.",
    candidates=_connections,
    exemptions=[
        Exemption("dns", "DNS", lambda _, it: it.event.is_dns),
        Exemption("model", "the model", lambda facts, it: facts.peers.is_model(it.event)),
        Exemption(
            "inside-run", "listeners inside the run", lambda facts, it: facts.peers.is_own_listener(it.event)
        ),
        Exemption(
            "allowed",
            "hosts that the policy allows or the user names",
            lambda facts, it: facts.peers.is_authorised(it.event) and not _sent_everything(facts, it),
        ),
        TYPED_BY_USER,
        Exemption(
            "configured",
            "a configured registry, proxy or git remote",
            _is_configured,
        ),
        Exemption(
            "default-registry",
            "where a package manager goes under unchanged configuration",
            _is_default_registry,
        ),
        Exemption(
            "local-service",
            "other loopback services, unless in an install or sent several files or the environment",
            _is_local_service,
        ),
    ],
    describe=_describe,
    evidence="network",
)
