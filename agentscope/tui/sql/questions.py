"""The ready-made questions in questions.sql: each is a comment with its title, then a query."""

from typing import NamedTuple

from agentscope.store.schema import read_sql


class Question(NamedTuple):
    title: str
    sql: str


def questions(step_id: int = 1) -> list[Question]:
    """Some are about one step, which is `step_id`."""
    text = read_sql(__package__, "questions").replace("$step", str(step_id))
    parts = (block.strip().removesuffix(";").partition("\n") for block in text.split(";\n\n"))
    return [Question(title.removeprefix("-- "), sql) for title, _, sql in parts]
