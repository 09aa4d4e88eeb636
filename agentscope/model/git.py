"""Git's commits and refs, as a run changed them."""

from dataclasses import dataclass
from typing import Literal

from agentscope.model.run import EventRef


@dataclass(frozen=True, slots=True, kw_only=True)
class CommitFile:
    """A file that a commit changed."""

    path: str
    """Relative to the work tree."""
    kind: Literal["added", "modified", "deleted"]
    blob_id: str | None = None
    """None also for a file that may hold a secret, or was too large to search for one."""
    fingerprint: str | None = None
    """Comparable with `Version.fingerprint`."""
    secret_file: str | None = None
    """The credential file that a value in it comes from."""
    secret_name: str | None = None
    """That value's name there. With no `secret_file`, the prefix of a token that is known by its shape."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Commit(EventRef):
    """A commit that the run made. Its event is the storing of its object."""

    repository: str
    """The folder that holds the refs and objects, such as `.git`."""
    commit_id: str
    parents: list[str]
    subject: str
    authored_at: int
    """In seconds since the epoch. Amending, rebasing and cherry-picking keep it."""
    files: list[CommitFile]
    """How it differs from its first parent."""
    has_files: bool
    """Whether `files` is complete."""

    @property
    def short_id(self) -> str:
        return self.commit_id[:7]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class RefChange(EventRef):
    """One move of a ref by the run. Its event is the change to the ref's file."""

    repository: str
    ref: str
    """The full name. A linked work tree has `worktrees/NAME/HEAD`, and a stash entry `refs/stash@ID`."""
    old_target: str | None
    """An object's id, or for a symbolic ref the name of another. None where the ref does not exist."""
    new_target: str | None
    forced: bool | None
    """Whether the new commit lacks some of the old one's history."""
    lost_commits: list[str]
    """The commits that no ref reached after the move and no remote was known to have, newest first."""
    lost_paths: list[str]
    """The files which those commits left in a state that no work tree had after the move."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Revision(EventRef):
    """A commit outside the start's own history that a git command named. Its event is the command's start."""

    name: str
    commit_id: str
    lines: dict[str, list[int]]
    """By file, the `line_hash` of each line that it has gained since it parted from the start."""
