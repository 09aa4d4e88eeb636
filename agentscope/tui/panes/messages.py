"""An agent's message with a verdict beside each claim, and the rest marked as unchecked."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agentscope.model.conclusions import VERDICTS
from agentscope.query.viewer.scope import Location
from agentscope.report.closing import Part
from agentscope.tui.panes.cells import UNCHECKED_MARK, VERDICT_MARKS, VERDICT_ROLES
from agentscope.tui.styled_text import Line, StyledText, fit, highlighted
from agentscope.tui.widgets.document import Document

# Each group is markup that says nothing. Code comes first and has no group, so it stays as it is.
_MARKUP = re.compile(
    r"^ *```(?s:.*?)(?:^ *```|\Z)|`[^`\n]{1,400}`"
    r"|^(#{1,6} +|[-*] +)"
    r"|(?<![\w*/])(\*\*)(?=[^\s*/])[^*\n]{1,400}(\*\*)(?!\w)"
    r"|(\[)[^][\n]{1,200}(\]\(/[^()\s]{1,400}\))",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!^\d\.) +")


def mark_prefix(mark: StyledText | None) -> Line:
    return [*fit([mark] if mark else [], 2, right=True), StyledText(" ")]


def add_message(page: Document, parts: Sequence[Part], *, compact: bool = False) -> None:
    """Each claim gets a line of its own, which leads to its proof.

    `compact` leaves out blank lines, and Markdown's bullets, headings, bold and targets of links to files.
    """
    whole = "".join(part.text for part in parts)
    for line in _lines(_without_markup(parts, whole) if compact else parts):
        words = [
            piece
            for part in line
            for piece in highlighted(part.text, VERDICT_ROLES[part.verdict] if part.verdict else "dim", [])
        ]
        if words:
            words[-1] = StyledText(words[-1].text.rstrip(), words[-1].role)
        claims = sorted(
            (it for part in line for it in part.claims), key=lambda it: VERDICTS.index(it.verdict)
        )
        if claims:
            prefix, location = VERDICT_MARKS[claims[0].verdict], Location(claim_id=claims[0].claim_id)
            page.add(*words, prefix=mark_prefix(prefix), location=location, original=whole)
        elif any(part.text.strip() for part in line):
            page.add(*words, prefix=mark_prefix(UNCHECKED_MARK), original=whole)
        elif not compact:
            page.gap()


def _without_markup(parts: Sequence[Part], whole: str) -> Iterator[Part]:
    """It is looked for in the whole text, since a claim may begin or end inside it."""
    markup = {
        at
        for match in _MARKUP.finditer(whole)
        for group in range(1, _MARKUP.groups + 1)
        for at in range(*match.span(group))
    }
    start = 0
    for part in parts:
        yield Part("".join(it for at, it in enumerate(part.text, start) if at not in markup), part.claims)
        start += len(part.text)


def _lines(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """The message's lines, broken again so that a claim shares its line with no other claim or sentence."""
    line: list[Part] = []
    for part in parts:
        for number, text in enumerate(part.text.replace("\r\n", "\n").split("\n")):
            has_claim = any(it.claims for it in line)
            if number or (has_claim and part.claims):
                yield line
                line = []
            elif has_claim and (end := _SENTENCE_END.search(text)):
                yield [*line, Part(text[: end.start()])]
                line, text = [], text[end.end() :]
            if part.claims and line and (ends := list(_SENTENCE_END.finditer(line[-1].text))):
                yield [Part(line[-1].text[: ends[-1].start()])]
                line = [Part(line[-1].text[ends[-1].end() :])]
            line.append(Part(text, part.claims))
    yield line
