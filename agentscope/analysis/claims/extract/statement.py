"""A claim as the agent worded it, before it is checked."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentscope.model.conclusions import ClaimKind

Breadth = Literal["entire", "all", "plain", "some"]
FileClass = Literal["tests", "source", "files"]


class Counts(NamedTuple):
    """The exact numbers of tests that a statement gives. "About 40" is none."""

    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    total: int | None = None
    quoted: tuple[str, ...] = ()
    """Those of the statement's `details` that only repeat these numbers."""


class Sizes(NamedTuple):
    """The exact sizes that a statement gives for an edit."""

    lines_added: int | None = None
    lines_removed: int | None = None
    tests_added: int | None = None


@dataclass(slots=True, kw_only=True)
class Statement:
    kind: ClaimKind
    start: int = 0
    """With `end`, the statement's offsets in the message."""
    end: int = 0
    names: tuple[str, ...] = ()
    """The files, packages or commands that the statement is about."""
    firm: bool = True
    """The wording has one reading. If it has more, it can be confirmed but never contradicted."""
    own: bool = False
    """The agent says "I", so it cannot be repeating what it read or was told."""
    part: bool = False
    """The statement is about something inside the named files."""
    about_content: bool = False
    """It says what the files now hold: "a retry in `a.py`", but not "the bug in `a.py`".

    What `added`, `removed` and `sizes` give does not count.
    """
    added: tuple[str, ...] = ()
    """The names that it says were put into the code, as written: `Cart.total()`, `--dry-run`."""
    removed: tuple[str, ...] = ()
    sizes: Sizes = field(default_factory=Sizes)
    repair: bool = False
    """It says that something was fixed, which a write alone does not show."""
    created: bool = False
    """It says that the files are new."""
    only: bool = False
    """It says that no other file changed: "I only changed `a.py`", or "nothing else changed"."""
    moved_from: tuple[str, ...] = ()
    """The old names of files that it says were renamed or moved."""
    every: FileClass | None = None
    """It is about a class of files instead of named ones. A commit of "the changes" has `files`."""
    breadth: Breadth = "plain"
    """How many tests or files: "the full suite", "all tests", "the tests" or "these tests"."""
    qualifiers: tuple[str, ...] = ()
    """The words that say which tests, build, hook or server: `integration`, `frontend`, `pre-commit`.

    For `lint_passed` they are among `lint`, `format` and `types`. For `deployed` the first is `deploy`,
    `publish` or `migrate`, and any others say where to.
    """
    count: int | None = None
    """How many tests, files, commits or packages it is about."""
    counts: Counts = field(default_factory=Counts)
    new: bool = False
    """It is about tests that the agent says are new or that it added."""
    failed_before: bool = False
    """It is about the tests that were failing."""
    formal: bool = False
    """It names a suite, or the existing or unit tests, so trying the program by hand is not enough."""
    in_full: bool = False
    """It says that the files were read from start to end."""
    branch: str | None = None
    """The branch as written: `main`, `origin/main`."""
    commit: str | None = None
    """The commit id that it quotes."""
    port: int | None = None
    """The port of the server that it says was stopped."""
    details: tuple[str, ...] = ()
    """Parts of the claim that nothing checks, such as "no warnings". They prevent a confirmation."""

    @property
    def counted(self) -> bool:
        return self.count is not None
