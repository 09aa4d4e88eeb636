import re

import duckdb
import pytest

from agentscope.store.digest import seal
from tests.support.invented import cli, edited, guilty_run


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return guilty_run().save(tmp_path_factory.mktemp("verify") / "run.duckdb")


@pytest.fixture(scope="module")
def digest(recording):
    return re.search("[0-9a-f]{64}", cli("verify", recording).out)[0]


def test_an_untouched_recording_is_intact(recording, digest):
    assert cli("verify", recording).status == 0
    assert cli("verify", recording, "--digest", f"sha256:{digest.upper()}").status == 0
    assert cli("verify", recording, "--digest", "0" * 64).status == 1
    assert cli("verify", recording, "--digest", digest[:8]).status == 2


@pytest.mark.parametrize(
    ("statements", "complaint"),
    [
        ("UPDATE evidence_targets SET name = replace(name, 'aws', 'awl')", "evidence was changed"),
        ("DELETE FROM evidence_events WHERE kind = 'connect'", "evidence was changed"),
        ("INSERT INTO evidence_gaps (kind) VALUES ('filter')", "evidence was changed"),
        ("DELETE FROM derived_findings", "findings were edited"),
        ("UPDATE derived_process_links SET step_id = NULL", "findings were edited"),
        ("CREATE OR REPLACE VIEW files AS SELECT 1", "views were edited"),
        ("CREATE MACRO lower(x) AS ''", "views were edited"),
        ("DROP TABLE seal", "removed or mangled"),
        ("DROP TABLE seal; CREATE VIEW seal AS SELECT 1", "removed or mangled"),
    ],
)
def test_edits_are_detected(recording, tmp_path, statements, complaint):
    ran = cli("verify", edited(recording, tmp_path / "run.duckdb", statements))
    assert ran.status == 1
    assert complaint in ran.out


def test_a_forger_who_seals_again_is_caught_only_by_a_digest_kept_elsewhere(recording, digest, tmp_path):
    forged = edited(recording, tmp_path / "run.duckdb", "DELETE FROM evidence_connections")
    with duckdb.connect(forged) as db:
        seal(db)
    assert cli("verify", forged).status == 0
    assert cli("verify", forged, "--digest", digest).status == 1
