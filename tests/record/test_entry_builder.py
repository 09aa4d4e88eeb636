import time

import pytest

from agentscope.journal.entries import Exited, Gap, StepSeen
from agentscope.record.backend import Payload
from agentscope.record.entry_builder import EntryBuilder
from tests.support.traffic import chat_request, post, reply, response, whole


@pytest.mark.parametrize("way", ["poll", "catch_up", "finish"])
def test_traffic_that_waits_for_a_poll_is_read_before_its_process_is_forgotten(monkeypatch, way):
    now, request = 1.0, post(chat_request("Look"))
    monkeypatch.setattr(time, "monotonic", lambda: now)
    builder = EntryBuilder([])
    builder.take([])
    place = {"process": 1, "channel": "plain", "stream": 7, "offset": 0}
    entries = builder.take([Payload(ts=1, sent=True, data=request, **place)])
    answer = Payload(ts=2, sent=False, data=response(whole(reply("Seen."))), after=len(request), **place)
    entries += builder.take([answer, Exited(3, 1, exit_code=0)])

    now += 0.25 if way == "poll" else 0
    entries += builder.take([]) if way == "poll" else getattr(builder, way)()

    assert [it.step.text for it in entries if isinstance(it, StepSeen)] == ["Look", "Seen."]
    assert not any(isinstance(it, Gap) for it in entries)
