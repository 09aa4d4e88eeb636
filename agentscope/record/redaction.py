"""Redacting a run's entries on their way to the journal. The recorder writes them by no other route."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from agentscope.credential_files import CredentialFiles
from agentscope.errors import AgentscopeError
from agentscope.journal.entries import (
    Adopted,
    Entry,
    Event,
    Executed,
    PackedEvents,
    RunStarted,
    StepSeen,
)
from agentscope.journal.file import JournalWriter
from agentscope.journal.redaction import EntryRedactor
from agentscope.record import proc
from agentscope.record.backend import Report
from agentscope.record.privilege import as_caller
from agentscope.redact import Redactor
from agentscope.text import decode

_FILE_KINDS = ("open", "create", "truncate", "read", "write", "rename", "link", "symlink")
_MAX_CACHED = 200_000
_MAX_WATCHED_FILES = 64
_SEARCHED_BYTES, _SEARCH_OVERLAP = 1 << 22, 64
# Searching and rewriting the journal cost more as it grows, so they get at most this share of the time.
_SHARE_OF_TIME = 0.1


class JournalRedaction:
    """Learns secrets from what the run does, and keeps them out of the journal."""

    def __init__(self, started: RunStarted, environment: Mapping[str, str]) -> None:
        self.redactor = Redactor({})
        self.files = CredentialFiles.for_run(self.redactor, started, as_caller)
        self._entries = EntryRedactor(self.redactor, self.files.candidates)
        self.redactor.learn_environment(environment)
        self._watched: dict[bytes, None] = {}
        self._is_credential: dict[bytes, bool] = {}
        self._learned_at_last_purge: int | None = None
        self._purge_at = 0.0

    def learn(
        self, reports: Sequence[Report], elsewhere: Callable[[bytes, bool], Iterable[bytes]] = lambda *_: ()
    ) -> None:
        """Learn secrets from the environments and credential files in a batch, before it is redacted.

        `elsewhere` gives the other places at which a path may lie, since it may be one inside a container.
        It is told whether the path itself is a credential file's, since only a mount gives it another name.
        """
        paths: list[bytes] = []
        for report in reports:
            match report:
                case Executed():
                    self.redactor.learn_environment(report.environment)
                case Adopted():
                    variables = (decode(word).partition("=") for word in proc.words(report.pid, "environ"))
                    self.redactor.learn_environment({name: value for name, _, value in variables})
                case Event(error=0) if report.kind in _FILE_KINDS:
                    paths += [target.name for target in (report.target, report.second) if target]
                case PackedEvents():
                    paths += self._entries.candidate_paths(report)
        named = self.files.candidates(paths)
        others = (elsewhere(path, self._holds_credentials(path)) for path in named)
        for path in filter(self._holds_credentials, named.union(*others)):
            self._watched.pop(path, None)
            self._watched[path] = None
            self.files.read(path)
        while len(self._watched) > _MAX_WATCHED_FILES:
            del self._watched[next(iter(self._watched))]

    def append(self, journal: JournalWriter, entries: list[Entry], *, last: bool = False) -> None:
        """Redact and append `entries`, and remove newly learned values from the earlier ones."""
        steps = [entry.step for entry in entries if isinstance(entry, StepSeen)]
        if steps or last:
            # Later writes through one descriptor are only counted, so no event says that a file has changed.
            for path in self._watched:
                self.files.read(path)
        for step in steps:
            self.files.learn_step(step)
        if entries:
            journal.append(self.redactor.consistently(lambda: [*map(self._entries.redact, entries)]))
        if self._learned_at_last_purge is None:
            self._learned_at_last_purge = self.redactor.learned
        elif self._learned_at_last_purge != self.redactor.learned and (
            last or time.monotonic() > self._purge_at
        ):
            self._purge(journal)

    def _purge(self, journal: JournalWriter) -> None:
        """Rewrite the journal if it holds a known secret."""
        began, self._learned_at_last_purge = time.thread_time(), self.redactor.learned
        with journal.reader() as file:
            offsets = range(0, file.seek(0, os.SEEK_END), _SEARCHED_BYTES - _SEARCH_OVERLAP)
            chunks = map(partial(os.pread, file.fileno(), _SEARCHED_BYTES), offsets)
            # Without its NULs, a stored file in UTF-16 reads like any other.
            readings = (it for chunk in chunks for it in (chunk, chunk.replace(b"\0", b"")))
            holds_secret = any(map(self.redactor.knows_part_of, readings))
        if holds_secret:
            with suppress(AgentscopeError):  # another process has overwritten it, and it cannot be read
                journal.rewrite(self._entries.redact)
        self._purge_at = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_TIME

    def _holds_credentials(self, path: bytes) -> bool:
        if path not in self._is_credential:
            if len(self._is_credential) > _MAX_CACHED:
                self._is_credential.clear()
            self._is_credential[path] = self.files.is_credential_file(decode(path))
        return self._is_credential[path]
