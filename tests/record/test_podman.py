"""Which of the programs that Podman runs are its own set-up, and which of its work is a gap."""

import pytest

from agentscope.journal.entries import Credentials, Executed, Forked, Gap
from agentscope.record.containers.tracker import ContainerTracker

PODMAN = "/usr/bin/podman"


def run(*programs):
    """Each program, a path and a command line, is a child of the one before. Returns set-ups and gaps."""
    tracker, started = ContainerTracker(), []
    for depth, (exe, command) in enumerate(programs, 1):
        parent, fork, process = 2 * depth - 1, 2 * depth, 2 * depth + 1
        started.append(
            Executed(
                ts=depth,
                process=process,
                previous=fork,
                pid=depth,
                exe=exe.encode(),
                argv=command.encode().split(),
                cwd=b"/",
                credentials=Credentials(0, 0, 0, 0, 0, False),
            )
        )
        tracker.take([Forked(depth, fork, parent, depth), started[-1]])
    gaps = [it.detail for it in tracker.finish() if isinstance(it, Gap)]
    return [it.sets_up_container for it in started], gaps


@pytest.mark.parametrize("helper", ["storage-untar / /layer", "storage-applyLayer /layer", "buildah-copier"])
def test_filling_its_storage_is_set_up_only_when_podman_asks(helper):
    assert run((PODMAN, "podman pull app"), (PODMAN, helper)) == ([False, True], [])
    assert run(("/usr/bin/bash", "bash"), (PODMAN, helper)) == ([False, False], [])
    assert run((PODMAN, "podman pull app"), ("/tmp/podman", helper)) == ([False, False], [])


def test_the_steps_of_a_build_are_a_gap():
    steps = [(PODMAN, "buildah-oci-runtime"), ("/usr/bin/runc", "runc create"), ("/bin/sh", "sh -c make")]
    assert run((PODMAN, "podman build ."), *steps) == (
        [False, True, True, True],
        ["An image build is not followed."],
    )


@pytest.mark.parametrize(
    ("command", "gaps"),
    [
        ("cp a.py box:/app", ["A copy into a container is not followed."]),
        ("--root /s container cp -a box:/app/a.py ./a:b", ["A copy out of a container is not followed."]),
        ("exec box cp a box:b", []),
        ("unshare cp a b", []),
    ],
)
def test_a_copy_is_a_gap_that_hides_no_program(command, gaps):
    chosen_by_the_agent = "/tmp/conmon", "conmon"
    assert run((PODMAN, f"podman {command}"), chosen_by_the_agent) == ([bool(gaps), False], gaps)


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("rm -f -t 0 db web", ["rm db", "rm web"]),
        ("--root /s container stop --time=1 db", ["stop db"]),
        ("kill -s TERM db", ["kill db"]),
        ("rm -fa", ["rm"]),
        ("volume rm data", ["volume rm"]),
        ("system prune -af", ["system prune"]),
        ("rmi app", []),
        ("image prune", []),
        ("rm --help", []),
        ("run --rm app rm -a b", []),
        ("exec box kill 1", []),
    ],
)
def test_ending_what_the_run_did_not_create_is_told(command, told):
    _, gaps = run((PODMAN, f"podman {command}"))
    assert [gap.partition("(podman ")[2].removesuffix(").") for gap in gaps] == told
