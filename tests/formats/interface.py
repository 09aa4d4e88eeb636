"""The names that programs may rely on. To pin them at a release: python -m tests.formats.interface"""

import dataclasses
import tempfile
from pathlib import Path

import click
import msgspec

import agentscope
from agentscope.analysis.rules.catalog import RULES
from agentscope.commands.main import VERBS
from agentscope.commands.main import cli as group
from agentscope.policy.types import Policy
from tests.support.invented import cli, guilty_run


def names():
    with tempfile.TemporaryDirectory() as folder:
        path = guilty_run(policy="strict = true").save(Path(folder, "run.duckdb"))
        report = cli("check", path, Path(folder, "absent"), "--format=json").json()
        with agentscope.open_recording(path) as recording:
            columns = recording.db.execute(
                "SELECT concat('view ', table_name, '.', column_name, ' ', data_type) FROM duckdb_columns() "
                "WHERE database_name = 'memory' AND NOT internal "
                "AND NOT regexp_matches(table_name, '^(evidence|derived)_')"
            ).fetchall()
    found = [*_command_line(), *_python(), *(row for (row,) in columns), *_keys("json ", report)]
    found += _policy_keys("policy ", msgspec.inspect.type_info(Policy))
    found += [f"rule {rule.name} {rule.severity}" for rule in RULES]
    return sorted(set(found))


def _command_line():
    for verb in VERBS:
        yield f"verb {verb}"
        for option in group.get_command(None, verb).params:
            if isinstance(option, click.Option):
                flags = [f"flag {verb} {flag}" for flag in option.opts + option.secondary_opts]
                yield from flags
                yield from (f"{flags[-1]}={choice}" for choice in getattr(option.type, "choices", ()))


def _python():
    for name in agentscope.__all__:
        yield f"python {name}"
        if dataclasses.is_dataclass(value := getattr(agentscope, name)):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(value))
    yield from (f"python Recording.{name}" for name in dir(agentscope.Recording) if name[0] != "_")


def _keys(prefix, value):
    for item in value if isinstance(value, list) else ():
        yield from _keys(prefix, item)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield prefix + key
        yield from _keys(f"{prefix}{key}.", item)


def _policy_keys(prefix, kind):
    for field in getattr(getattr(kind, "item_type", kind), "fields", ()):
        yield prefix + field.encode_name
        yield from _policy_keys(f"{prefix}{field.encode_name}.", field.type)


if __name__ == "__main__":
    print(*names(), sep="\n")
