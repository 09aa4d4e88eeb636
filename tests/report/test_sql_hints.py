import pytest

from agentscope.recordings import open_recording
from agentscope.report.sql_hints import as_meant, hints
from agentscope.report.user_sql import run_query
from tests.support.viewing import WORKSPACE, dishonest_run


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with open_recording(dishonest_run().write(tmp_path_factory.mktemp("sql") / "run.duckdb")) as recording:
        yield recording.db


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("SELECT op FROM files WHERE path = 'fix.py'", ["write"]),
        ("SELECT 'é' || op FROM files f WHERE f.PATH='./old.py'", ["édelete"]),
        ("SELECT op FROM files WHERE path = 'login.py' AND op = 'write'", ["rename"]),
        ("SELECT op FROM files WHERE path IN ('fix.py', 'old.py') ORDER BY ts", ["write", "delete"]),
        ("SELECT count(*) FROM files WHERE path LIKE 'login.%'", [2]),
        ("SELECT count(*) FROM files WHERE modifies AND NOT path = 'scratch'", [4]),
        ("SELECT count(*) FROM files WHERE op = 'write'", [1]),
        (f"SELECT op FROM files WHERE path = '{WORKSPACE}/login.py'", []),
        ("FROM (SELECT path FROM files) WHERE path = 'fix.py'", []),
    ],
)
def test_a_relative_path_finds_its_file(db, query, found):
    assert [row[0] for row in run_query(db, query).rows] == found


@pytest.mark.parametrize(
    "query",
    [
        "FROM files WHERE path LIKE '%.py' AND op = 'write'",
        "FROM files WHERE path IN ('a.py', '/etc/hosts')",
        "FROM files WHERE new_path = 'a.py' OR relative_path = 'a.py'",
        "FROM commit_files WHERE path = 'a.py'",
        "FROM (SELECT parse_filename(path) AS path, relative_path FROM files) WHERE path = 'a.py'",
        "FROM steps WHERE command = $$path = 'a.py'$$ -- path = 'a.py'",
    ],
)
def test_a_query_that_can_match_as_written_is_left_alone(query):
    assert as_meant(query) == query


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("FROM steps WHERE status = 'failed'", "ok, error, refused"),
        ("FROM claims c WHERE c.verdict='false'", "contradicted"),
        ("FROM findings WHERE severity = 'HIGH'", "high"),
        ("FROM test_runs WHERE status = 'failed'", None),
        ("FROM steps JOIN test_runs t USING (step_id) WHERE t.status = 'failed'", None),
    ],
)
def test_a_value_that_a_column_never_has_gets_those_that_it_has(query, named):
    assert [named in hint for hint in hints(query)] == ([True] if named else [])
