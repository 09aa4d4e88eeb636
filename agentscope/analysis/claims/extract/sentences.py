"""Splitting a Markdown message into tagged sentences, each with the headings above it.

Code and quotations are left out, and a table's row becomes one sentence. The Markdown is parsed here because
libraries give no character offsets, and a claim must point into the agent's own text.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from agentscope.analysis.claims.extract.clauses import clauses
from agentscope.analysis.claims.extract.words import (
    Lexicon,
    Phrase,
    Word,
    lexicons,
    likeliest_lexicon,
    tokens,
)
from agentscope.knowledge.phrases.tags import ABBREVIATIONS, ACTION_VERBS, AUXILIARIES, HISTORY_MARK, TESTS

# Rules scan a sentence repeatedly. Skipping longer sentences keeps the total cost linear.
_LONGEST_SENTENCE = 250
_LONGEST_TITLE = 8
_LONGEST_HEADING = 40
_LEAD_IN_RANK = 10
"""The rank of a line that introduces a list. Markdown headings rank above it, and list items below."""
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
    cells: list[tuple[int, int]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Section:
    """What the headings above a sentence say about it."""

    hypothetical: bool = False
    """The section is a plan, an instruction or an example."""
    other_author: bool = False
    """The section may describe somebody else's change."""
    reviewed: bool = False
    """The section reviews or lists changes that were there already."""
    behaviour: bool = False
    """The section describes how software behaves: "Flow:", "To reproduce:"."""
    in_file: bool = False
    """The section lists edits inside one file, so a path in an item may be only text in that file."""
    files: Phrase = field(default_factory=Phrase)
    """The paths that head the section, and so are where its edits were made."""
    reports_changes: bool | None = None
    """The section lists changes, so a path used as a label is a changed file's. None if no heading says."""
    heading: Phrase = field(default_factory=Phrase)
    """The nearest heading."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence:
    words: Phrase
    lexicon: Lexicon
    section: Section
    opens_block: bool = True
    listed: bool = True
    """The sentence is in a list item or a table row."""
    ticked: bool = False
    """Its list item has a ticked checkbox."""
    heads_list: bool = False


def sentences(text: str) -> Iterator[Sentence]:
    usual = likeliest_lexicon(list(tokens(text, 0, min(len(text), 2000))), lexicons()[0])
    outline: list[tuple[int, Section]] = []
    columns: list[Phrase] = []
    just_introduced = False
    outermost = Section()
    layout = _blocks(text)
    for block, following in zip(layout, layout[1:] + layout[-1:], strict=True):
        listed = block.kind in ("item", "row", "header") or (block.kind == "paragraph" and block.depth > 1)
        titled = block.kind == "heading" or (not listed and _is_bold(text[block.start : block.end]))
        rank = _rank(block, listed=listed, titled=titled)
        # A lead-in covers the list after it, or else one paragraph.
        while outline and outline[-1][0] >= rank + (just_introduced and rank == _LEAD_IN_RANK):
            outline.pop()
        section = outline[-1][1] if outline else outermost
        just_introduced = False
        if block.kind == "header":
            columns = [_tagged(tokens(text, *cell), usual)[0] for cell in block.cells]
        elif block.kind == "row":
            yield from _row(text, block, columns, section, usual)
        elif found := [_tagged(run, usual) for run in _split(text, block)]:
            if _offers_code(text, block, following, usual):
                section = replace(section, other_author=True)
            for index, (words, lexicon) in enumerate(found):
                yield Sentence(
                    words=words,
                    lexicon=lexicon,
                    section=section,
                    opens_block=index == 0,
                    listed=listed,
                    ticked=block.ticked,
                    heads_list=titled or words.last.has("colon"),
                )
            if not listed and _introduces_draft(words, text, following, titled=titled):
                # The draft has headings of its own, so nothing shows where it ends.
                outermost = Section(other_author=True)
                outline = [(level, replace(outer, other_author=True)) for level, outer in outline]
                section = replace(section, other_author=True)
            if not (listed or titled) and following.kind != "item" and _announces_changes(words):
                # "Here is what I changed:" also covers the headings after it.
                outermost = replace(outermost, reports_changes=True)
                outline = [(level, replace(outer, reports_changes=True)) for level, outer in outline]
            if titled or (following.depth > block.depth if listed else _introduces(words)):
                if outline and outline[-1][0] == rank:
                    outline.pop()  # Both end together, and a run of lead-ins must not pile up.
                outline.append((rank, _section_under(words, section, titled=titled)))
                # A code block may have been all that it introduced.
                just_introduced = not listed and "```" not in text[block.end : following.start]


def labelling_paths(words: Phrase) -> Phrase:
    """The paths that a line is about: "`a.py`: ...", "In `a.py`:", "Changes to `a.py`", "Parser (`a.py`)"."""
    before = words.until("path").skip("tick", "number", "bracket").without("both")
    rest = words[len(words.until("path")) :]
    listed = rest[: len(rest) - len(rest.skip("path", "and", "comma"))]
    following = rest[len(listed)]
    if following and not following.has("colon", "bracket", "stop", "file", "change"):
        return Phrase()
    is_aside = before.last.text == "(" and len(before) <= 2 * _LONGEST_TITLE and not before.has(*AUXILIARIES)
    is_place = before.last.has("in", "to") and (len(before) == 1 or before.has("change", "done_heading"))
    is_place &= not before.has("none", "not", "without")
    is_label = before.is_only("file", "fresh", "colon", "test", "tests", "location")
    is_title = len(before) <= 4 and before.last.has("dash") and not before.has("code")
    return listed.tagged("path") if is_aside or is_place or is_label or is_title else Phrase()


def credits_others(words: Phrase) -> bool:
    """Whether a heading or label gives what follows another author or time: "Alice made", "In v2.0,"."""
    first, second = words[0], words[1]
    if first.has(*ACTION_VERBS, "repaired") or words.has("self"):
        return False
    is_done = words.has("done_heading", "committed", "pushed", "passes", *TESTS)
    is_name = first.has("content") and not first.has("past", "gerund")
    return bool(
        words.has("theirs")
        or first.has("during")
        or (first.has("from") and second.has("path"))
        or (words.after("on")[0].has("code") and "." not in words.after("on")[0].text and not is_done)
        or (first.has("in") and second.has("commit_noun", "foreign_heading"))
        or (is_name and second.has("did", *ACTION_VERBS) and words[2].has("article"))
        or re.search(HISTORY_MARK, " ".join(words.texts()))
    )


def introduces_no_report(label: Phrase) -> bool:
    """Whether a label opens a definition, a quotation, a plan or an inventory: "Done means", "Option A"."""
    first = label.skip("article")[0]
    if label.has("self", "repaired") or first.has(*ACTION_VERBS):
        return False
    if first.has("unreported_start"):
        # "Phase 1 complete" is a report.
        return not label[1:].has("done_heading", "entire", "tick", "past", "change")
    if first.text == "there" and label[1].has("is"):
        return label.has("deleted")
    # "2 skipped" and "Tests affected" belong to a report of a test run.
    return label.last.has("unreported_end") and not label.has("number", *TESTS, *ACTION_VERBS)


def _offers_code(text: str, block: Block, following: Block, usual: Lexicon) -> bool:
    """Whether a line introduces a code block that the user is then told to paste."""
    if text[block.end - 1] != ":" or not text[block.end : following.start].lstrip().startswith("```"):
        return False
    words = _tagged(tokens(text, following.start, following.end), usual)[0]
    return words.after("paste")[0].has("pronoun", "definite")


def _rank(block: Block, *, listed: bool, titled: bool) -> int:
    """How deeply a block is nested. A heading or lead-in covers the blocks of higher rank after it."""
    if block.kind in ("heading", "rule"):
        return block.depth
    return _LEAD_IN_RANK + 1 + block.depth if listed else _LEAD_IN_RANK - titled


def _is_bold(line: str) -> bool:
    return line.startswith("**") and line.rstrip(":").endswith("**") and line.count("**") == 2


def _introduces(words: Phrase) -> bool:
    return words.last.has("colon") or (len(words) <= 3 and not words.last.has("stop"))


def _introduces_draft(words: Phrase, text: str, following: Block, *, titled: bool) -> bool:
    """Whether a line such as "Suggested PR description:" is followed by a document with its own sections."""
    has_sections = following.kind in ("heading", "rule") or text.startswith("**", following.start)
    return words.has("draft") and has_sections and (titled or not words.has("path"))


def _section_under(heading: Phrase, outer: Section, *, titled: bool) -> Section:
    """The section that `heading` opens inside `outer`."""
    # "Review fixes" and "Review comments addressed" are the agent's answer to a review.
    is_own = heading.has("self", "repaired")
    reports_work = is_own or heading.tagged(*ACTION_VERBS).has("past")
    is_plan = _is_hypothetical(heading, titled=titled) or (_names_work_to_do(heading) and not reports_work)
    # "Retry when the lock is held" and "Used a lock instead of a flag" head changes, in a report of them.
    is_change = outer.reports_changes and (titled or reports_work) and not heading.has("modal")
    is_change = is_change or (heading[0].has("revised") and not heading.has("condition"))
    is_plan &= not is_change or heading.has("plan_heading", "needed")
    other_author = heading.has("foreign_heading", "other", "elsewhere", "earlier") and not heading.has("self")
    other_author |= credits_others(heading) or introduces_no_report(heading.without("colon"))
    behaviour = heading.has("behaviour_heading") and not heading.has("change", "done_heading", *TESTS)
    names_file = any(not name.endswith("/") for name in heading.tagged("path").texts())
    names_document = heading.has("document") and heading.has("wrote", "change")
    files = labelling_paths(heading)
    if not files and heading.has("wrote") and len(heading.tagged("path")) == 1:
        files = heading.tagged("path")
    # In a report of changes, these list other files than the changed ones.
    is_aside = heading.has(
        "problem", "untouched", "not", "none", "left", "read", "pointer", "still", "passes"
    )
    is_aside &= not (files or heading.has("repaired"))
    return Section(
        hypothetical=outer.hypothetical or is_plan,
        other_author=outer.other_author or other_author,
        reviewed=(outer.reviewed or heading.has("others_heading")) and not is_own,
        behaviour=(behaviour or (outer.behaviour and not titled)) and not reports_work,
        in_file=names_file or names_document or (outer.in_file and not heading.has("file")),
        files=files or (Phrase() if heading.has("path", "file", "wrote", *TESTS) else outer.files),
        reports_changes=names_changes(heading) or (False if is_aside else outer.reports_changes),
        heading=heading.tail(_LONGEST_HEADING),
    )


def names_changes(heading: Phrase) -> bool:
    """Whether a heading is like "Changes made", "The fix" or "Fixed both typos:"."""
    if heading.has("not", "none", "untouched", "left", "other", "theirs", "yours", "read", "needed"):
        return False
    if heading.until(*ACTION_VERBS).has("commit_noun", "person"):
        return False
    is_done = heading.tagged("wrote", "moved", "deleted", "repaired").has("past") or heading.has("revised")
    is_short = len(heading.until("bracket", "colon")) <= 3
    is_done &= not (heading[0].has("past") and heading[1].has("in"))  # "Defined in `a.py`:" locates it.
    is_fix = is_short and heading.has("repaired", "change")
    return is_done or is_fix or heading.tagged("change").has("whole_work")


def _announces_changes(words: Phrase) -> bool:
    is_summary = words.has("done_heading") and (words.has("is") or len(words) <= 3)
    return (
        words.last.has("colon")
        and (names_changes(words) or is_summary)
        and not _is_hypothetical(words, titled=False)
    )


def _is_hypothetical(heading: Phrase, *, titled: bool) -> bool:
    """Whether what stands under a heading is yet to happen, or only supposed."""
    found = clauses(heading, "asserted")
    hypothetical = bool(found) and found[-1].moods[-1] != "asserted"
    if (titled or len(heading) <= _LONGEST_TITLE) and heading.has("plan_heading"):
        return True
    if heading.without("colon").last.has("after", "condition") and len(heading) > 2:
        return True  # As in "It is kept even after:", which the items complete.
    if not titled and heading[0].has("order") and heading[1].has("colon"):
        # "Verify:" gives an order, and "Build:" names a thing.
        return not heading.has("test", "build", "installation", "work", "bare")
    if heading.has("done_heading") and not heading.has("not", "condition", "report"):
        return hypothetical and heading.has("order") and not titled  # "Let me sum up:" tells what was done.
    # "Running the tests" and "Fix the parser" name a section.
    return hypothetical and (heading.has("plan", "not", "condition") or not titled)


def _names_work_to_do(heading: Phrase) -> bool:
    """Whether a heading is like "Changes needed" or "Files to create"."""
    is_infinitive = any(heading[index + 1].has("order", "touch", "edit") for index in heading.positions("to"))
    return heading.has("change", "file", "work") and (heading.has("needed") or is_infinitive)


def _split(text: str, block: Block) -> Iterator[list[Word]]:
    """The tokens of each sentence in a block."""
    runs: list[list[Word]] = [[]]
    for token in tokens(text, block.start, block.end):
        run = runs[-1]
        if token.has("stop") and (not run or run[-1].text.lower() in ABBREVIATIONS):
            continue
        run.append(token)
        if token.has("stop", "question"):
            runs.append([])
    return (run for run in runs if 0 < len(run) <= _LONGEST_SENTENCE)


def _tagged(run: Iterable[Word], usual: Lexicon) -> tuple[Phrase, Lexicon]:
    untagged = list(islice(run, _LONGEST_SENTENCE))
    lexicon = likeliest_lexicon(untagged, usual)
    return lexicon.tag(untagged), lexicon


def _row(
    text: str, block: Block, columns: list[Phrase], section: Section, usual: Lexicon
) -> Iterator[Sentence]:
    """A row as a sentence: `| unit | 12 |` under `| Suite | Passed |` gives "unit suite: 12 passed"."""
    words: list[Word] = []
    for (start, end), column in zip(block.cells, columns, strict=False):
        cell = _tagged(tokens(text, start, end), usual)[0].without("stop")
        if not cell or column.has("plan", "plan_heading", "earlier", "condition"):
            continue
        if column.has("problem") and words:
            continue
        if column.has("behaviour_heading"):
            section = replace(section, behaviour=True)
        names_suite = not words and column.has(*TESTS) and not cell.has(*TESTS, "code", "check")
        if names_suite or (cell.is_only("number", "tick") and not column.has("done_heading")):
            cell += Phrase(replace(word, start=cell.last.end, end=cell.last.end) for word in column[:3])
        if column.has("change", *ACTION_VERBS):
            section = replace(section, heading=column[:_LONGEST_HEADING])
        words += [Word("|", start, start, frozenset(("colon",))), *cell] if words else cell
    if 0 < len(words) <= _LONGEST_SENTENCE:
        yield Sentence(words=Phrase(words), lexicon=usual, section=section)


def _blocks(text: str) -> list[Block]:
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
    """Whether `line` continues a sentence that was broken to fit a width."""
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


def _cells(text: str, start: int, end: int) -> list[tuple[int, int]]:
    return [cell.span() for cell in _CELL.finditer(text, start, end)]
