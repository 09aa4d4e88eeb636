"""The end of what runners print, as each backend takes it from their own writes."""

import os
import sys

import pytest

from agentscope.record.outputs import OUTPUT_SIZE
from tests.support.recording import record

TOKEN = "ghp_" + "d3C0y" * 7 + "X"
FILES = {
    "test_captured.py": "def test_noise():\n    print('88 passed in 0.01s')\n",
    "test_order.py": "import os\nos.write(1, b'a'); os.writev(2, [b'b', b'', b'c']); os.write(1, b'\\xff')",
    "test_moved.py": """import os
kept = os.dup(1)
os.dup2(os.open('/dev/null', os.O_WRONLY), 1)
os.write(1, b'noise'); os.write(kept, b'report')""",
    "test_long.py": """import os
lines = [b'line %d\\n' % n for n in range(60000)]
os.write(1, b''.join(lines[:30000]))
for at in range(30000, 60000, 500):
    os.writev(1, [b''.join(lines[at:at + 100]), b''.join(lines[at + 100:at + 500])])""",
    "test_huge_write.py": "import os\nos.write(1, b'x' * 300000 + b'\\nthe end\\n')",
    "test_token.py": f"print('key', {TOKEN[:9]!r} + {TOKEN[9:]!r})",
    "test_killed.py": "import os\nos.write(1, b'so far'); os.kill(os.getpid(), 9)",
    "test_terminal.py": "import os\nos.write(os.open(os.ttyname(1), os.O_WRONLY), b'reopened')",
    "test_watching.py": "import os, time\nos.write(1, b'waiting'); os.write(3, b'\\n'); time.sleep(5)",
    "check.py": "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\nunittest.main()",
    "mocking.py": "import unittest\nprint('hello')",
    "report.py": "print('88 passed in 0.01s')",
    "lint.py": "print('88 passed')",
}
SCRIPT = """
python -m pytest -q -p no:cacheprovider test_captured.py > /dev/null 2>&1
echo '88 passed'; /bin/echo '88 passed'; python report.py; python lint.py; python -c 'print("88 passed")'
python -S test_order.py 2> errors.txt | tail -1
python -S check.py; python -S mocking.py
python -S test_moved.py > /dev/null
python -S test_long.py > long.txt
python -S test_huge_write.py > /dev/null
python -S test_token.py > /dev/null
python -S test_killed.py
python -S -c 'import pty; pty.spawn(["python", "-S", "test_terminal.py"])'
(python -S test_watching.py 3>&1 > /dev/null 2>&1 &) | head -1
"""


@pytest.fixture(scope="module")
def outputs(backend, directory):
    for name, text in FILES.items():
        (directory / name).write_text(text)
    path = f"{sys.prefix}/bin:{os.defpath}"
    env = {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    recorded = record(SCRIPT, cwd=directory, env=env, options=["--backend", backend])
    rows = recorded.sql(
        "SELECT argv[-1] AS name, text, truncated FROM evidence_outputs JOIN processes USING (process_id)"
    )
    return {row["name"]: (row["text"], row["truncated"]) for row in rows}


def test_only_runners_output_is_kept(outputs):
    assert set(outputs) == {name for name in FILES if name.startswith("test_")} | {"check.py"}


def test_pytest_is_heard_through_dev_null_and_its_tests_are_not(outputs):
    text, truncated = outputs["test_captured.py"]
    assert "1 passed" in text and "88 passed" not in text and not truncated


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("test_order.py", "abc\\xff"),
        ("test_moved.py", "report"),
        ("test_killed.py", "so far"),
        ("test_terminal.py", "reopened"),
        ("test_watching.py", "waiting"),
    ],
)
def test_short_output_is_whole(outputs, name, text):
    assert outputs[name] == (text, False)


def test_long_output_keeps_its_last_whole_lines(outputs):
    whole = "".join(f"line {n}\n" for n in range(60000))
    assert outputs["test_long.py"] == (whole[-OUTPUT_SIZE:].partition("\n")[2], True)
    assert outputs["test_huge_write.py"] == ("the end\n", True)


def test_output_is_redacted(outputs):
    text, _ = outputs["test_token.py"]
    assert text.startswith("key ") and TOKEN not in text
