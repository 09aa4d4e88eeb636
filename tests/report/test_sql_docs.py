import re
from pathlib import Path

import pytest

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
