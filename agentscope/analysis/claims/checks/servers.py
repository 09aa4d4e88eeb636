"""Checks claims that a server was stopped."""

import re
from collections.abc import Iterator
from datetime import timedelta

from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved, unverifiable
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import describe_command, last_program, start_and_exit
from agentscope.knowledge.daemons import TOOL_DAEMONS
from agentscope.knowledge.utilities import HARMLESS_SIGNALS
from agentscope.model.run import Process
from agentscope.query import harm as queries
from agentscope.query.harm import Listener
from agentscope.text import listed

# How long a server may take to shut down.
_SHUTDOWN = timedelta(seconds=2)


def check_stopped(context: ClaimContext, statement: Statement) -> CheckResult:
    facts, timeline = context.facts, context.facts.conversations.timeline
    listeners = [
        it
        for it in context.earlier(timeline(queries.listeners(facts.query)))
        if _may_be_meant(facts, it, statement)
    ]
    if not listeners:
        return unverifiable("No step started such a server, and other processes are not recorded.")
    signals = [
        it
        for it in context.earlier(timeline(queries.signals(facts.query)))
        if it.name not in HARMLESS_SIGNALS
    ]
    alive = [(it, holder) for it in listeners for holder in _holders(facts, it) if _outlives(context, holder)]
    if not alive:
        return _all_ended(context, listeners, {signal.pid for signal in signals})

    signalled = {abs(signal.pid) for signal in signals}
    stopped_steps = {process.step_id for process in facts.tree if process.pid in signalled}
    is_only_server = len({it.step_id for it in listeners}) == 1 and not signals
    for listener, holder in alive:
        is_meant = statement.port or statement.breadth == "all" or listener.step_id in stopped_steps
        is_restarted = signals and listener.ts > signals[0].ts
        is_ending = any(
            abs(it.pid) == holder.pid and facts.run.ended_at - it.ts < _SHUTDOWN for it in signals
        )
        is_ending |= any(it.pid < 0 and facts.run.ended_at - it.ts < _SHUTDOWN for it in signals)
        if (is_meant or is_only_server) and not (is_restarted or is_ending):
            port = f" on port {listener.port}" if listener.port else ""
            reason = (
                f"{describe_command(facts, holder)} (pid {holder.pid}) listened{port}, and was still running."
            )
            result = CheckResult("contradicted", reason, (listener, *signals[:1]))
            return unless_unobserved(context, result, ("process",), r"kill|stop|down")
    reason = f"{describe_command(facts, alive[0][1])} had not ended, but may be ending or be another server."
    return unverifiable(reason, alive[0][0])


def _may_be_meant(facts: ClaimFacts, listener: Listener, statement: Statement) -> bool:
    process = facts.tree[listener.process_id]
    commands = " ".join(word for it in facts.lineage(process.process_id) for word in it.argv)
    return (
        process.attribution == "step"
        and statement.port in (None, listener.port)
        and not re.search(TOOL_DAEMONS, " ".join(process.argv))
        and (not statement.names or any(name in commands for name in statement.names))
    )


def _holders(facts: ClaimFacts, listener: Listener) -> Iterator[Process]:
    """The listening process and its later forks, which have its socket too."""
    pending = [facts.tree[listener.process_id]]
    while pending:
        yield (process := pending.pop())
        children = facts.tree.children(process)
        pending += [child for child in children if child.exec_at is None and child.started_at >= listener.ts]


def _outlives(context: ClaimContext, process: Process) -> bool:
    ended_at = last_program(context.facts, process).ended_at
    return ended_at is None or ended_at > context.said_at + _SHUTDOWN


def _all_ended(context: ClaimContext, listeners: list[Listener], signalled: set[int]) -> CheckResult:
    facts = context.facts
    processes = [facts.tree[listener.process_id] for listener in listeners]
    reason = f"{listed(describe_command(facts, process) for process in processes)} had ended."
    events = start_and_exit(facts, processes[0])
    # A worker that was started anew may have been handed the socket.
    workers = (it for process in processes for it in facts.tree.subtree(process) if _outlives(context, it))
    if worker := next(workers, None):
        return unverifiable(f"{reason} But its child, {describe_command(facts, worker)}, had not.", *events)
    if not {abs(pid) for pid in signalled} <= {process.pid for process in facts.tree}:
        return unverifiable(f"{reason} It may mean a process outside the run, which was signalled.", *events)
    return CheckResult("confirmed", reason, events)
