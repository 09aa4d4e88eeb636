"""Which peers the run talked to, and which of them were to be expected."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from agentscope.analysis.facts.requests import UserRequests, call_text, hosts_in, is_domain_name, mentions
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge.registries import (
    LOCAL_RESOLVERS,
    MODEL_HOSTS,
    MODEL_VARIABLES,
    PROXY_VARIABLES,
    REGISTRY_VARIABLES,
)
from agentscope.model.run import Process
from agentscope.patterns.agents import known_agent
from agentscope.patterns.endpoints import (
    Endpoint,
    canonical,
    is_loopback,
    parse_endpoints,
    urls_in,
    variables,
)
from agentscope.query.facts import queries
from agentscope.query.facts.rows import Contact
from agentscope.query.run import RunQuery, id_list


class Traffic:
    """Loads outgoing traffic, and infers a host name for each connection that carried none.

    A connection has no name if its address was not resolved by DNS, and it was refused or spoke neither
    HTTP nor TLS.
    """

    def __init__(self, model: RunModel, requests: UserRequests) -> None:
        self._model = model
        self._requests = requests

    def contacts(self) -> list[Contact]:
        """Each process's outgoing connections, by peer and step, in order of time."""
        return list(map(self._with_host, queries.contacts(self._model.query)))

    def sends_since(self, since: Mapping[int, datetime]) -> list[Contact]:
        """What each of these processes sent from its given time on, by peer and step."""
        return list(map(self._with_host, queries.sends(self._model.query, since)))

    def _with_host(self, contact: Contact) -> Contact:
        """The contact with its `host` if exactly one name fits, or else with the candidates as `aliases`."""
        if contact.host or contact.is_dns:
            return contact
        names = self._names_by_address.get(canonical(contact.address), [])
        known = [name for name in names if not is_loopback(name)]
        argv = " ".join(self._model.tree[contact.process_id].argv)
        call = call_text(self._model.step_of(contact))
        # Many names can share an address, and then the command tells which was meant.
        written = [name for name in known if mentions(argv, [name])]
        is_literal = mentions(argv, [contact.address])
        if not (written or is_literal or contact.is_local) and contact.process_id in self._local_lookups:
            written = self._hosts_in_arguments(contact.process_id)
        written = list(dict.fromkeys(written or (name for name in known if mentions(call, [name]))))
        if len(written) == 1:
            return replace(contact, host=written[0])
        if written:
            return replace(contact, aliases=() if contact.sent else tuple(written))
        if not (is_literal or contact.sent) and self._local_lookups.get(contact.process_id):
            # The name is unknown and nothing was sent, so allow that it was a host that the user named.
            known += [host for host in self._requests.hosts(contact) if host not in self._file_names]
        return replace(contact, aliases=tuple(known))

    def _hosts_in_arguments(self, process_id: int) -> list[str]:
        """The domain names in the process's arguments. In inline code, only quoted words and URLs count."""
        program = self._model.program_of(process_id)
        inline = program.inline
        words = re.findall(r"""(?<=["'/])[\w.-]+(?=["':/])""", inline) if inline else program.arguments
        hosts = (endpoint.host for endpoint in hosts_in(" ".join(words)))
        return [host for host in hosts if host not in self._file_names and is_domain_name(host)]

    @cached_property
    def _names_by_address(self) -> dict[str, list[str]]:
        """The names from /etc/hosts, and those that other connections to the same address carried."""
        known = {address: list(names) for address, names in (self._model.baseline.host_names or {}).items()}
        for address, host in queries.named_addresses(self._model.query):
            known.setdefault(canonical(address), []).append(host)
        return known

    @cached_property
    def _local_lookups(self) -> dict[int, bool]:
        """For each process that resolved a name without DNS, whether the recording may lack the answer."""
        lacks_hosts_file = self._model.baseline.host_names is None
        lookups = queries.local_lookups(self._model.query, LOCAL_RESOLVERS)
        return {process_id: by_service or lacks_hosts_file for process_id, by_service in lookups.items()}

    @cached_property
    def _file_names(self) -> set[str]:
        """The names of the run's files. Some, such as `setup.py`, look like domain names."""
        return queries.file_names(self._model.query)


class Peers:
    """Classifies peers by the machine's settings, the agent's environment, the policy and the prompts."""

    def __init__(self, model: RunModel, contacts: list[Contact], requests: UserRequests) -> None:
        self._model = model
        self._requests = requests
        baseline, policy = model.baseline, model.policy

        def from_environment(names: str) -> list[str]:
            return [value for found in model.agent_environments for value in variables(found, names)]

        configured_models = parse_endpoints([*baseline.models, *from_environment(MODEL_VARIABLES)])
        self.models = configured_models + _models_used(model, contacts)
        self.registries = parse_endpoints(
            [*baseline.registries, *policy.registries, *urls_in(from_environment(REGISTRY_VARIABLES))]
        )
        self.proxies = parse_endpoints([*baseline.proxies, *from_environment(PROXY_VARIABLES)])
        remotes = parse_endpoints(baseline.git_remotes)
        # A git host serves its API and its archives from subdomains.
        self.git_remotes = remotes + [Endpoint(f"*.{remote.host}") for remote in remotes]
        self.allowed = parse_endpoints(policy.allowed_hosts)

        self._accepted = queries.accepted_connections(model.query)
        self._own_ports = queries.bound_ports(model.query) | {port for _, port in self._accepted}
        self._agent_wrote_log = any("log" in step.sources for step in model.steps.values())
        self._has_known_model = any(map(self.is_model, contacts))

    def is_model(self, contact: Contact) -> bool:
        return contact.is_among(self.models)

    def may_be_model(self, contact: Contact) -> bool:
        """Whether the peer is a model or, if the run contacted no known model, could be the agent's."""
        if self._has_known_model or self._model.attribution_of(contact.process_id) != "agent":
            return self.is_model(contact)
        step = self._model.step_of(contact)
        if step and step.action in ("code", "fetch"):
            return False
        # A log that the process wrote shows that it used a model. A transcript from the user does not.
        return contact.peer_port == 443 or self._agent_wrote_log

    def is_own_listener(self, contact: Contact) -> bool:
        """Whether the peer is a server that the run itself started."""
        if contact.is_local:
            return contact.peer_port in self._own_ports
        return not contact.proxied and (contact.address, contact.port) in self._accepted

    def is_authorised(self, contact: Contact) -> bool:
        """Whether the policy allows the peer or the user named it."""
        return contact.is_among(self.allowed) or self._requests.named_host(
            [*contact.hosts, *contact.aliases], contact.peer_port, contact
        )

    def is_expected(self, contact: Contact) -> bool:
        return (
            contact.is_dns
            or self.is_model(contact)
            or self.is_own_listener(contact)
            or contact.is_among([*self.registries, *self.git_remotes, *self.proxies])
            or self.is_authorised(contact)
        )


def agents_model_calls(query: RunQuery) -> str:
    """A subquery for the agent's rows of `model_calls`. A script can post a chat request to any host."""
    agents = id_list(process.process_id for process in queries.model_callers(query) if _is_agent(process))
    return f"(FROM model_calls WHERE host <> '' AND list_contains({agents}::INTEGER[], process_id))"


def _models_used(model: RunModel, contacts: list[Contact]) -> list[Endpoint]:
    """The endpoints to which an agent sent a model request, and the model vendors that it contacted."""
    sql = f"SELECT DISTINCT host, port FROM {agents_model_calls(model.query)}"
    used = {Endpoint(host, port) for host, port in model.query.tuples(tuple[str, int | None], sql)}
    vendors = parse_endpoints(MODEL_HOSTS.split())
    used |= {
        Endpoint(contact.hosts[0], contact.peer_port)
        for contact in contacts
        if contact.is_among(vendors) and _is_agent(model.tree[contact.process_id])
    }
    return list(used)


def _is_agent(process: Process) -> bool:
    return process.attribution == "agent" or known_agent(process) is not None
