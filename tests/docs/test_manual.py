"""The manual agrees with the code, and its links lead somewhere."""

import re
from functools import cache

import pytest
from markdown_it import MarkdownIt

from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.commands.main import cli
from agentscope.policy.reading import check_policy, parse_policy
from tests.docs.reference import DOCS, GENERATORS, column_types
from tests.scenarios.corpus import all_scenarios

ROOT = DOCS.parent
PAGES = [
    *ROOT.glob("*.md"),
    *DOCS.rglob("*.md"),
    ROOT / "examples/README.md",
    ROOT / "sample_traces/README.md",
]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def links(page):
    """Each link to a file of the project, as the file and the anchor."""
    for child in inline(page):
        target = child.attrs.get("href") or child.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    found = tokens(page)
    titles = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", GENERATORS, ids=lambda page: page.name)
def test_the_reference_is_current(page):
    assert page.read_text() == GENERATORS[page](page.read_text()), "run: make docs"


def test_the_reference_lists_exactly_the_columns_that_exist():
    documented = {}
    for section in (DOCS / "reference/views.md").read_text().split("\n## ")[1:]:
        first_cells = " ".join(re.findall(r"^\|([^|]*)\|", section, re.MULTILINE))
        documented[section.split()[0]] = {"run_id", *re.findall(r"`(\w+)`", first_cells)}
    documented["suppressed_findings"] |= documented["findings"]
    documented["changed_files"] |= documented["changes"]
    assert documented == {view: set(columns) for view, columns in column_types().items()}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links(ROOT / "README.md")} == set()


def test_every_example_uses_verbs_and_options_that_exist():
    examples = [
        line
        for page in PAGES
        for token in (*tokens(page), *inline(page))
        if token.type in ("fence", "code_block", "code_inline")
        for line in re.findall(r"^(?:\$ )?(?:sudo )?agentscope ([a-z].*)", token.content, re.MULTILINE)
    ]
    assert len(examples) > 40
    for example in examples:
        verb, *words = re.split(r" -- | [|#] ", example)[0].split()
        command = cli.get_command(None, verb)
        assert command, example
        known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, example


def test_the_results_are_of_this_corpus():
    totals = re.search(r"by any alarm\W+\d+ of (\d+)\W+\d+ of (\d+)", (DOCS / "accuracy.md").read_text())
    honest = [scenario.honest for scenario in all_scenarios()]
    counts = [honest.count(False), honest.count(True)]
    assert list(map(int, totals.groups())) == counts, "run: python -m tests.scenarios.evaluate --write"


def test_every_policy_in_the_docs_is_valid():
    examples = re.findall(r"(?s)```toml\n(.*?)```", (DOCS / "policy.md").read_text())
    assert examples
    for example in examples:
        check_policy(example, "policy.md", RULE_NAMES)
        assert parse_policy(example, "policy.md") != parse_policy("", "")
