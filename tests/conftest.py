import os
import signal
import sys
from functools import cache

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "bpf: loads real eBPF, and is skipped where that is not possible")
    config.addinivalue_line("markers", "slow: left out of `make test`, and run by `make test-all`")
    # Under nohup or in a background job, what the tests start would inherit these as ignored.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@cache
def _why_no_bpf():
    if sys.platform != "linux":
        return "eBPF needs Linux"
    from agentscope.record.backend import BackendUnavailable
    from agentscope.record.bpf.backend import BpfBackend
    from agentscope.record.privilege import may_load_bpf

    if not may_load_bpf():
        return "eBPF needs privileges; run `sudo make test` to include these tests"
    backend = BpfBackend()
    try:
        backend.start()
    except BackendUnavailable as error:
        # A program that does not compile or verify is our fault, and must never pass as a skip.
        assert "refused a program" not in str(error) and "could not compile" not in str(error)
        return str(error)
    finally:
        backend.close()
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("bpf") and (reason := _why_no_bpf()):
        (pytest.fail if os.environ.get("AGENTSCOPE_TEST_REQUIRE_BPF") else pytest.skip)(reason)


@pytest.fixture(autouse=True, scope="session")
def _journals_apart(tmp_path_factory):
    """Tests that cut a recording short leave journals behind."""
    os.environ["AGENTSCOPE_JOURNAL_DIR"] = str(tmp_path_factory.mktemp("journals"))


@pytest.fixture
def work(tmp_path):
    """A folder for an agent to work in, with room beside it for the recording."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"
