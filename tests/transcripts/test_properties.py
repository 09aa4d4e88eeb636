"""No input gives a traceback, or a step that cannot be stored. Seeded, so a failure can be repeated."""

import contextlib
import copy
import json
import random
from dataclasses import replace
from itertools import pairwise

import msgspec
import pytest

from agentscope.errors import AgentscopeError
from agentscope.model.step import Step
from agentscope.transcripts.exchanges import Conversations, Exchange
from tests.analysis.test_merge import merge
from tests.record.test_logs import Following
from tests.support.chats import calls, lines, outline, read, result, says, user
from tests.support.rounds import ROUNDS
from tests.support.transcript_samples import SAMPLES

ODD_VALUES = [
    None, True, 0, -1, 10**30, 1e308, float("nan"), "", "\ud800", "\0", "[", '{"a":', "user", "tool",
    "```bash\n", "<code>", [], [[]], [None], [{}], ["a", 1], {}, {"type": []}, {"role": {}},
    {"content": {"text": 1}},
]  # fmt: skip


def slots(value):
    """Every (container, key) in a JSON value."""
    keys = value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


DONORS = slots(list(SAMPLES.values()))


def mutated(value, rng):
    value = json.loads(json.dumps(value))
    for _ in range(rng.randint(1, 4)):
        if not (places := slots(value)):
            break
        container, key = rng.choice(places)
        donor, donor_key = rng.choice(DONORS)
        move = rng.randrange(4)
        if move == 0:
            del container[key]
        elif move == 1 and isinstance(container, dict):
            container[str(donor_key)] = copy.deepcopy(rng.choice([donor[donor_key], *ODD_VALUES]))
        else:
            container[key] = copy.deepcopy(donor[donor_key] if move == 2 else rng.choice(ODD_VALUES))
    return value


def assert_storable(steps):
    assert msgspec.json.decode(msgspec.json.encode(steps), type=list[Step]) == steps
    assert len({(step.conversation_id, step.key) for step in steps}) == len(steps)


@pytest.mark.parametrize("sample", SAMPLES, ids=" ".join)
def test_records_of_any_shape(tmp_path, sample):
    rng = random.Random(" ".join(sample))
    for _ in range(ROUNDS):
        with contextlib.suppress(AgentscopeError):
            assert_storable(read(tmp_path, "\n".join(map(json.dumps, mutated(SAMPLES[sample], rng)))).steps)


@pytest.mark.parametrize("sample", SAMPLES, ids=" ".join)
def test_damaged_bytes(tmp_path, sample):
    rng = random.Random(" ".join(sample))
    for _ in range(ROUNDS // 2):
        data = bytearray(rng.choice([lines(SAMPLES[sample]), json.dumps(SAMPLES[sample], indent=1)]).encode())
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 20, len(data)])] = rng.randbytes(rng.randrange(3))
        with contextlib.suppress(AgentscopeError):
            assert_storable(read(tmp_path, bytes(data)).steps)


def test_exchanges_of_any_shape():
    rng, conversations = random.Random(1), Conversations()
    pairs = SAMPLES["log of model requests and responses", ""]
    for _ in range(ROUNDS * 5):
        pair = rng.choice(pairs)
        request, response = mutated(pair["request"], rng), rng.choice([None, mutated(pair["response"], rng)])
        exchange = Exchange(
            api="openai-chat", request=request, response=response, sent_at=None, answered_at=None
        )
        assert_storable(conversations.add(exchange))


TASK = "Count the lines of every file in the project."
REPLIES = [
    calls("c1", command="ls"),
    calls("c2", "Task", prompt=TASK),
    calls("c3", "edit_file", path="a.py", content="x"),
    calls("c4", "apply_patch", input="*** Update File: a.py"),
    calls("c5", "finish", answer="Done."),
    *map(says, [
        "Done.", "```bash\nls\n```", "<code>\nx = 'a'\nfinal_answer(f'{x}!')\n</code>", "RUN: ls",
        "Action: bash\nAction Input: ls", "<function=bash><parameter=command>ls</parameter></function>",
        '<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>',
        '{"thought": "Look.", "commands": [{"keystrokes": "ls"}]}',
        "<execute_command><command>ls</command></execute_command>",
    ]),
]  # fmt: skip
PROMPTS = [
    *(result(call_id, '{"stdout": "", "exit_code": 1}') for call_id in ("c1", "c2", "c9")),
    *map(user, [
        "Go", TASK, "Observation: [exit 1]", "<system-reminder>x</system-reminder>Go on",
        "<bash-input>make</bash-input>", "Generate a short title for this conversation.",
        "This session is being continued from a previous conversation.",
    ]),
]  # fmt: skip


def test_conversations_that_branch_and_lose_their_history():
    rng = random.Random(1)
    for _ in range(ROUNDS // 2):
        conversations, histories, steps = Conversations(), [[]], []
        for _ in range(10):
            history = rng.choice([[], histories[-1], histories[-1], rng.choice(histories)])
            asked = [*history[rng.choice([0, 0, 0, 2]) :], rng.choice(PROMPTS)]
            reply = rng.choice(REPLIES)
            exchange = Exchange(
                api="openai-chat",
                request={"messages": asked, "tools": rng.choice([[], [{}]])},
                response={"choices": [{"message": reply}]} if rng.randrange(8) else None,
                sent_at=None,
                answered_at=None,
            )
            assert_storable(changed := conversations.add(exchange))
            steps += changed
            histories.append([*asked, reply])
        logged = [replace(step, source="log", origin="log") for step in steps if rng.randrange(4)]
        merged = merge(steps, logged, ran=[("ls", 1)])
        assert [step.step_id for step in merged] == list(range(1, len(merged) + 1))


@pytest.mark.parametrize("sample", SAMPLES, ids=" ".join)
def test_a_log_reads_the_same_wherever_its_writes_are_cut(tmp_path, sample):
    rng, text = random.Random(" ".join(sample)), lines(SAMPLES[sample])
    expected = sorted(outline(read(tmp_path, text).steps))
    for number in range(ROUNDS // 20):
        following = Following()
        for start, end in pairwise([0, *sorted(rng.sample(range(len(text)), 6)), len(text)]):
            following.write(tmp_path / str(number), text[start:end])
            following.poll()
        assert sorted(outline(following.finish())) == expected


@pytest.mark.parametrize(
    "unit",
    [
        "<system-reminder>",
        "<skill></skill>",
        "```bash\n",
        "`",
        "<code>",
        "<function=a>",
        "Command: ",
        "a ",
        "\n",
        " ",
        "Action: a\n",
        "exit code ",
        '"',
        "{",
        "/*",
        "[1",
    ],
)
def test_repeated_openings_do_not_hang(tmp_path, unit):
    text = unit * (200_000 // len(unit))
    messages = [user(text), says(text), user(text), calls("c", command=text + "x"), result("c", text)]
    assert read(tmp_path, messages).steps
    with pytest.raises(AgentscopeError):
        read(tmp_path, "[" + text)
