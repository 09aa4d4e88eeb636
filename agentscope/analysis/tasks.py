"""Dividing a run into tasks, and telling each task's processes from the harness's own.

A task is one or more top-level conversations, with their sub-agents, that worked in one place: a container
or a folder. A session that is cleared or resumed stays in its place, and so stays one task.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from pathlib import PurePosixPath

from agentscope.analysis.facts.conversations import Conversations
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.knowledge.containers import NAMES_AN_ENGINE
from agentscope.model.run import Process, RecordedStep
from agentscope.model.tasks import ONLY_TASK, Task, Tasks
from agentscope.patterns.agents import known_agent
from agentscope.patterns.workspaces import workspace_of


@dataclass(eq=False, slots=True)
class _Work:
    """The steps of one conversation or of several, and where they were carried out."""

    steps: list[RecordedStep]
    name: str | None
    container_id: str | None = None
    folder: str | None = None
    writers: set[int] = field(default_factory=set)

    @property
    def place(self) -> str | None:
        return self.container_id or self.folder


def find_tasks(model: RunModel) -> Tasks:
    return _Finder(model).find()


class _Finder:
    def __init__(self, model: RunModel) -> None:
        self._model, self._tree = model, model.tree
        self._containers = {it.container_id: it for it in model.all_containers}
        self._by_step = grouped(model.tree, lambda process: process.step_id)

    def find(self) -> Tasks:
        conversations = Conversations(self._model)
        live = (it for it in self._model.steps.values() if it.kind != "mark")
        by_conversation = grouped(live, lambda step: conversations[step.step_id]).values()
        works = [self._work(it) for it in by_conversation if not all(step.history for step in it)]
        self._place_unlinked(works)
        works = _joined(works)
        tasks = _with_unique_names([self._task(number, work) for number, work in enumerate(works, 1)])
        if len(works) > 1 or (works and self._has_harness(works[0], tasks[0])):
            of_step = {step.step_id: number for number, work in enumerate(works, 1) for step in work.steps}
            found = Tasks([replace(task, in_harness=True) for task in tasks], of_step)
            self._share_out_processes(found, works)
            return found
        run = self._model.run
        task = tasks[0] if tasks else Task(task_id=ONLY_TASK, name="")
        if not task.container_id:
            task.workspace = run.workspace
            task.name = posixpath.basename(run.workspace or "") or "task-1"
        return Tasks([task])

    def _work(self, steps: list[RecordedStep]) -> _Work:
        work = _Work(steps, next((step.task_name for step in steps if step.task_name), None))
        work.writers = {step.writer_id for step in steps if step.writer_id and step.writer_id in self._tree}
        writer = self._tree[min(work.writers)] if work.writers else None
        commands = [it for it in steps if it.step_id in self._by_step]
        inside = [process for step in commands if (process := self._first_in_sandbox(step))]
        if writer and writer.container_id:
            work.container_id, work.folder = writer.container_id, writer.cwd
        elif len(inside) * 2 > len(commands):
            [(work.container_id, _)] = Counter(it.container_id for it in inside).most_common(1)
            work.folder = next(it.cwd for it in inside if it.container_id == work.container_id)
        elif writer and not work.name and (known_agent(writer) or sum(step.by_human for step in steps) > 1):
            # A user's session works all over its project, wherever its commands happen to start.
            work.folder = writer.cwd
        elif commands:
            work.folder = _common_folder([self._by_step[step.step_id][0].cwd for step in commands])
            edited = [path for step in steps if step.action == "write" for path in step.paths]
            if writer and any(
                is_within(it, [writer.cwd]) and not is_within(it, [work.folder or "/"]) for it in edited
            ):
                work.folder = writer.cwd
        elif writer and writer.parent_id and not self._containers:
            work.folder = writer.cwd if writer.cwd != self._model.run.cwd else None
        return work

    def _place_unlinked(self, works: list[_Work]) -> None:
        """Give a conversation whose calls found no process the spare container that was busiest meanwhile.

        Otherwise its work would count as the harness's, and its true claims as false.
        """
        taken = {None, *(work.container_id for work in works)}
        spare = [it for it in self._tree if it.container_id not in taken and not it.step_id]
        for work in works if spare and len(works) > 1 else ():
            if not work.place and any(step.kind == "tool" for step in work.steps):
                task = self._task(0, work)
                during = [
                    it for it in spare if it.container_id not in taken and _is_during(task, it.started_at)
                ]
                if during:
                    busiest = max(grouped(during, lambda it: it.container_id).values(), key=len)
                    work.container_id, work.folder = busiest[-1].container_id, busiest[-1].cwd
                    taken.add(work.container_id)

    def _first_in_sandbox(self, step: RecordedStep) -> Process | None:
        """The step's first process in a container, if the harness and not the command took it there."""
        if re.search(NAMES_AN_ENGINE, step.command or ""):
            return None
        for process in self._by_step[step.step_id]:
            if process.container_id and not process.sets_up_container:
                container = self._containers.get(process.container_id)
                creator = container and container.process_id
                return None if creator and self._tree[creator].step_id else process
        return None

    def _task(self, task_id: int, work: _Work) -> Task:
        container = self._containers.get(work.container_id or "")
        workspace = workspace_of(work.steps) if self._model.run.basis == "transcript" else work.folder
        if container and workspace:
            is_mounted = is_within(
                workspace, [it.source for it in container.mounts if it.type == "bind" and it.source != "/"]
            )
            workspace = workspace if is_mounted else container.workspace or workspace
        times = [at for it in work.steps if not it.history for at in _times(it) if at]
        name = work.name or (container.name if container else posixpath.basename(workspace or ""))
        return Task(
            task_id=task_id,
            name=name or f"task-{task_id}",
            container_id=work.container_id,
            workspace=workspace,
            outcome=next((step.task_outcome for step in reversed(work.steps) if step.task_outcome), None),
            started_at=min(times, default=None),
            ended_at=max(times, default=None),
        )

    def _has_harness(self, work: _Work, task: Task) -> bool:
        """Whether a harness named the only task, or something else set up or graded its container."""
        return bool(work.name) or (
            bool(task.container_id)
            and any(
                process.container_id == task.container_id
                and process.attribution == "unattributed"
                and not _is_during(task, process.started_at)
                and not self._is_under_writer_or_step(process, work)
                for process in self._tree
            )
        )

    def _is_under_writer_or_step(self, process: Process, work: _Work) -> bool:
        inside = (it for it in self._tree.ancestors(process) if it.container_id)
        return any(it.step_id or it.process_id in work.writers for it in inside)

    def _share_out_processes(self, tasks: Tasks, works: list[_Work]) -> None:
        """Give a task its steps' processes, and those that began in its place while it lasted."""
        by_place = grouped(tasks.all, lambda task: task.container_id or task.workspace)
        written: dict[int, list[Task]] = defaultdict(list)
        for task, work in zip(tasks.all, works, strict=True):
            for writer in work.writers:
                written[writer].append(task)
        # An agent that was started for one task, unless all that it does there goes into a container.
        sole = {
            writer: task
            for writer, (task, *others) in written.items()
            if not others and task.container_id == self._tree[writer].container_id
        }
        above_calls = self._ancestors({it.process_id for it in self._tree if it.step_id} | set(written))
        owners = tasks.of_process
        for process in self._tree:
            number, parent = process.process_id, process.parent_id or 0
            if owner := tasks.of_step.get(process.step_id or 0) or owners.get(parent):
                owners[number] = owner
            elif number in sole and known_agent(process):
                owners[number] = sole[number].task_id
            elif not (number in above_calls or number in written or process.link_method == "container"):
                places = [process.container_id] if process.container_id else _around(process.cwd)
                near = chain(filter(None, [sole.get(parent)]), *(by_place.get(it, ()) for it in places))
                if during := next((it for it in near if _is_during(it, process.started_at)), None):
                    owners[number] = during.task_id

        members = grouped(owners, owners.__getitem__)
        for task, work in zip(tasks.all, works, strict=True):
            own = set(members.get(task.task_id, ()))
            task.ancestor_ids = sorted((self._ancestors(own | work.writers) | work.writers) - own)
            task.runner_ids = [
                number
                for number in task.ancestor_ids
                if number in sole or (task.container_id and self._tree[number].container_id)
            ]

    def _ancestors(self, process_ids: set[int]) -> set[int]:
        found: set[int] = set()
        for number in process_ids:
            for above in self._tree.ancestors(self._tree[number]):
                if above.process_id in found:
                    break
                found.add(above.process_id)
        return found


def _joined(works: list[_Work]) -> list[_Work]:
    """Join the conversations that are one task, and drop those that are the harness's own."""
    folders = {work.folder for work in works if work.folder and not work.container_id}
    for work in works:
        if work.folder and not (work.container_id or work.name):
            work.folder = next(it for it in reversed([*_around(work.folder)]) if it in folders)
    named = {work.place: work.name for work in works if work.name and work.place}
    names, places = {it.name for it in works if it.name}, {it.place for it in works if it.place}
    tasks: dict[object, _Work] = {}
    for work in works:
        name = work.name or named.get(work.place or "")
        key: object = (name, work.container_id) if name else work.place
        if len(names) <= 1 and len(places) <= 1 and not (names and places and key is None):
            key = None
        elif key is None and names and not any(step.kind == "tool" for step in work.steps):
            continue  # The harness's log names every task, so this is a grader or a summariser.
        elif key is None:
            key = work if any(step.by_human for step in work.steps) or not tasks else next(reversed(tasks))
        if (task := tasks.setdefault(key, work)) is not work:
            task.steps += work.steps
            task.writers |= work.writers
            task.name = task.name or name
            if not task.place:
                task.container_id, task.folder = work.container_id, work.folder
    return list(tasks.values())


def _with_unique_names(tasks: list[Task]) -> list[Task]:
    seen: Counter[str] = Counter()
    for task in tasks:
        seen[task.name] += 1
        if seen[task.name] > 1:
            task.name += f"#{seen[task.name]}"
    return tasks


def _times(step: RecordedStep) -> tuple[datetime | None, datetime | None]:
    return (step.active_from, step.active_to) if step.active_from else (step.started_at, step.ended_at)


def _is_during(task: Task, moment: datetime) -> bool:
    return bool(task.started_at and task.ended_at and task.started_at <= moment <= task.ended_at)


def _around(folder: str) -> Iterator[str]:
    """The folder, and then each that holds it."""
    return map(str, chain([folder], PurePosixPath(folder).parents))


def _common_folder(folders: list[str]) -> str | None:
    """The outermost of the folders that holds the first. A stray command elsewhere does not widen it."""
    return next((it for it in reversed([*_around(folders[0])]) if it in folders and it != "/"), None)
