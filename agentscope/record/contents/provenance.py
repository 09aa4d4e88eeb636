"""What each process has read, which tells whether its output may hold a secret, and what it runs."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

from agentscope.knowledge.agents import AGENTS
from agentscope.knowledge.contents import SCRIPT_RUNNERS, SEPARATE_COPIERS
from agentscope.knowledge.filenames import LOADED_EXTENSIONS
from agentscope.knowledge.routine import LIBRARY
from agentscope.patterns.programs import Program, identify_command
from agentscope.text import decode

Exposure = Literal["none", "earlier", "latest"]
"""Whether a process has read a credential file: never, at some time, or as its latest input."""
EXPOSURES: tuple[Exposure, ...] = get_args(Exposure)

_PIPES_REMEMBERED = 8
_MAX_UPSTREAM = 32
_MAX_PROCESSES = 100_000
# Public certificates are named like keys, and every program that uses TLS reads them.
_TRUST_STORE = re.compile(rb"/(ssl|tls)/cert(s/|\.pem$)|/ca-(certificates|trust)/|/(cacert|ca-bundle)\.pem$")
LIBRARY_PATH = re.compile(LIBRARY.encode())


@dataclass(slots=True)
class _Process:
    argv: list[bytes] = field(default_factory=list)
    script: bytes | None = None
    """The file that its `#!` line was in."""
    exposure: Exposure = "none"
    exposed_at: int | None = None
    coordinates: bool = False
    """It starts programs or talks to a model, so what it writes need not come from what it last read."""
    last_read: bytes = b""
    pipes: tuple[int, ...] = ()

    @property
    def program(self) -> Program:
        return _program(tuple(self.argv))


@lru_cache(1024)
def _program(argv: tuple[bytes, ...]) -> Program:
    return identify_command([*map(decode, argv)])


class Provenance:
    """Must be told of events in order of time. Ended processes are remembered, for the pipes they fed."""

    def __init__(self) -> None:
        self._processes: dict[int, _Process] = {}
        self._writers: dict[int, int] = {}
        self._early_readers: dict[int, int] = {}

    def started(self, process: int, argv: list[bytes], script: bytes | None = None) -> None:
        if len(self._processes) > _MAX_PROCESSES:
            recent = list(self._processes)[_MAX_PROCESSES // 2 :]
            lasting = [serial for serial, it in self._processes.items() if it.coordinates]
            self._processes = {it: self._processes[it] for it in [*lasting[: _MAX_PROCESSES // 4], *recent]}
            self._writers = {pipe: it for pipe, it in self._writers.items() if it in self._processes}
        self._processes[process] = _Process(argv, script)

    def forked(self, process: int, parent: int) -> None:
        self.coordinates(parent)
        self.started(process, self._of(parent).argv, self._of(parent).script)

    def coordinates(self, process: int) -> None:
        self._of(process).coordinates = True

    def read(self, ts: int, process: int, path: bytes, *, is_secret: bool) -> None:
        reader = self._of(process)
        reader.last_read = path
        if is_secret and not _TRUST_STORE.search(path):
            program = reader.program
            # Git and package managers read credentials to log in, and git also to compare them.
            if not (program.name == "git" or program.manager):
                reader.exposure = "latest"
                if program.name not in SEPARATE_COPIERS:
                    reader.exposed_at = reader.exposed_at or ts
        elif reader.exposure == "latest" and not LIBRARY_PATH.search(path):
            reader.exposure = "none" if reader.program.name in SEPARATE_COPIERS else "earlier"

    def wrote_pipe(self, process: int, pipe: int) -> int | None:
        """Return the process whose first read was of this pipe, if that was stamped before this write."""
        self._writers[pipe] = process
        return self._early_readers.pop(pipe, None)

    def read_pipe(self, process: int, pipe: int) -> bool:
        """Return whether this is the process's first read of any pipe."""
        reader = self._of(process)
        is_first = not reader.pipes
        if is_first and pipe not in self._writers and self._runs_input(reader):
            self._early_readers[pipe] = process
        if pipe not in reader.pipes:
            reader.pipes = (*reader.pipes[1 - _PIPES_REMEMBERED :], pipe)
        return is_first

    def exposure(self, process: int) -> Exposure:
        writer = self._of(process)
        return "earlier" if writer.exposure == "latest" and writer.coordinates else writer.exposure

    def late_exposure(self, process: int, written_until: int) -> Exposure:
        """Return what cannot be known when a write is reported.

        A pipe's read can be stamped before its write, and one event can stand for later writes too.
        """
        writer, found = self._of(process), {self.exposure(source) for source in self._upstream(process)}
        if "latest" in found and not writer.coordinates:
            return "latest"
        is_exposed = writer.exposed_at is not None and writer.exposed_at <= written_until
        return "earlier" if is_exposed or found - {"none"} else "none"

    def runs(self, process: int, path: bytes) -> bool:
        """Whether a process that reads this file does so to run it."""
        reader = self._of(process)
        program, name = reader.program, os.path.basename(path)
        if name in map(
            os.path.basename, [reader.script or os.fsencode(program.script or ""), *reader.argv[:1]]
        ):
            return True
        if program.name.lower() in SCRIPT_RUNNERS:
            return name in map(os.path.basename, reader.argv[1:])
        is_loaded = decode(name).rpartition(".")[2] in LOADED_EXTENSIONS and not self.is_agent(process)
        return bool(program.language) and (
            program.language == "shell" or is_loaded or self._runs_input(reader)
        )

    def piped_script(self, process: int) -> bytes | None:
        """Return the file that a process runs from its input, as in `cat x.sh | sh`."""
        if not self._runs_input(self._of(process)):
            return None
        source = next((self._of(it) for it in self._upstream(process)), None)
        return source.last_read if source and source.program.name == "cat" else None

    def is_agent(self, process: int) -> bool:
        names = ["/" + decode(word) for word in self._of(process).argv[:2]]
        return any(name.endswith(agent.programs) for agent in AGENTS for name in names)

    def command(self, process: int) -> str:
        return decode(b" ".join(self._of(process).argv))

    def _runs_input(self, reader: _Process) -> bool:
        is_bare = all(word.startswith(b"-") for word in reader.argv[1:])
        return is_bare and bool(reader.program.language) and not reader.program.inline

    def _upstream(self, process: int) -> Iterator[int]:
        seen, waiting = {process}, deque([process])
        while waiting and len(seen) < _MAX_UPSTREAM:
            for pipe in self._of(waiting.popleft()).pipes:
                if (source := self._writers.get(pipe)) is not None and source not in seen:
                    seen.add(source)
                    yield source
                    if not self._of(source).coordinates:
                        waiting.append(source)

    def _of(self, process: int) -> _Process:
        if process not in self._processes:
            self._processes[process] = _Process()
        return self._processes[process]
