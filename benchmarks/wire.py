"""CPU time of reading model traffic and of redaction, each at two sizes: python -m benchmarks.wire"""

import json
import time
from collections.abc import Callable
from functools import partial

from agentscope.record.backend import Payload
from agentscope.record.wire.tap import Tap
from agentscope.redact import Redactor
from examples.scripted_model.dialect import event

Work = Callable[[], object]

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


def command_lines(count: int) -> Work:
    redactor = Redactor({})
    return lambda: [redactor.argv(COMPILE) for _ in range(count)]


def text(unit: str, size: int) -> Work:
    return partial(Redactor({}).text, unit * (size // len(unit)))


CASES: list[tuple[str, int, Callable[[int], Work]]] = [
    ("bytes of one request", 3_000_000, lambda size: exchange(CODE * (size // len(CODE)), 1)),
    ("events of one streamed reply", 10_000, lambda tokens: exchange("Write", tokens)),
    ("command lines to redact", 10_000, command_lines),
    ("bytes of source code to redact", 1_000_000, partial(text, CODE)),
    ("bytes of hostile text to redact", 100_000, partial(text, HOSTILE)),
]


def cpu_seconds(work: Work) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return sorted(times)[1]


def main() -> None:
    print("| work | CPU time | ten times as much |\n|---|---|---|")
    for name, size, prepare in CASES:
        small, large = cpu_seconds(prepare(size)), cpu_seconds(prepare(size * 10))
        print(f"| {size:,} {name} | {small * 1000:,.0f} ms | {large * 1000:,.0f} ms |")


if __name__ == "__main__":
    main()
