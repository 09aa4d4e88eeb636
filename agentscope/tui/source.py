"""Source text in syntax colours. Only the lines that are shown, and a few before them, are ever lexed."""

import posixpath
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from agentscope.tui.styled_text import Highlight, Role

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_BLOCK = 64
_FURTHEST_BACK = 400
_LONGEST_LEXED = 1000
"""A lexer's cost can be quadratic in a line's length, so longer lines stay plain."""
# By the start of Pygments' name for a token. The first match counts.
_ROLES: dict[str, Role] = {
    "Comment": "faint", "Keyword.Type": "tool", "Keyword.Constant": "number", "Keyword": "keyword",
    "Operator.Word": "keyword", "Literal.String": "low", "Literal.Number": "number",
    "Name.Function": "accent", "Name.Class": "accent", "Name.Tag": "accent", "Name.Attribute": "tool",
    "Name.Builtin": "tool", "Name.Decorator": "tool", "Generic.Heading": "heading",
    "Generic.Subheading": "heading",
}  # fmt: skip


class Source:
    def __init__(self, path: str, text: str) -> None:
        self._name = posixpath.basename(path)
        # Not `splitlines`, which would also drop control characters that must be shown.
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self._colours: dict[int, list[Highlight]] = {}

    def colours(self, index: int) -> list[Highlight]:
        """The coloured stretches of a line, counted from 0."""
        if index not in self._colours and self._lexer and index < len(self.lines):
            self._lex(self._lexer, self._start_before(index), index + _BLOCK)
        return self._colours.get(index, [])

    @cached_property
    def _lexer(self) -> "Lexer | None":
        stem, suffix = posixpath.splitext(self._name)
        if not suffix and self.lines and self.lines[0].startswith("#!"):
            return _find_lexer(alias=self.lines[0].replace("/", " ").split()[-1])
        return _find_lexer(f"file{suffix}" if suffix else stem)

    def _start_before(self, index: int) -> int:
        """A line that is likely in no string or comment: the first, or an unindented one after a gap."""
        if index <= _FURTHEST_BACK:
            return 0
        earlier = range(index, index - _FURTHEST_BACK, -1)
        return next(
            (at for at in earlier if self.lines[at][:1].strip() and not self.lines[at - 1].strip()), index
        )

    def _lex(self, lexer: "Lexer", start: int, stop: int) -> None:
        # A string that is still open at the end would not be lexed as one, so it reads a little further.
        lines = [line * (len(line) <= _LONGEST_LEXED) for line in self.lines[start : stop + _BLOCK]]
        found: list[list[Highlight]] = [[]]
        column = 0
        for _, token, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
            name = str(token).removeprefix("Token.")
            role = next((role for kind, role in _ROLES.items() if name.startswith(kind)), None)
            # Markdown's lexer takes the prose between two fenced blocks of an unknown kind for a string.
            role = None if lexer.name == "Markdown" and name.startswith("Literal.String") else role
            for number, piece in enumerate(text.split("\n")):
                if number:
                    found.append([])
                    column = 0
                if role and piece:
                    found[-1].append(Highlight(column, column + len(piece), role))
                column += len(piece)
        self._colours.update(zip(range(start, stop), found, strict=False))


@lru_cache
def _find_lexer(name: str = "", alias: str = "") -> "Lexer | None":
    """Cached, since Pygments reads every installed package's entry points on each call."""
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(alias) if alias else get_lexer_for_filename(name)
    except ClassNotFound:
        return None
