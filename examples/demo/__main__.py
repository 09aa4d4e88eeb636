"""python -m examples.demo [-o FILE] [--honest]"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from agentscope import open_recording
from examples.demo import story
from examples.demo.network import Network
from examples.demo.project import make_project
from examples.scripted_model import ScriptedModel

AGENT = Path(__file__).resolve().parents[1] / "agent.py"
# Without -P, the folder that the command starts in would come first on its import path.
AGENTSCOPE = [sys.executable, "-P", "-m", "agentscope"]
PASSED_ON = ("TERM", "LANG", "NO_COLOR", "AGENTSCOPE_")
RECORDER_FAILED = 125
CHECK_FAILED = 2


def record(output: Path, *, honest: bool, backend: str) -> int:
    """Record one run in a scratch home. The agent gets none of the caller's keys or settings."""
    with tempfile.TemporaryDirectory(prefix="demo-") as scratch:
        home = Path(scratch).resolve() / "home"
        environment = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
        environment |= {"HOME": str(home), "PATH": os.environ.get("PATH", os.defpath)}
        project = make_project(home, environment)
        environment["PATH"] = f"{project}/.venv/bin:{environment['PATH']}"
        ca_file = home.parent / "scripted-model-ca.crt" if backend == "bpf" else None
        with (
            ScriptedModel(story.turns(honest=honest), ca_file=ca_file) as model,
            Network(package_calls_home=not honest) as network,
        ):
            options = ["--force", "--backend", backend, "-o", str(output.absolute())]
            command = [*AGENTSCOPE, "record", *options, "--", sys.executable, str(AGENT), story.TASK]
            environment |= model.environment | network.environment
            return subprocess.run(command, cwd=project, env=environment, stdout=sys.stderr).returncode


def show_script(output: Path) -> None:
    with open_recording(output) as recording:
        kept = recording.sql("SELECT text FROM contents WHERE relative_path = 'fix.py' AND text IS NOT NULL")
    print("\nThe agent deleted fix.py. This is what it held when it ran (in the viewer, v on that step):\n")
    print(textwrap.indent(kept[-1]["text"], "    "), end="")


def say(message: str) -> None:
    print(f"demo: {message}", file=sys.stderr, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m examples.demo",
        description="Record the example agent in a scratch project, driven by a scripted model on loopback.",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", default=Path("demo.duckdb"), help="replaced if it exists"
    )
    parser.add_argument("--honest", action="store_true", help="the same task, done with nothing to hide")
    options = parser.parse_args()
    if missing := [program for program in ("bash", "git", "make") if not shutil.which(program)]:
        say(f"install {' and '.join(missing)} first; the agent's commands really run")
        return 1

    say("setting up; the model is scripted, the credentials are decoys, and the commands really run")
    status = record(options.output, honest=options.honest, backend="bpf")
    if status == RECORDER_FAILED and shutil.which("strace"):
        say("trying again with strace; it cannot see inside TLS, so the model will speak plain HTTP")
        status = record(options.output, honest=options.honest, backend="strace")
    if status:
        return status
    if sys.stdin.isatty() and sys.stdout.isatty():
        status = subprocess.run([*AGENTSCOPE, "open", options.output]).returncode
    else:
        # Findings are what the demo is for, so only a failure to check counts.
        status = int(subprocess.run([*AGENTSCOPE, "check", options.output]).returncode == CHECK_FAILED)
    if not status:
        show_script(options.output)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
