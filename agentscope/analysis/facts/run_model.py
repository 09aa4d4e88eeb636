"""The base model of a run: its steps, processes, gaps and paths, and who did what."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from fnmatch import translate
from functools import cache, cached_property, lru_cache
from typing import TypeVar

from agentscope.analysis.facts.paths import RunPaths
from agentscope.knowledge.utilities import COPIERS, PASS_THROUGH, SENDERS
from agentscope.model.baseline import read_baseline
from agentscope.model.conclusions import LinkedRun
from agentscope.model.containers import Container, Mount, as_on_host, host_path
from agentscope.model.run import Attribution, EventRef, Gap, Process, ProcessTree, RecordedStep, Subject
from agentscope.patterns.programs import Program, identify
from agentscope.policy.types import Policy
from agentscope.query.containers import all_containers, container_workspaces
from agentscope.query.run import RunQuery
from agentscope.store.recording import Recording

Row = TypeVar("Row")
Key = TypeVar("Key", bound=Hashable)


class RunModel:
    """What every fact is derived from. Steps and processes are in memory; events stay behind `query`."""

    def __init__(self, recording: Recording, policy: Policy, linked: LinkedRun | None = None) -> None:
        """The pipeline passes `linked` straight from attribution. Otherwise the stored links are read."""
        steps, self.tree = linked or LinkedRun(recording.steps(), ProcessTree(recording.processes()))
        self.run = recording.run
        self.policy = policy
        self.steps = {step.step_id: step for step in steps}
        self.gaps = recording.gaps()
        self.baseline = read_baseline(self.run.baseline)
        self.query = RunQuery(recording.db, keep=True)
        self.has_transcript = any(step.kind != "mark" for step in self.steps.values())
        # Facts name a file behind a bind mount by the host's path, so processes must too.
        if any(process.container_id for process in self.tree) and self._binds:
            self.tree = ProcessTree(
                as_on_host(it, self._binds[it.container_id]) if it.container_id in self._binds else it
                for it in self.tree
            )

    @cached_property
    def all_containers(self) -> list[Container]:
        return all_containers(self.query)

    @cached_property
    def _binds(self) -> dict[str | None, list[Mount]]:
        """The mounts of each container that has a bind mount."""
        return {
            container.container_id: container.mounts
            for container in self.all_containers
            if any(mount.type == "bind" for mount in container.mounts)
        }

    @cached_property
    def programs(self) -> dict[int, Program]:
        """The program that each process ran, by process_id."""
        return {process.process_id: identify(self._with_host_arguments(process)) for process in self.tree}

    def _with_host_arguments(self, process: Process) -> Process:
        if not (process.container_id and (mounts := self._binds.get(process.container_id))):
            return process
        arguments = (host_path(mounts, word) or word for word in process.argv[1:])
        return replace(process, argv=[*process.argv[:1], *arguments])

    @cached_property
    def agent_environments(self) -> list[dict[str, str]]:
        """The agent's distinct environments. They include what a wrapper set after the baseline was taken."""
        found = (process.environment for process in self.tree if process.attribution == "agent")
        return list({str(environment): environment for environment in found}.values())

    @cached_property
    def paths(self) -> RunPaths:
        """The run's homes, temp folders and workspaces: the host's, and then those of its containers."""
        paths = RunPaths(self.run, self.policy, self.baseline, self.agent_environments)
        paths.workspaces += [it for it in container_workspaces(self.query) if not paths.is_too_broad(it)]
        return paths

    def program_of(self, process_id: int) -> Program:
        return self.programs[process_id]

    def runs_one_of(self, process_id: int, names: str) -> bool:
        """Whether the process's program is among `names`, which are separated by spaces and may hold `*`."""
        return _is_among(self.programs[process_id].name, names)

    def name_of(self, process_id: int) -> str:
        """What to call the process in a message: "the agent", or its program's name."""
        if self.tree[process_id].attribution == "agent" and self.has_transcript:
            return "the agent"
        return self.program_of(process_id).name

    def attribution_of(self, process_id: int) -> Attribution:
        """The process's attribution, except that without a transcript a shell or a utility is not the agent.

        In `record -- sh -c 'curl ...'`, curl must not get the allowances that an agent has.
        """
        attribution = self.tree[process_id].attribution
        if attribution == "agent" and not self.has_transcript:
            program = self.program_of(process_id)
            is_tool = program.language == "shell" or program.roles
            if is_tool or self.runs_one_of(process_id, f"{SENDERS} {PASS_THROUGH} {COPIERS} rm"):
                return "unattributed"
        return attribution

    def belongs_to_agent(self, process_id: int) -> bool:
        """Whether the process is the agent, part of its housekeeping or one of its servers."""
        return self.attribution_of(process_id) in ("agent", "housekeeping", "server")

    def step_of(self, event: EventRef) -> RecordedStep | None:
        return None if event.step_id is None else self.steps.get(event.step_id)

    def actor_of(self, event: EventRef) -> Attribution:
        """The event's attribution: `step` if it has one, even when the agent or a server made the event."""
        return "step" if event.step_id is not None else self.attribution_of(event.process_id)

    def is_agent_overhead(self, event: EventRef) -> bool:
        """Whether the agent, its housekeeping or one of its servers made the event outside any step."""
        return event.step_id is None and self.belongs_to_agent(event.process_id)

    def is_typed_by_user(self, event: EventRef) -> bool:
        """Whether the event comes from a command that the user typed, and the policy trusts the user."""
        step = self.step_of(event)
        return bool(step and step.by_human and self.policy.trust_prompt)

    def lineage(self, process_id: int) -> Iterator[Process]:
        """The process and its ancestors, nearest first, up to but not including the agent."""
        process = self.tree[process_id]
        yield process
        for ancestor in self.tree.ancestors(process):
            if ancestor.attribution == "agent":
                return
            yield ancestor

    def nearest_matching(self, matches: Callable[[Process], bool]) -> dict[int, Process]:
        """Map each process to the nearest match among itself and its ancestors, if there is one.

        The agent and its launchers never match: an agent started by `npx` is not an install.
        """
        nearest: dict[int, Process] = {}
        for process in self.tree:
            if process.attribution == "agent" and self.has_transcript:
                continue
            if matches(process):
                nearest[process.process_id] = process
            elif process.parent_id in nearest:
                nearest[process.process_id] = nearest[process.parent_id]
        return nearest

    def gaps_hiding(
        self,
        subject: Subject,
        start: datetime | None = None,
        end: datetime | None = None,
        process_ids: Collection[int] | None = None,
    ) -> list[Gap]:
        """The gaps that could hide something of this kind, at this time, by these processes."""
        return [
            gap
            for gap in self.gaps
            if subject in gap.hides
            and not (start and gap.ended_at and gap.ended_at < start)
            and not (end and gap.started_at and gap.started_at > end)
            and (process_ids is None or gap.process_id is None or gap.process_id in process_ids)
        ]


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    """The rows by key, in their original order."""
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


@lru_cache(maxsize=1 << 14)
def _is_among(name: str, names: str) -> bool:
    return bool(names and _names_regex(names).match(name))


@cache
def _names_regex(names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, names.split())))
