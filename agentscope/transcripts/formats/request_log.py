"""A log of requests to a model and their responses, as proxies and SDK wrappers write."""

from agentscope.transcripts.bodies import parse_request, parse_response
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_dict, as_name, first, parse_time, time_of, unpacked
from agentscope.transcripts.tracker import Tracker, Turn


class RequestLog(Reader):
    name = "log of model requests and responses"
    clues = ("request", "response")

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._tracker = Tracker(buffer, live=False)

    @staticmethod
    def recognises(record: Json) -> bool:
        request, response = _bodies(record)
        return bool(response and parse_request(request).messages and parse_response(response))

    def feed(self, record: Json) -> None:
        request_body, response = _bodies(record)
        request, reply = parse_request(request_body), parse_response(response)
        self.buffer.audit.note_read(call for message in request.messages for call in message.calls)
        self.buffer.audit.search(response)  # It may be JSON in a string.
        if not request.messages:
            self.skip_unknown()
            return
        sent_at = parse_time(first(record, "start_time", "startTime")) or time_of(
            as_dict(record.get("request"))
        )
        if reply:
            reply.time = (
                parse_time(first(record, "end_time", "endTime"))
                or time_of(as_dict(record.get("response")))
                or time_of(record)
            )
            reply.usage = reply.usage._replace(model=reply.usage.model or as_name(request_body.get("model")))
        self._tracker.add(Turn(request, reply, sent_at or time_of(record), as_name(response.get("id"))))


def _bodies(record: Json) -> tuple[Json, Json]:
    request = _body(first(record, "request", "request_body", "kwargs")) or record
    return request, _body(first(record, "response", "response_body"))


def _body(value: object) -> Json:
    outer = as_dict(unpacked(value))
    return as_dict(unpacked(outer.get("body"))) or outer
