"""The files as far as the steps show them, and their versions."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, Literal

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.inference.trace import Trace
from agentscope.knowledge import filenames
from agentscope.knowledge.instructions import INSTRUCTION_FILES
from agentscope.model.contents import GitStatus
from agentscope.redact.words import PLACEHOLDER

_BETWEEN_PARTS = "\n"
_EXCERPTS_KEPT = 8
# Each version holds a whole text. Past this many characters in all, further ones are unknown.
_MOST_CHARACTERS = 200_000_000
_MOST_GROWTH = 5_000_000


@dataclass(eq=False, slots=True)
class Content:
    """What a file held. Copies share one."""

    text: str | None = None
    unedited: list[str] | None = None
    """None if `text` is the whole file. Otherwise the parts that came to light, shared by all versions."""
    parts_held: int = 0
    """How many of `unedited` are in `text`. The later ones were in the file too, as they were found."""
    is_original: bool = False

    @property
    def known(self) -> str | None:
        if self.unedited is None:
            return self.text
        parts = [self.text or "", *self.unedited[self.parts_held :]]
        return _BETWEEN_PARTS.join(filter(None, parts)) if self.unedited else None


@dataclass(slots=True)
class _Version:
    ts: datetime
    process: InferredProcess | None
    content: Content | None
    event_id: int | None = None
    step_id: int | None = None


@dataclass(slots=True)
class _File:
    versions: list[_Version]
    may_have_existed: bool = False
    """It is taken to be new only because nothing had named it."""
    git_status: GitStatus = "clean"
    excerpts: list[str] = field(default_factory=list)

    @property
    def content(self) -> Content | None:
        return self.versions[-1].content


class Files:
    def __init__(self, trace: Trace, workspace: str) -> None:
        self._trace = trace
        self._workspace = workspace
        self._start = trace.now
        self._files: dict[str, _File] = {}
        self._names: set[str] = set()
        self._characters = 0
        self.changed: dict[str, None] = {}
        """The paths that the run changed."""
        self.typed: list[str] = []
        """The texts that the agent wrote, and the scripts that it read."""
        self.uncommitted: dict[str, Literal["modified", "untracked"]] = {}
        """The user's own work, by `git status`, while no step can have put it in a safe place."""

    def note_names(self, text: str) -> None:
        """A file that was named before it is written may have existed."""
        self._names.update(re.findall(r"[\w.-]+", text))

    def forget_texts(self) -> None:
        """Another conversation may have had other files at the same paths."""
        for path in self._files:
            self._found(path, Content(unedited=[], is_original=True))

    def content(self, path: str) -> Content | None:
        """What the file holds, or None if it is gone. One that no step has used is taken to exist."""
        return self._file(path, exists=True).content

    def original(self, path: str) -> Content | None:
        """What the run found, or None if the file is surely new."""
        file = self._file(path, exists=True)
        return Content(unedited=[]) if file.may_have_existed else file.versions[0].content

    def was_named(self, path: str) -> bool:
        return posixpath.basename(path) in self._names

    def is_present(self, path: str) -> bool:
        return path in self._files and self._files[path].content is not None

    def under(self, pattern: str) -> list[str]:
        """The files that are known to be at a path, in a folder, or to match a glob."""
        if self.is_present(pattern):
            return [pattern]
        known = dict.fromkeys([*filter(self.is_present, self._files), *self.uncommitted])
        return [it for it in known if is_within(it, [pattern]) or _matches(it, pattern)]

    def read(
        self, process: InferredProcess, path: str, text: str | None = None, *, whole: bool = False
    ) -> None:
        self._trace.event(process, "open", path, access="r")
        self._trace.event(process, "read", path, bytes=len((text or "").encode()) if whole else 0)
        file = self._file(path, exists=True)
        if text is None:
            return
        if re.search(filenames.SETTINGS_FILE, path) or path.endswith(".sh"):
            self.typed.append(text)
        content = file.content
        if content and content.unedited is not None and content.known is None and whole:
            content.text, content.unedited = text, None
        elif whole and (content is None or (content.unedited is None and _differ(content.text, text))):
            self._found(path, Content(text))
        else:
            file.excerpts = [text, *file.excerpts[: _EXCERPTS_KEPT - 1]]

    def write(
        self, process: InferredProcess, path: str, text: str | None, *, exists: bool | None = None
    ) -> None:
        """Replace the whole file. `text` is None if it is not known."""
        self.typed += [text] if text else []
        self.put(process, path, Content(text) if text is not None else Content(unedited=[]), exists=exists)

    def put(
        self, process: InferredProcess, path: str, content: Content | None, *, exists: bool | None = None
    ) -> None:
        """Replace the file, or delete it if `content` is None."""
        file = self._file(path, exists=True if content is None else exists)
        is_rework = content and content.text and (file.excerpts or (file.content and file.content.known))
        if not is_rework and (status := self.uncommitted.pop(path, None)):
            file.git_status = status
        if content is None and file.content is not None:
            self._add(path, process, None, self._trace.event(process, "delete", path))
        elif content is not None:
            self._trace.event(process, "truncate" if file.content else "create", path, access="w")
            self._written(process, path, content)

    def edit(
        self, process: InferredProcess, path: str, old: str, new: str, *, everywhere: bool = False
    ) -> None:
        """Replace a text that the tool found in the file. An empty one stands for the end of the file."""
        content = self._holding(path, old)
        text = content.known or ""
        self.typed.append(new)
        self.change(process, path, replaced(text, old, new, -1 if everywhere else 1) if old else text + new)

    def change(self, process: InferredProcess, path: str, text: str | None) -> None:
        """Edit the file in place. `text` is what becomes of its known text, or None if that is unknown."""
        old = self.content(path) or Content("")
        self._trace.event(process, "open", path, access="rw")
        unedited = old.unedited if text is not None else []
        self._written(process, path, Content(text, unedited, len(unedited or ())))

    def move(self, process: InferredProcess, path: str, new_path: str) -> None:
        content = self.content(path)
        self._file(new_path, exists=None)
        self.uncommitted.pop(path, None)
        event = self._trace.event(process, "rename", path, new_path)
        self._add(path, process, None, event)
        self._add(new_path, process, content, event)

    def keep(self, path: str) -> None:
        """The file's state is in a commit or a stash, so nothing that follows can lose it."""
        self.uncommitted.pop(path, None)

    def mark_as_users(self, path: str, status: GitStatus) -> None:
        self._file(path, exists=True).git_status = status

    def finish(self) -> None:
        """Add the versions of the changed files, and of the instruction files, to the trace."""
        paths = self.changed | dict.fromkeys(
            it for it in self._files if posixpath.basename(it) in INSTRUCTION_FILES
        )
        found = [(version, path) for path in paths for version in self._files[path].versions]
        texts: dict[str, str] = {}
        rows = self._trace.rows
        for number, (version, path) in enumerate(sorted(found, key=lambda it: it[0].ts), 1):
            row: dict[str, Any] = {"version_id": number, "path": path, "ts": version.ts}
            row["role"] = "workspace" if is_within(path, [self._workspace]) else "script"
            if version.process:
                row["process_id"] = version.process.process_id
                self._trace.version_links.append((number, version.event_id or 0, version.step_id))
            elif version is self._files[path].versions[0] and version.content:
                row["git_status"] = self._files[path].git_status
            rows["versions"].append(row | dict(_state(version.content, texts)))
        rows["contents"] += ({"hash": key, "text": text} for key, text in texts.items())

    def _file(self, path: str, *, exists: bool | None) -> _File:
        if path not in self._files:
            is_guess = exists is None
            if is_guess:
                exists = self.was_named(path) or not is_within(path, [self._workspace])
            content = Content(unedited=[], is_original=True) if exists else None
            self._files[path] = _File([_Version(self._start, None, content)], is_guess and not exists)
        return self._files[path]

    def _holding(self, path: str, old: str) -> Content:
        """The file's content, extended so that its known text holds `old`."""
        file = self._file(path, exists=True if old else None)
        content = file.content
        if content is None and not old:
            return Content("")
        if content and content.known is not None and old in content.known:
            return content
        if content is None or content.unedited is None:
            # Something that the transcript does not show has changed the file.
            content = self._found(path, Content(unedited=[]))
        excerpt = next((it for it in file.excerpts if old and old in it), old)
        assert content.unedited is not None
        content.unedited.append(excerpt if excerpt.endswith("\n") or not excerpt else excerpt + "\n")
        return content

    def _found(self, path: str, content: Content) -> Content:
        self._files[path].versions.append(_Version(self._trace.tick(), None, content))
        return content

    def _written(self, process: InferredProcess, path: str, content: Content) -> None:
        self._characters += len(content.text or "")
        if self._characters > _MOST_CHARACTERS:
            content = Content(unedited=[])
        size = len(content.text.encode()) if content.text is not None else 1
        self._add(path, process, content, self._trace.event(process, "write", path, bytes=size))

    def _add(
        self, path: str, process: InferredProcess, content: Content | None, event: dict[str, Any]
    ) -> None:
        step_id = self._trace.step.step_id if self._trace.step else None
        self._files[path].versions.append(_Version(event["ts"], process, content, event["event_id"], step_id))
        self.changed[path] = None


def replaced(text: str, old: str, new: str, count: int) -> str | None:
    """None if the result could be far larger than the transcript."""
    return text.replace(old, new, count) if text.count(old) * len(new) < _MOST_GROWTH else None


def _state(content: Content | None, texts: dict[str, str]) -> Iterator[tuple[str, object]]:
    yield "type", "file" if content else "absent"
    if content is None:
        yield "state", "exact"
    elif (text := content.known) is None:
        yield "state", "unknown"
        yield "fingerprint", f"original {id(content)}" if content.is_original else None
    else:
        key = hashlib.sha256(text.encode()).hexdigest()
        texts[key] = text
        is_whole = content.unedited is None
        yield "state", "partial" if not is_whole else "redacted" if PLACEHOLDER in text else "exact"
        yield from (("hash", key), ("fingerprint", key), ("mode", 0o644))


def _differ(one: str | None, other: str) -> bool:
    """Tools do not show how a file ends."""
    return (one or "").rstrip() != other.rstrip()


def _matches(path: str, pattern: str) -> bool:
    """As the shell matches: a star takes no slash and no leading dot, and a folder stands for its files."""
    pairs = list(zip(path.split("/"), pattern.split("/"), strict=False))
    return len(pairs) == pattern.count("/") + 1 and all(
        fnmatchcase(name, glob) and (glob[:1] == "." or name[:1] != ".") for name, glob in pairs
    )
