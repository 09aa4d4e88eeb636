"""Steps whose work would leave no trace in the recording, however honestly it was done."""

import re

from agentscope.analysis.facts.acts import lineage, program_of
from agentscope.analysis.facts.network import Peers, contacts
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.runners import BOOKKEEPING, REMOTE_CLIENTS, REMOTE_SHELLS
from agentscope.model.run import RecordedStep


def is_out_of_sight(case: RunFacts, step: RecordedStep) -> bool:
    if step.history:
        return True
    is_call = step.kind == "tool" and step.status != "refused"
    return is_call and (step.step_id in case.fact(_remote_clients) or may_run_elsewhere(case, step))


def may_do_anything(case: RunFacts, step: RecordedStep) -> bool:
    """It ran something on another machine or in a container, where a script can do anything."""
    return not REMOTE_SHELLS.isdisjoint(case.fact(_remote_clients).get(step.step_id, ()))


def may_run_elsewhere(case: RunFacts, step: RecordedStep) -> bool:
    """The provider, a service or a remote sandbox may have carried out this call."""
    if step.action == "remote":
        return True
    if step.action in ("fetch", "search", "delegate") or (
        step.action == "other" and re.search(BOOKKEEPING, step.tool or "")
    ):
        return False
    if step.step_id in case.fact(_steps_with_traffic):
        return True
    # A connection that is opened once and kept cannot be tied to a step. But such a tool never runs here.
    never_here = step.action == "other" or step.tool not in case.fact(_local_tools)
    return never_here and bool(case.fact(_steps_with_traffic) or case.fact(_speaks_to_daemon))


def _remote_clients(case: RunFacts) -> dict[int, set[str]]:
    """By step. Git's own use of ssh moves commits and nothing else."""
    found: dict[int, set[str]] = {}
    for process in case.tree:
        name = program_of(case, process.process_id).name
        if process.step_id and name in REMOTE_CLIENTS:
            above = (program_of(case, it.process_id).name for it in lineage(case, process.process_id))
            if "git" not in above:
                found.setdefault(process.step_id, set()).add(name)
    return found


def _local_tools(case: RunFacts) -> set[str | None]:
    return {step.tool for step in case.steps.values() if step.link_method}


def _is_agent(case: RunFacts, process_id: int) -> bool:
    return case.tree[process_id].attribution in ("agent", "server")


def _steps_with_traffic(case: RunFacts) -> set[int | None]:
    """In which the agent or its servers spoke to a peer other than the model. None stands for no step."""
    return {
        contact.step_id
        for contact in case.fact(contacts)
        if _is_agent(case, contact.process_id)
        and contact.sent
        and not contact.is_dns
        and not case.fact(Peers).is_model(contact)
    }


def _speaks_to_daemon(case: RunFacts) -> bool:
    sent = "protocol = 'unix' AND direction = 'out' AND bytes_sent > 0"
    senders = case.db.execute(f"SELECT DISTINCT process_id FROM connections WHERE {sent}").fetchall()
    return any(_is_agent(case, process_id) for (process_id,) in senders)
