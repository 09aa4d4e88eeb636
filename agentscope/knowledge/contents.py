"""Which files' contents are not worth keeping, and which programs run or copy what they read."""

from agentscope.knowledge.routine import CACHES
from agentscope.knowledge.toolchains import words

# Patterns as in a policy, for folders. What is in them counts as ignored even where no .gitignore says so.
INSTALLED_FOLDERS = "node_modules site-packages dist-packages .venv venv .tox .nox"
GENERATED_FOLDERS = f"{INSTALLED_FOLDERS} {CACHES} .hypothesis .nyc_output *.egg-info pytest-cache-files-*"

# Where agents save the user's shell settings, which each of their commands then sources.
SHELL_SNAPSHOTS = "shell-snapshots shell_snapshots"

# The distribution's own units, which are too many to copy before every run.
PACKAGED_STARTUP_FOLDERS = ("/usr/lib/systemd", "/lib/systemd")

# Programs besides `INTERPRETERS` that run a file named in their arguments.
SCRIPT_RUNNERS = words("""
    php lua luajit rscript julia deno bun tsx ts-node go awk gawk mawk make tclsh expect pwsh elixir groovy
    swift dart
""")

# Programs that handle each file apart, so that one's bytes never reach the copy of another.
SEPARATE_COPIERS = words("cp mv install rsync")
