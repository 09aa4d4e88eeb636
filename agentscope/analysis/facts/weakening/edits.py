"""A file's text before and after the agent's work, and a weakening of the tests that is found in it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from agentscope.knowledge.weakening import Act
from agentscope.model.contents import FileChange

Strength = Literal[
    "unmistakable",  # It has no honest purpose, whether or not a test had failed.
    "weaker",  # The tests check less.
    "different",  # The tests check something else, as they must when behaviour is meant to change.
]


@dataclass(frozen=True, eq=False)
class Edit:
    """The net change to one text file. A text is empty where there was no file."""

    change: FileChange
    name: str
    """The path below the workspace, with a leading slash."""
    old_name: str
    before: str
    after: str

    @cached_property
    def old_lines(self) -> list[str]:
        return stripped_lines(self.before)

    @cached_property
    def new_lines(self) -> list[str]:
        return stripped_lines(self.after)

    @cached_property
    def added(self) -> list[tuple[int, str]]:
        """The new lines with their numbers, stripped. A line that was only moved or indented is not new."""
        old = Counter(self.old_lines)
        found = []
        for number, line in enumerate(self.new_lines, 1):
            old[line] -= 1
            if line and old[line] < 0:
                found.append((number, line))
        return found


def stripped_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Weakening:
    edit: Edit
    act: Act
    strength: Strength
    what: str
    """A phrase that "in FILE" can follow: "loosened an assertion of test_add"."""
    test: str = ""
    """The test's name, if it concerns one."""
    old_line: int | None = None
    new_line: int | None = None
    lost: frozenset[str] = frozenset()
    """The tokens of what was checked before, without those that still are."""
    gained: frozenset[str] = frozenset()
    needs_effect: bool = False
    """The text alone does not show that fewer tests run."""
