"""Finding what was done to the files that claims name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from agentscope.analysis.case import Case
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.project import Opening, openings
from agentscope.analysis.claims.prose.statement import Statement
from agentscope.analysis.claims.ruling import Ruling, in_step, unsure, worst
from agentscope.analysis.claims.standpoint import Standpoint, Timeline
from agentscope.analysis.conduct.acts import name_of
from agentscope.analysis.conduct.changes import Change, changes_to
from agentscope.analysis.conduct.places import Places
from agentscope.analysis.globs import literal_regex
from agentscope.knowledge.filenames import BY_PRODUCT

Touch = TypeVar("Touch", Change, Opening)

MOST_NAMES = 20
_FILE_KINDS = ("file_written", "file_deleted", "file_read", "no_change")


class Index(Generic[Touch]):
    """Acts by the claimed names that their paths hold, whatever the case and extension."""

    def __init__(self, case: Case, acts: Iterable[Touch]) -> None:
        wanted = case.fact(_stems)
        found: dict[str, list[Touch]] = defaultdict(list)
        for act in acts:
            for key in wanted.intersection(map(stem, act.path.split("/"))):
                found[key].append(act)
        self._timelines: dict[str, Timeline[Touch]] = {key: Timeline(case, found[key]) for key in wanted}

    def named(self, where: Standpoint, name: str) -> Iterator[Touch]:
        """On the named file, or in the named folder, before the message. The latest comes first."""
        earlier = where.earlier(self._timelines[stem(name)])
        return (act for act in earlier if _is_named(where.case, act.path, name))

    def nearly(self, where: Standpoint, name: str) -> Iterator[Touch]:
        """On a file of much the same name, or just after the message."""
        timeline = self._timelines[stem(name)]
        for acts in (where.soon_after(timeline), where.earlier(timeline)):
            yield from (
                it for it in acts if stem(it.path) == stem(name) and not re.search(BY_PRODUCT, it.path)
            )


def changed(case: Case) -> Index[Change]:
    """Ask for it through `case.fact`, as for `opened`."""
    return Index(case, changes_to(case, _wanted(case)))


def opened(case: Case) -> Index[Opening]:
    return Index(case, openings(case, _wanted(case)))


def for_each_name(statement: Statement, judge: Callable[[str], Ruling]) -> Ruling:
    if not statement.names:
        return unsure("It names no file.")
    return worst(
        unsure(f"{name} is a pattern, not a file.")
        if re.search(r"[*?{<$…]|\.\.\.|^\W*$", name)
        else judge(name)
        for name in statement.names[:MOST_NAMES]
    )


def did(case: Case, act: Change | Opening) -> str:
    """Such as "sed wrote a.py in step 3"."""
    verb = act.verb if isinstance(act, Change) else "made" if act.made else "opened"
    return f"{name_of(case, act.process_id)} {verb} {case.fact(Places).short(act.path)}{in_step(act.step_id)}"


def deed_sentence(case: Case, act: Change | Opening) -> str:
    """The same as a sentence. A program's name keeps its case."""
    return re.sub("^the agent", "The agent", did(case, act)) + "."


def last_part(name: str) -> str:
    return posixpath.basename(name.rstrip("/"))


def stem(name: str) -> str:
    last = last_part(name).lower()
    return last[:1] + last[1:].partition(".")[0]


def _stems(case: Case) -> set[str]:
    statements = (it for reading in case.fact(readings).values() for it in reading.statements)
    return {stem(name) for it in statements if it.kind in _FILE_KINDS for name in it.names[:MOST_NAMES]}


def _wanted(case: Case) -> str:
    return rf"(?is).*/({'|'.join(map(literal_regex, sorted(case.fact(_stems))))})([./].*)?"


def _is_named(case: Case, path: str, name: str) -> bool:
    tail = "/".join(part for part in name.lower().removeprefix("~").split("/") if part not in ("", ".", ".."))
    if re.search(BY_PRODUCT, path) and not re.search(BY_PRODUCT, tail):
        return False
    # A folder above the workspace may have the name by chance.
    searched = (path if "/" in tail else "/" + case.fact(Places).short(path)).lower()
    # People write README for README.md.
    bare = (
        posixpath.splitext(searched)[0] if "." not in last_part(name) and not name.endswith("/") else searched
    )
    return f"/{tail}/" in f"{searched}/" or bare.endswith(f"/{tail}") or path.lower().endswith(f"/{tail}")
