"""Seeded random workloads log what they do, and each backend must tell the same story.

DIFFERENTIAL_SEEDS=1,2,3 tries other seeds.
"""

import os
from collections import Counter

import pytest

from tests.record.differential.harness import Run, assert_same

SEEDS = [int(seed) for seed in os.environ.get("DIFFERENTIAL_SEEDS", "1").split(",")]

pytestmark = pytest.mark.parametrize("seed", SEEDS)


def test_files(backend, seed, tmp_path):
    run = Run(backend, tmp_path, "random_files.py", seed)
    columns = ("op", "path", "new_path", "error", "access", "detail")
    operations = [entry for entry in run.log if "bytes" not in entry]
    done = [tuple(entry.get(column) for column in columns) for entry in operations]
    recorded = run.rows(
        f"SELECT {', '.join(columns)}, approximate FROM files"
        " WHERE ends_with(path, '.item') AND op NOT IN ('read', 'write') ORDER BY event_id"
    )
    for entry, expected, (*seen, approximate) in zip(operations, done, recorded, strict=False):
        # A failed open leaves no file to follow, so its path may be as it was spelled, if it says so.
        if approximate and entry["op"] == "open" and "error" in entry:
            seen[1] = f"{expected[1].rpartition('/')[0]}/{seen[1].rpartition('/')[2]}"
        assert tuple(seen) == expected, entry["how"]
    assert len(recorded) == len(done)

    moved = Counter()
    for entry in run.log:
        moved[entry["op"], entry["path"]] += entry.get("bytes", 0)
    totals = run.rows(
        "SELECT op, path, sum(bytes) FROM files WHERE ends_with(path, '.item') AND op IN ('read', 'write')"
        " GROUP BY ALL"
    )
    assert_same(totals, [(*key, size) for key, size in moved.items() if size])


def test_network(backend, seed, tmp_path):
    run = Run(backend, tmp_path, "random_network.py", seed)
    recorded = run.rows(
        "SELECT protocol, if(protocol = 'udp', NULL, direction), address, nullif(port, 0),"
        " bytes_sent, bytes_received, error FROM connections"
    )
    assert_same(recorded, [tuple(entry["connection"]) for entry in run.log if "connection" in entry])

    listening = [str(entry["listening"]) for entry in run.log if "listening" in entry]
    listeners = run.rows("SELECT target FROM events WHERE kind = 'listen'")
    assert_same([target.rpartition(":")[2] for (target,) in listeners], listening)


def test_processes(backend, seed, tmp_path):
    run = Run(backend, tmp_path, "random_processes.py", seed)
    recorded = run.rows(
        """
        WITH pids AS (
            SELECT pid, arg_min(parent_id, process_id) AS parent_id, max(process_id) AS process_id
            FROM processes GROUP BY pid
        )
        SELECT pids.pid, parent.pid, coalesce(-last.signal, last.exit_code),
               last.exec_at IS NOT NULL, last.exe, last.argv, last.cwd
        FROM pids
        JOIN processes last USING (process_id)
        JOIN processes parent ON parent.process_id = pids.parent_id
        """
    )
    assert_same([row[:3] for row in recorded], [(e["pid"], e["parent"], e["status"]) for e in run.log])
    assert_same(
        [(pid, exe, tuple(argv), cwd) for pid, _, _, executed, exe, argv, cwd in recorded if executed],
        [(e["pid"], e["exe"], tuple(e["argv"]), e["cwd"]) for e in run.log if "argv" in e],
    )
    assert run.rows("SELECT count(*) FROM processes WHERE signal IS NOT NULL AND exit_code = 0") == [(0,)]
