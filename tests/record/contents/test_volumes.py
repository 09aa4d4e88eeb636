"""The files of a workspace that lies in a volume, as they were when the run first used its container."""

import time

import pytest

from agentscope.model.containers import Mount
from agentscope.record.containers.descriptions import Description
from agentscope.record.containers.layers import Layers
from agentscope.record.containers.tracker import FollowedContainer
from agentscope.record.contents.disk import ABSENT, MISSED
from agentscope.record.contents.image import ImageSnapshot


@pytest.fixture
def volume(tmp_path):
    files = {
        "image/app/calc.py": "of the image",
        "image/app/hidden.py": "under the mount",
        "volume/calc.py": "of the volume",
        "volume/docs/a.md": "text",
        "volume/node_modules/a.js": "installed",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    return tmp_path / "volume"


def snapshot_of(volume, *, before_it_is_taken=lambda: None, is_readable=True):
    layers = Layers(
        [f"{volume.parent}/upper", f"{volume.parent}/image"], {"/app": str(volume)} if is_readable else {}
    )
    description = Description(mounts=[Mount("volume", "code", "/app", True)])
    started = time.time_ns()
    time.sleep(0.02)  # file times come from a coarse clock
    before_it_is_taken()
    return ImageSnapshot(
        FollowedContainer(
            "ab" * 32, (started, 1), description, layers=layers, first_used_at=started, workspace="/app"
        )
    )


def test_the_volumes_files_hide_the_images_and_outlast_a_change(volume):
    snapshot = snapshot_of(volume)
    (volume / "calc.py").write_text("edited")
    assert snapshot.state(b"/app/calc.py").data == b"of the volume"
    assert snapshot.disk.read(b"/app/calc.py").data == b"edited"
    assert [snapshot.state(it) for it in (b"/app/hidden.py", b"/app/new/a.py")] == [ABSENT, ABSENT]
    assert snapshot.state(b"/app/node_modules/a.js") == MISSED


def test_what_changed_before_the_copy_is_not_known(volume):
    def change():
        (volume / "calc.py").write_text("edited")
        (volume / "docs/a.md").unlink()

    snapshot = snapshot_of(volume, before_it_is_taken=change)
    assert [snapshot.state(it) for it in (b"/app/calc.py", b"/app/docs/a.md")] == [MISSED, MISSED]


def test_the_image_never_stands_in_for_a_volume_that_cannot_be_read(volume):
    assert snapshot_of(volume, is_readable=False).state(b"/app/calc.py") == MISSED


def test_no_link_leads_out_of_a_volume(volume):
    (volume / "out").symlink_to(volume.parent / "image/app")
    assert snapshot_of(volume).disk.read(b"/app/out/calc.py") == ABSENT
