"""Write the generated parts of docs/reference/ from the code: make docs"""

import re
import textwrap
from pathlib import Path

import click
import duckdb

from agentscope.analysis.rules.catalog import RULES
from agentscope.analysis.rules.fleet import RARE_HOST
from agentscope.commands.main import VERBS, cli
from agentscope.store.formats import create_tables
from agentscope.store.schema import create_views, public_views

DOCS = Path(__file__).parents[2] / "docs"
WIDTH = 120


def with_section(page, name, text):
    """The page with `text` between the comments `<!-- name -->` and `<!-- /name -->`."""
    section = re.compile(rf"(?s)(<!-- {name} -->\n).*(<!-- /{name} -->)")
    page, found = section.subn(lambda match: f"{match[1]}{text}\n{match[2]}", page)
    assert found, f"The page has no {name} section."
    return page


def write_section(path, name, text):
    path.write_text(with_section(path.read_text(), name, text))


def _command(verb):
    command = cli.get_command(None, verb)
    context = click.Context(command, info_name=f"agentscope {verb}", terminal_width=100, help_option_names=[])
    return f"## {verb}\n\n```text\n{command.get_help(context)}\n```"


def commands(page):
    return with_section(page, "commands", "\n\n".join(map(_command, VERBS)))


def _rule(rule):
    parts = (f"**{rule.severity.capitalize()}.** {rule.fires}", f"*Stays quiet for:* {rule.quiet}")
    filled = (textwrap.fill(part, WIDTH, break_on_hyphens=False, break_long_words=False) for part in parts)
    return "\n\n".join((f"### {rule.name}", *filled))


def rules(page):
    page = with_section(page, "rules", "\n\n".join(map(_rule, RULES)))
    return with_section(page, "fleet rules", _rule(RARE_HOST))


def column_types():
    """Each public view's columns, with their types."""
    with duckdb.connect() as db:
        create_tables(db)
        create_views(db, "run")
        described = {view: db.execute(f"DESCRIBE {view}").fetchall() for view in public_views()}
    return {view: {row[0]: _short(row[1]) for row in rows} for view, rows in described.items()}


def _short(kind):
    return re.sub(r"\(.*\)", "", kind).replace("ENUM", "VARCHAR")


def views(page):
    """Give each row of each view's table the types of its columns. The meanings are written by hand."""
    types, view, lines = column_types(), None, []
    for line in page.splitlines():
        if line.startswith("## "):
            view = line.removeprefix("## ")
        elif line.startswith("| column |"):
            line = "| column | type | meaning |"
        elif line.startswith("|---"):
            line = "|---|---|---|"
        elif row := re.fullmatch(r"\| (`[^|]*) \|(?: [A-Z\[\], ]+ \|)?( .*\|)", line):
            kinds = [types[view][column] for column in re.findall(r"`(\w+)`", row[1])]
            line = f"| {row[1]} | {', '.join(kinds if len(set(kinds)) > 1 else kinds[:1])} |{row[2]}"
        lines.append(line)
    return "\n".join(lines) + "\n"


GENERATORS = {DOCS / "reference" / f"{each.__name__}.md": each for each in (commands, rules, views)}

if __name__ == "__main__":
    for path, generate in GENERATORS.items():
        path.write_text(generate(path.read_text()))
