"""Loading refs and commits, and finding the event that made each."""

from collections.abc import Callable
from dataclasses import asdict

import msgspec

from agentscope import clock
from agentscope.journal.entries import CommitSeen, RefSeen, RevisionSeen
from agentscope.store.schema import Database, insert_rows, read_sql

_DRAFTS = """
CREATE OR REPLACE TEMP TABLE ref_drafts AS FROM evidence_refs;
CREATE OR REPLACE TEMP TABLE commit_drafts AS FROM evidence_commits"""


class GitLoader:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._refs: list[RefSeen] = []
        self._commits: dict[tuple[str, str], CommitSeen] = {}
        self._revisions: list[RevisionSeen] = []

    def take(self, entry: RefSeen | CommitSeen | RevisionSeen) -> None:
        if isinstance(entry, RefSeen):
            self._refs.append(entry)
        elif isinstance(entry, CommitSeen):
            self._commits.setdefault((entry.repository, entry.commit_id), entry)
        else:
            self._revisions.append(entry)

    def store(self, process_id: Callable[[int | None], int | None]) -> None:
        """The events must be stored first. `process_id` gives the number of the process with a serial."""
        if not self._refs:
            return
        db, fields, commits = self._db, msgspec.structs.asdict, self._commits.values()
        refs = (
            fields(ref) | {"position": position, "ts": ref.read_at and clock.from_ns(ref.read_at)}
            for position, ref in enumerate(self._refs, 1)
        )
        files = (
            asdict(file) | {"repository": commit.repository, "commit_id": commit.commit_id}
            for commit in commits
            for file in commit.files
        )
        lines = (
            {"commit_id": revision.commit_id, "path": path, "line_hashes": hashes}
            for revision in self._revisions
            for path, hashes in revision.lines.items()
        )
        revisions = (fields(it) | {"process_id": process_id(it.process)} for it in self._revisions)
        db.execute(_DRAFTS)
        insert_rows(db, "ref_drafts", refs)
        insert_rows(db, "commit_drafts", map(fields, commits))
        insert_rows(db, "evidence_commit_files", files)
        insert_rows(db, "evidence_revisions", revisions)
        insert_rows(db, "evidence_revision_lines", lines)
        is_moved = commits or any(ref.read_at for ref in self._refs)
        db.execute(read_sql(__package__, "git") if is_moved else "INSERT INTO evidence_refs FROM ref_drafts")
