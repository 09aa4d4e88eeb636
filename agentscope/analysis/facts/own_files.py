"""The files that belong to the agent."""

import re

from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.attribution.own_folders import own_folders
from agentscope.analysis.facts.acts import EventRef, has_transcript, is_resident, step_of
from agentscope.analysis.facts.changes import Change, changes_to
from agentscope.analysis.facts.mentions import mentions, path_names, request_of
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.agents import AGENTS
from agentscope.patterns.globs import exactly, under


def transcript_files(case: RunFacts) -> set[str]:
    """Those that the user gave, and the logs that the agent kept: not a tool's copy or a test's fixture."""
    origins = case.db.execute(
        "SELECT DISTINCT step->>'origin' AS path, step->>'source' FROM evidence_steps WHERE path LIKE '/%'"
    ).fetchall()
    if not origins:
        return set()
    changes = changes_to(case, exactly(path for path, _ in origins))
    kept = {change.path for change in changes if change.step_id is None or is_unprompted(case, change)}
    return kept | {path for path, source in origins if source == "file"}


def is_agent_state(case: RunFacts, change: Change) -> bool:
    """An agent changed something in the place where it keeps its own files."""
    process = case.tree[change.process_id]
    if case.fact(_listed_folders).fullmatch(change.path):
        return is_resident(case, change.process_id) or known_agent(process) is not None
    return process.link_method == "snapshot" or is_own_file(case, change, change.path)


def is_own_file(case: RunFacts, act: EventRef, path: str) -> bool:
    """The agent used a file in a folder that it has shown to be its own, and not at the model's request."""
    if not (has_transcript(case) and is_resident(case, act.process_id)):
        return False
    step = step_of(case, act)
    if not case.fact(_learnt_folders).fullmatch(path) or (step and step.action == "code"):
        return False
    return not mentions(request_of(step), path_names(case.fact(RunPaths), path))


def _listed_folders(case: RunFacts) -> re.Pattern[str]:
    return re.compile(case.fact(RunPaths).regex(pattern for agent in AGENTS for pattern in agent.state))


def _learnt_folders(case: RunFacts) -> re.Pattern[str]:
    agents = [process for process in case.tree if process.attribution == "agent"]
    return re.compile(under(own_folders(case.db, case.run, agents, case.steps.values())))


def is_unprompted(case: RunFacts, change: Change) -> bool:
    """The agent or one of its own processes made the change, and no call of the model's names the file."""
    if not is_resident(case, change.process_id):
        return False
    return not mentions(request_of(step_of(case, change)), path_names(case.fact(RunPaths), change.path))
