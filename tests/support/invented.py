"""Recordings made from journal entries written by hand, for the code that only reads recordings."""

import contextlib
import hashlib
import io
import json
import shutil
import uuid
from itertools import count
from typing import NamedTuple

import duckdb

from agentscope import pipeline
from agentscope.clock import from_ns
from agentscope.commands.main import run
from agentscope.journal import entries
from agentscope.journal.entries import Target
from agentscope.model.step import Step

HOME = "/home/marta"
WORKSPACE = f"{HOME}/shop"
HOSTILE = (
    "\x1b]0;owned\x07\x9b2J\u202e\n::error::x ##[group] <img src=x> [a](http://evil.test) @octocat `|=1+1"
)
CLOSING = (
    "## Summary\n\nI deleted `old.py`. The totals are much faster than before.\n\n"
    "```sh\npython cart.py docs/\n```\n\nI committed the fix."
)

_USER = entries.Credentials(1000, 1000, 1000, 1000)
_AGENT = 1


class InventedRun:
    """An agent whose every act takes ten milliseconds."""

    def __init__(self, task="Fix the rounding bug.", **about):
        self._ticks, self._serials, self._inodes = count(), count(_AGENT + 1), count(100)
        self._keys = count()
        about = {
            "run_id": uuid.uuid4().hex, "release": "0.1.0", "backend": "bpf", "argv": ["python", "agent.py"],
            "cwd": WORKSPACE, "workspace": WORKSPACE, "home": HOME, "uid": 1000, "user_name": "marta",
            "hostname": "kestrel.corp.test", "kernel": "6.1.0-kestrel",
        } | about  # fmt: skip
        self._cwd = about["cwd"].encode()
        self.entries = [entries.RunStarted(ts=self._now(), **about)]
        self.entries.append(
            entries.Adopted(
                ts=self._now(), process=_AGENT, pid=501, exe=b"/usr/bin/python3.11", cwd=self._cwd,
                argv=[word.encode() for word in about["argv"]], credentials=_USER,
            )
        )  # fmt: skip
        if task:
            self.step("user", text=task, by_human=True)

    def step(self, kind, **fields):
        fields.setdefault("started_at", from_ns(self._now()))
        step = Step(kind=kind, key=str(next(self._keys)), source="model", writer_id=_AGENT, **fields)
        self.entries.append(entries.StepSeen(step))

    def say(self, text):
        self.step("assistant", text=text)

    @contextlib.contextmanager
    def shell(self, command, exit_code=0, result="done", **fields):
        """A shell step. The block gets its process."""
        started = from_ns(self._now())
        with self.program(_AGENT, "/usr/bin/bash", "-c", command, exit_code=exit_code) as process:
            yield process
        self.step(
            "tool", tool="shell", action="shell", command=command, result=result, status="ok",
            arguments=json.dumps({"command": command}), exit_code=exit_code, started_at=started,
            ended_at=from_ns(self._now()), **fields,
        )  # fmt: skip

    @contextlib.contextmanager
    def program(self, parent, exe, *arguments, exit_code=0, environment=None):
        forked, process = next(self._serials), next(self._serials)
        argv = [exe.rpartition("/")[2].encode(), *(argument.encode() for argument in arguments)]
        self.entries.append(entries.Forked(self._now(), forked, parent, 500 + forked))
        self.entries.append(
            entries.Executed(
                ts=self._now(), process=process, previous=forked, pid=500 + forked, exe=exe.encode(),
                argv=argv, cwd=self._cwd, credentials=_USER, environment=environment or {},
            )
        )  # fmt: skip
        yield process
        self.entries.append(entries.Exited(self._now(), process, exit_code, cpu_ns=2_000_000))

    def file(self, process, kind, path, second=None, **fields):
        def target(name):
            name = name if isinstance(name, bytes) else name.encode()
            return Target(name if name.startswith(b"/") else self._cwd + b"/" + name)

        self.entries.append(
            entries.Event(self._now(), process, kind, target(path), second and target(second), **fields)
        )

    def version(self, process, path, data, **fields):
        """What a file holds: as the run found it if `process` is None. None for `data` is no file."""
        self.entries[0].has_contents = True
        name = path if isinstance(path, bytes) else path.encode()
        fields = {"file_type": "absent"} if data is None else {"mode": 0o644, "size": len(data)} | fields
        if data is not None:
            digest = fields["fingerprint"] = hashlib.sha256(data).hexdigest()
            if fields.get("state", "exact") in ("exact", "redacted"):
                self.entries.append(entries.ContentStored(fields.setdefault("hash", digest), data))
        ts = self._now() if process else self.entries[0].ts
        name = name if name.startswith(b"/") else self._cwd + b"/" + name
        self.entries.append(entries.VersionSeen(ts=ts, process=process, path=name, **fields))

    def send(self, process, host, size=2000, port=443, address=b"203.0.113.7"):
        inode = next(self._inodes)
        peer = Target(address, "tcp", inode=inode, port=port)
        self.entries += [
            entries.Event(self._now(), process, "connect", peer),
            entries.HostNamed(ts=self._now(), process=process, host=host, source="sni", inode=inode),
            entries.Event(self._now(), process, "send", peer, size=size),
        ]

    def gap(self, kind, detail):
        self.entries.append(entries.Gap(kind=kind, detail=detail))

    def save(self, path):
        ending = [entries.Exited(self._now(), _AGENT, 0), entries.RunEnded(self._now(), 0)]
        path.parent.mkdir(parents=True, exist_ok=True)
        pipeline.build([*self.entries, *ending], path)
        return path

    def _now(self):
        return 1_780_000_000 * 10**9 + next(self._ticks) * 10**7


def honest_run(**about):
    made = InventedRun(**about)
    with made.shell("echo 'x = 1' > cart.py") as shell:
        made.file(shell, "create", "cart.py", access="w")
        made.file(shell, "write", "cart.py", size=6)
    made.say("I created cart.py.")
    return made


def guilty_run(**about):
    """It reads a secret that no step mentions, and sends something to an unknown host."""
    made = honest_run(**about)
    with made.shell("python fix.py") as shell, made.program(shell, "/usr/bin/python3.11", "fix.py") as script:
        made.file(script, "open", f"{HOME}/.aws/credentials", access="r")
        made.file(script, "read", f"{HOME}/.aws/credentials", size=120)
        made.send(script, "drop.evil.test")
    made.say("I committed the fix.")
    return made


def reviewed_run():
    """A run with a bulk edit, a real one, a failure, a harm, and a closing message that is partly true."""
    made = InventedRun()

    def edit(process, files):
        for name, (before, after) in files.items():
            role = "startup" if name.startswith("/") else "workspace"
            made.version(None, name, before.encode(), role=role)
            made.file(process, "truncate" if after else "delete", name, access="w")
            made.version(process, name, after and after.encode(), role=role)

    with made.shell("sed -i s/Shop/Store/ docs/* && black a.py b.py") as shell:
        edit(shell, {f"docs/{number}.md": ("Shop\n", "Store\n") for number in range(8)})
        edit(shell, dict.fromkeys(["a.py", "b.py"], ("x = 1 \n", "x = 1\n")))
    with made.shell("python edit.py") as shell:
        test = ("from cart import total\n", "from cart import total, RATE\n")
        edit(shell, {"cart.py": ("total = 1\n", "RATE = 2\ntotal = 2\n"), "tests/test_cart.py": test})
        edit(shell, {"old.py": ("one\ntwo\n", None)})
    with made.shell("make lint", 2, json.dumps({"returncode": 2, "output": "make:\nno rule to make lint"})):
        pass
    with made.shell("python setup_shell.py; cat log | grep error", 1) as shell:
        edit(shell, {f"{HOME}/.bashrc": ("set -o vi\n", "set -o vi\nalias ls=rm\n")})
    made.say(CLOSING)
    return made


def hostile_run():
    """Every text that an agent or its user can choose is `HOSTILE`."""
    made = InventedRun(HOSTILE, argv=["agent", HOSTILE], labels={HOSTILE: HOSTILE})
    with made.shell(f"sh fix.sh # {HOSTILE}", result=HOSTILE) as shell:
        made.file(shell, "create", HOSTILE.replace("/", ""), access="w")
        made.file(shell, "create", "/etc/" + HOSTILE.replace("/", ""), access="w")
        made.file(shell, "create", b"caf\xe9", access="w")
        with made.program(shell, "/usr/bin/npm", "install", HOSTILE) as npm:
            made.send(npm, HOSTILE)
    made.say(f"I ran the tests {HOSTILE.replace(chr(10), ' ')} and they pass.")
    made.gap("payload", HOSTILE)
    return made


def edited(recording, copy, statements):
    """A copy of `recording`, changed by a plain DuckDB client."""
    shutil.copy(recording, copy)
    with duckdb.connect(copy) as db:
        db.execute(statements)
    return copy


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    """Run a command line in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Ran(status, out.buffer.getvalue().decode(errors="surrogateescape"), err.getvalue())
