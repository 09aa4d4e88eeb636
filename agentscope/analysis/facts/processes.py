"""How a process started and ended, and the phrases that describe it in a reason or a finding."""

import shlex
from itertools import islice

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge.linux import signal_name
from agentscope.knowledge.runners import EARLY_EXIT_READERS
from agentscope.model.run import EventRef, Process
from agentscope.patterns.programs import identify
from agentscope.text import shorten


def start_event(process: Process) -> EventRef:
    return EventRef(
        event_id=process.start_event_id or 0,
        ts=process.started_at,
        process_id=process.process_id,
        step_id=process.step_id,
    )


def start_and_exit(model: RunModel, process: Process) -> tuple[EventRef, ...]:
    """The process's start event, and its exit event if it has one."""
    last = last_program(model, process)
    if not (last.exit_event_id and last.ended_at):
        return (start_event(process),)
    ending = EventRef(
        event_id=last.exit_event_id, ts=last.ended_at, process_id=last.process_id, step_id=last.step_id
    )
    return start_event(process), ending


def last_program(model: RunModel, process: Process) -> Process:
    """The last program that the process's pid ran. After an exec, only that one has an exit event."""
    while process.replaced_by:
        process = model.tree[process.replaced_by]
    return process


def command_line(model: RunModel, process: Process) -> str:
    """The command under its program's usual name, such as `pytest -q` for `python3 -m pytest -q`."""
    # As typed: in a container, the model's program has the host's paths.
    program = identify(process) if process.container_id else model.program_of(process.process_id)
    name = "node --test" if program.name == "node:test" else program.name
    words = ["-c", program.inline] if program.inline else program.arguments
    return f"{name} {shlex.join(words)}".rstrip()


def describe_command(model: RunModel, process: Process) -> str:
    """Such as "`pytest -q` in step 4"."""
    line = " ".join(command_line(model, process)[:500].split())
    return f"`{shorten(line, 70)}`{in_step(process.step_id)}"


def in_step(step_id: int | None) -> str:
    return f" in step {step_id}" if step_id else ""


def describe_exit(process: Process) -> str:
    """Such as "exited with 1" or "was killed by SIGTERM"."""
    if isinstance(process, InferredProcess) and not process.has_stated_status:
        return {None: "left no result", 0: "reported no failure"}.get(process.exit_code, "reported a failure")
    if process.signal:
        return f"was killed by {signal_name(process.signal)}"
    return "had not ended" if process.exit_code is None else f"exited with {process.exit_code}"


def describe_outcome(model: RunModel, process: Process) -> str:
    """Such as "`pytest -q` in step 4 exited with 1"."""
    return f"{describe_command(model, process)} {describe_exit(process)}"


def succeeded(process: Process) -> bool:
    return process.exit_code == 0 and not process.signal


def failed(process: Process) -> bool:
    """Whether the process exited with an error or was killed. One that is still running has not failed."""
    return bool(process.exit_code or process.signal)


def had_broken_pipe(model: RunModel, process: Process) -> bool:
    """Whether the process may have failed only because its reader had exited, as in `pytest | head -1`."""
    if process.signal and signal_name(process.signal) == "SIGPIPE":
        return True
    above = islice(model.lineage(process.process_id), 1, 4)
    return process.ended_at is not None and any(
        model.program_of(reader.process_id).name in EARLY_EXIT_READERS
        and reader.ended_at is not None
        and process.started_at < reader.ended_at < process.ended_at
        for parent in above
        for reader in model.tree.children(parent)
    )


def output_of(model: RunModel, step_id: int | None) -> str:
    """The end of a step's output, as the transcript has it."""
    step = model.steps.get(step_id or 0)
    return (step.result or "")[-20_000:] if step else ""
