"""Replacing the secrets in each kind of journal entry."""

import re
from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from agentscope.journal import layout
from agentscope.journal.contents import ContentRedactor
from agentscope.journal.entries import (
    Adopted,
    CommitSeen,
    ContainerSeen,
    ContentStored,
    Entry,
    Event,
    Executed,
    Gap,
    HostNamed,
    ModelCalled,
    OutputSeen,
    PackedEvents,
    RefSeen,
    RevisionSeen,
    RunStarted,
    StepSeen,
    Target,
    VersionSeen,
)
from agentscope.journal.packed import ADDRESS_TYPES
from agentscope.redact import Redactor

_MAX_CACHED = 200_000
_Names = TypeVar("_Names", bound=RefSeen | CommitSeen | RevisionSeen | ContainerSeen)


class EntryRedactor:
    """Applies a `Redactor` to entries. Results are cached until the redactor learns another value."""

    def __init__(self, redactor: Redactor, candidates: Callable[[list[bytes]], set[bytes]]) -> None:
        """`candidates` picks, from many paths, those that may name a credential file."""
        self._redactor = redactor
        self._candidates = candidates
        self._contents = ContentRedactor(redactor)
        self._clean_texts: set[bytes] = set()
        self._sorted_texts: set[bytes] = set()
        self._candidate_texts: set[bytes] = set()
        self._variables: dict[tuple[str, str], str] = {}
        self._cached_with = 0

    def candidate_paths(self, packed: PackedEvents) -> list[bytes]:
        """Return the paths used successfully in `packed` that may name a credential file."""
        if len(self._sorted_texts) > _MAX_CACHED:
            self._sorted_texts, self._candidate_texts = set(), set()
        texts = packed.records.distinct_texts
        if new := texts - self._sorted_texts:
            self._sorted_texts |= new
            self._candidate_texts |= self._candidates(list(new))
        candidates = texts & self._candidate_texts
        used = candidates and packed.records.succeeded(candidates)
        return [layout.unwind_path(text.strip(b"\0")) for text in used]

    def redact(self, entry: Entry) -> Entry:
        """Return `entry` with its secrets replaced."""
        redactor = self._redactor
        if (
            self._cached_with != redactor.learned
            or len(self._clean_texts) + len(self._variables) > _MAX_CACHED
        ):
            self._cached_with, self._clean_texts, self._variables = redactor.learned, set(), {}
        match entry:
            case PackedEvents():
                return replace(entry, data=self._packed(entry))
            case Event(target=Target()) | Event(second=Target()):
                return replace(entry, target=self._target(entry.target), second=self._target(entry.second))
            case Executed():
                environment = {name: self._variable(name, value) for name, value in entry.environment.items()}
                script = entry.script and redactor.raw_path(entry.script)
                return replace(entry, script=script, environment=environment, **self._program(entry))
            case Adopted():
                return replace(entry, **self._program(entry))
            case VersionSeen():
                return self._contents.version(entry)
            case ContentStored():
                return self._contents.content(entry)
            case StepSeen():
                return StepSeen(redactor.step(entry.step))
            case HostNamed():
                return replace(entry, host=redactor.path(entry.host))
            case ModelCalled():
                return replace(entry, host=redactor.path(entry.host), model=redactor.paths_in(entry.model))
            case OutputSeen():
                return replace(entry, text=redactor.text(entry.text))
            case Gap():
                return replace(entry, detail=redactor.text(entry.detail))
            case RefSeen() | RevisionSeen() | ContainerSeen():
                return self._names_in(entry)
            case CommitSeen():
                return replace(self._names_in(entry), subject=redactor.text(entry.subject))
            case RunStarted():
                return self._header(entry)
            case _:
                return entry

    def _header(self, started: RunStarted) -> RunStarted:
        redactor, filters = self._redactor, started.filters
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

    def _names_in(self, entry: _Names) -> _Names:
        """Redact an entry whose texts are paths, names of refs and ids."""
        return msgspec.convert(self._redactor.paths_in(msgspec.to_builtins(entry)), type(entry))

    def _program(self, entry: Executed | Adopted) -> dict[str, object]:
        path = self._redactor.raw_path
        return {"argv": self._redactor.argv(entry.argv), "exe": path(entry.exe), "cwd": path(entry.cwd)}

    def _variable(self, name: str, value: str) -> str:
        """Redact an environment variable. Cached, since nearly every program inherits the same ones."""
        if (name, value) not in self._variables:
            self._variables[name, value] = self._redactor.json(value, name)
        return self._variables[name, value]

    def _target(self, target: Target | None) -> Target | None:
        if target is None or target.type in ADDRESS_TYPES:
            return target
        return replace(target, name=self._redactor.raw_path(target.name))

    def _packed(self, packed: PackedEvents) -> bytes:
        """Redact the paths in kernel records.

        Only new names that may hold a secret are examined one by one.
        """
        data, records = packed.data, packed.records
        if not (texts := records.distinct_texts - self._clean_texts):
            return data
        names = set(b"/".join(texts).replace(b"\0", b"/").split(b"/"))
        if changed := self._redactor.changed_names(names):
            dirty = {
                text: re.sub(rb"[^/\0]+", lambda name: changed.get(name[0], name[0]), text)
                for text in texts
                if not changed.keys().isdisjoint(text.replace(b"\0", b"/").split(b"/"))
            }
            texts -= dirty.keys()
            data = records.with_texts(dirty)
        self._clean_texts |= texts
        return data
