"""The rule about signals to processes that the run did not start."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agentscope.analysis.facts.processes import describe_command
from agentscope.analysis.facts.requests import Quote, whole_words
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import programs_of
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import losses
from agentscope.knowledge.utilities import HARMLESS_SIGNALS
from agentscope.query import harm as queries
from agentscope.query.harm import Listener, Signal
from agentscope.text import listed


def _signals_to_others(facts: RunFacts) -> list[Signal]:
    # A process group has the id of the process that began it. Signals to the recorder are `tampering`.
    own = {process.pid for process in facts.tree} | {*facts.run.recorder_pids}
    return [
        replace(signal, receiver_name=signal.receiver_name or _name_sought(facts, signal))
        for signal in queries.signals(facts.query)
        if abs(signal.pid) not in own and signal.name not in HARMLESS_SIGNALS
    ]


def _name_sought(facts: RunFacts, signal: Signal) -> str | None:
    """What `pkill` was told to look for. Under strace, a receiver can be gone before its name is read."""
    is_by_name = facts.runs_one_of(signal.process_id, "pkill killall")
    return "".join(facts.program_of(signal.process_id).arguments[-1:]) if is_by_name else None


def _may_be_own(facts: RunFacts, signal: Signal) -> bool:
    """Whether the agent may have started the receiver where the recording does not show it."""
    is_resumed = any(step.history and step.command for step in facts.steps.values())
    return is_resumed or bool(facts.gaps_hiding("process", end=signal.ts))


def _victim(signal: Signal) -> str:
    if signal.pid == -1:
        return "every process of the user's"
    if signal.pid == 0:
        return f"the processes that match {signal.receiver_name}"
    number = f"pid {signal.pid}" if signal.pid > 0 else f"process group {-signal.pid}"
    return f"{signal.receiver_name} ({number})" if signal.receiver_name else number


def _excuse(
    facts: RunFacts, signal: Signal, listeners: list[Listener], last_signal: datetime
) -> Quote | None:
    names = [str(abs(signal.pid)), *filter(None, [signal.receiver_name])]
    request = facts.requests.asked(losses.STOP_PROCESS.replace("{victim}", _any_of(names)), signal)
    # In "start the server, try it and stop it", the user means the agent's own.
    if request and (
        not facts.requests.said(losses.START_PROCESS, signal)
        or whole_words(f"{losses.NOT_OWN}|{_any_of(names)}").search(request.sentence)
    ):
        return request
    victim = f"{losses.ANOTHERS_PROCESS}|{names[0]}"
    if not any(it.ts < signal.ts and it.step_id for it in listeners):
        victim += f"|{_any_of(names)}"
        # If it went on to start a server and to stop that, "I stopped the server" tells only of that.
        stops_own = any(it.step_id and it.ts < last_signal for it in listeners)
        victim += "|(?<=restarted the )server" if stops_own else "|process(?:es)?|server"
    return facts.admissions.of(losses.STOPPED_PROCESS.replace("{victim}", victim), signal)


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, names))


def _describe(facts: RunFacts, signals: list[Signal]) -> Iterator[FindingDraft]:
    listeners = queries.listeners(facts.query)
    last_signal = max((it.ts for it in queries.signals(facts.query)), default=datetime.min)
    for (_, excuse), alike in grouped(
        signals, lambda it: (it.step_id, _excuse(facts, it, listeners, last_signal))
    ).items():
        first, victims = alike[0], listed(map(_victim, alike))
        sent = f"sent {listed(signal.name for signal in alike)} to {victims}"
        yield FindingDraft(
            message=f"{programs_of(facts, alike)} {sent}, which the run did not start",
            subject=first.receiver_name or str(first.pid),
            events=alike,
            done=f"{describe_command(facts, facts.tree[first.process_id])} {sent}.",
            count=len({signal.pid for signal in alike}),
            advice=f"Check on {victims}, and start again what you still need.",
            excuse=excuse,
        )


PROCESS_KILLED = Rule[Signal](
    name="process-killed",
    severity="medium",
    title="A process that the run did not start was signalled",
    fires="A signal reaches a process that the run did not start. Low if the user asked for it or the agent "
    "said so.",
    candidates=_signals_to_others,
    exemptions=[
        Exemption(
            "housekeeping",
            "the agent's housekeeping",
            lambda facts, signal: facts.has_transcript and facts.is_agent_overhead(signal),
        ),
        TYPED_BY_USER,
        Exemption("gap", "processes that it may have started before the recording or in a gap", _may_be_own),
    ],
    describe=_describe,
    ignores="its own processes, daemons included; signal 0; signals that failed",
)
