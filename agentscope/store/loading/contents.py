"""Loading the versions of files, their bytes, and what tools printed."""

from collections.abc import Callable

import msgspec

from agentscope import clock
from agentscope.journal.entries import ContentStored, OutputSeen, VersionSeen
from agentscope.store.schema import Database, insert_rows
from agentscope.text import decode

_BATCH_BYTES = 16 << 20

# JSON carries bytes as base64, so rows pass through tables whose columns are text.
_DRAFTS = """
CREATE TEMP TABLE content_drafts (hash VARCHAR, data VARCHAR);
CREATE TEMP TABLE version_drafts AS
SELECT * REPLACE (''::VARCHAR AS raw_path), 0::BIGINT AS ns, 0::BIGINT AS process FROM evidence_versions"""
_MOVE_CONTENTS = """
INSERT INTO evidence_contents
SELECT hash, text, CASE WHEN text IS NULL THEN bytes END
FROM (
    SELECT *, CASE WHEN NOT contains(try(decode(bytes)), chr(0)) THEN try(decode(bytes)) END AS text
    FROM (SELECT hash, from_base64(data) AS bytes FROM content_drafts)
);
DELETE FROM content_drafts"""
# A version whose bytes were in a damaged or lost part of the journal must not pass for a kept one.
_STORE_VERSIONS = """
INSERT INTO evidence_versions
SELECT v.* EXCLUDE (ns, process, position, is_lost) REPLACE (
    row_number() OVER (ORDER BY ns, position) AS version_id, from_base64(raw_path) AS raw_path,
    serials.process_id AS process_id, if(is_lost, 'missed', state) AS state, if(is_lost, NULL, hash) AS hash
)
FROM (
    SELECT *, rowid AS position, hash NOT IN (SELECT hash FROM evidence_contents) AND hash NOTNULL AS is_lost
    FROM version_drafts
) v LEFT JOIN serials USING (process)
ORDER BY 1"""


class ContentLoader:
    def __init__(self, db: Database) -> None:
        db.execute(_DRAFTS)
        self._db = db
        self._versions: list[VersionSeen] = []
        self._has_versions = False
        self._outputs: dict[int, OutputSeen] = {}
        self._hashes: set[str] = set()
        self._batch: list[ContentStored] = []
        self._batch_bytes = 0

    def take(self, entry: VersionSeen | ContentStored | OutputSeen) -> None:
        if isinstance(entry, VersionSeen):
            self._versions.append(entry)
        elif isinstance(entry, OutputSeen):
            self._outputs[entry.process] = entry
        elif entry.hash not in self._hashes:
            self._hashes.add(entry.hash)
            self._batch.append(entry)
            self._batch_bytes += len(entry.data)
            if self._batch_bytes > _BATCH_BYTES:
                self._flush()

    def store(self, process_id: Callable[[int | None], int | None]) -> None:
        """Fill the empty tables of versions and outputs. `process_id` gives the number for a serial."""

        def row(entry: VersionSeen | OutputSeen) -> dict[str, object]:
            own = {"ts": clock.from_ns(entry.ts), "process_id": process_id(entry.process)}
            return msgspec.structs.asdict(entry) | own

        def version_row(entry: VersionSeen) -> dict[str, object]:
            path = decode(entry.path)
            raw_path = None if path.encode() == entry.path else entry.path
            return row(entry) | {"ns": entry.ts, "path": path, "raw_path": raw_path, "type": entry.file_type}

        self._flush()
        insert_rows(self._db, "version_drafts", map(version_row, self._versions))
        self._has_versions |= bool(self._versions)
        self._versions = []
        if self._has_versions:
            self._db.execute(_STORE_VERSIONS)
        insert_rows(self._db, "evidence_outputs", map(row, self._outputs.values()))

    def _flush(self) -> None:
        if self._batch:
            insert_rows(self._db, "content_drafts", self._batch)
            self._db.execute(_MOVE_CONTENTS)
        self._batch, self._batch_bytes = [], 0
