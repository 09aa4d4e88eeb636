"""Parsing and comparing hosts, and finding the URLs that environment variables set."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from agentscope.knowledge import registries

_DEFAULT_PORTS = {"http": 80, "https": 443, "ssh": 22, "git": 9418}
_HOST = re.compile(r"[\w*][\w*.-]*")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")
URL = r"\b[a-z][a-z0-9+]{1,20}://[^\s\"'<>,;|]+"


class Endpoint(NamedTuple):
    """A host with an optional port, as a policy or a configuration file names it."""

    host: str
    """A name, which may hold `*`, an address, or a network such as `10.0.0.0/8`."""
    port: int | None = None

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def covers(self, host: str, port: int | None) -> bool:
        if self.port is not None and port is not None and self.port != port:
            return False
        if "/" in self.host:
            address = parse_address(host)
            return address is not None and address in ip_network(self.host)
        if "*" in self.host:
            return fnmatchcase(canonical(host), self.host)
        return canonical(host) == canonical(self.host)


def parse_endpoint(text: str) -> Endpoint | None:
    """Parse a URL, `user@host:path`, `host`, `host:port` or a network, dropping any password and path."""
    text = text.strip()
    try:
        network = ip_network(text, strict=False)
        return Endpoint(str(network if "/" in text else network.network_address))
    except ValueError:
        pass
    if "://" not in text:
        text = "//" + re.sub(r"^([^/\[]*?):(?!\d+(?:/|$))[^@]*$", r"\1", text)
    try:
        url = urlsplit(text)
        host, port = url.hostname, url.port
    except ValueError:
        return None
    if not host or not (_HOST.fullmatch(host) or parse_address(host)):
        return None
    # One machine serves many unrelated things on loopback, so there the port is part of the name.
    if port is None and is_loopback(host):
        port = _DEFAULT_PORTS.get(url.scheme.rpartition("+")[2])
    return Endpoint(host.rstrip("."), port)


def parse_endpoints(texts: Iterable[str]) -> list[Endpoint]:
    return list(dict.fromkeys(filter(None, map(parse_endpoint, texts))))


@lru_cache(maxsize=4096)
def parse_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


@lru_cache(maxsize=4096)
def canonical(host: str) -> str:
    """Return the host's standard spelling. All names for this machine become `localhost`."""
    host = str(parse_address(host) or host.lower().rstrip("."))
    return "localhost" if host in _THIS_MACHINE else host


def is_loopback(host: str) -> bool:
    address = parse_address(host)
    return canonical(host).rpartition(".")[2] == "localhost" or bool(address and address.is_loopback)


def variables(environ: Mapping[str, str], patterns: str) -> list[str]:
    """The values of the variables whose names match, in either case."""
    wanted = patterns.split()
    return [
        value
        for name, value in environ.items()
        if value and any(fnmatchcase(name.upper(), pattern) for pattern in wanted)
    ]


def urls_in(texts: Iterable[str]) -> list[str]:
    return [url for text in texts for url in re.findall(URL, text)]


def registry_files_named(environ: Mapping[str, str]) -> list[str]:
    """The files of registry settings that the variables point to."""
    return variables(environ, registries.REGISTRY_FILE_VARIABLES) + [
        os.path.join(folder, name)
        for variable, names in registries.REGISTRY_FOLDER_VARIABLES.items()
        for folder in filter(None, environ.get(variable, "").split(":"))
        for name in names.split()
    ]
