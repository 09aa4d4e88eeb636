"""Making the journal's entries for versions, and withholding the bytes that must not be kept."""

import hashlib
import re
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from agentscope.journal.entries import ContentStored, Entry, VersionSeen
from agentscope.model.contents import Role, State
from agentscope.patterns.paths import harmless_regex
from agentscope.record.contents.disk import MAX_FILE_BYTES, FileState
from agentscope.record.contents.provenance import Exposure
from agentscope.record.fingerprint import fingerprint
from agentscope.text import decode

_MAX_RUN_BYTES = 512 << 20
# Past any of these, a file's last version is still kept, and those on the way to it are not.
_FULL_HISTORY_RUN_BYTES = 256 << 20
_FULL_HISTORY_FILE_BYTES = 32 << 20
_FULL_HISTORY_VERSIONS = 1000

# A credential file shorter than this could be found in other files by chance.
_SHORTEST_CREDENTIAL = 16
_MAX_CREDENTIALS = 256
# Base64, base32, hex, and the dumps of xxd and od.
_ENCODED = re.compile(rb"[A-Za-z0-9+/_-]{24,}=*|(?: [0-9a-f]{2,6}){8,}")
_HARMLESS = harmless_regex()
_BATCH_BYTES, _BATCH_VERSIONS = 1 << 19, 5000


class Draft(NamedTuple):
    """A version that has not been stored yet."""

    ts: int
    process: int | None
    path: bytes
    role: Role
    file: FileState
    mode: int | None
    exposure: Exposure = "none"
    committed: bytes | None = None


class VersionWriter:
    """Queues versions and hands them out in batches, since redacting them takes time."""

    def __init__(self, is_credential: Callable[[bytes], bool], container_id: str | None = None) -> None:
        self._is_credential = is_credential
        self._container_id = container_id
        self._drafts: deque[Draft] = deque()
        self._credentials: set[bytes] = set()
        self._withheld: set[str] = set()
        """The fingerprints of secret versions. Such bytes stay secret if they come back."""
        self._stored: set[str] = set()
        self._run_bytes = 0
        self._queued_bytes = 0
        self._file_bytes: Counter[bytes] = Counter()
        self._versions: Counter[bytes] = Counter()

    @property
    def is_empty(self) -> bool:
        return not self._drafts

    @property
    def is_full(self) -> bool:
        """Whether no more bytes should be read, since they would not be kept."""
        return self._run_bytes + self._queued_bytes > _MAX_RUN_BYTES

    def keeps_history(self, path: bytes) -> bool:
        return (
            self._run_bytes + self._queued_bytes < _FULL_HISTORY_RUN_BYTES
            and self._file_bytes[path] < _FULL_HISTORY_FILE_BYTES
            and self._versions[path] < _FULL_HISTORY_VERSIONS
        )

    def learn_credential(self, data: bytes) -> None:
        """Withhold from now on every file that contains these bytes."""
        if len(data := data.strip()) >= _SHORTEST_CREDENTIAL and len(self._credentials) < _MAX_CREDENTIALS:
            self._credentials.add(data)

    def add(self, draft: Draft) -> None:
        self._drafts.append(draft)
        self._versions[draft.path] += 1
        if size := len(draft.file.data or b""):
            self._queued_bytes += size
            self._file_bytes[draft.path] += size

    def take(self) -> list[Entry]:
        entries: list[Entry] = []
        enough = self._run_bytes + _BATCH_BYTES
        while self._drafts and self._run_bytes < enough and len(entries) < _BATCH_VERSIONS:
            version = self._version(self._drafts.popleft(), entries)
            entries.append(version)
        return entries

    def _version(self, draft: Draft, entries: list[Entry]) -> VersionSeen:
        file, data = draft.file, draft.file.data
        self._queued_bytes -= len(data or b"")
        state, identity = self._state(draft), None if data is None else fingerprint(data)
        if identity and len(data or b"") >= _SHORTEST_CREDENTIAL and not _is_template(draft.path):
            if state == "secret":
                self._withheld.add(identity)
            elif state == "exact" and identity in self._withheld:
                state = "secret"
        committed = draft.committed if state == "exact" else None
        if committed and len(committed) > MAX_FILE_BYTES:
            committed = None
        return VersionSeen(
            ts=draft.ts,
            process=draft.process,
            path=draft.path,
            container_id=self._container_id,
            role=draft.role,
            file_type=file.type,
            mode=draft.mode if file.exists else None,
            size=file.size,
            mtime_ns=file.mtime_ns,
            state=state,
            hash=self._store(data, entries) if state == "exact" else None,
            fingerprint=identity,
            git_status=file.git_status if draft.process is None else None,
            committed_hash=self._store(committed, entries),
        )

    def _state(self, draft: Draft) -> State:
        file, data = draft.file, draft.file.data
        if file.type != "file":
            return file.state
        if data is None:
            return "secret" if file.state != "ignored" and self._is_credential(draft.path) else file.state
        if file.state != "exact":
            return file.state
        is_derived = draft.exposure == "latest" or (draft.exposure == "earlier" and _is_opaque(data))
        if self._is_credential(draft.path) or (data and is_derived):
            return "secret"
        if any(it in data for it in self._credentials) and not _is_template(draft.path):
            return "secret"
        return "missed" if self._run_bytes > _MAX_RUN_BYTES else "exact"

    def _store(self, data: bytes | None, entries: list[Entry]) -> str | None:
        if data is None:
            return None
        if (key := hashlib.sha256(data).hexdigest()) not in self._stored:
            self._stored.add(key)
            self._run_bytes += len(data)
            entries.append(ContentStored(key, data))
        return key


def _is_template(path: bytes) -> bool:
    """A template such as `.env.example` is the source of a credential file, and not its copy."""
    return bool(re.fullmatch(_HARMLESS, decode(path)))


def _is_opaque(data: bytes) -> bool:
    """Whether a secret in these bytes could escape redaction, because they are binary or mostly encoded."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return b"\0" in data or 2 * sum(map(len, _ENCODED.findall(data))) > len(data)
