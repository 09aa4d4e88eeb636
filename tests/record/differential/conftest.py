import shutil
from functools import partial

import pytest

from tests.record.differential.harness import Run

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


@pytest.fixture(
    scope="module",
    params=[pytest.param("bpf", marks=pytest.mark.bpf), pytest.param("strace", marks=needs_strace)],
)
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def directory(backend, tmp_path_factory):
    return tmp_path_factory.mktemp(backend).resolve()


@pytest.fixture(scope="module")
def run_workload(backend, directory):
    return partial(Run, backend, directory)
