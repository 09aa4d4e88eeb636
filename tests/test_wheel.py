"""The built wheel holds everything that recording and viewing need."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.recording import scratch_environment

REPOSITORY = Path(__file__).parent.parent


@pytest.mark.bpf
def test_the_wheel_records_and_reads_a_run_away_from_the_checkout(tmp_path, work):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=REPOSITORY,
        check=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    def python(*arguments):
        environment = scratch_environment(work, {"PYTHONPATH": tmp_path / "site"})
        done = subprocess.run(
            [sys.executable, *arguments], cwd=work, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    where = python("-c", "from agentscope.journal.layout import BPF_DIRECTORY as it; print(it)")
    python("-m", "agentscope", "record", "--backend", "bpf", "--", "touch", "made")

    assert where.startswith(str(tmp_path))
    assert "made" in python("-m", "agentscope", "sql", "run.duckdb", "FROM files WHERE op = 'create'")
    sizes = python(
        "-c", "from agentscope.samples import samples; print(*(it.stat().st_size for it in samples()))"
    )
    originals = (REPOSITORY / "sample_traces").glob("*.duckdb")
    assert sorted(map(int, sizes.split())) == sorted(path.stat().st_size for path in originals)
    assert (tmp_path / "site/agentscope/sample_traces.zip").stat().st_size < 4_000_000
