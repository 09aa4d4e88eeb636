"""Asking git which files it can give back, without letting it write anything or run another program."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

from agentscope.model.contents import GitStatus
from agentscope.record.contents.objects import GitObjects
from agentscope.record.memory_file import memory_file

_TIMEOUT_SECONDS = 30
_PASSED_ON = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `status` would refresh the index
    "GIT_ALLOW_PROTOCOL": "none",  # or a partial clone would fetch
    "NOTHING": "",
}
# The repository's own settings must neither start a program nor make git overlook a change.
_SETTINGS = (
    "core.fsmonitor=", "core.hooksPath=/dev/null", "core.untrackedCache=false", "core.trustctime=true",
    "core.checkStat=default", "core.ignoreCase=false",
)  # fmt: skip
_STATUS = "status -z --porcelain=v2 -uall --ignored=matching --no-renames --ignore-submodules=all --"
_LIST_INDEX = "ls-files -z --full-name --stage -v --debug --"
_UNCONVERTED = ":(exclude,attr:!filter !ident !working-tree-encoding)"

_INDEX_ENTRY = re.compile(rb"(\S) (\d{6}) (\w+) \d\t([^\0]+)\0[^z]+ze: (\d+)\t.*\n")
# Entries that git does not compare with the disk, and submodules.
_UNCOMPARED = re.compile(rb"\n(?:[^H ] \d{6}|H 160000) \w+ \d\t([^\0]+)\0")
# Git sets the size to zero where an entry's times cannot be trusted.
_NO_SIZE = b"  size: 0\t"
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1, b"!": 1}
_STATUSES: dict[bytes, GitStatus] = {b"1": "modified", b"u": "modified", b"?": "untracked", b"!": "ignored"}


class GitFailed(Exception):
    """Raised when git is missing, or cannot read the repository."""


class IndexEntry(NamedTuple):
    mode: int
    blob: str
    size: int
    """The size on disk, which is not the blob's where git converts the file."""


class Repository:
    """A repository's state at one moment. Paths are absolute."""

    def __init__(self, top: bytes, folder: bytes, environment: Mapping[str, str]) -> None:
        """Only `folder` is looked at, which is `top` or lies in it."""
        self.top, self._folder = top, folder
        self._environment = {name: environment[name] for name in _PASSED_ON if name in environment}
        self._environment |= {**_VARIABLES, "PATH": os.environ.get("PATH", os.defpath)}
        self._options = [f"--git-dir={os.fsdecode(top)}/.git", f"--work-tree={os.fsdecode(top)}"]
        self._options += [word for setting in _SETTINGS for word in ("-c", setting)]
        listed, places = self._run(
            ["config", "-z", "--list"],
            ["rev-parse", "--path-format=absolute", "--git-path", "objects", "--git-path", "info/exclude"],
        )
        settings = dict(line.partition("\n")[::2] for line in os.fsdecode(listed).split("\0"))
        filters = [name for name in settings if re.fullmatch(r"filter\..+\.(clean|process|required)", name)]
        self._options += [f"--config-env={name}=NOTHING" for name in filters]
        if places.count(b"\n") != 2:
            raise GitFailed
        objects, exclude = places.splitlines()
        self.exclude_files = [self._global_excludes(settings), exclude]
        """Files of ignore rules, the weakest first."""

        commands = [[*_STATUS.split(), "."], [*_LIST_INDEX.split(), "."]]
        attributes = (top + b"/.gitattributes", os.path.dirname(exclude) + b"/attributes")
        if filters or any(map(os.path.exists, attributes)):
            commands.append(["ls-files", "-z", "--full-name", "--", ".", _UNCONVERTED])
        status, self._index, *converted = self._run(*commands)
        if self._index and not _INDEX_ENTRY.match(self._index):
            raise GitFailed
        self.size = self._index.count(b"\0")
        self.objects = GitObjects(objects)
        self.committed: dict[bytes, str] = {}
        """HEAD's blob for each modified file."""
        self.on_disk_only: dict[bytes, GitStatus] = {}
        """The files that no blob is sure to match, and the folders that git does not look into."""
        doubtful = [*_UNCOMPARED.findall(b"\n" + self._index), *self._without_size()]
        for name in filter(None, [*doubtful, *b"".join(converted).split(b"\0")]):
            self.on_disk_only[top + b"/" + name] = "clean"
        self._read_status(status)

    @cached_property
    def tracked(self) -> dict[bytes, IndexEntry]:
        """Parsed on first use, which for a large repository is after the agent has started."""
        index, self._index, prefix = self._index, b"", self.top + b"/"
        return {
            prefix + name: IndexEntry(int(mode, 8), blob.decode(), int(size))
            for _, mode, blob, name, size in _INDEX_ENTRY.findall(index)
            if mode != b"160000"
        }

    def original(self, entry: IndexEntry) -> bytes | None:
        """Return the bytes that a clean file had on disk, or None if its blob does not determine them."""
        blob = self.objects.read(entry.blob)
        if blob is not None and len(blob) != entry.size:
            # Git only removes a CR before an LF, so the size tells whether every line had one.
            blob = blob.replace(b"\n", b"\r\n")
        return blob if blob is not None and len(blob) == entry.size else None

    def _without_size(self) -> list[bytes]:
        ends = [self._index.rfind(b"\0", 0, it.start()) for it in re.finditer(_NO_SIZE, self._index)]
        return [self._index[self._index.rfind(b"\t", 0, end) + 1 : end] for end in ends]

    def _read_status(self, status: bytes) -> None:
        for line in status.split(b"\0"):
            if count := _FIELDS_BEFORE_PATH.get(line[:1]):
                *fields, name = line.split(b" ", count)
                path = self.top + b"/" + name.rstrip(b"/")
                self.on_disk_only[path] = _STATUSES[fields[0]]
                if fields[0] == b"1" and fields[6].strip(b"0"):
                    self.committed[path] = fields[6].decode()

    def _global_excludes(self, settings: Mapping[str, str]) -> bytes:
        home = self._environment.get("HOME", "")
        usual = f"{self._environment.get('XDG_CONFIG_HOME') or home + '/.config'}/git/ignore"
        path = re.sub(r"\A~(?=/)", lambda _: home, settings.get("core.excludesfile", usual))
        return os.path.join(self.top, os.fsencode(path))

    def _run(self, *commands: Sequence[str]) -> list[bytes]:
        """Run these git commands side by side, and return their outputs."""
        # Under sudo only the effective ids are the caller's, and git must not be able to regain root.
        uid, gid = (os.geteuid(), os.getegid()) if os.getuid() != os.geteuid() else (None, None)
        with ExitStack() as stack:
            started = []
            try:
                for command in commands:
                    output = stack.enter_context(open(memory_file(b"git"), "rb"))
                    process = subprocess.Popen(
                        ["git", "-C", os.fsdecode(self._folder), *self._options, *command],
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=subprocess.PIPE,
                        cwd="/",
                        env=self._environment,
                        user=uid,
                        group=gid,
                    )
                    stack.enter_context(process)
                    stack.callback(process.kill)
                    started.append((process, output))
                for process, _ in started:
                    process.communicate(timeout=_TIMEOUT_SECONDS)  # `wait` polls, and is late
                    if process.returncode:
                        raise GitFailed
            except (OSError, subprocess.TimeoutExpired) as error:
                raise GitFailed from error
            for _, output in started:
                output.seek(0)
            return [output.read() for _, output in started]
