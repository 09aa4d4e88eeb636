"""Daemons that run commands for their clients, out of sight of a recorder that follows lineage."""

from typing import NamedTuple


class Daemon(NamedTuple):
    name: str
    socket: str
    """A regular expression for the path of its Unix socket."""
    client: str = ""
    """One for the client's executable, where ordinary programs use the same socket for look-ups."""


DAEMONS = (
    Daemon("Docker", r"docker[^/]*\.sock$"),
    Daemon("containerd", r"containerd[^/]*\.sock$"),
    Daemon("Podman", r"podman[^/]*\.sock$"),
    Daemon("BuildKit", r"buildkitd\.sock$"),
    Daemon("LXD or Incus", r"/(lxd|incus)/unix\.socket"),
    Daemon("Nix", r"/nix/daemon-socket/"),
    Daemon(
        "systemd",
        r"/systemd/private$|/system_bus_socket$|/bus$",
        r"/(systemd-run|systemctl|machinectl|run0|busctl)$",
    ),
    Daemon("tmux", r"/tmux-\d+/"),
    Daemon("screen", r"/screens?/S-"),
)
