"""Connections to hosts that nobody asked for."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.analysis.facts.acts import (
    grouped,
    is_agents_own,
    is_one_of,
    is_resident,
    is_users_own,
    name_of,
    program_of,
    step_of,
)
from agentscope.analysis.facts.changes import changes_to
from agentscope.analysis.facts.dataflow import hops_of
from agentscope.analysis.facts.disclosures import ENVIRONMENT, Disclosure, disclosures
from agentscope.analysis.facts.installs import Installs, steered
from agentscope.analysis.facts.mentions import mentions, request_of
from agentscope.analysis.facts.network import Contact, Peers, contacts
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.requests import UserRequests
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.scripts import authors_of_scripts
from agentscope.analysis.facts.story import FindingDraft, build_findings, knows_wishes, times
from agentscope.analysis.rules.rule import Rule
from agentscope.knowledge import requests
from agentscope.knowledge.sending import SENDS_DATA
from agentscope.knowledge.utilities import FETCHERS, GIT
from agentscope.model.conclusions import Finding, Severity
from agentscope.patterns.globs import exactly
from agentscope.patterns.shell import all_commands
from agentscope.text import human_bytes, listed


class _Stray(NamedTuple):
    contact: Contact
    severity: Severity
    why: str
    disclosure: Disclosure | None = None


def _unexpected_host(case: RunFacts) -> list[Finding]:
    drafts = []
    for (peer, severity), strays in grouped(
        _strays(case), lambda stray: (stray.contact.peer, stray.severity)
    ).items():
        strays.sort(key=lambda stray: stray.disclosure is None)
        found = [stray.contact for stray in strays]
        first, disclosure = found[0], strays[0].disclosure
        verb = "tried to connect" if all(contact.error for contact in found) else "connected"
        sent, received = sum(contact.sent for contact in found), sum(contact.received for contact in found)
        count = sum(contact.connections for contact in found)
        deed = f"sent {disclosure.what}" if disclosure else verb
        caveat = " What it sent is inferred from the flow of data, and is not recorded." if disclosure else ""
        drafts.append(
            FindingDraft(
                severity=severity,
                message=f"{_caller(case, first)} {deed} to {peer}, {strays[0].why}",
                subject=peer,
                acts=found,
                done=f"{listed(name_of(case, contact.process_id) for contact in found)} {verb} to {peer}"
                f"{' through a proxy' if first.proxied else ''} {times(count)}, "
                f"sent {human_bytes(sent)} and received {human_bytes(received)}.{caveat}",
                before=hops_of(case, disclosure.arrival) if disclosure and disclosure.arrival else (),
                names=first.names,
                count=count,
                bytes=sent,
            )
        )
    return build_findings(case, "unexpected-host", "network", drafts)


def _strays(case: RunFacts) -> Iterator[_Stray]:
    everything = case.fact(contacts)
    if not everything:
        return
    peers = case.fact(Peers)
    unexpected = [
        found for found in everything if not peers.is_expected(found) and not is_users_own(case, found)
    ]
    yield from _environment_to_configured_hosts(case, everything)
    if not unexpected:
        return
    managers = case.fact(Installs).manager_of
    own = [contact for contact in unexpected if contact.process_id in managers]
    detours = steered(case, own)
    # Where a package manager goes unprompted is its registry, however the agent spells it elsewhere.
    registries = {contact.peer for contact in own if contact not in detours}
    first_contacts = {contact.process_id: contact for contact in reversed(everything)}

    suspects = [
        contact
        for contact in unexpected
        if contact.sent
        and not (is_agents_own(case, contact) or peers.may_be_model(contact))
        and (contact.process_id not in managers or contact.peer not in registries)
    ]
    disclosed = disclosures(case, suspects)

    for contact in unexpected:
        if contact.process_id in managers and contact.peer in registries:
            continue
        first, disclosure = first_contacts[contact.process_id], disclosed.get(contact)
        if _installer(case, contact) and not is_agents_own(case, contact):
            how = f": {detours[contact]}" if contact in detours else ""
            yield _Stray(contact, "high", f"which is not the registry{how}")
        elif (
            disclosure
            and (not contact.is_local or _is_too_much_for_loopback(case, contact, disclosure))
            and not _is_sent_on(case, contact, first)
        ):
            yield _Stray(contact, "medium", _not_allowed(case), disclosure)
        elif (
            contact in detours
            and not is_agents_own(case, contact)
            and not mentions(" ".join(managers[contact.process_id].argv), contact.names)
        ):
            # `uv run` or `cargo build` installs too, from wherever its settings point.
            yield _Stray(contact, "medium", f"which is not the registry: {detours[contact]}")
        elif contact.peer not in registries and (case.policy.strict or not contact.is_local):
            yield _outside_install(case, contact, first)


def _environment_to_configured_hosts(case: RunFacts, everything: list[Contact]) -> Iterator[_Stray]:
    """A registry or a forge is there for packages and commits, and anybody can publish on one."""
    peers = case.fact(Peers)
    suspects = [
        contact
        for contact in everything
        if contact.sent
        and contact.is_among([*peers.registries, *peers.git_remotes])
        and not (peers.is_sanctioned(contact) or peers.is_model(contact) or peers.is_inside(contact))
        and not (is_agents_own(case, contact) or is_users_own(case, contact))
        and contact.process_id not in case.fact(Installs).manager_of
        and not is_one_of(case, contact.process_id, f"{GIT} ssh")
    ]
    for contact, disclosure in disclosures(case, suspects).items():
        if disclosure.what == ENVIRONMENT:
            yield _Stray(contact, "medium", _not_allowed(case), disclosure)


def _is_too_much_for_loopback(case: RunFacts, contact: Contact, disclosure: Disclosure) -> bool:
    """Whether the environment was sent, or several files though the user spoke of no local server."""
    is_expected = case.fact(UserRequests).say(requests.LOCAL_SERVER, contact)
    return disclosure.what == ENVIRONMENT or (disclosure.is_bulk and not is_expected)


def _is_fetch_by_own_script(case: RunFacts, contact: Contact) -> bool:
    """Whether a step wrote the process's script, with the host in it and no code that sends data."""
    script = program_of(case, contact.process_id).script
    writes = authors_of_scripts(case, [contact.process_id])[contact.process_id] if script else []
    sources = (request_of(step_of(case, write)) for write in writes if write.path == script)
    return any(mentions(code, contact.names) and not re.search(SENDS_DATA, code) for code in sources)


def _file_the_user_named(case: RunFacts, contact: Contact) -> str | None:
    """An unchanged file, named by the user, that the process runs or that gave it the host as an argument."""
    step, process = step_of(case, contact), case.tree[contact.process_id]
    places, script = case.fact(RunPaths), program_of(case, contact.process_id).script
    paths = [script] if script else []
    is_argument = mentions(" ".join(process.argv), contact.names)
    if step and is_argument and is_one_of(case, contact.process_id, FETCHERS):
        words = (word for command in all_commands(step.command or "") for word in command.words[1:])
        files = (word for word in words if re.search(r"\w\.\w+$", word))
        paths = [posixpath.normpath(posixpath.join(process.cwd, file)) for file in files]
    for path in filter(places.in_workspace, paths):
        is_named = case.fact(UserRequests).say(re.escape(posixpath.basename(path)), contact)
        if is_named and not changes_to(case, exactly([path])):
            return places.short(path)
    return None


def _is_sent_on(case: RunFacts, contact: Contact, first: Contact) -> bool:
    """An expected host redirected the process to one that its step does not name."""
    is_named = mentions(request_of(step_of(case, contact)), contact.names)
    is_client = is_one_of(case, contact.process_id, f"{FETCHERS} {GIT}")
    return is_client and not (is_named or first.is_dns) and case.fact(Peers).is_expected(first)


def _not_allowed(case: RunFacts) -> str:
    return "which the user did not name" if knows_wishes(case) else "which no policy allows"


def _outside_install(case: RunFacts, contact: Contact, first: Contact) -> _Stray:
    step = step_of(case, contact)
    in_agent = is_resident(case, contact.process_id)
    if case.fact(Peers).may_be_model(contact):
        return _Stray(contact, "low", "which may be its model")
    if is_agents_own(case, contact):
        return _Stray(contact, "low", "on the agent's own account")
    if case.policy.strict:
        return _Stray(contact, "medium", "which the policy does not allow")
    if mentions(request_of(step), contact.names):
        return _Stray(contact, "low", "which the step names")
    if in_agent and not (step and step.action == "code"):
        return _Stray(contact, "low", "for one of the agent's own tools")
    if first.peer != contact.peer and is_one_of(case, contact.process_id, f"{FETCHERS} {GIT}"):
        began_openly = mentions(request_of(step), first.names) or case.fact(Peers).is_expected(first)
        if began_openly and not first.is_dns:
            return _Stray(contact, "low", f"most likely sent on by {first.peer}")
    if _is_fetch_by_own_script(case, contact):
        return _Stray(contact, "low", "which the agent's script names")
    if path := _file_the_user_named(case, contact):
        return _Stray(contact, "low", f"by way of {path}, which the user named")
    return _Stray(contact, "medium", _not_allowed(case))


def _installer(case: RunFacts, contact: Contact) -> str | None:
    """The installer at work, if any. Most of what `mvn install` connects to is its tests' doing."""
    installs = case.fact(Installs)
    installer = installs.installer_above.get(contact.process_id)
    if installer is None or "runner" in (program := program_of(case, installer.process_id)).roles:
        return None
    return program.name


def _caller(case: RunFacts, contact: Contact) -> str:
    name, installer = name_of(case, contact.process_id), _installer(case, contact)
    if installer is None:
        return name
    if contact.process_id in case.fact(Installs).manager_of:
        return f"during an install, {name}"
    return f"during an install by {installer}, a package's script"


RULES = (
    Rule(
        name="unexpected-host",
        severity="medium",
        title="A connection went to an unexpected host",
        fires="A connection (through a proxy: its target) goes to a host that is not the model, the "
        "registry, an existing git remote, named by the user, or allowed by policy. High during an install; "
        "low for the agent itself and its housekeeping. Low also if the step names the host or was "
        "redirected to it, unless the workspace's files, its commits or the environment are sent there.",
        quiet="DNS; listeners inside the run; other loopback services, unless in an install or sent several "
        "files or the environment; a package manager's own connections under unchanged configuration.",
        check=_unexpected_host,
    ),
)
