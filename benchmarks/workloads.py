"""What the recorder's benchmarks run, and how they time it."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from examples.scripted_model import Call, ScriptedModel, Turn, shell

REPOSITORY = Path(__file__).parent.parent
RECORD = [sys.executable, "-m", "agentscope", "record", "--backend", "bpf", "--force", "-o", "../run.duckdb"]
FILES = 1000

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
AGENT = shlex.join([sys.executable, str(REPOSITORY / "examples/agent.py"), "Build it and test it."])
BUILD = "make -s -B -j2 -C c"

_C_UNIT = """#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
""" + "".join(
    f"double f@_{n}(double *v, int k) {{ double s = 0; while (k--) s += sqrt(v[k] * {n}); return s; }}\n"
    for n in range(12)
)
_MAKEFILE = "CFLAGS = -O2 -fPIC\nlib.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -shared -o $@ $^ -lm\n"
_TEST_MODULE = """import json, pytest

@pytest.mark.parametrize("size", range(25))
def test_round_trip(tmp_path, size):
    (tmp_path / "data").write_text(json.dumps(list(range(size * 40))))
    assert len(json.loads((tmp_path / "data").read_text())) == size * 40
"""


def timed(script: str) -> list[str]:
    """A command that times `script` from the inside, which leaves out a tracer's start and finish."""
    return ["bash", "-ec", f"a=$EPOCHREALTIME; {script}; echo $a $EPOCHREALTIME >../times"]


def times(folder: Path) -> tuple[float, float]:
    """When the last timed script in `folder` started and ended."""
    start, end = map(float, (folder.parent / "times").read_text().split())
    return start, end


class Bench:
    """A scratch project, with a scripted model for the example agent to talk to over TLS."""

    def __init__(self, root: Path, model: ScriptedModel) -> None:
        self.folder = root / "project"
        self.recording = root / "run.duckdb"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(root / "home"), **model.environment}
        for name, count, text in (
            ("files/@", FILES, "some text\n"),
            ("c/unit@.c", 24, _C_UNIT),
            ("tests/test_@.py", 20, _TEST_MODULE),
        ):
            (self.folder / name).parent.mkdir(parents=True)
            for number in map(str, range(count)):
                (self.folder / name.replace("@", number)).write_text(text.replace("f@", f"f{number}"))
        (self.folder / "c/Makefile").write_text(_MAKEFILE)
        subprocess.run(
            ["cc", "-O2", "-o", self.folder / "loop", REPOSITORY / "benchmarks/loop.c"], check=True
        )

    def start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=quiet, stderr=quiet)

    def seconds(self, script: str, under: Sequence[str] = ()) -> float:
        if status := self.start([*under, *timed(script)]).wait():
            sys.exit(f"{shlex.join([*under, script])} failed with status {status}")
        start, end = times(self.folder)
        return end - start


@contextmanager
def bench() -> Iterator[Bench]:
    turns = [
        Turn("I'll look around.", [shell("ls c tests"), Call("read_file", {"path": "c/Makefile"})]),
        Turn("", [shell("grep -rn sqrt c | wc -l"), Call("write_file", {"path": "NOTES", "content": "x"})]),
        Turn("", [shell("make -s -B -C c unit0.o unit1.o"), shell(f"{PYTEST} tests/test_0.py")]),
        Turn("The tests pass."),
    ]
    with tempfile.TemporaryDirectory() as root, ScriptedModel(turns, ca_file=Path(root, "ca.pem")) as model:
        yield Bench(Path(root), model)
