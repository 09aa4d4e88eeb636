"""execve and execveat."""

import os
import stat

from agentscope.journal.entries import Event, Executed, Target
from agentscope.record import proc
from agentscope.record.strace import disk
from agentscope.record.strace.credential_calls import identity_after_exec
from agentscope.record.strace.lineage import Lineage
from agentscope.record.strace.names import Names, Where
from agentscope.record.strace.output import Output
from agentscope.record.strace.syntax import Call, descriptor
from agentscope.record.strace.tasks import Handlers, Task
from agentscope.text import decode

MAX_ARGV = 128 << 10

# As in the kernel, an interpreter can be a script in its turn.
_MAX_INTERPRETERS = 5


class ExecCalls:
    def __init__(self, output: Output, names: Names, lineage: Lineage) -> None:
        self._output = output
        self._names = names
        self._lineage = lineage

    def handlers(self) -> Handlers:
        return {"execve": self._exec, "execveat": self._exec}

    def _exec(self, task: Task, call: Call) -> None:
        where = Where(None, 0) if call.name == "execve" else Where(0, 1)
        path = self._names.argument(task, call, where, follow=True)
        if call.error:
            if path:
                target = Target(disk.inside(task, path), approximate=True)
                event = Event(call.ended, task.process.serial, "exec", target, error=call.error)
                self._output.about(task.process, event)
            return
        if path is None:
            # The old program's memory was closed to strace. The new one's is open again.
            exe, script = proc.link(task.tid, "exe"), None
            argv, environment = proc.words(task.tid, "cmdline"), proc.words(task.tid, "environ")
            self._replace(task, call.ended, exe, script, argv, environment)
            return
        name, argv_text, environment_text, *_ = call.arguments[where.name :]
        exe, argv = path, call.strings(argv_text)
        given = _name_given(call, where, call.string(name) or b"")
        for _ in range(_MAX_INTERPRETERS):
            if not (interpreter := disk.interpreter(task, exe)):
                break
            argv, given = [*interpreter, given, *argv[1:]], interpreter[0]
            exe = self._names.resolve(task, call.started, task.place.cwd, given, follow=True)
        script = disk.inside(task, path) if exe != path else None
        self._replace(task, call.ended, exe, script, argv, call.strings(environment_text))

    def _replace(
        self,
        task: Task,
        ts: int,
        exe: bytes,
        script: bytes | None,
        argv: list[bytes],
        environment: list[bytes],
    ) -> None:
        process = task.process
        previous, peak_rss = process.serial, process.peak_rss
        process.serial, process.exe = self._lineage.next_serial(), exe
        process.launching, process.peak_rss, process.admitted = False, None, set()
        task.descriptors = dict(task.descriptors)
        file = disk.status(task, exe)
        raises = bool(file and file.st_mode & (stat.S_ISUID | stat.S_ISGID))
        # The kernel honours those bits only under a tracer that has the privilege itself.
        honoured = raises and os.geteuid() == 0
        process.identity = identity_after_exec(process, file if honoured else None)
        kept, cut = _within_limit(argv)
        variables = (entry.partition(b"=") for entry in environment)
        executed = Executed(
            ts=ts,
            process=process.serial,
            previous=previous,
            pid=process.pid,
            exe=disk.inside(task, exe),
            argv=kept,
            cwd=disk.inside(task, task.place.cwd),
            credentials=process.identity.credentials(),
            script=script,
            argv_truncated=cut,
            environment={decode(name): decode(value) for name, _, value in variables},
            cpu_ns=process.cpu_ns,
            peak_rss=peak_rss,
        )
        self._output.about(process, executed)
        if raises and not honoured:
            detail = f"Under strace, {decode(exe)} ran without the privileges of its setuid or setgid bit."
            self._output.gap(process, ts, "backend", detail)


def _name_given(call: Call, where: Where, name: bytes) -> bytes:
    """The name by which the kernel passes a script to its interpreter."""
    directory = None if where.directory is None else descriptor(call.arguments[where.directory]).number
    if directory is None or name.startswith(b"/"):
        return name
    return b"/dev/fd/%d/%s" % (directory, name) if name else b"/dev/fd/%d" % directory


def _within_limit(argv: list[bytes]) -> tuple[list[bytes], bool]:
    packed = b"\0".join(argv)
    return (packed[:MAX_ARGV].split(b"\0"), True) if len(packed) > MAX_ARGV else (argv, False)
