"""How a workload tells the test what it did: one JSON object a line on standard output."""

import errno
import json
import os
import sys
import traceback

# What a machine may forbid or lack. Any other error is a fault in the workload.
_UNSUPPORTED = (
    errno.EPERM,
    errno.ENOSYS,
    errno.ENODEV,
    errno.EAFNOSUPPORT,
    errno.EADDRNOTAVAIL,
    errno.ENOSPC,
    errno.EOPNOTSUPP,
)


def shown(name):
    return name.decode("utf-8", "backslashreplace")


def log(**fields):
    os.write(1, json.dumps(fields, default=shown).encode() + b"\n")


def in_child(function, *arguments):
    """Start `function` in a new process and return its pid."""
    pid = os.fork()
    if pid:
        return pid
    try:
        function(*arguments)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            traceback.print_exc()
            os._exit(70)
        log(case=os.environ["CASE"], unsupported=str(error))
    except BaseException:  # noqa: BLE001 (a forked child must never return into its parent's code)
        traceback.print_exc()
        os._exit(70)
    os._exit(0)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def note(**facts):
    log(case=os.environ["CASE"], **facts)


def put(name, content=b"decoy", mode=0o644):
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    os.write(descriptor, content)
    os.close(descriptor)


def get(name):
    descriptor = os.open(name, os.O_RDONLY)
    content = os.read(descriptor, 1 << 20)
    os.close(descriptor)
    return content


def let_strace_be_read():
    """Returns once all earlier calls have been looked at, since this one is too long for strace's pipe."""
    os.write(os.open(os.devnull, os.O_WRONLY), bytes(1 << 20))


def run_cases():
    """Run each `case_*` function of the main module in a process and a directory of its own."""
    top = os.getcwd()
    for name, function in list(vars(sys.modules["__main__"]).items()):
        if name.startswith("case_"):
            case = os.environ["CASE"] = name.removeprefix("case_")
            os.mkdir(f"{top}/{case}")
            os.chdir(f"{top}/{case}")
            pid = in_child(function)
            note(pid=pid, directory=f"{top}/{case}", status=wait(pid))
