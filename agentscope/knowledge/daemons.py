"""Daemons: those that run commands out of the recorder's sight, and those that tools leave waiting."""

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

# A regular expression for the command lines of tools' daemons. A listed one may be started from a shell and
# listen on any address. One that is not listed is known by its behaviour alone.
TOOL_DAEMONS = (
    r"^\S*java .*\b(?:GradleDaemon|KotlinCompileDaemon|MavenDaemon|mvnd\.daemon|NGServer|BloopServer)\b"
    r"|^(?:bazel|blaze)\(|\bA-server\.jar\b|/nx/.*daemon/server|\bmypy\.dmypy\b|\bVBCSCompiler\b"
    r"|/bin/dmypy |^(?:\S*/)?(?:sccache|watchman|gpg-agent|dirmngr|keyboxd|ssh-agent|adb"
    r"|turbo .*daemon|git[ -](?:fsmonitor|credential-cache)--daemon)(?: |$)"
)
GIT_MAINTENANCE = r" (?:gc|maintenance run) .*--auto\b"

# Programs that only start another one, and programs that only wait or repeat.
DETACHERS = "setsid nohup env nice ionice stdbuf timeout sudo daemon daemonize start-stop-daemon"
WAITERS = "sleep usleep watch xargs flock inotifywait timeout yes"
