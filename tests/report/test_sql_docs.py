import re
from pathlib import Path

import pytest

from agentscope import open_recording
from agentscope.export.dataset import VIEWS
from agentscope.journal.kinds import FILE_KINDS, NETWORK_KINDS, PROCESS_KINDS
from tests.support.invented import cli, guilty_run, hostile_run

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()
RECIPES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    guilty_run().save(folder / "guilty.duckdb")
    hostile_run().save(folder / "hostile.duckdb")
    return folder


@pytest.mark.parametrize("recipe", RECIPES, ids=range(len(RECIPES)))
def test_each_recipe_finds_something(folder, recipe):
    ran = cli("sql", folder, recipe, "--format", "json")
    assert ran.status == 0, ran.err
    assert ran.json()


def test_the_page_lists_exactly_the_columns_that_exist(folder):
    documented = {}
    for view, section in re.findall(r"### (\w+)\n(.*?)(?=\n##)", PAGE, re.DOTALL):
        first_cells = " ".join(re.findall(r"^\|([^|]*)\|", section, re.MULTILINE))
        documented[view] = {"run_id", *re.findall(r"`(\w+)`", first_cells)}
    documented["suppressed_findings"] |= documented["findings"]
    documented["changed_files"] |= documented["changes"]
    with open_recording(folder / "guilty.duckdb") as recording:
        assert documented == {view: set(recording.db.table(view).columns) for view in VIEWS}
    assert all(f"`{kind}`" in PAGE for kind in (*FILE_KINDS, *NETWORK_KINDS, *PROCESS_KINDS))
