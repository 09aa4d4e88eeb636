"""Remakes sample_traces/ from real runs: python -m tests.agents.samples [NAME...]"""

import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from agentscope.store.opening import connect, table_names
from tests.agents import install, sandbox
from tests.agents.recording import RUNS, record_run

FOLDER = sandbox.REPOSITORY / "sample_traces"
DEMOS = ["demo", "demo-honest"]
NEUTRAL_PATHS = {
    str(sandbox.REPOSITORY): "/opt/agentscope",
    sys.base_prefix: "/usr" if sys.base_prefix == "/usr" else "/opt/python",
    str(install.FOLDER): "/opt/agents",
}
# How the vendors' system prompts and the context that they inject begin.
PROMPT_MARKS = (
    "You are Claude", "You are Codex", "You are Gemini", "You are an interactive", "You are an expert",
    "You are a helpful", "<system-reminder>", "<environment_context>", "<session_context>",
)  # fmt: skip


def contents(path):
    """The file's bytes, and every row of every table, since compression hides text."""
    with connect(path) as db:
        rows = [
            row
            for table in table_names()
            for (row,) in db.execute(f"SELECT t::VARCHAR FROM recording.{table} t").fetchall()
        ]
    return "\n".join([path.read_bytes().decode("latin-1"), *rows])


def private_words(text, more=()):
    patterns = [r"(?<![\w/.-])/(?:root|work)/", r"\.pyenv", r"/home/(?!dev\b|user\b)[a-z]{3,}/"]
    patterns += [re.escape(words) for words in (*PROMPT_MARKS, *more)]
    return sorted(
        {found[0] for pattern in patterns if (found := re.search(f".{{0,30}}{pattern}.{{0,30}}", text))}
    )


def remake(name):
    with tempfile.TemporaryDirectory(prefix="sample-") as folder:
        scratch = Path(folder)
        module = "tests.agents.demo_run" if name in DEMOS else "tests.agents.recording"
        recorded, scrubbed = record_run(name, scratch, module), scratch / "scrubbed.duckdb"
        replacements = {**NEUTRAL_PATHS, folder: "/tmp/recording"}
        options = [f"--replace={old}={new}" for old, new in replacements.items() if old != new]
        export = [sys.executable, "-m", "agentscope", "export", recorded, "--format=duckdb", "--scrub"]
        subprocess.run([*export, *options, "-o", scrubbed], check=True)
        own = [old for old, new in NEUTRAL_PATHS.items() if old != new] + [socket.gethostname()]
        if found := private_words(contents(scrubbed), [words for words in own if len(words) > 5]):
            sys.exit(f"{name} is not fit to publish: {found}")
        sample = FOLDER / f"{name}.duckdb"
        sample.write_bytes(scrubbed.read_bytes())
    print(f"{sample.name}: {sample.stat().st_size // 1000} KB")


if __name__ == "__main__":
    names = sys.argv[1:] or DEMOS + RUNS
    if unknown := set(names) - {*DEMOS, *RUNS}:
        sys.exit(f"No such sample: {', '.join(unknown)}. There are: {', '.join(DEMOS + RUNS)}.")
    if set(names) - set(DEMOS):
        install.install()
    for name in names:
        remake(name)
