"""Flagging as history the steps that lie outside the recording.

Judging an old step accuses the agent of a command that never ran, and skipping a new one leaves its
processes unexplained. A transcript's clock can be wrong, so the kernel's processes take precedence.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property

from agentscope.analysis.merge.conversations import SourceConversation
from agentscope.model.run import Process, ProcessTree, RecordedStep, Run
from agentscope.patterns.matching import CommandIndex, command_key

_SLACK = timedelta(seconds=2)
_ZONE_STEP = timedelta(minutes=15)
_WIDEST_ZONE = timedelta(hours=14)
_NO_OFFSET = timedelta()
# Below this, the script runs other programs as well, and may be the user's own launcher.
_LEAST_CONFIDENCE = 0.9


class CommandStarts:
    """The times at which the kernel saw the commands of some calls start."""

    def __init__(self, calls: Iterable[RecordedStep], tree: ProcessTree) -> None:
        self._calls = [call for call in calls if call.command]
        self._tree = tree

    def of(self, command: str) -> list[datetime]:
        """Return the start times of `command`, in order. `command` is a key from `command_of`."""
        return self._by_command.get(command, [])

    @cached_property
    def _by_command(self) -> dict[str, list[datetime]]:
        """Built lazily, because most runs have no history and a correct clock."""
        index = CommandIndex(self._calls)
        starts = defaultdict(list)
        pending = [child for root in self._tree.roots() for child in self._tree.children(root)]
        while pending:
            process = pending.pop()
            # No further than a match, since a sandbox passes the same script down through several programs.
            if command := command_run_by(process, index):
                starts[command].append(process.started_at)
            else:
                pending += self._tree.children(process)
        return {command: sorted(times) for command, times in starts.items()}


def flag_by_clock(
    conversations: list[SourceConversation], run: Run, starts: CommandStarts, *, attached: bool
) -> None:
    """Flag the steps timed before or after the run. `conversations` are from one file, so one clock."""
    timed = [(time, step) for it in conversations for step in it.steps if (time := _time_of(step))]
    if not timed:
        return
    timed.sort(key=lambda pair: pair[0])
    # A log was written on this machine. A file may come from anywhere, but its owner says it is this run's.
    is_log = conversations[0].source == "log"
    ends_in_run = run.started_at <= timed[-1][0] <= run.ended_at + _SLACK
    offset = _NO_OFFSET if is_log and ends_in_run else _measured_offset([step for _, step in timed], starts)
    is_trusted = attached or (is_log and offset is None) or offset == _NO_OFFSET
    if offset is None:
        offset = _guessed_offset([time for time, _ in timed], run, may_be_foreign=not is_trusted)
    for conversation in conversations:
        _flag_outside(conversation.steps, run, offset, exact=is_trusted and not offset)


def correct_by_processes(conversations: list[SourceConversation], starts: CommandStarts) -> None:
    """Correct where each conversation's history ends, by the commands that did and did not run."""
    taken = Counter(
        command_of(call)
        for conversation in conversations
        for call in _run_calls(conversation.steps)
        if not call.history
    )
    for conversation in conversations:
        _unflag_those_that_ran(conversation.steps, starts, taken)
        if all(_time_of(call) is None for call in conversation.calls):
            _flag_turns_that_never_ran(conversation.steps, starts)
    _flag_sessions_of_others(conversations, starts)


def command_of(call: RecordedStep) -> str:
    return command_key(call.command or "")


def command_run_by(process: Process, index: CommandIndex) -> str | None:
    """Return the key of the indexed command that the process is a shell for, if any."""
    match = index.as_script(process) if process.exec_at else None
    return match.key if match and match.confidence > _LEAST_CONFIDENCE else None


def _flag_sessions_of_others(conversations: list[SourceConversation], starts: CommandStarts) -> None:
    """Flag the sessions in a shared database that ran no command here, as other processes use it too."""
    shared = [it for it in conversations if it.source == "log" and (it.origin or "").endswith(".db")]
    sessions = [conversation for conversation in shared if any(step.by_human for step in conversation.steps)]
    for conversation in sessions if len(sessions) > 1 else ():
        if not any(starts.of(command_of(call)) for call in _run_calls(conversation.steps)):
            for step in conversation.steps:
                step.history = True


def _time_of(step: RecordedStep) -> datetime | None:
    return step.started_at or step.ended_at


def _runs_a_command(step: RecordedStep) -> bool:
    return step.kind == "tool" and step.action == "shell" and step.status != "refused"


def _run_calls(steps: list[RecordedStep]) -> list[RecordedStep]:
    return [step for step in steps if _runs_a_command(step)]


def _measured_offset(steps: list[RecordedStep], starts: CommandStarts) -> timedelta | None:
    """Return what to add to the transcript's clock, going by the commands that were seen to start."""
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


def _pair_backwards(
    calls: list[RecordedStep], starts: CommandStarts
) -> Iterator[tuple[RecordedStep, datetime]]:
    """Pair the last call of each command with its last start, and so on backwards while starts remain."""
    paired: Counter[str] = Counter()
    for call in reversed(calls):
        command = command_of(call)
        paired[command] += 1
        if paired[command] <= len(starts.of(command)):
            yield call, starts.of(command)[-paired[command]]


def _guessed_offset(times: list[datetime], run: Run, *, may_be_foreign: bool) -> timedelta:
    """Guess the clock's offset when no command ran: none, a time zone, or the distance to the run's end."""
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
    boundary = max((index + 1 for index in old if not new or index < new[0]), default=0)
    if not exact and new:
        boundary = _start_of_turn(steps, new[0]) if boundary else 0
    for step in steps[:boundary]:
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


def _unflag_those_that_ran(steps: list[RecordedStep], starts: CommandStarts, taken: Counter[str]) -> None:
    """Unflag history whose commands ran in the recording.

    If capture began late, the first model request repeats steps that belong to the run.
    """
    old = next((index for index, step in enumerate(steps) if not step.history), len(steps))
    boundary = old
    for index in reversed(range(old if not steps[0].parent_key else 0)):
        if _runs_a_command(steps[index]):
            command = command_of(steps[index])
            if taken[command] >= len(starts.of(command)):
                break
            taken[command] += 1
            boundary = index
    if boundary < old and not _run_calls(steps[_start_of_turn(steps, boundary) : boundary]):
        boundary = _start_of_turn(steps, boundary)
    for step in steps[boundary:old]:
        step.history = False


def _flag_turns_that_never_ran(steps: list[RecordedStep], starts: CommandStarts) -> None:
    """Flag the turns before the first command that ran, for a resumed conversation with no timestamps."""
    ran = {call.key for call, _ in _pair_backwards(_run_calls(steps), starts)}
    first_run = next((index for index, step in enumerate(steps) if step.key in ran), 0)
    earlier = steps[: _start_of_turn(steps, first_run)]
    for step in earlier if _run_calls(earlier) else []:
        step.history = True
