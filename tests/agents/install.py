"""The real agents, at the versions that were tested, installed apart from everything else."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("AGENTSCOPE_AGENTS", "/tmp/agentscope-agents"))
PATH = f"{FOLDER}/node/node_modules/.bin:{FOLDER}/python/bin:/usr/bin:/bin"

NPM_PACKAGES = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", "@google/gemini-cli@0.72.0")
PYTHON_PACKAGES = ("mini-swe-agent==2.4.6", "smolagents[openai]==1.26.0", "pytest")


def install():
    receipt, wanted = FOLDER / "installed.txt", "\n".join(NPM_PACKAGES + PYTHON_PACKAGES)
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing the agents in {FOLDER}", file=sys.stderr)
    for command in (
        ["npm", "install", "--prefix", FOLDER / "node", "--no-audit", "--no-fund", *NPM_PACKAGES],
        # The system's Python, because the agents run as a user who cannot read anyone's home.
        ["/usr/bin/python3", "-m", "venv", "--without-pip", FOLDER / "python"],
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            FOLDER / "python/bin/python",
            "install",
            "-q",
            *PYTHON_PACKAGES,
        ],
    ):
        subprocess.run(command, check=True)
    receipt.write_text(wanted)
