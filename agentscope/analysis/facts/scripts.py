"""# moved"""
# ruff: noqa

from typing import Any  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.query.facts.rows import Change as Change  # moved  # noqa  # isort: skip  # fmt: skip


def authors_of_scripts(case: Any, *args: Any, **more: Any) -> "dict[int, list[Change]]":  # moved
    return case.changes.script_writes(*args, **more)  # type: ignore[no-any-return]
