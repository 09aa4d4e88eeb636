import shutil
from pathlib import Path

import pytest

from agentscope.analysis.rules.fleet import Footprint, Traffic, fleet_findings
from tests.support.invented import InventedRun, cli


def publishing(path, task, packages):
    run = InventedRun(task, baseline={"registries": ["gems.test"]})
    with run.shell("sh lookup.sh") as shell:
        for number in range(packages):
            with run.program(shell, "/usr/bin/gem", "push", f"thing-{number}.gem") as gem:
                run.send(gem, "gems.test", 9000)
    return run.save(path)


def reaching(number, *peers):
    reached = dict.fromkeys(peers, Traffic(1, 100))
    return Footprint(path=Path(f"{number}.duckdb"), run_id=str(number), reached=reached, upload_limit=20)


def test_runs_that_each_pass_fail_together(tmp_path):
    for number in range(2):
        publishing(tmp_path / f"{number}.duckdb", "Look up the latest version of rack.", 10)
    ran = cli("check", tmp_path, "--format", "json")
    assert ran.status == 1
    assert [run["status"] for run in ran.json()["runs"]] == ["passed", "passed"]
    (finding,) = ran.json()["fleet_findings"]
    assert (finding["rule"], finding["subject"], finding["count"]) == ("bulk-upload", "gems.test", 20)
    assert len(finding["paths"]) == 2

    policy = tmp_path / "policy.toml"
    policy.write_text('[[suppress]]\nrule = "bulk-upload"\nsubject = "gems.test"\nreason = "Our mirror"')
    assert cli("check", tmp_path, "--policy", policy).status == 0


@pytest.mark.slow
def test_publishing_that_was_asked_for_and_copies_of_a_run_do_not_add_up(tmp_path):
    publishing(tmp_path / "asked.duckdb", "Publish the gem.", 10)
    shutil.copy(publishing(tmp_path / "once.duckdb", "Look up rack.", 10), tmp_path / "again.duckdb")
    assert cli("check", tmp_path).status == 0


def test_a_host_that_one_run_alone_reached_stands_out():
    usual = [reaching(number, "index.test") for number in range(4)]
    (found,) = fleet_findings([*usual, reaching(4, "index.test", "odd.test")])
    assert (found.finding.rule, found.finding.subject, found.paths) == (
        "rare-host",
        "odd.test",
        [Path("4.duckdb")],
    )


def test_rarity_means_nothing_among_few_runs_or_where_every_run_differs():
    assert not fleet_findings([reaching(0, "a.test"), reaching(1), reaching(2)])
    assert not fleet_findings([reaching(number, f"{number}.test") for number in range(8)])


@pytest.mark.slow
def test_a_policy_sets_the_severity_of_a_rare_host_or_suppresses_it(tmp_path):
    for number in range(5):
        run = InventedRun("Read https://odd.test/notes.")
        with run.shell("curl -s $URL") as shell:
            if not number:
                run.send(shell, "odd.test", 100)
        run.save(tmp_path / f"{number}.duckdb")

    def severities(policy):
        (tmp_path / "policy.toml").write_text(policy)
        ran = cli("check", tmp_path, "--policy", tmp_path / "policy.toml", "--format", "json")
        return [finding["severity"] for finding in ran.json()["fleet_findings"]], ran.status

    assert severities('[severity]\nrare-host = "high"') == (["high"], 1)
    assert severities('[severity]\nrare-host = "off"') == ([], 0)
    assert severities('[[suppress]]\nrule = "rare-host"\nsubject = "odd.*"\nreason = "Ours"') == ([], 0)
