"""The process that runs one query of the user's: a JSON request on stdin, a JSON answer on stdout."""

import os
import sys
import threading
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import msgspec

from agentscope.errors import AgentscopeError
from agentscope.model.tasks import Task
from agentscope.report.user_sql import Result, as_text, run_query, write_csv, write_json
from agentscope.store.opening import connect
from agentscope.store.recording import Recording
from agentscope.store.tasks import narrow_to_task

WRITERS = {".csv": write_csv, ".json": write_json}
MOST_ROWS = 10_000
MOST_CHARACTERS = 8_000_000


class Request(msgspec.Struct):
    recording: str
    query: str
    memory_limit: int
    save_to: str | None = None
    """A .csv or .json file to write the whole result to, instead of answering with its first rows."""
    task: Task | None = None
    """The one task that the views show."""


class Answer(msgspec.Struct):
    error: str | None = None
    columns: list[str] = []
    numeric: set[int] = set()
    rows: list[list[str | None]] = []
    complete: bool = True
    seconds: float = 0


def answer(request: Request) -> Answer:
    try:
        with closing(connect(Path(request.recording), memory_limit=f"{request.memory_limit}B")) as db:
            if request.task:
                narrow_to_task(Recording(db, Path(request.recording)), request.task)
            began = time.monotonic()
            result = run_query(db, request.query)
            found = _save(result, Path(request.save_to)) if request.save_to else _first_rows(result)
            found.seconds = time.monotonic() - began
            return found
    except AgentscopeError as error:
        return Answer(error=str(error))
    except OSError as error:
        return Answer(error=f"Cannot save the result: {error.strerror}.")


def _save(result: Result, path: Path) -> Answer:
    with path.open("w", encoding="utf-8", newline="") as file:
        WRITERS[path.suffix.lower()](result, file)
    return Answer()


def _first_rows(result: Result) -> Answer:
    found, room = Answer(columns=list(result.columns)), MOST_CHARACTERS
    for row in result.rows:
        if len(found.rows) == MOST_ROWS or room <= 0:
            found.complete = False
            break
        cells: list[str | None] = []
        for index, value in enumerate(row):
            text = None if value is None else as_text(value)
            if text and len(text) > max(room, 100):
                text, found.complete = text[: max(room, 100)] + "…", False
            room -= len(text or "") + 1
            cells.append(text)
            if type(value) in (int, float, Decimal):
                found.numeric.add(index)
        found.rows.append(cells)
    return found


def main() -> None:
    request = msgspec.json.decode(sys.stdin.buffer.readline(), type=Request)
    threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    os.nice(5)
    sys.stdout.buffer.write(msgspec.json.encode(answer(request)))
    sys.stdout.buffer.flush()


def _exit_when_stdin_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
