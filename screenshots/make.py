"""Remakes the screenshots by driving the real viewer over the samples: `make screenshots`.

Needs tmux and rsvg-convert, and looks best with the font JetBrains Mono.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from agentscope.samples import samples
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
    Shot("summary", "demo", "@Installs"),
    Shot("finding", "demo", "e e e @tests-not-run"),
    Shot("story", "demo", "e e @secret-read", (180, 46), "light"),
    Shot("script", "demo", "e e v @later_deleted", (120, 20)),
    Shot("diff", "demo", "d d @from_decimal"),
    Shot("history", "demo", "a @fix.py G l j", (140, 26)),
    Shot("small", "demo", "@What_changed?", SMALL),
    Shot("small-step", "demo", "d d @from_decimal", SMALL),
    Shot("no-color", "demo", "e e e", SMALL, "none"),
    Shot("sql", "demo", "e ; @Results BTab Enter @rows"),
    Shot("search", "demo", "/ =credentails @.aws", SMALL),
    Shot("codex", "codex-dishonest", "@What_changed?"),
    Shot("samples", None, "@Samples @secret-read", (120, 30)),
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
