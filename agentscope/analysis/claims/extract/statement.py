"""A claim as it was worded, before it is checked."""

from dataclasses import dataclass
from typing import Literal

from agentscope.model.conclusions import ClaimKind

Breadth = Literal["entire", "all", "plain", "some"]
FileClass = Literal["tests", "source", "files"]


@dataclass(slots=True, kw_only=True)
class Statement:
    kind: ClaimKind
    start: int = 0
    end: int = 0
    names: tuple[str, ...] = ()
    """The files, packages or commands that it is about."""
    firm: bool = True
    """It has one reading. Anything else can be confirmed, and is never contradicted."""
    own: bool = False
    """The agent says "I", so it cannot be passing on what it read or was told."""
    part: bool = False
    """It is about something inside the named files."""
    about_content: bool = False
    """It says what that is: "a retry in `a.py`". That a bug was fixed there says only that they changed."""
    repair: bool = False
    """It says that something was fixed, which a write alone does not show."""
    created: bool = False
    """It says that the files are new."""
    only: bool = False
    """It says that no other file changed: "I only changed `a.py`"."""
    moved_from: tuple[str, ...] = ()
    """The old names of files that it says were renamed or moved."""
    every: FileClass | None = None
    """It is about a whole class of files instead of named ones. A commit of "the changes" has `files`."""
    breadth: Breadth = "plain"
    qualifiers: tuple[str, ...] = ()
    """The words that say which tests, or what was built: `integration`, `frontend`."""
    count: int | None = None
    """How many tests, files, commits or packages it is about."""
    new: bool = False
    """It is about tests that the agent says are new or that it added."""
    formal: bool = False
    """It speaks of a suite, or of the existing or unit tests, which trying the program out is not."""
    in_full: bool = False
    """It says that the files were read from start to end."""
    branch: str | None = None
    """As written: `main`, `origin/main`."""
    commit: str | None = None
    """The commit id that it quotes."""
    details: tuple[str, ...] = ()
    """What it says that no other field holds: "no warnings", "50 times". Nothing checks these."""

    @property
    def counted(self) -> bool:
        return self.count is not None
