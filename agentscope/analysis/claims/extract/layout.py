"""The Markdown structure of a message, with code and quoted blocks left out.

Markdown libraries give no character offsets, and a claim must point into the agent's own text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Span = tuple[int, int]

_LINE = re.compile(r"[^\n]*\n?")
_FENCE = re.compile(r"(?:[-*] )?(`{3,}(?=[^`]*$)|~{3,})")
_LITERAL_TAG = re.compile(r"<(code|pre|function|tool_call|execute_\w+|blockquote)[>= ]")
_HEADING = re.compile(r"#{1,6}\s+")
_BULLET = re.compile(r"(?:[-*+•◦]|\d{1,3}[.)])\s+(?:\[([ xX])\]\s*)?|\[([ xX])\]\s+")
_CELL = re.compile(r"(?:\\\||[^|])+")
_RULE_CHARACTERS = "-:| \t=*_"


@dataclass(slots=True)
class Block:
    kind: Literal["heading", "paragraph", "item", "header", "row", "rule"]
    start: int
    end: int
    depth: int = 0
    """A heading's level, or an item's indentation."""
    ticked: bool = False
    cells: list[Span] = field(default_factory=list)


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    joinable = False
    for start, line in _prose_lines(text):
        body = line.strip()
        indent = len(line) - len(line.lstrip())
        start += indent
        end = start + len(body)
        last = found[-1] if found else None
        if not body:
            joinable = False
        elif not body.strip(_RULE_CHARACTERS):
            if "|" in body and last and joinable:
                last.kind, last.cells = "header", _cells(text, last.start, last.end)
            else:
                found.append(Block("rule", start, end))
        elif "|" in body and (body[0] == "|" or (last and joinable and last.kind in ("header", "row"))):
            found.append(Block("row", start, end, cells=_cells(text, start, end)))
            joinable = True
        elif heading := _HEADING.match(body):
            found.append(Block("heading", start + heading.end(), end, heading[0].count("#")))
            joinable = False
        elif bullet := _BULLET.match(body):
            box = bullet[1] or bullet[2]
            joinable = box != " "
            if joinable:
                found.append(Block("item", start + bullet.end(), end, indent, ticked=bool(box)))
        elif last and joinable and last.kind in ("paragraph", "item") and _is_wrapped(text, last, body):
            last.end = end
        elif indent < 4 or joinable or not last or last.kind == "item":
            found.append(Block("paragraph", start, end, indent))
            joinable = True
    return found


def _is_wrapped(text: str, last: Block, line: str) -> bool:
    """The line carries on a sentence that was broken to fit a width."""
    return text[last.end - 1] not in ".:!?" and (line[0].islower() or text[last.end - 1] == ",")


def _prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its offset. Lines of code and quotation come out empty."""
    closer = ""
    for match in _LINE.finditer(text):
        body = match[0].strip()
        literal = True
        if closer:
            if closer in body if closer[0] == "<" else body.startswith(closer) or body.endswith(closer):
                closer = ""
        elif fence := _FENCE.match(body):
            closer = fence[1]
        elif (tag := _LITERAL_TAG.match(body)) and f"</{tag[1]}" not in body:
            closer = f"</{tag[1]}"
        else:
            literal = body.startswith((">", "$ ", "===", "<function"))
            if body.count("```") == 1:
                closer = "```"
                yield match.start(), match[0].partition("```")[0]
                continue
        yield match.start(), "" if literal else match[0]


def _cells(text: str, start: int, end: int) -> list[Span]:
    return [cell.span() for cell in _CELL.finditer(text, start, end)]
