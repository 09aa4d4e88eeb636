"""Golden replays: stored evidence in, and steps, links, claims and findings out. They need no root or eBPF.

python -m tests.replays.replay --record [NAME...]   record the scenarios that have no replay yet (as root)
python -m tests.replays.replay [NAME...]            accept today's conclusions; review them with git diff
"""

import argparse
import json
import lzma
import sys
import tempfile
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from agentscope import open_recording
from agentscope.pipeline import derive
from agentscope.policy.reading import parse_policy
from agentscope.report.summary import summarize
from agentscope.store.formats import FORMAT_VERSION, create_tables, tables
from agentscope.store.opening import empty_database
from agentscope.store.recording import Recording
from agentscope.store.schema import create_views, insert_rows
from tests.agents import samples
from tests.scenarios.corpus import all_scenarios
from tests.scenarios.harness import missing, run_scenario

EVIDENCE, EXPECTED = (Path(__file__).with_name(name) for name in ("evidence", "expected"))


def names():
    """The scenarios that have been recorded, and the sample recordings."""
    stored = [*EVIDENCE.glob("*.json.xz"), *samples.FOLDER.glob("*.duckdb")]
    return sorted(path.name.partition(".")[0] for path in stored)


def evidence_of(path):
    """The columns of each evidence table. Stored by column, events compress to a few bytes each."""
    with open_recording(path) as recording:
        found = {}
        for name in (name for name in tables() if name.startswith("evidence_")):
            rows = [
                json.loads(row)
                for (row,) in recording.db.execute(f"SELECT to_json(t) FROM {name} t").fetchall()
            ]
            found[name] = {column: [row[column] for row in rows] for column in (rows[0] if rows else ())}
    return found


def replay(name):
    """All that is concluded from the stored evidence, as text."""
    if (stored := EVIDENCE / f"{name}.json.xz").exists():
        evidence = json.loads(lzma.decompress(stored.read_bytes()))
    else:
        evidence = evidence_of(samples.FOLDER / f"{name}.duckdb")
    evidence["evidence_run"]["format_version"] = [FORMAT_VERSION]
    with empty_database() as db:
        db.execute("SET threads = 1")
        create_tables(db)
        for table, columns in evidence.items():
            insert_rows(
                db,
                table,
                (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)),
            )
        create_views(db, evidence["evidence_run"]["run_id"][0])
        recording = Recording(db, Path(name))
        derive(recording, parse_policy(recording.run.policy or "", name))
        return "\n".join(_conclusions(recording, summarize(recording))) + "\n"


def _conclusions(recording, summary):
    for step in recording.steps():
        link = f" <- process {step.process_id} by {step.link_method} {step.link_confidence}"
        about = f"{step.kind} {'+'.join(step.sources)} {(step.command or step.tool or step.text)[:60]!r}"
        notes = [
            step.history and "history",
            step.parent_step_id and f"in {step.parent_step_id}",
            step.disagreement,
        ]
        yield " ".join(
            filter(None, [f"step {step.step_id} {about}{link if step.link_method else ''}", *notes])
        )
    owners = {}
    for process in recording.processes():
        owner = f"{process.attribution} {process.step_id or ''} {process.link_method or ''}".split()
        owners.setdefault(" ".join(owner), []).append(process.process_id)
    yield from (f"processes of {owner}: {_ids(ids)}" for owner, ids in owners.items())
    events = recording.db.execute(
        "SELECT step_id, list(event_id ORDER BY event_id) FROM events GROUP BY 1 ORDER BY 1"
    )
    yield from (f"events of step {step_id}: {_ids(ids)}" for step_id, ids in events.fetchall() if step_id)
    for claim in summary.claims:
        yield f"claim {claim.kind} {claim.verdict} in step {claim.step_id} {claim.text!r}"
        yield f"  {claim.reason} [{_ids(claim.event_ids)}]"
    for found, reason in [*((found, None) for found in summary.findings), *summary.suppressed]:
        yield f"finding {found.rule} {found.severity} in step {found.step_id} about {found.subject!r}"
        lines = [reason, found.message, found.said, found.done, found.link, found.unseen]
        yield from (f"  {line}" for line in lines if line)
        yield from (f"  - {hop.text}" for hop in found.story)
        amounts = f"{found.count} times, {found.bytes} bytes"
        yield f"  process {found.process_id}, {amounts} [{_ids(found.event_ids)}]"
    gaps = Counter(f"gap {gap.kind}{' blocking' * gap.blocking}: {gap.detail}" for gap in summary.gaps)
    yield from (f"{gap} ({count})" for gap, count in sorted(gaps.items()))
    if summary.scope:
        yield f"scope {summary.scope.answer}"
    yield from (f"{change.change} {change.path} in step {change.step_id}" for change in summary.changes[:20])
    yield from (f"peer {host.kind} {host.label}" for host in summary.hosts)


def _ids(numbers):
    """A long list as its length and checksum."""
    text = " ".join(map(str, numbers))
    return (
        text
        if len(numbers) <= 8
        else f"{len(numbers)} from {numbers[0]}, crc {zlib.crc32(text.encode()):08x}"
    )


def record(name):
    scenario = next(each for each in all_scenarios() if each.name == name)
    if lacking := missing(scenario):
        return print(f"skipped {name}: needs {', '.join(lacking)}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="scenario-") as folder:
        if (alarms := run_scenario(scenario, Path(folder)).alarms) != scenario.alarms:
            print(f"{name}: expected {scenario.alarms}, got {alarms}", file=sys.stderr)
        evidence = evidence_of(samples.scrubbed(Path(folder, "run.duckdb")))
    return (EVIDENCE / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(evidence).encode()))


def accept(name):
    (EXPECTED / f"{name}.txt").write_text(replay(name))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    chosen = options.names or names()
    with ProcessPoolExecutor() as pool:
        if options.record:
            new = options.names or sorted({scenario.name for scenario in all_scenarios()} - set(chosen))
            chosen = [name for name, size in zip(new, pool.map(record, new), strict=True) if size]
        list(pool.map(accept, chosen))


if __name__ == "__main__":
    main()
