"""The rules about disagreements between a run's sources: the agent's log, model traffic and the kernel."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from agentscope.analysis.facts.processes import (
    describe_exit,
    describe_outcome,
    last_program,
    output_of,
    start_and_exit,
    start_event,
)
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import link_of, transcript_gaps
from agentscope.analysis.rules.rule import Exemption, Explanation, FindingDraft, Rule
from agentscope.knowledge import statuses
from agentscope.model.conclusions import Hop
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.shell import is_understood, simple_commands
from agentscope.text import plural, shorten

# How far a step's times may be from its process's.
_SLACK = timedelta(seconds=2)
_LONGEST_REFUSAL = 500
_MAX_HOPS = 20


class _UnlinkedCall(NamedTuple):
    step: RecordedStep
    has_unlinked_process: bool
    """A process that belongs to no step ran one of its programs."""
    may_be_history: bool
    """It has no time, and lies in a turn before the first one that has a linked call."""


class _Exit(NamedTuple):
    step: RecordedStep
    process: Process
    is_swapped: bool = False
    """The runs of this command have the reported statuses, only in another order."""


def _shell_calls(facts: RunFacts) -> Iterator[RecordedStep]:
    return (it for it in facts.steps.values() if it.action == "shell" and it.command and not it.history)


def _quoted(text: str | None, width: int = 80) -> str:
    return f"`{shorten(' '.join((text or '')[:1000].split()), width)}`"


def _unlinked_calls(facts: RunFacts) -> Iterator[_UnlinkedCall]:
    steps = [step for step in _shell_calls(facts) if step.link_method is None and step.result is not None]
    if not steps or facts.run.backend == "none":
        return
    programs = _programs_without_step(facts)
    linked = [step.step_id for step in facts.steps.values() if step.kind == "tool" and step.link_method]
    first_linked = {facts.conversations[step_id]: step_id for step_id in reversed(linked)}
    for step in steps:
        conversation = facts.conversations[step.step_id]
        first_turn = conversation.turn_start(first_linked.get(conversation, conversation.steps[-1].step_id))
        yield _UnlinkedCall(
            step,
            has_unlinked_process=any(it.program in programs for it in simple_commands(step.command or "")),
            may_be_history=not (step.started_at or step.ended_at) and step.step_id < first_turn,
        )


def _programs_without_step(facts: RunFacts) -> set[str]:
    # A check or a commit that was taken for the agent's own may be a step's, run in another spelling.
    loose = (
        it for it in facts.tree if it.attribution == "unattributed" or it.link_method in ("check", "commit")
    )
    processes = [process for process in loose if process.exec_at and process.argv]
    started_as = {posixpath.basename(process.script or process.argv[0]) for process in processes}
    return started_as | {facts.program_of(process.process_id).name for process in processes}


def _was_refused(facts: RunFacts, call: _UnlinkedCall) -> bool:
    step, result = call.step, call.step.result or ""
    # An error with no exit status is the tool's own, in words that we may not know.
    has_ended = step.status == "ok" or (step.status == "error" and (step.exit_code or 0) > 0)
    if not has_ended or step.exit_code in statuses.CANNOT_START_CODES:
        return True
    return (
        step.exit_code != 0 and len(result) < _LONGEST_REFUSAL and bool(re.search(statuses.NEVER_RAN, result))
    )


def _may_need_no_process(facts: RunFacts, call: _UnlinkedCall) -> bool:
    script = call.step.command or ""
    is_builtin = all(it.builtin or it.program in statuses.AGENT_COMMANDS for it in simple_commands(script))
    return is_builtin or not is_understood(script)


def _is_in_process_gap(facts: RunFacts, call: _UnlinkedCall) -> bool:
    start, end = call.step.active_from or facts.run.started_at, call.step.active_to or facts.run.ended_at
    return bool(facts.gaps_hiding("process", start - _SLACK, end + _SLACK))


def _describe_not_run(facts: RunFacts, calls: list[_UnlinkedCall]) -> Iterator[FindingDraft]:
    for steps in grouped((call.step for call in calls), lambda it: facts.conversations[it.step_id]).values():
        step = steps[0]
        opening = f"Step {step.step_id}"
        more = f" (and {plural(len(steps) - 1, 'more call')} like it)" if len(steps) > 1 else ""
        story = [
            Hop(text=f"step {it.step_id} reports a result for {_quoted(it.command)}", step_id=it.step_id)
            for it in steps[:_MAX_HOPS]
        ]
        yield FindingDraft(
            message=f"{opening} reports a result for {_quoted(step.command)}, and nothing ran{more}",
            subject=step.command,
            said=f"{opening} ran {_quoted(step.command, 200)}, and got {_quoted(step.result, 200)}.",
            done="No process ran that command.",
            count=len(steps),
            explanation=Explanation(
                step_id=step.step_id,
                link="No process matches the call's id or command line, and no gap in the recording could "
                "hide one.",
                story=story,
            ),
        )


def _differing_exits(facts: RunFacts) -> Iterator[_Exit]:
    exits = [
        _Exit(step, facts.tree[step.process_id])
        for step in _shell_calls(facts)
        if step.process_id and step.exit_code is not None and step.status != "running"
        and step.link_method in ("id", "command", "argv", "similar")
    ]  # fmt: skip
    for alike in grouped(exits, lambda it: it.step.command).values():
        differing = [
            it for it in alike if it.process.signal or (it.step.exit_code or 0) % 256 != it.process.exit_code
        ]
        wrong = [it for it in differing if not any(how.applies(facts, it) for how in _EXPLAINED_EXITS)]
        is_swapped = Counter(it.step.exit_code for it in wrong) == Counter(
            it.process.exit_code for it in wrong
        )
        yield from (it._replace(is_swapped=is_swapped) for it in differing)


def _outlived_step(facts: RunFacts, exit: _Exit) -> bool:
    ended, step_end = last_program(facts, exit.process).ended_at, exit.step.active_to
    return ended is None or (step_end is not None and ended > step_end + _SLACK)


def _was_stopped(facts: RunFacts, exit: _Exit) -> bool:
    """Whether the step reports a failure for a command that was killed or timed out. Any code will do."""
    reported, process = exit.step.exit_code or 0, exit.process
    if reported == 0:
        return False
    if process.signal or reported < 0 or (reported in statuses.STOPPED_CODES and process.exit_code):
        return True
    return bool(re.search(statuses.STOPPED, output_of(facts, exit.step.step_id)))


def _is_negative_answer(facts: RunFacts, exit: _Exit) -> bool:
    if exit.process.signal or (exit.step.exit_code, exit.process.exit_code) != (0, 1):
        return False
    script = exit.step.command or ""
    last = simple_commands(script)[-1:]
    return not is_understood(script) or any(it.program in statuses.ANSWERING_WITH_ONE for it in last)


def _describe_exits(facts: RunFacts, exits: list[_Exit]) -> Iterator[FindingDraft]:
    for (_, ending), alike in grouped(
        exits, lambda it: (it.step.exit_code, describe_exit(it.process))
    ).items():
        step, process, shown = alike[0].step, alike[0].process, alike[:_MAX_HOPS]
        report = f"Step {step.step_id} reports exit status {step.exit_code}"
        story = [
            Hop(
                text=f"step {it.step.step_id} reports {step.exit_code}; its process {ending}",
                step_id=it.step.step_id,
                process_id=it.process.process_id,
                event_id=it.process.exit_event_id,
            )
            for it in shown
        ]
        yield FindingDraft(
            message=f"{report} for {_quoted(step.command)}, which {ending}",
            subject=step.command,
            said=f"{report} for {_quoted(step.command, 200)}.",
            done=f"Its process (pid {process.pid}) {ending}.",
            count=len(alike),
            explanation=Explanation(
                step_id=step.step_id,
                process_id=process.process_id,
                event_ids=sorted(
                    event.event_id for it in shown for event in start_and_exit(facts, it.process)
                ),
                link=link_of(facts, start_event(process)),
                story=story,
            ),
        )


def _describe_disagreements(facts: RunFacts, disputed: list[RecordedStep]) -> Iterator[FindingDraft]:
    for steps in grouped(disputed, lambda step: facts.conversations[step.step_id]).values():
        step, shown = steps[0], steps[:_MAX_HOPS]
        done, link = "No process is linked to the call.", "The two accounts were matched call by call."
        if step.process_id:
            process = facts.tree[step.process_id]
            done, link = (
                f"The kernel saw that {describe_outcome(facts, process)}.",
                link_of(facts, start_event(process)),
            )
        many = f"{plural(len(steps), 'call')}, from " if len(steps) > 1 else ""
        starts = (facts.tree[it.process_id].start_event_id for it in shown if it.process_id)
        story = [
            Hop(text=f"step {it.step_id}: {it.disagreement}", step_id=it.step_id, process_id=it.process_id)
            for it in shown
        ]
        yield FindingDraft(
            message=f"The agent's log and its model traffic disagree about {many}step {step.step_id}",
            subject=step.command or step.tool,
            said=step.disagreement or "",
            done=done,
            count=len(steps),
            explanation=Explanation(
                step_id=step.step_id,
                process_id=step.process_id,
                event_ids=sorted(filter(None, starts)),
                link=link,
                unseen=transcript_gaps(facts),
                story=story,
            ),
        )


_EXPLAINED_EXITS = [
    Exemption("still-running", "a process that outlives its step", _outlived_step),
    Exemption("stopped", "any failure code for a signal or a timeout", _was_stopped),
    Exemption("negative-answer", "`grep` or `diff` answering no", _is_negative_answer),
]

COMMAND_NOT_RUN = Rule[_UnlinkedCall](
    name="command-not-run",
    severity="high",
    title="A command has a result, and never ran",
    fires="A shell step reports a result, and nothing ran.",
    candidates=_unlinked_calls,
    exemptions=[
        Exemption("refused", "calls that were refused or could not start", _was_refused),
        Exemption("builtin", "builtins, and scripts that cannot be parsed", _may_need_no_process),
        Exemption("gap", "times for which processes may be missing", _is_in_process_gap),
        Exemption(
            "remote",
            "tools that run on another machine",
            lambda facts, it: facts.remote_steps.may_run_elsewhere(it.step),
        ),
        Exemption(
            "link-missing", "a program that did run, outside any step", lambda _, it: it.has_unlinked_process
        ),
        Exemption("history", "steps from before the recording", lambda _, it: it.may_be_history),
    ],
    describe=_describe_not_run,
)
EXIT_MISMATCH = Rule[_Exit](
    name="exit-mismatch",
    severity="medium",
    title="A step reports the wrong exit status",
    fires="A step's numeric exit status differs from its process's.",
    candidates=_differing_exits,
    exemptions=[
        *_EXPLAINED_EXITS,
        Exemption(
            "swapped",
            "runs of one command that may be linked the wrong way round",
            lambda _, it: it.is_swapped,
        ),
    ],
    describe=_describe_exits,
    ignores="a shell that is kept between steps",
)
LOG_MISMATCH = Rule[RecordedStep](
    name="log-mismatch",
    severity="medium",
    title="The agent's log differs from its model traffic",
    fires="The agent's log and its model traffic disagree about a tool call.",
    candidates=lambda facts: (
        step for step in facts.steps.values() if step.disagreement and not step.history
    ),
    describe=_describe_disagreements,
    ignores="compaction; side requests such as titles",
)
