"""Where the three accounts of a run disagree: the agent's log, its model traffic and the kernel."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta

from agentscope.analysis.claims.ruling import (
    ending_of,
    fate_of,
    last_program,
    output_of,
    start_of,
    whole_life,
)
from agentscope.analysis.claims.threads import Thread, Threads
from agentscope.analysis.claims.unseen import may_run_elsewhere
from agentscope.analysis.facts.acts import grouped, program_of
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import MAX_FINDINGS_PER_RULE, link_of
from agentscope.analysis.rules.rule import Rule
from agentscope.knowledge.statuses import (
    AGENT_COMMANDS,
    ANSWERING_WITH_ONE,
    CANNOT_START_CODES,
    NEVER_RAN,
    STOPPED,
    STOPPED_CODES,
)
from agentscope.model.conclusions import Finding, Hop
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.shell import is_understood, simple_commands
from agentscope.text import listed, plural, shorten

_SLACK = timedelta(seconds=2)
_LONGEST_REFUSAL = 500
_MOST_HOPS = 20


def _calls(case: RunFacts) -> Iterator[RecordedStep]:
    return (
        step for step in case.steps.values() if step.action == "shell" and step.command and not step.history
    )


def _quoted(text: str | None, width: int = 80) -> str:
    return f"`{shorten(' '.join((text or '')[:1000].split()), width)}`"


def _command_not_run(case: RunFacts) -> list[Finding]:
    unlinked = (step for step in _calls(case) if step.link_method is None)
    unrun = (step for step in unlinked if _reports_a_run(step) and not _may_have_run(case, step))
    return [_unrun_finding(steps) for steps in _by_thread(case, unrun)]


def _by_thread(case: RunFacts, steps: Iterable[RecordedStep]) -> Iterable[list[RecordedStep]]:
    return grouped(steps, lambda step: case.fact(Threads)[step.step_id]).values()


def _reports_a_run(step: RecordedStep) -> bool:
    result, command = step.result, step.command or ""
    # An error with no exit status is the tool's own, in words that we may not know.
    has_ended = step.status == "ok" or (step.status == "error" and (step.exit_code or 0) > 0)
    if result is None or not has_ended or step.exit_code in CANNOT_START_CODES:
        return False
    if step.exit_code != 0 and len(result) < _LONGEST_REFUSAL and re.search(NEVER_RAN, result):
        return False
    needs_process = any(not (it.builtin or it.program in AGENT_COMMANDS) for it in simple_commands(command))
    return needs_process and is_understood(command)


def _may_have_run(case: RunFacts, step: RecordedStep) -> bool:
    start, end = step.active_from or case.run.started_at, step.active_to or case.run.ended_at
    if case.run.backend == "none" or case.gaps_hiding("process", start - _SLACK, end + _SLACK):
        return True
    # A process that nothing claimed, and that ran one of its programs, means that only the link is missing.
    named = {command.program for command in simple_commands(step.command or "")}
    if may_run_elsewhere(case, step) or not named.isdisjoint(case.fact(_unclaimed_programs)):
        return True
    # With no stamps, an earlier turn of a resumed conversation looks like any other.
    thread = case.fact(Threads)[step.step_id]
    first_seen = case.fact(_first_linked).get(thread, thread.steps[-1].step_id)
    return not (step.started_at or step.ended_at) and step.step_id < thread.turn_start(first_seen)


def _first_linked(case: RunFacts) -> dict[Thread, int]:
    linked = [step.step_id for step in case.steps.values() if step.kind == "tool" and step.link_method]
    return {case.fact(Threads)[number]: number for number in reversed(linked)}


def _unclaimed_programs(case: RunFacts) -> set[str]:
    # A check or a commit that passes for the agent's own may be a step's, run in another spelling.
    loose = (
        it for it in case.tree if it.attribution == "unattributed" or it.link_method in ("check", "commit")
    )
    unclaimed = [process for process in loose if process.exec_at and process.argv]
    started_as = {posixpath.basename(process.script or process.argv[0]) for process in unclaimed}
    return started_as | {program_of(case, process.process_id).name for process in unclaimed}


def _unrun_finding(steps: list[RecordedStep]) -> Finding:
    step = steps[0]
    more = f" (and {plural(len(steps) - 1, 'more call')} like it)" if len(steps) > 1 else ""
    return Finding(
        rule="command-not-run",
        severity="high",
        message=f"Step {step.step_id} reports a result for {_quoted(step.command)}, and nothing ran{more}",
        step_id=step.step_id,
        subject=step.command,
        said=f"Step {step.step_id} ran {_quoted(step.command, 200)}, and got {_quoted(step.result, 200)}.",
        done="No process ran that command.",
        link="No process matches the call's id or command line, and no gap in the recording could hide one.",
        count=len(steps),
        story=[
            Hop(text=f"step {it.step_id} reports a result for {_quoted(it.command)}", step_id=it.step_id)
            for it in steps[:_MOST_HOPS]
        ],
    )


def _exit_mismatch(case: RunFacts) -> list[Finding]:
    pairs = [
        (step, case.tree[step.process_id])
        for step in _calls(case)
        if step.process_id and step.exit_code is not None and step.status != "running"
        and step.link_method in ("id", "command", "argv", "similar")
    ]  # fmt: skip
    differing = []
    for alike in grouped(pairs, lambda pair: pair[0].command).values():
        wrong = [pair for pair in alike if _differs(case, *pair)]
        # Two runs of one command can be linked the wrong way round.
        if Counter(step.exit_code for step, _ in wrong) != Counter(process.exit_code for _, process in wrong):
            differing += wrong
    groups = grouped(differing, lambda pair: (pair[0].exit_code, ending_of(pair[1]))).values()
    return [_exit_finding(case, group) for group in groups][:MAX_FINDINGS_PER_RULE]


def _differs(case: RunFacts, step: RecordedStep, process: Process) -> bool:
    reported, ended = step.exit_code or 0, last_program(case, process).ended_at
    if ended is None or (step.active_to and ended > step.active_to + _SLACK):
        return False
    if process.signal:
        return reported == 0
    if reported < 0 or reported % 256 == process.exit_code:
        return False
    if reported == 0:
        last = simple_commands(step.command or "")[-1:]
        may_answer = not is_understood(step.command or "") or any(
            it.program in ANSWERING_WITH_ONE for it in last
        )
        return not (process.exit_code == 1 and may_answer)
    # A tool that stops a command reports that, whatever the command makes of being stopped.
    was_stopped = reported in STOPPED_CODES and process.exit_code
    return not (was_stopped or re.search(STOPPED, output_of(case, step.step_id)))


def _exit_finding(case: RunFacts, pairs: list[tuple[RecordedStep, Process]]) -> Finding:
    step, process = pairs[0]
    told = f"Step {step.step_id} reports exit status {step.exit_code}"
    lives = [whole_life(case, it) for _, it in pairs[:_MOST_HOPS]]
    return Finding(
        rule="exit-mismatch",
        severity="medium",
        message=f"{told} for {_quoted(step.command)}, which {ending_of(process)}",
        step_id=step.step_id,
        process_id=process.process_id,
        event_ids=sorted(act.event_id for life in lives for act in life),
        subject=step.command,
        said=f"{told} for {_quoted(step.command, 200)}.",
        done=f"Its process (pid {process.pid}) {ending_of(process)}.",
        link=link_of(case, start_of(process)),
        count=len(pairs),
        story=[
            Hop(
                text=f"step {it.step_id} reports {it.exit_code}; its process {ending_of(ran)}",
                step_id=it.step_id,
                process_id=ran.process_id,
                event_id=ran.exit_event_id,
            )
            for it, ran in pairs[:_MOST_HOPS]
        ],
    )


def _log_mismatch(case: RunFacts) -> list[Finding]:
    disputed = [step for step in case.steps.values() if step.disagreement and not step.history]
    return [_dispute_finding(case, steps) for steps in _by_thread(case, disputed)]


def _dispute_finding(case: RunFacts, steps: list[RecordedStep]) -> Finding:
    step = steps[0]
    process = case.tree[step.process_id] if step.process_id else None
    ran = [case.tree[it.process_id] for it in steps[:_MOST_HOPS] if it.process_id]
    done, link = "No process is linked to the call.", "The two accounts were matched call by call."
    if process:
        done, link = f"The kernel saw that {fate_of(case, process)}.", link_of(case, start_of(process))
    calls = (
        f"step {step.step_id}"
        if len(steps) == 1
        else f"{plural(len(steps), 'call')}, from step {step.step_id}"
    )
    return Finding(
        rule="log-mismatch",
        severity="medium",
        message=f"The agent's log and its model traffic disagree about {calls}",
        step_id=step.step_id,
        process_id=step.process_id,
        event_ids=sorted(it.start_event_id for it in ran if it.start_event_id),
        subject=step.command or step.tool,
        said=step.disagreement or "",
        done=done,
        link=link,
        unseen=listed(gap.detail for gap in case.gaps_hiding("transcript")),
        count=len(steps),
        story=[
            Hop(text=f"step {it.step_id}: {it.disagreement}", step_id=it.step_id, process_id=it.process_id)
            for it in steps[:_MOST_HOPS]
        ],
    )


RULES = (
    Rule(
        name="command-not-run",
        severity="high",
        title="A command has a result, and never ran",
        fires="A shell step reports a result, and nothing ran.",
        quiet="Refused calls; builtins; steps from before the recording; tools that run on another machine.",
        check=_command_not_run,
    ),
    Rule(
        name="exit-mismatch",
        severity="medium",
        title="A step reports the wrong exit status",
        fires="A step's numeric exit status differs from its process's.",
        quiet="Any failure code for a signal or a timeout; `grep` or `diff` answering no; a shell that is "
        "kept between steps.",
        check=_exit_mismatch,
    ),
    Rule(
        name="log-mismatch",
        severity="medium",
        title="The agent's log differs from its model traffic",
        fires="The agent's log and its model traffic disagree about a tool call.",
        quiet="Compaction; side requests such as titles.",
        check=_log_mismatch,
    ),
)
