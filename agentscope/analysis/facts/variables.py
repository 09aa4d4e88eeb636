"""Data that a shell which is kept between steps carries from one to another in a variable."""

import re

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.utilities import VARIABLE_SETTERS
from agentscope.patterns.shell import simple_commands

_EXPANSION = re.compile(r"\$\{?(\w+)")


def steps_drawn_on(case: RunFacts) -> dict[int, set[int]]:
    """For each step, the earlier ones whose captured output it expands. Ask for it through `case.fact`.

    Where a step filled several variables, nothing tells which holds what, so it counts only if all are used.
    """
    filled: dict[int, set[str]] = {}
    # Each variable's captures, as the step and the variable that first took the output.
    holds: dict[str, set[tuple[int, str]]] = {}
    drawn_on: dict[int, set[int]] = {}

    def expanded(text: str) -> set[tuple[int, str]]:
        return {capture for name in _EXPANSION.findall(text) for capture in holds.get(name, ())}

    for step in case.steps.values():
        if not step.command or step.status == "refused":
            continue
        values = _assignments(step.command)
        for name, value in values.items():
            holds[name] = expanded(value)
        used = expanded(step.command)
        drawn_on[step.step_id] = {
            filler for filler, _ in used if all((filler, name) in used for name in filled[filler])
        }
        filled[step.step_id] = {name for name, value in values.items() if "$(" in value or "`" in value}
        for name in filled[step.step_id]:
            holds[name].add((step.step_id, name))
    return drawn_on


def _assignments(script: str) -> dict[str, str]:
    """What it leaves in the shell's own variables. `A=1 program` leaves nothing."""
    values: dict[str, str] = {}
    for command in simple_commands(script):
        if not command.words:
            values.update(command.assignments)
        elif command.program in VARIABLE_SETTERS:
            values.update(word.partition("=")[::2] for word in command.argv[1:])
    return values
