"""Every benchmark in turn, each in a process of its own. Run it on a quiet machine."""

import subprocess
import sys

NAMES = (
    "overhead agents capacity contents attribution transcripts logs wire finishing live reports tasks viewer"
)

for name in NAMES.split():
    print(f"\n== python -m benchmarks.{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
