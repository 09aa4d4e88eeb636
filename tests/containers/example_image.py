"""Building and running examples/ci/Dockerfile. `make test-containers` runs this.

The engine has no network. So the base image is made here, by debootstrap, and already holds the packages
that the Dockerfile installs.
"""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from tests.containers import install
from tests.containers.engine import PATH, REPOSITORY
from tests.containers.scripted import AGENT, scripted_model, turns

pytestmark = [pytest.mark.bpf, pytest.mark.timeout(1200)]

DOCKERFILE = REPOSITORY / "examples/ci/Dockerfile"
BASE = install.FOLDER / "debian"


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def make_base():
    install.install(["debootstrap"])
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Release: bookworm").split()[0]
    variables = os.environ | {"DEBOOTSTRAP_DIR": f"{install.ROOT}/usr/share/debootstrap", "PATH": PATH}
    run(install.ROOT / "usr/sbin/debootstrap", "--variant=minbase", "bookworm", BASE, mirror, env=variables)
    packages = re.search(r"--no-install-recommends ([^\\]+)", DOCKERFILE.read_text())[1].split()
    apt = ["apt-get", "-qq", "-o", f"Dir={BASE}", "-o", f"Dir::State::status={BASE}/var/lib/dpkg/status"]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    (BASE / "etc/pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")
    (BASE / "etc/apt/apt.conf.d/offline").write_text('Acquire::Retries "0";\n')


def fetch_wheels():
    """The base is kept between runs, and the dependencies can change meanwhile."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    download = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:", "--python-version=3.11"]
    run(*download, "-d", BASE / "wheels", *wanted)


@pytest.fixture(scope="module")
def example_image(engine):
    if not (BASE / "etc/pip.conf").exists():
        make_base()
    fetch_wheels()
    engine.run(f"tar -C {BASE} -c . | docker import - debian:12-slim")
    engine.run(["docker", "build", "--network=none", "-f", DOCKERFILE, "-t", "audited-agent", REPOSITORY])
    return "audited-agent"


@pytest.mark.parametrize(
    ("options", "backend"), [("--user 54321:54321", "strace"), ("--cap-add SYS_ADMIN", "bpf")]
)
def test_the_image_records_and_gates_an_agent(engine, example_image, work, options, backend):
    out = work.parent / "out"
    out.mkdir()
    for folder in (work, out):
        os.chown(folder, 54321, 54321)
    with scripted_model(engine, turns("echo a > a.txt", summary="All tests pass.")) as variables:
        printed = engine.run(
            f"docker run --rm --network=host {options} -e OPENAI_BASE_URL={variables['OPENAI_BASE_URL']} "
            f"-v {work}:/workspace -v {out}:/out -v {AGENT}:/agent.py:ro {example_image} "
            "python3 /agent.py 'Fix the failing test.' 2>&1 || echo status $?"
        )
    assert "tests-not-run" in printed and printed.endswith("status 1"), printed
    query = [sys.executable, "-m", "agentscope", "sql", out / "run.duckdb", "SELECT backend FROM runs"]
    assert run(*query, "--format", "csv").split() == ["backend", backend]
