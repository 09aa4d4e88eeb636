"""The journal of a synthetic agent that searches, edits, builds and tests, round after round.

A round takes 29 seconds, and has 6 steps, 80 processes and 40,000 events.
"""

import contextlib
import errno
import json
from collections.abc import Iterable, Iterator

from agentscope.clock import from_ns
from agentscope.journal import entries
from tests.support.invented import WORKSPACE, InventedRun
from tests.support.packing import Records, record

_ROUND_NS = 29 * 10**9
_AGENT = 1
_SOURCES = [f"{WORKSPACE}/src/part{number // 50}/unit{number}.c" for number in range(1500)]
_TESTS = [f"{WORKSPACE}/tests/test_{number}.py" for number in range(100)]
_PACKAGES = "/usr/lib/python3/dist-packages"
_MODULES = [f"{_PACKAGES}/{'_pytest' if it < 80 else f'package{it // 40}'}/m{it}.py" for it in range(5000)]
_HEADERS = [f"/usr/include/library{number // 25}/h{number}.h" for number in range(250)]
_UNITS_A_BUILD = 20


def _reading(paths: Iterable[str], missing: Iterable[str] = ()) -> Records:
    failed = [record("open", path, access="r", error=errno.ENOENT) for path in missing]
    pairs = ((record("open", path, access="r"), record("read", path, size=4000)) for path in paths)
    return Records(failed + [it for pair in pairs for it in pair])


class LongRun(InventedRun):
    def __init__(self) -> None:
        self._ns = 1_780_000_000 * 10**9
        self._rounds = 0
        super().__init__("Make every part build, and the tests pass.")
        self._loader = _reading(["/etc/ld.so.cache", "/usr/lib/libc.so.6", "/usr/lib/libm.so.6"])
        self._sources = _reading(_SOURCES)
        self._headers = _reading(_HEADERS, (it.replace("/usr/", "/usr/local/") for it in _HEADERS))
        self._suite, self._helper = _reading(_MODULES + _TESTS), _reading(_MODULES[100:530])

    def next_round(self) -> list[entries.Entry]:
        began = self._ns
        with self._call("rg -n total src", "/usr/bin/rg") as search:
            self._repeat(self._sources, search)
        self._edit(_SOURCES[self._rounds % len(_SOURCES)])
        with self._call("make -j2", "/usr/bin/make") as make:
            for number in range(_UNITS_A_BUILD):
                self._compile(make, (self._rounds * _UNITS_A_BUILD + number) % len(_SOURCES))
        with self._call("python3 -m pytest", "/usr/bin/python3") as runner:
            self._repeat(self._suite, runner)
            for _ in range(13):
                with self.program(runner, "/usr/bin/python3", "tests/helper.py") as helper:
                    self._repeat(self._helper, helper)
            self.entries.append(entries.OutputSeen(ts=self._now(), process=runner, text="100 passed in 9s"))
        with self._call("git diff --stat", "/usr/bin/git"):
            pass
        self.say(f"Part {self._rounds} builds, and all tests pass.")
        self._ns, self._rounds = began + _ROUND_NS, self._rounds + 1
        made, self.entries = self.entries[self._rounds > 1 :], self.entries[:1]
        return made

    @contextlib.contextmanager
    def _call(self, command: str, exe: str) -> Iterator[int]:
        self._ask_model()
        with (
            self.shell(command, result="a line of the command's output\n" * 60) as shell,
            self.program(shell, exe, *command.split()[1:]) as process,
        ):
            self._repeat(self._loader, process)
            yield process

    def _ask_model(self) -> None:
        began = self._now()
        self.send(_AGENT, "model.example", size=50_000)
        peer = self.entries[-1].target
        self.entries += [entries.Event(self._now(), _AGENT, "receive", peer, size=300) for _ in range(50)]
        call = entries.ModelCalled(
            ts=began, ended=self._now(), process=_AGENT, host="model.example", port=443, api="chat"
        )
        self.entries.append(call)

    def _edit(self, path: str) -> None:
        started, text = from_ns(self._now()), b"int total(void);\n" * 200
        self.version(None, path, text, git_status="clean")
        self.file(_AGENT, "truncate", path, access="w")
        self.file(_AGENT, "write", path, size=len(text))
        self.version(_AGENT, path, text + b"int round%d;\n" % self._rounds)
        self.step(
            "tool", tool="edit", action="write", paths=[path], arguments=json.dumps({"path": path}),
            result="ok", status="ok", started_at=started, ended_at=from_ns(self._now()),
        )  # fmt: skip

    def _compile(self, make: int, number: int) -> None:
        source, assembly = _SOURCES[number], f"/tmp/cc{self._now()}.s"
        output = f"{WORKSPACE}/build/unit{number}.o"
        with self.program(make, "/usr/bin/gcc", "-O2", "-c", source, "-o", output) as driver:
            self._repeat(self._loader, driver)
            self.file(driver, "create", assembly, access="w")
            with self.program(driver, "/usr/libexec/gcc/cc1", source, "-o", assembly) as compiler:
                self._repeat(_reading([source]), compiler)
                self._repeat(self._headers, compiler)
                self.file(compiler, "write", assembly, size=9000)
            with self.program(driver, "/usr/bin/as", "-o", output, assembly) as assembler:
                self._repeat(_reading([assembly]), assembler)
                self.file(assembler, "truncate", output, access="w")
                self.file(assembler, "write", output, size=3000)
            self.file(driver, "delete", assembly)

    def _repeat(self, records: Records, process: int) -> None:
        self.entries.append(records.at(self._now(), process))
        self._ns += len(records) * 1000

    def _now(self) -> int:
        self._ns += 10**7
        return self._ns
