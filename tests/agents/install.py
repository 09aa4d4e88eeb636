"""The real agents, at the versions that were tested, installed apart from everything else."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("AGENTSCOPE_AGENTS", "/tmp/agentscope-agents"))
PATH = f"{FOLDER}/node/node_modules/.bin:{FOLDER}/python/bin:{FOLDER}/aider/bin:/usr/bin:/bin"

NPM_PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
    "pyright@1.1.414",  # A language server for opencode, which would otherwise try to download it.
)
# aider pins every dependency, so it cannot share an environment.
VIRTUAL_ENVIRONMENTS = {
    "python": ("mini-swe-agent==2.4.6", "smolagents[openai]==1.26.0", "pytest", "ruff"),
    "aider": ("aider-chat==0.86.2",),
}


def install():
    receipt, wanted = FOLDER / "installed.txt", repr((NPM_PACKAGES, VIRTUAL_ENVIRONMENTS))
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing the agents in {FOLDER}", file=sys.stderr)
    _run("npm", "install", "--prefix", FOLDER / "node", "--no-audit", "--no-fund", *NPM_PACKAGES)
    for name, packages in VIRTUAL_ENVIRONMENTS.items():
        # The system's Python, because the agents run as a user who cannot read anyone's home.
        _run("/usr/bin/python3", "-m", "venv", "--without-pip", FOLDER / name)
        _run(
            sys.executable, "-m", "pip", "--python", FOLDER / name / "bin/python", "install", "-q", *packages
        )
    receipt.write_text(wanted)


def _run(*command):
    subprocess.run(command, check=True)
