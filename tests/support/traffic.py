"""Model traffic as bytes, and a way to put it through a Tap as a backend would."""

import itertools
import json

from agentscope.journal.entries import Gap, ModelCalled, StepSeen
from agentscope.record.backend import Payload
from agentscope.record.wire.tap import Tap
from examples.scripted_model import Call, openai_chat
from examples.scripted_model.dialect import Reply

CHAT_PATH = "/v1/chat/completions"
KEY = "decoy-key-in-a-header"


def reply(text="Looking — já vou.", command=None):
    calls = {"call_1": Call("shell", {"command": command})} if command else {}
    return Reply(id="r_0", model="m1", text=text, calls=calls, input_tokens=11, output_tokens=7)


def chat_request(task="Look"):
    return json.dumps({"model": "m1", "messages": [{"role": "user", "content": task}]}).encode()


def whole(answer, dialect=openai_chat):
    return json.dumps(dialect.whole(answer)).encode()


def streamed(answer, dialect=openai_chat):
    return "".join(dialect.stream(answer)).encode()


def post(body, path=CHAT_PATH, headers=""):
    head = f"POST {path} HTTP/1.1\r\nHost: model.test\r\nAuthorization: Bearer {KEY}\r\n{headers}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def response(body, headers="", status=200):
    return f"HTTP/1.1 {status} X\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


def in_pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


class Traffic:
    def __init__(self, channel="tls"):
        self.tap, self.channel, self.entries = Tap(), channel, []
        self._offsets = {}
        self.clock = itertools.count(1_700_000_000 * 10**9, 10**6)

    def send(self, data, **options):
        self._feed(data, sent=True, **options)

    def receive(self, data, **options):
        self._feed(data, sent=False, **options)

    def chat(self, task, answer, **options):
        self.send(post(chat_request(task)), **options)
        self.receive(response(whole(reply(answer))), **options)

    def finish(self):
        self.entries += self.tap.finish()

    def _feed(self, data, *, sent, stream=1, process=1, size=16384, lost=False, after=0, began=None):
        key = (process if self.channel == "tls" else None, stream, sent)
        for piece in in_pieces(data, size):
            offset = self._offsets.get(key, 0)
            self._offsets[key] = offset + len(piece)
            place = {"process": process, "channel": self.channel, "stream": stream, "offset": offset}
            if not lost:
                ts = began or next(self.clock)
                self.entries += self.tap.feed(Payload(ts=ts, sent=sent, data=piece, after=after, **place))

    def of_type(self, kind):
        return [entry for entry in self.entries if isinstance(entry, kind)]

    @property
    def steps(self):
        steps = [entry.step for entry in self.of_type(StepSeen)]
        return list({(step.conversation_id, step.key): step for step in steps}.values())

    @property
    def words(self):
        return [step.command or step.text for step in self.steps]

    @property
    def calls(self):
        return self.of_type(ModelCalled)

    @property
    def gaps(self):
        return [gap.detail for gap in self.of_type(Gap)]
