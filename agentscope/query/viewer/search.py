"""Search over steps, diffs, commands, paths and hosts: exact words first, then near misses."""

import posixpath
from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice
from typing import NamedTuple

from agentscope.model.contents import FileChange
from agentscope.query.contents.reading import Contents
from agentscope.query.viewer.scope import Location, all_of, contains
from agentscope.store.schema import Database, literal, read_sql

MOST_HITS = 200
_KINDS = ("step", "host", "command", "path", "result")
_CHUNK = 10_000
_COMPARED = 400
"""How much of each text is compared fuzzily, and how much is shown."""
_LEAST_SCORE = 76
_SHORTEST_FUZZY = 4


class Hit(NamedTuple):
    kind: str
    id: int
    text: str
    """An excerpt around the match; for a path, all of it."""
    on_line: Location | None = None
    """Its place in a diff or a result."""

    @property
    def location(self) -> Location:
        return self.on_line or {
            "host": Location(event_id=self.id),
            "command": Location(process_id=self.id),
            "path": Location(path=self.text),
        }.get(self.kind, Location(step_id=self.id))


def exact_hits(db: Database, words: str) -> list[Hit]:
    """Texts that have every word. Each kind has a limit of its own, so many paths hide no step.

    A command that ran many times is listed once.
    """
    wanted = words.lower().split()
    if not wanted:
        return []
    start = f"greatest(instr(lower(text), {literal(wanted[0])}) - 40, 1)"
    excerpt = f"if(kind = 'path', text, if({start} > 1, '…', '') || substr(text, {start}, {_COMPARED}))"
    # A step that is found by its command stands for its shell and for the programs that the command names.
    of_found_steps = (
        "SELECT process_id FROM derived_process_links JOIN derived_steps USING (step_id) "
        f"WHERE {all_of(*(contains(word, 'command') for word in wanted))}"
    )
    best = db.execute(
        f"SELECT kind, min_by((id, excerpt), (if(kind = 'path', length(excerpt), id), excerpt), {MOST_HITS}) "
        f"FROM (SELECT kind, min(id) AS id, {excerpt} AS excerpt FROM ({read_sql(__package__, 'search')}) t "
        f"WHERE {all_of(*(contains(word, 'text') for word in wanted))} "
        f"AND NOT (kind = 'command' AND t.id IN ({of_found_steps})) "
        "GROUP BY kind, excerpt, if(kind = 'command', 0, t.id)) GROUP BY kind"
    ).fetchall()
    best.sort(key=lambda found: _KINDS.index(found[0]))
    hits = dict.fromkeys(Hit(kind, *found) for kind, several in best for found in several)
    return [
        hit._replace(on_line=Location(step_id=hit.id, printed=" ".join(wanted)))
        if hit.kind == "result"
        else hit
        for hit in hits
    ]


def diff_hits(contents: Contents, words: str) -> list[Hit]:
    """The lines that steps added or removed, and that have every word."""
    wanted = words.lower().split()

    def has_words(text: str | None) -> bool:
        lowered = (text or "").lower()
        return all(word in lowered for word in wanted)

    def hits_in(change: FileChange) -> Iterator[Hit]:
        for line in (line for hunk in contents.hunks(change, 0) for line in hunk.lines):
            if has_words(line.text):
                number = line.new_number or -(line.old_number or 0)
                location = Location(
                    file=change.path, change=change.after.version_id, line=number, step_id=change.step_id
                )
                text = line.text.strip()
                start = max(text.lower().find(wanted[0]) - 40, 0)
                excerpt = f"{posixpath.basename(change.path)} {line.sign} {text[start : start + _COMPARED]}"
                yield Hit("diff", change.step_id or 0, excerpt, location)

    candidates = (
        change
        for change in contents.changes
        if wanted and any(has_words(contents.text(version)) for version in (change.before, change.after))
    )
    return list(islice((hit for change in candidates for hit in hits_in(change)), MOST_HITS))


def fuzzy_hits(db: Database, words: str) -> list[Hit]:
    """Texts that nearly match the words, best first. They are compared in chunks, to bound memory."""
    from rapidfuzz import fuzz, process

    wanted = " ".join(words.lower().split())
    if len(wanted) < _SHORTEST_FUZZY:
        return []
    # A text much shorter than the query would match by being a part of it.
    db.execute(
        f"SELECT kind, id, if(kind = 'path', text, left(text, {_COMPARED})) "
        f"FROM ({read_sql(__package__, 'search')}) "
        f"WHERE kind <> 'result' AND length(text) >= {len(wanted) - 1}"
    )
    best: list[tuple[int, int, int, Hit]] = []
    while chunk := db.fetchmany(_CHUNK):
        texts = [text.lower() for _, _, text in chunk]
        # Unlike `extract`, `cdist` lets other threads run meanwhile.
        (scores,) = process.cdist([wanted], texts, scorer=fuzz.partial_ratio, score_cutoff=_LEAST_SCORE)
        hits = ((int(scores[index]), Hit(*chunk[index])) for index in scores.nonzero()[0])
        ranked = ((-score, _KINDS.index(hit.kind), len(hit.text), hit) for score, hit in hits)
        best = nsmallest(MOST_HITS, {*best, *ranked})  # a path is listed once for each file that had it
    distinct: dict[object, Hit] = {}
    for *_, hit in best:
        distinct.setdefault(hit.text if hit.kind == "command" else hit, hit)
    return list(distinct.values())
