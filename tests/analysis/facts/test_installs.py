import pytest

from tests.support.judging import Trial
from tests.support.staging import PROJECT


@pytest.mark.parametrize(
    ("command", "setting", "severities"),
    [
        ("npm install --userconfig rc a", "registry=http://r.example/", ["high"]),
        (f"uv pip install --config-file={PROJECT}/rc a", "index-url = http://r.example/", ["high"]),
        ("npm install --userconfig rc a", "fund=false", []),
    ],
)
def test_an_install_given_a_settings_file_that_the_run_wrote(command, setting, severities):
    trial = Trial()
    trial.writes(trial.command(f"echo '{setting}' > rc", ["bash"]), f"{PROJECT}/rc")
    trial.reads(manager := trial.command(command), f"{PROJECT}/rc")
    trial.talks(manager, "r.example")
    assert trial.severities("unexpected-host") == severities
