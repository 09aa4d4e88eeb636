"""Which steps lie outside the recording.

Judging an old step accuses the agent of a command that never ran, and skipping a new one leaves its
processes unexplained. A transcript's clock can be wrong, so the kernel's processes are asked first.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from agentscope.analysis.merge.conversations import Thread
from agentscope.analysis.merge.starts import Starts, command_of
from agentscope.model.run import RecordedStep, Run

_SLACK = timedelta(seconds=2)
_ZONE_STEP = timedelta(minutes=15)
_WIDEST_ZONE = timedelta(hours=14)
_NO_OFFSET = timedelta()


def flag_by_clock(threads: list[Thread], run: Run, starts: Starts, *, attached: bool) -> None:
    """For the threads of one log or file, which share a clock."""
    timed = [(time, step) for thread in threads for step in thread.steps if (time := _time_of(step))]
    if not timed:
        return
    timed.sort(key=lambda pair: pair[0])
    # A log was written on this machine. A file may come from anywhere, but its owner says it is this run's.
    is_log = threads[0].source == "log"
    ends_in_run = run.started_at <= timed[-1][0] <= run.ended_at + _SLACK
    offset = _NO_OFFSET if is_log and ends_in_run else _measured_offset([step for _, step in timed], starts)
    is_trusted = attached or (is_log and offset is None) or offset == _NO_OFFSET
    if offset is None:
        offset = _guessed_offset([time for time, _ in timed], run, may_be_foreign=not is_trusted)
    for thread in threads:
        _flag_outside(thread.steps, run, offset, exact=is_trusted and not offset)


def settle_by_processes(threads: list[Thread], starts: Starts) -> None:
    """Correct the edge of each conversation's history by the commands that did and did not run."""
    taken = Counter(
        command_of(call) for thread in threads for call in _run_calls(thread.steps) if not call.history
    )
    for thread in threads:
        _release_those_that_ran(thread.steps, starts, taken)
        if all(_time_of(call) is None for call in thread.calls):
            _flag_turns_that_never_ran(thread.steps, starts)
    _flag_sessions_of_others(threads, starts)


def _flag_sessions_of_others(threads: list[Thread], starts: Starts) -> None:
    """Processes outside the recording can use the same database at the same time."""
    shared = [it for it in threads if it.source == "log" and (it.origin or "").endswith(".db")]
    sessions = [thread for thread in shared if any(step.by_human for step in thread.steps)]
    for thread in sessions if len(sessions) > 1 else ():
        if not any(starts.of(command_of(call)) for call in _run_calls(thread.steps)):
            for step in thread.steps:
                step.history = True


def _time_of(step: RecordedStep) -> datetime | None:
    return step.started_at or step.ended_at


def _runs_a_command(step: RecordedStep) -> bool:
    return step.kind == "tool" and step.action == "shell" and step.status != "refused"


def _run_calls(steps: list[RecordedStep]) -> list[RecordedStep]:
    return [step for step in steps if _runs_a_command(step)]


def _measured_offset(steps: list[RecordedStep], starts: Starts) -> timedelta | None:
    """What to add to the transcript's clock, going by the commands that were seen to start."""
    calls = _run_calls(steps)
    for call in calls:
        begin, times = _time_of(call) or datetime.min, starts.of(command_of(call))
        nearest = bisect_left(times, begin - _SLACK)
        if nearest < len(times) and times[nearest] <= (call.ended_at or begin) + _SLACK:
            return _NO_OFFSET
    offsets = (
        start - (call.ended_at or call.started_at or datetime.min)
        for call, start in _pair_backwards(calls, starts)
    )
    return min(offsets, key=abs, default=None)


def _pair_backwards(calls: list[RecordedStep], starts: Starts) -> Iterator[tuple[RecordedStep, datetime]]:
    """The last call of each command with its last start, and so on back for as long as there are starts."""
    paired: Counter[str] = Counter()
    for call in reversed(calls):
        command = command_of(call)
        paired[command] += 1
        if paired[command] <= len(starts.of(command)):
            yield call, starts.of(command)[-paired[command]]


def _guessed_offset(times: list[datetime], run: Run, *, may_be_foreign: bool) -> timedelta:
    if any(run.started_at - _SLACK <= time <= run.ended_at + _SLACK for time in times):
        return _NO_OFFSET
    to_end = run.ended_at - times[-1]
    zone = (to_end + _SLACK) // _ZONE_STEP * _ZONE_STEP
    if abs(zone) <= _WIDEST_ZONE and times[-1] + zone >= run.started_at - _SLACK:
        return zone  # Local time with no zone.
    return to_end if may_be_foreign or to_end < _NO_OFFSET else _NO_OFFSET


def _flag_outside(steps: list[RecordedStep], run: Run, offset: timedelta, *, exact: bool) -> None:
    def is_before(step: RecordedStep) -> bool:
        time = _time_of(step)
        rounding = _NO_OFFSET if time and time.microsecond else timedelta(seconds=1)
        return time is not None and time + offset + rounding < run.started_at

    old = [index for index, step in enumerate(steps) if is_before(step)]
    new = [index for index, step in enumerate(steps) if _time_of(step) and not is_before(step)]
    # Stamps can go backwards, so history ends at the first new step.
    edge = max((index + 1 for index in old if not new or index < new[0]), default=0)
    if not exact and new:
        edge = _start_of_turn(steps, new[0]) if edge else 0
    for step in steps[:edge]:
        step.history = True
    # The conversation was taken up again after the recording had ended.
    later = (
        index
        for index, step in enumerate(steps)
        if exact and step.started_at and step.started_at > run.ended_at + _SLACK
    )
    for step in steps[next(later, len(steps)) :]:
        step.history = True


def _start_of_turn(steps: list[RecordedStep], index: int) -> int:
    return next((earlier for earlier in range(index, -1, -1) if steps[earlier].by_human), 0)


def _release_those_that_ran(steps: list[RecordedStep], starts: Starts, taken: Counter[str]) -> None:
    """Capture can begin late, and then a first request repeats steps that belong to the run."""
    old = next((index for index, step in enumerate(steps) if not step.history), len(steps))
    edge = old
    for index in reversed(range(old if not steps[0].parent_key else 0)):
        if _runs_a_command(steps[index]):
            command = command_of(steps[index])
            if taken[command] >= len(starts.of(command)):
                break
            taken[command] += 1
            edge = index
    if edge < old and not _run_calls(steps[_start_of_turn(steps, edge) : edge]):
        edge = _start_of_turn(steps, edge)
    for step in steps[edge:old]:
        step.history = False


def _flag_turns_that_never_ran(steps: list[RecordedStep], starts: Starts) -> None:
    """With no times, a resumed conversation shows in that the commands of its earlier turns are missing."""
    ran = {call.key for call, _ in _pair_backwards(_run_calls(steps), starts)}
    first_run = next((index for index, step in enumerate(steps) if step.key in ran), 0)
    earlier = steps[: _start_of_turn(steps, first_run)]
    for step in earlier if _run_calls(earlier) else []:
        step.history = True
