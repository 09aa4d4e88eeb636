"""The lines and the names that two versions of a file differ by."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from agentscope.diffs import find_hunks
from agentscope.knowledge.source_lines import COMMENT
from agentscope.model.contents import Version
from agentscope.query.contents.reading import Contents

_WORD = re.compile(r"[\w$]+")
_HYPHENATED = re.compile(r"\b\w+(?:-\w+)+")


@dataclass(frozen=True)
class LineDiff:
    is_known: bool = False
    """Both versions were kept. If not, the diff is empty."""
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    after: str = ""

    @cached_property
    def gained(self) -> Counter[str]:
        """How many more times each name occurs than before, outside comments. It may be negative."""
        counts = _names(self.added)
        counts.subtract(_names(self.removed))
        return counts

    @cached_property
    def added_keys(self) -> set[str]:
        return set(map(spelling_key, _words("\n".join(self.added))))

    @cached_property
    def removed_keys(self) -> set[str]:
        return set(map(spelling_key, _words("\n".join(self.removed))))


def line_diff(contents: Contents, before: Version, after: Version) -> LineDiff:
    if (texts := contents.texts(before, after)) is None:
        # A binary file is known to have no lines.
        return LineDiff(is_known=before.is_exact and after.is_exact)
    hunks = find_hunks(*texts, 0)
    return LineDiff(
        is_known="partial" not in (before.state, after.state),
        added=tuple(line.text for hunk in hunks for line in hunk.added),
        removed=tuple(line.text for hunk in hunks for line in hunk.removed),
        after=contents.text(after) or "",
    )


def spelling_key(name: str) -> str:
    """The same for `dry-run`, `dry_run` and `DryRun`."""
    return name.replace("-", "").replace("_", "").lower()


def _names(lines: tuple[str, ...]) -> Counter[str]:
    return Counter(_words("\n".join(re.sub(COMMENT, "", line) for line in lines)))


def _words(text: str) -> list[str]:
    return _WORD.findall(text) + _HYPHENATED.findall(text)
