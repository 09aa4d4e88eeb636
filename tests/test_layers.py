"""Dependencies point one way."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "agentscope"

# A part may import from its own line and those below it.
LAYERS = """
    __init__ __main__ commands
    tui record
    export report
    recordings pipeline
    analysis
    store
    journal
    transcripts redact
    knowledge text clock errors version
"""
LEVELS = {part: level for level, line in enumerate(LAYERS.splitlines()) for part in line.split()}


def imports():
    """Each module's path in the package, with each dotted name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(PACKAGE), prefix + alias.name) for alias in node.names)


def test_no_part_imports_from_one_above_it():
    upward = [
        (str(path), name)
        for path, name in imports()
        if name.startswith("agentscope.") and LEVELS[name.split(".")[1]] < LEVELS[Path(path.parts[0]).stem]
    ]
    assert upward == []


def test_textual_and_bcc_each_have_one_home():
    users = {"textual": set(), "bcc": set()}
    for path, name in imports():
        users.get(name.split(".")[0], set()).add(path)

    assert {path.parts[0] for path in users["textual"]} == {"tui"}
    assert users["bcc"] == {Path("record/collector/compiler.py")}


def test_the_collector_needs_only_the_standard_library():
    code = f"import sys; sys.path.append({str(PACKAGE.parent)!r}); import agentscope.record.collector.main"
    assert subprocess.run([sys.executable, "-IS", "-c", code]).returncode == 0
