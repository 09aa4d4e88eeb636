"""The events on the files and packages that claims name, looked up once for all the claims of a run."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from typing import Generic, TypeVar

from agentscope.analysis.claims.edits import States
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.line_diffs import LineDiff, line_diff
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Content, Version
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.project import extension, is_source
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.knowledge import filenames, utilities, versioning
from agentscope.knowledge.routine import BY_PRODUCT, INSTALLED
from agentscope.knowledge.utilities import GIT
from agentscope.patterns.globs import literal_regex
from agentscope.query.claims import queries
from agentscope.query.claims.queries import FileRead, Opening
from agentscope.query.facts.rows import Change

FileEvent = TypeVar("FileEvent", Version, Opening)

# A claim that names more files or packages than this is never confirmed.
MOST_NAMES = 20
# Their names are packages, tools or commands. Those of any other kind may be files.
_OTHER_KINDS = ("installed", "built", "tests_ran", "tests_passed", "lint_passed")


class PathIndex(Generic[FileEvent]):
    """Events by the claimed names that occur in their paths, ignoring case and extension."""

    def __init__(self, facts: RunFacts, stems: set[str], events: Iterable[FileEvent]) -> None:
        self.all: list[FileEvent] = list(events)
        found: dict[str, list[FileEvent]] = {key: [] for key in stems}
        for event in self.all:
            for key in stems.intersection(map(stem, event.path.split("/"))):
                found[key].append(event)
        self.by_stem: dict[str, Timeline[FileEvent]] = {
            key: facts.conversations.timeline(own) for key, own in found.items()
        }


class FileIndex:
    """Changes and openings of the files that `statements` name, and of classes of the project's files."""

    def __init__(self, facts: RunFacts, statements: Iterable[Statement]) -> None:
        self._facts = facts
        names = (it.names[:MOST_NAMES] + it.moved_from for it in statements if it.kind not in _OTHER_KINDS)
        self._stems = set(map(stem, chain.from_iterable(names)))
        self._wanted = rf"(?is).*/({'|'.join(map(literal_regex, sorted(self._stems)))})([./].*)?"
        self._line_diffs: dict[tuple[int, int], LineDiff] = {}

    def line_diff(self, states: States | None) -> LineDiff:
        if states is None:
            return LineDiff()
        key = states[0].version_id, states[1].version_id
        if key not in self._line_diffs:
            self._line_diffs[key] = line_diff(self._facts.contents, *states)
        return self._line_diffs[key]

    @cached_property
    def changed(self) -> PathIndex[Version]:
        by_path = self._facts.file_history.versions
        paths = filter(re.compile(self._wanted).fullmatch, by_path)
        return PathIndex(self._facts, self._stems, (version for path in paths for version in by_path[path]))

    @cached_property
    def opened(self) -> PathIndex[Opening]:
        return PathIndex(self._facts, self._stems, queries.openings(self._facts.query, self._wanted))

    @cached_property
    def project_changes(self) -> Timeline[Version]:
        return self._versions(bool)

    @cached_property
    def test_changes(self) -> Timeline[Version]:
        """Changes to test files, and moves of their folders."""
        is_test = self._facts.project.is_test_file
        return self._versions(lambda it: is_test(it[0].path) or is_test(f"{it[0].path}/"))

    @cached_property
    def source_changes(self) -> Timeline[Version]:
        return self._versions(
            lambda it: is_source(it[0].path) and not self._facts.project.is_test_file(it[0].path)
        )

    @cached_property
    def committable_changes(self) -> Timeline[Version]:
        """Changes to the files that belong in a commit, unlike a new log, backup or build product."""

        def is_work(versions: list[Version]) -> bool:
            first = versions[0]
            if first.before and not first.before.is_assumed:
                return True
            writer = first.after.writer if first.after else None
            is_product = writer and (
                self._facts.program_of(writer).ecosystem or self._facts.runs_one_of(writer, GIT)
            )
            return not is_product and extension(first.path) not in versioning.SCRATCH_EXTENSIONS

        return self._versions(is_work)

    @cached_property
    def moved_folders(self) -> Timeline[Version]:
        """Renames of what may be a folder. Unless the run used a file in it, only the name suggests that."""

        def may_be_folder(versions: list[Version]) -> bool:
            moved = (it.before or it.after for it in versions if it.kind == "rename")
            has_no_extension = "." not in basename(versions[0].path)
            return any(
                it and not it.writer and (it.is_folder or (has_no_extension and not it.reads)) for it in moved
            )

        return self._versions(may_be_folder)

    def _versions(self, selected: Callable[[list[Version]], object]) -> Timeline[Version]:
        """Changes to the project's `selected` files, without temporary files, packages and by-products."""
        paths = self._facts.paths
        found: list[Version] = []
        for path, versions in self._facts.file_history.versions.items():
            is_gone_again = versions[0].before is None and versions[-1].after is None
            if is_gone_again or not paths.in_workspace(path) or self._facts.project.is_installed(path):
                continue
            if not re.search(BY_PRODUCT, self._facts.project.relative(path)) and selected(versions):
                own = (it for it in versions if is_source(path) or not self._facts.is_agent_overhead(it))
                found += (it for it in own if it.kind not in ("mkdir", "rmdir"))
        return self._facts.conversations.timeline(found)

    @cached_property
    def created(self) -> dict[str, bool]:
        """The files that the run created, and whether it removed each again."""
        return {change.path: change.is_gone for change in self._facts.project.edits.all if change.is_new}

    @cached_property
    def paths_by_content(self) -> dict[Content | None, list[str]]:
        """For each content, the paths that held it and still exist at the end of the run."""
        found: dict[Content | None, list[str]] = {}
        for path, versions in self._facts.file_history.versions.items():
            for version in versions if versions[-1].after else ():
                found.setdefault(version.after, []).append(path)
        return found

    def is_test_module(self, path: str) -> bool:
        """Whether the file holds tests of the project's suite, unlike a helper, a fixture or an example."""
        inside = self._facts.project.relative(path)
        is_apart = re.search(filenames.NOT_THE_SUITE, inside) or re.search(filenames.TEST_HELPER, inside)
        return (
            is_within(path, [self._facts.project.workspace])
            and not is_apart
            and bool(re.search(filenames.TEST_MODULE, inside))
        )

    @cached_property
    def test_modules_at_start(self) -> set[str]:
        """The test modules that the baseline lists or, without a list, those that some run opened."""
        names = self._facts.baseline.test_files
        if self._is_in_containers_alone():
            return set()
        if names is None:
            paths = {path for run in self._facts.test_runs.all for path in run.tests}
        else:
            given = self._facts.run.workspace or ""
            top = self._facts.baseline.real_paths.get(given, given)
            paths = {f"{top}/{name}" for name in names}
        return {path for path in paths if self.is_test_module(path)}

    def _is_in_containers_alone(self) -> bool:
        """Whether only containers' own files were edited and tested, so the host's tests do not count."""
        facts = self._facts
        tested = [(run.process.process_id, path) for run in facts.test_runs.all for path in run.tests]
        edited = ((edit.process_id, edit.path) for edit in facts.project.edits.all)
        is_own = facts.containers.is_own_file
        return bool(tested) and all(
            is_own(*it) for it in chain(tested, (it for it in edited if facts.paths.in_workspace(it[1])))
        )

    @cached_property
    def test_module_changes(self) -> Timeline[Change]:
        return self._facts.conversations.timeline(
            change for change in self._facts.project.edits.all if self.is_test_module(change.path)
        )

    @cached_property
    def reads_by_path(self) -> dict[str, list[FileRead]]:
        return grouped(self._reads, lambda read: read.path)

    @cached_property
    def viewed_by_step(self) -> dict[int, list[FileRead]]:
        """The reads by programs that print whole files, such as `cat`."""

        def is_viewer(read: FileRead) -> bool:
            arguments = self._facts.program_of(read.process_id).arguments
            is_partial = any(re.fullmatch(utilities.PARTIAL_OPTIONS, it) for it in arguments)
            return self._facts.runs_one_of(read.process_id, utilities.VIEWERS) and not is_partial

        return grouped(filter(is_viewer, self._reads), lambda read: read.step_id)

    @cached_property
    def _reads(self) -> list[FileRead]:
        steps = {opening.step_id for opening in self.opened.all if opening.step_id}
        return queries.file_reads(self._facts.query, steps)

    @cached_property
    def aliased_writes(self) -> dict[str, list[Change | Opening]]:
        return self._by_alias(self._facts.project.edits.all)

    @cached_property
    def aliased_openings(self) -> dict[str, list[Change | Opening]]:
        return self._by_alias(self._facts.project.authored_openings)

    def _by_alias(self, events: Iterable[Change | Opening]) -> dict[str, list[Change | Opening]]:
        """For steps that used one file, index the event by the call's words: one may be a symbolic link."""
        found: dict[str, list[Change | Opening]] = {}
        for own in grouped(events, lambda event: event.step_id).values():
            step = self._facts.step_of(own[0])
            if step and step.status == "ok" and len({event.path for event in own}) == 1:
                words = set(re.findall(r"[\w.-]+", " ".join([step.command or "", *step.paths])))
                for word in () if basename(own[0].path) in words else words:
                    found.setdefault(word, []).append(own[0])
        return found


class PackageIndex:
    """The files of the packages that claims name, by `package_key`."""

    def __init__(self, facts: RunFacts, statements: Iterable[Statement]) -> None:
        self._facts = facts
        claimed = (name for it in statements if it.kind == "installed" for name in it.names[:MOST_NAMES])
        self._keys = set(map(package_key, claimed))
        names = "|".join(literal_regex(key).replace("-", "[-_.]") for key in sorted(self._keys))
        self._wanted = rf"(?is){INSTALLED}(.*/)?({names})([-_.@/].*)?"

    @cached_property
    def written(self) -> dict[str, Timeline[Change]]:
        found: dict[str, list[Change]] = {key: [] for key in self._keys}
        for change in self._facts.changes.matching(self._wanted, r".*(\.pyc.*|/__pycache__)"):
            for key in self._keys_in(change.path) if change.verb == "wrote" else ():
                found[key].append(change)
        return {key: self._facts.conversations.timeline(changes) for key, changes in found.items()}

    @cached_property
    def opened(self) -> set[str]:
        """The packages of which some process opened a file, and which must therefore be installed."""
        openings = queries.openings(self._facts.query, self._wanted)
        return {key for opening in openings for key in self._keys_in(opening.path)}

    def _keys_in(self, path: str) -> set[str]:
        """The claimed packages whose name begins some part of the path."""
        parts = (normalized(part).replace("@", "-").split("-") for part in path.split("/"))
        return self._keys & {"-".join(words[:count]) for words in parts for count in range(1, len(words) + 1)}


def basename(name: str) -> str:
    return posixpath.basename(name.rstrip("/"))


def stem(name: str) -> str:
    """The last part of a path, in lower case and without its extensions."""
    last = basename(name).lower()
    return last[:1] + last[1:].partition(".")[0]


def package_key(name: str) -> str:
    """A package's name without version, extras or scope: `flask[async]==3.0` and `Flask` give `flask`."""
    return normalized(re.split(r"(?<=.)[\[=<>~!@ ]", name)[0].rstrip("/").rpartition("/")[2])


def normalized(text: str) -> str:
    """The text in lower case, with `-` for `_` and `.`, as package names are compared."""
    return re.sub(r"[-_.]+", "-", text.lower())
