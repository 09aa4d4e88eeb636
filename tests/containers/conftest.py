import os
import shutil

import pytest

from tests.containers import install
from tests.containers.engine import sealed_engine
from tests.containers.scripted import PROJECT


@pytest.fixture(scope="session")
def engine(request):
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        pytest.skip("a container engine of the tests' own needs root and Debian's packages")
    with_podman = any(item.path.name == "whole_runs.py" for item in request.session.items)
    with sealed_engine(install.DOCKER + (install.PODMAN if with_podman else ())) as started:
        yield started


@pytest.fixture(scope="session")
def task_image(engine):
    """An image with a repository at /testbed, whose one test fails."""
    return engine.build("task:1", PROJECT)
