"""# moved"""
# ruff: noqa

from typing import Any  # moved  # noqa  # isort: skip  # fmt: skip
from collections.abc import Iterator  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.model.run import EventRef as EventRef  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.model.run import Process as Process  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.model.run import RecordedStep as RecordedStep  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.model.run import Attribution as Attribution  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.patterns.programs import Program as Program  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.run_model import grouped as grouped  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.run_model import Row as Row  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.query.run import id_list as id_list  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.query.run import read_query as read_query  # moved  # noqa  # isort: skip  # fmt: skip


def happened(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.query.has_events(*args, **more)  # type: ignore[no-any-return]


def program_of(case: Any, *args: Any, **more: Any) -> "Program":  # moved
    return case.program_of(*args, **more)  # type: ignore[no-any-return]


def step_of(case: Any, *args: Any, **more: Any) -> "RecordedStep | None":  # moved
    return case.step_of(*args, **more)  # type: ignore[no-any-return]


def side_of(case: Any, *args: Any, **more: Any) -> "Attribution":  # moved
    return case.attribution_of(*args, **more)  # type: ignore[no-any-return]


def is_resident(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.belongs_to_agent(*args, **more)  # type: ignore[no-any-return]


def actor_of(case: Any, *args: Any, **more: Any) -> "Attribution":  # moved
    return case.actor_of(*args, **more)  # type: ignore[no-any-return]


def is_agents_own(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.is_agent_overhead(*args, **more)  # type: ignore[no-any-return]


def is_users_own(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.is_typed_by_user(*args, **more)  # type: ignore[no-any-return]


def name_of(case: Any, *args: Any, **more: Any) -> "str":  # moved
    return case.name_of(*args, **more)  # type: ignore[no-any-return]


def is_one_of(case: Any, *args: Any, **more: Any) -> "bool":  # moved
    return case.runs_one_of(*args, **more)  # type: ignore[no-any-return]


def lineage(case: Any, *args: Any, **more: Any) -> "Iterator[Process]":  # moved
    return case.lineage(*args, **more)  # type: ignore[no-any-return]


def below(case: Any, *args: Any, **more: Any) -> "dict[int, Process]":  # moved
    return case.nearest_matching(*args, **more)  # type: ignore[no-any-return]


def has_transcript(case: Any) -> "bool":  # moved
    return case.has_transcript  # type: ignore[no-any-return]


def programs(case: Any) -> "dict[int, Program]":  # moved
    return case.programs  # type: ignore[no-any-return]


def select(case: Any, row_type: type[Row], query: str, **more: Any) -> "list[Row]":  # moved
    return case.query.rows(row_type, read_query(row_type.__module__.rpartition(".")[0], query), **more)  # type: ignore[no-any-return]
