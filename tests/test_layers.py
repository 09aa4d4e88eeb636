"""import-linter checks the layers (see pyproject.toml). This checks what it cannot."""

import re
import subprocess
import sys
from pathlib import Path

from agentscope.store.formats import tables

PACKAGE = Path(__file__).parent.parent / "agentscope"


def test_the_collector_needs_only_the_standard_library():
    code = (
        f"import sys; sys.path.append({str(PACKAGE.parent)!r}); import agentscope.record.bpf.collector.main"
    )
    assert subprocess.run([sys.executable, "-IS", "-c", code]).returncode == 0


def test_only_the_store_and_the_queries_name_stored_tables():
    sources = (path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".sql"))
    names = "|".join([*tables(), "derived_events", "derived_process_steps"])
    naming = (path for path in sources if re.search(rf"\b(?:{names})\b", path.read_text()))
    assert {path.relative_to(PACKAGE).parts[0] for path in naming} == {"store", "query"}
