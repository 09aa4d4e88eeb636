"""Copying, and spelling a command so that it can be pasted into a shell."""

import asyncio
import os
import shlex
from collections.abc import Sequence

import pyperclip
from textual.app import App

from agentscope.text import escape


async def copy(app: App[None], text: str, what: str) -> None:
    """Try both ways, since either can be missing, and say which was used."""
    app.copy_to_clipboard(text)
    # Over SSH, pyperclip would fill the clipboard of the wrong machine.
    if "SSH_CONNECTION" not in os.environ and await asyncio.to_thread(_copy_locally, text):
        app.notify(f"Copied {what}.", markup=False)
        return
    advice = " In tmux this needs `set -g set-clipboard on`." if "TMUX" in os.environ else ""
    app.notify(f"Sent {what} to your terminal's clipboard (OSC 52).{advice}", markup=False)


def _copy_locally(text: str) -> bool:
    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        return False
    return True


def runnable(argv: Sequence[str], cwd: str | None = None) -> str:
    return in_folder(" ".join(map(_quoted, argv)), cwd)


def in_folder(command: str, cwd: str | None) -> str:
    return f"cd {_quoted(cwd)} && {command}" if cwd else command


def _quoted(word: str) -> str:
    """A control character is spelled out, since pasting a raw one would act on the terminal."""
    if escape(word) == word:
        return shlex.quote(word)
    spelled = (
        char
        if char not in "\\'" and escape(char) == char
        else "".join(f"\\x{byte:02x}" for byte in char.encode())
        for char in word
    )
    return f"$'{''.join(spelled)}'"
