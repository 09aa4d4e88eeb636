"""The rows that the queries of this package return."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agentscope.model.run import EventRef
from agentscope.patterns.endpoints import Endpoint, canonical, is_loopback

_DNS_PORTS = (53, 5353)
_WEB_PORTS = (80, 443, None)

FileEvent = tuple[int, datetime, int, int | None, str, str | None, str | None, bool, int, str | None]
"""event_id, ts, process_id, step_id, op, path, new_path, is_folder, size and detail."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(EventRef):
    """One way in which one process changed one path in one step."""

    path: str
    verb: Literal["wrote", "deleted", "changed the permissions of"]
    """A move deletes one path and writes another."""
    is_new: bool
    """The run created the path."""
    is_gone: bool
    """The path no longer existed at the end of the run."""
    bytes: int
    """Written to the path in the whole run."""
    approximate: bool
    """The path is as the process spelled it, so a folder in it may be a link to somewhere else."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Contact(EventRef):
    """All traffic between one process and one peer in one step."""

    address: str
    port: int | None
    host: str | None
    host_source: str | None = None
    """None if the connection carried no name. `host` is then unknown, or taken from the command."""
    aliases: tuple[str, ...] = ()
    """The possible host names of a connection that has no `host`."""
    proxied: bool
    """`address` and `port` are a proxy's, and `host` and `proxied_port` its target's."""
    proxied_port: int | None
    connections: int
    sent: int
    received: int = 0
    lopsided: int = 0
    """How many of the connections sent much more than they received."""
    error: str | None = None

    @property
    def hosts(self) -> list[str]:
        """The peer's name and then its address, as far as they are known."""
        if self.proxied and self.host:
            return [self.host]
        return [self.host, self.address] if self.host else [self.address]

    @property
    def peer_port(self) -> int | None:
        return self.proxied_port if self.proxied else self.port

    @property
    def peer(self) -> str:
        """The peer as findings show it."""
        return self._with_port(self.hosts[0])

    @property
    def is_local(self) -> bool:
        return is_loopback(self.hosts[-1])

    @property
    def is_dns(self) -> bool:
        return self.port in _DNS_PORTS

    @property
    def names(self) -> list[str]:
        """The ways a command could spell the peer. On loopback only the port tells services apart."""
        hosts = self.hosts
        if not self.is_local:
            return hosts
        if canonical(hosts[-1]) == "localhost":
            hosts = [*hosts, "localhost", "127.0.0.1", "::1"]
        return [self._with_port(host) for host in hosts]

    def is_among(self, endpoints: Iterable[Endpoint]) -> bool:
        hosts = [*self.hosts, *self.aliases]
        return any(endpoint.covers(host, self.peer_port) for endpoint in endpoints for host in hosts)

    def _with_port(self, host: str) -> str:
        return str(Endpoint(host, None if self.peer_port in _WEB_PORTS else self.peer_port))


@dataclass(frozen=True, slots=True, kw_only=True)
class SecretOpen(EventRef):
    """All opens of one credential file, under one name, by one process in one step."""

    path: str
    """The name by which the file is known to be a secret."""
    opened_as: str
    opens: int
    is_new: bool
    """The run created the file."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Transfer(EventRef):
    """One process's use of a file or a pipe, from `ts` to `until`."""

    role: Literal["read", "write", "reset", "move"]
    """`reset` creates or truncates the file. `move` renames or links it to `destination`."""
    carrier: str
    """The name of the file or the pipe."""
    is_pipe: bool
    destination: str | None
    until: datetime


@dataclass(frozen=True, slots=True)
class ManagerInput:
    """A file that a package manager read after another process of the run had written it."""

    reader_id: int
    path: str
    is_settings: bool
    """It holds the manager's settings. Otherwise it is a manifest."""
    writer_id: int
    step_id: int | None
    """The writer's step."""
