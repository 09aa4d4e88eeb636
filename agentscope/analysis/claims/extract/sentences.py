"""A message as tagged sentences, each under its headings. A table's row reads as one sentence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from agentscope.analysis.claims.extract.clauses import clauses
from agentscope.analysis.claims.extract.layout import Block, blocks
from agentscope.analysis.claims.extract.phrase import Phrase, Word
from agentscope.analysis.claims.extract.words import Lexicon, lexicons, likeliest_lexicon, tokens
from agentscope.knowledge.phrases.tags import ABBREVIATIONS, ACTS, TESTS

# Rules look back and forth inside a sentence. Passing over longer ones keeps reading linear.
_LONGEST_SENTENCE = 250
_LONGEST_TITLE = 8
_LONGEST_LEAD = 40
_LEAD_IN = 10
"""The rank of a line that introduces a list. Markdown headings rank above it, and list items below."""


@dataclass(frozen=True, slots=True)
class Setting:
    """What the headings above a sentence say about it."""

    unreal: bool = False
    foreign: bool = False
    """It may describe somebody else's change."""
    reviewed: bool = False
    """It is a review or a listing of changes that were there already."""
    behaviour: bool = False
    """Its list tells how software behaves: "Flow:", "To reproduce:"."""
    in_file: bool = False
    """Its list tells of edits inside one file, so a path in an item may be only text in that file."""
    lead: Phrase = field(default_factory=Phrase)
    """The nearest heading."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence:
    words: Phrase
    lexicon: Lexicon
    setting: Setting
    opens_block: bool = True
    listed: bool = True
    ticked: bool = False
    heads_list: bool = False


def sentences(text: str) -> Iterator[Sentence]:
    usual = likeliest_lexicon(list(tokens(text, 0, min(len(text), 2000))), lexicons()[0])
    outline: list[tuple[int, Setting]] = []
    columns: list[Phrase] = []
    just_introduced = False
    outermost = Setting()
    layout = blocks(text)
    for block, following in zip(layout, layout[1:] + layout[-1:], strict=True):
        listed = block.kind in ("item", "row", "header") or (block.kind == "paragraph" and block.depth > 1)
        titled = block.kind == "heading" or (not listed and _is_bold(text[block.start : block.end]))
        rank = _rank(block, listed=listed, titled=titled)
        # A lead-in covers the list after it, or else one paragraph.
        while outline and outline[-1][0] >= rank + (just_introduced and rank == _LEAD_IN):
            outline.pop()
        setting = outline[-1][1] if outline else outermost
        just_introduced = False
        if block.kind == "header":
            columns = [_tagged(tokens(text, *cell), usual)[0] for cell in block.cells]
        elif block.kind == "row":
            yield from _row(text, block, columns, setting, usual)
        elif found := [_tagged(run, usual) for run in _split(text, block)]:
            for index, (words, lexicon) in enumerate(found):
                yield Sentence(
                    words=words,
                    lexicon=lexicon,
                    setting=setting,
                    opens_block=index == 0,
                    listed=listed,
                    ticked=block.ticked,
                    heads_list=titled or words.last.has("colon"),
                )
            if not listed and _introduces_draft(words, text, following, titled=titled):
                # The draft has headings of its own, so nothing shows where it ends.
                outermost = Setting(foreign=True)
                outline = [(level, replace(outer, foreign=True)) for level, outer in outline]
                setting = replace(setting, foreign=True)
            if titled or (following.depth > block.depth if listed else _introduces(words)):
                outline.append((rank, _under(words, setting, titled=titled)))
                just_introduced = not listed


def _rank(block: Block, *, listed: bool, titled: bool) -> int:
    if block.kind in ("heading", "rule"):
        return block.depth
    return _LEAD_IN + 1 + block.depth if listed else _LEAD_IN - titled


def _is_bold(line: str) -> bool:
    return line.startswith("**") and line.rstrip(":").endswith("**") and line.count("**") == 2


def _introduces(words: Phrase) -> bool:
    return words.last.has("colon") or (len(words) <= 3 and not words.last.has("stop"))


def _introduces_draft(words: Phrase, text: str, following: Block, *, titled: bool) -> bool:
    """Whether a line such as "Suggested PR description:" is followed by a document with its own sections."""
    has_sections = following.kind in ("heading", "rule") or text.startswith("**", following.start)
    return words.has("draft") and has_sections and (titled or not words.has("path"))


def _under(heading: Phrase, outer: Setting, *, titled: bool) -> Setting:
    # "Review fixes" and "Review comments addressed" are the writer's answer to a review.
    is_own = heading.has("self", "repaired")
    tells_of_work = is_own or heading.tagged(*ACTS).has("past")
    is_plan = _is_unreal(heading, titled=titled) or (_names_work_to_do(heading) and not tells_of_work)
    foreign = heading.has("foreign_heading", "other", "elsewhere", "earlier") and not heading.has("self")
    behaviour = heading.has("behaviour_heading") and not heading.has("change", "done_heading", *TESTS)
    names_file = any(not name.endswith("/") for name in heading.tagged("path").texts())
    names_document = heading.has("document") and heading.has("wrote", "change")
    return Setting(
        unreal=outer.unreal or is_plan,
        foreign=outer.foreign or foreign,
        reviewed=(outer.reviewed or heading.has("others_heading")) and not is_own,
        behaviour=(behaviour or (outer.behaviour and not titled)) and not tells_of_work,
        in_file=names_file or names_document or (outer.in_file and not heading.has("file")),
        lead=heading.tail(_LONGEST_LEAD),
    )


def _is_unreal(heading: Phrase, *, titled: bool) -> bool:
    found = clauses(heading, "asserted")
    unreal = bool(found) and found[-1].moods[-1] != "asserted"
    if (titled or len(heading) <= _LONGEST_TITLE) and heading.has("plan_heading"):
        return True
    if heading.without("colon").last.has("after", "condition") and len(heading) > 2:
        return True  # The items complete it: "It is kept even after:".
    if not titled and heading[0].has("order") and heading[1].has("colon"):
        # "Verify:" gives an order, and "Build:" names a thing.
        return not heading.has("test", "build", "installation", "work", "bare")
    if heading.has("done_heading") and not heading.has("not", "condition", "report"):
        return unreal and heading.has("order") and not titled  # "Let me sum up:" tells what was done.
    # "Running the tests" and "Fix the parser" name a section.
    return unreal and (heading.has("plan", "not", "condition") or not titled)


def _names_work_to_do(heading: Phrase) -> bool:
    """As in "Changes needed" and "Files to create"."""
    is_infinitive = any(heading[index + 1].has("order", "touch", "edit") for index in heading.positions("to"))
    return heading.has("change", "file", "work") and (heading.has("needed") or is_infinitive)


def _split(text: str, block: Block) -> Iterator[list[Word]]:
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
    text: str, block: Block, columns: list[Phrase], setting: Setting, usual: Lexicon
) -> Iterator[Sentence]:
    """`| unit | 12 | 0 |` under `| Suite | Passed | Failed |` reads "unit suite: 12 passed: 0 failed"."""
    words: list[Word] = []
    for (start, end), column in zip(block.cells, columns, strict=False):
        cell = _tagged(tokens(text, start, end), usual)[0].without("stop")
        if not cell or column.has("plan", "plan_heading", "earlier", "condition"):
            continue
        if column.has("problem") and words:
            continue
        if column.has("behaviour_heading"):
            setting = replace(setting, behaviour=True)
        names_suite = not words and column.has(*TESTS) and not cell.has(*TESTS, "code", "check")
        if names_suite or (cell.is_only("number", "tick") and not column.has("done_heading")):
            cell += Phrase(replace(word, start=cell.last.end, end=cell.last.end) for word in column[:3])
        if column.has("change", *ACTS):
            setting = replace(setting, lead=column[:_LONGEST_LEAD])
        words += [Word("|", start, start, frozenset(("colon",))), *cell] if words else cell
    if 0 < len(words) <= _LONGEST_SENTENCE:
        yield Sentence(words=Phrase(words), lexicon=usual, setting=setting)
