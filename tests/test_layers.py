"""import-linter checks the layers (see pyproject.toml). This checks what it cannot."""

import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "agentscope"


def test_the_collector_needs_only_the_standard_library():
    code = (
        f"import sys; sys.path.append({str(PACKAGE.parent)!r}); import agentscope.record.bpf.collector.main"
    )
    assert subprocess.run([sys.executable, "-IS", "-c", code]).returncode == 0
