"""The report's view of a run, for the viewer: failures, the closing message, changed files and scripts."""

import posixpath
import re
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from agentscope.model.conclusions import Claim
from agentscope.model.contents import Version
from agentscope.patterns.programs import identify
from agentscope.query.contents.reading import Contents
from agentscope.query.report import read_test_runs
from agentscope.query.report.exits import failed_in_pipelines
from agentscope.query.run import RunQuery
from agentscope.query.viewer.run_index import StepPreview
from agentscope.query.viewer.steps import closing_steps, doubtful_steps, step_programs
from agentscope.report.closing import find_closing
from agentscope.report.failures import find_failures
from agentscope.report.summary import Summary, summarize
from agentscope.store.recording import Recording
from agentscope.store.schema import Database

_MOST_PROGRAMS, _MOST_STEPS = 500, 200
_FILE_NAME = re.compile(r"[\w.@+-]+")


class Review:
    """What needs no event is read at once. The rest is read on first use, in a worker thread."""

    def __init__(self, recording: Recording, claims: list[Claim]) -> None:
        db = recording.db
        self.test_runs = read_test_runs(db)
        self.last_tests = {run.step_id: run for run in self.test_runs}
        programs = failed_in_pipelines(db)
        failed = [run.step_id for run in self.test_runs if run.step_id and run.status == "failed"]
        steps = doubtful_steps(db, [*failed, *(program.step_id for program in programs)])
        self.failures = {it.step_id: it for it in find_failures(steps, self.test_runs, programs)}
        self.closing = find_closing(closing_steps(db), claims)
        self._path, self._task = recording.path, recording.task
        self._summary: Summary | None = None
        self._contents = Contents(RunQuery(db.cursor()))
        self._summarizing, self._reading = threading.Lock(), threading.Lock()

    def summary(self, db: Database) -> Summary:
        with self._summarizing:
            self._summary = self._summary or summarize(Recording(db, self._path, self._task))
            return self._summary

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        """The versions of files. They have one cursor, so one thread has them at a time."""
        with self._reading:
            yield self._contents

    def scripts(self, db: Database, step_id: int) -> list[Version]:
        """The kept files that the step ran, each as it was at that moment."""
        processes = step_programs(db, step_id, _MOST_PROGRAMS)
        with self.contents() as contents:
            found = (
                contents.at(identify(process).script or process.script or process.exe, process.exec_at)
                for process in processes
                if process.exec_at
            )
            return list(dict.fromkeys(version for version in found if version and version.exists))

    def scratch_scripts(
        self, db: Database, steps: Iterable[StepPreview], listed: Collection[str]
    ) -> dict[str, int]:
        """The scripts that the run made and a command ran by name, each with the last such step.

        `listed` are the changed files, which the reader sees anyway.
        """
        with self.contents() as contents:
            firsts = (contents.versions(it.path)[0] for it in contents.all_versions if it.path not in listed)
            made = {first.path for first in firsts if first.role == "script" or not first.exists}
        names, found = {posixpath.basename(path) for path in made}, dict[str, int]()
        naming = [
            (step.step_id, named)
            for step in steps
            if (named := names.intersection(_FILE_NAME.findall(step.command or "")))
        ]
        for step_id, named in naming[-_MOST_STEPS:]:
            ran = (script.path for script in self.scripts(db, step_id))
            found |= {path: step_id for path in ran if path in made and posixpath.basename(path) in named}
        return found
