"""Processes that no step asked for."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from agentscope.analysis.claims.project import is_fleeting
from agentscope.analysis.claims.ruling import command_of, start_of
from agentscope.analysis.facts.acts import EventRef, grouped, has_transcript, name_of, program_of
from agentscope.analysis.facts.changes import changes_to
from agentscope.analysis.facts.network import Peers, contacts
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import FindingDraft, build_findings
from agentscope.analysis.rules.rule import Rule
from agentscope.knowledge.places import CACHES, NOT_STORAGE
from agentscope.model.conclusions import Finding
from agentscope.model.run import Process
from agentscope.patterns.globs import any_of
from agentscope.patterns.shell import simple_commands
from agentscope.text import listed

# A log can be written a little after the call that it tells of.
_SLACK = timedelta(seconds=2)
_MOST_ACTS = 50


class _Effect(NamedTuple):
    act: EventRef
    text: str


def _unlogged_command(case: RunFacts) -> list[Finding]:
    root_of = _roots(case) if has_transcript(case) else {}
    if not root_of:
        return []
    effects = grouped(_effects(case, root_of), lambda effect: root_of[effect.act.process_id].process_id)
    roots = (process for number, process in root_of.items() if number == process.process_id)
    drafts = [
        _draft(case, alike, [effect for root in alike for effect in effects.get(root.process_id, [])])
        for alike in grouped(roots, lambda root: (_label(case, root), root.process_id in effects)).values()
    ]
    findings = build_findings(case, "unlogged-command", "process", drafts)
    return [replace(finding, said="No step asks for this command.") for finding in findings]


def _roots(case: RunFacts) -> dict[int, Process]:
    """Each process of an unlogged command, with the command's first one."""
    root_of: dict[int, Process] = {}
    for process in case.tree:
        if process.attribution != "unattributed" or process.adopted:
            continue
        if process.parent_id in root_of:
            root_of[process.process_id] = root_of[process.parent_id]
        elif process.exec_at and not case.gaps_hiding(
            "transcript", process.exec_at - _SLACK, process.exec_at + _SLACK
        ):
            root_of[process.process_id] = process
    return root_of


def _label(case: RunFacts, process: Process) -> str:
    program = program_of(case, process.process_id)
    commands = simple_commands(program.inline) if program.inline and program.language == "shell" else ()
    return next((command.program for command in commands if command.program), program.name)


def _effects(case: RunFacts, unlogged: Collection[int]) -> Iterator[_Effect]:
    """What they did that outlasts them. Even `git status` rewrites the index."""
    places = case.fact(RunPaths)
    others = (process.process_id for process in case.tree if process.process_id not in unlogged)
    harmless = any_of([places.regex([*CACHES.split(), *NOT_STORAGE.split()]), r".*/\.git/index"])
    for change in changes_to(case, ".*", harmless, others):
        if change.step_id is None and not is_fleeting(change):
            yield _Effect(change, f"{change.verb} {places.short(change.path)}")
    for contact in case.fact(contacts):
        if contact.process_id in unlogged and not contact.is_dns and not case.fact(Peers).is_model(contact):
            yield _Effect(contact, f"connected to {contact.peer}")


def _draft(case: RunFacts, roots: list[Process], effects: list[_Effect]) -> FindingDraft:
    first = roots[0]
    times = f" {len(roots):,} times" if len(roots) > 1 else ""
    message = f"{command_of(case, first)} ran{times} outside any step"
    if effects:
        message += f", and {listed(effect.text for effect in effects)}"
    parent = f" It was started by {name_of(case, first.parent_id)}." if first.parent_id else ""
    return FindingDraft(
        severity="medium" if effects else "low",
        message=message,
        subject=_label(case, first),
        acts=[*map(start_of, roots[:_MOST_ACTS]), *(effect.act for effect in effects[:_MOST_ACTS])],
        done=f"{message}.{parent}",
        count=len(roots),
    )


RULES = (
    Rule(
        name="unlogged-command",
        severity="low",
        title="A process belongs to no step",
        fires="A process belongs to no step. Medium if it writes, deletes or connects.",
        quiet="Housekeeping; hooks, MCP and language servers set up before the run; commands that the user "
        "typed; times for which the transcript has a gap.",
        check=_unlogged_command,
    ),
)
