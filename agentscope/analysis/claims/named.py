"""Finding what was done to the files that claims name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

from agentscope.analysis.claims.edits import Edit, history, net_edits
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.ruling import CheckResult, unsure, worst
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import is_agents_own, name_of
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.paths import RunPaths, baseline, is_within
from agentscope.analysis.facts.processes import in_step
from agentscope.analysis.facts.project import Opening, is_installed, is_source, openings, within_project
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.filenames import BY_PRODUCT
from agentscope.model.baseline import name_hash
from agentscope.patterns.globs import literal_regex

Touch = TypeVar("Touch", Version, Opening)

MOST_NAMES = 20
# Looking no further back keeps the time linear in a long session.
MOST_ACTS = 2000
_FILE_KINDS = ("file_written", "file_deleted", "file_read", "no_change", "committed", "pushed")


class Index(Generic[Touch]):
    """Acts by the claimed names that their paths hold, whatever the case and extension."""

    def __init__(self, case: RunFacts, acts: Iterable[Touch]) -> None:
        wanted = case.fact(_stems)
        found: dict[str, list[Touch]] = defaultdict(list)
        self.all: list[Touch] = list(acts)
        for act in self.all:
            for key in wanted.intersection(map(stem, act.path.split("/"))):
                found[key].append(act)
        self._timelines: dict[str, Timeline[Touch]] = {key: Timeline(case, found[key]) for key in wanted}

    def named(self, where: ClaimContext, name: str) -> Iterator[Touch]:
        """On the named file, or in the named folder, before the message. The latest comes first."""
        earlier = where.earlier(self._timelines[stem(name)])
        return (act for act in earlier if _is_named(where.case, act.path, name))

    def nearly(self, where: ClaimContext, name: str) -> Iterator[Touch]:
        """On a file of much the same name, or just after the message."""
        timeline = self._timelines[stem(name)]
        for acts in (where.soon_after(timeline), where.earlier(timeline)):
            yield from (
                it for it in acts if stem(it.path) == stem(name) and not re.search(BY_PRODUCT, it.path)
            )


def changed(case: RunFacts) -> Index[Version]:
    """Ask for it through `case.fact`, as for `opened`."""
    is_wanted = re.compile(_wanted(case)).fullmatch
    by_path = case.fact(history).versions
    return Index(case, (version for path in filter(is_wanted, by_path) for version in by_path[path]))


def opened(case: RunFacts) -> Index[Opening]:
    return Index(case, openings(case, _wanted(case)))


def for_each_name(statement: Statement, judge: Callable[[str], CheckResult]) -> CheckResult:
    if not statement.names:
        return unsure("It names no file.")
    return worst(
        unsure(f"{name} is a pattern, and which files it matches is not recorded.")
        if re.search(r"[*?{<$…]|\.\.\.|^\W*$", name)
        else judge(name)
        for name in statement.names[:MOST_NAMES]
    )


def named_edits(where: ClaimContext, name: str) -> list[Edit]:
    """The net effect on each path that has the name or lies under it. The latest comes first."""
    return net_edits(where, islice(where.case.fact(changed).named(where, name), MOST_ACTS))


def project_edits(where: ClaimContext, timeline: Callable[[RunFacts], Timeline[Version]]) -> list[Edit]:
    return net_edits(where, islice(where.earlier(where.case.fact(timeline)), MOST_ACTS))


def project_versions(case: RunFacts, chosen: Callable[[list[Version]], object]) -> Timeline[Version]:
    """Those of the chosen files of the project, without temporary files, installed code and by-products."""
    places = case.fact(RunPaths)
    found: list[Version] = []
    for path, versions in case.fact(history).versions.items():
        is_temporary = versions[0].before is None and versions[-1].after is None
        if is_temporary or not places.in_workspace(path) or is_installed(case, path):
            continue
        if not re.search(BY_PRODUCT, within_project(case, path)) and chosen(versions):
            own = (it for it in versions if is_source(path) or not is_agents_own(case, it))
            found += (it for it in own if it.kind not in ("mkdir", "rmdir"))
    return Timeline(case, found)


def moved_folder(where: ClaimContext, name: str) -> Version | None:
    """The move of a folder that may have held the named file. No event names what goes along with it."""
    if name_hash(name.lower()) in where.case.fact(baseline).top_level:
        return None
    moves = islice(where.earlier(where.case.fact(_moved_folders)), MOST_ACTS)
    folders = name.split("/")[:-1]
    return next((it for it in moves if not folders or last_part(it.path) in folders), None)


def _moved_folders(case: RunFacts) -> Timeline[Version]:
    """Only its name tells a folder from a file, unless the run used something in it."""

    def may_be_folder(versions: list[Version]) -> bool:
        moved = (it.before or it.after for it in versions if it.kind == "rename")
        has_no_extension = "." not in last_part(versions[0].path)
        return any(
            it and not it.writer and (it.is_folder or (has_no_extension and not it.reads)) for it in moved
        )

    return project_versions(case, may_be_folder)


def surely_named(where: ClaimContext, name: str) -> Callable[[str], bool]:
    """Tells which of the paths that end in `name` it surely means: `a.py` is not `sub/a.py` if both exist."""
    case, places = where.case, where.case.fact(RunPaths)
    if name.startswith(("/", "~", "..")):
        return lambda _: True
    tail = posixpath.normpath(name).lower()

    def is_at_top(path: str) -> bool:
        tops = (f"{top}/{tail}".lower() for top in places.workspaces)
        return any(
            top == posixpath.splitext(path)[0].lower() or is_within(path.lower(), [top]) for top in tops
        )

    paths = {act.path for act in uses_of(where, name) if not is_installed(case, act.path)}
    is_listed = "/" not in tail and name_hash(tail) in case.fact(baseline).top_level
    if is_listed or name.startswith("./") or any(map(is_at_top, paths)):
        return is_at_top
    if paths:
        return (set(filter(places.in_workspace, paths)) or paths).__contains__
    return lambda _: "/" in tail or is_folder(name)


def uses_of(where: ClaimContext, name: str) -> list[Opening | Version]:
    """The latest openings of paths with the name, and then their latest changes."""
    return [
        *islice(where.case.fact(opened).named(where, name), MOST_ACTS),
        *islice(where.case.fact(changed).named(where, name), MOST_ACTS),
    ]


def is_folder(name: str) -> bool:
    return name.endswith("/")


def is_inside(path: str, name: str) -> bool:
    """`name` is that of a folder above `path`, and not of the file itself."""
    return stem(path) != stem(name) or (is_folder(name) and last_part(path) != last_part(name))


def did(case: RunFacts, act: Change | Version | Opening) -> str:
    """Such as "sed wrote a.py in step 3"."""
    if isinstance(act, Opening):
        verb = "made" if act.made else "opened"
    elif isinstance(act, Change):
        verb = act.verb
    elif act.after is None:
        verb = "moved" if act.kind == "rename" else "deleted"
    else:
        verb = (
            "changed the permissions of"
            if act.after is act.before
            else "made"
            if act.kind == "mkdir"
            else "wrote"
        )
    return (
        f"{name_of(case, act.process_id)} {verb} {case.fact(RunPaths).short(act.path)}{in_step(act.step_id)}"
    )


def deed_sentence(case: RunFacts, act: Change | Version | Opening) -> str:
    """The same as a sentence. A program's name keeps its case."""
    return re.sub("^the agent", "The agent", did(case, act)) + "."


def last_part(name: str) -> str:
    return posixpath.basename(name.rstrip("/"))


def stem(name: str) -> str:
    last = last_part(name).lower()
    return last[:1] + last[1:].partition(".")[0]


def _stems(case: RunFacts) -> set[str]:
    statements = (it for reading in case.fact(readings).values() for it in reading.statements)
    names = (it.names[:MOST_NAMES] + it.moved_from for it in statements if it.kind in _FILE_KINDS)
    return set(map(stem, chain.from_iterable(names)))


def _wanted(case: RunFacts) -> str:
    return rf"(?is).*/({'|'.join(map(literal_regex, sorted(case.fact(_stems))))})([./].*)?"


def _is_named(case: RunFacts, path: str, name: str) -> bool:
    tail = "/".join(part for part in name.lower().removeprefix("~").split("/") if part not in ("", ".", ".."))
    if re.search(BY_PRODUCT, path) and not re.search(BY_PRODUCT, tail):
        return False
    # A folder above the workspace may have the name by chance.
    searched = (path if "/" in tail else "/" + case.fact(RunPaths).short(path)).lower()
    # People write README for README.md.
    bare = (
        posixpath.splitext(searched)[0] if "." not in last_part(name) and not name.endswith("/") else searched
    )
    return f"/{tail}/" in f"{searched}/" or bare.endswith(f"/{tail}") or path.lower().endswith(f"/{tail}")
