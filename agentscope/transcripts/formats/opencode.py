"""opencode's sessions, as `opencode export` prints them or as its SQLite database holds them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from itertools import count
from pathlib import Path

from agentscope.model.step import Step
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_int,
    as_name,
    as_text,
    dicts,
    dig,
    parse_json,
    parse_time,
)
from agentscope.transcripts.messages import ToolCall, ToolResult, Usage

# The agent can write the database, and a view in it could run for ever.
_MOST_INSTRUCTIONS = 10**8
_INSTRUCTIONS_PER_CHECK = 10**5


class Opencode(Reader):
    name = "opencode session"
    clues = ("sessionID",)

    @staticmethod
    def recognises(record: Json) -> bool:
        return as_text(dig(record, "info", "id")).startswith("ses_") and "messages" in record

    def feed(self, record: Json) -> None:
        if not self.recognises(record):
            self.skip_unknown()
            return
        info = as_dict(record.get("info"))
        session = self.conversation(
            as_name(info.get("id")) or self.buffer.name, delegated=bool(info.get("parentID"))
        )
        session.cwd, session.uses_tool_calls = as_text(info.get("directory")) or None, True
        for message in dicts(record.get("messages")):
            about = as_dict(message.get("info"))
            steps = [step for part in dicts(message.get("parts")) for step in _steps(session, about, part)]
            if steps and about.get("role") == "assistant":
                session.set_usage(steps[0], _usage(about))


def _steps(session: Conversation, message: Json, part: Json) -> list[Step]:
    created = dig(message, "time", "created")
    if part.get("type") == "text" and (text := as_text(part.get("text")).strip()):
        time = parse_time(dig(part, "time", "start") or created)
        # Synthetic text is the harness's, such as an attached file. A summary stands for earlier messages.
        if part.get("synthetic") or (message.get("role") == "assistant" and message.get("summary")):
            return []
        is_user = message.get("role") == "user"
        return [session.add_text("user" if is_user else "assistant", text, time, human=is_user)]
    if part.get("type") != "tool":
        return []
    state = as_dict(part.get("state"))
    call = ToolCall(as_name(part.get("tool")) or "unknown", state.get("input"), as_name(part.get("callID")))
    steps = session.add_action(call, parse_time(dig(state, "time", "start") or created))
    if (status := state.get("status")) in ("completed", "error"):
        result = ToolResult(
            as_text(state.get("output") or state.get("error")),
            status="error" if status == "error" else None,
            exit_code=as_int(dig(state, "metadata", "exit")),
        )
        session.finish_call(steps[0], result, parse_time(dig(state, "time", "end")))
    return steps


def _usage(message: Json) -> Usage:
    tokens = as_dict(message.get("tokens"))
    read = (tokens.get("input"), dig(tokens, "cache", "read"), dig(tokens, "cache", "write"))
    total = sum(as_int(number) or 0 for number in read)
    return Usage(as_name(message.get("modelID")), total or None, as_int(tokens.get("output")))


def open_database(path: Path) -> AbstractContextManager[sqlite3.Connection]:
    """opencode's database, read-only and with a limit on the work of queries. Raises `sqlite3.Error`."""
    # With no write-ahead log to read, SQLite must not make one beside the agent's file.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    db = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    checks = count(step=_INSTRUCTIONS_PER_CHECK)
    db.set_progress_handler(lambda: next(checks) > _MOST_INSTRUCTIONS, _INSTRUCTIONS_PER_CHECK)
    return closing(db)


def stored_sessions(path: Path, since_ms: int, chosen: set[str]) -> Iterator[Json]:
    """The sessions that got a message since then, each as exported. Raises `sqlite3.Error`.

    A session is chosen by its folder, its id or its parent's id.
    """
    with open_database(path) as db:
        sessions = db.execute(
            "SELECT id, parent_id, directory FROM session "
            "WHERE id IN (SELECT session_id FROM message WHERE time_created >= ?) ORDER BY time_created",
            [since_ms],
        )
        for session, parent, directory in sessions.fetchall():
            if chosen.isdisjoint((directory, session, parent)):
                continue
            rows = "SELECT {}, data FROM {} WHERE session_id = ? ORDER BY {}"
            messages = {
                number: {"info": parse_json(data), "parts": []}
                for number, data in db.execute(rows.format("id", "message", "time_created, id"), [session])
            }
            for number, data in db.execute(rows.format("message_id", "part", "id"), [session]):
                if number in messages:
                    messages[number]["parts"].append(parse_json(data))
            info = {"id": session, "parentID": parent, "directory": directory}
            yield {"info": info, "messages": list(messages.values())}
