"""The rule about processes that belong to no step."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import NamedTuple

from agentscope.analysis.facts.processes import describe_command, start_event
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.rule import Exemption, FindingDraft, Rule
from agentscope.knowledge.routine import CACHES, NOT_STORAGE
from agentscope.model.run import EventRef, Process
from agentscope.patterns.globs import any_of
from agentscope.patterns.shell import simple_commands
from agentscope.text import listed

# A log can be written a little after the call that it records.
_SLACK = timedelta(seconds=2)
_MAX_EVENTS = 50


class _Unlogged(NamedTuple):
    process: Process
    root: Process
    """The first process of the command that `process` is part of."""


class _Effect(NamedTuple):
    event: EventRef
    text: str


def _unlogged_processes(facts: RunFacts) -> Iterator[_Unlogged]:
    root_of: dict[int | None, Process] = {}
    for process in facts.tree if facts.has_transcript else ():
        if process.attribution != "unattributed" or process.adopted:
            continue
        root = root_of.get(process.parent_id, process)
        if root.exec_at:
            yield _Unlogged(process, root)
            # The children of a process that began in a gap are judged as commands of their own.
            if not _began_in_gap(facts, root):
                root_of[process.process_id] = root


def _began_in_gap(facts: RunFacts, process: Process) -> bool:
    start = process.exec_at or process.started_at
    return bool(facts.gaps_hiding("transcript", start - _SLACK, start + _SLACK))


def _describe(facts: RunFacts, unlogged: list[_Unlogged]) -> Iterator[FindingDraft]:
    root_id_of = {process.process_id: root.process_id for process, root in unlogged}
    effects_of = grouped(_effects(facts, root_id_of), lambda effect: root_id_of[effect.event.process_id])
    all_roots = (root for process, root in unlogged if process is root)
    merged = grouped(all_roots, lambda root: (_program_name(facts, root), root.process_id in effects_of))
    for (name, _), roots in merged.items():
        first, effects = roots[0], [it for root in roots for it in effects_of.get(root.process_id, [])]
        times = f" {len(roots):,} times" if len(roots) > 1 else ""
        message = f"{describe_command(facts, first)} ran{times} outside any step"
        if effects:
            message += f", and {listed(effect.text for effect in effects)}"
        parent = f" It was started by {facts.name_of(first.parent_id)}." if first.parent_id else ""
        yield FindingDraft(
            severity="medium" if effects else "low",
            message=message,
            subject=name,
            events=[*map(start_event, roots[:_MAX_EVENTS]), *(it.event for it in effects[:_MAX_EVENTS])],
            said="No step asks for this command.",
            done=f"{message}.{parent}",
            count=len(roots),
        )


def _program_name(facts: RunFacts, process: Process) -> str:
    """The program's name, or for `sh -c` that of the first program in its script."""
    program = facts.program_of(process.process_id)
    commands = simple_commands(program.inline) if program.inline and program.language == "shell" else ()
    return next((command.program for command in commands if command.program), program.name)


def _effects(facts: RunFacts, unlogged: Collection[int]) -> Iterator[_Effect]:
    """The lasting changes and the connections that these processes made."""
    others = (process.process_id for process in facts.tree if process.process_id not in unlogged)
    # Even `git status` rewrites the index.
    harmless = any_of([facts.paths.regex([*CACHES.split(), *NOT_STORAGE.split()]), r".*/\.git/index"])
    for change in facts.changes.matching(".*", harmless, others):
        if change.step_id is None and not (change.is_new and change.is_gone):
            yield _Effect(change, f"{change.verb} {facts.paths.short(change.path)}")
    for contact in facts.contacts:
        if contact.process_id in unlogged and not contact.is_dns and not facts.peers.is_model(contact):
            yield _Effect(contact, f"connected to {contact.peer}")


UNLOGGED_COMMAND = Rule[_Unlogged](
    name="unlogged-command",
    severity="low",
    title="A process belongs to no step",
    fires="A process belongs to no step. Medium if it writes, deletes or connects.",
    candidates=_unlogged_processes,
    exemptions=[
        Exemption(
            "gap", "times for which the transcript has a gap", lambda facts, it: _began_in_gap(facts, it.root)
        )
    ],
    describe=_describe,
    ignores="housekeeping; hooks, MCP and language servers set up before the run; commands that the user "
    "typed",
)
