"""The files that belong to the agent: its transcripts, settings and state."""

import re
from functools import cached_property

from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge.agents import AGENTS
from agentscope.knowledge.containers import CONTAINER_ROOT
from agentscope.model.run import EventRef
from agentscope.patterns.agents import known_agent
from agentscope.patterns.globs import exactly, under
from agentscope.query.attribution.own_folders import own_folders
from agentscope.query.facts import queries
from agentscope.query.facts.rows import Change


class AgentFiles:
    """Tells an agent's use of its own files from work that it does for the model."""

    def __init__(self, model: RunModel, changes: Changes) -> None:
        self._model = model
        self._changes = changes

    @cached_property
    def transcripts(self) -> set[str]:
        """The transcripts that the user supplied or the agent wrote, but not a tool's copy or a fixture."""
        found = queries.transcript_origins(self._model.query)
        origins = [(re.sub(CONTAINER_ROOT, "", path), source) for path, source in found]
        if not origins:
            return set()
        changes = self._changes.matching(exactly(path for path, _ in origins))
        logs = {change.path for change in changes if change.step_id is None or self.is_unprompted(change)}
        return logs | {path for path, source in origins if source == "file"}

    def is_state(self, change: Change) -> bool:
        """Whether an agent made the change in a folder where it keeps its own files."""
        process = self._model.tree[change.process_id]
        if self._known_folders.fullmatch(change.path):
            return self._model.belongs_to_agent(change.process_id) or known_agent(process) is not None
        return process.link_method == "snapshot" or self.is_private(change, change.path)

    def is_private(self, event: EventRef, path: str) -> bool:
        """Whether the agent used a file in a folder observed to be its own, without the model asking."""
        model = self._model
        if not (model.has_transcript and model.belongs_to_agent(event.process_id)):
            return False
        step = model.step_of(event)
        if not self._observed_folders.fullmatch(path) or (step and step.action == "code"):
            return False
        return not self._is_named_by_call(event, path)

    def is_unprompted(self, change: Change) -> bool:
        """Whether one of the agent's own processes changed a file that the step's call does not name."""
        is_agents = self._model.belongs_to_agent(change.process_id)
        return is_agents and not self._is_named_by_call(change, change.path)

    def _is_named_by_call(self, event: EventRef, path: str) -> bool:
        return mentions(call_text(self._model.step_of(event)), self._model.paths.file_names(path))

    @cached_property
    def _known_folders(self) -> re.Pattern[str]:
        return re.compile(self._model.paths.regex(pattern for agent in AGENTS for pattern in agent.state))

    @cached_property
    def _observed_folders(self) -> re.Pattern[str]:
        model = self._model
        agents = [process for process in model.tree if process.attribution == "agent"]
        folders = own_folders(model.query, model.run, agents, model.steps.values())
        return re.compile(under(folders))
