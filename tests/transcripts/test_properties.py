"""No input gives a traceback, or a step that cannot be stored. Seeded, so a failure can be repeated."""

import contextlib
import copy
import json
import os
import random

import msgspec
import pytest

from agentscope.errors import AgentscopeError
from agentscope.transcripts.exchanges import Conversations, Exchange
from agentscope.transcripts.step import Step
from tests.support.chats import calls, lines, read, result, says, user
from tests.support.transcript_samples import SAMPLES

ROUNDS = int(os.environ.get("AGENTSCOPE_TEST_ROUNDS", "120"))
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    10**30,
    1e308,
    float("nan"),
    "",
    "\ud800",
    "\0",
    "[",
    '{"a":',
    "user",
    "tool",
    "```bash\n",
    "<code>",
    [],
    [[]],
    [None],
    [{}],
    ["a", 1],
    {},
    {"type": []},
    {"role": {}},
    {"content": {"text": 1}},
]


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
