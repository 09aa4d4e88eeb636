"""Line diffs as git computes them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentscope.text import decode

if TYPE_CHECKING:
    from agentscope.libgit2 import pygit2

_BYTES_THAT_GIT_SNIFFS = 8000


@dataclass(frozen=True, slots=True)
class Line:
    sign: str
    """`+`, `-` or a space."""
    old_number: int | None
    new_number: int | None
    text: str
    """With its line ending, if it has one."""


@dataclass(frozen=True, slots=True)
class Hunk:
    header: str
    lines: list[Line]

    @property
    def added(self) -> list[Line]:
        return [line for line in self.lines if line.sign == "+"]

    @property
    def removed(self) -> list[Line]:
        return [line for line in self.lines if line.sign == "-"]

    @property
    def text(self) -> str:
        """The hunk as a unified diff, for reading."""
        return "\n".join([self.header, *(line.sign + line.text.rstrip("\r\n") for line in self.lines)])


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_BYTES_THAT_GIT_SNIFFS]


def count_lines(old: bytes, new: bytes) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    if not old or not new:
        return _line_count(new), _line_count(old)
    _, added, removed = _patch(old, new, 0).line_stats
    return added, removed


def find_hunks(old: bytes, new: bytes, context: int = 3) -> list[Hunk]:
    def number(given: int) -> int | None:
        return given if given > 0 else None

    return [
        Hunk(
            f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@",
            [
                Line(line.origin, number(line.old_lineno), number(line.new_lineno), decode(line.raw_content))
                for line in hunk.lines
                if line.origin in "+- "
            ],
        )
        for hunk in _patch(old, new, context).hunks
    ]


def unified(old: bytes, new: bytes) -> bytes:
    """The hunks, byte for byte as `git apply` needs them, without a header."""
    _, start, hunks = _patch(old, new, 3).data.partition(b"\n@@ ")
    return start[1:] + hunks


def _line_count(data: bytes) -> int:
    return data.count(b"\n") + (bool(data) and not data.endswith(b"\n"))


def _patch(old: bytes, new: bytes, context: int) -> "pygit2.Patch":
    from agentscope.libgit2 import pygit2  # It takes 70 ms, and many commands compare nothing.

    flags = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.INDENT_HEURISTIC
    return pygit2.Patch.create_from(old, new, flag=flags, context_lines=context)
