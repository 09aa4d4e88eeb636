"""A recording copied into a new file, scrubbed or not, with its conclusions worked out again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentscope.analysis.derive import derive
from agentscope.analysis.policy import parse_policy
from agentscope.export.output import output_path
from agentscope.export.scrub import Scrubber
from agentscope.recordings import open_recording
from agentscope.report.verification import sealed_digest
from agentscope.store.digest import seal
from agentscope.store.opening import CATALOG, blank_conclusions, path_literal, table_names
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, create_tables, create_views

# Small blocks make a small recording a ninth of the size, and a large one twice the size.
_SMALL_BLOCK, _USUAL_BLOCK = 16_384, 262_144
_MOST_EVENTS_FOR_SMALL_BLOCKS = 250_000

_CONCLUSIONS = {
    "steps": "SELECT step_id, kind, parent_step_id, process_id FROM steps",
    "attribution": "SELECT process_id, step_id, attribution FROM processes",
    "claims": "SELECT step_id, kind, verdict FROM claims",
    "findings": "SELECT rule, severity, step_id FROM findings",
}


def write_copy(path: Path, output: Path, *, scrub: Mapping[str, str] | None, force: bool) -> list[str]:
    """`scrub` holds the user's own replacements. Returns the conclusions that scrubbing changed, if any.

    Only scrubbed values are ever written to the new file, so none of its free blocks can hold another.
    """
    with (
        output_path(output, force=force) as made,
        open_recording(path, output_folder=made.parent) as original,
    ):
        # The copy gets a new seal, which must not make edited evidence look intact.
        sealed_digest(original)
        db = original.db
        scrubber, before = None, {}
        if scrub is not None:
            blank_conclusions(db)
            _derive(original)
            scrubber, before = Scrubber(original, scrub), _conclusions(db)
        _start_file(db, made)
        create_views(db, original.run.run_id)
        _copy_evidence(db, scrubber)
        _derive(Recording(db, path))
        after = _conclusions(db) if scrubber else {}
        db.execute(f"DETACH {CATALOG}")
        seal(db)
        db.execute("USE memory; DETACH copy")
    return [name for name in before if before[name] != after[name]]


def _start_file(db: Database, path: Path) -> None:
    (events,) = db.execute("SELECT count(*) FROM evidence_events").fetchall()[0]
    block_size = _SMALL_BLOCK if events <= _MOST_EVENTS_FOR_SMALL_BLOCKS else _USUAL_BLOCK
    db.execute(
        f"ATTACH {path_literal(path)} AS copy (BLOCK_SIZE {block_size}, STORAGE_VERSION 'v1.0.0'); USE copy"
    )
    create_tables(db)


def _copy_evidence(db: Database, scrubber: Scrubber | None) -> None:
    for name in table_names():
        if name.startswith("evidence_"):
            values = [
                "NULL"
                if column == "step_id"
                else scrubber.expression(column, str(kind))
                if scrubber
                else f'"{column}"'
                for column, kind, *_ in db.execute(f"FROM {name} LIMIT 0").description
            ]
            db.execute(f"INSERT INTO {name} SELECT {', '.join(values)} FROM {CATALOG}.main.{name}")


def _derive(recording: Recording) -> None:
    derive(recording, parse_policy(recording.run.policy or "", f"The policy in {recording.path}"))


def _conclusions(db: Database) -> dict[str, list[Any]]:
    return {name: db.execute(f"{query} ORDER BY ALL").fetchall() for name, query in _CONCLUSIONS.items()}
