"""How each family of Linux distributions installs the programs that recording needs."""

from typing import NamedTuple


class Distribution(NamedTuple):
    ids: tuple[str, ...]
    """Values of ID or ID_LIKE in os-release."""
    install: str
    bcc: str
    """The package with BCC's Python binding. The other packages are named alike everywhere."""


DISTRIBUTIONS = (
    Distribution(("debian", "ubuntu"), "apt-get install", "python3-bpfcc"),
    Distribution(("fedora", "rhel", "centos", "amzn"), "dnf install", "python3-bcc"),
    Distribution(("arch",), "pacman -S", "python-bcc"),
    Distribution(("suse", "opensuse"), "zypper install", "python3-bcc"),
    Distribution(("alpine",), "apk add", "py3-bcc"),
)
