"""The hook that `record` gives an agent. It hands its input to the judge, and prints the answer.

A copy runs as the agent, which may be unable to read this package, so it uses only the standard library.
"""

import contextlib
import os
import signal
import socket
import sys

SOCKET_NAME = "socket"
PATIENCE_SECONDS = 45


def main() -> None:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(PATIENCE_SECONDS)
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as judge:
        request = sys.stdin.buffer.read()
        os.chdir(os.path.dirname(__file__))  # the whole path can be too long for a socket's address
        judge.connect(SOCKET_NAME)
        judge.sendall(request)
        judge.shutdown(socket.SHUT_WR)
        sys.stdout.buffer.write(judge.makefile("rb").read())


if __name__ == "__main__":
    main()
