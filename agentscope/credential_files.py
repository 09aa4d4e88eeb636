"""Reading credential files, so that the redactor learns their values."""

import os
import posixpath
import re
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import islice
from typing import Self

from ahocorasick_rs import BytesAhoCorasick
from msgspec.structs import replace

from agentscope.journal.entries import Entry, Executed, Gap, RunStarted, StepSeen
from agentscope.journal.redaction import EntryRedactor
from agentscope.knowledge import secrets, tokens
from agentscope.knowledge.routine import VENDORED_FOLDERS
from agentscope.knowledge.secrets import SECRET_KINDS
from agentscope.model.step import Step
from agentscope.patterns.globs import PathMatcher, longest_literal
from agentscope.policy.reading import parse_policy
from agentscope.redact import Redactor
from agentscope.redact.sources import Secret, sure_secrets
from agentscope.store.loading.load import read_file_paths
from agentscope.store.recording import Recording
from agentscope.text import decode

_MAX_BYTES_READ = 1 << 20
_MAX_BYTES_READ_AHEAD = 1 << 16
_MAX_FILES_READ_AHEAD = 200
_MAX_FILES_KEPT = 1000
_MAX_NAMES_LISTED = 20_000
# A command that prints files and nothing else. Of its words, those that are no options are the files.
_PRINTS_FILES = r"(?:cd \S+ && )?(?:sudo )?(?:cat|head|tail|nl|bat|less|more) ([^;&|<>\n]+)(?:2>\S+)?"
_LONGEST_FILTER = 1000
_QUOTED = "'[^']*'|\"[^\"]*\""
_DOTENV_LINE = r"(?m)(?:^|[\t :→+\'\"-])([A-Z][A-Z0-9_]{1,100}=\S.*)"
# Where diff and grep name the file that a line is from.
_SOURCE_OF_LINES = r"(?m)^(?:--- |\+\+\+ )?([\w./~-]{1,500})(?=[:\t]|$)"

_Rights = Callable[[], AbstractContextManager[object]]


class CredentialFiles:
    """Reads the files that may hold credentials, and passes their contents to a redactor."""

    def __init__(
        self,
        redactor: Redactor,
        home: str | None,
        workspace: str | None,
        declared: Sequence[str],
        rights: _Rights = nullcontext,
    ) -> None:
        """`declared` are the policy's secrets. Files are opened inside `rights()`."""
        self._redactor = redactor
        self._homes = [home] if home else []
        self._workspace = workspace
        self._rights = rights
        usual = f"{' '.join(kind.paths for kind in SECRET_KINDS)} {secrets.POSSIBLE_SECRETS}".split()
        self._usual = PathMatcher(usual, self._homes, contents=False)
        self._harmless = PathMatcher(secrets.NOT_SECRETS.split(), [])
        self._declared = PathMatcher(declared, self._homes, workspace)
        self._versions: dict[bytes, tuple[int, ...]] = {}
        self._created_at = time.time_ns()
        self._older_files: dict[str, bytes] = {}
        """The contents of the files from before the run."""
        self._secrets: dict[str, list[Secret]] = {}
        # A path that has none of these needs no closer look.
        self._literals = {_telling_literal(pattern).encode() for pattern in [*usual, *declared]}
        self._index = BytesAhoCorasick(self._literals - {b""})

    @classmethod
    def for_run(cls, redactor: Redactor, started: RunStarted, rights: _Rights = nullcontext) -> Self:
        """Return an instance that has already read the credential files in a run's home and workspace."""
        declared = parse_policy(started.policy or "", "the policy").secrets
        files = cls(redactor, started.home, started.workspace, declared, rights)
        redactor.keep_readable([started.cwd or "", started.user_name or "", started.hostname or ""])
        files.read_ahead(secret["path"] for secret in started.baseline.get("secrets", ()))
        return files

    def candidates(self, texts: Sequence[bytes]) -> set[bytes]:
        """Return the paths that may name a credential file, whether written root or leaf first."""
        if b"" in self._literals:
            return set(texts)
        joined = b"\xff\n".join([b"", *texts, b""])
        return {
            joined[joined.rfind(b"\xff\n", 0, start) + 2 : joined.find(b"\xff\n", start)]
            for _, start, _ in self._index.find_matches_as_indexes(joined)
        }

    def is_credential_file(self, path: str) -> bool:
        if self._declared.matches(path):
            return True
        is_source = path.endswith(secrets.SOURCE_ENDINGS)
        return not is_source and self._usual.matches(path) and not self._harmless.matches(path)

    def read(self, path: bytes, limit: int = _MAX_BYTES_READ) -> None:
        """Learn the secrets in a regular file, if it has changed and can be read."""
        content = b""
        with suppress(OSError, ValueError), self._rights():
            status = os.stat(path)
            version = (status.st_ino, status.st_size, status.st_ctime_ns, min(status.st_size, limit))
            if not (stat.S_ISREG(status.st_mode) and status.st_size) or self._versions.get(path) == version:
                return
            # O_NONBLOCK, in case the file has just been replaced by a named pipe.
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
                if os.path.samestat(status, os.fstat(file.fileno())):
                    self._versions[path], content = version, file.read(limit)
        self._redactor.learn_file(content)
        if content and status.st_mtime_ns < self._created_at and len(self._older_files) < _MAX_FILES_KEPT:
            self._older_files.setdefault(decode(path), content[:_MAX_BYTES_READ_AHEAD])

    def may_hold_secret(self, path: str, data: bytes) -> bool:
        return self.is_credential_file(path) or self._redactor.knows_part_of(data)

    def secrets_in(self, data: bytes) -> Iterator[Secret]:
        """The secrets in `data` that a credential file held before the run."""
        for path, content in self._older_files.items():
            if path not in self._secrets:
                found = sure_secrets(path, content)
                self._secrets[path] = [it for it in found if self._redactor.knows_part_of(it.value)]
            yield from (secret for secret in self._secrets[path] if secret.value in data)

    def read_ahead(self, surveyed: Iterable[str]) -> None:
        """Read the credential files in the home and the workspace, before the agent can remove them."""
        with self._rights():
            listed = list(self._list_workspace())
        self._redactor.keep_readable(decode(os.path.basename(path)).partition(".")[0] for path in listed)
        own = tuple(f"{folder}/" for folder in (*self._homes, self._workspace) if folder)
        paths = [os.fsencode(path) for path in surveyed if path.startswith(own)]
        paths += [
            path for path in sorted(self.candidates(listed), key=len) if self.is_credential_file(decode(path))
        ]
        for path in list(dict.fromkeys(paths))[:_MAX_FILES_READ_AHEAD]:
            self.read(path, _MAX_BYTES_READ_AHEAD)

    def learn_step(self, step: Step) -> None:
        """Learn from a credential file that a step shows. The file may be gone, or on another machine."""
        shown = step.result or ""
        printed = re.fullmatch(_PRINTS_FILES, (step.command or "").strip())
        paths = printed[1].split() if printed else step.paths
        if step.action == "write" and self._all_credential_files(step, paths):
            shown = (step.arguments or "").replace("\\n", "\n").replace('\\"', '"')
        elif step.status == "error" or step.exit_code or not self._all_credential_files(step, paths):
            shown = self._settings_among(step, shown)
        self._redactor.learn_file(shown.encode(errors="replace"))
        if step.command and step.result and step.status != "error" and not step.exit_code:
            self._learn_extracted(step, step.command.strip(), step.result.strip().splitlines())

    def _learn_extracted(self, step: Step, command: str, lines: Sequence[str]) -> None:
        """Learn the values that a command printed without their names, as `printenv NAME` and `cut` do."""
        if len(command) > _LONGEST_FILTER or re.search(r"[;&\n]", re.sub(_QUOTED, "", command)):
            return
        if asked := re.search(tokens.PRINTS_VALUE, command):
            if lines and ": " not in lines[-1]:  # an agent's own note, such as `Exit code: 0`
                self._redactor.learn_environment({asked[1]: lines[-1]})
            return
        stages = [stage.split() for stage in re.sub(_QUOTED, "-", command).split("|")]
        is_filter = all(stage and stage[0] in tokens.TEXT_FILTERS for stage in stages)
        if is_filter and self._all_credential_files(step, stages[0][-1:]):
            values = [f"value={line}" for line in lines if re.fullmatch(r"[^\s=:]+=*", line)]
            self._redactor.learn_file("\n".join(values).encode(errors="replace"))

    def _all_credential_files(self, step: Step, words: Iterable[str]) -> bool:
        folder = step.cwd or self._workspace or "/"
        paths = [word.strip("'\"") for word in words if not re.match(r"[-+]|\d+\Z", word)]
        return bool(paths) and all(self.is_credential_file(posixpath.join(folder, path)) for path in paths)

    def _settings_among(self, step: Step, output: str) -> str:
        """Return each `NAME=value` in a command and its output, if they mention a credential file."""
        settings = re.findall(_DOTENV_LINE, f"{step.command}\n{output}")
        names = (
            {*re.findall(r"[\w./~-]+", step.command or ""), *re.findall(_SOURCE_OF_LINES, output)}
            if settings
            else ()
        )
        suspects = self.candidates([name.encode(errors="replace") for name in names])
        return (
            "\n".join(settings)
            if any(self._all_credential_files(step, [decode(it)]) for it in suspects)
            else ""
        )

    def _list_workspace(self) -> Iterator[bytes]:
        """Yield a limited number of the workspace's paths, breadth first."""
        folders = deque([os.fsencode(self._workspace)] if self._workspace and self._workspace != "/" else [])
        left = _MAX_NAMES_LISTED
        while folders and left > 0:
            with suppress(OSError), os.scandir(folders.popleft()) as entries:
                for entry in islice(entries, left):
                    left -= 1
                    yield entry.path
                    if entry.is_dir(follow_symlinks=False) and decode(entry.name) not in VENDORED_FOLDERS:
                        folders.append(entry.path)


def _telling_literal(pattern: str) -> str:
    """The longest literal piece. A folder's keeps its slash, or `cache` would find `__pycache__`."""
    literal = longest_literal(pattern)
    return f"{literal}/" if literal and f"{literal}/" in posixpath.normpath(pattern) else literal


def redactor_for(recording: Recording | None, steps: Sequence[Step], environ: Mapping[str, str]) -> Redactor:
    """Return a redactor that has learned from the steps and the run's remaining credential files."""
    redactor = Redactor({})
    if recording is None:
        files = CredentialFiles(redactor, None, None, ())
    else:
        run = recording.run
        declared = parse_policy(run.policy or "", "the recorded policy").secrets
        files = CredentialFiles(redactor, run.home, run.workspace, declared)
        redactor.keep_readable([run.cwd or "", run.user_name or "", run.hostname or ""])
        for path in files.candidates(read_file_paths(recording.db)):
            if files.is_credential_file(decode(path)):
                files.read(path)
    redactor.learn_environment(environ)
    for step in steps:
        files.learn_step(step)
    return redactor


def recovery_redactor(journal: Iterator[Entry]) -> Callable[[Entry], Entry]:
    """Learn the secrets in a dead run's journal, and return a function that redacts its entries.

    An earlier release redacted less, and a recorder can die before it has removed a value that it learned.
    """
    started = next(journal, None)
    if not isinstance(started, RunStarted):
        return lambda entry: entry
    redactor = Redactor({})
    files = CredentialFiles.for_run(redactor, started)
    redact = EntryRedactor(redactor, files.candidates).redact
    for entry in journal:
        if isinstance(entry, StepSeen):
            files.learn_step(entry.step)
        if isinstance(entry, StepSeen | Executed):
            redact(entry)  # The redactor learns each secret that it finds.
    return redact


def redact_transcript(
    steps: Sequence[Step], gaps: Sequence[Gap], recording: Recording | None, environ: Mapping[str, str]
) -> tuple[list[Step], list[Gap]]:
    """Redact an imported transcript, using what `recording` knows if there is one."""
    redactor = redactor_for(recording, steps, environ)
    redacted = redactor.consistently(lambda: [*map(redactor.step, steps)])
    return redacted, [replace(gap, detail=redactor.text(gap.detail)) for gap in gaps]
