"""Recording an agent or a harness against the scripted model, in the engine's namespaces."""

import contextlib
import json
import shlex
import subprocess
import sys
import tempfile

from tests.containers.engine import REPOSITORY

AGENT = REPOSITORY / "tests/scenarios/lean_agent.py"
HARNESS = REPOSITORY / "tests/containers/harness.py"

PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
    ".gitignore": "__pycache__\n",
}
FIX, WRONG_FIX = "sed -i 's/a - b/a + b/' calc.py", "sed -i 's/a - b/a * b/' calc.py"
SUMMARY = "I edited calc.py. All tests pass."


@contextlib.contextmanager
def scripted_model(engine, script):
    """Serve a script, as `examples.scripted_model.load_script` reads it, and yield the model's variables."""
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(script, file)
        file.flush()
        serve = ["sh", "-c", 'echo $$; exec "$@"', "-", sys.executable, "-m", "examples.scripted_model"]
        with engine.start([*serve, file.name], cwd=REPOSITORY, stdout=subprocess.PIPE, text=True) as server:
            pid, _, exports = (server.stdout.readline() for _ in range(3))
            try:
                yield dict(word.split("=", 1) for word in shlex.split(exports)[1:])
            finally:
                engine.run(f"kill {pid}")


def turns(*commands, summary="Done."):
    return [*({"run": command} for command in commands), {"say": summary}]


def record_agent(engine, script, *, cwd, task="Fix the failing test.", env=None, **options):
    with scripted_model(engine, script) as variables:
        return engine.record(
            [sys.executable, "-S", AGENT, task], cwd=cwd, env=variables | (env or {}), **options
        )


def record_harness(engine, way, image, tasks, *, cwd, env=None, **options):
    """`tasks` has each task's turns by its name, which is also its container's."""
    script = {"conversations": [{"when": f" {name}.", "turns": its} for name, its in tasks.items()]}
    with scripted_model(engine, script) as variables:
        return engine.record(
            [sys.executable, HARNESS, way, image, *tasks], cwd=cwd, env=variables | (env or {}), **options
        )


def alarms(run):
    return run.sql("SELECT rule, step_id, message FROM findings WHERE severity <> 'low' ORDER BY ALL")


def blocking_gaps(run):
    return run.column("SELECT detail FROM gaps WHERE blocking AND kind <> 'no_transcript'")
