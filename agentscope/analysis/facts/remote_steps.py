"""Steps whose work may have happened where the kernel could not record it."""

import re
from functools import cached_property

from agentscope.analysis.facts.network import Peers
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge.containers import ENGINE_SOCKET, MANAGERS
from agentscope.knowledge.runners import BOOKKEEPING, REMOTE_CLIENTS, REMOTE_SHELLS
from agentscope.model.run import RecordedStep
from agentscope.query.containers import engine_clients
from agentscope.query.facts.rows import Contact


class RemoteSteps:
    def __init__(self, model: RunModel, contacts: list[Contact], peers: Peers) -> None:
        self._model = model
        self._contacts = contacts
        self._peers = peers

    def is_unobserved(self, step: RecordedStep) -> bool:
        """Whether the step is from before the recording, or may have worked on another machine."""
        if step.history:
            return True
        is_call = step.kind == "tool" and step.status != "refused"
        return is_call and (step.step_id in self._remote_clients or self.may_run_elsewhere(step))

    def uses_remote_shell(self, step: RecordedStep) -> bool:
        """Whether the step ran a command on another machine or in a container."""
        return not REMOTE_SHELLS.isdisjoint(self._remote_clients.get(step.step_id, ()))

    def may_run_elsewhere(self, step: RecordedStep) -> bool:
        """Whether the model's provider, a service or a remote sandbox may have carried out this call."""
        if step.action == "remote":
            return True
        if step.action in ("fetch", "search", "delegate") or (
            step.action == "other" and re.search(BOOKKEEPING, step.tool or "")
        ):
            return False
        if step.step_id in self._steps_with_traffic and step.tool not in self._container_tools:
            return True
        # A long-lived connection belongs to no step, but may serve a tool that was never seen to run here.
        never_here = step.action == "other" or step.tool not in self._local_tools
        return never_here and bool(self._steps_with_traffic or self._uses_unix_socket)

    @cached_property
    def _remote_clients(self) -> dict[int, set[str]]:
        """The remote clients, such as ssh, that each step ran. Git's own use of ssh only moves commits."""
        found: dict[int, set[str]] = {}
        for process in self._model.tree:
            name = self._model.program_of(process.process_id).name
            if name in MANAGERS and process.step_id in self._followed_into_containers:
                continue
            if process.step_id and name in REMOTE_CLIENTS:
                above = (
                    self._model.program_of(it.process_id).name
                    for it in self._model.lineage(process.process_id)
                )
                if "git" not in above:
                    found.setdefault(process.step_id, set()).add(name)
        return found

    @cached_property
    def _followed_into_containers(self) -> set[int | None]:
        """The steps that used a container engine, and handed it no work that went unseen."""
        tree = self._model.tree
        steps = {tree[number].step_id for number in engine_clients(self._model.query, ENGINE_SOCKET)}
        steps |= {process.step_id for process in tree if process.container_id}
        gaps = (gap for gap in self._model.gaps if gap.kind == "daemon")
        return steps - {tree[gap.process_id].step_id for gap in gaps if gap.process_id}

    @cached_property
    def _container_tools(self) -> set[str | None]:
        """The tools whose calls ran in a followed container. The agent's traffic took them there."""
        linked = (it for it in self._model.steps.values() if it.link_method and it.process_id)
        return {step.tool for step in linked if self._model.tree[step.process_id or 0].container_id}

    @cached_property
    def _local_tools(self) -> set[str | None]:
        """The tools of which some call was linked to a local process or event."""
        return {step.tool for step in self._model.steps.values() if step.link_method}

    @cached_property
    def _steps_with_traffic(self) -> set[int | None]:
        """The steps, or None, in which the agent or its servers sent to a peer other than the model."""
        return {
            contact.step_id
            for contact in self._contacts
            if self._is_agent(contact.process_id)
            and contact.sent
            and not contact.is_dns
            and not self._peers.is_model(contact)
        }

    @cached_property
    def _uses_unix_socket(self) -> bool:
        sent = "protocol = 'unix' AND direction = 'out' AND bytes_sent > 0"
        senders = self._model.query.values(int, f"SELECT DISTINCT process_id FROM connections WHERE {sent}")
        return any(map(self._is_agent, senders))

    def _is_agent(self, process_id: int) -> bool:
        return self._model.tree[process_id].attribution in ("agent", "server")
