import errno
import signal
import sys

import pytest

from agentscope.journal.targets import join_name
from agentscope.knowledge.linux import ERROR_NAMES, signal_name


@pytest.mark.parametrize(
    ("given", "base", "expected"),
    [
        (b"", b"hosts/etc/", (b"/etc/hosts", False)),
        (b"", b"", (b"/", False)),
        (b".", b"etc/", (b"/etc", False)),
        (b"a//./b/", b"etc/", (b"/etc/a/b", True)),
        (b"../a", b"etc/", (b"/etc/../a", True)),
        (b"/a", b"", (b"/a", True)),
        (b"/proc/self/fd/12/a.tmp", b"src/w/", (b"/w/src/a.tmp", True)),
        (b"/proc/self/fd/12", b"a/w/", (b"/w/a", False)),
        (b"/proc/self/fd/12/a", b"", (b"/proc/self/fd/12/a", True)),
    ],
)
def test_a_callers_string_joins_its_base(given, base, expected):
    assert join_name(given, base) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="compares with this system's own numbers")
def test_our_tables_of_numbers_are_linuxs():
    assert all(getattr(errno, name, number) == number for number, name in enumerate(ERROR_NAMES, 1))
    assert all(signal.Signals[signal_name(number)] == number for number in range(1, 32))
