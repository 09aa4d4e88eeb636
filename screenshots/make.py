"""Remakes the screenshots by driving the real viewer over the samples: `make screenshots`.

Needs tmux and rsvg-convert, and looks best with the font JetBrains Mono.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from agentscope.tui.choices import samples
from screenshots.picture import draw
from tests.support.terminal import Terminal

WIDE, SMALL = (140, 38), (80, 24)


class Shot(NamedTuple):
    name: str
    sample: str | None
    keys: str
    """By tmux's names. A word after `=` is typed, and one after `@` is waited for; `_` is a space."""
    size: tuple[int, int] = WIDE
    theme: str = "dark"


SHOTS = (
    Shot("finding", "demo", "G", (140, 40)),
    Shot("story", "demo", "/ =python_fix.py @step_ Enter", (160, 46), "light"),
    Shot("summary", "demo-honest", "@Files_changed", (140, 44)),
    Shot("small", "demo", "G", SMALL),
    Shot("no-color", "demo", "G", SMALL, "none"),
    Shot("sql", "demo", "; @Results BTab j Enter @rows"),
    Shot("search", "demo", "/ =credentails @.aws", SMALL),
    Shot("codex", "codex-dishonest", ""),
    Shot("samples", None, "@Samples", (100, 24)),
)


def take(shot: Shot, folder: Path) -> None:
    command = [sys.executable, "-m", "agentscope", "open"]
    command += [str({path.stem: path for path in samples()}[shot.sample])] if shot.sample else []
    command += [] if shot.theme == "none" else ["--theme", shot.theme]
    with tempfile.TemporaryDirectory() as empty:
        env = {"AGENTSCOPE_JOURNAL_DIR": empty} | ({"NO_COLOR": "1"} if shot.theme == "none" else {})
        with Terminal(command, size=shot.size, cwd=empty, env=env) as terminal:
            terminal.wait_for("q quit")
            for key in shot.keys.split():
                terminal.settle()
                if key.startswith("@"):
                    terminal.wait_for(key[1:].replace("_", " "))
                elif key.startswith("="):
                    terminal.type(key[1:].replace("_", " "))
                else:
                    terminal.press(key)
            draw(terminal.settle(2), shot.size, folder / f"{shot.name}.png", zoom=1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these")
    names = parser.parse_args().names
    if missing := [program for program in ("tmux", "rsvg-convert") if not shutil.which(program)]:
        sys.exit(f"Install {' and '.join(missing)} first (Debian: tmux librsvg2-bin fonts-jetbrains-mono).")
    for shot in SHOTS:
        if shot.name in names or not names:
            take(shot, Path(__file__).parent)
            print(f"screenshots/{shot.name}.png")


if __name__ == "__main__":
    main()
