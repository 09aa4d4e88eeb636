"""Path patterns, turned into regular expressions that both Python and DuckDB understand.

`*`, `?` and `[abc]` stay within one name and `**` crosses folders.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial

NOTHING = r"[^\s\S]"
MOST_ALTERNATIVES = 1000

_CONTENTS = "(?s:/.*)?"
_ESCAPES = str.maketrans({char: "\\" + char for char in r"\.^$*+?()[]{}|"})
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"\*\*/?|[*?]|\[[!^]?[^/\[\]]+\]|[^*?\[]+|\[")


def alternatives(pattern: str) -> list[str]:
    """Expand `a.{csv,pem}` to `a.csv` and `a.pem`. The pattern as written is returned too."""
    import bracex  # most runs have no policy

    tidy = re.sub(r"\{[^{}]*\}", lambda group: re.sub(r",\s+", ",", group[0]), pattern.strip())
    try:
        expanded = bracex.expand(tidy, keep_escapes=True, limit=MOST_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        expanded = []
    return [each for each in dict.fromkeys([*expanded, pattern]) if each]


def literal_regex(text: str) -> str:
    """Escape `text`. Unlike `re.escape`, this leaves white space alone, as DuckDB's RE2 requires."""
    return text.translate(_ESCAPES)


def any_of(regexes: Iterable[str]) -> str:
    return "(?s:" + "|".join(list(regexes) or [NOTHING]) + ")"


def exactly(paths: Iterable[str]) -> str:
    return any_of(map(literal_regex, sorted(paths)))


def under(folders: Iterable[str]) -> str:
    """Return a regular expression for these exact paths and everything in them."""
    return any_of(literal_regex(folder.rstrip("/")) for folder in folders) + _CONTENTS


def path_regex(
    patterns: Iterable[str], homes: Iterable[str], workspace: str | None = None, *, contents: bool = True
) -> str:
    """Return a regular expression that fully matches the paths that any of `patterns` matches.

    A bare name matches in any folder, and other relative patterns start at `workspace`. With `contents`, a
    pattern that names a folder covers all that is in it.
    """
    homes = list(homes)
    regexes = []
    for pattern in patterns:
        if pattern == "~" or pattern.startswith("~/"):
            regexes += [_beneath(home, pattern[2:]) for home in homes]
        elif pattern.startswith(("/", "**")):
            regexes.append(_translate(posixpath.normpath(pattern).rstrip("/")))
        elif "/" not in pattern.rstrip("/") and pattern.strip("./"):
            regexes.append(".*/" + _translate(pattern.rstrip("/")))
        elif workspace:
            regexes.append(_beneath(workspace, pattern))
    return any_of(regexes) + (_CONTENTS if contents else "")


@lru_cache(maxsize=4096)
def longest_literal(pattern: str) -> str:
    """Return a text that is in every path that `pattern` matches. It can be empty."""
    pieces = re.split(r"\[.*?\]|[*?/~]", pattern)
    return "" if ".." in pieces else max((piece for piece in pieces if piece != "."), key=len, default="")


class PathMatcher:
    """Matches like `path_regex`, but compiles a pattern only once a path comes close to it.

    Compiling a hundred patterns takes 30 ms, and most runs need none of them.
    """

    def __init__(
        self,
        patterns: Iterable[str],
        homes: Iterable[str],
        workspace: str | None = None,
        *,
        contents: bool = True,
    ) -> None:
        self._patterns: defaultdict[str, list[str]] = defaultdict(list)
        for pattern in patterns:
            self._patterns[longest_literal(pattern)].append(pattern)
        self._regex = partial(path_regex, homes=list(homes), workspace=workspace, contents=contents)
        self._compiled: dict[str, re.Pattern[str]] = {}

    def matches(self, path: str) -> bool:
        for literal in filter(path.__contains__, self._patterns):
            if literal not in self._compiled:
                self._compiled[literal] = re.compile(self._regex(self._patterns[literal]))
            if self._compiled[literal].fullmatch(path):
                return True
        return False


@lru_cache(maxsize=4096)
def _beneath(folder: str, pattern: str) -> str:
    """Translate a pattern relative to `folder`, in whose own name `*` and `?` are not wildcards."""
    names = [name for name in posixpath.normpath(pattern).split("/") if name != "."]
    while names[:1] == [".."]:
        folder, names = posixpath.dirname(folder), names[1:]
    return literal_regex(folder.rstrip("/")) + _translate("/".join(["", *names]))


@lru_cache(maxsize=4096)
def _translate(pattern: str) -> str:
    return "".join(map(_translate_token, _TOKEN.findall(pattern)))


def _translate_token(token: str) -> str:
    if token.startswith("[") and token.endswith("]"):
        return _character_class(token)
    return _WILDCARDS.get(token) or literal_regex(token)


def _character_class(token: str) -> str:
    """Translate `[abc]`. It also matches its own text, since `[slug]` is a common folder name."""
    negated = token[1] in "!^" and len(token) > len("[!]")
    ranges = "".join(
        f"{_class_member(low)}-{_class_member(high)}"
        if high > low
        else "".join(map(_class_member, low + high))
        for low, high in re.findall(r"(?s)(.)(?:-(.))?", token[1 + negated : -1])
    )
    return f"(?:[{'^/' if negated else ''}{ranges}]|{literal_regex(token)})"


def _class_member(char: str) -> str:
    return char if char.isalnum() or not char.isascii() else f"\\x{ord(char):02x}"
