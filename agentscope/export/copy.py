"""A recording copied into a new file, scrubbed or not, with its conclusions worked out again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentscope.export.output import output_path
from agentscope.export.scrub import Scrubber
from agentscope.pipeline import conclude, derive_again
from agentscope.recordings import open_recording
from agentscope.store.copying import copy_evidence, count_events
from agentscope.store.digest import sealed_digest
from agentscope.store.opening import attached_file
from agentscope.store.schema import Database
from agentscope.store.writing import new_database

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
    with output_path(output, force=force) as made, open_recording(path) as original:
        # The copy gets a new seal, which must not make edited evidence look intact.
        sealed_digest(original.db, path)
        source = attached_file(original.db)
        with new_database(made, count_events(original.db)) as db:
            if scrub is None:
                conclude(db, copy_evidence(db, source), path)
                return []
            derive_again(original)
            scrubber = Scrubber(original, scrub)
            scrubber.register(db)
            conclude(db, copy_evidence(db, source, scrubber.expression), path)
            return [
                name for name, query in _CONCLUSIONS.items() if _rows(db, query) != _rows(original.db, query)
            ]


def _rows(db: Database, query: str) -> list[Any]:
    return db.execute(f"{query} ORDER BY ALL").fetchall()
