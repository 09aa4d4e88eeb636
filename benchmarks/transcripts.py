"""How reading, following and merging transcripts scale: `python -m benchmarks.transcripts`.

Each case runs at two sizes, ten times apart. Times are CPU seconds.
"""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from agentscope.analysis.merge import merge_steps
from agentscope.analysis.tree import ProcessTree
from agentscope.record.backend import JsonWritten
from agentscope.record.logs import LogFollower
from agentscope.store.rows import Run
from agentscope.transcripts.exchanges import Conversations, Exchange
from agentscope.transcripts.reading import read_transcript

SIZES = (1_000, 10_000)
Work = Callable[[], object]


def call_lines(number: int, session: str = "s") -> str:
    """One shell call with 2 KB of output, as Claude Code logs it."""
    use = {"type": "tool_use", "id": f"c{number}", "name": "Bash", "input": {"command": f"make {number}"}}
    outcome = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "line\n" * 400}
    records = (
        {"type": role, "uuid": f"{role}{number}", "sessionId": session, "timestamp": "2026-05-07T18:25:10Z"}
        | {"message": {"role": role, "content": [block]}}
        for role, block in (("assistant", use), ("user", outcome))
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def read_a_log(folder: Path, size: int) -> Work:
    (path := folder / "log.jsonl").write_text("".join(map(call_lines, range(size))))
    return lambda: read_transcript(path)


def follow_a_log_polling_after_each_call(folder: Path, size: int) -> Work:
    def work() -> None:
        follower, path = LogFollower([]), folder / "log.jsonl"
        with path.open("w", buffering=1) as log:
            for number in range(size):
                log.write(call_lines(number))
                follower.written(JsonWritten(0, 1, bytes(path)))
                follower.poll()
        follower.finish()

    return work


def dismiss_other_json_files(folder: Path, size: int) -> Work:
    paths = [folder / f"{number}.json" for number in range(size)]
    for path in paths:
        path.write_text(json.dumps({"name": path.name, "files": list(range(200))}))

    def work() -> None:
        follower = LogFollower([])
        for path in paths:
            follower.written(JsonWritten(0, 1, bytes(path)))
        follower.finish()

    return work


def track_concurrent_identical_conversations(folder: Path, size: int) -> Work:
    call = {"id": "call_1", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    history = [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "a.py"},
        {"role": "assistant", "content": "Done."},
    ]
    exchanges = [
        Exchange(
            api="openai-chat",
            request={"messages": history[:count], "tools": [{}]},
            response={"choices": [{"message": history[count]}]},
            sent_at=None,
            answered_at=None,
        )
        for count in (1, 3)
        for _ in range(size)
    ]
    return lambda: list(map(Conversations().add, exchanges))


def merge_a_log_with_its_traffic(folder: Path, size: int) -> Work:
    (path := folder / "log.jsonl").write_text("".join(map(call_lines, range(size))))
    logged = read_transcript(path).steps
    heard = [replace(step, source="model", conversation_id="model-1") for step in logged]
    blank: dict[str, Any] = dict.fromkeys(field.name for field in fields(Run))
    run = replace(Run(**blank), started_at=datetime(2026, 5, 7), ended_at=datetime(2026, 5, 8))
    return lambda: merge_steps([*logged, *heard], run, ProcessTree([]))


def seconds(case: Callable[[Path, int], Work], size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        work = case(Path(folder), size)
        started = time.process_time()
        work()
        return time.process_time() - started


def main() -> None:
    print(f"{'':44}{SIZES[0]:>8,}{SIZES[1]:>8,}   ratio")
    for case in (
        read_a_log,
        follow_a_log_polling_after_each_call,
        dismiss_other_json_files,
        track_concurrent_identical_conversations,
        merge_a_log_with_its_traffic,
    ):
        seconds(case, 10)  # Imports and patterns are paid for once.
        small, large = (min(seconds(case, size) for _ in range(3)) for size in SIZES)
        print(f"{case.__name__.replace('_', ' '):44}{small:8.3f}{large:8.3f}{large / small:8.1f}")


if __name__ == "__main__":
    main()
