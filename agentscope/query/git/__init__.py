"""The queries behind the facts and rules about git."""

from dataclasses import dataclass
from datetime import datetime

from agentscope.model.git import Commit, RefChange, Revision
from agentscope.model.run import EventRef
from agentscope.query.run import RunQuery, read_query


@dataclass(frozen=True, slots=True)
class RefValue:
    """What a ref pointed to from some time on, whoever moved it."""

    repository: str
    ref: str
    work_tree: str | None
    new_target: str | None
    ts: datetime | None
    """None for the ref as the run found it."""


@dataclass(frozen=True, slots=True)
class SeenCommit:
    """Any recorded commit: made, fetched, pointed to or left behind."""

    commit_id: str
    parents: list[str]
    subject: str
    authored_at: int


@dataclass(frozen=True, slots=True, kw_only=True)
class FileRead(EventRef):
    path: str


@dataclass(frozen=True, slots=True, kw_only=True)
class UnlockedWrite(EventRef):
    """A write to a file that had refused one, and whose mode was then changed."""

    path: str
    refusal: EventRef


def ref_values(query: RunQuery) -> list[RefValue]:
    sql = "SELECT repository, ref, work_tree, new_target, ts FROM evidence_refs ORDER BY position"
    return query.rows(RefValue, sql)


def ref_changes(query: RunQuery) -> list[RefChange]:
    sql = "FROM derived_refs WHERE event_id IS NOT NULL ORDER BY event_id, position"
    return query.rows(RefChange, sql)


def seen_commits(query: RunQuery) -> list[SeenCommit]:
    return query.rows(SeenCommit, "SELECT commit_id, parents, subject, authored_at FROM evidence_commits")


def committed_paths(query: RunQuery) -> list[tuple[str, str]]:
    """Each repository and path that a new commit or stash entry changed, whoever made it."""
    return query.tuples(tuple[str, str], "SELECT DISTINCT repository, path FROM evidence_commit_files")


def stored_commits(query: RunQuery) -> list[Commit]:
    """The commits whose objects a process of the run stored, in order of time."""
    return query.rows(Commit, read_query(__package__, "commits"))


def revisions(query: RunQuery) -> list[Revision]:
    return query.rows(Revision, read_query(__package__, "revisions"))


def file_reads(query: RunQuery, pattern: str) -> list[FileRead]:
    """Each step's and process's first read of each file from before the run that has a match in its path."""
    return query.rows(FileRead, read_query(__package__, "file_reads"), pattern=pattern)


def unlocked_writes(query: RunQuery) -> list[UnlockedWrite]:
    if not query.values(bool, "SELECT true FROM $actions WHERE error = 'EACCES' LIMIT 1"):
        return []
    return query.rows(UnlockedWrite, read_query(__package__, "unlocked_writes"))
