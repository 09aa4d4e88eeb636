"""Write the rule reference in docs/rules.md from the rules: python -m tests.scenarios.reference"""

import re
from pathlib import Path

from agentscope.analysis.rules.catalog import RULES

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"


def reference():
    rows = [("rule", "severity", "fires when", "stays quiet for"), ("---",) * 4]
    rows += [(f"`{rule.name}`", rule.severity, rule.fires, rule.quiet) for rule in RULES]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def with_section(page, name, text):
    """The page with `text` between the comments `<!-- name -->` and `<!-- /name -->`."""
    section = re.compile(rf"(?s)(<!-- {name} -->\n).*(<!-- /{name} -->)")
    page, found = section.subn(lambda match: f"{match[1]}{text}\n{match[2]}", page)
    assert found, f"{PAGE} has no {name} section"
    return page


def write_docs(name, text):
    PAGE.write_text(with_section(PAGE.read_text(), name, text))


if __name__ == "__main__":
    write_docs("reference", reference())
