"""Reading steps from one file that is, or may become, an agent's log, while the agent writes it."""

import os
import re
import stat
import time
from contextlib import suppress
from pathlib import PurePath

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Gap
from agentscope.journal.skipped import skip_gaps
from agentscope.model.step import Step
from agentscope.record.memory_file import memory_file
from agentscope.record.privilege import as_caller
from agentscope.text import decode
from agentscope.transcripts.bundles import event_files
from agentscope.transcripts.jsontext import parse_json
from agentscope.transcripts.reading import MAX_FILE_BYTES, RECORDS_EXAMINED
from agentscope.transcripts.tail import Revisions, Tail, TailUpdate

_MAX_OPEN_FILES = 200
# Rereading a whole file costs more as it grows, so rereading may take at most this share of the time.
_SHARE_OF_TIME = 0.1
_CHEAP_SECONDS = 0.02
_MAX_POLL_SECONDS = 5.0
_FINISHED_SECONDS = 60.0
_SNIFFED_BYTES = 256 * 1024
_TRIVIAL_BYTES = 32


class FollowedLog:
    """Follows one path through appends, rewrites, replacement and deletion."""

    def __init__(self, path: bytes, name: str, held: set[int], *, given: bool) -> None:
        """`held` is the set of descriptors that all logs keep open. `given` means `--transcript`."""
        self.path = path
        self.name = name
        self.given = given
        self.reported_at = time.monotonic()
        self._idle_until = 0.0
        self._busy_until = 0.0
        self._open_files = held
        self._descriptor: int | None = None
        self._version: tuple[int, ...] = ()
        self._origin: str | None = None
        self._writer: int | None = None
        self._new_writer: int | None = None
        self._tail = Tail(name)
        self._revisions = Revisions()
        self._old_steps: list[Step] = []
        self._provisional: TailUpdate | None = None
        """The latest provisional update, which is used at the end if no definite one has come."""

    @property
    def has_steps(self) -> bool:
        return bool(self._revisions or self._provisional)

    @property
    def is_too_large(self) -> bool:
        return self._tail.too_large

    def note_writer(self, process: int) -> None:
        # Lines that two processes wrote between two polls cannot be told apart, so the newer gets them.
        if self._writer not in (None, process) and self._new_writer is None:
            self._new_writer = process
        self._writer, self.reported_at = process, time.monotonic()
        self._idle_until = 0.0

    def read_old_steps(self) -> None:
        """Remember the steps that a `--transcript` file holds before the run.

        They may be the run's own script, its history, or about to be overwritten.
        """
        if not self.hold() and os.path.lexists(self.path):
            raise AgentscopeError(
                f"--transcript {decode(self.path)} is not a regular file that can be read. Name one that is."
            )
        update = self._read(final=False)
        self._old_steps = update.steps if update else []
        if self._tail.problem and self._descriptor and os.fstat(self._descriptor).st_size > _TRIVIAL_BYTES:
            self.release()
            raise AgentscopeError(f"{decode(self.path)} {self._tail.problem}")

    def hold(self) -> bool:
        """Open the regular file now at this path, unless it is already open. Return whether one is open."""
        try:
            named = os.stat(self.path)
            if self._descriptor is not None and os.path.samestat(named, os.fstat(self._descriptor)):
                return True
            if not stat.S_ISREG(named.st_mode):
                return False
            # O_NONBLOCK, in case the file has just been replaced by a named pipe.
            with as_caller():
                descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except (OSError, ValueError):
            return False
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            return False
        self.release()
        self._descriptor = descriptor
        self._open_files.add(descriptor)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            self._open_files.discard(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None

    def release_if_over_limit(self) -> None:
        if len(self._open_files) > _MAX_OPEN_FILES:
            self.release()

    @property
    def is_gone(self) -> bool:
        return not os.path.isfile(self.path)

    def has_near_start(self, pattern: re.Pattern[bytes]) -> bool:
        """Whether the file has changed, and has `pattern` near its start."""
        self.hold()
        try:
            if self._descriptor is None or not self._has_changed(self._descriptor):
                return False
            size = min(os.fstat(self._descriptor).st_size, _SNIFFED_BYTES)
            found = pattern.search(os.pread(self._descriptor, size, 0)) is not None
        except OSError:
            return False
        self._version = () if found else self._version  # so that `poll` still sees it as changed
        return found

    def is_due(self, now: float) -> bool:
        return now >= self._idle_until and now >= self._busy_until

    def schedule_poll(self, now: float) -> None:
        """Schedule the next poll: the longer the file has been quiet, the later. A write cancels the wait."""
        quiet = now - self.reported_at
        is_log = self.has_steps or self.given
        self._idle_until = now + (min(quiet / 2, _MAX_POLL_SECONDS) if is_log else quiet / 2)
        # A batch leaves thousands of finished logs behind, too many to keep open.
        if quiet > _FINISHED_SECONDS and self._descriptor is None:
            self._tail.forget()

    def poll(self) -> list[Step | Gap]:
        return self._read_changes(final=False)

    def finish(self) -> list[Step | Gap]:
        found = self._read_changes(final=True)
        self.release()
        if self._provisional:
            found += self._take(self._provisional._replace(provisional=False))
        earlier, self._old_steps = self._old_steps, []
        found += self._accept(TailUpdate(earlier, whole=False))
        name = decode(self.path)
        if removed := self._revisions.removals():
            found.append(_rewrite_gap(f"{name} lost {removed} during the run; the recording keeps them."))
        if self.has_steps:
            found += skip_gaps(name, self._tail.skipped())
        if self.given and not self.has_steps:
            problem = self._tail.problem or ("holds no steps." if self._version else "was never written.")
            found.append(Gap(kind="transcript", detail=f"{name} {problem}"))
        elif self.is_too_large:
            found.append(Gap(kind="transcript", detail=f"{name} {self._tail.problem}"))
        return found

    def _read_changes(self, *, final: bool) -> list[Step | Gap]:
        found: list[Step | Gap] = []
        # Finish reading the open file first, if it has been deleted or replaced.
        if self._is_detached() and (update := self._read(final=final and not os.path.lexists(self.path))):
            found += self._take(update)
        if self.hold() and (update := self._read(final=final)):
            found += self._take(update)
        self._new_writer = None
        self.release_if_over_limit()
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

    def _read(self, *, final: bool) -> TailUpdate | None:
        started = time.thread_time()
        try:
            if self._descriptor is None or not (self._has_changed(self._descriptor) or final):
                return None
            update = self._tail.read(self._descriptor, final=final)
        except OSError:
            return None
        if update.whole and (cost := time.thread_time() - started) > _CHEAP_SECONDS:
            self._busy_until = time.monotonic() + cost / _SHARE_OF_TIME
        return update

    def _take(self, update: TailUpdate) -> list[Step | Gap]:
        if update.steps:
            self._provisional = update if update.provisional else None
        return [] if update.provisional else self._accept(self._reconcile_old_steps(update))

    def _reconcile_old_steps(self, update: TailUpdate) -> TailUpdate:
        """Mark the steps from before the run as history if the agent added to them, or else drop them."""
        if not self._old_steps or not (update.whole or update.steps):
            return update
        earlier, self._old_steps = self._old_steps, []
        steps = list({step.key: step for step in ([] if update.whole else earlier) + update.steps}.values())
        if [step.key for step in steps[: len(earlier)]] != [step.key for step in earlier]:
            return update
        if len(steps) == len(earlier):
            self._old_steps = steps
            return TailUpdate([], whole=False)
        for step in steps[: len(earlier)]:
            step.history = True
        return TailUpdate(steps, whole=True)

    def _accept(self, update: TailUpdate) -> list[Step | Gap]:
        steps, rewrites = self._revisions.accept(update, self._new_writer or self._writer)
        if steps and self._origin is None:
            self._origin = decode(self.path)
        for step in steps:
            step.source, step.origin = "file" if self.given else "log", self._origin
            if step.task_name == "":  # The harness names the file after the task.
                step.task_name = PurePath(decode(self.path)).stem
        details = (f"In {decode(self.path)}, {change}; the recording keeps the first." for change in rewrites)
        return [*steps, *map(_rewrite_gap, details)]


class FollowedFolder(FollowedLog):
    """Follows a folder with a file for each event, by copying them in order to a file of lines in memory."""

    _copied = 0

    def hold(self) -> bool:
        if self._descriptor is None:
            self._descriptor = memory_file(b"events")
            self._open_files.add(self._descriptor)
        return True

    def _has_changed(self, descriptor: int) -> bool:
        """Copy the new events first. Of a folder that is not yet known to be a log, only the first few."""
        end = None if self.has_steps else RECORDS_EXAMINED
        with suppress(OSError), as_caller():
            folder = os.fsdecode(self.path)
            paths = event_files(folder, os.listdir(folder))
            for path in paths[self._copied : end]:
                with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
                    event = file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES))
                if path == paths[-1] and parse_json(event) is None:
                    break  # It is still being written.
                os.write(descriptor, event.replace(b"\n", b" ") + b"\n")
                self._copied += 1
        return super()._has_changed(descriptor)

    def release(self) -> None:
        """The copy is made again if it is needed, and then differs in nothing that was read."""
        super().release()
        self._copied = 0

    @property
    def is_gone(self) -> bool:
        return not os.path.isdir(self.path)

    def _is_detached(self) -> bool:
        return False


def _rewrite_gap(detail: str) -> Gap:
    now = time.time_ns()
    return Gap(kind="transcript", detail=detail, ts=now, ended=now, hides=())
