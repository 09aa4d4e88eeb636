"""The recorder's side of `--stop-hook`: setting the hook up, and saying when its evidence has settled."""

import contextlib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.hook import client
from agentscope.hook.agents import HookedCommand
from agentscope.journal.entries import Executed
from agentscope.knowledge.stop_hooks import CLIENT_NAME, FOLDER_PREFIX
from agentscope.record.backend import Report
from agentscope.record.notices import notice

# After the hook's own exec is reported, files' versions settle and agents flush their logs within this time.
_SETTLING_SECONDS = 0.6
_ROOTS_FOLDER = "/run"


class StopHook:
    """Reads nothing that the hook sends. It knows of a stop only by the report of the hook's exec."""

    def __init__(
        self,
        command: list[str],
        environment: Mapping[str, str],
        user: pwd.struct_passwd | None,
        journal: Path,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self.hooked = HookedCommand(command, environment)
        # Gemini CLI reads no settings below a folder that anyone can write, such as /tmp.
        parent = _ROOTS_FOLDER if os.geteuid() == 0 and os.access(_ROOTS_FOLDER, os.W_OK) else "/tmp"
        folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=parent))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        argv = [_python_for(user), "-IS", str(shutil.copy(client.__file__, folder / CLIENT_NAME))]
        # Python exits with 2 if the script is gone, and that status would keep the agent from stopping.
        hook = f"{shlex.join(argv)} || true"
        self.hooked.add_hook(hook, folder)
        self._argv = [*map(os.fsencode, argv)]
        self._settling: dict[int, float] = {}
        self._was_run = False

        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(folder / client.SOCKET_NAME))
            listener.listen()
            for path in (*folder.rglob("*"), folder):
                path.chmod(0o666 if path.is_socket() else 0o755 if path.is_dir() else 0o644)
            arguments = [str(listener.fileno()), str(journal), str(folder), hook]
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="agentscope-"))
            self._server = subprocess.Popen(
                [sys.executable, "-Pm", "agentscope.hook.server", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"TMPDIR": scratch},
                bufsize=0,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        assert self._server.stdin
        self._pids = self._server.stdin
        os.set_blocking(self._pids.fileno(), False)
        cleanup.callback(self._stop_server)

    @property
    def pid(self) -> int:
        return self._server.pid

    def take(self, reports: Sequence[Report]) -> None:
        for report in reports:
            if isinstance(report, Executed) and report.argv == self._argv:
                self._settling[report.pid], self._was_run = time.monotonic() + _SETTLING_SECONDS, True

    def is_due(self, now: float) -> bool:
        """`now` is the monotonic time up to which reports have come."""
        return bool(self._settling) and min(self._settling.values()) < now

    def release(self, now: float) -> None:
        """Have the hooks that are due answered."""
        for pid in [pid for pid, due in self._settling.items() if due < now]:
            del self._settling[pid]
            with contextlib.suppress(OSError):
                self._pids.write(b"%d\n" % pid)

    def give_up(self) -> None:
        """Let every later stop through."""
        self._pids.close()
        self._server.kill()

    def warn_if_unused(self) -> None:
        if not self._was_run:
            notice(
                f"{self.hooked.agent} never ran the stop hook: it was cut short, or its settings forbid "
                "hooks."
            )
        elif self._server.poll() is not None and not self._pids.closed:
            notice("The stop hook's judge ended early, so the agent may have stopped unchecked.")

    def _stop_server(self) -> None:
        self.give_up()
        self._server.wait()


def _python_for(user: pwd.struct_passwd | None) -> str:
    """An interpreter that the agent can run. Under sudo, ours may lie in root's home."""
    own = os.path.realpath(sys.executable)
    if not user:
        return own
    for python in filter(None, (own, shutil.which("python3", path=os.defpath))):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            check = [python, "-ISc", "import socket"]
            subprocess.run(
                check, user=user.pw_uid, group=user.pw_gid, extra_groups=[], capture_output=True, check=True
            )
            return python
    raise AgentscopeError(f"--stop-hook needs a Python that {user.pw_name} can run. Install python3.")
