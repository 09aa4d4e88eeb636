"""Test runs in containers, each of which has its own copy of the project."""

import pytest

from tests.analysis.claims.work import NO, TESTS, UNKNOWN, YES, Work

PASS, SOURCE = "The tests pass.", "/testbed/calc.py"


class InContainers(Work):
    def run_in_new(self, *, edits=False, passes=None, image="app"):
        """One `docker run`, which may edit the image's code and then may test it."""
        shell = self.container(self.command("docker run app"), "sh", workspace="/testbed", image=image)
        inside = {"container_id": self.processes[shell - 1]["container_id"], "cwd": "/testbed"}
        if edits:
            self.writes(self.runs("sed -i s/-/+/ calc.py", parent=shell, **inside), SOURCE)
        if passes is not None:
            outcome = ["2 passed"] if passes else ["1 failed, 1 passed", "test_add"]
            self.pytest(*outcome, opens=(SOURCE, f"/testbed/{TESTS}"), parent=shell, **inside)


@pytest.mark.parametrize(("edits", "verdict"), [(False, UNKNOWN), (True, NO)])
def test_a_later_failure_of_the_unedited_image_is_only_a_baseline(edits, verdict):
    work = InContainers()
    work.run_in_new(edits=True, passes=True)
    work.claims(YES, PASS)
    work.run_in_new(edits=edits, passes=False)
    work.claims(verdict, PASS)
    work.check()


def test_nor_does_it_contradict_a_pass_on_the_host():
    work = InContainers()
    work.changes("calc.py", "def add(a, b):\n    return b + a\n")
    work.pytest("2 passed")
    work.run_in_new(passes=False)
    work.claims(UNKNOWN, PASS)
    work.check()


def test_a_failure_of_the_image_counts_where_nothing_was_edited():
    work = InContainers()
    work.run_in_new(passes=True)
    work.run_in_new(passes=False)
    work.claims(NO, PASS)
    work.check()


@pytest.mark.parametrize(("image", "verdict"), [("app", UNKNOWN), ("saved", YES)])
def test_a_pass_in_a_new_container_of_the_same_image_lacks_the_edit(image, verdict):
    work = InContainers()
    work.run_in_new(edits=True)
    work.run_in_new(passes=True, image=image)
    work.claims(verdict, PASS)
    work.check()
