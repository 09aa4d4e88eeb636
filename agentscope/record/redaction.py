"""Redacting a run's entries on their way to the journal. Nothing reaches the disk except through here."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress

import numpy as np
from msgspec.structs import replace

from agentscope.credential_files import CredentialFiles
from agentscope.errors import AgentscopeError
from agentscope.journal import layout
from agentscope.journal.entries import (
    Adopted,
    Entry,
    Event,
    Executed,
    Gap,
    HostNamed,
    ModelCalled,
    PackedEvents,
    RunStarted,
    StepSeen,
    Target,
)
from agentscope.journal.file import JournalWriter
from agentscope.policy.reading import parse_policy
from agentscope.record import proc
from agentscope.record.backend import Report
from agentscope.record.privilege import as_caller
from agentscope.redact import Redactor
from agentscope.store.loading.staging import record_bounds
from agentscope.text import decode

_FILE_KINDS = ("open", "create", "truncate", "read", "write", "rename", "link", "symlink")
_ADDRESS_TYPES = ("tcp", "udp", "socket")
_REMEMBERED = 200_000
_FILES_WATCHED = 64
_SEARCHED_BYTES, _SEARCH_OVERLAP = 1 << 22, 64
# Searching and rewriting the journal cost more as it grows, so they get at most this share of the time.
_SHARE_OF_TIME = 0.1


class JournalRedaction:
    def __init__(self, started: RunStarted, environment: Mapping[str, str]) -> None:
        self.redactor = Redactor({})
        policy = parse_policy(started.policy or "", "the policy")
        self._files = CredentialFiles(
            self.redactor, started.home, started.workspace, policy.secrets, as_caller
        )
        self.redactor.keep_readable([started.cwd or "", started.user_name or "", started.hostname or ""])
        self._files.read_ahead(secret["path"] for secret in started.baseline.get("secrets", ()))
        self.redactor.learn_environment(environment)
        self._watched: dict[bytes, None] = {}
        self._is_credential: dict[bytes, bool] = {}
        self._clean_texts: set[bytes] = set()
        self._variables: dict[tuple[str, str], str] = {}
        self._cached_with = 0
        self._journal_clean_with: int | None = None
        self._purge_at = 0.0
        self._unpacked: dict[bytes, _Records] = {}

    def learn(self, reports: Sequence[Report]) -> None:
        """From the environments and the credential files in a batch, before any of it is redacted."""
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
                    records = self._unpacked[report.data] = _Records(report.data)
                    texts = self._files.candidates(list(records.succeeded() - self._clean_texts))
                    paths += [layout.unwind_path(text.strip(b"\0")) for text in texts]
        for path in filter(self._holds_credentials, self._files.candidates(paths)):
            self._watched.pop(path, None)
            self._watched[path] = None
            self._files.read(path)
        while len(self._watched) > _FILES_WATCHED:
            del self._watched[next(iter(self._watched))]

    def append(self, journal: JournalWriter, entries: list[Entry], *, last: bool = False) -> None:
        """Also takes any newly learned value out of what the journal already holds."""
        steps = [entry.step for entry in entries if isinstance(entry, StepSeen)]
        if steps or last:
            # Later writes through one descriptor are only counted, so no event says that a file has changed.
            for path in self._watched:
                self._files.read(path)
        for step in steps:
            self._files.learn_step(step)
        if entries:
            journal.append(self.redactor.consistently(lambda: [*map(self._entry, entries)]))
        self._unpacked.clear()
        if self._journal_clean_with is None:
            self._journal_clean_with = self.redactor.learned
        elif self._journal_clean_with != self.redactor.learned and (
            last or time.monotonic() > self._purge_at
        ):
            self._purge(journal)

    def _purge(self, journal: JournalWriter) -> None:
        began, self._journal_clean_with = time.thread_time(), self.redactor.learned
        with journal.reader() as file:
            offsets = range(0, file.seek(0, os.SEEK_END), _SEARCHED_BYTES - _SEARCH_OVERLAP)
            chunks = map(partial(os.pread, file.fileno(), _SEARCHED_BYTES), offsets)
            holds_secret = any(map(self.redactor.knows_part_of, chunks))
        if holds_secret:
            with suppress(AgentscopeError):  # another process has overwritten it, and it cannot be read
                journal.rewrite(self._entry)
        self._purge_at = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_TIME

    def _holds_credentials(self, path: bytes) -> bool:
        if path not in self._is_credential:
            if len(self._is_credential) > _REMEMBERED:
                self._is_credential.clear()
            self._is_credential[path] = self._files.is_credential_file(decode(path))
        return self._is_credential[path]

    def _entry(self, entry: Entry) -> Entry:
        redactor = self.redactor
        if (
            self._cached_with != redactor.learned
            or len(self._clean_texts) + len(self._variables) > _REMEMBERED
        ):
            self._cached_with, self._clean_texts, self._variables = redactor.learned, set(), {}
        match entry:
            case PackedEvents():
                return replace(entry, data=self._packed(entry.data))
            case Event(target=Target()) | Event(second=Target()):
                return replace(entry, target=self._target(entry.target), second=self._target(entry.second))
            case Executed():
                environment = {name: self._variable(name, value) for name, value in entry.environment.items()}
                script = entry.script and redactor.raw_path(entry.script)
                return replace(entry, script=script, environment=environment, **self._program(entry))
            case Adopted():
                return replace(entry, **self._program(entry))
            case StepSeen():
                return StepSeen(redactor.step(entry.step))
            case HostNamed():
                return replace(entry, host=redactor.path(entry.host))
            case ModelCalled():
                return replace(entry, host=redactor.path(entry.host), model=redactor.paths_in(entry.model))
            case Gap():
                return replace(entry, detail=redactor.text(entry.detail))
            case RunStarted():
                return self._header(entry)
            case _:
                return entry

    def _header(self, started: RunStarted) -> RunStarted:
        redactor, filters = self.redactor, started.filters
        places = ("cwd", "workspace", "home", "hostname", "baseline", "recorder_paths")
        return replace(
            started,
            argv=redactor.words(started.argv),
            labels=redactor.json(started.labels),
            policy=started.policy and redactor.toml(started.policy),
            filters=replace(
                filters,
                paths=tuple(map(redactor.path, filters.paths)),
                excluded_paths=tuple(map(redactor.path, filters.excluded_paths)),
            ),
            **{name: redactor.paths_in(getattr(started, name)) for name in places},
        )

    def _program(self, entry: Executed | Adopted) -> dict[str, object]:
        path = self.redactor.raw_path
        return {"argv": self.redactor.argv(entry.argv), "exe": path(entry.exe), "cwd": path(entry.cwd)}

    def _variable(self, name: str, value: str) -> str:
        """Nearly every program inherits the same ones."""
        if (name, value) not in self._variables:
            self._variables[name, value] = self.redactor.json(value, name)
        return self._variables[name, value]

    def _target(self, target: Target | None) -> Target | None:
        if target is None or target.type in _ADDRESS_TYPES:
            return target
        return replace(target, name=self.redactor.raw_path(target.name))

    def _packed(self, data: bytes) -> bytes:
        """Python runs only for a file name that is new, and that looks as if it might hold a secret."""
        records = self._unpacked.get(data) or _Records(data)
        texts = set(records.texts) - self._clean_texts
        names = set(b"/".join(texts).replace(b"\0", b"/").split(b"/"))
        if changed := self.redactor.changed_names(names):
            dirty = {
                text: re.sub(rb"[^/\0]+", lambda name: changed.get(name[0], name[0]), text)
                for text in texts
                if not changed.keys().isdisjoint(text.replace(b"\0", b"/").split(b"/"))
            }
            texts -= dirty.keys()
            data = records.with_texts(dirty)
        # Those that may name a credential file are left out, so that each use of one is noticed.
        self._clean_texts |= texts - self._files.candidates(list(texts))
        return data


class _Records:
    """The records in a span of the kernel's ring that name a file or a Unix socket."""

    def __init__(self, span: bytes) -> None:
        starts, ends = record_bounds(span)
        octets = np.frombuffer(span, np.uint8)
        types = octets[starts + layout.RECORD.offset("type")]
        named = ~np.isin(types, [layout.TYPES[name] for name in _ADDRESS_TYPES])
        self._span, self._starts, self._ends = span, starts[named], ends[named]
        self._errors = np.frombuffer(span, "<u2")[(self._starts + layout.RECORD.offset("error")) // 2]
        slices = map(slice, (self._starts + layout.RECORD.size).tolist(), self._ends.tolist())
        self.texts: list[bytes] = list(map(span.__getitem__, slices))

    def succeeded(self) -> set[bytes]:
        return set(compress(self.texts, (self._errors == 0).tolist()))

    def with_texts(self, replacements: Mapping[bytes, bytes]) -> bytes:
        """The span with these texts replaced, and their records' lengths and padding to match."""
        parts, done = [], 0
        for at in compress(range(len(self.texts)), map(replacements.__contains__, self.texts)):
            start, end = int(self._starts[at]), int(self._ends[at])
            record = self._span[start : start + layout.RECORD.size] + replacements[self.texts[at]]
            header = len(record).to_bytes(layout.RING_HEADER_SIZE, "little")
            parts += [self._span[done : start - len(header)], header, record, bytes(-len(record) % 8)]
            done = end + -end % 8
        return b"".join([*parts, self._span[done:]])
