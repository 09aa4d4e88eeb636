"""How reading, following and merging transcripts scale: python -m benchmarks.transcripts [WORD...]"""

import json
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentscope.analysis.merge.steps import merge_steps
from agentscope.model.run import ProcessTree
from agentscope.record.backend import JsonWritten
from agentscope.record.logs import LogFollower
from agentscope.transcripts.exchanges import Conversations, Exchange
from agentscope.transcripts.reading import read_transcript
from benchmarks.scaling import Case, compare
from tests.support.chats import calls, claude_call, lines, result, says, user
from tests.support.staging import Stage

OUTPUT = "line\n" * 400
SCRATCH = tempfile.TemporaryDirectory()


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def log_lines(number, **fields):
    return lines(claude_call(f"c{number}", f"make {number}", OUTPUT, **fields))


def chat(number):
    return [calls(f"c{number}", command=f"make {number}"), result(f"c{number}", OUTPUT)]


def as_log(size):
    return "".join(map(log_lines, range(size)))


def as_document(size):
    return json.dumps([user("Go"), *(message for n in range(size) for message in chat(n))], indent=1)


def as_spans(size):
    span = {"traceId": "t", "type": "TOOL", "name": "bash", "input": "make", "output": OUTPUT}
    return lines({**span, "id": f"o{number}", "startTime": 1_780_000_000 + number} for number in range(size))


def read(spell, size):
    (path := new_folder() / "transcript").write_text(spell(size))
    return lambda: read_transcript(path)


def follow(size, *, logs):
    """With a look after each call."""
    folder = new_folder()

    def work():
        follower = LogFollower([])
        for number in range(size):
            name = str(number * logs(size) // size)
            with (folder / name).open("a") as log:
                log.write(log_lines(number, session=name))
            follower.written(JsonWritten(0, 1, bytes(folder / name)))
            follower.poll()
        follower.finish()

    return work


def dismiss(size):
    folder = new_folder()
    paths = [folder / f"{number}.json" for number in range(size)]
    for path in paths:
        path.write_text(json.dumps({"name": path.name, "files": list(range(200))}))

    def work():
        follower = LogFollower([])
        for path in paths:
            follower.written(JsonWritten(0, 1, bytes(path)))
        follower.finish()

    return work


def track(pairs):
    exchanges = [
        Exchange(
            api="openai-chat",
            request=request,
            response={"choices": [{"message": reply}]},
            sent_at=None,
            answered_at=None,
        )
        for request, reply in pairs
    ]
    return lambda: list(map(Conversations().add, exchanges))


def identical_conversations(size):
    history = [user("Go"), *chat(1), says("Done.")]
    return track(({"messages": history[:n], "tools": [{}]}, history[n]) for n in (1, 3) for _ in range(size))


def scratchpads(size):
    act = "Action: bash\nAction Input: make"
    turns = [("", act), (f"\n{act}\nObservation: done", act + " all")]
    return track(
        ({"messages": [user(f"Task {number}.{added}")]}, says(reply))
        for number in range(size)
        for added, reply in turns
    )


def merge(size, *, conversations=lambda size: 1, clock=0, command="make {}"):
    """A log and its traffic, each of which lacks a few of the calls. `clock` is the log's error, or None."""
    stage = Stage(length=2 * size + 10)
    for number in range(size):
        start, name = 2 * number + 1, str(number * conversations(size) // size)
        times = () if clock is None else (start + clock, start + clock + 1)
        stage.call(
            command.format(number), *times, conversation_id=name, origin=name, call_id=f"call-{number:012}"
        )
        stage.shell(command.format(number), start + 0.1)
    recording = stage.load()
    tree = ProcessTree(recording.processes())
    heard = [replace(step, source="model", conversation_id=f"m{step.origin}") for step in stage.steps]
    logged = stage.steps
    del heard[3::50], logged[7::50]
    return lambda: merge_steps([*logged, *heard], recording.run, tree)


CASES = [
    Case("calls read from a log", 1000, partial(read, as_log)),
    Case("calls read from one document", 1000, partial(read, as_document)),
    Case("calls read from spans", 1000, partial(read, as_spans)),
    Case("calls followed in one log", 1000, partial(follow, logs=lambda size: 1)),
    Case("calls followed, ten to a log", 500, partial(follow, logs=lambda size: size // 10)),
    Case("other JSON files dismissed", 1000, dismiss),
    Case("identical conversations tracked at once", 400, identical_conversations),
    Case("ReAct conversations tracked", 400, scratchpads),
    Case("calls merged", 1000, merge),
    Case("calls merged, with no times", 1000, partial(merge, clock=None)),
    Case("calls of one command merged, a year off", 1000, partial(merge, clock=-3e7, command="make")),
    Case("calls merged, ten to a conversation", 1000, partial(merge, conversations=lambda size: size // 10)),
]

if __name__ == "__main__":
    with SCRATCH:
        compare(CASES)
