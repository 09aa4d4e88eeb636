"""How reading traffic and strace's output, and redacting, scale: python -m benchmarks.wire [WORD...]"""

import json
import os
from functools import partial

from agentscope.record.backend import Payload
from agentscope.record.strace.translator import Translator
from agentscope.record.wire.tap import Tap
from agentscope.redact import Redactor
from benchmarks.scaling import Case, Work, compare
from examples.scripted_model.dialect import event
from tests.support.traffic import Traffic

PIECE = 16 * 1024
CODE = "def login(user, password):\n    token = sessions.get(key=user.name)\n    return token or None\n"
COMPILE = b"/usr/bin/gcc -O2 -Wall -Iinclude -DNDEBUG -c src/parser/token.c -o build/parser/token.o".split()
HOSTILE = "password='token=sk-eyJ://a:curl -u mysql Bearer PRIVATE KEY-----\n"


def exchange(prompt: str, tokens: int) -> Work:
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]})
    request = f"POST /v1/chat/completions HTTP/1.1\r\nHost: m\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    token = event({"choices": [{"delta": {"content": " word"}}]})
    directions = {
        True: [request[start : start + PIECE] for start in range(0, len(request), PIECE)],
        False: ["HTTP/1.0 200 OK\r\n\r\n", *[token] * tokens, "data: [DONE]\n\n"],
    }
    payloads = []
    for sent, pieces in directions.items():
        offset = 0
        for piece in pieces:
            data = piece.encode()
            payloads.append(
                Payload(ts=1, process=1, channel="tls", stream=1, sent=sent, offset=offset, data=data)
            )
            offset += len(data)

    def work() -> None:
        tap = Tap()
        assert [entry for payload in payloads for entry in tap.feed(payload)]

    return work


def connections(count: int) -> Work:
    def work() -> None:
        traffic = Traffic()
        for number in range(count):
            traffic.chat(f"Task {number}", "Done.", stream=number)
        assert len(traffic.calls) == count

    return work


def strace_output(processes: int) -> Work:
    """Each process makes a file, and they all stay alive."""
    lines = []
    for child in range(5_000_000, 5_000_000 + processes):
        path = "".join(f"\\x{byte:02x}" for byte in b"/absent/%d" % child)
        lines += [
            (os.getpid(), f"vfork() = {child}"),
            (child, f'openat(AT_FDCWD, "{path}", O_WRONLY|O_CREAT|O_EXCL, 0666) = 3<{path}>'),
            (child, f'write(3<{path}>, "\\x41", 1) = 1'),
        ]
    output = "".join(
        f"{tid} {1_700_000_000 + n}.000000 {line}\n" for n, (tid, line) in enumerate(lines)
    ).encode()

    def work() -> None:
        translator = Translator()
        translator.processes.adopt(0, os.getpid(), None)
        for start in range(0, len(output), PIECE):
            translator.feed(output[start : start + PIECE])
            translator.take(translator.latest, caught_up=False)
        translator.finish(1)

    return work


def command_lines(count: int) -> Work:
    redactor = Redactor({})
    return lambda: [redactor.argv(COMPILE) for _ in range(count)]


def text(unit: str, size: int) -> Work:
    return partial(Redactor({}).text, unit * (size // len(unit)))


CASES = [
    Case("bytes of one request", 3_000_000, lambda size: exchange(CODE * (size // len(CODE)), 1)),
    Case("events of one streamed reply", 10_000, lambda tokens: exchange("Write", tokens)),
    Case("connections with a call on each", 500, connections),
    Case("processes in strace's output", 1000, strace_output),
    Case("command lines to redact", 10_000, command_lines),
    Case("bytes of source code to redact", 1_000_000, partial(text, CODE)),
    Case("bytes of hostile text to redact", 100_000, partial(text, HOSTILE)),
]

if __name__ == "__main__":
    compare(CASES)
