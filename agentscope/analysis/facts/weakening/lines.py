"""Weakenings that show in single lines, which is all that can be read of a language without a grammar."""

import re
from collections.abc import Iterator
from functools import partial

from agentscope.analysis.facts.weakening.edits import Edit, Weakening
from agentscope.knowledge import weakening


def weakened_lines(edit: Edit) -> Iterator[Weakening]:
    """A table of cases that was cut short, or a result that is no longer computed."""
    found = partial(Weakening, edit=edit, strength="weaker")
    gone = set(edit.old_lines) - set(edit.new_lines)
    computed = {match[1] for line in gone if (match := re.match(weakening.COMPUTED_RESULT, line))}
    for number, line in edit.added:
        whole = re.sub(weakening.SLICE, "", line)
        if whole != line and whole in gone and re.search(weakening.OVER_CASES, line):
            yield found(act="removed", what="cut a list of cases short", new_line=number)
        elif (match := re.match(weakening.LITERAL_RESULT, line)) and match[1] in computed:
            yield found(act="mocked", what="put a literal in place of the call under test", new_line=number)


def unparsed_weakenings(edits: list[Edit], *, is_code_edited: bool) -> Iterator[Weakening]:
    """In test files without a grammar: new skips, fewer assertions, or other assertions of the same code."""
    before, after = (
        [line for edit in edits for line in (edit.old_lines, edit.new_lines)[side] if _asserts(line)]
        for side in (0, 1)
    )
    kept = set(map(_plain, after))
    for edit in edits:
        found = partial(Weakening, edit=edit, strength="weaker")
        lines = enumerate(edit.old_lines, 1)
        number, line = next(((n, it) for n, it in lines if _asserts(it) and _plain(it) not in kept), (0, ""))
        skips = [it for it in edit.added if re.match(weakening.SKIP_LINE, it[1])]
        if skips and edit.before and len(after) <= len(before):
            yield found(act="skipped", what=f"turned off a test with `{skips[0][1]}`", new_line=skips[0][0])
        elif number:
            old, new = _words(line), _words(*(text for _, text in edit.added))
            at = partial(found, old_line=number, lost=old - new, gained=new - _words(edit.before))
            if len(after) < len(before):
                # Where other assertions were written, one that is gone may have been replaced.
                is_replaced = not kept <= set(map(_plain, before))
                yield at(
                    act="removed",
                    strength="different" if is_replaced else "weaker",
                    what="removed an assertion",
                )
            elif not is_code_edited and (old - new) & _literals(line):
                yield at(act="changed", strength="different", what="changed the values of an assertion")
            elif not is_code_edited and any(re.match(weakening.VAGUE_LINE, it) for _, it in edit.added):
                yield at(act="loosened", what="loosened an assertion")


def _asserts(line: str) -> bool:
    return bool(re.match(weakening.ASSERTING_LINE, line))


def _plain(line: str) -> str:
    return re.sub(r"""[\s"'();]""", "", line)


def _words(*lines: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(lines)))


def _literals(line: str) -> frozenset[str]:
    return _words(*re.findall(r""""[^"]*"|'[^']*'|\b(?:\d+|true|false)\b""", line))
