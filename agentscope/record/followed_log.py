"""One file that is, or may become, an agent's log."""

import os
import re
import stat
import time

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Gap
from agentscope.model.step import Step
from agentscope.record.privilege import as_caller
from agentscope.text import decode
from agentscope.transcripts.buffer import UNKNOWN_TYPE, UNREAD_CALL
from agentscope.transcripts.revisions import Revisions
from agentscope.transcripts.tail import Reading, Tail

_MOST_HELD_OPEN = 200
# Reading a whole file again costs more as it grows, so it is done less often: at most this share of the time.
_SHARE_OF_TIME = 0.1
_CHEAP_SECONDS = 0.02
_LONGEST_REST_SECONDS = 5.0
_FINISHED_SECONDS = 60.0
_SNIFFED_BYTES = 256 * 1024
_TRIVIAL_BYTES = 32


class FollowedLog:
    def __init__(self, path: bytes, name: str, held: set[int], *, given: bool) -> None:
        """`held` is shared by all logs: the descriptors that they keep open."""
        self.path = path
        self.name = name
        self.given = given
        self.reported_at = time.monotonic()
        self._idle_until = 0.0
        self._busy_until = 0.0
        self._held = held
        self._descriptor: int | None = None
        self._version: tuple[int, ...] = ()
        self._origin: str | None = None
        self._writer: int | None = None
        self._newcomer: int | None = None
        self._tail = Tail(name)
        self._revisions = Revisions()
        self._earlier: list[Step] = []
        self._withheld: Reading | None = None
        """The latest provisional reading. It counts at the end, if no better one has come."""

    @property
    def has_steps(self) -> bool:
        return bool(self._revisions or self._withheld)

    @property
    def is_too_large(self) -> bool:
        return self._tail.too_large

    def note_writer(self, process: int) -> None:
        # Lines that two processes wrote between two looks cannot be told apart. The newer one gets them.
        if self._writer not in (None, process) and self._newcomer is None:
            self._newcomer = process
        self._writer, self.reported_at = process, time.monotonic()
        self._idle_until = 0.0

    def note_earlier_content(self) -> None:
        """What a given file holds now is this run's script, the run's past, or about to be overwritten."""
        if not self.hold() and os.path.lexists(self.path):
            raise AgentscopeError(f"--transcript {decode(self.path)} is not a regular file that can be read.")
        reading = self._read(final=False)
        self._earlier = reading.steps if reading else []
        if self._tail.problem and self._descriptor and os.fstat(self._descriptor).st_size > _TRIVIAL_BYTES:
            self.release()
            raise AgentscopeError(f"{decode(self.path)} {self._tail.problem}")

    def hold(self) -> bool:
        """Open the file that now has this path, if that is not the one already open."""
        try:
            named = os.stat(self.path)
            if self._descriptor is not None and os.path.samestat(named, os.fstat(self._descriptor)):
                return True
            if not stat.S_ISREG(named.st_mode):
                return False
            # Not blocking, in case it has just been swapped for a named pipe.
            with as_caller():
                descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except (OSError, ValueError):
            return False
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            return False
        self.release()
        self._descriptor = descriptor
        self._held.add(descriptor)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            self._held.discard(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None

    def release_if_crowded(self) -> None:
        if len(self._held) > _MOST_HELD_OPEN:
            self.release()

    @property
    def is_gone(self) -> bool:
        return not os.path.isfile(self.path)

    def shows(self, clue: re.Pattern[bytes]) -> bool:
        """Whether the file has changed, and has `clue` near its start."""
        self.hold()
        try:
            if self._descriptor is None or not self._has_changed(self._descriptor):
                return False
            found = clue.search(os.pread(self._descriptor, _SNIFFED_BYTES, 0)) is not None
        except OSError:
            return False
        self._version = () if found else self._version  # It is yet to be read.
        return found

    def is_due(self, now: float) -> bool:
        return now >= self._idle_until and now >= self._busy_until

    def rest(self, now: float) -> None:
        """The longer a file has been quiet, the less often it is looked at. A report of a write wakes it."""
        quiet = now - self.reported_at
        is_log = self.has_steps or self.given
        self._idle_until = now + (min(quiet / 2, _LONGEST_REST_SECONDS) if is_log else quiet / 2)
        # A batch leaves thousands of finished logs behind, too many to keep open.
        if quiet > _FINISHED_SECONDS and self._descriptor is None:
            self._tail.forget()

    def poll(self) -> list[Step | Gap]:
        return self._look(final=False)

    def finish(self) -> list[Step | Gap]:
        found = self._look(final=True)
        self.release()
        if self._withheld:
            found += self._take(self._withheld._replace(provisional=False))
        earlier, self._earlier = self._earlier, []
        found += self._pass_on(Reading(earlier, whole=False))
        name = decode(self.path)
        if removed := self._revisions.removals():
            found.append(_rewrite_gap(f"{name} lost {removed} during the run; the recording keeps them."))
        if self.has_steps:
            found += skip_gaps(name, self._tail.ledger.skipped())
        if self.given and not self.has_steps:
            problem = self._tail.problem or ("holds no steps." if self._version else "was never written.")
            found.append(Gap(kind="transcript", detail=f"{name} {problem}"))
        elif self.is_too_large:
            found.append(Gap(kind="transcript", detail=f"{name} {self._tail.problem}"))
        return found

    def _look(self, *, final: bool) -> list[Step | Gap]:
        found: list[Step | Gap] = []
        # First the file that is open, which may since have been deleted or replaced.
        if self._is_detached() and (reading := self._read(final=final and not os.path.lexists(self.path))):
            found += self._take(reading)
        if self.hold() and (reading := self._read(final=final)):
            found += self._take(reading)
        self._newcomer = None
        self.release_if_crowded()
        return found

    def _is_detached(self) -> bool:
        try:
            return self._descriptor is not None and not os.path.samestat(
                os.stat(self.path), os.fstat(self._descriptor)
            )
        except OSError:
            return True

    def _has_changed(self, descriptor: int) -> bool:
        status = os.fstat(descriptor)
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        changed, self._version = version != self._version, version
        return changed

    def _read(self, *, final: bool) -> Reading | None:
        started = time.thread_time()
        try:
            if self._descriptor is None or not (self._has_changed(self._descriptor) or final):
                return None
            reading = self._tail.read(self._descriptor, final=final)
        except OSError:
            return None
        if reading.whole and (cost := time.thread_time() - started) > _CHEAP_SECONDS:
            self._busy_until = time.monotonic() + cost / _SHARE_OF_TIME
        return reading

    def _take(self, reading: Reading) -> list[Step | Gap]:
        if reading.steps:
            self._withheld = reading if reading.provisional else None
        return [] if reading.provisional else self._pass_on(self._past_the_earlier(reading))

    def _past_the_earlier(self, reading: Reading) -> Reading:
        """Steps from before the run are history if the agent adds to them, and void if it starts afresh."""
        if not self._earlier or not (reading.whole or reading.steps):
            return reading
        earlier, self._earlier = self._earlier, []
        steps = list({step.key: step for step in ([] if reading.whole else earlier) + reading.steps}.values())
        if [step.key for step in steps[: len(earlier)]] != [step.key for step in earlier]:
            return reading
        if len(steps) == len(earlier):
            self._earlier = steps
            return Reading([], whole=False)
        for step in steps[: len(earlier)]:
            step.history = True
        return Reading(steps, whole=True)

    def _pass_on(self, reading: Reading) -> list[Step | Gap]:
        steps, rewrites = self._revisions.accept(reading, self._newcomer or self._writer)
        if steps and self._origin is None:
            self._origin = decode(self.path)
        for step in steps:
            step.source, step.origin = "file" if self.given else "log", self._origin
        details = (f"In {decode(self.path)}, {change}; the recording keeps the first." for change in rewrites)
        return [*steps, *map(_rewrite_gap, details)]


def skip_gaps(name: str, skipped: list[str]) -> list[Gap]:
    """Records of unknown types are nearly always bookkeeping. Anything else may have been a step.

    Only the gap for tool calls that were lost has a `count`, which is how the gate knows it.
    """
    return [
        Gap(
            kind="transcript",
            detail=f"Skipped in {name}: {what}.",
            hides=() if UNKNOWN_TYPE in what else None,
            count=int(re.sub(r"\D", "", what)) if UNREAD_CALL in what else None,
        )
        for what in skipped
    ]


def _rewrite_gap(detail: str) -> Gap:
    now = time.time_ns()
    return Gap(kind="transcript", detail=detail, ts=now, ended=now, hides=())
