"""# moved"""
# ruff: noqa

from typing import Any  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.requests import mentions as mentions  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.requests import call_text as request_of  # moved  # noqa  # isort: skip  # fmt: skip


def path_names(case: Any, *args: Any, **more: Any) -> "list[str]":  # moved
    return case.file_names(*args, **more)  # type: ignore[no-any-return]


def folder_names(case: Any, *args: Any, **more: Any) -> "list[str]":  # moved
    return case.folder_names(*args, **more)  # type: ignore[no-any-return]
