"""Which openings of a file were the agent's choice to read it."""

import re

from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.utilities import GIT, VIEWERS
from agentscope.query.harm import Read

# These open a file and show nothing of what it holds.
_MEASURERS = f"wc file *sum {GIT}"


def is_deliberate(facts: RunFacts, opening: Read, name: str) -> bool:
    """Whether a step set out to read this file, which is or lies in what `name` stands for.

    A search of a folder above it, an indexer and a test run open files that nobody chose.
    """
    step, program = facts.step_of(opening), facts.program_of(opening.process_id)
    if step is None or facts.runs_one_of(opening.process_id, _MEASURERS):
        return False
    last = re.sub(r".*/", "", name.rstrip("/"))
    if facts.belongs_to_agent(opening.process_id):
        return step.action == "read" or mentions(call_text(step), [last])
    # To run a program is not to read it.
    if program.script and (
        program.script == opening.path or is_within(program.script, [_top(opening, last)])
    ):
        return False
    if any(facts.program_of(it.process_id).roles for it in facts.lineage(opening.process_id)):
        return False
    process = facts.tree[opening.process_id]
    operands = (word for word in program.arguments if not word.startswith(("-", "!")))
    if facts.runs_one_of(opening.process_id, VIEWERS) or mentions(" ".join([*operands, process.cwd]), [last]):
        return True
    return program.language is not None and mentions(facts.changes.calls_behind(opening), [last])


def _top(opening: Read, last: str) -> str:
    """The opened path up to the part with this name."""
    return f"{opening.path.partition(f'/{last}/')[0]}/{last}"
