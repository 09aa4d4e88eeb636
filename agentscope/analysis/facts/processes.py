"""How a process started and ended, and the phrases that describe it in a reason or a finding."""

import shlex
from itertools import islice

from agentscope.analysis.facts.acts import EventRef, lineage, program_of
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.linux import signal_name
from agentscope.knowledge.runners import IMPATIENT_READERS
from agentscope.model.run import Process
from agentscope.text import shorten


def start_of(process: Process) -> EventRef:
    return EventRef(
        event_id=process.start_event_id or 0,
        ts=process.started_at,
        process_id=process.process_id,
        step_id=process.step_id,
    )


def whole_life(case: RunFacts, process: Process) -> tuple[EventRef, ...]:
    """Its start, and its exit if it has one."""
    last = last_program(case, process)
    if not (last.exit_event_id and last.ended_at):
        return (start_of(process),)
    ending = EventRef(
        event_id=last.exit_event_id, ts=last.ended_at, process_id=last.process_id, step_id=last.step_id
    )
    return start_of(process), ending


def last_program(case: RunFacts, process: Process) -> Process:
    """The one that its pid ended as. Only that one has an exit event."""
    while process.replaced_by:
        process = case.tree[process.replaced_by]
    return process


def command_of(case: RunFacts, process: Process) -> str:
    """Such as "`pytest -q` in step 4"."""
    program = program_of(case, process.process_id)
    name = "node --test" if program.name == "node:test" else program.name
    words = ["-c", program.inline] if program.inline else program.arguments[:20]
    line = " ".join(f"{name} {shlex.join(words)[:500]}".split())
    return f"`{shorten(line, 70)}`{in_step(process.step_id)}"


def in_step(step_id: int | None) -> str:
    return f" in step {step_id}" if step_id else ""


def ending_of(process: Process) -> str:
    if process.signal:
        return f"was killed by {signal_name(process.signal)}"
    return "had not ended" if process.exit_code is None else f"exited with {process.exit_code}"


def fate_of(case: RunFacts, process: Process) -> str:
    return f"{command_of(case, process)} {ending_of(process)}"


def succeeded(process: Process) -> bool:
    return process.exit_code == 0 and not process.signal


def failed(process: Process) -> bool:
    return bool(process.exit_code or process.signal)


def was_cut_off(case: RunFacts, process: Process) -> bool:
    """In `pytest | head -1` a program can fail only because it wrote to a closed pipe."""
    if process.signal and signal_name(process.signal) == "SIGPIPE":
        return True
    above = islice(lineage(case, process.process_id), 1, 4)
    return process.ended_at is not None and any(
        program_of(case, reader.process_id).name in IMPATIENT_READERS
        and reader.ended_at is not None
        and process.started_at < reader.ended_at < process.ended_at
        for parent in above
        for reader in case.tree.children(parent)
    )


def output_of(case: RunFacts, step_id: int | None) -> str:
    """The end of what the transcript says a step printed."""
    step = case.steps.get(step_id or 0)
    return (step.result or "")[-20_000:] if step else ""
