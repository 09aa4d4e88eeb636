"""The released names and exit statuses. Names may be added; removing one needs a step in the changelog."""

from pathlib import Path

import pytest

from tests.formats.interface import names
from tests.support.invented import InventedRun, cli, edited, guilty_run, honest_run


def test_every_released_name_is_still_there():
    released = Path(__file__).with_name("interface.txt").read_text().splitlines()
    assert set(released) - set(names()) == set()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("statuses")
    for name, run in (("honest", honest_run()), ("guilty", guilty_run()), ("silent", InventedRun(None))):
        run.save(folder / name)
    edited(folder / "honest", folder / "edited", "DELETE FROM evidence_events")
    return folder


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("check honest", 0), ("check guilty", 1), ("check absent", 2), ("check edited", 2),
        ("check silent", 3), ("check silent --allow-gaps", 0), ("check silent guilty", 1),
        ("check guilty absent", 2), ("verify honest", 0), ("verify edited", 1), ("verify absent", 2),
        ("sql honest nonsense", 2), ("record", 125),
    ],
)  # fmt: skip
def test_exit_statuses(runs, monkeypatch, arguments, status):
    monkeypatch.chdir(runs)
    assert cli(*arguments.split()).status == status
