"""What files held: each version of a path, and the changes between versions."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from agentscope.model.run import EventRef

Role = Literal["workspace", "script", "startup", "instructions"]
"""Why a path's versions are kept: it is in the workspace, the run wrote and ran it, it runs at login, or it
instructs agents and the run read it."""

FileType = Literal["file", "symlink", "absent"]

State = Literal[
    "exact", "redacted", "secret", "too_large", "ignored", "missed", "scrubbed", "partial", "unknown"
]
"""How much of a version was kept. Only `exact`, `redacted` and `partial` ones have bytes.

The last two are inferred from a transcript.
"""

GitStatus = Literal["clean", "modified", "untracked", "ignored"]
ChangeKind = Literal["added", "modified", "deleted", "renamed", "mode"]

STATE_WORDING: dict[State, str] = {
    "redacted": "a secret in it was redacted",
    "secret": "it holds credentials, which are never kept",
    "too_large": "it is too large to keep",
    "ignored": "ignored files are not kept",
    "missed": "the recorder missed its contents",
    "scrubbed": "its contents were left out of this copy",
    "partial": "the transcript shows only parts of it",
    "unknown": "the transcript does not show its contents",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """The state of one path at one time."""

    version_id: int
    path: str
    raw_path: bytes | None = None
    """The path's bytes, where they are not UTF-8."""
    container_id: str | None = None
    ts: datetime
    """When the last change that it includes was made."""
    process_id: int | None
    """Who made that change. None for the file as the run found it."""
    role: Role
    type: FileType
    mode: int | None = None
    size: int | None = None
    mtime_ns: int | None = None
    state: State
    hash: str | None = None
    """The SHA-256 of the kept bytes. A symbolic link's bytes are its target."""
    fingerprint: str | None = None
    """A hash of the true bytes under a key that is not kept, so it compares only within one run."""
    git_status: GitStatus | None = None
    """Only for the file as the run found it, in a repository."""
    committed_hash: str | None = None
    """For one that was `modified`, the key of HEAD's bytes, redacted like any others."""

    @property
    def exists(self) -> bool:
        return self.type != "absent"

    @property
    def is_exact(self) -> bool:
        return self.state == "exact" or not self.exists

    @property
    def identity(self) -> str | None:
        """Equal for versions that have the same true bytes. None where those are unknown."""
        return self.fingerprint or (self.hash if self.state == "exact" else None)

    def is_comparable_with(self, later: "Version") -> bool:
        """Parts of a file can be compared with the same parts, but not with the whole."""
        return (self.state == "partial") == (later.state == "partial") or not (self.exists and later.exists)

    def has_same_bytes(self, other: "Version") -> bool:
        """Whether the two are known to be alike, but for their permissions."""
        if self.type != other.type:
            return False
        if self.is_exact and other.is_exact:
            return self.hash == other.hash
        return self.identity is not None and self.identity == other.identity


@dataclass(frozen=True, slots=True, kw_only=True)
class FileChange(EventRef):
    """The net effect on one path of one step, or of the whole run. Its event is the last that changed it."""

    kind: ChangeKind
    before: Version
    after: Version
    lines_added: int | None = None
    """None, like `lines_removed`, if the file is binary or a version was not kept."""
    lines_removed: int | None = None

    @property
    def path(self) -> str:
        return self.after.path

    @property
    def old_path(self) -> str | None:
        return self.before.path if self.kind == "renamed" else None

    @property
    def exact(self) -> bool:
        return self.before.is_exact and self.after.is_exact

    @property
    def state(self) -> State:
        """`exact`, or the reason why a version is not, naming one that has no bytes first."""
        states = [version.state for version in (self.after, self.before) if not version.is_exact]
        return min(states, key=lambda state: state in ("redacted", "partial"), default="exact")

    @property
    def is_project_file(self) -> bool:
        """Whether it belongs in the run's diff: in the workspace, and not ignored."""
        return self.after.role == "workspace" and self.state != "ignored"


class DiffStat(NamedTuple):
    files: int
    added: int
    removed: int

    @classmethod
    def of(cls, changes: Iterable[FileChange]) -> "DiffStat":
        counted = [change for change in changes if change.is_project_file]
        added = sum(change.lines_added or 0 for change in counted)
        return cls(len(counted), added, sum(change.lines_removed or 0 for change in counted))
