"""The loader on entries that a live kernel gives too rarely to test: losses, races and odd orders."""

import errno

import duckdb
import pytest

from agentscope.journal import entries as e
from agentscope.model.containers import Mount
from agentscope.store.formats import create_tables
from agentscope.store.loading.load import load
from agentscope.store.loading.processes import describe_change
from agentscope.store.schema import create_views

USER = e.Credentials(1000, 1000, 1000, 1000)
MS = 10**6


def loaded(*entries):
    db = duckdb.connect()
    create_tables(db)
    start = e.RunStarted(ts=MS, run_id="r", release="0", backend="bpf")
    create_views(db, load(db, [start, runs(2, 1, 0, "sh"), *entries, e.RunEnded(99 * MS, 0)]))
    return lambda query: db.execute(query).fetchall()


def runs(ms, process, previous, name, pid=10, **more):
    exe = f"/bin/{name}".encode()
    return e.Executed(
        ts=ms * MS,
        process=process,
        previous=previous,
        pid=pid,
        exe=exe,
        argv=[exe],
        cwd=b"/",
        credentials=USER,
        **more,
    )


def on_socket(ms, kind, inode, address="192.0.2.1", process=1, **more):
    return e.Event(ms * MS, process, kind, e.Target(address.encode(), "tcp", inode=inode, port=443), **more)


def test_a_fork_and_its_first_exec_are_one_process_and_the_next_exec_is_its_child():
    ask = loaded(
        e.Exited(9 * MS, 4, 3, cpu_ns=7 * MS),
        runs(6, 4, 3, "make", 11, cpu_ns=2 * MS),
        e.Forked(3 * MS, 2, 1, 11),
        e.Event(4 * MS, 2, "create", e.Target(b"/out")),
        runs(5, 3, 2, "env", 11, cpu_ns=MS),
    )

    assert ask(
        "SELECT process_id, parent_id, replaced_by, exe, exit_code, cpu_ms FROM processes ORDER BY 1"
    ) == [
        (1, None, None, "/bin/sh", None, None),
        (2, 1, 3, "/bin/env", 3, 2.0),
        (3, 2, None, "/bin/make", 3, 5.0),
    ]
    assert ask("SELECT kind, process_id FROM events WHERE event_id > 1 ORDER BY event_id") == [
        ("fork", 2), ("create", 2), ("exec", 2), ("exec", 3), ("exit", 3)
    ]  # fmt: skip


def test_events_of_a_process_whose_start_was_lost_are_kept():
    ask = loaded(e.Event(5 * MS, 77, "delete", e.Target(b"/caf\xe9")))

    assert ask("SELECT path, raw_path, exe FROM files JOIN processes USING (process_id)") == [
        ("/caf\\xe9", b"/caf\xe9", "")
    ]


def test_a_non_blocking_connect_gets_its_later_outcome():
    ask = loaded(
        *(on_socket(3, "connect", inode, error=errno.EINPROGRESS) for inode in (1, 2, 3)),
        on_socket(4, "connect_result", 1, error=errno.ECONNREFUSED),
        on_socket(4, "send", 2, size=5),
    )

    assert ask("SELECT error, bytes_sent FROM connections ORDER BY event_id") == [
        ("ECONNREFUSED", 0), (None, 5), ("EINPROGRESS", 0)
    ]  # fmt: skip


def test_a_host_is_what_was_sent_or_else_what_that_process_had_looked_up():
    def named(ms, host, source, process=1, **more):
        return e.HostNamed(ts=ms * MS, process=process, host=host, source=source, **more)

    ask = loaded(
        e.Forked(3 * MS, 2, 1, 11),
        on_socket(3, "connect", 1),
        named(4, "own.test", "dns", address="192.0.2.1"),
        named(5, "other.test", "dns", process=2, address="192.0.2.1"),
        *(on_socket(6, "connect", inode) for inode in (2, 3, 4)),
        named(7, "sent.test", "sni", inode=3),
        named(7, "target.test", "proxy", inode=4, port=8443),
        named(8, "inner.test", "sni", inode=4),
    )

    assert ask("SELECT host, proxied_port FROM connections ORDER BY event_id") == [
        (None, None), ("own.test", None), ("sent.test", None), ("target.test", 8443)
    ]  # fmt: skip


def test_a_daemon_outside_the_run_is_a_gap_and_one_inside_is_not():
    def unix(kind, path, inode):
        return e.Event(5 * MS, 1, kind, e.Target(path, "unix", inode=inode))

    ask = loaded(
        unix("connect", b"/run/docker.sock", 1),
        unix("connect", b"/run/dbus/system_bus_socket", 2),
        unix("bind", b"/tmp/tmux-1000/default", 3),
        unix("connect", b"/tmp/tmux-1000/default", 4),
    )

    assert ask("SELECT kind, 'Docker' IN detail, process_id FROM gaps") == [("daemon", True, 1)]


@pytest.mark.parametrize(
    ("before", "after", "direction"),
    [
        (USER, e.Credentials(1000, 0, 1000, 1000, 0xFF), "gained"),
        (USER, e.Credentials(1000, 1000, 1000, 1000, 0x2000), "gained"),
        (USER, e.Credentials(1000, 1000, 1000, 1000, 0xFF, True), "namespaced"),
        (USER, e.Credentials(1000, 1000, 1000, 5), "changed"),
        (e.Credentials(0, 0, 0, 0, 0xFF), USER, "dropped"),
        (e.Credentials(0, 1000, 0, 0, 0xFF), e.Credentials(0, 0, 0, 0, 0xFF), "changed"),
    ],
)
def test_what_a_change_of_credentials_amounts_to(before, after, direction):
    assert describe_change(before, after)[0] == direction
    assert describe_change(after, after) is None


def test_a_file_reached_through_a_bind_mount_is_the_hosts():
    ask = loaded(
        e.ContainerSeen(container_id="c", mounts=[Mount("bind", "/home/dev/shop", "/app", True)]),
        runs(3, 2, 9, "mv", 11, client=1, container_id="c"),
        e.Event(4 * MS, 2, "rename", e.Target(b"/app/a"), e.Target(b"/app/b")),
        e.Event(5 * MS, 2, "delete", e.Target(b"/application")),
        e.Event(6 * MS, 1, "delete", e.Target(b"/app/a")),
    )

    assert ask("SELECT path, new_path, host_path FROM files ORDER BY event_id") == [
        ("/app/a", "/app/b", "/home/dev/shop/a"), ("/application", None, None), ("/app/a", None, None)
    ]  # fmt: skip
    assert ask("SELECT name FROM evidence_targets WHERE inside_name = '/app/b'") == [("/home/dev/shop/b",)]
