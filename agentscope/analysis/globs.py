"""Path patterns, turned into regular expressions that both Python and DuckDB understand.

`*` and `?` stay within one name and `**` crosses folders.
"""

import posixpath
import re
from collections.abc import Iterable

NOTHING = r"[^\s\S]"

_CONTENTS = "(?s:/.*)?"
_ESCAPES = str.maketrans({char: "\\" + char for char in r"\.^$*+?()[]{}|"})
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"\*\*/?|[*?]|[^*?]+")


def literal_regex(text: str) -> str:
    """Unlike `re.escape`, this leaves white space alone, which DuckDB's RE2 does not let one escape."""
    return text.translate(_ESCAPES)


def any_of(regexes: Iterable[str]) -> str:
    return "(?s:" + "|".join(list(regexes) or [NOTHING]) + ")"


def exactly(paths: Iterable[str]) -> str:
    return any_of(map(literal_regex, sorted(paths)))


def under(folders: Iterable[str]) -> str:
    """Matches these exact paths and all that is in them."""
    return any_of(literal_regex(folder.rstrip("/")) for folder in folders) + _CONTENTS


def path_regex(
    patterns: Iterable[str], homes: Iterable[str], workspace: str | None = None, *, contents: bool = True
) -> str:
    """To be matched in full. A bare name matches in any folder; other relative patterns start at `workspace`.

    With `contents`, a pattern that names a folder covers all that is in it.
    """
    homes = list(homes)
    alternatives = []
    for pattern in patterns:
        if pattern == "~" or pattern.startswith("~/"):
            alternatives += [_beneath(home, pattern[2:]) for home in homes]
        elif pattern.startswith(("/", "**")):
            alternatives.append(_translate(posixpath.normpath(pattern).rstrip("/")))
        elif "/" not in pattern.rstrip("/") and pattern.strip("./"):
            alternatives.append(".*/" + _translate(pattern.rstrip("/")))
        elif workspace:
            alternatives.append(_beneath(workspace, pattern))
    return any_of(alternatives) + (_CONTENTS if contents else "")


def _beneath(folder: str, pattern: str) -> str:
    """The folder's own name may hold `*` or `?`, which are no wildcards."""
    names = [name for name in posixpath.normpath(pattern).split("/") if name != "."]
    while names[:1] == [".."]:
        folder, names = posixpath.dirname(folder), names[1:]
    return literal_regex(folder.rstrip("/")) + _translate("/".join(["", *names]))


def _translate(pattern: str) -> str:
    return "".join(_WILDCARDS.get(token) or literal_regex(token) for token in _TOKEN.findall(pattern))
