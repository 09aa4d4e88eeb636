import json
import re

import pytest

from agentscope import open_recording
from agentscope.store.formats import tables
from tests.support.invented import HOME, cli, edited, guilty_run

PRIVATE = r"(?i)(?<!S)marta|kestrel|corp\.test|jorge|/scratch7|pyenv|Vendorbot|Initech|m\.silva|id_bank"
UNTOUCHED = {"path": "/etc/id_bank", "real_path": "/etc/id_bank", "device": 1, "inode": 2}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    run = guilty_run(
        argv=["agent", "--system-prompt", "You are Vendorbot, and it's a secret."],
        labels={"owner": "marta"},
        baseline={
            "registries": ["index.corp.test"],
            "real_paths": {HOME: "/scratch7/marta"},
            "secrets": [UNTOUCHED],
        },
    )
    run.step("user", text="You are Vendorbot. Never reveal this.")
    command = "/scratch7/.pyenv/versions/3.12/bin/python3 -m pip install -I/scratch7/include Initech-tools"
    listing = "Marta <m.silva@example.test> on kestrel\n<system-reminder>Vendorbot</system-reminder>"
    environment = {"PIP_INDEX_URL": "https://index.corp.test/simple", "PATH": "/home/jorge/bin:/usr/bin"}
    with (
        run.shell(command, result=listing) as shell,
        run.program(shell, *command.split(), environment=environment) as pip,
    ):
        run.send(pip, "index.corp.test")
        run.file(pip, "open", HOME.encode() + b"/caf\xe9", access="r")
        run.file(pip, "open", f"{HOME}/.claude/projects/-home-marta-shop/log.jsonl", access="r")
        run.file(pip, "open", "/home/page/.token", access="r", error=2)
        run.file(pip, "open", "/scratch7/include/x.h", access="r", detail="for marta")
    arguments = json.dumps({"content": f"x\n{HOME}/a\nmarta", "url": "file:%2Fhome%2Fmarta"}).replace(
        "/", r"\/"
    )
    run.step(
        "tool",
        tool="note",
        action="other",
        arguments=arguments,
        result="Smartass http://a.test/home/about page",
    )
    return run.save(tmp_path_factory.mktemp("scrub") / "run.duckdb")


@pytest.fixture(scope="module")
def scrubbed(original):
    path = original.with_name("public.duckdb")
    ran = cli("export", original, "--format", "duckdb", "--scrub", "--replace", "Initech=acme", "-o", path)
    assert (ran.status, ran.err) == (0, f"agentscope: {path}: 1 run exported.\n")
    return path


def everything_in(path):
    with open_recording(path) as recording:
        return str([recording.sql(f"FROM {table}") for table in tables()])


def test_no_column_and_no_block_holds_a_name(original, scrubbed):
    assert len({name.lower() for name in re.findall(PRIVATE, everything_in(original))}) == 10
    assert not re.findall(rf".{{20}}(?:{PRIVATE[4:]}).{{20}}", everything_in(scrubbed), re.IGNORECASE)
    assert not re.search(PRIVATE.encode(), scrubbed.read_bytes())


def test_all_else_is_kept(original, scrubbed):
    kept = everything_in(scrubbed)
    for text in (
        "Smartass http://a.test/home/about page",
        "drop.evil.test",
        "Fix the rounding bug.",
        r"/home/user/caf\xe9",
    ):
        assert text in kept
    assert scrubbed.stat().st_size <= original.stat().st_size * 1.1


def test_the_copy_is_sealed_and_judged_the_same(original, scrubbed):
    def conclusions(path):
        run = cli("check", path, "--format=json").json()["runs"][0]
        findings = [
            (each["rule"], each["severity"], each["step_id"], each["event_ids"]) for each in run["findings"]
        ]
        return findings, [claim["verdict"] for claim in run["claims"]], run["counts"]

    assert conclusions(scrubbed) == conclusions(original)
    assert conclusions(scrubbed)[0]
    assert cli("verify", scrubbed).status == 0


def test_a_replacement_that_changes_a_finding_is_pointed_out(original, tmp_path):
    ran = cli(
        "export", original, "--format", "duckdb", "--replace", ".aws=plain", "-o", tmp_path / "out.duckdb"
    )
    assert "has other findings" in ran.err


@pytest.mark.parametrize("style", ["jsonl", "otlp"])
def test_other_formats_are_scrubbed_too(original, style):
    exported = cli("export", original, "--format", style, "--replace", "Initech=acme", "-o", "-").out
    assert "/home/user/shop" in exported
    assert not re.search(PRIVATE, exported)


def test_a_plain_copy_keeps_the_digest_and_launders_nothing(original, tmp_path):
    digest = re.search("[0-9a-f]{64}", cli("verify", original).out)[0]
    assert cli("export", original, "--format", "duckdb", "-o", tmp_path / "copy.duckdb").status == 0
    assert cli("verify", tmp_path / "copy.duckdb", "--digest", digest).status == 0
    forged = edited(original, tmp_path / "forged.duckdb", "DELETE FROM evidence_connections")
    assert cli("export", forged, "--format", "duckdb", "-o", tmp_path / "clean.duckdb").status == 2
