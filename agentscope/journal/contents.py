"""Redacting the stored bytes of files. Their hash changes with them, so their versions must follow."""

import hashlib

from msgspec.structs import replace

from agentscope.journal.entries import ContentStored, VersionSeen
from agentscope.redact import Redactor
from agentscope.redact.files import redact_file

_NOTHING = ContentStored(hashlib.sha256().hexdigest(), b"")


class ContentRedactor:
    """Must be given bytes before the versions that refer to them, as the journal has them."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._searched: set[str] = set()
        """Bytes in which only a value that is learned later can still be found."""
        self._replaced: dict[str, str | None] = {}

    def content(self, entry: ContentStored) -> ContentStored:
        data = redact_file(self._redactor, entry.data, known_only=entry.hash in self._searched)
        if data is None:
            self._replaced[entry.hash] = None
            return _NOTHING
        if data != entry.data:
            self._replaced[entry.hash] = key = hashlib.sha256(data).hexdigest()
            entry = ContentStored(key, data)
        self._searched.add(entry.hash)
        return entry

    def version(self, entry: VersionSeen) -> VersionSeen:
        path = self._redactor.raw_path(entry.path)
        key, committed = self._latest(entry.hash), self._latest(entry.committed_hash)
        if (path, key, committed) == (entry.path, entry.hash, entry.committed_hash):
            return entry
        state = entry.state if key == entry.hash else "redacted" if key else "secret"
        if path != entry.path and state == "exact" and key:
            state = "redacted"  # or it would be restored under a name that it never had
        return replace(entry, path=path, state=state, hash=key, committed_hash=committed)

    def _latest(self, key: str | None) -> str | None:
        while key is not None and key in self._replaced:
            key = self._replaced[key]
        return key
