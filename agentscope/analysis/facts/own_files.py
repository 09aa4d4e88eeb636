"""# moved"""
# ruff: noqa

from typing import Any  # moved  # noqa  # isort: skip  # fmt: skip


def transcript_files(case: Any) -> "set[str]":  # moved
    return case.agent_files.transcripts  # type: ignore[no-any-return]


def is_agent_state(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.agent_files.is_state(*args, **more)  # type: ignore[no-any-return]


def is_unprompted(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.agent_files.is_unprompted(*args, **more)  # type: ignore[no-any-return]
