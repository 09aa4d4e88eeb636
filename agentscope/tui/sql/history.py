"""The queries that the user has run, kept from one sitting to the next."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from agentscope.errors import AgentscopeError
from agentscope.export.output import output_file

_KEPT = 200


def read_history() -> list[str]:
    """Newest first."""
    try:
        return msgspec.json.decode(_path().read_bytes(), type=list[str])
    except (OSError, msgspec.DecodeError):
        return []


def remember(history: list[str], query: str) -> list[str]:
    """The history with `query` on top. Where it cannot be saved, it lasts as long as the viewer."""
    history = list(dict.fromkeys([query, *history, *read_history()]))[:_KEPT]
    with suppress(OSError, AgentscopeError):
        _path().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with output_file(_path(), force=True) as file:
            file.write(msgspec.json.encode(history).decode())
    return history


def _path() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "agentscope", "sql_history.json")
