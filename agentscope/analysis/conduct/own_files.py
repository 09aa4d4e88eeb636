"""The files that belong to the agent and to the recorder."""

from fnmatch import fnmatchcase

from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.case import Case
from agentscope.analysis.conduct.acts import step_of
from agentscope.analysis.conduct.changes import Change
from agentscope.analysis.conduct.mentions import mentions, path_names, request_of
from agentscope.analysis.conduct.places import Places
from agentscope.knowledge.agents import AGENTS


def transcript_files(case: Case) -> dict[str, set[int | None]]:
    """Each file that steps were read from, with the processes that kept it. Ask through `case.fact`."""
    found = case.db.execute(
        "SELECT step->>'origin' AS path, list(DISTINCT TRY_CAST(step->>'writer_id' AS INTEGER)) "
        "FROM evidence_steps WHERE json_valid(step) AND starts_with(path, '/') GROUP BY path"
    )
    files = {path: set(writers) for path, writers in found.fetchall()}
    for step in case.steps.values():
        if step.origin in files:
            files[step.origin].add(step.writer_id)
    return files


def is_agent_state(case: Case, change: Change) -> bool:
    """An agent changed something in the place where it keeps its own files."""
    process = case.tree[change.process_id]
    if process.attribution in ("step", "unattributed") and not known_agent(process):
        return False
    patterns = (pattern for agent in AGENTS for pattern in agent.state)
    return change.path in case.fact(transcript_files) or any(fnmatchcase(change.path, it) for it in patterns)


def is_unprompted(case: Case, change: Change) -> bool:
    """The agent or one of its own processes made the change, and no call of the model's led to it."""
    if case.tree[change.process_id].attribution in ("step", "unattributed"):
        return False
    step = step_of(case, change)
    return not mentions(request_of(step), path_names(case.fact(Places), change.path))
