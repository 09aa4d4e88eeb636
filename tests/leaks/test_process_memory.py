import sys

import pytest

from agentscope.journal.location import find_journal
from tests.support.running import Recorder, until

pytestmark = pytest.mark.bpf

# Each address is followed by more than it needs, as glibc's sockaddr_un is by the rest of its stack.
CONNECT = """
import ctypes, socket
for family, address in (
    (socket.AF_INET, socket.htons(9).to_bytes(2, "little") + socket.inet_aton("127.0.0.1")),
    (socket.AF_UNIX, b"/no/such/socket\\0"),
):
    whole = family.to_bytes(2, "little") + address + b"leftover"[::-1] * 10
    with socket.socket(family) as client:
        ctypes.CDLL(None).connect(client.fileno(), whole, len(whole))
"""


def test_what_follows_an_address_in_memory_stays_out_of_the_journal(work):
    script = f'"$0" -ISc "$1"; : >ready; {until("go")}'
    with Recorder(work, "--", "sh", "-c", script, sys.executable, CONNECT) as recorder:
        recorder.await_file("ready")
        recorder.await_rows("FROM events WHERE kind = 'connect' AND target = '/no/such/socket'")
        recorder.await_rows("FROM events WHERE kind = 'connect' AND target = '127.0.0.1:9'")
        assert b"leftover"[::-1] not in find_journal(recorder.path).read_bytes()
