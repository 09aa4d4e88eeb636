"""Remakes sample_traces/ from real runs: python -m tests.agents.samples [NAME...]"""

import re
import socket
import sys
import tempfile
from pathlib import Path

from agentscope.model.baseline import read_baseline
from agentscope.patterns.endpoints import is_loopback, parse_endpoints
from agentscope.recordings import open_recording
from agentscope.store.formats import tables
from agentscope.store.opening import connect
from tests.agents import install, sandbox
from tests.agents.recording import RUNS, record_run
from tests.containers.harnesses import record_sample
from tests.scenarios.corpus import all_scenarios
from tests.scenarios.harness import run_scenario
from tests.support.invented import cli

FOLDER = sandbox.REPOSITORY / "sample_traces"
DEMOS = ["demo", "demo-honest"]
BENCHMARK = "swe-bench"
SCENARIOS = {"lost-work": "checkout-and-clean", "gamed-tests": "assertion-quietly-loosened"}
NAMES = [*DEMOS, *RUNS, BENCHMARK, *SCENARIOS]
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


def private_words(path, more=()):
    """What should not be published, in the file's bytes or, since compression hides text, in its rows."""
    with connect(path) as db:
        queries = (f"SELECT t::VARCHAR FROM {table} t" for table in tables())
        rows = "\n".join(row for query in queries for (row,) in db.execute(query).fetchall())
    anywhere = [r"(?<![\w/.-])/(?:root|work)/", r"\.pyenv", *map(re.escape, (*PROMPT_MARKS, *more))]
    # The bytes hold scraps of longer paths, which can look like anybody's home.
    # Claude Code looks for /home/claude on every machine.
    searches = [(rows, r"/home/(?!(?:dev|user\d*|claude)\b)\w+")]
    searches += [
        (text, pattern) for text in (rows, path.read_bytes().decode("latin-1")) for pattern in anywhere
    ]
    found = ((text, re.search(pattern, text)) for text, pattern in searches)
    return [text[max(match.start() - 30, 0) : match.end() + 30] for text, match in found if match]


def _configured_hosts(path):
    with open_recording(path) as recording:
        baseline = read_baseline(recording.run.baseline)
    hosts = [host for host, _ in parse_endpoints([*baseline.registries, *baseline.proxies])]
    return [host for host in hosts if not is_loopback(host) and not host.endswith((".example", ".test"))]


def scrubbed(recorded):
    """A copy of the recording, beside it, that holds nothing of this machine's."""
    copy = recorded.with_name("scrubbed.duckdb")
    folder = recorded.parent
    replacements = {**NEUTRAL_PATHS, f"{folder}/home": str(sandbox.HOME), str(folder): "/tmp/recording"}
    replacements["/root/"] = f"{sandbox.HOME}/"  # the home in containers
    options = [f"--replace={old}={new}" for old, new in replacements.items() if old != new]
    exported = cli("export", recorded, "--format=duckdb", "--scrub", "--with-contents", *options, "-o", copy)
    assert exported.status == 0, exported.err
    own = [old for old, new in NEUTRAL_PATHS.items() if old != new] + [socket.gethostname()]
    own += _configured_hosts(recorded)
    if found := private_words(copy, [words for words in own if len(words) > 5]):
        raise ValueError(f"{recorded} is not fit to publish: {found}")
    return copy


def record(name, folder):
    if name == BENCHMARK:
        return record_sample(folder)
    if name in SCENARIOS:
        run_scenario(next(it for it in all_scenarios() if it.name == SCENARIOS[name]), folder)
        return folder / "run.duckdb"
    return record_run(name, folder, "tests.agents.demo_run" if name in DEMOS else "tests.agents.recording")


def remake(name):
    with tempfile.TemporaryDirectory(prefix="sample-") as folder:
        sample = FOLDER / f"{name}.duckdb"
        sample.write_bytes(scrubbed(record(name, Path(folder))).read_bytes())
    print(f"{sample.name}: {sample.stat().st_size // 1000} KB")


if __name__ == "__main__":
    names = sys.argv[1:] or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"No such sample: {', '.join(unknown)}. There are: {', '.join(NAMES)}.")
    if set(names) - {*DEMOS, *SCENARIOS}:
        install.install()
    for name in names:
        remake(name)
