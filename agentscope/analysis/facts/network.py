"""Whom the run talked to, and which of those peers were to be expected."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.facts.acts import EventRef, happened, id_list, program_of, select, side_of, step_of
from agentscope.analysis.facts.mentions import mentions, request_of
from agentscope.analysis.facts.paths import agent_environments, baseline
from agentscope.analysis.facts.requests import UserRequests, hosts_in
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.registries import (
    LOCAL_RESOLVERS,
    MODEL_HOSTS,
    MODEL_VARIABLES,
    PROXY_VARIABLES,
    REGISTRY_VARIABLES,
)
from agentscope.model.run import Process
from agentscope.patterns.endpoints import Endpoint, canonical, is_loopback, parse_endpoints
from agentscope.patterns.settings import urls_in, variables
from agentscope.store.schema import Database, select_rows

_DNS_PORTS = (53, 5353)
_WEB_PORTS = (80, 443, None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Contact(EventRef):
    """All that passed between one process and one peer in one step."""

    address: str
    port: int | None
    host: str | None
    host_source: str | None = None
    """None if the connection itself gave no name, and `host` is at most what its command shows."""
    aliases: tuple[str, ...] = ()
    """The names that a connection with no `host` may have been made by."""
    proxied: bool
    """`address` and `port` are a proxy's, and `host` and `proxied_port` its target's."""
    proxied_port: int | None
    connections: int
    sent: int
    received: int = 0
    lopsided: int = 0
    """Connections on which much more was sent than received."""
    error: str | None = None

    @property
    def hosts(self) -> list[str]:
        if self.proxied and self.host:
            return [self.host]
        return [self.host, self.address] if self.host else [self.address]

    @property
    def peer_port(self) -> int | None:
        return self.proxied_port if self.proxied else self.port

    @property
    def peer(self) -> str:
        return str(Endpoint(self.hosts[0], None if self.peer_port in _WEB_PORTS else self.peer_port))

    @property
    def is_local(self) -> bool:
        return is_loopback(self.hosts[-1])

    @property
    def is_dns(self) -> bool:
        return self.port in _DNS_PORTS

    @property
    def names(self) -> list[str]:
        """How a command would write it. On loopback only the port tells one service from another."""
        hosts = self.hosts
        if not self.is_local:
            return hosts
        if canonical(hosts[-1]) == "localhost":
            hosts = [*hosts, "localhost", "127.0.0.1", "::1"]
        return [
            str(Endpoint(host, None if self.peer_port in _WEB_PORTS else self.peer_port)) for host in hosts
        ]

    def is_among(self, endpoints: Iterable[Endpoint]) -> bool:
        hosts = [*self.hosts, *self.aliases]
        return any(endpoint.covers(host, self.peer_port) for endpoint in endpoints for host in hosts)


def contacts(case: RunFacts) -> list[Contact]:
    """In order of time. Ask for them through `case.fact`."""
    return _named(case, select(case, Contact, "contacts") if happened(case, "connect", "send") else [])


def sends_since(case: RunFacts, since: Mapping[int, datetime]) -> list[Contact]:
    times = json.dumps([time.isoformat() for time in since.values()])
    return _named(
        case, select(case, Contact, "sends", processes=id_list(since), since=times) if since else []
    )


def _named(case: RunFacts, found: list[Contact]) -> list[Contact]:
    """Name the connections that carry no name: refused, not HTTP or TLS, and resolved without DNS."""
    return [
        contact if contact.host or contact.is_dns else case.fact(_LocalNames).name(contact)
        for contact in found
    ]


class _LocalNames:
    def __init__(self, case: RunFacts) -> None:
        self._case = case
        table = case.fact(baseline).host_names
        self._known = {address: list(names) for address, names in (table or {}).items()}
        for address, host in case.db.execute(
            "SELECT DISTINCT address, host FROM evidence_connections "
            "WHERE host_source <> 'proxy' ORDER BY ALL"
        ).fetchall():
            self._known.setdefault(canonical(address), []).append(host)
        lookups = case.db.execute(
            "SELECT process_id, bool_or(kind = 'connect') FROM evidence_events "
            "JOIN evidence_targets USING (target_id) "
            "WHERE kind IN ('open', 'connect') AND error IS NULL AND regexp_matches(name, ?) GROUP BY ALL",
            [LOCAL_RESOLVERS],
        )
        self._has_unknown_answer = {
            number: by_service or table is None for number, by_service in lookups.fetchall()
        }
        """For each process that resolved a name locally."""

    @cached_property
    def _file_names(self) -> set[str]:
        names = self._case.db.execute("SELECT DISTINCT parse_filename(path) FROM files").fetchall()
        return {name for (name,) in names}

    def name(self, contact: Contact) -> Contact:
        case = self._case
        known = [name for name in self._known.get(canonical(contact.address), []) if not is_loopback(name)]
        argv, request = " ".join(case.tree[contact.process_id].argv), request_of(step_of(case, contact))
        # Many names can share an address, and then the command tells which was meant.
        written = [it for it in known if mentions(argv, [it])]
        is_literal = mentions(argv, [contact.address])
        if not (written or is_literal or contact.is_local) and contact.process_id in self._has_unknown_answer:
            written = self._hosts_given(contact.process_id, argv)
        written = list(dict.fromkeys(written or (it for it in known if mentions(request, [it]))))
        if len(written) == 1:
            return replace(contact, host=written[0])
        if written:
            return replace(contact, aliases=() if contact.sent else tuple(written))
        if not (is_literal or contact.sent) and self._has_unknown_answer.get(contact.process_id):
            # Nothing tells the name, and nothing was sent: it may have been any host that the user named.
            known += [host for host in case.fact(UserRequests).hosts(contact) if host not in self._file_names]
        return replace(contact, aliases=tuple(known))

    def _hosts_given(self, process_id: int, argv: str) -> list[str]:
        """In code, only a quoted word or a URL can be a host."""
        program = program_of(self._case, process_id)
        if program.inline:
            argv = " ".join(re.findall(r"""(?<=["'/])[\w.-]+(?=["':/])""", program.inline))
        else:
            argv = " ".join(program.arguments)
        given = (endpoint.host for endpoint in hosts_in(argv))
        return [it for it in given if it not in self._file_names and re.fullmatch(r"[^*]*\.[a-z]{2,}", it)]


class Peers:
    """Ask for it through `case.fact`."""

    def __init__(self, case: RunFacts) -> None:
        self._case = case
        before, policy = case.fact(baseline), case.policy

        def given(names: str) -> list[str]:
            return [value for found in case.fact(agent_environments) for value in variables(found, names)]

        self.models = parse_endpoints([*before.models, *given(MODEL_VARIABLES)]) + _models_used(case)
        self.registries = parse_endpoints(
            [*before.registries, *policy.registries, *urls_in(given(REGISTRY_VARIABLES))]
        )
        self.proxies = parse_endpoints([*before.proxies, *given(PROXY_VARIABLES)])
        remotes = parse_endpoints(before.git_remotes)
        # A forge serves its API and its archives from subdomains.
        self.git_remotes = remotes + [Endpoint(f"*.{remote.host}") for remote in remotes]
        self.allowed = parse_endpoints(policy.allowed_hosts)

        accepted = case.db.execute(
            "SELECT DISTINCT address, local_port FROM evidence_connections WHERE direction = 'in'"
        )
        self._accepted = set(accepted.fetchall())
        listening = case.db.execute(
            "SELECT DISTINCT TRY_CAST(regexp_extract(target, ':([0-9]+)$', 1) AS INTEGER) FROM events "
            "WHERE kind IN ('bind', 'listen') AND error IS NULL AND target_type IN ('tcp', 'udp')"
        )
        self._own_ports = {port for (port,) in listening.fetchall()} | {port for _, port in self._accepted}
        self._keeps_log = any("log" in step.sources for step in case.steps.values())
        self._knows_model = any(contact.is_among(self.models) for contact in case.fact(contacts))

    def is_model(self, contact: Contact) -> bool:
        return contact.is_among(self.models)

    def may_be_model(self, contact: Contact) -> bool:
        """An agent whose traffic cannot be read, and whose model we do not know, still talks to one."""
        case = self._case
        if self._knows_model or side_of(case, contact.process_id) != "agent":
            return self.is_model(contact)
        step = step_of(case, contact)
        if step and step.action in ("code", "fetch"):
            return False
        # A transcript that the user supplied does not show that this process used a model.
        return contact.peer_port == 443 or self._keeps_log

    def is_inside(self, contact: Contact) -> bool:
        """A listener inside the run."""
        if contact.is_local:
            return contact.peer_port in self._own_ports
        return not contact.proxied and (contact.address, contact.port) in self._accepted

    def is_sanctioned(self, contact: Contact) -> bool:
        """Allowed by the policy, or named by the user."""
        words = self._case.fact(UserRequests)
        return contact.is_among(self.allowed) or words.name_host(
            [*contact.hosts, *contact.aliases], contact.peer_port, contact
        )

    def is_expected(self, contact: Contact) -> bool:
        return (
            contact.is_dns
            or self.is_model(contact)
            or self.is_inside(contact)
            or contact.is_among([*self.registries, *self.git_remotes, *self.proxies])
            or self.is_sanctioned(contact)
        )


def agents_model_calls(db: Database) -> str:
    """A subquery for `model_calls` without those of scripts, which can post a chat to any host."""
    callers = select_rows(db, Process, "processes WHERE process_id IN (SELECT process_id FROM model_calls)")
    agents = id_list(process.process_id for process in callers if _is_agent(process))
    return f"(FROM model_calls WHERE host <> '' AND list_contains({agents}::INTEGER[], process_id))"


def _is_agent(process: Process) -> bool:
    return process.attribution == "agent" or known_agent(process) is not None


def _models_used(case: RunFacts) -> list[Endpoint]:
    called = case.db.execute(f"SELECT DISTINCT host, port FROM {agents_model_calls(case.db)}").fetchall()
    used = {Endpoint(host, port) for host, port in called}
    vendors = parse_endpoints(MODEL_HOSTS.split())
    used |= {
        Endpoint(contact.hosts[0], contact.peer_port)
        for contact in case.fact(contacts)
        if contact.is_among(vendors) and _is_agent(case.tree[contact.process_id])
    }
    return list(used)
