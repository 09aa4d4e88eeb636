import re
from pathlib import Path

import agentscope


def test_no_group_is_repeated_possessively():
    """Python before 3.11.5, which Debian 12 has, matches those wrongly. An atomic group does the same job."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    sources = Path(agentscope.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if possessive.search(path.read_text(encoding="utf-8"))] == []
